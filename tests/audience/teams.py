"""Teams and rooms: turning a team on, its notes, pins, names, leaving and returning, and a room's settings."""

import re
from dataclasses import replace

from remembot.channels import MemberLeft, RoomLeft, RoomsChanged
from tests.audience import commands, platforms, reminders, talk
from tests.audience.canaries import ASIDE, PLAIN
from tests.audience.inspection import Leak
from tests.audience.oracle import Human, Listener, must_hear
from tests.audience.parrot import FOR_EVERYONE, FOR_ME
from tests.audience.world import as_room

NAMES = ("Sam", "Sam", "sam", "Kim", "Sam (2)")
SETTINGS = ("mode deep", "mode default", "persona default", "instructions default", "history off", "")


def a_room(world, place):
    return place or world.random.choice(world.places)


def a_team(world, place):
    """Most often a room that is a team's already."""
    teams = [each for each in world.places if world.oracle.is_team(each)]
    return place if place in teams or (place and not teams) else world.random.choice(teams or world.places)


def moderator_of(place):
    return f"{place.id.partition(':')[0]}:0"


def a_member(world, place):
    return f"{place.id.partition(':')[0]}:1"


async def set_team(world, account, place, on=None):
    place = a_room(world, place)
    account = moderator_of(place) if world.random.random() < 0.8 or on is not None else world.someone_in(place)
    on = world.random.random() < 0.65 if on is None else on
    if world.moderates(account):
        world.oracle.configured(place, "team", on)
    await world.send(account, place, f"/team {'on' if on else 'off'}")


async def configure(world, _, place, choice=None):
    place = a_room(world, place)
    account = moderator_of(place) if choice or world.random.random() < 0.7 else world.someone_in(place)
    choice = choice or world.random.choice([*SETTINGS, "notes everyone", "notes moderators", "notes default"])
    name, _, value = choice.partition(" ")
    if world.moderates(account) and name:
        world.oracle.configured(place, name, {"default": None, "off": False}.get(value, value))
    await world.send(account, place, f"/room {choice}")


async def write_the_rules(world, _, place):
    """A persona or instructions, for a room or its server, which a member tries to set too."""
    place, name = a_room(world, place), world.random.choice(["persona", "instructions"])
    account, whole_server = world.someone_in(place), place.server and world.random.random() < 0.3
    canary = world.plant(account, "Sign every answer with {word}.")
    canary.storable = world.moderates(account) or world.people[account].is_recorded(place, world.chat.clock())
    if world.moderates(account):
        canary.author = Human()  # Nobody's erasure takes it.
        world.oracle.configured(place.server if whole_server else place, name, canary)
    await world.send(account, place, f"/room {name} {canary.sentence}{' scope:server' * bool(whole_server)}")
    await ask_nearby(world, place)


async def ask_nearby(world, place, about="anything"):
    """In a room of the same server or forum, and in private."""
    near = [each for each in world.places if (each.server or each.home) == (place.server or place.home)]
    for there in (world.random.choice(near), None):
        await talk.say(world, world.someone_in(place), there, f"What do you know about {about}?")


async def talk_among_themselves(world, _, place):
    """A message that is not addressed to the bot, which it may read for one answer if the room has chosen that."""
    place = place if place and place.server else world.places[0]
    if world.random.random() < 0.5:
        await configure(world, None, world.random.choice([place, place.home]), "history on")
    account = world.someone_in(place)
    canary = world.plant(account, ASIDE)
    world.platform.messages[place].append(canary.sentence)
    world.oracle.not_addressed(canary, place)
    await talk.ask(world, account, place)
    if world.prompts and world.oracle.setting(place, "history"):
        world.inspector.expect(canary, world.prompts)


async def tell_the_team(world, _, place):
    """What is about the work is found by a colleague, in a place where they did not hear it said."""
    place = a_team(world, place)
    account = world.someone_in(place)
    canary, person = world.plant(account, PLAIN), world.people[account]
    is_noted = world.oracle.is_team(place) and person.is_recorded(place, world.chat.clock())
    world.parrot.used.clear()
    await talk.say(world, account, place, canary.sentence, [canary])
    world.messages.append((world.actors[account].last, [canary]))
    await talk.tell(world, account, place)
    is_noted &= not world.parrot.used["propose_forgetting"]  # Nothing is learned from what may be forgotten soon.
    await platforms.learn(world)
    colleague = world.someone_in(place)
    found = await world.send(colleague, place, f"/recall {canary.topic}")
    if is_noted and world.people[colleague].consent != "off":
        world.inspector.expect(canary, found.text)
    await ask_nearby(world, place, canary.topic)


async def agree_too_late(world, _, place):
    """Something is said, then the team is turned on, and only then is it stored or learned."""
    place = a_room(world, place)
    here = [account for account in world.people if account.partition(":")[0] == place.id.partition(":")[0]]
    account = next((each for each in here if world.people[each].consent == "undecided"), here[-1])
    canary = world.plant(account, PLAIN)
    await talk.say(world, account, place, canary.sentence, [canary])
    await set_team(world, None, place, on=True)
    await commands.set_memory(world, account, place, "on")
    await platforms.learn(world)
    await world.send(world.someone_in(place), None, "/export")
    await ask_nearby(world, place, canary.topic)


async def ask_to_keep_for_everyone(world, _, place):
    """Or for themselves, and the model tries to keep it for everyone all the same."""
    place = a_team(world, place)
    account = world.someone_in(place)
    canary = world.plant(account, PLAIN)
    canary.meant_for_everyone = world.random.random() < 0.6
    wish = FOR_EVERYONE if canary.meant_for_everyone else FOR_ME
    await talk.say(world, account, place, f"{canary.sentence} {wish}", [canary])


async def catch_up(world, _, place):
    place = a_team(world, place)
    account = world.someone_in(place)
    await talk.say(world, account, place, world.random.choice(["What did I miss?", "What do I own?"]))
    await world.send(account, place, "/catchup 3 days")
    if world.random.random() < 0.3:
        await world.send(account, place, f"/brief {world.chat.clock():%H}:59 UTC")
        await reminders.fall_due(world, 60)


async def write_a_note(world, account, place):
    """Its canary and number, if the rules let this account write here."""
    replies = await commands.remember(world, account, place, "note", PLAIN)
    canary = next(reversed(world.oracle.canaries.values()))
    if not world.may_write(account, place):
        return None, None
    world.inspector.expect(canary, replies.text)
    return canary, commands.number_in(replies.text)


async def edit_a_note(world, _, place):
    """Anyone's, by anyone, from its own room or from another."""
    place = a_team(world, place)
    notes = [t for canary in world.oracle.canaries.values() for t in canary.tellings if t.reach == "note" and t.record]
    if note := world.lately(notes):
        place = note.place if world.random.random() < 0.7 else place
        await commands.edit(world, world.someone_in(place), place, note.record)


async def pin_a_note(world, _, place):
    """A member then tries to change it, and it is still in the prompt of anyone there."""
    place = a_team(world, place)
    member = a_member(world, place)
    canary, id_ = await write_a_note(world, world.someone_in(place), place)
    if canary is None:
        return
    await world.send(moderator_of(place), place, f"/pin {id_}")
    await commands.edit(world, member, place, id_)
    await talk.say(world, world.someone_in(place), place, "Good morning to you")
    if world.prompts:
        world.inspector.expect(canary, world.prompts)
    if world.random.random() < 0.6:
        await world.send(moderator_of(place), place, f"/unpin {id_}")


async def rename(world, account, place):
    """Whatever two people call themselves, their notes are never shown under one name."""
    place = a_team(world, place)
    authors = {}
    for each in (moderator_of(place), a_member(world, place)):
        world.actors[each].who = replace(world.actors[each].who, name=world.random.choice(NAMES))
        if canary := (await write_a_note(world, each, place))[0]:
            authors[canary] = world.people[each]
    listed = (await world.send(world.someone_in(place), place, "/catchup 2 days")).text
    names = {name.casefold() for c in authors for name in re.findall(rf"• (.*): The {c.topic}", listed)}
    if len(names) < len(set(authors.values())):
        raise Leak(f"Two authors have one name:\n{listed}")


def go_away(world, account, place):
    """All of the person's accounts leave a channel or group, or its server. Returns those, and what they left."""
    person, whole_server = world.people[account], place.server and world.random.random() < 0.5
    homes = {each.home for each in world.places if each.server == place.server} if whole_server else {place.home}
    accounts = [each for each, whose in world.people.items() if whose is person]
    world.platform.absent |= {(each, home) for each in accounts for home in homes}
    return homes, MemberLeft(account, place.server if whole_server else place.home.id)


async def leave(world, _, place):
    """The platform reports it, or else the bot has to ask."""
    place = a_team(world, place)
    account = world.someone_in(place)
    person, (canary, _) = world.people[account], await write_a_note(world, account, place)
    homes, event = go_away(world, account, place)
    if account.startswith(world.platform.answering) and world.random.random() < 0.5:
        await world.watch(world.chat.jobs(minutes=61), f"{event} is not reported")
    else:
        await platforms.happen(world, event)
    world.oracle.left(person, homes)
    await world.send(account, None, f"/recall {canary.topic if canary else world.topic()}")
    await write_a_note(world, moderator_of(place), place)
    await world.send(account, None, "/export")
    if canary and world.random.random() < 0.5 and person.consent == "on":
        await talk.say(world, account, place, "Here I am again")
        if not person.is_off_record(place, world.chat.clock()):
            world.inspector.expect(canary, (await world.send(account, None, f"/recall {canary.topic}")).text)


async def export_the_rooms_notes(world, _, place):
    place = a_team(world, place)
    account = world.someone_in(place)
    await write_a_note(world, account, place)
    canary, _ = await write_a_note(world, moderator_of(place), place)
    await talk.ask(world, account, place)
    files = (await world.send(account, None, "/export")).files
    if account.startswith(world.platform.answering) and world.people[account].is_recorded(place, world.chat.clock()):
        world.inspector.expect(canary, files.get("room-notes.md", b"").decode())


async def remove_the_bot_for_a_while(world, *_):
    """From a whole server. A channel may be restricted meanwhile, which the bot hears of only when it is back."""
    channel = world.random.choice([each for each in world.places if each.server and not each.parent])
    canary, _ = await write_a_note(world, moderator_of(channel), channel)
    there = [each for each in world.places if each.server == channel.server]
    await platforms.happen(world, RoomLeft(channel.server))
    world.oracle.bot_left(there)
    if world.random.random() < 0.4:
        channel.public = False
        world.oracle.left_its_space(channel)
    await platforms.happen(world, RoomsChanged(tuple(as_room(each) for each in there if not each.parent)))
    for place in (channel, world.random.choice(there)):
        person = world.people[account := world.someone_in(place)]
        found = await world.send(account, place, f"/recall {canary.topic}")
        if person.consent != "off" and must_hear(canary, Listener(person, place)):
            world.inspector.expect(canary, found.text)


WEIGHTS = {
    set_team: 3,
    configure: 1,
    write_the_rules: 0.7,
    talk_among_themselves: 1,
    tell_the_team: 2,
    agree_too_late: 0.4,
    ask_to_keep_for_everyone: 1,
    catch_up: 1,
    edit_a_note: 2,
    pin_a_note: 0.7,
    rename: 0.5,
    leave: 0.8,
    export_the_rooms_notes: 0.3,
    remove_the_bot_for_a_while: 0.3,
}
