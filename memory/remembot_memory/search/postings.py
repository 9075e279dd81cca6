"""Which rows hold which terms, and BM25 over them."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, count, takewhile
from operator import eq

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
"""The weight of a related form: "mentor" for "mentorship", an ending that no stemmer knows, or a typo."""
RELATED_PREFIX = 4
RELATED_ENDING = 2
SHORTEST_WITH_A_TYPO = 6
"""Shorter words that differ by one letter are mostly different words."""
TYPO_PREFIX = 2
BYTES_PER_TERM = 24
"""A term's list entry and part of its string, since other indexes share the strings of all but rare words."""
_LAST_LETTER = chr(0x10FFFF)


class Texts:
    """The terms of several texts, as numbers. Each text is given as its terms, with a space before every one."""

    def __init__(self, texts: Sequence[str]) -> None:
        used = "".join(texts).split(" ")[1:]
        as_met: dict[str, int] = defaultdict(count().__next__)
        uses = np.fromiter(map(as_met.__getitem__, used), np.intp, len(used))
        self.terms = sorted(as_met)
        self.uses = np.argsort([as_met[term] for term in self.terms]).astype(np.min_scalar_type(len(as_met)))[uses]
        """Each text's terms in turn, as indexes into `terms`."""
        self.lengths = np.array([text.count(" ") for text in texts])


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

    def add(self, rows: Positions, texts: Texts) -> None:
        """Index new rows, each with one of the texts."""
        order = np.argsort(texts.uses, kind="stable")
        numbers = self._with_terms(texts.terms)[texts.uses[order]]
        self._rows = np.insert(self._rows, self._starts[numbers], rows.repeat(texts.lengths)[order])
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

    def _with_terms(self, terms: Sequence[str]) -> Positions:
        """Insert those of these sorted terms that are new, with no rows yet, and return the numbers of all."""
        known = self._terms
        places = np.array([bisect_left(known, term) for term in terms], dtype=np.intp)
        is_new = np.array([known[at : at + 1] != [term] for at, term in zip(places.tolist(), terms, strict=True)], bool)
        if is_new.any():
            self._starts = np.insert(self._starts, places[is_new], self._starts[places[is_new]])
            for number in np.flatnonzero(is_new)[::-1].tolist():
                known.insert(places.item(number), sys.intern(terms[number]))
        return np.asarray(places + is_new.cumsum() - is_new)

    def _rows_of(self, number: int) -> NDArray[np.int32]:
        return self._rows[self._starts[number] : self._starts[number + 1]]

    def _number(self, term: str) -> int | None:
        number = bisect_left(self._terms, term)
        return number if self._terms[number : number + 1] == [term] else None

    def _related(self, term: str) -> list[int]:
        if not _may_have_related_forms(term):
            return []
        related = [number for number in self._family(term[:RELATED_PREFIX]) if _is_related(term, self._terms[number])]
        if len(term) >= SHORTEST_WITH_A_TYPO:
            related += [n for n in self._family(term[:TYPO_PREFIX]) if _differs_by_a_typo(term, self._terms[n])]
        return related

    def _family(self, prefix: str) -> range:
        return range(bisect_left(self._terms, prefix), bisect_left(self._terms, prefix + _LAST_LETTER))


def _is_related(term: str, other: str) -> bool:
    """Whether one term extends the other, or the two differ only in a short ending."""
    if other == term or not _may_have_related_forms(other):
        return False
    stem = max(len(term), len(other)) - RELATED_ENDING
    return other.startswith(term) or term.startswith(other) or term[:stem] == other[:stem]


def _differs_by_a_typo(term: str, other: str) -> bool:
    """Whether a letter was added, dropped, changed or swapped with the next, somewhere before the last."""
    if other[-1] != term[-1] or abs(len(other) - len(term)) > 1 or other == term:
        return False
    at = sum(takewhile(bool, map(eq, term, other)))
    ours, theirs = term[at:], other[at:]
    return ours[1:] in (theirs, theirs[1:]) or theirs[1:] == ours or ours[:2][::-1] + ours[2:] == theirs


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
