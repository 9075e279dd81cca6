"""Keeping the journal up to date while the database is open."""

import asyncio
import logging
from contextlib import suppress

from sqlalchemy import select

from remembot_memory.backups import lineage
from remembot_memory.backups.catch_up import bring_up_to_date
from remembot_memory.backups.journal import Journal
from remembot_memory.backups.store import Store
from remembot_memory.engine.change import JOURNALED
from remembot_memory.engine.engine import Engine
from remembot_memory.records.errors import StorageError
from remembot_memory.records.jobs import JobKind
from remembot_memory.storage.errors import Damaged
from remembot_memory.storage.schema import ledger

log = logging.getLogger(__name__)


class JournalWriter:
    def __init__(self, engine: Engine, store: Store, journal: Journal) -> None:
        self._engine = engine
        self._store = store
        self.journal = journal
        self.behind = False
        """Whether the last attempt to write the journal failed."""
        self.has_new_removals = False
        """Set at each removal. The code that cleans the backups resets it."""

    @classmethod
    async def start(cls, engine: Engine, store: Store) -> "JournalWriter":
        """Attach a writer to the engine. A change that removes something then returns only once the journal has it."""
        async with engine.database.read() as db:
            writer = cls(engine, store, Journal.of(store.folder, await db.run_sync(lineage.store_key)))
        with suppress(Damaged):  # The bot goes on with what it can still read.
            if store.folder.path.is_dir() or await _has_removals(engine):
                await asyncio.to_thread(writer.journal.set_aside_if_damaged)
                await writer.repair_if_older_copy()
                await writer.catch_up(after=0)
        engine.after_removal = writer._after_removal
        return writer

    async def catch_up(self, after: int | None = None) -> None:
        """Update the journal. A failure is only logged, because the ledger keeps the entries for the next attempt."""
        try:
            await asyncio.to_thread(self.journal.catch_up, self._store, after=0 if self.behind else after)
            self.behind = False
        except StorageError as error:
            if not self.behind:
                log.error("The journal beside the backups is not up to date, and will be tried again. %s", error)
            self.behind = True

    async def _after_removal(self, first_entry: int) -> None:
        await self.catch_up(after=first_entry - 1)
        self.has_new_removals = True

    async def repair_if_older_copy(self) -> None:
        """If the database is older than the journal, apply the removals that it lacks.

        That happens after a restore with `cp`, `pg_restore` or a snapshot, or when a lagging replica takes over.
        """
        engine = self._engine
        noted = await asyncio.to_thread(self.journal.numbers)
        async with engine.database.read() as db:
            if not lineage.is_behind(await db.run_sync(lineage.numbers), noted):
                return
        async with engine.change(alone=True) as change:
            if lineage.is_behind(await change.db.run_sync(lineage.numbers), noted):  # Unless another process did it.
                await bring_up_to_date(engine.database, change, self.journal, None)
                await change.schedule(JobKind.SCRUB, None)
                log.warning("%s is an older copy. What people removed since has been taken out.", self._store.name)


async def _has_removals(engine: Engine) -> bool:
    async with engine.database.single_query() as db:
        return await db.scalar(select(ledger.c.id).where(JOURNALED).limit(1)) is not None
