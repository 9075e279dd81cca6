"""`Engine`: the database, clock, models, index cache and job queue that every part of memory shares."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache
from sqlalchemy import bindparam, select

from remembot_memory.engine.change import JOURNALED, Change
from remembot_memory.engine.embedder import OptionalEmbedder
from remembot_memory.engine.index_cache import IndexCache
from remembot_memory.engine.job_queue import Queue
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.records.audience import Viewer
from remembot_memory.records.ledger import Reason
from remembot_memory.records.protocols import Clock, Embedder, LanguageModel, Policy
from remembot_memory.records.types import PersonId, ProjectId, RecordId
from remembot_memory.storage.database import Database
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import ledger

# Pruning need not reach the journal at once: nobody is told of it, and a restored copy would be pruned again.
_REMOVALS = select(ledger.c.id).where(
    ledger.c.change == bindparam("change"), JOURNALED, ledger.c.reason != Reason.PRUNED
)
_FIRST_REMOVAL = Prepared(_REMOVALS.order_by(ledger.c.id).limit(1))
MOST_MATCHES_KEPT = 300_000
LEAST_SIZE_OF_A_LIST = 100


class Engine:
    def __init__(
        self, database: Database, clock: Clock, policy: Policy, embedder: Embedder | None, model: LanguageModel | None
    ) -> None:
        self.database = database
        self.clock = clock
        self.policy = policy
        self.model = model
        self.second_reader = SecondReader()
        self.embedder = OptionalEmbedder(embedder, policy.embedding_seconds)
        self.index_cache = IndexCache(database, clock, self.embedder, policy.index_cache_bytes)
        self.queue = Queue(database, clock)
        self.after_removal: Callable[[int], Awaitable[None]] | None = None
        """Called after a change that removed something is committed, with the id of its first such ledger entry."""
        self.withheld: LRUCache[tuple[PersonId, ProjectId | None], tuple[int, frozenset[RecordId]]] = LRUCache(256)
        """`Viewer.withheld` for the projects that were visited lately, each with the person's version then."""
        self.browsed: LRUCache[tuple[Viewer, Hashable], Any] = LRUCache(128)
        """The dashboard's latest pages. A viewer includes the version of their memory."""
        self.matched: LRUCache[tuple[Viewer, Hashable], tuple[int, datetime, dict[RecordId, str]]] = LRUCache(
            MOST_MATCHES_KEPT, getsizeof=lambda kept: len(kept[2]) + LEAST_SIZE_OF_A_LIST
        )
        """The records in the dashboard's latest lists, each with the version and time of its last update."""
        self._reconciling: WeakValueDictionary[PersonId | str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def change(self, *, alone: bool = False, quoting: bool = False) -> AsyncIterator[Change]:
        """Run one write transaction.

        Set `alone` if it can lock several people: two such writes at once could deadlock. Set `quoting` if it stores
        text based on other people's records. It then never overlaps an `alone` write, so a forgetting cannot miss what
        it adds.
        """
        async with self.database.write() as db:
            if alone or quoting:
                await self.database.order_writes(db, alone=alone)
            yield (change := Change(db, self.clock(), self.queue))
            removal = self.after_removal and await _FIRST_REMOVAL.scalar(db, change=change.id)
        if removal and self.after_removal:
            await self.after_removal(removal)

    def reconciling(self, person_or_room: PersonId | str) -> asyncio.Lock:
        """Return the lock to hold from comparing a new fact until storing it, so that two new facts see each other."""
        return self._reconciling.setdefault(person_or_room, asyncio.Lock())
