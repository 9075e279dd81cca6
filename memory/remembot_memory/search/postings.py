"""Which rows hold which terms, and BM25 over them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

SATURATION = 0.7
LENGTH_PENALTY = 0.5
IMAGINED_TEXTS = 50
"""Added to every collection, so that in a memory of one or two items a match still counts as rare."""
RELATED_SHARE = 0.5
"""The weight of a related form, such as "mentor" for "mentorship", or a word with an ending that no stemmer knows."""
RELATED_PREFIX = 4
RELATED_ENDING = 2
BYTES_PER_TERM = 24
"""A term's list entry and part of its string, since other indexes share the strings of all but rare words."""
_LAST_LETTER = chr(0x10FFFF)


class Postings:
    """An inverted index: the rows that hold each term.

    One array lists the rows of every term, because an object for each term would take several times the RAM.
    """

    def __init__(self) -> None:
        self._terms: list[str] = []
        """The terms, sorted so that related forms are adjacent. A term's number is its index here."""
        self._rows: NDArray[np.int32] = np.zeros(0, dtype=np.int32)
        """The rows of each term in turn. A row is listed once for each time that it uses the term."""
        self._starts: NDArray[np.int32] = np.zeros(1, dtype=np.int32)
        """Where each term's rows start, and lastly where they all end."""

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + (BYTES_PER_TERM + self._starts.itemsize) * len(self._terms)

    def add(self, texts: Mapping[int, Sequence[str]]) -> None:
        """Index new rows, given as the terms of each row."""
        uses: dict[str, list[int]] = defaultdict(list)
        for row, terms in texts.items():
            for term in terms:
                uses[term].append(row)
        if not (added := sorted(uses)):
            return
        self._insert_terms([term for term in added if self._number(term) is None])
        places = np.array([bisect_left(self._terms, term) for term in added])
        numbers = places.repeat([len(uses[term]) for term in added])
        self._rows = np.insert(self._rows, self._starts[numbers], [row for term in added for row in uses[term]])
        self._starts[1:] += np.bincount(numbers, minlength=len(self._terms)).cumsum()

    def remove(self, rows: Sequence[int]) -> None:
        if not rows:
            return
        removed = np.flatnonzero(np.isin(self._rows, rows))
        self._rows = np.delete(self._rows, removed)
        self._starts -= np.searchsorted(removed, self._starts)
        used = np.diff(self._starts) > 0
        self._terms = list(compress(self._terms, used.tolist()))
        self._starts = self._starts[np.append(used, True)]

    def count(self, terms: Sequence[str], positions: Positions, size: int) -> Floats:
        """How often each term occurs at each of `size` positions. A row whose position is `size` is left out."""
        counts = np.zeros((len(terms), size + 1), dtype=np.float32)
        for line, term in zip(counts, terms, strict=True):
            if (number := self._number(term)) is not None:
                np.add.at(line, positions.take(self._rows_of(number)), np.float32(1))
            for number in self._related(term):
                holding = positions.take(self._rows_of(number))
                line[holding] = np.maximum(line[holding], RELATED_SHARE)
        return counts[:, :size]

    def _insert_terms(self, terms: Sequence[str]) -> None:
        """Insert these sorted terms, with no rows yet."""
        if places := [bisect_left(self._terms, term) for term in terms]:
            self._starts = np.insert(self._starts, places, self._starts[places])
            for place, term in zip(reversed(places), reversed(terms), strict=True):
                self._terms.insert(place, term)

    def _rows_of(self, number: int) -> NDArray[np.int32]:
        return self._rows[self._starts[number] : self._starts[number + 1]]

    def _number(self, term: str) -> int | None:
        number = bisect_left(self._terms, term)
        return number if self._terms[number : number + 1] == [term] else None

    def _related(self, term: str) -> list[int]:
        if not _may_have_related_forms(term):
            return []
        prefix = term[:RELATED_PREFIX]
        family = range(bisect_left(self._terms, prefix), bisect_left(self._terms, prefix + _LAST_LETTER))
        return [number for number in family if _is_related(term, self._terms[number])]


def _is_related(term: str, other: str) -> bool:
    """Whether one term extends the other, or the two differ only in a short ending."""
    if other == term or not _may_have_related_forms(other):
        return False
    stem = max(len(term), len(other)) - RELATED_ENDING
    return other.startswith(term) or term.startswith(other) or term[:stem] == other[:stem]


def _may_have_related_forms(term: str) -> bool:
    return len(term) >= RELATED_PREFIX and term.isalpha()


def holders_of(counts: Floats) -> Floats:
    """How many texts hold each term."""
    return np.array([np.count_nonzero(line) for line in counts > 0], dtype=np.float32)


def rarity(holders: Floats, texts: int) -> Floats:
    """The inverse document frequency of each term, in the form that is never negative."""
    rarities: Floats = np.log((texts + IMAGINED_TEXTS + 1) / (holders + 0.5))
    return rarities


def damping(lengths: Floats) -> Floats:
    """BM25's allowance for the length of each text."""
    usual = max(float(lengths.sum()) / max(len(lengths), 1), 1.0)
    return np.asarray(SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / usual), dtype=np.float32)


def bm25(counts: Floats, weights: Floats, dampings: Floats) -> Floats:
    """What each term adds to each text's score."""
    scores = counts + dampings
    np.divide(counts, scores, out=scores)
    scores *= (weights * (SATURATION + 1))[:, np.newaxis]
    return scores
