"""SQLAlchemy's async connections to a `SqliteFile`, whichever driver that needs."""

from collections.abc import Callable, Sequence
from typing import Any

import aiosqlite
from sqlalchemy import URL, NullPool, event
from sqlalchemy.dialects.sqlite.aiosqlite import AsyncAdapt_aiosqlite_dbapi
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from remembot_memory.storage.prepared import DIRECT
from remembot_memory.storage.sqlite_file import SqliteFile

ROWS_AT_ONCE = 64
FROM_THE_DRIVER = (
    "Error",
    "DatabaseError",
    "IntegrityError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "sqlite_version",
    "sqlite_version_info",
)


class Link(aiosqlite.Connection):
    """An aiosqlite connection that can also run a short statement directly on the event loop."""

    def __init__(self, file: SqliteFile) -> None:
        super().__init__(file.connect, ROWS_AT_ONCE)
        self._thread.daemon = True  # As SQLAlchemy does, so that a leaked connection cannot hang the exit.
        self._error = file.driver.Error
        self._queued = self._finished = 0

    async def at_once(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run a short statement on the event loop, unless earlier statements are still queued for the thread."""
        # A statement whose caller was cancelled still runs, and must not be overtaken.
        if self._queued != self._finished:
            return await self.on_thread(self._fetch, sql, parameters)  # type: ignore[no-any-return]
        return self._fetch(sql, parameters)

    async def patiently(self, sql: str) -> list[Any]:
        """Run a statement on the thread, because it may wait for the disk or for another program."""
        return await self.on_thread(self._fetch, sql, ())  # type: ignore[no-any-return]

    async def abandon(self) -> None:
        """Roll back, unless SQLite has done so by itself."""
        if self._queued != self._finished:
            await self.on_thread(self._conn.rollback)
        else:
            self._conn.rollback()

    async def on_thread(self, work: Callable[..., Any], *arguments: Any) -> Any:
        def counted() -> Any:
            try:
                return work(*arguments)
            finally:
                self._finished += 1

        self._queued += 1
        return await self._execute(counted)  # type: ignore[no-untyped-call]

    def cursor(self) -> "_Cursor":  # type: ignore[override]
        return _Cursor(self)

    def _fetch(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        try:
            return self._conn.execute(sql, parameters).fetchall()
        except self._error as error:
            raise DBAPIError.instance(sql, None, error, self._error) from error


class _Cursor:
    """Runs a statement and fetches its rows in one trip to the thread, where aiosqlite's cursor makes four."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._rows: list[Any] = []
        self.description = self.lastrowid = None
        self.rowcount = -1

    async def __aenter__(self) -> "_Cursor":
        return self

    async def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        await self._link.on_thread(self._run, self._link._conn.execute, sql, parameters)

    async def executemany(self, sql: str, parameters: Sequence[Sequence[Any]]) -> None:
        await self._link.on_thread(self._run, self._link._conn.executemany, sql, parameters)

    async def fetchall(self) -> list[Any]:
        return self._rows

    async def close(self) -> None:
        """Nothing is left open."""

    def _run(self, execute: Callable[..., Any], sql: str, parameters: Sequence[Any]) -> None:
        cursor = execute(sql, parameters)
        self._rows = cursor.fetchall()
        self.description, self.rowcount, self.lastrowid = cursor.description, cursor.rowcount, cursor.lastrowid


def engine_on(file: SqliteFile) -> AsyncEngine:
    # SQLAlchemy would look for sqlite3's exceptions, and let SQLCipher's through unexplained.
    module = AsyncAdapt_aiosqlite_dbapi(aiosqlite, file.driver)
    for name in FROM_THE_DRIVER:
        setattr(module, name, getattr(file.driver, name))
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(file.path)),
        module=module,
        async_creator=lambda: Link(file),
        poolclass=NullPool,
        hide_parameters=True,
    )
    event.listen(engine.sync_engine, "handle_error", _keep_the_connection)
    return engine


async def connect(engine: AsyncEngine) -> AsyncConnection:
    """Open a long-lived connection. Its transactions are run on the driver, without SQLAlchemy's knowledge."""
    db = await engine.connect()
    await db.begin()
    db.info[DIRECT] = (await db.get_raw_connection()).driver_connection
    return db


def driver_of(db: AsyncConnection) -> Link:
    link: Link = db.info[DIRECT]
    return link


def _keep_the_connection(context: ExceptionContext) -> None:
    """Stop SQLAlchemy closing the connection when a task is cancelled, which would lose other tasks' writes."""
    context.is_disconnect = False
