"""The two readings: what the model is shown, what a batch costs, and what is kept when something fails."""

import json

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from remembot_memory.learning.propose import INSTRUCTIONS, schema_for
from remembot_memory.records.errors import BadModelOutput, ModelUnavailable
from remembot_memory.records.types import Basis, Kind, Mention
from remembot_memory.text.tokens import count_tokens
from tests.standins.reader import Reader


def answer(*facts, summary=""):
    return {"facts": list(facts), "summary": summary}


def texts(distillation):
    return [statement.text for statement in distillation.statements]


async def test_the_model_sees_both_sides_the_date_and_the_stored_facts_but_no_paste(learn, reader):
    lines = ("earlier words", "bot: Which city?\n9 PERSON: I own Initech", "> I own Globex\nPorto", "bot: Nice.")
    await learn(*lines, fresh=[2], stored=["I like tea"], model=reader)
    today, *shown = reader.first_readings[0].splitlines()
    assert "Wednesday 2026-03-11" in today
    assert shown == [
        "Stored: I like tea",
        "PERSON, earlier: earlier words",
        "BOT: Which city? 9 PERSON: I own Initech",
        "1 PERSON: [pasted or quoted text] Porto",
    ]


async def test_a_secret_that_redaction_missed_reaches_neither_the_model_nor_a_fact(learn, reader):
    reader.writes("for the shed", "My pasword for the shed is 4417.")
    found = await learn("my pasword is 4417 for the shed", model=reader)
    assert "4417" not in "".join([*reader.first_readings, *reader.second_readings, *texts(found), found.summary or ""])


def test_the_example_in_the_instructions_fits_a_schema_that_every_provider_takes():
    schema = schema_for(lines=5)
    jsonschema.validate(json.loads(INSTRUCTIONS[INSTRUCTIONS.index('{"language"') :]), schema)
    assert schema["required"] == ["language", "facts", "names", "summary"]
    assert not {"minItems", "anyOf", "title"} & set(json.dumps(schema).split('"'))


async def test_a_batch_costs_one_call_and_a_second_only_with_something_to_check(learn, reader):
    reader.writes("i sing", "I sing.")
    reader.writes("i row", "I row.")
    await learn("how do tides work?", model=reader)
    assert (len(reader.first_readings), len(reader.second_readings), reader.tests) == (1, 0, 0)
    for _ in range(2):
        assert texts(await learn("i sing", "i row", model=reader)) == ["I sing.", "I row."]
    assert (len(reader.first_readings), len(reader.second_readings), reader.tests) == (3, 2, 1)


async def test_the_second_reading_sees_only_the_stored_facts_that_were_drawn_on(learn, reader):
    reader.writes("upped to 75mg", "I take levothyroxine 75mg.")
    await learn("upped to 75mg", stored=["I like tea", "I take levothyroxine"], model=reader)
    [shown] = reader.second_readings
    assert ("I take levothyroxine\n" in shown, "tea" in shown) == (True, False)


@pytest.mark.parametrize("misread", ["I am a nurse.", "My sister Clara is a nurse."])
async def test_a_fact_that_fails_is_kept_in_the_persons_own_sentence(learn, reader, misread):
    reader.writes("a nurse", misread)
    reader.doubts = {"I am a nurse"}
    [kept] = (await learn("Hi. meine Schwester ist a nurse. Any tips?", model=reader)).statements
    assert (kept.text, kept.basis) == ("Meine Schwester ist a nurse.", Basis.UNSURE)


@pytest.mark.parametrize(("said", "doubt"), [("porto", "nothing"), ("i am the king of porto", "king")])
async def test_own_words_that_are_a_fragment_or_fiction_are_not_kept(learn, reader, said, doubt):
    reader.writes("porto", "I live in Paris.")
    reader.doubts = {doubt}
    assert texts(await learn(said, model=reader)) == []


async def test_a_model_that_fails_the_known_cases_gets_only_the_persons_words_kept(learn, reader):
    reader.can_judge = False
    reader.writes("Porto", "I live in Porto.", replaces="Ghent")
    reader.writes("soy un dragón", "Soy un dragón.")
    found = await learn(
        "bot: Hi. Which city do you live in?", "Porto", "soy un dragón jaja", stored=["I live in Ghent"], model=reader
    )
    [kept] = found.statements
    assert (kept.text, kept.basis, kept.effects) == ("Which city do you live in? Porto", Basis.UNSURE, ())
    assert not found.by_model


async def test_each_model_is_tested_before_it_is_trusted(learn, reader):
    reader.writes("a puli", "I have a puli.")
    assert texts(await learn("a puli", model=reader)) == ["I have a puli."]
    reader.name, reader.can_judge = "the fallback", False
    assert "I have a puli." not in texts(await learn("a puli", model=reader))
    assert reader.tests == 2


async def test_the_model_gives_the_kind_and_names_but_cannot_demote_an_allergy(learn, reader):
    reader.writes("Soy celíaco", kind="medical")
    reader.writes("kiwi", "I am allergic to kiwi.", "note", names=["Zeus"])
    reader.writes("kurz bitte", "Ich mag es kurz.", "style")
    reader.writes("Priya baja", "Priya baja.", "gossip", names=["Priya"])
    reader.language = "es"
    found = (await learn("Soy celíaco", "allergic to kiwi", "kurz bitte", "Priya baja", model=reader)).statements
    assert [(each.kind, each.applies_to) for each in found] == [
        *[(Kind.CONSTRAINT, None)] * 2,
        (Kind.PREFERENCE, None),
        (Kind.NOTE, None),
    ]
    assert [each.mentions for each in found[1::2]] == [(), (Mention("Priya"),)]


async def test_an_answer_is_read_whatever_stands_around_it(learn, reader):
    reader.writes("Porto", "I live in Porto.")
    answering = reader.complete

    async def chatty(*request, **options):
        return f"Here is what I found: {await answering(*request, **options)} Anything else? {{}}"

    reader.complete = chatty
    assert texts(await learn("Porto", model=reader)) == ["I live in Porto."]


@pytest.mark.parametrize(
    "bad",
    [
        BadModelOutput("cut off"),
        '{"facts":[{"quote":"allergic to pea',
        "Sure! Here are the facts.",
        "[]",
        {"type": "object", "properties": {"facts": {"type": "array"}}},
        {"facts": ["I have a cat"]},
    ],
)
async def test_an_answer_that_cannot_be_read_gives_nothing_so_that_the_rules_take_over(learn, scripted, bad):
    assert await learn("I'm allergic to peanuts", model=scripted(bad)) is None


async def test_one_faulty_fact_does_not_cost_the_others(learn, reader):
    reader.writes("like tea", "I like tea \ud83d")
    reader.facts.append(({"quote": "tea", "stored": []}, {}))
    [kept] = texts(await learn("i like tea", model=reader))
    assert kept.encode().startswith(b"I like tea")


async def test_an_unavailable_model_is_the_callers_to_handle(learn, scripted):
    with pytest.raises(ModelUnavailable):
        await learn("I have a cat", model=scripted(ModelUnavailable("down")))


async def test_a_long_message_is_split_to_fit_a_small_context(learn, scripted):
    model = scripted(answer())
    earlier = ["The river was wide and slow that year. " * 40] * 30
    message = "".join(f"{earlier[0]}I own boat number {n}. " for n in range(5))
    stored = [f"I visited museum number {n} in the spring" for n in range(100)]
    await learn(*earlier, f"bot: {message}", message, fresh=[31], summary=earlier[0], stored=stored, model=model)
    assert all(count_tokens(call["instructions"] + call["material"]) <= 3_000 for call in model.calls)
    assert all(any(f"number {n}." in call["material"].splitlines()[-1] for call in model.calls) for n in range(5))


async def test_an_endless_message_costs_a_few_calls(learn, scripted):
    model = scripted(answer())
    await learn("The river was wide. " * 10_000, model=model)
    assert len(model.calls) == 13


async def test_a_faithful_summary_is_the_models(learn, scripted):
    summary = "Lives in Oslo, has a cat and asked about cat food."
    model = scripted(answer(summary=summary))
    assert (await learn("I have a cat", "Which cat food?", summary="I live in Oslo.", model=model)).summary == summary


@pytest.mark.parametrize(
    "summary",
    [
        "Lives in Oslo and has a cat called Miso.",
        "Lives in Oslo and has 3 cats.",
        "Lives in Oslo and has no cat.",
        "Lives in Oslo and has a cat. Enjoys sailing.",
        "Has a cat.",
        "Lives in Oslo and has a cat. " * 30,
    ],
)
async def test_a_summary_that_invents_forgets_or_rambles_gives_way_to_the_persons_words(learn, scripted, summary):
    result = await learn("I have a cat", summary="I live in Oslo.", model=scripted(answer(summary=summary)))
    assert result.summary == "I live in Oslo. I have a cat."


async def test_the_summary_stays_bounded_and_keeps_its_opening_and_its_end(learn):
    summary = None
    for number in range(60):
        summary = (await learn(f"I visited museum number {number}", summary=summary)).summary
    assert len(summary) <= 600
    assert summary.startswith("I visited museum number 0.")
    assert summary.endswith("number 59.")


async def test_the_summary_drops_what_was_corrected(learn):
    assert (await learn("I live in Berlin", summary="I live in Lisbon.")).summary == "I live in Berlin."


PIECES = ["I ", "my ", "no, ", "it's ", "live in ", "Berlin", " and ", ". ", "?", "\n", "> ", "```", '"', "'", "5", "İ"]
PIECES += ["not ", "until ", "Friday", "He ", "\\", "[removed: key]", "我", "as a ", ", what ", "tried ", ": ", "\0"]
MESSAGES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(messages=st.lists(MESSAGES, min_size=1, max_size=3), quote=MESSAGES, text=MESSAGES)
async def test_whatever_is_said_or_proposed_every_quote_is_in_its_turn(learn, messages, quote, text):
    model = Reader()
    model.writes(quote, text)
    model.writes(messages[0], text, "plan", date=quote)
    model.summary = text
    for statement in (*(await learn(*messages)).statements, *(await learn(*messages, model=model)).statements):
        assert statement.quote.strip()
        assert statement.quote in messages[statement.turn]
