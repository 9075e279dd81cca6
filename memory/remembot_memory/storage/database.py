"""Connections and transactions."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.errors import Damaged, explained
from remembot_memory.storage.locks import Locks
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.sqlite_file import SqliteFile

Location = str | os.PathLike[str]
Transaction = AbstractAsyncContextManager[AsyncConnection]


class Database(ABC):
    """A SQLite or PostgreSQL database. All that differs between the two is in the subclasses."""

    file: SqliteFile | None = None
    """The SQLite file, or None on PostgreSQL."""
    damage: Damaged | None = None
    """The latest error that showed the SQLite file to be damaged."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The name to show in messages. It never includes a password."""

    @abstractmethod
    async def prepare(self) -> None: ...

    @abstractmethod
    def write(self) -> Transaction:
        """A transaction that commits unless its block raises. Never nest two."""

    @abstractmethod
    def read(self) -> Transaction:
        """A transaction whose queries all see the same snapshot."""

    @abstractmethod
    def single_query(self) -> Transaction:
        """A connection with no transaction, which is cheaper for a single query."""

    async def look_up(self, query: Prepared, /, **values: Any) -> Sequence[Any]:
        """Run one prepared query outside a transaction, and return its rows."""
        async with self.single_query() as db:
            return await query.run(db, **values)

    @abstractmethod
    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""

    @abstractmethod
    async def exclude_others(self, db: AsyncConnection) -> None:
        """Block every other write that calls this method, until the current write ends."""

    @abstractmethod
    async def order_writes(self, db: AsyncConnection, *, alone: bool) -> None:
        """Take the lock that orders writes: exclusively if `alone`, otherwise shared. Take it before any other lock."""

    @abstractmethod
    def locks(self) -> Locks:
        """Return a new holder of named locks, which the caller must close."""

    @abstractmethod
    async def size(self) -> int:
        """Return the size of the database in bytes."""

    @abstractmethod
    async def scrub(self) -> None:
        """Clear deleted text out of the files, as far as this database allows."""

    @abstractmethod
    async def close(self) -> None: ...

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise  # A bug of ours, which no advice to the operator would fix.
        except DBAPIError as error:
            raise explained(self.name, error.orig) from error


def file_at(location: Location, key: str | None = None) -> SqliteFile | None:
    """Return the SQLite file that a path or URL names, or None if it names a PostgreSQL database."""
    scheme, is_url, rest = os.fspath(location).partition("://")
    if is_url and scheme.partition("+")[0] in ("postgres", "postgresql"):
        return None
    if is_url and scheme.partition("+")[0] != "sqlite":
        raise StorageError(f"{scheme}:// is not supported. Give the path of a SQLite file, or a postgresql:// URL.")
    if (path := rest.removeprefix("/") if is_url else scheme) in ("", ":memory:"):
        raise StorageError("Memory needs a file. Give a path, in a temporary folder if it need not last.")
    return SqliteFile(Path(path).expanduser().absolute(), key)
