"""The timestamps in imported files, as people and spreadsheets write them. An ambiguous date is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.dates.calendar import MONTHS, WEEKDAYS

_NUMERIC = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_YEAR_FIRST = re.compile(r"(\d{4})[/.年-] ?(\d{1,2})[/.月-] ?(\d{1,2})[.日]?")
_TIME = re.compile(
    r"(?:[ ,t]{1,4}| at )(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(?:([ap])\.?m\.?)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?$"
)
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 68


def day_comes_first(column: Iterable[str]) -> bool | None:
    """Whether a column writes the day before the month. None if its dates do not show that, or disagree."""
    found = [match for text in column if (match := _NUMERIC.fullmatch(_TIME.sub("", text.strip().lower())))]
    orders = {int(match[1]) > 12 for match in found if max(int(match[1]), int(match[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_timestamp(text: str, zone: tzinfo, day_first: bool | None = None) -> datetime:
    """Read a date with an optional time, a Unix time or a spreadsheet's serial number.

    A date with no time is read as midnight. Raises Refused if the date is unreadable or ambiguous.
    """
    spelled = " ".join(text.lower().split())
    if re.fullmatch(r"1\d{9}(\d{3})?", spelled):
        return datetime.fromtimestamp(int(spelled[:10]), zone)
    clock = _TIME.search(spelled)
    try:
        return datetime.combine(
            _day(_TIME.sub("", spelled), day_first), _time(clock, zone) if clock else time(tzinfo=zone)
        )
    except Refused:
        raise
    except ValueError:
        raise Refused(Phrase("I can't read its date. Write it as 2024-03-31.")) from None


def is_timestamp(text: str, zone: tzinfo) -> bool:
    """Whether the text is a date, in either order of day and month. A bare number does not count."""
    with suppress(Refused):
        return not text.isdecimal() and bool(read_timestamp(text, zone, day_comes_first([text]) is not False))
    return False


def _day(text: str, day_first: bool | None) -> date:
    if found := _YEAR_FIRST.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return date(*map(int, found.groups()))
    if found := _NUMERIC.fullmatch(text):
        first, second = int(found[1]), int(found[3])
        if day_first is None and found[2] != "." and first != second and max(first, second) <= 12:
            raise Refused(
                Phrase("The date {text} could have the day or the month first. Write it as 2024-03-31.", text=text)
            )
        swapped = second > 12 or (first <= 12 and day_first is False)
        return date(_year(found[4]), *((first, second) if swapped else (second, first)))
    if _SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    return _day_in_words(text)


def _day_in_words(text: str) -> date:
    words = [word for word in re.findall(r"[^\W\d_]+", text) if word not in ("st", "nd", "rd", "th", "of")]
    [name] = [word for word in words if not any(day.startswith(word) for day in WEEKDAYS)]
    [month] = [number for number, month in enumerate(MONTHS, 1) if len(name) >= 3 and month.startswith(name)]
    numbers = re.findall(r"\d{1,4}", text)
    if len(numbers) == 1 and len(numbers[0]) == 4:
        numbers.append("1")
    day, year = numbers[::-1] if numbers and len(numbers[0]) == 4 else numbers
    return date(_year(year), month, int(day))


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)


def _time(clock: re.Match[str], zone: tzinfo) -> time:
    hour, minute, second, half, offset = clock.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    given = offset and time.fromisoformat(f"00:00{offset if offset[0] in '+-' else 'Z'}").tzinfo
    return time(hours, int(minute), int(second or 0), tzinfo=given or zone)
