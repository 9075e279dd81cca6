"""Resolves the dates in a person's words against the time they were said, in the person's own zone."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from remembot_memory.text.words import MONTHS, NUMBER_WORDS, WEEKDAYS, phrases, plain


@dataclass(frozen=True, slots=True)
class Dates:
    start: datetime | None = None
    """The start of the day, week, month or year that the words point to."""
    end: datetime | None = None
    """Its last second. None for "since March", which has no end."""
    until: datetime | None = None
    """When the words say that it stops being true."""


Days = tuple[date, date]
_Reader = Callable[[re.Match[str], date, bool], Days]

_LONGEST_DATE = 60
_NAMED_DAYS = {
    **{"day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1, "last night": -1},
    **{"today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0},
    **{"gestern": -1, "ayer": -1, "ontem": -1, "ieri": -1, "вчера": -1, "demain": 1, "amanhã": 1, "завтра": 1},
}
_COUNTS = {"a": "1", "an": "1", "a couple of": "2", "a few": "3", **NUMBER_WORDS}
_STEPS = {"last": -1, "this": 0, "the": 0, "next": 1}
_ANY_MONTH = "(?:" + "|".join(f"{name}|{name[:3]}" for name in MONTHS) + "|sept)"
_MONTH = f"(?P<month>{_ANY_MONTH})"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_AMOUNT = rf"(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)}) ?(?P<unit>day|week|month|year)s?"

_WEEKDAY_OF_A_DATE = re.compile(rf"\b{_WEEKDAY},? (?=\d\d?\w* (?:of )?{_ANY_MONTH}\b|{_ANY_MONTH} \d)")
_UNTIL = re.compile(r"\b(?:until|till|til|through|expires?(?: on| in)?)(?: the)?(?: end of)? ")
_FOR_A_WHILE = re.compile(rf"\bfor (?:the next|another) (?:{_AMOUNT}|(?P<one>week|month|year))\b")
_OPEN_ENDED = re.compile(r"\b(?:since|from|starting|as of)(?: on| in| from)?(?: the)? $")
_RECURRING = phrases("every, each, birthday, anniversary, weekly, yearly, usually, \\w+day (to|through|until) \\w+day")
_OVER = phrases("was, were, did, used to, lived, worked, stayed, studied")
_PAST = phrases("""
    was, were, had, did, went, got, saw, met, took, ran, came, left, bought, sold, won, lost, broke, began, flew, gave,
    made, quit, born, since, ago, (i|we|he|she|they) (just |finally |have )?(?!need)\\w+ed
""")


def dates_in(text: str, *, at: datetime, zone: tzinfo) -> Dates:
    said = _WEEKDAY_OF_A_DATE.sub("", plain(text))
    today = at.astimezone(zone).date()
    ahead = not _PAST.search(said) or bool(re.search(r"\b(?:will|going to|booked|scheduled|moved to \w+day)\b", said))
    until = None
    if _RECURRING.search(said):
        return Dates()
    if limit := _limit(said, today):
        said = said[: limit[0]]
        until = _end_of(limit[1], zone) if limit[1] >= today and not _OVER.search(said) else None
    found = _all_dates(said, today, ahead)
    if not found:
        return Dates(until=until)
    position, first, last = found[0][0], min(days[0] for _, days in found), max(days[1] for _, days in found)
    end = None if _OPEN_ENDED.search(said[:position]) else _end_of(last, zone)
    return Dates(datetime.combine(first, time.min, zone), end, until)


def parse_expiry(text: str, *, now: datetime, zone: tzinfo) -> datetime | None:
    """The end of the day that `text` names. None when it names none, or one that is over."""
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


def _limit(said: str, today: date) -> tuple[int, date] | None:
    """Where "until..." or "for the next..." begins, and the last day that it covers."""
    if found := _FOR_A_WHILE.search(said):
        try:
            return found.start(), _shift(today, found["one"] or found["unit"], _count(found["count"] or "1"))
        except (ValueError, OverflowError):
            return None
    for found in _UNTIL.finditer(said):
        rest = said[found.end() : found.end() + _LONGEST_DATE]
        for lead in ("", "in ", "this ", "on the "):
            if (named := _all_dates(lead + rest, today, ahead=True)) and named[0][0] == 0:
                return found.start(), named[0][1][1]
    return None


def _all_dates(said: str, today: date, ahead: bool) -> list[tuple[int, Days]]:
    """With their positions, in order. Words that one form has read are hidden from the vaguer forms after it."""
    dates = []
    for pattern, read in _FORMS:
        if matches := list(pattern.finditer(said)):
            dates += [(found.start(), days) for found in matches if (days := _read(read, found, today, ahead))]
            said = pattern.sub(lambda found: "_" * len(found[0]), said)
    return sorted(dates)


def _whole_date(said: str, today: date) -> Days | None:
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
    month = [name[:3] for name in MONTHS].index(found["month"][:3]) + 1
    day, step = found.groupdict().get("day"), found.groupdict().get("step")

    def in_year(year: int) -> Days:
        return (date(year, month, int(day)),) * 2 if day else _period(date(year, month, 1), "month")

    if found["year"]:
        return in_year(int(found["year"]))
    first, last = in_year(today.year)
    if step == "next" or (ahead and step != "last"):
        return in_year(today.year + (first <= today if step == "next" else last < today))
    return in_year(today.year - (last >= today if step == "last" else first > today))


def _day_of_month(found: re.Match[str], today: date, ahead: bool) -> Days:
    number = int(found["day"])
    months = int(number < today.day) if ahead else -int(number > today.day)
    day = _shift(today, "month", months).replace(day=number)
    return day, day


def _named_day(found: re.Match[str], today: date, ahead: bool) -> Days:
    day = today + timedelta(_NAMED_DAYS[found[0]])
    return day, day


def _weekday(found: re.Match[str], today: date, ahead: bool) -> Days:
    offset = WEEKDAYS.index(found["weekday"]) - today.weekday()
    if found["week"]:
        offset += 7 * _STEPS[found["week"]]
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
    day = _shift(today, found["unit"], -count if found[0].endswith("ago") else count)
    return day, day


def _stepped(found: re.Match[str], today: date, ahead: bool) -> Days:
    unit = "week" if found["unit"] == "weekend" else found["unit"]
    first, last = _period(_shift(today, unit, _STEPS[found["step"]]), unit)
    return (last - timedelta(1) if found["unit"] == "weekend" else first), last


def _year(found: re.Match[str], today: date, ahead: bool) -> Days:
    return _period(date(int(found["year"]), 1, 1), "year")


_FORMS: tuple[tuple[re.Pattern[str], _Reader], ...] = tuple(
    (re.compile(rf"\b(?:{pattern})(?![\w'])"), read)
    for pattern, read in (
        (r"\d{4}-\d\d-\d\d", _iso),
        (rf"{_DAY} (?:of )?{_MONTH}{_YEAR}", _in_a_month),
        (rf"{_MONTH} (?:the )?{_DAY}{_YEAR}", _in_a_month),
        ("|".join(_NAMED_DAYS), _named_day),
        (rf"(?:(?P<step>last|this|next) )?{_WEEKDAY}(?: (?P<week>last|next) week)?", _weekday),
        (rf"{_AMOUNT} ago", _counted),
        (rf"in {_AMOUNT}", _counted),
        (r"(?<!the )(?P<step>last|this|next) (?P<unit>weekend|week|month|year)", _stepped),
        (rf"(?:in|(?<=since )|(?<=from )|(?P<step>last|next|this)) ?{_MONTH}{_YEAR}", _in_a_month),
        (r"(?:on|by) the (?P<day>\d\d?)(?:st|nd|rd|th)(?! [a-z]{4})", _day_of_month),
        (r"(?:in |(?<=since ))(?P<year>(?:19|20)\d\d)", _year),
    )
)


def _count(word: str) -> int:
    return int(_COUNTS.get(word, word))


def _shift(day: date, unit: str, count: int) -> date:
    if unit in ("day", "week"):
        return day + timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _period(day: date, unit: str) -> Days:
    """The week, month or year that holds the day."""
    first = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}[unit]
    return first, _shift(first, unit, 1) - timedelta(1)


def _end_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(23, 59, 59), zone)
