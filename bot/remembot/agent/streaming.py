"""Show an answer as it is written, and stop it on request."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeAlias, TypeVar

from remembot.channels import Draft
from remembot_memory.records.phrase import Phrase

Halt: TypeAlias = asyncio.Future[None]
"""A future that /stop resolves. It is cancelled once it is too late to stop."""
STOPPED = Phrase("Stopped.")
T = TypeVar("T")


def is_halted(halt: Halt) -> bool:
    return halt.done() and not halt.cancelled()


async def first_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


async def unless_halted(work: Coroutine[None, None, T], halt: Halt) -> T | None:
    """Return the work's result, or cancel the work and return None if /stop comes first."""
    working = asyncio.create_task(work)
    try:
        if not halt.cancelled():
            await first_of(working, halt)
        return None if is_halted(halt) and not working.done() else await working
    finally:
        working.cancel()
        await asyncio.wait([working])


class Stream:
    def __init__(self, draft: Draft) -> None:
        self.text = ""
        self.showing: asyncio.Task[None] | None = None
        self._draft = draft
        self._grown = asyncio.Event()

    def grow(self, text: str) -> None:
        """Set the whole text so far. This never waits, so a slow platform cannot stall the model."""
        self.text = text
        self._grown.set()

    async def follow(self) -> None:
        while await self._grown.wait():
            await asyncio.sleep(self._draft.interval)
            self._grown.clear()
            self.showing = asyncio.create_task(self._draft.show(self.text))
            # Cancelled halfway, a first send would leave a message that the draft does not know about.
            await asyncio.shield(self.showing)


@asynccontextmanager
async def streaming(draft: Draft) -> AsyncIterator[Stream]:
    stream = Stream(draft)
    following = asyncio.create_task(stream.follow())
    try:
        yield stream
    finally:
        following.cancel()
        await asyncio.gather(following, *filter(None, [stream.showing]), return_exceptions=True)
