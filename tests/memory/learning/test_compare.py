from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from remembot_memory.learning.compare import compare, judge
from remembot_memory.learning.english.describe import describe
from remembot_memory.learning.neighbours import on_its_subject
from remembot_memory.learning.statement import Relation
from remembot_memory.records.errors import BadModelOutput
from remembot_memory.records.types import Fact

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)


def pair(old, new, *, days_apart=0):
    kept = describe(old, at=NOW - timedelta(days_apart), zone=UTC)
    fact = Fact(id=1, owner=7, text=old, at=kept.at, kind=kept.kind, valid_from=kept.valid_from)
    return describe(new, at=NOW, zone=UTC), fact


def rows(table):
    return [line.strip().split(" | ") for line in table.strip().splitlines()]


PARAPHRASES = rows("""
    I'm allergic to peanuts | I have a peanut allergy | Peanuts give me an allergic reaction
    I've got an allergy to peanuts | I am severely allergic to peanuts. | User is allergic to peanuts
    I live in Berlin | I'm based in Berlin | My home is Berlin | Berlin is where I live | I moved to Berlin
    I am vegetarian | I'm a vegetarian. | I follow a vegetarian diet | I don't eat meat | As I said, I'm vegetarian
    I have a dog called Rex | My dog's name is Rex | Rex is my dog | I've got a dog named Rex | Our dog is named Rex
    I work at Acme | I work for Acme | I'm employed by Acme | Acme is my employer | I have a job at Acme
    I love hiking | I really enjoy hiking | I'm a big fan of hiking | I'm into hiking | I love to hike
    My daughter is 4 | My daughter is four years old | I have a 4-year-old daughter | my daughter just turned 4
    Ana reports to Ben | Ben manages Ana | Ben is Ana's manager | Ana's boss is Ben
    I prefer short answers | I like brief replies | Keep your answers short | I like my answers short
    We chose PostgreSQL for the RSVP store | We're going with Postgres for RSVPs | The RSVP store uses Postgres
    I like tea and coffee | I love coffee and tea
""")
CONTRADICTIONS = rows("""
    The lab uses zebrafish as the model organism | The lab now uses mice as the model organism
    We decided to use tabs for indentation | We decided to use spaces for indentation
    I am vegetarian | I am not vegetarian
    I am vegetarian | I'm vegan now
    I am vegetarian | I eat meat again
    my daughter is 4 | my daughter is 5
    my daughter is 4 | Actually, my daughter is 9
    Ana reports to Ben | Ben reports to Ana
    Ana reports to Ben | Ana reports to Carl
    I report to Ana | Ana reports to me
    I live in Lisbon | I live in Berlin
    I live in Lisbon | I moved to Berlin
    I live in Lisbon with my wife | We moved from Lisbon to Berlin last month
    I live in Lisbon | I live in Tartu, not Lisbon
    I live in Lisbon | I moved to Spain
    I live in Lisbon | I moved to Berlin two weeks ago
    I live in Lisbon | Last Tuesday I moved to Berlin
    My manager is Priya | My new manager is Tom
    The server runs on port 8080 | The server runs on port 9090
    Our database is Postgres | We've switched from Postgres to SQLite
    We decided to send invites by email | We decided to send invites by SMS instead
    I live in Lisbon | I no longer live in Lisbon
    My sister lives in Porto | My sister moved to Madrid
    I work at Acme | I started a new job at Globex
    I work at Acme | I left Acme
    I work as a nurse | I work as a teacher
    I smoke | I quit smoking
    I like coffee | I hate coffee
    I prefer tea to coffee | I prefer coffee to tea
    I prefer short answers | I prefer long answers
    I'm allergic to peanuts | I'm not allergic to peanuts
    My favourite colour is blue | My favourite colour is green
    My locker code is 4417 | My locker code is 9001
    The deadline is March 23 | The deadline moved to April 10
    We use Postgres | We switched from Postgres to SQLite because it's simpler
    We decided to use Postgres for the RSVP store because of locks | we switched from Postgres to SQLite
    We decided to use Postgres for the RSVP store | we decided to use Tinybase for the RSVP store instead
    We decided to store RSVPs in Postgres | Change of plan: we'll use SQLite for the RSVP store
    We decided to use Postgres for RSVPs | We are no longer using Postgres
    Ich wohne in Lissabon | Ich wohne jetzt in Berlin
    Je suis végétarien | Je ne suis pas végétarien
    我吃肉 | 我不吃肉
""")
SIDE_BY_SIDE = rows("""
    I'm allergic to peanuts | I'm allergic to shellfish
    I'm allergic to peanuts | Actually I'm allergic to shellfish
    I'm allergic to peanuts | My son is not allergic to peanuts
    I'm allergic to peanuts and shellfish | I'm not allergic to shellfish
    I'm allergic to peanuts | I'm not severely allergic to peanuts
    I'm allergic to peanuts | I don't have a severe peanut allergy
    I'm vegan | I don't eat meat anymore
    My sister uses Vim | I switched from Vim to Emacs
    Ana uses Vim | I switched from Vim to Emacs
    I use glasses for reading | I now use a Kindle for reading
    Our database is Postgres | Our database is slow now
    I run on Mondays | I swim on Mondays now
    I play Go | Actually, I play Scrabble
    I can't eat gluten | I can't eat dairy now
    I like tea | I like coffee now
    I like jazz | I don't like jazz piano
    I like coffee | I like coffee cake
    I love C | I love C++
    I speak German | I speak French now
    I have a dog called Rex | I have a dog called Max
    My daughter is 4 | My son is 5
    My daughter is 4 | My daughter is 11
    My daughter Mia is 4 | My daughter Zoe is 5
    I ran 5 km | I ran 10 km
    I have a meeting at 3 | I have a meeting at 5
    I moved to Rome in 2019 | I moved to Rome in 2022
    I'm flying to Rome | I'm flying from Rome
    I drink coffee | I don't drink coffee after noon
    I live in Berlin | I live in Germany
    I live in New York | I live in Brooklyn
    I live in Berlin | I live in a small flat
    I live in Berlin | I used to live in Lisbon
    I live in Berlin | I lived in Lisbon
    I live in Berlin | I moved to Lisbon in 2010
    I live in Berlin | I'm moving to Lisbon next year
    I live in Berlin | I live in Lisbon in the summer
    I live in Berlin | I'm living in Lisbon until Friday
    I live in Berlin | We moved to Hetzner
    I live in Berlin | I moved to Neovim
    I live in Berlin | My sister lives in Porto
    I live in Lisbon and work at Acme | I live in Berlin
    My friend lives in Rome | My friend lives in Paris
    I work at Acme | I also work at Globex
    I work at Acme | I work at night
    I work at Acme | I'm good at chess
    My wife is Ana | My wife is German
    My email is ana@example.com | My email is broken
    We use React for the frontend | We use TypeScript for the frontend
    We decided to use Postgres for the RSVP store | We decided to use Redis for the cache
    We decided to use roses for the wedding | We decided to use Spotify for the wedding
    We use Postgres for billing | We switched from Postgres to SQLite for the tests
    Ich spreche Deutsch | Ich spreche Englisch
""")
CONTROLS = ["distinct", "contradicts", "distinct", "same", "distinct"]
OPEN_QUESTIONS = [
    pair("I drink oat milk", "I usually drink oat milk"),
    pair("We decided to use Postgres for RSVPs", "We'll use SQLite instead"),
]


@pytest.mark.parametrize("wordings", PARAPHRASES)
def test_paraphrases_are_the_same_fact(wordings):
    assert {compare(*pair(old, new)) for old, new in permutations(wordings, 2)} == {Relation.SAME}


@pytest.mark.parametrize(("old", "new"), CONTRADICTIONS)
def test_what_cannot_both_be_true_contradicts(old, new):
    assert compare(*pair(old, new)) is Relation.CONTRADICTS


def test_a_fact_is_left_uncompared_only_if_it_is_on_another_subject():
    related = [each for wordings in PARAPHRASES for each in permutations(wordings, 2)] + CONTRADICTIONS
    assert [(old, new) for old, new in related if not list(on_its_subject(new, pair(old, new)[1:]))] == []

    new = "Greta repaired the old kayak in Bergen"
    near, far = (pair(old, new)[1] for old in ("Greta repaired an old kayak in Bergen", "Omar sold the piano in Leeds"))
    assert list(on_its_subject(new, [near, far])) == [near]


@pytest.mark.parametrize(("old", "new"), SIDE_BY_SIDE)
def test_rules_leave_what_can_both_be_true(old, new):
    assert {compare(*pair(old, new)), compare(*pair(new, old))} <= {Relation.DISTINCT, None}


def test_the_same_words_on_different_days_are_different_occasions():
    visit = "I went to the dentist yesterday"
    assert compare(*pair(visit, visit)) is Relation.SAME
    assert compare(*pair(visit, visit, days_apart=30)) is Relation.DISTINCT


@pytest.mark.parametrize(
    ("short", "full"),
    [("We use Postgres", "We use Postgres because we need locks"), ("I live in Berlin", "I moved to Berlin in May")],
)
def test_a_new_detail_is_not_merged_away(short, full):
    assert compare(*pair(short, full)) is None
    assert compare(*pair(full, short)) is Relation.SAME


async def test_one_call_settles_all_that_the_rules_left_open(scripted):
    model = scripted({"verdicts": ["same", "contradicts", *CONTROLS]})
    pairs = [OPEN_QUESTIONS[0], pair("I ran 5 km", "I ran 10 km"), OPEN_QUESTIONS[1]]
    assert await judge(pairs, person=7, model=model) == [Relation.SAME, Relation.DISTINCT, Relation.CONTRADICTS]
    assert len(model.calls) == 1


NEEDS_JUDGEMENT = [
    ("The spare key is under the flowerpot", "The spare key is with the neighbour", Relation.CONTRADICTS),
    ("我住在大理", "我住在丽江", Relation.CONTRADICTS),
    ("I drink oat milk", "I usually drink oat milk", Relation.SAME),
    ("I take warfarin every day", "I usually take warfarin every day", Relation.SAME),
    ("I take warfarin", "I don't usually take warfarin", Relation.CONTRADICTS),
    ("I cycle to work", "I commute by bike", Relation.SAME),
]


@pytest.mark.parametrize(("old", "new", "verdict"), NEEDS_JUDGEMENT)
async def test_a_model_is_believed_only_if_it_gets_the_known_pairs_right(scripted, old, new, verdict):
    for controls, expected in ((CONTROLS, verdict), ([verdict] * 5, Relation.DISTINCT), ([], Relation.DISTINCT)):
        assert await judge([pair(old, new)], person=7, model=scripted({"verdicts": [verdict, *controls]})) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I am allergic to peanuts", "Shellfish gives me a rash"),
        ("I like jazz", "I like Miles Davis"),
        ("My sister lives in Oslo", "My brother lives in Bergen"),
        ("I broke my arm in 2019", "I broke my leg in 2021"),
    ],
)
@pytest.mark.parametrize("verdict", ["same", "contradicts"])
async def test_even_a_believed_model_cannot_end_a_constraint_a_liking_or_an_event(scripted, old, new, verdict):
    model = scripted({"verdicts": [verdict, *CONTROLS]})
    assert await judge([pair(old, new)], person=7, model=model) == [Relation.DISTINCT]


async def test_no_call_is_made_when_no_verdict_could_count(scripted):
    model = scripted({"verdicts": ["same"]})
    assert await judge([pair("I ran 5 km", "I ran 10 km")], person=7, model=model) == [Relation.DISTINCT]
    assert model.calls == []


async def test_an_answer_that_was_cut_off_is_no_verdict(scripted):
    with pytest.raises(BadModelOutput):
        await judge(OPEN_QUESTIONS, person=7, model=scripted(BadModelOutput("cut off")))


@pytest.mark.parametrize("bad", [{"verdicts": ["same"]}, {"verdicts": [{}, 3]}, {"type": "object"}])
async def test_a_bad_answer_keeps_both(scripted, bad):
    assert await judge(OPEN_QUESTIONS, person=7, model=scripted(bad)) == [Relation.DISTINCT] * 2
