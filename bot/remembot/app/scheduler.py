"""Run background work at intervals, and keep the process's RAM use and garbage collection low."""

import asyncio
import ctypes
import gc
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from remembot_memory.records.errors import RemembotError

# At the usual 700, what a message allocates is still in use at each collection, and ends up in the oldest generation.
ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000
M_ARENA_MAX, HEAPS = -8, 2
log = logging.getLogger(__name__)
Work = Callable[[], Awaitable[object]]


def tune_garbage_collector() -> None:
    """Freeze the loaded modules' objects and collect less often.

    Scanning them was most of a full collection's pause.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)


def share_heaps() -> None:
    """Have threads share glibc's heaps. Each would get its own, and keep what it had freed there."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(M_ARENA_MAX, HEAPS)


async def trim_heap() -> None:
    """Ask glibc to release freed memory. It otherwise keeps some tens of MB in the middle of its heaps."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        await asyncio.to_thread(trim, 0)


@asynccontextmanager
async def running_at_intervals(intervals: Mapping[Work, timedelta]) -> AsyncIterator[None]:
    """Run each piece of work now, and then at its interval. Ticks that come while it runs count as one."""
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    loops, last_errors = [], dict.fromkeys(intervals, "")
    for work, interval in intervals.items():
        due = asyncio.Event()
        due.set()
        scheduler.add_job(_set_due, "interval", args=[due], seconds=interval.total_seconds())
        loops.append(asyncio.create_task(_repeat(work, due, interval, last_errors)))
    scheduler.start()
    try:
        yield
    finally:
        scheduler.pause()  # A shutdown would cancel a tick that is on its way, and log that as an error.
        for loop in loops:
            loop.cancel()
        await asyncio.gather(*loops, return_exceptions=True)
        scheduler.shutdown(wait=False)


async def _set_due(due: asyncio.Event) -> None:
    due.set()


async def _repeat(work: Work, due: asyncio.Event, interval: timedelta, last_errors: dict[Work, str]) -> None:
    """Run `work` at each tick.

    A failure is logged once, however long it lasts and however many pieces of work hit it.
    """
    task = asyncio.current_task()
    while task and not task.cancelling():  # A database driver may swallow the cancellation.
        # APScheduler goes by the wall clock, so when that is set back it sends no tick for as long.
        with suppress(TimeoutError):
            async with asyncio.timeout(2 * interval.total_seconds()):  # `wait_for` can lose a cancellation.
                await due.wait()
        due.clear()
        try:
            await work()
            last_errors[work] = ""
        except Exception as error:
            if str(error) not in filter(None, last_errors.values()):
                log.error("Background work failed. %s", error, exc_info=not isinstance(error, RemembotError))
            last_errors[work] = str(error)
