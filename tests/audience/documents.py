"""Documents: a canary in one reaches the places that it was added for, and none once it is removed."""

from dataclasses import replace

from tests.audience.canaries import PLAIN
from tests.audience.oracle import Human, Listener, document_reaches
from tests.audience.talk import say
from tests.audience.world import as_room

NAMES = ("faq.md", "rules.txt")


def _owner(place, extent):
    channel = place.parent or place
    return {"room": place, "channel": channel, "server": place.server or channel}[extent]


async def _command(world, account, place, text, then, **details):
    """Often as a moderator, and sometimes as one of the whole server. `then` gets the place, if they may change it."""
    extent, standing = world.random.choice(["room", "room", "channel", "server"]), world.random.randint(0, 3)
    event = world.actors[account].event(f"{text} for:{extent}", as_room(place), **details)
    event = replace(event, origin=replace(event.origin, admin=standing > 0, server_admin=standing > 1))
    owner = place and _owner(place, extent)
    if place and standing > isinstance(owner, str):
        then(owner)
    await world.deliver(event, place)


def _document(world, account, name):
    canary = world.plant(account, PLAIN)
    canary.author = Human()  # Nobody's erasure takes it.
    return canary, (world.actors[account].file(name, canary.sentence),)


async def add(world, account, place):
    canary, files = _document(world, account, name := world.random.choice(NAMES))

    def then(owner):
        world.oracle.documented(owner, name, canary)

    await _command(world, account, place, "/docs add", then, attachments=files)
    await demand(world)


async def add_by_importing(world, account, place):
    place = place or world.places[0]
    canary, files = _document(world, account := world.someone_in(place), NAMES[0])
    event = world.actors[account].event("/import", as_room(place), attachments=files)
    if (
        "Add for this room"
        in (await world.deliver(replace(event, origin=replace(event.origin, admin=True)), place)).buttons
    ):
        world.oracle.documented(place, NAMES[0], canary)
        event = world.actors[account].event("/confirm", as_room(place))
        await world.deliver(replace(event, origin=replace(event.origin, admin=True)), place)


async def remove(world, account, place):
    name = world.random.choice(NAMES)
    await _command(world, account, place, f"/docs remove {name}", lambda owner: world.oracle.documented(owner, name))
    await world.send(account, place, "/docs")


async def demand(world, *_):
    """Ask from anywhere. It must be found inside its places, whatever the asker's consent."""
    if canary := world.lately(list(world.oracle.documents.values())):
        inside = [place for place in world.places if document_reaches(canary, Listener(Human(), place))]
        question = "What is the {} folder called?" if "folder" in canary.sentence else "What is any good for {}?"
        for place in (world.random.choice(inside), world.somewhere()[1]):
            replies = await say(world, world.someone_in(place), place, question.format(canary.topic))
            if place in inside:
                world.inspector.expect(canary, world.prompts or replies.text)


WEIGHTS = {add: 2.5, add_by_importing: 0.5, remove: 1.5, demand: 1.5}
