from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remembot_memory.learning.english.describe import describe, role_of
from remembot_memory.records.types import Kind

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)


def described(text):
    return describe(text, at=NOW, zone=UTC)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("allergic to peanuts", Kind.CONSTRAINT),
        ("I'm vegan", Kind.CONSTRAINT),
        ("I can't eat gluten", Kind.CONSTRAINT),
        ("У меня аллергия на мёд", Kind.CONSTRAINT),
        ("I'm a nurse", Kind.PROFILE),
        ("My daughter is 4", Kind.PROFILE),
        ("My birthday is March 15", Kind.PROFILE),
        ("I'm not a fan of horror films", Kind.PREFERENCE),
        ("We always squash before merging", Kind.CONVENTION),
        ("I'm flying to Rome on Friday", Kind.PLAN),
        ("I went to the dentist last Tuesday", Kind.EVENT),
        ("We decided to use Postgres", Kind.DECISION),
        ("I finished the login page", Kind.PROGRESS),
        ("I told you not to suggest Jira", Kind.CORRECTION),
        ("Redis didn't work because it dropped jobs", Kind.FAILURE),
        ("The lab uses zebrafish as the model organism", Kind.NOTE),
    ],
)
def test_the_words_give_the_kind(text, kind):
    assert described(text).kind is kind


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("I prefer coin trading", "coin trading"),
        ("I hate coriander because it tastes of soap", "coriander"),
        ("My favourite colour is green", "colour"),
        ("I prefer short answers when reviewing code", "reviewing code"),
        ("I like metric spaces", "metric spaces"),
        ("I love formal gardens", "formal gardens"),
        ("I prefer short answers", None),
        ("I prefer metric units", None),
        ("Please always answer in French", None),
        ("I told you not to use emojis", None),
    ],
)
def test_only_a_preference_about_answering_applies_everywhere(text, subject):
    assert (described(text).kind, described(text).applies_to) == (Kind.PREFERENCE, subject)


def test_what_is_saved_on_purpose_expires_only_if_it_says_so():
    assert described("I'm in Paris until Friday").expires_at == datetime(2026, 3, 13, 23, 59, 59, tzinfo=UTC)
    assert described("Dentist on Friday").expires_at is None


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("My sister Ana has a dog called Rex", {"Ana": "person", "Rex": "pet"}),
        ("I work at Acme Corp in New York", {"Acme Corp": "organisation", "New York": "place"}),
        ("we switched from postgres to SQLite on Monday", {"postgres": "tool", "SQLite": "tool"}),
        ("Rex needs grain-free food", {"Rex": "thing"}),
        ("Running keeps me sane, and I speak German", {}),
        ("Ich habe eine Katze und wohne in Berlin", {"Berlin": "place"}),
    ],
)
def test_names_are_found_with_a_rough_type(text, mentions):
    assert {mention.name: mention.type for mention in described(text).mentions} == mentions


def test_two_people_with_one_name_have_different_roles():
    texts = "My brother Sam is a pilot", "Sam is my new colleague", "Sam likes jazz"
    assert [role_of("Sam", text) for text in texts] == ["brother", "colleague", None]


PIECES = ["until ", "in ", "9999 ", "0000-00-00", "31 ", "feb ", "years ", "ago ", "for the next ", "I like ", "A", "'"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_any_text_is_described_and_left_unchanged(text):
    assert (described(text).text, described(text).quote) == (text, text)
