import pytest

from remembot_memory.forgetting.selection import Selection
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.types import Reach, Summary
from remembot_memory.storage.schema import records
from tests.world import ROOM


async def summaries(world):
    return [summary.text for summary in await world.stored(records.c.state == "active", of=Summary)]


async def test_a_fact_takes_all_that_repeats_it_as_previewed_and_undo_puts_back_just_that(world, ana):
    [lisbon] = await ana.tell("I live in Lisbon")
    await ana.log.end()
    [berlin] = await ana.tell("I live in Berlin")
    await world.person("discord:ana", ROOM).remember("I live in Berlin")
    await ana.ask("Where is my home?", "Berlin.", [berlin])
    await ana.ask("And before that?", "It was Lisbon.", [lisbon])
    await ana.skills.save("commute", "Planning a commute", "Take the Berlin U-Bahn.", made_from=[berlin.id])
    await ana.skills.save("commute", "Planning a commute", "Take the Berlin S-Bahn.")
    unrelated = [await ana.ask("What is 2 + 2?", "Four."), await ana.remember("I am allergic to peanuts")]
    before = await world.states()

    preview = await ana.forgetting.preview(Selection((berlin.id,)))
    assert await world.states() == before
    gone = await ana.forget(berlin)

    changed = {id_ for id_, state in (await world.states()).items() if state != before[id_]}
    assert changed == set(gone.forgotten) == {r.id for r in (*preview.records, *(c.summary for c in preview.cuts))}
    assert changed.isdisjoint(record.id for record in unrelated)
    for view in (ana, world.person("discord:ana", ROOM)):
        readable = await view.readable("Berlin Lisbon home commute")
        assert "berlin" not in readable
        assert "lisbon" not in readable

    await ana.undoing.last()
    await world.jobs(days=8)
    assert (await world.states()).items() >= before.items()


async def test_other_peoples_replies_go_but_never_their_own_words(world):
    ana, ben = world.person("discord:ana", ROOM), world.person("discord:ben", ROOM)
    [fact] = await ana.tell("I live in Lisbon")
    window = (await ben.log.window()).turns
    told = await ben.ask("Where is Ana's home?", "In Lisbon.", window)
    his_own = await ben.say("So Ana does live in Lisbon")

    await ana.forget(fact)

    assert [await world.state(turn) for turn in (told, his_own)] == ["forgotten", "active"]
    with pytest.raises(NotFound):
        await ben.undoing.restore(told.id)
    assert await ana.forgetting.erase_forgotten(fact.id)
    assert [await world.state(turn) for turn in (told, his_own)] == [None, "active"]


async def test_things_that_only_share_its_words_survive(world, ana):
    home, diet = await ana.tell("I live in Lisbon. I am vegetarian.")
    await ana.log.end()
    turns = [await ana.say(text) for text in ("My brother lives in Lisbon", "Any good vegetarian restaurants?")]
    await ana.tell("My sister is vegetarian")

    await ana.forget(home, diet)

    assert await ana.believes() == ["My brother lives in Lisbon", "My sister is vegetarian"]
    assert [await world.state(turn) for turn in turns] == ["active", "active"]


@pytest.mark.parametrize("keep_unrelated", [False, True])
async def test_every_reply_written_with_it_goes_unless_the_unrelated_ones_are_kept(world, ana, keep_unrelated):
    [fact] = await ana.tell("I am pregnant")
    direct = await world.stored(records.c.id == fact.turns[0])
    await ana.answer(direct[0], "Congratulations!")
    telling = await ana.ask("May I eat sushi?", "Not while pregnant.", [fact])
    hinting = await ana.ask("And oysters?", "Not while you're expecting.", [fact])
    passed_on = await ana.ask("Why?", "It is a risk for the baby.", [hinting])
    await ana.ask("What is 2 + 2?", "Four.")

    going = await ana.forgetting.preview(Selection((fact.id,)))
    await ana.forgetting.forget(going.as_shown(keep_unrelated=keep_unrelated))

    assert going.unrelated == {hinting.id, passed_on.id}
    assert await world.state(telling) == "forgotten"
    replies = [turn.text for turn in await world.stored(records.c.role == "bot", records.c.state == "active")]
    assert replies == ([hinting.text, passed_on.text, "Four."] if keep_unrelated else ["Four."])


async def test_an_old_summary_loses_the_sentence_of_its_own_fact_and_no_other(world, ana):
    hot = await ana.remember("My sister lives in Porto")
    await ana.ask("Which flowers suit a sister's wedding?", "Peonies.", [hot])
    [allergy] = await ana.tell("I am allergic to pollen")
    await world.jobs(days=31)
    [summary] = await world.stored(of=Summary)
    assert "sister" in summary.text

    await ana.forget(hot)
    assert await world.stored(of=Summary) == [summary]
    await ana.forget(allergy)
    assert await summaries(world) == ["Asked: Which flowers suit a sister's wedding?"]


async def test_a_fact_from_the_same_message_survives_with_only_its_own_quote(ana):
    await ana.tell("I am allergic to peanuts and my daughter is called Ilse")

    await ana.forget("peanuts")

    [sibling] = await ana.facts.listed()
    assert [piece.quote.lower() for piece in await ana.facts.evidence(sibling.id)] == ["my daughter is called ilse"]
    assert "peanut" not in await ana.readable("peanuts Ilse")


async def test_something_that_exists_only_as_turns_can_be_forgotten(world, ana):
    await ana.ask("How is gout treated?", "Gout is treated with colchicine.")
    other = await ana.ask("How are scones made?", "With butter.")
    await world.maintenance.settle()
    assert await ana.believes() == []

    await ana.forget("gout")

    assert "gout" not in await ana.readable("gout")
    assert await world.state(other) == "active"


async def test_a_copy_that_had_faded_goes_too(world, ana):
    await ana.remember("The boiler squeaks", deliberate=False)
    await world.jobs(days=365)

    await ana.forget(await ana.remember("The boiler squeaks"))

    assert "boiler" not in await ana.readable("boiler")


async def test_a_distillation_in_flight_cannot_bring_it_back(world, ana):
    fact = await ana.remember("I live in Lisbon")
    await ana.say("I live in Lisbon")
    await ana.say("I am allergic to peanuts")
    model = world.with_model()

    async def forget_once():
        model.meanwhile = None
        await ana.forget(fact)

    model.meanwhile = forget_once
    await world.maintenance.settle()

    assert await ana.believes() == ["I am allergic to peanuts"]
    assert "lisbon" not in await ana.readable("Lisbon")


async def test_a_later_distillation_cannot_bring_it_back_in_other_words(world, ana):
    fact = await ana.remember("I live in Lisbon")
    await ana.say("I'm based in Lisbon")

    await ana.forget(fact)
    await world.jobs(hours=1)

    assert "lisbon" not in await ana.readable("Lisbon")


@pytest.mark.parametrize("whose", ["discord:ana", "discord:ben"])
async def test_undoing_one_forgetting_does_not_reveal_another(world, whose):
    ana, other = world.person("discord:ana", ROOM), world.person(whose, ROOM)
    home, allergy = await ana.remember("I live in Lisbon"), await other.remember("I am allergic to peanuts")
    reply = await ana.ask("Where should we eat?", "In Lisbon, without peanuts.", [home, allergy])
    await ana.forget(home)
    await other.forget(allergy)

    await ana.undoing.restore(home.id)
    assert await world.state(reply) == "forgotten"
    await other.undoing.last()
    assert await world.state(reply) == "active"
    with pytest.raises(Refused, match="nothing to undo"):
        await ana.undoing.last()


async def test_erasing_now_takes_a_turn_that_had_gone_with_something_else(world, ana):
    home, allergy = await ana.tell("I live in Lisbon. I am allergic to peanuts.")
    await ana.forget(home)

    await ana.forget(allergy, erase_now=True)
    await ana.undoing.restore(home.id)

    assert await ana.believes() == ["I live in Lisbon"]
    assert not [record for record in await world.stored() if "peanut" in record.text]


async def test_only_its_author_or_an_admin_forgets_a_note(world):
    note = await world.person("discord:ana", ROOM).remember("Standup is at ten", reach=Reach.NOTE)
    with pytest.raises(Refused, match="Someone else"):
        await world.person("discord:ben", ROOM).forget(note)

    admin = world.person("discord:cy", ROOM, admin=True)
    await admin.forget(note)
    assert await world.state(note) == "forgotten"
    await admin.undoing.last()
    assert await world.state(note) == "active"


async def test_sentences_that_were_cut_come_back_one_forgetting_at_a_time(world, ana):
    for text in ("I keep a quokka", "I own a wombat", "I feed a numbat"):
        await ana.say(text)
    await world.maintenance.settle()
    quokka, wombat = await ana.forget("quokka"), await ana.forget("wombat")
    assert await summaries(world) == ["I feed a numbat."]

    await ana.undoing.restore(quokka.forgotten[0], with_all_forgotten_then=True)
    assert await summaries(world) == ["I feed a numbat. I keep a quokka."]
    await ana.forgetting.erase_forgotten(wombat.forgotten[0])
    assert not await world.stored(records.c.text.contains("wombat"))
    assert await summaries(world) == ["I feed a numbat. I keep a quokka."]


async def test_a_sentence_about_someone_else_stays_in_the_summary(world, ana):
    home, _ = await ana.tell("I live in Lisbon. My brother lives in Lisbon.")
    await ana.forget(home)
    assert await summaries(world) == ["My brother lives in Lisbon."]


async def test_what_was_learned_since_the_preview_gives_back_the_fact_that_it_replaced(world, ana):
    await ana.remember("I live in Berlin")
    await ana.say("I live in Paris")
    going = await ana.forgetting.preview(await ana.forgetting.select("Paris"))
    await world.maintenance.settle()
    assert await ana.believes() == ["I live in Paris"]

    await ana.forgetting.forget(going.as_shown())
    assert await ana.believes() == ["I live in Berlin"]
    assert "paris" not in await ana.readable("Paris")


async def test_what_was_said_since_the_preview_stays_and_is_named(ana):
    await ana.remember("Zebulon owes me money")
    going = await ana.forgetting.preview(await ana.forgetting.select("Zebulon"))
    later = await ana.remember("Zebulon is my dentist")

    gone = await ana.forgetting.forget(going.as_shown())
    assert await ana.believes() == ["Zebulon is my dentist"]
    assert [record.id for record in await ana.forgetting.left_behind(gone)] == [later.id]


async def test_a_reply_still_goes_after_the_message_that_it_was_given_is_pruned(world, ana):
    [fact] = await ana.tell("I am allergic to peanuts")
    [said] = await world.stored(records.c.id == fact.turns[0])
    await world.jobs(days=20)
    reply = await ana.ask("Is satay safe?", "Not for you.", [said])
    await world.jobs(days=11)
    assert await world.state(said) is None

    await ana.forget(fact)
    assert await world.state(reply) == "forgotten"
