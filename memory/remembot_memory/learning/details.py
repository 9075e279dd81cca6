"""Whether the names, numbers and dates of a sentence come from some source texts, in any language and script."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from remembot_memory.text.dates.calendar import calendar_span, shift
from remembot_memory.text.lexicon import GIVEN_NAMES, ORGANISATIONS, PLACES, is_everyday, uncapitalised_names
from remembot_memory.text.locales import (
    CalendarWord,
    calendar_words,
    digits_in,
    numbers_in_words,
    spellings_of,
    words_for_next,
    words_in,
)
from remembot_memory.text.terms import UNSPACED_STOP_WORDS, fold, spellings, terms

_LIKENESS_OF_A_TYPO = 0.82
_SHORTEST_STEM = 3
_LONGEST_ENDING = 2
_MOST_STEPS = 60
_CLOCK = re.compile(r"(?<![\d:])(?P<hour>\d\d?)(?:[:h](?P<minutes>\d\d)|(?= ?(?:[ap]\.?m|h|uhr)\b))", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(?<!\d)(?:(?P<year>\d{4})[-/.])?(?P<one>\d\d?)[-/.](?P<other>\d\d?)(?!\d)")
_STORED_DAY = re.compile(r"\b20\d\d-\d\d-\d\d$", re.MULTILINE)
_THOUSANDS = re.compile(r"(?<!\d)(\d{1,4}(?:[.,]\d{1,3})?) ?[kк]\b", re.IGNORECASE)
_GERMAN_NOUN = re.compile(r"\b(?i:d(?:e[rnms]|ie|as)|(?:[mk]?ein|unser)(?:e[rnms]?)?) [\w-]+")
"""German gives every noun a capital. After an article it is seldom a name."""
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.!?:] )\W{0,3}(\w+)")
# Chinese characters, katakana, and the letters of Thai and its neighbours. Hiragana only carries the grammar.
_UNSPACED_RUN = re.compile(r"[\u3400-\u9fff]+|[\u30a1-\u30fc]+|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_LONG_VOWELS = str.maketrans("", "", "اويאוי")
"""In Arabic and Hebrew these come and go inside a word as it is inflected."""
_UNSPACED_STOP = re.compile("|".join(UNSPACED_STOP_WORDS))


@dataclass(frozen=True, slots=True)
class When:
    """A day, or a whole month or year."""

    first: date
    unit: str = "day"
    written: bool = True
    """False if the sentence gives it only relative to the day it was said: "tomorrow", "on Friday"."""

    def __str__(self) -> str:
        return self.first.isoformat()[: {"day": 10, "month": 7, "year": 4}[self.unit]]

    def span(self, zone: tzinfo) -> tuple[datetime, datetime]:
        last = self.first if self.unit == "day" else calendar_span(self.first, self.unit)[1]
        return datetime.combine(self.first, time.min, zone), datetime.combine(last, time(23, 59, 59), zone)


@dataclass(frozen=True, slots=True)
class Details:
    words: frozenset[str]
    """The sentence's names and numbers."""
    when: When | None


class Sources:
    """The line that a sentence quotes, the other texts that it may draw on, and the day on which the person spoke."""

    def __init__(self, line: str, language: str, today: date, others: Sequence[str] = ()) -> None:
        self._line, self.text, self.language, self.today = line, "\n".join([line, *others]), language, today

    def details_of(self, sentence: str, names: Sequence[str], day: str) -> Details | None:
        """Return a sentence's details, or None if one of them is in no source.

        `names` and `day` are what its writer says of it. More names are found by their capitals, and a `day` that does
        not follow from the sources is ignored.
        """
        calendar = self._calendar_words_of(sentence)
        rest = sentence
        for each in calendar:
            rest = re.sub(r"\W?".join(map(re.escape, each.word.split())), " ", rest, count=1)
        listed = {word for name in names for word in _name_words(name) if word in rest}
        named = listed.union(self._likely_names(sentence, rest))
        if not all(self.has(word, loosely=word not in listed) for word in named):
            return None

        # A number or calendar word that is in no source must be part of a date that follows from them.
        new_numbers = self._new_numbers(sentence, rest)
        new_words = [word for word in calendar if word not in self._calendar and not self.has(word.word)]
        dates = [when for when in self._dates if _agrees(when, sentence, calendar, self.today)]
        if new_numbers or new_words:
            dates = [when for when in dates if _is_shown(when, sentence, calendar, day, new_numbers, new_words)]
            if not (dates := [when for when in dates if _explains(when, new_numbers, new_words, self.today)]):
                return None

        only_one = dates[0] if len(dates) == 1 and (day or _has("step", calendar)) else None
        when = max((when for when in dates if day.startswith(str(when))), key=str, default=only_one)
        written = _has("month", calendar) or bool(when and when.first.year in digits_in(sentence))
        words = {word for word in named if _has_capitals(word) or word in listed}
        words |= {word for word in words_in(rest) if any(map(str.isdigit, word))}
        return Details(frozenset(words), when and replace(when, written=written))

    def has(self, word: str, *, loosely: bool = False) -> bool:
        """Whether a source has this word, perhaps with another ending or a typo.

        `loosely` is for a word of a script without capitals, which may as well be a verb as a name.
        """
        folded = fold(word)
        if _UNSPACED_RUN.fullmatch(word):
            unknown = "".join(" " if letter in self.text else letter for letter in word)
            return word in self.text or (loosely and all(len(run) < 2 for run in unknown.split()))
        if self.spells(word):
            return True
        if any(map(str.isdigit, word)):
            return all(map(self._has_number, digits_in(word))) and all(map(self.has, re.findall(r"[^\W\d]{2,}", word)))
        if not _is_cased(word):  # Prefixes and endings are joined to the word, so a shared middle has to do.
            stem, length = folded.translate(_LONG_VOWELS), min(len(folded), _SHORTEST_STEM)
            parts = (each[start : start + length] for each in (folded, stem) for start in range(len(each) - length + 1))
            return any(part in self._folded or part in self._folded.translate(_LONG_VOWELS) for part in parts)
        return any(_is_a_form_of(folded, other, inflects=self.language != "en") for other in self._words)

    def spells(self, word: str) -> bool:
        """Whether a source has this very word, and not only a similar one."""
        return fold(word) in self._words or bool(terms(word) and set(terms(word)) <= self._terms)

    def may_mean(self, when: When) -> bool:
        return When(when.first, when.unit) in self._dates

    @staticmethod
    def telling_words(sentence: str, details: Collection[str]) -> set[str]:
        """The words of a sentence that carry its meaning. A script with no spaces gives pairs of letters."""
        return {*details, *(word for word in spellings(sentence).values() if len(word) > 1)}

    def _calendar_words_of(self, sentence: str) -> list[CalendarWord]:
        def is_a_number(word: CalendarWord) -> bool:  # The French "sept" is seven more often than September.
            return word.sort == "month" and word.word.isascii() and bool(numbers_in_words(word.word, self.language))

        found = calendar_words(sentence, self.language)
        return [word for word in found if _is_surely_meant(word, sentence) and not is_a_number(word)]

    def _new_numbers(self, sentence: str, rest: str) -> set[float]:
        numbers = [*digits_in(_CLOCK.sub(self._unless_said, rest)), *numbers_in_words(rest, self.language)]
        new = {number for number in numbers if not self._has_number(number)}
        # A word for "one" is the article in many languages. It is wrong only in place of another number.
        is_an_article = 1 not in digits_in(rest) and self._numbers_of_line <= {*numbers, *digits_in(sentence)}
        return new - {1} if is_an_article else new

    def _likely_names(self, sentence: str, rest: str) -> Iterator[str]:
        known = set(uncapitalised_names(sentence))
        # Many languages open a sentence with its verb, which has a capital there and may well be in no source.
        openers = set() if self.language == "en" else set(_OPENS_A_SENTENCE.findall(sentence))
        openers = {word for word in openers if word.lower() not in GIVEN_NAMES}
        rest = _GERMAN_NOUN.sub(" ", rest) if self.language == "de" else rest
        for word in _name_words(_UNSPACED_STOP.sub(" ", rest)):
            if not terms(word) or word[0].isdigit() or numbers_in_words(word, self.language):
                continue
            is_known = word.lower() in known or (word.lower() in PLACES | ORGANISATIONS and not is_everyday(word))
            if not _is_cased(word):
                yield from [word] * (len(word) >= _SHORTEST_STEM or bool(_UNSPACED_RUN.fullmatch(word)))
            elif is_known or (_has_capitals(word) and word not in openers):
                yield word

    def _unless_said(self, clock: re.Match[str]) -> str:
        """Remove a time of day whose hour is in a source, on either clock."""
        hour = int(clock["hour"])
        if not self._numbers & {hour, (hour + 12) % 24, hour - 12}:
            return clock[0]
        return " " if clock["minutes"] in (None, "00") else f" {clock['minutes']} "

    def _has_number(self, number: float) -> bool:
        if number in self._numbers:
            return True
        return number > 100 and any(fold(each) in self._folded for each in spellings_of(number, self.language))

    @cached_property
    def _folded(self) -> str:
        return fold(self.text)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[^\W\d_]+", self._folded)).union(map(fold, words_in(self.text)))

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def _numbers(self) -> frozenset[float]:
        thousands = [number * 1000 for found in _THOUSANDS.findall(self.text) for number in digits_in(found)]
        spelled = numbers_in_words(self.text, self.language)
        products = [one * other for one, other in pairwise(spelled) if other in (100, 1000)]
        return frozenset([*digits_in(self.text), *spelled, *products, *thousands])

    @cached_property
    def _numbers_of_line(self) -> frozenset[float]:
        return frozenset([*digits_in(self._line), *numbers_in_words(self._line, self.language)]) - {1}

    @cached_property
    def _calendar_words(self) -> list[CalendarWord]:
        return calendar_words(self.text, self.language, with_typos=True)

    @cached_property
    def _calendar(self) -> frozenset[CalendarWord]:
        return frozenset(self._calendar_words)

    @cached_property
    def _dates(self) -> list[When]:
        """Every date that the sources could mean."""
        today, found = self.today, []
        counts = sorted(int(number) for number in self._numbers if number == int(number) and 0 < number <= _MOST_STEPS)
        years = {today.year - 1, today.year, today.year + 1, *(int(n) for n in self._numbers if 1900 <= n <= 2100)}
        months = {word.number for word in self._calendar if word.sort == "month"}
        days = [(year, month, day) for year in years for month in months for day in counts]
        for numeric in _NUMERIC_DATE.finditer(self.text):
            one, other = int(numeric["one"]), int(numeric["other"])
            days += [(year, *order) for year in years for order in ((one, other), (other, one))]
        names_a_month = any(
            word.sort == "month" and _is_surely_meant(word, "") for word in calendar_words(self._line, self.language)
        )
        for day in [] if names_a_month else counts:  # "The 21st" is the next one or the last one.
            months_ahead = (0, 1) if day < today.day else (-1, 0)
            days += [(*shift(today, "month", step).timetuple()[:2], day) for step in months_ahead]
        for year, month, day in days:
            with suppress(ValueError):
                found.append(When(date(year, month, day)))
        found += [When(date(year, month, 1), "month") for year in years for month in months]
        once_each = {(word, word.word): word for word in self._calendar_words}.values()
        counted = [when for word in once_each for when in self._counted_from_today(word)]
        found += [When(when.first.replace(day=1), "month") for when in counted]
        return sorted({*found, *counted}, key=lambda when: (when.first, when.unit))

    def _counted_from_today(self, word: CalendarWord) -> list[When]:
        today = self.today
        if word.sort == "weekday":
            ahead = (word.number - today.weekday()) % 7
            may_skip_one = not ahead or any(map(self.has, words_for_next(self.language)))
            return [When(today + timedelta(ahead + 7 * weeks)) for weeks in (-1, 0, 1)[: 2 + may_skip_one]]
        if word.sort != "unit":
            return _stepped(today, word.unit, word.number) if word.unit else []
        beside = " ".join(re.findall(rf"(?:\S+ ){{0,2}}\S{{0,4}}{re.escape(word.word)}", self.text))
        counts = {int(n) for n in (*digits_in(beside), *numbers_in_words(beside, self.language)) if n <= _MOST_STEPS}
        counts = counts or ({1} if word.unit != "day" else set())
        # "It slipped a week" counts from the date of a stored fact.
        starts = [today, *(date.fromisoformat(day) for day in _STORED_DAY.findall(self.text) if _is_a_day(day))]
        steps = [sign * count for count in counts for sign in (1, -1)]
        return [when for start in starts for step in steps for when in _stepped(start, word.unit, step)]


def _is_a_day(text: str) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(text))
    return False


def _stepped(today: date, unit: str, count: int) -> list[When]:
    day = shift(today, unit, count)
    return [When(day), When(calendar_span(day, unit)[0], unit)] if unit in ("month", "year") else [When(day)]


def _agrees(when: When, sentence: str, calendar: Sequence[CalendarWord], today: date) -> bool:
    """Whether a sentence points to this date: by its day of the month, a weekday, a month or a step from today."""
    numbers = digits_in(_CLOCK.sub(" ", sentence.replace(".", ". ")))
    months, weekdays = ({word.number for word in calendar if word.sort == sort} for sort in ("month", "weekday"))
    if months and when.first.month not in months:
        return False
    stepped = any(when in _stepped(today, word.unit, word.number) for word in calendar if word.sort == "step")
    if when.unit != "day":
        return stepped or when.first.year in numbers or (when.unit == "month" and bool(months))
    if weekdays and when.first.weekday() not in weekdays:
        return False
    return when.first.day in numbers or (not months and (stepped or bool(weekdays)))


def _is_shown(
    when: When,
    sentence: str,
    calendar: Sequence[CalendarWord],
    day: str,
    new_numbers: Collection[float],
    new_words: Sequence[CalendarWord],
) -> bool:
    """Whether a sentence gives a date so plainly that the date may account for its new numbers and words."""
    if new_numbers and not (_has("month", calendar) or day or _NUMERIC_DATE.search(sentence)):
        return when.unit == "year"  # Otherwise "tomorrow" would allow a dose of 12mg.
    numbers = digits_in(sentence)
    names_its_day = day[8:10].isdecimal() and int(day[8:10]) in numbers
    # Of the many dates that the sources could mean, some fall on any weekday and in most months.
    if _has("weekday", new_words) or (new_words and names_its_day):
        return when.unit == "day" and (str(when) == day or when.first.day in numbers)
    return True


def _has(sort: str, words: Sequence[CalendarWord]) -> bool:
    return any(word.sort == sort for word in words)


def _explains(when: When, numbers: Collection[float], words: Sequence[CalendarWord], today: date) -> bool:
    """Whether a date accounts for these numbers and calendar words."""
    day = when.first
    parts: set[float] = {day.year} if when.unit == "year" else {day.year, day.month}
    parts |= {day.day, float(f"{day.day}.{day.month:02}")} if when.unit == "day" else set()
    meant = {CalendarWord("month", day.month)} if when.unit != "year" else set()
    meant |= (
        {CalendarWord("weekday", day.weekday()), CalendarWord("step", (day - today).days, "day")}
        if when.unit == "day"
        else set()
    )
    return parts.issuperset(numbers) and meant.issuperset(words)


def _is_surely_meant(word: CalendarWord, sentence: str) -> bool:
    """Short forms of months and days are ordinary words too: "may", "sat", "Je"."""
    if word.sort == "unit" or not word.word.isascii() or len(word.word) > 3:
        return word.sort != "unit"
    return len(word.word) == 3 and word.word.istitle() and not sentence.startswith(word.word)


def _name_words(text: str) -> list[str]:
    """The words of a text. A run of letters in a script with no spaces is one word."""
    return [*_UNSPACED_RUN.findall(text), *(word for word in words_in(_UNSPACED_RUN.sub(" ", text)) if len(word) > 1)]


def _is_cased(word: str) -> bool:
    return word.lower() != word.upper()


def _has_capitals(word: str) -> bool:
    return word != word.lower()


def _is_a_form_of(word: str, other: str, *, inflects: bool) -> bool:
    """Whether two words are one name: "Postgres" and "PostgreSQL", "lisbn" and "Lisbon", "Praha" and "Praze"."""
    shorter, longer = sorted((len(word), len(other)))
    shared = next((place for place in range(shorter) if word[place] != other[place]), shorter)
    if shared == shorter > _SHORTEST_STEM:
        return True
    # Inflection changes the end of a name. "Marta" and "Maria" differ only before it.
    other_ending = inflects and longer - shared <= _LONGEST_ENDING and word[-1] != other[-1]
    if other_ending and shared >= min(_SHORTEST_STEM, longer - 1) > 1:
        return True
    return shared > 0 and longer - shorter <= 1 and SequenceMatcher(None, word, other).ratio() >= _LIKENESS_OF_A_TYPO
