"""Erasure reaches the bot's own backups. On PostgreSQL, when the tests have a server, those are dumps."""

import multiprocessing
import shutil
import time

import pytest

from remembot_memory.backups import clean
from remembot_memory.backups.backups import back_up
from remembot_memory.backups.journal import current_journal
from remembot_memory.backups.restore import restoring
from remembot_memory.backups.store import Store
from remembot_memory.storage import copying
from remembot_memory.storage.backup_folder import Occasion
from remembot_memory.storage.copying import UNFINISHED
from remembot_memory.storage.migrate import revision_of_file
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind
from tests.memory.backups.stores import KEY, OTHER_KEY, RELEASED, Kept, erase, knows, ruin, snapshot, sql

KILLS = 12


@pytest.fixture
async def people(any_bot):
    ana, ben = [await any_bot.person(f"discord:{name}") for name in ("ana", "ben")]
    await ana.remember("I keep bees in Ouagadougou")
    await ben.remember("I play the cello")
    return ana, ben


@pytest.mark.parametrize("key", [KEY])
async def test_a_person_leaves_every_kind_of_backup_and_the_others_keep_their_history(any_bot, people):
    bot, (ana, ben) = any_bot, people
    await bot.restore(bot.back_up())
    bot.clock.advance(days=1, minutes=1)
    made = [bot.store.folder.backups()[-1].file.path, bot.replaced, await bot.app.backup_scheduler.back_up()]
    made.append(bot.back_up(bot.store.folder.path / "before-my-holiday"))
    assert len(bot.holding("Ouagadougou")) == len(bot.holding("discord:ana")) == 4

    assert "4 backups of mine may still hold erased words" in await erase(ana)
    assert "4 backups of mine" in (await ben.say("/privacy")).text
    await bot.app.backup_scheduler.look_for_erasures()

    assert bot.holding("Ouagadougou") == bot.holding("discord:ana") == []
    assert bot.holding("cello") == sorted(path.name for path in made)
    assert {file_kind(path) for path in made} == {"encrypted"}
    assert "may still hold" not in (await ben.say("/privacy")).text
    before = snapshot(bot.store.folder.path)
    await bot.jobs()
    assert [path for path in made if path.read_bytes() != before[path.name]] == []
    await bot.restore(made[2], lambda _: bot.lose_database())
    assert "cello" in await knows(ben)


async def test_a_record_leaves_when_it_is_erased_at_once_or_when_its_week_has_passed(any_bot, people):
    bot, (ana, ben) = any_bot, people
    await ana.remember("I like figs")
    backup = bot.back_up()
    await ben.forget("cello")
    assert "1 backup of mine" in (await ana.forget("Ouagadougou erase:now")).text

    await bot.jobs()
    assert (bot.holding("Ouagadougou"), bot.holding("cello")) == ([], [backup.name])
    await bot.jobs(days=7, minutes=1)
    assert (bot.holding("cello"), bot.holding("figs")) == ([], [backup.name])


async def test_a_cut_sentence_and_a_projects_names_leave_a_backup_and_do_not_return_with_a_copy(any_bot, tmp_path):
    bot, ana = any_bot, await any_bot.person("discord:ana")
    for said in ("My plumber is called Fitzwilliam", "I was diagnosed with lupus"):
        await ana.say(said)
    await bot.settle()
    bot.sql("UPDATE records SET text = 'Their plumber is Fitzwilliam. They have lupus.' WHERE type = 'summary'")
    for project, fact in (("Divorce-Wendeline", "The lawyer is Zebulon"), ("Quillon", "The shed is green")):
        await ana.say(f"/project {project}")
        await ana.remember(fact)
    backup, elsewhere = bot.back_up(), bot.back_up(tmp_path / "mine")
    going = ("lupus", "wendeline", "zebulon", "quillon")
    assert [bot.holding(word) for word in going] == [[backup.name]] * 4

    await ana.forget("lupus erase:now")
    await ana.say("/project rename Quillon garden")
    await ana.say("/project delete Divorce-Wendeline")
    await ana.say("/confirm")
    await bot.jobs()
    await bot.restore(elsewhere, lambda _: bot.lose_database())

    assert [word for word in going if bot.holding(word) or word in bot.words()] == []
    assert [row.text for row in bot.rows()["records"] if row.type == "summary"] == ["Their plumber is Fitzwilliam."]
    assert "the shed is green" in bot.words()


async def test_a_backup_from_before_an_upgrade_loses_the_words_and_keeps_its_schema(tmp_path, clock):
    async with Kept(shutil.copy(RELEASED / "0001.db", tmp_path / "remembot.db"), clock) as bot:
        bot.message_ids = iter(range(10_000, 11_000))
        [backup] = bot.store.folder.backups()
        assert (backup.occasion, bot.holding("peanuts")) == (Occasion.UPGRADE, [backup.file.path.name])

        await erase(bot.stranger("discord:ana"))
        await bot.jobs()

        assert (bot.holding("peanuts"), bot.holding("zebrafish")) == ([], [backup.file.path.name])
        assert revision_of_file(backup.file) == "0001"
        assert sql(backup.file, "PRAGMA foreign_key_check") == []


async def test_on_a_nearly_full_disk_the_words_go_and_a_good_backup_stays(any_bot, people, monkeypatch):
    bot, (ana, ben) = any_bot, people
    await bot.operator("discord:op")
    newest = [bot.back_up(), bot.back_up()][-1]
    await erase(ana)

    with monkeypatch.context() as patch:
        patch.setattr(copying, "has_room", lambda *_: False)
        await bot.jobs()
        assert (bot.holding("Ouagadougou"), bot.holding("cello")) == ([], [newest.name])
        assert "too full" in bot.sent[-1].text
        assert "1 backup of mine" in (await ben.say("/privacy")).text
    await bot.jobs()

    assert "may still hold" not in (await ben.say("/privacy")).text
    await bot.restore(newest)
    assert "cello" in await knows(ben)


@pytest.mark.parametrize("step", ["withhold", "copy_checked"])
async def test_after_a_kill_every_backup_is_whole_and_the_next_start_goes_on(bot, monkeypatch, step):
    ana = await bot.person("discord:ana")
    await ana.remember("I keep bees in Ouagadougou")
    made = [SqliteFile(bot.back_up()), SqliteFile(bot.back_up())]
    await erase(ana)

    def killed(*_, **__):
        patch.setattr(copying, "remove", lambda _: None)  # A killed process tidies nothing up.
        raise LookupError

    with monkeypatch.context() as patch, pytest.raises(LookupError):
        patch.setattr(clean, step, killed)
        await bot.jobs()
    assert [sql(file, "PRAGMA integrity_check") for file in made] == [[("ok",)]] * 2
    assert [path for path in bot.store.folder.contents() if UNFINISHED in path.name]
    await bot.restart()
    await bot.app.backup_scheduler.look_for_erasures()

    assert bot.holding("Ouagadougou") == []
    assert bot.store.folder.contents() == [file.path for file in made]


@pytest.mark.slow
@pytest.mark.parametrize("key", [KEY])
@pytest.mark.parametrize("room_for", [9, 1.5], ids=["with room", "in place"])
async def test_a_real_kill_at_any_moment_leaves_a_backup_that_restores(bot, tmp_path, monkeypatch, room_for):
    ana = await bot.person("discord:ana")
    await ana.remember("I keep bees in Ouagadougou")
    await (await bot.person("discord:ben")).remember("I play the cello")
    backup, folder = SqliteFile(bot.back_up(), KEY), bot.store.folder.path
    await erase(ana)
    monkeypatch.setattr(copying, "has_room", lambda _, size: size < room_for * backup.path.stat().st_size)

    def cleaned(killed_after=None):
        started = time.monotonic()
        child = multiprocessing.get_context("fork").Process(target=clean.clean, args=(bot.store, journal, now))
        child.start()
        child.join(killed_after)
        child.kill()
        child.join()
        return time.monotonic() - started

    async with bot.stopped():
        journal, now = current_journal(bot.store), bot.clock()
        shutil.copytree(folder, tmp_path / "before")
        whole = cleaned()
        for step in range(KILLS):
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "before", folder)
            cleaned(killed_after=whole * step / KILLS)
            async with restoring(bot.store, backup.path, bot.clock) as restoration:
                assert (restoration.people, restoration.records) == (1, 1)
            cleaned()
            assert (bot.holding("Ouagadougou"), bot.holding("cello")) == ([], [backup.path.name])


async def test_a_damaged_backup_gives_way_to_a_new_one_and_other_files_are_left_alone(bot, tmp_path, clock):
    ana = await bot.person("discord:ana")
    await ana.remember("I keep bees in Ouagadougou")
    await (await bot.person("discord:ben")).remember("I play the cello")
    ruin(damaged := SqliteFile(bot.back_up()), "ledger")
    async with Kept(tmp_path / "remembot.db", clock, key=OTHER_KEY) as other:
        foreign = back_up(Store(other.file), clock(), bot.store.folder.path)
    (notes := bot.store.folder.path / "notes.txt").write_text("Mirrored each night")
    left_alone = {path: path.read_bytes() for path in (foreign, notes)}
    assert bot.holding("Ouagadougou") == [damaged.path.name]

    await erase(ana)
    await bot.jobs()

    assert bot.holding("Ouagadougou") == []
    assert [name.rpartition("-")[2] for name in bot.holding("cello")] == ["daily.db"]
    assert {path: path.read_bytes() for path in left_alone} == left_alone
    assert await bot.app.backup_scheduler.still_in_backups() == ""
