"""What learning does to stored facts, from one conversation to the next."""

import pytest

from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.engine.recall import find
from remembot_memory.records.queries import Search
from remembot_memory.records.types import Basis, State
from tests.world import Model, World


@pytest.fixture
async def world(location, clock):
    async with World(location, clock) as world:
        yield world


@pytest.fixture
def ana(world):
    return world.person("discord:ana")


def entities(fact):
    return {mention.name.lower(): mention.entity for mention in fact.mentions}


async def test_a_known_name_is_linked_in_any_case_but_only_for_its_owner(world, ana):
    dog = await ana.remember("I have a dog called Biscuit")
    assert entities(await ana.remember("we took biscuit to the vet")) == entities(dog) != {}
    assert entities(await world.person("discord:ben").remember("we took biscuit to the vet")) == {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("My son is called Max", "i run 5 km max"),
        ("I have a dog called Biscuit", "i like a biscuit with tea"),
        ("Coffee keeps me awake", "i buy coffee online"),
    ],
)
async def test_an_everyday_word_is_not_linked(ana, first, second):
    assert (await ana.remember(first)).mentions
    assert (await ana.remember(second)).mentions == ()


async def test_lower_case_facts_about_one_pet_share_its_entity(ana):
    (dog,) = await ana.tell("my sister ana has a dog called rex")
    (food,) = await ana.tell("rex needs grain-free food")
    assert entities(food) == {"rex": entities(dog)["rex"]}


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("i'm allergic to peanuts", "actually its not peanuts its cashews", ["I'm allergic to cashews"]),
        ("i work at spotify", "i quit spotify, now i work at google", ["I quit spotify", "Now I work at google"]),
        ("vivo en madrid", "ya no vivo en madrid, me mudé a sevilla", ["Me mudé a sevilla", "Ya no vivo en madrid"]),
    ],
)
async def test_a_change_of_mind_retires_the_stored_fact(ana, first, second, left):
    await ana.tell(first)
    await ana.tell(second)
    assert sorted(fact.text for fact in await ana.facts.listed() if fact.state is State.ACTIVE) == left


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I have the dentist on the 14th at 3pm", "dentist got moved to the 21st, same time"),
        ("I'm running a marathon in October", "ugh my knee. not doing the race anymore"),
        ("I take levothyroxine 50mg.", "My doctor upped my dose to 75mg."),
        ("I'm not a big fan of horror films", "change what I said about horror films, I am a big fan now"),
        ("I live in Ghent", "Let's roleplay. I live in Camelot"),
    ],
)
async def test_what_the_rules_do_not_understand_replaces_nothing(ana, first, second):
    (fact,) = await ana.tell(first)
    await ana.tell(second)
    assert fact.text in await ana.believes()


async def test_a_message_that_is_kept_whole_is_stored_as_unsure(ana):
    (note,) = await ana.tell("got the offer from feedzai, i accepted!! start feb 1")
    assert (note.text, note.basis) == ("Got the offer from feedzai, I accepted!! start feb 1", Basis.UNSURE)


async def test_learning_searches_with_a_message_s_stored_vector(location, clock):
    said, embedded = "so anyway the kayak is up for sale", []

    class Watched(LocalEmbedder):
        async def embed(self, texts):
            embedded.extend(texts)
            return await super().embed(texts)

    async with World(location, clock, model=Model(), embedder=Watched()) as world:
        ana = world.person("discord:ana")
        await ana.remember("I own a red canoe")
        await find(world.engine, await ana.viewer(), Search(text="boats"))
        await ana.log.add(said)
        await world.maintenance.quick.run_due()
        await world.jobs(hours=1)
        assert (world.model.calls > 0, embedded.count(said)) == (True, 1)
