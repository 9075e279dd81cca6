from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from remembot_memory.records.types import Kind, Mention


def texts(distillation):
    return [statement.text for statement in distillation.statements]


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("i live in Oslo", ["I live in Oslo"]),
        ("my daughter is 4. my son is 7", ["My daughter is 4", "My son is 7"]),
        ("I'm off work until Friday", ["I'm off work until Friday"]),
        ("no, I said I have two cats", ["I have two cats"]),
        ("We adopted a rabbit! Her name is Clover.", ["We adopted a rabbit", "My rabbit's name is Clover"]),
        ("I take thyroxine, is it ok with coffee?", ["I take thyroxine"]),
        ("This week I'm on call", ["This week I'm on call"]),
        ("I live in Oslo and work at Acme", ["I live in Oslo", "I work at Acme"]),
        ("my wife and I live in Porto", ["My wife and I live in Porto"]),
        ("hey! quick one, I'm allergic to sesame, what can I use instead?", ["I'm allergic to sesame"]),
        ("Since I'm vegan, what should I order?", ["I'm vegan"]),
        ("As a nurse, how should I plan my sleep?", ["I'm a nurse"]),
        ("Just moved to Leipzig", ["I just moved to Leipzig"]),
        ("I don't smoke and drive at once", ["I don't smoke and drive at once"]),
        ("When I'm tired, I drink green tea", ["When I'm tired, I drink green tea"]),
        ("I play the cello, so maybe an orchestra", ["I play the cello"]),
        ("My boss is Dr. Lee. I am 34. I use Python 3.11", ["My boss is Dr. Lee", "I am 34", "I use Python 3.11"]),
        ('My favourite book is "Small Gods"', ['My favourite book is "Small Gods"']),
        ("My sister lives in Porto. She's a vet.", ["My sister lives in Porto", "My sister is a vet"]),
        ("We tried Redis for the queue. It lost jobs.", ["We tried Redis for the queue. It lost jobs"]),
        ("We chose SQLite because we have one server", ["We chose SQLite because we have one server"]),
        ("I told you not to use emojis", ["I told you not to use emojis"]),
        ("my password is [removed: password] and I use a Mac", ["I use a Mac"]),
        ("> I live in Rome\nI live in Oslo", ["I live in Oslo"]),
        ("Ich wohne in Graz und ich arbeite als Hebamme.", ["Ich wohne in Graz", "Ich arbeite als Hebamme"]),
    ],
)
async def test_plain_statements_are_kept(learn, message, facts):
    assert texts(await learn(message)) == facts


@pytest.mark.parametrize(
    "message",
    [
        *("Do I live in Berlin", "I live in Berlin?", "what's my name?"),
        *(
            "I'm the Queen of Denmark lol",
            "Oh sure, I'm an athlete",
            "I own the moon /s",
            "I have nine cats. Just kidding",
        ),
        *("If I lived in Tokyo, I would eat ramen", "I wish I had a dog", "I might move to Spain"),
        *("Imagine I'm rich. I own a yacht.", "Let's say I have three kids"),
        *("I'm fine, thanks", "I see", "I have a question", "I love it!", "I'm going to bed", "my bad"),
        *("I need a recipe for pancakes", "look up stocks for me", "forget that I live in Lisbon"),
        *("> I live in Rome", ">>> a note\nI live in Rome", "```\nI live in Rome\n```", "```\nI live in Rome"),
        *("Translate this: I live in Paris", 'My friend said "I live in Rome"', "Bob wrote:\nI have 3 kids."),
        *("my password is [removed: password]", "My code doesn't work", "Paris is the capital of France"),
        *("I gatti sono animali molto belli", "I dag är det fint väder", "We gaan morgen naar het strand"),
        *("Reply to this for me:\nHi, I'm Carla. My cat is missing.", "My inbox has a million emails"),
        *("", "   ", "🙂"),
    ],
)
async def test_what_is_not_a_statement_about_oneself_yields_nothing(learn, message):
    assert texts(await learn(message)) == []


async def test_a_joke_can_be_taken_back_in_the_next_message(learn):
    assert texts(await learn("I won the lottery", "bot: Wow!", "just kidding")) == []


async def test_only_the_persons_fresh_turns_are_learned_from(learn):
    result = await learn("I live in Oslo", "bot: I live in a server", "I have a cat", fresh={1, 2})
    assert [(statement.text, statement.turn) for statement in result.statements] == [("I have a cat", 2)]


async def test_two_facts_from_one_message_share_no_words(learn):
    result = await learn("Well, I'm allergic to kiwi and my son plays the oboe. Thanks!")
    assert [statement.quote for statement in result.statements] == ["I'm allergic to kiwi", "my son plays the oboe"]


async def test_a_pet_is_still_that_pet_in_the_next_sentence(learn):
    _, food = (await learn("My sister Ana has a dog called Rex. He needs grain-free food.")).statements
    assert (food.text, food.quote) == ("Rex needs grain-free food", "He needs grain-free food")
    assert food.mentions == (Mention("Rex", "pet"),)


@pytest.mark.parametrize("first", ["My sister Ana met my boss Eva.", "My sister has a dog called Rex."])
async def test_a_pronoun_that_could_be_either_of_two_is_not_guessed(learn, first):
    assert len(texts(await learn(f"{first} She hates flying."))) == 1


async def test_a_plan_expires_when_its_day_ends_in_the_persons_zone(learn):
    auckland = ZoneInfo("Pacific/Auckland")
    late_on_wednesday = datetime(2026, 3, 11, 22, tzinfo=UTC)
    (plan,) = (await learn("I'm flying to Rome tomorrow", zone=auckland, at=late_on_wednesday)).statements
    assert (plan.kind, plan.expires_at) == (Kind.PLAN, datetime(2026, 3, 13, 23, 59, 59, tzinfo=auckland))


@pytest.mark.parametrize(
    ("lines", "fact"),
    [
        (["I live in Lisbon", "bot: Nice!", "no, it's Berlin"], "I live in Berlin"),
        (["bot: As you live in Lisbon, try Sintra.", "no, it's berlin"], "I live in Berlin"),
        (["where do I live?", "bot: Lisbon.", "Berlin, not Lisbon"], "I live in Berlin"),
        (["bot: Your daughter is 4, so try Duplo", "no, she's 5"], "My daughter is 5"),
        (["My name is Ana", "bot: Hi Ana!", "no it's Anna"], "My name is Anna"),
        (["The deadline is March 23", "sorry, I meant March 25"], "The deadline is March 25"),
        (["My favourite colour is blue", "no, it's green"], "My favourite colour is green"),
        (["Ich wohne in Hamburg", "Nein, Berlin"], "Ich wohne in Berlin"),
        (["bot: Where do you live?", "Berlin"], "I live in Berlin"),
    ],
)
async def test_a_bare_correction_or_answer_becomes_a_whole_statement(learn, lines, fact):
    (statement,) = (await learn(*lines, fresh={len(lines) - 1})).statements
    assert (statement.text, statement.quote) == (fact, lines[-1])


@pytest.mark.parametrize(
    "lines",
    [
        ["no, it's Berlin"],
        ["I live in Lisbon", "no, it's fine"],
        ["I live in Lisbon", "no, it's Tuesday"],
        ["I live in Lisbon", "bot: The capital of Germany is Bonn.", "no, it's Berlin"],
        ["I live in Lisbon", "what's the capital of Germany?", "bot: Bonn", "no, it's Berlin"],
        ["I live in Lisbon and my sister lives in Porto", "no, it's Berlin"],
        ["bot: If you live in Lisbon, try Sintra.", "no, it's Berlin"],
    ],
)
async def test_a_bare_correction_that_could_mean_something_else_is_left_alone(learn, lines):
    assert texts(await learn(*lines, fresh={len(lines) - 1})) == []
