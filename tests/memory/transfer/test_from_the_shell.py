import stat

import pytest

from tests.memory.transfer.samples import unzipped
from tests.process import run

QUICK = {"REMEMBOT_EMBEDDER": "none"}


@pytest.mark.slow
async def test_a_memory_goes_from_terminal_chat_to_a_zip_to_another_database_and_out_again(tmp_path):
    (tmp_path / "my facts.txt").write_text("I keep bees in Ouagadougou")
    chat = await run("chat", "--user", "ana", lines=["/import gone.txt", "/import 'my facts.txt'", "/1"], env=QUICK)
    assert ("no file at gone.txt" in chat.stdout, "Imported 1 fact" in chat.stdout) == (True, True)
    await run("export", "--user", "ana", "ana.zip", env=QUICK)
    assert "Ouagadougou" in "".join(unzipped((tmp_path / "ana.zip").read_bytes()).values())
    assert stat.S_IMODE((tmp_path / "ana.zip").stat().st_mode) == 0o600

    elsewhere = QUICK | {"REMEMBOT_HOME": str(tmp_path / "elsewhere")}
    brought = await run("import", "--user", "telegram:7", "ana.zip", "gone.json", env=elsewhere)
    assert "Imported 1 fact from that Remembot export" in brought.stdout
    assert (brought.returncode, "Cannot read gone.json" in brought.stderr) == (1, True)
    assert "removed 1 fact" in (await run("import", "--user", "telegram:7", "--undo", env=elsewhere)).stdout


@pytest.mark.slow
async def test_an_encoding_can_be_named_in_the_terminal_and_on_the_command_line(tmp_path):
    (tmp_path / "mac.txt").write_bytes("I live in Zürich".encode("mac-roman"))
    guessed = await run("import", "--preview", "mac.txt", env=QUICK)
    assert ("I guessed cp" in guessed.stdout, "Nothing was changed" in guessed.stdout) == (True, True)
    chat = await run("chat", lines=["/import mac.txt encoding:mac-roman"], env=QUICK)
    assert "would add 1 fact" in chat.stdout
    assert "Zürich" in chat.stdout
    await run("import", "--encoding", "mac-roman", "mac.txt", env=QUICK)
    await run("export", "out.json", env=QUICK)
    assert "I live in Zürich" in (tmp_path / "out.json").read_text()


@pytest.mark.slow
@pytest.mark.sqlite
async def test_an_export_does_not_overwrite_the_database(tmp_path):
    env = QUICK | {"REMEMBOT_HOME": str(tmp_path / "home")}
    (tmp_path / "facts.txt").write_text("I keep bees")
    await run("import", "--user", "ana", "facts.txt", env=env)
    refused = await run("export", "--user", "ana", str(tmp_path / "home" / "remembot.db"), env=env)
    assert (refused.returncode, "database" in refused.stderr) == (1, True)
    await run("export", "--user", "ana", "out.json", env=env)
    assert "I keep bees" in (tmp_path / "out.json").read_text()
