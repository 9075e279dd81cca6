import re
import signal

import pytest

from tests.process import Served, run
from tests.standins.discord_api import MESSAGES
from tests.standins.model import Fault

SETTINGS = {"REMEMBOT_ALLOW": "*", "REMEMBOT_EMBEDDER": "none", "REMEMBOT_WEB": "false"}
QUICK_POLLS = {"remembot_adapters.telegram.polling.POLL_SECONDS": 1}
QUICK_POLLS |= {"remembot_adapters.telegram.polling.STALLED_SECONDS": 2}


async def send(platform, person, text, expected):
    await person.say(text)
    return await platform.next_reply(expected)


@pytest.mark.slow
async def test_each_outage_is_named_and_passes_without_a_restart(telegram, discord, model):
    ana, ben, cy = telegram.user("Ana"), telegram.user("Ben"), discord.user("Cy")
    env = telegram.env | discord.env | model.env | SETTINGS | {"REMEMBOT_MODEL_TIMEOUT": "3"}
    async with Served(env, tuned=QUICK_POLLS) as bot:
        await discord.ready()
        await send(discord, cy, "/memory on", "Memory is on")
        await send(telegram, ana, "/memory on", "Memory is on")

        model.script(Fault.TIMEOUT)
        telegram.stall("getUpdates")
        await send(discord, cy, "are you there?", "working as a notebook")
        await bot.prints("nothing came for 3 s")
        await bot.prints("Cannot fetch messages from Telegram (no answer in 2 seconds)")
        await bot.prints("Telegram is back")
        assert (await send(telegram, ana, "and now?", "Noted.")).text == "Noted."

        telegram.fail("sendMessage", 429, "Too Many Requests: retry after 1", retry_after=1)
        await ana.say("/remember I keep bees")
        await bot.prints("Telegram asked the bot to wait 1 seconds")
        await send(telegram, ben, "/help", "/remember")
        await telegram.next_reply("I keep bees")

        discord.api.refuse_next("POST", MESSAGES, 429, retry_after=0.1)
        await discord.gateway.drop()
        await send(discord, cy, "sent while you were away", "Noted.")
        await bot.prints("The connection to Discord dropped")
        await bot.prints("Discord is back")
        await bot.prints("rate limited")
        assert discord.gateway.identifies == 1
        assert await bot.stop() == 0
    assert "Traceback" not in bot.console


@pytest.mark.slow
async def test_a_second_bot_on_one_file_stands_by_while_chat_and_jobs_go_on_working(telegram):
    ana, env = telegram.user("Ana"), telegram.env | SETTINGS
    tuned = {"remembot.app.serve.CLAIM_SECONDS": 0.1, "remembot.app.serve.HEAD_START_SECONDS": 0.1}
    async with Served(env, tuned=tuned) as one, Served(env, tuned=tuned) as other:
        await telegram.ready()
        await one.until(lambda: "Another Remembot process is serving Telegram" in one.console + other.console)
        waiting, serving = sorted((one, other), key=lambda bot: "Telegram: connected" in bot.console)
        await send(telegram, ana, re.search(r"/start \w+", waiting.console)[0], "now the operator")
        await send(telegram, ana, "/remember I keep bees", "I keep bees")
        code = re.search(r"/link \w+", (await send(telegram, ana, "/link", "/link")).text)[0]

        chat = await run("chat", lines=["/remember I play the oboe", code], env=env)
        assert (chat.returncode, chat.stderr) == (0, "")
        await ana.press(question := await telegram.next_reply("used your code"), "Link")
        await telegram.until(lambda: "share one memory" in question.text)
        jobs = await run("jobs", "run", env=env)
        assert (jobs.returncode, jobs.stderr) == (0, "")

        await serving.stop(signal.SIGKILL)
        assert "bees" in (await send(telegram, ana, "/memories", "oboe")).text
        assert await waiting.stop() == 0
    assert "409" not in one.console + other.console
    assert "Traceback" not in one.console + other.console
