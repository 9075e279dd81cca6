"""Daily token budgets. They live in the database, so that restarts and other processes share them."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import UTC, date

from sqlalchemy import ColumnElement, Table, bindparam, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot.channels.tasks import Tasks
from remembot.settings.providers import Provider
from remembot_memory.records.errors import StorageError
from remembot_memory.records.protocols import Clock
from remembot_memory.records.types import PersonId
from remembot_memory.storage.database import Database
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import person_spending, provider_spending

log = logging.getLogger(__name__)

_CORRECTING = {
    table: Prepared(
        update(table)
        .where(table.c.day == bindparam("on"), holder == bindparam("holder"))
        .values(tokens=table.c.tokens + bindparam("by"))
    )
    for table, holder in ((person_spending, person_spending.c.owner), (provider_spending, provider_spending.c.provider))
}


@dataclass(frozen=True, slots=True)
class Budget:
    """One person's or one provider's allowance on one day."""

    holder: PersonId | str
    day: date
    limit: int | None

    @property
    def is_personal(self) -> bool:
        return not isinstance(self.holder, str)

    @property
    def table(self) -> Table:
        return person_spending if self.is_personal else provider_spending

    @property
    def key(self) -> dict[str, object]:
        return {"day": self.day, "owner" if self.is_personal else "provider": self.holder}

    @property
    def row(self) -> list[ColumnElement[bool]]:
        return [self.table.c[column] == value for column, value in self.key.items()]

    def allows(self, tokens: int, share: float) -> bool:
        return self.limit is None or tokens <= self.limit * share


@dataclass(frozen=True, slots=True, eq=False)
class Reservation:
    budgets: tuple[Budget, ...]
    tokens: int


class OverBudget(Exception):
    def __init__(self, budget: Budget, needed: int) -> None:
        self.budget = budget
        self.needed = needed
        """The day's total if the call had been allowed."""


class Spending:
    """Charges a call its largest possible cost before it starts, and refunds the difference when it ends."""

    def __init__(self, database: Database, clock: Clock, person_limit: int) -> None:
        """A `person_limit` of 0 means no limit."""
        self._database = database
        self._clock = clock
        self._person_limit = person_limit or None
        self._unsettled: set[Reservation] = set()
        self._settled = asyncio.Event()
        """An event that is set, and replaced, whenever a reservation ends."""
        self._settling = Tasks()
        self._adding = {table: _adding(database, table) for table in (person_spending, provider_spending)}

    def of_person(self, person: PersonId) -> Budget:
        return Budget(person, self._today(), self._person_limit)

    def of_provider(self, provider: Provider) -> Budget:
        return Budget(provider.name, self._today(), provider.daily_tokens)

    async def spent(self, budget: Budget) -> int:
        async with self._database.read() as db:
            return await db.scalar(select(budget.table.c.tokens).where(*budget.row)) or 0

    async def reserve(self, person: PersonId, provider: Provider, tokens: int, share: float) -> Reservation:
        """Reserve tokens from the person's and the provider's budgets. Raises OverBudget beyond `share` of either."""
        reservation = Reservation((self.of_person(person), self.of_provider(provider)), tokens)
        while True:
            taking = asyncio.create_task(self._take(reservation, share))
            try:
                if (settled := await asyncio.shield(taking)) is None:
                    return reservation
            except asyncio.CancelledError:
                self._settling.start(self._give_back(reservation, taking))
                raise
            await settled.wait()

    async def settle(self, reservation: Reservation, used: int) -> None:
        """Replace a reservation with the tokens really used. This finishes even if the caller is cancelled."""
        await asyncio.shield(self._settling.start(self._settle(reservation, used)))

    async def aclose(self) -> None:
        await self._settling.finish()

    def _today(self) -> date:
        return self._clock().astimezone(UTC).date()

    async def _take(self, reservation: Reservation, share: float) -> asyncio.Event | None:
        """Charge the reservation and return None.

        If it fails to fit only because of calls in progress, return an event that is set when the next of those ends.
        """
        worth_waiting = None
        try:
            async with self._database.write() as db:
                # Always the person's row first, so that two processes cannot deadlock.
                for budget in reservation.budgets:
                    # The write locks the row, and raising rolls it back.
                    total = await self._add(db, budget, reservation.tokens)
                    if not budget.allows(total, share):
                        # A burst of calls reserves far more than it uses, which is no reason to turn anyone away.
                        held = sum(other.tokens for other in self._unsettled if budget in other.budgets)
                        worth_waiting = self._settled if budget.allows(total - held, share) else None
                        raise OverBudget(budget, total)
                self._unsettled.add(reservation)
        except BaseException:
            if worth_waiting:
                return worth_waiting
            self._end(reservation)
            raise
        return None

    async def _add(self, db: AsyncConnection, budget: Budget, tokens: int) -> int:
        return int(await self._adding[budget.table].scalar(db, **budget.key, tokens=tokens))

    async def _give_back(self, reservation: Reservation, taking: asyncio.Task[asyncio.Event | None]) -> None:
        await asyncio.gather(taking, return_exceptions=True)
        if reservation in self._unsettled:
            await self._settle(reservation, 0)

    async def _settle(self, reservation: Reservation, used: int) -> None:
        try:
            async with self._database.write() as db:
                for budget in reservation.budgets:
                    await _CORRECTING[budget.table].run(
                        db, on=budget.day, holder=budget.holder, by=used - reservation.tokens
                    )
        except (SQLAlchemyError, StorageError, OSError) as error:
            log.warning(
                "A model call stays charged at its full reservation: the database raised %s", type(error).__name__
            )
        finally:
            self._end(reservation)

    def _end(self, reservation: Reservation) -> None:
        self._unsettled.discard(reservation)
        self._settled.set()
        self._settled = asyncio.Event()


def _adding(database: Database, table: Table) -> Prepared:
    insert = database.insert(table)
    total = {"tokens": table.c.tokens + insert.excluded.tokens}
    return Prepared(
        insert.on_conflict_do_update(index_elements=table.primary_key, set_=total).returning(table.c.tokens)
    )
