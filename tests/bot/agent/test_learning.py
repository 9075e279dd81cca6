import asyncio
import re

import pytest


@pytest.fixture
async def ana(chat):
    return await chat.person("telegram:ana")


async def test_learning_waits_for_ten_messages_or_the_end_of_the_conversation(chat, ana):
    await ana.say("I live in Lisbon")
    for _ in range(8):
        await ana.say("and what else?")
    assert await chat.jobs(seconds=1) == []
    await ana.say("no worries")
    assert "I live in Lisbon" in (await chat.jobs(seconds=1)).text
    await ana.say("I work as a nurse")
    assert await chat.jobs(minutes=20) == []
    await ana.say("hm")
    assert await chat.jobs(minutes=20) == []
    assert "nurse" in (await chat.jobs(minutes=11)).text
    await ana.say("My dog is called Rex")
    await ana.say("/new")
    assert "Rex" in (await chat.jobs(seconds=1)).text


async def test_a_correction_is_learned_at_once_and_undo_brings_the_old_fact_back(chat, ana):
    await ana.say("I live in Lisbon")
    await chat.settle()
    await ana.say("no, it's Berlin")
    assert "no, it's Berlin" in await ana.prompt_for("so where do I live?")
    [notice] = replies = await chat.jobs(seconds=1)
    assert notice.reply.quiet
    assert "I live in Berlin (replaces “I live in Lisbon”)" in notice.text
    await ana.press(replies, "Undo")
    listed = (await ana.say("/memories")).text
    assert "Lisbon" in listed
    assert "Berlin" not in listed


async def test_the_past_is_left_out_until_asked_for_and_then_marked(chat, ana):
    for move in ("I live in Lisbon", "I moved to Berlin"):
        await ana.say(move)
        await chat.jobs(days=2)
    for question in ("where do I live?", "where did I live before?"):
        await ana.say("/new")
        lines = [line for line in (await ana.prompt_for(question)).splitlines() if "Lisbon" in line]
        assert all("PAST" in line for line in lines)
    assert lines


async def test_nothing_is_learned_from_the_bots_own_words(chat, model, ana):
    model.script("I live in Ouagadougou and I am allergic to peanuts.")
    await ana.say("tell me about yourself")
    assert await chat.settle() == []


async def test_notices_can_be_turned_off(chat, ana):
    await ana.say("/settings notices off")
    await ana.say("I live in Lisbon")
    assert await chat.settle() == []
    assert "Lisbon" in (await ana.say("/memories")).text


async def test_a_reply_never_waits_for_distillation(chat, model, ana):
    distilling, release = asyncio.Event(), asyncio.Event()

    async def answer(request):
        if request.background:
            distilling.set()
            await release.wait()
        return "{}" if request.background else "Noted."

    model.answer = answer
    await ana.say("I live in Lisbon")
    learning = asyncio.create_task(chat.settle())
    await distilling.wait()
    assert (await ana.say("hello")).text == "Noted."
    assert "Remembered" in (await ana.say("/remember I keep bees")).text
    release.set()
    await learning


async def test_relative_dates_resolve_in_the_persons_time_zone(chat, ana):
    await ana.say("/settings timezone Auckland")  # Where it is already Tuesday 3 March.
    await ana.say("I adopted a kitten yesterday")
    number = (await chat.settle()).text.partition("`#")[2].partition("`")[0]
    assert "It is about 2026-03-02" in (await ana.say(f"/memories {number}")).text


async def test_what_replaces_a_lasting_fact_lasts_too(chat, ana):
    await ana.remember("My phone number is 555 1234")
    await ana.say("I work at Spotify")
    await chat.jobs(days=1)
    await ana.say("My new phone number is 555 9876. I got a new job at Google.")
    await chat.jobs(days=1)
    await chat.jobs(days=400)
    assert set(re.findall("1234|9876|Spotify|Google", (await ana.say("/memories")).text)) == {"9876", "Google"}


async def test_the_words_behind_an_expired_fact_are_marked_as_past(chat, ana):
    await ana.say("I'm in Paris until Friday")
    await chat.jobs(hours=1)
    await chat.jobs(days=11)
    lines = [line for line in (await ana.prompt_for("am I in Paris?")).splitlines() if line.startswith("[#")]
    assert lines
    assert all("PAST: expired" in line for line in lines)


async def test_forgetting_takes_the_reply_that_gives_it_away_in_other_words(model, ana):
    model.script("Managing blood sugar and insulin matters.", "Lima.")
    await ana.say("I have diabetes")
    await ana.say("thanks!")
    await ana.press(await ana.say("forget that"), "Forget, but keep 1 answer")
    assert re.findall("diabetes|insulin|Lima", await ana.prompt_for("hello")) == ["Lima"]
