import asyncio
import json
import stat
import subprocess
from pathlib import Path

import pytest

from remembot_memory import Memory
from tests.process import run

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
async def test_piped_chat_finishes_learning_before_it_exits_and_keeps_users_and_rooms_apart():
    first = await run("chat", "--user", "ana", lines=["I live in Lisbon", "", "/remember I keep *bees* <here>", "/1"])
    assert first.returncode == 0
    assert ["SAVE THIS KEY" in line for line in first.stderr.splitlines()] == [True]
    assert "Remembered #2 I keep *bees* <here>\n/1 Undo\nDropped #2." in first.stdout
    assert "Learned: #3 I live in Lisbon" in first.stdout
    asking = ["where do I live?", "/memories", "/recall Lisbon"]
    ana, in_a_room, ben = await asyncio.gather(
        run("chat", "--user", "ana", stdin="\r\n".join(asking).encode("utf-16")),
        run("chat", "--user", "ana", "--room", "lab", lines=asking),
        run("chat", "--user", "ben", lines=asking),
    )
    assert "“I live in Lisbon”" in ana.stdout
    assert "Lisbon" not in in_a_room.stdout + ben.stdout
    assert in_a_room.stderr == ben.stderr == ""


async def test_with_no_token_the_bare_command_is_terminal_chat(model):
    model.script("Hello \x1b[2Jthere, List<int>.")
    chatted = await run(lines=["hello", "exit", "still there?"], env=model.env)
    assert chatted.stdout == "Hello [2Jthere, List<int>.\n"
    assert "terminal chat" in chatted.stderr


@pytest.mark.sqlite
@pytest.mark.slow
async def test_the_operator_runs_jobs_exports_and_erases(tmp_path, monkeypatch):
    monkeypatch.setenv("REMEMBOT_ENCRYPT", "false")  # Or the bytes would show no word, erased or not.
    database = tmp_path / "home" / "remembot.db"
    async with Memory.open(database) as memory:
        await memory.view("telegram:7").remember("I keep bees in Ouagadougou")
    assert "1 embed" in (await run("jobs", "run")).stdout
    await run("export", "--user", "telegram:7", "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["facts"][0]["text"] == "I keep bees in Ouagadougou"
    assert stat.S_IMODE((tmp_path / "out.json").stat().st_mode) == 0o600
    assert b"Ouagadougou" in database.read_bytes()
    assert (await run("erase", "--user", "telegram:7", lines=["y"])).stdout.endswith("Erased telegram:7.\n")
    assert not any(b"Ouagadougou" in file.read_bytes() for file in database.parent.rglob("*") if file.is_file())
    nobody = await run("export", "--user", "telegram:7", "again.json")
    assert (nobody.returncode, "Nothing is stored" in nobody.stderr) == (1, True)


@pytest.mark.downloads
@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.sqlite
def test_it_runs_when_installed_outside_the_checkout(tmp_path, source):
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, CHECKOUT], check=True)
        [package] = tmp_path.glob("*.whl")
    lines = "/remember the lab uses zebrafish as the model organism\nwhich animal is the experiment on now?\n"
    command = ["uv", "tool", "run", "-q", "--isolated", "--from", package, "remembot"]
    assert "“the lab uses zebrafish" in subprocess.run(command, input=lines, text=True, capture_output=True).stdout
