"""A checked copy of a SQLite file, which may be in use."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from threading import Event

from remembot_memory.errors import StorageError
from remembot_memory.safekeeping import disk
from remembot_memory.storage.failures import explained
from remembot_memory.storage.file import PAGE_BYTES, SqliteFile

UNFINISHED = ".unfinished"
STEPS_BETWEEN_LOOKS = 100_000


def copy_checked(source: SqliteFile, target: SqliteFile, stop: Event | None = None) -> SqliteFile:
    """The target appears only once it is whole and sound. It has its own key, if that is another.

    The copy is written afresh from the rows, so it holds nothing that has been deleted. `stop` abandons it.
    """
    with drafting(target, stop, of=source.path) as draft:
        disk.need_room(draft.path.parent, _bytes_in_use(source))
        if source.key == target.key:
            with _reading(source, stop) as db:
                db.execute("VACUUM INTO ?", [str(draft.path)])
        else:
            _encrypt(source, draft)
    return target


@contextmanager
def drafting(target: SqliteFile, stop: Event | None = None, of: Path | None = None) -> Iterator[SqliteFile]:
    """An empty file, which takes the target's place if the block ends well and leaves it sound."""
    draft = SqliteFile(target.beside(f".{secrets.token_hex(4)}{UNFINISHED}"), target.key)
    with disk.explaining(target.path):
        try:
            draft.path.touch(mode=0o600, exist_ok=False)
            yield draft
            with _reading(draft, stop) as db:
                [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise explained(str(of or target.path), sqlite3.DatabaseError("its tables or indexes are malformed"))
            disk.put_in_place(draft.path, target.path.resolve())
        finally:
            disk.remove(draft)


@contextmanager
def _reading(file: SqliteFile, stop: Event | None) -> Iterator[sqlite3.Connection]:
    with file.connected(read_only=True) as db:
        if stop:
            db.set_progress_handler(stop.is_set, STEPS_BETWEEN_LOOKS)
        yield db


def _bytes_in_use(file: SqliteFile) -> int:
    with file.connected(read_only=True) as db:
        [(pages,)], [(free,)] = db.execute("PRAGMA page_count"), db.execute("PRAGMA freelist_count")
    return int(pages - free) * PAGE_BYTES


def _encrypt(source: SqliteFile, draft: SqliteFile) -> None:
    with draft.connected() as db:
        try:
            db.execute("ATTACH ? AS source KEY ?", [source.uri("mode=ro"), source.raw_key])
            db.execute("SELECT sqlcipher_export('main', 'source')")
        except draft.driver.Error as error:
            raise explained(str(source.path), error) from error
        for (table,) in db.execute("SELECT name FROM source.sqlite_master WHERE type = 'table'").fetchall():
            if not _same_rows(db, table):
                raise StorageError(f"The encrypted copy of {source.path} differs in {table}, so it was not used.")


def _same_rows(db: sqlite3.Connection, table: str) -> bool:
    order = "ORDER BY 1" if table.startswith("sqlite_") else "NOT INDEXED"
    rows = (db.execute(f'SELECT * FROM {schema}."{table}" {order}') for schema in ("source", "main"))
    return all(before == after for before, after in zip_longest(*rows))
