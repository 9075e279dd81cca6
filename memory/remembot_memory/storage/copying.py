"""Making a checked copy of a SQLite file, and putting files in place so that a crash leaves the old one or the new."""

import errno
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from threading import Event

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.errors import Damaged, DiskFull, explained
from remembot_memory.storage.sqlite_file import PAGE_BYTES, SqliteFile, size_or_zero

SIDE_FILES = ("-wal", "-shm", "-journal")
MB = 2**20
BUSY_MILLISECONDS = 1_000
UNFINISHED = ".unfinished"
STEPS_BETWEEN_LOOKS = 100_000


@contextmanager
def explaining(place: Path) -> Iterator[None]:
    """Turn an OSError into a StorageError that names `place`."""
    try:
        yield
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
        raise kind(f"Cannot write {place}: {error.strerror}. Check its disk and its permissions.") from error


def size_of(file: SqliteFile) -> int:
    return size_or_zero(file.path) + size_or_zero(file.beside("-wal"))


def has_room(folder: Path, size: int) -> bool:
    return shutil.disk_usage(folder).free >= size + MB


def need_room(folder: Path, size: int) -> None:
    """Raise DiskFull unless `size` bytes fit. Check before copying, because a full disk also stops the running bot."""
    if not has_room(folder, size):
        raise DiskFull(f"The disk of {folder} is too full for a copy of the database. Free some space.")


def hand_over(path: Path, like: Path) -> None:
    """When run as root, give `path` the owner of `like`, so that the service can read what `sudo remembot` made."""
    if os.name == "posix" and os.geteuid() == 0:
        with suppress(OSError):
            owner = like.stat()
            os.chown(path, owner.st_uid, owner.st_gid)


@contextmanager
def replacing(place: Path, *, same_owner: bool = True) -> Iterator[Path]:
    """Yield an empty file that only its owner can read, and rename it to `place` unless the block raises.

    With `same_owner`, a file that root writes is given to the owner of the old file, or of the folder.
    """
    draft = place.with_name(f"{place.name}.{secrets.token_hex(4)}{UNFINISHED}")
    draft.touch(mode=0o600, exist_ok=False)
    try:
        yield draft
        (put_in_place if same_owner else _rename_durably)(draft, place)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(ready: Path, place: Path) -> None:
    """Rename a finished file to `place`, keeping the owner. A crash leaves either the old file or the new one."""
    hand_over(ready, place if place.exists() else place.parent)
    _rename_durably(ready, place)


def _rename_durably(ready: Path, place: Path) -> None:
    with ready.open("r+b") as file:
        os.fsync(file.fileno())
    ready.replace(place)
    with suppress(OSError):  # Not every system can sync a folder.
        folder = os.open(place.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove(file: SqliteFile) -> None:
    remove_side_files(file)
    file.path.unlink(missing_ok=True)


def remove_side_files(file: SqliteFile) -> None:
    for suffix in SIDE_FILES:
        file.beside(suffix).unlink(missing_ok=True)


@contextmanager
def work_folder(file: SqliteFile) -> Iterator[Path]:
    """Yield an empty temporary folder beside the file. The caller holds the exclusive lock."""
    shutil.rmtree(file.work_folder, ignore_errors=True)
    try:
        with explaining(file.work_folder):
            file.work_folder.mkdir(mode=0o700)
        yield file.work_folder
    finally:
        shutil.rmtree(file.work_folder, ignore_errors=True)


def checkpoint_wal(file: SqliteFile) -> None:
    """Move the WAL's contents into the file and delete the WAL. Fails if anyone has the file open.

    Do this before replacing the file, or SQLite would apply the old WAL to the new one.
    """
    try:
        with file.connected() as db:
            db.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
            db.execute("PRAGMA journal_mode = DELETE")
    except Damaged:
        raise
    except StorageError as error:
        if "locked" in str(error.__cause__):
            raise StorageError(f"Another program has {file.path} open. Close it, then try again.") from error
        raise


def copy_checked(source: SqliteFile, target: SqliteFile, stop: Event | None = None) -> SqliteFile:
    """Copy a database, encrypted with `target.key`. The target appears only after an integrity check.

    The copy is written afresh from the rows, so it holds nothing that has been deleted. Setting `stop` abandons it.
    """
    with drafting(target, stop, of=source.path) as draft:
        need_room(draft.path.parent, _bytes_in_use(source))
        if source.key == target.key:
            with _reading(source, stop) as db:
                db.execute("VACUUM INTO ?", [str(draft.path)])
        else:
            _encrypt(source, draft)
    return target


@contextmanager
def drafting(target: SqliteFile, stop: Event | None = None, of: Path | None = None) -> Iterator[SqliteFile]:
    """Yield an empty database, which replaces `target` if the block succeeds and an integrity check passes."""
    with explaining(target.path), replacing(target.path.resolve()) as path:
        draft = SqliteFile(path, target.key)
        try:
            yield draft
            with _reading(draft, stop) as db:
                [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise explained(str(of or target.path), sqlite3.DatabaseError("its tables or indexes are malformed"))
        finally:
            remove_side_files(draft)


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
