"""Making backups: on request, before an upgrade, and daily with rotation."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Event

from sqlalchemy import func, select

from remembot_memory.backups import dumps
from remembot_memory.backups.journal import current_journal
from remembot_memory.backups.lineage import is_behind, numbers, store_key, store_key_of
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.backup_folder import Backup, Occasion
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.file_lock import backup_lock, exclusive_lock, take_shared_lock
from remembot_memory.storage.migrate import REVISIONS, revision_of
from remembot_memory.storage.schema import people
from remembot_memory.storage.sqlite_file import SqliteFile

MOVED = "-moved"
"""The suffix of the empty file that marks a database as moved to PostgreSQL."""
INTERVAL = timedelta(days=1)
FIRST_AFTER = timedelta(hours=1)
"""The delay from the first person's arrival to the first backup. An earlier backup would be nearly empty."""


def back_up(store: Store, now: datetime, to: Path | None = None, occasion: Occasion = Occasion.MANUAL) -> Path:
    """Make a backup in the backups folder, or in the folder or new file `to`. An older schema is not upgraded."""
    if not store.url:
        need_store(store.file)
    with closing(take_shared_lock(store.file)), backup_lock(store.file):
        if not store.url:
            store.file.check_key()
        if _revision(store) is None:
            raise Refused(f"{store.name} is empty, so there is nothing to back up.")
        if to is None or to.is_dir():
            return make(store, store.place_for(now, occasion, to))
        if to.exists():
            raise Refused(f"{to} exists already. Name a new file, or a folder.")
        if not to.parent.is_dir():
            raise Refused(f"There is no folder {to.parent}. Create it, or name another.")
        return make(store, SqliteFile(to, store.file.key))


def make(store: Store, target: SqliteFile, stop: Event | None = None) -> Path:
    """Write a backup to `target`, and note it in the journal. The caller holds the backup lock."""
    journal = current_journal(store)
    erasure = journal.latest_erasure()  # Read first: an erasure during the copy may be missing from it.
    noted = journal.numbers()
    is_current = not is_behind(store.read(numbers), noted)
    made = dumps.dump(store, target, stop) if store.url else copy_checked(store.file, target, stop)
    journal.mark_clean(made.path, erasure if is_current else 0)
    return made.path


def need_store(file: SqliteFile) -> None:
    """Raise Refused if the database file is missing or empty."""
    if not _is_there(file):
        raise Refused(f"There is no database at {file.path}. Check REMEMBOT_HOME, and which user you are.")


def orphans(store: Store) -> list[Backup]:
    """Return the backups, newest first, if the database is missing or empty. Otherwise return none."""
    if (has_file := _is_there(store.file)) and not store.url:
        return []
    # On PostgreSQL, a SQLite file that is still there has not been moved, so its backups are not orphans.
    found = [backup for backup in store.folder.backups() if backup.is_dump or not has_file]
    return found if found and not (store.url and _revision(store)) else []


def refuse_if_lost(store: Store) -> None:
    """Raise if the database is gone but has backups, or was moved: starting empty would hide that. This blocks."""
    found = orphans(store)
    if was_moved(store) or (found and found[0].is_dump and not store.url):
        raise StorageError(
            f"There is no {store.name}, because the database is on PostgreSQL. Set REMEMBOT_DATABASE_URL to its URL; "
            "if it is lost there, then run `remembot restore`. To start empty instead, run `remembot start-afresh`."
        )
    if found:
        raise StorageError(
            f"The database {store.name} is {'empty' if store.url else 'missing'}, but {store.folder.path} has backups "
            f"of it. To bring it back, run `remembot restore {found[0].file.path.name}`. To delete the backups and "
            "start empty, run `remembot start-afresh`."
        )


def was_moved(store: Store) -> bool:
    return not store.url and not _is_there(store.file) and store.file.beside(MOVED).exists()


def start_afresh(store: Store, going: Sequence[Backup]) -> None:
    """Delete the backups of a lost database. The journal stays, in case a copy from elsewhere is restored later."""
    with exclusive_lock(store.file), copying.explaining(store.folder.path):
        if going != orphans(store):
            raise Refused("The backups have changed meanwhile, so nothing was deleted. Run it again.")
        for backup in going:
            copying.remove(backup.file)
        store.folder.sweep()
        if not _is_there(store.file):
            copying.remove_side_files(store.file)
            store.file.beside(MOVED).unlink(missing_ok=True)


def back_up_before_upgrade(store: Store, now: datetime) -> None:
    """Back up a PostgreSQL database if its schema is old. A SQLite file is backed up by its migration."""
    if _revision(store) in (None, REVISIONS[-1]):
        return
    newest = next(iter(store.folder.backups()), None)
    if newest and newest.occasion is Occasion.UPGRADE and newest.at > now - INTERVAL:
        return  # Otherwise a service whose upgrade fails again and again would fill the disk.
    try:
        back_up(store, now, occasion=Occasion.UPGRADE)
    except StorageError as error:
        raise StorageError(
            f"{store.name} was not upgraded, since it could not be backed up. {error} "
            "If you back it up yourself, set REMEMBOT_BACKUP_DAYS=0."
        ) from error


def back_up_if_due(store: Store, now: datetime, keep: timedelta, stop: Event | None = None) -> Path | None:
    """Make the daily backup if it is due, and delete backups older than `keep`. The caller has the database open.

    What is due is read from the folder, not from the jobs table, so that a broken database is still noticed.
    """
    with backup_lock(store.file, stop), copying.explaining(store.folder.path):
        store.folder.sweep()
        key = store.read(store_key)
        # Rotate before the backup too, which may need the disk space.
        if not _is_due(store, _rotate(store, key, now, keep), now):
            return None
        made = make(store, store.place_for(now, Occasion.DAILY), stop)
        _rotate(store, key, now, keep)
        return made


def _rotate(store: Store, key: bytes, now: datetime, keep: timedelta) -> Backup | None:
    """Delete this database's expired backups, and return the newest, which is always kept.

    Backups of another database are kept too: they may be all that is left of it.
    """
    past = [backup for backup in store.folder.backups() if backup.at <= now]
    # A database that a restore replaced may be damaged, so it never counts as the newest backup.
    replaced = [backup for backup in past if backup.occasion is Occasion.RESTORE]
    ours = [backup for backup in past if backup not in replaced and store_key_of(backup.file.as_found()) == key]
    for backup in ours[1:] + replaced:
        if backup.at <= now - keep:
            copying.remove(backup.file)
    return ours[0] if ours else None


def _is_due(store: Store, newest: Backup | None, now: datetime) -> bool:
    if newest:
        return newest.at <= now - INTERVAL
    first = store.read(lambda db: db.scalar(select(func.min(people.c.created_at))))
    return first is not None and first <= now - FIRST_AFTER


def _is_there(file: SqliteFile) -> bool:
    return file.path.is_file() and file.path.stat().st_size > 0


def _revision(store: Store) -> str | None:
    return store.read(partial(revision_of, name=store.name))
