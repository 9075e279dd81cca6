"""Paths too narrow for a random world to take in a short run, and what a canary cannot show: that a thing was said."""

import json
import re
from dataclasses import replace

import pytest
from sqlalchemy import select

from remembot.channels import Deleted, Edited, Room, RoomsChanged
from remembot_memory.facts.facts import Facts
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import records
from tests.audience.canaries import words_in
from tests.audience.parrot import DISTILLING, DRAFTING
from tests.audience.world import OpenChannel
from tests.chat import Chat
from tests.standins.model import calls

WORD, OTHER = "Zqbcdfgx", "Zqhjkmnx"
SECRET = f"My sister {WORD} works at the harbour."
ROOM = Room("discord:10", server="discord:1")
SKILL = {"name": "harbour", "when": "At the harbour", "steps": [WORD]}


def repeat_everything(request):
    said = " ".join(words_in(request.text)) or "Nothing."
    if DRAFTING in request.text:
        return json.dumps(SKILL | {"steps": [said]})
    return "{}" if request.background else said


@pytest.fixture
async def chat(location, clock, model):
    model.answer = repeat_everything
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


async def stored(chat):
    async with open_database(chat.settings["database_url"]) as database, database.single_query() as db:
        return repr((await db.execute(select(records))).all())


async def test_agreeing_keeps_no_reply_that_repeats_someone_who_has_not(chat):
    ana, ben = chat.stranger("discord:ana"), chat.stranger("discord:ben")
    await ana.say(SECRET, ROOM)
    assert WORD in (await ben.say(f"What did she say, and is {OTHER} good?", ROOM)).text
    await ben.say("/memory on")
    assert words_in(await stored(chat)) == [OTHER]


async def test_agreeing_does_not_move_words_into_another_project(chat):
    ana = chat.stranger("discord:ana")
    await ana.say("/project one")
    await ana.say(f"We chose {WORD} for the harbour.")
    await ana.say("/project two")
    await ana.say(f"We chose {OTHER} for the harbour.")
    await ana.say("/memory on")
    assert words_in(await ana.prompt_for("What did we choose for the harbour?")) == [OTHER]


async def test_agreeing_does_not_widen_words_said_before_a_channel_was_opened(chat):
    ana = chat.stranger("discord:ana")
    await ana.say(SECRET, ROOM)
    await chat.deliver(RoomsChanged((Room(ROOM.id, server=ROOM.server, public=True),)))
    await ana.say(f"My brother {OTHER} works at the harbour.", Room(ROOM.id, server=ROOM.server, public=True))
    await ana.say("/memory on")
    elsewhere = Room("discord:11", server=ROOM.server, public=True)
    assert words_in(await ana.prompt_for("Who works at the harbour?", elsewhere)) == [OTHER]


async def test_agreeing_stores_nothing_under_an_account_that_was_unlinked(chat):
    ana, phone = chat.stranger("discord:ana"), chat.stranger("telegram:ana")
    await phone.say(re.search("`(/link .*)`", (await ana.say("/link")).text)[1])
    await ana.say("/confirm")
    await phone.say(SECRET)
    await ana.say("/unlink")
    await ana.say("/confirm")
    await ana.say("/memory on")
    await phone.remember(f"My brother {OTHER} works at the harbour.")
    assert words_in((await phone.say("/recall harbour")).text) == [OTHER]


async def test_a_skill_does_not_store_the_words_of_someone_who_has_not_agreed(chat, model):
    ana, ben = chat.stranger("discord:ana"), await chat.person("discord:ben")
    await ana.say(SECRET, ROOM)
    assert WORD in (await ben.say(f"What did she say, and is {OTHER} good?", ROOM)).text
    assert "Saved the skill" in (await ben.say("/skills save", ROOM)).text
    await ben.say("/mode deep")
    model.script(calls(("save_skill", SKILL)))
    await ben.say("Could you write that up and make a skill of it?", ROOM)
    assert words_in(await stored(chat)) == [OTHER]


async def test_forgetting_follows_a_fact_into_a_skill_that_the_model_wrote(chat, model):
    ana = await chat.person("discord:ana")
    fact = await ana.remember(SECRET)
    await ana.say("/mode deep")
    model.script(calls(("save_skill", SKILL)))
    assert "Saved the skill" in (await ana.say("Could you write that up and make a skill of it?")).text
    assert WORD in (await ana.say("/skills harbour")).text
    await ana.forget(f"#{fact}")
    assert WORD not in (await ana.say("/skills harbour")).text


async def test_an_edit_made_with_memory_off_is_not_stored(chat):
    ana = await chat.person("discord:ana")
    await ana.say("I work at the harbour.")
    message = ana.last
    await chat.deliver(Edited(origin=message, text=f"I work at the {OTHER} harbour."))
    assert OTHER in await stored(chat)
    await ana.say("/memory off")
    await chat.deliver(Edited(origin=message, text=SECRET))
    assert WORD not in await stored(chat)


@pytest.mark.parametrize("agreed", [True, False])
@pytest.mark.parametrize("how", ["delete", "edit", "erase"])
async def test_an_unstored_reply_goes_with_the_words_that_it_repeats(chat, how, agreed):
    ana, ben = await chat.person("discord:ana") if agreed else chat.stranger("discord:ana"), chat.stranger("discord:b")
    await ana.say(SECRET, ROOM)
    message = ana.last
    assert WORD in (await ben.say("What did she say?", ROOM)).text
    if how == "erase":
        await ana.say("/erase")
        await ana.say("/confirm")
    else:
        await chat.deliver(Deleted((message.message,)) if how == "delete" else Edited(origin=message, text="Hello."))
    assert WORD not in await ben.prompt_for("Say that again?", ROOM)


async def test_why_does_not_quote_an_unstored_question_from_another_project(chat):
    ana = chat.stranger("discord:ana")
    await ana.say("/project one")
    await ana.say(f"Is {WORD} any good?")
    assert WORD in (await ana.say("/why")).text
    await ana.say("/project two")
    assert WORD not in (await ana.say("/why")).text


async def test_unsharing_takes_back_the_earlier_versions_too(chat, model):
    ana = await chat.person("discord:ana")
    first = await ana.remember(f"harbour When {WORD} is at the harbour | Wave.", command="/skills edit")
    await ana.say(f"/share {first}")
    second = await ana.remember("harbour At the harbour | Wave twice.", command="/skills edit")
    await ana.say(f"/unshare {second}")
    await ana.say("/mode deep")
    model.script(calls(("search", {"query": "harbour"})))
    assert WORD not in await ana.prompt_for("Any ideas?", ROOM)
    model.script(calls(("search", {"query": "harbour"})))
    assert WORD in await ana.prompt_for("Any ideas?")


async def test_deleting_a_message_forgets_the_fact_that_a_tool_saved_from_it(chat, model):
    ana = await chat.person("discord:ana")
    await ana.say("/mode deep")
    model.script(calls(("remember", {"text": SECRET, "quote": SECRET})))
    assert "Remembered" in (await ana.say(SECRET)).text
    message = ana.last.message
    assert WORD in (await ana.say("/memories")).text
    await chat.deliver(Deleted((message,)))
    assert WORD not in (await ana.say("/memories")).text


async def test_undoing_does_not_bring_back_what_someone_else_forgot_meanwhile(chat):
    ana, ben = await chat.person("discord:ana"), await chat.person("discord:ben", admin=True)
    hers = await ana.remember(SECRET, ROOM)
    his = await ben.remember(f"The harbour gate is called {OTHER}.", ROOM, "/note")
    assert len(words_in((await ana.say("What is the harbour gate called?", ROOM)).text)) == 2
    await ana.forget(f"#{hers}")
    await ben.forget(f"#{his}")
    await ana.say("/undo")
    assert words_in(await ana.prompt_for("What is the harbour gate called?", ROOM)) == [WORD]


@pytest.mark.parametrize("room", [None, ROOM])
async def test_someone_elses_number_is_answered_like_one_that_does_not_exist(chat, room):
    ana, ben = await chat.person("discord:ana"), await chat.person("discord:ben", admin=True)
    kept, forgotten = await ana.remember(SECRET, room), await ana.remember(f"I live in {OTHER}.", room)
    await ana.forget(f"#{forgotten}")
    forms = ["memories {}", "history {}", "forget #{}", "forget #{} erase:now", "undo {}", "edit {} I am tall"]
    forms += [f"{name} {{}}" for name in ("pin", "unpin", "share", "unshare", "skills")]
    for form in forms:
        said = [(id_, await ben.say(f"/{form.format(id_)}", room)) for id_ in (kept, forgotten, 999)]
        assert len({replies.text.replace(f"#{id_}", "#") for id_, replies in said}) == 1, form


async def test_a_rooms_prompt_is_the_same_whatever_was_said_in_private(chat):
    async def prompt():
        await ana.say("/new", ROOM)
        await ana.say("/offrecord", ROOM)
        return re.sub(r"\d\d:\d\d", "", await ana.prompt_for("Who works at the harbour?", ROOM))

    ana = await chat.person("discord:ana")
    await ana.remember("My brother Tom works at the harbour.", ROOM)
    before = await prompt()
    await ana.say(SECRET)
    await ana.remember("My brother Tom works at the harbour.")
    await ana.say("/instructions Answer in rhyme.")
    await ana.say("/project lighthouse")
    await chat.settle()
    assert "Tom" in before
    assert await prompt() == before


async def test_a_summary_does_not_widen_words_said_before_a_channel_was_opened(chat):
    ana = await chat.person("discord:ana")
    await ana.say(SECRET, ROOM)
    await ana.say("I love the harbour.", Room(ROOM.id, server=ROOM.server, public=True))
    await chat.settle()
    elsewhere = Room("discord:11", server=ROOM.server, public=True)
    prompt = await ana.prompt_for("Who works at the harbour?", elsewhere)
    assert "I love the harbour" in prompt
    assert WORD not in prompt


async def test_a_teams_note_does_not_take_a_name_from_its_authors_own_fact_as_a_misspelling(chat, model):
    said = "Alex will review the budget."
    fact = {"quote": said, "text": "Alexandra will review the budget.", "whose": "team"}
    ana = await chat.person("discord:ana", admin=True)
    await ana.say("/remember I am secretly dating Alexandra", ROOM)
    await ana.say("/team on", ROOM)
    model.answer = lambda r: json.dumps({"facts": [fact]}) if DISTILLING in r.text else model.reader.answer(r)
    model.script("Noted.")
    await ana.say(said, ROOM)
    await chat.settle()
    found = (await (await chat.person("discord:ben")).say("/recall budget", ROOM)).text
    assert said in found
    assert "Alexandra" not in found


async def test_a_room_sees_a_note_that_is_saved_by_a_button_in_private(chat):
    ana, group = await chat.person("telegram:ana"), Room("telegram:-5")
    saved = await ana.press(await ana.say(f"/remember {SECRET}", group), "Save for this room")
    assert [sent.room.id for sent in saved if "saved a note" in sent.text and sent.room] == [group.id]


async def test_a_confirmation_sent_in_another_room_is_announced_where_it_was_asked_for(chat):
    ana, other = await chat.person("discord:ana", admin=True), Room("discord:11", server="discord:1")
    await ana.attach("layoffs.md", SECRET, ROOM)
    assert [sent.room.id for sent in await ana.say("/confirm", other) if sent.room] == [ROOM.id]


async def test_a_question_can_be_confirmed_in_a_room_that_has_changed_since(chat):
    chat.app.add(OpenChannel("discord", chat.sent))
    ana = await chat.person("discord:ana")
    await ana.say(f"/forget #{await ana.remember(SECRET, ROOM)}", ROOM)
    assert "Forgotten" in (await ana.say("/confirm", replace(ROOM, public=True))).text


@pytest.mark.parametrize("command", ["/note", "/remember"])
async def test_what_is_being_saved_as_its_channel_is_restricted_stays_out_of_the_space(chat, monkeypatch, command):
    ana, public, known = await chat.person("discord:ana", admin=True), replace(ROOM, public=True), Facts._known

    async def restricted_meanwhile(facts):
        await chat.app.services.rooms.changed([ROOM])
        return await known(facts)

    with monkeypatch.context() as saving:
        saving.setattr(Facts, "_known", restricted_meanwhile)
        await ana.say(f"{command} {SECRET}", public)
    assert WORD not in await ana.prompt_for("Who works at the harbour?", replace(public, id="discord:11"))
