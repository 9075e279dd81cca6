import signal
import sys
from unittest.mock import Mock

import pytest

from remembot.channels import Origin, Room
from remembot_adapters.terminal.channel import TerminalChannel
from tests import clocked, process
from tests.chat import Chat, Person
from tests.process import Served, run

pytestmark = pytest.mark.slow

LIGHT = {"REMEMBOT_EMBEDDER": "none", "REMEMBOT_WEB": "false"}


async def test_reminders_keep_their_place_and_hour_across_a_kill_and_a_change_of_the_clocks(
    discord, telegram, tmp_path, monkeypatch
):
    """Berlin's clocks go forward early on Sunday 29 March 2026. There is no model."""

    def set_clock(utc):
        (tmp_path / "next").write_text(f"2026-03-{utc}+00:00")
        (tmp_path / "next").replace(tmp_path / "now")

    async def send(platform, person, text, expected, room=None):
        await person.say(text, room)
        return await platform.next_reply(expected)

    async def fired(platform):
        """How many still show as they came, once the bot has noted down all that it sent."""
        while "not delivered" in (await send(platform, people[platform], "/remind", "You have")).text:
            pass
        return sum("⏰" in seen.text for seen in (discord.replies if platform is discord else telegram.messages))

    people = {discord: discord.user("Ana"), telegram: telegram.user("Ana")}
    rooms = {discord: discord.thread(discord.room("lab"), "plants"), telegram: telegram.room("lab").topic("plants")}
    set_clock("27 12:00")
    monkeypatch.setattr(process, "REMEMBOT", sys.executable)
    env = discord.env | telegram.env | LIGHT | {"REMEMBOT_ALLOW": "*", "REMEMBOT_MESSAGES_PER_MINUTE": "0"}
    async with Served(env, clocked.__file__, str(tmp_path / "now")) as bot:
        for platform, ana in people.items():
            await platform.ready()
            await send(platform, ana, "/memory on", "Memory is on")
            await send(platform, ana, "/remind in 5 minutes to stretch", "12:05 UTC")
            await send(platform, ana, "remind me every day at 9am to water them", "time zone", rooms[platform])
            echo = await send(platform, ana, "Berlin", "Sat 28 Mar, at 09:00 CET", rooms[platform])
            assert (echo.room, echo.only_for) == (rooms[platform].id, None)

        set_clock("28 08:00")
        saturday = {}
        for platform, ana in people.items():
            saturday[platform] = daily = await platform.next_reply("Next: tomorrow, Sun 29 Mar, at 09:00 CEST")
            assert (daily.room, daily.only_for) == (rooms[platform].id, None)
            single = await platform.next_reply("hours 55 minutes late")
            assert (single.room, "stretch" in single.text) == (None, True)
            assert await fired(platform) == 2
            await ana.press(single, "Snooze 1 hour")
            await platform.until(lambda: "Snoozed" in single.text)  # noqa: B023 - it is awaited here.
        assert saturday[discord].text.startswith(f"<@{people[discord].snowflake}> ")

        await bot.stop(signal.SIGKILL)
        set_clock("29 06:59")
        await bot.restart()
        for platform, ana in people.items():
            await platform.ready()
            assert "stretch" in (await platform.next_reply("21 hours 59 minutes late")).text
            await ana.press(saturday[platform], "Done")
            await platform.until(lambda: "Done: water them" in saturday[platform].text)  # noqa: B023
            assert await fired(platform) == 1

        set_clock("29 07:00")
        for platform in people:
            sunday = await platform.next_reply("Next: tomorrow, Mon 30 Mar, at 09:00 CEST")
            assert (sunday.room, "late" in sunday.text) == (rooms[platform].id, False)
            assert await fired(platform) == 2
    assert "Traceback" not in bot.console


async def test_a_terminals_reminder_waits_for_that_user_in_that_place_and_jobs_run_leaves_it(location, clock):
    async def shown_at(account, room=None):
        chat.app.add(TerminalChannel(account, room, screen := Mock()))
        await chat.app.reminder_sender.deliver()
        return [call.args[0] for call in screen.show.call_args_list]

    async with Chat(location, clock, embedder="none") as chat:
        ana = Person(chat, Origin(account="terminal:ana"))
        for room, text in ((None, "stretch"), ("lab", "order pipettes")):
            await shown_at(ana.account, room)
            await ana.say(f"/remind in 5 minutes to {text}", room and Room(f"terminal:#{room}", room))
        clock.advance(minutes=5)
        assert await shown_at("terminal:ben") == await shown_at("terminal:ben", "lab") == []
        [in_the_lab] = await shown_at(ana.account, "lab")
        assert "pipettes" in in_the_lab

    env = LIGHT | {"REMEMBOT_DATABASE_URL": str(location), "REMEMBOT_ENCRYPT": "false"}
    assert "Left 1 due reminder" in (await run("jobs", "run", env=env)).stdout
    piped = await run("chat", "--user", "ana", lines=["/2", "/remind"], env=env)
    assert piped.stdout.startswith("⏰ Reminder: stretch\nThis is ")
    assert ("Snoozed" in piped.stdout, "You have 1 reminder" in piped.stdout, piped.stderr) == (True, True, "")
