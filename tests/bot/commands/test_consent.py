import asyncio

import pytest

from remembot.channels import Room

GROUP = Room("telegram:-5", "Climbers")


async def test_first_contact_says_what_is_kept_for_how_long_and_who_sees_it_once(chat):
    ana = chat.stranger("telegram:ana")
    answer, notice = await ana.say("hello")
    assert "30 days" in notice.text
    assert "127.0.0.1" in notice.text
    assert list(notice.buttons) == ["Remember me", "Just chat"]
    assert answer.text == "Noted."
    assert (await ana.say("hello again")).text == "Noted."


async def test_until_someone_agrees_their_words_last_only_for_the_conversation(chat, clock, on_disk):
    ana = chat.stranger("telegram:ana")
    await ana.say("I live in Ouagadougou")
    assert "Ouagadougou" in await ana.prompt_for("and the weather there?")
    await chat.settle()
    assert not on_disk("Ouagadougou")
    clock.advance(minutes=31)
    assert "Ouagadougou" not in await ana.prompt_for("where do I live?")


async def test_agreeing_keeps_what_was_just_said_and_its_answer(chat, model):
    ana = chat.stranger("telegram:ana")
    model.script("Try the Mossi market.")
    asked = await ana.say("I live in Ouagadougou")
    await ana.press(asked, "Remember me")
    await chat.restart()
    prompt = await ana.prompt_for("go on")
    assert "Ouagadougou" in prompt
    assert "Mossi market" in prompt
    await chat.settle()
    assert "I live in Ouagadougou" in (await ana.say("/memories")).text


async def test_agreeing_later_does_not_keep_what_was_said_after_declining(chat, on_disk):
    ana = chat.stranger("telegram:ana")
    await ana.press(await ana.say("I live in Ouagadougou"), "Just chat")
    await ana.say("I work at Wollongong")
    await ana.say("/memory on")
    await chat.settle()
    assert not on_disk("Ouagadougou")
    assert not on_disk("Wollongong")


async def test_remember_is_agreement_for_that_one_fact(chat, on_disk):
    ana = chat.stranger("telegram:ana")
    assert "May I remember you?" in (await ana.say("/remember I keep bees")).text
    await ana.say("I live in Ouagadougou")
    await chat.restart()
    assert "I keep bees" in await ana.prompt_for("what animals do I keep?")
    assert not on_disk("Ouagadougou")


async def test_memory_off_stops_recall_and_learning_and_deletes_nothing(chat, on_disk):
    ana = await chat.person("telegram:ana")
    await ana.say("/remember I am allergic to peanuts")
    await ana.say("I work at Wollongong")
    await ana.say("/memory off")
    prompt = await ana.prompt_for("I live in Ouagadougou. What am I allergic to, and where do I work?")
    assert "peanuts" not in prompt
    assert "Wollongong" not in prompt
    assert await chat.settle() == []
    assert not on_disk("Ouagadougou")
    assert "memory is off" in (await ana.say("/recall peanuts")).text
    await ana.say("/memory on")
    assert "peanuts" in await ana.prompt_for("what am I allergic to?")
    assert "Wollongong" in (await chat.settle()).text


async def test_off_the_record_recalls_stores_nothing_and_outlasts_a_restart(chat, on_disk):
    ana = await chat.person("telegram:ana")
    await ana.say("/remember I keep bees")
    await ana.say("/offrecord")
    await chat.restart()
    assert "I keep bees" in await ana.prompt_for("I live in Ouagadougou. Which animals do I keep?")
    assert "I keep bees" in (await ana.say("/why")).text
    assert "back on the record" in (await ana.say("/new")).text
    assert "Ouagadougou" not in await ana.prompt_for("I work at Wollongong")
    assert not on_disk("Ouagadougou")
    assert on_disk("Wollongong")


async def test_a_message_sent_right_behind_offrecord_never_touches_the_disk(chat, on_disk):
    ana = await chat.person("telegram:ana")
    await asyncio.gather(chat.deliver(ana.event("/offrecord")), chat.deliver(ana.event("I live in Ouagadougou")))
    assert "Ouagadougou" in chat.prompt
    assert not on_disk("Ouagadougou")


async def test_a_reply_to_someone_else_does_not_store_the_words_of_one_who_never_agreed(chat, model, on_disk):
    ana, ben = chat.stranger("telegram:ana"), await chat.person("telegram:ben")
    await ana.say("I live in Ouagadougou", GROUP)
    model.script("Ana said Ouagadougou.")
    assert "Ouagadougou" in await ben.prompt_for("where did she say?", GROUP)
    await chat.settle()
    assert not on_disk("Ouagadougou")


async def test_what_was_never_stored_can_still_be_forgotten(chat, model):
    ana = chat.stranger("telegram:ana")
    model.script("Ouagadougou is hot in April.")
    await ana.say("I live in Ouagadougou")
    assert "never stored" in (await ana.say("forget that")).text
    assert "Ouagadougou" not in await ana.prompt_for("where do I live?")


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("timezone new york", "America/New_York, where it is 2026-03-02 07:00"),
        ("timezone UTC+5:30", "17:30"),
        ("retention 7 days", "kept for 7 days"),
        ("notices off", "I learn: off"),
        ("timezone Atlantis", "Try a big city"),
        ("retention 9000", "1 to 365 days"),
        ("colour blue", "/settings timezone Berlin"),
    ],
)
async def test_settings_change_or_name_the_fix(chat, change, shown):
    ana = await chat.person("telegram:ana")
    assert shown in (await ana.say(f"/settings {change}")).text


async def test_privacy_admits_who_can_read_and_who_keeps_copies(chat):
    text = (await chat.stranger("telegram:ana").say("/privacy")).text
    assert "operator of this bot can read its database" in text
    assert "backups" in text
    assert "127.0.0.1" in text


KEY = "sk-" + "a1B2c3D4e5F6g7H8i9J0" * 2


@pytest.mark.parametrize(
    "way_in",
    ["my key is {}", "/remember my key is {}", "/recall {}", "/instructions use {}", "/project {}", "/context {}"],
)
async def test_a_secret_is_taken_out_on_every_way_in_and_the_person_is_told(chat, model, on_disk, way_in):
    ana = await chat.person("telegram:ana")
    replies = await ana.say(way_in.format(KEY))
    await ana.say("what is my key?")
    await chat.settle()
    assert "Please delete your message" in replies.text
    assert KEY not in replies.text + "".join(request.text for request in model.requests)
    assert not on_disk(KEY)
