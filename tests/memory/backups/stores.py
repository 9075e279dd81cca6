"""A bot on a SQLite file, with what an operator and a failing disk can do to that file."""

import re
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sqlalchemy import select, text

from remembot.app.backups import store_of
from remembot.settings.schema import Settings
from remembot.state.access import AccessLevel
from remembot_memory.backups.backups import back_up
from remembot_memory.backups.restore import restoring
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.migrate import VERSION_TABLE
from remembot_memory.storage.schema import metadata
from remembot_memory.storage.sqlite_file import PAGE_BYTES, SqliteFile, blocking
from tests.chat import Chat

KEY, OTHER_KEY = "5e" * 32, "07" * 32
RELEASED = Path(__file__).parent / "released"


class Kept(Chat):
    def __init__(self, path, clock, model=None, key=None, **settings):
        super().__init__(path, clock, model, embedder="none", database_key=key, **settings)
        store = store_of(Settings(**self.settings))
        self.file, self._url = store.file, store.url

    @property
    def store(self):
        return Store(self.file, self._url)

    def back_up(self, to=None):
        return aside(back_up, self.store, self.clock(), to)

    def rows(self):
        return aside(self.store.read, _every_row)

    def words(self):
        return words_in(self.file) if self.store.url is None else repr(self.rows()).lower()

    def sql(self, statement):
        aside(self.store.write, lambda db: db.execute(text(statement)))

    def lose_database(self):
        """While it is stopped."""
        if self.store.url:
            self.sql(f"DROP TABLE {', '.join(metadata.tables)}, {VERSION_TABLE}")
        else:
            copying.remove(self.file)

    def holding(self, word):
        """The files of the backups folder that have it in their bytes, or in what the key opens."""
        found = (SqliteFile(path, self.file.key).as_found() for path in sorted(self.store.folder.path.iterdir()))
        return [file.path.name for file in found if word.lower().encode() in _contents(file).lower()]

    @asynccontextmanager
    async def stopped(self):
        await self.__aexit__()
        try:
            yield self.file
        finally:
            await self.__aenter__()

    async def restore(self, backup, after=lambda file: None):
        """`after` is what happens to the file first."""
        async with self.stopped():
            after(self.file)
            async with restoring(self.store, backup, self.clock) as restoration:
                self.replaced = await restoration.carry_out(self.clock())
        return restoration

    async def operator(self, account):
        await self.app.services.access.grant(account, AccessLevel.OPERATOR)
        return await self.person(account)


def aside(work, *arguments):
    """What reaches PostgreSQL from a thread starts an event loop of its own."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(work, *arguments).result()


def all_rows(file):
    with blocking(file, read_only=True) as db:
        return _every_row(db)


def _every_row(db):
    return {name: db.execute(select(t).order_by(*t.primary_key)).all() for name, t in metadata.tables.items()}


def _contents(file):
    found = file.path.read_bytes()
    with suppress(StorageError), file.connected(read_only=True) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = db.execute(f"SELECT * FROM {table}").fetchall()
            found += b"".join(zlib.decompress(row[-1]) for row in rows) if table == "dump" else repr(rows).encode()
    return found


def words_in(file):
    """All that a reader with the key could find in its rows, and anyone in its bytes."""
    return (repr(all_rows(file)) + file.path.read_bytes().decode("latin-1")).lower()


def snapshot(folder):
    """Of every file that holds people's data."""
    found = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", ".journal")))
    return {str(path.relative_to(folder)): data for path in found if (data := path.read_bytes())}


def sql(file, *statements):
    with file.connected() as db:
        return [db.execute(statement).fetchall() for statement in statements][-1]


def ruin(file, table=None):
    """Overwrite a table's first page, or with none the file's."""
    [(page,)] = sql(file, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'") if table else [(1,)]
    with file.path.open("r+b") as damaged:
        damaged.seek((page - 1) * PAGE_BYTES)
        damaged.write(b"\xaa" * PAGE_BYTES)


def copy_of(file, path):
    return SqliteFile(Path(shutil.copy(file.path, path)), file.key)


async def knows(person):
    return (await person.say("/memories")).text.lower()


async def erase(person):
    await person.say("/erase")
    said = (await person.say("/confirm")).text
    assert "is erased" in said
    return said


async def link(first, second):
    await second.say(re.search(r"/link [\w-]+", (await first.say("/link")).text)[0])
    await first.say("/confirm")
    assert first.account in (await second.say("/settings")).text
