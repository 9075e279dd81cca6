"""Named locks that are released when their process dies, so that a restart never waits for a lease to expire."""

import asyncio
import glob
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from remembot_memory.records.errors import Interrupted, StorageError

ANSWER_SECONDS = 10
# Advisory locks span a database, and two bots may share one in separate schemas.
_KEY = "hashtextextended(current_schema() || '/' || $1, 0)"
_LOOK = "BEGIN; SELECT 1 FROM sqlite_master"


class Locks(Protocol):
    """A holder of named locks. Names consist of letters, digits and dashes."""

    async def take(self, name: str) -> bool:
        """Take a lock, or return False if another process holds it. Repeat now and then: a lost connection drops it."""

    async def is_held(self, name: str) -> bool:
        """Whether another process holds the lock. Two processes that ask at once do not see each other as holders."""

    async def release(self, name: str) -> None: ...

    async def tidy(self, prefix: str) -> None:
        """Delete what dead processes left behind of the locks whose names start with `prefix`."""

    async def close(self) -> None: ...


class FileLocks:
    """Locks held as SQLite transactions on empty files beside the database. No method waits."""

    def __init__(self, database: Path) -> None:
        self._stem = f"{database.resolve()}-lock-"
        self._held: dict[str, tuple[sqlite3.Connection, int]] = {}

    async def take(self, name: str) -> bool:
        path = Path(self._stem + name)
        while True:
            if name in self._held:
                if _inode(path) == self._held[name][1]:
                    return True
                self._held.pop(name)[0].close()  # The file was deleted, so its lock keeps nobody out.
            inode = _create(path)
            if (db := _lock(path, "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")) is None:
                return False
            self._held[name] = db, inode

    async def is_held(self, name: str) -> bool:
        if _inode(path := Path(self._stem + name)) is None:
            return False
        if db := _lock(path, _LOOK):
            db.close()
        return db is None

    async def release(self, name: str) -> None:
        if held := self._held.pop(name, None):
            _remove(self._stem + name)  # Before unlocking, or this could delete the next holder's file.
            held[0].close()

    async def tidy(self, prefix: str) -> None:
        for path in glob.glob(glob.escape(self._stem + prefix) + "*"):  # noqa: PTH207
            if db := _lock(Path(path), _LOOK):
                _remove(path)
                db.close()

    async def close(self) -> None:
        for name in list(self._held):
            await self.release(name)


class SessionLocks:
    """PostgreSQL's advisory locks, on a connection of their own."""

    def __init__(self, connect: Callable[[], Awaitable[Any]]) -> None:
        self._connect = connect
        self._session: Any = None
        self._held: set[str] = set()
        self._turn = asyncio.Lock()

    async def take(self, name: str) -> bool:
        async with self._turn:
            if name in self._held and not self._session.is_closed():
                with suppress(StorageError):
                    return await self._ask("SELECT $1::text IS NOT NULL", name)
            if taken := await self._ask(f"SELECT pg_try_advisory_lock({_KEY})", name):
                self._held.add(name)
            return taken

    async def is_held(self, name: str) -> bool:
        async with self._turn:
            return not await self._ask(f"SELECT pg_try_advisory_xact_lock_shared({_KEY})", name)

    async def release(self, name: str) -> None:
        async with self._turn:
            if name in self._held:
                self._held.remove(name)
                with suppress(StorageError):  # It went with the connection.
                    await self._ask(f"SELECT pg_advisory_unlock({_KEY})", name)

    async def tidy(self, prefix: str) -> None:
        """Do nothing: advisory locks leave nothing behind."""

    async def close(self) -> None:
        for name in list(self._held):
            await self.release(name)
        self._hang_up()

    async def _ask(self, query: str, name: str) -> bool:
        import asyncpg

        try:
            if self._session is None or self._session.is_closed():
                self._hang_up()
                self._session = await self._connect()
            return bool(await self._session.fetchval(query, name, timeout=ANSWER_SECONDS))
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
            self._hang_up()
            raise Interrupted(f"The connection to PostgreSQL broke ({type(error).__name__}).") from None

    def _hang_up(self) -> None:
        session, self._session = self._session, None
        self._held.clear()
        if session is not None:
            session.terminate()


def _lock(path: Path, statements: str) -> sqlite3.Connection | None:
    db = None
    try:
        db = sqlite3.connect(path, timeout=0, isolation_level=None)
        db.executescript(statements)
    except sqlite3.Error as error:
        if db:
            db.close()
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            return None
        raise _cannot_lock(path, error) from None
    return db


def _create(path: Path) -> int:
    while (inode := _inode(path)) is None:  # Only then: closing a handle drops all this process's locks on its file.
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise _cannot_lock(path, error) from None
    return inode


def _cannot_lock(path: Path, error: Exception) -> StorageError:
    return StorageError(f"Cannot lock {path}: {error}. Check that its folder is writable, and its disk not full.")


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def _remove(path: str) -> None:
    with suppress(OSError):
        Path(path).unlink()
