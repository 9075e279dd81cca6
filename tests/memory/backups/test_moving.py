import shutil

import pytest
from sqlalchemy import select, update

from remembot_memory.backups import moving
from remembot_memory.backups.store import Store
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.records.protocols import system_clock
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.migrate import REVISIONS
from remembot_memory.storage.schema import metadata, people
from remembot_memory.storage.sqlite_file import SqliteFile
from tests.memory.backups.stores import KEY, RELEASED, Kept, all_rows, sql

pytestmark = pytest.mark.parametrize("location", ["postgres"], indirect=True)


@pytest.fixture
def source(tmp_path):
    return SqliteFile(shutil.copy(RELEASED / f"{REVISIONS[-1]}-encrypted.db", tmp_path / "remembot.db"), KEY)


async def move(file, url):
    return await moving.move(file, Store(file, url), system_clock(), lambda: None)


async def rows_at(url):
    async with open_database(url) as database, database.read() as db:
        return {name: (await db.execute(select(table))).all() for name, table in metadata.tables.items()}


async def test_every_row_moves_and_the_bot_carries_on_with_numbers_never_used(source, location, clock, monkeypatch):
    monkeypatch.setattr(moving, "ROWS_AT_ONCE", 20)
    sql(source, "UPDATE sqlite_sequence SET seq = 5000 WHERE name = 'records'")
    before = all_rows(source)

    moved = await move(source, location)

    assert moved == {name: len(rows) for name, rows in before.items()}
    for name, rows in (await rows_at(location)).items():
        assert sorted(map(repr, rows)) == sorted(map(repr, before[name])), name
    [retired] = Store(source).folder.backups()
    assert all_rows(retired.file) == before
    assert not source.path.exists()
    clock.advance(hours=1)
    bot = Kept(location, clock)
    bot.message_ids = iter(range(10_000, 11_000))
    async with bot:
        await bot.app.pipeline.drain()
        assert "`#5001` I was waiting in the inbox" in bot.sent[0].text
        assert "zebrafish" in (await bot.stranger("telegram:ben").say("/recall model organism")).text
        assert await (await bot.person("discord:new")).remember("I like figs")
    with pytest.raises(Refused, match="is not empty"):
        await move(retired.file, location)


async def test_a_move_that_fails_leaves_the_target_empty(source, location, monkeypatch):
    async def with_a_changed_row(source, db):
        await link_successors(source, db)
        await db.execute(update(people).values(zone="Mars"))

    link_successors = moving._link_successors
    async with open_database(source.path, KEY):
        with pytest.raises(StorageError, match="Remembot is running"):
            await move(source, location)
    monkeypatch.setattr(moving, "_link_successors", with_a_changed_row)
    with pytest.raises(StorageError, match="people read back differently"):
        await move(source, location)
    sql(source, "UPDATE records SET text = 'secret' || char(0) WHERE type = 'skill'")
    with pytest.raises(StorageError, match="did not take the table records") as refusal:
        await move(source, location)

    assert "secret" not in str(refusal.value)
    assert [name for name, rows in (await rows_at(location)).items() if rows] == ["mark_keys"]
