"""The words for numbers, lengths of time, hours and days: a pattern for each, and what a match of it means."""

import re
from datetime import timedelta

from remembot.times.when import Hour, Span
from remembot_memory.records.repeats import LAST
from remembot_memory.text.dates import WEEKDAY_NAME, weekday_number

_SMALL = "one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: value for value, word in enumerate(f"{_SMALL} {_TEENS}".split(), 1)}
    | {word: value * 10 for value, word in enumerate(_TENS.split(), 2)}
    | {"couple": 2, "other": 2, "few": 3, "half": 0.5, "quarter": 0.25}
    | {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": LAST}
)
_SECONDS = {"s": 1, "m": 60, "h": 3_600}
_DAYS = {"d": 1, "w": 7, "f": 14}
_DAYS_IN_A_MONTH = 30


def _any(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


AND = r"(?:\s*[,&/]\s*(?:and\s+)?|\s+and\s+)"
NUMBER = rf"(?:[0-9]{{1,6}}(?:[.,][0-9]{{1,2}})?|{_any(_TENS)}(?:[ -]{_any(_SMALL)})?\b|{_any(f'{_TEENS} {_SMALL}')}\b)"
UNIT = (
    r"(?:sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|w(?:ee)?ks?|fortnights?|months?|y(?:ea)?rs?"
    r"|(?:(?<=[0-9])|(?<=[0-9] ))(?:mo|[smhdwy]))(?![a-z'])"
)
_HOW_MANY = rf"(?:{NUMBER}|(?:an? )?(?:half|quarter|couple|few)(?: of)?(?: an?)?\b|an?\b)"
_AMOUNT = rf"({_HOW_MANY})( and a half)?[ -]?({UNIT})( and a half|(?<=h)[0-5][0-9]\b)?"
LENGTH = rf"{_AMOUNT}(?:(?:,? and |, | ?){_AMOUNT}){{0,3}}"

_HALF_OF_DAY = r"\s?[ap]\.?m\b\.?"
_HOUR = rf"(?:[0-9]{{1,2}}|{_any(_SMALL)}\b)"
_OFF_THE_HOUR = r"(?:(?:a )?quarter (?:past|after|to)|(?:half|five|ten|twenty|5|10|20|25) past) "
_MINUTES = r"(?:[:.h][0-5][0-9](?::00)?| (?:fifteen|thirty|forty[ -]five))"
_NAMED_HOUR = r"(?:12 )?(?:noon|midday|midnight)|lunch ?time"
_FIGURES = rf"{_HOUR}(?:{_MINUTES}|[0-5][0-9]|h\b)?(?![0-9])"
HOUR = rf"(?:{_NAMED_HOUR}|(?:{_OFF_THE_HOUR})?{_FIGURES}(?: ?o'? ?clock)?(?:{_HALF_OF_DAY})?)"
PLAINLY_AN_HOUR = (
    rf"(?={_NAMED_HOUR}|[0-9]{{1,2}}:[0-9]|{_HOUR}(?:{_MINUTES}|[0-5][0-9])?(?: ?o'? ?clock|{_HALF_OF_DAY}))"
)

WEEKDAY = rf"(?:{WEEKDAY_NAME}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
UP_TO = r"(?: (?:to|through|thru) | ?[-–] ?)"
_DAY_OR_DAYS = rf"(?:{WEEKDAY}s?(?:{UP_TO}{WEEKDAY})?|(?:week|work|working |business )days?|weekends?)\b"
WEEKDAYS = rf"{_DAY_OR_DAYS}(?:(?:{AND}| ){_DAY_OR_DAYS}){{0,6}}"
ORDINAL = r"(?:[0-9]{1,2}(?:st|nd|rd|th)|first|second|third|fourth|last)"


def number(words: str) -> float:
    if digits := re.match(r"[0-9]+(?:[.,][0-9]+)?", words):
        return float(digits[0].replace(",", "."))
    return sum(_VALUES.get(word, 0) for word in re.split(r"[ -]", words.lower())) or 1


def span(words: str) -> Span:
    months = days = seconds = 0.0
    for how_many, half, unit, more in re.findall(_AMOUNT, words.lower()):
        amount = number(how_many)
        if more.isdecimal():
            amount += int(more) / 60
        elif half or more:
            amount += 0.5
        if unit.startswith(("mo", "y")):
            months += amount * (12 if unit[0] == "y" else 1)
        else:
            days += amount * _DAYS.get(unit[0], 0)
            seconds += amount * _SECONDS.get(unit[0], 0)
    days += round(months % 1 * _DAYS_IN_A_MONTH)
    return Span(int(months), int(days), timedelta(days=days % 1, seconds=round(seconds)))


def hours(words: str) -> tuple[Hour, ...]:
    """Read every hour in the words. Raises ValueError for an impossible one, such as 25:00."""
    return tuple(_hour(said) for said in re.findall(HOUR, words.lower()))


def weekdays(words: str) -> tuple[int, ...]:
    found: set[int] = set()
    for said in re.findall(_DAY_OR_DAYS, words.lower()):
        if said.startswith(("week", "work", "business")):
            found.update((5, 6) if said.startswith("weekend") else range(5))
        else:
            named = [weekday_number(name) for name in re.findall(rf"\b{WEEKDAY}", said)]
            found.update((named[0] + step) % 7 for step in range((named[-1] - named[0]) % 7 + 1))
    return tuple(sorted(found))


def _hour(said: str) -> Hour:
    if re.fullmatch(_NAMED_HOUR, said):
        return Hour(24 if "night" in said else 12)
    run_together = r"[0-9]{1,2}?(?=[0-9]{2}(?![0-9]))"  # The 9 of 930
    pattern = rf"({_OFF_THE_HOUR})?({run_together}|{_HOUR})[:.h ]?([0-9]{{2}}|f\w+(?:.five)?|thirty)?"
    off, digits, minutes = next(re.finditer(pattern, said)).groups("")
    hour, minute = int(number(digits)), int(number(minutes)) if minutes else 0
    half = re.search(r"([ap])\.?m\b", said)
    if hour > 24 or minute > 59 or (hour == 24 and minute) or (half and half[1] == "a" and hour > 12):
        raise ValueError(said)
    sure = bool(half) or hour > 12 or digits.startswith("0") or bool(re.search(r"[0-9]h", said))
    if half or not sure:
        hour = hour % 12 + (12 if half and half[1] == "p" else 0)
    if off:
        amount = number(off)
        minute = int(amount * 60 if amount < 1 else amount)
        if off.endswith("to "):
            hour, minute = (hour - 1) % (24 if sure else 12), 60 - minute
    return Hour(hour, minute, sure)
