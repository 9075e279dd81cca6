import asyncio
import os
import pty
import re
import subprocess
import sys

import pytest

from tests.process import PATIENCE, REMEMBOT, Served, run
from tests.standins.telegram import TelegramStandIn
from tests.web import KEY, PAGE, Api, events, link_in

pytestmark = pytest.mark.slow

LIGHT = {"REMEMBOT_EMBEDDER": "none", "REMEMBOT_WEB_PORT": "0"}


async def signed_in(link):
    api = Api(link.partition("/memory")[0])
    (await api.sign_in(link)).raise_for_status()
    api.headers.update(PAGE)
    return api


async def test_a_served_bot_gives_a_link_logs_no_key_and_stops_cleanly_with_a_watcher_connected():
    async with TelegramStandIn() as telegram, Served(telegram.env | LIGHT | {"REMEMBOT_ALLOW": "*"}) as bot:
        await telegram.ready()
        await telegram.user("Ana").say("/dashboard")
        api = await signed_in(link_in((await telegram.next_reply("Your memory")).text))
        await bot.prints(f"The dashboard is at {api.address}/memory")
        await api.read("/search", q="zebrafish")
        async with api.stream("GET", "/events") as response:
            await anext(changes := events(response))
            assert await bot.stop() == 0
            assert {name async for name, _ in changes} <= {"changed"}
        await api.aclose()
    assert not re.search(r"rmb|zebrafish|Traceback|ERROR", bot.console)


async def test_piped_chat_imports_no_web_framework_unless_asked():
    done = await run(
        "-X", "importtime", "-m", "remembot", "chat", lines=["/memories"], env=LIGHT, program=sys.executable
    )
    assert "no facts" in done.stdout and "sqlalchemy" in done.stderr
    assert "fastapi" not in done.stderr and "uvicorn" not in done.stderr


async def test_a_token_from_piped_chat_can_chat_for_as_long_as_that_lasts():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(REMEMBOT, "chat", env=os.environ | LIGHT, **pipes)
    try:
        process.stdin.write(b"/token\n/dashboard\n")
        said = (await asyncio.wait_for(process.stdout.readuntil(b"works once"), PATIENCE)).decode()
        async with Api(link_in(said).partition("/memory")[0], KEY.search(said)[0]) as api:
            assert "Remembered" in await api.say("/remember I live in Porto")
    finally:
        process.stdin.close()
    assert await process.wait() == 0


async def test_interactive_chat_prints_a_working_link_at_the_start():
    ours, theirs = pty.openpty()
    process = await asyncio.create_subprocess_exec(REMEMBOT, stdin=theirs, stdout=theirs, env=os.environ | LIGHT)
    os.close(theirs)
    try:
        screen = b""
        while b"works once" not in screen:
            screen += await asyncio.to_thread(os.read, ours, 4096)
        api = await signed_in(link_in(screen.decode()))
        assert (await api.read("/me"))["account"] == "terminal:me"
        await api.aclose()
    finally:
        process.kill()
        await process.wait()
        os.close(ours)


async def test_the_demo_shows_labelled_sample_data_and_leaves_nothing_behind(tmp_path):
    (unsaved_turns := tmp_path / "scratch").mkdir()
    own = {"REMEMBOT_DATABASE_URL": str(tmp_path / "real.db"), "TMPDIR": str(unsaved_turns)}
    async with Served(LIGHT | own, "demo") as demo:
        await demo.prints("Ctrl-C")
        api = await signed_in(link_in(demo.console))
        assert (await api.read("/me"))["sample"]
        reasons = {entry["reason"] for entry in (await api.read("/ledger"))["items"]}
        assert reasons >= {"forgotten", "superseded", "expired", "decayed", "pruned"}
        assert (await api.read("/graph"))["edges"] and (await api.read("/hot"))["items"]
        await api.aclose()
        assert await demo.stop() == 0
    assert not list(tmp_path.rglob("*.db"))
