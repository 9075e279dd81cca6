"""Differences of meaning that the standard wording drops: symbols, capitals and plurals."""

import re
import unicodedata
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import lru_cache

from remembot_memory.learning.english.claims import claim_of
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.lexicon import ORGANISATIONS, TOOL_FAMILY, uncapitalised_names
from remembot_memory.text.words import straighten

# Only what is listed here is taken to mean nothing. Any other character is a symbol.
_PUNCTUATION = re.compile(
    r"[.,;:!…](?![^\s.,;:!…'\"])|[。，、；：！¡।،\ufe0e\ufe0f]"
    r"|(?<!\d)['\"]|(?<=[^\W\d]),"
    r"|(?<=[^\W\d])-(?=\w)|(?<=\d)-(?=[^\W\d])|(?<!\d )(?<!\S)[-–—•](?= \D)|(?<=[^\W\d])—(?=\w)"
)
_SENTENCE_END = re.compile(r"[.!?:] |\n")
_RAISED_OR_LOWERED = "²³¹¼-¾\u2070-\u209f\u2150-\u215e"
_TOKEN = re.compile(rf"(?P<word>[^\W{_RAISED_OR_LOWERED}]+)|\S")
# Small words that the standard wording drops, but that matter here: "vitamin A", "still water", "just fish".
_SIGNIFICANT_WORDS = re.compile(
    r"(?<=\w )A\b|\ba(?![ '.-]?\w)|\ba lot\b|(?:(?<=not )|(?<=n't ))(?:love|adore)\b"
    r"|(?<=\w )(?<!\b[Ii] )(?<!\b[Ww]e )(?<!\b[Ii]s )(?<!m )(?<!\bare )(?:still|just)(?! \w+ed\b)\b"
)
_SPELLED_ANY_WAY = frozenset({*TOOL_FAMILY, *ORGANISATIONS, *MONTHS, *WEEKDAYS, "i"})


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    before: str
    after: str
    """`before` and `after` are the neighbouring tokens, in lower case."""
    opens_a_sentence: bool


def symbols(text: str) -> list[str]:
    """Signs, emoji and the punctuation that is not just a pause, in order."""
    return [token[0] for token in _tokens(text) if not token["word"]]


def signs(text: str) -> list[str]:
    """The symbols that qualify a number or a relation, such as < and %, which are never only decoration."""
    return [symbol for symbol in symbols(text) if symbol in "%‰°" or unicodedata.category(symbol) == "Sm"]


def differ_in_spelling(one: str, other: str) -> bool:
    """Whether two texts differ in symbols, capitals or plurals in a way that may change their meaning."""
    (our_marks, ours), (their_marks, theirs) = _symbols_and_words(one), _symbols_and_words(other)
    return (
        our_marks != their_marks
        or _differ_in_case(one, ours, other, theirs)
        or _gains_a_plural(ours, theirs)
        or _gains_a_plural(theirs, ours)
    )


def _tokens(text: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(_PUNCTUATION.sub(" ", _regular(text))))


def _regular(text: str) -> str:
    return unicodedata.normalize("NFC", straighten(text))


@lru_cache(maxsize=16)
def _symbols_and_words(text: str) -> tuple[list[tuple[str, ...]], list[_Word]]:
    """A text's symbols, each with its neighbouring tokens, and the text's words."""
    tokens, regular = _tokens(text), _regular(text)
    around = ["", *(token[0].lower() for token in tokens), ""]
    marks: list[tuple[str, ...]] = [(word.lower(),) for word in _SIGNIFICANT_WORDS.findall(regular)]
    words: list[_Word] = []
    end = 0
    for token, before, after in zip(tokens, around, around[2:], strict=False):
        if token["word"]:
            opens = not words or bool(_SENTENCE_END.search(regular, end, token.start()))
            words.append(_Word(token[0], before, after, opens))
            end = token.end()
        else:
            marks.append((before, token[0], after))
    return marks, words


def _differ_in_case(one: str, ours: list[_Word], other: str, theirs: list[_Word]) -> bool:
    """Whether capitals change a word's meaning: 5 MB or 5 Mb, Turkey or turkey.

    Capitals count for less in a text that is all in one case.
    """
    names = set(uncapitalised_names(one.lower()))
    if (slot := claim_of(one).slot) and slot.single:
        names.update(slot.value.split())
    shouted, no_capitals = one.isupper() or other.isupper(), one.islower() or other.islower()

    def case_matters(word: _Word, counterpart: _Word) -> bool:
        lower = word.text.lower()
        if word.text == counterpart.text or lower in _SPELLED_ANY_WAY:
            return False
        by_habit = word.text[1:] == counterpart.text[1:] and (
            no_capitals or word.opens_a_sentence or counterpart.opens_a_sentence
        )
        return _is_code(word) or not (shouted or by_habit or lower in names)

    counterparts: dict[str, deque[_Word]] = defaultdict(deque)
    for word in theirs:
        counterparts[word.text.lower()].append(word)
    return any(case_matters(word, left.popleft()) for word in ours if (left := counterparts[word.text.lower()]))


def _is_code(word: _Word) -> bool:
    """Whether a word is a unit after a number, an id or part of a path."""
    return word.before[-1:].isdigit() or not word.text.isalpha() or word.before in ("/", "\\", "-")


def _gains_a_plural(singular: list[_Word], plural: list[_Word]) -> bool:
    """Whether a word gains an "s" where all else stays: "my son" and "my sons", "Andrea" and "Andreas"."""
    places = {(word.text.lower(), side) for word in plural for side in (("<", word.before), (">", word.after))}
    spelled = {word.text.lower() for word in singular}
    return any(
        (many, ("<", word.before)) in places or (word.before in ("a", "an") and (many, (">", word.after)) in places)
        for word in singular
        for many in _plurals(word.text.lower())
        if many not in spelled
    )


def _plurals(word: str) -> tuple[str, ...]:
    return ("children", "kids") if word in ("child", "kid") else (f"{word}s", f"{word.removesuffix('y')}ies")
