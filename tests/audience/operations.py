"""What people do, and what happens to them. Each operation tells the oracle what it should mean."""

import asyncio
from contextlib import contextmanager
from unittest.mock import patch

from remembot_memory.storage.sqlite_driver import Link
from tests.audience import (
    agents,
    at_once,
    buttons,
    commands,
    documents,
    moderation,
    platforms,
    reminders,
    talk,
    teams,
    transfer,
    web,
)

WEIGHTS = talk.WEIGHTS | commands.WEIGHTS | buttons.WEIGHTS | platforms.WEIGHTS | transfer.WEIGHTS | web.WEIGHTS
WEIGHTS |= reminders.WEIGHTS | agents.WEIGHTS | documents.WEIGHTS | moderation.WEIGHTS | teams.WEIGHTS | at_once.WEIGHTS
NEVER_WAIT = tuple(f"remembot_memory.{name}" for name in ("facts", "forgetting", "learning", "search", "text"))


@contextmanager
def without_threads(world, on_thread=Link.on_thread, to_thread=asyncio.to_thread):
    """Handing small jobs to threads is a large part of a world's time. Simultaneous events still do."""

    async def statement(link, work, *arguments):
        if world.parrot.slowest or link._queued != link._finished:
            return await on_thread(link, work, *arguments)
        await asyncio.sleep(0)
        return work(*arguments)

    async def computation(work, /, *arguments, **named):
        if world.parrot.slowest or not (getattr(work, "__module__", None) or "").startswith(NEVER_WAIT):
            return await to_thread(work, *arguments, **named)
        await asyncio.sleep(0)
        return work(*arguments, **named)

    with patch.object(Link, "on_thread", statement), patch.object(asyncio, "to_thread", computation):
        yield


async def perform(world, operation, account, place):
    with world.inspector.watching_the_database(), without_threads(world):
        await operation(world, account, place)
    world.inspector.check_writes()
    world.inspector.tally["operations"] += 1


async def live(world, operations):
    for account in world.people:
        if world.random.random() < 0.6:
            await commands.set_memory(world, account, None, "on")
    for operation in world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=operations):
        await perform(world, operation, *world.somewhere())
