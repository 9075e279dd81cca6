import re

import pytest

from remembot.commands import COMMANDS, MENU
from remembot.commands.help import GROUPS, MAIN
from remembot.pipeline.handle import WENT_WRONG

ZEBRAFISH = "the lab uses zebrafish as the model organism"


@pytest.fixture
async def ana(notebook):
    """No command needs a model."""
    return await notebook.person("telegram:ana")


async def test_help_and_the_menu_lead_with_ten_commands_and_the_rest_can_be_listed(ana):
    main = [entry.name for entry in MENU if entry.main]
    assert main == [entry.name for entry in MENU[:10]]
    for asking in ("/help", "help", "Help!"):
        assert re.findall(r"(?<!\w)/(\w+)", (await ana.say(asking)).text) == main
    assert {*MAIN, *(name for names in GROUPS.values() for name in names), "start"} == COMMANDS.keys()
    assert "/ledger" in (await ana.say("/help all")).text
    assert "until:" in (await ana.say("/help remember")).text
    assert "Did you mean /remember?" in (await ana.say("/remeber this")).text


@pytest.mark.parametrize(
    "text", ["", "0", "#99999999999999999999999", "page 999", "merge", "\0", "²", "kind:nope", "a" * 3000]
)
async def test_no_command_breaks_on_odd_input(ana, text):
    await ana.remember("I keep bees")
    for name in COMMANDS.keys() - {"confirm"}:
        replies = await ana.say(f"/{name} {text}")
        assert replies.text, name
        assert WENT_WRONG not in replies.text, name


async def test_recall_ranks_explains_and_keeps_the_numbers_one_tap_away(ana):
    number = await ana.remember(ZEBRAFISH)
    await ana.remember("The lab meeting is on Mondays")
    await ana.remember("My bicycle is green")
    found = await ana.say("/recall lab zebrafish")
    assert found.text.startswith(f"1. `#{number}` {ZEBRAFISH} (saved, 2026-03-02)\n↳ matches “lab”, “zebrafish”")
    assert "bicycle" not in found.text
    total, parts = re.search(r"\*\*(.+)\*\* = (.*)", (await ana.press(found, "Show the numbers")).text).groups()
    assert float(total) == pytest.approx(sum(float(part.split()[1]) for part in parts.split(" + ")))
    assert (await ana.say("/recall quantum chromodynamics")).text == "I know nothing about that."


async def test_with_no_embedder_recall_is_by_keywords_and_says_so(notebook, ana):
    await notebook.restart(embedder="none")
    await ana.remember(ZEBRAFISH)
    assert "zebrafish" in (await ana.say("/recall model organisms")).text
    missed = (await ana.say("/recall which animal is the experiment on now?")).text
    assert "zebrafish" not in missed
    assert "by keywords only" in missed


async def test_an_embedder_that_cannot_load_loses_nothing_and_catches_up_later(notebook, ana, tmp_path):
    await notebook.restart(embedder=str(tmp_path / "missing"))
    await ana.say("I took the zebrafish out of the tank")
    assert "by keywords only" in (await ana.say("/recall zebrafish")).text
    await notebook.jobs(seconds=1)
    await notebook.restart(embedder="minilm")
    await notebook.jobs(hours=1)
    assert "zebrafish" in (await ana.say("/recall aquarium fish")).text


async def test_recall_takes_a_period_a_kind_and_a_date_and_searches_conversations(notebook, clock, ana):
    await ana.remember("I live in Lisbon")
    await ana.say("which trams are worth riding?")
    clock.advance(days=40)
    await ana.remember("I live in Berlin")
    await ana.say("are the trams here any good?")

    def found(replies):
        return re.findall(r"Lisbon|Berlin|worth riding|any good", re.sub("↳.*", "", replies.text))

    assert found(await ana.say("/recall where I live")) == ["Berlin"]
    assert found(await ana.say("/recall where I live asof:2026-03-20")) == ["Lisbon"]
    # A conversation is found as its message and as its summary.
    assert set(found(await ana.say('/recall trams when:"March 2026" kind:conversation'))) == {"worth riding"}
    assert set(found(await ana.say("/recall trams", options={"when": "today", "kind": "conversation"}))) == {"any good"}
    assert found(await ana.say("/recall trams in Berlin kind:profile")) == ["Berlin"]
    assert "can't read that date" in (await ana.say("/recall trams when:someday")).text


async def test_memories_are_paged_with_the_hot_ones_marked_and_first(ana):
    for number in range(14):
        await ana.remember(f"Locker {number} holds item {chr(65 + number) * 3}")
    await ana.remember("I am allergic to peanuts")
    first = await ana.say("/memories")
    assert re.findall(r"^🔥 .*peanuts|^🔥", first.text, re.MULTILINE) == [first.text.splitlines()[1].partition(" (")[0]]
    second = await ana.press(first, "Next")
    assert second[0].reply.replaces
    assert len(set(re.findall(r"`#\d+`", first.text + second.text))) == 15
    assert (await ana.say("/memories page 2")).text == second.text
    assert "Locker" not in (await ana.say("/memories constraints")).text


async def test_nothing_is_forgotten_until_it_is_confirmed_and_only_the_last_preview_counts(ana):
    await ana.remember("I keep bees")
    await ana.remember("I play the oboe")
    await ana.say("/forget bees")
    await ana.say("/forget oboe")
    assert "oboe" in (await ana.say("/memories")).text
    await ana.say("/confirm")
    assert "nothing to confirm" in (await ana.say("/confirm")).text
    await ana.say("/forget bees")
    assert "found nothing" in (await ana.say("/forget submarine")).text
    assert "nothing to confirm" in (await ana.say("/confirm")).text
    listed = (await ana.say("/memories")).text
    assert "bees" in listed
    assert "oboe" not in listed


async def test_a_number_names_a_memory_or_failing_that_is_a_word(notebook, ana):
    number = await ana.remember("I graduated in 2019")
    assert "graduated" in (await ana.say(f"/forget #{number}")).text
    assert "graduated" in (await ana.say("/forget 2019")).text
    ben = await notebook.person("telegram:ben")
    for theirs in ("/forget", "/memories", "/pin", "/share", "/undo"):
        assert "I have no" in (await ben.say(f"{theirs} #{number}")).text


async def test_plain_words_do_what_the_commands_do(ana):
    assert "Remembered" in (await ana.say("Please remember that my locker code is on the fridge")).text
    assert "locker code" in (await ana.say("forget that")).text
    await ana.say("/confirm")
    assert "no facts" in (await ana.say("/memories")).text


async def test_erasing_now_leaves_nothing_to_undo(ana):
    number = await ana.remember("I keep bees")
    await ana.press(await ana.say("/forget bees"), "Erase now")
    assert "was erased" in (await ana.say("/undo")).text
    assert "was erased" in (await ana.say(f"/undo {number}")).text
    number = await ana.remember("I play the oboe")
    await ana.forget("oboe")
    assert "Erased" in (await ana.forget(f"{number} erase:now")).text


async def test_the_ledger_gives_each_reason_its_sign_filters_and_restores(notebook, ana):
    lisbon = await ana.remember("I live in Lisbon")
    await ana.remember("I live in Berlin")
    parking = await ana.remember("The car is on level 3 until:friday")
    await ana.remember("I keep bees")
    await ana.forget("bees")
    await notebook.jobs(days=5)
    lines = (await ana.say("/ledger")).text.splitlines()[:-1]
    assert [re.search("expired|forgotten|superseded", line)[0] for line in lines] == [
        "expired",
        "forgotten",
        "superseded",
    ]
    assert len({line[0] for line in lines}) == 3
    assert (await ana.say("/ledger expired")).text.splitlines()[:-1] == lines[:1]
    await ana.say(f"/undo {parking}")
    await ana.say(f"/undo {lisbon}")
    await ana.say("/sleep")
    listed = (await ana.say("/memories")).text
    assert all(word in listed for word in ["level 3", "Lisbon", "Berlin"])


async def test_an_expiry_that_cannot_be_read_saves_nothing(ana):
    assert "I saved nothing" in (await ana.say("/remember the car is on level 3 until:whenever")).text
    assert "no facts" in (await ana.say("/memories")).text


async def test_an_edit_keeps_the_old_wording_as_history_and_can_be_undone(ana):
    number = await ana.remember("My dentist is Dr Okafor")
    await ana.say(f"/edit {number} My dentist is Dr Lindqvist")
    assert re.fullmatch(r"Past: .*Okafor.*\nNow: .*Lindqvist.*", (await ana.say("/history dentist")).text)
    await ana.say("/undo")
    listed = (await ana.say("/memories")).text
    assert "Okafor" in listed
    assert "Lindqvist" not in listed


async def test_the_notebook_says_what_it_is_keeps_what_it_is_told_and_quotes_with_the_date(notebook, ana):
    told = (await ana.say("The spare key is under the blue flowerpot")).text
    assert told == "_No language model is set up. I'm working as a notebook._\nNoted."
    await notebook.jobs(days=3)
    answer = (await ana.say("where is the spare key?")).text
    assert re.search("“The spare key is under the blue flowerpot.?” .*2026-03-02", answer)
    assert answer.count("flowerpot") == 1
    assert "flowerpot" in (await ana.say("/why")).text
    assert "I have nothing on that" in (await ana.say("what is the capital of Peru?")).text


async def test_the_notebook_says_what_it_is_once_in_a_conversation_and_has_manners(ana):
    assert "notebook._\nHello! " in (await ana.say("Hi!")).text
    assert (await ana.say("hi, my bike is red")).text == "Noted."
    assert (await ana.say("what can you do?")).text.endswith("/help lists the commands.")
    assert (await ana.say("thanks")).text == "You're welcome."
    await ana.say("/new")
    assert "notebook" in (await ana.say("my car is blue")).text


async def test_with_no_hot_facts_the_notebook_still_says_what_it_knows_about_someone(notebook):
    ana = await notebook.person("telegram:7")
    await ana.remember("the lab uses zebrafish as the model organism")
    assert "zebrafish" in (await ana.say("what do you know about me?")).text
    assert (await ana.say("One thing to know about me is that I keep bees")).text == "Noted."


async def test_commands_for_facts_say_what_to_do_with_a_reminder(ana):
    [number] = re.findall(r"#(\d+)", (await ana.say("/remind in 5 minutes to stretch")).text)
    for command in ("/share {}", "/unshare {}", "/pin {}", "/unpin {}", "/edit {} run"):
        assert f"/remind cancel {number}" in (await ana.say(command.format(number))).text


async def test_a_mistyped_command_and_a_search_narrowed_to_nothing_name_the_way_on(ana):
    assert "Did you mean /forget?" in (await ana.say("/help forgte")).text
    assert "without `when:`" in (await ana.say("/recall bees when:yesterday")).text


async def test_stored_words_cannot_format_the_reply_around_them(ana):
    await ana.remember("**bold** [link](x) `code`\nNow: a fake line")
    [sent] = await ana.say("/memories")
    assert r"\*\*bold\*\* \[link\](x) \`code\` Now: a fake line" in sent.reply.text


async def test_a_plain_yes_or_no_answers_a_preview_but_only_at_once_and_never_an_erasure(ana):
    await ana.remember("I keep bees")
    await ana.say("forget that I keep bees")
    assert "Cancelled" in (await ana.say("no")).text
    assert "nothing to confirm" in (await ana.say("/confirm")).text
    await ana.say("/erase")
    assert "Nothing has happened yet" in (await ana.say("yes")).text
    assert "Cancelled" in (await ana.say("/cancel")).text
    await ana.say("/forget bees")
    await ana.say("is it raining?")
    await ana.say("yes")
    assert "bees" in (await ana.say("/memories")).text
    await ana.say("/forget bees")
    assert "Forgotten" in (await ana.say("Yes please")).text


async def test_a_preview_shows_every_fact_that_would_go_and_admits_a_guess(ana):
    await ana.remember("I live in Lisbon")
    await ana.remember("I live in Berlin")
    assert "Lisbon" in (await ana.say("/forget Berlin erase:now")).text
    assert "closest match" in (await ana.say("/forget my home town")).text
    assert "/erase" in (await ana.say("/forget everything")).text


async def test_undo_takes_back_the_fact_just_kept_rather_than_yesterdays_forgetting(clock, ana):
    await ana.remember("My bicycle is blue")
    await ana.remember("I keep bees")
    await ana.forget("bicycle")
    clock.advance(days=1)
    await ana.remember("I play the oboe")
    await ana.say("/undo")
    assert re.findall("bicycle|bees|oboe", (await ana.say("/memories")).text) == ["bees"]
    assert "bicycle" in (await ana.say("/undo")).text
    assert "nothing to undo" in (await ana.say("/undo")).text


async def test_words_that_ask_to_see_something_are_not_saved_as_that_thing(ana):
    await ana.say("/instructions Be brief.")
    assert "Be brief." in (await ana.say("/instructions show")).text
    assert "in place of “Be brief.”" in (await ana.say("/instructions Be kind.")).text
    await ana.say("/project delete wedding")
    assert "no project" in (await ana.say("/project help")).text


async def test_a_period_alone_recalls_what_was_said_then(clock, ana):
    await ana.say("The plumber quoted 900 euros")
    clock.advance(days=1)
    assert "plumber" in (await ana.say("/recall when:yesterday")).text


async def test_the_notebook_quotes_facts_rather_than_the_summary_that_holds_them(notebook, ana):
    for said in ("I work at Spotify", "My sister's dog is called Rex", "Rex needs grain-free food"):
        await ana.say(said)
    await notebook.jobs(hours=1)
    answer = (await ana.say("what does my sister's dog eat?")).text
    assert "“Rex needs grain-free food” (learned" in answer
    assert "Spotify" not in answer
