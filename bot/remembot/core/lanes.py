"""One lane for each place: in order within it, and side by side across places."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterator
from dataclasses import dataclass, field

from remembot.channels import Event
from remembot.state.access import Standing
from remembot.state.buttons import ConsentQuestion
from remembot.tasks import Tasks

log = logging.getLogger(__name__)

LONGEST_LANE = 200


@dataclass(eq=False)
class Arrival:
    event: Event
    standing: Standing = Standing.ALLOWED
    secrets: tuple[str, ...] = ()
    """The kinds of secret that were taken out of it."""
    stored: bool = False
    """Whether the inbox holds it, with its words or without."""
    handled: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    halt: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    """Given a result by /stop, and cancelled once it is too late for that."""
    unread: tuple[str, ...] = ()
    """Why its voice note could not be heard."""
    consent_question: ConsentQuestion | None = None
    """As it stood when this one's turn came."""


@dataclass
class Lane:
    current: list[Arrival] = field(default_factory=list)
    waiting: deque[Arrival] = field(default_factory=deque)
    grown: asyncio.Event = field(default_factory=asyncio.Event)


class Lanes:
    def __init__(self, handle: Callable[[Lane], Awaitable[None]]) -> None:
        self._handle = handle
        self._lanes: dict[Hashable, Lane] = {}
        self._running = Tasks()

    def is_full(self, place: Hashable) -> bool:
        return place in self._lanes and len(self._lanes[place].waiting) >= LONGEST_LANE

    def pending(self, place: Hashable) -> list[Event]:
        lane = self._lanes.get(place)
        return [arrival.event for arrival in (*lane.current, *lane.waiting)] if lane else []

    def ahead(self, place: Hashable) -> list[Arrival]:
        """Without those that have joined the current one's burst."""
        lane = self._lanes.get(place)
        return [*lane.current[:1], *lane.waiting] if lane else []

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._lanes))

    def add(self, place: Hashable, arrival: Arrival) -> None:
        if place not in self._lanes:
            self._lanes[place] = Lane()
            self._running.start(self._work(place))
        self._lanes[place].waiting.append(arrival)
        self._lanes[place].grown.set()

    async def drain(self, seconds: float | None) -> None:
        """Finish what is in hand. What takes longer is dropped here, and stays in the inbox for the next start."""
        try:
            async with asyncio.timeout(seconds):
                while self._running:
                    await self._running.wait()
        except TimeoutError:
            await self._running.stop()

    async def _work(self, place: Hashable) -> None:
        lane = self._lanes[place]
        try:
            while lane.waiting:
                lane.current = [lane.waiting.popleft()]
                try:
                    await self._handle(lane)
                except Exception:
                    log.exception("An event could not be handled.")
                _release(lane.current)
        finally:
            _release([*lane.current, *lane.waiting])
            del self._lanes[place]


def _release(arrivals: list[Arrival]) -> None:
    for arrival in arrivals:
        if not arrival.handled.done():
            arrival.handled.set_result(None)
