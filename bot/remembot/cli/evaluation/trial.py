"""Run an evaluation set through memory and through the baselines."""

import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rank_bm25 import BM25Okapi

from remembot.cli.evaluation.datasets import Case, Dataset, Item, Probe
from remembot.prompt.gather import SEARCHED
from remembot.prompt.packing import pack, turns_behind
from remembot.prompt.recalled import helpful
from remembot_memory import Refused, View
from remembot_memory.admin import Engine, Maintenance, Scope, open_database
from remembot_memory.records.protocols import Embedder, Policy, Vectors, system_clock
from remembot_memory.records.queries import Search
from remembot_memory.records.types import Record, RecordId, Turn
from remembot_memory.text.tokens import count_tokens
from remembot_memory.view import ChatView

KEYWORDS = "keywords only"
DENSE = "dense only"
FUSION = "plain fusion"
COSINE_WEIGHT = 0.5
KEYWORD_WEIGHT = 0.4
REMEMBOT = "remembot"
PROMPT = "prompt"
PROMPT_WITH_FACTS = "prompt with facts"


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one method did on one question."""

    method: str
    category: str
    recall: float | None
    """The share of the expected items in the top k, or in the prompt. None for a question that expects silence."""
    silent: bool | None
    """Whether no hit was relevant enough. None for a method that has no relevance threshold."""
    tokens: int
    seconds: float


class _CachingEmbedder:
    """Embeds each stored text only once. Caching is turned off for questions, because they are timed."""

    def __init__(self, embedder: Embedder) -> None:
        self.name = embedder.name
        self.caching = True
        self._embedder = embedder
        self._known: dict[str, Vectors] = {}

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if not self.caching:
            return await self._embedder.embed(texts)
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, await self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts])


class Trial:
    """One run of a dataset. `advance` is called once for each item stored and each question asked."""

    def __init__(self, dataset: Dataset, embedder: Embedder | None, advance: Callable[[], None] = lambda: None) -> None:
        self._dataset = dataset
        self._embedder = _CachingEmbedder(embedder) if embedder else None
        self._advance = advance

    async def run(self, *, with_baselines: bool = True) -> list[Outcome]:
        outcomes = []
        with TemporaryDirectory(prefix="remembot-eval-") as folder:
            async with open_database(Path(folder) / "memory.db", None) as database:
                engine = Engine(database, system_clock, Policy(), self._embedder, None)
                for number, case in enumerate(self._dataset.cases):
                    outcomes += await self._remembot(Scope(engine=engine, account=f"eval:{number}"), case)
                    if with_baselines and case.probes:
                        outcomes += await self._baselines(case)
        return outcomes

    async def _remembot(self, scope: Scope, case: Case) -> list[Outcome]:
        view, maintenance = View(scope), Maintenance(scope.engine)
        self._set_caching(True)
        stored: dict[str, Record] = {}
        for item in case.items:
            stored[item.id] = await _store(view, item)
            self._advance()
        await maintenance.settle()
        self._set_caching(False)
        outcomes = []
        for probe in case.probes:
            began = time.perf_counter()
            hits = await view.recall(probe.question, self._dataset.k, only=self._dataset.only)
            seconds = time.perf_counter() - began
            found = _among(probe, stored, {hit.id for hit in hits})
            silent = not any(hit.relevant for hit in hits)
            outcomes.append(_outcome(REMEMBOT, probe, found, [hit.text for hit in hits], seconds, silent))
            self._advance()
        self._set_caching(True)
        outcomes += await _in_the_prompt(PROMPT, ChatView(scope), case, stored)
        if case.learned:
            turns = {id_: record for id_, record in stored.items() if isinstance(record, Turn)}
            await maintenance.store_as_learned((text, [turns[id_] for id_ in ids]) for text, ids in case.learned)
            await maintenance.settle()
            outcomes += await _in_the_prompt(PROMPT_WITH_FACTS, ChatView(scope), case, stored)
        return outcomes

    async def _baselines(self, case: Case) -> list[Outcome]:
        embedder = self._embedder
        self._set_caching(True)
        texts = [baseline_text(item) for item in case.items]
        baselines = Baselines(case.items, await embedder.embed(texts) if embedder else None)
        self._set_caching(False)
        outcomes = []
        for probe in case.probes:
            began = time.perf_counter()
            vector = (await embedder.embed([probe.question]))[0] if embedder else None
            embedding = time.perf_counter() - began
            for answer in baselines.answer(probe.question, vector, self._dataset.k):
                seconds = answer.seconds + embedding * answer.uses_vector
                found = {item.id for item in answer.items}
                outcomes.append(_outcome(answer.method, probe, found, [item.text for item in answer.items], seconds))
        return outcomes

    def _set_caching(self, caching: bool) -> None:
        if self._embedder:
            self._embedder.caching = caching


async def _in_the_prompt(method: str, view: ChatView, case: Case, stored: Mapping[str, Record]) -> list[Outcome]:
    """Recall as the bot does for a prompt. A turn counts if it is shown, or a fact that cites it is."""
    outcomes = []
    for probe in case.probes:
        hits = (await view.search(Search(text=probe.question, k=SEARCHED, wide=True))).hits
        pieces = pack(helpful(hits, probe.question), probe.question).pieces
        shown = {id_ for piece in pieces for record in piece.records for id_ in (record.id, *turns_behind(record))}
        texts = [text for piece in pieces for text in (piece.text, piece.question)]
        outcomes.append(_outcome(method, probe, _among(probe, stored, shown), texts, 0, not pieces))
    return outcomes


def _among(probe: Probe, stored: Mapping[str, Record], found: Collection[RecordId]) -> set[str]:
    """The expected items that were found. Two that say the same thing may be stored as one record."""
    return {id_ for id_ in probe.expected if stored[id_].id in found}


async def _store(view: View, item: Item) -> Record:
    try:
        if item.is_turn:
            return await view.log(item.text, speaker=item.speaker, at=item.at)
        return await view.remember(item.text)
    except Refused as error:
        raise Refused(f"Could not store {item.id.strip()}: {error}") from error


def _outcome(
    method: str, probe: Probe, found: set[str], texts: list[str], seconds: float, silent: bool | None = None
) -> Outcome:
    recall = len(found & probe.expected) / len(probe.expected) if probe.expected else None
    return Outcome(method, probe.category, recall, silent, sum(map(count_tokens, texts)), seconds)


@dataclass(frozen=True, slots=True)
class Ranking:
    method: str
    items: list[Item]
    seconds: float
    """The time taken, without embedding the question."""
    uses_vector: bool = True


def baseline_text(item: Item) -> str:
    return f"{item.speaker}: {item.text}" if item.speaker else item.text


class Baselines:
    """Plain rank-bm25, the cosine, and a weighted sum of the cosine and the reciprocal keyword rank."""

    def __init__(self, items: Sequence[Item], vectors: Vectors | None) -> None:
        self._items = items
        self._vectors = vectors
        self._keywords = BM25Okapi([_words(baseline_text(item)) or [""] for item in items])

    def answer(self, question: str, vector: Vectors | None, k: int) -> list[Ranking]:
        began = time.perf_counter()
        keywords = self._keywords.get_scores(_words(question))
        answers = [Ranking(KEYWORDS, self._top(keywords, k), time.perf_counter() - began, uses_vector=False)]
        if self._vectors is not None and vector is not None:
            resumed = time.perf_counter()
            cosines = self._vectors @ vector
            answers.append(Ranking(DENSE, self._top(cosines, k), time.perf_counter() - resumed))
            ranks = np.argsort(np.argsort(-keywords, kind="stable"))
            fused = COSINE_WEIGHT * cosines + KEYWORD_WEIGHT * (keywords > 0) / (1 + ranks)
            answers.append(Ranking(FUSION, self._top(fused, k), time.perf_counter() - began))
        return answers

    def _top(self, scores: Vectors, k: int) -> list[Item]:
        return [self._items[number] for number in np.argsort(-scores, kind="stable")[:k]]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
