"""Telling whether two databases are copies of the same one, and which is newer."""

from collections.abc import Mapping

from sqlalchemy import Connection, func, select, text

from remembot_memory.backups.store import Store
from remembot_memory.records.errors import StorageError
from remembot_memory.storage.schema import mark_keys, metadata
from remembot_memory.storage.sqlite_file import SqliteFile

Numbers = Mapping[str, int]
"""For each table, the last id that it ever gave out, which may have been erased since."""

NUMBERED = [table.name for table in metadata.sorted_tables if table.dialect_options["sqlite"]["autoincrement"]]
_ON_SQLITE = text("SELECT name, seq FROM sqlite_sequence")
_ON_POSTGRES = text(
    "SELECT replace(sequencename, '_id_seq', ''), coalesce(last_value, 0) FROM pg_sequences "
    "WHERE schemaname = current_schema()"
)


def store_key(db: Connection) -> bytes:
    """Return the random key that identifies a database. Every copy of the database has the same one."""
    return bytes(db.execute(select(mark_keys.c.key)).scalar_one())


def store_key_of(file: SqliteFile) -> bytes | None:
    """Return the key that identifies the database in a file, or None if the file cannot be read."""
    try:
        return Store(file).read(store_key)
    except StorageError:
        return None


def numbers(db: Connection) -> Numbers:
    """Return the last id that each table gave out."""
    found = db.execute(_ON_SQLITE if db.dialect.name == "sqlite" else _ON_POSTGRES)
    return {name: last for name, last in found if name in NUMBERED}


def committed_numbers(db: Connection) -> Numbers:
    """Like `numbers`, but without the ids of uncommitted PostgreSQL writes, which a server crash can take back."""
    if db.dialect.name == "sqlite":
        return numbers(db)
    return {name: db.scalar(select(func.max(metadata.tables[name].c.id))) or 0 for name in numbers(db)}


def is_behind(one: Numbers, other: Numbers) -> bool:
    """Whether `one` is from an older state of the database than `other`."""
    return any(one.get(name, 0) < other.get(name, 0) for name in ("people", "records", "ledger"))


def advance_ids(db: Connection, *states: Numbers, skip: int = 0) -> None:
    """Move each table's next id past all of `states`. A reused id would match a journal entry to the wrong row."""
    states = (numbers(db), *states)
    for name in NUMBERED:
        if not (last := skip + max(state.get(name, 0) for state in states)):
            continue
        if db.dialect.name == "sqlite":
            db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (name,))
            db.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
        else:
            db.execute(select(func.setval(func.pg_get_serial_sequence(name, "id"), last)))
