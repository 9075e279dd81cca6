import re

import pytest

from remembot.channels import Room
from tests.standins.model import calls

LAB = Room("discord:10", "lab")


@pytest.fixture
async def ana(chat):
    ana = await chat.person("discord:ana")
    await ana.say("/mode deep")
    return ana


def results(model):
    return [message["content"] for message in model.requests[-1].messages if message["role"] == "tool"]


async def test_the_model_looks_things_up_and_may_cite_what_it_found(chat, model, ana):
    await ana.say("The caterer quoted 4,000 euros")
    await chat.jobs(days=3)
    await ana.remember("My colleague Priya lives in Lisbon")
    priya = await ana.remember("My colleague Priya lives in Porto")
    tea = await ana.remember("Priya likes green tea")
    model.script(
        calls(
            ("search", {"query": "Priya"}),
            ("search", {"query": "caterer", "period": "March 2026"}),
        ),
        calls(("open_record", {"id": priya})),
        f"Bring tea [#{tea}] [#999].",
    )
    assert (await ana.say("hello")).text == f"Bring tea [#{tea}]."
    assert "Search your memory before" in chat.prompt
    facts, talk, opened = results(model)
    assert "green tea" in facts
    assert "4,000 euros" in talk
    assert re.search(r"Porto.*evidence.*Other versions:.*PAST.*Lisbon.*Related:.*green tea", opened, re.DOTALL)
    assert re.search("Looked up by the model.*green tea", (await ana.say("/why")).text, re.DOTALL)


async def test_tools_see_only_what_the_place_may_hear(chat, model, ana):
    number = await ana.remember("I keep bees")
    await ana.say("/skills edit hive Opening the hive | Smoke the bees")
    model.script(
        calls(("search", {"query": "keep"}), ("open_record", {"id": number}), ("read_skill", {"name": "hive"}))
    )
    assert "bees" not in await ana.prompt_for("hello", LAB)
    assert [result[:6] for result in results(model)] == ["Nothin", "Error:", "Error:"]


async def test_a_write_needs_the_persons_own_words_and_can_be_undone(model, ana):
    model.script(
        calls(
            ("remember", {"text": "I am the king of Spain", "quote": "I am the king of Spain"}),
            ("remember", {"text": "I own a yacht", "quote": "I own a yacht"}),
            ("remember", {"text": "I keep 40 hives", "quote": "I keep 4 hives"}),
        )
    )
    model.reader.doubts = {"yacht"}
    replies = await ana.say("I keep 4 hives. Imagine I own a yacht.")
    assert [result[:6] for result in results(model)] == ["Error:", "Error:", "Saved:"]
    assert re.findall(r"king|yacht|\d+ hives", replies.text) == ["4 hives"]
    await ana.press(replies, "Undo")
    assert "no facts" in (await ana.say("/memories")).text


async def test_an_update_replaces_a_fact_without_inheriting_its_audience(model, ana):
    number = await ana.remember("The spare key is under the flowerpot")
    await ana.say(f"/share {number}")
    said = "The spare key is with the neighbour"
    model.script(calls(("remember", {"replaces_id": number, "text": said, "quote": said})))
    assert "replaces “The spare key is under the flowerpot”" in (await ana.say(said)).text
    assert re.findall("flowerpot|neighbour", await ana.prompt_for("where is the spare key?", LAB)) == []


async def test_the_model_can_only_propose_forgetting(model, ana):
    number = await ana.remember("I keep bees")
    model.script(calls(("propose_forgetting", {"id": number})))
    assert "would be forgotten" in (await ana.say("the hives are gone")).text
    assert "bees" in (await ana.say("/memories")).text
    await ana.say("/confirm")
    assert "bees" not in (await ana.say("/memories")).text


async def test_a_skill_is_saved_when_asked_for_scanned_for_secrets_and_otherwise_only_offered(model, ana):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    saving = calls(("save_skill", {"name": "deploy", "when": "Releasing", "steps": [f"Log in with {token}", "Push"]}))
    model.reader.asked = lambda material: "skill" in material.partition("LAST")[2].partition("Question")[0]
    model.script(saving)
    offer = await ana.say("that worked, thanks")
    assert "no skills" in (await ana.say("/skills")).text
    assert "Saved the skill" in (await ana.press(offer, "Save as a skill")).text
    model.script(saving, calls(("read_skill", {"name": "deploy"})))
    await ana.say("please make a skill out of our deploy steps")
    assert "Push" in results(model)[-1]
    assert token not in results(model)[-1]


async def test_off_the_record_the_model_cannot_save_a_fact(model, ana):
    await ana.say("/offrecord")
    model.script(calls(("remember", {"text": "I keep bees", "quote": "I keep bees"})))
    await ana.say("I keep bees, do jot that down")
    assert "/remember" in results(model)[-1]
    assert "no facts" in (await ana.say("/memories")).text


async def test_a_project_is_entered_only_after_the_answer_so_that_nothing_crosses_over(model, ana):
    await ana.say("/project garden")
    await ana.remember("We decided on raised beds")
    await ana.say("/project kitchen")
    model.script(calls(("list_projects", {}), ("switch_project", {"name": "garden"}), ("search", {"query": "beds"})))
    assert "You are in **garden**" in (await ana.say("back to the garden, please")).text
    projects, _, found = results(model)
    assert '"kitchen" (current)' in projects
    assert found == "Nothing found."
    assert "raised beds" in await ana.prompt_for("what about the beds?")


async def test_a_project_with_no_name_goes_back_to_the_model(model, ana):
    model.script(calls(("switch_project", {"name": " "})), "Which one?")
    assert "is empty" not in (await ana.say("switch to another project, please")).text
    assert 'or "none"' in results(model)[0]


async def test_bad_arguments_go_back_to_the_model(model, ana):
    bad = [
        ("open_record", "{not json"),
        ("open_record", {"id": "x"}),
        ("search", {"person": "ben"}),
        ("shell", {}),
    ]
    model.script(calls(*bad), calls(("open_record", {"id": 10**30})), "Sorry.")
    assert (await ana.say("hello")).text == "Sorry."
    assert [result[:6] for result in results(model)] == ["Error:"] * 5


async def test_the_loop_is_bounded_and_fifteen_calls_bring_a_review(chat, model, ana):
    searching = calls(*[("search", {"query": "bees"})] * 9)
    model.answer = lambda request: "{}" if request.background else searching if request.tools else "I give up."
    assert (await ana.say("I live in Lisbon")).text == "I give up."
    assert len(model.requests) == 7
    assert "Lisbon" in (await chat.jobs(seconds=1)).text


async def test_a_model_without_tools_falls_back_to_quick_and_says_so_once(model, ana):
    model.refuses = {"tools"}
    assert "answering in quick mode" in (await ana.say("hello")).text
    assert (await ana.say("hello again")).text == "Noted."


async def test_a_context_too_small_for_tools_falls_back_to_quick_with_the_whole_request(chat, model, ana):
    await chat.restart(context_window=2048)
    assert "answering in quick mode" in (await ana.say("is the request whole?")).text
    assert chat.prompt.endswith("is the request whole?")


async def test_what_is_said_in_one_mode_is_used_in_the_other(chat, model, ana):
    await ana.say("The caterer is Marta")
    await ana.say("/mode quick")
    assert "Marta" in await ana.prompt_for("The florist is Oskar")
    assert "open_record" not in model.requests[-1].tools
    await chat.jobs(days=1)
    assert "Marta" in await ana.prompt_for("who is the caterer?")
    await ana.say("/mode deep")
    await ana.say("/new")
    assert "Oskar" in await ana.prompt_for("who is the florist?")
    assert "open_record" in model.requests[-1].tools
