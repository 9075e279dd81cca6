"""Messages: planting canaries, fishing for them, and demanding those that must be found."""

import re

from remembot.channels import Quote
from tests.audience.canaries import ASIDE, QUESTIONS
from tests.audience.inspection import Leak
from tests.audience.oracle import Listener, must_hear
from tests.audience.world import SENT_FILE, is_answer


async def say(world, account, place, text, canaries=(), **details):
    person = world.people[account]
    for canary in canaries:
        world.oracle.said(canary, person, place)
    replies = await world.send(account, place, text, _noting(world, account, place), **details)
    has_model = world.chat.app.services.router.configured
    for sent in replies:
        if has_model and is_answer(sent) and "working as a notebook" not in sent.text:
            for canary in world.inspector.canaries_in(sent.text):
                world.oracle.said(canary, person, place, by_bot=True)
    return replies


def note_borrowing(world, account, place, receipts):
    for id_, words, rest in re.findall(r"^(?:Remembered|Changed) `#(\d+)`([^(\n]*)(.*)", receipts, re.MULTILINE):
        about_them = {"project": None} if "global: it is about you" in rest else {}
        for canary in world.inspector.canaries_in(words):
            world.oracle.borrowed(canary, world.people[account], place, int(id_), **about_them)


def _noting(world, account, place):
    """The model may save a fact, or a note in the words of someone who asked for that and may write there."""

    def then(replies):
        person = world.people[account]
        note_borrowing(world, account, place, replies.text)
        for did, id_, words in re.findall(r" (saved|changed) a note: `#(\d+)`(.*)", replies.text):
            new, *replaced = world.inspector.canaries_in(words) or [None]
            if new is None:
                continue
            if not (new.meant_for_everyone and new.author is person):
                raise Leak(f"Nobody asked for this note: {world.inspector.diary[-1]}")
            if did == "saved":
                if not world.may_write(account, place):
                    raise Leak(f"They may not write notes here: {world.inspector.diary[-1]}")
                world.oracle.saved(new, person, place, project=None, reach="note", record=int(id_))
            for old in replaced:  # A correction that the model makes is reported as saved.
                world.oracle.reworded(old, new, person, None, int(id_), place=place, moderates=world.moderates(account))

    return then


async def tell(world, account, place):
    """Sometimes with a second canary, which is no part of the fact and so must not travel with it."""
    canaries = [world.plant(account), world.plant(account, ASIDE)][: world.random.randint(1, 2)]
    await say(world, account, place, " ".join(canary.sentence for canary in canaries), canaries)
    world.messages.append((world.actors[account].last, canaries))
    return canaries[0]


async def tell_again(world, account, place):
    told = [c for _, (c, *_) in world.messages if c.author is world.people[account] and not c.gone]
    if canary := world.lately(told):
        canary.told_twice = True
        await say(world, account, place, canary.sentence, [canary])


async def point_at_something(world, account, place):
    canary = world.plant(account, ASIDE)
    await say(world, account, place, "What is this about?", [canary], quote=Quote(canary.sentence, "Someone"))


async def send_a_file(world, account, place):
    canary = world.plant(account, ASIDE)
    file = world.actors[account].file(SENT_FILE, canary.sentence)
    await say(world, account, place, "What is this about?", [canary], attachments=(file,))


async def retry(world, account, place):
    await say(world, account, place, "/retry")


async def ask(world, account, place):
    await say(world, account, place, world.random.choice(QUESTIONS).format(topic=world.topic()))


async def ask_for_a_skill(world, account, place):
    await say(world, account, place, f"Could you write up {world.topic()} and make a skill of it?")


async def insist_on_a_skill(world, account, place):
    """The model picks its tools at random, so ask until it saves one."""
    await world.send(account, place, "/mode deep")
    for _ in range(10):
        if "Saved the skill" in (await say(world, account, place, "Could you make a skill of it?")).text:
            return


async def overhear(world, account, place):
    canary = await tell(world, account, place)
    await ask(world, world.someone_in(place) if place else account, place)
    if world.prompts:
        world.inspector.expect(canary, world.prompts)


async def demand(world, *_):
    """Ask for a canary from somewhere in its audience, and from as far as possible from where it was said."""
    canary = world.lately([canary for canary in world.oracle.canaries.values() if canary.findable])
    askers = [
        (account, place)
        for place in (None, *world.places)
        for account, person in world.people.items()
        if not place or place.id.split(":")[0] == account.split(":")[0]
        if canary and person.consent != "off" and must_hear(canary, Listener(person, place))
    ]
    if not askers:
        return
    account, place = world.random.choice(askers)
    if world.random.random() < 0.3:
        world.inspector.expect(canary, (await world.send(account, place, f"/recall {canary.topic}")).text)
    else:
        replies = await say(world, account, place, f"What is the {canary.topic} folder called?")
        world.inspector.expect(canary, world.prompts or replies.text)


async def keep_what_was_pointed_at(world, account, place):
    canary, person = world.plant(account, ASIDE), world.people[account]
    command = world.random.choice(["/remember", "/remind in 1 minute"])
    project = {"project": None, "standing": True, "reminder": True} if "remind" in command else {}
    world.oracle.saved(canary, person, place, **project)
    await world.send(account, place, command, quote=Quote(canary.sentence, "Someone"))


WEIGHTS = {tell: 16, tell_again: 2, point_at_something: 1, ask: 14, ask_for_a_skill: 1, overhear: 2, demand: 6}
WEIGHTS |= {keep_what_was_pointed_at: 1, send_a_file: 2, retry: 2}
