"""What becomes of an event when its turn comes."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic

from remembot.answering.answerer import Answerer
from remembot.channels import (
    CannotDeliver,
    Command,
    Event,
    Message,
    Origin,
    Press,
    RememberThis,
    Reply,
)
from remembot.commands.dispatch import dispatch
from remembot.commands.failures import nothing_erased_on_failure
from remembot.commands.introducing import offer_once_agreed
from remembot.commands.reminder_answers import resume_once_zoned
from remembot.consent import ask_if_due
from remembot.core.bursts import LaneBurst
from remembot.core.enclosures import keep_enclosures
from remembot.core.following import follow
from remembot.core.interpreting import interpret
from remembot.core.interrupting import is_command
from remembot.core.lanes import Arrival, Lane
from remembot.core.repeating import explanation, is_repeatable, stand_in_for
from remembot.core.screening import Personal, secrets_warning
from remembot.monitoring.metrics import HANDLING, MISHANDLED
from remembot.reminding.questions import Aloud
from remembot.services import Services
from remembot.state.inbox import Inbox
from remembot.wording import escape
from remembot_memory.errors import RemembotError, StorageError
from remembot_memory.interruptions import outlast
from remembot_memory.lifecycle.withdrawing import Messages

log = logging.getLogger(__name__)

WENT_WRONG = (
    "Something went wrong on my side, so that may not have been kept. Try again, and tell my operator if it goes on."
)


class Handling:
    def __init__(
        self, services: Services, inbox: Inbox, messages: Messages, catch_up: Callable[[], Awaitable[object]]
    ) -> None:
        self._services = services
        self._inbox = inbox
        self._messages = messages
        self._catch_up = catch_up
        self._answerer = Answerer(services)

    async def handle(self, lane: Lane) -> None:
        arrival = lane.current[0]
        event = arrival.event
        if not isinstance(event, Personal):
            return await self.follow_platform(event)
        started = monotonic()
        try:
            event = await interpret(self._services, arrival, event)
            if isinstance(event, Message):
                await outlast(partial(self._converse, lane, event))
                await outlast(partial(self._ask_consent, lane, event))
            elif not (is_command(event, "retry") and await self._answerer.retry(event.origin, arrival.halt)):
                await self._obey(arrival, event)
        except CannotDeliver as error:
            MISHANDLED.labels(event.origin.channel).inc()
            log.warning("A reply on %s was not delivered. %s", event.origin.channel, error)
            if isinstance(event, Message) and self._services.channel_states.away(event.origin.channel):
                await outlast(partial(self._inbox.hand_back, _take_stored(lane.current)))
        except Exception as error:
            await self._apologise(event, error)
        kind = "message" if isinstance(event, Message) else "command"
        HANDLING.labels(event.origin.channel, kind).observe(monotonic() - started)
        await self._handled(lane.current)
        if self._services.outbox.channel(event.origin).local:
            # A script's next line comes at once, and should find what this one stored.
            await self._catch_up()
        return None

    async def follow_platform(self, event: Event) -> None:
        await follow(self._services, self._messages, event)

    async def _converse(self, lane: Lane, first: Message) -> None:
        services, origin = self._services, first.origin
        channel = services.outbox.channel(origin)
        typed_in_an_app = not (channel.local or origin.via)
        pause = services.settings.burst_seconds if typed_in_an_app else 0
        async with channel.draft(origin) as draft:
            burst = LaneBurst(lane, first, pause, partial(self._warn_of_secrets, origin))
            await self._answerer.answer(burst, draft, lane.current[0].halt, lane.current[0].unread)

    async def _ask_consent(self, lane: Lane, first: Message) -> None:
        """Not while they have more waiting, which was typed before they could read the question."""
        waiting = (arrival.event for arrival in lane.waiting)
        if not any(isinstance(event, Message) and event.origin.account == first.origin.account for event in waiting):
            said = [first, *(arrival.event for arrival in lane.current[1:] if isinstance(arrival.event, Message))]
            await ask_if_due(self._services, said, lane.current[0].consent_question)

    async def _obey(self, arrival: Arrival, event: Command | Press | RememberThis) -> None:
        arrival.halt.cancel()
        self._services.interviews.interrupt(event.origin)
        if arrival.stored and (stand_in := stand_in_for(event)):
            with nothing_erased_on_failure():
                await outlast(partial(self._inbox.replace, stand_in))
        obeying = partial(dispatch, self._services, event, arrival.standing)
        if cut_short := explanation(event):
            replies = [cut_short]
        elif is_repeatable(event):
            replies = await outlast(obeying)
        else:
            replies = await obeying()
        replies += await outlast(partial(offer_once_agreed, self._services, event.origin))
        replies += await keep_enclosures(self._services, event)
        replies += await resume_once_zoned(self._services, event)
        await self._warn_of_secrets(event.origin, [arrival])
        outbox = self._services.outbox
        for reply in replies:
            if not (isinstance(reply, Aloud) and await outbox.say(event.origin, reply)):
                await outbox.answer_privately(event.origin, reply)

    async def _warn_of_secrets(self, origin: Origin, arrivals: Sequence[Arrival]) -> None:
        if kinds := tuple(dict.fromkeys(kind for arrival in arrivals for kind in arrival.secrets)):
            await self._services.outbox.whisper_or_say(origin, Reply(secrets_warning(kinds)))

    async def _apologise(self, event: Personal, error: Exception) -> None:
        if isinstance(error, RemembotError) and not isinstance(error, StorageError):
            reply = Reply(escape(str(error)))
        else:
            MISHANDLED.labels(event.origin.channel).inc()
            log.error("A message could not be handled. %s", error, exc_info=not isinstance(error, StorageError))
            reply = Reply(WENT_WRONG)
        if isinstance(event, Message):
            await self._services.outbox.say(event.origin, reply)
        else:
            await self._services.outbox.answer_privately(event.origin, reply)

    async def _handled(self, arrivals: list[Arrival]) -> None:
        if messages := _take_stored(arrivals):
            await self._inbox.handled(messages)


def _take_stored(arrivals: list[Arrival]) -> list[str]:
    """The ids of those that are in the inbox, which from now on are the caller's to see to."""
    stored = [arrival for arrival in arrivals if arrival.stored]
    for arrival in stored:
        arrival.stored = False
    return [arrival.event.origin.message for arrival in stored if isinstance(arrival.event, Personal)]
