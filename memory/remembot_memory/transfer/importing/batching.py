"""Reading a file on a thread, and records from the database, in batches small enough not to hold the others up."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import groupby

from sqlalchemy import ColumnElement, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records import Record
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records
from remembot_memory.transfer.format import Conversation, Item, Said

RECORDS_PER_BATCH = 200
CHARACTERS_PER_BATCH = 300_000


async def batches_of(items: Iterable[Item]) -> AsyncIterator[list[Item]]:
    """Each holds items of one type."""
    cut = _cut(items)
    while batch := await asyncio.to_thread(next, cut, None):
        yield batch


async def load_in_pages(db: AsyncConnection, of: type[rows.R], *conditions: ColumnElement[bool]) -> list[rows.R]:
    loaded: list[rows.R] = []
    ids = await db.scalars(select(records.c.id).where(*conditions, *([] if of is Record else [rows.is_a(of)])))
    for page in rows.batches(sorted(ids), RECORDS_PER_BATCH):
        loaded += await rows.load(db, of, records.c.id.in_(page))
    return loaded


def size(item: Item) -> int:
    return len(item.messages) + len(item.summaries) if isinstance(item, Conversation) else 1


def _characters(item: Item) -> int:
    said = item.messages if isinstance(item, Conversation) else [item]
    return sum(len(each.text) for each in said if isinstance(each, Said))


def _cut(items: Iterable[Item]) -> Iterator[list[Item]]:
    for _, alike in groupby(items, key=type):
        batch: list[Item] = []
        fullness = 0.0
        for item in alike:
            batch.append(item)
            fullness += max(size(item) / RECORDS_PER_BATCH, _characters(item) / CHARACTERS_PER_BATCH)
            if fullness >= 1:
                yield batch
                batch, fullness = [], 0
        if batch:
            yield batch
