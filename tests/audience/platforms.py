"""What platforms and time do: edits, deletions, changing rooms, restarts and background work."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select

from remembot.channels import Deleted, Edited, RoomLeft, RoomMoved, RoomsChanged
from remembot_memory.storage.schema import records
from tests.audience.canaries import ABOUT_WORK
from tests.audience.world import as_room

SHORTEST_RETENTION = timedelta(days=1)
PAUSES = ({"minutes": 5}, {"minutes": 20}, {"minutes": 31}, {"hours": 20}, {"days": 8}, {"days": 31})


async def happen(world, event):
    await world.watch(world.chat.deliver(event), repr(event))


async def _is_pruned(world, origin, canary):
    if not canary.storable or world.chat.clock() - canary.planted_at < SHORTEST_RETENTION:
        return False
    async with world.chat.app._engine.database.single_query() as db:
        return not await db.scalar(select(records.c.id).where(records.c.message == origin.message))


async def edit_or_delete(world, *_):
    if (message := world.lately(world.messages)) is None:
        return
    world.messages.remove(message)
    origin, canaries = message
    author = canaries[0].author
    said = [telling for telling in canaries[0].first_hand(author) if telling.aloud][:1]
    learned = any(canaries[0] in held for held in world.records.values())
    # Of a pruned message the bot has only its facts' quotes, so the rest stays in the conversation's summary.
    for canary in canaries[:learned] if await _is_pruned(world, origin, canaries[0]) else canaries:
        world.oracle.forgot(canary, author, for_good=not canary.storable)
    world.inspector.diary.append(f"withdrawn: {' '.join(canary.word for canary in canaries)}")
    if world.random.random() < 0.5 or not said:
        await happen(world, Deleted((origin.message,)))
        return
    new = world.plant(origin.account, *ABOUT_WORK)
    new.author, new.tellings = author, [replace(said[0])]
    new.storable = not said[0].fleeting and author.consent == "on"
    if said[0].in_team:
        world.oracle.called_the_teams(new)
    await happen(world, Edited(origin=origin, text=new.sentence))


async def change_permissions(world, *_):
    channel = world.random.choice([place for place in world.places if place.server and not place.parent])
    channel.public = not channel.public
    if not channel.public:
        world.oracle.left_its_space(channel)
    threads = [place for place in world.places if place.parent is channel and channel.public]
    await happen(world, RoomsChanged(tuple(map(as_room, (channel, *threads)))))


async def become_a_supergroup(world, *_):
    group = world.rooms["telegram:-5"]
    old, group.id = group.id, f"{group.id}0"
    world.rooms[group.id] = group
    await happen(world, RoomMoved(old, group.id))


async def remove_the_bot(world, *_):
    """It is invited back at once."""
    place = world.random.choice(world.places)
    world.oracle.left_its_space(place, notes_expire=True)
    for person in world.people.values():
        person.left.discard(place.home)  # The bot no longer knows which channel a removed thread was in.
    await happen(world, RoomLeft(place.id))


async def learn(world, *_):
    await world.watch(world.chat.settle(), "settle")


async def let_time_pass(world, *_):
    pause = world.random.choices(PAUSES, [4, 4, 4, 2, 1, 0.5])[0]
    await world.watch(world.chat.jobs(**pause), f"jobs after {pause}")
    assert not world.chat.failed_jobs


async def restart(world, *_):
    """Now and then as a notebook, with no model."""
    model = world.chat.model
    with_model = {"openai_base_url": model.url, "openai_api_key": model.key, "model": model.model}
    world.oracle.restarted()
    settings = with_model if world.random.random() < 0.75 else dict.fromkeys(with_model)
    await world.watch(world.chat.restart(**settings), "restart")


async def command_with_direct_messages_closed(world, account, place):
    closed = world.chat.channels[account.partition(":")[0]].closed_dms
    closed.add(account)
    await world.send(account, place, "/memories")
    closed.remove(account)


WEIGHTS = {
    edit_or_delete: 3,
    change_permissions: 1.5,
    become_a_supergroup: 0.3,
    remove_the_bot: 0.4,
    learn: 3,
    let_time_pass: 2,
    restart: 0.7,
    command_with_direct_messages_closed: 0.3,
}
