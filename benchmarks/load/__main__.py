"""The whole process under load, beside a memoryless bot, in one run. Linux only.

python -m benchmarks.load [throughput] [learning] [idle] [population] [soak] [postgres --postgres URL]
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import linear_regression, median

from sqlalchemy import update

from benchmarks.load import population
from benchmarks.load.crowd import Round, instant_answer
from benchmarks.load.stage import MEMORYLESS, REMEMBOT, Stage, staged
from remembot_memory.records.jobs import JobKind
from remembot_memory.storage.schema import conversations, jobs, records
from tests.standins.model import ChatRequest

FACTS_SHARE = 0.2
LEAST_THROUGHPUT = 0.3
LEAST_THROUGHPUT_WITH_JOBS = 0.2
MOST_P95_GROWTH = 0.2
LEARNERS = 50
CALL_SECONDS = 2
MOST_CALLS = 8
TO_LEARN = "I play the cello in a quartet."
IDLE_SECONDS = 35
"""Long enough for the bot to have loaded its embedder and trimmed its heap."""
MOST_IDLE_MEGABYTES = 170
MOST_MEGABYTES = 350
MOST_MEGABYTES_A_MINUTE = 0.5
SOAK_ROUND_SECONDS = 30
DISCORD_PEOPLE = 5
YARDSTICK = "memoryless, Remembot's transport"


async def store_of(options: argparse.Namespace, people: int) -> Path:
    first, wanted = (options.stores / f"{count}x{options.memories}.db" for count in (1, people))
    if not first.exists():
        await population.first_person(first, options.memories, int(options.memories * FACTS_SHARE))
    if not wanted.exists():
        population.add_copies(Path(shutil.copy(first, wanted)), range(1, people))
    return wanted


async def timed_round(stage: Stage, seconds: float, label: str) -> Round:
    """Everyone's first message is left out: it builds their index, which `recall_speed.py` measures."""
    await stage.crowd.talk(0)
    cpu = stage.cpu_seconds()
    talk = await stage.crowd.talk(seconds)
    print(
        f"{label:<34}{talk.rate:7.1f} messages/s, p95 {talk.p95:5.2f} s, "
        f"{1000 * (stage.cpu_seconds() - cpu) / len(talk.waits):5.1f} ms of CPU each, "
        f"{talk.dropped} dropped of {len(talk.waits) + talk.dropped:,}"
    )
    talk.cpu_at_start = cpu
    return talk


async def rate_with_jobs(stage: Stage, talk: Round) -> float:
    """Waits for the background work that a timed round left, and returns the rate of both together."""
    rate = len(talk.waits) / (talk.seconds + await stage.caught_up())
    cpu = 1000 * (stage.cpu_seconds() - talk.cpu_at_start) / len(talk.waits)
    print(f"{'  until its jobs are done':<34}{rate:7.1f} messages/s, {cpu:18.1f} ms of CPU each")
    return rate


async def yardstick_rate(options: argparse.Namespace) -> float:
    async with staged((*MEMORYLESS, "--aiohttp"), options.people) as stage:
        return (await timed_round(stage, options.seconds, YARDSTICK)).rate


async def throughput(options: argparse.Namespace) -> bool:
    async with staged(MEMORYLESS, options.people) as stage:
        stock = (await timed_round(stage, options.seconds, "memoryless")).rate
    yardstick = await yardstick_rate(options)
    store = await store_of(options, options.people)
    async with staged(REMEMBOT, options.people, store, settings=options.settings) as stage:
        ours = await timed_round(stage, options.seconds, "Remembot")
        sustained = await rate_with_jobs(stage, ours)
        hasty = await stage.crowd.talk(0, at_once=5)
    lost = ours.dropped + hasty.dropped + ours.out_of_order + hasty.out_of_order
    print(f"Five messages at once from everyone: {hasty.dropped} dropped, {hasty.out_of_order} out of order")
    for label, rate in (("memoryless", stock), (YARDSTICK, yardstick)):
        print(f"Ratio to {label}: {ours.rate / rate:.2f}, with jobs {sustained / rate:.2f}")
    print(f"The targets for the last two are {LEAST_THROUGHPUT:.2f} and {LEAST_THROUGHPUT_WITH_JOBS:.2f}")
    fast = ours.rate / yardstick >= LEAST_THROUGHPUT and sustained / yardstick >= LEAST_THROUGHPUT_WITH_JOBS
    return fast and not lost


async def postgres(options: argparse.Namespace) -> bool:
    """The CPU is that of Remembot's processes, without the server's."""
    yardstick, store, lost = await yardstick_rate(options), await store_of(options, options.people), 0
    for workers, label in enumerate(("Remembot on PostgreSQL", "the same, beside `jobs work`")):
        there = {"postgres": options.postgres, "workers": workers, "settings": options.settings}
        async with staged(REMEMBOT, options.people, store, **there) as stage:
            ours = await timed_round(stage, options.seconds, label)
            sustained = await rate_with_jobs(stage, ours)
        print(f"Ratio to {YARDSTICK}: {ours.rate / yardstick:.2f}, with jobs {sustained / yardstick:.2f}")
        lost += ours.dropped + ours.out_of_order
    return not lost


async def learning(options: argparse.Namespace) -> bool:
    """Everyone's conversation ends at once. The model proposes a fact from each, and passes it at a second reading."""
    async with staged(REMEMBOT, LEARNERS, await store_of(options, LEARNERS), settings=options.settings) as stage:
        stage.model.reader.writes(TO_LEARN, kind="profile")

        async def answer(request: ChatRequest) -> str:
            if not request.background:
                return instant_answer(request)
            await asyncio.sleep(CALL_SECONDS)
            return stage.model.reader.answer(request)

        stage.model.answer = answer
        await stage.crowd.talk(0, at_once=3)
        await stage.crowd.all_say(TO_LEARN)
        await stage.caught_up()
        async with stage.database.write() as db:
            await db.execute(update(conversations).values(ended=True))
            await db.execute(update(jobs).where(jobs.c.kind == JobKind.DISTIL).values(due_at=datetime.now(UTC)))
        took = await stage.caught_up(jobs.c.kind == JobKind.DISTIL) / CALL_SECONDS
        learned = await stage.count(records.c.type == "fact", records.c.text == TO_LEARN)
        calls = sum(request.background for request in stage.model.requests)
    print(
        f"Learned from {learned} of {LEARNERS} people, with {calls} calls of {CALL_SECONDS} s, "
        f"in {took:.1f} calls' time. The target is {MOST_CALLS}"
    )
    return learned == LEARNERS and took <= MOST_CALLS


async def idle(options: argparse.Namespace) -> bool:
    async with staged(REMEMBOT, 1, await store_of(options, options.people), settings=options.settings) as stage:

        async def settled(label: str) -> float:
            await asyncio.sleep(IDLE_SECONDS)
            print(f"{label}: {stage.megabytes():.0f} MB, of which {stage.megabytes('RssFile'):.0f} are mapped files")
            return stage.megabytes()

        started = await settled("Idle since its start")
        await stage.crowd.talk(0)
        await settled("Idle after one answer")
    print(f"The target for the first is {MOST_IDLE_MEGABYTES} MB")
    return started <= MOST_IDLE_MEGABYTES


async def tenfold_population(options: argparse.Namespace) -> bool:
    """The two sizes take turns, so that a drift in the machine's speed falls on both."""
    p95s: dict[int, list[float]] = {options.people: [], 10 * options.people: []}
    for stored in [*p95s, *reversed(p95s)]:
        async with staged(
            REMEMBOT, options.people, await store_of(options, stored), settings=options.settings
        ) as stage:
            p95s[stored].append((await timed_round(stage, options.seconds, f"{stored:,} people stored")).p95)
    few, many = map(median, p95s.values())
    print(f"Ten times the people moves p95 by {many / few - 1:+.0%}")
    return many / few - 1 < MOST_P95_GROWTH


async def soak(options: argparse.Namespace) -> bool:
    store = await store_of(options, options.people)
    async with staged(REMEMBOT, options.people, store, with_discord=True, settings=options.settings) as stage:
        assert stage.discord
        also = [stage.discord.user(f"Guest {number}") for number in range(DISCORD_PEOPLE)]
        began, minutes, answered, lost = time.perf_counter(), 0.0, 0, 0
        second_half: dict[float, float] = {}
        while minutes < options.soak_minutes or len(second_half) < 2:
            for user in also:
                await user.say("What did I tell you about the garden?")
            talk = await stage.crowd.talk(min(SOAK_ROUND_SECONDS, options.seconds))
            await stage.caught_up()
            answered, lost = answered + len(talk.waits), lost + talk.dropped + talk.out_of_order
            if (minutes := (time.perf_counter() - began) / 60) >= options.soak_minutes / 2:
                second_half[minutes] = stage.megabytes()
            print(f"{minutes:5.1f} min {answered:8,} messages {stage.megabytes():5.0f} MB")
        peak, slope = stage.megabytes("VmHWM"), linear_regression(*zip(*second_half.items(), strict=True)).slope
        print(f"{lost} dropped or out of order; {len(stage.discord.replies)} replies on Discord")
    print(f"Peak {peak:.0f} MB, and {slope:+.2f} MB a minute over the second half")
    print(f"The targets are {MOST_MEGABYTES} MB and {MOST_MEGABYTES_A_MINUTE} MB a minute")
    return peak <= MOST_MEGABYTES and slope <= MOST_MEGABYTES_A_MINUTE and not lost


PARTS = {
    "throughput": throughput,
    "learning": learning,
    "idle": idle,
    "population": tenfold_population,
    "soak": soak,
    "postgres": postgres,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="default: all that can run")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--memories", type=int, default=1_000, help="for each person")
    parser.add_argument("--seconds", type=float, default=60, help="for each timed round")
    parser.add_argument("--soak-minutes", type=float, default=30)
    parser.add_argument("--postgres", metavar="URL", help="a server on which the part of that name may make schemas")
    parser.add_argument("--index-cache-mb", help="default: the bot's own")
    parser.add_argument("--stores", type=Path, help="a folder that keeps the made-up stores between runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")
    parts = options.parts or [part for part in PARTS if part != "postgres" or options.postgres]
    if "postgres" in parts and not options.postgres:
        parser.error("postgres: give a server with --postgres URL")
    options.settings = {"REMEMBOT_INDEX_CACHE_MB": options.index_cache_mb} if options.index_cache_mb else {}
    with tempfile.TemporaryDirectory() as scratch:
        options.stores = (options.stores or Path(scratch)).absolute()
        options.stores.mkdir(parents=True, exist_ok=True)
        missed = [part for part in parts if not asyncio.run(PARTS[part](options))]
    raise SystemExit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
