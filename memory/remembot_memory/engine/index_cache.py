"""The search indexes of recently active people, bounded in bytes and checked against the database at every use."""

import asyncio
import random
import sys
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, and_, bindparam, literal_column, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.embedder import OptionalEmbedder
from remembot_memory.engine.precedence import Precedence, has_same_precedence, precedence
from remembot_memory.records.audience import Viewer
from remembot_memory.records.decay import lapse, with_current_state
from remembot_memory.records.heat import could_be_hot
from remembot_memory.records.protocols import Clock
from remembot_memory.records.queries import RecordGroup
from remembot_memory.records.types import (
    PAST,
    Fact,
    Instruction,
    PersonId,
    ProjectId,
    RecordId,
    Reminder,
    Role,
    Room,
    State,
    Turn,
)
from remembot_memory.search.index import Index
from remembot_memory.search.table import Entry
from remembot_memory.search.vectors import Calibration
from remembot_memory.storage.database import Database
from remembot_memory.storage.prepared import Prepared, among
from remembot_memory.storage.rows import audience_from, batches, from_rows, is_a
from remembot_memory.storage.schema import people, records

T = TypeVar("T")
SEARCHABLE = PAST | {State.ACTIVE}
BYTES_PER_FACT = 450
BYTES_PER_MENTION = 100
BYTES_WHEN_EMPTY = 6_000
ROWS_PER_STEP = 250
ROWS_PER_UPDATE = 5_000
ROWS_WORTH_A_THREAD = 100
STILL_TALKING = timedelta(minutes=1)
_COUNTERS = Prepared(select(people.c.version, people.c.epoch).where(people.c.id == bindparam("person")))
_CHANGED = select(records.c.id).where(records.c.owner == bindparam("person"), records.c.version > bindparam("since"))
_FEW_CHANGED = Prepared(_CHANGED.limit(ROWS_PER_STEP))
_IDS = among(records.c.id, "ids")
_OF_A_TURN = "id at text embedder vectors features conversation role speaker owner room space reach project state"
# Most rows are turns, which have few of the columns.
_TURNS = Prepared(select(*(records.c[name] for name in _OF_A_TURN.split())).where(_IDS, is_a(Turn)))
_OTHERS = Prepared(select(records).where(_IDS, ~is_a(Turn)).order_by(records.c.id))


class PersonIndex:
    """One person's facts, instructions and search index, in memory. Hold `lock` to use it, from any thread."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.used_at: datetime | None = None
        self.clear()

    def clear(self, *, searchable: bool = False, calibration: Calibration | None = None) -> None:
        self.version = -1
        self.epoch = -1
        self.calibration = calibration
        # Saving a fact needs only the other facts, and must not wait for an index or an embedder.
        self.index = Index(calibration) if searchable else None
        self.facts: dict[RecordId, Fact] = {}
        self.could_be_hot: dict[RecordId, Fact] = {}
        self.instructions: dict[RecordId, Instruction] = {}
        self.others_notes: dict[RecordId, int] = {}
        """The ids of other people's room notes, each with the version that was loaded."""
        self.unembedded: dict[RecordId, Fact] = {}
        self.fleeting: set[RecordId] = set()
        """The reminders that were set while nothing was being recorded."""
        self.next_lapse: datetime | None = None
        self._fact_bytes = 0
        self._precedence: tuple[Viewer, Precedence] | None = None

    @property
    def nbytes(self) -> int:
        return BYTES_WHEN_EMPTY + self._fact_bytes + (self.index.nbytes if self.index else 0)

    def precedence(self, viewer: Viewer) -> Precedence:
        """Return which facts to hide or mark. The latest answer is kept until the facts change."""
        viewer = replace(viewer, version=0)
        if self._precedence is None or self._precedence[0] != viewer:
            self._precedence = viewer, precedence(viewer, self.facts)
        return self._precedence[1]

    def update(self, loaded: Iterable[Entry], now: datetime) -> None:
        """Add or update these records, and drop those that are no longer searchable."""
        gone, searched = [], []
        for entry in loaded:
            if entry.group.state not in SEARCHABLE:
                gone.append(entry.id)
            elif isinstance(record := entry.content, Instruction):
                self.instructions[record.id] = record
            elif isinstance(record, Fact):
                fact = self._add_fact(with_current_state(record, now), embedded=entry.vector is not None)
                searched.append(entry if fact is record else Entry.of(fact, entry.vector))
            else:
                searched.append(entry)
                if isinstance(record, Reminder) and record.fleeting:
                    self.fleeting.add(record.id)
        self.drop(gone)
        if self.index is not None:
            self.index.put(searched)

    def drop(self, ids: Collection[RecordId]) -> None:
        for id_ in ids:
            self._precedence = None
            self._fact_bytes -= _size(self.facts.get(id_))
            for held in (self.facts, self.could_be_hot, self.instructions, self.others_notes, self.unembedded):
                held.pop(id_, None)
        if self.index is not None:
            self.index.drop(ids)

    def take_lapsed(self, now: datetime) -> list[RecordId]:
        """Return the facts that have expired or decayed since they were loaded, and so must be loaded again."""
        if self.next_lapse is None or now < self.next_lapse:
            return []
        ends = {fact.id: end[0] for fact in self.facts.values() if (end := lapse(fact))}
        self.next_lapse = min((end for end in ends.values() if end > now), default=None)
        return [id_ for id_, end in ends.items() if end <= now]

    def _add_fact(self, fact: Fact, *, embedded: bool) -> Fact:
        old = self.facts.get(fact.id)
        if not (old and has_same_precedence(old, fact)):
            self._precedence = None
        self._fact_bytes += _size(fact) - _size(old)
        self.facts[fact.id] = fact
        for subset, belongs in ((self.unembedded, not embedded), (self.could_be_hot, could_be_hot(fact))):
            if belongs:
                subset[fact.id] = fact
            else:
                subset.pop(fact.id, None)
        if end := lapse(fact):
            self.next_lapse = min(end[0], self.next_lapse or end[0])
        return fact


class IndexCache:
    def __init__(self, database: Database, clock: Clock, embedder: OptionalEmbedder, most_bytes: int) -> None:
        self._database = database
        self._clock = clock
        self._embedder = embedder
        self._most_bytes = most_bytes
        self._indexes: OrderedDict[PersonId, tuple[PersonIndex, int]] = OrderedDict()
        self._bytes = 0

    @asynccontextmanager
    async def open(self, viewer: Viewer, *, searchable: bool = False) -> AsyncIterator[PersonIndex]:
        """Yield the viewer's index, up to date and locked."""
        person_index, _ = self._indexes.setdefault(viewer.id, (PersonIndex(), 0))
        async with person_index.lock:
            if searchable and (
                person_index.index is None or person_index.calibration is not self._embedder.calibration
            ):
                person_index.clear(searchable=True, calibration=self._embedder.calibration)
            try:
                await self._refresh(person_index, viewer)
            except BaseException:
                person_index.clear()  # It may be half loaded.
                raise
            self._record_use(viewer.id, person_index)
            yield person_index

    def discard(self, person: PersonId) -> None:
        if held := self._indexes.pop(person, None):
            self._bytes -= held[1]

    def _record_use(self, person: PersonId, person_index: PersonIndex) -> None:
        """Record an index's size and last use, and evict others if the cache is over its limit."""
        self.discard(person)
        self._indexes[person] = (person_index, size := person_index.nbytes)
        self._bytes += size
        person_index.used_at = self._clock()
        while self._bytes > self._most_bytes and len(self._indexes) > 1:
            self.discard(self._next_to_evict())

    def _next_to_evict(self) -> PersonId:
        """Choose whose index to evict: the longest idle, or a random one if all are active.

        When all are active, the longest idle is likely to speak next, so evicting it would make every turn a miss.
        """
        person, (person_index, _) = next(iter(self._indexes.items()))
        all_talking = person_index.used_at and self._clock() - person_index.used_at < STILL_TALKING
        return random.choice(list(self._indexes)[:-1]) if all_talking else person

    async def _refresh(self, person_index: PersonIndex, viewer: Viewer) -> None:
        lapsed = person_index.take_lapsed(self._clock())
        if person_index.version >= viewer.version and not lapsed and viewer.room is None:
            return
        async with self._database.read() as db:
            [(version, epoch)] = await _COUNTERS.run(db, person=viewer.id) or [(0, 0)]
            if epoch != person_index.epoch:
                person_index.clear(searchable=person_index.index is not None, calibration=person_index.calibration)
            if version != person_index.version:
                await self._load_changes(db, person_index, viewer.id)
            if viewer.room:
                lapsed += await self._changed_notes(db, person_index, viewer.id, viewer.room)
            await self._load(
                db,
                person_index,
                [id_ for id_ in lapsed if id_ in person_index.facts or id_ in person_index.others_notes],
            )
            person_index.version, person_index.epoch = version, epoch

    async def _load_changes(self, db: AsyncConnection, person_index: PersonIndex, person: PersonId) -> None:
        values = {"person": person, "since": person_index.version}
        if person_index.index is None:
            changed = list(await db.scalars(_CHANGED.where(records.c.type.in_(["fact", "instruction"])), values))
        elif len(changed := await _FEW_CHANGED.scalars(db, **values)) == ROWS_PER_STEP:
            changed = list((await db.scalars(_CHANGED, values)).all())
        await self._load(db, person_index, sorted(changed))

    async def _changed_notes(
        self, db: AsyncConnection, person_index: PersonIndex, person: PersonId, room: Room
    ) -> list[RecordId]:
        others = [_notes_near(room), records.c.owner != person, records.c.state != State.FORGOTTEN]
        notes: dict[RecordId, int] = dict(
            (await db.execute(select(records.c.id, records.c.version).where(*others))).all()
        )
        person_index.drop(person_index.others_notes.keys() - notes.keys())
        changed = [id_ for id_, version in notes.items() if person_index.others_notes.get(id_) != version]
        person_index.others_notes = notes
        return sorted(changed)

    async def _load(self, db: AsyncConnection, person_index: PersonIndex, ids: list[RecordId]) -> None:
        embedder = self._embedder.inner.name if self._embedder.inner and person_index.calibration else None
        for some in batches(ids, ROWS_PER_UPDATE):
            loaded = [entry for step in batches(some, ROWS_PER_STEP) for entry in await _entries(db, step, embedder)]
            if len(loaded) < ROWS_WORTH_A_THREAD:
                person_index.update(loaded, self._clock())
            else:
                await on_thread(person_index.update, loaded, self._clock())


async def _entries(db: AsyncConnection, ids: Sequence[RecordId], embedder: str | None) -> list[Entry]:
    # Most turns share these. An object for each would bring on a full garbage collection.
    loaded, group_of, speaker_of = [], cache(_group), cache(lambda role, name: (Role(role), name))
    for id_, at, text, made_by, stored, features, conversation, role, name, *group in await _TURNS.run(db, ids=ids):
        vector = stored if made_by == embedder else None
        loaded.append(Entry(id_, group_of(*group), at, text, vector, features, conversation, speaker_of(role, name)))
    if len(loaded) < len(ids):
        rows = await _OTHERS.run(db, ids=ids)
        vectors = (row.vectors if row.embedder == embedder else None for row in rows)
        loaded += map(Entry.of, await from_rows(db, rows), vectors)
    if len(ids) == ROWS_PER_STEP:
        await asyncio.sleep(0)
    return loaded


def _group(
    owner: PersonId, room: str | None, space: str | None, reach: str, project: ProjectId | None, state: str
) -> RecordGroup:
    return RecordGroup(Turn, owner, audience_from(room, space, reach), project, State(state))


async def on_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` on a thread. If cancelled, wait for it anyway, so that an index stays locked while it is in use."""
    running = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


def _size(fact: Fact | None) -> int:
    return BYTES_PER_FACT + sys.getsizeof(fact.text) + BYTES_PER_MENTION * len(fact.mentions) if fact else 0


def _notes_near(room: Room) -> ColumnElement[bool]:
    """Select the notes that might be heard in a room. The caller must still check each with `may_hear`."""
    # The database picks a partial index only when its condition is written out, not bound.
    is_note = records.c.reach == literal_column("'note'")
    here = and_(is_note, records.c.room.in_([room.id, room.home]))
    return or_(here, and_(is_note, records.c.space == room.space)) if room.space else here
