import asyncio
import re

import pytest
from typer.testing import CliRunner

from remembot.cli import app
from remembot_memory import Memory
from remembot_memory.storage.file import look_of
from tests.memory.safekeeping.keeping import OTHER_KEY, snapshot


@pytest.fixture
def remembot(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("REMEMBOT_EMBEDDER", "none")
    monkeypatch.setattr("remembot.cli.running.start_logging", lambda *_, **__: None)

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
    assert look_of(tmp_path / "mine.db") == "encrypted"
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
