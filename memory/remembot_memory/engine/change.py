"""One write to memory, and the ledger that records it. Records are changed only through `Change`."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, and_, bindparam, case, delete, func, insert, or_, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.denials import is_denied
from remembot_memory.engine.job_queue import Queue
from remembot_memory.records.audience import Viewer
from remembot_memory.records.decay import lapse
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import UNDO_PERIOD, Entry, Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, Instruction, PersonId, Reach, Record, RecordId, Skill, State, Turn
from remembot_memory.search.features import features_of
from remembot_memory.storage.ownership import Id
from remembot_memory.storage.prepared import Prepared, among, one_of
from remembot_memory.storage.rows import ROWS_PER_STEP, AnyRow, batches, to_values
from remembot_memory.storage.schema import ledger, people, records, rooms, sources

FORGETTINGS = ledger.c.reason.in_([Reason.FORGOTTEN, Reason.WITHDRAWN, Reason.UNDONE])
"""Selects the ledger entries that mark a record as forgotten."""
_later = ledger.alias()
NOT_UNDONE = ~(
    select(_later.c.id)
    .where(_later.c.record == ledger.c.record, _later.c.type == ledger.c.type, _later.c.id > ledger.c.id)
    .where(
        or_(
            FORGETTINGS & _later.c.reason.in_([Reason.RESTORED, Reason.FORGOTTEN]),
            # Forgetting a replaced fact and undoing that leaves it replaced.
            (_later.c.reason == Reason.RESTORED) & _later.c.was.is_distinct_from(State.FORGOTTEN),
        )
    )
    .exists()
)
"""Selects ledger entries that were not undone, and whose record did not pass to another forgetting."""
_STAYS_ON_DISK = [Reason.SUPERSEDED, Reason.MERGED, Reason.EXPIRED, Reason.DECAYED]
JOURNALED = ledger.c.imported.is_(None) & (
    and_(*(ledger.c.reason != reason for reason in _STAYS_ON_DISK)) | (ledger.c.type == "person")
)
"""Selects the ledger entries that the backup journal copies: removals, restores and links between people."""
R = TypeVar("R", bound=Record)
UNSAVED = RecordId(0)
_NEXT_VERSION = Prepared(
    update(people)
    .where(people.c.id == bindparam("person"))
    .values(version=people.c.version + 1)
    .returning(people.c.version)
)
_IS_RESTRICTED = Prepared(select(rooms.c.id).where(rooms.c.id == bindparam("room"), ~rooms.c.public))
_ADD = Prepared(insert(records).returning(records.c.id))
_SAVE = Prepared(update(records).where(records.c.id == bindparam("record")))
_KNOWN_SOURCES = Prepared(select(sources.c.source).where(sources.c.record == bindparam("record")))
_ADD_SOURCES = Prepared(
    insert(sources).from_select(
        ["record", "source"], select(bindparam("derived", type_=Id), records.c.id).where(among(records.c.id, "ids"))
    )
)


class Change:
    """One write transaction. It keeps versions, the ledger and jobs in step with the records that it changes."""

    def __init__(self, db: AsyncConnection, now: datetime, queue: Queue) -> None:
        self.db = db
        self.now = now
        self.id = secrets.token_hex(8)
        """Groups this write's ledger entries, so that they are undone together."""
        self._queue = queue
        self._versions: dict[PersonId, int] = {}

    async def version(self, owner: PersonId) -> int:
        """Lock a person's row and return their next version. The lock makes versions commit in order."""
        if owner not in self._versions:
            if (version := await _NEXT_VERSION.scalar(self.db, person=owner)) is None:
                raise Refused(Phrase("That memory was erased, or linked to another, a moment ago."))
            self._versions[owner] = version
        return self._versions[owner]

    async def add(self, record: R, **columns: Any) -> R:
        """Insert a record, schedule its embedding, and return it with its id."""
        if record.audience.space and await _IS_RESTRICTED.scalar(self.db, room=record.audience.room):
            record = replace(record, audience=replace(record.audience, space=None))  # It was public a moment ago.
        if (heard := record.audience).reach is Reach.NOTE and heard.room:
            await self.version(record.owner)
            if await is_denied(self.db, record.owner, heard.room):  # It was said before, and learned since.
                record = replace(record, audience=replace(heard, reach=Reach.SUSPENDED))
        values = await self._values(record) | {"stored_at": self.now} | columns
        added = await _ADD.scalar(self.db, **values)
        if not isinstance(record, Instruction):
            await self.schedule(JobKind.EMBED, record.owner)
        return replace(record, id=added)

    async def save(self, record: R, **columns: Any) -> R:
        """Store new values for a record whose state stays as it is."""
        await _SAVE.run(self.db, record=record.id, **await self._values(record) | columns)
        return record

    async def count_use(self, fact: Fact) -> None:
        """Count one use of a fact. Only the changed columns are written, so other indexes are not updated."""
        values = await self._values(replace(fact, uses=fact.uses + 1, last_used_at=self.now))
        changed = {name: values[name] for name in ("uses", "last_used_at", "lapses_at", "version")}
        await _SAVE.run(self.db, record=fact.id, **changed)

    async def amend(self, owner: PersonId, *which: ColumnElement[bool], **columns: Any) -> None:
        """Set columns on an owner's matching records. With no columns, only make cached indexes reload them."""
        amending = update(records).where(records.c.owner == owner, *which)
        await self.db.execute(amending.values(version=await self.version(owner), **columns))

    async def reword(self, record: R, text: str, **columns: Any) -> R:
        """Replace a record's text, and schedule a new vector for it."""
        await self.schedule(JobKind.EMBED, record.owner)
        return await self.save(replace(record, text=text), embedder="", vectors=None, **columns)

    async def move(
        self,
        record: R,
        state: State,
        reason: Reason,
        *,
        actor: PersonId | None,
        at: datetime | None = None,
        other: RecordId | None = None,
        along_with: RecordId | None = None,
    ) -> R:
        """Change a record's state, and add a ledger entry for that."""
        await self.note(record, reason, actor=actor, at=at or self.now, other=other, along_with=along_with)
        if reason is Reason.RESTORED:
            await self.schedule(JobKind.EMBED, record.owner)  # It may have left before it had a vector.
        erase_at = self.now + UNDO_PERIOD if state is State.FORGOTTEN else None
        return await self.save(replace(record, state=state), erase_at=erase_at)

    async def forget(self, going: Sequence[tuple[Record, dict[str, Any]]], reason: Reason, **columns: Any) -> None:
        """Mark many records as forgotten. Each comes with extra columns for its ledger entry."""
        await self.note_all([(record, columns | own) for record, own in going], reason)
        not_for_a_fact = case((records.c.type == "fact", None), else_=records.c.lapses_at)
        forgotten = {"state": State.FORGOTTEN, "erase_at": self.now + UNDO_PERIOD, "lapses_at": not_for_a_fact}
        for owner in sorted({record.owner for record, _ in going}):
            theirs = [record.id for record, _ in going if record.owner == owner]
            await self.amend(owner, one_of(records.c.id, theirs), **forgotten)

    async def derive(self, record: Record, made_from: Collection[int]) -> None:
        """Store what a reply, summary or skill was made from, so that forgetting a source can find it."""
        had = set(await _KNOWN_SOURCES.scalars(self.db, record=record.id))
        if new := set(made_from) - had - {record.id}:
            await _ADD_SOURCES.run(self.db, derived=record.id, ids=sorted(new))

    async def retire(self, old: Record, new: Record, *, actor: PersonId) -> None:
        """Mark `old` as superseded by `new`."""
        old = replace(old, valid_until=self.now) if isinstance(old, Fact) else old
        await self.move(old, State.SUPERSEDED, Reason.SUPERSEDED, actor=actor, other=new.id)
        await self.db.execute(update(records).where(records.c.id == old.id).values(successor=new.id))
        if isinstance(new, Skill):  # It may keep words that the old version got from elsewhere.
            await self.derive(new, await _KNOWN_SOURCES.scalars(self.db, record=old.id))

    async def note(self, record: Record, reason: Reason, **columns: Any) -> None:
        """Add a ledger entry about a record."""
        await self.enter(reason=reason, **_about(record) | columns)

    async def note_all(self, entries: Sequence[tuple[Record, dict[str, Any]]], reason: Reason) -> None:
        """Add a ledger entry about each record. All the entries must have the same extra columns."""
        common = {"change": self.id, "at": self.now, "reason": reason}
        for step in batches(entries, ROWS_PER_STEP):
            await self.db.execute(insert(ledger), [common | _about(record) | columns for record, columns in step])

    async def enter(self, owner: PersonId, reason: Reason, **columns: Any) -> None:
        """Add a ledger entry from raw columns."""
        entry = {"owner": owner, "change": self.id, "at": self.now, "reason": reason} | columns
        await self.db.execute(insert(ledger), entry)

    async def delete(self, owner: PersonId, ids: Collection[RecordId]) -> None:
        """Delete records. The caller writes the ledger entries."""
        await self.start_epoch(owner)
        for batch in batches(list(ids)):
            await self.db.execute(delete(records).where(records.c.id.in_(batch)))

    async def start_epoch(self, owner: PersonId) -> None:
        """Make every cached index of this person reload from scratch."""
        await self.version(owner)
        await self.db.execute(update(people).where(people.c.id == owner).values(epoch=people.c.epoch + 1))

    async def schedule(
        self,
        kind: str,
        owner: PersonId | None,
        *,
        subject: int | None = None,
        at: datetime | None = None,
        ids: Sequence[int] | None = None,
    ) -> None:
        """Queue a job in this transaction, due at `at` or now."""
        await self._queue.add(self.db, kind, owner, subject=subject, at=at or self.now, ids=ids)

    async def _values(self, record: Record) -> dict[str, Any]:
        return row_of(record) | {"version": await self.version(record.owner)}


def row_of(record: Record) -> dict[str, Any]:
    """Return a record's columns, with those that are worked out from it."""
    values = to_values(record)
    if isinstance(record, Fact):
        values["lapses_at"] = (end := lapse(record)) and end[0]
    elif isinstance(record, Turn):
        values["features"] = features_of(record.text)
    return values


async def ledger_rows(db: AsyncConnection, *where: ColumnElement[bool]) -> list[AnyRow]:
    """Return the matching ledger rows, oldest first."""
    return list(await db.execute(select(ledger).where(*where).order_by(ledger.c.id)))


async def newest_ledger_row(db: AsyncConnection, *where: ColumnElement[bool]) -> AnyRow | None:
    return (await db.execute(select(ledger).where(*where).order_by(ledger.c.id.desc()).limit(1))).first()


async def entries(
    db: AsyncConnection, viewer: Viewer, reason: Reason | None, *, skip: int, limit: int
) -> tuple[list[Entry], int]:
    """Return a page of the viewer's ledger, newest first, and the total number of entries."""
    # An admin sees the notes that they forgot. The replies that went from other people's chats are not theirs to count.
    by_them = (ledger.c.actor == viewer.id) & (ledger.c.type == "fact")
    wanted = [or_(ledger.c.owner == viewer.id, by_them), ledger.c.along_with.is_(None)]
    if reason:
        wanted.append(ledger.c.reason == reason)
    if not viewer.alone:
        wanted.append(ledger.c.room == viewer.place)
    along = ledger.alias()
    followers = select(func.count()).where(along.c.change == ledger.c.change, along.c.along_with == ledger.c.record)
    page = select(ledger, followers.scalar_subquery().label("followers")).where(*wanted)
    rows = await db.execute(page.order_by(ledger.c.at.desc(), ledger.c.id.desc()).offset(skip).limit(limit))
    total = (await db.execute(select(func.count()).where(*wanted))).scalar_one()
    return [
        Entry(
            at=row.at,
            reason=Reason(row.reason),
            actor=row.actor,
            record=row.record,
            type=row.type,
            other=row.other,
            amount=row.amount,
            followers=row.followers,
        )
        for row in rows
    ], total


def _about(record: Record) -> dict[str, Any]:
    where = {"owner": record.owner, "room": record.audience.room}
    return where | {"record": record.id, "type": record.type, "was": record.state}
