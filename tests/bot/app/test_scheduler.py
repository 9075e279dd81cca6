import asyncio
from contextlib import suppress
from datetime import timedelta

from remembot.app.scheduler import running_at_intervals


async def test_stopping_ends_work_that_swallows_its_cancellation():
    started, runs = asyncio.Event(), []

    async def work():
        runs.append("started")
        started.set()
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(60 if len(runs) == 1 else 0)

    async with asyncio.timeout(5), running_at_intervals({work: timedelta(milliseconds=10)}):
        await started.wait()
    assert runs == ["started"]
