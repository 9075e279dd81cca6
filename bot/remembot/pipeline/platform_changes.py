"""Keeping memory and reminders in step with edits, deletions and rooms that change on a platform."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from remembot.channels import (
    Deleted,
    Edited,
    Event,
    MemberLeft,
    Named,
    Origin,
    Reply,
    RoomLeft,
    RoomMoved,
    RoomsChanged,
)
from remembot.commands.call import Call
from remembot.commands.reminder_questions import begin, describe_change
from remembot.services import Services
from remembot.texts.language import _, reason
from remembot.texts.wording import escape, tag
from remembot.times.addressee import EVERYONE, in_a_command, in_a_message
from remembot.times.intents import request_in
from remembot.times.parse import Request
from remembot.times.resolve import Unclear, resolve
from remembot.times.translated import read_request
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import WHOLE_ROOM, Reminder, State
from remembot_memory.view import MessageChanges

UNCHANGED = Phrase("Your edit did not change {id} “{text}”: **{when}** ({ahead}). Tell me if it should.")
_TYPED = re.compile(r"/remind(?:@\w+)?\s+(?:me\b)?(.*)", re.IGNORECASE | re.DOTALL)


async def follow(services: Services, messages: MessageChanges, event: Event) -> None:
    """Apply an edit, a deletion or a change of rooms to memory, unsaved turns and reminders."""
    match event:
        case Edited():
            services.unsaved_turns.edit(event.origin.message, event.text)
            changed = await messages.edited(event.origin.message, event.text)
            await _update_reminders(services, messages, event, changed=changed)
        case Deleted():
            gone = set(event.messages)
            services.unsaved_turns.drop(
                lambda unsaved: not gone.isdisjoint((unsaved.origin.message, *unsaved.shown_in))
            )
            await messages.deleted(event.messages)
            await _update_reminders(services, messages, event)
        case RoomsChanged():
            await services.rooms.changed(event.rooms)
        case RoomMoved():
            await services.access.follow(event.old, event.new)
            await services.spending.follow(event.old, event.new)
            await services.rooms.moved(event.old, event.new)
            await services.documents.moved(event.old, event.new)
        case RoomLeft():
            await services.rooms.left(event.id)
        case MemberLeft():
            await services.rooms.set_gone(event.account, event.id, gone=True)


async def _update_reminders(
    services: Services, messages: MessageChanges, event: Edited | Deleted, *, changed: bool = True
) -> None:
    """Replace or cancel the reminders that a message set, and tell the owner, who would otherwise rely on them."""
    for reminder in await messages.reminders(event.messages if isinstance(event, Deleted) else [event.origin.message]):
        async with services.languages.of_person(Origin(account=reminder.account)):
            await _update_reminder(services, messages, event, reminder, changed=changed)


async def _update_reminder(
    services: Services, messages: MessageChanges, event: Edited | Deleted, reminder: Reminder, *, changed: bool
) -> None:
    origin = Origin(account=reminder.account)
    needs_a_model = reminder.brief or reminder.message != reminder.request
    if isinstance(event, Edited) and event.text.strip() and needs_a_model:
        if changed and reminder.state is State.ACTIVE:
            stays = describe_change(await Call.make(services, origin), reminder, UNCHANGED)
            await services.outbox.whisper(origin, Reply(stays))
    elif isinstance(event, Edited) and (asked := await asyncio.to_thread(_request_in, event, reminder)):
        await _replace_reminder(services, messages, event, reminder, *asked)
    elif await messages.withdraw(reminder):
        text = _(
            "The message that set reminder {id} is gone, so I cancelled it. `/undo {number}` keeps it.",
            id=tag(reminder.id),
            number=reminder.id,
        )
        await services.outbox.whisper(origin, Reply(text))


async def _replace_reminder(
    services: Services, messages: MessageChanges, edit: Edited, old: Reminder, request: Request, who: str
) -> None:
    call = await Call.make(services, edit.origin, mentions=_named_in(old))
    is_for = WHOLE_ROOM if EVERYONE.fullmatch(who) else who.removeprefix("@").casefold()
    was_for = (old.name.casefold(), old.name.casefold().split()[0]) if old.name else (old.notify or "",)
    if (is_for in was_for and _says_the_same(request, old, call.viewer.person.zone)) or not await messages.withdraw(
        old
    ):
        return
    told = _("You edited the message, so this replaces reminder {id}.", id=tag(old.id))
    try:
        at = services.clock() if old.sent_at else old.at
        reply = await begin(call, replace(request, text=request.text or old.text), at=at, who=who)
    except Refused as refusal:
        told, reply = (
            _("Reminder {id} is cancelled; `/undo {number}` keeps it.", id=tag(old.id), number=old.id),
            Reply(escape(reason(refusal))),
        )
    await services.outbox.whisper(edit.origin, replace(reply, text=f"{told}\n{reply.text}"))


def _request_in(edit: Edited, old: Reminder) -> tuple[Request, str] | None:
    """The request that the edited message makes, and the words for whom it is."""
    typed = _TYPED.fullmatch(edit.text.strip())
    who, text = "", typed[1] if typed else edit.text
    if edit.origin.room:
        who, text = (in_a_command if typed else in_a_message)(text, _named_in(old))
    request = read_request(text) if typed else request_in(text)
    return (request, who) if request else None


def _named_in(reminder: Reminder) -> tuple[Named, ...]:
    """An edit comes without its mentions, so the member who was named before stands in for them."""
    return (Named(reminder.notify, reminder.name),) if reminder.notify and reminder.name else ()


def _says_the_same(request: Request, old: Reminder, zone: str | None) -> bool:
    """Whether an edit leaves the reminder as it is. Telegram also reports edits that change no word."""
    if request.text not in ("", old.text):
        return False
    with suppress(Unclear):
        schedules = resolve(request.when, old.at, zone or "UTC").schedules
        if old.repeat:
            return any(s.repeat and replace(s.repeat, start=old.repeat.start) == old.repeat for s in schedules)
        return old.sent_at is not None or any(abs(s.due_at - old.due_at).total_seconds() < 60 for s in schedules)
    return True
