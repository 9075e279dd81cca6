"""What an import says that it will do, and that it then does just that."""

import json

import pytest
from sqlalchemy import select

from remembot.state.buttons import Choice
from remembot_memory.records.ledger import Reason
from remembot_memory.storage.schema import buttons, records
from remembot_memory.transfer.reading import assistants
from tests.bot.commands.test_transfer import OLD_CHATS, everything, exported, facts, held
from tests.chat import Chat
from tests.memory.transfer.samples import chatgpt, claude_memories, conversations, export, zipped


@pytest.fixture
async def bot(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(bot):
    return await bot.person("discord:ana")


@pytest.mark.parametrize("heading", ["", "## Diet\n"], ids=["bare", "under a heading"])
async def test_an_undated_entry_replaces_nothing_and_the_preview_shows_the_clash(bot, ana, heading):
    await ana.remember("I am vegetarian")
    bot.clock.advance(hours=1)
    preview = await ana.attach("MEMORY.md", f"{heading}- I am not vegetarian\n- I like jazz")
    assert "I am not vegetarian” disagrees with “I am vegetarian”" in preview.text
    assert "only as history" in (await ana.say("/confirm")).text
    await ana.say("/sleep")
    await bot.jobs(days=2)
    assert [fact for fact in await facts(ana) if "vegetarian" in fact] == ["I am vegetarian"]
    assert (await facts(ana, "superseded"))[0].endswith("I am not vegetarian")
    await ana.say("/import undo")
    assert [fact["text"] for fact in (await held(ana))["facts"]] == ["I am vegetarian"]


async def test_not_even_the_model_lets_an_undated_entry_replace_a_fact_at_night(bot, ana, model):
    def verdicts(request):
        lines = [line for line in request.text.splitlines() if " A: " in line]
        known = ["distinct", "contradicts", "distinct", "same", "distinct"] if "ferry" in request.text else []
        return json.dumps({"verdicts": ["contradicts"] * (len(lines) - len(known)) + known})

    model.answer = verdicts
    await ana.remember("The spare key is in the shed")
    bot.clock.advance(hours=1)
    await ana.bring("MEMORY.md", "- The spare key is in the cellar")
    await bot.jobs(days=1)
    assert any("cellar" in request.text and " A: " in request.text for request in model.requests)
    assert await facts(ana, "superseded") == []
    await ana.remember("The spare key is in the attic")  # The same verdict does count for something said later.
    await bot.jobs(days=1)
    assert "The spare key is in the attic" in await facts(ana)
    assert await facts(ana, "superseded")


async def test_undated_entries_replace_neither_each_other_nor_an_older_dated_one(bot, ana):
    assert "both would stay" in (await ana.attach("a.txt", "I live in Oslo\nI live in Rome")).text
    await ana.say("/confirm")
    await ana.bring("b.csv", "fact,date\nI live in Lima,2020-01-31")
    await bot.jobs(days=1)
    assert len(await facts(ana)) == 3
    await ana.remember("I live in Porto")
    assert await facts(ana) == ["I live in Porto"]


async def test_a_fact_under_a_heading_is_known_again_and_replaced_by_what_is_said_later(bot, ana):
    await ana.remember("I keep bees")
    done = await ana.bring("USER.md", "## Home\n- I live in Oslo\n## Hobbies\n- I keep bees")
    assert "Already here: 1" in done.text
    await ana.remember("I moved to Porto")
    assert await facts(ana, "superseded") == ["Home: I live in Oslo"]


async def test_the_preview_names_what_a_later_entry_a_skill_or_an_export_would_replace(bot, ana):
    ben = await bot.person("telegram:ben")
    key = await ben.remember("The key is under the mat")
    await ana.bring("a.json", await exported(ben))
    await ana.remember("I live in Lisbon")
    await ana.say("/skills edit brew For tea | Boil water")
    bot.clock.advance(days=2)
    await ben.say(f"/edit {key} Ask the neighbour")
    rows = f"fact,date\nI live in Berlin,{bot.clock():%Y-%m-%d}\nI live in Oslo,2020-01-31"
    preview = (await ana.attach("a.csv", rows)).text
    assert "would replace 1 older fact:\n• “I live in Lisbon” → “I live in Berlin”" in preview
    assert "“I live in Oslo” is older than" in preview
    skill = await ana.attach("SKILL.md", "---\nname: brew\ndescription: For coffee\n---\nGrind")
    assert "“For tea” → the skill brew: “For coffee”" in skill.text
    assert "“The key is under the mat” → “Ask the neighbour”" in (await ana.attach("b.json", await exported(ben))).text
    assert await facts(ana, "superseded") == []


async def test_rows_about_others_stay_out_of_every_prompt_and_replace_nothing(bot, ana):
    await ana.remember("I live in Lisbon")
    bot.clock.advance(days=2)
    today = f"{bot.clock():%Y-%m-%d}"
    rows = f"name,note,date\nClara,allergic to peanuts,\nZebulon,I live in Rome,{today}\nme,allergic to wasps,"
    await ana.bring("people.csv", rows)
    await ana.bring("MEMORY.md", f"## Zebulon\n- {today}: I live in Oslo\n- {today}: Lives in Lima")
    prompt = await ana.prompt_for("what is 2 + 2?")
    assert ("wasps" in prompt, "Lisbon" in prompt, "peanuts" in prompt) == (True, True, False)
    assert "Clara: allergic to peanuts" in await ana.prompt_for("what is Clara allergic to?")


async def test_the_preview_shows_samples_as_they_are_stored_and_what_is_skipped(ana):
    preview = await ana.attach("MEMORY.md", "## Allergies\n- Peanuts\n- 2024-03-05: ~~Sesame~~ Lupin\n## Pets")
    assert "• “Allergies: Peanuts” (constraint)\n• “Allergies: 2024-03-05: Lupin” (2024-03-05, const" in preview.text
    assert "Skipped as struck out: “Sesame”." in preview.text
    assert "nothing under it: “Pets”." in preview.text
    await ana.say("/confirm")
    assert await facts(ana) == ["Allergies: 2024-03-05: Lupin", "Allergies: Peanuts"]


async def test_a_heading_does_not_bring_back_what_was_forgotten(bot, ana):
    await ana.remember("I keep bees")
    await ana.forget("bees")
    await bot.jobs(days=8)
    assert "had me forget" in (await ana.bring("a.md", "## Summer\n- I keep bees\n- I swim")).text
    assert await facts(ana) == ["Summer: I swim"]


async def test_the_preview_names_a_guessed_encoding_and_shows_the_letters_that_depend_on_it(ana):
    lines = [f"I own {number} maps" for number in range(9)] + ["I live in Łódź, przy ulicy Świętokrzyskiej"]
    preview = await ana.attach("a.txt", "\n".join(lines).encode("cp1250"))
    assert ("I guessed cp1250" in preview.text, lines[-1] in preview.text) == (True, True)
    assert "guessed" not in (await ana.attach("a.txt", "\n".join(lines))).text


async def test_a_named_encoding_reaches_the_confirmation_and_the_button_holds_no_words(bot, ana):
    file = ana.file("notes.divorce", "I live in Zürich".encode("mac-roman"))
    assert "don't know that encoding" in (await ana.say("/import encoding:klingon", attachments=(file,))).text
    preview = await ana.say("/import encoding:Macintosh", attachments=(file,))
    assert ("Zürich" in preview.text, "guessed" in preview.text) == (True, False)
    async with bot.app._engine.database.read() as db:
        stored = await db.scalar(select(buttons.c.action).where(buttons.c.awaits_confirm))
    assert stored["choice"]["arguments"] == {"handle": file.handle, "name": "file", "encoding": "mac-roman"}
    await ana.say("/confirm")
    assert await facts(ana) == ["I live in Zürich"]


async def test_an_import_button_of_the_first_release_still_works(bot, ana):
    arguments = {"handle": ana.file("a.txt", "I keep bees").handle, "name": "file.txt"}
    person = await bot.app.services.view(ana.who).person()
    await bot.app.services.buttons.ask(person, ana.who, [Choice("Import", "import", arguments)])
    await ana.say("/confirm")
    assert await facts(ana) == ["I keep bees"]


async def test_the_items_of_a_list_neither_fade_nor_expire(bot, ana):
    listed = ["Dentist tomorrow at 3pm", "I am halfway through the report", "I am in Rome until Friday"]
    await ana.bring("a.txt", "\n".join(listed))
    await bot.jobs(days=2_000)
    assert await facts(ana) == listed


async def test_an_item_that_has_expired_comes_back_once_from_a_list_that_sets_no_end(bot, ana):
    await ana.bring("a.csv", f"fact,expires\nI am in Rome,{bot.clock():%Y}-12-31")
    await bot.jobs(days=400)
    assert "Imported 1 fact" in (await ana.bring("a.txt", "I am in Rome")).text
    assert "nothing new" in (await ana.bring("a.txt", "I am in Rome")).text
    assert await facts(ana) == ["I am in Rome"]


async def test_messages_that_the_first_release_pruned_come_back_by_importing_again(bot, ana):
    await ana.bring("a.json", OLD_CHATS)
    await bot.settle()
    await ana.forget("peanuts")
    await bot.jobs(days=8)
    person = await bot.app.services.view(ana.who).person()
    async with bot.app._engine.change() as change:
        turns = list(await change.db.scalars(select(records.c.id).where(records.c.type == "turn")))
        await change.enter(person, Reason.PRUNED, type="turn", amount=len(turns))
        await change.delete(person, turns)
    assert "lakes" not in await everything(ana)
    assert "Imported 2 conversations and 4 messages" in (await ana.bring("a.json", OLD_CHATS)).text
    await bot.settle()
    assert ("lakes" in await everything(ana), "peanut" in await everything(ana)) == (True, False)
    assert await facts(ana) == ["I live in Berlin", "We decided to use Postgres"]
    assert "nothing new" in (await ana.bring("a.json", OLD_CHATS)).text


async def test_a_reply_that_the_first_release_stored_with_its_citations_is_not_added_again(ana, monkeypatch):
    chat = chatgpt("Where to?", "Porto \ue200cite\ue202turn0search3\ue201")
    with monkeypatch.context() as first_release:
        first_release.setattr(assistants, "without_markup", lambda text: text)
        await ana.bring("a.json", conversations(chat))
    assert "turn0search3" in await everything(ana)
    assert "nothing new" in (await ana.bring("a.json", conversations(chat))).text


async def test_nothing_is_learned_from_a_conversation_marked_do_not_remember(bot, ana, model):
    private = chatgpt("I am allergic to peanuts", "Noted") | {"is_do_not_remember": True}
    done = await ana.bring("a.json", conversations(private, chatgpt("I live in Berlin") | {"is_do_not_remember": None}))
    assert "do not remember" in done.text
    await bot.settle()
    assert await facts(ana) == ["I live in Berlin"]
    assert not any("peanuts" in request.text for request in model.requests)


async def test_claudes_memories_are_imported_from_their_zip(ana):
    memories = json.dumps(claude_memories("**Work context**\n\nAna is a nurse."))
    done = await ana.bring("memories-000.zip", zipped({"memories/0a1b.json": memories}))
    assert "Imported 1 fact from that Claude export" in done.text
    assert "Ana is a nurse" in (await ana.say("/recall nurse")).text


async def test_the_preview_names_each_setting_that_an_export_would_change(ana):
    file = export(settings={"retention_days": 1, "time_zone": "Asia/Tokyo"}, facts=[{"text": "I keep bees"}])
    expected = "your time zone to Asia/Tokyo and your new messages to be deleted after 1 day"
    assert f"It would set {expected}" in (await ana.attach("a.json", file)).text
    assert f"It set {expected}" in (await ana.say("/confirm")).text


async def test_undoing_an_import_of_long_ago_asks_first(bot, ana):
    await ana.bring("a.txt", "I keep bees")
    imported_on = f"{bot.clock():%Y-%m-%d}"
    await bot.jobs(days=8)
    assert f"on {imported_on}. Undoing it erases 1 fact" in (await ana.say("/import undo")).text
    assert await facts(ana) == ["I keep bees"]
    await ana.say("/confirm")
    assert await facts(ana) == []


async def test_entries_that_differ_only_in_a_symbol_are_both_imported(ana):
    await ana.remember("Sushi: 👍")
    assert "Imported 1 fact" in (await ana.bring("a.txt", "Sushi: 👎")).text


async def test_a_deleted_projects_name_does_not_come_back_with_an_export(ana):
    await ana.say("/project Divorce")
    await ana.remember("The hearing is in room four")
    before = await exported(ana)
    await ana.say("/project delete Divorce")
    await ana.say("/confirm")
    await ana.bring("a.json", before)
    assert (await held(ana))["projects"] == []
    await ana.bring("b.json", export(projects=[{"name": "Empty", "archived": True}]))
    assert (await held(ana))["projects"] == [{"name": "Empty", "archived": True}]
