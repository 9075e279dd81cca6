"""Encrypted from the first start, and a key that is never lost by anything the bot does."""

import asyncio
import errno
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

from remembot.app.key_file import load_with_key
from remembot_memory import Memory
from remembot_memory.backups.encrypt import opens
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind
from tests.memory.backups.stores import KEY, OTHER_KEY, RELEASED, ruin, snapshot, sql
from tests.process import Served, run

pytestmark = pytest.mark.sqlite

START = ("jobs", "run")
BACKUPS = ("remembot-2026-03-01-120000-daily.db", "remembot-2026-03-02-120000-manual.db", "renamed.db")
LIGHT = {"REMEMBOT_EMBEDDER": "none"}


@pytest.fixture(autouse=True)
def no_rotation(monkeypatch):
    monkeypatch.setenv("REMEMBOT_BACKUP_DAYS", "0")


def released(home, *, encrypted=False):
    """A home as the first release left it, with backups."""
    (home / "backups").mkdir(parents=True)
    for path in (home / "remembot.db", *(home / "backups" / name for name in BACKUPS)):
        shutil.copyfile(RELEASED / ("0001-encrypted.db" if encrypted else "0001.db"), path)
    if encrypted:
        (home / "database.key").write_text(KEY)
    return home


def key_in(home):
    return (home / "database.key").read_text().strip()


def holding(home, word):
    return [name for name, data in snapshot(home).items() if word.encode() in data]


def is_whole(home, key):
    """Whether the database and every backup open with that key, and have their people."""
    files = [SqliteFile(path, key) for path in (home / "remembot.db", *(home / "backups").glob("*.db"))]
    people = "SELECT count(*) > 0 FROM people"
    return len(files) > len(BACKUPS) and all(opens(file) and sql(file, people) == [(1,)] for file in files)


@pytest.mark.slow
async def test_chat_with_nothing_set_up_is_encrypted_and_its_home_alone_is_enough(home, tmp_path):
    first = await run("chat", lines=["/remember I keep zebrafish"], env=LIGHT | {"HOME": str(tmp_path / "container")})
    assert (file_kind(home / "remembot.db"), holding(home, "zebrafish")) == ("encrypted", [])
    assert (str(home / "database.key") in first.stderr, key_in(home) in first.stdout + first.stderr) == (True, False)
    assert stat.S_IMODE((home / "database.key").stat().st_mode) == 0o600

    moved = {"REMEMBOT_HOME": str(home.rename(tmp_path / "volume")), "HOME": str(tmp_path / "another")}
    again = await run("chat", lines=["/memories"], env=LIGHT | moved | {"XDG_CONFIG_HOME": ""})
    assert ("zebrafish" in again.stdout, again.stderr) == (True, "")


@pytest.mark.slow
async def test_a_bot_whose_token_is_only_in_the_environment_is_encrypted(home, telegram):
    async with Served(telegram.env | LIGHT) as bot:
        await telegram.ready()
        assert await bot.stop() == 0
    assert opens(SqliteFile(home / "remembot.db", key_in(home)))


async def test_with_separate_folders_as_under_systemd_or_docker_the_data_holds_no_key(remembot, tmp_path):
    env = {"REMEMBOT_HOME": None, "XDG_CONFIG_HOME": str(tmp_path / "etc"), "XDG_DATA_HOME": str(tmp_path / "var")}
    for command in (START, ["backup"]):
        assert (await remembot(*command, env=env)).exit_code == 0
    key = key_in(tmp_path / "etc/remembot")
    assert opens(SqliteFile(tmp_path / "var/remembot/remembot.db", key))
    assert (holding(tmp_path / "var", key), holding(tmp_path / "etc", key)) == ([], ["remembot/database.key"])


@pytest.mark.slow
@pytest.mark.parametrize("upgrading", [False, True])
async def test_processes_that_start_together_agree_on_one_key(home, upgrading):
    if upgrading:
        released(home)
    started = await asyncio.gather(*(run(*START, env=LIGHT) for _ in range(3)))
    assert [(each.returncode, each.stderr) for each in started if each.returncode] == []
    assert sum("SAVE THIS KEY" in each.stderr for each in started) == 1
    assert opens(SqliteFile(home / "remembot.db", key_in(home)))


async def test_a_key_in_the_environment_is_used_and_never_written_down(remembot, home):
    assert (await remembot(*START, env={"REMEMBOT_DATABASE_KEY": OTHER_KEY})).exit_code == 0
    assert opens(SqliteFile(home / "remembot.db", OTHER_KEY))
    assert (holding(home, OTHER_KEY), (home / "database.key").exists()) == ([], False)


@pytest.mark.parametrize("by_init", [False, True])
async def test_a_key_file_that_is_named_is_made_there(remembot, home, tmp_path, by_init):
    there = tmp_path / "keys/bot.key"
    if by_init:
        await remembot("init", "--key-file", "keys/bot.key")
    await remembot(*START, env={} if by_init else {"REMEMBOT_DATABASE_KEY_FILE": str(there)})
    assert opens(SqliteFile(home / "remembot.db", there.read_text().strip()))
    assert not (home / "database.key").exists()


@pytest.mark.parametrize("place", ["backups/database.key", "backups/keys/a.key", "remembot.db", "remembot.db-wal"])
async def test_no_key_is_made_among_the_backups_or_in_the_databases_place(remembot, home, place):
    named = await remembot(*START, env={"REMEMBOT_DATABASE_KEY_FILE": place})
    chosen = await remembot("init", "--key-file", str(home / place))
    assert [(done.exit_code, "Name another file" in done.output) for done in (named, chosen)] == [(1, True)] * 2
    assert snapshot(home) == {}


@pytest.mark.parametrize("by_init", [False, True])
async def test_opting_out_leaves_a_new_database_plain_from_then_on(remembot, home, by_init):
    if by_init:
        await remembot("init")
        await remembot("init", "--no-key")
    await remembot(*START, env={} if by_init else {"REMEMBOT_ENCRYPT": "false"})
    assert file_kind(home / "remembot.db") == "plain"
    assert ((await remembot(*START)).stderr, file_kind(home / "remembot.db")) == ("", "plain")
    assert "`remembot encrypt`" in (await remembot("init")).output
    await remembot("encrypt")
    assert opens(SqliteFile(home / "remembot.db", key_in(home)))
    assert (await remembot(*START, env={"REMEMBOT_ENCRYPT": "false"})).exit_code == 0


async def test_a_file_that_the_library_made_without_a_key_still_opens_without_one(remembot, home):
    async with Memory.open(home / "remembot.db", embedder=None) as memory:
        await memory.view("telegram:7").remember("I keep zebrafish")
    assert (await remembot(*START)).exit_code == 0
    async with Memory.open(home / "remembot.db", embedder=None) as memory:
        assert await memory.view("telegram:7").recall("zebrafish")


async def test_a_read_only_settings_folder_stops_the_start_until_a_key_is_given(remembot, tmp_path, monkeypatch):
    (settings := tmp_path / "etc/remembot").mkdir(parents=True)
    env = {"REMEMBOT_HOME": None, "XDG_CONFIG_HOME": str(settings.parent), "XDG_DATA_HOME": str(tmp_path / "var")}

    touch = Path.touch

    def read_only(path, *arguments, **options):  # As a read-only mount answers. Permissions would not stop root.
        if path.parent == settings:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        touch(path, *arguments, **options)

    monkeypatch.setattr(Path, "touch", read_only)
    refused = await remembot(*START, env=env)
    assert (refused.exit_code, "REMEMBOT_DATABASE_KEY_FILE" in refused.stderr) == (1, True)
    assert snapshot(tmp_path / "var") == {}

    (settings / "database.key").write_text(f"\ufeff{KEY}\r\n")
    assert (await remembot(*START, env=env)).exit_code == 0
    assert "The key was not changed" in (await remembot("rekey", env=env)).stderr
    assert opens(SqliteFile(tmp_path / "var/remembot/remembot.db", KEY))


@pytest.mark.parametrize("command", [START, ["init"], ["doctor"], ["encrypt"], ["rekey"], ["backup"]])
async def test_a_lost_key_is_never_replaced_by_a_new_one(remembot, home, command):
    (released(home, encrypted=True) / "database.key").unlink()
    before = snapshot(home)
    done = await remembot(*command)
    assert (done.exit_code, "REMEMBOT_DATABASE_KEY" in done.output, snapshot(home)) == (1, True, before)


async def test_encrypted_backups_alone_also_keep_a_new_key_from_being_made(remembot, home):
    (released(home, encrypted=True) / "database.key").unlink()
    (home / "remembot.db").unlink()
    assert "remembot restore" in (await remembot(*START)).stderr
    assert "is missing" in (await remembot("init")).output
    assert not (home / "database.key").exists()


async def test_init_takes_a_saved_key_back_and_refuses_a_wrong_one(remembot, home, tmp_path):
    (released(home, encrypted=True) / "database.key").rename("saved.key")
    (tmp_path / "wrong.key").write_text(OTHER_KEY)
    for name in ("wrong.key", "new.key"):
        assert ((await remembot("init", "--key-file", name)).exit_code, load_with_key().settings.key) == (1, None)
    assert (await remembot("init", "--key-file", "saved.key")).exit_code == 0
    assert ((await remembot(*START)).exit_code, (tmp_path / "new.key").exists()) == (0, False)


async def test_a_key_that_the_first_release_put_elsewhere_stays_there(remembot, home, tmp_path):
    there = (released(home, encrypted=True) / "database.key").rename(tmp_path / "home-1f3a9c2e.key")
    (home / "config.toml").write_text(f'database_key_file = "{there}"')
    assert (await remembot(*START)).exit_code == 0
    assert (is_whole(home, KEY), there.read_text(), (home / "database.key").exists()) == (True, KEY, False)


@pytest.mark.parametrize("env", [{}, {"REMEMBOT_DATABASE_KEY": OTHER_KEY}])
async def test_the_first_releases_plain_database_and_backups_are_encrypted_by_the_upgrade(remembot, home, env):
    assert len(holding(released(home), "zebrafish")) == 1 + len(BACKUPS)
    done = await remembot(*START, env=env)
    assert ("Encrypted 3 backups" in done.stderr, "ncrypted" in done.stdout) == (True, False)
    assert (is_whole(home, env.get("REMEMBOT_DATABASE_KEY") or key_in(home)), holding(home, "zebrafish")) == (True, [])


@pytest.mark.parametrize("name", BACKUPS[1:])
async def test_a_backup_that_an_interrupted_upgrade_left_plain_is_encrypted_at_the_next_start(remembot, home, name):
    shutil.copyfile(RELEASED / "0001.db", backup := released(home, encrypted=True) / "backups" / name)
    [(store,)] = sql(SqliteFile(home / "remembot.db", KEY), "SELECT hex(key) FROM mark_keys")
    sql(SqliteFile(backup), f"UPDATE mark_keys SET key = x'{store}'")
    shutil.copyfile(home / "remembot.db", draft := backup.with_name(f"{name}.0f.unfinished"))
    assert "Encrypted 1 backup" in (await remembot(*START)).stderr
    assert (is_whole(home, KEY), draft.exists()) == (True, False)


async def test_a_first_release_database_that_is_too_damaged_to_encrypt_is_encrypted_once_restored(remembot, home):
    ruin(SqliteFile(released(home) / "remembot.db"), "records")
    assert "remembot restore" in (await remembot(*START)).stderr
    assert (await remembot("restore", BACKUPS[0], "--yes")).exit_code == 0
    await remembot(*START)
    assert (is_whole(home, key_in(home)), holding(home, "zebrafish")) == (True, [])


async def test_opting_out_leaves_the_first_releases_database_plain(remembot, home):
    released(home)
    assert (await remembot(*START, env={"REMEMBOT_ENCRYPT": "false"})).exit_code == 0
    assert (file_kind(home / "remembot.db"), (home / "database.key").exists()) == ("plain", False)


async def test_rekey_changes_the_key_of_every_file_and_keeps_the_old_one_for_other_copies(remembot, home):
    released(home, encrypted=True)
    ruin(damaged := SqliteFile(Path(shutil.copy(home / "remembot.db", home / "backups/damaged")), KEY), "records")
    damaged.path.rename(damaged := home / "backups/remembot-2026-02-01-120000-before-restore.db")

    done = await remembot("rekey")

    assert f"damaged or has another key: {damaged}" in done.output
    damaged.unlink()
    assert (is_whole(home, first := key_in(home)), first in done.output) == (True, False)
    await remembot("rekey")
    assert [(home / f"database.key.old-{n}").read_text().strip() for n in (1, 2)] == [KEY, first]
    assert (is_whole(home, key_in(home)), (await remembot(*START)).exit_code) == (True, 0)


async def test_rekey_with_the_key_in_a_variable_says_where_the_new_one_is_until_that_is_set(remembot, home):
    (released(home, encrypted=True) / "database.key").unlink()
    old = {"REMEMBOT_DATABASE_KEY": KEY}
    assert "still holds the old key" in (await remembot("rekey", env=old)).output
    assert f"opens with the one in {home / 'database.key'}" in (await remembot(*START, env=old)).stderr
    assert (await remembot(*START, env={"REMEMBOT_DATABASE_KEY": key_in(home)})).exit_code == 0
    assert holding(home, KEY) == []


async def test_rekey_changes_nothing_beside_a_running_bot_on_a_full_disk_or_without_a_key(
    remembot, home, tmp_path, monkeypatch
):
    assert "remembot encrypt" in (await remembot("rekey", env={"REMEMBOT_HOME": str(released(tmp_path / "p"))})).stderr
    async with Memory.open(released(home, encrypted=True) / "remembot.db", key=KEY, embedder=None):
        assert "Remembot is running" in (await remembot("rekey")).stderr
    full = shutil.disk_usage(home)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert "The key was not changed. The disk" in (await remembot("rekey")).stderr
    assert (is_whole(home, key_in(home)), key_in(home), list(home.glob("*.new"))) == (True, KEY, [])


@pytest.mark.parametrize("in_a_variable", [False, True])
async def test_on_postgresql_a_key_is_made_for_the_dumps_and_rekey_changes_it(
    remembot, home, postgres_url, in_a_variable
):
    there = {"REMEMBOT_DATABASE_URL": postgres_url} | ({"REMEMBOT_DATABASE_KEY": KEY} if in_a_variable else {})
    for command in (START, ["backup"]):
        assert (await remembot(*command, env=there)).exit_code == 0
    [dump] = (home / "backups").glob("*.dump")
    assert opens(SqliteFile(dump, old := KEY if in_a_variable else key_in(home)))
    renamed = shutil.copy(dump, dump.with_name("mine.dump"))

    assert "The backups have a new key" in (await remembot("rekey", env=there)).output

    assert [opens(SqliteFile(path, key)) for key in (old, key_in(home)) for path in (dump, renamed)] == [0, 0, 1, 1]
    assert ("wrong key" in (await remembot(*START, env=there)).stderr) == in_a_variable
    restored = await remembot("restore", dump.name, "--yes", env={"REMEMBOT_DATABASE_URL": postgres_url})
    assert restored.exit_code == 0, restored.output


@pytest.mark.parametrize("command", ["rekey", "upgrade", "first start"])
@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_a_kill_at_any_step_loses_nothing_and_the_next_start_finishes(remembot, home, tmp_path, command):
    if command != "first start":
        released(home, encrypted=command == "rekey")
    start = ["prune", "--yes"]  # It opens the bot and runs no job, whose steps would be counted too.
    arguments = ["rekey"] if command == "rekey" else start
    killer = [str(Path(__file__).with_name("killing.py")), str(home), str(tmp_path / "killed"), *arguments]
    done = await run(*killer, program=sys.executable, env=LIGHT)
    assert done.returncode == 0, done.stderr
    killed = list((tmp_path / "killed").iterdir())
    assert len(killed) > (5 if command == "first start" else 40)

    print(f"{command}: {len(killed) - 1} kills")
    keys = set()
    for each in killed:
        started = await remembot(*start, env={"REMEMBOT_HOME": str(each)})
        assert started.exit_code == 0, (each, started.output)
        keys.add(key := key_in(each))
        assert opens(SqliteFile(each / "remembot.db", key))
        assert command == "first start" or is_whole(each, key), each
        assert (holding(each, "zebrafish"), [*each.glob("*.new"), *each.rglob("renamed*.unfinished")]) == ([], []), each
    assert (KEY in keys) == (command == "rekey") and keys - {KEY}
