"""A SQLite file and its key, and connections to it that do not use the event loop."""

import os
import re
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Literal

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.errors import explained

KEY_BYTES = 32
KEY_FORM = "The key must be 64 hex digits, such as `openssl rand -hex 32` prints"
BUSY_SECONDS = 30
PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")
PLAIN_HEADER = b"SQLite format 3\0"
PAGE_BYTES = 4096
Look = Literal["empty", "plain", "encrypted", "foreign"]


def new_key() -> str:
    return secrets.token_hex(KEY_BYTES)


def is_key(text: str) -> bool:
    return re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text) is not None


def stat_if_present(path: Path) -> os.stat_result | None:
    """Another process may remove a draft or a WAL at any moment, so checking first that it exists is not enough."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def size_or_zero(path: Path) -> int:
    return found.st_size if (found := stat_if_present(path)) else 0


def file_kind(path: Path) -> Look:
    """Tell from its first page whether a file is empty, plain SQLite, encrypted or something else.

    Never call this on a file that this process has open: closing any handle on a file drops SQLite's locks on it.
    """
    try:
        with path.open("rb") as file:
            page = file.read(PAGE_BYTES)
    except FileNotFoundError:
        return "empty"
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    if not page:
        return "empty"
    if page.startswith(PLAIN_HEADER):
        return "plain"
    # SQLCipher leaves no header. All that marks its files is that they are noise, in whole pages.
    is_noise = len(zlib.compress(page)) >= PAGE_BYTES
    return "encrypted" if is_noise and size_or_zero(path) % PAGE_BYTES == 0 else "foreign"


@dataclass(frozen=True)
class SqliteFile:
    path: Path
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.key is not None and not is_key(self.key):
            raise StorageError(f"{KEY_FORM}. Check REMEMBOT_DATABASE_KEY.")

    @property
    def driver(self) -> ModuleType:
        """The DB-API module that can open the file. Each has its own exception classes."""
        if self.key is None:
            return sqlite3
        return import_module("sqlcipher3" if find_spec("sqlcipher3") else "remembot_memory.storage.apsw_driver")

    @property
    def raw_key(self) -> str:
        """SQLCipher's notation for a key that needs no stretching, which would cost 0.1 s a connection."""
        return f"x'{self.key}'" if self.key else ""

    @property
    def temp_store(self) -> str:
        """Where large sorts go. With a key it is memory, because SQLCipher does not encrypt temporary files."""
        return "MEMORY" if self.key else "FILE"

    def beside(self, suffix: str) -> Path:
        """Return the file's path with a suffix added. Links are resolved first, as SQLite does for its side files."""
        real = self.path.resolve()
        return real.with_name(real.name + suffix)

    @property
    def work_folder(self) -> Path:
        """The folder where a replacement for the file is prepared."""
        return self.beside("-work")

    def uri(self, mode: str) -> str:
        return f"{self.path.absolute().as_uri()}?{mode}"

    def connect(self, *, read_only: bool = False) -> sqlite3.Connection:
        """Open a connection in autocommit mode. The driver's implicit transactions would begin late, and deferred."""
        return self._connect("mode=ro" if read_only else "mode=rw", (*PRAGMAS, f"temp_store = {self.temp_store}"))

    @contextmanager
    def connected(self, *, read_only: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield a blocking connection, and turn its errors into StorageError."""
        try:
            with closing(self.connect(read_only=read_only)) as db:
                yield db
        except self.driver.Error as error:
            raise explained(str(self.path), error) from error

    def _connect(self, mode: str, pragmas: tuple[str, ...]) -> sqlite3.Connection:
        db: sqlite3.Connection = self.driver.connect(
            self.uri(mode),
            uri=True,
            isolation_level=None,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
        )
        try:
            if self.key:
                db.execute("PRAGMA cipher_log_level = NONE")
                db.execute(f'PRAGMA key = "{self.raw_key}"')
                # A build without the cipher silently ignores the key.
                if not db.execute("PRAGMA cipher_version").fetchall():
                    raise StorageError("This build of sqlcipher3 cannot encrypt. Reinstall it from its wheel.")
            for pragma in pragmas:
                db.execute(f"PRAGMA {pragma}")
        except BaseException:
            db.close()
            raise
        return db

    def as_found(self) -> "SqliteFile":
        """Return the file without its key if it is unencrypted, as a backup from before encryption may be."""
        return SqliteFile(self.path) if file_kind(self.path) == "plain" else self

    def recover(self) -> None:
        """Roll back a write that a kill cut short, which a read-only connection cannot."""
        if self.beside("-journal").exists():
            with suppress(StorageError), self.connected() as db:
                db.execute("PRAGMA schema_version")

    def create(self) -> None:
        """Make an empty file that only its owner can read, unless there is one. Its WAL gets the same permissions."""
        if self.driver.sqlite_version_info < (3, 35):
            raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old. Use a Python built with 3.35 or later.")
        if self.path.is_dir():
            raise StorageError(f"{self.path} is a folder. Name a file in it, such as {self.path / 'memory.db'}.")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot create {self.path}: {error.strerror}. Choose a writable folder.") from error

    def check_key(self) -> None:
        """Raise unless the key, or the lack of one, opens the file. The file is never changed, even after a crash."""
        if self._is_recognised("immutable=1"):
            return
        look, wal = file_kind(self.path), self.beside("-wal")
        if look == "plain" and self.key:
            raise StorageError(
                f"{self.path} is not encrypted, but REMEMBOT_DATABASE_KEY is set. "
                "Run `remembot encrypt` to encrypt it with that key, or unset the key."
            )
        if look == "encrypted" and not self.key:
            raise StorageError(
                f"{self.path} is encrypted. Set REMEMBOT_DATABASE_KEY, or `key`, to its key: "
                "the bot keeps that in database.key in its settings folder."
            )
        # A first page that a checkpoint has half written is whole in the WAL.
        if size_or_zero(wal) and self._is_recognised("mode=ro"):
            return
        if look == "encrypted":
            raise StorageError(
                f"REMEMBOT_DATABASE_KEY is the wrong key for {self.path}. Set it to the key that the file was made "
                "with. If you are sure that it is, the file is damaged: `remembot restore` lists its backups."
            )
        raise explained(str(self.path), sqlite3.DatabaseError("file is not a database"))

    def _is_recognised(self, mode: str) -> bool:
        try:
            self._connect(mode, ("schema_version",)).close()
        except self.driver.Error as error:
            return "not a database" not in str(error)  # Any other failure is explained when the file is used.
        return True


@contextmanager
def blocking(file: SqliteFile, *, read_only: bool = False) -> Iterator[Connection]:
    """Yield a blocking SQLAlchemy connection to the file, which begins no transaction by itself."""
    engine = create_engine(
        "sqlite://",
        module=file.driver,
        creator=lambda: file.connect(read_only=read_only),
        poolclass=NullPool,
        hide_parameters=True,
    )
    try:
        with engine.connect() as db:
            yield db
    except DBAPIError as error:
        if not isinstance(error.orig, file.driver.Error):
            raise  # The error is from another database.
        raise explained(str(file.path), error.orig) from error
