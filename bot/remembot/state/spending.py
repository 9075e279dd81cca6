"""Charging calls to their budgets. The totals live in the database, so that restarts and other processes share them."""

import asyncio
import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date

from sqlalchemy import Column, bindparam, func, select, update
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot.channels import Origin
from remembot.channels.tasks import Tasks
from remembot.settings.providers import Provider
from remembot.state.caps import Budget, Caps, Holder, Period
from remembot.state.usage import Purpose, Tokens, UsageLog, Use
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.records.payer import Payer, current_payer
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock
from remembot_memory.records.types import PersonId, Room
from remembot_memory.storage.database import Database
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import (
    accounts,
    person_spending,
    place_spending,
    provider_spending,
    reached_caps,
    rooms,
    usage,
)

log = logging.getLogger(__name__)

STORE_AFTER_SECONDS = 10
"""How long counted tokens wait in RAM, so that many searches share one transaction."""
_DATABASE_ERRORS = (SQLAlchemyError, StorageError, OSError)
_ACCOUNTS = Prepared(select(accounts.c.id).where(accounts.c.owner == bindparam("person")).order_by(accounts.c.id))
_ROOM = Prepared(select(rooms).where(rooms.c.id == bindparam("room")))


def payer_of(origin: Origin) -> Payer:
    return Payer(account=origin.account, name=origin.name, room=origin.room, roles=origin.roles)


@dataclass(frozen=True, slots=True)
class Usage:
    budget: Budget
    spent: int


@dataclass(slots=True, eq=False)
class Reservation:
    use: Use
    tokens: int
    holders: list[Holder] = field(default_factory=list)


class OverBudget(Exception):
    def __init__(self, budget: Budget, payer: Payer) -> None:
        self.budget = budget
        self.payer = payer


class _Totals:
    """The statements on one table of daily totals."""

    def __init__(self, database: Database, holder: Column[object]) -> None:
        table, self.key = holder.table, holder.name
        adding, theirs = database.insert(table), holder == bindparam("holder")
        total = {"tokens": table.c.tokens + adding.excluded.tokens}
        self.adding = Prepared(adding.on_conflict_do_update(index_elements=table.primary_key, set_=total))
        self.correcting = Prepared(
            update(table).where(theirs, table.c.day == bindparam("on")).values(tokens=table.c.tokens + bindparam("by"))
        )
        self.summing = Prepared(
            select(func.sum(table.c.tokens)).where(
                theirs, table.c.day >= bindparam("start"), table.c.day < bindparam("end")
            )
        )


class Spending:
    """Charges a call its largest possible cost before it starts, and refunds the difference when it ends."""

    def __init__(self, database: Database, clock: Clock, person_limit: int, person_monthly_limit: int = 0) -> None:
        """A limit of 0 means no limit."""
        self._database = database
        self._clock = clock
        self.caps = Caps(database, {Period.DAY: person_limit, Period.MONTH: person_monthly_limit})
        self.usage = UsageLog(database)
        places = _Totals(database, place_spending.c.place)
        self._totals = {
            "person": _Totals(database, person_spending.c.owner),
            "room": places,
            "server": places,
            "provider": _Totals(database, provider_spending.c.provider),
        }
        self._unsettled: set[Reservation] = set()
        self._settled = asyncio.Event()
        """An event that is set, and replaced, whenever a reservation ends."""
        self._settling = Tasks()
        self._counted: Counter[tuple[Holder, Use]] = Counter()
        self._storing = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None

    def today(self) -> date:
        return self._clock().astimezone(UTC).date()

    async def of_person(self, person: PersonId) -> list[Usage]:
        """Return the budgets of a person, and those of the place where the current payer is."""
        async with self._database.read() as db:
            payer, linked = await _identify(db, current_payer(), person)
            return await self._usage(db, await self.caps.budgets(db, payer, linked, self.today(), note_roles=False))

    async def of_providers(self, providers: Iterable[Provider]) -> list[Usage]:
        async with self._database.read() as db:
            return await self._usage(db, [each for provider in providers for each in _budgets(provider, self.today())])

    async def reserve(
        self, person: PersonId, provider: Provider, model: str, purpose: Purpose, tokens: int, share: float
    ) -> Reservation:
        """Reserve tokens from every budget that applies. Raises OverBudget beyond `share` of any."""
        while True:
            reservation = Reservation(Use(self.today(), current_payer(), model, purpose), tokens)
            taking = asyncio.create_task(self._take(reservation, person, provider, share))
            try:
                if (settled := await asyncio.shield(taking)) is None:
                    return reservation
            except asyncio.CancelledError:
                self._settling.start(self._give_back(reservation, taking))
                raise
            await settled.wait()

    async def settle(self, reservation: Reservation, used: Tokens) -> None:
        """Replace a reservation with the tokens really used. This finishes even if the caller is cancelled."""
        await asyncio.shield(self._settling.start(self._settle(reservation, used)))

    def count(self, provider: Provider, model: str, purpose: Purpose, tokens: int) -> None:
        """Charge input tokens to a provider alone, with no reservation. They are stored a little later."""
        self._counted[Holder("provider", provider.name), Use(self.today(), current_payer(), model, purpose)] += tokens
        self._timer = self._timer or asyncio.get_running_loop().call_later(
            STORE_AFTER_SECONDS, lambda: self._settling.start(self.store_counted())
        )

    async def store_counted(self) -> None:
        async with self._storing:
            if self._timer:
                self._timer.cancel()
            self._timer, counted = None, self._counted.copy()
            if not counted:
                return
            try:
                async with self._database.write() as db:
                    for (holder, use), tokens in counted.items():
                        payer = use.payer
                        if payer.person:
                            payer, _ = await _identify(db, payer, payer.person)
                        await self._add(db, holder, use.day, tokens)
                        await self.usage.add(db, replace(use, payer=payer), Tokens(tokens))
                self._counted -= counted
            except _DATABASE_ERRORS as error:
                log.warning("Tokens will be counted later: the database raised %s", type(error).__name__)

    async def is_first_to_reach(self, budget: Budget) -> bool:
        """Record that a budget was used up. Returns True only once for each holder, limit and period."""
        which = f"{budget.holder} {budget.period} {budget.limit} {budget.renews}"
        row = {"digest": hashlib.sha256(which.encode()).hexdigest(), "renews": budget.renews}
        adding = self._database.insert(reached_caps).values(row).on_conflict_do_nothing()
        async with self._database.write() as db:
            return await db.scalar(adding.returning(reached_caps.c.digest)) is not None

    async def follow(self, old: str, new: str) -> None:
        """Move a room's spending to its new id."""
        async with self._database.write() as db:
            for room in (place_spending.c.place, usage.c.room):
                # A room that has rows under both ids keeps the earlier ones where they are.
                later = room.table.alias()
                taken = select(later.c.day).where(later.c[room.name] == new)
                moving = update(room.table).where(room == old, room.table.c.day.not_in(taken))
                await db.execute(moving.values({room.name: new}))

    async def aclose(self) -> None:
        await self._settling.finish()
        await self.store_counted()

    async def _usage(self, db: AsyncConnection, budgets: Sequence[Budget]) -> list[Usage]:
        return [Usage(budget, await self._spent(db, budget)) for budget in budgets]

    async def _spent(self, db: AsyncConnection, budget: Budget) -> int:
        holder, start = budget.holder, budget.period.start(budget.today)
        stored = await self._totals[holder.kind].summing.scalar(db, holder=holder.id, start=start, end=budget.renews)
        unstored = (tokens for (whose, use), tokens in self._counted.items() if whose == holder and use.day >= start)
        return int(stored or 0) + sum(unstored)

    async def _take(
        self, reservation: Reservation, person: PersonId, provider: Provider, share: float
    ) -> asyncio.Event | None:
        """Charge the reservation and return None.

        If it fails to fit only because of calls in progress, return an event that is set when the next of those ends.
        """
        today = reservation.use.day
        try:
            async with self._database.write() as db:
                payer, linked = await _identify(db, reservation.use.payer, person)
                budgets = await self.caps.budgets(db, payer, linked, today, note_roles=True)
                budgets += _budgets(provider, today)
                reservation.use = replace(reservation.use, payer=payer)
                # Each write locks its row. Always from the person to the provider, so that processes cannot deadlock.
                reservation.holders = list(dict.fromkeys(budget.holder for budget in budgets))
                for holder in reservation.holders:
                    await self._add(db, holder, today, reservation.tokens)
                limited = await self._usage(db, [budget for budget in budgets if budget.limit])
                if not (over := [each for each in limited if not each.budget.allows(each.spent, share)]):
                    self._unsettled.add(reservation)
                    return None
                # A burst of calls reserves far more than it uses, which is no reason to turn anyone away.
                firm = [each.budget for each in over if not each.budget.allows(each.spent - self._held(each), share)]
                settled = self._settled
                for holder in reservation.holders:  # A rollback would also lose the roles that were noted.
                    await self._add(db, holder, today, -reservation.tokens)
        except BaseException as error:
            self._end(reservation)
            if isinstance(error, IntegrityError):  # The person's row is gone.
                raise Refused(Phrase("That memory was erased, or linked to another, a moment ago.")) from error
            raise
        if firm:
            raise OverBudget(max(firm, key=_how_final), payer)
        return settled

    def _held(self, of: Usage) -> int:
        return sum(other.tokens for other in self._unsettled if of.budget.holder in other.holders)

    async def _add(self, db: AsyncConnection, holder: Holder, day: date, tokens: int) -> None:
        totals = self._totals[holder.kind]
        await totals.adding.run(db, **{totals.key: holder.id}, day=day, tokens=tokens)

    async def _give_back(self, reservation: Reservation, taking: asyncio.Task[asyncio.Event | None]) -> None:
        await asyncio.gather(taking, return_exceptions=True)
        if reservation in self._unsettled:
            await self._settle(reservation, Tokens())

    async def _settle(self, reservation: Reservation, used: Tokens) -> None:
        use, change = reservation.use, used.total - reservation.tokens
        try:
            async with self._database.write() as db:
                for holder in reservation.holders:
                    await self._totals[holder.kind].correcting.run(db, on=use.day, holder=holder.id, by=change)
                if used.total:
                    await self.usage.add(db, use, used)
        except _DATABASE_ERRORS as error:
            log.warning(
                "A model call stays charged at its full reservation: the database raised %s", type(error).__name__
            )
        finally:
            self._end(reservation)

    def _end(self, reservation: Reservation) -> None:
        self._unsettled.discard(reservation)
        self._settled.set()
        self._settled = asyncio.Event()


async def _identify(db: AsyncConnection, payer: Payer, person: PersonId) -> tuple[Payer, list[str]]:
    """Return a person's accounts, and the payer with all that is known. Work for no account of theirs goes to one."""
    linked = await _ACCOUNTS.scalars(db, person=person)
    if payer.account not in linked:
        return Payer(person=person, account=min(linked, default=""), background=True), linked
    room = payer.room
    if room and room.places == [room.id] and (stored := await _ROOM.run(db, room=room.id)):
        # Work that no message started knows only the room's id, and none of the person's roles.
        return replace(payer, person=person, room=Room(**stored[0]._asdict()), background=True), linked
    return replace(payer, person=person), linked


def _budgets(provider: Provider, today: date) -> list[Budget]:
    limits = {Period.DAY: provider.daily_tokens, Period.MONTH: provider.monthly_tokens}
    return [Budget(Holder("provider", provider.name), period, today, limit) for period, limit in limits.items()]


def _how_final(budget: Budget) -> tuple[bool, date]:
    """Of several used-up budgets, the one to name is one that no other provider escapes, and that renews last."""
    return budget.holder.kind != "provider", budget.renews
