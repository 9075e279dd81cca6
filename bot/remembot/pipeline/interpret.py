"""Working out what a queued event means: transcribing voice notes, and recognising answers to open questions."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from remembot.actions.rooms import check_memberships
from remembot.agent.log import log_attachments
from remembot.agent.streaming import unless_halted
from remembot.channels import Command, Event, Message, Reply
from remembot.commands.confirm import plain_answer
from remembot.commands.consent_question import take_question, typed_consent
from remembot.commands.documents import offer_to_add
from remembot.commands.interview import as_interview_answer
from remembot.commands.plain_words import as_command
from remembot.commands.reminder_questions import as_reminder_answer
from remembot.pipeline.queues import QueuedEvent
from remembot.pipeline.screen import Personal, is_spoken
from remembot.prompt.attachments import read, unreadable_reason, warn_of_secrets
from remembot.services import Services
from remembot.state.buttons import ConsentQuestion
from remembot.state.retry import retry_db
from remembot.texts.language import _
from remembot_memory.records.audience import Consent, Viewer

COMMANDS_THAT_KEEP_ATTACHMENTS = ("remember", "note", "remind")


async def transcribe_message(services: Services, queued: QueuedEvent, message: Message) -> Message:
    """Turn a voice note into the message's text, in the queued event too.

    This runs in the place's queue, because transcribing on arrival would hold up the channel's other chats.
    """
    origin, longest = message.origin, services.settings.longest_message
    note = next(attachment for attachment in message.attachments if attachment.kind == "voice")
    person = await services.view(origin).person()
    async with services.outbox.channel(origin).draft(origin):  # For the typing indicator.
        heard = await unless_halted(read(services, origin, person, note), queued.halt)
    text = message.text
    if heard and len(heard.text) > longest:
        queued.unread = (
            unreadable_reason(
                note, _("it comes to over {longest:,} characters, so send it in parts.", longest=longest)
            ),
        )
    elif heard and heard.reason:
        queued.unread = (heard.reason,)
    elif heard:
        text = f"{text}\n{heard.text}".strip()
        await warn_of_secrets(services, origin, [heard])
    others = tuple(attachment for attachment in message.attachments if attachment is not note)
    queued.event = typed = replace(message, text=text, attachments=others)
    return typed


async def by_rules(services: Services, message: Message) -> Command | Message:
    """The command that a message stands for, if the rules find one, with what was attached to it."""
    command = await as_command(services, message, model_can_act=services.router.configured)
    return replace(command, attachments=message.attachments) if command else message


async def keep_command_attachments(services: Services, event: Event) -> list[Reply]:
    """Store the files attached to a command that keeps them. Returns a reply about any that could not be read."""
    if not (isinstance(event, Command) and event.name in COMMANDS_THAT_KEEP_ATTACHMENTS):
        return []
    offer = None if event.name == "remind" else await offer_to_add(services, event.origin, event.attachments)
    offers = [offer] if offer else []
    if not (own := tuple(attachment for attachment in event.attachments if not attachment.quoted)):
        return offers
    message = Message(origin=event.origin, text="", at=services.clock(), attachments=own)
    question = await log_attachments(services, [message], None, asyncio.get_running_loop().create_future())
    return [Reply("\n".join(question.unread)), *offers] if question.unread else offers


async def interpret(services: Services, queued: QueuedEvent, event: Personal) -> Personal:
    """Return the event to handle: a message that answers an open question becomes the command that it stands for."""
    if isinstance(event, Message) and is_spoken(event):
        async with services.languages.of_room(event.origin):
            heard = await transcribe_message(services, queued, event)
        event = await by_rules(services, heard)
    viewer = await retry_db(services.view(event.origin).viewer)
    if event.origin.room is None:
        await retry_db(partial(check_memberships, services, services.view(event.origin), viewer.id))
    asked = queued.consent_question = await retry_db(partial(take_question, services, viewer))
    if asked and (reminding := services.reminder_questions.open_for(event.origin)) and reminding.listening:
        asked = None  # A reminder has come since, and "ok" is about that.
    event = await as_reminder_answer(services, event) or event
    if not isinstance(event, Message):
        return event
    # A consent question that was put on an answer in a room is in the room's language.
    async with services.languages.of_room(event.origin) if viewer.person.consent is Consent.ASKED else nullcontext():
        return as_interview_answer(services, event) or _as_yes_or_no(services, viewer, event, asked) or event


def _as_yes_or_no(
    services: Services, viewer: Viewer, message: Message, asked: ConsentQuestion | None
) -> Command | None:
    choice = services.buttons.take_just_asked(viewer.id)
    if choice and not message.attachments and (name := plain_answer(message.text, choice)):
        return Command(origin=message.origin, name=name)
    if viewer.person.consent is Consent.ASKED and (answer := typed_consent(message, asked)):
        return Command(origin=message.origin, name="memory", text=answer)
    return None
