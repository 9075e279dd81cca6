"""What one person's heavy work costs everyone else, at 500 and 5,000 facts, as ratios taken in one run.

python -m benchmarks.pauses [--facts SMALL LARGE] [--model] [--profile STEP]
"""

import argparse
import asyncio
import cProfile
import json
import pstats
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from sqlalchemy import update

from benchmarks.load.population import FACT, QUESTIONS, phrase
from remembot.app.scheduler import tune_garbage_collector
from remembot_memory.storage.database import Database
from remembot_memory.storage.schema import records
from tests.chat import Chat, Person
from tests.conftest import FakeClock
from tests.standins.model import ChatRequest, ModelStandIn

MOST_GROWTH = 1.5
"""In CPU for each fact: ten times the data may cost fifteen times as much."""
MOST_REPLIES_IN_A_PAUSE = 20
HEARTBEAT_SECONDS = 0.01
"""A pause can be read this much too short. A faster beat would add to the CPU that is measured."""
WRITE_EVERY_SECONDS = 0.1
WARM_UP_FACTS = 100
TIMED_REPLIES = 21


@dataclass
class Cost:
    """In seconds."""

    cpu: float = 0
    pause: float = 0
    """The longest time in which the event loop ran nothing else."""
    busy_pause: float = 0
    """The same, without the time that other programs had the processor."""
    write_wait: float = 0
    """The longest time that someone else's write waited for its turn."""


@dataclass
class Run:
    database: Database
    profiled: str | None
    costs: dict[str, Cost] = field(default_factory=dict)
    warm_reply: float = 0
    busy_warm_reply: float = 0

    def figures(self, step: str) -> tuple[float, ...]:
        cost = self.costs[step]
        in_replies = cost.pause / self.warm_reply, cost.busy_pause / self.busy_warm_reply
        return cost.cpu, cost.pause * 1000, *in_replies, cost.write_wait * 1000

    @asynccontextmanager
    async def step(self, name: str) -> AsyncIterator[None]:
        self.costs[name] = cost = Cost()
        probes = [asyncio.create_task(watch_the_loop(cost)), asyncio.create_task(keep_writing(self.database, cost))]
        await asyncio.sleep(0)
        with cProfile.Profile(time.thread_time) if name == self.profiled else nullcontext() as profile:
            began = time.process_time()
            yield
            cost.cpu = time.process_time() - began
        await asyncio.sleep(2 * HEARTBEAT_SECONDS)  # So that the probes see how the step ended.
        for probe in probes:
            probe.cancel()
        await asyncio.wait(probes)
        if profile:
            pstats.Stats(profile).sort_stats("cumulative").print_stats("remembot", 30)


async def watch_the_loop(cost: Cost) -> None:
    while True:
        wall, cpu = time.perf_counter(), time.process_time()
        await asyncio.sleep(HEARTBEAT_SECONDS)
        pause = time.perf_counter() - wall - HEARTBEAT_SECONDS
        cost.pause = max(cost.pause, pause)
        cost.busy_pause = max(cost.busy_pause, min(pause, time.process_time() - cpu))


async def keep_writing(database: Database, cost: Cost) -> None:
    while True:
        began = time.perf_counter()
        async with database.write():
            cost.write_wait = max(cost.write_wait, time.perf_counter() - began)
        await asyncio.sleep(WRITE_EVERY_SECONDS)


def instant_answer(request: ChatRequest) -> str:
    return json.dumps({"verdicts": ["distinct"] * request.text.count(" A: ")}) if request.background else "Noted."


def made_up_facts(chance: random.Random, count: int) -> list[str]:
    """One in 26 is about a piano."""
    facts: dict[str, None] = {}
    while len(facts) < count:
        facts[phrase(chance, (FACT,))] = None
    return list(facts)


async def told(person: Person, command: str, expected: str) -> None:
    """A step that was refused would look cheap."""
    if expected not in (answer := (await person.say(command)).text):
        sys.exit(f"{command} was answered with: {answer}")


async def warm_reply(person: Person, chance: random.Random) -> tuple[float, float]:
    """The median time, and the same without the time that other programs had the processor."""
    seconds = []
    for _ in range(TIMED_REPLIES):
        wall, cpu = time.perf_counter(), time.process_time()
        await person.say(phrase(chance, QUESTIONS))
        seconds.append((time.perf_counter() - wall, time.process_time() - cpu))
    return median(wall for wall, _ in seconds), median(map(min, seconds))


async def measure(facts: int, *, with_model: bool, profiled: str | None = None) -> Run:
    chance = random.Random(facts)
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = await stack.enter_async_context(ModelStandIn()) if with_model else None
        if model:
            model.answer = lambda request: model.requests.clear() or instant_answer(request)
        settings = {"home": home, "daily_tokens": 0, "person_daily_tokens": 0}
        chat = await stack.enter_async_context(Chat(home / "remembot.db", FakeClock(), model, **settings))
        run = Run(chat.app._engine.database, profiled)
        ana = await chat.person("telegram:7")

        async with run.step("import"):
            await ana.attach("facts.txt", "\n".join(made_up_facts(chance, facts)))
            await told(ana, "/confirm", f"Imported {facts:,} facts")
        async with run.step("embedding"):
            await chat.settle()
        async with run.step("first reply"):
            await ana.say(phrase(chance, QUESTIONS))
        run.warm_reply, run.busy_warm_reply = await warm_reply(ana, chance)
        async with run.step("remember"):
            await told(ana, "/remember Rosa tuned the harp in Ghent", "#")
        await chat.settle()
        async with run.database.write() as db:  # The worst night: every fact was learned that day.
            await db.execute(update(records).where(records.c.type == "fact").values(waiting=True))
        async with run.step("nightly job"):
            await chat.jobs(days=1)
        if chat.failed_jobs:
            sys.exit(f"Jobs failed: {dict(chat.failed_jobs)}")
        async with run.step("export"):
            if not (await ana.say("/export")).files:
                sys.exit("/export sent no file.")
        async with run.step("forget"):
            await told(ana, "/forget piano", "/confirm")
            await told(ana, "/confirm", "/undo")
        async with run.step("undo"):
            await told(ana, "/undo", "piano")
    return run


def report(sizes: tuple[int, int], small: Run, large: Run) -> bool:
    """Whether every target is met."""
    most_growth, met = MOST_GROWTH * sizes[1] / sizes[0], True
    for size, run in zip(sizes, (small, large), strict=True):
        print(f"A warm reply at {size:,}: {run.warm_reply * 1000:.0f} ms, {run.busy_warm_reply * 1000:.0f} if alone")
    print(f"Targets: CPU grows at most {most_growth:g} times; no pause passes {MOST_REPLIES_IN_A_PAUSE} warm replies\n")
    headings = ("CPU, s", "pause, ms", "in replies", "if alone", "write, ms")
    print(f"{'':12}{'growth':>7}" + "".join(f"{heading:>16}" for heading in headings))
    for name in small.costs:
        growth, figures = large.costs[name].cpu / small.costs[name].cpu, [run.figures(name) for run in (small, large)]
        pauses = [run.costs[name].pause / run.warm_reply for run in (small, large)]
        missed = growth > most_growth or max(pauses) > MOST_REPLIES_IN_A_PAUSE
        met = met and not missed
        columns = "".join(f"{one:9.1f}{other:7.1f}" for one, other in zip(*figures, strict=True))
        print(f"{name:12}{growth:7.1f}{columns}{'  missed' * missed}")
    return met


async def main(options: argparse.Namespace) -> bool:
    await measure(WARM_UP_FACTS, with_model=options.model)  # Loads the modules and compiles the statements.
    tune_garbage_collector()
    small = await measure(options.facts[0], with_model=options.model)
    large = await measure(options.facts[1], with_model=options.model, profiled=options.profile)
    return report(options.facts, small, large)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", nargs=2, type=int, default=(500, 5_000), metavar=("SMALL", "LARGE"))
    parser.add_argument("--model", action="store_true", help="with a stand-in model that answers at once")
    parser.add_argument("--profile", metavar="STEP", help="list what the event loop did in that step of the large run")
    sys.exit(not asyncio.run(main(parser.parse_args())))
