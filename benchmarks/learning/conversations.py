"""Plays labelled conversations to the engine, and scores the facts that are current at the end."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import Worker
from remembot_memory.engine.scope import Scope
from remembot_memory.facts.learn import distil_conversation
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.protocols import Embedder, LanguageModel, Policy
from remembot_memory.records.types import Role, State
from remembot_memory.storage.connect import open_database
from remembot_memory.text.terms import fold
from remembot_memory.view import ChatView

Entry = Mapping[str, Any]
BETWEEN_LINES = timedelta(seconds=30)
STORED_BEFORE = timedelta(days=7)


@dataclass
class Clock:
    now: datetime

    def __call__(self) -> datetime:
        return self.now.astimezone(UTC)


async def play(
    entry: Entry, model: LanguageModel | None, embedder: Embedder, reader: SecondReader
) -> tuple[list[str], list[str]] | None:
    """Play a conversation to a new memory. Returns the current facts that were stored before, and those learned.

    Returns None if the model gave no answer.
    """
    start = entry["at"].replace(tzinfo=ZoneInfo(entry["zone"]))
    clock = Clock(start - STORED_BEFORE)
    with tempfile.TemporaryDirectory() as folder:
        async with open_database(Path(folder) / "memory.db") as database:
            engine = Engine(database, clock, Policy(), embedder, model)
            engine.second_reader = reader  # So that the model is tested once, as in one process.
            view = ChatView(Scope(engine=engine, account="terminal:person"))
            await view.profile.set_zone(entry["zone"])
            before = {(await view.facts.remember(text)).fact.id for text in entry.get("stored", ())}
            for number, line in enumerate(entry["lines"]):
                clock.now = start + number * BETWEEN_LINES
                speaker, _, text = line.partition(": ")
                await view.log.add(text, role=Role.BOT if speaker == "bot" else Role.PERSON)
            await view.log.end()
            worker = Worker(engine.queue, clock, {JobKind.DISTIL: partial(distil_conversation, engine)})
            if (await worker.run_due()).failed:
                return None
            current = [fact for fact in await view.facts.listed() if fact.state is State.ACTIVE]
    return [f.text for f in current if f.id in before], [f.text for f in current if f.id not in before]


def matches(sentence: str, label: Entry) -> bool:
    """Whether a sentence has one string from each of the label's lists of `words`, and none from `unless`."""
    text = fold(f" {sentence} ")
    has_all = all(any(fold(word) in text for word in choices) for choices in label["words"])
    return has_all and not any(fold(word) in text for word in label.get("unless", ()))


def score(entry: Entry, before: Sequence[str], learned: Sequence[str], *, verbose: bool) -> Counter[str]:
    group = "English" if entry["language"] == "en" else "other"
    current = [*before, *learned]
    missed = [fact["question"] for fact in entry["facts"] if not any(matches(text, fact) for text in current)]
    invented = [text for text in learned if any(matches(text, label) for label in entry["false"])]
    stale = [label["was"] for label in entry["stale"] if any(matches(text, label) for text in current)]
    if verbose:
        outcomes = {"still stored": before, "learned": learned, "MISSED": missed, "INVENTED": invented, "STALE": stale}
        print(
            entry["name"],
            *(f"  {what}: {text}" for what, texts in outcomes.items() for text in texts),
            sep="\n",
            flush=True,
        )
    return Counter(
        {
            f"labelled, {group}": len(entry["facts"]),
            f"usable, {group}": len(entry["facts"]) - len(missed),
            "learned": len(learned),
            "invented": len(invented),
            "changes": len(entry["stale"]),
            "stale": len(stale),
        }
    )


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def report(counts: Counter[str]) -> str:
    usable, labelled = (
        [counts[f"{what}, {group}"] for group in ("English", "other")] for what in ("usable", "labelled")
    )
    return (
        f"usable {share(sum(usable), sum(labelled))}: English {share(usable[0], labelled[0])}, "
        f"other languages {share(usable[1], labelled[1])}\n"
        f"invented {share(counts['invented'], counts['learned'])}, stale {share(counts['stale'], counts['changes'])}"
    )
