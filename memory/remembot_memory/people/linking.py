"""Linking the accounts of one human into one person, and unlinking an account again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Select, delete, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine import reminder_jobs
from remembot_memory.engine.change import Change
from remembot_memory.engine.scope import Scope, person_from
from remembot_memory.engine.spending import carry_spending, discount_shared_spending
from remembot_memory.forgetting.retention import Retention
from remembot_memory.records.audience import Consent, Person
from remembot_memory.records.errors import Outdated, Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, PersonId
from remembot_memory.storage import rows
from remembot_memory.storage.ownership import Linked, personal_tables
from remembot_memory.storage.schema import (
    accounts,
    conversations,
    ledger,
    metadata,
    people,
    person_spending,
    projects,
    records,
    seats,
    web_keys,
)

# Not having answered yet is no choice, so any answer outranks it.
STRICTEST_FIRST = (Consent.OFF, Consent.JUST_CHAT, Consent.ON, Consent.ASKED, Consent.UNASKED)


@dataclass(frozen=True, slots=True)
class LinkPlan:
    """What linking would do. It holds no text from chat, so it can be stored in a button."""

    accounts: tuple[str, ...]
    consent: Consent
    retention_days: int
    deleting: int
    """How many messages, of both people, are older than `retention_days` and would be deleted."""


class Linking:
    """Links and unlinks accounts. The caller must have proof that one human holds both accounts."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def preview(self, account: str, person: PersonId) -> LinkPlan:
        async with self._scope.read() as (db, viewer):
            row = (await db.execute(_holder_of(account))).first()
            return await self._plan(db, viewer.person, _checked_holder(person, row, viewer.id))

    async def link(self, account: str, person: PersonId, shown: LinkPlan | None = None) -> Person:
        """Merge the person who has `account` into this one, and return the merged person.

        `person` is who had the account when the proof was given. Without a `shown` plan, a link that deletes messages
        is refused.
        """
        async with self._scope.write(alone=True) as (change, viewer):
            row = (await change.db.execute(_holder_of(account).with_for_update())).first()
            other = _checked_holder(person, row, viewer.id)
            plan = await self._plan(change.db, viewer.person, other)
            if plan != shown and (shown or plan.deleting):
                raise Outdated(Phrase("What linking would do has changed. Start again with /link."))
            await discount_shared_spending(change, other.id, viewer.id)
            version = await change.version(other.id)
            await move_everything(change, other.id, viewer.id)
            merged = merge_choices(viewer.person, other)
            chosen = {name: getattr(merged, name) for name in Person.__slots__ if name != "id"}
            # The moved rows carry the other's version numbers, which later ones must exceed.
            counters = {"version": people.c.version + version, "epoch": people.c.epoch + 1}
            await change.db.execute(update(people).where(people.c.id == viewer.id).values(chosen | counters))
            await change.db.execute(delete(people).where(people.c.id == other.id))
            # Entered under the old id, so that the entry survives an erasure and lets a restore find both people.
            await change.enter(other.id, Reason.MERGED, type="person", other=viewer.id)
            unsettled = update(records).where(records.c.owner == viewer.id, rows.is_a(Fact), rows.IS_ACTIVE)
            await change.db.execute(unsettled.values(waiting=True))
            await change.schedule(JobKind.CONSOLIDATE, viewer.id)
            if plan.deleting:
                await change.schedule(JobKind.AGE, None)
        self._scope.engine.index_cache.discard(other.id)
        return merged

    async def unlink(self, account: str) -> None:
        """Detach an account, which starts again empty. The memory stays with the other accounts."""
        async with self._scope.write() as (change, viewer):
            mine = set(await change.db.scalars(select(accounts.c.id).where(accounts.c.owner == viewer.id)))
            if account not in mine or len(mine) == 1:
                raise Refused(Phrase("That account is not linked to this one. /settings lists your accounts."))
            await carry_spending(change, viewer.id, [account])
            await change.db.execute(delete(accounts).where(accounts.c.id == account))
            await change.db.execute(delete(web_keys).where(web_keys.c.account == account))
            # Notices about a conversation go to the account that it was held on.
            held = update(conversations).where(conversations.c.owner == viewer.id, conversations.c.account == account)
            await change.db.execute(held.values(account=min(mine - {account})))
            stranded = await reminder_jobs.pending(change, records.c.owner == viewer.id, records.c.account == account)
            await reminder_jobs.resume(change, [reminder.id for reminder in stranded])

    async def _plan(self, db: AsyncConnection, one: Person, other: Person) -> LinkPlan:
        policy, now, merged = self._scope.engine.policy, self._scope.engine.clock(), merge_choices(one, other)
        retention = await Retention.load(db, policy)
        joined = await db.scalars(select(accounts.c.id).where(accounts.c.owner.in_([one.id, other.id])))
        return LinkPlan(
            accounts=tuple(sorted(joined)),
            consent=merged.consent,
            retention_days=policy.retention(merged.retention_days),
            deleting=sum([await retention.cost_of(db, each, merged.retention_days, now) for each in (one, other)]),
        )


def _holder_of(account: str) -> Select[*tuple[Any, ...]]:
    return select(people).join(accounts).where(accounts.c.id == account)


def _checked_holder(person: PersonId, holder: Row[Any] | None, asker: PersonId) -> Person:
    """Return the account's holder, or raise unless that is still `person`."""
    if holder and holder.id == asker:
        raise Refused(Phrase("Those two accounts are linked already."))
    if holder is None or holder.id != person:
        raise Refused(Phrase("The other account has been erased or linked elsewhere since. Start again with /link."))
    return person_from(holder)


def merge_choices(one: Person, other: Person) -> Person:
    """Merge two people's settings. A choice beats a default, and of two choices the stricter wins."""
    return Person(
        id=one.id,
        consent=min(one.consent, other.consent, key=STRICTEST_FIRST.index),
        zone=one.zone or other.zone,
        retention_days=min(filter(None, (one.retention_days, other.retention_days)), default=None),
        notices=one.notices or other.notices if other.consent is Consent.ON else one.notices,
        mode=one.mode or other.mode,
        language=one.language or other.language,
        app_language=one.app_language or other.app_language,
    )


async def move_everything(change: Change, old: PersonId, new: PersonId) -> None:
    """Give all of one person's rows to another, as each table's ownership contract says."""
    for table, declared in personal_tables(metadata):
        theirs = table.c[declared.by] == old
        if declared.linked is Linked.DROP:
            await change.db.execute(delete(table).where(theirs))
        elif declared.linked is Linked.MOVE:
            await change.db.execute(update(table).where(theirs).values({declared.by: new}))
        elif declared.linked is Linked.MERGE and table is not people:
            await MERGES[table.name](change, old, new)
            await change.db.execute(update(table).where(theirs).values({declared.by: new}))
    await change.db.execute(update(ledger).where(ledger.c.actor == old).values(actor=new))


async def _merge_projects(change: Change, old: PersonId, new: PersonId) -> None:
    """Merge the projects that have the same name."""
    kept = await change.db.execute(select(projects).where(projects.c.owner == new))
    by_name = {project.name.casefold(): project.id for project in kept}
    for project in (await change.db.execute(select(projects).where(projects.c.owner == old))).all():
        if same := by_name.get(project.name.casefold()):
            for table in (records, conversations, seats, web_keys):
                await change.db.execute(update(table).where(table.c.project == project.id).values(project=same))
            await change.db.execute(delete(projects).where(projects.c.id == project.id))


async def _merge_seats(change: Change, old: PersonId, new: PersonId) -> None:
    for seat in (await change.db.execute(select(seats).where(seats.c.owner == old))).all():
        off_record = seat.off_record_until if seat.off_record_until and seat.off_record_until > change.now else None
        same_place = update(seats).where(seats.c.owner == new, seats.c.place == seat.place)
        if (
            await change.db.execute(same_place.values(off_record_until=off_record or seats.c.off_record_until))
        ).rowcount:
            await change.db.execute(delete(seats).where(seats.c.owner == old, seats.c.place == seat.place))


async def _merge_spending(change: Change, old: PersonId, new: PersonId) -> None:
    for spent in (await change.db.execute(select(person_spending).where(person_spending.c.owner == old))).all():
        that_day = person_spending.c.day == spent.day
        added = update(person_spending).where(person_spending.c.owner == new, that_day)
        if (await change.db.execute(added.values(tokens=person_spending.c.tokens + spent.tokens))).rowcount:
            await change.db.execute(delete(person_spending).where(person_spending.c.owner == old, that_day))


# Each rule removes the old person's rows that would clash. The rest then simply move.
MERGES: dict[str, Callable[[Change, PersonId, PersonId], Awaitable[None]]] = {
    "projects": _merge_projects,
    "seats": _merge_seats,
    "person_spending": _merge_spending,
}
