"""Reading dates and periods from text.

There are three readers, because the same words need different answers: "Friday" is the coming one in a plan, the
latest one in a search, and an error in an imported file.
"""

from remembot_memory.text.dates.calendar import MONTH_NAME, MONTHS, WEEKDAY_NAME, WEEKDAYS, month_number, weekday_number
from remembot_memory.text.dates.periods import DatePhrase, find_dates, parse_period
from remembot_memory.text.dates.statements import Dates, dates_in, parse_expiry
from remembot_memory.text.dates.timestamps import day_comes_first, is_timestamp, read_timestamp

__all__ = [
    "MONTHS",
    "MONTH_NAME",
    "WEEKDAYS",
    "WEEKDAY_NAME",
    "DatePhrase",
    "Dates",
    "dates_in",
    "day_comes_first",
    "find_dates",
    "is_timestamp",
    "month_number",
    "parse_expiry",
    "parse_period",
    "read_timestamp",
    "weekday_number",
]
