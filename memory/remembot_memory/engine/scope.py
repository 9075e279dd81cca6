"""`Scope`: one account in one place. Every view reaches the database through a scope."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Row,
    Text,
    and_,
    bindparam,
    func,
    insert,
    literal,
    literal_column,
    or_,
    select,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.change import Change
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.spending import resume_spending
from remembot_memory.records.audience import NOBODY, PRIVATE, Consent, Person, Viewer, may_hear
from remembot_memory.records.decay import with_current_state
from remembot_memory.records.errors import Refused, not_found
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, PersonId, Record, Room, State
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import accounts, members, people, rooms, seats

R = TypeVar("R", bound=Record)
_PLACE = bindparam("place", type_=Text)
_left = rooms.alias()
_LEFT_ROOMS = (
    select(func.aggregate_strings(_left.c.id, literal_column("' '")))  # type: ignore[arg-type]
    .join_from(members, _left, or_(_left.c.id == members.c.room, _left.c.parent == members.c.room))
    .where(members.c.owner == people.c.id, members.c.gone)
    .scalar_subquery()
)
_WHO_AND_WHERE = select(
    people,
    seats.c.project,
    seats.c.fresh_since,
    seats.c.off_record_until,
    _LEFT_ROOMS.label("left_rooms"),
    *(rooms.c[name] for name in ("title", "parent", "server", "public")),
).select_from(
    # Starting from one constant row gives the room even for an account that we have never seen.
    select(literal(1))
    .subquery()
    .outerjoin(accounts, accounts.c.id == bindparam("account"))
    .outerjoin(people, people.c.id == accounts.c.owner)
    .outerjoin(seats, and_(seats.c.owner == people.c.id, seats.c.place == _PLACE))
    .outerjoin(rooms, rooms.c.id == _PLACE)
)
_VIEWER = Prepared(_WHO_AND_WHERE)
_PERSON = Prepared(select(people, _LEFT_ROOMS.label("left_rooms")).where(people.c.id == bindparam("person")))


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """One account in one place. Its person is looked up at each call, so it stays right after linking or erasing."""

    engine: Engine
    account: str
    room: str | None = None
    name: str = ""
    aside: bool = False
    admin: bool = False

    async def viewer(self) -> Viewer:
        return self._viewer(*await self.engine.database.look_up(_VIEWER, **self._parameters))

    @asynccontextmanager
    async def read(self) -> AsyncIterator[tuple[AsyncConnection, Viewer]]:
        async with self.engine.database.read() as db:
            yield db, await self._find(db)

    @asynccontextmanager
    async def write(self, *, alone: bool = False, quoting: bool = False) -> AsyncIterator[tuple[Change, Viewer]]:
        """Run one write with the person locked, first creating the person if the account is new."""
        async with self.engine.change(alone=alone, quoting=quoting) as change:
            viewer = await self._find(change.db)
            if viewer.id == NOBODY:
                viewer = await self._enrol(change)
            await change.version(viewer.id)
            yield change, viewer

    async def enrolled(self) -> Viewer:
        """Return the viewer, first creating the person if the account is new."""
        viewer = await self.viewer()
        if viewer.id != NOBODY:
            return viewer
        async with self.write() as (_, viewer):
            return viewer

    async def visible(self, db: AsyncConnection, viewer: Viewer, of: type[R], *where: ColumnElement[bool]) -> list[R]:
        return self.only_visible(viewer, await rows.load(db, of, *where))

    async def visible_ids(self, db: AsyncConnection, viewer: Viewer, ids: Collection[int]) -> list[Record]:
        return self.only_visible(viewer, await rows.load_ids(db, ids))

    async def owned(self, db: AsyncConnection, viewer: Viewer, of: type[R], id_: int) -> R:
        """Return an active record that the viewer owns, or raise an error that says why they cannot change it."""
        found = await self.visible_ids(db, viewer, [id_])
        if not found or not isinstance(found[0], of):
            raise not_found(id_, of)
        if found[0].owner != viewer.id:
            raise Refused(Phrase("Someone else saved #{id}, and only they can change it.", id=id_))
        if found[0].state is not State.ACTIVE:
            raise Refused(
                Phrase("#{id} is {state}. Restore it first with /undo {id}.", id=id_, state=Phrase(found[0].state))
            )
        return found[0]

    def only_visible(self, viewer: Viewer, loaded: list[R]) -> list[R]:
        """Return the unforgotten records that the viewer may hear, with expiry and decay applied up to now."""
        now = self.engine.clock()
        return [
            with_current_state(record, now) if isinstance(record, Fact) else record  # type: ignore[misc]
            for record in loaded
            if record.state is not State.FORGOTTEN and may_hear(viewer, record)
        ]

    async def _find(self, db: AsyncConnection) -> Viewer:
        return self._viewer(*await _VIEWER.run(db, **self._parameters))

    @property
    def _parameters(self) -> dict[str, str]:
        return {"account": self.account, "place": self.room or PRIVATE}

    def _viewer(self, row: Any) -> Viewer:
        return Viewer(
            person=person_from(row) if row.id else Person(),
            room=Room(self.room, row.title or "", row.parent, row.server, bool(row.public)) if self.room else None,
            aside=self.aside,
            admin=self.admin,
            project=row.project,
            fresh_since=row.fresh_since,
            off_record_until=row.off_record_until,
            left_rooms=frozenset((row.left_rooms or "").split()),
            version=row.version or 0,
            epoch=row.epoch or 0,
        )

    async def _enrol(self, change: Change) -> Viewer:
        await self.engine.database.exclude_others(change.db)
        if (viewer := await self._find(change.db)).id != NOBODY:
            return viewer
        newcomer = {"created_at": change.now, "consent": Consent.UNASKED, "notices": True}
        person = (await change.db.execute(insert(people).returning(people.c.id), newcomer)).scalar_one()
        await change.db.execute(insert(accounts), {"id": self.account, "owner": person})
        await resume_spending(change, person, self.account)
        return await self._find(change.db)


async def private_viewer(engine: Engine, person: PersonId) -> Viewer:
    """Return a person as a viewer in private, which is how background jobs see their facts."""
    if not (found := await engine.database.look_up(_PERSON, person=person)):
        return Viewer(person=Person())
    [row] = found
    left_rooms = frozenset((row.left_rooms or "").split())
    return Viewer(person=person_from(row), left_rooms=left_rooms, version=row.version, epoch=row.epoch)


def person_from(row: Row[Any]) -> Person:
    return Person(
        row.id,
        Consent(row.consent),
        row.zone,
        row.retention_days,
        row.notices,
        row.mode,
        row.language,
        row.app_language,
    )


async def set_place_state(change: Change, viewer: Viewer, **values: Any) -> None:
    """Store the person's project or conversation state for the place that they are in."""
    seat = update(seats).where(seats.c.owner == viewer.id, seats.c.place == viewer.place)
    if not (await change.db.execute(seat, values)).rowcount:
        await change.db.execute(insert(seats), {"owner": viewer.id, "place": viewer.place} | values)
