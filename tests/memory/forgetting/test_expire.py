import math
from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from remembot_memory.records.decay import DAILY_RATE, lapse
from remembot_memory.records.errors import Refused
from remembot_memory.records.trace import Use
from remembot_memory.records.types import Audience, Fact, Kind, Reach, Summary, Turn
from remembot_memory.storage.schema import ledger, records, web_keys
from tests.conftest import FakeClock
from tests.world import ROOM, World

NOW = FakeClock()()
NOTE_DAYS = math.log(5) / 0.015


def fact(**details):
    return Fact(id=1, owner=1, text="Something", at=NOW, **details)


@pytest.mark.parametrize("kind", sorted(set(Kind) - {Kind.PROFILE, Kind.CONSTRAINT}))
def test_a_fact_decays_when_its_strength_falls_to_one(kind):
    at, state = lapse(fact(kind=kind, importance=7, applies_to="tea"))

    assert state == "decayed"
    assert 7 * math.exp(-DAILY_RATE[kind] * ((at - NOW) / timedelta(days=1))) == pytest.approx(1)
    assert DAILY_RATE[Kind.PREFERENCE] <= DAILY_RATE[kind] <= DAILY_RATE[Kind.PROGRESS]


@pytest.mark.parametrize(
    "details",
    [
        {"kind": Kind.PROFILE},
        {"kind": Kind.CONSTRAINT},
        {"kind": Kind.PREFERENCE, "applies_to": None},
        {"pinned": True},
        {"deliberate": True},
        {"audience": Audience(ROOM, reach=Reach.NOTE)},
    ],
)
def test_some_facts_never_decay(details):
    assert lapse(fact(**details)) is None


async def test_being_recalled_or_restated_resets_the_idle_time_and_sitting_in_the_prompt_does_not(world, ana):
    texts = ("The boiler squeaks", "The gate sticks", "The tap drips")
    recalled, restated, hot = [await ana.remember(text, deliberate=False) for text in texts]
    await world.jobs(days=100)
    await ana.ask("Any noises?", "One.", [recalled], Use.RECALLED)
    await ana.remember(restated.text, deliberate=False)
    await ana.ask("Hello", "Hi.", [hot], Use.HOT)

    await world.jobs(days=NOTE_DAYS - 1)
    assert [await world.state(each) for each in (recalled, restated, hot)] == ["active", "active", "decayed"]
    await world.jobs(days=2)
    assert await ana.believes() == []


async def test_a_fact_rises_into_the_hot_cache_with_use_and_falls_out_with_disuse(world, ana):
    allergy, noise = await ana.remember("I am allergic to peanuts"), await ana.remember("The boiler squeaks")

    async def hot():
        return [fact.id for fact in (await ana.facts.hot()).facts]

    assert await hot() == [allergy.id]
    for _ in range(6):
        await ana.ask("Any noises?", "One.", [noise], Use.RECALLED)
    assert await hot() == [allergy.id, noise.id]
    await world.jobs(days=10)
    assert await hot() == [allergy.id]


async def test_a_fact_expires_on_time_whether_or_not_a_job_has_run(world, ana, clock):
    [away] = await ana.tell("I am in Oslo until Friday")
    clock.now = away.expires_at - timedelta(seconds=1)
    assert await ana.believes()
    clock.advance(seconds=1)
    assert await ana.believes() == []

    await world.jobs(days=3)

    assert await world.query(select(ledger.c.reason, ledger.c.at)) == [("expired", away.expires_at)]
    assert "oslo" in await ana.readable("Oslo")


async def test_turns_are_pruned_by_each_persons_choice_within_the_cap_and_summaries_stay(location, clock):
    async with World(location, clock) as world:
        for name, days in {"brief": 2, "usual": None, "long": 300}.items():
            person = world.person(f"discord:{name}", name=name)
            if days:
                await person.profile.set_retention(days)
            await person.tell("How is gout treated?")

    async with World(location, clock, longest_retention_days=60) as world:
        with pytest.raises(Refused, match="1 to 60"):
            await world.person("discord:long").profile.set_retention(61)
        for days, left in [(1, "brief usual long"), (1, "usual long"), (27, "usual long"), (1, "long"), (30, "")]:
            await world.jobs(days=days)
            assert [turn.speaker for turn in await world.stored(of=Turn)] == left.split()
        usual = world.person("discord:usual")
        assert await usual.reasons() == [("pruned", None)]
        assert [type(hit.record) for hit in await usual.recall("gout")] == [Summary]


async def test_a_turn_is_not_pruned_while_it_waits_to_be_distilled(world, ana, clock):
    turn = await ana.say("I am allergic to peanuts")
    clock.advance(days=40)
    await world.maintenance.tick()
    await world.maintenance.aging.run_due()
    assert await world.state(turn) == "active"

    await world.jobs()

    assert await world.state(turn) is None
    [allergy] = await ana.facts.listed()
    assert [piece.quote for piece in await ana.facts.evidence(allergy.id)] == [turn.text]


async def test_bookkeeping_is_swept_once_it_has_run_out(world, ana, clock):
    owner = (await ana.viewer()).id
    key = {"owner": owner, "kind": "session", "account": "discord:ana", "created_at": clock()}
    async with world.database.write() as db:
        for digest, expires_at in {"brief": clock(), "lasting": None}.items():
            await db.execute(insert(web_keys), key | {"digest": digest, "expires_at": expires_at})

    await world.jobs(seconds=1)

    assert await world.query(select(web_keys.c.digest)) == [("lasting",)]


async def a_busy_week(world, ticks):
    ana = world.person("discord:ana")
    await ana.remember("The boiler squeaks", deliberate=False)
    await world.jobs(days=NOTE_DAYS - 30)
    await ana.tell("How is gout treated?")
    await world.jobs(days=26)
    await ana.tell("I am in Oslo until next Friday")
    await ana.remember("The gate sticks", expires_at=world.clock() + timedelta(days=2))
    await ana.forget(await ana.remember("I live in Lisbon"))
    await ana.say("I decided to use Postgres because it is free")
    for _ in range(ticks):
        await world.jobs(days=7 / ticks)
    columns = ("id", "text", "state", "valid_until", "lapses_at", "last_used_at", "waiting")
    kept = await world.query(select(*records.c[columns]).order_by(records.c.id))
    return kept, sorted(await world.query(select(*ledger.c["at", "reason", "type", "record", "amount"])))


async def test_a_week_of_downtime_ends_as_a_week_of_ticks_does(world, tmp_path):
    async with World(tmp_path / "ticking.db", FakeClock()) as running_at_intervals:
        expected = await a_busy_week(running_at_intervals, ticks=14)

    assert await a_busy_week(world, ticks=1) == expected
    assert {entry.reason for entry in expected[1]} == {"decayed", "expired", "pruned", "forgotten", "erased"}
