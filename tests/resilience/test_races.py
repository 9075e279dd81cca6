"""Two engines on one database, as two processes have, doing the same thing at the same moment."""

import asyncio

import pytest
from sqlalchemy import select

from remembot_memory.engine.job_queue import LEASE
from remembot_memory.forgetting import forget
from remembot_memory.records.types import Reach, Role, State, Summary
from remembot_memory.storage.schema import evidence, people, records
from tests.world import ROOM, World

on_postgres = pytest.mark.parametrize("location", ["postgres"], indirect=True)
LONG_ENOUGH_TO_OVERLAP = 0.3


@pytest.fixture
async def worlds(location, clock):
    async with World(location, clock) as one, World(location, clock) as other:
        yield one, other


def dawdle_before_forgetting(monkeypatch):
    """Returns the event that says that a forgetting has worked out what goes, and has not yet written it."""
    carry_out, ready = forget.carry_out, asyncio.Event()

    async def dawdling(*arguments, **details):
        ready.set()
        await asyncio.sleep(LONG_ENOUGH_TO_OVERLAP)
        return await carry_out(*arguments, **details)

    monkeypatch.setattr(forget, "carry_out", dawdling)
    return ready


@on_postgres
async def test_two_people_forgetting_what_each_was_told_of_the_other_do_not_deadlock(worlds, monkeypatch):
    ana, ben = (world.person(name, ROOM) for world, name in zip(worlds, ("discord:ana", "discord:ben"), strict=True))
    hers = await ana.remember("The freezer code is Zumbrax", reach=Reach.NOTE)
    his = await ben.remember("Our supplier is Quillfeather", reach=Reach.NOTE)
    await ben.ask("what is the freezer code?", "The freezer code is Zumbrax.", [hers])
    await ana.ask("who supplies us?", "Our supplier is Quillfeather.", [his])

    dawdle_before_forgetting(monkeypatch)
    await asyncio.gather(ana.forget(hers), ben.forget(his))

    replies = await worlds[0].stored(records.c.role == Role.BOT)
    assert [reply.state for reply in replies] == [State.FORGOTTEN] * 2


@on_postgres
async def test_a_reply_logged_while_its_source_is_being_forgotten_is_not_kept(worlds, monkeypatch):
    ana, ben = worlds[0].person("discord:ana", ROOM), worlds[1].person("discord:ben", ROOM)
    note = await ana.remember("The freezer code is Zumbrax", reach=Reach.NOTE)
    question = await ben.say("what is the freezer code?")

    ready = dawdle_before_forgetting(monkeypatch)
    forgotten = asyncio.create_task(ana.forget(note))
    await ready.wait()
    await ben.answer(question, "The freezer code is Zumbrax.", [note])
    await forgotten

    assert "zumbrax" not in await ben.readable("freezer code")


async def test_a_newcomer_who_reaches_both_at_once_is_one_person_with_one_fact(worlds):
    kept = await asyncio.gather(*(world.person("discord:ana").remember("I keep bees") for world in worlds * 3))
    assert len({fact.id for fact in kept}) == 1
    assert len(await worlds[0].query(select(people))) == 1


async def test_a_worker_that_lost_its_lease_does_not_store_what_its_successor_did(worlds, clock):
    slow, quick = worlds
    ana = slow.person("discord:ana")
    await ana.say("I keep bees")
    await ana.log.end()

    async def overtaken():
        clock.advance(seconds=LEASE.total_seconds() + 1)
        await quick.maintenance.learning.run_due()

    slow.with_model().meanwhile = overtaken
    await slow.maintenance.learning.run_due()

    [fact] = await ana.facts.listed()
    assert (fact.uses, len(await slow.query(select(evidence))), len(await slow.stored(of=Summary))) == (0, 1, 1)


async def test_an_answer_that_two_processes_gave_is_logged_once(worlds):
    question = await worlds[0].person("discord:ana").say("hello")
    await asyncio.gather(*(world.person("discord:ana").answer(question, "Hello.") for world in worlds))
    assert len(await worlds[0].stored(records.c.role == Role.BOT)) == 1
