"""The periods that a search asks about, written in English or in ISO form. A date with no year is read as past."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from remembot_memory.records.queries import Period
from remembot_memory.text.dates.calendar import (
    DAY_OF_MONTH,
    DAYS_FROM_TODAY,
    MONTH_NAME,
    MONTHS,
    STEPS,
    WEEKDAY_NAME,
    Days,
    calendar_span,
    month_number,
    shift,
    weekday_number,
)

YEARS_BACK = 12
"""How many years a date with no year may stand for."""

_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}

_MONTH = rf"(?P<month>{MONTH_NAME})\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = r"(?P<unit>day|week|month|year)s?"

_Reader = Callable[[dict[str, str], date], list[Days]]


@dataclass(frozen=True, slots=True)
class DatePhrase:
    """A phrase that names a time, and the periods that it may mean."""

    phrase: str
    periods: tuple[Period, ...]
    """Latest first. There are several when the phrase leaves out the year."""


def find_dates(text: str, *, now: datetime, zone: tzinfo) -> list[DatePhrase]:
    """Every phrase of the text that names a time, most exact first."""
    text = text.lower()
    if not _MAY_HOLD_A_DATE.search(text):
        return []
    today = now.astimezone(zone).date()
    found = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            text = text.replace(match[0], " ", 1)
            if periods := _periods(read, match, today, zone):
                found.append(DatePhrase(match[0], periods))
    return found


def parse_period(text: str, *, now: datetime, zone: tzinfo) -> Period | None:
    """The period that the whole of `text` names, or None.

    Takes "yesterday", "last week", "3 days", "May 2023", "2026-03-01", "since May", "before 2025" and "A..B",
    which includes both ends, and may leave one out.
    """
    text = " ".join(text.lower().split())
    if side := re.fullmatch(r"(since|after|before|until) (.+)", text):
        if (named := _single_period(side[2], now, zone)) is None:
            return None
        edge = named.start if side[1] in ("since", "before") else named.end
        return Period(start=edge) if side[1] in ("since", "after") else Period(end=edge)
    if ends := re.fullmatch(r"(?:from )?(.*?)(?: ?\.\. ?| to | - )(.*)", text):
        first, last = (_single_period(end, now, zone) if end else Period() for end in ends.groups())
        if first is None or last is None or first == last == Period():
            return None
        return None if first.start and last.end and first.start >= last.end else Period(first.start, last.end)
    return _single_period(text, now, zone)


def _single_period(text: str, now: datetime, zone: tzinfo) -> Period | None:
    text = re.sub(r"^(?:(?:in|on|during) )?(?:the )?", "", text)
    if short := re.fullmatch(r"(\d+) ?([dwmy])", text):
        text = f"{short[1]} {next(unit for unit in _UNIT_DAYS if unit[0] == short[2])}"
    if text in _UNIT_DAYS:
        text = f"past {text}"
    for phrase in (text, f"in {text}", f"past {text}"):
        for pattern, read in _FORMS:
            if match := pattern.fullmatch(phrase):
                return next(iter(_periods(read, match, now.astimezone(zone).date(), zone)), None)
    return None


def _periods(read: _Reader, match: re.Match[str], today: date, zone: tzinfo) -> tuple[Period, ...]:
    try:
        spans = read({name: value for name, value in match.groupdict().items() if value}, today)
    except (ValueError, OverflowError):  # No such date.
        return ()
    midnight = time(tzinfo=zone)
    return tuple(
        Period(datetime.combine(first, midnight), datetime.combine(last + timedelta(1), midnight))
        for first, last in spans
    )


def _days(first: date, count: int = 1) -> Days:
    """A span of `count` days."""
    return first, first + timedelta(count - 1)


def _in_years(found: dict[str, str], today: date, span: Callable[[int], Days]) -> list[Days]:
    """The span in the year that is named, or otherwise in each recent year."""
    if "year" in found:
        return [span(int(found["year"]))]
    spans = []
    for year in range(today.year, today.year - YEARS_BACK, -1):
        try:
            spans.append(span(year))
        except ValueError:  # The 29th of February.
            continue
    # A date still to come this year goes last: people mostly ask about what has been.
    return sorted(spans, key=lambda days: days[0] > today)


def _day_or_month(found: dict[str, str], today: date) -> list[Days]:
    name = found["month"]
    month = int(name) if name.isdigit() else month_number(name)
    if "day" in found:
        return _in_years(found, today, lambda year: _days(date(year, month, int(found["day"]))))
    return _in_years(found, today, lambda year: calendar_span(date(year, month, 1), "month"))


def _season(found: dict[str, str], today: date) -> list[Days]:
    def in_year(year: int) -> Days:
        first = date(year, _SEASON_STARTS[found["season"]], 1)
        return first, shift(first, "month", 3) - timedelta(1)

    spans = _in_years(found, today, in_year)
    return [span for span in spans if span[1] < today][:1] if found.get("which") == "last" else spans[:1]


def _year(found: dict[str, str], _today: date) -> list[Days]:
    return [calendar_span(date(int(found["year"]), 1, 1), "year")]


def _named_day(found: dict[str, str], today: date) -> list[Days]:
    return [_days(today + timedelta(DAYS_FROM_TODAY[found["name"]]))]


def _weekday(found: dict[str, str], today: date) -> list[Days]:
    return [_days(today - timedelta((today.weekday() - weekday_number(found["weekday"])) % 7 or 7))]


def _this_or_last(found: dict[str, str], today: date) -> list[Days]:
    return [calendar_span(today, found["unit"], STEPS[found["which"]])]


def _length(found: dict[str, str]) -> int:
    count = found.get("count", "1")
    return (int(count) if count.isdigit() else _COUNTS[count]) * _UNIT_DAYS[found["unit"]]


def _ago(found: dict[str, str], today: date) -> list[Days]:
    margin = _UNIT_DAYS[found["unit"]] // 2 + (found["count"] in ("couple", "few", "several"))
    return [_days(today - timedelta(_length(found) + margin), 2 * margin + 1)]


def _past(found: dict[str, str], today: date) -> list[Days]:
    return [_days(today - timedelta(_length(found)), _length(found) + 1)]


_READERS: list[tuple[str, _Reader]] = [
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _day_or_month),
    (rf"{_YEAR}-(?P<month>\d\d)", _day_or_month),
    (rf"{DAY_OF_MONTH} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _day_or_month),
    (rf"{_MONTH} (?:the )?{DAY_OF_MONTH}(?:,? ?{_YEAR})?", _day_or_month),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _day_or_month),
    # A month or a year alone may be a name or a number, so it needs a preposition.
    (rf"(?:in|during|since|last|early|late|mid|(?:end|start|beginning|week|weekend) of)[ -]{_MONTH}", _day_or_month),
    (rf"(?P<season>{'|'.join(_SEASON_STARTS)}),? (?:of )?{_YEAR}", _season),
    (rf"(?P<which>last|this) (?P<season>{'|'.join(_SEASON_STARTS)})", _season),
    (rf"(?:in|during|since|of) {_YEAR}", _year),
    (r"(?P<name>day before yesterday|yesterday|last night)", _named_day),
    (r"(?P<name>today|tonight|this (?:morning|afternoon|evening))", _named_day),
    (rf"(?:last|on|in) (?P<weekday>{WEEKDAY_NAME})", _weekday),
    (rf"{_COUNT} {_UNIT} ago", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}", _past),
    (rf"past {_UNIT}", _past),
    (r"(?P<which>this|last) (?P<unit>weekend|week|month|year)", _this_or_last),
]
_FORMS = [(re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])"), read) for pattern, read in _READERS]
_MAY_HOLD_A_DATE = re.compile(rf"\d|day|night|ago|this|last|past|\b(?:{'|'.join(month[:3] for month in MONTHS)})")
