"""Fits the ranking's weights, and prints them for memory/remembot_memory/search/weights.py.

    uv run python benchmarks/fit_weights.py LOCOMO.json PREFEVAL.json

Each fit is a softmax over a question's candidates, pushed towards its evidence. Beside the weights it prints recall
with one conversation left out at a time, which is the figure to compare when adding or removing a signal. Last comes
`remembot eval` for LoCoMo, with each conversation left out in the same way.
"""

import asyncio
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
from rich.console import Console

from remembot.cli.evaluation.command import summarise, tables
from remembot.cli.evaluation.datasets import Case, Dataset, Item, load, observations, read_json
from remembot.cli.evaluation.trial import Trial
from remembot_memory.embedding.local import LocalEmbedder, load_encoder
from remembot_memory.records.queries import SearchFilter
from remembot_memory.records.types import Fact, Role, Turn
from remembot_memory.search.facts import fact_candidates
from remembot_memory.search.index import CANDIDATES, Index
from remembot_memory.search.question import read_question
from remembot_memory.search.table import Entry
from remembot_memory.search.turns import turn_candidates
from remembot_memory.search.vectors import calibrate, pack, passage
from remembot_memory.search.weights import FACT_WEIGHTS, FITTED_FACT_WEIGHTS, FITTED_TURN_WEIGHTS, TURN_WEIGHTS
from remembot_memory.text.terms import terms

FOLDS = 5
RIDGE = 2.0
NEWTON_STEPS = 12
FACT_WINS = 0.8
"""How often a fact should beat the turn that it came from."""
NOW = datetime(2030, 1, 1, tzinfo=UTC)
EVERYTHING = SearchFilter(lambda shelf: True)

embed = cache(lambda text: load_encoder("minilm").encode(text))
calibration = cache(lambda: asyncio.run(calibrate(LocalEmbedder())))


class Remembering:
    """The default embedder, which embeds no text twice."""

    name = LocalEmbedder().name

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        return np.array(list(map(embed, texts)))


@dataclass(frozen=True)
class Lesson:
    """One question: its candidates' signals, and each candidate's share of the evidence."""

    source: str
    fold: int
    signals: np.ndarray
    evidence: np.ndarray
    share: float


def build_index(items: Sequence[Item]) -> Index:
    index, previous, conversation = Index(calibration()), None, 0
    for number, item in enumerate(items):
        if item.is_turn:
            if previous and (item.at - previous.at).total_seconds() > 1800:
                previous, conversation = None, conversation + 1
            record = Turn(
                id=number, owner=1, text=item.text, at=item.at,
                conversation=conversation, role=Role.TRANSCRIPT, speaker=item.speaker,
            )  # fmt: skip
        else:
            record = Fact(id=number, owner=1, text=item.text, at=NOW)
        index.put([Entry.of(record, pack(embed(passage(record, previous))))])
        previous = record if item.is_turn else None
    return index


def ask(index: Index, text: str) -> tuple:
    question = read_question(text, now=NOW, zone=UTC)
    return index.match_words(question, EVERYTHING), embed(question.text)


def lessons(source: str, cases: Sequence[Case], find: Callable, names: list[str], share: float = 1) -> Iterator[Lesson]:
    for number, case in enumerate(cases):
        index = build_index(case.items)
        for probe in case.probes:
            match = index.with_meaning(*ask(index, probe.question))
            found = find(match, CANDIDATES)
            ids = [case.items[match.selection.record(position).id].id for position in found.positions]
            signals = np.array([found.signals.get(name, np.zeros(len(ids))) for name in names], dtype=float).T
            evidence = np.array([id_ in probe.expected for id_ in ids]) / len(probe.expected)
            yield Lesson(source, number % FOLDS, signals, evidence, share)


def in_bursts(case: Case, sample: dict) -> Case:
    """The same conversation typed a sentence at a time. A turn's evidence goes to the sentence nearest the answer."""
    answers = {entry["question"].strip(): str(entry.get("answer")) for entry in sample["qa"]}
    pieces = {
        item.id: [
            replace(item, id=f"{item.id}/{number}", text=sentence.rstrip(".!"))
            for number, sentence in enumerate(re.split(r"(?<=[.!?])\s+", item.text))
        ]
        for item in case.items
    }

    def nearest(turn: str, question: str) -> str:
        wanted = 2 * terms(answers[question]) + terms(question)
        return max(pieces[turn], key=lambda piece: (sum(map(terms(piece.text).count, wanted)), len(piece.text))).id

    probes = [replace(p, expected=frozenset(nearest(turn, p.question) for turn in p.expected)) for p in case.probes]
    return Case([piece for turn in pieces.values() for piece in turn], probes)


def as_facts(case: Case, sample: dict) -> Case:
    """The conversation's observations in place of its turns."""
    noted = dict(observations(sample))
    probes = [
        replace(probe, expected=frozenset(text for text, sources in noted.items() if sources & probe.expected))
        for probe in case.probes
    ]
    return Case([Item(text, text) for text in noted], [probe for probe in probes if probe.expected])


def fit(taught: Sequence[Lesson]) -> np.ndarray:
    weights = np.zeros(taught[0].signals.shape[1])
    for step in range(NEWTON_STEPS):
        gradient, curvature = RIDGE * weights, RIDGE * np.eye(len(weights))
        for lesson in taught:
            scores = lesson.signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            centred = lesson.signals - chances @ lesson.signals
            gradient -= lesson.share * lesson.evidence @ centred
            curvature += lesson.share * lesson.evidence.sum() * (centred.T * chances) @ centred
        weights -= np.linalg.solve(curvature, gradient) * min(1, (step + 1) / 6)  # Full steps overshoot at first.
    return weights


def report(title: str, taught: Sequence[Lesson], live: dict[str, float], names: list[str], ks: dict[str, int]) -> list:
    """Print the weights and put them into `live`. Returns, for each fold, the weights that were fitted without it."""
    folds = [fit([lesson for lesson in taught if lesson.fold != fold]) for fold in range(FOLDS)]
    for source, k in ks.items():
        found = [
            lesson.evidence[np.argsort(-lesson.signals @ folds[lesson.fold])[:k]].sum()
            for lesson in taught
            if lesson.source == source
        ]
        print(f"# {source}: recall@{k} {np.mean(found):.3f}, cross-validated")
    weights = {name: round(float(weight), 2) for name, weight in zip(names, fit(taught), strict=True)}
    print(f"{title} = {weights}")
    live.update(weights)
    return [dict(zip(names, fold.tolist(), strict=True)) for fold in folds]


def evaluate_left_out(locomo: Dataset, turn_folds: Sequence[dict], fact_folds: Sequence[dict]) -> None:
    """Run `remembot eval` on each conversation, with the weights that were fitted without it."""
    outcomes = []
    for number, case in enumerate(locomo.cases):
        TURN_WEIGHTS.update(turn_folds[number % FOLDS])
        FACT_WEIGHTS.update(fact_folds[number % FOLDS])
        outcomes += asyncio.run(Trial(replace(locomo, cases=[case]), Remembering()).run(with_baselines=False))
    Console().print(*tables(summarise(locomo, "each conversation left out of the fit", outcomes)))


def head_start(cases: Sequence[Case], samples: Sequence[dict]) -> float:
    """The constant that lets a fact beat the turn it came from, FACT_WINS of the time."""
    gaps = []
    for case, sample in zip(cases, samples, strict=True):
        noted = dict(observations(sample))
        items = [*case.items, *(Item(text, text) for text in noted)]
        index = build_index(items)
        for probe in case.probes:
            hits = index.search(*ask(index, probe.question), k=CANDIDATES)
            scores = {items[hit.id].id: hit.score - hit.parts.get("saved", 0) for hit in hits}
            for turn in probe.expected & scores.keys():
                if facts := [scores[text] for text, sources in noted.items() if turn in sources and text in scores]:
                    gaps.append(scores[turn] - max(facts))
    return round(float(np.quantile(gaps, FACT_WINS)), 2)


def main(locomo: Path, prefeval: Path) -> None:
    dataset, samples = load(locomo), read_json(locomo)
    cases = dataset.cases

    names = list(FITTED_TURN_WEIGHTS)
    bursts = list(map(in_bursts, cases, samples))
    taught = [
        *lessons("LoCoMo", cases, turn_candidates, names, share=2),
        *lessons("LoCoMo in bursts", bursts, turn_candidates, names),
    ]
    turn_folds = report("FITTED_TURN_WEIGHTS", taught, TURN_WEIGHTS, names, {"LoCoMo": 10, "LoCoMo in bursts": 10})

    names = list(FITTED_FACT_WEIGHTS)
    taught = [
        *lessons("PrefEval", load(prefeval).cases, fact_candidates, names, share=2),
        *lessons("LoCoMo's observations", list(map(as_facts, cases, samples)), fact_candidates, names),
    ]
    fact_folds = report(
        "FITTED_FACT_WEIGHTS", taught, FACT_WEIGHTS, names, {"PrefEval": 3, "LoCoMo's observations": 10}
    )
    print(f"HEAD_START = {head_start(cases, samples)}")
    evaluate_left_out(dataset, turn_folds, fact_folds)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
