"""Find and read the database's key file, and the `.new` and `.old-N` files that `remembot rekey` puts beside it."""

import glob
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import SecretStr

from remembot.settings.load import Loaded, load
from remembot.settings.schema import Settings
from remembot.settings.sources import KEY_FILE, BadSettings, settings_folder
from remembot_memory.admin import file_at, file_kind, is_key
from remembot_memory.records.errors import StorageError

PUT_IT_BACK = "Put the key that you saved back in it, or set REMEMBOT_DATABASE_KEY to that key."


def key_path(settings: Settings) -> Path:
    """Return the key file's path. The file may not exist yet."""
    return settings.database_key_file or settings_folder() / KEY_FILE


def next_key_path(settings: Settings) -> Path:
    """Return the path of the new key, which exists only while the key is being changed."""
    return Path(f"{key_path(settings)}.new")


def old_key_path(settings: Settings, number: int) -> Path:
    return Path(f"{key_path(settings)}.old-{number}")


def old_keys(settings: Settings) -> dict[Path, str]:
    """Return the keys that `remembot rekey` has replaced. Copies made elsewhere may still need them."""
    path, keys = key_path(settings), {}
    for old in sorted(path.parent.glob(f"{glob.escape(path.name)}.old-*")):
        with suppress(BadSettings):
            keys[old] = read_key(old)
    return keys


def load_with_key(config: str | None = None) -> Loaded:
    """Load the settings, with the database's key from its file. `config` replaces the text of config.toml."""
    loaded = load(config)
    return replace(loaded, settings=with_saved_key(loaded.settings))


def with_saved_key(settings: Settings) -> Settings:
    """Return the settings with the key that is in the key file now, if the database needs it."""
    path = key_path(settings)
    if is_key(path.name):
        raise BadSettings(
            "REMEMBOT_DATABASE_KEY_FILE takes a file's path. Put the key itself in REMEMBOT_DATABASE_KEY."
        )
    if settings.database_key or not (_is_wanted(settings) and os.path.lexists(path)):
        return settings
    return settings.with_key(SecretStr(read_key(path)))


def read_key(path: Path) -> str:
    try:
        key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise BadSettings(f"The key file {path} cannot be read: {error.strerror}. {PUT_IT_BACK}") from None
    if not is_key(key):
        raise BadSettings(f"The key file {path} does not hold 64 hex digits. {PUT_IT_BACK}")
    return key


def _is_wanted(settings: Settings) -> bool:
    """Whether to read the key file.

    One that the operator named always is; the default one may be another database's.
    """
    with suppress(StorageError):  # Opening the database explains it.
        if key_path(settings) == settings_folder() / KEY_FILE and (file := file_at(settings.database)):
            look = file_kind(file.path)
            return look == "encrypted" or (look != "plain" and settings.encrypt)
    return True
