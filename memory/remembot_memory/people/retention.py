"""Which messages are too old to keep. Pruning and every preview of it ask here, so that they agree."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.lifecycle.companions import kept_on_purpose
from remembot_memory.people.person import Person
from remembot_memory.policy import Policy
from remembot_memory.records import ConversationId, PersonId, RecordId, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records, retention_rules

PRUNABLE = rows.is_a(Turn) & rows.IS_ACTIVE & records.c.deliberate.is_not(True) & records.c.imported.is_(None)


@dataclass(frozen=True, slots=True)
class OldConversation:
    id: ConversationId
    room: str | None
    due_at: datetime
    waiting: bool
    """Some of it has not been distilled yet."""


@dataclass(frozen=True, slots=True)
class Retention:
    policy: Policy
    earlier: tuple[tuple[Policy, datetime | None], ...] = ()
    """The operator's other settings, each with when it was replaced. It still holds for what was said until then."""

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
        """A conversation's turns go together, once the last of them is old enough."""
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
        """How many messages go under this choice: at once, or as soon as they are distilled."""
        old = await self.too_old(db, owner, chosen, now)
        return sum([len((await going_and_spared(db, owner, conversation.id))[0]) for conversation in old])

    async def cost_of(self, db: AsyncConnection, person: Person, chosen: int | None, now: datetime) -> int:
        """How many messages go if the person's choice becomes this one."""
        return await self.count(db, person.id, chosen, now) if self.shortens(person.retention_days, chosen) else 0


async def going_and_spared(
    db: AsyncConnection, owner: PersonId, conversation: ConversationId
) -> tuple[list[RecordId], set[RecordId]]:
    spared = await kept_on_purpose(db, owner, conversation)
    turns = select(records.c.id).where(records.c.owner == owner, records.c.conversation == conversation, PRUNABLE)
    return [id_ for id_ in await db.scalars(turns) if id_ not in spared], spared
