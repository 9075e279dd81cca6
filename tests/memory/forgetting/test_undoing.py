from datetime import timedelta

import pytest

from remembot_memory.records.errors import NotFound, Refused


async def test_learning_the_same_again_and_then_undoing_leaves_one_fact(ana):
    await ana.forget(*await ana.tell("I live in Lisbon"))
    await ana.tell("I live in Lisbon")

    await ana.undoing.last()

    [fact] = await ana.facts.listed()
    assert len(await ana.facts.evidence(fact.id)) == 2


async def test_learning_the_opposite_and_then_undoing_brings_it_back_as_history(ana):
    await ana.forget(await ana.remember("I live in Lisbon"))
    berlin = await ana.remember("I live in Berlin")

    await ana.undoing.last()

    assert [fact.state for fact in await ana.facts.history(berlin.id)] == ["superseded", "active"]


async def test_undo_walks_back_through_a_forgetting_and_then_each_replacement(ana):
    for city in ("Lisbon", "Berlin", "Paris"):
        fact = await ana.remember(f"I live in {city}")
    await ana.forget(fact)

    for city in ("Paris", "Berlin", "Lisbon"):
        await ana.undoing.last()
        assert await ana.believes() == [f"I live in {city}"]
    with pytest.raises(Refused, match="nothing to undo"):
        await ana.undoing.last()

    await ana.undoing.restore(fact.id)
    assert await ana.believes() == ["I live in Paris"]


async def test_one_of_several_comes_back_with_its_own_turn_and_no_other(world, ana):
    [home], [allergy] = await ana.tell("I live in Lisbon"), await ana.tell("I am allergic to peanuts")
    await ana.forget(home, allergy)

    await ana.undoing.restore(home.id)

    assert "peanut" not in await ana.readable("peanuts")
    assert (await world.states())[home.turns[0]] == "active"
    await ana.undoing.last()
    assert set((await world.states()).values()) == {"active"}


async def test_a_forgotten_turn_that_was_waiting_is_learned_from_after_an_undo(world, ana):
    await ana.forget(await ana.say("I am allergic to peanuts"))
    await world.jobs(hours=1)

    await ana.undoing.last()
    await world.jobs()

    assert await ana.believes() == ["I am allergic to peanuts"]


async def test_restoring_an_expired_fact_that_was_learned_afresh_makes_no_duplicate(world, ana, clock):
    old = await ana.remember("The boiler squeaks", expires_at=clock() + timedelta(days=1))
    await world.jobs(days=2)
    await ana.remember("The boiler squeaks")

    await ana.undoing.restore(old.id)

    assert await ana.believes() == ["The boiler squeaks"]


async def test_it_can_be_undone_for_seven_days_and_only_by_its_owner(world, ana):
    first, second = await ana.remember("I live in Lisbon"), await ana.remember("I am allergic to peanuts")
    await ana.forget(first, second)
    for id_ in (first.id, 10**30, -(10**30)):
        with pytest.raises(NotFound):
            await world.person("discord:ben").undoing.restore(id_)

    await world.jobs(days=6, hours=23)
    await ana.undoing.restore(first.id)
    await world.jobs(hours=1)

    with pytest.raises(Refused, match="erased"):
        await ana.undoing.restore(second.id)
    assert await ana.believes() == ["I live in Lisbon"]
