"""The names of months and days, and the date arithmetic that the readers share."""

from calendar import monthrange
from datetime import date, timedelta

Days = tuple[date, date]
"""The first and the last day of a span. Both are included."""

# Not `calendar.month_name`, which follows the machine's locale.
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS_FROM_TODAY = {
    **{"day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1, "last night": -1},
    **{"today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0},
    **{"gestern": -1, "ayer": -1, "ontem": -1, "ieri": -1, "вчера": -1, "demain": 1, "amanhã": 1, "завтра": 1},
}
STEPS = {"last": -1, "this": 0, "next": 1}

MONTH_NAME = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\b"
"""A pattern for a month's name, in full or abbreviated."""
WEEKDAY_NAME = f"(?:{'|'.join(WEEKDAYS)})"
"""A pattern for a weekday's full name."""
DAY_OF_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"


def month_number(name: str) -> int:
    """The number of a month, from its first three letters. January is 1."""
    return [month[:3] for month in MONTHS].index(name[:3].lower()) + 1


def weekday_number(name: str) -> int:
    """The number of a weekday, from its first two letters. Monday is 0."""
    return [day[:2] for day in WEEKDAYS].index(name[:2].lower())


def shift(day: date, unit: str, count: int) -> date:
    """Add `count` days, weeks, months or years. In a month that is too short, the result is its last day."""
    if unit in ("day", "week"):
        return day + timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def calendar_span(day: date, unit: str, step: int = 0) -> Days:
    """The week, weekend, month or year that `day` belongs to. A `step` of -1 gives the one before, and 1 the next."""
    if unit == "weekend":
        sunday = calendar_span(day, "week", step)[1]
        return sunday - timedelta(1), sunday
    day = shift(day, unit, step)
    first = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}[unit]
    return first, shift(first, unit, 1) - timedelta(1)
