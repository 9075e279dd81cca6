import json
import re
from dataclasses import replace

import pytest

from remembot.channels import Room

LAB = Room("discord:10", "lab")


@pytest.fixture
async def ana(chat):
    return await chat.person("discord:ana")


def line_with(words, prompt):
    return next(line for line in prompt.splitlines() if line.startswith("[#") and words in line)


@pytest.mark.parametrize("question", ["where do things stand?", "draft a pull request description"])
async def test_three_conversations_later_the_prompt_has_the_decision_its_reason_and_its_history(chat, ana, question):
    await ana.say("/project RSVP")
    ana.who = replace(ana.who, link="https://discord.example/m/1")
    for conversation in (
        ["We decided to use Redis for the RSVP store because it is fast", "I finished the RSVP form"],
        ["We tried polling for the guest list but it didn't work because of rate limits"],
        [
            "We decided to use Postgres for the RSVP store instead because we need "
            "transactions\n```\nERR lost update\n```",
            "I finished the reminder emails",
        ],
    ):
        for message in conversation:
            await ana.say(message)
        await chat.jobs(days=1)
    await chat.restart()

    prompt = await ana.prompt_for(question)
    current = line_with("Postgres for the RSVP store", prompt)
    assert "because we need transactions" in current
    assert "PAST" not in current
    assert re.search(r'evidence \(message\).* https://discord.example/m/1\n  evidence \(output\): "ERR lost', prompt)
    assert "PAST" in line_with("Redis", prompt)
    assert "failure" in line_with("polling", prompt)
    assert "PAST" not in line_with("reminder emails", prompt)
    assert "PAST: an earlier state" in line_with("RSVP form", prompt)


@pytest.mark.parametrize("embedder", ["minilm", "none"])
async def test_recall_follows_one_hop_and_shows_it_in_the_score(chat, ana, embedder):
    await chat.restart(embedder=embedder)
    await ana.say("My sister's dog is called Rex")
    await chat.jobs(hours=1)
    await ana.remember("Rex needs grain-free food")
    assert "grain-free" in await ana.prompt_for("what does my sister's dog eat?")
    assert re.search(r"grain-free.*\n↳ .*link \d", (await ana.say("/why numbers")).text)


async def test_the_graph_shows_a_neighbourhood_under_the_same_audience_and_forgetting(ana):
    await ana.remember("My colleague Priya works at Siemens")
    await ana.remember("Siemens is moving to Munich")
    shown = (await ana.say("/graph priya")).text
    assert "**Priya** (person" in shown
    assert "Connected to Siemens" in shown
    assert "Munich" in shown
    assert "Post here" not in (await ana.say("/graph Priya", LAB)).buttons
    await ana.forget("Priya")
    assert "Priya" not in (await ana.say("/graph")).text + (await ana.say("/graph Siemens")).text


async def test_two_things_with_one_name_stay_two(ana):
    for fact in ("My dog Sam is afraid of thunder", "My colleague Sam reviews my code", "My brother Sam plays chess"):
        await ana.remember(fact)
    assert len(set(re.findall(r"@\d+", (await ana.say("/graph Sam")).text))) == 3
    assert "Say which by its number" in (await ana.say("/graph merge Sam into Sam")).text


async def test_two_entities_can_be_merged_and_parted_again(ana):
    await ana.remember("My colleague Robert leads the audit")
    await ana.remember("Bob likes green tea")
    assert "also called Bob" in (await ana.say("/graph merge Bob into Robert")).text
    assert "green tea" in (await ana.say("/graph Robert")).text
    assert "green tea" in await ana.prompt_for("what should I bring the person who leads the audit?")
    await ana.say("/undo")
    assert "green tea" not in (await ana.say("/graph Robert")).text


async def test_one_fact_shows_its_quotes_links_and_history(chat, ana):
    ana.who = replace(ana.who, link="https://discord.example/m/1")
    await ana.remember("I live in Lisbon")
    await ana.say("Big news: I moved to Berlin")
    number = (await chat.settle()).text.partition("`#")[2].partition("`")[0]
    shown = (await ana.say(f"/memories {number}")).text
    assert "“I moved to Berlin” (message, 2026-03-02) https://discord.example/m/1" in shown
    assert re.search("Past: .*Lisbon", shown)


async def test_a_projects_memories_stay_in_it_except_those_about_the_person(chat, ana):
    await ana.remember("My bicycle is green")
    await ana.say("/project Wedding")
    await ana.say("We decided on the old mill as the venue. I am allergic to peanuts.")
    notice = (await chat.settle()).text
    assert "global" in next(line for line in notice.splitlines() if "peanuts" in line)
    assert "global" not in next(line for line in notice.splitlines() if "mill" in line)
    assert "bicycle" in await ana.prompt_for("what colour is my bicycle?")
    for elsewhere in ("Thesis", "none"):
        await ana.say(f"/project {elsewhere}")
        prompt = await ana.prompt_for("which venue did we decide on?")
        assert "mill" not in prompt
        assert "peanuts" in prompt
    await ana.say("/project archive wedding")
    assert "Wedding (archived)" in (await ana.say("/project")).text
    await ana.say("/project wedding")
    assert "mill" in await ana.prompt_for("which venue did we decide on?")


async def test_a_projects_fact_shadows_a_global_one_without_replacing_it(ana):
    await ana.remember("We decided to use tabs for indentation")
    await ana.say("/project Legacy")
    await ana.remember("We decided to use spaces for indentation")
    assert re.findall("tabs|spaces", await ana.prompt_for("what do we use for indentation?")) == ["spaces"]
    await ana.say("/project none")
    assert re.findall("tabs|spaces", await ana.prompt_for("what do we use for indentation?")) == ["tabs"]


async def test_a_lesson_comes_up_when_the_person_is_about_to_try_it_again(chat, ana):
    await ana.say("We tried caching sessions in Redis but it didn't work because the keys were evicted")
    await ana.say("We always squash commits before merging")
    await chat.jobs(days=45)
    assert "failure" in line_with("evicted", await ana.prompt_for("I'm thinking of putting the sessions in Redis"))
    assert "convention" in line_with("squash", await ana.prompt_for("how should I merge this branch?"))


SKILL = {
    "name": "Deploy site",
    "when": "Releasing the website",
    "steps": ["Run hugo", "Rsync public"],
    "check": "It loads",
}


async def test_save_that_as_a_skill_keeps_a_procedure_that_is_used_without_being_named(chat, model, ana):
    model.script("Run hugo, then rsync public.", json.dumps(SKILL | {"pitfalls": "Drafts get published"}))
    await ana.say("how do I get the site live?")
    saved = (await ana.say("Great, save that as a skill")).text
    assert "## Steps\n1. Run hugo\n2. Rsync public\n\n## Pitfalls\nDrafts get published\n\n## How to check" in saved
    await chat.jobs(days=40)
    assert "Drafts get published" in await ana.prompt_for("time to release the website again")
    assert "Drafts" not in await ana.prompt_for("what should I cook tonight?")


async def test_with_no_model_a_skill_is_saved_in_the_persons_own_words(notebook):
    ana = await notebook.person("discord:ana")
    await ana.say("To descale the kettle: fill with vinegar, boil, rinse twice")
    await ana.say("save that as a skill called kettle")
    assert "rinse twice" in (await ana.say("/skills kettle")).text


async def test_skills_are_listed_edited_deleted_and_kept_to_their_project(ana):
    await ana.say("/project Site")
    await ana.say("/skills edit deploy Releasing the site | make build | tee log")
    await ana.say("/skills edit review Reviewing a change | Read it twice scope:global")
    await ana.say("/skills edit deploy make release")
    shown = (await ana.say("/skills deploy")).text
    assert shown.endswith("When to use it: Releasing the site\nmake release")
    await ana.say("/skills delete deploy")
    assert "**deploy**" not in (await ana.say("/skills")).text
    await ana.say("/undo")
    assert re.findall(r"\*\*(\w+)\*\*", (await ana.say("/skills")).text) == ["review", "deploy"]
    await ana.say("/project none")
    assert re.findall(r"\*\*(\w+)\*\*", (await ana.say("/skills")).text) == ["review"]


async def test_instructions_are_in_every_prompt_within_their_audience(chat, ana):
    await ana.say("/instructions Answer like a pirate.")
    for change in ("/mode deep", "/project Wedding", "/offrecord", "/memory off"):
        await ana.say(change)
        assert "Answer like a pirate." in await ana.prompt_for("hello")
    await chat.jobs(days=900)
    assert "pirate" in await ana.prompt_for("hello")
    assert "pirate" not in await ana.prompt_for("hello", LAB)


async def test_instructions_have_a_limit_are_replaced_whole_and_can_be_cleared(ana):
    await ana.say("/instructions Answer like a pirate.")
    assert "the most is 2,000" in (await ana.say("/instructions " + "x" * 2001)).text
    await ana.say("/instructions Answer in haiku.")
    assert re.findall("pirate|haiku", await ana.prompt_for("hello")) == ["haiku"]
    await ana.say("/undo")
    assert re.findall("pirate|haiku", await ana.prompt_for("hello")) == ["pirate"]
    await ana.say("/instructions clear")
    assert "<instructions>" not in await ana.prompt_for("hello")
