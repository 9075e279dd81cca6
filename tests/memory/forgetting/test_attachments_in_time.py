"""An attachment's life beside the words that it came with."""

import json
from dataclasses import replace

import pytest

from remembot.channels import CannotDeliver
from tests.chat import Chat, RecordingDraft
from tests.standins.media import picture, seeing


@pytest.fixture
async def chat(location, clock, model):
    model.answer = seeing
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat):
    return await chat.person("telegram:ana")


async def show(person, showing, caption):
    return await person.say(caption, attachments=(replace(person.file("", picture(showing)), kind="photo"),))


async def exported(person):
    return (await person.say("/export")).files["remembot-export.json"].decode()


@pytest.mark.parametrize("caption", ["remember that I bought a gift", "remind me in 1 hour to return the gift"])
async def test_a_photo_is_forgotten_with_the_fact_or_reminder_that_it_came_with(ana, caption):
    await show(ana, "A receipt from Okonkwo", caption)
    await ana.forget("gift")
    assert "Okonkwo" not in await exported(ana)
    await ana.say("/undo")
    assert "Okonkwo" in await exported(ana)


async def test_an_imported_file_is_forgotten_with_its_caption_and_no_other(chat, ana):
    await ana.say("", attachments=(ana.file("list.txt", "quinces"),))
    await ana.say("is this pricey?", attachments=(ana.file("bill.txt", "kumquats"),))
    ben = await chat.person("telegram:ben")
    await ben.bring("remembot-export.json", await exported(ana))
    await ben.forget("pricey")
    left = await exported(ben)
    assert ("quinces" in left, "kumquats" in left) == (True, False)


async def test_undo_gives_a_fact_its_file_evidence_back(chat, ana):
    log = ana.file("build.log", "step 9: exit status 137")
    await ana.say("We decided to use Bazel because the linker kept failing.", attachments=(log,))
    await chat.settle()
    [before] = json.loads(await exported(ana))["facts"]
    await ana.forget("#1")
    assert "status 137" not in await exported(ana)
    await ana.say("/undo")
    [after] = json.loads(await exported(ana))["facts"]
    assert [piece["type"] for piece in after["evidence"]] == ["message", "file"]
    assert after["evidence"] == before["evidence"]


async def test_only_a_photo_that_was_to_be_remembered_outlasts_pruning(chat, ana):
    await show(ana, "A whiteboard about Zanzibar", "Remember this!")
    await show(ana, "A receipt from Okonkwo", "remember that I bought a ladder")
    await show(ana, "A poster of Timbuktu", "do you remember this?")
    for _ in range(2):
        await chat.jobs(days=40)
    left = await exported(ana)
    turns = [said["text"] for each in json.loads(left)["conversations"] for said in each["messages"]]
    assert turns == ["Photo:\nA whiteboard about Zanzibar", "Remember this!", "Photo:\nA receipt from Okonkwo"]
    assert (await ana.say("/ledger")).text.count("pruned") == 2  # The entry, and the hint below it.


@pytest.mark.parametrize("caption", ["My diagnosis is scurvy", ""])
async def test_a_forgotten_message_is_not_answered_when_its_channel_is_back(chat, ana, monkeypatch, caption):
    async def unreachable(*_):
        chat.app.pipeline.disconnected("telegram", "The network is down.")
        raise CannotDeliver("The network is down.")

    with monkeypatch.context() as outage:
        outage.setattr(RecordingDraft, "finish", unreachable)
        await ana.say(caption, attachments=(ana.file("results.txt", "scurvy"),))
    await ana.say("/forget scurvy", options={"erase": "now"})
    await ana.say("/confirm")
    await chat.app.pipeline.connected("telegram", "")
    await chat.app.pipeline.drain()
    assert "scurvy" not in await exported(ana)
