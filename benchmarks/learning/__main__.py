"""Measures learning. With no --answers, the rules learn alone.

A conversation with a request that gets no answer is left out of the figures.
"""

import argparse
import asyncio
import json
import logging
import tomllib
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.learning import conversations, locomo, proposals
from benchmarks.learning.models import AgreesToAll, Recorded, real_model
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.learning.second_reading import SecondReader


async def measure(options: argparse.Namespace, model: Recorded | None) -> None:
    is_locomo = options.set.suffix == ".json"
    labelled = {} if is_locomo else tomllib.loads(options.set.read_text(encoding="utf-8"))
    if entries := labelled.get("proposal"):
        runs = [("one wrong detail", proposals.WRONG_DETAIL, AgreesToAll()), ("true, by code", ["none"], AgreesToAll())]
        runs += [("false, in true words", proposals.TRUE_WORDS, model), ("true", ["none"], model)] if model else []
        for title, faults, judge in runs:
            print(f"{title}: {await proposals.measure(entries, faults, judge, verbose=options.verbose)}", flush=True)
        return
    scoring, counts = locomo if is_locomo else conversations, Counter[str]()
    entries = (locomo.sessions(options.set) if is_locomo else labelled["conversation"])[: options.first]
    embedder, reader = LocalEmbedder("minilm"), SecondReader()

    async def score(entry: conversations.Entry) -> None:
        if kept := await conversations.play(entry, model, embedder, reader):
            counts.update(scoring.score(entry, *kept, verbose=options.verbose), played=1)

    # Begun together, all first readings come before the second ones, so a local server keeps each prompt in its cache.
    await asyncio.gather(*map(score, entries))
    print(f"{counts['played']} of {len(entries)} conversations\n{scoring.report(counts)}")


async def main(options: argparse.Namespace) -> None:
    logging.getLogger("remembot_memory.engine.job_queue").setLevel(logging.WARNING if options.url else logging.ERROR)
    async with AsyncExitStack() as stack:
        server = options.url and await stack.enter_async_context(real_model(options.url, options.model))
        model = Recorded(options.answers, server, options.at_once) if options.answers else None
        await measure(options, model)
    if model and options.unanswered:
        requests = json.dumps(list(model.unanswered.values()), ensure_ascii=False, indent=1)
        options.unanswered.write_text(requests, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, help="conversations or proposals in TOML, or LoCoMo's JSON file")
    parser.add_argument("--answers", type=Path, help="a file of recorded answers, which are replayed")
    parser.add_argument("--url", help="an OpenAI-compatible server that answers the requests not recorded yet")
    parser.add_argument("--unanswered", type=Path, help="without --url, write the requests not recorded yet here")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--first", type=int, help="only so many conversations")
    parser.add_argument("--at-once", type=int, default=1, help="how many requests the server is sent at a time")
    parser.add_argument("--verbose", action="store_true", help="list what was learned, and each mistake")
    if (parsed := parser.parse_args()).url and not parsed.answers:
        parser.error("--url needs --answers, the file to record in.")
    asyncio.run(main(parsed))
