"""Putting files in place so that a crash leaves either the old one or the new."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from remembot_memory.errors import StorageError
from remembot_memory.storage.failures import Damaged, DiskFull
from remembot_memory.storage.file import SqliteFile

SIDE_FILES = ("-wal", "-shm", "-journal")
MB = 2**20
PATIENCE_MILLISECONDS = 1_000


@contextmanager
def explaining(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else StorageError
        raise kind(f"Cannot write {place}: {error.strerror}. Check its disk and its permissions.") from error


def size_of(file: SqliteFile) -> int:
    return sum(path.stat().st_size for path in (file.path, file.beside("-wal")) if path.exists())


def has_room(folder: Path, size: int) -> bool:
    return shutil.disk_usage(folder).free >= size + MB


def need_room(folder: Path, size: int) -> None:
    """Asked first, because filling the disk would also stop the running bot."""
    if not has_room(folder, size):
        raise DiskFull(f"The disk of {folder} is too full for a copy of the database. Free some space.")


def hand_over(path: Path, like: Path) -> None:
    """What `sudo remembot` makes must still be readable by the service."""
    if os.name == "posix" and os.geteuid() == 0:
        with suppress(OSError):
            owner = like.stat()
            os.chown(path, owner.st_uid, owner.st_gid)


def put_in_place(ready: Path, place: Path) -> None:
    hand_over(ready, place if place.exists() else place.parent)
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
def workbench(file: SqliteFile) -> Iterator[Path]:
    """An empty folder on the file's own disk. Only for whoever is alone with the file."""
    shutil.rmtree(file.workbench, ignore_errors=True)
    try:
        with explaining(file.workbench):
            file.workbench.mkdir(mode=0o700)
        yield file.workbench
    finally:
        shutil.rmtree(file.workbench, ignore_errors=True)


def fold_wal(file: SqliteFile) -> None:
    """A WAL left beside its file's replacement would be played into that. This fails if anyone has the file open."""
    try:
        with file.connected() as db:
            db.execute(f"PRAGMA busy_timeout = {PATIENCE_MILLISECONDS}")
            db.execute("PRAGMA journal_mode = DELETE")
    except Damaged:
        raise
    except StorageError as error:
        if "locked" in str(error.__cause__):
            raise StorageError(f"Another program has {file.path} open. Close it, then try again.") from error
        raise
