import asyncio
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from remembot_memory import Memory, NotFound, Refused
from remembot_memory.engine.engine import Engine
from remembot_memory.records.protocols import Policy

ZEBRAFISH = "The lab uses zebrafish as the model organism"
QUESTION = "which animal is the experiment on?"


async def texts(view, query, **options):
    return [hit.text for hit in await view.recall(query, **options)]


class Letters:
    """An embedder that knows only which letters a text has, and can be made to hang."""

    name = "letters"

    def __init__(self):
        self.working = asyncio.Event()

    async def embed(self, texts):
        await self.working.wait()
        counts = np.array([[text.count(letter) + 0.1 for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts])
        return (counts / np.linalg.norm(counts, axis=1, keepdims=True)).astype(np.float32)


async def test_what_is_written_is_read_back_at_once_and_after_a_restart(location):
    said = datetime(2023, 5, 8, 13, 56, tzinfo=UTC)
    async with Memory.open(location) as memory:
        ana = memory.view("telegram:7")
        turn = await ana.log("We adopted a cat", speaker="Ben", at=said)
        fact = await ana.remember(ZEBRAFISH)
        assert (await ana.recall("cat"))[0].id == turn.id
        assert (await ana.recall(QUESTION))[0].id == fact.id
        await memory.settle()
    async with Memory.open(location) as memory:
        ana = memory.view("telegram:7")
        assert [hit.record for hit in await ana.recall(QUESTION)] == [fact, turn]
        assert await texts(ana, QUESTION, only="turns") == [turn.text]
        assert await texts(ana, "cat", only="facts") == [ZEBRAFISH]


async def test_the_parts_of_a_score_add_up_to_what_ranked_it(location):
    async with Memory.open(location) as memory:
        ana = memory.view("telegram:7")
        for text in (ZEBRAFISH, "The lab meets on Mondays", "My bicycle is green"):
            await ana.remember(text)
            await ana.log(text, speaker="Ana")
        await memory.settle()
        sums = [sum(hit.parts.values()) for hit in await ana.recall("the lab's animal", k=5)]
        assert len(sums) == 5
        assert sums == sorted(sums, reverse=True)


async def test_a_view_hears_only_its_own_person_in_its_own_place(location):
    async with Memory.open(location, embedder=None) as memory:
        private = await memory.view("telegram:7").remember("My private word is alpha")
        await memory.view("telegram:7", room="telegram:-5").remember("The word in this room: bravo")
        assert len(await texts(memory.view("telegram:7"), "word")) == 2
        assert await texts(memory.view("telegram:7", room="telegram:-5"), "word") == ["The word in this room: bravo"]
        assert await texts(memory.view("telegram:7", room="telegram:-6"), "word") == []
        assert await texts(memory.view("telegram:8", room="telegram:-5"), "word") == []
        with pytest.raises(NotFound):
            await memory.view("telegram:8").forget(private.id)


async def test_a_forget_in_one_process_is_honoured_by_the_next_recall_in_another(location):
    async with Memory.open(location, embedder=None) as one, Memory.open(location, embedder=None) as other:
        fact = await one.view("telegram:7").remember(ZEBRAFISH)
        assert await texts(other.view("telegram:7"), "zebrafish") == [ZEBRAFISH]
        await one.view("telegram:7").forget(fact.id)
        assert await texts(other.view("telegram:7"), "zebrafish") == []
        await other.view("telegram:7").undo()
        assert await texts(one.view("telegram:7"), "zebrafish") == [ZEBRAFISH]


async def test_a_newcomers_first_writes_may_all_come_at_once(location):
    async with Memory.open(location, embedder=None) as memory:
        ana = memory.view("telegram:7")
        await asyncio.gather(*(ana.log(f"message {n}") for n in range(8)), *(ana.remember(ZEBRAFISH) for _ in range(4)))
        assert len(await texts(ana, "message")) == 8
        assert await texts(ana, "zebrafish") == [ZEBRAFISH]


async def test_a_transcript_is_searched_but_only_ones_own_words_are_distilled(tmp_path):
    async with Memory.open(tmp_path / "memory.db", embedder=None) as memory:
        ana = memory.view("telegram:7")
        await ana.log("I live in Oslo", speaker="Ben")
        await ana.log("I live in Lisbon")
        await memory.settle()
        assert await texts(ana, "live", only="facts") == ["I live in Lisbon"]


@pytest.mark.parametrize("has_answered", [False, True])
async def test_saving_never_waits_for_an_embedding(tmp_path, has_answered):
    async with Memory.open(tmp_path / "memory.db", embedder=(letters := Letters())) as memory:
        ana = memory.view("telegram:7")
        if has_answered:
            letters.working.set()
            await ana.log("good morning")
            await ana.recall("anything")
            letters.working.clear()
        searching = asyncio.create_task(ana.recall("anything"))
        await asyncio.sleep(0.01)
        assert (await asyncio.wait_for(ana.remember(ZEBRAFISH), 5)).text == ZEBRAFISH
        assert (await ana.log("hello")).text == "hello"
        assert not searching.done()
        searching.cancel()


async def test_after_a_change_of_embedder_recall_and_forgetting_work_while_vectors_catch_up(location):
    letters = Letters()
    letters.working.set()
    async with Memory.open(location, embedder=letters) as memory:
        ana = memory.view("telegram:7")
        await ana.log("The bakery closes early", speaker="Ben")
        await ana.log(ZEBRAFISH, speaker="Ben")
        bees = await ana.log("I keep bees", speaker="Ben")
        await memory.settle()
    async with Memory.open(location) as memory:
        ana = memory.view("telegram:7")
        assert (await texts(ana, "zebrafish"))[0] == ZEBRAFISH
        await ana.forget(bees.id)
        await memory.settle()
        assert await texts(ana, QUESTION) == [ZEBRAFISH, "The bakery closes early"]


async def test_the_index_cache_stays_within_its_bytes_and_loses_nothing(database, clock):
    engine = Engine(database, clock, Policy(index_cache_bytes=1), None, None)
    people = {name: Memory(engine).view(f"terminal:{name}") for name in ("ana", "ben", "cat")}
    for name, view in people.items():
        await view.remember(f"The word is {name}")
    for name, view in people.items():
        assert await texts(view, "word") == [f"The word is {name}"]
    assert len(engine.index_cache._indexes) == 1


async def test_awkward_text_is_stored_without_its_secrets_and_bad_arguments_name_the_fix(location):
    async with Memory.open(location, embedder=None) as memory:
        ana = memory.view("telegram:7")
        assert (await ana.log("a\0b \ud83d my password is hunter2x!")).text == "ab ? my password is [removed: password]"
        assert await ana.recall("  ") == await ana.recall("ab", k=0) == []
        for mistake, fix in [
            (ana.log("hi", at=datetime.fromisoformat("2026-05-08")), "no time zone"),
            (ana.remember(" "), "empty"),
            (ana.recall("hi", only="turn"), '"turns" or "facts"'),
        ]:
            with pytest.raises(Refused, match=fix):
                await mistake


def test_the_readmes_example_runs(capsys):
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text(), re.DOTALL)
    exec(example, {})
    assert "zebrafish" in capsys.readouterr().out


async def test_people_who_talk_in_turn_do_not_all_lose_their_index_when_the_cache_is_one_short(database, clock):
    async def misses_in_a_round(engine):
        missed = 0
        for view in (Memory(engine).view(f"terminal:{number}") for number in range(20)):
            before = set(engine.index_cache._indexes)
            await view.recall("word")
            missed += set(engine.index_cache._indexes) != before
        return missed

    roomy = Engine(database, clock, Policy(), None, None)
    for number in range(20):
        await Memory(roomy).view(f"terminal:{number}").remember("The word is heron")
    await misses_in_a_round(roomy)
    tight = Engine(database, clock, Policy(index_cache_bytes=roomy.index_cache._bytes - 1), None, None)

    assert sum([await misses_in_a_round(tight) for _ in range(6)][1:]) < 50


async def test_several_new_databases_can_be_opened_at_once(tmp_path):
    async def use(number):
        async with Memory.open(tmp_path / f"{number}.db", embedder=None) as memory:
            return (await memory.view("telegram:7").remember(f"I have {number} cats")).id

    assert await asyncio.gather(*map(use, range(6))) == [1] * 6
