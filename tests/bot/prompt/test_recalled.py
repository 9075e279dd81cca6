"""What a prompt is given of the search hits, and what it is spared."""

import re
from datetime import UTC, datetime

import pytest

from remembot.prompt.gather import SEARCHED
from remembot.prompt.packing import RECALLED_TEXT_TOKENS, pack
from remembot_memory.records.queries import Hit
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.records.types import Fact, Turn
from tests.standins.model import calls

AT = datetime(2026, 3, 1, tzinfo=UTC)


def turn(id_, text, score=10.0):
    return Hit(Turn(id=id_, owner=1, text=text, at=AT, conversation=1), {"words": score})


def fact(id_, text, cites=(), score=10.0):
    return Hit(Fact(id=id_, owner=1, text=text, at=AT, turns=cites), {"words": score})


def packed(*hits, asked="anything", **options):
    return [piece.hit.id for piece in pack(hits, asked, **options).pieces]


def recalled(prompt):
    return "".join(re.findall(r"<recalled>.*</recalled>", prompt, re.DOTALL))


@pytest.fixture
async def ana(chat):
    chat.model.scripts_background = False
    return await chat.person("telegram:7", "Ana")


@pytest.mark.parametrize("turn_score", [5.0, 15.0])
def test_a_turn_is_left_out_if_its_fact_says_the_same(turn_score):
    said = turn(1, "so my sister Anna lives in Oslo now", turn_score)
    assert packed(said, fact(2, "My sister Anna lives in Oslo", (1,))) == [2]


def test_a_turn_is_left_out_if_the_hot_cache_has_its_fact():
    hot = fact(2, "My sister Anna lives in Oslo", (1,))
    assert packed(hot, turn(1, "my sister Anna lives in Oslo"), shown=[hot.record]) == []


@pytest.mark.parametrize("more", ["with Bjorn", "at number 12"])
def test_a_turn_that_says_more_than_its_fact_is_shown_too(more):
    said = turn(1, f"My younger sister Anna lives in central Oslo {more}")
    assert packed(fact(2, "My younger sister Anna lives in central Oslo", (1,)), said) == [2, 1]


def test_two_facts_from_one_message_are_both_shown():
    assert packed(fact(2, "I live in Porto", (1,)), fact(3, "I have a cat", (1,), score=6)) == [2, 3]


def test_several_short_hits_are_taken_before_a_long_one_that_scores_a_little_more():
    long = turn(1, "I talked about music for a while. " * 10, score=10.5)
    short = [fact(number, f"I play the {name}") for number, name in enumerate(["oboe", "harp", "viola"], 2)]
    assert packed(long, *short, tokens=100) == [2, 3, 4]


def test_the_budget_holds_however_many_hits_there_are():
    pieces = pack(
        [turn(n, f"Parcel {n} went to the depot by the river on a wet day") for n in range(200)], "parcel"
    ).pieces
    assert 0.9 * RECALLED_TEXT_TOKENS < sum(piece.tokens for piece in pieces) <= RECALLED_TEXT_TOKENS


def test_a_long_turn_is_cut_to_the_part_that_matters():
    filler = "The weather stayed grey and nothing much went on. " * 60
    [piece] = pack([turn(1, f"{filler}The boiler code is 7741. {filler}")], "what is the boiler code?").pieces
    assert "The boiler code is 7741." in piece.text
    assert len(piece.text) < len(filler)


def test_only_the_best_hits_count_as_used():
    items = tuple(TraceItem(id_, Use.RECALLED, {"words": id_}) for id_ in range(1, 31))
    assert Trace(items=items, model=None).used == set(range(21, 31))


async def test_a_short_answer_comes_with_its_question(chat, ana):
    chat.model.script("Lovely! What's the name?", "Sweet.")
    await ana.say("we picked up a cat from the shelter")
    await ana.say("Bolacha")
    chat.clock.advance(days=2)
    shown = recalled(await ana.prompt_for("What's my cat called?"))
    assert '"Bolacha"\n  in answer to: "Lovely! What\'s the name?"' in shown


async def test_a_burst_of_short_messages_comes_as_one_line(chat, ana):
    log = chat.app.services.view(ana.who).log
    for text in ("so about the holiday", "we booked it", "Albania!!", "in June"):
        await log.add(text, learn=False)
    chat.clock.advance(days=2)
    shown = recalled(await ana.prompt_for("where am I going on holiday?"))
    assert r'"so about the holiday\nwe booked it\nAlbania!!\nin June"' in shown
    assert shown.count("[#") == 1


async def test_forgetting_one_message_of_a_burst_takes_the_reply_that_was_shown_it(chat, ana):
    log = chat.app.services.view(ana.who).log
    turns = [await log.add(text, learn=False) for text in ("so about the holiday", "Albania!!")]
    chat.clock.advance(days=2)
    chat.model.script("Somewhere on the Adriatic.")
    await ana.say("where am I going on holiday?")
    await ana.forget(f"#{turns[1].id}")
    assert "Adriatic" not in (await ana.say("/recall Adriatic")).text.replace("“Adriatic”", "")


async def test_a_list_question_brings_more_than_ten_things(chat, ana):
    log = chat.app.services.view(ana.who).log
    places = "Spain Peru Japan Kenya Norway Chile Nepal Ghana Fiji Cuba Laos Oman Mali Iran".split()  # noqa: SIM905
    for place in places:
        await log.add(f"I visited {place} that year", learn=False)
        chat.clock.advance(days=1)
    await chat.settle()
    shown = recalled(await ana.prompt_for("Which countries have I visited?"))
    assert [place for place in places if place not in shown] == []


@pytest.mark.parametrize(
    ("asked", "wanted"),
    [
        ("What's coming up this week?", {"dentist", "bins", "Madrid"}),
        ("anything on tomorrow?", {"dentist"}),
        ("what do I have planned next week?", {"passport", "bins"}),
        ("is there anything on Friday?", {"Madrid"}),
        ("what's coming up in the next 90 days?", {"dentist", "passport", "bins", "Madrid", "Oslo"}),
    ],
)
async def test_what_is_coming_up_goes_by_the_dates_of_plans_and_reminders(notebook, asked, wanted):
    notebook.clock.now = datetime(2026, 3, 2, 9, tzinfo=UTC)  # A Monday.
    ana = await notebook.person("telegram:7")
    await ana.say("/settings timezone UTC")
    for when in ("tomorrow at 10 to see the dentist", "on 10 March at 9 to renew the passport"):
        await ana.say(f"/remind {when}")
    await ana.say("/remind every Thursday at 19:00 to put the bins out")
    for plan in ("I am going to Madrid on Friday", "I am going to Oslo on April 20"):
        await ana.remember(plan)
    answer = (await ana.say(asked)).text
    assert {word for word in ("dentist", "passport", "bins", "Madrid", "Oslo") if word in answer} == wanted


async def test_a_reminder_that_was_set_off_the_record_reaches_no_stored_answer(chat, ana):
    await ana.say("/settings timezone UTC")
    await ana.say("/offrecord")
    await ana.say("/remind tomorrow at 10 to see the oncologist")
    chat.clock.advance(hours=3)
    await ana.say("/new")
    for asked in ("what's coming up tomorrow?", "whom do I see?"):
        assert "oncologist" not in await ana.prompt_for(asked)


async def test_in_deep_mode_one_call_searches_several_phrasings(chat, ana):
    for text in ("I practise the violin on Sundays", "My kayak is in the shed"):
        await chat.app.services.view(ana.who).log.add(text, learn=False)
    chat.clock.advance(days=2)
    await ana.say("/mode deep")
    chat.model.script(calls(("search", {"query": "violin", "also": ["kayak", "violin"]})), "Two things.")
    await ana.say("hello")
    result = chat.model.requests[-1].messages[-1]["content"]
    assert (result.count("violin"), result.count("kayak")) == (1, 1)


async def test_a_statement_brings_fewer_hits_than_a_question(chat, ana):
    for number in range(30):
        await chat.app.services.view(ana.who).log.add(f"I took the kayak out on lake {number}", learn=False)
        chat.clock.advance(days=0.5)
    await chat.settle()
    counts = []
    for said in ("When did I take the kayak out?", "I took the kayak out"):
        counts.append(recalled(await ana.prompt_for(said)).count("[#"))
        await ana.say("/new")
    assert counts[0] > SEARCHED >= counts[1] > 0


@pytest.mark.parametrize(
    ("filler", "told", "asked"),
    [
        ("昨天天气很好，我们去公园散步，然后吃了午饭，", "门的密码是7741。", "门的密码是什么"),
        ("вчера мы долго гуляли по парку и потом обедали, ", "код от ворот 7741.", "какой код от ворот?"),
    ],
)
def test_one_endless_sentence_in_another_script_keeps_the_part_that_matters(filler, told, asked):
    [piece] = pack([turn(1, filler * 30 + told)], asked).pieces
    assert "7741" in piece.text


def test_the_budget_holds_about_as_many_russian_messages_as_english_ones():
    english, russian = (
        len(packed(*[turn(number, f"{text} {number}") for number in range(200)]))
        for text in ("Yesterday we walked in the park with the dog", "Вчера мы гуляли в парке с собакой")
    )
    assert russian > 0.7 * english


async def test_a_long_reply_is_still_shown_beside_the_short_answer_to_its_last_question(chat, ana):
    steps = "Whisk the dry things, fold in the wet ones, and rest the batter for twenty minutes. " * 3
    chat.model.script(f"Pancakes take 240 g flour. {steps}Would you like ideas for toppings?", "Enjoy!")
    await ana.say("give me a pancake recipe")
    await ana.say("only lemon")
    await chat.jobs(days=2)
    assert "240 g flour" in await ana.prompt_for("how much flour was in that pancake recipe?")


async def test_two_reminders_with_the_same_words_are_both_shown(chat, ana):
    for said in (
        "/settings timezone UTC",
        "/remind in 2 days to see the physio",
        "/remind in 4 days to see the physio",
    ):
        await ana.say(said)
    chat.clock.advance(hours=5)
    assert recalled(await ana.prompt_for("what's coming up?")).count("see the physio") == 2


async def test_with_no_model_all_that_is_coming_up_is_listed_soonest_first(notebook):
    ana = await notebook.person("telegram:7")
    await ana.say("/settings timezone UTC")
    for days in (3, 1, 5, 2, 4):
        await ana.say(f"/remind in {days} days to water plant{days}")
    assert re.findall(r"plant(\d)", (await ana.say("what's coming up?")).text) == list("12345")


async def test_a_question_that_was_asked_before_makes_nothing_around_it_relevant(notebook):
    ana = await notebook.person("telegram:7")
    for said in ("I bought 3 tyres in Leeds yesterday", "My brother Tom started at Siemens", "What is my blood type?"):
        await ana.say(said)
    await notebook.jobs(days=2)
    for asked in ("What is my blood type?", "/forget my blood group"):
        assert not re.search("tyres|Siemens", (await ana.say(asked)).text)
