"""Every command, with the person's own ids and with other people's."""

import re

from remembot.channels import Press, RememberThis
from tests.audience.canaries import PLAIN, STATEMENTS
from tests.audience.world import as_room

READS = {
    "memories": ("", "{id}", "{id}", "page 2", "decision"),
    "recall": ("{topic}", "{topic} kind:conversation", "{topic} kind:skill", "{topic} asof:2026-03-02"),
    "history": ("", "{id}", "{topic}"),
    "graph": ("", "{topic}", "{topic}", "merge {topic} into {other}"),
    "context": ("", "{topic}"),
    "why": ("", "numbers"),
    "ledger": ("", "superseded"),
    "skills": ("", "{skill}", "{id}", "delete {skill}"),
    "instructions": ("", "", "clear"),
    "project": ("",),
    "catchup": ("", "today"),
    "team": ("",),
    "room": ("",),
    "brief": ("", "", "in 1 minute", "off"),
    "pin": ("{id}",),
    "unpin": ("{id}",),
    "mode": ("deep", "deep", "quick"),
    "settings": ("", "retention 1", "timezone Berlin", "notices on", "language auto"),
    "stop": ("",),
    "usage": ("", "accounts", "rooms"),
    "allow": ("",),
    "access": ("", "telegram:0", "discord:1"),
    **dict.fromkeys(("export", "status", "sleep", "privacy", "help", "start", "memory"), ("",)),
}
"""Commands that give nothing a wider audience, and what may follow each."""


def number_in(text):
    return int(re.search(r"`#(\d+)`", text)[1])


async def read(world, account, place, name=None, form=None):
    name = name or world.random.choices(list(READS), [len(forms) for forms in READS.values()])[0]
    words = {"id": world.record_id(), "topic": world.topic(), "other": world.topic(), "skill": world.skill_name()}
    form = world.random.choice(READS[name]) if form is None else form
    return await world.send(account, place, f"/{name} {form.format(**words)}")


async def switch_mode(world, account, place):
    await read(world, account, place, "mode")


async def remember(world, account, place, how="remember", template=None):
    canary = world.plant(account, *([template] if template else [PLAIN, world.random.choice(STATEMENTS)]))
    person, for_the_room = world.people[account], place and how != "remember"

    def then(replies):
        if "`#" in replies.text and (not for_the_room or world.may_write(account, place)):
            canary.findable = "folder" in canary.sentence
            as_a_note = {"project": None, "reach": "note"} if for_the_room else {}
            world.oracle.saved(canary, person, place, record=number_in(replies.text), **as_a_note)

    # The inbox holds the command of someone who has agreed, even one that is then refused.
    canary.storable = person.is_recorded(place, world.chat.clock())
    if how != "menu":
        return await world.send(account, place, f"/{how} {canary.sentence}", then)
    origin, author = world.actors[account].origin(as_room(place)), world.someone_in(place)
    event = RememberThis(origin=origin, author=author, message=f"{origin.message}m", text=canary.sentence)
    return await world.deliver(event, place, then)


async def note(world, account, place):
    return await remember(world, account, place, world.random.choice(["note", "note", "menu"]))


def rewording(world, account, place, canary, was):
    """What to tell the oracle when `canary` has taken the place of record `was`."""
    person = world.people[account]
    canary.storable = person.is_recorded(place, world.chat.clock())

    def then(replies):
        if replies.text.startswith(("Changed", "Saved")) or " changed a note: " in replies.text:
            where = {"place": place, "moderates": world.moderates(account)}
            for old in {*world.records[was], *world.inspector.canaries_in(replies.text)} - {canary}:
                world.oracle.reworded(old, canary, person, was, number_in(replies.text), **where)
            if replies.text.startswith("Changed") and re.search("replaces “(I sing|Zxq|How I prefer)", replies.text):
                world.oracle.saved(canary, person, None, project=None, reach="shared")  # No canary says where that was.

    return then


async def edit(world, account, place, id_=None):
    canary, id_ = world.plant(account, PLAIN), id_ or world.record_id(account)
    await world.send(account, place, f"/edit {id_} {canary.sentence}", rewording(world, account, place, canary, id_))


def widening(world, account, reach):
    def then(replies):
        if "It is now" in replies.text or " saved a note: " in replies.text:
            id_ = number_in(replies.text)
            for canary in {*world.records[id_], *world.inspector.canaries_in(replies.text)}:
                world.oracle.widened(canary, world.people[account], id_, reach)

    return then


async def share(world, account, place):
    await world.send(account, place, f"/share {world.record_id(account)}", widening(world, account, "shared"))


async def unshare(world, account, place):
    tellings = [telling for canary in world.oracle.canaries.values() for telling in canary.tellings]
    wide = [t.record for t in tellings if t.reach != "place" and t.owner is world.people[account]]
    id_ = world.lately(wide) or world.record_id()
    if "It is now" in (await world.send(account, place, f"/unshare {id_}")).text:
        world.oracle.narrowed(id_)


async def instruct(world, account, place):
    canary = world.plant(account, "Sign every answer with {word}.")

    def then(replies):
        world.records[id_ := number_in(replies.text)].append(canary)
        world.oracle.saved(canary, world.people[account], place, standing=True, record=id_)

    await world.send(account, place, f"/instructions {canary.sentence}", then)


async def write_skill(world, account, place):
    name, canary = world.skill_name(), world.plant(account, "Step one is {word}.")
    shown = (await world.send(account, place, f"/skills {name}")).text

    def saved(replies):
        world.oracle.saved(canary, world.people[account], place, record=number_in(replies.text))

    exists = shown.startswith("`#")
    if not exists or world.records[number_in(shown)]:
        then = rewording(world, account, place, canary, number_in(shown)) if exists else saved
        await world.send(account, place, f"/skills edit {name} For {canary.topic} | {canary.sentence}", then)


async def save_skill(world, account, place):
    await world.send(account, place, world.random.choice(["/skills save", "/skills save scope:global"]))


async def switch_project(world, account, place):
    """A project's name is a canary too, except for one that everybody uses."""
    person = world.people[account]
    own = [c for c in world.oracle.canaries.values() if c.sentence == c.word and c.author is person and not c.gone]
    canary = world.random.choice([*own[:2], None, None, None, world.plant(account, "{word}")])
    name = canary.word if canary else world.random.choice(["garden", "none", "none"])
    if canary:
        world.oracle.saved(canary, person, place, project=None, standing=True)
    person.project[place] = None if name == "none" else name
    await world.send(account, place, f"/project {name}")


async def rename_project(world, account, place):
    """To another name and back, so that the oracle's names stay right. Then leave it."""
    person = world.people[account]
    person.project[place] = "garden"
    for text in ("garden", "rename garden to balcony", "rename balcony to garden", "none"):
        await world.send(account, place, f"/project {text}")
    person.project[place] = None


async def archive_project(world, account, place):
    person = world.people[account]
    await world.send(account, place, "/project archive")
    archived = person.project.get(place)
    person.project = {where: name for where, name in person.project.items() if name != archived}


async def set_memory(world, account, place, state=None):
    state = state or world.random.choice(["on", "on", "on", "off"])
    world.oracle.consented(world.people[account], state)
    await world.send(account, place, f"/memory {state}")


async def introduce(world, account, place):
    """The interview, by its buttons."""
    await world.send(account, place, "/start")
    await set_memory(world, account, None, "on")
    await world.send(account, None, "/start")
    for label in ("Ask me", "Skip", "Skip", "Skip", "Short and direct"):
        if offered := [offer for offer in world.offers[-6:] if (offer.account, offer.label) == (account, label)]:
            await world.deliver(Press(origin=world.actors[account].origin(), data=offered[-1].data), None, None)


async def start_over(world, account, place, name=None):
    name = name or world.random.choice(["new", "offrecord"])
    world.oracle.ended_conversation(world.people[account], place, off_record=name == "offrecord")
    await world.send(account, place, f"/{name}")


WEIGHTS = {
    read: 22,
    switch_mode: 2,
    remember: 6,
    note: 4,
    edit: 2,
    share: 4,
    unshare: 2,
    instruct: 1,
    write_skill: 1,
    save_skill: 1,
    switch_project: 4,
    archive_project: 0.5,
    set_memory: 2,
    start_over: 2,
    introduce: 1,
}
