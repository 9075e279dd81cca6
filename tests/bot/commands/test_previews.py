"""Shortening retention, linking and unlinking show what they will do, and then do just that."""

import pytest

from remembot.channels import Origin, Press
from remembot.state.buttons import Choice
from remembot_memory.records.errors import Outdated
from tests.bot.commands.test_linking import code_from, link
from tests.chat import Chat
from tests.memory.transfer.samples import chatgpt, conversations


@pytest.fixture
async def chat(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat):
    return await chat.person("telegram:ana")


@pytest.fixture
async def twin(chat):
    return await chat.person("discord:ana")


async def talk(person, *, then_days):
    """Two messages: a question and its answer."""
    await person.say("how do bees find their way home?")
    await person.chat.settle()
    await person.chat.jobs(days=then_days)


async def messages(person):
    """How many are kept, once the jobs have run."""
    await person.chat.jobs(seconds=1)
    exported = await person.chat.app.services.view(person.who).export()
    return sum(len(each.get("messages", [])) for each in exported["conversations"])


async def test_a_shorter_retention_shows_the_count_and_deletes_nothing_until_it_is_confirmed(ana):
    for days in (5, 5, 1):
        await talk(ana, then_days=days)
    assert "deletes 4 messages" in (await ana.say("/settings retention 3")).text
    assert "/confirm" in (await ana.say("yes")).text
    assert (await messages(ana), "kept for 30 days" in (await ana.say("/settings")).text) == (6, True)
    assert "kept for 3 days" in (await ana.say("/confirm")).text
    assert await messages(ana) == 2


async def test_the_count_leaves_out_what_pruning_spares(ana):
    await ana.bring("conversations.json", conversations(chatgpt("what is a drone?", "A male bee.")))
    await ana.say("remember this", attachments=(ana.file("hives.txt", "Hive 3 has a new queen."),))
    await talk(ana, then_days=5)
    before = await messages(ana)
    preview = await ana.say("/settings retention 3")
    await ana.press(preview, "Keep for 3 days")
    assert f"deletes {before - await messages(ana)} messages" in preview.text
    assert "new queen" in (await ana.say("/recall queen")).text
    assert "A male bee" in (await ana.say("/recall male bee")).text


async def test_an_imported_answer_is_still_there_on_day_31(chat, ana):
    await ana.bring("conversations.json", conversations(chatgpt("what is a drone?", "A male bee.")))
    await talk(ana, then_days=31)
    assert await messages(ana) == 2
    assert "A male bee" in (await ana.say("/recall male bee")).text


async def test_a_retention_that_would_now_delete_more_is_asked_about_again(ana, clock):
    await talk(ana, then_days=1)
    clock.advance(minutes=-10)
    assert "deletes no message" in (await ana.say("/settings retention 1")).text
    clock.advance(minutes=20)
    assert "deletes 2 messages" in (await ana.say("/confirm")).text
    assert await messages(ana) == 2
    await ana.say("/confirm")
    assert await messages(ana) == 0


async def test_a_longer_retention_needs_no_confirming_and_drops_an_open_question(ana):
    await talk(ana, then_days=5)
    await ana.say("/settings retention 3")
    assert "kept for 90 days" in (await ana.say("/settings retention 90")).text
    assert "nothing to confirm" in (await ana.say("/confirm")).text


@pytest.mark.parametrize("gives_the_code", [True, False])
async def test_in_a_link_a_chosen_retention_beats_the_default(ana, twin, gives_the_code):
    await ana.say("/settings retention 365")
    await talk(ana, then_days=40)
    linked = await (link(ana, twin) if gives_the_code else link(twin, ana))
    assert ("kept for 365 days" in linked.text, await messages(twin)) == (True, 2)


async def test_a_link_counts_what_it_would_delete_and_tells_only_the_account_that_confirms(ana, twin):
    await talk(ana, then_days=10)
    await twin.say("/settings retention 7")
    await twin.say("/memory off")
    told = {sent.account: sent.text for sent in await twin.say(f"/link {await code_from(ana)}")}
    for part in ("discord:ana` and `telegram:ana", "kept for 7 days", "deletes 2 older messages", "not be on"):
        assert (part in told[ana.account], part in told[twin.account]) == (True, False)
    assert await messages(ana) == 2
    await ana.say("/confirm")
    assert await messages(ana) == 0


@pytest.mark.parametrize("change", ["retention", "consent", "accounts"])
async def test_a_link_is_asked_about_again_when_the_other_side_has_changed(chat, ana, twin, change):
    await talk(ana, then_days=10)
    await twin.say(f"/link {await code_from(ana)}")
    if change == "accounts":
        await link(twin, await chat.person("discord:eve"))
    else:
        await twin.say("/settings retention 1" if change == "retention" else "/memory off")
    assert "Things have changed" in (await ana.say("/confirm")).text
    assert (await messages(ana), await messages(twin)) == (2, 0)
    assert "Linked" in (await ana.say("/confirm")).text


@pytest.mark.parametrize(("days", "outcome"), [(90, "Linked"), (7, "deletes 2 older messages")])
async def test_a_link_button_of_the_first_release_links_unless_that_would_delete(chat, ana, twin, days, outcome):
    await talk(ana, then_days=10)
    await twin.say(f"/settings retention {days}")
    services = chat.app.services
    owner, other = [await services.view(each.who).person() for each in (ana, twin)]
    old = Choice("Link", "link", {"account": twin.account, "person": other})
    [button] = await services.buttons.ask(owner, Origin(account=ana.account), [old])
    assert outcome in (await chat.deliver(Press(origin=ana.origin(), data=button.data))).text
    assert await messages(ana) == 2


async def test_a_bare_unlink_names_the_account_that_will_be_emptied_and_waits(ana, twin):
    await ana.remember("I keep bees")
    await link(ana, twin)
    preview = await twin.say("/unlink")
    assert "`telegram:ana` will start empty" in preview.text
    assert "(1 fact) stays with `discord:ana`" in preview.text
    assert "bees" in (await ana.say("/memories")).text

    await twin.say("/unlink discord:ana")
    await twin.say("/confirm")
    assert ["bees" in (await each.say("/memories")).text for each in (ana, twin)] == [True, False]
    await ana.press(preview, "Unlink")
    assert "bees" in (await ana.say("/memories")).text


async def test_an_unlink_is_asked_about_again_when_the_memory_would_stay_with_someone_else(chat, ana, twin):
    await link(ana, twin)
    preview = await ana.say("/unlink")
    await link(ana, await chat.person("discord:eve"))
    assert "stays with `discord:eve` and `telegram:ana`" in (await ana.press(preview, "Unlink")).text
    assert twin.account in (await ana.say("/settings")).text


@pytest.mark.parametrize("lowered", [{"retention_days": 7}, {"longest_retention_days": 7}])
async def test_settings_that_get_shorter_delete_only_what_is_said_from_then_on(chat, ana, caplog, lowered):
    await talk(ana, then_days=10)
    await chat.restart(**lowered)
    assert await messages(ana) == 2
    assert "2 of them" in caplog.text
    assert "7 days, except 2 from when it was longer" in (await ana.say("/settings")).text
    await talk(ana, then_days=8)
    assert await messages(ana) == 2
    await chat.jobs(days=12)
    assert await messages(ana) == 0


async def test_a_person_can_apply_the_shorter_settings_to_their_own_old_messages(chat, ana, twin):
    await talk(twin, then_days=0)
    await talk(ana, then_days=10)
    await chat.restart(retention_days=7)
    assert "deletes 2 messages" in (await ana.say("/settings retention 7")).text
    await ana.say("/confirm")
    assert (await messages(ana), await messages(twin)) == (0, 2)


async def test_the_operator_confirms_shorter_settings_for_everyone_by_their_count(chat, ana, twin):
    await talk(twin, then_days=5)
    await talk(ana, then_days=5)
    await chat.restart(retention_days=7)
    shown = await chat.app.maintenance.held_back()
    await chat.jobs(days=3)
    with pytest.raises(Outdated):
        await chat.app.maintenance.stop_holding_back(shown)
    assert (shown.total(), await messages(twin)) == (2, 2)
    await chat.app.maintenance.stop_holding_back(await chat.app.maintenance.held_back())
    assert (await messages(ana), await messages(twin)) == (0, 0)
