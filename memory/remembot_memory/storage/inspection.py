"""Checking a database for `remembot doctor`, without creating it, migrating it or writing to it."""

import asyncio
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sqlalchemy import Connection, func, or_, select, text

from remembot_memory.records.types import Role, State
from remembot_memory.storage.connect import database_at
from remembot_memory.storage.database import Location, file_at
from remembot_memory.storage.migrate import revision_of
from remembot_memory.storage.schema import records
from remembot_memory.storage.sqlite_file import SqliteFile, blocking, file_kind

SAMPLED_TEXTS, SAMPLED_CHARACTERS = 200, 300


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
    with _untouched(file) as db:
        return revision_of(db, str(file.path)), db.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"


async def latest_texts(location: Location, key: str | None) -> list[str]:
    """Return the start of the latest facts and of people's latest messages."""
    if file := file_at(location, key):
        return await asyncio.to_thread(_latest_texts_in, file)
    database = database_at(location)
    try:
        async with database.single_query() as db:
            return await db.run_sync(_latest_texts, database.name)
    finally:
        await database.close()


def _latest_texts_in(file: SqliteFile) -> list[str]:
    if file_kind(file.path) == "empty":
        return []
    with _untouched(file.as_found()) as db:
        return _latest_texts(db, str(file.path))


def _latest_texts(db: Connection, name: str) -> list[str]:
    if revision_of(db, name) is None:
        return []
    starts = select(func.substr(records.c.text, 1, SAMPLED_CHARACTERS))
    said = starts.where(records.c.state == State.ACTIVE, or_(records.c.type == "fact", records.c.role == Role.PERSON))
    return list(db.scalars(said.order_by(records.c.id.desc()).limit(SAMPLED_TEXTS)))


def _untouched(file: SqliteFile) -> AbstractContextManager[Connection]:
    file.check_key()
    # With no WAL, a read-only connection would make one and leave it. With one, any other would checkpoint it.
    return blocking(file, read_only=file.beside("-wal").exists())
