"""Putting another language's words for times into English, phrase by phrase, for the English rules to read.

The names of months, days and units are dateparser's, numbers in words are Unicode's, and the rest is in the catalogue.
dateparser's own parser is not used: it drops what it cannot place, such as the hour of "tomorrow at 9".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import pairwise

from remembot.texts.language import current_language
from remembot.texts.typed import GAP, TRANSLATED, Keys, Word, keys_of, table, words_of
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period
from remembot_memory.text.dates import MONTHS, WEEKDAYS, find_dates, parse_period
from remembot_memory.text.locales import date_words, spellings_of

TIMES = Phrase("Typed for times, as a table of what each means in English:")
ASKING = Phrase("Typed to ask what was said, as a table of what each means in English:")
UNREAD, UNREAD_WITHOUT_AN_HOUR, NO_TIME = "?", "(?)", "-"
"""The table's marks for words about a time that cannot be read, and for words that only look like a time."""
LONGEST_READ = 1_200
_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
_SORTS = {**dict.fromkeys(MONTHS, "MONTH"), **dict.fromkeys(WEEKDAYS, "WEEKDAY"), **dict.fromkeys(_UNITS, "UNIT")}
_SLOT = re.compile(r"(?:NUMBER|ORDINAL)(?:-1)?|CLOCK|DATE|YEAR|MONTH|WEEKDAY|UNIT")
_FIGURES = {
    "NUMBER": re.compile(r"[0-9]{1,3}"),
    "ORDINAL": re.compile(r"[0-9]{1,2}"),
    "YEAR": re.compile(r"(?:19|20)[0-9]{2}"),
    "CLOCK": re.compile(r"[0-9]{1,2}[:.][0-9]{2}"),
    "DATE": re.compile(r"[0-9]{1,4}[./-][0-9]{1,2}(?:[./-][0-9]{2,4})?"),
}
_DAYS = {-2: "day before yesterday", -1: "yesterday", 0: "today", 1: "tomorrow", 2: "day after tomorrow"}
_STEPS = {-1: "last", 0: "this", 1: "next"}
_STEP = re.compile(r"(?P<ahead>in )?(?P<count>[0-9]) (?P<unit>day|week|month|year)(?(ahead)| ago)")
_SHORTEST_NAME = 4
"""Shorter abbreviations are everyday words too: "mit", "die", "mar"."""
_SHORTEST_PART = 3


@dataclass(frozen=True, slots=True)
class Gloss:
    """Some words of a text, and their meaning."""

    english: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Glossary:
    phrases: dict[Keys, str]
    beginnings: frozenset[Keys]
    names: dict[Keys, dict[str, str]]
    """For the name of a month, a number and so on: each sort that it is of, with its English."""
    known: frozenset[str]


def likely_languages(text: str) -> list[str]:
    """The language being spoken, and any other whose own words for times the text has. This loads no date library."""
    keys = ["NUMBER" if key[0].isdigit() else key for key in keys_of(text[:LONGEST_READ])]
    letters = {letter for key in keys if not key.isascii() for letter in key}
    said = {*zip([*keys, *letters], strict=True), *pairwise(keys)}
    found = [each for each in TRANSLATED if each == current_language() or said & _telling_words(each)]
    return sorted(found, key=lambda language: language != current_language())


def glosses(text: str, language: str, *, only_a_time: bool = False) -> list[Gloss]:
    """Each phrase about time in the text. With `only_a_time`, so is a number or a name that stands alone."""
    glossary = _glossary(language)
    words = list(_with_sorts(list(_split(words_of(text[:LONGEST_READ]), glossary)), glossary))
    found: list[Gloss] = []
    place = 0
    while place < len(words):
        word, sorts = words[place]
        follows = only_a_time or bool(found and is_next_to(text, found[-1].end, word.start))
        is_counted = only_a_time and "UNIT" in sorts and bool(found) and found[-1].english.isdigit()
        length, english = _longest_phrase(words[place:], glossary, follows=follows and not is_counted)
        if not length and only_a_time:
            english = next(iter(sorts.values()), "")
        elif not length and follows and "NUMBER" in sorts and "," not in text[found[-1].end : word.start]:
            english = UNREAD  # It may be the hour or its minutes: "mañana 9", "a las nueve y diez".
        place += length or 1
        if english and english != NO_TIME:
            found.append(Gloss(english, word.start, words[place - 1][0].end))
    return found


def is_next_to(text: str, end: int, start: int) -> bool:
    return not text[end:start].strip(" ,\n") or (text[end - 1].isdigit() and not text[end:start].strip(" ."))


def in_english(text: str, language: str) -> str:
    """Translate words that are meant to be a time and nothing else. What is not known stays as it is."""
    return _replaced(text, glosses(text, language, only_a_time=True))


def readings(text: str) -> Iterator[str]:
    """Words that are meant to be a date: as they are, and then translated from each language in turn."""
    yield text
    for language in sorted(TRANSLATED, key=lambda language: language != current_language()) if text else ():
        yield in_english(text, language)


def read_period(text: str, *, now: datetime, zone: tzinfo) -> Period | None:
    """The period that the whole text names, in any language."""
    return next(filter(None, (parse_period(said, now=now, zone=zone) for said in readings(text))), None)


def with_english_dates(question: str) -> str:
    """A question with its dates, and words such as "I said", in English. Empty if it has no date to translate."""
    for language in likely_languages(question) if len(question) <= LONGEST_READ else ():
        now = datetime.now(UTC)  # Any day will do to tell whether words are a date.
        if dates := [
            each for each in _with_years(glosses(question, language)) if find_dates(each.english, now=now, zone=UTC)
        ]:
            question, asking = _replaced(question, dates), table(ASKING, language)
            said = (
                Gloss(asking[each.key,], each.start, each.end) for each in words_of(question) if (each.key,) in asking
            )
            return _replaced(question, list(said))
    return ""


def _with_years(found: list[Gloss]) -> list[Gloss]:
    joined: list[Gloss] = []
    for each in found:
        if joined and each.english.isdigit():
            joined[-1] = Gloss(f"{joined[-1].english} {each.english}", joined[-1].start, each.end)
        else:
            joined.append(each)
    return joined


def _replaced(text: str, found: list[Gloss]) -> str:
    for each in reversed(found):
        rest = text[each.end :]
        rest = rest.removeprefix(".") if text[each.end - 1].isdigit() and not rest.startswith("..") else rest
        text = f"{text[: each.start]}{each.english}{' ' * rest[:1].isalnum()}{rest}"
    return text


def _split(words: list[Word], glossary: _Glossary) -> Iterator[Word]:
    """Part a word that is two known ones, such as "Freitagabend"."""
    for word in words:
        key = word.key
        cuts = () if key in glossary.known else range(_SHORTEST_PART, min(len(key), 20) - _SHORTEST_PART + 1)
        if cut := next((cut for cut in cuts if key[:cut] in glossary.known and key[cut:] in glossary.known), 0):
            yield from (Word(key[:cut], word.start, word.start + cut), Word(key[cut:], word.start + cut, word.end))
        else:
            yield word


def _with_sorts(words: list[Word], glossary: _Glossary) -> Iterator[tuple[Word, dict[str, str]]]:
    """Yield each word with its sorts. A number of several words becomes one word."""
    place = 0
    while place < len(words):
        word = words[place]
        names = (tuple(each.key for each in words[place : place + length]) for length in (3, 2, 1))
        name = next((name for name in names if name in glossary.names), (word.key,))
        sorts = {sort: word.key for sort, figures in _FIGURES.items() if figures.fullmatch(word.key)}
        if "DATE" in sorts and word.key.count(".") == 1:
            sorts["DATE"] += "."  # Without it, the English rules read 5.03 as a time.
        place += len(name)
        yield replace(word, key=" ".join(name), end=words[place - 1].end), glossary.names.get(name, sorts)


def _longest_phrase(words: list[tuple[Word, dict[str, str]]], glossary: _Glossary, *, follows: bool) -> tuple[int, str]:
    """How many words the longest phrase that opens these has, and its English. A phrase with no slot wins a tie."""
    begun: list[Keys] = [(GAP,), ()] if follows else [()]
    best = 0, ""
    for length, (word, sorts) in enumerate(words, 1):
        either = [word.key, *sorts]
        if not (begun := [(*keys, key) for keys in begun for key in either if (*keys, key) in glossary.beginnings]):
            break
        whole = (keys for keys in begun if keys != ("CLOCK",) or ":" in word.key)  # 5.03 alone may be a date.
        if phrase := next((keys for keys in whole if keys in glossary.phrases), None):
            slots = zip(phrase[-length:], words, strict=False)
            best = length, _filled(glossary.phrases[phrase], [(key, its[key]) for key, (_, its) in slots if key in its])
    return best


def _filled(meaning: str, values: list[tuple[str, str]]) -> str:
    def value(slot: re.Match[str]) -> str:
        pair = next(pair for pair in values if pair[0] == slot[0].removesuffix("-1"))
        values.remove(pair)
        return str(int(pair[1]) - 1 or 12) if slot[0].endswith("-1") else pair[1]

    return _SLOT.sub(value, meaning)


@cache
def _telling_words(language: str) -> frozenset[Keys]:
    """What English text is unlikely to hold: a language's own letters, its longer words for times, and "at 9"."""
    rows = {phrase: meaning for phrase, meaning in table(TIMES, language).items() if meaning != NO_TIME}
    keys = {key for phrase in (*rows, *table(ASKING, language)) for key in phrase if key.islower()}
    words = {key for key in keys if len(key) >= _SHORTEST_NAME}
    words |= {letter for key in keys for letter in key if not letter.isascii()}
    hours = (phrase[-2:] for phrase, meaning in rows.items() if meaning == "at NUMBER" and len(phrase) > 1)
    return frozenset([*zip(words, strict=True), *hours])


@cache
def _glossary(language: str) -> _Glossary:
    library, rows = date_words(language), table(TIMES, language)
    names: dict[Keys, dict[str, str]] = {}
    for number in range(1, 61):
        # The word for one is an article too, so the table gives its phrases in full.
        for sort in ("NUMBER", "ORDINAL") if number > 1 else ("ORDINAL",):
            for spelled in spellings_of(number, language, ordinal=sort == "ORDINAL"):
                names.setdefault(keys_of(spelled.replace("\xad", "")), {})[sort] = str(number)
    for english, sort in _SORTS.items():
        said = library.get(english, [])
        shortest = 2 if sort == "UNIT" else min(_SHORTEST_NAME, max(map(len, said), default=0))
        own = [phrase for phrase, meaning in rows.items() if meaning == english]
        for name in [
            *(keys_of(name) for name in said if len(name) >= shortest or (name[1:] and not name.isascii())),
            *own,
        ]:
            names.setdefault(name, {})[sort] = english
    phrases = dict(_steps(library.get("relative-type", {})))
    phrases |= {phrase: meaning for phrase, meaning in rows.items() if meaning not in _SORTS}
    beginnings = frozenset(phrase[:length] for phrase in phrases for length in range(1, len(phrase) + 1))
    return _Glossary(phrases, beginnings, names, frozenset(key for keys in (*phrases, *names) for key in keys))


def _steps(relative: dict[str, list[str]]) -> Iterator[tuple[Keys, str]]:
    """The phrases for "yesterday", "next week" and the like, which dateparser lists as "1 day ago" and "in 1 week"."""
    for meaning, phrases in relative.items():
        if step := _STEP.fullmatch(meaning):
            count, unit = int(step["count"]) * (1 if step["ahead"] else -1), step["unit"]
            english = _DAYS.get(count, meaning) if unit == "day" else f"{_STEPS.get(count, count)} {unit}"
            yield from ((keys_of(phrase), english) for phrase in phrases)
