import re

import httpx2
import pytest

from remembot_memory import Memory
from tests.keyboard import CTRL_C, CTRL_D, TAB, UP, AtTheKeyboard
from tests.process import Served, run

pytestmark = pytest.mark.slow

BOLD = b"\x1b[1m"
PROFILE = ("name is Zelda", "live in Lisbon", "short and direct")


def last_question(model):
    return next(request for request in reversed(model.requests) if not request.background)


async def test_from_init_to_a_filled_profile_on_both_platforms(discord, telegram, model, tmp_path):
    addresses = {name: value for name, value in (discord.env | telegram.env).items() if name.endswith("_URL")}
    env = addresses | {"XDG_CONFIG_HOME": str(tmp_path / "keys"), "REMEMBOT_EMBEDDER": "none"}
    answers = ["another", model.url, model.key, "", discord.token, telegram.token]
    assert (await run("init", lines=answers, env=env)).returncode == 0

    noisy = {"OPENAI_LOG": "debug", "REMEMBOT_ALLOW": "*", "REMEMBOT_BOT_NAME": "Marvin"}
    async with Served(env | noisy) as bot:
        for platform in (discord, telegram):
            await platform.ready()
            ana = platform.user("Ana")
            await ana.say("/start")
            await platform.next_reply("I'm Marvin")
            await ana.press(await platform.next_reply("May I remember you?"), "Remember me")
            await ana.press(await platform.next_reply("four quick questions"), "Ask me")
            await platform.next_reply("1 of 4")
            await ana.say("Zelda")
            await platform.next_reply("2 of 4")
            await ana.say("Lisbon")
            await ana.press(await platform.next_reply("Europe/Lisbon"), "Skip")
            await ana.press(await platform.next_reply("4 of 4"), "Short and direct")
            await platform.next_reply("That's all")
            await ana.say("where can I buy zebrafish?")
            await platform.next_reply("Noted.")
            assert [fact for fact in PROFILE if fact not in last_question(model).text] == []

        await bot.prints("The dashboard is at")
        async with httpx2.AsyncClient(trust_env=False, verify=False) as client:
            health = await client.get(re.search(r"(http\S+)/memory", bot.console)[1] + "/healthz")
        assert health.json()["channels"] == {"discord": "up", "telegram": "up", "web": "up"}
        assert await bot.stop() == 0
    private = ("Zelda", "Lisbon", "zebrafish", discord.token, telegram.token, model.key)
    assert [words for words in private if words in bot.console] == []


@pytest.mark.sqlite
async def test_terminal_chat_completes_renders_and_recalls_lines_but_nothing_secret_or_erased(model, tmp_path):
    async with Memory.open(tmp_path / "home" / "remembot.db", embedder=None) as memory:
        await memory.view("terminal:ben").log("Ben's own line")
        await memory.view("terminal:me").log("the vault is in Oslo")

    async with AtTheKeyboard("chat", env=model.env | {"REMEMBOT_EMBEDDER": "none"}) as terminal:
        await terminal.enter(UP * 9 + CTRL_C, "> the vault is in Oslo")
        await terminal.enter("my password is hunter2-x9\r", "Noted.")
        await terminal.enter(UP + CTRL_C, "> my password is [removed")
        model.script("It is **safe**, in a `List<int>`.")
        await terminal.enter("where?\r", "It is safe, in a List<int>.")
        await terminal.enter("/mode d", "deep")
        terminal.type(f"{TAB}\r")
        await terminal.shows("Mode: deep")
        await terminal.enter("/eras", "/erase")
        terminal.type(f"{TAB}\r")
        await terminal.enter("/confirm\r", "rased")
        await terminal.enter(UP * 9 + CTRL_C, "> my password is [removed")
        await terminal.enter(CTRL_D, "")
        assert await terminal.ends() == 0
    assert BOLD + b"safe" in terminal.raw
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Oslo" in path.read_bytes()]
