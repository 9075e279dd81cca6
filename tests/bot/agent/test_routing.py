import asyncio

import pytest

from remembot.state.access import AccessLevel
from tests.chat import Chat
from tests.standins.model import Fault, ModelStandIn

SURVIVABLE = {Fault.CUT_OFF, Fault.NO_USAGE, Fault.THINKS}
ANSWER = "The first provider's whole answer."


@pytest.fixture
async def spare():
    async with ModelStandIn(model="spare") as spare:
        spare.answer = lambda request: "{}" if request.background else "The spare answers."
        yield spare


@pytest.fixture
async def chat(location, clock, model, spare):
    model.answer = lambda request: "{}" if request.background else ANSWER
    providers = {
        "first": {"base_url": model.url, "api_key": model.key, "model": "strong", "cheap_model": "cheap"},
        "second": {"base_url": spare.url, "api_key": spare.key, "model": "spare"},
    }
    async with Chat(location, clock, providers=providers, embedder="none") as chat:
        yield chat


@pytest.mark.parametrize("mode", ["quick", "deep"])
@pytest.mark.parametrize(
    "fault", sorted(set(Fault) - SURVIVABLE, key=lambda fault: fault.name), ids=lambda fault: fault.name
)
async def test_a_failing_provider_is_passed_over_with_no_doubled_reply_and_no_lost_context(
    chat, model, spare, fault, mode
):
    if fault in (Fault.TIMEOUT, Fault.STALLS):
        await chat.restart(model_timeout=1)
    ana = await chat.person("telegram:ana")
    await ana.say(f"/mode {mode}")
    await ana.say("The caterer is Marta")
    model.script(fault)
    assert [sent.text for sent in await ana.say("who is the caterer?")] == ["The spare answers."]
    assert "Marta" in spare.requests[-1].text


@pytest.mark.parametrize(
    ("fault", "expected"), [(Fault.THINKS, ANSWER), (Fault.NO_USAGE, ANSWER), (Fault.CUT_OFF, "ran out of room")]
)
async def test_an_odd_answer_is_still_used(chat, model, spare, fault, expected):
    ana = await chat.person("telegram:ana")
    model.script(fault)
    [answer] = await ana.say("hello")
    assert expected in answer.text
    assert "think" not in answer.text + "".join(draft.text for draft in chat.channels["telegram"].drafts)
    assert spare.requests == []


async def test_a_failed_provider_cools_down_and_is_then_tried_again(chat, clock, model):
    ana = await chat.person("telegram:ana")
    model.script(Fault.SERVER_ERROR)
    assert [(await ana.say("hello")).text for _ in range(2)] == ["The spare answers."] * 2
    clock.advance(hours=1)
    assert (await ana.say("hello")).text == ANSWER


async def test_near_its_budget_the_bot_browns_out_fails_over_and_becomes_the_notebook(chat, model, spare):
    await chat.restart(daily_tokens=60_000)
    await chat.app.services.access.grant("telegram:op", AccessLevel.OPERATOR)
    model.answer = spare.answer = lambda request: "{}" if request.background else "word " * 1200
    ana = await chat.person("telegram:ana")
    await ana.say("/mode deep")
    while "notebook" not in (await ana.say("I live in Lisbon")).text:
        assert len(chat.sent) < 200
    assert list(dict.fromkeys(request.body["model"] for request in model.requests)) == ["strong", "cheap"]
    assert spare.requests
    assert max(model.spent, spare.spent) <= 60_000
    assert len([sent for sent in chat.sent if sent.account == "telegram:op" and "used up" in sent.text]) == 2

    await chat.restart()
    assert "budget for the language model is used up" in (await ana.say("hello")).text
    assert await chat.jobs(hours=1) == []
    assert "Lisbon" in (await chat.jobs(hours=12)).text


async def test_fifty_messages_at_once_never_overspend(chat, model, spare):
    await chat.restart(daily_tokens=12_000)
    model.answer = spare.answer = lambda _: "word " * 1600
    people = [await chat.person(f"telegram:p{number}") for number in range(50)]
    before = len(chat.sent)
    await asyncio.gather(*(chat.deliver(person.event("hello")) for person in people))
    assert sorted(sent.account for sent in chat.sent[before:]) == sorted(person.account for person in people)
    assert 0 < model.spent <= 12_000
    assert 0 < spare.spent <= 12_000


async def test_one_person_cannot_use_up_anothers_budget(chat, model):
    await chat.restart(person_daily_tokens=4_000)
    model.answer = lambda _: "word " * 1600
    ana, ben = await chat.person("telegram:ana"), await chat.person("telegram:ben")
    await ana.say("hello")
    assert "Your budget for today is used up" in (await ana.say("hello")).text
    assert "notebook" not in (await ben.say("hello")).text


async def test_status_shows_a_person_their_own_and_the_operator_more(chat, model):
    ana = await chat.person("telegram:ana")
    await ana.remember("I am allergic to peanuts")
    await ana.say("hello")
    status = (await ana.say("/status")).text
    for expected in (
        "2 messages",
        "**Facts:** 1",
        "**Facts for every answer:** 1,",
        "cheap",
        f"{model.spent} of 500,000 tokens",
    ):
        assert expected in status
    assert "Database" not in status
    await chat.app.services.access.grant(ana.account, AccessLevel.OPERATOR)
    status = (await ana.say("/status")).text
    assert "1 person" in status
    assert "making new memories searchable (1 task)" in status
