"""The signals that rank facts, summaries and skills."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.plans import date_in
from remembot_memory.records.queries import Period
from remembot_memory.records.types import PAST, Fact, Kind, Record, Summary
from remembot_memory.search.floor import clears_floor, enough_with_a_cue, match_strength
from remembot_memory.search.links import current_version
from remembot_memory.search.matching import Candidates, Match, best, nearness
from remembot_memory.search.postings import Floats, Mask, Positions
from remembot_memory.search.question import LIKING
from remembot_memory.search.table import KIND_NUMBERS, entities_of
from remembot_memory.search.weights import FACT_WEIGHTS, FLOOR, SUMMARY_SHARE
from remembot_memory.text.terms import terms

USUAL_IMPORTANCE = 5
SEEDS = 3
"""How many of the best direct matches have their links followed."""
FEW_LINKED_FACTS = 4
"""A link through an entity is weaker when the entity has more other facts than this."""
STRONG_LINK = 0.6
DATED_KINDS = (Kind.PLAN, Kind.EVENT)


def fact_candidates(match: Match, count: int) -> Candidates:
    """The `count` most promising facts, with all their signals."""
    selection = match.selection
    all_facts = np.arange(selection.turn_count, selection.size)
    everywhere, relevant = _cheap_fact_signals(match, all_facts)
    findable = relevant | match.findable(
        slice(selection.turn_count, None), everywhere["coverage"], everywhere.get("date")
    )
    positions = all_facts[best(np.where(findable, _weighed(everywhere), -np.inf), count)]
    if leads := positions[relevant[positions - selection.turn_count] & ~selection.wanted[positions]].tolist():
        positions = np.union1d(positions, [current_version(selection, position) for position in leads])

    chosen = positions - selection.turn_count
    records = selection.records(positions)
    own = {name: values[chosen] for name, values in everywhere.items()}
    off_subject = [
        _is_off_subject(record, match, near) for record, near in zip(records, own["meaning"].tolist(), strict=True)
    ]
    signals = {
        **own,
        "commonplace": match.commonplace(positions, selection.fact_centre),
        "importance": np.array([_importance(record) for record in records]),
        "history": np.array([match.question.about_past and record.state in PAST for record in records], dtype=bool),
        "recency": match.recency(positions),
        "saved": np.array([SUMMARY_SHARE if isinstance(record, Summary) else 1 for record in records]),
    }
    if signals["link"].any():
        # The later signals may have closed the gap that the link was measured by.
        unlinked = _weighed({**signals, "link": np.zeros(len(positions))})
        signals["link"] = np.minimum(signals["link"], unlinked.max() - unlinked)
    return Candidates(positions, signals, relevant[chosen] & ~np.array(off_subject, dtype=bool))


def _cheap_fact_signals(match: Match, all_facts: Positions) -> tuple[dict[str, Floats], Mask]:
    """The signals that are cheap enough to work out for every fact, and which facts clear the floor."""
    coverage, meaning, dates = match.coverage(all_facts), match.closeness[all_facts], _dates(match, all_facts)
    signals = {"meaning": meaning, "coverage": coverage, "words_alone": coverage * ~match.by_meaning(all_facts)}
    direct = clears_floor(match, all_facts, meaning, coverage, dates, turns=False)
    signals["link"], linked = _follow_links(match, _weighed(signals), direct)
    signals["kind"] = kinds = _kinds(match, all_facts)
    if dates is not None or match.question.ahead:
        signals["date"] = kinds if dates is None else dates
    of_the_kind = (kinds > 0) & enough_with_a_cue(match, match_strength(match, all_facts, meaning, coverage))
    return signals, direct | linked | of_the_kind | ((kinds >= 1) & match.question.asks_for_status)


def _weighed(signals: Mapping[str, Floats]) -> Floats:
    return np.asarray(sum(FACT_WEIGHTS[name] * values for name, values in signals.items()))


def _dates(match: Match, positions: Positions) -> Floats | None:
    if not (periods := match.question.periods):
        return None
    happened = match.selection.table.seconds("happened", match.selection.rows[positions])
    return np.maximum(nearness(match.selection.at[positions], periods), nearness(happened, periods))


def _kinds(match: Match, positions: Positions) -> Floats:
    """1 for a fact of a kind that is asked for. For a status question, the newest progress and summary get 1 more."""
    selection, question = match.selection, match.question
    if not question.kinds and not question.asks_for_status:
        return np.zeros(len(positions), dtype=np.float32)
    numbers = selection.table["kind"][selection.rows[positions]]
    if question.ahead:
        return _falls_in(match, positions, question.ahead)
    scores = np.isin(numbers, [KIND_NUMBERS[kind] for kind in question.kinds]).astype(np.float32)
    if question.asks_for_status:
        background = [KIND_NUMBERS[kind] for kind in (Kind.PROGRESS, Kind.DECISION, Kind.FAILURE)]
        scores = np.maximum(scores, np.isin(numbers, background) * np.float32(0.5))
        summaries = np.array([isinstance(selection.record(position), Summary) for position in positions.tolist()])
        for sort in (numbers == KIND_NUMBERS[Kind.PROGRESS], summaries):
            if sort.any():
                scores[_newest(selection.at[positions], sort)] += 1
    return scores


def _falls_in(match: Match, positions: Positions, period: Period) -> Floats:
    """1 for a plan, event or reminder with a date in the period."""
    selection, scores = match.selection, np.zeros(len(positions), dtype=np.float32)
    dated = np.isin(selection.table["kind"][selection.rows[positions]], [KIND_NUMBERS[kind] for kind in DATED_KINDS])
    scores[dated] = [date_in(record, period) is not None for record in selection.records(positions[dated])]
    return scores


def _newest(times: NDArray[np.float64], among: Mask) -> int:
    return int(np.flatnonzero(among & (times == times[among].max()))[-1])


def _follow_links(match: Match, scores: Floats, direct: Mask) -> tuple[Floats, Mask]:
    """Follow links from the best direct matches to other facts that mention the same entities.

    Returns what each fact's score gains, which never takes it past the match that led to it, and whether the link is
    strong enough to make the fact relevant.
    """
    selection = match.selection
    lifts, linked = np.zeros_like(scores), np.zeros_like(direct)
    seeds = best(np.where(direct, scores, -np.inf), SEEDS)
    for seed in seeds.tolist():
        for entity in entities_of(selection.record(selection.turn_count + seed)):
            others = selection.positions[selection.table.mentioning(entity)] - selection.turn_count
            others = others[(others < len(scores)) & (others != seed)]
            pull = math.sqrt(FEW_LINKED_FACTS / max(len(others), FEW_LINKED_FACTS))
            lifts[others] = np.maximum(lifts[others], pull * (scores[seed] - scores[others]))
            linked[others] |= pull * scores[seed] >= STRONG_LINK * scores[seeds].max()
    return lifts, linked


def _importance(record: Record) -> float:
    if not isinstance(record, Fact):
        return 0.0
    return (record.importance - USUAL_IMPORTANCE) / USUAL_IMPORTANCE + record.pinned


def _is_off_subject(record: Record, match: Match, closeness: float) -> bool:
    """Whether a preference that is limited to one subject has come up outside it."""
    if not isinstance(record, Fact) or not record.applies_to or record.kind in match.question.kinds:
        return False
    topic = match.question.topic
    shared = topic.intersection(terms(record.text))
    # Two texts that both say "prefer" are near for that reason alone.
    if match.understood and closeness >= FLOOR.unnamed_subject * (2 if shared & LIKING else 1):
        return False
    return topic.isdisjoint(terms(record.applies_to)) and 2 * len(shared - LIKING) <= len(topic)
