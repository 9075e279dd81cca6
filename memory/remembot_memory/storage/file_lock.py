"""Who has a SQLite file open. Any number may use it, but whoever replaces it must be alone."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from threading import Event

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.copying import hand_over
from remembot_memory.storage.errors import explained
from remembot_memory.storage.sqlite_file import SqliteFile

SHARED = "BEGIN; SELECT 1 FROM sqlite_master"
EXCLUSIVE = "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"
LOOK_AGAIN_SECONDS = 0.05


def claim_shared(file: SqliteFile) -> sqlite3.Connection:
    """Holds until it is closed."""
    if (db := _claim(file, "-lock", SHARED)) is None:
        raise StorageError(f"{file.path} is being restored, encrypted or moved. Try again when that has finished.")
    return db


@contextmanager
def alone_with(file: SqliteFile) -> Iterator[None]:
    if (db := _claim(file, "-lock", EXCLUSIVE)) is None:
        raise StorageError(f"Remembot is running on {file.path}. Stop it, and any `remembot chat`, then try again.")
    with closing(db):
        yield


def turn_to_back_up(file: SqliteFile, stop: Event | None = None) -> AbstractContextManager[None]:
    """To make, clean or rotate backups."""
    return _turn(file, "-lock-backup", stop)


def turn_to_encrypt(file: SqliteFile) -> AbstractContextManager[None]:
    return _turn(file, "-lock-key")


@contextmanager
def _turn(file: SqliteFile, suffix: str, stop: Event | None = None) -> Iterator[None]:
    """Waits for it, so that of two processes that start together, the second finds the work done."""
    while (db := _claim(file, suffix, EXCLUSIVE)) is None:
        if stop and stop.is_set():
            raise StorageError("Waiting for another process was interrupted.")
        time.sleep(LOOK_AGAIN_SECONDS)
    with closing(db):
        yield


def _claim(file: SqliteFile, suffix: str, statements: str) -> sqlite3.Connection | None:
    # SQLite's lock on an empty file: it works on every system, dies with its process, and outlasts a damaged database.
    lock = SqliteFile(file.beside(suffix))
    lock.create()
    hand_over(lock.path, lock.path.parent)
    db = None
    try:
        db = sqlite3.connect(lock.path, timeout=0, isolation_level=None, check_same_thread=False)
        db.executescript(statements)
    except sqlite3.Error as error:
        if db:
            db.close()
        if "locked" in str(error):
            return None
        raise explained(str(lock.path), error) from None
    return db
