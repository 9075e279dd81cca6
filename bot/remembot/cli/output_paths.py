"""Stop an export or a backup from overwriting the database, a backup, a key or the settings."""

import os
from pathlib import Path

from remembot.app.key_file import key_path, next_key_path
from remembot.app.store import local_file
from remembot.settings.schema import Settings
from remembot.settings.sources import config_file, dotenv_files
from remembot_memory.admin import BackupFolder, dumps, file_kind, is_key
from remembot_memory.records.errors import Refused

LONGEST_KEY_FILE = 100


def check_output(path: Path, settings: Settings) -> None:
    """Refuse a path that must not be written to.

    Links are followed, and reserved names count even if no file exists yet.
    """
    if what := _by_path(path, settings) or _by_content(path):
        raise Refused(f"{path} is {what}, so nothing was written. Name another file.")


def _by_path(path: Path, settings: Settings) -> str | None:
    file = local_file(settings)
    database, folder = file.beside(""), BackupFolder(file)
    named = dict.fromkeys([config_file(), *dotenv_files()], "a settings file")
    named |= dict.fromkeys([key_path(settings), next_key_path(settings)], "the database's key")
    named |= dict.fromkeys(database.parent.glob(f"{database.name}-*"), "part of the database")
    named |= dict.fromkeys(folder.path.glob("*"), "in the backups folder")
    named[database] = "the database"
    if found := next((what for ours, what in named.items() if _same(path, ours)), None):
        return found
    real = Path(os.path.realpath(path))
    if _same(real.parent, database.parent) and real.name.casefold().startswith(f"{database.name.casefold()}-"):
        return "a name that the database uses"
    if _same(real.parent, folder.path) and folder.reserves(real.name):
        return "a name that the backups use"
    return None


def _by_content(path: Path) -> str | None:
    """Recognise a backup or a key by its content, since either may be kept anywhere."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(LONGEST_KEY_FILE)
    except OSError as error:
        return f"unreadable ({error.strerror})"
    if dumps.is_from_pg_dump(path) or file_kind(path) in ("plain", "encrypted"):
        return "a database or a backup"
    return "a key" if is_key(start.decode("utf-8-sig", "replace").strip()) else None


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one).casefold() == os.path.realpath(other).casefold()
