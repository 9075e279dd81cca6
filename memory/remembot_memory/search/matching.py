"""Comparing each selected row with the question, by words and by meaning."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.protocols import Vectors
from remembot_memory.records.queries import Period
from remembot_memory.records.types import Role
from remembot_memory.search.postings import Floats, Mask, Positions, bm25, holders_of, rarity
from remembot_memory.search.question import Aim, Question
from remembot_memory.search.rows import Rows
from remembot_memory.search.vectors import Calibration, products
from remembot_memory.text.terms import terms
from remembot_memory.text.words import is_english

ALSO_NAMED = 0.5
SHORTEST_NICKNAME = 3
DAY = 86_400.0
MOST_TERMS = 48
ASIDE_SHARE = 0.3
"""The weight of a word that only names a date, a kind or a speaker, which have signals of their own."""
NO_TOPIC_SHARE = 0.35
"""The weight of words and meaning when a question asks only for a date or a kind, as in "what didn't work?"."""
BORROWED_SHARE = 0.6
"""The weight of a word that a follow-up question takes from earlier messages."""
FOREIGN_SHARE = 0.15
"""The weight of meaning when the embedder cannot read the question's script."""
DAYS_TOLD_AFTER = 7.0
DAYS_TOLD_BEFORE = 2.0
RECENCY_DAYS = 30.0
GATHER_BELOW = 0.2
"""With less than this share of the rows selected, copying them out is cheaper than multiplying all."""


@dataclass(frozen=True, slots=True)
class Subject:
    """The speaker that a question is about."""

    named: tuple[int, ...]
    """The speaker numbers that match the first name in the question."""
    names: frozenset[str]
    """The question's terms that name a speaker."""
    mismatch: Floats
    """For each speaker: 0 if the question is about them or about nobody, up to 1 if it is about someone else."""


def subject_of(question: Question, selection: Rows) -> Subject:
    capitalised = [term for term, word in question.words.items() if len(term) >= SHORTEST_NICKNAME and word.istitle()]
    naming = {
        number: found
        for (_, name), number in selection.speakers.items()
        if (found := _naming(name, question, capitalised))
    }
    names = frozenset(term for found in naming.values() for term in found)
    first = next((term for term in question.words if term in names), None)
    named = tuple(number for number, found in naming.items() if first in found)
    mismatch = np.zeros(len(selection.table.speakers) + 1, dtype=np.float32)
    for (role, _), number in selection.speakers.items():
        if number in named or role is question.said_by:
            continue
        if number in naming:
            mismatch[number] = ALSO_NAMED
        elif named or question.said_by is Role.BOT or (question.said_by and role is Role.BOT):
            mismatch[number] = 1.0
    return Subject(named, names, mismatch)


def _naming(name: str, question: Question, capitalised: list[str]) -> list[str]:
    """The question's terms that are a part of this name, or a short form of one."""
    found: list[str] = []
    for part in _parts(name):
        found += part if question.words.keys() >= set(part) else filter(part[0].startswith, capitalised)
    return found


@lru_cache(maxsize=1024)
def _parts(name: str) -> list[list[str]]:
    return [found for word in name.replace("_", " ").split() if (found := terms(word))]


@dataclass(frozen=True, slots=True)
class TurnWords:
    """How well the question's words match each turn, thought and conversation, by BM25."""

    turns: Floats
    thoughts: Floats
    """A line for each term."""
    conversations: Floats
    counts: Floats
    """How often each thought has each term."""

    @classmethod
    def of(cls, selection: Rows, counts: Floats, weights: Floats, known: Mask) -> "TurnWords":
        weights = weights / max(math.sqrt(weights @ known), 1.0)  # Or a long question would outweigh other signals.
        counts = counts[:, : selection.turn_count]
        by_thought, by_conversation = selection.thoughts.sum(counts), np.add.reduceat(counts, selection.starts, axis=1)
        return cls(
            bm25(counts, weights, selection.dampings[: selection.turn_count]).sum(axis=0),
            bm25(by_thought, weights, selection.thoughts.dampings),
            bm25(by_conversation, weights, selection.conversation_dampings).sum(axis=0),
            by_thought,
        )


@dataclass(frozen=True, slots=True)
class Match:
    """A question compared with every selected row.

    The arrays have an entry for each position, and `counts` has a line for each term.
    """

    question: Question
    selection: Rows
    subject: Subject
    terms: Sequence[str]
    counts: Floats
    weights: Floats
    """Each term's rarity, less for those that are not the question's topic."""
    known: Mask
    """Whether any record holds each term."""
    turn_words: TurnWords | None
    """None when no turn is selected."""
    closeness: Floats
    """Each record's similarity of meaning, where 1 is a typical answer. Zero where there is no vector."""
    calibration: Calibration | None = None
    """None when there are no vectors to compare."""
    understood: bool = False
    """Whether there is a vector, from an embedder that reads the question's script."""

    @property
    def aim(self) -> Aim:
        """The question's aim.

        A question is not general knowledge if it names a speaker, or is in a script that the embedder cannot read. Nor
        is one in another language that the embedder knows, since "¿dónde vivo?" needs no pronoun.
        """
        if self.question.aim is not Aim.WORLD:
            return self.question.aim
        text = self.question.text
        foreign = self.calibration and self.calibration.multilingual and ("¿" in text or not is_english(text))
        doubtful = self.subject.names or foreign or not (self.understood or self.question.latin)
        return Aim.RECALL if doubtful else Aim.WORLD

    @property
    def has_topic(self) -> bool:
        return not self.question.topic <= self.subject.names

    @property
    def wants_breadth(self) -> bool:
        """Whether the question asks for a list or a count, or is about just one thing, in any language."""
        return self.question.wants_many or len(self.question.topic - self.subject.names) == 1

    def findable(self, span: slice, words: Floats, dates: Floats | None) -> Mask:
        """Which records can be found.

        One with no vector needs a matching word, or its date if the question has no topic.
        """
        findable = words > 0
        if self.calibration is not None:
            findable |= self.selection.embedded[span]
        if dates is not None and not self.has_topic:
            findable |= dates == 1
        return findable

    def by_meaning(self, positions: Positions) -> Mask:
        """Whether each record's closeness can be trusted."""
        return self.selection.embedded[positions] & self.understood

    def coverage(self, positions: Positions) -> Floats:
        """The share of the question's words, by rarity, that each record holds."""
        return self.share_held(self.counts[:, positions])

    def share_held(self, counts: Floats) -> Floats:
        held: Floats = self.weights @ np.minimum(counts, 1)
        return held * (_wording_share(self.question) / max(float(self.weights.sum()), 1e-6))

    def commonplace(self, positions: Positions, centre: Vectors) -> Floats:
        """How much closer than usual each record is to the mean vector. Such a record resembles every question."""
        embedded = self.selection.embedded[positions]
        if self.calibration is None or not self.understood:
            return np.zeros(len(positions), dtype=np.float32)
        overlap = self.selection.cosines(positions, centre)
        usual = overlap.sum() / max(int(np.count_nonzero(embedded)), 1)
        excess: Floats = (overlap - usual) * embedded / self.calibration.gap
        return excess

    def recency(self, positions: Positions) -> NDArray[np.float64]:
        days = np.maximum(self.question.now.timestamp() - self.selection.at[positions], 0) / DAY
        return np.exp(-days / RECENCY_DAYS)


@dataclass(frozen=True, slots=True)
class Candidates:
    """The records worth scoring in full, with the value of each signal for each."""

    positions: Positions
    signals: Mapping[str, NDArray[np.floating] | Mask]
    relevant: Mask


def match_words(question: Question, selection: Rows) -> Match:
    """Compare by words alone, which can be done while the question is still being embedded."""
    subject = subject_of(question, selection)
    terms = list(question.words)
    if len(terms) > MOST_TERMS:
        terms = terms[: MOST_TERMS // 2] + terms[-MOST_TERMS // 2 :]
    counts = selection.table.postings.count(terms, selection.positions, selection.size)
    holders = holders_of(counts)
    shares = np.array([_share(term, question, subject) for term in terms], dtype=np.float32)
    weights, known = rarity(holders, selection.size) * shares, holders > 0
    in_turns = TurnWords.of(selection, counts, weights, known) if selection.turn_count else None
    return Match(
        question, selection, subject, terms, counts, weights, known, in_turns, np.zeros(selection.size, np.float32)
    )


def with_meaning(match: Match, vector: Vectors | None, calibration: Calibration | None) -> Match:
    question, selection = match.question, match.selection
    if vector is None or calibration is None or not selection.has_vectors:
        return match
    understood = question.latin or calibration.multilingual
    closeness = calibration.closeness(
        _cosines(_without_speaker(vector.reshape(-1), match.subject, selection), selection)
    )
    closeness *= selection.embedded * np.float32(_wording_share(question) if understood else FOREIGN_SHARE)
    return replace(match, closeness=closeness, calibration=calibration, understood=understood)


def nearness(times: NDArray[np.float64], periods: Sequence[Period]) -> Floats:
    """How near each time is to a period: 1 inside it, and less outside.

    The score falls more slowly afterwards, since people mention things days after they happen, or just before.
    """
    spans = np.array(
        sorted((period.start.timestamp(), period.end.timestamp()) for period in periods if period.start and period.end)
    )
    if not len(spans):
        return np.zeros(len(times), dtype=np.float32)
    begun = np.searchsorted(spans[:, 0], times, side="right")
    since_end = times - np.append(-np.inf, np.maximum.accumulate(spans[:, 1]))[begun]
    until_start = np.append(spans[:, 0], np.inf)[begun] - times
    distance = np.minimum(np.maximum(since_end, 0) / DAYS_TOLD_AFTER, until_start / DAYS_TOLD_BEFORE) / DAY
    near: Floats = np.exp(-np.minimum(distance, 50).astype(np.float32))
    return near


def best(scores: NDArray[np.floating], count: int) -> Positions:
    """The positions of the highest finite scores, in no order."""
    top = np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    return np.compress(np.isfinite(scores[top]), top)


def _wording_share(question: Question) -> float:
    return NO_TOPIC_SHARE if not question.topic and (question.periods or question.kinds) else 1.0


def _share(term: str, question: Question, subject: Subject) -> float:
    if term not in question.topic or term in subject.names:
        return ASIDE_SHARE
    return BORROWED_SHARE if term in question.borrowed else 1.0


def _without_speaker(vector: Vectors, subject: Subject, selection: Rows) -> Vectors:
    """Remove a named speaker's direction from the question's vector.

    Otherwise the name attracts everything that the speaker said, which the speaker signal already accounts for.
    """
    if not subject.named or len(selection.speakers) < 2:
        return vector
    direction = selection.speaker_direction(subject.named)
    return vector - direction * float(vector @ direction)


def _cosines(vector: Vectors, selection: Rows) -> Floats:
    table, rows = selection.table, selection.rows
    if selection.size < GATHER_BELOW * len(table):
        return selection.cosines(np.arange(selection.size), vector)
    return products(table["vector"], vector)[rows] * selection.scales
