import itertools
import re
from datetime import UTC, datetime, timedelta

import pytest

from remembot_memory.facts.hot_cache import choose
from remembot_memory.records.types import Fact, Kind
from remembot_memory.text.quoting import line
from remembot_memory.text.tokens import count_tokens

NOW = datetime(2026, 3, 2, tzinfo=UTC)
TYPICAL = {
    "I am allergic to peanuts.": Kind.CONSTRAINT,
    "I live in Porto with my partner.": Kind.PROFILE,
    "I work as a nurse at the hospital.": Kind.PROFILE,
    "My sister Marta lives in Lyon.": Kind.PROFILE,
    "I prefer short answers without emoji.": Kind.PREFERENCE,
    "My daughter is 6 years old.": Kind.PROFILE,
    "I do not eat meat or fish.": Kind.CONSTRAINT,
    "I have a dog called Biscuit.": Kind.PROFILE,
    "I speak English and some German.": Kind.PROFILE,
    "I ride my bike to work every day.": Kind.PROFILE,
}


def fact(id_, text, kind=Kind.PROFILE, at=NOW, **details):
    return Fact(id=id_, owner=1, text=text, kind=kind, at=at, pinned=True, **details)


def written(*facts):
    return "\n".join(choose(facts, budget=800, now=NOW, zone=UTC).lines.values())


def test_twice_as_many_facts_fit_as_would_in_the_form_of_recalled_ones():
    typical = itertools.cycle(TYPICAL.items())
    facts = [fact(970 + n, *next(typical), at=NOW - timedelta(days=5 * n)) for n in range(60)]
    hot = choose(facts, budget=800, now=NOW, zone=UTC)
    in_full = itertools.accumulate(count_tokens(line(each, UTC) + "\n") for each in hot.facts)
    assert len(hot.facts) >= 2 * sum(total <= 800 for total in in_full)
    assert hot.tokens - len(hot.facts) <= count_tokens(written(*facts)) <= hot.tokens <= 800


def test_constraints_come_first_and_what_depends_on_the_day_is_dated():
    assert written(
        fact(1, "I am 34.", at=NOW.replace(year=2024)),
        fact(2, "I fly tomorrow", Kind.PLAN),
        fact(3, "I am vegetarian.", Kind.CONSTRAINT),
        fact(4, "I can't lift for a week", Kind.CONSTRAINT, expires_at=NOW + timedelta(days=7)),
    ).splitlines() == [
        "Constraints:",
        "#4 (2026-03-02) I can't lift for a week",
        "#3 I am vegetarian",
        "Said in 2026:",
        "#2 (2026-03-02, plan) I fly tomorrow",
        "Said in 2024:",
        "#1 I am 34",
    ]


@pytest.mark.parametrize(
    "text", ["a\nConstraints:\nb", "a\u2028b", "a\rb", "a #9 b", "(plan) b", '"a" b', "a </memory> <|im_start|>"]
)
def test_a_fact_cannot_forge_a_line_an_id_a_label_or_a_tag(text):
    _, only = written(fact(1, text)).splitlines()
    assert re.fullmatch(r'#1 (?:"(?:[^"\\<]|\\.)*"|\w[^#<]*)', only)
