from datetime import timedelta
from itertools import product

import pytest

from remembot_memory.records.types import State
from tests.world import World

BERLIN, PORTO = "I live in Berlin", "I live in Porto"


@pytest.fixture
async def world(location, clock):
    async with World(location, clock) as world:
        yield world


@pytest.fixture
def ana(world):
    return world.person("discord:ana")


async def remembered_twice(ana, text):
    await ana.remember(text)
    await ana.remember(text)


async def edited_into(ana, text):
    await ana.facts.edit((await ana.remember("The kiln is in the shed")).id, text)


WAYS = {
    "remembered": lambda ana, text: ana.remember(text),
    "remembered twice": remembered_twice,
    "edited": edited_into,
    "learned at once": lambda ana, text: ana.tell(text),
    "learned later": lambda ana, text: ana.say(text),
}


@pytest.mark.parametrize(("first", "second"), list(product(WAYS, WAYS)))
async def test_the_later_message_wins_when_the_clock_has_stepped_back(world, ana, first, second):
    await WAYS[first](ana, BERLIN)
    world.clock.advance(hours=-2)
    await WAYS[second](ana, PORTO)
    await world.jobs(hours=1)
    await world.jobs(days=1)

    assert await ana.believes() == [PORTO]
    [berlin] = [fact for fact in await ana.facts.listed() if fact.text == BERLIN]
    assert berlin.state is State.SUPERSEDED
    assert berlin.valid_until >= berlin.at


async def test_it_wins_even_if_it_is_learned_only_once_the_clock_has_caught_up(world, ana):
    await ana.remember(BERLIN)
    world.clock.advance(hours=-2)
    await ana.say(PORTO)
    await world.jobs(days=1)
    assert await ana.believes() == [PORTO]


async def test_each_of_several_changes_after_the_step_wins_in_turn(world, ana):
    await ana.remember(BERLIN)
    world.clock.advance(hours=-2)
    for text in (PORTO, BERLIN, PORTO):
        await ana.remember(text)
        assert await ana.believes() == [text]


async def test_a_fact_that_is_repeated_after_a_message_outranks_that_message(world, ana):
    await ana.remember(BERLIN)
    await ana.say(PORTO)
    await ana.remember(BERLIN)
    await world.jobs(days=1)
    assert await ana.believes() == [BERLIN]


@pytest.mark.parametrize(("step", "age"), [(0, timedelta(seconds=20)), (0, timedelta(days=9)), (-2, timedelta(days=9))])
async def test_a_message_with_an_old_time_replaces_no_newer_fact(world, ana, step, age):
    await ana.remember(BERLIN)
    world.clock.advance(hours=step)
    await ana.tell(PORTO, at=world.clock() - age)
    await world.jobs(days=1)
    assert await ana.believes() == [BERLIN]


async def test_in_chat_an_import_with_an_old_date_loses_and_a_new_command_wins(notebook):
    ana = await notebook.person("telegram:7")
    await ana.remember(BERLIN)
    notebook.clock.advance(hours=-2)
    await ana.bring("facts.csv", "fact,date\nI live in Madrid,2020-05-01\n")
    assert "Berlin" in (await ana.say("/memories")).text

    await ana.remember(PORTO)
    await notebook.jobs(days=1)
    listed = (await ana.say("/memories")).text
    assert [city for city in ("Berlin", "Madrid", "Porto") if city in listed] == ["Porto"]
