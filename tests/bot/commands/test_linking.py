import re

import pytest

from remembot.channels import Room


@pytest.fixture
async def on_telegram(chat):
    return await chat.person("telegram:ana")


@pytest.fixture
def on_discord(chat):
    return chat.stranger("discord:ana")


async def code_from(person):
    return re.search(r"/link (\w+)", (await person.say("/link")).text)[1]


async def link(first, second):
    await second.say(f"/link {await code_from(first)}")
    return await first.say("/confirm")


async def test_tell_it_on_telegram_and_ask_on_discord(chat, on_telegram, on_discord):
    await on_telegram.remember("I keep bees")
    await on_telegram.say("what is a good name for a hive?")
    await on_discord.remember("I play the oboe")
    asked = await on_discord.say(f"/link {await code_from(on_telegram)}")
    assert [sent.account for sent in asked if sent.buttons] == [on_telegram.account]
    assert "bees" not in (await on_discord.say("/memories")).text
    assert "nothing to confirm" in (await on_discord.say("/confirm")).text

    await on_telegram.press(asked, "Link")
    prompt = await on_discord.prompt_for("which animals do I keep?")
    assert "I keep bees" in prompt
    assert "name for a hive" in prompt
    assert "oboe" in await on_telegram.prompt_for("which instrument do I play?")


async def test_a_code_works_once_briefly_and_only_in_private(chat, clock, on_telegram, on_discord):
    room = Room("discord:10")
    assert "in a private chat" in (await on_telegram.say("/link", room)).text
    code = await code_from(on_telegram)
    assert "in a private chat" in (await on_discord.say(f"/link {code}", room)).text
    assert "The code is right" in (await on_discord.say(f"/link {code}")).text
    assert "wrong, used or too old" in (await chat.stranger("discord:eve").say(f"/link {code}")).text
    code = await code_from(on_telegram)
    clock.advance(minutes=11)
    assert "wrong, used or too old" in (await on_discord.say(f"/link {code}")).text


async def test_guesses_are_limited_even_across_an_erasure(on_telegram, on_discord):
    for guess in range(5):
        await on_discord.say(f"/link GUESS{guess}")
    await on_discord.say("/erase")
    await on_discord.say("/confirm")
    assert "too many wrong codes" in (await on_discord.say(f"/link {await code_from(on_telegram)}")).text


async def test_the_stricter_settings_win(on_telegram, on_discord):
    await on_telegram.say("/settings retention 90")
    await on_discord.say("/settings retention 7")
    await on_discord.say("/memory off")
    await link(on_telegram, on_discord)
    settings = (await on_telegram.say("/settings")).text
    assert "kept for 7 days" in settings
    assert "**Memory:** off" in settings


async def test_linked_memories_are_reconciled_and_projects_of_one_name_become_one(chat, on_telegram, on_discord):
    for person, fact in ((on_telegram, "The venue is the old mill"), (on_discord, "The caterer is Marta")):
        await person.remember("I am allergic to peanuts")
        await person.say("/project Wedding")
        await person.remember(fact)
    await link(on_telegram, on_discord)
    await chat.jobs(seconds=1)
    listed = (await on_discord.say("/memories")).text
    assert [listed.count(word) for word in ("peanuts", "old mill", "Marta")] == [1, 1, 1]


async def test_after_unlinking_one_account_keeps_the_memory_and_the_other_starts_empty(chat, on_telegram, on_discord):
    await link(on_telegram, on_discord)
    await on_discord.say("I keep bees")
    preview = await on_discord.say("/erase")
    await on_telegram.say("/unlink")
    await on_telegram.say("/confirm")
    assert [sent.account for sent in await chat.settle()] == [on_telegram.account]
    assert "someone else's" in (await on_discord.press(preview, "Erase everything")).text
    assert "bees" in (await on_telegram.say("/memories")).text
    assert "bees" not in await on_discord.prompt_for("which animals do I keep?")


async def test_erasing_takes_linked_accounts_too(on_telegram, on_discord):
    await on_discord.remember("I play the oboe")
    await link(on_telegram, on_discord)
    assert "on all your linked accounts" in (await on_telegram.say("/erase")).text
    await on_telegram.say("/confirm")
    assert "no facts" in (await on_discord.say("/memories")).text
