"""What ranking needs to know of a text, in a form that can be stored beside it."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from remembot_memory.search.postings import Texts
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.terms import terms

VERSION = "a"
"""Change this whenever `terms` or `traits_of` would give another result, so that older features are ignored."""
LONGEST_READ = 2000
MOST_NAMES = 9
"""Each trait is stored as one digit."""
_TIME_WORDS = frozenset(
    """
    yesterday today tonight tomorrow ago recently lately just since last next weekend week weeks month months year years
    """.split()  # noqa: SIM905
).union(WEEKDAYS, MONTHS) - {"may"}  # "May" is more often the verb.
_NUMBER_WORDS = frozenset("two three four five six seven eight nine ten twice dozen hundred thousand".split())  # noqa: SIM905
_SELF_WORDS = frozenset("i im ive my me we our".split())  # noqa: SIM905
_WORD = re.compile(r"[a-z]+")
_DIGIT = re.compile(r"\d")
# A capital inside a sentence, unless it only addresses someone: "Thanks, Ben!"
_NAME = re.compile(r' (?<=[a-z] )(?<![Hh]ey )(?<![Hh]i )(?<!hanks )[A-Z][a-zA-Z]| ["“]\w')
_QUESTION_MARK = re.compile("[?？؟]")
_ANOTHER_SENTENCE = re.compile(r"[.!?\n](?:[^\S\n]+|\n[^\S\n]*)\w|[。！？]\w")
_UNMARKED_QUESTION = re.compile(
    r"(?:what|where|when|who|why|how|which)(?:'?s| is| are| do| did| was)\b|(?:do|did|are|have) (?:you|u)\b"
)


class Traits(NamedTuple):
    """What sort of message a text is."""

    asks: bool
    only_asks: bool
    tells_time: bool
    has_number: bool
    about_self: bool
    names: int


_TERMS_START = len(VERSION) + len(Traits._fields)


def traits_of(text: str) -> Traits:
    text = text[:LONGEST_READ]
    lower = text.lower()
    words = set(_WORD.findall(lower))
    asks = bool(_QUESTION_MARK.search(text) or _UNMARKED_QUESTION.match(lower))
    return Traits(
        asks=asks,
        only_asks=asks and not _ANOTHER_SENTENCE.search(text),
        tells_time=not words.isdisjoint(_TIME_WORDS),
        has_number=bool(_DIGIT.search(text)) or not words.isdisjoint(_NUMBER_WORDS),
        about_self=not words.isdisjoint(_SELF_WORDS),
        names=min(len(_NAME.findall(text)), MOST_NAMES),
    )


def features_of(text: str) -> str:
    """Return the version, a digit for each trait, and the terms."""
    return " ".join([VERSION + "".join(f"{trait:d}" for trait in traits_of(text)), *terms(text)])


def is_current(stored: str | None) -> TypeGuard[str]:
    return stored is not None and stored.startswith(VERSION)


def terms_in(features: Sequence[str]) -> Texts:
    return Texts([each[_TERMS_START:] for each in features])


def traits_in(features: Sequence[str]) -> NDArray[np.uint8]:
    """Return a row of traits for each text."""
    digits = "".join([each[len(VERSION) : _TERMS_START] for each in features]).encode()
    return (np.frombuffer(digits, dtype=np.uint8) - np.uint8(ord("0"))).reshape(len(features), len(Traits._fields))
