"""PostgreSQL backups: the script that pg_dump writes, stored in compressed pieces inside a SQLite file.

That way the key encrypts it like any other backup, and one table's rows can be replaced. The script is never run: its
rows are loaded with COPY into temporary tables, which the server neither logs nor shows to anyone else.
"""

import os
import re
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection
from threading import Event

from sqlalchemy import delete, func, inspect, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.backups import lineage
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.copying import drafting
from remembot_memory.storage.errors import Damaged
from remembot_memory.storage.migrate import VERSION_TABLE, check_revision, upgrade
from remembot_memory.storage.postgres import for_libpq
from remembot_memory.storage.postgres_driver import link_of
from remembot_memory.storage.schema import mark_keys, metadata
from remembot_memory.storage.sqlite_file import SqliteFile

CUSTOM_HEADER, SCRIPT_HEADER = b"PGDMP", b"--\n-- PostgreSQL database dump"
_COMPLETE = b"-- PostgreSQL database dump complete"
_COPY = re.compile(rb"COPY (?P<schema>.+)\.(?P<table>\w+) \((?P<columns>.*)\) FROM stdin;\n")
_END_OF_ROWS = b"\\.\n"
_SETVAL = re.compile(rb"setval\('.*\.(\w+)_id_seq', (\d+), true")
_TABLES = (
    "CREATE TABLE dump (section INTEGER NOT NULL, copy BLOB, piece BLOB NOT NULL)",
    "CREATE TABLE mark_keys (id INTEGER PRIMARY KEY, key BLOB NOT NULL)",
)


@dataclass(frozen=True, slots=True)
class _Rows:
    section: int
    copy: bytes
    columns: Sequence[str]


def need_tool(name: str = "pg_dump") -> str:
    """Return the path of a PostgreSQL client tool, or raise if it is not installed."""
    if (path := shutil.which(name)) is None:
        raise StorageError(
            f"{name} is not installed, or not on the PATH. Install PostgreSQL's client tools, at least as new as the "
            "server (on Debian and Ubuntu, the package postgresql-client)."
        )
    return path


def check_version(server: int) -> None:
    """Raise if pg_dump is of an older major version than the server, which it would refuse to dump."""
    said = subprocess.run([need_tool(), "--version"], capture_output=True, text=True, errors="replace").stdout
    if (ours := re.search(r"\d+", said)) and int(ours[0]) < server:
        raise StorageError(f"pg_dump is of PostgreSQL {ours[0]}, and the server of {server}. Install its client tools.")


def is_from_pg_dump(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).replace(b"\r", b"").startswith((CUSTOM_HEADER, SCRIPT_HEADER))


def is_dump(file: SqliteFile) -> bool:
    """Whether a backup holds a PostgreSQL dump, as opposed to a copy of a SQLite database."""
    with file.connected(read_only=True) as db:
        return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'dump'").fetchall())


def dump(store: Store, target: SqliteFile, stop: Event | None = None) -> SqliteFile:
    """Run pg_dump, and store its output in `target`."""
    assert store.url
    program, (url, password) = need_tool(), for_libpq(store.url)
    schema = store.read(lambda db: db.scalar(select(func.quote_ident(func.current_schema()))))
    options = [f"--schema={schema}", "--encoding=UTF8", "--no-owner", "--no-privileges", "--no-password"]
    # Any user of the machine can read a command line, so the password goes in the environment.
    environment = {"PGPASSWORD": password} if password else {}
    with drafting(target, stop=stop) as draft, _running([program, *options, f"--dbname={url}"], environment) as script:
        _pack(script, draft, stop)
    return target


def import_dump(path: Path, target: SqliteFile) -> SqliteFile:
    """Convert a dump that the operator made with pg_dump, as a script or in its custom format, into a backup."""
    with drafting(target) as draft, path.open("rb") as file:
        if file.peek().startswith(CUSTOM_HEADER):
            with _running([need_tool("pg_restore"), "--file=-", str(path.absolute())], {}) as script:
                _pack(script, draft)
        else:
            _pack(file, draft)
    return target


@contextmanager
def _running(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Iterable[bytes]]:
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints, env={**os.environ, **environment}) as tool,
    ):

        def output() -> Iterator[bytes]:
            yield from tool.stdout or ()
            if tool.wait():
                complaints.seek(0)
                why = " ".join(complaints.read().decode(errors="replace").splitlines()[:2])
                raise StorageError(f"{Path(command[0]).name} failed, and said: {why or 'nothing'}")

        try:
            yield output()
        finally:
            tool.kill()


def _pack(script: Iterable[bytes], file: SqliteFile, stop: Event | None = None) -> None:
    with file.connected() as db:
        db.execute("BEGIN")
        for table in _TABLES:
            db.execute(table)
        for section, (copy, lines) in enumerate(groupby(_with_their_copy(script), key=lambda pair: pair[0])):
            piece = bytearray()
            for _, line in lines:
                piece += line
                if len(piece) > copying.MB:
                    if stop and stop.is_set():
                        raise StorageError("The dump was interrupted.")
                    copying.need_room(file.path.parent, len(piece))
                    _add(db, section, copy, piece)
                    piece.clear()
            _add(db, section, copy, piece)
        if (rows := _sections(db).get(mark_keys.name)) and (found := b"".join(_pieces(db, rows.section))):
            key = found.split()[rows.columns.index("key")].lstrip(b"\\x")
            db.execute("INSERT INTO mark_keys VALUES (1, ?)", [bytes.fromhex(key.decode())])
        db.execute("COMMIT")


def _with_their_copy(script: Iterable[bytes]) -> Iterator[tuple[bytes | None, bytes]]:
    """Yield each line of the script with the COPY statement that it belongs to, or with None outside a table."""
    copy, complete = None, False
    for line in script:
        if line.endswith(b"\r\n"):  # From Windows. A row's own carriage returns are escaped.
            line = line[:-2] + b"\n"
        if copy is None and _COPY.fullmatch(line):
            copy, line = line, b""
        elif line == _END_OF_ROWS:
            copy, line = None, b""
        complete |= copy is None and line.startswith(_COMPLETE)
        yield copy, line
    if not complete:
        raise Damaged("The dump stops short of its end.")


def _add(db: Connection, section: int, copy: bytes | None, piece: bytes | bytearray) -> None:
    db.execute("INSERT INTO dump VALUES (?, ?, ?)", (section, copy, zlib.compress(piece, 1)))


def _pieces(db: Connection, section: int) -> Iterator[bytes]:
    for (piece,) in db.execute("SELECT piece FROM dump WHERE section = ? ORDER BY rowid", [section]):
        try:
            yield zlib.decompress(piece)
        except zlib.error as error:
            raise Damaged(f"The dump is damaged: {error}.") from error


def _sections(db: Connection) -> dict[str, _Rows]:
    """Return where the dump has the rows of each of Remembot's tables."""
    listed = db.execute("SELECT DISTINCT section, copy FROM dump WHERE copy IS NOT NULL")
    found = [(section, named) for section, copy in listed if (named := _COPY.fullmatch(copy))]
    schemas = [named["schema"] for _, named in found if named["table"].decode() == VERSION_TABLE]
    if len(schemas) != 1:
        raise Refused("That dump does not hold exactly one Remembot. Make it with `pg_dump --schema=NAME`.")
    return {
        named["table"].decode(): _Rows(section, named[0], named["columns"].decode().replace('"', "").split(", "))
        for section, named in found
        if named["schema"] in schemas
    }


async def use_temporary_tables(db: AsyncConnection) -> str:
    """Make table names mean temporary tables until the transaction ends. Returns the real schema's quoted name."""
    schema: str = (await db.execute(select(func.quote_ident(func.current_schema())))).scalar_one()
    await db.execute(text("SET LOCAL search_path = pg_temp"))
    return schema


async def load(db: AsyncConnection, file: SqliteFile, name: str) -> None:
    """Load a dump into temporary tables, at the schema revision that it was made with."""
    import asyncpg

    async def rows_of(section: int) -> AsyncIterator[bytes]:
        for piece in _pieces(source, section):
            yield piece

    with file.connected(read_only=True) as source:
        sections = _sections(source)
        revision = b"".join(_pieces(source, sections[VERSION_TABLE].section)).decode().strip()
        await db.run_sync(upgrade, check_revision(revision, name))
        await db.execute(delete(mark_keys))
        driver = link_of(db).connection
        for table in await _tables(db):
            if (rows := sections.get(table)) is None:
                raise Damaged(f"The dump {name} lacks the table {table}.")
            try:
                await driver.copy_to_table(table, source=rows_of(rows.section), columns=rows.columns)
            except (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError):
                raise Damaged(f"The dump {name} has rows of {table} that do not fit.") from None
            await db.execute(text(f"ANALYZE {table}"))
        between = [section for (section,) in source.execute("SELECT DISTINCT section FROM dump WHERE copy IS NULL")]
        script = b"".join(piece for section in between for piece in _pieces(source, section))
    dumped = {name.decode(): int(last) for name, last in _SETVAL.findall(script)}
    # `save` may have added rows with higher ids than the dump's sequences.
    await db.run_sync(lineage.advance_ids, dumped, await db.run_sync(lineage.committed_numbers))


async def save(db: AsyncConnection, file: SqliteFile) -> None:
    """Write the rows of the temporary tables back into the dump that they were loaded from."""

    async def keep(piece: bytes) -> None:
        _add(target, rows.section, rows.copy, piece)

    with file.connected() as target:
        sections, driver = _sections(target), link_of(db).connection
        target.execute("BEGIN IMMEDIATE")
        for table in await _tables(db):
            rows = sections[table]
            target.execute("DELETE FROM dump WHERE section = ?", [rows.section])
            await keep(b"")  # An empty table keeps its section.
            await driver.copy_from_table(table, output=keep, columns=rows.columns)
        target.execute("COMMIT")


async def _tables(db: AsyncConnection) -> list[str]:
    """Return the names of the temporary tables, parents before children."""
    made = await db.run_sync(lambda sync: inspect(sync).get_temp_table_names())
    return [table.name for table in metadata.sorted_tables if table.name in made]
