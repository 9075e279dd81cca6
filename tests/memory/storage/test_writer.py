"""SQLite's shared commits, and the statements that run on the event loop."""

import asyncio
import gc
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Insert, insert
from sqlalchemy.dialects import sqlite

import remembot.app.app  # noqa: F401 - importing a module prepares its statements
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import grants, metadata
from remembot_memory.storage.sqlite_driver import Link


@pytest.fixture
async def database(sqlite_file):
    async with open_database(sqlite_file) as database:
        yield database


def on_disk(path):
    with closing(sqlite3.connect(path)) as db:
        return {name for (name,) in db.execute("SELECT id FROM grants")}


async def grant(database, name, then=None):
    async with database.write() as db:
        await db.execute(insert(grants).values(id=name, standing="allowed"))
        if then:
            await then()


async def test_writes_that_queue_up_share_a_commit_and_each_ends_only_once_it_is_on_disk(
    database, sqlite_file, monkeypatch
):
    waited_for, patiently = [], Link.patiently
    monkeypatch.setattr(Link, "patiently", lambda link, sql: waited_for.append(sql) or patiently(link, sql))

    async def grant_and_look(name):
        await grant(database, name)
        return name in on_disk(sqlite_file)

    assert all(await asyncio.gather(*(grant_and_look(f"person {number}") for number in range(20))))
    assert waited_for == ["COMMIT"]


@pytest.mark.parametrize("place", [0, 1, 2])
async def test_a_write_that_fails_takes_only_itself_out_of_a_shared_commit(database, sqlite_file, place):
    async def fail():
        raise LookupError

    names = ["ana", "ben", "cem"]
    writes = [grant(database, name, fail if name == names[place] else None) for name in names]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)

    assert [outcome is not None for outcome in outcomes] == [name == names[place] for name in names]
    assert on_disk(sqlite_file) == set(names) - {names[place]}


async def test_a_write_that_is_cancelled_takes_only_itself_out_of_a_shared_commit(database, sqlite_file):
    stuck = asyncio.Event()

    async def hang():
        stuck.set()
        await asyncio.Future()

    writes = [asyncio.create_task(grant(database, *each)) for each in (["ana"], ["ben", hang], ["cem"])]
    await stuck.wait()
    writes[1].cancel()
    await asyncio.gather(writes[0], writes[2])

    assert on_disk(sqlite_file) == {"ana", "cem"}


def test_no_prepared_statement_reads_a_whole_table(sqlite_file):
    gc.unfreeze()  # Frozen objects are not listed.
    prepared = [each.statement for each in gc.get_objects() if type(each) is Prepared]
    gc.freeze()
    whole_tables = tuple(f"SCAN {name}" for name in metadata.tables)
    with closing(sqlite3.connect(sqlite_file)) as db:
        for statement in (each for each in prepared if not isinstance(each, Insert)):
            compiled = statement.compile(dialect=sqlite.dialect())
            plan = db.execute(f"EXPLAIN QUERY PLAN {compiled}", ["[]"] * len(compiled.positiontup)).fetchall()
            assert not [step for *_, step in plan if step.startswith(whole_tables)], str(compiled)
    assert len(prepared) > 20
