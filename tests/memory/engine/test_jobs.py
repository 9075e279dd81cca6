import asyncio
import itertools
from datetime import timedelta

import pytest
from sqlalchemy import select

from remembot_memory.engine import job_queue
from remembot_memory.engine.job_queue import LEASE
from remembot_memory.facts.learn import TRIES_AT_ONCE, distil_conversation
from remembot_memory.records.errors import StorageError
from remembot_memory.storage.schema import jobs
from tests.world import World


@pytest.fixture
async def world(location, clock):
    async with World(location, clock) as world:
        yield world


async def ask_for(world, *subjects, **details):
    async with world.engine.change() as change:
        for subject in subjects:
            await change.schedule("chore", None, subject=subject, **details)


async def run(world, chore):
    return await world.maintenance.worker({"chore": chore}).run_due()


async def nothing(job):
    return None


async def test_two_engines_on_one_database_run_each_job_once(world, location, clock):
    done, both_working = [], asyncio.Barrier(2)

    async def chore(job):
        done.append(job.subject)
        if len(done) <= 2:
            await both_working.wait()

    await ask_for(world, *range(1, 21))
    async with World(location, clock) as other:
        tallies = await asyncio.gather(run(world, chore), run(other, chore))

    assert sorted(done) == list(range(1, 21))
    assert all(tally.done for tally in tallies)
    assert await world.query(select(jobs)) == []


async def test_a_dead_workers_job_is_taken_over_and_its_late_word_counts_for_nothing(world, clock):
    await ask_for(world, 1)
    abandoned = await world.engine.queue.claim(["chore"])
    assert await world.engine.queue.claim(["chore"]) is None

    clock.now += LEASE
    taken = await world.engine.queue.claim(["chore"])
    await world.engine.queue.finish(abandoned)

    assert await world.query(select(jobs.c.lease)) == [(taken.lease,)]


async def test_a_long_job_keeps_its_lease_even_if_one_renewal_fails(world, clock, monkeypatch):
    monkeypatch.setattr(job_queue, "LEASE", timedelta(milliseconds=3))
    queue, renewed, tries = world.engine.queue, asyncio.Event(), itertools.count()
    renew = queue.renew

    async def renew_at_the_second_try(job):
        if (attempt := next(tries)) == 0:
            raise StorageError("The database is locked.")
        if attempt == 1:
            await renew(job)
            renewed.set()

    async def chore(job):
        clock.now += LEASE
        await asyncio.wait_for(renewed.wait(), 30)
        assert await queue.claim(["chore"]) is None

    monkeypatch.setattr(queue, "renew", renew_at_the_second_try)
    await ask_for(world, 1)
    assert (await run(world, chore)).done == {"chore": 1}


async def test_a_job_asked_for_while_it_runs_runs_again_and_while_it_waits_only_sooner(world, clock):
    async def chore(job):
        if job.requests == 3:
            await ask_for(world, 1)

    for hours in (2, 1, 3):
        await ask_for(world, 1, at=clock() + timedelta(hours=hours))
    assert not (await run(world, chore)).done

    clock.advance(hours=1)
    assert (await run(world, chore)).done == {"chore": 2}


async def test_a_job_cut_short_by_a_shutdown_is_free_at_once(world):
    started = asyncio.Event()

    async def endless(job):
        started.set()
        await asyncio.Event().wait()

    await ask_for(world, 1)
    running = asyncio.create_task(run(world, endless))
    await started.wait()
    running.cancel()
    await asyncio.wait([running])

    assert (await run(world, nothing)).done == {"chore": 1}


async def ask_for_each(world, *accounts):
    """One job for each account named, with the subjects 1, 2, 3 and so on after those that are queued."""
    for account in accounts:
        owner = (await world.person(account).viewer()).id
        subject = len(await world.query(select(jobs))) + 1
        async with world.engine.change() as change:
            await change.schedule("chore", owner, subject=subject)


async def test_several_peoples_jobs_run_at_a_time_and_each_persons_in_order(world):
    running, seen, done, three_working = [], [], [], asyncio.Barrier(3)

    async def chore(job):
        running.append(job.owner)
        seen.append(list(running))
        if len(seen) <= 3:
            await asyncio.wait_for(three_working.wait(), 5)
        await asyncio.sleep(0.05)
        running.remove(job.owner)
        done.append(job.subject)

    await ask_for_each(world, *(f"discord:{name}" for name in "aaabcde"))
    assert (await world.maintenance.worker({"chore": chore}, at_once=3).run_due()).done == {"chore": 7}
    assert max(map(len, seen)) == 3
    assert all(len(owners) == len(set(owners)) for owners in seen)
    assert [subject for subject in done if subject <= 3] == [1, 2, 3]


async def test_a_slow_job_holds_up_none_that_comes_due_later_and_a_shutdown_frees_both(world):
    started = asyncio.Queue()

    async def endless(job):
        started.put_nowait(job)
        await asyncio.Event().wait()

    await ask_for_each(world, "discord:ana")
    before = asyncio.all_tasks()
    running = asyncio.create_task(world.maintenance.worker({"chore": endless}, at_once=4).run_due())
    await started.get()
    await asyncio.sleep(0.05)
    await ask_for_each(world, "discord:ben")
    await asyncio.wait_for(started.get(), 5)
    running.cancel()
    await asyncio.wait([running])

    assert not [task for task in asyncio.all_tasks() - before if "Worker" in task.get_coro().__qualname__]
    assert await world.query(select(jobs.c.lease)) == [(None,), (None,)]


async def test_a_job_that_is_run_now_goes_first_and_waits_for_the_worker_that_has_it(world):
    done, started = [], asyncio.Event()

    async def chore(job):
        started.set()
        await asyncio.sleep(0.1)
        done.append(job.subject)

    await ask_for(world, 1, 2)
    worker = world.maintenance.worker({"chore": chore})
    await worker.run_now("chore", 2)
    started.clear()
    running = asyncio.create_task(worker.run_due())
    await started.wait()
    await worker.run_now("chore", 1)
    assert done == [2, 1]
    await running


async def test_failures_back_off_to_about_an_hour_and_hold_up_no_other_job(world, clock):
    async def chore(job):
        if job.subject == 1:
            raise StorageError("The disk is full.")

    await ask_for(world, 1, 2)
    waits = []
    for _ in range(9):
        assert (await run(world, chore)).failed == {"chore": 1}
        [(due_at,)] = await world.query(select(jobs.c.due_at))
        waits.append((due_at - clock()) / timedelta(minutes=1))
        clock.now = due_at

    assert waits == [0.5, 1, 2, 4, 8, 16, 32, 64, 64]


async def test_a_distillation_whose_input_keeps_changing_backs_off(world):
    ana, model = world.person("discord:ana"), world.with_model()
    await ana.say("I am allergic to peanuts", message="discord:m")
    model.meanwhile = lambda: world.messages.edited("discord:m", f"I am allergic to peanuts{'!' * model.calls}")

    assert (await world.jobs(hours=1)).failed == {"distil": 1}
    assert model.calls == TRIES_AT_ONCE

    model.meanwhile = None
    await world.jobs(minutes=1)
    assert len(await ana.believes()) == 1


@pytest.mark.parametrize("moment", ["before it reads", "while the model thinks"])
async def test_a_job_whose_owner_is_linked_away_is_done_for_the_new_owner(world, clock, moment):
    ana, other, model = world.person("discord:ana"), world.person("telegram:ana"), world.with_model()
    await other.say("I am allergic to peanuts")
    clock.advance(hours=1)
    job = await world.engine.queue.claim(["distil"])

    async def link():
        model.meanwhile = None
        await ana.linking.link("telegram:ana", job.owner)

    if moment == "before it reads":
        await link()
    else:
        model.meanwhile = link
    await world.engine.queue.finish(job, again_at=await distil_conversation(world.engine, job))

    assert not (await world.jobs()).failed
    assert await ana.believes() == ["I am allergic to peanuts"]


async def test_a_job_whose_owner_is_erased_stores_nothing_and_ends(world):
    ana = world.person("discord:ana")
    await ana.say("I am allergic to peanuts")
    world.with_model().meanwhile = ana.forgetting.erase_everything

    assert not (await world.jobs(hours=1)).failed

    assert {table: size for table, size in (await world.sizes()).items() if size} == {
        "ledger": 1,
        "mark_keys": 1,
        "retention_rules": 1,
    }
