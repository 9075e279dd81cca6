import asyncio
import re

import pytest
from typer.testing import CliRunner

from remembot.cli import app
from remembot_memory import Memory
from remembot_memory.storage.sqlite_file import file_kind
from tests.memory.backups.stores import OTHER_KEY, snapshot


@pytest.fixture
def remembot(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("REMEMBOT_EMBEDDER", "none")
    monkeypatch.setattr("remembot.cli.startup.start_logging", lambda *_, **__: None)

    async def run(*arguments, status=0, **options):
        result = await asyncio.to_thread(CliRunner().invoke, app, arguments, **options)
        assert result.exit_code == status, result.output
        return result.output

    return run


async def test_an_operator_backs_up_encrypts_and_restores(remembot, tmp_path):
    home = tmp_path / "home"
    assert "no database" in await remembot("backup", status=1)
    async with Memory.open(home / "remembot.db", embedder=None) as memory:
        for account in ("terminal:ana", "terminal:ben"):
            await memory.view(account).remember("The lab uses zebrafish")
        assert "deleted after 7 days" in await remembot("backup")
        assert "Remembot is running" in await remembot("encrypt", status=1)
        await memory.view("terminal:ana").remember("I like figs")
    assert not (tmp_path / "config").exists()

    assert "SAVE THIS KEY" in await remembot("encrypt")
    assert not [name for name, data in snapshot(home).items() if b"zebrafish" in data]
    assert "never rotated" in await remembot("backup", "mine.db")
    assert file_kind(tmp_path / "mine.db") == "encrypted"
    await remembot("erase", "--user", "ben", "--yes")
    name = re.search(r"`remembot restore (\S+)`", await remembot("restore"))[1]

    before = snapshot(home)
    for command in (["backup"], ["encrypt"], ["restore", name, "--yes"], ["jobs", "run"]):
        assert "wrong key" in await remembot(*command, status=1, env={"REMEMBOT_DATABASE_KEY": OTHER_KEY})
    assert "Nothing was changed" in await remembot("restore", name, status=1)
    await remembot("restore", "--yes", status=1)
    assert snapshot(home) == before

    said = await remembot("restore", name, input="y\n")
    assert "It brings back 1 person with 1 record.\nYou lose 1 record stored since" in said
    assert "WARNING" not in said
    (home / "remembot.db").unlink()
    assert "It leaves out 1 person erased since." in await remembot("restore", "mine.db", "--yes")


async def store_with_ana_and_ben(home):
    async with Memory.open(home / "remembot.db", embedder=None) as memory:
        await memory.view("terminal:ana").remember("I like Zeppelins")
        await memory.view("terminal:ben").remember("The lab uses zebrafish")


async def test_a_lost_database_is_refused_until_it_is_restored_or_given_up(remembot, tmp_path):
    await store_with_ana_and_ben(home := tmp_path / "home")
    assert "only for when" in await remembot("start-afresh", "--yes", status=1)
    await remembot("backup")
    (home / "remembot.db").write_bytes(b"")
    before = snapshot(home)

    for command in (["jobs", "run"], ["backup"], ["doctor"]):
        said = " ".join((await remembot(*command, status=1)).split())
        assert re.search("is missing.*`remembot restore remembot-.*`remembot start-afresh`", said), command
    assert "deletes 1 backup" in await remembot("start-afresh", input="n\n", status=1)
    assert snapshot(home) == before

    await remembot("start-afresh", input="y\n")
    await remembot("jobs", "run")
    assert not [name for name, data in snapshot(home).items() if b"zebrafish" in data]


async def test_erase_shows_what_will_go_and_ends_when_the_backups_are_clean(remembot, tmp_path):
    await store_with_ana_and_ben(home := tmp_path / "home")
    await remembot("backup")
    assert "terminal:ana: 1 fact" in await remembot("erase", "--user", "ana", input="n\n", status=1)
    assert len([name for name, data in snapshot(home).items() if b"Zeppelins" in data]) == 2

    await remembot("erase", "--user", "ana", input="y\n")

    assert not [name for name, data in snapshot(home).items() if b"Zeppelins" in data]


async def test_a_copy_from_before_the_key_was_changed_is_restored_with_the_old_key(remembot, tmp_path):
    await store_with_ana_and_ben(tmp_path / "home")
    for command in (["encrypt"], ["backup", "mine.db"], ["erase", "--user", "ana", "--yes"], ["rekey"]):
        await remembot(*command)
    (tmp_path / "home/remembot.db").unlink()

    assert "It leaves out 1 person erased" in await remembot("restore", "mine.db", "--yes")
    await remembot("jobs", "run")


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
async def test_after_a_move_the_file_is_never_served_and_does_not_outlive_an_erasure(remembot, tmp_path, location):
    await store_with_ana_and_ben(home := tmp_path / "home")
    await remembot("backup")
    assert "postgresql://USER" in await remembot("move", "other.db", status=1)

    assert "Moved 2 people and 2 records" in await remembot("move", location)
    assert [name for name, data in snapshot(home).items() if b"Zeppelins" in data]
    await remembot("erase", "--user", "ana", "--yes")

    assert not [name for name, data in snapshot(home).items() if b"Zeppelins" in data]
    assert "Nothing is stored" in await remembot("export", "--user", "ana", "ana.json", status=1)
    assert "new key" in await remembot("rekey")
    for kind in ("before-move.db", "daily.dump"):
        [backup] = (home / "backups").glob(f"*{kind}")
        assert "brings back 1 person with 1 record" in await remembot("restore", backup.name, "--yes")
    (home / "config.toml").unlink()
    assert "is on PostgreSQL" in await remembot("jobs", "run", status=1)


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
async def test_a_file_that_the_first_releases_move_left_is_retired_at_the_next_start(remembot, tmp_path, location):
    await store_with_ana_and_ben(home := tmp_path / "home")
    left = (home / "remembot.db").read_bytes()
    await remembot("move", location)
    (home / "remembot.db").write_bytes(left)

    await remembot("erase", "--user", "ana", "--yes")

    assert not (home / "remembot.db").exists()
    assert not [name for name, data in snapshot(home).items() if b"Zeppelins" in data]
