"""The whole process under load, beside a memoryless bot, in one run. Linux only.

python -m benchmarks.load [throughput] [population] [soak]
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.load import population
from benchmarks.load.crowd import Round
from benchmarks.load.stage import MEMORYLESS, REMEMBOT, Stage, staged

FACTS_SHARE = 0.2
LEAST_THROUGHPUT = 0.4
MOST_P95_GROWTH = 0.2
MOST_MEGABYTES = 512
SOAK_SAMPLES = 10
DISCORD_PEOPLE = 5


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
    return talk


async def throughput(options: argparse.Namespace) -> bool:
    async with staged(MEMORYLESS, options.people) as stage:
        stock = await timed_round(stage, options.seconds, "memoryless")
    async with staged((*MEMORYLESS, "--aiohttp"), options.people) as stage:
        tuned = await timed_round(stage, options.seconds, "memoryless, Remembot's transport")
    async with staged(REMEMBOT, options.people, await store_of(options, options.people)) as stage:
        ours = await timed_round(stage, options.seconds, "Remembot")
        sustained = len(ours.waits) / (ours.seconds + await stage.caught_up())
        hasty = await stage.crowd.talk(0, at_once=5)
    lost = ours.dropped + hasty.dropped + ours.out_of_order + hasty.out_of_order
    print(f"{'Remembot, until its jobs are done':<34}{sustained:7.1f} messages/s")
    print(f"Five messages at once from everyone: {hasty.dropped} dropped, {hasty.out_of_order} out of order")
    for label, yardstick in (("memoryless", stock), ("memoryless with Remembot's transport", tuned)):
        print(f"Ratio to {label}: {ours.rate / yardstick.rate:.2f}, with jobs {sustained / yardstick.rate:.2f}")
    return ours.rate / stock.rate >= LEAST_THROUGHPUT and not lost


async def tenfold_population(options: argparse.Namespace) -> bool:
    """The two sizes take turns, so that a drift in the machine's speed falls on both."""
    p95s: dict[int, list[float]] = {options.people: [], 10 * options.people: []}
    for stored in [*p95s, *reversed(p95s)]:
        async with staged(REMEMBOT, options.people, await store_of(options, stored)) as stage:
            p95s[stored].append((await timed_round(stage, options.seconds, f"{stored:,} people stored")).p95)
    few, many = map(median, p95s.values())
    print(f"Ten times the people moves p95 by {many / few - 1:+.0%}")
    return many / few - 1 < MOST_P95_GROWTH


async def soak(options: argparse.Namespace) -> bool:
    async with staged(REMEMBOT, options.people, await store_of(options, options.people), with_discord=True) as stage:
        assert stage.discord
        also = [stage.discord.user(f"Guest {number}") for number in range(DISCORD_PEOPLE)]
        began, answered, lost = time.perf_counter(), 0, 0
        for _ in range(SOAK_SAMPLES):
            for user in also:
                await user.say("What did I tell you about the garden?")
            talk = await stage.crowd.talk(60 * options.soak_minutes / SOAK_SAMPLES)
            await stage.caught_up()
            answered, lost = answered + len(talk.waits), lost + talk.dropped + talk.out_of_order
            print(f"{time.perf_counter() - began:5.0f} s {answered:8,} messages {stage.megabytes():5.0f} MB")
        peak = stage.megabytes("VmHWM")
        print(f"Peak {peak:.0f} MB; {lost} dropped or out of order; {len(stage.discord.replies)} replies on Discord")
    return peak < MOST_MEGABYTES and not lost


PARTS = {"throughput": throughput, "population": tenfold_population, "soak": soak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="default: all")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--memories", type=int, default=1_000, help="for each person")
    parser.add_argument("--seconds", type=float, default=60, help="for each timed round")
    parser.add_argument("--soak-minutes", type=float, default=10)
    parser.add_argument("--stores", type=Path, help="a folder that keeps the made-up stores between runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as unsaved_turns:
        options.stores = (options.stores or Path(unsaved_turns)).absolute()
        options.stores.mkdir(parents=True, exist_ok=True)
        missed = [part for part in options.parts or PARTS if not asyncio.run(PARTS[part](options))]
    raise SystemExit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
