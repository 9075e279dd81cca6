"""A room's notes: who may change them, pinning them, and reading them as a team does."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.scope import Scope
from remembot_memory.engine.teams import IS_NOTE, load_room, said_under, settings_of
from remembot_memory.records.audience import Viewer, aloud, may_hear
from remembot_memory.records.errors import Refused, not_found
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period
from remembot_memory.records.types import IDLE, Fact, Learning, Member, Role, Room, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import conversations, evidence, members, records

USUAL_ABSENCE = timedelta(days=7)
MOST_MESSAGES = 10


@dataclass(frozen=True, slots=True)
class News:
    """A note that was written in a room, or something that was said to the bot there."""

    record: Fact | Turn
    link: str | None


class Notes:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def listed(self) -> list[Fact]:
        """Return everyone's notes that this room hears, past ones included, oldest first."""
        viewer = aloud(await self._scope.viewer())
        async with self._scope.engine.index_cache.open(viewer) as person_index:
            hidden = person_index.precedence(viewer).hidden
            notes = [fact for fact in person_index.facts.values() if fact.is_note and fact.id not in hidden]
        return sorted((note for note in notes if viewer.room and may_hear(viewer, note)), key=lambda note: note.id)

    async def members(self) -> list[Member]:
        async with self._scope.read() as (db, viewer):
            here = [members.c.room == (viewer.room and viewer.room.home), members.c.name != ""]
            found = await db.execute(select(members).where(*here).order_by(members.c.owner))
            return [Member(row.owner, row.name, row.earlier_name) for row in found]

    async def pin(self, id_: int, *, pinned: bool = True) -> Fact:
        """Pin a note for everyone in its room. Only a moderator may."""
        async with self._scope.write(alone=True) as (change, viewer):
            note = await changeable(self._scope, change.db, viewer, id_)
            if not (note.is_note and viewer.admin):
                raise Refused(Phrase("Only a moderator can pin a note for everyone."))
            return await change.save(replace(note, pinned_for_room=pinned, pinned=note.pinned and pinned))

    async def absence(self) -> Period:
        """Return the time since the person last spoke here, before their present visit."""
        now = self._scope.engine.clock()
        async with self._scope.read() as (db, viewer):
            theirs = [records.c.owner == viewer.id, records.c.role == Role.PERSON, records.c.room == viewer.place]
            last = await db.scalar(select(func.max(records.c.at)).where(*theirs, records.c.at < now - IDLE))
        return Period(last or now - USUAL_ABSENCE)

    async def news(self, period: Period) -> list[News]:
        """Return the notes of this room and its threads from a period, and what else its team said to the bot here."""
        heard = {note.id: note for note in await self.listed()}
        async with self._scope.read() as (db, viewer):
            if (room := viewer.room) is None:
                return []
            written = select(records.c.id).where(IS_NOTE, said_under(room.id), *_within(period))
            notes = [heard[id_] for id_ in await db.scalars(written) if id_ in heard]
            quoted = select(evidence.c.fact, evidence.c.link).where(
                one_of(evidence.c.fact, [each.id for each in notes])
            )
            links = dict((await db.execute(quoted.order_by(evidence.c.id.desc()))).all())
            turns = await _said_to_the_team(db, viewer, room, period)
            said = select(records.c.id, records.c.link).where(one_of(records.c.id, [turn.id for turn in turns]))
            links |= dict((await db.execute(said)).all())
        found: list[Fact | Turn] = [*notes, *turns]
        return [News(each, links.get(each.id)) for each in sorted(found, key=lambda each: (each.at, each.id))]


def _within(period: Period) -> list[ColumnElement[bool]]:
    return [
        *([records.c.at >= period.start] if period.start else []),
        *([records.c.at < period.end] if period.end else []),
    ]


async def _said_to_the_team(db: AsyncConnection, viewer: Viewer, room: Room, period: Period) -> list[Turn]:
    """Other members' latest messages that gave no fact. A note is listed itself, and any other fact is theirs."""
    in_team = exists().where(conversations.c.id == records.c.conversation, conversations.c.team)
    aloud_here = [records.c.room == room.id, records.c.role == Role.PERSON, records.c.owner != viewer.id, in_team]
    read = [rows.IS_ACTIVE, ~records.c.waiting, records.c.learning.is_distinct_from(Learning.BARRED)]
    gave_none = ~exists().where(evidence.c.turn == records.c.id)
    turns = await rows.load(db, Turn, *aloud_here, *read, gave_none, *_within(period), newest=MOST_MESSAGES)
    return [replace(turn, role=Role.TRANSCRIPT) for turn in turns]


async def check_may_write(db: AsyncConnection, viewer: Viewer, room: Room) -> None:
    moderates_it = viewer.admin and viewer.room is not None and viewer.room.home == room.home
    if not (moderates_it or (await settings_of(db, room)).lets_members_write(room)):
        raise Refused(
            Phrase(
                "Only moderators write this room's notes. They can open it with /team on, or /room notes everyone. "
                "/remember keeps it for you."
            )
        )


async def changeable(scope: Scope, db: AsyncConnection, viewer: Viewer, id_: int) -> Fact:
    """Return a current fact that the viewer may correct: their own, or a note as its room allows."""
    found = await scope.visible_ids(db, viewer, [id_])
    if not (found and isinstance(note := found[0], Fact)):
        raise not_found(id_, Fact)
    if not note.is_note or note.state is not State.ACTIVE:
        return await scope.owned(db, viewer, Fact, id_)
    room = await load_room(db, note.audience.room or "")
    # A note is heard across a server, but a moderator may be one of a single channel.
    if viewer.room is None or viewer.room.home != room.home or not may_hear(aloud(viewer), note):
        raise Refused(
            Phrase("#{id} is a room's note. Change it in that room, so that the room sees the change.", id=id_)
        )
    await check_may_write(db, viewer, room)
    if note.pinned_for_room and not viewer.admin:
        raise Refused(Phrase("A moderator pinned #{id}, so only a moderator can change it.", id=id_))
    is_their_teams = (await settings_of(db, room)).team
    return note if viewer.admin or is_their_teams else await scope.owned(db, viewer, Fact, id_)
