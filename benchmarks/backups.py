"""How long backing up, erasing, restoring and moving take: `uv run python benchmarks/backups.py [URL]`.

URL, if given, is an empty PostgreSQL database, which is left filled.
"""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import insert, select

from remembot_memory import Memory
from remembot_memory.admin import Maintenance
from remembot_memory.backups.backups import back_up
from remembot_memory.backups.clean import clean
from remembot_memory.backups.encrypt import encrypt
from remembot_memory.backups.journal import current_journal
from remembot_memory.backups.moving import move
from remembot_memory.backups.restore import restoring
from remembot_memory.backups.store import Store
from remembot_memory.engine.engine import Engine
from remembot_memory.records.protocols import Policy, system_clock
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import records
from remembot_memory.storage.sqlite_file import SqliteFile, blocking, new_key

PEOPLE, RECORDS_EACH, VECTOR_BYTES = 200, 1_000, 384


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.1f} s", flush=True)


async def fill(file: SqliteFile) -> None:
    async with Memory.open(file.path, embedder=None) as memory:
        for person in range(PEOPLE):
            await memory.view(f"telegram:{person}").log("We moved the zebrafish to the big tank by the window today")
    with blocking(file) as db:
        db.exec_driver_sql("BEGIN")
        for row in db.execute(select(records)).mappings().all():
            more = [{**row, "id": None, "vectors": os.urandom(VECTOR_BYTES)} for _ in range(RECORDS_EACH - 1)]
            db.execute(insert(records), more)
        db.commit()


async def measure(folder: Path, url: str | None) -> None:
    await fill(plain := SqliteFile(folder / "remembot.db"))
    print(f"{PEOPLE * RECORDS_EACH:,} records in {plain.path.stat().st_size / 2**20:.0f} MB")
    with timed("encrypt"):
        encrypt(file := SqliteFile(plain.path, new_key()))
    await measure_store(Store(file), "SQLite", "telegram:0")
    if url:
        with timed("move"):
            await move(file, Store(file, url), system_clock(), lambda: None)
        shutil.rmtree(Store(file).folder.path)
        await measure_store(Store(file, url), "PostgreSQL", "telegram:1")


async def measure_store(store: Store, name: str, leaving: str) -> None:
    with timed(f"{name}: backup"):
        backup = await asyncio.to_thread(back_up, store, system_clock())
    async with open_database(store.url or store.file.path, store.file.key) as database:
        await Maintenance(Engine(database, system_clock, Policy(), None, None)).erase(leaving)
    with timed(f"{name}: erase from one backup"):
        await asyncio.to_thread(lambda: clean(store, current_journal(store), system_clock()))
    with timed(f"{name}: restore"):
        async with restoring(store, backup, system_clock) as restoration:
            await restoration.carry_out(system_clock())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as unsaved_turns:
        asyncio.run(measure(Path(unsaved_turns), sys.argv[1] if sys.argv[1:] else None))
