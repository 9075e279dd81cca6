"""Dates and spans of time, as people write them in English or in ISO form."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from remembot_memory.records.queries import Period

YEARS_BACK = 12
"""How many years a date with no year may stand for."""

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}

_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = r"(?P<unit>day|week|month|year)s?"

Days = tuple[date, date]
"""The first day, and the day after the last."""
Reader = Callable[[dict[str, str], date], list[Days]]


@dataclass(frozen=True, slots=True)
class Dated:
    """A phrase that names a time."""

    phrase: str
    periods: tuple[Period, ...]
    """Latest first. There are several when the phrase leaves out the year."""


def find_dates(text: str, *, now: datetime, zone: tzinfo) -> list[Dated]:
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
                found.append(Dated(match[0], periods))
    return found


def parse_period(text: str, *, now: datetime, zone: tzinfo) -> Period | None:
    """The period that the whole of `text` names, or None.

    Takes "yesterday", "last week", "3 days", "May 2023", "2026-03-01", "since May", "before 2025" and "A..B",
    which includes both ends, and may leave one out.
    """
    text = " ".join(text.lower().split())
    if side := re.fullmatch(r"(since|after|before|until) (.+)", text):
        if (named := _single(side[2], now, zone)) is None:
            return None
        edge = named.start if side[1] in ("since", "before") else named.end
        return Period(start=edge) if side[1] in ("since", "after") else Period(end=edge)
    if ends := re.fullmatch(r"(?:from )?(.*?)(?: ?\.\. ?| to | - )(.*)", text):
        first, last = (_single(end, now, zone) if end else Period() for end in ends.groups())
        if first is None or last is None or first == last == Period():
            return None
        return None if first.start and last.end and first.start >= last.end else Period(first.start, last.end)
    return _single(text, now, zone)


def _single(text: str, now: datetime, zone: tzinfo) -> Period | None:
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


def _periods(read: Reader, match: re.Match[str], today: date, zone: tzinfo) -> tuple[Period, ...]:
    try:
        spans = read({name: value for name, value in match.groupdict().items() if value}, today)
    except (ValueError, OverflowError):  # No such date.
        return ()
    return tuple(Period(*(datetime.combine(day, time(), zone) for day in span)) for span in spans)


def _days(first: date, count: int = 1) -> Days:
    return first, first + timedelta(count)


def _months(year: int, month: int, count: int = 1) -> Days:
    first, last = (date(index // 12, index % 12 + 1, 1) for index in (year * 12 + month - 1 + n for n in (0, count)))
    return first, last


def _in_years(found: dict[str, str], today: date, span: Callable[[int], Days]) -> list[Days]:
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


def _calendar(found: dict[str, str], today: date) -> list[Days]:
    name = found["month"]
    month = int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
    if "day" in found:
        return _in_years(found, today, lambda year: _days(date(year, month, int(found["day"]))))
    return _in_years(found, today, lambda year: _months(year, date(year, month, 1).month))


def _season(found: dict[str, str], today: date) -> list[Days]:
    spans = _in_years(found, today, lambda year: _months(year, _SEASON_STARTS[found["season"]], 3))
    return [span for span in spans if span[1] <= today][:1] if found.get("which") == "last" else spans[:1]


def _year(found: dict[str, str], _today: date) -> list[Days]:
    return [_months(int(found["year"]), 1, 12)]


def _near_day(found: dict[str, str], today: date) -> list[Days]:
    back = 2 if "before" in found else 1 if "yesterday" in found else 0
    return [_days(today - timedelta(back))]


def _weekday(found: dict[str, str], today: date) -> list[Days]:
    return [_days(today - timedelta((today.weekday() - WEEKDAYS.index(found["weekday"])) % 7 or 7))]


def _this_or_last(found: dict[str, str], today: date) -> list[Days]:
    back = int(found["which"] == "last")
    monday = today - timedelta(today.weekday() + 7 * back)
    return [
        {
            "week": _days(monday, 7),
            "weekend": _days(monday + timedelta(5), 2),
            "month": _months(today.year, today.month - back),
            "year": _months(today.year - back, 1, 12),
        }[found["unit"]]
    ]


def _length(found: dict[str, str]) -> int:
    count = found.get("count", "1")
    return (int(count) if count.isdigit() else _COUNTS[count]) * _UNIT_DAYS[found["unit"]]


def _ago(found: dict[str, str], today: date) -> list[Days]:
    blur = _UNIT_DAYS[found["unit"]] // 2 + (found["count"] in ("couple", "few", "several"))
    return [_days(today - timedelta(_length(found) + blur), 2 * blur + 1)]


def _past(found: dict[str, str], today: date) -> list[Days]:
    return [_days(today - timedelta(_length(found)), _length(found) + 1)]


_READERS: list[tuple[str, Reader]] = [
    (rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)", _calendar),
    (rf"{_YEAR}-(?P<month>\d\d)", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    # A month or a year alone may be a name or a number, so it needs a preposition.
    (rf"(?:in|during|since|last|early|late|mid|(?:end|start|beginning|week|weekend) of)[ -]{_MONTH}", _calendar),
    (rf"(?P<season>{'|'.join(_SEASON_STARTS)}),? (?:of )?{_YEAR}", _season),
    (rf"(?P<which>last|this) (?P<season>{'|'.join(_SEASON_STARTS)})", _season),
    (rf"(?:in|during|since|of) {_YEAR}", _year),
    (r"(?P<before>day before yesterday)|(?P<yesterday>yesterday|last night)", _near_day),
    (r"today|tonight|this (?:morning|afternoon|evening)", _near_day),
    (rf"(?:last|on|in) (?P<weekday>{'|'.join(WEEKDAYS)})", _weekday),
    (rf"{_COUNT} {_UNIT} ago", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}", _past),
    (rf"past {_UNIT}", _past),
    (r"(?P<which>this|last) (?P<unit>weekend|week|month|year)", _this_or_last),
]
_FORMS = [(re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])"), read) for pattern, read in _READERS]
_MAY_HOLD_A_DATE = re.compile(rf"\d|day|night|ago|this|last|past|\b(?:{'|'.join(month[:3] for month in MONTHS)})")
