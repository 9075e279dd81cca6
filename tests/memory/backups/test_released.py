"""Databases as released versions wrote them. When one fails here, fix the migration and not the file."""

import json
import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from remembot_memory.storage.migrate import REVISIONS, VERSION_TABLE, migrate_file
from remembot_memory.storage.schema import metadata
from remembot_memory.storage.sqlite_file import SqliteFile, blocking
from tests.memory.backups.stores import KEY, RELEASED, Kept, all_rows, sql

FILES = sorted(RELEASED.glob("*.db"))


@pytest.fixture(params=FILES, ids=[path.stem for path in FILES])
def released(request, tmp_path):
    path = Path(shutil.copy(request.param, tmp_path / "remembot.db"))
    return SqliteFile(path, KEY if "encrypted" in request.param.name else None)


def test_the_newest_schema_has_its_fixtures():
    assert {f"{REVISIONS[-1]}.db", f"{REVISIONS[-1]}-encrypted.db"} <= {path.name for path in FILES}, "Run build.py"


def test_every_row_of_every_table_outlasts_the_upgrade(released):
    tables = [name for (name,) in sql(released, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {name: sql(released, f"SELECT name FROM pragma_table_info('{name}')") for name in tables}
    queries = [
        f"SELECT {', '.join(f'[{column}]' for (column,) in columns[name])} FROM {name}"
        for name in tables
        if name != VERSION_TABLE
    ]
    before = {query: set(sql(released, query)) for query in queries}
    assert all(before.values())

    migrate_file(released)

    assert [query for query in queries if not before[query] <= set(sql(released, query))] == []
    assert sql(released, "PRAGMA integrity_check") == [("ok",)]
    assert all_rows(released)["records"]
    with blocking(released) as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"version_table": VERSION_TABLE}), metadata) == []


@pytest.mark.parametrize("released", [path for path in FILES if "encrypted" in path.name], indirect=True)
async def test_its_people_carry_on_where_they_left_off(released, clock):
    clock.advance(minutes=10)
    bot = Kept(released.path, clock, key=released.key)
    bot.message_ids = iter(range(10_000, 11_000))
    async with bot:
        await bot.app.pipeline.drain()
        ana, ben = bot.stranger("discord:ana"), bot.stranger("telegram:ben")

        assert "I was waiting in the inbox" in bot.sent[0].text
        assert "zebrafish" in (await ben.say("/recall which model organism?")).text
        assert "water the ferns" in (await ben.say("/remind")).text
        assert "kayak" in (await ben.say("/undo")).text
        assert "Be very brief" in (await ana.say("/instructions")).text
        assert "erased" in (await ana.say("/ledger")).text
        assert await bot.app.services.access.operators() == [ana.account]
        exported = json.dumps(await bot.app.services.view(ana.who).export())
        assert [word for word in ("peanuts", "Lisbon", "Berlin", "deploy", "garden") if word not in exported] == []
        await bot.jobs(days=1)
        assert not bot.failed_jobs
