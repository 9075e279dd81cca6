"""Backups of a SQLite store: on request, and daily with rotation."""

import asyncio
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from threading import Event

from sqlalchemy import func, select

from remembot_memory.errors import Refused, StorageError
from remembot_memory.safekeeping import disk
from remembot_memory.safekeeping.copying import copy_checked
from remembot_memory.safekeeping.folder import Backup, Folder, Occasion
from remembot_memory.safekeeping.lineage import lineage_of
from remembot_memory.safekeeping.store import Store
from remembot_memory.storage.blocking import blocking
from remembot_memory.storage.claims import claim_shared, turn_to_back_up
from remembot_memory.storage.file import SqliteFile
from remembot_memory.storage.migrate import revision_of_file
from remembot_memory.storage.schema import people

INTERVAL = timedelta(days=1)
FIRST_AFTER = timedelta(hours=1)
"""From the first person's arrival. A backup made before that would hold next to nothing, and stand for a day."""


def back_up(file: SqliteFile, now: datetime, to: Path | None = None) -> Path:
    """Into the backups folder, another folder, or a new file. An older schema is copied as it is."""
    need_store(file)
    with closing(claim_shared(file)):
        file.check_key()
        revision_of_file(file)
        if to is None or to.is_dir():
            return copy_checked(file, Folder(file).place_for(now, Occasion.MANUAL, to)).path
        if to.exists():
            raise Refused(f"{to} exists already. Name a new file, or a folder.")
        if not to.parent.is_dir():
            raise Refused(f"There is no folder {to.parent}. Create it, or name another.")
        return copy_checked(file, SqliteFile(to, file.key)).path


def need_store(file: SqliteFile) -> None:
    if not file.path.is_file() or not disk.size_of(file):
        raise Refused(f"There is no database at {file.path}. Check REMEMBOT_HOME, and which user you are.")


def refuse_if_lost(store: Store) -> None:
    """Starting empty would hide the loss until the backups had been rotated away."""
    if store.url or (store.file.path.is_file() and store.file.path.stat().st_size):
        return
    if found := store.folder.backups():
        raise StorageError(
            f"The database {store.file.path} is missing, but {store.folder.path} has backups of it. To bring it back, "
            f"run `remembot restore {found[0].file.path.name}`. To start empty, run `remembot start-afresh`."
        )


async def keep_up(file: SqliteFile, now: datetime, keep: timedelta) -> Path | None:
    """Make the day's backup if it is due, and delete those older than `keep`. The caller has the file open.

    The folder says what is due, and not a row of the jobs table, so that a broken database is still noticed.
    """
    stop = Event()
    try:
        return await asyncio.to_thread(_keep_up, file, now, keep, stop)
    finally:
        stop.set()  # A shutdown must not wait for a large copy.


def _keep_up(file: SqliteFile, now: datetime, keep: timedelta, stop: Event) -> Path | None:
    folder = Folder(file)
    with turn_to_back_up(file) as ours, disk.explaining(folder.path):
        if not ours:
            return None
        folder.sweep()
        # First too, because the room that this frees may be needed.
        if not _is_due(file, _rotate(file, now, keep), now):
            return None
        made = copy_checked(file, folder.place_for(now, Occasion.DAILY), stop)
        _rotate(file, now, keep)
        return made.path


def _rotate(file: SqliteFile, now: datetime, keep: timedelta) -> Backup | None:
    """Returns the newest backup, which stays however old it is.

    Those of another store stay too: a bot that was started on an empty folder by mistake must not delete them.
    """
    store = lineage_of(file)
    past = [backup for backup in Folder(file).backups() if backup.at <= now]
    # What a restore replaced may be too damaged to say whose it is, or to be counted on.
    replaced = [backup for backup in past if backup.occasion is Occasion.RESTORE]
    ours = [backup for backup in past if backup not in replaced and lineage_of(backup.file).is_of(store)]
    for backup in ours[1:] + replaced:
        if backup.at <= now - keep:
            disk.remove(backup.file)
    return ours[0] if ours else None


def _is_due(file: SqliteFile, newest: Backup | None, now: datetime) -> bool:
    if newest:
        return newest.at <= now - INTERVAL
    with blocking(file, read_only=True) as db:
        first = db.scalar(select(func.min(people.c.created_at)))
    return first is not None and first <= now - FIRST_AFTER
