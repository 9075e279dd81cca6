"""One queue of events for each place. Events are handled in order within a place, and concurrently across places."""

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
from remembot.texts.language import ENGLISH, _

log = logging.getLogger(__name__)
LONGEST_QUEUE = 200
LONGEST_BURST = 10


@dataclass(eq=False)
class QueuedEvent:
    event: Event
    standing: AccessLevel = AccessLevel.ALLOWED
    secrets: tuple[str, ...] = ()
    """The kinds of secret that were removed from the event."""
    stored: bool = False
    """Whether the inbox has a row for the event, with or without its words."""
    adopted: bool = False
    """Whether the event was taken over from the inbox, so that its replies may be written or sent already."""
    handled: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    halt: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    """A future that /stop resolves. It is cancelled once it is too late to stop."""
    unread: tuple[str, ...] = ()
    """Why the event's voice note could not be transcribed."""
    consent_question: ConsentQuestion | None = None
    """The person's open consent question at the time that handling began."""
    language: str = ENGLISH
    """The sender's language."""


@dataclass
class PlaceQueue:
    current: list[QueuedEvent] = field(default_factory=list)
    waiting: deque[QueuedEvent] = field(default_factory=deque)
    grown: asyncio.Event = field(default_factory=asyncio.Event)

    def join(self, messages: Sequence[str]) -> None:
        """Move these waiting messages to the current burst."""
        for queued in list(self.waiting):
            if isinstance(queued.event, Message) and queued.event.origin.message in messages:
                self.waiting.remove(queued)
                self.current.append(queued)


class PlaceQueues:
    def __init__(self, handle: Callable[[PlaceQueue], Awaitable[None]]) -> None:
        self._handle = handle
        self._queues: dict[Hashable, PlaceQueue] = {}
        self._running = Tasks()

    def is_full(self, place: Hashable) -> bool:
        return place in self._queues and len(self._queues[place].waiting) >= LONGEST_QUEUE

    def pending(self, place: Hashable) -> list[Event]:
        queue = self._queues.get(place)
        return [queued.event for queued in (*queue.current, *queue.waiting)] if queue else []

    def ahead(self, place: Hashable) -> list[QueuedEvent]:
        """Return the current and waiting events, without those that have joined the current burst."""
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

    def drop(self, unwanted: Sequence[QueuedEvent]) -> list[QueuedEvent]:
        """Stop these events' answers. Those that are still waiting are taken out, and returned."""
        for queued in unwanted:
            if not queued.halt.done():
                queued.halt.set_result(None)
        dropped, going = [], set(unwanted)
        for queue in self._queues.values():
            dropped += [queued for queued in queue.waiting if queued in going]
            queue.waiting = deque(queued for queued in queue.waiting if queued not in going)
        _release(dropped)
        return dropped

    async def drain(self, seconds: float | None) -> None:
        """Wait for the queued events.

        Any left after `seconds` are cancelled, and stay in the inbox for the next start.
        """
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
    """One person's quick run of messages, which gets one answer.

    It ends when someone else speaks or a command comes.
    """

    def __init__(
        self,
        queue: PlaceQueue,
        first: Message,
        pause: float,
        on_taking: Callable[[Sequence[QueuedEvent]], Awaitable[None]],
    ) -> None:
        self._queue = queue
        self._sender = (first.origin.channel, first.origin.account)
        self._pause = pause
        self._on_taking = on_taking
        self._taken = 0

    async def take(self) -> Sequence[Message]:
        """Wait for a pause, and return the messages that have joined the burst since the last call."""
        queue = self._queue
        while True:
            if not queue.waiting:
                await asyncio.sleep(self._pause)
            if not self._has_more():
                break
            queue.current.append(queue.waiting.popleft())
        new, self._taken = queue.current[self._taken :], len(queue.current)
        await self._on_taking(new)
        return [queued.event for queued in new if isinstance(queued.event, Message)]

    @property
    def messages(self) -> list[str]:
        return [queued.event.origin.message for queued in self._queue.current if isinstance(queued.event, Message)]

    async def goes_on(self) -> None:
        """Wait until another message can join the burst."""
        while not (self._pause and self._has_more()):
            self._queue.grown.clear()
            await self._queue.grown.wait()

    def _has_more(self) -> bool:
        following = self._queue.waiting[0].event if self._queue.waiting else None
        theirs = isinstance(following, Message) and (following.origin.channel, following.origin.account) == self._sender
        # A voice note may turn out to be a command, and what follows a /stop wants an answer of its own.
        apart = is_spoken(following) or is_halted(self._queue.current[0].halt)
        return theirs and not apart and len(self._queue.current) < LONGEST_BURST


def is_command(event: Event, name: str) -> bool:
    return isinstance(event, Command) and event.name == name


def interrupt(ahead: Sequence[QueuedEvent], origin: Origin) -> Reply | None:
    """Stop this person's next answer among the events `ahead`.

    Returns the reply, or None if the stopped answer gives it.
    """
    for queued in ahead:
        event = queued.event
        if not (isinstance(event, Message) or (isinstance(event, Command) and event.name == "retry")):
            continue
        # A private queue is one person's, on all their accounts.
        if not queued.halt.done() and (origin.room is None or event.origin.account == origin.account):
            queued.halt.set_result(None)
            in_sight = queued is ahead[0] and event.origin.channel == origin.channel and not origin.via
            return None if in_sight else Reply(_(STOPPED))
    return Reply(_(NOTHING_TO_STOP))
