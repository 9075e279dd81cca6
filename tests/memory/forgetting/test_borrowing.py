"""Forgetting follows the sources of a learned fact by their ids, and never a short quote's words."""

import pytest

from remembot_memory.records.types import Reach, State
from tests.standins.reader import Reader
from tests.world import ROOM, World, bring


@pytest.fixture
def reader():
    reader = Reader()
    reader.writes()
    return reader


@pytest.fixture
async def world(location, clock, reader):
    async with World(location, clock, model=reader) as world:
        yield world


@pytest.fixture
def ana(world):
    return world.person("discord:ana")


@pytest.mark.parametrize("quote", ["yes", "the plumber"])
async def test_a_short_quote_takes_no_other_message_and_blocks_no_import(world, reader, ana, quote):
    reader.writes(quote, "I smoke cigars with the plumber.")
    await ana.ask("hello", "Do you smoke cigars with the plumber?")
    [fact] = await ana.tell(quote)
    reader.facts.clear()
    other = await ana.say("yes the plumber comes on Monday")
    await ana.forget(fact, erase_now=True)
    assert await world.state(other) == State.ACTIVE
    await bring(ana, "- The plumber")
    assert await ana.believes() == ["The plumber"]


@pytest.mark.parametrize("how", ["forget", "delete", "edit"])
async def test_a_fact_goes_with_the_message_that_gave_it_a_name(world, reader, ana, how):
    reader.writes("she lives in lyon", "My sister Marta lives in Lyon.")
    source = await ana.say("my sister marta is coming", "discord:first")
    [fact] = await ana.tell("she lives in lyon")
    if how == "forget":
        assert fact in (await ana.forget(source)).following
    else:
        await world.messages.edited("discord:first", "someone is coming" if how == "edit" else "")
    assert "marta" not in await ana.readable("marta")


async def test_a_fact_goes_with_a_stored_fact_that_it_borrowed_from_and_comes_back_with_it(reader, ana):
    source = await ana.remember("My cat is called Bolacha")
    reader.writes("she is diabetic", "My cat Bolacha is diabetic.")
    [fact] = await ana.tell("she is diabetic")
    await ana.ask("what does she eat?", "Nothing sweet.", given=[fact])
    await ana.forget(source)
    assert not {"bolacha", "sweet"} & set((await ana.readable("cat")).replace(".", " ").split())
    await ana.undoing.last()
    assert len(await ana.believes()) == 2


async def test_the_link_outlasts_the_pruning_of_the_message(world, reader, ana):
    reader.writes("my sister marta", "My sister is called Marta.", "profile")
    reader.writes("she lives in lyon", "Marta lives in Lyon.", "profile")
    await ana.say("my sister marta is coming")
    await ana.tell("she lives in lyon")
    await world.jobs(days=32)
    await ana.forget((await ana.facts.listed())[0])
    assert await ana.believes() == []


async def test_a_fact_stays_when_the_question_that_it_answers_only_goes_along(reader, ana):
    secret = await ana.remember("I am pregnant")
    await ana.ask("find me a pharmacy", "Which neighbourhood are you in?", given=[secret])
    reader.writes("Bonfim", "My neighbourhood is Bonfim.")
    await ana.tell("Bonfim")
    await ana.forget(secret)
    assert await ana.believes() == ["My neighbourhood is Bonfim"]


async def test_an_edited_fact_stays_when_its_earlier_wording_is_forgotten(ana):
    old = await ana.remember("I owe Zebulon 40 euros")
    await ana.facts.edit(old.id, "I have a small debt")
    await ana.forget(old)
    assert await ana.believes() == ["I have a small debt"]


async def test_unsharing_takes_back_the_words_that_a_rooms_fact_borrowed(world, reader, ana):
    shared = await ana.remember("My cat is called Bolacha")
    await ana.sharing.set_reach(shared.id, Reach.SHARED)
    reader.writes("she is diabetic", "My cat Bolacha is diabetic.")
    in_the_room = world.person("discord:ana", ROOM)
    assert await in_the_room.tell("she is diabetic")
    await ana.sharing.set_reach(shared.id, Reach.PLACE)
    assert "bolacha" not in await in_the_room.readable("cat")


async def test_a_source_that_is_forgotten_while_the_model_reads_lends_nothing(reader, ana):
    source = await ana.remember("My cat is called Bolacha")
    reader.writes("diabetic", "My cat Bolacha is diabetic.")

    async def forget_it():
        reader.meanwhile = None
        await ana.forget(source)

    reader.meanwhile = forget_it
    await ana.tell("diabetic")
    assert "bolacha" not in await ana.readable("cat")


async def test_a_turn_whose_fact_was_undone_is_not_learned_from_when_edited_or_shown_again(world, reader, ana):
    reader.writes("zumba", "I do zumba.")
    turn = await ana.say("zumba", "discord:first")
    await ana.answer(turn, "Enjoy zumba!")
    await world.maintenance.settle()
    await ana.undoing.unlearn([fact.id for fact in await ana.facts.listed()])
    await world.messages.edited("discord:first", "zumba!")
    await ana.tell("thanks")
    assert await ana.believes() == []
    assert "zumba" not in reader.first_readings[-1]


async def test_a_waiting_message_that_resembles_a_forgotten_fact_cannot_teach_it_again(reader, ana):
    fact = await ana.remember("I live in Berlin")
    await ana.say("Berlin is treating me well. I am allergic to kiwi.")
    reader.writes("Berlin is treating me well", "My home town is Berlin.")
    await ana.forget(fact)
    await ana.tell("thanks")
    assert await ana.believes() == ["I am allergic to kiwi"]


async def test_a_fact_goes_when_its_words_are_edited_out_although_its_quote_stays(world, reader, ana):
    reader.writes("I live in", "I live in Porto.")
    await ana.tell("I live in Porto", message="discord:first")
    await world.messages.edited("discord:first", "I live in Lisbon")
    assert await ana.believes() == []
