from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from remembot_memory.learning.english.candidates import read
from remembot_memory.records.types import Basis, Kind, Role, Turn

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)


def reading(*lines, fresh=None):
    turns = [
        Turn(
            id=place,
            owner=7,
            conversation=1,
            text=line.removeprefix("bot: "),
            role=Role.BOT if line.startswith("bot: ") else Role.PERSON,
            at=NOW,
        )
        for place, line in enumerate(lines)
    ]
    return read(turns, range(len(turns)) if fresh is None else fresh, UTC)


def texts(distillation):
    return [statement.text for statement in distillation.statements]


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("i live in Oslo", ["I live in Oslo"]),
        ("my daughter is 4. my son is 7", ["My daughter is 4", "My son is 7"]),
        ("I'm off work until Friday", ["I'm off work until Friday"]),
        ("No, that's wrong. I live in Oslo. I have a cat.", ["I live in Oslo", "I have a cat"]),
        ("no, I said I have two cats", ["I have two cats"]),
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
        (["bot: Your daughter is 4, so try Duplo", "no, she's 5"], "My daughter is 5"),
        (["My name is Ana", "bot: Hi Ana!", "no it's Anna"], "My name is Anna"),
        (["The deadline is March 23", "sorry, I meant March 25"], "The deadline is March 25"),
        (["I live in Lisbon", "Berlin, not Lisbon"], "I live in Berlin"),
        (["Ich wohne in Hamburg", "Nein, Berlin"], "Ich wohne in Berlin"),
    ],
)
async def test_a_bare_correction_becomes_a_whole_statement(learn, lines, fact):
    (statement,) = (await learn(*lines, fresh={len(lines) - 1})).statements
    assert (statement.text, statement.quote) == (fact, lines[-1])


@pytest.mark.parametrize(
    "lines",
    [
        ["no, it's Berlin"],
        ["I live in Lisbon", "no, it's fine"],
        ["I live in Lisbon", "I have a cat", "no, Berlin, not Lisbon"],
        ["translate this: I live in Lisbon", "no, it's Berlin"],
        ["I live in Lisbon", "no, it's Tuesday"],
        ["I live in Lisbon", "bot: The capital of Germany is Bonn.", "no, it's Berlin"],
        ["I live in Lisbon", "what's the capital of Germany?", "bot: Bonn", "no, it's Berlin"],
        ["I live in Lisbon and my sister lives in Porto", "no, it's Berlin"],
        ["bot: If you live in Lisbon, try Sintra.", "no, it's Berlin"],
    ],
)
async def test_a_bare_correction_that_could_mean_something_else_is_left_alone(learn, lines):
    assert texts(await learn(*lines, fresh={len(lines) - 1})) == []


@pytest.mark.parametrize(
    ("message", "sure"),
    [
        ("got the offer from feedzai, i accepted!! start feb 1", []),
        ("ugh my knee. not doing the race anymore", []),
        ("told the landlord everything. I quit", []),
        ("I fixed it by restarting the router", []),
        ("We adopted a rabbit! Her name is Clover.", ["We adopted a rabbit"]),
        ("My sister lives in Porto. She's a vet.", ["My sister lives in Porto"]),
        ("I'm allergic to sesame. found out at the clinic in May", ["I'm allergic to sesame"]),
    ],
)
def test_a_message_that_is_only_partly_understood_is_kept_whole_beside_its_sure_facts(message, sure):
    result = reading(message)
    *facts, note = result.statements
    assert [(fact.text, fact.basis) for fact in facts] == [(text, None) for text in sure]
    assert (note.text.lower(), note.quote, note.kind, note.basis) == (message.lower(), message, Kind.NOTE, Basis.UNSURE)
    assert result.stated == (note.text,)


@pytest.mark.parametrize(
    "rest",
    [
        "I own the moon lol",
        "my password is [removed: password]",
        "Bob wrote: I live in Rome",
        "The long road winds on. " * 20,
    ],
)
def test_a_message_with_a_joke_a_secret_a_paste_or_too_many_words_is_not_kept_whole(rest):
    assert texts(reading(f"My sister lives in Porto. She's a vet. {rest}")) == ["My sister lives in Porto"]


@pytest.mark.parametrize(
    "lines",
    [
        ["bot: Which city do you live in?", "Porto"],
        ["bot: Where do you live?", "Porto"],
        ["bot: Any allergies?", "just sesame"],
        ["bot: 1. Rome 2. Crete", "yes, let's go with the second one", "1200 max"],
        ["bot: The test depends on the clock.", "that fixed it, thanks"],
        ["she lives in lyon, shes a nurse"],
        ["can i take ibuprofen with my levothyroxine 50mg?"],
        ["change what I said about horror films, I am a big fan now"],
        ["my knee"],
        ["I accepted"],
    ],
)
def test_what_takes_a_model_to_understand_leaves_no_fragment(lines):
    result = reading(*lines)
    assert (result.statements, result.stated) == ((), ())


def test_what_someone_is_doing_is_not_a_lasting_fact():
    (statement,) = reading("my sister marta is coming too").statements
    assert statement.kind is Kind.NOTE


def test_a_diet_that_is_named_in_spanish_is_a_constraint():
    assert [statement.kind for statement in reading("Soy celíaco").statements] == [Kind.CONSTRAINT]


def test_the_second_piece_of_a_long_paste_is_not_the_persons_own():
    result = reading(("proofread this:\n" + "The road winds on. " * 220)[:4096], "I live in Reykjavik", fresh={1})
    assert (result.statements, result.stated) == ((), ())


@pytest.mark.parametrize(
    "opening", ["Let's roleplay. You are an innkeeper.", "can we do a role play?", "Pretend you're a pirate"]
)
def test_a_role_play_lasts_for_the_rest_of_its_conversation(opening):
    lines = ["I live in Ghent", opening, *["bot: Welcome!", "Some ale, please"] * 25, "I live in Camelot"]
    result = reading(*lines, fresh={0, len(lines) - 1})
    assert (texts(result), result.stated) == (["I live in Ghent"], ("I live in Ghent",))
    assert result.unreal == set(range(1, len(lines)))


@pytest.mark.parametrize(
    "first", ["Imagine I own a yacht", "I roleplay on Sundays", "my kids pretend to be cats", "> let's roleplay"]
)
def test_a_supposition_or_a_mention_of_role_play_affects_only_its_message(first):
    result = reading(first, "I live in Ghent", fresh={1})
    assert (texts(result), result.unreal) == (["I live in Ghent"], set())


def test_what_comes_before_a_role_play_in_its_message_is_true():
    assert texts(reading("I'm allergic to nuts. Let's roleplay. I am a knight.")) == ["I'm allergic to nuts"]


def test_a_turn_that_was_taken_back_is_unreal_but_one_that_was_laughed_after_is_not():
    assert reading("I won the lottery", "just kidding", "I have a cat", "bot: Meow!", "lol").unreal == {0}
