"""Erasure, seen in the bytes of the files while the bot is still running."""

import itertools
import re

import pytest

from remembot_memory.forgetting import remove
from remembot_memory.records.errors import NotFound
from remembot_memory.storage.schema import records
from tests.chat import Chat
from tests.world import ROOM, World, invented, on_disk

INVENTED = re.compile(r"\bZ[a-z]{10}x\b")


class Busy:
    """Ana, on two linked accounts, and Ben, whose rows share her pages. Some of both were deleted before."""

    def __init__(self, chat):
        self.chat = chat
        self.words = map(invented, itertools.count())
        self.secrets, self.bens = [], []

    def some(self, kept_in, count=12):
        kept_in += (words := list(itertools.islice(self.words, count)))
        return " ".join(words)

    async def begin(self):
        chat = self.chat
        chat.model.answer = lambda request: (
            '{"facts":[]}'
            if request.background
            else f"So: {' '.join(INVENTED.findall(request.messages[-1]['content']))}"
        )
        self.ana, other, self.ben = [await chat.person(name) for name in ("discord:ana", "telegram:ana", "discord:ben")]
        code = re.search(r"/link (\w+)", (await self.ana.say("/link")).text)[1]
        await other.say(f"/link {code}")
        await self.ana.say("/confirm")
        await self.ben.say(f"How would you rank {self.some([], 300)}?")
        await chat.jobs(days=31)
        for _ in range(6):
            await self.ana.say(f"I am allergic to quokka {self.some(self.secrets)}")
            await other.say(f"/remember The quokka list has {self.some(self.secrets)}")
            await other.say(f"Is quokka like {self.some(self.secrets, 30)}?")
            await self.ben.say(f"/remember My list has {self.some(self.bens)}")
        await chat.settle()
        await self.ana.say(f"/recall {' '.join(self.secrets[:5])}")
        await self.ana.say("/memories")
        await self.ana.say(f"Is quokka like {self.some(self.secrets)}?")
        assert self.found(self.secrets) == self.secrets

    def found(self, words):
        stored = on_disk(self.chat.settings["database_url"])
        return [word for word in words if word.lower().encode() in stored]


async def forget_and_wait(busy):
    await busy.ana.forget("quokka")
    await busy.chat.jobs(days=7)


async def erase_now(busy):
    await busy.ana.press(await busy.ana.say("/forget quokka"), "Erase now")
    await busy.chat.jobs()


async def erase_the_person(busy):
    await busy.ana.say("/erase")
    await busy.ana.say("/confirm")
    await busy.chat.jobs()


async def erase_as_the_operator(busy):
    assert await busy.chat.app.maintenance.erase("telegram:ana") == ["discord:ana", "telegram:ana"]


@pytest.mark.parametrize("erase", [forget_and_wait, erase_now, erase_the_person, erase_as_the_operator])
async def test_erased_words_are_in_neither_the_database_nor_its_wal(tmp_path, clock, model, erase):
    async with Chat(tmp_path / "memory.db", clock, model, embedder="none") as chat:
        busy = Busy(chat)
        await busy.begin()
        assert len(busy.secrets) > 300

        await erase(busy)

        assert busy.found(busy.secrets) == []
        assert busy.found(busy.bens) == busy.bens


async def test_erasing_a_person_takes_the_replies_to_others_written_with_their_words_even_forgotten_ones(world):
    ana, ben = world.person("discord:ana", ROOM), world.person("discord:ben", ROOM)
    said = await ana.say("I live in Lisbon")
    await ben.forget(await ben.ask("Where is her home?", "Lisbon.", [said]))
    await ben.ask("Where was that again?", "Lisbon.", [said])
    unrelated = await ben.ask("What is 2 + 2?", "Four.", [said])
    apart = await ben.ask("What is 3 + 3?", "Six.")

    await world.maintenance.erase("discord:ana")

    assert await world.stored(records.c.text.contains("Lisbon")) == []
    assert [await world.state(reply) for reply in (unrelated, apart)] == [None, "active"]
    with pytest.raises(NotFound, match="Nothing is stored"):
        await world.maintenance.erase("discord:ana")


async def test_a_large_file_is_rewritten_at_most_hourly(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(remove, "LARGE_DATABASE_BYTES", 0)
    async with World(tmp_path / "memory.db", clock) as world:
        ana = world.person("discord:ana")
        for word, minutes_until_cleared in [("quokka", 0), ("wombat", 60)]:
            await ana.forget(await ana.remember(f"The {word} bites"), erase_now=True)
            await world.jobs()
            assert (word.encode() in on_disk(world.location)) == bool(minutes_until_cleared)
            await world.jobs(minutes=minutes_until_cleared)
            assert word.encode() not in on_disk(world.location)
