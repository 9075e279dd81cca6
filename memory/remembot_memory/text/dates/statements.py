"""The dates in a person's statement, relative to when it was said and in the person's time zone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from remembot_memory.text.dates.calendar import (
    DAY_OF_MONTH,
    DAYS_FROM_TODAY,
    MONTH_NAME,
    STEPS,
    WEEKDAY_NAME,
    WEEKDAYS,
    Days,
    calendar_span,
    month_number,
    shift,
    weekday_number,
)
from remembot_memory.text.words import NUMBER_WORDS, phrases, plain


@dataclass(frozen=True, slots=True)
class Dates:
    """When a statement happens, and when it stops being true."""

    start: datetime | None = None
    """The start of the day, week, month or year that the words point to."""
    end: datetime | None = None
    """The last second of that span. None for "since March", which has no end."""
    until: datetime | None = None
    """When the statement stops being true, as in "until Friday"."""


_Reader = Callable[[re.Match[str], date, bool], Days]

_LONGEST_DATE = 60
_COUNTS = {"a": "1", "an": "1", "a couple of": "2", "a few": "3", **NUMBER_WORDS}
_MONTH = f"(?P<month>{MONTH_NAME})"
_WEEKDAY = f"(?P<weekday>{WEEKDAY_NAME})"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_AMOUNT = rf"(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)}) ?(?P<unit>day|week|month|year)s?"

_WEEKDAY_OF_A_DATE = re.compile(rf"\b{_WEEKDAY},? (?=\d\d?\w* (?:of )?{MONTH_NAME}|{MONTH_NAME} \d)")
_UNTIL = re.compile(r"\b(?:until|till|til|through|expires?(?: on| in)?)(?: the)?(?: end of)? ")
_FOR_A_WHILE = re.compile(rf"\bfor (?:the next|another) (?:{_AMOUNT}|(?P<one>week|month|year))\b")
_OPEN_ENDED = re.compile(r"\b(?:since|from|starting|as of)(?: on| in| from)?(?: the)? $")
_RECURRING = phrases("every, each, birthday, anniversary, weekly, yearly, usually, \\w+day (to|through|until) \\w+day")
_ALREADY_OVER = phrases("was, were, did, used to, lived, worked, stayed, studied")
_PAST = phrases("""
    was, were, had, did, went, got, saw, met, took, ran, came, left, bought, sold, won, lost, broke, began, flew, gave,
    made, quit, born, since, ago, (i|we|he|she|they) (just |finally |have )?(?!need)\\w+ed
""")


def dates_in(text: str, *, at: datetime, zone: tzinfo) -> Dates:
    """Read the dates in a statement made at `at`. Its tense decides whether "on Friday" is past or future."""
    said = _WEEKDAY_OF_A_DATE.sub("", plain(text))
    today = at.astimezone(zone).date()
    ahead = not _PAST.search(said) or bool(re.search(r"\b(?:will|going to|booked|scheduled|moved to \w+day)\b", said))
    until = None
    if _RECURRING.search(said):
        return Dates()
    if limit := _until(said, today):
        said = said[: limit[0]]
        until = _end_of(limit[1], zone) if limit[1] >= today and not _ALREADY_OVER.search(said) else None
    found = _all_dates(said, today, ahead)
    if not found:
        return Dates(until=until)
    position, first, last = found[0][0], min(days[0] for _, days in found), max(days[1] for _, days in found)
    end = None if _OPEN_ENDED.search(said[:position]) else _end_of(last, zone)
    return Dates(datetime.combine(first, time.min, zone), end, until)


def parse_expiry(text: str, *, now: datetime, zone: tzinfo) -> datetime | None:
    """The end of the day that `text` names. None if it names no day, or one that is over."""
    said = re.sub(
        r"^(?:(?:until|till|for|in|on|the|end of) )+", "", _WEEKDAY_OF_A_DATE.sub("", plain(text)).strip(" .")
    )
    said = re.sub(r"^(\d+) ?([dwy])$", lambda m: m[1] + {"d": " days", "w": " weeks", "y": " years"}[m[2]], said)
    said = next((day for day in WEEKDAYS if len(said) >= 3 and day.startswith(said)), said)
    today = now.astimezone(zone).date()
    for wording in (said, f"in {said}", f"this {said}", f"on the {said}"):
        if (days := _whole_date(wording, today)) and days[1] >= today:
            return _end_of(days[1], zone)
    return None


def _until(said: str, today: date) -> tuple[int, date] | None:
    """Where "until..." or "for the next..." begins, and the last day that it covers."""
    if found := _FOR_A_WHILE.search(said):
        try:
            return found.start(), shift(today, found["one"] or found["unit"], _count(found["count"] or "1"))
        except (ValueError, OverflowError):
            return None
    for found in _UNTIL.finditer(said):
        rest = said[found.end() : found.end() + _LONGEST_DATE]
        for lead in ("", "in ", "this ", "on the "):
            if (named := _all_dates(lead + rest, today, ahead=True)) and named[0][0] == 0:
                return found.start(), named[0][1][1]
    return None


def _all_dates(said: str, today: date, ahead: bool) -> list[tuple[int, Days]]:
    """Each date with its position, in order. Words that a pattern matched are hidden from later, vaguer ones."""
    dates = []
    for pattern, read in _FORMS:
        if matches := list(pattern.finditer(said)):
            dates += [(found.start(), days) for found in matches if (days := _read(read, found, today, ahead))]
            said = pattern.sub(lambda found: "_" * len(found[0]), said)
    return sorted(dates)


def _whole_date(said: str, today: date) -> Days | None:
    """The date that the whole text names, read as a future one."""
    for pattern, read in _FORMS:
        if found := pattern.fullmatch(said):
            return _read(read, found, today, ahead=True)
    return None


def _read(read: _Reader, found: re.Match[str], today: date, ahead: bool) -> Days | None:
    try:
        first, last = read(found, today, ahead)
    except (ValueError, OverflowError):  # 31 February, or 9999 years ago.
        return None
    return (first, last) if date.min.year < first.year and last.year < date.max.year else None


def _iso(found: re.Match[str], today: date, ahead: bool) -> Days:
    day = date.fromisoformat(found[0])
    return day, day


def _in_a_month(found: re.Match[str], today: date, ahead: bool) -> Days:
    month = month_number(found["month"])
    day, step = found.groupdict().get("day"), found.groupdict().get("step")

    def in_year(year: int) -> Days:
        return (date(year, month, int(day)),) * 2 if day else calendar_span(date(year, month, 1), "month")

    if found["year"]:
        return in_year(int(found["year"]))
    first, last = in_year(today.year)
    if step == "next" or (ahead and step != "last"):
        return in_year(today.year + (first <= today if step == "next" else last < today))
    return in_year(today.year - (last >= today if step == "last" else first > today))


def _day_of_month(found: re.Match[str], today: date, ahead: bool) -> Days:
    number = int(found["day"])
    months = int(number < today.day) if ahead else -int(number > today.day)
    day = shift(today, "month", months).replace(day=number)
    return day, day


def _named_day(found: re.Match[str], today: date, ahead: bool) -> Days:
    day = today + timedelta(DAYS_FROM_TODAY[found[0]])
    return day, day


def _weekday(found: re.Match[str], today: date, ahead: bool) -> Days:
    offset = weekday_number(found["weekday"]) - today.weekday()
    if found["week"]:
        offset += 7 * STEPS[found["week"]]
    elif found["step"] == "next":
        offset += 7  # The later of its two readings, so that nothing expires early.
    elif found["step"] == "last":
        offset = -(-offset % 7 or 7)
    else:
        offset = offset % 7 if ahead else -(-offset % 7)
    day = today + timedelta(offset)
    return day, day


def _counted(found: re.Match[str], today: date, ahead: bool) -> Days:
    count = _count(found["count"])
    day = shift(today, found["unit"], -count if found[0].endswith("ago") else count)
    return day, day


def _last_this_or_next(found: re.Match[str], today: date, ahead: bool) -> Days:
    return calendar_span(today, found["unit"], STEPS[found["step"]])


def _year(found: re.Match[str], today: date, ahead: bool) -> Days:
    return calendar_span(date(int(found["year"]), 1, 1), "year")


_FORMS: tuple[tuple[re.Pattern[str], _Reader], ...] = tuple(
    (re.compile(rf"\b(?:{pattern})(?![\w'])"), read)
    for pattern, read in (
        (r"\d{4}-\d\d-\d\d", _iso),
        (rf"{DAY_OF_MONTH} (?:of )?{_MONTH}{_YEAR}", _in_a_month),
        (rf"{_MONTH} (?:the )?{DAY_OF_MONTH}{_YEAR}", _in_a_month),
        ("|".join(DAYS_FROM_TODAY), _named_day),
        (rf"(?:(?P<step>last|this|next) )?{_WEEKDAY}(?: (?P<week>last|next) week)?", _weekday),
        (rf"{_AMOUNT} ago", _counted),
        (rf"in {_AMOUNT}", _counted),
        (r"(?<!the )(?P<step>last|this|next) (?P<unit>weekend|week|month|year)", _last_this_or_next),
        (rf"(?:in|(?<=since )|(?<=from )|(?P<step>last|next|this)) ?{_MONTH}{_YEAR}", _in_a_month),
        (r"(?:on|by) the (?P<day>\d\d?)(?:st|nd|rd|th)(?! [a-z]{4})", _day_of_month),
        (r"(?:in |(?<=since ))(?P<year>(?:19|20)\d\d)", _year),
    )
)


def _count(word: str) -> int:
    return int(_COUNTS.get(word, word))


def _end_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(23, 59, 59), zone)
