"""Ranking documents' passages, with the same index and comparison as memory but weights and a floor of their own."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from remembot_memory.records.documents import Passage
from remembot_memory.records.protocols import Vectors
from remembot_memory.records.queries import Hit, SearchFilter
from remembot_memory.search.floor import match_strength, noise_of
from remembot_memory.search.index import Index, matched_words
from remembot_memory.search.matching import Match, best
from remembot_memory.search.postings import bm25
from remembot_memory.search.question import Aim, Question
from remembot_memory.search.weights import FLOOR, PASSAGE_FLOOR, PASSAGE_WEIGHTS, SHARE_OF_THE_BEST_PASSAGE

CANDIDATES = 40
MOST_OF_A_SECTION = 3
_EVERYTHING = SearchFilter(lambda _: True)


def rank_passages(index: Index, question: Question, vector: Vectors | None) -> list[Hit]:
    """Return the passages worth reading, best first. If none clears the floor, the documents are about other things."""
    match = index.with_meaning(index.match_words(question, _EVERYTHING), vector)
    size = match.selection.size
    if match.aim is Aim.NOTHING or not size:
        return []
    every = np.arange(size)
    words = bm25(match.counts, match.weights, match.selection.dampings).sum(axis=0) / max(match.weights.sum(), 1e-6)
    coverage = match.coverage(every)
    strength = match_strength(match, every, match.closeness, coverage)
    if not ((strength >= _floor(match)) | (coverage >= FLOOR.every_word)).any():
        return []
    # Until a passage has its vector, its words stand in for its meaning too.
    parts = {
        "words": words * np.where(match.by_meaning(every), PASSAGE_WEIGHTS["words"], PASSAGE_WEIGHTS["words_alone"]),
        "meaning": match.closeness * PASSAGE_WEIGHTS["meaning"],
    }
    scores = parts["words"] + parts["meaning"]
    leaders = best(np.where(scores >= SHARE_OF_THE_BEST_PASSAGE * scores.max(), scores, -np.inf), CANDIDATES)
    return [
        Hit(
            match.selection.record(position),
            {name: float(points[position]) for name, points in parts.items() if points[position]},
            matched_words(match, (match.counts[:, position] >= 1).tolist()),
        )
        for position in _varied(match, sorted(leaders.tolist(), key=lambda position: (-scores[position], position)))
    ]


def _floor(match: Match) -> float:
    """The floor rises with the number of passages, and faster for a question whose words none of them has."""
    base, rise, rise_if_unknown = PASSAGE_FLOOR
    unknown = float(match.weights @ ~match.known) / max(float(match.weights.sum()), 1e-6)
    tenfolds = math.log10(min(match.selection.size, FLOOR.most_records))
    return base + (rise + rise_if_unknown * unknown) * noise_of(match) * tenfolds


def _varied(match: Match, positions: list[int]) -> Iterator[int]:
    """Skip copies, and keep one long section from taking every place."""
    sections, texts = Counter[tuple[str, str]](), set()
    for position in positions:
        passage = match.selection.record(position)
        assert isinstance(passage, Passage)
        if passage.text not in texts and sections[passage.file, passage.heading] < MOST_OF_A_SECTION:
            sections[passage.file, passage.heading] += bool(passage.heading)
            texts.add(passage.text)
            yield position
