"""Every weight of the ranking, and the relevance floor. `benchmarks/fit_weights.py` prints the fitted ones."""

from collections.abc import Mapping
from dataclasses import dataclass

from remembot_memory.search.question import Aim

FITTED_TURN_WEIGHTS = {
    "words": 1.3,
    "coverage": 2.72,
    "meaning": 1.34,
    "meaning_alone": 1.78,
    "meaning_rank": -0.21,
    "commonplace": -1.28,
    "words_in_thought": 1.19,
    "words_nearby": 0.56,
    "words_if_short": 0.97,
    "words_asked": 0.41,
    "meaning_in_thought": 1.63,
    "meaning_nearby": 1.84,
    "meaning_around": 0.94,
    "meaning_asked": 0.55,
    "conversation": 0.51,
    "other_speaker": -2.32,
    "date": 3.04,
    "date_exact": 1.63,
    "date_words": 0.63,
    "news": 0.98,
    "opening": 0.4,
    "about_self": 0.55,
    "names": 0.46,
    "time_wanted": 2.01,
    "name_wanted": 1.3,
    "number_wanted": 1.14,
}
FITTED_FACT_WEIGHTS = {"meaning": 5.71, "commonplace": -5.53, "coverage": 3.29}
HEAD_START = 5.61
"""The bonus that every fact gets, so that it normally ranks above the turn that it came from."""

# The data has nothing to say about the rest, so they are set by judgement, on the same scale.
RECENCY = 0.3
SUMMARY_SHARE = 0.5
"""A summary's share of that bonus. A summary has the words of all its facts, and would otherwise beat each one."""
WEAK_FACTS_SHARE = 0.4
"""The share of that bonus that a fact below the floor keeps beside a relevant turn, which it should not beat."""
TURN_WEIGHTS = FITTED_TURN_WEIGHTS | {"only_asks": -1.5, "recency": RECENCY}
FACT_WEIGHTS = FITTED_FACT_WEIGHTS | {
    "saved": HEAD_START,
    "date": 3.8,
    "words_alone": 7.0,
    "kind": 4.5,
    "history": 1.5,
    "link": 0.6,
    "importance": 0.5,
    "recency": RECENCY,
}
REPEAT_WEIGHT = -3.0
"""The penalty for a turn that only repeats a better hit."""
REPEAT_FROM = 0.8
"""Where repetition begins, between unrelated (0) and identical (1)."""


@dataclass(frozen=True, slots=True)
class Links:
    """How the scores of a fact and of its turn pull on each other."""

    to_a_turn: float = 0.2
    """The share of a fact's lead over its turn that the turn gains."""
    to_a_fact: float = 0.7
    """The share that a fact gains of how much better than usual its turn scores. It loses likewise."""
    usual_lead: float = 3.45
    """How much more than its turn a fact usually scores by itself."""
    most_lost: float = 5.0


LINKS = Links()
OUTDATED_WEIGHT = -3.0
"""The penalty for a turn or summary that states what is no longer true, unless the past is asked for."""

SHORTLIST = {"words": 2.0, "meaning": 3.5, "conversation": 1.0, "other_speaker": -3.0, "date": 5.0, "length": 0.7}
"""The rough score that picks the turns to be scored in full."""


@dataclass(frozen=True, slots=True)
class Floor:
    """How strong a match must be to be relevant, in units of closeness: 0 is unrelated text, and 1 a typical answer."""

    facts: Mapping[Aim, tuple[float, float]]
    """The floor for a lone record, and how many times the embedder's noise it rises for each tenfold more."""
    turns: Mapping[Aim, tuple[float, float]]
    """The same for turns. It is higher, because a loosely related fact is more useful than a loosely related remark."""
    noise_of_words: float = 0.1
    most_records: int = 1000
    with_a_cue: float = 0.25
    """The floor for a record of exactly the date or kind that was asked for."""
    unnamed_subject: float = 0.4
    """The floor for a preference with a subject, when the question does not name that subject."""
    words: float = 0.6
    words_alone: float = 2.0
    """What holding every word of the question is worth: `words` with a vector, and `words_alone` without one."""
    every_word: float = 0.95


FLOOR = Floor(
    facts={Aim.ADVICE: (0.22, 0.2), Aim.RECALL: (0.5, 0.3), Aim.WORLD: (0.9, 0.9)},
    turns={Aim.ADVICE: (0.4, 0.7), Aim.RECALL: (0.5, 0.65), Aim.WORLD: (0.9, 1.0)},
)

# For documents. These were chosen on the tuning half of `benchmarks/documents`.
PASSAGE_WEIGHTS = {"meaning": 4.0, "words": 4.0, "words_alone": 10.0}
PASSAGE_FLOOR = (0.6, 0.5, 0.8)
"""What the best passage must reach for any to be used, in the form of `Floor.facts`, and its further rise
for a question that is made of words which the documents never use."""
SHARE_OF_THE_BEST_PASSAGE = 0.55
"""The other passages must have this share of the best one's score."""
