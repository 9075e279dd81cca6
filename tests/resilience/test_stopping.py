import signal
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from tests.process import Served, run
from tests.standins.model import Fault

DOCKER_WAITS = 10


def stored(path, query):
    with closing(sqlite3.connect(path)) as db:
        return [value for (value,) in db.execute(query)]


@pytest.mark.slow
async def test_what_was_accepted_before_a_signal_is_answered_once_after_it(telegram, discord, model, sqlite_file):
    ana, ben, cy, dee = discord.user("Ana"), telegram.user("Ben"), telegram.user("Cy"), telegram.user("Dee")
    model.answer = lambda request: Fault.TIMEOUT
    settings = {"REMEMBOT_ALLOW": "*", "REMEMBOT_DATABASE_URL": str(sqlite_file), "REMEMBOT_EMBEDDER": "none"}
    settings |= {"REMEMBOT_WEB": "false", "REMEMBOT_ENCRYPT": "false"}

    def asked(text):
        return sum(request.messages[-1]["content"].endswith(text) for request in model.requests)

    async with Served(telegram.env | discord.env | model.env | settings) as bot:
        for platform, person in ((discord, ana), (telegram, ben)):
            await platform.ready()
            await person.say("/memory on")
            await platform.next_reply("Memory is on")
        on_discord, on_telegram = await ana.say("from Ana"), await ben.say("from Ben")
        await cy.say("from Cy, who has not agreed")
        await bot.until(lambda: len(model.requests) == 3 and not telegram.unconfirmed)

        began = time.monotonic()
        bot.process.send_signal(signal.SIGTERM)
        await bot.prints("Stopping")
        await dee.say("/help")
        assert await bot.stop() == 0
        assert time.monotonic() - began < DOCKER_WAITS
        assert len(telegram.unconfirmed) == 1, "what comes during the stop stays with Telegram"
        assert not any("Cy" in event for event in stored(sqlite_file, "SELECT event FROM inbox WHERE event NOT NULL"))

        model.answer = lambda request: "{}" if request.background else "At last."
        await bot.restart()
        assert (await discord.next_reply("At last.")).only_for == ana.account
        assert (await telegram.next_reply("At last.")).only_for == ben.account
        assert (await telegram.next_reply("had kept no copy")).only_for == cy.account
        assert (await telegram.next_reply("/remember")).only_for == dee.account

        telegram.push(message=on_telegram.raw)
        await discord.dispatch("MESSAGE_CREATE", on_discord.wire())
        model.chunk_delay = 0.1
        await ana.say("and now?")
        await ben.say("and now?")
        await bot.until(lambda: asked("and now?") == 2)
        assert await bot.stop() == 0

    assert (asked("from Ana"), asked("from Ben")) == (2, 2), "once before the signal, and once after it"
    for replies in (discord.replies, telegram.messages):
        assert [reply.text for reply in replies].count("At last.") == 2, "the stop let an answer under way finish"
    said = stored(sqlite_file, "SELECT text FROM records WHERE role = 'person' ORDER BY text")
    assert said == ["and now?", "and now?", "from Ana", "from Ben"]
    assert "Traceback" not in bot.console


async def test_a_stop_does_not_wait_for_a_thread_that_never_ends():
    program = """if True:
        import asyncio, os, threading
        from remembot.app import serve

        async def main():
            serve.LAST_SECOND = 0.1
            serve.stop_signal()
            os.kill(os.getpid(), 15)
            await asyncio.to_thread(threading.Event().wait)

        asyncio.run(main())
    """
    stopped = await run("-c", program, program=sys.executable)
    assert (stopped.returncode, "without waiting any longer" in stopped.stderr) == (0, True)
