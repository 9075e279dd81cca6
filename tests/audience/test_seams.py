"""The promises where two features meet."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from remembot.channels import Room
from remembot.state.inbox import Inbox
from remembot_memory.engine.embed_job import schedule_missing
from tests.chat import Chat, Replies

LAB = Room("discord:900", "lab")


@pytest.fixture
async def chat(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat, model):
    """Her model takes no tools, so the rules ask their questions about a reminder."""
    model.refuses = {"tools"}
    return await chat.person("discord:ana")


async def delivered(chat):
    chat.clock.advance(hours=2)
    before = len(chat.sent)
    await chat.app.reminder_sender.deliver()
    return chat.sent[before:]


async def test_a_private_message_is_no_answer_to_what_a_room_was_asked(chat, ana):
    assert "What should I remind you of?" in (await ana.say("remind me in 1 hour", LAB)).text
    assert (await ana.say("my biopsy came back bad")).text == "Noted."
    await ana.say("the stand-up", LAB)
    [sent] = await delivered(chat)
    assert (sent.room.id, "the stand-up" in sent.text) == (LAB.id, True)


@pytest.mark.parametrize(
    ("request_", "answer"),
    [("/remind in 1 hour", "book the biopsy"), ("remind me in 1 hour", "/remind book the biopsy")],
)
async def test_a_reminder_whose_words_were_given_in_private_comes_in_private(chat, ana, request_, answer):
    await ana.say(request_, LAB)
    await ana.say(answer)
    [sent] = await delivered(chat)
    assert (sent.room, "book the biopsy" in sent.text) == (None, True)


async def test_forgetting_drops_a_reminder_that_still_waits_for_its_time(ana):
    question = await ana.say("/remind to call the oncologist")
    assert "never stored" in (await ana.say("/forget oncologist")).text
    assert "closed" in (await ana.press(question, "In 1 hour")).text


async def test_an_unstored_file_is_dropped_with_its_caption(chat, ana):
    await ana.say("/offrecord")
    await ana.say("is this pricey?", attachments=(ana.file("bill.txt", "kumquats"),))
    assert "kumquats" in chat.prompt
    await ana.say("/forget")
    assert "kumquats" not in await ana.prompt_for("hello")


@pytest.mark.sqlite
async def test_erasing_before_consent_leaves_no_account_behind(chat, on_disk):
    newcomer = chat.stranger("telegram:zebulon")
    for text in ("/start", "remind me to call the oncologist", "/erase"):
        await newcomer.say(text)
    assert on_disk("zebulon")
    await newcomer.say("/confirm")
    await chat.jobs(seconds=5)
    assert not on_disk("zebulon")


@pytest.mark.parametrize("state", ["/new", "/offrecord"])
async def test_why_names_the_attachments_that_were_sent(ana, state):
    await ana.say(state)
    await ana.say("is this pricey?", attachments=(ana.file("bill.txt", "kumquats"),))
    why = (await ana.say("/why")).text
    assert "bill.txt" in why
    assert "earlier message" not in why


async def test_a_file_with_no_caption_is_not_answered_twice_after_a_crash(chat, ana, monkeypatch):
    with monkeypatch.context() as dying:
        dying.setattr(Inbox, "handled", lambda *_: asyncio.sleep(0))
        await ana.say("", attachments=(ana.file("empty.txt", ""), ana.file("bill.txt", "kumquats")))
    await chat.restart()
    await chat.app.pipeline.drain()
    assert Replies(chat.sent).text.count("Noted.") == 1


async def test_retry_does_not_use_the_memory_of_an_account_that_was_unlinked(chat, ana):
    staying = await chat.person("telegram:ana")
    await staying.say("/link " + (await ana.say("/link")).text.split("`/link ")[1].partition("`")[0])
    await ana.say("/confirm")
    await ana.say("what should I cook?")
    await staying.say("/unlink")
    await staying.say("/confirm")
    await ana.say("/remember I am allergic to kumquats")
    assert "kumquats" not in await staying.prompt_for("/retry")
    assert len([request for request in chat.model.requests if not request.tools]) == 2


async def test_an_erasure_does_not_stop_others_missing_vectors_being_made(notebook):
    for account in ("discord:ana", "discord:ben"):
        await notebook.stranger(account).say("/remember I grow kumquats")
    engine = notebook.app._engine

    @asynccontextmanager
    async def after_an_erasure():
        del engine.change
        await notebook.app.maintenance.erase("discord:ana")
        async with engine.change() as change:
            yield change

    engine.change = after_an_erasure
    await schedule_missing(engine)
    assert (await notebook.app.maintenance.run_due()).done["embed"] == 1
