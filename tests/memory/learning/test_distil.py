import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from remembot_memory.records.errors import BadModelOutput, ModelUnavailable
from remembot_memory.records.types import Kind, Mention
from remembot_memory.text.tokens import count_tokens

BEYOND_THE_RULES = "Priya handles the budget section"


def fact(quote, text=None, **labels):
    return {
        "quote": quote,
        "text": text or quote,
        "kind": "note",
        "importance": 5,
        "applies_to": "",
        "names": [],
    } | labels


def answer(*facts, summary=""):
    return {"facts": list(facts), "summary": summary}


def texts(distillation):
    return [statement.text for statement in distillation.statements]


async def test_one_call_adds_what_the_rules_miss_with_its_labels(learn, scripted):
    reply = answer(fact(BEYOND_THE_RULES, kind="convention", importance=7, names=[{"name": "Priya", "type": "person"}]))
    model = scripted(reply)
    result = await learn("I live in Oslo", f"{BEYOND_THE_RULES}.", model=model)

    (call,) = model.calls
    jsonschema.validate(reply, call["schema"])
    assert call["person"] == 7
    assert texts(result) == ["I live in Oslo", BEYOND_THE_RULES]
    added = result.statements[1]
    assert (added.kind, added.importance, added.mentions) == (Kind.CONVENTION, 7, (Mention("Priya", "person"),))


async def test_small_talk_and_questions_cost_no_call(learn, scripted):
    model = scripted(answer())
    result = await learn("hi there!", "bot: Hello!", "how do tides work?", "thanks, that helps", model=model)
    assert (model.calls, result.statements, result.summary) == ([], (), "Asked: how do tides work?")


async def test_the_model_is_shown_neither_the_bots_words_nor_pasted_text(learn, scripted):
    model = scripted(answer())
    await learn("bot: You climbed Kilimanjaro", "> I own Globex\nI have a cat", model=model)
    assert model.calls[0]["material"] == "PERSON: I have a cat"


@pytest.mark.parametrize(
    ("message", "quote"),
    [
        ("bot: You climbed Kilimanjaro", "You climbed Kilimanjaro"),
        ("hello", "I own a yacht"),
        ("Am I allergic to nuts?", "allergic to nuts"),
        ("If I lived in Tokyo I would be happy", "I lived in Tokyo"),
        ("Si fuera rica viviría en Bali", "viviría en Bali"),
        ("I am Batman lol", "I am Batman"),
        ("> I live in Rome", "I live in Rome"),
    ],
)
async def test_a_fact_whose_quote_the_person_did_not_state_is_dropped(learn, scripted, message, quote):
    assert texts(await learn(message, "I have a cat", model=scripted(answer(fact(quote))))) == ["I have a cat"]


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        (BEYOND_THE_RULES, BEYOND_THE_RULES, "Marco handles the budget section"),
        (BEYOND_THE_RULES, BEYOND_THE_RULES, "I love sailing"),
        ("Rent went up to 900 euros", "Rent went up to 900 euros", "Rent went up to 950 euros"),
        ("Fleisch esse ich nicht", "Fleisch esse ich", "Fleisch esse ich"),
        ("Fleisch esse ich nicht", "Fleisch esse ich nicht", "I do not eat meat"),
    ],
)
async def test_a_fact_that_strays_is_stored_as_the_persons_own_clause(learn, scripted, said, quote, text):
    assert texts(await learn(said, model=scripted(answer(fact(quote, text))))) == [said]


async def test_a_quote_that_spans_two_facts_is_cut_in_two(learn, scripted):
    message = "I live in Oslo and my son plays the oboe"
    result = await learn(message, model=scripted(answer(fact(message))))
    assert [statement.quote for statement in result.statements] == ["I live in Oslo", "my son plays the oboe"]


async def test_a_model_can_neither_demote_a_constraint_nor_spread_a_preference(learn, scripted):
    model = scripted(
        answer(
            fact("I'm allergic to kiwi", importance=1, names=[{"name": "Zeus", "type": "pet"}]),
            fact("I prefer coin trading", kind="constraint", importance=99),
        )
    )
    allergy, preference = (await learn("I'm allergic to kiwi", "I prefer coin trading", model=model)).statements
    assert (allergy.kind, allergy.importance, allergy.mentions) == (Kind.CONSTRAINT, 9, ())
    assert (preference.kind, preference.importance, preference.applies_to) == (Kind.PREFERENCE, 8, "coin trading")


BAD_ANSWERS = [
    BadModelOutput("cut off"),
    '{"facts":[{"quote":"allergic to pea',
    "Sure! Here are the facts.",
    "[]",
    {"type": "object", "properties": {"facts": {"type": "array"}}},
    {"facts": [{"quote": "string", "text": "string"}], "summary": "string"},
    {"facts": ["I have a cat"]},
]


@pytest.mark.parametrize("bad", BAD_ANSWERS)
async def test_a_bad_answer_is_retried(learn, scripted, bad):
    assert texts(await learn(BEYOND_THE_RULES, model=scripted(bad, answer(fact(BEYOND_THE_RULES))))) == [
        BEYOND_THE_RULES
    ]


@pytest.mark.parametrize("bad", BAD_ANSWERS)
async def test_after_two_bad_answers_the_rules_stand(learn, scripted, bad):
    model = scripted(bad)
    assert await learn("I'm allergic to peanuts", model=model) == await learn("I'm allergic to peanuts")
    assert len(model.calls) == 2


async def test_an_unavailable_model_is_the_callers_to_handle(learn, scripted):
    with pytest.raises(ModelUnavailable):
        await learn("I have a cat", model=scripted(ModelUnavailable("down")))


async def test_long_input_is_split_to_fit_a_small_context_and_none_of_it_is_lost(learn, scripted):
    model = scripted(answer())
    messages = ["The river was wide and slow that year. " * 40 + f"I own boat number {n}." for n in range(10)]
    result = await learn(*messages, summary="Talked about rivers. " * 28, model=model)

    assert len(result.statements) == 10
    assert len(model.calls) > 1
    for call in model.calls:
        assert count_tokens(call["instructions"] + call["material"]) + call["max_tokens"] <= 4096
    assert all(any(f"boat number {n}." in call["material"] for call in model.calls) for n in range(10))


async def test_endless_input_costs_a_few_calls_that_still_see_every_message(learn, scripted):
    model = scripted(answer())
    await learn(*(f"I own boat number {n}. " + "The river was wide. " * 400 for n in range(10)), model=model)
    assert len(model.calls) <= 4
    assert all(any(f"boat number {n}." in call["material"] for call in model.calls) for n in range(10))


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
async def test_whatever_is_said_or_proposed_every_quote_is_in_its_turn(learn, scripted, messages, quote, text):
    model = scripted(answer(fact(quote, text), fact(messages[0], text), summary=text))
    for statement in (await learn(*messages, model=model)).statements:
        assert statement.quote.strip()
        assert statement.quote in messages[statement.turn]
