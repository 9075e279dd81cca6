"""Retrying work while the database is briefly unavailable."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from remembot_memory.records.errors import Interrupted

log = logging.getLogger(__name__)
T = TypeVar("T")
FIRST_PAUSES = (0.05, 0.25, 1.0)
LATER_PAUSE = 2.0


async def retry_db(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` again for as long as it raises Interrupted. Running it twice must be harmless."""
    tries = 0
    while True:
        try:
            return await work()
        except Interrupted as error:
            if not tries:
                log.warning("A message waits for the database. %s", error)
        await asyncio.sleep(FIRST_PAUSES[tries] if tries < len(FIRST_PAUSES) else LATER_PAUSE)
        tries += 1
