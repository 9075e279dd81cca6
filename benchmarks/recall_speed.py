"""Measures `recall` against its floor: one query embedding, one matrix product and a top 10.

    uv run python benchmarks/recall_speed.py [--turns 1000 10000 100000] [--locomo LOCOMO.json] [--profile]

The two are timed in turn, question by question, so that load on the machine weighs on both alike. The turns come from
`--locomo`, or are made up from a Zipf-distributed vocabulary, and are repeated to the wanted number.
"""

import argparse
import asyncio
import cProfile
import itertools
import pstats
import random
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from remembot.cli.evaluation.datasets import load
from remembot_memory import Memory
from remembot_memory.embedding.local import load_encoder

QUESTIONS = 200
OPENINGS = 7
DISTINCT_TEXTS = 3000
TURNS_PER_CONVERSATION = 25
ACCOUNT = "benchmark:1"
START = datetime(2020, 1, 1, tzinfo=UTC)

Line = tuple[str, str]
"""A speaker and their words."""


def made_up() -> tuple[list[Line], list[str]]:
    chance = random.Random(0)
    stems = "garden river train music paint market winter letter coffee doctor school travel window family".split()  # noqa: SIM905
    words = stems + ["".join(three) for three in itertools.product([stem[:3] for stem in stems], repeat=3)]
    weights = [1 / (rank + 10) for rank in range(len(words))]

    def phrase(length: int) -> str:
        return " ".join(chance.choices(words, weights, k=length))

    lines = [(("Ana", "Ben")[n % 2], f"I was at the {phrase(chance.randint(4, 20))}.") for n in range(DISTINCT_TEXTS)]
    return lines, [f"What did Ana say about the {phrase(3)}?" for _ in range(QUESTIONS)]


def from_locomo(path: Path) -> tuple[list[Line], list[str]]:
    cases = load(path).cases
    questions = [probe.question for case in cases for probe in case.probes]
    lines = [(item.speaker or "", item.text) for case in cases for item in case.items]
    return lines, random.Random(0).sample(questions, min(QUESTIONS, len(questions)))


async def fill(path: Path, lines: list[Line], turns: int) -> None:
    async with Memory.open(path) as memory:
        view = memory.view(ACCOUNT)
        for number, (speaker, text) in enumerate(lines[:turns]):
            conversation, place = divmod(number, TURNS_PER_CONVERSATION)
            await view.log(text, speaker=speaker, at=START + timedelta(hours=8 * conversation, seconds=30 * place))
        await memory.settle()


def multiply(path: Path, turns: int) -> None:
    """Copies the conversations until there are enough turns: logging 100,000 one by one takes a quarter of an hour."""
    with closing(sqlite3.connect(path)) as db:
        while (missing := turns - db.execute("SELECT count(*) FROM records").fetchone()[0]) > 0:
            [shift] = db.execute("SELECT max(id) FROM conversations").fetchone()
            db.executescript(f"""
                CREATE TEMP TABLE talks AS SELECT * FROM conversations;
                CREATE TEMP TABLE said AS SELECT * FROM records LIMIT {missing};
                UPDATE talks SET id = id + {shift};
                UPDATE said SET id = NULL, conversation = conversation + {shift};
                INSERT INTO conversations SELECT * FROM talks;
                INSERT INTO records SELECT * FROM said;
                DROP TABLE talks;
                DROP TABLE said;
            """)


def floor(matrix: np.ndarray, question: str) -> float:
    encoder = load_encoder("minilm")
    began = time.perf_counter()
    # One thread: on a busy machine the threaded `@` is several times slower, which would flatter the ratio.
    np.argpartition(np.vecdot(matrix, encoder.encode(question)), -10)[-10:]
    return time.perf_counter() - began


async def timed(memory: Memory, question: str) -> float:
    began = time.perf_counter()
    await memory.view(ACCOUNT).recall(question, k=10)
    return time.perf_counter() - began


async def measure(path: Path, turns: int, questions: list[str], *, profile: bool) -> None:
    matrix = np.random.default_rng(0).standard_normal((turns, 384), dtype=np.float32)
    firsts = []
    for question in questions[:OPENINGS]:
        async with Memory.open(path) as memory:
            firsts.append(await timed(memory, question))
    async with Memory.open(path) as memory:
        await timed(memory, questions[0])
        pairs = [(floor(matrix, question), await timed(memory, question)) for question in questions]
        after_writes = []
        for question in questions[: QUESTIONS // 4]:
            await memory.view(ACCOUNT).log("One more thing.", speaker="Ana")
            after_writes.append(await timed(memory, question))
        if profile:
            with cProfile.Profile() as profiler:  # Of the event loop's thread.
                for question in questions:
                    await timed(memory, question)
            pstats.Stats(profiler).sort_stats("cumulative").print_stats(40)
    least, usual = (median(column) for column in zip(*pairs, strict=True))
    print(
        f"| {turns:,} | {least * 1000:.1f} ms | {usual * 1000:.1f} ms | {usual / least:.2f} "
        f"| {median(after_writes) * 1000:.1f} ms | {median(firsts):.2f} s, or {median(firsts) / usual:.0f} |",
        flush=True,
    )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    lines, questions = from_locomo(options.locomo) if options.locomo else made_up()
    print("| turns | floor | recall | ratio | just after a write | cold first query |\n" + "|---" * 6 + "|")
    with TemporaryDirectory() as folder:
        for turns in options.turns:
            path = Path(folder) / f"{turns}.db"
            await fill(path, lines, turns)
            multiply(path, turns)
            await measure(path, turns, questions, profile=options.profile)


if __name__ == "__main__":
    asyncio.run(main())
