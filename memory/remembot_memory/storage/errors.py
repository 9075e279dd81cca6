"""Turning database errors into messages for the operator, and telling temporary failures from lasting ones."""

import shutil
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from remembot_memory.records.errors import Interrupted, StorageError

NO_ROOM_BYTES = 2**20
# SQLCipher reports a page that fails its checksum as a logic error.
SIGNS_OF_DAMAGE = ("not a database", "malformed", "SQL logic error")
_LOST_CONNECTION = "08"
_READ_ONLY = "25006"
# By SQLSTATE, or by its first two characters, which name a class.
_TEMPORARY = {
    _LOST_CONNECTION: "Check the URL, the server and the network",
    _READ_ONLY: "The server takes no writes. Point the URL at the primary",
    "40": "Another process was writing the same rows",
    "53100": "Free some disk space on the server",
    "53300": "Raise its max_connections, or run fewer processes",
    "55P03": "Another program is holding a lock",
    "57": "The server is restarting, or ended the connection",
}
_LASTING = {
    "28": "Check the user and the password in the URL",
    "3D000": "Create it with `createdb`, owned by the user in the URL",
    "3F000": "Create the schema that search_path names, owned by the user in the URL",
    "42501": "Make the user in the URL its owner: ALTER DATABASE name OWNER TO user",
}
_OUR_BUGS = ("22", "23", "42")


class Damaged(StorageError):
    """The file's contents are broken, so trying again will not help."""


class Unreadable(StorageError):
    """The file may be undamaged, but this version or configuration of Remembot cannot read it."""


class DiskFull(StorageError):
    pass


def explained(name: str, cause: BaseException | None) -> StorageError:
    """Turn a SQLite error into a StorageError that says what to do."""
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


def explained_by_postgres(opening: str, error: Exception, *, connected: bool) -> StorageError | None:
    """Turn a PostgreSQL error into a StorageError that says what to do. Returns None for a bug in Remembot.

    `connected` is whether the connection survived the error.
    """
    import asyncpg

    cause = (error.orig.__cause__ or error.orig) if isinstance(error, DBAPIError) and error.orig else error
    # Only the first line, because the detail can quote a row.
    gist = str(cause).partition("\n")[0].rstrip(".") or "no answer"
    if "rejected SSL upgrade" in gist:
        return StorageError(
            f"{opening}: the server offers no TLS. Turn on `ssl` there. If the network between is private, as "
            "between two containers, add ?sslmode=disable to the URL instead."
        )
    if isinstance(cause, asyncpg.PostgresError):
        state = cause.sqlstate
    elif isinstance(cause, asyncpg.TargetServerAttributeNotMatched):
        state = _READ_ONLY
    elif isinstance(cause, asyncpg.InternalClientError):  # Raised if the server hung up between statements.
        state, gist = _LOST_CONNECTION, "the connection was lost"
    elif not connected and isinstance(cause, OSError | asyncpg.InterfaceError):
        state = _LOST_CONNECTION
    else:
        return None
    what = f"{opening}: {gist}"
    for kind, advice in ((Interrupted, _TEMPORARY), (StorageError, _LASTING)):
        if fix := advice.get(state) or advice.get(state[:2]):
            return kind(f"{what}. {fix}.")
    return None if state[:2] in _OUR_BUGS else StorageError(f"{what}. The server's log may say more.")
