"""The signals that rank turns. A turn is read with the rest of its thought, and with the thoughts around that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from remembot_memory.records.types import Role
from remembot_memory.search.features import Traits
from remembot_memory.search.floor import clears_floor
from remembot_memory.search.matching import Candidates, Match, best, nearness
from remembot_memory.search.postings import Floats, Mask, Positions
from remembot_memory.search.question import SMALL_TALK
from remembot_memory.search.rows import Rows, Thoughts
from remembot_memory.search.weights import SHORTLIST
from remembot_memory.text.terms import terms

REACH = 4
OFFSETS = np.arange(-REACH, REACH + 1)[:, np.newaxis]
OFFSET_WEIGHTS = np.array([0.3, 0.4, 0.7, 0.8, 1.0, 0.5, 0.5, 0.3, 0.3], dtype=np.float32)[:, np.newaxis]
"""The weight of a word at each offset. Earlier thoughts set a thought's subject more than later ones do."""
ROUGH_SHARES = np.array([1, 0.5, 0.3], dtype=np.float32)
"""How much of a thought, and of the two before it, counts towards its rough score."""
OPENING_THOUGHTS = 2
SHORT_THOUGHT = 9
"""The number of terms at which a thought borrows from its neighbours as much as the weights say. Fewer borrow more."""
CLEARLY_CLOSER = 0.05


@dataclass(frozen=True, slots=True)
class _Window:
    """The thoughts around each candidate's: a line for each offset, and a column for each candidate."""

    thoughts: Positions
    present: Mask
    """Whether there is a thought at that offset in the same conversation."""

    @classmethod
    def around(cls, candidates: Positions, thoughts: Thoughts) -> "_Window":
        wanted = thoughts.of_turn[candidates] + OFFSETS
        numbers = np.minimum(np.maximum(wanted, 0), len(thoughts.lengths) - 1)
        conversations = thoughts.conversations[numbers]
        return cls(numbers, (numbers == wanted) & (conversations == conversations[REACH]))

    @property
    def own(self) -> Positions:
        return np.asarray(self.thoughts[REACH])


def turn_candidates(match: Match, count: int, also: Sequence[int] = ()) -> Candidates:
    """The `count` most promising turns and those at the positions `also`, with all their signals."""
    selection, thoughts = match.selection, match.selection.thoughts
    turns = slice(selection.turn_count)
    words = match.turn_words
    assert words is not None
    thought_words, thought_meaning = words.thoughts, thoughts.max(match.closeness[turns])
    everywhere = {
        "words": words.turns,
        "meaning": match.closeness[turns],
        # For a list this is left out, or one conversation would take every place.
        "conversation": (words.conversations * (not match.wants_breadth))[selection.conversations],
        "other_speaker": match.subject.mismatch[selection.speaker_numbers],
    }
    if match.question.periods:
        everywhere["date"] = nearness(selection.at[turns], match.question.periods)
    positions = best(_rough_scores(match, everywhere, thought_words.sum(axis=0), thought_meaning), count)
    if also:
        positions = np.union1d(positions, also)

    own = {name: values[positions] for name, values in everywhere.items()}
    coverage = match.coverage(positions)
    window = _Window.around(positions, thoughts)
    context = _context(window, thoughts, thought_words, thought_meaning)
    signals = {
        **own,
        **context,
        **_detail(match, window, positions),
        "coverage": coverage,
        "words_in_thought": np.maximum(thought_words.take(window.own, axis=1).sum(axis=0) - own["words"], 0),
        "meaning_in_thought": thought_meaning[window.own] - own["meaning"],
        # Words and meaning mostly agree, so meaning counts for more where words are missing.
        "meaning_alone": own["meaning"] * (1 - coverage),
        "meaning_rank": _rank(own["meaning"]),
        "commonplace": match.commonplace(positions, selection.turn_centre),
        "recency": match.recency(positions),
    }
    if "date" in own:
        signals |= {"date_exact": own["date"] == 1, "date_words": own["date"] * own["words"]}
    # A reply is as relevant as the question that it answers, and a short one also takes that question's subject.
    closeness = np.maximum(own["meaning"], context["meaning_asked"])
    if short := _telling_answers(selection, positions, window):
        exchange, present = (part[REACH - 2 : REACH + 1, short] for part in (window.thoughts, window.present))
        closeness[short] = np.maximum(closeness[short], (thought_meaning[exchange] * present).max(axis=0))
        coverage = coverage.copy()
        coverage[short] = match.share_held((words.counts[:, exchange] * present).max(axis=1))
    return Candidates(
        positions, signals, clears_floor(match, positions, closeness, coverage, own.get("date"), turns=True)
    )


def _telling_answers(selection: Rows, positions: Positions, window: _Window) -> list[int]:
    """Which candidates are a person's short answers that say more than "yes" or "thanks"."""
    short = np.flatnonzero(selection.thoughts.short_answers[window.own]).tolist()
    turns = zip(short, map(selection.turn, positions[short].tolist()), strict=True)
    return [n for n, turn in turns if turn.role is not Role.BOT and not SMALL_TALK.issuperset(terms(turn.text))]


def _context(window: _Window, thoughts: Thoughts, words: Floats, meaning: Floats) -> dict[str, Floats]:
    """The signals from neighbouring thoughts. A word counts once, wherever in the window it is strongest."""
    words = words.take(window.thoughts, axis=1)
    extra_words = np.maximum(words * (OFFSET_WEIGHTS * window.present) - words[:, REACH, np.newaxis], 0)
    meaning = np.maximum(meaning[window.thoughts], 0) * window.present
    nearby, answers = extra_words.max(axis=1).sum(axis=0), thoughts.answers[window.own]
    return {
        "words_nearby": nearby,
        "words_if_short": nearby * np.sqrt(SHORT_THOUGHT / (thoughts.lengths[window.own] + 1)),
        "words_asked": extra_words[:, REACH - 1].sum(axis=0) * answers,
        "meaning_nearby": meaning.max(axis=0) - meaning[REACH],
        "meaning_around": meaning.sum(axis=0) / window.present.sum(axis=0, dtype=np.float32),
        "meaning_asked": meaning[REACH - 1] * answers,
    }


def _detail(match: Match, window: _Window, positions: Positions) -> dict[str, Floats | Mask]:
    """The signals for whether a turn gives information, and the sort of information that the question wants."""
    selection, question = match.selection, match.question
    columns = selection.table["traits"][selection.rows[positions]].T.astype(np.float32)
    traits = dict(zip(Traits._fields, columns, strict=True))
    names = np.log1p(traits["names"])
    return {
        "news": _new_terms(selection, positions),
        "opening": ~window.present[REACH - OPENING_THOUGHTS],
        "about_self": traits["about_self"],
        "names": names,
        # The same question asked before is the closest match there can be, and answers nothing.
        "only_asks": traits["only_asks"]
        * (1 + np.maximum(match.closeness[positions], 0))
        * (not question.wants_question),
        "time_wanted": traits["tells_time"] * question.wants_time,
        "name_wanted": names * question.wants_name,
        "number_wanted": traits["has_number"] * question.wants_number,
    }


def _rough_scores(match: Match, everywhere: dict[str, Floats], words: Floats, meaning: Floats) -> Floats:
    """A cheap score for every turn, good enough to choose those that get the full one. It is half its thought's."""
    selection = match.selection
    of_thoughts = SHORTLIST["words"] * words + SHORTLIST["meaning"] * meaning
    of_thoughts = np.convolve(of_thoughts, ROUGH_SHARES)[: len(of_thoughts)]
    scores: Floats = SHORTLIST["words"] * everywhere["words"] + SHORTLIST["meaning"] * everywhere["meaning"]
    scores = (scores + of_thoughts[selection.thoughts.of_turn]) / 2
    scores += SHORTLIST["length"] * np.log1p(selection.lengths[: len(scores)])
    for name in ("conversation", "other_speaker", "date"):
        if name in everywhere:
            scores += SHORTLIST[name] * everywhere[name]
    findable = match.findable(slice(len(scores)), everywhere["words"], everywhere.get("date"))
    if findable.all():
        return scores
    asked = selection.thoughts.short_answers & (_before(words, 1) + _before(words, 2) > 0)
    findable |= asked[selection.thoughts.of_turn]
    return np.where(findable, scores, -np.inf)


def _before(values: Floats, steps: int) -> Floats:
    return np.append(np.zeros(steps, dtype=np.float32), values)[: len(values)]


def _rank(closeness: Floats) -> Floats:
    """A signal that grows with the number of candidates that are closer in meaning."""
    closer = np.minimum(np.maximum(closeness - closeness[:, np.newaxis], 0), CLEARLY_CLOSER)
    ranks: Floats = np.log1p(closer.sum(axis=1) / CLEARLY_CLOSER)
    return ranks


def _new_terms(selection: Rows, positions: Positions) -> Floats:
    """A signal that grows with the number of terms that a turn has and the two turns before it lack."""
    last_three = np.maximum(positions + OFFSETS[REACH - 2 : REACH + 1], 0)
    present = selection.conversations[last_three] == selection.conversations[positions]
    present[:2] &= last_three[:2] < positions
    signatures = selection.table["signature"].take(selection.rows[last_three], axis=0)
    first, second, own = signatures * present[:, :, np.newaxis]
    news: Floats = np.log1p(np.bitwise_count(own & ~(first | second)).sum(axis=1, dtype=np.float32))
    return news
