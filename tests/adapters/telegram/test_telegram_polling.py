import asyncio
import logging
import socket
import subprocess
import sys
import traceback
from itertools import count

import pytest

from remembot.channels import ChannelError, MenuEntry, Origin, Reply
from remembot.texts.language import LANGUAGES
from remembot_adapters.telegram import polling


def test_without_a_token_the_library_is_not_even_imported():
    program = (
        "import sys; from remembot.settings.schema import Settings; from remembot_adapters.telegram import create;"
        "assert create(Settings()) is None and 'telegram' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


async def test_an_update_that_was_never_accepted_comes_again_after_a_restart(
    platform, make_channel, running, ana, core
):
    offered = asyncio.Event()

    async def hang(event):
        offered.set()
        await asyncio.Future()

    core.before_accepting = hang
    channel = make_channel()
    async with running(channel):
        await ana.say("hello")
        await offered.wait()
    del core.before_accepting
    async with running(channel):
        assert (await core.next()).text == "hello"
        await platform.until(lambda: not platform.unconfirmed)


async def test_a_refused_update_is_retried_in_order_and_others_are_not_repeated(platform, channel, ana, core):
    refusals = [OSError("disk full")] * 2

    async def refuse(event):
        if event.text == "one" and refusals:
            raise refusals.pop()

    core.before_accepting = refuse
    await ana.say("one")
    await platform.user("Ben").say("other")
    await ana.say("two")
    await platform.until(lambda: not platform.unconfirmed)
    assert [(await core.next()).text for _ in range(3)] == ["other", "one", "two"]
    assert core.events.empty()


async def test_an_unreadable_update_is_skipped(platform, channel, ana, core, caplog):
    platform.push(message={"text": "private words"})
    platform.push(something_new={})
    await ana.say("hello")
    assert (await core.next()).text == "hello"
    await platform.until(lambda: not platform.unconfirmed)
    assert "cannot be read" in caplog.text and "private words" not in caplog.text


async def test_update_ids_may_start_again_lower(platform, channel, ana, core, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0)
    await ana.say("before")
    await core.next()
    polls = len(platform.calls("getUpdates"))
    await platform.until(lambda: len(platform.calls("getUpdates")) > polls + 2)
    platform.update_ids = count(5)
    await ana.say("after")
    assert (await core.next()).text == "after"


async def test_polling_recovers_from_errors_and_a_stall(platform, make_channel, running, ana, core, monkeypatch):
    monkeypatch.setattr(polling, "STALLED_SECONDS", 0.2)
    platform.fail("getUpdates", 502, "Bad Gateway")
    platform.stall("getUpdates")
    async with running(make_channel()):
        await ana.say("hello")
        assert (await core.next()).text == "hello"


async def test_hundreds_of_people_are_answered_each_in_order(platform, channel, core):
    people = [platform.user(f"P{number}") for number in range(200)]

    async def echo(event):
        await channel.say(event.origin, Reply(event.text))

    core.before_accepting = echo
    for person in people:
        for text in "abc":
            await person.say(text)
    await platform.until(lambda: len(platform.messages) == 600)
    for person in people:
        assert [seen.text for seen in platform.messages if seen.only_for == person.account] == list("abc")


async def test_the_menu_is_set_only_when_it_changed(platform, make_channel, running, core):
    for _ in range(2):
        async with running(make_channel()):
            assert len(platform.calls("setMyCommands")) == 2 * len(LANGUAGES)
    core.menu.append(MenuEntry("why", "Explain"))
    async with running(make_channel()):
        menus = {
            scope: [entry["command"] for entry in menu] for scope, menu in platform.menus.items() if "/" not in scope
        }
    assert menus == {"default": ["remember", "forget", "why"], "all_group_chats": ["ask", "remember", "forget", "why"]}


@pytest.mark.parametrize("privacy_mode", [True, False])
async def test_the_greeting_names_the_bot_and_warns_of_privacy_mode(
    platform, make_channel, running, core, privacy_mode
):
    platform.privacy_mode = privacy_mode
    async with running(make_channel()) as channel:
        [(name, greeting)] = core.greetings
    assert (name, channel.private_link) == ("telegram", "https://t.me/remem_test_bot")
    assert "@remem_test_bot" in greeting and channel.private_link in greeting
    assert ("/setprivacy" in greeting) == privacy_mode


@pytest.mark.parametrize("token", ["4242:wrong-secret", "wrong-secret with spaces"])
async def test_a_bad_token_is_final_and_is_not_repeated(make_channel, core, caplog, token):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ChannelError, match=r"TELEGRAM_TOKEN.*BotFather") as failure:
        await make_channel(telegram_token=token).run(core)
    assert not failure.value.retry
    assert "wrong-secret" not in caplog.text + "".join(traceback.format_exception(failure.value))


async def test_an_unreachable_server_is_worth_retrying(make_channel, core):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        channel = make_channel(telegram_api_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(ChannelError, match="Cannot reach Telegram") as failure:
            await channel.run(core)
    assert failure.value.retry


@pytest.mark.parametrize(
    ("description", "advice"),
    [("terminated by other getUpdates request", "Stop the other copy"), ("webhook is active", "deleteWebhook")],
)
async def test_a_conflict_is_explained_and_the_channel_can_run_again(
    platform, make_channel, running, ana, core, description, advice
):
    channel = make_channel()
    platform.fail("getUpdates", 409, f"Conflict: {description}")
    with pytest.raises(ChannelError, match=advice) as failure:
        await channel.run(core)
    assert failure.value.retry
    async with running(channel):
        await ana.say("hello")
        assert (await core.next()).text == "hello"


async def test_the_token_reaches_no_log_even_when_the_server_repeats_it(
    platform, make_channel, running, ana, core, caplog
):
    caplog.set_level(logging.DEBUG)
    channel = make_channel()
    platform.fail("getMe", 502, f"No upstream for /bot{platform.token}/getMe")
    with pytest.raises(ChannelError, match="No upstream") as failure:
        await channel.run(core)
    async with running(channel):
        await channel.say(Origin(account=ana.account), Reply("hello"))
    assert "sendMessage" in caplog.text
    assert platform.token.partition(":")[2] not in caplog.text + "".join(traceback.format_exception(failure.value))


async def test_stopping_leaves_no_task_behind_and_answers_can_still_be_sent(platform, make_channel, running, ana):
    async with running(make_channel()) as channel:
        await channel.say(Origin(account=ana.account), Reply("first"))
        platform.stall("answerCallbackQuery")
        await ana.press(await platform.next_reply(), "", data="x")
        await platform.until(lambda: platform.calls("answerCallbackQuery"))
    assert not [task for task in asyncio.all_tasks() if "Poller" in repr(task)]
    await channel.say(Origin(account=ana.account), Reply("last"))
    assert (await platform.next_reply()).text == "last"
