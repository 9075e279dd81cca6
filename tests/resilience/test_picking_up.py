"""What a process does with the inbox rows of another."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from remembot.channels import CannotDeliver
from remembot.commands import dispatch as dispatching
from remembot.pipeline import handle
from remembot.state.inbox import Inbox
from remembot_memory.records.errors import StorageError
from tests.chat import Chat, Replies
from tests.standins.model import Fault


async def picked_up(chat):
    for _ in range(2):
        await chat.app.pipeline.pick_up()
    await chat.app.pipeline.drain()
    return Replies(chat.sent).text


async def test_a_message_is_taken_over_only_once_its_process_has_gone(location, clock, model):
    asked = asyncio.Event()
    model.script(lambda request: asked.set() or Fault.TIMEOUT)
    async with Chat(location, clock, model, embedder="none") as heir:
        async with Chat(location, clock, model, embedder="none") as dying:
            await dying.app.pipeline.receive((await dying.person("telegram:ana")).event("hello"))
            await asked.wait()
            assert await picked_up(heir) == ""
        assert await picked_up(heir) == "Noted."


async def test_an_answer_that_was_logged_is_not_sent_again(chat, monkeypatch):
    ana = await chat.person("telegram:ana")
    with monkeypatch.context() as dying:
        dying.setattr(Inbox, "handled", lambda *_: asyncio.sleep(0))
        await ana.say("hello")
    await chat.restart()
    assert (await picked_up(chat)).count("Noted.") == 1


async def test_an_undo_that_a_crash_cut_short_is_not_run_again(notebook, monkeypatch):
    ana, done = await notebook.person("telegram:ana"), asyncio.Event()
    for fact in ("I keep bees", "I play the oboe"):
        await ana.forget(f"#{await ana.remember(fact)}")

    async def done_and_never_answered(*arguments):
        await dispatching.dispatch(*arguments)
        done.set()
        await asyncio.Future()

    with monkeypatch.context() as dying:
        dying.setattr(handle, "dispatch", done_and_never_answered)
        await notebook.app.pipeline.receive(ana.event("/undo"))
        await done.wait()
    await notebook.restart()
    assert "restarted in the middle of your /undo" in await picked_up(notebook)
    listed = (await ana.say("/memories")).text
    assert ("oboe" in listed, "bees" in listed) == (True, False)


@pytest.mark.parametrize(("cut_off", "answers"), [(True, 1), (False, 0)])
async def test_an_undelivered_answer_is_given_later_only_after_an_outage(chat, monkeypatch, cut_off, answers):
    ana = await chat.person("telegram:ana")

    async def refusing(origin, reply):
        if cut_off:
            chat.app.pipeline.disconnected("telegram", "The network is down.")
        raise CannotDeliver("Telegram did not take the message.")

    with monkeypatch.context() as outage:
        outage.setattr(chat.channels["telegram"], "say", refusing)
        await ana.say("hello")
        assert "Noted." not in await picked_up(chat)
    await chat.app.pipeline.connected("telegram", "")
    assert (await picked_up(chat)).count("Noted.") == answers


@pytest.mark.parametrize("comes_again", [True, False])
async def test_a_message_whose_commit_went_through_unconfirmed_is_answered_once(chat, monkeypatch, comes_again):
    hello, database = (await chat.person("telegram:ana")).event("hello"), chat.app._engine.database
    write = database.write

    @asynccontextmanager
    async def breaking_after_the_commit():
        async with write() as db:
            yield db
        raise StorageError("The connection broke.")

    with monkeypatch.context() as outage, pytest.raises(StorageError):
        outage.setattr(database, "write", breaking_after_the_commit)
        await chat.deliver(hello)
    if comes_again:
        await chat.deliver(hello)
    chat.clock.advance(minutes=2)
    assert (await picked_up(chat)).count("Noted.") == 1
