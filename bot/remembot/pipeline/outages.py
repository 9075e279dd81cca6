"""Hold a channel's events while the database is down, and tell people why they wait."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from remembot.channels import Channel, Event, MenuEntry, Origin, Press, Reply
from remembot.channels.channel import redelivers
from remembot.channels.tasks import Tasks
from remembot.pipeline.admit import Pipeline
from remembot.pipeline.screen import Personal
from remembot.services import Services
from remembot.state.outbox import Condition
from remembot.texts.language import _
from remembot_memory.records.errors import StorageError
from remembot_memory.records.phrase import Phrase

log = logging.getLogger(__name__)
LONGEST_BACKLOG = 2_000
RETRY_SECONDS = 1
HELD_UP = Phrase("I can't save anything just now, so my answer will be late. There is no need to send that again.")
TURNED_AWAY = Phrase("I can't save anything just now, and too much is waiting. Please send that again later.")


class Backlog:
    """Events that could not be stored, retried in order."""

    def __init__(self, offer: Callable[[Event], Awaitable[Awaitable[None]]]) -> None:
        self._offer = offer
        self._waiting: deque[tuple[Event, asyncio.Future[None]]] = deque()
        self._working: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def full(self) -> bool:
        return len(self) >= LONGEST_BACKLOG

    def add(self, event: Event) -> Awaitable[None]:
        """Await the result to know that the event was handled."""
        if not self._waiting:
            self._working = asyncio.create_task(self._work())
        self._waiting.append((event, handled := asyncio.get_running_loop().create_future()))
        return handled

    def close(self) -> None:
        if self._working:
            self._working.cancel()
        if self._waiting:
            log.warning("%d events that could not be stored are lost.", len(self))

    async def _work(self) -> None:
        while self._waiting:
            event, handled = self._waiting[0]
            try:
                _resolve_when_done(handled, await self._offer(event))
            except StorageError:
                await asyncio.sleep(RETRY_SECONDS)
                continue
            except Exception:
                log.exception("An event could not be accepted.")
                handled.cancel()
            self._waiting.popleft()


def _resolve_when_done(handled: asyncio.Future[None], handling: Awaitable[None]) -> None:
    def finish(_: object) -> None:
        if not handled.done():
            handled.set_result(None)

    asyncio.ensure_future(handling).add_done_callback(finish)


class OutageAwareCore:
    """The Core that a served channel is given. It wraps the pipeline, and handles database outages."""

    def __init__(
        self, channel: Channel, pipeline: Pipeline, services: Services, alert: Callable[[str], Awaitable[None]]
    ) -> None:
        self._redelivers = redelivers(channel)
        self._name = channel.name
        self._pipeline = pipeline
        self._services = services
        self._alert = alert
        self._greeting = ""
        self._outage = ""
        self._backlog = Backlog(self._offer)
        self._held_up: set[str] = set()
        """The messages that the database has refused since it last accepted one."""
        self._told: set[tuple[str, str]] = set()
        """The account and text of each notice sent about the current failure."""
        self._notices = Tasks()

    @property
    def menu(self) -> Sequence[MenuEntry]:
        return self._pipeline.menu

    async def connected(self, channel: str, greeting: str) -> None:
        news = "" if greeting == self._greeting else greeting
        self._greeting, self._outage = greeting or self._greeting, ""
        self._forget_failure()
        await self._pipeline.connected(channel, news)

    def disconnected(self, channel: str, why: str) -> None:
        if why != self._outage:
            log.warning("%s", why)
        self._outage = why
        self._pipeline.disconnected(channel, why)

    async def last_private(self, channel: str) -> Mapping[str, str]:
        return await self._pipeline.last_private(channel)

    async def receive(self, event: Event) -> Awaitable[None]:
        if self._redelivers:
            if self._pipeline.closing:
                await asyncio.Future()  # The platform keeps it for the next start, even what the inbox may not.
            return await self._offer(event)
        if not self._backlog:
            with suppress(StorageError):
                return await self._offer(event)
        if self._backlog.full:
            self._explain_once(event, TURNED_AWAY)
            return asyncio.create_task(asyncio.sleep(0))
        self._explain_once(event, HELD_UP)
        return self._backlog.add(event)

    def close(self) -> None:
        self._backlog.close()
        self._notices.cancel()

    async def _offer(self, event: Event) -> Awaitable[None]:
        try:
            handled = await self._pipeline.receive(event)
        except StorageError as error:
            self._failed(event, error)
            raise
        # Another event proves nothing: it may have needed no write.
        if self._held_up and _label(event) in self._held_up:
            self._forget_failure()
            if not self._outage:
                self._services.channel_states.set(self._name, Condition.UP)
        return handled

    def _forget_failure(self) -> None:
        self._held_up.clear()
        self._told.clear()

    def _failed(self, event: Event, error: StorageError) -> None:
        why = f"Messages on {self._name.title()} cannot be stored, and wait until they can. {error}"
        self._services.channel_states.set(self._name, Condition.DOWN, why, sends=not self._outage)
        if not self._held_up:
            log.error("%s", why)
            self._notices.start(self._tell_operators(why))
        self._held_up.add(_label(event))
        self._explain_once(event, HELD_UP)

    def _explain_once(self, event: Event, text: str) -> None:
        if not isinstance(event, Personal) or isinstance(event, Press) or not self._held_up:
            return
        if (event.origin.account, text) not in self._told:
            self._told.add((event.origin.account, text))
            self._notices.start(self._tell(event.origin, text))

    async def _tell_operators(self, why: str) -> None:
        with suppress(StorageError):  # Who they are is in the database too.
            await self._alert(why)

    async def _tell(self, origin: Origin, text: str) -> None:
        with suppress(StorageError):
            if not (await self._services.access.decision(origin)).may_chat:
                return
        async with self._services.languages.of_person(origin):
            await self._services.outbox.whisper(origin, Reply(_(text)))


def _label(event: Event) -> str:
    return event.origin.message if isinstance(event, Personal) else type(event).__name__
