"""The part of sqlcipher3's interface that Remembot uses, for a Python that sqlcipher3 has no wheel for.

It runs on SQLite3 Multiple Ciphers, through APSW, and reads and writes the same files: those of SQLCipher 4.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Self

import apsw

sqlite_version = apsw.sqlite_lib_version()
sqlite_version_info = tuple(map(int, sqlite_version.split(".")))

_ERRORS: dict[type[apsw.Error], type[sqlite3.Error]] = {
    apsw.ConstraintError: sqlite3.IntegrityError,
    apsw.CorruptError: sqlite3.DatabaseError,
    apsw.NotADBError: sqlite3.DatabaseError,
    apsw.ConnectionClosedError: sqlite3.ProgrammingError,
}
_APSW_SPELLINGS = {"PRAGMA cipher_version": "PRAGMA cipher"}


def __getattr__(name: str) -> Any:
    """The exceptions and constants are those of sqlite3."""
    return getattr(sqlite3, name)


@contextmanager
def _usual_errors() -> Iterator[None]:
    try:
        yield
    except apsw.Error as error:
        raise _ERRORS.get(type(error), sqlite3.OperationalError)(str(error)) from error


class Cursor:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._cursor = db.cursor()
        self._writes = False
        self.description: Any = None
        self.rowcount = -1
        self.lastrowid: int | None = None

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> Self:
        with _usual_errors():
            self._cursor.exec_trace = self._describe
            try:
                self._cursor.execute(_APSW_SPELLINGS.get(sql, sql), parameters)
            finally:
                self._cursor.exec_trace = None  # A cycle would keep an unread statement, and its lock, alive.
        self._count()
        return self

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> Self:
        self.rowcount = sum(self.execute(sql, parameters).rowcount for parameters in rows)
        return self

    def __iter__(self) -> Iterator[Any]:
        with _usual_errors():
            for row in self._cursor:  # noqa: UP028 - `yield from` would close the cursor with the generator.
                yield row
        self._count()

    def fetchone(self) -> Any:
        return next(iter(self), None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(islice(self, size))

    def fetchall(self) -> list[Any]:
        return list(self)

    def close(self) -> None:
        self._cursor.close(force=True)

    def _describe(self, cursor: apsw.Cursor, *_: object) -> bool:
        """Save the columns before the statement runs, because APSW forgets them once no rows are left."""
        self.description = cursor.description or None
        self._writes = not cursor.is_readonly
        return True

    def _count(self) -> None:
        self.rowcount = self._db.changes() if self._writes else -1
        self.lastrowid = self._db.last_insert_rowid()


class Connection:
    isolation_level = None
    """No transaction is begun implicitly."""

    def __init__(self, uri: str, timeout: float) -> None:
        self._db = apsw.Connection(uri, apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)
        self._db.set_busy_timeout(int(timeout * 1000))
        self.execute("PRAGMA cipher = 'sqlcipher'")
        self.execute("PRAGMA legacy = 4")
        self.create_function("sqlcipher_export", 2, self._export)

    @property
    def in_transaction(self) -> bool:
        return self._db.in_transaction

    def cursor(self) -> Cursor:
        with _usual_errors():
            return Cursor(self._db)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> Cursor:
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> Cursor:
        return self.cursor().executemany(sql, rows)

    def commit(self) -> None:
        if self.in_transaction:
            self.execute("COMMIT")

    def rollback(self) -> None:
        if self.in_transaction:
            self.execute("ROLLBACK")

    def create_function(self, name: str, arity: int, run: Callable[..., Any], *, deterministic: bool = False) -> None:
        self._db.create_scalar_function(name, run, arity, deterministic=deterministic)

    def set_progress_handler(self, should_stop: Callable[[], bool] | None, steps: int) -> None:
        self._db.set_progress_handler(should_stop, steps)

    def interrupt(self) -> None:
        self._db.interrupt()

    def close(self) -> None:
        self._db.close(force=True)

    def _export(self, target: str, source: str) -> None:
        """Copy an attached database's tables, rows and indexes into the main one, which is empty."""
        assert target == "main"
        listed = f"SELECT type, name, sql FROM {source}.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        entries = self.execute(f"{listed} ORDER BY type != 'table'").fetchall()
        tables = [(name, sql) for kind, name, sql in entries if kind == "table"]
        self.execute("BEGIN")
        self.execute("PRAGMA defer_foreign_keys = ON")
        for _, sql in tables:
            self.execute(sql)
        for name, _ in tables:
            self.execute(f'INSERT INTO main."{name}" SELECT * FROM {source}."{name}"')
        for _, _, sql in entries[len(tables) :]:
            self.execute(sql)
        if any("AUTOINCREMENT" in sql for _, sql in tables):  # Or the ids of deleted rows would be used again.
            self.execute("DELETE FROM main.sqlite_sequence")
            self.execute(f"INSERT INTO main.sqlite_sequence SELECT * FROM {source}.sqlite_sequence")
        self.execute("COMMIT")


def connect(database: str, *, timeout: float, **_: object) -> Connection:
    with _usual_errors():
        return Connection(database, timeout)
