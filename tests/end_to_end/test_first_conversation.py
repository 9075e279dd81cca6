"""A person says "hey", types "yes", tells the bot something, gets it back after a restart, and erases it."""

import pytest

from tests.process import Served, run

pytestmark = pytest.mark.slow
TOLD, ASKED = "My sister lives in Ouagadougou", "where does my sister live?"


@pytest.mark.parametrize("restarted_before_the_yes", [False, True])
async def test_on_a_platform_it_is_remembered_after_a_typed_yes_and_then_erased(platform, restarted_before_the_yes):
    async def say(text, expected):
        await ana.say(text)
        return (await platform.next_reply(expected)).text

    ana = platform.user("Ana")
    async with Served(platform.env | {"REMEMBOT_ALLOW": ana.account}) as bot:
        await platform.ready()
        await say("hey", "May I remember you?")
        if restarted_before_the_yes:
            await bot.restart()
            await platform.ready()
        await say("yes", "Memory is on")
        await say(TOLD, "Noted.")
        assert await bot.restart() == 0
        await platform.ready()
        await say("/new", "New conversation")
        await say(ASKED, "Ouagadougou")
        await say("/erase", "/confirm")
        await say("/confirm", "erased")
        assert await bot.restart() == 0
        await platform.ready()
        await say(ASKED, "I have nothing on that")
        await platform.next_reply("May I remember you?")
    assert "Traceback" not in bot.console


async def test_in_the_terminal_it_is_remembered_after_a_restart_and_then_erased():
    told = await run(lines=["hey", "yes", TOLD, "/memory"])
    assert "Your memory is on" in told.stdout
    recalled = await run(lines=["/new", ASKED, "/erase", "/confirm"])
    assert "Ouagadougou" in recalled.stdout
    erased = await run(lines=[ASKED])
    assert "I have nothing on that" in erased.stdout
    assert [done.returncode for done in (told, recalled, erased)] == [0, 0, 0]
