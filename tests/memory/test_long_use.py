"""The whole bot over many messages. Run with `-s` to see the figures."""

import itertools
import os
import random

from sqlalchemy import select

from remembot.prompt.packing import RECALLED_TEXT_TOKENS
from remembot_memory.storage.schema import records
from remembot_memory.text.tokens import count_tokens
from tests.chat import Chat
from tests.world import World, invented

DAYS_BETWEEN_VISITS = int(os.environ.get("REMEMBOT_TEST_DAYS_BETWEEN_VISITS", "20"))
QUESTIONS = [
    "How do I get a wine stain out of linen?",
    "What should I cook tonight?",
    "Can you explain compound interest?",
    "Write a short birthday message for a colleague",
    "Why does my laptop fan get so loud?",
    "thanks, that helps",
    "ok and what about the second option?",
    "haha fair enough",
]
STATEMENTS = [
    "I live in Lisbon",
    "I am allergic to peanuts",
    "My daughter is called Ilse",
    "I work as a nurse",
    "I prefer short answers",
    "I decided to use Postgres because it is free",
    "I have a dentist appointment on Friday",
    "I play the cello",
    "My sister lives in Porto",
    "I hate cilantro",
    "We deploy on Tuesdays",
    "I finished the first chapter of my thesis",
    "I finished the second chapter of my thesis",
    "My cat is called Miso",
    "I drive a blue Volvo",
    "I am learning Japanese",
    "I run every morning",
    "The migration failed because the disk was full",
    "I am vegetarian",
    "I am going to Oslo in June",
    "My favourite editor is Vim",
    "No, I live in Berlin now",
    "No, my cat is called Mochi",
    "Actually, my favourite editor is Helix",
    "I told you not to use emoji",
]


def adding_nothing(request):
    if not request.background:
        return "Here is what I would do, step by step."
    return "{}"


async def test_a_hundred_messages_cost_at_most_thirty_background_calls(tmp_path, clock, model):
    chance = random.Random(1)
    messages = chance.choices(QUESTIONS, k=100)
    for place, statement in zip(sorted(chance.sample(range(100), len(STATEMENTS))), STATEMENTS, strict=True):
        messages[place] = statement
    model.answer = adding_nothing
    async with Chat(tmp_path / "memory.db", clock, model, embedder="none") as chat:
        ana = await chat.person("discord:ana")
        for number, text in enumerate(messages, 1):
            await ana.say(text)
            clock.advance(**{"days": 1} if number % 13 == 0 or number == 100 else {"seconds": 40})
            await chat.app.maintenance.learning.run_due()
        assert "Berlin" in (await ana.say("/recall where do I live")).text

    calls = sum(request.background for request in model.requests)
    print(f"{calls / len(messages):.2f} background calls a message")
    assert 10 <= calls <= 30


async def test_a_year_of_chat_keeps_the_store_and_the_prompt_bounded(location, clock, model):
    chance, words = random.Random(1), map(invented, itertools.count())
    visits = 365 // DAYS_BETWEEN_VISITS
    model.answer = adding_nothing
    prompts, seasons = [], []
    async with (
        Chat(location, clock, model, embedder="none", hot_cache_tokens=200) as chat,
        World(location, clock) as db,
    ):
        ana = await chat.person("discord:ana")
        for visit in range(1, visits + 1):
            news = f"I finished the {next(words)} module. I am allergic to {next(words)}. I live in {next(words)}."
            for text in (news, chance.choice(QUESTIONS)):
                prompts.append(count_tokens(await ana.prompt_for(text)))
            await chat.jobs(days=DAYS_BETWEEN_VISITS)
            assert not chat.failed_jobs
            if visit in (visits // 2, visits):
                seasons.append((await db.sizes(), await db.database.size(), await db.query(select(records))))

    (half, half_bytes, _), (whole, whole_bytes, rows) = seasons
    growth = {table: (whole[table] - half[table]) / (visits - visits // 2) for table in whole}
    print(f"rows a visit: {growth}\nbytes: {half_bytes}, {whole_bytes}; largest prompt: {max(prompts)} tokens")
    # What a person told stays, as history at least, and so do a summary and a ledger line for each conversation.
    lasting = {"records": 4, "evidence": 3, "mentions": 3, "entities": 3, "ledger": 3, "conversations": 1}
    lasting["sources"] = 8  # For each summary: its three facts, and those of its prompts that it has words of.
    assert not {table: rate for table, rate in growth.items() if rate > lasting.get(table, 0) + 0.25}
    assert sum(row.type == "turn" for row in rows) <= 4 * 30 / DAYS_BETWEEN_VISITS
    assert sum(row.state == "active" and "module" in row.text for row in rows if row.type == "fact") < visits / 4
    assert max(prompts[visits:]) <= max(prompts[:visits]) + RECALLED_TEXT_TOKENS / 2  # The budget is still filling.
    if not isinstance(location, str):  # PostgreSQL reports the size of the whole server's database.
        assert whole_bytes - half_bytes <= 8_000 * visits / 2
