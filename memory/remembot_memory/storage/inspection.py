"""Checking a database for `remembot doctor`, without creating it, migrating it or writing to it."""

from dataclasses import dataclass

from sqlalchemy import text

from remembot_memory.storage.connect import database_at
from remembot_memory.storage.migrate import revision_of
from remembot_memory.storage.sqlite_file import SqliteFile, blocking


@dataclass(frozen=True, slots=True)
class ServerStatus:
    revision: str | None
    """The revision of the schema, or None if there are no tables."""
    may_create: bool
    """Whether the user in the URL may create tables."""
    read_only: bool
    version: int
    """PostgreSQL's major version."""


async def inspect_server(url: str) -> ServerStatus:
    """Connect to a PostgreSQL database, and report what Remembot could do there."""
    database = database_at(url)
    try:
        async with database.single_query() as db:
            return ServerStatus(
                revision=await db.run_sync(revision_of, database.name),
                may_create=await db.scalar(text("SELECT has_schema_privilege(current_schema(), 'CREATE')")),
                read_only=await db.scalar(text("SHOW transaction_read_only")) == "on",
                version=int(await db.scalar(text("SHOW server_version_num"))) // 10_000,
            )
    finally:
        await database.close()


def inspect_file(file: SqliteFile) -> tuple[str | None, bool]:
    """Return the revision of a SQLite file's schema, and whether the file passes SQLite's quick check."""
    file.check_key()
    # With no WAL, a read-only connection would make one and leave it. With one, any other would checkpoint it.
    with blocking(file, read_only=file.beside("-wal").exists()) as db:
        return revision_of(db, str(file.path)), db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
