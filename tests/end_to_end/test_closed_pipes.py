import asyncio
import os
import subprocess

import pytest

from tests.process import PATIENCE, REMEMBOT, run

pytestmark = pytest.mark.slow

QUIET = {"REMEMBOT_EMBEDDER": "none", "REMEMBOT_DATABASE_KEY": "5e" * 32}


async def test_chat_with_endless_input_ends_quietly_once_head_has_its_line():
    script = '{ echo "/remember I keep bees"; yes /help; } | "$0" chat | head -1; exit "${PIPESTATUS[1]}"'
    done = await asyncio.wait_for(run("-c", script, REMEMBOT, program="bash", env=QUIET), PATIENCE)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", "Remembered #1 I keep bees\n")


@pytest.mark.parametrize("command", ["--help", "init"])
def test_a_command_whose_output_nobody_reads_does_its_work_and_ends_quietly(command, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([REMEMBOT, command], stdin=subprocess.DEVNULL, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr, (tmp_path / "home/database.key").exists()) == (0, b"", command == "init")
