"""A message's way in: access, redaction, consent, the inbox, and then its place's lane."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from remembot.channels import (
    Command,
    Deleted,
    Edited,
    Event,
    MenuEntry,
    Message,
    Origin,
    Press,
    Reply,
    RoomLeft,
    RoomMoved,
    RoomsChanged,
)
from remembot.commands import MENU
from remembot.consent import is_recorded
from remembot.core.door import Door
from remembot.core.enclosures import with_enclosures
from remembot.core.handling import Handling
from remembot.core.hearing import is_spoken
from remembot.core.interrupting import interrupt, is_command
from remembot.core.lanes import Arrival, Lanes
from remembot.core.rate_limit import Pace, RateLimit
from remembot.core.repeating import without_words
from remembot.core.screening import Personal, as_command, length, without_secrets
from remembot.services import Services
from remembot.state.channels import Condition
from remembot.state.inbox import Durable, Inbox
from remembot.tasks import Tasks
from remembot_memory.audience import Viewer
from remembot_memory.errors import StorageError
from remembot_memory.people.person import Consent

PlatformChange = Edited | Deleted | RoomsChanged | RoomMoved | RoomLeft

CHANGE_WHAT_IS_RECORDED = ("offrecord", "memory")
REFUSAL_SECONDS = 1
"""What refusals that are still being sent may add to a drain that has a time limit."""


class Agent:
    """The Core that channels talk to."""

    def __init__(
        self, services: Services, inbox: Inbox, handling: Handling, tell_console: Callable[[str], None]
    ) -> None:
        self._services = services
        self._inbox = inbox
        self._handling = handling
        self._tell_console = tell_console
        self._lanes = Lanes(handling.handle)
        self._rate_limit = RateLimit(services.settings.messages_per_minute, services.clock)
        self._arriving: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._asides = Tasks()
        self._adopting = asyncio.Lock()
        self._adopted: deque[Durable] = deque()
        self.door = Door(services)
        self.closing = False
        """Once set, what the inbox can hold is left there for the next start."""

    @property
    def menu(self) -> Sequence[MenuEntry]:
        return MENU

    async def connected(self, channel: str, greeting: str) -> None:
        if greeting:
            self._tell_console(greeting)
        self._services.channel_states.set(channel, Condition.UP)
        with suppress(StorageError):  # `pick_up` tries again, and reports it.
            await self._adopt(channel, at_once=True)

    def disconnected(self, channel: str, why: str) -> None:
        self._services.channel_states.set(channel, Condition.DOWN, why)

    async def pick_up(self) -> None:
        """Answer what a process that has died had accepted."""
        await self._inbox.handled()
        await self._inbox.settle_doubts()
        for channel in self._services.channel_states.up():
            await self._adopt(channel, at_once=False)

    async def _adopt(self, channel: str, *, at_once: bool) -> None:
        async with self._adopting:
            if not self.closing:
                self._adopted += await self._inbox.adopt(channel, at_once=at_once)
            while self._adopted:
                viewer = await self._services.view(self._adopted[0].origin).viewer()
                standing = await self._services.access.standing(self._adopted[0].origin)
                self._lanes.add(_place(viewer), Arrival(self._adopted.popleft(), standing, stored=True))

    async def receive(self, event: Event) -> Awaitable[None]:
        if isinstance(event, PlatformChange):
            return await self._platform_changed(event)
        # Admission takes several awaits, during which a person's next message must not overtake.
        async with self._arriving.setdefault(event.origin.account, asyncio.Lock()):
            return await self._admit(event)

    async def drain(self, seconds: float | None = None) -> None:
        await self._lanes.drain(seconds)
        await self._asides.wait(REFUSAL_SECONDS if seconds else seconds)

    async def _admit(self, event: Personal) -> Awaitable[None]:
        verdict = await self.door.knock(event)
        if verdict.standing is None:
            return self._turn_away(event, verdict.reply)
        local = self._services.outbox.channel(event.origin).local
        viewer = await self._seat(event.origin, local=local)
        pace = Pace.FINE if local else self._rate_limit.count(viewer.id, event.origin.account)
        if pace is Pace.STILL_TOO_FAST:
            return _done()
        if refusal := self._too_much(event, viewer, pace):
            return self._turn_away(event, Reply(refusal))

        event, secrets = without_secrets(event)
        if isinstance(event, Message) and not is_spoken(event):
            event = with_enclosures(as_command(event), event)
        place = _place(viewer)
        if is_command(event, "stop") and self._lanes.ahead(place):
            fresh = local or await self._inbox.accept(viewer.id, event.origin.message, None)
            return self._turn_away(event, interrupt(self._lanes.ahead(place), event.origin) if fresh else None)
        durable = None if local or isinstance(event, Press) or not self._may_store(viewer) else event
        held = durable or without_words(event.origin)
        if not local and not await self._inbox.accept(viewer.id, event.origin.message, held):
            return _done()
        if durable and self.closing:
            return _done()
        arrival = Arrival(event, verdict.standing, secrets, stored=not local)
        self._lanes.add(place, arrival)
        return arrival.handled

    async def _seat(self, origin: Origin, *, local: bool) -> Viewer:
        if origin.room:
            await self._services.rooms.enter(origin.room)
        view = self._services.view(origin)
        viewer = await view.viewer()
        if local and viewer.person.consent is Consent.UNASKED:
            await view.profile.set_consent(Consent.ON)
        return viewer

    def _too_much(self, event: Personal, viewer: Viewer, pace: Pace) -> str | None:
        if pace is Pace.TOO_FAST:
            most = self._services.settings.messages_per_minute
            return f"That is more than {most} messages in a minute. Wait a minute, then send the rest again."
        if (size := length(event)) > (longest := self._services.settings.longest_message):
            return f"That message has {size:,} characters, and my limit is {longest:,}. Send it in shorter parts."
        if self._lanes.is_full(_place(viewer)):
            return "I am too far behind here to take that. Send it again in a little while."
        return None

    def _may_store(self, viewer: Viewer) -> bool:
        pending = (event for event in self._lanes.pending(_place(viewer)) if isinstance(event, Command))
        # `/memory on` stays in its lane for a moment after it is answered, and can only widen what is recorded.
        changing = any(
            event.name in CHANGE_WHAT_IS_RECORDED and (event.name, event.text.lower()) != ("memory", "on")
            for event in pending
        )
        return is_recorded(viewer, self._services.clock()) and not changing

    def _turn_away(self, event: Personal, reply: Reply | None) -> Awaitable[None]:
        """Sent on the side, because a platform may make a send wait, and `receive` holds up its other chats."""
        if reply is None:
            return _done()
        return self._asides.start(self._refuse(event, reply))

    async def _refuse(self, event: Personal, reply: Reply) -> None:
        if isinstance(event, Message):
            await self._services.outbox.say(event.origin, reply)
        else:
            await self._services.outbox.whisper_or_say(event.origin, reply)

    async def _platform_changed(self, event: PlatformChange) -> Awaitable[None]:
        """Done at once; and if it concerns a message still in a lane, again behind that message."""
        messages = event.messages if isinstance(event, Deleted) else ()
        if isinstance(event, Edited):
            # An edit that is too long to take still takes the old words back.
            fits = length(event) <= self._services.settings.longest_message
            event, _ = without_secrets(event if fits else replace(event, text=""))
            messages = (event.origin.message,)
        waiting = {message: place for message in messages if (place := self._lane_of(message))}
        for place in set(waiting.values()):
            self._lanes.add(place, Arrival(event))
        if waiting:  # Or a crash would bring back the words that were taken back.
            await self._inbox.handled(list(waiting))
        await self._handling.follow_platform(event)
        return _done()

    def _lane_of(self, message: str) -> Hashable | None:
        for place in self._lanes:
            if any(isinstance(e, Personal) and e.origin.message == message for e in self._lanes.pending(place)):
                return place
        return None


def _place(viewer: Viewer) -> Hashable:
    return viewer.room.id if viewer.room else viewer.id


def _done() -> Awaitable[None]:
    done = asyncio.get_running_loop().create_future()
    done.set_result(None)
    return done
