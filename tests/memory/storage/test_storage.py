import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import CheckConstraint, func, insert, inspect, select, text

from remembot_memory.records.errors import StorageError
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.migrate import VERSION_TABLE
from remembot_memory.storage.schema import grants, metadata, records


def grant(name):
    return insert(grants).values(id=name, standing="allowed")


async def granted(database):
    async with database.read() as db:
        return set(await db.scalars(select(grants.c.id)))


async def test_the_migrated_schema_equals_the_declared_one(database):
    def compare(db):
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        checks = {check["name"] for check in inspect(db).get_check_constraints("records")}
        return compare_metadata(context, metadata), checks

    async with database.read() as db:
        differences, checks = await db.run_sync(compare)
    assert differences == []
    assert checks == {c.name for c in records.constraints if isinstance(c, CheckConstraint)}


async def test_a_newer_schema_is_refused(location):
    async with open_database(location) as database, database.write() as db:
        await db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StorageError, match="Upgrade Remembot"):
        async with open_database(location):
            pass


async def test_another_programs_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as other:
        other.execute("CREATE TABLE orders (id)")
    with pytest.raises(StorageError, match="another program"):
        async with open_database(tmp_path / "shop.db"):
            pass


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database " * 100)
    with pytest.raises(StorageError, match=r"notes\.txt.*not a database"):
        async with open_database(notes):
            pass
    assert notes.read_text() == "not a database " * 100


async def test_an_unreachable_server_is_reported_without_its_password(unused_tcp_port):
    with pytest.raises(StorageError, match="Cannot connect") as failure:
        async with open_database(f"postgresql://ana:hunter2@127.0.0.1:{unused_tcp_port}/memory"):
            pass
    assert "hunter2" not in str(failure.value)


async def test_only_their_owner_can_read_the_files(tmp_path):
    async with open_database(tmp_path / "data" / "memory.db"):
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "data").iterdir()}
    assert modes == dict.fromkeys(["memory.db", "memory.db-wal", "memory.db-shm", "memory.db-lock"], 0o600)


async def test_a_cancelled_write_leaves_nothing_for_the_next_one_to_commit(database):
    halfway = asyncio.Event()

    async def interrupted():
        async with database.write() as db:
            await db.execute(grant("half"))
            halfway.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(interrupted())
    await halfway.wait()
    task.cancel()
    async with database.write() as db:
        await db.execute(grant("whole"))
    await asyncio.gather(task, return_exceptions=True)
    assert await granted(database) == {"whole"}


async def test_a_read_sees_one_moment(database):
    count = select(func.count()).select_from(grants)
    async with database.read() as reader:
        before = await reader.scalar(count)
        async with database.write() as db:
            await db.execute(grant("later"))
        assert await reader.scalar(count) == before == 0
    assert await granted(database) == {"later"}
