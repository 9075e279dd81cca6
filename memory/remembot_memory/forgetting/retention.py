"""Which messages are too old to keep, and deleting them. Every preview counts by the same rule."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.conversations.related_turns import kept_on_purpose
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.scope import person_from
from remembot_memory.forgetting.derived import pass_on_sources
from remembot_memory.records.audience import Person
from remembot_memory.records.errors import Outdated
from remembot_memory.records.ledger import Reason
from remembot_memory.records.protocols import Policy
from remembot_memory.records.types import ConversationId, PersonId, RecordId, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import people, records, retention_rules

PRUNABLE = rows.is_a(Turn) & rows.IS_ACTIVE & records.c.deliberate.is_not(True) & records.c.imported.is_(None)
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class OldConversation:
    id: ConversationId
    room: str | None
    due_at: datetime
    waiting: bool
    """Whether some of its turns have not been learned from yet."""


@dataclass(frozen=True, slots=True)
class Retention:
    """The retention rules in force: the operator's current settings, and any earlier ones."""

    policy: Policy
    earlier: tuple[tuple[Policy, datetime | None], ...] = ()
    """The earlier settings, each with when it was replaced. Each still applies to messages from before then."""

    @classmethod
    async def load(cls, db: AsyncConnection, policy: Policy) -> "Retention":
        rules = (
            (replace(policy, retention_days=days, longest_retention_days=longest), replaced_at)
            for days, longest, replaced_at in await db.execute(select(retention_rules))
        )
        return cls(policy, tuple((rule, replaced_at) for rule, replaced_at in rules if rule != policy))

    def kept_for(self, chosen: int | None, said_at: datetime) -> timedelta:
        in_force = [rule for rule, replaced_at in self.earlier if replaced_at is None or said_at <= replaced_at]
        return timedelta(days=max(rule.retention(chosen) for rule in [self.policy, *in_force]))

    def shortens(self, old: int | None, new: int | None) -> bool:
        rules = [self.policy, *(rule for rule, _ in self.earlier)]
        return any(rule.retention(new) < rule.retention(old) for rule in rules)

    async def too_old(
        self, db: AsyncConnection, owner: PersonId, chosen: int | None, now: datetime
    ) -> list[OldConversation]:
        """Return the conversations to prune. Their turns go together, once the last one is old enough."""
        newest = func.max(records.c.stored_at)
        held = select(records.c.conversation, records.c.room, newest, func.count().filter(records.c.waiting))
        held = held.where(records.c.owner == owner, PRUNABLE).group_by(records.c.conversation, records.c.room)
        found = await db.execute(held.having(newest <= now - timedelta(days=self.policy.retention(chosen))))
        return [
            OldConversation(id_, room, due_at, waiting > 0)
            for id_, room, last, waiting in found
            if (due_at := last + self.kept_for(chosen, last)) <= now
        ]

    async def count(self, db: AsyncConnection, owner: PersonId, chosen: int | None, now: datetime) -> int:
        """Count the messages that a retention of `chosen` days deletes, at once or as soon as they are learned from."""
        old = await self.too_old(db, owner, chosen, now)
        return sum([len((await turns_to_prune(db, owner, conversation.id))[0]) for conversation in old])

    async def cost_of(self, db: AsyncConnection, person: Person, chosen: int | None, now: datetime) -> int:
        """Count the messages that would be deleted if the person changed their retention to `chosen` days."""
        return await self.count(db, person.id, chosen, now) if self.shortens(person.retention_days, chosen) else 0


async def turns_to_prune(
    db: AsyncConnection, owner: PersonId, conversation: ConversationId
) -> tuple[list[RecordId], set[RecordId]]:
    """Return the turns of a conversation to prune, and those that their sender asked to keep."""
    spared = await kept_on_purpose(db, owner, conversation)
    turns = select(records.c.id).where(records.c.owner == owner, records.c.conversation == conversation, PRUNABLE)
    return [id_ for id_ in await db.scalars(turns) if id_ not in spared], spared


async def prune(engine: Engine) -> None:
    await _note_settings(engine)
    async with engine.database.single_query() as db:
        due = await _with_old_turns(db, engine.policy, engine.clock())
    for person in due:
        await _prune(engine, person.id)


async def held_back(engine: Engine) -> Counter[PersonId]:
    """Count each person's messages that are kept only because the operator's retention used to be longer."""
    now, held = engine.clock(), Counter[PersonId]()
    async with engine.database.read() as db:
        retention, unheld = await Retention.load(db, engine.policy), Retention(engine.policy)
        for person in await _with_old_turns(db, engine.policy, now) if retention.earlier else []:
            held[person.id] = await unheld.count(db, person.id, person.retention_days, now)
            held[person.id] -= await retention.count(db, person.id, person.retention_days, now)
    return +held


async def stop_holding_back(engine: Engine, shown: Counter[PersonId]) -> None:
    if await held_back(engine) != shown:
        raise Outdated("Nothing was deleted, because the count has changed meanwhile. Run it again.")
    await _drop_earlier_settings(engine)
    await prune(engine)


async def _note_settings(engine: Engine) -> None:
    """Store the current retention settings, and warn if they got shorter.

    That can be an accident, as when a command is run without the service's variables.
    """
    mine = {name: getattr(engine.policy, name) for name in ("retention_days", "longest_retention_days")}
    async with engine.database.write() as db:
        others = update(retention_rules).where(_differs_from(engine.policy), retention_rules.c.replaced_at.is_(None))
        changed = (await db.execute(others.values(replaced_at=engine.clock()))).rowcount
        adding = engine.database.insert(retention_rules).values(mine)
        await db.execute(adding.on_conflict_do_update(retention_rules.primary_key, set_={"replaced_at": None}))
    if not (held := await held_back(engine)):
        await _drop_earlier_settings(engine)
    elif changed:
        log.warning(
            "The retention in the settings is shorter than it was, which would delete old messages: %s of them. They "
            "stay for as long as before, unless you run `remembot prune`.",
            f"{held.total():,}",
        )


async def _drop_earlier_settings(engine: Engine) -> None:
    async with engine.database.write() as db:
        await db.execute(delete(retention_rules).where(_differs_from(engine.policy)))


def _differs_from(policy: Policy) -> ColumnElement[bool]:
    days, longest = retention_rules.c.retention_days, retention_rules.c.longest_retention_days
    return (days != policy.retention_days) | (longest != policy.longest_retention_days)


async def _with_old_turns(db: AsyncConnection, policy: Policy, now: datetime) -> list[Person]:
    found: list[Person] = []
    for chosen in list(await db.scalars(select(people.c.retention_days).distinct())):
        long_ago = now - timedelta(days=policy.retention(chosen))
        old = exists().where(records.c.owner == people.c.id, PRUNABLE, records.c.stored_at <= long_ago)
        found += map(person_from, await db.execute(select(people).where(people.c.retention_days == chosen, old)))
    return found


async def _prune(engine: Engine, owner: PersonId) -> None:
    async with engine.change() as change:
        db = change.db
        await change.version(owner)
        # Read under the lock, since they may have just chosen to keep more.
        person = person_from((await db.execute(select(people).where(people.c.id == owner))).one())
        retention = await Retention.load(db, engine.policy)
        for old in await retention.too_old(db, owner, person.retention_days, change.now):
            if old.waiting and not person.consent.refused:
                continue
            going, spared = await turns_to_prune(db, owner, old.id)
            if spared:
                await change.amend(owner, records.c.id.in_(spared), deliberate=True)
            if going:
                await change.enter(owner, Reason.PRUNED, type="turn", at=old.due_at, room=old.room, amount=len(going))
                await pass_on_sources(change, going)
                await change.delete(owner, going)
