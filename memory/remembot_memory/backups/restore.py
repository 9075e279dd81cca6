"""Restoring a backup. It is prepared separately, then replaces the database in one rename or one commit."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, inspect, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.backups import dumps, later_state, lineage
from remembot_memory.backups.catch_up import bring_up_to_date
from remembot_memory.backups.journal import Journal
from remembot_memory.backups.moving import copy_tables
from remembot_memory.backups.removals import Withheld
from remembot_memory.backups.store import Store
from remembot_memory.engine.change import Change
from remembot_memory.engine.job_queue import Queue
from remembot_memory.records.errors import Refused
from remembot_memory.records.protocols import Clock
from remembot_memory.records.types import State
from remembot_memory.storage import copying, rows
from remembot_memory.storage.backup_folder import Occasion
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.database import Database
from remembot_memory.storage.errors import Damaged, Unreadable
from remembot_memory.storage.file_lock import exclusive_lock
from remembot_memory.storage.migrate import VERSION_TABLE, migrate_file, revision_of, revision_of_file, upgrade
from remembot_memory.storage.postgres import Postgres
from remembot_memory.storage.postgres_driver import link_of
from remembot_memory.storage.schema import mark_keys, metadata, people, records
from remembot_memory.storage.sqlite_file import SqliteFile, blocking, file_kind

Swap = Callable[[datetime], Coroutine[None, None, Path | None]]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What the database will hold after a restore."""

    people: int
    records: int
    withheld: Withheld
    newer: int | None
    """How many of the live database's active records the backup lacks, or None if that is unknown."""
    has_settings: bool
    """Whether the live database could be read, so that settings, links and API tokens stay as they are now."""


@dataclass(frozen=True, kw_only=True)
class Restoration(Outcome):
    """A prepared restore. Nothing changes until `carry_out` is called."""

    missing_journal: Path | None
    """The journal's path, if neither a journal nor the database could say what was removed after the backup."""
    carry_out: Swap
    """Replaces the database, and returns the path of the backup made of the old one, if there was one."""


@dataclass(frozen=True, slots=True)
class _Since:
    """What is known about changes after the backup was made."""

    journal: Journal
    """A copy of the journal in the work folder, brought as far up to date as possible."""
    found: bool
    replaced: lineage.Numbers | None
    """The live database's last ids, or None unless it is a later state of the backed-up database."""


@asynccontextmanager
async def restoring(
    store: Store, path: Path, clock: Clock, earlier_keys: Sequence[str] = ()
) -> AsyncIterator[Restoration]:
    """Prepare the backup at `path` for restoring. Remembot cannot start until the block ends."""
    with exclusive_lock(store.file), copying.work_folder(store.file) as work_folder:
        try:
            ready = _unpack(store, path, SqliteFile(work_folder / store.file.path.name, store.file.key), earlier_keys)
        except Damaged as error:
            raise Refused(f"The backup {path} is damaged. Nothing was changed: try an older one.") from error
        async with (_on_server if store.url else _in_a_file)(store, ready, path, clock) as restoration:
            yield restoration


def _unpack(store: Store, path: Path, ready: SqliteFile, earlier_keys: Sequence[str]) -> SqliteFile:
    """Check the backup, and copy it to `ready` with the current key."""
    if not store.url and store.file.path.exists() and path.samefile(store.file.path):
        raise Refused(f"{path} is the database itself. `remembot restore` alone lists the backups.")
    needs_server = Refused(f"{path} is a PostgreSQL dump. Set REMEMBOT_DATABASE_URL to the database that it is for.")
    if (look := file_kind(path)) in ("empty", "foreign"):
        if not dumps.is_from_pg_dump(path):
            raise Refused(f"{path} is not a backup of Remembot's, or not a whole one. Nothing was changed.")
        if not store.url:
            raise needs_server
        return dumps.import_dump(path, ready)
    tried = [SqliteFile(path, key) for key in ((store.file.key, *earlier_keys) if look == "encrypted" else [None])]
    backup = next((file for file in tried if lineage.store_key_of(file)), tried[0])
    backup.recover()
    backup.check_key()
    if not store.url:
        _check_key(store.file, backup)
    if dumps.is_dump(backup):
        if not store.url:
            raise needs_server
        return copy_checked(backup, ready)
    if revision_of_file(backup) is None:
        raise Refused(f"{path} is empty. Nothing was changed.")
    migrate_file(copy_checked(backup, ready), backing_up=False)
    return ready


def _check_key(file: SqliteFile, backup: SqliteFile) -> None:
    """Refuse a key that does not suit the database. If it opens only the backup, the database counts as damaged."""
    look = file_kind(file.path)
    if look == "plain" or (look == "encrypted" and not backup.key):
        with suppress(Damaged):
            file.check_key()


def _changes_since(store: Store, backup: Path, key: bytes, was: lineage.Numbers) -> _Since:
    """Gather the changes made after the backup, from the journal, the live database or a newer backup."""
    ours = Journal.of(store.folder, key)
    journal = Journal(store.file.work_folder / ours.path.name, key)
    # A mirror of the folder has its journal too.
    kept = [j for j in (ours, Journal(backup.parent / ours.path.name, key)) if not j.is_damaged() and j.exists()]
    if kept:
        journal.path.touch(mode=0o600)
        shutil.copyfile(max(kept, key=lambda each: sum(each.numbers().values())).path, journal.path)
    replaced = _later_numbers(store, key, (was, journal.numbers()))
    if replaced is not None:
        with suppress(Damaged):
            journal.catch_up(store, after=0)
    if not journal.numbers():  # The first release kept no journal, but its backups have their ledgers.
        for other in (Store(each.file.as_found()) for each in store.folder.backups() if not each.is_dump):
            if _later_numbers(other, key, [was]):
                with suppress(Damaged):
                    journal.catch_up(other, after=0)
                    break
        return _Since(journal, False, replaced)
    return _Since(journal, True, replaced)


def _later_numbers(store: Store, key: bytes, earlier: Collection[lineage.Numbers]) -> lineage.Numbers | None:
    """Return a database's last ids: None if it is missing, unrelated or older, and empty if it is too damaged."""
    if not store.url and file_kind(store.file.path) == "empty":
        return None
    try:
        if not store.read(lambda db: inspect(db).has_table(mark_keys.name) and lineage.store_key(db) == key):
            return None
        now = store.read(lineage.numbers)
    except Damaged:
        return {}
    return None if any(lineage.is_behind(now, state) for state in earlier) else now


async def _prepare(
    database: Database, db: AsyncConnection, since: _Since, read: Collection[Table], clock: Clock
) -> Outcome:
    change = Change(db, clock(), Queue(database, clock))
    withheld = await bring_up_to_date(database, change, since.journal, since.replaced)
    later = later_state.records
    newer = await _count(db, later, later.c.state == State.ACTIVE, ~exists().where(records.c.id == later.c.id))
    await db.run_sync(later_state.temporary_tables.drop_all, checkfirst=False)
    return Outcome(
        people=await _count(db, people),
        records=await _count(db, records, rows.IS_ACTIVE),
        withheld=withheld,
        newer=newer if later in read else None,
        has_settings={later_state.people, later_state.accounts, later_state.web_keys, later} <= set(read),
    )


async def _count(db: AsyncConnection, table: Table, *where: ColumnElement[bool]) -> int:
    return (await db.execute(select(func.count()).select_from(table).where(*where))).scalar_one()


def _ready(store: Store, since: _Since, outcome: Outcome, swap: Swap) -> Restoration:
    journal = Journal.of(store.folder, since.journal.key)

    async def carry_out(now: datetime) -> Path | None:
        with copying.explaining(store.file.path):
            if since.journal.exists():  # Saved first: it may have entries from the replaced database.
                store.folder.create()
                copying.remove_side_files(SqliteFile(journal.path))
                copy_checked(SqliteFile(since.journal.path), SqliteFile(journal.path))
            kept = await swap(now)
            if kept and since.replaced is not None:
                journal.mark_clean(kept, journal.latest_erasure())
        return kept

    return Restoration(**vars(outcome), missing_journal=None if since.found else journal.path, carry_out=carry_out)


@asynccontextmanager
async def _in_a_file(store: Store, ready: SqliteFile, backup: Path, clock: Clock) -> AsyncIterator[Restoration]:
    since = _changes_since(store, backup, Store(ready).read(lineage.store_key), Store(ready).read(lineage.numbers))
    read = later_state.copy_from_file(ready, None if since.replaced is None else store.file)
    async with open_database(ready.path, ready.key) as database, database.write() as db:
        outcome = await _prepare(database, db, since, read, clock)
    # Written afresh, or the words that were just taken out would still be in its bytes.
    clean = copy_checked(ready, SqliteFile(ready.beside("-clean"), ready.key))
    copying.remove(ready)

    async def swap(now: datetime) -> Path | None:
        file = store.file
        kept = _keep(file, store.place_for(now, Occasion.RESTORE)) if file_kind(file.path) != "empty" else None
        copying.remove_side_files(file)
        copying.put_in_place(clean.path, file.path.resolve())
        return kept

    yield _ready(store, since, outcome, swap)


def _keep(file: SqliteFile, kept: SqliteFile) -> Path:
    """Back up the database that is about to be replaced, even if it is damaged."""
    with suppress(Damaged):
        copying.checkpoint_wal(file)
        return copy_checked(file, kept).path
    # Byte for byte, since a damaged file can be copied in no other way.
    copying.need_room(kept.path.parent, copying.size_of(file))
    for source, place in ((file.beside("-wal"), kept.beside("-wal")), (file.path, kept.path)):
        if source.exists():
            with copying.replacing(place) as draft:
                shutil.copyfile(source, draft)
    return kept.path


@asynccontextmanager
async def _on_server(store: Store, ready: SqliteFile, backup: Path, clock: Clock) -> AsyncIterator[Restoration]:
    """Prepare a restore on PostgreSQL, in one transaction. Temporary tables keep erased text out of the real ones."""
    assert store.url
    server = Postgres(store.url.partition("://")[2])
    try:
        async with server.write() as db:
            await server.lock_exclusively(db)
            if in_use := await db.run_sync(_has_our_tables, store.name):
                dumps.need_tool()
            schema = await dumps.use_temporary_tables(db)
            await _load(db, ready, backup)
            key, was = await db.run_sync(lineage.store_key), await db.run_sync(lineage.numbers)
            since = await asyncio.to_thread(_changes_since, store, backup, key, was)
            read = await db.run_sync(later_state.copy_from_server, None if since.replaced is None else schema)
            outcome = await _prepare(server, db, since, read, clock)

            async def swap(now: datetime) -> Path | None:
                kept = store.place_for(now, Occasion.RESTORE) if in_use else None
                if kept:
                    await asyncio.to_thread(dumps.dump, store, kept)
                await db.run_sync(_replace_tables, schema)
                await link_of(db).at_once("COMMIT")
                return kept.path if kept else None

            yield _ready(store, since, outcome, swap)
    finally:
        await server.close()


def _has_our_tables(db: Connection, name: str) -> bool:
    """Whether Remembot's tables exist. A newer schema counts, to allow a downgrade. Foreign tables are refused."""
    with suppress(Unreadable):
        return revision_of(db, name) is not None
    return True


async def _load(db: AsyncConnection, ready: SqliteFile, backup: Path) -> None:
    if dumps.is_dump(ready):
        try:
            await dumps.load(db, ready, str(backup))
        except Damaged as error:
            raise Refused(f"{error} Nothing was changed: try an older one.") from error
        await db.run_sync(upgrade)
        return
    await db.run_sync(upgrade)
    await db.execute(delete(mark_keys))
    with blocking(ready, read_only=True) as source:
        await copy_tables(source, db)


def _replace_tables(db: Connection, schema: str) -> None:
    numbers = lineage.numbers(db)
    db.execute(text(f"DROP TABLE pg_temp.{VERSION_TABLE}"))
    db.execute(text(f"DROP TABLE IF EXISTS {', '.join(f'{schema}.{n}' for n in (*metadata.tables, VERSION_TABLE))}"))
    db.execute(text(f"SET LOCAL search_path = {schema}, pg_temp"))
    upgrade(db)
    db.execute(delete(mark_keys))
    for table in metadata.sorted_tables:
        names = ", ".join(f'"{column.name}"' for column in table.c)
        db.execute(text(f"INSERT INTO {schema}.{table.name} ({names}) SELECT {names} FROM pg_temp.{table.name}"))
    lineage.advance_ids(db, numbers)
    db.execute(text(f"ANALYZE {', '.join(metadata.tables)}"))
