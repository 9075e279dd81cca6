"""Encrypting a SQLite database and its backups in place, or changing their key.

Each file is replaced in one step, so after a crash the same call finishes the work.
"""

import glob
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from remembot_memory.backups.lineage import store_key_of
from remembot_memory.records.errors import StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.backup_folder import BackupFolder
from remembot_memory.storage.copying import UNFINISHED, copy_checked
from remembot_memory.storage.errors import Damaged
from remembot_memory.storage.file_lock import exclusive_lock
from remembot_memory.storage.migrate import revision_of_file
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind, size_or_zero


@dataclass(slots=True)
class Encrypted:
    """What encrypting, or changing the key, did."""

    database: bool = False
    """Whether the database was changed. False if it already had the key."""
    backups: int = 0
    still_plain: list[Path] = field(default_factory=list)
    """Nearby files that were left unencrypted, because they are damaged or Remembot did not make them."""
    other_key: list[Path] = field(default_factory=list)
    """Encrypted backups that are damaged, or that none of the keys opens."""


def encrypt(file: SqliteFile) -> Encrypted:
    """Encrypt the database and its backups with `file.key`."""
    with exclusive_lock(file):
        return rekey(file, ())


def rekey(file: SqliteFile, old_keys: Sequence[str]) -> Encrypted:
    """Give `file.key` to every file that is plain or has one of the old keys. The caller holds the exclusive lock.

    The database is changed first, so if that fails, the backups are unchanged too.
    """
    assert file.key
    done, folder = Encrypted(), BackupFolder(file)
    with copying.work_folder(file) as work_folder, copying.explaining(file.path):
        if source := _with_current_key(file, old_keys):
            revision_of_file(source)
            _replace(source, SqliteFile(work_folder / file.path.name, file.key), file.path)
            done.database = True
        elif file_kind(file.path) != "empty":
            file.check_key()
    with copying.explaining(folder.path):
        folder.sweep(timedelta(0))
        for source in backups_to_change(file, old_keys):
            for draft in folder.path.glob(f"{glob.escape(source.path.name)}.*{UNFINISHED}*"):
                draft.unlink()
            with suppress(Damaged):  # It is then listed below.
                _replace(source, SqliteFile(source.path, file.key), source.path)
                done.backups += 1
        left = [backup.file.path for backup in folder.backups() if not opens(backup.file)]
        done.other_key = [path for path in left if file_kind(path) == "encrypted"]
        copies = [path for path in file.path.parent.glob("*") if path.name.startswith(file.path.stem)]
        done.still_plain = [path for path in sorted(copies) + folder.contents() if _is_plain(path)]
        done.still_plain += [path for path in left if file_kind(path) == "foreign"]
    return done


def backups_to_change(file: SqliteFile, old_keys: Sequence[str] = ()) -> list[SqliteFile]:
    """Return the backups that are plain or have one of the old keys, including any that the operator renamed."""
    folder = BackupFolder(file)
    named = [backup.file.path for backup in folder.backups()]
    found = (
        _with_current_key(SqliteFile(path, file.key), old_keys)
        for path in folder.contents()
        if UNFINISHED not in path.name
    )

    def is_ours(backup: SqliteFile) -> bool:
        if not file.path.exists():  # On PostgreSQL only its key tells a renamed dump from a stranger's file.
            return backup.key is not None
        return (store := store_key_of(file)) is not None and store_key_of(backup) == store

    return [each for each in found if each and (each.path in named or is_ours(each))]


def opens(file: SqliteFile) -> bool:
    """Whether the file is encrypted, and with `file.key`."""
    if file_kind(file.path) != "encrypted":
        return False
    try:
        file.check_key()
    except StorageError:
        return False
    return True


def _with_current_key(file: SqliteFile, old_keys: Sequence[str]) -> SqliteFile | None:
    """Return the file with the key that opens it now. None if it already has the new key, or cannot be read."""
    if file_kind(file.path) == "plain":
        return SqliteFile(file.path)
    return next(filter(opens, (SqliteFile(file.path, key) for key in old_keys if key != file.key)), None)


def _replace(source: SqliteFile, target: SqliteFile, place: Path) -> None:
    copying.checkpoint_wal(source)
    # Windows cannot replace a file that is open, so there the old bytes are only freed.
    can_overwrite = os.name == "posix" and os.access(place, os.W_OK)
    with place.open("r+b") if can_overwrite else nullcontext() as old:
        copy_checked(source, target)
        if target.path != place:
            copying.put_in_place(target.path, place.resolve())
        if old:
            _overwrite(old)


def _overwrite(old: BinaryIO) -> None:
    """Overwrite a replaced file with zeros. An SSD or a copy-on-write file system may still keep the old blocks."""
    status = os.fstat(old.fileno())
    if status.st_nlink == 0:  # Otherwise it has another hard link, and is still in use.
        with suppress(OSError):
            for _ in range(0, status.st_size, copying.MB):
                os.write(old.fileno(), bytes(copying.MB))
            os.fsync(old.fileno())


def _is_plain(path: Path) -> bool:
    # Reading the lock file would give up the lock.
    return path.is_file() and size_or_zero(path) > 0 and file_kind(path) == "plain"
