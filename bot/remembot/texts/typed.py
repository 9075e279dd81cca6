"""What people type in each language but English, from the lists in its catalogue.

A list is a message that starts with "Typed". Its translation is phrases with ` | ` between them. In a phrase, `a/b` is
either word, and `[a]` may be left out. A table has a line for each meaning: `meaning = phrase | phrase`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from io import StringIO
from itertools import product

from remembot.texts.language import LANGUAGES, LOCALES
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.terms import fold

Keys = tuple[str, ...]
TRANSLATED = LANGUAGES[1:]
GAP = "…"
LONGEST_OPENING = 200
POLITE = Phrase("Typed for politeness, at either end of a request, like “please”:")
LEAD_IN = Phrase("Typed before a request or an answer, and meaning nothing, like “hey” or “well”:")
QUESTION = Phrase("Typed to open a question, like “what” or “how”:")
THAT = Phrase("Typed for the last thing said, like “that”:")
NEVER_MIND = Phrase("Typed to drop a question or a subject, like “never mind”:")
_WORD = re.compile(r"[0-9]{1,9}(?:[:./-][0-9]{1,4}){0,2}|[^\W\d_](?:[^\W\d_]|[\u0300-\u036f])*")
_MOST_IN_A_ROW = 4
_PUNCTUATION = " \n\t,.:;!¡¿–—-"


@dataclass(frozen=True, slots=True)
class Word:
    key: str
    """The word without its capitals and accents, which people often leave out."""
    start: int
    end: int


def words_of(text: str) -> list[Word]:
    return [Word(fold(found[0]), *found.span()) for found in _WORD.finditer(text)]


def keys_of(text: str) -> Keys:
    return tuple(word.key for word in words_of(text))


@cache
def ways(typed: Phrase, language: str) -> tuple[Keys, ...]:
    """Every phrase of a list, the longest first."""
    return tuple(sorted(dict.fromkeys(_expanded(_lists(language).get(typed, ""))), key=len, reverse=True))


@cache
def first_words(typed: Phrase, language: str) -> frozenset[str]:
    return frozenset(phrase[0] for phrase in ways(typed, language))


def table(typed: Phrase, language: str) -> dict[Keys, str]:
    """Every phrase of a table, with its meaning."""
    rows = (line.partition("=") for line in _lists(language).get(typed, "").splitlines())
    return {phrase: meaning.strip() for meaning, _, phrases in rows for phrase in _expanded(phrases)}


def is_one_of(text: str, typed: Phrase) -> bool:
    """Whether the text, apart from politeness, is a phrase of the list in any language."""
    if len(text) > LONGEST_OPENING or "?" in text:
        return False
    return any(
        keys_of(said) in ways(typed, language)
        for language in TRANSLATED
        for said in (text, without_politeness(without(text, language, LEAD_IN, POLITE), language))
    )


def after(text: str, typed: Phrase, language: str) -> str | None:
    """What follows the phrase that opens the text. None if no phrase of the list opens it."""
    first = _WORD.match(text[:LONGEST_OPENING].lstrip(_PUNCTUATION))
    if not first or fold(first[0]) not in first_words(typed, language):
        return None
    words = words_of(text[:LONGEST_OPENING])
    keys = tuple(word.key for word in words)
    phrase = next((phrase for phrase in ways(typed, language) if keys[: len(phrase)] == phrase), None)
    return text[words[len(phrase) - 1].end :] if phrase else None


def without(text: str, language: str, *lists: Phrase) -> str:
    """The text without the phrases of these lists that open it."""
    for _round in range(_MOST_IN_A_ROW):
        rests = (after(text, typed, language) for typed in lists)
        if (rest := next((rest for rest in rests if rest is not None), None)) is None:
            break
        text = rest
    return text.lstrip(_PUNCTUATION)


def without_politeness(text: str, language: str) -> str:
    text = without(text, language, POLITE)
    tail = text[-LONGEST_OPENING:]
    words = words_of(tail)
    for phrase in ways(POLITE, language):
        if tuple(word.key for word in words[-len(phrase) :]) == phrase:
            text = text[: len(text) - len(tail) + words[-len(phrase)].start]
            break
    return text.rstrip(" \n,.;!")


def _expanded(phrases: str) -> Iterator[Keys]:
    for phrase in phrases.split("|"):
        choices = [word.strip("[]").split("/") + [""] * word.startswith("[") for word in phrase.split()]
        # A word in capitals stands for a sort of word, such as MONTH.
        spelled = (tuple(word if word.isupper() else fold(word) for word in each if word) for each in product(*choices))
        yield from filter(None, spelled)


@cache
def _lists(language: str) -> dict[str, str]:
    """Only the lists are parsed, because every message is checked against those of every language."""
    from babel.messages.pofile import read_po

    entries = (LOCALES / f"{language}.po").read_text(encoding="utf-8").split("\n\n")
    wanted = (entry for entry in entries if 'msgid "Typed ' in entry or 'msgid ""\n"Typed ' in entry)
    return {str(each.id): str(each.string) for each in read_po(StringIO("\n\n".join(wanted)))}
