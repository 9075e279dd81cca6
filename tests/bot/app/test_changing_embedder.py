"""From the stand-in's embedder to the local one, whose vectors have another length."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from sqlalchemy import select

from remembot_memory.documents import search
from remembot_memory.engine import embed_job
from remembot_memory.engine.embedder import OptionalEmbedder
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import passages, records
from tests.bot.commands.test_documents import HELP, add, hears
from tests.chat import Chat


@pytest.fixture
async def bot(location, clock, model, monkeypatch):
    monkeypatch.setattr(embed_job, "RECORDS_PER_RUN", 1)
    monkeypatch.setattr(embed_job, "_PENDING", Prepared(embed_job._PENDING.statement.limit(1)))
    monkeypatch.setattr(search, "PASSAGES_PER_RUN", 1)
    async with Chat(location, clock, model, embedder="openai") as chat:
        yield chat


async def embedders(bot, table):
    async with bot.app._engine.database.single_query() as db:
        return set(await db.scalars(select(table.c.embedder)))


@asynccontextmanager
async def halfway(bot):
    """Run the background work, and hold it after its first batch."""
    to_store, batches, held, released = OptionalEmbedder.to_store, [], asyncio.Event(), asyncio.Event()

    async def slowly(self, texts):
        batches.append(texts)
        if len(batches) == 2:
            held.set()
            await released.wait()
        return await to_store(self, texts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OptionalEmbedder, "to_store", slowly)
        work = asyncio.create_task(bot.jobs(seconds=1))
        await asyncio.wait_for(held.wait(), 30)
        try:
            yield work
        finally:
            released.set()
            await asyncio.wait([work])


async def test_facts_are_found_while_they_are_embedded_again_and_by_meaning_afterwards(bot):
    ana = await bot.person("telegram:7")
    for fact in ("The lab uses zebrafish as the model organism", "I keep bees"):
        await ana.remember(fact)
    await bot.settle()
    before = await embedders(bot, records)
    await bot.restart(embedder="minilm")
    async with halfway(bot):
        assert await embedders(bot, records) > before
        assert "model organism" in (await ana.say("/recall zebrafish")).text
        assert "I keep" in (await ana.say("/recall bees")).text
    assert (await embedders(bot, records)).isdisjoint(before)
    assert "zebrafish" in (await ana.say("/recall which animal is the experiment on?")).text


async def test_documents_are_found_while_they_are_embedded_again_and_by_meaning_afterwards(bot):
    await add(bot)
    await bot.jobs(seconds=1)
    before = await embedders(bot, passages)
    await bot.restart(embedder="minilm")
    async with halfway(bot):
        assert await embedders(bot, passages) > before
        assert await hears(bot, HELP)
        bot.clock.advance(seconds=1)
        assert await hears(bot, HELP, "Zanzibar", "What is ERR_QK_42?")
    assert (await embedders(bot, passages)).isdisjoint(before)
    bot.clock.advance(hours=1)
    assert await hears(bot, HELP, question="can I be reimbursed for my purchase?")


async def test_changing_back_halfway_leaves_no_passage_with_the_other_embedders_vector(bot):
    await add(bot)
    await bot.jobs(seconds=1)
    before = await embedders(bot, passages)
    await bot.restart(embedder="minilm")
    async with halfway(bot) as work:
        work.cancel()
    await bot.restart(embedder="openai")
    await bot.jobs(hours=1)
    assert await embedders(bot, passages) == before
