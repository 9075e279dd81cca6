"""Ask for fifty facts in other words, within and across languages, and compare what the embedders cost.

    python -m benchmarks.languages
    python -m benchmarks.languages minilm FOLDER

Costs and vectors are compared with the first embedder's. The cosine means something only for two forms of one model,
such as a folder of its safetensors and the FOLDER that `export.py` makes. Resident memory needs Linux.
"""

import argparse
import asyncio
import mmap
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np

from remembot_memory import Memory
from remembot_memory.embedding.files import locate
from remembot_memory.embedding.local import load_encoder

TEXTS = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text(encoding="utf-8"))
PAIRS, GREETINGS = TEXTS["pairs"], TEXTS["greetings"]
LANGUAGES = list(GREETINGS)
QUESTIONS = [pair[language][1] for pair in PAIRS for language in LANGUAGES]


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


class Timed:
    """A local embedder that encodes each text once, and keeps the CPU time that it took."""

    def __init__(self, name):
        before = resident_megabytes()
        self.name, self.encoder = name, load_encoder(name)
        self.megabytes = resident_megabytes() - before
        self.vectors, self.seconds = {}, {}

    async def embed(self, texts):
        for text in set(texts) - self.vectors.keys():
            began = time.process_time()
            self.vectors[text] = self.encoder.encode(text)
            self.seconds[text] = time.process_time() - began
        return np.array([self.vectors[text] for text in texts])


async def ask(view, ids, language):
    counts = Counter()
    for id_, pair in zip(ids, PAIRS, strict=True):
        hits = await view.recall(pair[language][1])
        counts["found"] += id_ in [hit.id for hit in hits[:3]]
        counts["relevant"] += id_ in [hit.id for hit in hits if hit.relevant]
    for greeting in GREETINGS[language]:
        counts["silent"] += not any(hit.relevant for hit in await view.recall(greeting))
    return (
        f"{counts['found'] / len(PAIRS):.0%} / {counts['relevant'] / len(PAIRS):.0%} / "
        f"{counts['silent'] / len(GREETINGS[language]):.0%}"
    )


async def print_recall(embedder):
    print(f"\n{embedder.name}: recall@3 / the fact is relevant / greetings bring up nothing")
    print("facts", *(f"{f'asked in {language}':>19}" for language in LANGUAGES))
    with tempfile.TemporaryDirectory() as home:
        async with Memory.open(Path(home, "memory.db"), embedder=embedder) as memory:
            for stored in LANGUAGES:
                view = memory.view(f"terminal:{stored}")
                ids = [(await view.remember(pair[stored][0])).id for pair in PAIRS]
                await memory.settle()
                print(f"{stored:5}", *[f"{await ask(view, ids, asked):>19}" for asked in LANGUAGES], flush=True)


async def main(names):
    embedders = [Timed(name) for name in names]
    for question in QUESTIONS:  # In turns, so that a busy spell slows them all alike.
        for embedder in embedders:
            await embedder.embed([question])
    costs = [median(embedder.seconds.values()) for embedder in embedders]
    for embedder, cost in zip(embedders, costs, strict=True):
        cosines = [embedder.vectors[question] @ embedders[0].vectors[question] for question in QUESTIONS]
        print(
            f"{embedder.name} ({locate(embedder.name).weights.name}): {cost * 1000:.1f} ms of CPU a question, "
            f"{cost / costs[0]:.2f} times the first. Loading it added {embedder.megabytes:.0f} MB. "
            f"Cosine with the first: {min(cosines):.3f} at least, {median(cosines):.3f} at the median."
        )
    for embedder in embedders:
        await print_recall(embedder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("embedders", nargs="*", default=["minilm", "multilingual"], help="presets or folders")
    asyncio.run(main(parser.parse_args().embedders))
