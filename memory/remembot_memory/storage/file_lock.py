"""Locks that processes take on a SQLite file: shared to use the file, exclusive to replace it.

Each lock is on an empty file beside the database, so it works when the database is damaged. A kill releases it.
These are SQLite's own locks. filelock's shared lock needs hard links in some folders, and exFAT has none.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from threading import Event

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.copying import hand_over
from remembot_memory.storage.errors import explained
from remembot_memory.storage.sqlite_file import SqliteFile

POLL_SECONDS = 0.05
_SHARED = "BEGIN; SELECT 1 FROM sqlite_master"
_EXCLUSIVE = "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"


def take_shared_lock(file: SqliteFile) -> sqlite3.Connection:
    """Take the shared lock on a database. Closing the result releases it, from any thread."""
    if (lock := _try_lock(file, "-lock", shared=True)) is None:
        raise StorageError(f"{file.path} is being restored, encrypted or moved. Try again when that has finished.")
    return lock


@contextmanager
def exclusive_lock(file: SqliteFile) -> Iterator[None]:
    """Hold the exclusive lock on a database. Raises StorageError if Remembot has the database open."""
    if (lock := _try_lock(file, "-lock")) is None:
        raise StorageError(f"Remembot is running on {file.path}. Stop it, and any `remembot chat`, then try again.")
    with closing(lock):
        yield


def backup_lock(file: SqliteFile, stop: Event | None = None) -> AbstractContextManager[None]:
    """Wait for the lock that allows making, cleaning or rotating backups, and hold it."""
    return _waiting_for(file, "-lock-backup", stop)


def key_lock(file: SqliteFile) -> AbstractContextManager[None]:
    """Wait for the lock that allows making or changing the key, and hold it."""
    return _waiting_for(file, "-lock-key")


@contextmanager
def _waiting_for(file: SqliteFile, suffix: str, stop: Event | None = None) -> Iterator[None]:
    # Waiting, not failing: of two processes that start together, the second then finds the work done.
    while (lock := _try_lock(file, suffix)) is None:
        if stop and stop.is_set():
            raise StorageError("Waiting for another process was interrupted.")
        time.sleep(POLL_SECONDS)
    with closing(lock):
        yield


def _try_lock(file: SqliteFile, suffix: str, *, shared: bool = False) -> sqlite3.Connection | None:
    """Take a lock without waiting. Returns None if another holder prevents it."""
    path = file.beside(suffix)
    SqliteFile(path).create()
    hand_over(path, path.parent)
    lock = None
    try:
        lock = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        lock.executescript(_SHARED if shared else _EXCLUSIVE)
    except sqlite3.Error as error:
        if lock:
            lock.close()
        if "locked" in str(error):
            return None
        raise explained(str(path), error) from None
    return lock
