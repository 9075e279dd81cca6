from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from remembot_memory.text.dates import Dates, dates_in, parse_expiry

BERLIN = ZoneInfo("Europe/Berlin")
WEDNESDAY = datetime(2026, 3, 10, 23, 30, tzinfo=UTC)  # Still Tuesday in UTC.


def end_of(day):
    return day and datetime.combine(date.fromisoformat(day), time(23, 59, 59), BERLIN)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("I saw her last Tuesday", "2026-03-10", "2026-03-10"),
        ("I saw her last Wednesday", "2026-03-04", "2026-03-04"),
        ("I saw her on Friday", "2026-03-06", "2026-03-06"),
        ("I see her on Friday", "2026-03-13", "2026-03-13"),
        ("I see her next Friday", "2026-03-20", "2026-03-20"),
        ("I see her on Tuesday 14 April", "2026-04-14", "2026-04-14"),
        ("I fly out on Friday and back on Sunday", "2026-03-13", "2026-03-15"),
        ("We moved three weeks ago", "2026-02-18", "2026-02-18"),
        ("We married in June", "2025-06-01", "2025-06-30"),
        ("We leave this weekend", "2026-03-14", "2026-03-15"),
        ("I was born on 3 May 1990", "1990-05-03", "1990-05-03"),
        ("I have worked here since 2019", "2019-01-01", None),
    ],
)
def test_a_date_resolves_against_the_persons_own_day(text, first, last):
    start = datetime.fromisoformat(first).replace(tzinfo=BERLIN)
    assert dates_in(text, at=WEDNESDAY, zone=BERLIN) == Dates(start, end_of(last))


@pytest.mark.parametrize(
    ("text", "until"),
    [
        ("I'm in Paris until Friday", "2026-03-13"),
        ("No running till the end of April", "2026-04-30"),
        ("I'm on antibiotics for the next 10 days", "2026-03-21"),
        ("I work until 5", None),
        ("I lived there until 2019", None),
        ("I lived there until March", None),
        ("I was away until Monday", None),
        ("I work Monday through Friday", None),
        ("Every week I am in Paris until Friday", None),
    ],
)
def test_until_gives_an_expiry_only_when_it_lies_ahead_and_does_not_recur(text, until):
    assert dates_in(text, at=WEDNESDAY, zone=BERLIN).until == end_of(until)


@pytest.mark.parametrize("text", ["I swim every Monday", "I swim on Mondays", "I may go", "My birthday is 3 May"])
def test_what_recurs_or_only_looks_like_a_date_has_none(text):
    assert dates_in(text, at=WEDNESDAY, zone=BERLIN) == Dates()


@pytest.mark.parametrize(
    ("text", "day"),
    [
        *[("friday", "2026-03-13"), ("Wed", "2026-03-11"), ("tomorrow", "2026-03-12"), ("3 days", "2026-03-14")],
        *[("2027-01-15", "2027-01-15"), ("15 March", "2026-03-15"), ("March 1st", "2027-03-01")],
        *[("in a month", "2026-04-11"), ("2w", "2026-03-25"), ("end of month", "2026-03-31")],
        *[
            ("yesterday", None),
            ("2020-01-01", None),
            ("31 feb", None),
            ("9999 years", None),
            ("soon", None),
            ("", None),
        ],
    ],
)
def test_an_expiry_is_the_end_of_a_day_that_is_not_over(text, day):
    assert parse_expiry(text, now=WEDNESDAY, zone=BERLIN) == end_of(day)
