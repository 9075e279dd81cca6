"""A person looking through their own memory in private, in whichever project they choose."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, exists, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.audience import Viewer
from remembot_memory.errors import NotFound
from remembot_memory.records import ConversationId, PersonId, ProjectId, Record, RecordId, Role, State, Summary, Turn
from remembot_memory.standpoint import Standpoint
from remembot_memory.storage import rows
from remembot_memory.storage.schema import conversations, projects, records
from remembot_memory.view import ChatView


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit(Standpoint):
    """It leaves alone the project that chat is in, and ends once the account is no longer this person's."""

    person: PersonId
    project: int | None = None

    async def viewer(self) -> Viewer:
        async with self.engine.database.glance() as db:
            return await self._find(db)

    async def _find(self, db: AsyncConnection) -> Viewer:
        viewer = await Standpoint._find(self, db)
        if viewer.id != self.person:
            raise NotFound("That memory was erased, or linked to another, a moment ago.")
        if self.project is None:
            return replace(viewer, project=None)
        if not await db.scalar(select(exists().where(projects.c.id == self.project, projects.c.owner == viewer.id))):
            raise NotFound("You have no such project.")
        return replace(viewer, project=ProjectId(self.project))


@dataclass(frozen=True, slots=True)
class Conversation:
    """What is left of one: its turns until they are pruned, and its summary if it has one yet."""

    id: ConversationId
    records: tuple[Turn | Summary, ...]

    @property
    def turns(self) -> list[Turn]:
        return [record for record in self.records if isinstance(record, Turn)]

    @property
    def summary(self) -> Summary | None:
        return next((record for record in reversed(self.records) if isinstance(record, Summary)), None)


class VisitView(ChatView):
    """A chat's view, with what only a page has room to show."""

    async def name(self) -> str:
        """What the chat app called them at their latest message that is kept. Empty if none is."""
        async with self._at.read() as (db, viewer):
            said = [records.c.owner == viewer.id, rows.is_a(Turn), rows.IS_ACTIVE, records.c.role == Role.PERSON]
            named = select(records.c.speaker).where(*said, records.c.speaker != "", records.c.imported.is_(None))
            return await db.scalar(named.order_by(records.c.stored_at.desc()).limit(1)) or ""

    async def conversations(self, *, skip: int, limit: int) -> tuple[list[Conversation], int]:
        """A page of them, newest first, and how many there are in all."""
        async with self._at.read() as (db, viewer):
            newest = select(conversations.c.id).order_by(conversations.c.last_at.desc(), conversations.c.id.desc())
            ids = list(await db.scalars(newest.where(*_held_by(viewer)).offset(skip).limit(limit)))
            total = (await db.execute(select(func.count(conversations.c.id)).where(*_held_by(viewer)))).scalar_one()
            return await self._load(db, viewer, ids), total

    async def conversation(self, id_: int) -> Conversation:
        async with self._at.read() as (db, viewer):
            found = await self._load(db, viewer, [id_])
        if not found:
            raise NotFound("You have no such conversation here.")
        return found[0]

    async def still_forgotten(self, ids: Collection[int]) -> set[RecordId]:
        """Those of the person's own records that are forgotten and not yet erased. Their words stay unread."""
        async with self._at.read() as (db, viewer):
            mine = [records.c.owner == viewer.id, records.c.state == State.FORGOTTEN]
            return set(await db.scalars(select(records.c.id).where(records.c.id.in_(ids), *mine)))

    async def _load(self, db: AsyncConnection, viewer: Viewer, ids: list[int]) -> list[Conversation]:
        held: dict[int, list[Turn | Summary]] = defaultdict(list)
        for record in await self._at.visible(db, viewer, Record, records.c.conversation.in_(ids), rows.IS_ACTIVE):
            if isinstance(record, Turn | Summary):
                held[record.conversation].append(record)
        return [Conversation(ConversationId(id_), tuple(held[id_])) for id_ in ids if id_ in held]


def _held_by(viewer: Viewer) -> list[ColumnElement[bool]]:
    in_view = or_(conversations.c.project.is_(None), conversations.c.project == viewer.project)
    not_empty = exists().where(records.c.conversation == conversations.c.id, rows.IS_ACTIVE)
    return [conversations.c.owner == viewer.id, in_view, not_empty]
