"""Make the database's key, encrypt with it, and change it.

A key is saved to disk before anything is encrypted with it.
"""

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import SecretStr

from remembot.app.key_file import key_path, next_key_path, old_key_path, old_keys, read_key, with_saved_key
from remembot.app.store import local_file
from remembot.cli.counts import count
from remembot.cli.private_files import write_private
from remembot.settings.schema import Settings
from remembot_memory.admin import (
    BackupFolder,
    Damaged,
    Encrypted,
    SqliteFile,
    backups,
    backups_to_change,
    copying,
    encrypt,
    exclusive_lock,
    file_at,
    file_kind,
    key_lock,
    new_key,
    opens,
    rekey,
    revision_of_file,
)
from remembot_memory.records.errors import Refused, StorageError

Tell = Callable[[str], None]

FIRST_RELEASE = "0001"
TO_ENCRYPT = "-to-encrypt"
"""The suffix of a marker file for a database that was too damaged to encrypt.

Once restored, that database has a later schema, and would otherwise be taken for one left plain on purpose.
"""
UNFINISHED_CHANGE = "A change of key was interrupted. `remembot rekey` finishes it, and so does the next start."
SAVE_IT = (
    "SAVE THIS KEY NOW: copy what is in {path} into a password manager. "
    "Without it, nobody can read the database or its backups."
)
ELSEWHERE = "Name a file in a folder that can be written with REMEMBOT_DATABASE_KEY_FILE"


def prepare_key(settings: Settings, tell: Tell) -> Settings:
    """Make a key, encrypt or finish a change of key, as each start requires.

    Returns the settings with the key, if any.
    """
    file = file_at(settings.database)
    with key_lock(file) if file else nullcontext():
        settings = with_saved_key(settings)  # Another process may have made or changed it meanwhile.
        if not next_key_path(settings).exists():
            return _encrypt_by_default(settings, tell)
    return change_key(settings, tell, only_to_finish=True)


def encrypt_now(settings: Settings, tell: Tell) -> None:
    """Encrypt the database and its backups, even if the `encrypt` setting is false."""
    with key_lock(local_file(settings)):
        if file := file_at(settings.database, settings.key):
            backups.need_store(file)
        with exclusive_lock(local_file(settings)):
            check_key(settings)
            done = rekey(local_file(ensure_key(settings, tell)), ())
    if not (done.database or done.backups):
        tell("The database and its backups are encrypted already." if file else "There is no plain backup to encrypt.")
    _report(done, settings, tell)


def change_key(settings: Settings, tell: Tell, *, only_to_finish: bool = False) -> Settings:
    """Re-encrypt the database and its backups with a new key.

    The new key stays in a file beside the old one until every file uses it. While that file exists, any start finishes
    the change.
    """
    with key_lock(local_file(settings)):
        settings, waiting = with_saved_key(settings), next_key_path(settings)
        if only_to_finish and not waiting.exists():
            return settings
        with exclusive_lock(local_file(settings)):
            if waiting.exists():
                tell("Finishing the change of key that was interrupted.")
            else:
                _begin_change(settings)
            changed = settings.with_key(SecretStr(read_key(waiting)))
            try:
                done = rekey(local_file(changed), [*filter(None, [settings.key]), *old_keys(settings).values()])
            except StorageError as error:
                if not (settings.key and opens(local_file(settings))):
                    raise StorageError(f"{error} Then run `remembot rekey` to finish the change of key.") from error
                waiting.unlink()
                raise StorageError(f"The key was not changed. {error}") from error
            with copying.explaining(key_path(settings)):
                write_private(key_path(settings), f"{changed.key}\n", replace=True)
                waiting.unlink()
    _report_change(done, settings, tell)
    return changed


def ensure_key(settings: Settings, tell: Tell) -> Settings:
    """Return the settings with a key, making one if needed.

    An existing key file is kept, since backups may depend on it.
    """
    if settings.key:
        return settings
    if not os.path.lexists(path := key_path(settings)):
        _check_place(settings)
        try:
            write_private(path, f"{new_key()}\n", replace=False)
        except Refused as error:
            if not os.path.lexists(path):  # Otherwise another process made it first.
                raise Refused(
                    f"The database needs a key. {error} {ELSEWHERE}, or set REMEMBOT_DATABASE_KEY to 64 hex digits. "
                    "To do without encryption, set REMEMBOT_ENCRYPT=false."
                ) from None
        else:
            tell(f"Made a key for the database. {SAVE_IT.format(path=path)}")
    return settings.with_key(SecretStr(read_key(path)))


def check_key(settings: Settings) -> None:
    """Raise if the key is missing or has been replaced, since making a new one would open nothing."""
    file, path = local_file(settings), key_path(settings)
    if file_kind(file.path) == "plain":
        return
    # With encryption off, old encrypted backups stand in nobody's way.
    copies = [backup.file for backup in BackupFolder(file).backups()] if settings.encrypt else []
    if (newest := next((each for each in (file, *copies) if file_kind(each.path) == "encrypted"), None)) is None:
        return
    if not (settings.key or os.path.lexists(path)):
        raise StorageError(
            f"{newest.path} is encrypted, and its key file {path} is missing. Put the key that you saved back in that "
            "file, or name its file with `remembot init --key-file FILE`, or set REMEMBOT_DATABASE_KEY. If the key "
            "is lost for good, so is the data: move the database and its backups away to start afresh."
        )
    if settings.key and not opens(newest):
        keys = ({path: read_key(path)} if path.is_file() else {}) | (old_keys(settings) if newest is file else {})
        if right := next((place for place, key in keys.items() if opens(replace(newest, key=key))), None):
            raise StorageError(
                f"This is the wrong key for {newest.path}, which opens with the one in {right}. "
                f"Set REMEMBOT_DATABASE_KEY to that, or unset it and set REMEMBOT_DATABASE_KEY_FILE={right}"
            )


def is_from_first_release(plain: SqliteFile) -> bool:
    """Whether the database has the first release's schema, and so is encrypted at the next start.

    A plain database with a later schema was left plain on purpose.
    """
    return revision_of_file(SqliteFile(plain.path)) == FIRST_RELEASE


def _encrypt_by_default(settings: Settings, tell: Tell) -> Settings:
    check_key(settings)
    look = file_kind(local_file(settings).path) if file_at(settings.database) else "empty"
    if not settings.encrypt:
        return with_saved_key(settings)
    if look == "plain":
        with suppress(Damaged):  # `remembot restore` must still work, and any other command reports the damage.
            if local_file(settings).beside(TO_ENCRYPT).exists() or is_from_first_release(local_file(settings)):
                return _upgrade(settings, tell)
    elif look == "empty":
        return ensure_key(settings, tell)
    elif settings.key:
        with suppress(StorageError):  # If the bot is running, they wait for the next start.
            if backups_to_change(local_file(settings)):  # A kill has left some plain.
                _report(encrypt(local_file(settings)), settings, tell)
    return settings


def _upgrade(settings: Settings, tell: Tell) -> Settings:
    marker = local_file(settings).beside(TO_ENCRYPT)
    with exclusive_lock(local_file(settings)), copying.explaining(marker):
        keyed = ensure_key(settings, tell)
        try:
            _report(rekey(local_file(keyed), ()), settings, tell)
        except Damaged:
            marker.touch()
            raise
        marker.unlink(missing_ok=True)
    return keyed


def _begin_change(settings: Settings) -> None:
    path = key_path(settings)
    check_key(settings)
    if file := file_at(settings.database, settings.key):
        backups.need_store(file)
        file.check_key()
    if not settings.key:
        raise Refused("There is no key to change. `remembot encrypt` makes one, and encrypts with it.")
    _check_place(settings)
    try:
        if os.path.lexists(path):
            # Written again as it is, to find out now if it cannot be replaced, as a mounted secret cannot.
            write_private(path, f"{(old := read_key(path))}\n", replace=True)
            if old not in old_keys(settings).values():
                number = next(n for n in range(1, 10**6) if not os.path.lexists(old_key_path(settings, n)))
                write_private(old_key_path(settings, number), f"{old}\n", replace=False)
        write_private(next_key_path(settings), f"{new_key()}\n", replace=False)
    except Refused as error:
        raise Refused(f"The key was not changed. {error} {ELSEWHERE}, and put the present key in it.") from None


def _check_place(settings: Settings) -> None:
    if (path := key_path(settings).resolve()).is_relative_to(
        folder := BackupFolder(local_file(settings)).path.resolve()
    ):
        raise Refused(f"The key cannot be kept in {folder}: a copy of the backups would hold it. Name another file.")
    if str(path).startswith(str(local_file(settings).beside("-"))) or path == local_file(settings).beside(""):
        raise Refused(f"The key cannot be kept in {path}, a name that the database uses. Name another file.")


def _report(done: Encrypted, settings: Settings, tell: Tell) -> None:
    if done.database:
        tell(f"Encrypted {local_file(settings).path}, and checked every row. Copies made elsewhere are still plain.")
    if done.backups:
        tell(f"Encrypted {count(done.backups, 'backup')}.")
    _report_plain(done.still_plain, tell)


def _report_change(done: Encrypted, before: Settings, tell: Tell) -> None:
    what = "The database and its backups have" if file_at(before.database) else "The backups have"
    tell(f"{what} a new key. {SAVE_IT.format(path=key_path(before))}")
    if before.database_key:
        tell("REMEMBOT_DATABASE_KEY still holds the old key. Set it to the new one, or unset it to use that file.")
    kept = next((path for path, key in old_keys(before).items() if key == before.key), None)
    tell("Copies made elsewhere still need the old key" + (f", which is kept in {kept}." if kept else "."))
    for path in done.other_key:
        tell(f"Left as it was, because it is damaged or has another key: {path}. Delete it, or keep it safe.")
    _report_plain(done.still_plain, tell)


def _report_plain(paths: list[Path], tell: Tell) -> None:
    for path in paths:
        tell(f"Not encrypted, because it is damaged or is not Remembot's own: {path}. Delete it, or keep it safe.")
