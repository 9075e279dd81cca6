"""What can be told of a message without knowing the question."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

LONGEST_READ = 2000
SIGNATURE_WORDS = 4
MOST_NAMES = 255
"""Each trait is kept in a byte."""

_TIME_WORDS = frozenset(
    """
    yesterday today tonight tomorrow ago recently lately just since last next weekend week weeks month months year years
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
    october november december
    """.split()  # noqa: SIM905
)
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
    asks: bool
    only_asks: bool
    tells_time: bool
    has_number: bool
    about_self: bool
    names: int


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


def signature(terms: Iterable[str]) -> bytes:
    """A set of terms as a few machine words, a bit to a term, so that whole columns can be compared at once."""
    bits = 0
    for term in terms:
        bits |= 1 << crc32(term.encode()) % (64 * SIGNATURE_WORDS)
    return bits.to_bytes(8 * SIGNATURE_WORDS, "little")
