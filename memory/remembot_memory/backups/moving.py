"""Moving a SQLite store to PostgreSQL."""

import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, text, tuple_, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.backups.backups import MOVED, need_store
from remembot_memory.backups.journal import Journal
from remembot_memory.backups.lineage import advance_ids, numbers, store_key, store_key_of
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.backup_folder import BackupFolder, Occasion
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.file_lock import exclusive_lock
from remembot_memory.storage.migrate import migrate_file
from remembot_memory.storage.schema import jobs, mark_keys, metadata, records
from remembot_memory.storage.sqlite_file import SqliteFile, blocking

ROWS_AT_ONCE = 1_000
MADE_BY_STARTING = (mark_keys, jobs)
"""Tables that get rows as soon as a bot starts. A database with no other rows counts as empty."""


async def move(file: SqliteFile, target: Store, now: datetime, save_url: Callable[[], None]) -> dict[str, int]:
    """Copy and verify in one transaction, then turn the file into a backup. Returns each table's number of rows."""
    assert target.url
    need_store(file)
    with exclusive_lock(file):
        file.check_key()
        migrate_file(file)
        copying.need_room(file.path.parent, copying.size_of(file))
        async with open_database(target.url) as server, server.write() as db:
            await _lock_if_empty(db, server.name)
            with blocking(file, read_only=True) as source:
                moved = await copy_tables(source, db)
            await db.execute(text(f"ANALYZE {', '.join(metadata.tables)}"))
        save_url()
        _retire(file, target, now)
    return moved


async def copy_tables(source: Connection, db: AsyncConnection) -> dict[str, int]:
    """Copy every SQLite table into empty PostgreSQL tables. New ids continue after the last one ever used."""
    source.exec_driver_sql("BEGIN")
    for table in metadata.sorted_tables:
        await _copy(source, db, table)
    await _link_successors(source, db)
    await db.run_sync(advance_ids, numbers(source))
    return {table.name: await _verify(source, db, table) for table in metadata.sorted_tables}


def retire_moved_file(store: Store, now: datetime) -> Path | None:
    """Turn an already moved SQLite file into a backup. A kill, or the first release's `move`, leaves one behind."""
    if not store.file.path.is_file() or store_key_of(file := store.file.as_found()) != store.read(store_key):
        return None
    with exclusive_lock(file):
        return _retire(file, store, now) if file.path.exists() else None


def _retire(file: SqliteFile, store: Store, now: datetime) -> Path:
    """Make the file and its backups into backups of `store`, so that they are cleaned and rotated."""
    old, new, key = BackupFolder(file), store.folder, Store(file).read(store_key)
    with copying.explaining(new.path):
        new.create()
        if (old.path.resolve(), old.stem) != (new.path.resolve(), new.stem):
            if (journal := Journal.of(old, key)).exists():
                copy_checked(SqliteFile(journal.path), SqliteFile(Journal.of(new, key).path))
                journal.path.unlink()
            for backup in old.backups():
                if store_key_of(source := backup.file.as_found()) == key or backup.occasion is Occasion.RESTORE:
                    shutil.move(source.path, new.place_for(backup.at, backup.occasion).path)
                    copying.remove_side_files(source)
        kept = copy_checked(file, new.place_for(now, Occasion.MOVE))
        file.beside(MOVED).touch()
        copying.remove_side_files(file)
        file.path.resolve().unlink()
    return kept.path


async def _lock_if_empty(db: AsyncConnection, name: str) -> None:
    """Lock every table, and refuse unless the database is empty."""
    await _refuse_rows(db, name)  # Also before the lock, which would stall a bot that is using it.
    await db.execute(text(f"LOCK TABLE {', '.join(metadata.tables)}"))
    await _refuse_rows(db, name)
    for table in MADE_BY_STARTING:
        await db.execute(delete(table))


async def _refuse_rows(db: AsyncConnection, name: str) -> None:
    for table in metadata.sorted_tables:
        if table not in MADE_BY_STARTING and (await db.execute(select(table).limit(1))).first():
            raise Refused(f"{name} is not empty: it has rows in {table.name}. Create a new database, and give its URL.")


def _batches(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    for batch in source.execute(select(table).order_by(*table.primary_key)).mappings().partitions(ROWS_AT_ONCE):
        yield [dict(row) for row in batch]


async def _copy(source: Connection, db: AsyncConnection, table: Table) -> None:
    # A record can point to a later one.
    unlinked = {"successor": None} if table is records else {}
    for batch in _batches(source, table):
        try:
            await db.execute(insert(table), [row | unlinked for row in batch])
        except DBAPIError as error:
            # The lines after the first can quote the row.
            why = str(error.orig).partition("\n")[0].rpartition(">: ")[2]
            raise StorageError(f"Nothing was moved: PostgreSQL did not take the table {table.name} ({why}).") from None


async def _link_successors(source: Connection, db: AsyncConnection) -> None:
    linked = select(records.c.id.label("record"), records.c.successor).where(records.c.successor.is_not(None))
    for batch in source.execute(linked).mappings().partitions(ROWS_AT_ONCE):
        await db.execute(update(records).where(records.c.id == bindparam("record")), [dict(row) for row in batch])


async def _verify(source: Connection, db: AsyncConnection, table: Table) -> int:
    """Compare a table's two copies, and return the row count. Rows are matched by key, as the two sort differently."""
    key, count = list(table.primary_key), 0
    for batch in _batches(source, table):
        wanted = {tuple(row[column.name] for column in key): row for row in batch}
        found = (await db.execute(select(table).where(tuple_(*key).in_(wanted)))).mappings()
        if {tuple(row[column.name] for column in key): dict(row) for row in found} != wanted:
            raise _differs(table.name)
        count += len(batch)
    if await db.scalar(select(func.count()).select_from(table)) != count:
        raise _differs(table.name)
    return count


def _differs(what: str) -> StorageError:
    return StorageError(f"Nothing was moved: {what} read back differently from PostgreSQL. Report this.")
