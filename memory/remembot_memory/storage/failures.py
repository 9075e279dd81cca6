"""What a database's failure means to the operator."""

import shutil
from pathlib import Path

from remembot_memory.errors import StorageError

NO_ROOM_BYTES = 2**20
# SQLCipher reports a page that fails its checksum as a logic error.
SIGNS_OF_DAMAGE = ("not a database", "malformed", "SQL logic error")


class Damaged(StorageError):
    """The file's contents are broken, so trying again will not help."""


class Unreadable(StorageError):
    """It may be sound, but this version, set up as it is, cannot read it."""


class DiskFull(StorageError):
    pass


def explained(name: str, cause: BaseException | None) -> StorageError:
    words = str(cause)
    if any(sign in words for sign in SIGNS_OF_DAMAGE):
        return Damaged(
            f"The database {name} is damaged: {words}. Stop Remembot and run `remembot restore`, which lists the "
            "backups. Leave the file where it is, so that people's latest settings can still be read from it."
        )
    failed = f"The database {name} failed: {words}."
    # On a full disk, SQLite often reports only an I/O error, or a file that it cannot open.
    if "locked" not in words and ("full" in words or "No space" in words or _disk_is_full(name)):
        return DiskFull(f"{failed} Its disk is full: free some space. No restart is needed.")
    return StorageError(f"{failed} {_advice(words)}")


def _advice(cause: str) -> str:
    if "locked" in cause:
        return "Close the other program that is writing to it. No restart is needed."
    if "readonly" in cause or "unable to open" in cause:
        return "Check that this user may write to the file and its folder."
    return "Check that it is reachable and writable."


def _disk_is_full(name: str) -> bool:
    try:
        return shutil.disk_usage(Path(name).parent).free < NO_ROOM_BYTES
    except OSError:  # It names a server, or a folder that has gone.
        return False
