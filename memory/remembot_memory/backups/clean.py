"""Taking erased text out of the backups. Each backup is rewritten, so everyone else keeps their history."""

import asyncio
import glob
import logging
import shutil
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Event

from remembot_memory.backups import dumps
from remembot_memory.backups.backups import make
from remembot_memory.backups.journal import Journal
from remembot_memory.backups.lineage import store_key_of
from remembot_memory.backups.removals import withhold
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.backup_folder import Occasion
from remembot_memory.storage.connect import database_at
from remembot_memory.storage.copying import UNFINISHED, copy_checked
from remembot_memory.storage.errors import Damaged, DiskFull, Unreadable
from remembot_memory.storage.file_lock import backup_lock
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind

log = logging.getLogger(__name__)


def not_clean(store: Store, journal: Journal) -> list[Path]:
    """Return the database copies in the backups folder, of any name, that may still hold erased text."""
    if not (contents := store.folder.contents()):
        return []
    named, suspects = {backup.file.path for backup in store.folder.backups()}, journal.not_clean(contents)
    return [path for path in suspects if path in named or file_kind(path) in ("plain", "encrypted")]


def clean(store: Store, journal: Journal, now: datetime, stop: Event | None = None) -> None:
    """Rewrite every backup that may hold erased text. After a crash, the journal says which are already done."""
    if not not_clean(store, journal):
        return None
    with backup_lock(store.file, stop), copying.explaining(store.folder.path):
        store.folder.sweep()
        journal.catch_up(store, after=0)
        while True:
            try:
                return _clean_all(store, journal, now, stop)
            except DiskFull:
                if not _free_space(store, journal):
                    raise


def _clean_all(store: Store, journal: Journal, now: datetime, stop: Event | None) -> None:
    named = {backup.file.path: backup for backup in store.folder.backups()}
    unreadable, failure = [], None
    for path in not_clean(store, journal):
        erasure, file = journal.latest_erasure(), SqliteFile(path, store.file.key).as_found()
        try:
            if _is_ours(file, journal, named[path].occasion if path in named else None):
                _rewrite(store, file, journal, stop)
            journal.mark_clean(path, erasure)
        except (Damaged, Unreadable, Refused):
            unreadable.append(file)
        except StorageError as error:
            failure = failure or error  # The others may still be done.
    if failure:
        raise failure
    if unreadable and not _has_good_backup(store, journal, besides=[file.path for file in unreadable]):
        make(store, store.place_for(now, Occasion.DAILY), stop)
    for file in unreadable:
        if file.path not in named:
            raise StorageError(f"{file.path} cannot be read, and may hold erased words. Delete it.")
        log.warning("%s was deleted: it may have held erased words, and could not be read to take them out.", file.path)
        copying.remove(file)


def _is_ours(file: SqliteFile, journal: Journal, occasion: Occasion | None) -> bool:
    """Whether a file is a copy of this database. One that the key does not open may be another database's only copy."""
    file.recover()
    if key := store_key_of(file):
        return key == journal.key
    if occasion is None:
        return False
    return occasion is Occasion.RESTORE or journal.knows(file.path) or file_kind(file.path) != "encrypted"


def _rewrite(store: Store, file: SqliteFile, journal: Journal, stop: Event | None) -> None:
    """Remove erased records from one backup, working on a copy if the disk has space.

    Without space, the rows are deleted in place, and their bytes go once the file can be rewritten.
    """
    for left_by_a_crash in file.path.parent.glob(f"{glob.escape(file.path.name)}.*{UNFINISHED}*"):
        left_by_a_crash.unlink()
    size = copying.size_of(file)
    draft = SqliteFile(store.folder.path / f"{store.folder.stem}-cleaning{UNFINISHED}", file.key)
    try:
        working = draft if copying.has_room(draft.path.parent, 2 * size) else file
        if working is draft:
            draft.create()
            shutil.copyfile(file.path, draft.path)
        if dumps.is_dump(working):
            asyncio.run(_withhold_from_dump(store, working, journal))
        else:
            Store(working).write(partial(withhold, journal=journal))
        copy_checked(working, file, stop)
        copying.remove_side_files(file)
    finally:
        copying.remove(draft)


async def _withhold_from_dump(store: Store, file: SqliteFile, journal: Journal) -> None:
    if store.url is None:
        raise Unreadable("A dump can only be read by PostgreSQL.")
    server = database_at(store.url)
    try:
        async with server.write() as db:
            await dumps.use_temporary_tables(db)
            await dumps.load(db, file, str(file.path))
            await db.run_sync(withhold, journal)
            await dumps.save(db, file)
    finally:
        await server.close()


def _free_space(store: Store, journal: Journal) -> bool:
    """Delete the oldest backup that is not clean yet, unless it is the last good one. Returns whether one went."""
    waiting = not_clean(store, journal)
    for backup in reversed(store.folder.backups()):
        path = backup.file.path
        is_ours = path in waiting and _is_ours(backup.file.as_found(), journal, backup.occasion)
        if is_ours and _has_good_backup(store, journal, besides=[path]):
            log.warning("%s was deleted, to make room for taking erased words out of the other backups.", path)
            copying.remove(backup.file)
            return True
    return False


def _has_good_backup(store: Store, journal: Journal, besides: list[Path]) -> bool:
    """Whether this database has an undamaged backup that can be restored here, other than those in `besides`."""
    for backup in store.folder.backups():
        file = backup.file.as_found()
        if file.path not in besides and (store.url or not backup.is_dump) and store_key_of(file) == journal.key:
            with suppress(StorageError), file.connected(read_only=True) as db:
                if db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
                    return True
    return False
