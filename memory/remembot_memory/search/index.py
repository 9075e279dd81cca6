"""A person's search index, and ranking its records for a question."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.protocols import Vectors
from remembot_memory.records.queries import Hit, SearchFilter
from remembot_memory.records.types import RecordId, Role, Turn
from remembot_memory.search.facts import fact_candidates
from remembot_memory.search.links import Scored, link_successors, link_turns, sources_of
from remembot_memory.search.matching import Candidates, Match, match_words, with_meaning
from remembot_memory.search.postings import Mask, Positions
from remembot_memory.search.question import SMALL_TALK, Question
from remembot_memory.search.rows import Filter, Rows
from remembot_memory.search.table import Entry, Table
from remembot_memory.search.thoughts import burst_of, question_before
from remembot_memory.search.turns import turn_candidates
from remembot_memory.search.vectors import Calibration
from remembot_memory.search.weights import FACT_WEIGHTS, REPEAT_FROM, REPEAT_WEIGHT, TURN_WEIGHTS, WEAK_FACTS_SHARE
from remembot_memory.text.terms import terms

CANDIDATES = 120
MOST_WIDE_HITS = 50
WIDEST_GAP = 9.0
"""A wide search leaves out what scores this much less than the best hit."""
SEVERAL = 2
COMPARED_FOR_REPEATS = 24
NEGLIGIBLE = 0.005
DECIMALS = 4
"""Every answer stores the parts of its scores, which at full length would be half of its trace."""
LONGEST_PLEASANTRY = 3
"""The most words that a bare greeting or thanks has."""
PARTS = {
    "words": ("words", "coverage", "words_alone"),
    "meaning": ("meaning", "meaning_alone", "meaning_rank", "commonplace"),
    "context": (
        *("words_in_thought", "words_nearby", "words_if_short", "words_asked"),
        *("meaning_in_thought", "meaning_nearby", "meaning_around", "meaning_asked", "conversation"),
    ),
    "speaker": ("other_speaker",),
    "date": ("date", "date_exact", "date_words"),
    "detail": ("news", "opening", "only_asks", "about_self", "names", "time_wanted", "name_wanted", "number_wanted"),
    "kind": ("kind", "history"),
    "link": ("link",),
    "saved": ("saved",),
    "importance": ("importance",),
    "recency": ("recency",),
    "repeat": (),
}
"""The parts of a score that people see, and the signals that add up to each."""
_PART_OF = {signal: number for number, signals in enumerate(PARTS.values()) for signal in signals}
_ABOVE = np.tri(COMPARED_FOR_REPEATS, k=-1, dtype=np.float32)
_LINK, _REPEAT, _SAVED = map(list(PARTS).index, ("link", "repeat", "saved"))
SELECTION_BYTES_PER_ROW = 120


class Index:
    """One person's searchable records. Calls block, and must not overlap.

    With no calibration there is no embedder, and search is by keywords.
    """

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._table = Table()
        self._selection: Rows | None = None

    def __len__(self) -> int:
        return len(self._table)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + (SELECTION_BYTES_PER_ROW * self._selection.size if self._selection else 0)

    def put(self, entries: Sequence[Entry]) -> None:
        """Insert each record, or replace the one with its id. A record with no vector is found only by keywords."""
        if entries:
            self._selection = None
            self._table.put(entries if self._calibration else [entry._replace(vector=None) for entry in entries])

    def drop(self, ids: Collection[RecordId]) -> None:
        if ids:
            self._selection = None
            self._table.drop(ids)

    def match_words(self, question: Question, scope: SearchFilter) -> Match:
        """The first step of a search: compare the question's words with every record that `scope` allows."""
        chosen = Filter.of(scope, self._table)
        if self._selection is None or self._selection.filter != chosen:
            self._selection = Rows(self._table, chosen)
        return match_words(question, self._selection)

    def with_meaning(self, match: Match, vector: Vectors | None) -> Match:
        """The second step. The index must not have changed since the first."""
        return with_meaning(match, vector, self._calibration)

    def search(self, match: Match, vector: Vectors | None, k: int, *, wide: bool = False) -> list[Hit]:
        """The best `k` records, however weak. `Hit.relevant` tells which are worth using."""
        if wide:
            self._selection = None  # The next prompt comes after a new turn, and would need another.
        return rank(self.with_meaning(match, vector), k, wide=wide) if k > 0 and match.selection.size else []


def rank(match: Match, k: int, *, wide: bool = False) -> list[Hit]:
    """Score the candidate turns and facts, and return the best `k`. `wide` is as in `Search`."""
    selection = match.selection
    groups = _score(match, max(CANDIDATES, k), wide=wide)
    positions = np.concatenate([group.positions for group in groups])
    parts = np.concatenate([group.parts for group in groups])
    relevant = np.concatenate([group.relevant for group in groups])
    parts[:, _LINK] += np.concatenate([group.links for group in groups])
    if not (wanted := selection.wanted[positions]).all():
        positions, parts, relevant = positions[wanted], parts[wanted], relevant[wanted]

    ids = selection.ids[positions]
    leaders = _order(parts, ids)[:COMPARED_FOR_REPEATS]
    parts[leaders, _REPEAT] = REPEAT_WEIGHT * _repetition(match, positions[leaders])
    parts = np.where(np.abs(parts) < NEGLIGIBLE, 0, parts.round(DECIMALS))
    order = _order(parts, ids)
    top = order[:k]
    if wide and match.question.asks:
        top = _widened(order, k, parts.sum(axis=1), relevant, positions < selection.turn_count)
    held = (match.counts[:, positions[top]] >= 1).T.tolist()
    hits = []
    for position, points, holds, cleared in zip(
        positions[top].tolist(), parts[top].tolist(), held, relevant[top].tolist(), strict=True
    ):
        hit = Hit(selection.record(position), _named(points), matched_words(match, holds), cleared)
        if cleared and _is_near_by_chance(hit):
            hit = replace(hit, relevant=False)
        elif cleared and wide and position < selection.turn_count:
            hit = _with_its_thought(hit, selection, position)
        hits.append(hit)
    return hits


def _widened(order: Positions, k: int, scores: NDArray[np.float64], relevant: Mask, is_turn: Mask) -> Positions:
    """The first `k` of `order`, and the best of its relevant turns and facts. Each sort is measured by its own best."""
    kept = np.zeros(len(order), dtype=bool)
    kept[order[:k]] = True
    for sort in (is_turn, ~is_turn):
        if len(found := order[(relevant & sort)[order]][:MOST_WIDE_HITS]):
            kept[found[scores[found] > scores[found[0]] - WIDEST_GAP]] = True
    return np.compress(kept[order], order)


def _score(match: Match, count: int, *, wide: bool) -> list[Scored]:
    selection = match.selection
    if selection.size == selection.turn_count:
        return [_score_turns(match, count, [], wide=wide)]
    facts = _weigh(fact_candidates(match, count), FACT_WEIGHTS)
    groups = [facts]
    if selection.turn_count:
        sources = sources_of(selection, facts)
        groups.append(turns := _score_turns(match, count, list(chain.from_iterable(sources)), wide=wide))
        link_turns(selection, facts, turns, sources)
    link_successors(selection, facts)
    if any(turns.relevant.any() for turns in groups[1:]):
        facts.parts[~facts.relevant, _SAVED] *= WEAK_FACTS_SHARE
    return groups


def _score_turns(match: Match, count: int, also: Sequence[int], *, wide: bool) -> Scored:
    """The floor knows nothing of context. Where several turns clear it, a wide search takes any that outranks one."""
    turns = _weigh(turn_candidates(match, count, also), TURN_WEIGHTS)
    if not wide:
        return turns
    telling = turns.relevant & _tell_something(match.selection, turns.positions)
    if np.count_nonzero(telling) >= SEVERAL:
        scores = turns.parts.sum(axis=1)
        turns.relevant[scores > scores[telling].min()] = True
    return turns


def _tell_something(selection: Rows, positions: Positions) -> Mask:
    """Which turns are not a question, an answer or the bot's. Those often clear the floor with a low score."""
    thoughts = selection.thoughts
    bots = [number for (role, _), number in selection.speakers.items() if role is Role.BOT]
    is_answer, only_asks = thoughts.answers[thoughts.of_turn[positions]], selection.trait("only_asks", positions) > 0
    telling: Mask = ~(is_answer | only_asks | np.isin(selection.speaker_numbers[positions], bots))
    return telling


def _with_its_thought(hit: Hit, selection: Rows, position: int) -> Hit:
    burst, question = burst_of(selection, position), question_before(selection, position)
    return Hit(hit.record, hit.parts, hit.words, hit.relevant, burst, question) if burst or question else hit


def _is_near_by_chance(hit: Hit) -> bool:
    """Whether a hit is a bare "hi" or "thanks" that matched only by meaning. Such a vector resembles any rare word."""
    if hit.words or not isinstance(hit.record, Turn) or len(hit.text.split()) > LONGEST_PLEASANTRY:
        return False
    return SMALL_TALK.issuperset(terms(hit.text)) and hit.parts.get("meaning", 0) > hit.parts.get("context", 0)


def _weigh(candidates: Candidates, weights: Mapping[str, float]) -> Scored:
    mixing = np.zeros((len(candidates.signals), len(PARTS)))
    for line, signal in enumerate(candidates.signals):
        mixing[line, _PART_OF[signal]] = weights[signal]
    parts = np.array(list(candidates.signals.values()), dtype=np.float64).T @ mixing
    return Scored(candidates.positions, parts, candidates.relevant, np.zeros(len(parts)))


def _order(parts: NDArray[np.float64], ids: NDArray[np.int64]) -> Positions:
    """The positions by score, highest first. The newer record wins a tie."""
    return np.lexsort((-ids, -parts.sum(axis=1)))


def _repetition(match: Match, positions: Positions) -> NDArray[np.floating]:
    """For each turn, from 0 to 1, how nearly it repeats something ranked above it. A fact never counts as a repeat."""
    selection = match.selection
    if not match.understood or match.calibration is None or not len(positions):
        return np.zeros(len(positions))
    vectors = selection.vectors(positions)
    nearest = (vectors @ vectors.T * _ABOVE[: len(vectors), : len(vectors)]).max(axis=1)
    start = match.calibration.unrelated + REPEAT_FROM * (1 - match.calibration.unrelated)
    repetition: NDArray[np.floating] = np.maximum(nearest - start, 0) / max(1 - start, NEGLIGIBLE)
    return repetition * (positions < selection.turn_count)


def _named(points_by_part: list[float]) -> dict[str, float]:
    return dict(compress(zip(PARTS, points_by_part, strict=True), points_by_part))


def matched_words(match: Match, holds: list[bool]) -> tuple[str, ...]:
    spelled = tuple(dict.fromkeys(match.question.words[term] for term in compress(match.terms, holds)))
    if match.question.latin:
        return spelled
    # A script without spaces matches by pairs and by single letters; the pair is enough to show.
    return tuple(word for word in spelled if len(word) > 1 or not any(word in other != word for other in spelled))
