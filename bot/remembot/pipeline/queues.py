"""One queue for each place, in order within it and side by side across places, with bursts and `/stop`."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from remembot.agent.streaming import STOPPED, is_halted
from remembot.channels import Command, Event, Message, Origin, Reply
from remembot.channels.tasks import Tasks
from remembot.commands.help import NOTHING_TO_STOP
from remembot.pipeline.screen import is_spoken
from remembot.state.access import AccessLevel
from remembot.state.buttons import ConsentQuestion

log = logging.getLogger(__name__)
LONGEST_LANE = 200
LONGEST_BURST = 10


@dataclass(eq=False)
class QueuedEvent:
    event: Event
    standing: AccessLevel = AccessLevel.ALLOWED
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
class PlaceQueue:
    current: list[QueuedEvent] = field(default_factory=list)
    waiting: deque[QueuedEvent] = field(default_factory=deque)
    grown: asyncio.Event = field(default_factory=asyncio.Event)


class PlaceQueues:
    def __init__(self, handle: Callable[[PlaceQueue], Awaitable[None]]) -> None:
        self._handle = handle
        self._queues: dict[Hashable, PlaceQueue] = {}
        self._running = Tasks()

    def is_full(self, place: Hashable) -> bool:
        return place in self._queues and len(self._queues[place].waiting) >= LONGEST_LANE

    def pending(self, place: Hashable) -> list[Event]:
        queue = self._queues.get(place)
        return [queued.event for queued in (*queue.current, *queue.waiting)] if queue else []

    def ahead(self, place: Hashable) -> list[QueuedEvent]:
        """Without those that have joined the current one's burst."""
        queue = self._queues.get(place)
        return [*queue.current[:1], *queue.waiting] if queue else []

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._queues))

    def add(self, place: Hashable, queued: QueuedEvent) -> None:
        if place not in self._queues:
            self._queues[place] = PlaceQueue()
            self._running.start(self._work(place))
        self._queues[place].waiting.append(queued)
        self._queues[place].grown.set()

    async def drain(self, seconds: float | None) -> None:
        """Finish what is in hand. What takes longer is dropped here, and stays in the inbox for the next start."""
        try:
            async with asyncio.timeout(seconds):
                while self._running:
                    await self._running.wait()
        except TimeoutError:
            await self._running.stop()

    async def _work(self, place: Hashable) -> None:
        queue = self._queues[place]
        try:
            while queue.waiting:
                queue.current = [queue.waiting.popleft()]
                try:
                    await self._handle(queue)
                except Exception:
                    log.exception("An event could not be handled.")
                _release(queue.current)
        finally:
            _release([*queue.current, *queue.waiting])
            del self._queues[place]


def _release(queued_events: list[QueuedEvent]) -> None:
    for queued in queued_events:
        if not queued.handled.done():
            queued.handled.set_result(None)


class QueueBurst:
    """Begins with the lane's current message, and ends when someone else speaks or a command comes."""

    def __init__(
        self,
        queue: PlaceQueue,
        first: Message,
        pause: float,
        on_taking: Callable[[Sequence[QueuedEvent]], Awaitable[None]],
    ) -> None:
        self._lane = queue
        self._sender = (first.origin.channel, first.origin.account)
        self._pause = pause
        self._on_taking = on_taking
        self._taken = 0

    async def take(self) -> Sequence[Message]:
        queue = self._lane
        while True:
            if not queue.waiting:
                await asyncio.sleep(self._pause)
            if not self._has_more():
                break
            queue.current.append(queue.waiting.popleft())
        new, self._taken = queue.current[self._taken :], len(queue.current)
        await self._on_taking(new)
        return [queued.event for queued in new if isinstance(queued.event, Message)]

    async def goes_on(self) -> None:
        while not (self._pause and self._has_more()):
            self._lane.grown.clear()
            await self._lane.grown.wait()

    def _has_more(self) -> bool:
        following = self._lane.waiting[0].event if self._lane.waiting else None
        theirs = isinstance(following, Message) and (following.origin.channel, following.origin.account) == self._sender
        # A voice note may turn out to be a command, and what follows a /stop wants an answer of its own.
        apart = is_spoken(following) or is_halted(self._lane.current[0].halt)
        return theirs and not apart and len(self._lane.current) < LONGEST_BURST


def is_command(event: Event, name: str) -> bool:
    return isinstance(event, Command) and event.name == name


def interrupt(ahead: Sequence[QueuedEvent], origin: Origin) -> Reply | None:
    """Halt this person's next answer among those `ahead`. Returns what to say, unless that answer will say it."""
    for queued in ahead:
        event = queued.event
        if not (isinstance(event, Message) or (isinstance(event, Command) and event.name == "retry")):
            continue
        # A private lane is one person's, on all their accounts.
        if not queued.halt.done() and (origin.room is None or event.origin.account == origin.account):
            queued.halt.set_result(None)
            in_sight = queued is ahead[0] and event.origin.channel == origin.channel and not origin.via
            return None if in_sight else Reply(STOPPED)
    return Reply(NOTHING_TO_STOP)
