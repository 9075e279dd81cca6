"""A set of background tasks."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Tasks:
    """Holds each task until it ends, because the event loop keeps only a weak reference to one."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._running.discard)
        return task

    async def wait(self, seconds: float | None = None) -> None:
        """Wait for the tasks that are running now. A timeout or cancellation leaves them running."""
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)

    async def finish(self) -> None:
        """Wait for the tasks that are running now, and raise if one of them does."""
        await asyncio.gather(*self._running)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def stop(self) -> None:
        """Cancel the tasks, and wait until they have ended."""
        self.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
