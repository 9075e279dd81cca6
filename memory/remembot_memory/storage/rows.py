"""Converting between records and database rows, and loading records."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Row, Select, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.repeats import Repeat
from remembot_memory.records.types import (
    Audience,
    Basis,
    Fact,
    Instruction,
    Kind,
    Mention,
    Reach,
    Record,
    RecordId,
    Reminder,
    Role,
    Skill,
    State,
    Summary,
    Turn,
)
from remembot_memory.storage.prepared import Prepared, among
from remembot_memory.storage.schema import entities, evidence, mentions, records

T = TypeVar("T")
R = TypeVar("R", bound=Record)
AnyRow = Row[*tuple[Any, ...]]

LARGEST_ID = 2**63 - 1
IDS_PER_QUERY = 10_000  # Both drivers refuse more than about 32,000 parameters.
ROWS_PER_STEP = 250
"""A large load lets the event loop run after this many rows."""
TYPES: dict[str, type[Record]] = {
    cls.__name__.lower(): cls for cls in (Turn, Fact, Summary, Skill, Instruction, Reminder)
}
_STORED = {cls: [field.name for field in fields(cls) if field.name in records.c] for cls in TYPES.values()}
_READERS: dict[str, Callable[[Any], object]] = {
    "state": State,
    "kind": Kind,
    "role": Role,
    "basis": lambda stored: stored and Basis(stored),
    "repeat": Repeat.from_json,
    "brief": bool,
    "pinned_for_room": bool,
}

IS_ACTIVE = records.c.state == State.ACTIVE
WITHOUT_VECTORS = select(*(column for column in records.c if column.name not in ("vectors", "features")))

BY_ID = Prepared(WITHOUT_VECTORS.where(among(records.c.id, "ids")).order_by(records.c.id))
_MENTIONS = Prepared(
    select(mentions.c.fact, mentions.c.name, mentions.c.type, func.coalesce(entities.c.merged_into, entities.c.id))
    .join(entities)
    .where(among(mentions.c.fact, "facts"))
    .order_by(mentions.c.id)
)
_QUOTED_TURNS = Prepared(
    select(evidence.c.fact, evidence.c.turn)
    .where(among(evidence.c.fact, "facts"), evidence.c.turn.is_not(None))
    .distinct()
)


def is_a(cls: type[Record]) -> ColumnElement[bool]:
    return records.c.type == cls.__name__.lower()


async def fetch(db: AsyncConnection, query: Select[*tuple[Any, ...]]) -> list[AnyRow]:
    """Return all of a query's rows, letting the event loop run between batches."""
    found: list[AnyRow] = []
    for step in (await db.execute(query)).partitions(ROWS_PER_STEP):
        if found:
            await asyncio.sleep(0)
        found += step
    return found


def to_values(record: Record) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in _STORED[type(record)] if name != "id"}
    if isinstance(record, Reminder) and record.repeat:
        values["repeat"] = record.repeat.to_json()
    audience = record.audience
    return values | {"type": record.type, "room": audience.room, "space": audience.space, "reach": audience.reach}


async def load(
    db: AsyncConnection, of: type[R], *conditions: ColumnElement[bool], newest: int | None = None
) -> list[R]:
    """Load the records that meet the conditions, oldest first. The caller must check who may hear them."""
    query = WITHOUT_VECTORS.where(*conditions).order_by(records.c.id.desc()).limit(newest)
    loaded: list[Record] = []
    for step in batches((await fetch(db, query if of is Record else query.where(is_a(of))))[::-1], ROWS_PER_STEP):
        if loaded:
            await asyncio.sleep(0)
        loaded += await from_rows(db, step)
    return [record for record in loaded if isinstance(record, of)]


async def load_ids(db: AsyncConnection, ids: Collection[int]) -> list[Record]:
    loaded: list[Record] = []
    for step in batches(sorted(id_ for id_ in set(ids) if 0 < id_ <= LARGEST_ID), ROWS_PER_STEP):
        if loaded:
            await asyncio.sleep(0)
        loaded += await from_rows(db, await BY_ID.run(db, ids=step))
    return loaded


class Newest(Generic[R]):
    """A prepared query for the newest few records of one type."""

    def __init__(self, most: int, of: type[R], *conditions: ColumnElement[bool]) -> None:
        self._of = of
        columns = select(*(records.c[name] for name in (*_STORED[of], "type", "room", "space", "reach")))
        self._query = Prepared(columns.where(is_a(of), *conditions).order_by(records.c.id.desc()).limit(most))

    async def load(self, db: AsyncConnection, **values: Any) -> list[R]:
        loaded = await from_rows(db, (await self._query.run(db, **values))[::-1])
        return [record for record in loaded if isinstance(record, self._of)]


async def from_rows(db: AsyncConnection, rows: Sequence[AnyRow]) -> list[Record]:
    named: dict[int, list[Mention]] = defaultdict(list)
    learned_from: dict[int, list[RecordId]] = defaultdict(list)
    if facts := [row.id for row in rows if row.type == "fact"]:
        shared = cache(Mention)  # Many facts name the same few things, and an index keeps them all in RAM.
        for fact, *mention in await _MENTIONS.run(db, facts=facts):
            named[fact].append(shared(*mention))
        for fact, turn in await _QUOTED_TURNS.run(db, facts=facts):
            learned_from[fact].append(turn)
    return [
        _from_row(row, mentions=tuple(named[row.id]), turns=tuple(learned_from[row.id]))
        if row.type == "fact"
        else _from_row(row)
        for row in rows
    ]


def _from_row(row: AnyRow, **values: Any) -> Record:
    cls = TYPES[row.type]
    for name in _STORED[cls]:
        values[name] = _READERS[name](getattr(row, name)) if name in _READERS else getattr(row, name)
    return cls(audience=audience_from(row.room, row.space, row.reach), **values)


@lru_cache(maxsize=1_000)
def audience_from(room: str | None, space: str | None, reach: str) -> Audience:
    return Audience(room, space, Reach(reach))


def batches(items: Sequence[T], size: int = IDS_PER_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
