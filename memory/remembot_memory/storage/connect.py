"""Opening a database of either kind."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from remembot_memory.storage.database import Database, Location, file_at


def database_at(location: Location, key: str | None = None) -> Database:
    """Return a database object that is neither prepared nor migrated. Most callers want `open_database`."""
    from remembot_memory.storage.postgres import Postgres
    from remembot_memory.storage.sqlite import Sqlite

    file = file_at(location, key)
    return Sqlite(file) if file else Postgres(os.fspath(location).partition("://")[2])


@asynccontextmanager
async def open_database(location: Location, key: str | None = None) -> AsyncIterator[Database]:
    """Open a SQLite file or a `postgresql://` URL, creating or migrating its tables.

    `key`, 64 hex digits, is what a SQLite file is encrypted with. PostgreSQL has no use for it.
    """
    from remembot_memory.storage.migrate import migrate

    database = database_at(location, key)
    try:
        await database.prepare()
        await migrate(database)
        yield database
    finally:
        # An aiosqlite connection left open keeps the process from exiting.
        await asyncio.shield(database.close())
