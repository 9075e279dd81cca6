from remembot_memory.records.audience import Consent


async def test_an_edit_replaces_what_was_learned_and_keeps_what_it_left_alone(world, ana):
    home, allergy = await ana.tell("I live in Lisbon. I am allergic to peanuts.", message="discord:m")
    await ana.ask("Where is my home?", "Lisbon.", [home])

    await world.messages.edited("discord:m", "I live in Porto. I am allergic to peanuts.")
    await world.jobs()

    assert await ana.believes() == ["I am allergic to peanuts", "I live in Porto"]
    assert len(await ana.facts.evidence(allergy.id)) == 1
    assert "lisbon" not in await ana.readable("Lisbon")


async def test_deleting_a_message_brings_back_what_it_replaced_even_after_its_turn_was_pruned(world, ana):
    await ana.tell("I live in Lisbon")
    [berlin] = await ana.tell("I live in Berlin", message="discord:m")
    await world.jobs(days=31)

    await world.messages.deleted(["discord:m", "discord:never-seen"])

    assert await ana.believes() == ["I live in Lisbon"]
    assert ("withdrawn", berlin.id) in await ana.reasons()
    assert "berlin" not in await ana.readable("Berlin")


async def test_deleting_the_middle_of_a_history_joins_its_ends(world, ana):
    await ana.tell("I live in Lisbon")
    await ana.tell("I live in Berlin", message="discord:m")
    [paris] = await ana.tell("I live in Paris")

    await world.messages.deleted(["discord:m"])

    assert [fact.text.split()[-1].strip(".") for fact in await ana.facts.history(paris.id)] == ["Lisbon", "Paris"]
    assert await ana.believes() == ["I live in Paris"]


async def test_a_fact_said_twice_outlives_one_message_but_not_both(world, ana):
    await ana.tell("I live in Lisbon", message="discord:first")
    [fact] = await ana.tell("I live in Lisbon", message="discord:second")

    await world.messages.deleted(["discord:first"])
    assert [piece.message for piece in await ana.facts.evidence(fact.id)] == ["discord:second"]
    await world.messages.deleted(["discord:second"])
    assert "lisbon" not in await ana.readable("Lisbon")


async def test_a_merged_duplicate_goes_with_its_own_message(world, ana):
    await ana.forget(*await ana.tell("I live in Lisbon"))
    await ana.tell("I'm based in Lisbon", message="discord:m")
    await ana.undoing.last()

    await world.messages.deleted(["discord:m"])

    assert await ana.believes() == ["I live in Lisbon"]
    assert "based" not in await ana.readable("based Lisbon")


async def test_an_edit_made_after_memory_went_off_is_not_stored(world, ana):
    await ana.tell("I live in Lisbon", message="discord:m")
    await ana.profile.set_consent(Consent.OFF)

    await world.messages.edited("discord:m", "I live in Porto")

    assert not [record for record in await world.stored() if "Porto" in record.text]
    assert await ana.believes() == []
