"""What a text says by how it is written, which its standard wording leaves out: symbols, capitals and plurals."""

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
# Small words that the standard wording drops, where they are no small talk: "vitamin A", "still water", "just fish".
_TELLING = re.compile(
    r"(?<=\w )A\b|\ba(?![ '.-]?\w)|\ba lot\b|(?:(?<=not )|(?<=n't ))(?:love|adore)\b"
    r"|(?<=\w )(?<!\b[Ii] )(?<!\b[Ww]e )(?<!\b[Ii]s )(?<!m )(?<!\bare )(?:still|just)(?! \w+ed\b)\b"
)
_SPELLED_ANY_WAY = frozenset({*TOOL_FAMILY, *ORGANISATIONS, *MONTHS, *WEEKDAYS, "i"})


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    before: str
    after: str
    """The tokens next to it, in lower case."""
    opens_a_sentence: bool


def symbols(text: str) -> list[str]:
    """Signs, emoji and the punctuation that is not just a pause, in order."""
    return [token[0] for token in _tokens(text) if not token["word"]]


def signs(text: str) -> list[str]:
    """The symbols that qualify a number or a relation, such as < and %, which are never only decoration."""
    return [symbol for symbol in symbols(text) if symbol in "%‰°" or unicodedata.category(symbol) == "Sm"]


def spelled_apart(one: str, other: str) -> bool:
    """Whether two texts may differ in meaning even if they have the same standard wording."""
    (our_marks, ours), (their_marks, theirs) = _read(one), _read(other)
    return (
        our_marks != their_marks
        or _other_case(one, ours, other, theirs)
        or _other_number(ours, theirs)
        or _other_number(theirs, ours)
    )


def _tokens(text: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(_PUNCTUATION.sub(" ", _regular(text))))


def _regular(text: str) -> str:
    return unicodedata.normalize("NFC", straighten(text))


@lru_cache(maxsize=16)
def _read(text: str) -> tuple[list[tuple[str, ...]], list[_Word]]:
    """Its symbols, each with what it stands between, and its words."""
    tokens, regular = _tokens(text), _regular(text)
    around = ["", *(token[0].lower() for token in tokens), ""]
    marks: list[tuple[str, ...]] = [(word.lower(),) for word in _TELLING.findall(regular)]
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


def _other_case(one: str, ours: list[_Word], other: str, theirs: list[_Word]) -> bool:
    """Case tells 5 MB from 5 Mb, and Turkey from turkey. It tells less in a text that is all in one case."""
    names = set(uncapitalised_names(one.lower()))
    if (slot := claim_of(one).slot) and slot.single:
        names.update(slot.value.split())
    shouted, no_capitals = one.isupper() or other.isupper(), one.islower() or other.islower()

    def tells(word: _Word, twin: _Word) -> bool:
        lower = word.text.lower()
        if word.text == twin.text or lower in _SPELLED_ANY_WAY:
            return False
        by_habit = word.text[1:] == twin.text[1:] and (no_capitals or word.opens_a_sentence or twin.opens_a_sentence)
        return _is_code(word) or not (shouted or by_habit or lower in names)

    twins: dict[str, deque[_Word]] = defaultdict(deque)
    for word in theirs:
        twins[word.text.lower()].append(word)
    return any(tells(word, left.popleft()) for word in ours if (left := twins[word.text.lower()]))


def _is_code(word: _Word) -> bool:
    """A unit after a number, an id, or a part of a path."""
    return word.before[-1:].isdigit() or not word.text.isalpha() or word.before in ("/", "\\", "-")


def _other_number(singular: list[_Word], plural: list[_Word]) -> bool:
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
