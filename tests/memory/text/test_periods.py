from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remembot_memory.text.dates import find_dates, parse_period

WEDNESDAY = datetime(2026, 3, 18, 12, tzinfo=UTC)


def days(period):
    return tuple(edge and edge.date().isoformat() for edge in (period.start, period.end))


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("today", "2026-03-18", "2026-03-19"),
        ("Yesterday", "2026-03-17", "2026-03-18"),
        ("last week", "2026-03-09", "2026-03-16"),
        ("this month", "2026-03-01", "2026-04-01"),
        ("last year", "2025-01-01", "2026-01-01"),
        ("3 days", "2026-03-15", "2026-03-19"),
        ("2w", "2026-03-04", "2026-03-19"),
        ("the past two weeks", "2026-03-04", "2026-03-19"),
        ("2 days ago", "2026-03-16", "2026-03-17"),
        ("friday", "2026-03-13", "2026-03-14"),
        ("May 2023", "2023-05-01", "2023-06-01"),
        ("december", "2025-12-01", "2026-01-01"),
        ("3rd of Feb", "2026-02-03", "2026-02-04"),
        ("June 5, 2024", "2024-06-05", "2024-06-06"),
        ("last summer", "2025-06-01", "2025-09-01"),
        ("2024", "2024-01-01", "2025-01-01"),
        ("2025-12", "2025-12-01", "2026-01-01"),
        ("2026-03-01", "2026-03-01", "2026-03-02"),
        ("2026-01-01..2026-02-01", "2026-01-01", "2026-02-02"),
        ("from january to february", "2026-01-01", "2026-03-01"),
        ("2026-01-01..", "2026-01-01", None),
        ("since February", "2026-02-01", None),
        ("before 2025", None, "2025-01-01"),
    ],
)
def test_a_period_is_read_as_people_write_it(text, start, end):
    assert days(parse_period(text, now=WEDNESDAY, zone=UTC)) == (start, end)


@pytest.mark.parametrize(
    "text",
    ["", "..", "soon", "2026-02-30", "2026-13", "01/02/2026", "2026-02-01..2026-01-01", "9999 years", "may cats"],
)
def test_what_is_no_period_or_could_be_two_is_not_guessed(text):
    assert parse_period(text, now=WEDNESDAY, zone=UTC) is None


def test_a_day_is_the_persons_own():
    auckland = ZoneInfo("Pacific/Auckland")
    assert parse_period("today", now=WEDNESDAY, zone=auckland).start == datetime(2026, 3, 19, tzinfo=auckland)


def test_a_date_with_no_year_stands_for_each_earlier_year_too():
    [dated] = find_dates("what happened on 29 February?", now=WEDNESDAY, zone=UTC)
    assert [period.start.year for period in dated.periods] == [2024, 2020, 2016]


@pytest.mark.parametrize("text", ["May I ask about April?", "has INV-2041 been paid", "we march at dawn"])
def test_names_and_ids_are_not_dates(text):
    assert find_dates(text, now=WEDNESDAY, zone=UTC) == []


@given(st.lists(st.sampled_from("0 31 9999 2026 - . .. may last ago years of in since".split())).map(" ".join))  # noqa: SIM905
def test_no_jumble_of_date_words_gives_a_backward_period(text):
    period = parse_period(text, now=WEDNESDAY, zone=UTC)
    assert period is None or None in (period.start, period.end) or period.start < period.end
