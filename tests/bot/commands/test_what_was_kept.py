"""What was kept stays, and stays true."""

import re

import pytest

NOTES = [f"the {thing} is labelled WX{number}" for number, thing in enumerate(["bike frame", "red box", "attic"] * 6)]


def answers(chat, text):
    chat.model.answer = lambda request: '{"facts":[]}' if request.background else text


async def current(person):
    facts = await person.chat.app.services.view(person.who).facts.listed()
    return [fact for fact in facts if fact.state == "active"]


async def test_all_that_the_notebook_noted_is_there_a_year_later(notebook):
    ana = await notebook.person("discord:ana")
    for note in [*NOTES, "I live in Ghent"]:
        assert (await ana.say(note)).text.endswith("Noted.")
    await ana.say("Where is the kettle?")
    await notebook.jobs(hours=1)
    await notebook.jobs(days=365)

    for number in range(len(NOTES)):
        assert re.search(rf"labelled WX{number}\b", (await ana.say(f"/recall WX{number}")).text)
    assert "Ghent" in (await ana.say("/memories")).text
    assert "2 messages pruned" in (await ana.say("/ledger")).text  # The question, and the one that is a lasting fact.


@pytest.mark.parametrize(
    ("wording", "expiry"),
    [
        ("I am going to Madrid on May 20", "2026-05-20"),
        ("I am going to Madrid on March 10", "2026-03-10"),
        ("I am going to Seville on March 20", "2026-03-20"),
        ("I am going to Madrid some day", None),
        ("I am in Madrid since February", None),
    ],
)
async def test_an_expiry_follows_the_date_in_an_edit(notebook, wording, expiry):
    ana = await notebook.person("discord:ana")
    await ana.say("I am going to Madrid on March 20")
    await notebook.settle()
    [plan] = await current(ana)
    assert f"{plan.expires_at:%F}" == "2026-03-20"

    await ana.say(f"/edit {plan.id} {wording}")
    [edited] = await current(ana)
    assert (edited.expires_at and f"{edited.expires_at:%F}") == expiry


async def test_an_expiry_that_was_given_apart_outlasts_an_edit(notebook):
    ana = await notebook.person("discord:ana")
    fact = await ana.remember("The gate is blue until:2026-06-01")
    assert "until 2026-06-01" in (await ana.say(f"/edit {fact} The gate is green")).text


async def test_restoring_an_edited_fact_undoes_the_edit_and_can_be_undone_in_turn(notebook):
    ana = await notebook.person("discord:ana")
    first = await ana.remember("The gate is blue")
    second = await ana.remember(f"{first} The fence is green", command="/edit")

    for id_ in (first, second):
        await ana.say(f"/undo {id_}")
        assert [fact.id for fact in await current(ana)] == [id_]


async def test_restoring_an_old_skill_or_instruction_puts_it_in_the_new_ones_place(notebook):
    ana = await notebook.person("discord:ana")
    view = notebook.app.services.view(ana.who)
    rule, skill = await view.instructions.write("Be brief"), await view.skills.save("tea", "For tea", "Boil")
    for wording in ("Be warm", "Be formal"):
        await view.instructions.write(wording)
        await view.skills.save("tea", "For tea", wording)

    await ana.say(f"/undo {rule.id}")
    await ana.say(f"/undo {skill.id}")
    assert [each.id for each in (*await view.instructions.here(), *await view.skills.listed())] == [rule.id, skill.id]


async def test_the_bots_old_reply_is_never_taken_for_a_fact(chat):
    ana = await chat.person("discord:ana")
    answers(chat, "Your blood type is AB negative.")
    await ana.say("What is my blood type?")
    await chat.jobs(days=2)
    answers(chat, "Hm.")

    notes, _, replies = (await ana.prompt_for("What is my blood type?")).partition("<old_replies>")
    assert "AB negative" not in notes
    assert "No further notes" in notes
    assert re.search("unverified.*AB negative", replies)

    await chat.jobs(days=2)
    await chat.restart(openai_base_url=None, openai_api_key=None, model=None)
    assert "I have nothing on that" in (await ana.say("What is my blood type?")).text
    assert re.search("AB negative.*unverified", (await ana.say("What did you say about my blood type?")).text)
