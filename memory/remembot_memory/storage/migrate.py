"""Bringing a database up to this version's schema."""

import asyncio
import logging
import secrets
import threading
from pathlib import Path

from sqlalchemy import Connection, column, insert, inspect, select, table

from remembot_memory.records.errors import StorageError
from remembot_memory.records.protocols import system_clock
from remembot_memory.storage.backup_folder import BackupFolder, Occasion
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.database import Database
from remembot_memory.storage.errors import Unreadable
from remembot_memory.storage.schema import mark_keys
from remembot_memory.storage.sqlite_file import KEY_BYTES, SqliteFile, blocking

log = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "remembot_schema"
# Each file is named for its revision, so an up-to-date database opens without the cost of importing Alembic.
REVISIONS = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
_upgrading = threading.Lock()
"""Alembic keeps the connection in a global, so two upgrades at once would use each other's."""


async def migrate(database: Database) -> None:
    async with database.read() as db:
        revision = await db.run_sync(revision_of, database.name)
    if revision == REVISIONS[-1]:
        return
    if database.file:
        await asyncio.to_thread(migrate_file, database.file)
        return
    if revision:
        log.warning("Upgrading %s, in one transaction.", database.name)
    async with database.write() as db:
        await database.exclude_others(db)
        while not _upgrading.acquire(blocking=False):  # noqa: ASYNC110 - a thread may hold it.
            await asyncio.sleep(0.05)
        try:
            await db.run_sync(upgrade)
        finally:
            _upgrading.release()


def migrate_file(file: SqliteFile, *, backing_up: bool = True) -> None:
    """Upgrade a SQLite file in one transaction, so that a failure or a crash leaves it unchanged."""
    with blocking(file) as db:
        # SQLite alters a table by copying it and dropping the old one, which would cascade to all that refers to it.
        db.exec_driver_sql("PRAGMA foreign_keys = OFF")
        db.exec_driver_sql("BEGIN IMMEDIATE")
        if (revision := revision_of(db, str(file.path))) == REVISIONS[-1]:
            return
        kept = _back_up(file) if revision and backing_up else None
        try:
            with _upgrading:
                upgrade(db)
            if broken := db.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise StorageError(
                    f"{file.path} was not upgraded: rows of {broken.table} would refer to {broken.parent} that are "
                    "gone. Go back to the Remembot that you had, and report this."
                )
        except Exception:
            if kept:  # Otherwise a service that is restarted again and again would fill the disk.
                kept.path.unlink()
            raise
        db.commit()
    if kept:
        log.warning("The database was upgraded. It is kept as it was in %s.", kept.path)


def revision_of(db: Connection, name: str) -> str | None:
    """Return the schema revision, or None if there are no tables. Raises for foreign tables or a newer schema."""
    tables = inspect(db).get_table_names()
    if not tables:
        return None
    if VERSION_TABLE not in tables:
        raise StorageError(f"{name} holds another program's tables. Give Remembot a database of its own.")
    revision: str = db.execute(select(column("version_num")).select_from(table(VERSION_TABLE))).scalar_one()
    return check_revision(revision, name)


def check_revision(revision: str, name: str) -> str:
    if revision not in REVISIONS:
        raise Unreadable(f"{name} was written by a newer Remembot (schema {revision}). Upgrade Remembot to open it.")
    return revision


def revision_of_file(file: SqliteFile) -> str | None:
    with blocking(file, read_only=True) as db:
        return revision_of(db, str(file.path))


def upgrade(db: Connection, to: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
    if db.scalar(select(mark_keys.c.id)) is None:
        # Made with the store, so that it also tells this store's backups from another's.
        db.execute(insert(mark_keys), {"id": 1, "key": secrets.token_bytes(KEY_BYTES)})


def _back_up(file: SqliteFile) -> SqliteFile:
    try:
        return copy_checked(file, BackupFolder(file).place_for(system_clock(), Occasion.UPGRADE))
    except StorageError as error:
        raise StorageError(f"{file.path} was not upgraded, since it could not be backed up. {error}") from error
