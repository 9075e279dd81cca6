"""Admitting an event: check access and limits, remove secrets, store it in the inbox, and queue it for its place."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakValueDictionary

from remembot.channels import (
    Command,
    Deleted,
    Edited,
    Event,
    MemberLeft,
    MenuEntry,
    Message,
    Origin,
    Press,
    Reply,
    RoomLeft,
    RoomMoved,
    RoomsChanged,
)
from remembot.channels.channel import redelivers, typed_in_a_room
from remembot.channels.tasks import Tasks
from remembot.commands import MENU
from remembot.pipeline.crash_recovery import without_words
from remembot.pipeline.handle import EventHandler, take_stored
from remembot.pipeline.interpret import by_rules
from remembot.pipeline.permitted import ACCESS_COMMANDS, is_permitted
from remembot.pipeline.queues import PlaceQueues, QueuedEvent, interrupt, is_command
from remembot.pipeline.screen import Personal, is_spoken, length, without_secrets
from remembot.services import Services
from remembot.state.access import AccessLevel, Rule, digest, new_code
from remembot.state.inbox import Inbox, StorableEvent
from remembot.state.languages import language_of
from remembot.state.outbox import Condition
from remembot.state.rate_limit import Pace
from remembot.texts.language import ENGLISH, _, choose_language, speaking
from remembot_memory.records.audience import Consent, Viewer, is_recorded
from remembot_memory.records.errors import StorageError
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.intake import admit_name

PlatformChange = Edited | Deleted | RoomsChanged | RoomMoved | RoomLeft | MemberLeft
CHANGE_WHAT_IS_RECORDED = ("offrecord", "memory")
REFUSAL_SECONDS = 1
"""How much longer a drain with a time limit waits for refusals that are still being sent."""


@dataclass(frozen=True, slots=True)
class Verdict:
    standing: AccessLevel | None = None
    """None when the event goes no further."""
    reply: Reply | None = None
    may_be_public: bool = True


class AccessCheck:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._claiming = asyncio.Lock()

    async def operator_code(self) -> str | None:
        """A fresh code, while the bot has no operator. Every process accepts it while this process runs."""
        if await self._services.access.operators():
            return None
        await self._services.presence.show(digest(code := new_code()))
        return code

    async def check(self, event: Personal) -> Verdict:
        origin, access = event.origin, self._services.access
        if self._services.outbox.channel(origin).local:
            return Verdict(AccessLevel.OPERATOR)
        decision = await access.decision(origin)
        standing = decision.level
        if origin.anonymous:
            unknown = _("I can't tell who is behind an anonymous message. Write as yourself and I'll answer.")
            return Verdict(reply=Reply(unknown) if decision.may_chat else None)
        code = event.text.strip() if isinstance(event, Command) and event.name == "start" else ""
        if code:
            async with self._claiming:
                if not await access.operators() and (verdict := await self._claim(origin, code, standing)):
                    return verdict
        known = standing.admitted or await access.has_memory(origin.account)
        if known and is_permitted(event, decision):
            return Verdict(standing)
        if standing is AccessLevel.OPERATOR:
            closed = Phrase(
                "That room is closed, so I answer only commands there. `/allow {rule}` reopens it.", rule=decision.rule
            )
            if await self._services.relay.is_first_today(origin.account, closed):
                async with self._services.languages.of_person(origin):
                    return Verdict(reply=Reply(_(closed)), may_be_public=False)
        if standing is AccessLevel.STRANGER and await access.first_refusal(origin.account):
            allow = typed_in_a_room(self._services.outbox.channel(origin), "allow") if origin.room else "/allow"
            return Verdict(reply=_how_to_get_in(origin, allow, known, claimed=bool(await access.operators())))
        return Verdict()

    async def _claim(self, origin: Origin, code: str, standing: AccessLevel) -> Verdict | None:
        codes = self._services.codes
        if not await codes.may_guess(origin.account):
            return Verdict()
        if not await self._services.presence.is_shown(digest(code)):
            await codes.guessed_wrong(origin.account)
            wrong = Reply(
                _("That is not the code in the bot's console. Your id is `{account}`.", account=origin.account)
            )
            return None if standing.admitted else Verdict(reply=wrong)
        operator = Rule(origin.account, AccessLevel.OPERATOR, name=admit_name(origin.name), kind="person")
        await self._services.access.add(operator)
        allow = typed_in_a_room(self._services.outbox.channel(origin), "allow")
        return Verdict(
            reply=Reply(
                _(
                    "You are now the operator. Let someone in with `/allow ID` (I tell strangers their id), or send "
                    "`{allow}` in a room to let that room in. /deny takes that back, and /help lists the rest. To "
                    "introduce yourself, send /start.",
                    allow=allow,
                )
            )
        )


def _how_to_get_in(origin: Origin, allow: str, known: bool, *, claimed: bool) -> Reply:
    text = _("I only talk to people whom my operator has let in.") + " "
    text += (
        _("Your id is `{account}`, and this room's is `{id}`.", account=origin.account, id=origin.room.id)
        if origin.room
        else _("Your id is `{account}`.", account=origin.account)
    )
    text += " " + _(
        "The operator can send `{allow} {account}`, or add the id to `REMEMBOT_ALLOW`.",
        allow=allow,
        account=origin.account,
    )
    if not claimed:
        text += "\n" + _("If this bot is yours, send me `/start CODE` in private, with the code from its console.")
    if known:
        text += "\n" + _("In private you can always use /memories, /forget, /export and /erase on what I know of you.")
    return Reply(text)


class Pipeline:
    """The Core that channels talk to."""

    def __init__(
        self, services: Services, inbox: Inbox, handling: EventHandler, tell_console: Callable[[str], None]
    ) -> None:
        self._services = services
        self._inbox = inbox
        self._handling = handling
        self._tell_console = tell_console
        self._queues = PlaceQueues(handling.handle)
        self._arriving: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._refusals = Tasks()
        self._adopting = asyncio.Lock()
        self._adopted: deque[StorableEvent] = deque()
        self.access_check = AccessCheck(services)
        services.access.watchers.append(self._drop_the_denied)
        self.closing = False
        """Once set, an event that the inbox can store is left there for the next start."""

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

    async def last_private(self, channel: str) -> Mapping[str, str]:
        return await self._inbox.last_private(channel)

    async def pick_up(self) -> None:
        """Queue the events that a crashed process had accepted and not answered."""
        await self._inbox.handled()
        await self._inbox.release_failed_writes()
        for channel in self._services.channel_states.up():
            await self._adopt(channel, at_once=False)

    async def _adopt(self, channel: str, *, at_once: bool) -> None:
        async with self._adopting:
            if not self.closing:
                self._adopted += await self._inbox.adopt(channel, at_once=at_once)
            while self._adopted:
                viewer = await self._services.view(self._adopted[0].origin).viewer()
                standing = await self._services.access.level_of(self._adopted[0].origin)
                language = language_of(viewer.person, self._adopted[0].origin)
                self._queues.add(
                    _place(viewer),
                    QueuedEvent(self._adopted.popleft(), standing, stored=True, adopted=True, language=language),
                )

    async def receive(self, event: Event) -> Awaitable[None]:
        if isinstance(event, PlatformChange):
            return await self._platform_changed(event)
        # Admission takes several awaits, during which a person's next message must not overtake.
        async with self._arriving.setdefault(event.origin.account, asyncio.Lock()):
            return await self._admit(event)

    async def drain(self, seconds: float | None = None) -> None:
        await self._queues.drain(seconds)
        await self._refusals.wait(REFUSAL_SECONDS if seconds else seconds)

    async def _admit(self, event: Personal) -> Awaitable[None]:
        with speaking(choose_language(event.origin.language)):  # Of a stranger, nothing more is known.
            verdict = await self.access_check.check(event)
        if verdict.reply and not verdict.may_be_public:
            return self._refusals.start(self._whisper(event.origin, verdict.reply))
        if verdict.standing is None:
            return self._turn_away(event, verdict.reply)
        local = self._services.outbox.channel(event.origin).local
        viewer = await self._enrol(event.origin, local=local)
        limit = self._services.message_limit
        pace = Pace.FINE if local else await limit.count(viewer.id, event.origin.account)
        if pace is Pace.STILL_TOO_FAST:
            return _done()
        # Access commands have a queue of their own, so that a flood in a room cannot hold up its /deny.
        is_urgent = isinstance(event, Command) and event.name in ACCESS_COMMANDS
        place = (ACCESS_COMMANDS, event.origin.account) if is_urgent else _place(viewer)
        language = language_of(viewer.person, event.origin)
        if refusal := self._over_limit(event, place, pace):
            with speaking(language):
                return self._turn_away(event, Reply(_(refusal)), kind="over a limit")

        counting = partial(limit.store, viewer.id, event.origin.account)
        accept = partial(self._inbox.accept, viewer.id, event.origin.message, if_new=counting)
        event, secrets = without_secrets(event)
        if isinstance(event, Message) and not is_spoken(event):
            event = await by_rules(self._services, event)
        if is_command(event, "stop") and self._queues.ahead(place):
            fresh = local or await accept(None)
            with speaking(language):
                return self._turn_away(event, interrupt(self._queues.ahead(place), event.origin) if fresh else None)
        durable = None if local or isinstance(event, Press) or not self._may_store(viewer) else event
        held = durable or without_words(event.origin)
        missable = event.origin.room is None and not redelivers(self._services.outbox.channel(event.origin))
        private = event.origin.account if missable else None
        if not local and not await accept(held, private_of=private):
            return _done()
        if durable and self.closing:
            return _done()
        queued = QueuedEvent(event, verdict.standing, secrets, stored=not local, language=language)
        self._queues.add(place, queued)
        return queued.handled

    async def _enrol(self, origin: Origin, *, local: bool) -> Viewer:
        if origin.room:
            await self._services.rooms.enter(origin.room)
        view = self._services.view(origin)
        viewer = await view.viewer()
        if local and viewer.person.consent is Consent.UNASKED:
            await view.profile.set_consent(Consent.ON)
        if origin.language and (seen := choose_language(origin.language)) != (viewer.person.app_language or ENGLISH):
            with suppress(StorageError):  # It is only for later, and the next event brings it again.
                await view.profile.set_app_language(seen)
        return viewer

    def _over_limit(self, event: Personal, place: Hashable, pace: Pace) -> str | None:
        if pace is Pace.TOO_FAST:
            most = self._services.settings.messages_per_minute
            return Phrase(
                "That is more than {most} messages in a minute. Wait a minute, then send the rest again.", most=most
            )
        if (size := length(event)) > (longest := self._services.settings.longest_message):
            return Phrase(
                "That message has {size:,} characters, and my limit is {longest:,}. Send it in shorter parts.",
                size=size,
                longest=longest,
            )
        if self._queues.is_full(place):
            return Phrase("I have too many messages waiting. Please resend in a minute.")
        return None

    def _may_store(self, viewer: Viewer) -> bool:
        pending = (event for event in self._queues.pending(_place(viewer)) if isinstance(event, Command))
        # `/memory on` stays in its queue for a moment after it is answered, and can only widen what is recorded.
        changing = any(
            event.name in CHANGE_WHAT_IS_RECORDED and (event.name, event.text.lower()) != ("memory", "on")
            for event in pending
        )
        return is_recorded(viewer, self._services.clock()) and not changing

    def _turn_away(self, event: Personal, reply: Reply | None, kind: str = "") -> Awaitable[None]:
        """Refuse in the background: a platform may delay a send, and `receive` holds up its other chats."""
        if reply is None:
            return _done()
        return self._refusals.start(self._services.outbox.notify(event.origin, reply, kind))

    async def _whisper(self, origin: Origin, reply: Reply) -> None:
        await self._services.outbox.whisper(origin, reply)

    async def _drop_the_denied(self) -> None:
        """Stop the answers, and drop the queued events, that the rules no longer permit."""
        denied: list[QueuedEvent] = []
        for place in self._queues:
            for queued in self._queues.ahead(place):
                event = queued.event
                if isinstance(event, Personal) and not is_permitted(event, await self._services.decision(event.origin)):
                    denied.append(queued)
        if messages := take_stored(self._queues.drop(denied)):
            await self._inbox.handled(messages)

    async def _platform_changed(self, event: PlatformChange) -> Awaitable[None]:
        """Apply an edit, deletion or room change now, and again after any queued message that it concerns."""
        messages = event.messages if isinstance(event, Deleted) else ()
        if isinstance(event, Edited):
            # An edit that is too long to take still takes the old words back.
            fits = length(event) <= self._services.settings.longest_message
            event, _ = without_secrets(event if fits else replace(event, text=""))
            messages = (event.origin.message,)
        waiting = {message: place for message in messages if (place := self._queue_of(message))}
        for place in set(waiting.values()):
            self._queues.add(place, QueuedEvent(event))
        if waiting:  # Or a crash would bring back the words that were taken back.
            await self._inbox.handled(list(waiting))
        await self._handling.follow_platform(event)
        return _done()

    def _queue_of(self, message: str) -> Hashable | None:
        for place in self._queues:
            if any(isinstance(e, Personal) and e.origin.message == message for e in self._queues.pending(place)):
                return place
        return None


def _place(viewer: Viewer) -> Hashable:
    return viewer.room.id if viewer.room else viewer.id


def _done() -> Awaitable[None]:
    done = asyncio.get_running_loop().create_future()
    done.set_result(None)
    return done
