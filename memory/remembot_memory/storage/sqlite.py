"""SQLite: one writing connection and a few readers, on a file that only its owner can read."""

import asyncio
import shutil
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.errors import StorageError
from remembot_memory.storage.claims import claim_shared
from remembot_memory.storage.database import Database
from remembot_memory.storage.driver import connect, engine_on, link_of
from remembot_memory.storage.failures import Damaged
from remembot_memory.storage.file import BUSY_SECONDS, SqliteFile
from remembot_memory.storage.locks import FileLocks
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.writer import Writer

READERS = 4
CHECKPOINT_TRIES = 3
WRITING = (
    "busy_timeout = 0",  # The Writer does its own waiting.
    "temp_store = MEMORY",  # For the pages that a savepoint keeps.
    "cache_size = -8000",
    "wal_autocheckpoint = 4000",
)
REWRITING = (
    f"busy_timeout = {BUSY_SECONDS * 1000}",
    "temp_store = FILE",  # Or the whole database would be rebuilt in RAM. This temporary file has the database's key.
)


class Sqlite(Database):
    file: SqliteFile

    def __init__(self, file: SqliteFile) -> None:
        self.file = file
        self.damage: Damaged | None = None
        """The latest sign that the file is broken."""
        self._claim: sqlite3.Connection | None = None
        self._engine = engine_on(file)
        self._opened: list[AsyncConnection] = []
        self._writer: Writer | None = None
        self._idle: list[AsyncConnection] = []
        self._reading = asyncio.Semaphore(READERS)

    @property
    def name(self) -> str:
        return str(self.file.path)

    async def prepare(self) -> None:
        await asyncio.to_thread(self._claim_file)
        with self.explaining_failures():
            writing = await self._connect()
            for pragma in ("journal_mode = WAL", *WRITING):
                await link_of(writing).patiently(f"PRAGMA {pragma}")
            self._writer = Writer(writing)
            # Only now, because a new file gets its cipher's salt with the first write.
            self._looking = await self._connect()

    async def _connect(self) -> AsyncConnection:
        self._opened.append(db := await connect(self._engine))
        return db

    def _claim_file(self) -> None:
        self._claim = claim_shared(self.file)
        # A restore that was killed leaves a copy there, which erasure would not reach.
        shutil.rmtree(self.file.workbench, ignore_errors=True)
        self.file.create()
        self.file.check_key()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        assert self._writer
        with self.explaining_failures():
            async with self._writer.write() as db:
                yield db

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        async with self.glance() as db:
            try:
                await link_of(db).at_once("BEGIN")
                yield db
            finally:
                await link_of(db).abandon()

    @asynccontextmanager
    async def glance(self) -> AsyncIterator[AsyncConnection]:
        with self.explaining_failures():
            async with self._reading:
                db = self._idle.pop() if self._idle else await self._connect()
                usable = True
                try:
                    with self.explaining_failures():
                        yield db
                except Damaged:
                    usable = False
                    raise
                finally:
                    if usable:
                        self._idle.append(db)
                    else:
                        await self._discard(db)

    async def look_up(self, query: Prepared, /, **values: Any) -> Sequence[Any]:
        # On a connection of its own, so that it never waits behind long reads.
        try:
            with self.explaining_failures():
                return await query.run(self._looking, **values)
        except Damaged:
            with self.explaining_failures():
                fresh = await self._connect()
                spent, self._looking = self._looking, fresh
                await self._discard(spent)
            raise

    async def _discard(self, db: AsyncConnection) -> None:
        """After one broken page, SQLCipher fails every read on that connection, also of pages that are sound."""
        self._opened.remove(db)
        await db.close()

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            with super().explaining_failures():
                yield
        except Damaged as error:
            self.damage = error
            raise

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    async def exclude_others(self, db: AsyncConnection) -> None:
        """Every SQLite write is alone already."""

    async def take_turns(self, db: AsyncConnection, *, alone: bool) -> None:
        """No two writes overlap."""

    def locks(self) -> FileLocks:
        return FileLocks(self.file.path)

    async def size(self) -> int:
        async with self.glance() as db:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int((await db.exec_driver_sql(pages)).scalar_one())

    async def scrub(self) -> None:
        # secure_delete misses copies left behind when pages split. Only a rewrite and an empty WAL are sure.
        assert self._writer
        with self.explaining_failures():
            async with self._writer.alone() as link:
                try:
                    for pragma in REWRITING:
                        await link.at_once(f"PRAGMA {pragma}")
                    await link.patiently("VACUUM")
                    for _ in range(CHECKPOINT_TRIES):
                        # A checkpoint that a reader blocked raises nothing, and says so in its first column.
                        [(blocked, *_)] = await link.patiently("PRAGMA wal_checkpoint(TRUNCATE)")
                        if not blocked:
                            return
                except asyncio.CancelledError:
                    await link.interrupt()
                    raise
                finally:
                    for pragma in WRITING:
                        await link.at_once(f"PRAGMA {pragma}")
        raise StorageError(f"Another program is reading {self.name}, so erased text is still in its WAL. Close it.")

    async def close(self) -> None:
        if self._writer:
            await self._writer.close()
        for db in self._opened:
            await db.close()
        if self._claim is not None:
            self._claim.close()
