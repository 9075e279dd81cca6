"""The numbers and calendar words of a text, in any language. The words come from the Unicode locale data."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, TypeVar

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from remembot_memory.text.dates.calendar import DAYS_FROM_TODAY, MONTHS, WEEKDAYS
from remembot_memory.text.terms import fold, terms
from remembot_memory.text.words import WORD

T = TypeVar("T")
Phrase = tuple[str, ...]
UNITS = ("day", "week", "month", "year")
_LONGEST_PHRASE = 5
_SPELLED = (*range(101), *range(200, 1001, 100), 1_000_000)
_LAST_ORDINAL = 31
_SHORTEST_WITH_A_TYPO = 6
_LIKENESS_OF_A_TYPO = 0.85
_LONGEST_NUMBER = 15
_DIGITS = re.compile(r"0[.,٫]\d+|\d{1,3}(?:[ ,.'’٬]\d{3})+(?!\d)|\d+(?:[.,٫]\d+)?")
_THOUSANDS = re.compile(r"(?<!^0)[ ,.'’٬](?=\d{3}(?!\d))")
_RELATIVE = re.compile(rf"(?P<ahead>in )?(?P<count>\d+) (?P<unit>{'|'.join(UNITS)})(?(ahead)| ago)")
_APOSTROPHE_OR_HYPHEN = re.compile(r"['’-]")
# Everyday words that the locale data lacks.
_MORE_NUMBERS = {"en": {"once": 1, "twice": 2, "couple": 2, "dozen": 12, "half a dozen": 6}}
_MORE_DAYS = DAYS_FROM_TODAY | {"tmrw": 1, "pasado mañana": 2, "depois de amanhã": 2, "pojutrze": 2, "بكرة": 1}
_speller = lru_cache(maxsize=16)(RbnfEngine.for_language)


@dataclass(frozen=True, slots=True)
class CalendarWord:
    """A month or a weekday by its number, a unit of time, or a step of some units from today."""

    sort: str
    """`month`, `weekday`, `unit` or `step`."""
    number: int = 0
    unit: str = ""
    word: str = field(default="", compare=False)


def words_in(text: str) -> list[str]:
    """The words of a text as they are written. A script with no spaces gives single letters."""
    return WORD.findall(_APOSTROPHE_OR_HYPHEN.sub(" ", unicodedata.normalize("NFKC", text)))


def digits_in(text: str) -> list[float]:
    """The numbers that are written in digits, however their thousands and decimals are marked."""
    found = (_THOUSANDS.sub("", number) for number in _DIGITS.findall(unicodedata.normalize("NFKC", text)))
    return [
        float(re.sub("[,٫]", ".", number)) if len(number) <= _LONGEST_NUMBER else int(re.sub(r"\D", "", number)[:99])
        for number in found
    ]


def numbers_in_words(text: str, language: str) -> list[int]:
    """The numbers that are written in words. A large one comes as its parts: "two thousand" gives 2 and 1000."""
    return [number for number, _ in _look_up(words_in(text), _number_words(language), fold)]


def spellings_of(number: float, language: str, *, ordinal: bool = False) -> set[str]:
    """Every way to write a number in words, in all its genders and cases."""
    with suppress(ValueError, RbnfError):
        purpose = FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL
        spelled = _speller(language).format_number(int(number) if number == int(number) else number, purpose)
        return set(spelled.text_by_ruleset.values())
    return set()


def calendar_words(text: str, language: str, *, with_typos: bool = False) -> list[CalendarWord]:
    normal = partial(_mended, language) if with_typos else _stem
    found: list[CalendarWord] = []
    # Phrases may share a letter: 下周三 is "next week" and "Wednesday". But the 月 of 三月, "March", is no unit.
    for meanings, word in _look_up(words_in(text), _calendar_words(language), normal, overlap=1):
        ends_a_phrase = found and found[-1].word.endswith(f" {word}")
        if not ends_a_phrase and not (len(word) == 1 and word.isascii()):
            found += [replace(meaning, word=word) for meaning in meanings]
    return found


def words_for_next(language: str) -> set[str]:
    """The words that turn "week" into "next week"."""
    table = _calendar_words(language)
    next_week = {word for phrase, meant in table.items() if CalendarWord("step", 1, "week") in meant for word in phrase}
    return {
        word for word in next_week if (word,) not in table and (len(word) > 2 or (not word.isascii() and terms(word)))
    }


def _look_up(
    words: list[str], table: Mapping[Phrase, T], normal: Callable[[str], str], overlap: int = 0
) -> Iterator[tuple[T, str]]:
    """Find a table's phrases among the words, the longest first. Yields each meaning with the words that gave it."""
    keys, place = [normal(word) for word in words], 0
    while place < len(keys):
        phrases = (tuple(keys[place : place + length]) for length in range(_LONGEST_PHRASE, 0, -1))
        if phrase := next((phrase for phrase in phrases if phrase in table), ()):
            yield table[phrase], " ".join(words[place : place + len(phrase)])
        place += max(len(phrase) - overlap, 1)


def _stem(word: str) -> str:
    """A word without its ending, where the language inflects its months: "май", "в мае"."""
    return fold(word) if word.isascii() else "".join(terms(word)) or fold(word)


def _mended(language: str, word: str) -> str:
    """A word's stem, or that of the calendar word which it is a typo or a plural of: "tomorow", "wks"."""
    stem, table = _stem(word), _calendar_words(language)
    if (stem.removesuffix("s"),) in table:
        return stem.removesuffix("s")
    if len(stem) < _SHORTEST_WITH_A_TYPO or (stem,) in table:
        return stem
    alike = [phrase[0] for phrase in table if len(phrase) == 1 and phrase[0][:2] == stem[:2]]
    return next(iter(get_close_matches(stem, alike, n=1, cutoff=_LIKENESS_OF_A_TYPO)), stem)


@lru_cache(maxsize=16)
def _number_words(language: str) -> dict[Phrase, int]:
    table = {tuple(phrase.split()): number for phrase, number in _MORE_NUMBERS.get(language, {}).items()}
    for number in _SPELLED:
        spelled = spellings_of(number, language)
        spelled |= spellings_of(number, language, ordinal=True) if number <= _LAST_ORDINAL else set()
        for phrase in (tuple(map(fold, words_in(each))) for each in spelled):
            table[phrase] = number
            if number in (100, 1000, 1_000_000):  # "A hundred" and "two hundred" lack the "one".
                table.setdefault(phrase[-1:], number)
    return table


def date_words(language: str) -> Mapping[str, Any]:
    """dateparser's words for a language, by their English: "march", "hour" and so on. Empty if it has none."""
    # Imported here, because it takes a tenth of a second and most processes never need it.
    from dateparser.languages.loader import default_loader

    try:
        return default_loader.get_locale(language).info
    except ValueError:
        return {}


@lru_cache(maxsize=16)
def _calendar_words(language: str) -> dict[Phrase, set[CalendarWord]]:
    if not (words := date_words(language)):
        return {}
    meanings = [(words[name], CalendarWord("month", number)) for number, name in enumerate(MONTHS, 1)]
    meanings += [(words[name], CalendarWord("weekday", number)) for number, name in enumerate(WEEKDAYS)]
    meanings += [(words[unit], CalendarWord("unit", unit=unit)) for unit in UNITS]
    meanings += [([name], CalendarWord("step", days, "day")) for name, days in _MORE_DAYS.items()]
    for meaning, phrases in words["relative-type"].items():
        if step := _RELATIVE.fullmatch(meaning):
            meanings.append(
                (phrases, CalendarWord("step", int(step["count"]) * (1 if step["ahead"] else -1), step["unit"]))
            )
    table: dict[Phrase, set[CalendarWord]] = {}
    for phrases, meant in meanings:
        for phrase in phrases:
            table.setdefault(tuple(map(_stem, words_in(phrase))), set()).add(meant)
    return table
