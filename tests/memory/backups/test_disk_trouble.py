"""What the person in chat and the operator are told. The channel is one that never sends an event twice."""

import asyncio
from contextlib import closing

import pytest

from remembot.pipeline.outages import HELD_UP, OutageAwareCore
from remembot_memory.records.errors import StorageError
from remembot_memory.storage import sqlite, sqlite_file
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.sqlite_driver import driver_of
from tests.memory.backups.stores import KEY, all_rows, ruin, sql


@pytest.fixture
async def line(bot):
    await bot.operator("discord:op")
    (channel := bot.channels["discord"]).redelivers = False
    with closing(OutageAwareCore(channel, bot.app.pipeline, bot.app.services, bot.app.alert_operators)) as line:
        yield line


async def hears(bot, account, words):
    async with asyncio.timeout(30):
        while True:
            for sent in bot.sent:
                if sent.account == account and words in sent.text:
                    return sent.text
            await asyncio.sleep(0.01)


async def limit_pages(bot, most):
    async with bot.app._engine.database.write() as db:
        await driver_of(db).at_once(f"PRAGMA max_page_count = {most}")


async def test_on_a_full_disk_a_message_waits_and_is_answered_once_there_is_room(bot, line):
    ana = await bot.person("discord:ana")
    await limit_pages(bot, 1)

    await line.receive(ana.event("I like figs. " * 500))

    await hears(bot, ana.account, HELD_UP)
    assert "disk is full: free some space" in await hears(bot, "discord:op", "cannot be stored")
    await limit_pages(bot, 100_000)
    await hears(bot, ana.account, "notebook")
    assert [row.type for row in all_rows(bot.file)["records"]].count("turn") == 1
    assert sql(bot.file, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("table", ["people", "buttons", "inbox"])
async def test_an_erasure_that_meets_a_full_disk_says_that_nothing_was_erased(bot, table):
    """The disk fills at the erasure itself, or at one of the writes before it."""
    ana = await bot.person("discord:ana")
    await ana.remember("I like figs")
    await ana.say("/erase")
    write = "UPDATE OF event" if table == "inbox" else "DELETE"
    only = "WHEN NEW.event IS NOT NULL" if table == "inbox" else ""
    bot.sql("CREATE TABLE ballast (weight)")
    bot.sql(
        f"CREATE TRIGGER fill BEFORE {write} ON {table} {only} BEGIN INSERT INTO ballast VALUES (zeroblob(9e6)); END"
    )
    await limit_pages(bot, 1_000)

    assert "nothing was erased" in (await ana.say("/confirm")).text
    assert [row.text for row in bot.rows()["records"]] == ["I like figs"]


async def test_while_another_program_holds_the_lock_a_message_waits_and_is_answered_after(bot, line, monkeypatch):
    monkeypatch.setattr(sqlite_file, "BUSY_SECONDS", 0.05)
    monkeypatch.setattr(sqlite, "STILL_LOCKED_SECONDS", 0)
    ana = await bot.person("discord:ana")

    with bot.file.connected() as shell:
        shell.execute("BEGIN IMMEDIATE")
        await line.receive(ana.event("/remember I like figs"))
        await hears(bot, ana.account, HELD_UP)
        assert "Close the other program" in await hears(bot, "discord:op", "cannot be stored")

    await hears(bot, ana.account, "Remembered")


@pytest.mark.parametrize("key", [KEY])
async def test_damage_gets_an_apology_and_the_operator_is_told_the_way_back(bot, caplog):
    await bot.operator("discord:op")
    ana = await bot.person("discord:ana")
    await ana.remember("I like figs")
    backup = bot.back_up()
    async with bot.stopped() as damaged:
        ruin(damaged, "records")

    assert "went wrong on my side" in (await ana.say("/memories")).text
    for _ in range(2):
        await bot.app.backup_scheduler.report_damage()

    [told] = [sent.text for sent in bot.sent if sent.account == "discord:op" and "is damaged" in sent.text]
    assert "remembot restore" in told
    assert "Traceback" not in caplog.text
    await bot.restore(backup)
    assert "figs" in (await ana.say("/memories")).text


async def test_a_file_that_was_cut_short_says_so_and_is_left_alone(sqlite_file):
    sqlite_file.write_bytes(start := sqlite_file.read_bytes()[:20_000])
    with pytest.raises(StorageError, match=r"is damaged.*remembot restore"):
        async with open_database(sqlite_file):
            pass
    assert sqlite_file.read_bytes() == start
