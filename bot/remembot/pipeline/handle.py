"""Handling an event when it reaches the front of its queue: answer a message, or run a command or button."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic

from remembot.actions.action import nothing_erased_on_failure
from remembot.agent.answerer import Answerer
from remembot.agent.delivery import Delivery, Kept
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
from remembot.commands.consent_question import ask_again_later, ask_if_due, with_question
from remembot.commands.dispatch import dispatch
from remembot.commands.interview import offer_once_agreed
from remembot.commands.reminder_questions import resume_once_zoned
from remembot.monitoring.metrics import HANDLING, HANDLING_FAILURES
from remembot.pipeline.crash_recovery import explanation, is_repeatable, keeps_its_replies, stand_in_for
from remembot.pipeline.interpret import interpret, keep_command_attachments
from remembot.pipeline.permitted import is_permitted
from remembot.pipeline.platform_changes import follow
from remembot.pipeline.queues import PlaceQueue, QueueBurst, QueuedEvent, is_command
from remembot.pipeline.screen import Personal, secrets_warning
from remembot.services import Services
from remembot.state.inbox import Inbox
from remembot.state.retry import retry_db
from remembot.state.spending import payer_of
from remembot.texts.language import _, reason, speaking
from remembot.texts.wording import escape
from remembot_memory.records.errors import RemembotError, StorageError
from remembot_memory.records.payer import charged_to
from remembot_memory.records.phrase import Phrase
from remembot_memory.view import MessageChanges

log = logging.getLogger(__name__)

WENT_WRONG = Phrase(
    "Something went wrong on my side, so that may not have been kept. Try again, and tell my operator if it goes on."
)


class EventHandler:
    def __init__(
        self, services: Services, inbox: Inbox, messages: MessageChanges, catch_up: Callable[[], Awaitable[object]]
    ) -> None:
        self._services = services
        self._inbox = inbox
        self._messages = messages
        self._catch_up = catch_up
        self._answerer = Answerer(services)

    async def handle(self, queue: PlaceQueue) -> None:
        event = queue.current[0].event
        if not isinstance(event, Personal):
            return await self.follow_platform(event)
        with charged_to(payer_of(event.origin)), speaking(queue.current[0].language):
            return await self._handle_personal(queue, event)

    async def _handle_personal(self, queue: PlaceQueue, event: Personal) -> None:
        queued = queue.current[0]
        started = monotonic()
        try:
            # Another process may have changed the rules while this waited.
            decision = await retry_db(partial(self._services.decision, event.origin))
            if not is_permitted(event, decision):
                return await self._handled(queue.current)
            queued.standing = decision.level
            delivery = Delivery(self._services, self._inbox, event.origin, stored=queued.stored)
            if queued.adopted:
                await retry_db(delivery.resume)
            if delivery.kept:
                queue.join(delivery.answers)
                await self._answerer.resume(event.origin, delivery.kept, delivery)
            elif isinstance(event := await interpret(self._services, queued, event), Message):
                async with self._services.languages.of_room(event.origin):
                    await retry_db(partial(self._answer_message, queue, event, delivery))
                if event.origin.room is None and (said := _last_said(queue, event)):
                    await retry_db(partial(ask_if_due, self._services, said, queued.consent_question))
            elif not (is_command(event, "retry") and await self._answerer.retry(event.origin, queued.halt)):
                await self._run_command(queued, event, delivery)
        except CannotDeliver as error:
            HANDLING_FAILURES.labels(event.origin.channel).inc()
            log.warning("A reply on %s was not delivered. %s", event.origin.channel, error)
            if isinstance(event, Message) and self._services.channel_states.away(event.origin.channel):
                await retry_db(partial(self._inbox.hand_back, take_stored(queue.current)))
        except Exception as error:
            await self._apologise(event, error)
        kind = "message" if isinstance(event, Message) else "command"
        HANDLING.labels(event.origin.channel, kind).observe(monotonic() - started)
        await self._handled(queue.current)
        if self._services.outbox.channel(event.origin).local:
            # A script's next line comes at once, and should find what this one stored.
            await self._catch_up()
        return None

    async def follow_platform(self, event: Event) -> None:
        await follow(self._services, self._messages, event)

    async def _answer_message(self, queue: PlaceQueue, first: Message, delivery: Delivery) -> None:
        services, origin = self._services, first.origin
        channel = services.outbox.channel(origin)
        typed_in_an_app = not (channel.local or origin.via)
        pause = services.settings.burst_seconds if typed_in_an_app else 0
        async with channel.draft(origin) as draft:
            delivery.follow(draft)
            burst = QueueBurst(queue, first, pause, partial(self._warn_of_secrets, origin))
            queued, closing = queue.current[0], partial(self._with_consent_question, queue, first)
            try:
                await self._answerer.answer(
                    burst, draft, delivery, queued.halt, queued.unread, closing if origin.room else None
                )
            except CannotDeliver:
                await ask_again_later(services, origin, queued.consent_question)
                raise

    async def _with_consent_question(self, queue: PlaceQueue, first: Message, answer: Reply) -> Reply:
        if not (said := _last_said(queue, first)):
            return answer
        return await retry_db(partial(with_question, self._services, said, queue.current[0].consent_question, answer))

    async def _run_command(
        self, queued: QueuedEvent, event: Command | Press | RememberThis, delivery: Delivery
    ) -> None:
        queued.halt.cancel()
        self._services.interviews.interrupt(event.origin)
        if queued.stored and (stand_in := stand_in_for(event)):
            with nothing_erased_on_failure():
                await retry_db(partial(self._inbox.replace, stand_in))
        running = partial(dispatch, self._services, event, queued.standing)
        if cut_short := explanation(event):
            replies = [cut_short]
        elif is_repeatable(event):
            replies = await retry_db(running)
        else:
            replies = await running()
        replies += await retry_db(partial(offer_once_agreed, self._services, event.origin))
        replies += await keep_command_attachments(self._services, event)
        replies += await resume_once_zoned(self._services, event)
        await self._warn_of_secrets(event.origin, [queued])
        if keeps_its_replies(event):
            await delivery.keep(Kept(receipts=tuple(replies)))
        await delivery.send(replies)

    async def _warn_of_secrets(self, origin: Origin, queued_events: Sequence[QueuedEvent]) -> None:
        if kinds := tuple(dict.fromkeys(kind for queued in queued_events for kind in queued.secrets)):
            with speaking(queued_events[0].language):
                await self._services.outbox.notify(origin, Reply(secrets_warning(kinds)))

    async def _apologise(self, event: Personal, error: Exception) -> None:
        if isinstance(error, RemembotError) and not isinstance(error, StorageError):
            reply = Reply(escape(reason(error)))
        else:
            HANDLING_FAILURES.labels(event.origin.channel).inc()
            log.error("A message could not be handled. %s", error, exc_info=not isinstance(error, StorageError))
            reply = Reply(_(WENT_WRONG))
        if isinstance(event, Message):
            await self._services.outbox.notify(event.origin, reply, "failure")
        else:
            await self._services.outbox.answer_privately(event.origin, reply)

    async def _handled(self, queued_events: list[QueuedEvent]) -> None:
        if messages := take_stored(queued_events):
            await self._inbox.handled(messages)


def _last_said(queue: PlaceQueue, first: Message) -> list[Message]:
    """The messages being answered. Empty while the person has more waiting, which could be mistaken for consent."""
    waiting = (queued.event for queued in queue.waiting)
    if any(isinstance(event, Message) and event.origin.account == first.origin.account for event in waiting):
        return []
    return [first, *(queued.event for queued in queue.current[1:] if isinstance(queued.event, Message))]


def take_stored(queued_events: list[QueuedEvent]) -> list[str]:
    """Return the ids of the events that are in the inbox, and unmark them. The caller must then update the inbox."""
    stored = [queued for queued in queued_events if queued.stored]
    for queued in stored:
        queued.stored = False
    return [queued.event.origin.message for queued in stored if isinstance(queued.event, Personal)]
