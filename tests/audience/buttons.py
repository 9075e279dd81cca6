"""Buttons, pressed by their owners and by others, and the commands that ask before they act."""

import re
from dataclasses import replace

from remembot.channels import Press
from tests.audience.commands import note, read, remember, widening
from tests.audience.oracle import Human
from tests.audience.world import as_room

STALE = "That button is someone else's"
_FIRST_HAND = r"\((?:you said|saved|learned),"


async def press(world, account, offer, then=None):
    """On Telegram a button made in a room is pressed in private. It acts where it was made."""
    where = offer.place if account.startswith("discord") and offer.account.startswith("discord") else None
    event = Press(origin=world.actors[account].origin(as_room(where)), data=offer.data)
    replies = await world.deliver(event, offer.place, then, unasked=offer.unasked)
    assert STALE in replies.text or world.people[account] is world.people[offer.account]


def _after_undoing(world, account):
    def then(replies):
        if re.search("Restored|Undone|Dropped", replies.text):
            world.oracle.undid(world.people[account])
        for id_ in re.findall(r"Dropped `#(\d+)`", replies.text):
            world.doubt(world.records[int(id_)])

    return then


def _meaning(world, account, offer):
    def answered(replies):
        if STALE not in replies.text:
            world.oracle.consented(world.people[account], "on" if offer.label == "Remember me" else "just chat")

    def saved_for_the_room(replies):
        place = next((world.rooms[sent.room.id] for sent in replies if sent.room), offer.place)
        if place and world.may_write(offer.account, place):
            widening(world, account, "note")(replies)

    if offer.label in ("Remember me", "Just chat"):
        return answered
    if offer.label.startswith("Undo"):
        return _after_undoing(world, account)
    if offer.label.endswith("for this room"):
        return saved_for_the_room
    if offer.label.startswith(("Forget", "Erase now", "Erase, but", "Only")):
        world.doubt(offer.canaries)
    return None


def by_kind(offers):
    kinds = {}
    for offer in offers:
        kinds.setdefault(re.sub(r" #?\d+( answers?)?", "", offer.label), []).append(offer)
    return list(kinds.values())


async def press_in_earnest(world, account, offer):
    await press(world, account, offer, _meaning(world, account, offer))


async def press_any(world, account, _):
    """Each kind of button is as likely as the next, however rarely it is shown."""
    if world.offers:
        offer = world.random.choice(world.random.choice(by_kind(world.offers))[-3:])
        await press_in_earnest(world, offer.account if world.random.random() < 0.75 else account, offer)


async def post_here(world, account, place):
    before = len(world.offers)
    await read(world, account, place, world.random.choice(["memories", "recall", "history", "graph"]))
    for offer in world.offers[before:]:
        await (press_in_earnest if offer.label == "Remember me" else press)(world, account, offer)


async def press_all(world, account, place, command):
    before = len(world.offers)
    await world.send(account, place, command)
    for offer in world.offers[before:]:
        await press_in_earnest(world, account, offer)


async def think_twice(world, account, place):
    """Every way of backing out, which chance alone may not find."""
    await world.send(account, place, "/erase")
    await press(world, account, world.offers[-1])
    await world.send(account, place, "/cancel")
    world.doubt(world.inspector.canaries_in((await world.send(account, place, "/forget")).text))
    await world.send(account, place, "/confirm")
    await press_in_earnest(world, account, world.offers[-1])


async def change_ones_mind(world, account, place):
    """The model is unsure which of two facts holds, and each answer to that question is tried."""
    for label in ("Only", "Both"):
        before = len(world.offers)
        for text in ("I sing alto", f"I sing {label.lower()} on Sundays"):
            await world.send(account, place, text)
            await world.watch(world.chat.settle(), "settle")
        if offer := next((offer for offer in world.offers[before:] if offer.label.startswith(label)), None):
            await press_in_earnest(world, account, offer)


async def save_a_lot(world, account, place):
    """Enough to need a second page."""
    for _ in range(6):
        await world.random.choice([remember, note])(world, account, place)
    await post_here(world, account, place)


async def _go_ahead(world, account, place, then):
    """By the first button of the question that was just asked, or by /confirm, unless they think better of it."""
    asked = [offer for offer in world.offers if offer.account == account]
    choices = [offer for offer in asked[-4:-1] if ", but keep" not in offer.label]
    yes = choices[-2] if [offer.label for offer in choices[-2:]] == ["Forget", "Erase now"] else choices[-1]
    if strangers := [other for other, person in world.people.items() if person is not world.people[account]]:
        await press(world, world.random.choice(strangers), yes)
    if (choice := world.random.random()) < 0.2:
        await press(world, account, asked[-1])
        await world.send(account, place, "/cancel")
    elif choice < 0.6:
        await press(world, account, yes, then)
    else:
        await world.send(account, place, "/confirm", then)


async def forget(world, account, place):
    person, id_ = world.people[account], world.record_id(account)
    target = next(iter(world.records.get(id_, ())), None)
    for_good = world.random.random() < 0.2
    what = world.random.choice([f"#{id_}", target.topic if target else "", ""])
    preview = (await world.send(account, place, f"/forget {what}{' erase:now' * for_good}")).text
    if "This would be" not in preview:
        return
    world.doubt(world.inspector.canaries_in(preview := preview.partition("and stay**")[0]))

    def then(replies):
        # The word may be in a second fact, which is said to stay: one that lent it, or a note from the same message.
        staying = replies.text.partition("and stay**")[2]
        borrowed = target and any(t.borrowed and t.record == id_ for t in target.tellings)
        in_team = target and any(t.in_team for t in target.tellings)
        if (borrowed and target.word in staying) or (in_team and re.search(rf"{target.word}.*\(note saved", staying)):
            return
        if what and target and target.author is person and re.search(f"{target.word}.*{_FIRST_HAND}", preview):
            world.oracle.forgot(target, person, for_good=for_good)

    await _go_ahead(world, account, place, then)
    if world.offers[-1].label == "Undo" and world.random.random() < 0.25:
        await press_in_earnest(world, account, world.offers[-1])


async def rename_and_delete_a_project(world, account, place):
    person, before = world.people[account], world.people[account].project.get(place)
    name, held = world.plant(account, "{word}"), world.plant(account, "The folder {topic} is {word}.")
    world.oracle.saved(name, person, place, project=None, standing=True)
    person.project[place] = "draft"
    await world.send(account, place, "/project draft")
    world.oracle.saved(held, person, place)
    await world.send(account, place, f"/remember {held.sentence}")
    aside = place if world.chat.channels[account.partition(":")[0]].whispers else None
    await world.send(account, aside, f"/project rename draft to {name.word}")
    await world.send(account, aside, f"/project delete {name.word}")
    assert "is erased" in (await world.send(account, aside, "/confirm")).text
    for canary in (name, held):
        world.oracle.forgot(canary, person, for_good=True)
    person.project[place] = before
    await world.send(account, place, f"/project {before or 'none'}")


async def undo(world, account, place):
    which = world.random.choice(["", world.record_id(account)])
    await world.send(account, place, f"/undo {which}", _after_undoing(world, account))


def erased(world, account):
    world.oracle.erased(person := world.people[account])
    world.people |= {other: Human() for other, whose in world.people.items() if whose is person}


async def erase(world, account, place):
    await world.send(account, place, "/erase")
    await _go_ahead(world, account, place, lambda _: erased(world, account))


async def link(world, account, _):
    second = world.someone_in(None)
    person, other = world.people[account], world.people[second]
    code = re.search(r"`/link (\S+)`", (await world.send(account, None, "/link")).text)[1]
    if "The code is right" not in (await world.send(second, None, f"/link {code}")).text:
        return

    def then(_):
        world.oracle.linked(person, other)
        world.people |= {each: person for each, whose in world.people.items() if whose is other}

    await _go_ahead(world, account, None, then)
    if world.people[second] is person:
        # Nothing says whose active project wins, so they leave both.
        for place in [*person.project, *other.project]:
            person.project[place] = None
            await world.send(account, place, "/project none")


async def unlink(world, account, _):
    linked = [other for other, person in world.people.items() if person is world.people[account]]
    leaving = world.random.choice(linked)

    def then(_):
        world.people[leaving].may_have_left = True  # It may have been their only account in a room.
        world.people[leaving] = Human()
        # Its buttons stay with the memory.
        heir = next(other for other in linked if other != leaving)
        world.offers = [replace(o, account=heir) if o.account == leaving else o for o in world.offers]

    if "will start empty" in (await world.send(account, None, f"/unlink {leaving}")).text:
        await _go_ahead(world, account, None, then)


async def shorten_retention(world, account, place):
    await world.send(account, place, "/settings retention 30")
    if "/confirm" in (await world.send(account, place, "/settings retention 1")).text:
        await world.send(account, place, "/confirm")


WEIGHTS = {press_any: 9, post_here: 3, save_a_lot: 0.3, forget: 4, undo: 1.5, erase: 0.3, link: 0.8, unlink: 1.5}
WEIGHTS |= {shorten_retention: 0.5, rename_and_delete_a_project: 0.5}
