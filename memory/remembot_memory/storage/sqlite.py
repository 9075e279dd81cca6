"""SQLite: one writing connection, whose queued writes share a commit, and a few readers."""

import asyncio
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.errors import StorageError
from remembot_memory.storage import sqlite_file
from remembot_memory.storage.database import Database
from remembot_memory.storage.errors import Damaged
from remembot_memory.storage.file_lock import take_shared_lock
from remembot_memory.storage.locks import FileLocks
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.sqlite_driver import Link, connect, driver_of, engine_on
from remembot_memory.storage.sqlite_file import BUSY_SECONDS, SqliteFile

LOCKED_PAUSE_SECONDS = 0.005
STILL_LOCKED_SECONDS = 0.5
"""The shorter wait for a lock after a write has timed out, so that the writes queued behind it fail quickly."""
Outcome = asyncio.Future[Exception | None]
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


class Writer:
    """Runs writes one at a time on one connection. Writes that are queued together share a commit."""

    def __init__(self, db: AsyncConnection) -> None:
        self._db = db
        self._link = driver_of(db)
        self._turn = asyncio.Lock()
        self._outcome: Outcome | None = None
        """The result of the open transaction's commit. Set once the transaction holds a finished write."""
        self._locked_out = False
        self._committing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """Run one write, and return once it is on disk. If it raises, only that write is rolled back."""
        async with self._turn:
            joining = self._outcome is not None
            try:
                await (self._link.at_once("SAVEPOINT write") if joining else self._begin())
                yield self._db
                if joining:
                    await self._link.at_once("RELEASE write")
            except BaseException as error:
                await (self._roll_back_write(error) if joining else self._link.abandon())
                raise
            outcome = self._outcome or self._commit_soon()
        if failure := await asyncio.shield(outcome):
            raise failure

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[Link]:
        """Yield the connection outside any transaction, while other writes wait."""
        async with self._turn:
            await self._commit()
            yield self._link

    async def close(self) -> None:
        async with self.alone():
            await self._db.close()

    async def _begin(self) -> None:
        # SQLite's own wait for another program's lock could not be cancelled, and would hold up a shutdown.
        give_up = time.monotonic() + (STILL_LOCKED_SECONDS if self._locked_out else sqlite_file.BUSY_SECONDS)
        while True:
            try:
                await self._link.at_once("BEGIN IMMEDIATE")
                self._locked_out = False
                return
            except OperationalError as error:
                self._locked_out = "locked" in str(error.orig)
                if not self._locked_out or time.monotonic() > give_up:
                    raise
            await asyncio.sleep(LOCKED_PAUSE_SECONDS)

    async def _roll_back_write(self, cause: BaseException) -> None:
        try:
            await self._link.at_once("ROLLBACK TO write")
            await self._link.at_once("RELEASE write")
        except BaseException as error:
            # After a full disk or an I/O error, SQLite may have rolled the whole transaction back.
            self._end(cause if isinstance(cause, DBAPIError) else StorageError("A write was cut short. Try it again."))
            await self._link.abandon()
            if not isinstance(error, DBAPIError):
                raise

    def _commit_soon(self) -> Outcome:
        """Queue a commit behind the writes that are waiting now."""

        async def in_turn() -> None:
            async with self._turn:
                await self._commit()

        self._outcome = asyncio.get_running_loop().create_future()
        self._committing.add(task := asyncio.create_task(in_turn()))
        task.add_done_callback(self._committing.discard)
        return self._outcome

    async def _commit(self) -> None:
        if self._outcome is None:
            return
        failure: Exception | None = StorageError("A write was cut short, and may not have been kept.")
        try:
            await self._link.patiently("COMMIT")
            failure = None
        except DBAPIError as error:
            failure = error
            await self._link.abandon()
        finally:
            self._end(failure)

    def _end(self, failure: Exception | None) -> None:
        outcome, self._outcome = self._outcome, None
        assert outcome is not None
        outcome.set_result(failure)


class Sqlite(Database):
    file: SqliteFile

    def __init__(self, file: SqliteFile) -> None:
        self.file = file
        self._file_lock: sqlite3.Connection | None = None
        self._engine = engine_on(file)
        self._opened: list[AsyncConnection] = []
        self._writer: Writer | None = None
        self._idle: list[AsyncConnection] = []
        self._reading = asyncio.Semaphore(READERS)

    @property
    def name(self) -> str:
        return str(self.file.path)

    async def prepare(self) -> None:
        await asyncio.to_thread(self._lock_file)
        with self.explaining_failures():
            writing = await self._connect()
            for pragma in ("journal_mode = WAL", *WRITING):
                await driver_of(writing).patiently(f"PRAGMA {pragma}")
            self._writer = Writer(writing)
            # Only now, because a new file gets its cipher's salt with the first write.
            self._lookup_connection = await self._connect()

    async def _connect(self) -> AsyncConnection:
        self._opened.append(db := await connect(self._engine))
        return db

    def _lock_file(self) -> None:
        self._file_lock = take_shared_lock(self.file)
        # A restore that was killed leaves a copy there, which erasure would not reach.
        shutil.rmtree(self.file.work_folder, ignore_errors=True)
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
        async with self.single_query() as db:
            try:
                await driver_of(db).at_once("BEGIN")
                yield db
            finally:
                await driver_of(db).abandon()

    @asynccontextmanager
    async def single_query(self) -> AsyncIterator[AsyncConnection]:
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
                return await query.run(self._lookup_connection, **values)
        except Damaged:
            with self.explaining_failures():
                fresh = await self._connect()
                spent, self._lookup_connection = self._lookup_connection, fresh
                await self._discard(spent)
            raise

    async def _discard(self, db: AsyncConnection) -> None:
        """Close a connection that met a broken page. SQLCipher would fail every later read on it."""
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
        """Do nothing: SQLite runs one write at a time."""

    async def order_writes(self, db: AsyncConnection, *, alone: bool) -> None:
        """Do nothing: SQLite runs one write at a time."""

    def locks(self) -> FileLocks:
        return FileLocks(self.file.path)

    async def size(self) -> int:
        async with self.single_query() as db:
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
        if self._file_lock is not None:
            self._file_lock.close()
