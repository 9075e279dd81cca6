"""`/remind`, and the buttons on a reminder."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from remembot.actions.reminder_text import announcement
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, as_id, button, command, take_page
from remembot.commands.reminder_questions import ANSWER, TIME_EXAMPLES, begin, drop, echo, pursue, take_answer
from remembot.state.buttons import Choice
from remembot.state.open_questions import PendingReminder, PublicReply
from remembot.texts.wording import count, escape, excerpt, tag
from remembot.times import describe
from remembot.times.intents import MANAGING, SPOKEN, request_in
from remembot.times.parse import read_request, read_time
from remembot.times.when import Span, When
from remembot_memory.records.audience import channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.repeats import Schedule, instant, wall_clock
from remembot_memory.records.types import Reminder, State
from remembot_memory.text.terms import terms

USUAL_SNOOZE = timedelta(minutes=10)
HOW_TO_SET = "Set one with `/remind in 5 minutes to stretch`, or just say “remind me tomorrow at 9am to call Mum”."
_NUMBER_FIRST = re.compile(r"(?P<id>#?[0-9]{1,18})(?:\s+(?P<rest>.*))?", re.DOTALL)


@command(
    "remind",
    "Set a reminder, or list yours",
    Option("what", "When and what: in 5 minutes to stretch. Or list, cancel 12, snooze 1h, move 12 friday, done"),
    for_anyone_known=True,
)
async def remind(call: Call) -> Reply:
    if SPOKEN in call.options and (request := await asyncio.to_thread(request_in, call.text)):
        return await begin(call, request)
    if reply := (ANSWER not in call.options and await _manage(call)) or await take_answer(call):
        return reply
    return await begin(call, await asyncio.to_thread(read_request, re.sub(r"^(?i:me|us)\b", "", call.text)))


async def _manage(call: Call) -> Reply | None:
    """None for "/remind cancel the gym on Friday", if no reminder is about that."""
    verb, rest = call.split()
    page, others = take_page(call.text)
    if others in ("", "list", "all"):
        return await listed(call, page)
    if others in ("help", "move"):
        return Reply(f"{HOW_TO_SET}\n/remind lists yours. Then: `/remind cancel 12`, `/remind move 12 friday 9am`.")
    if verb in ("cancel", "delete", "remove", "stop"):
        return await _cancel_typed(call, rest)
    if verb == "done" and (not rest or as_id(rest)):
        return await done(call, as_id(rest) or (await _last_sent(call)).id)
    if verb == "snooze" or (verb == "move" and _NUMBER_FIRST.fullmatch(rest)):
        return await _move(call, rest, snoozing=verb == "snooze")
    return None


@button("reminders")
async def turn_page(call: Call, page: int) -> Reply:
    return replace(await listed(call, page), replaces=True)


async def listed(call: Call, number: int) -> Reply:
    if not (pending := await _pending(call)):
        return Reply(f"You have no reminders{'' if call.viewer.alone else ' here'}. {HOW_TO_SET}")
    page = Page.nearest(number, len(pending))
    shown = pending[page.start : page.start + PAGE]
    lines = [f"**You have {count(len(pending), 'reminder')}:**", *await _lines(call, shown), *page.footer("/remind")]
    lines.append(f"`/remind cancel {shown[0].id}` cancels one, and `/remind move {shown[0].id} friday 9am` moves it.")
    return Reply("\n".join(lines), await call.offer(*_cancellers(shown), *page.turners("reminders")))


@button("reminder_cancel")
async def cancel(call: Call, ids: list[int]) -> Reply:
    gone = await call.view.reminders.cancel(ids)
    what = f"{tag(gone[0].id)} “{excerpt(gone[0].text)}”" if len(gone) == 1 else count(len(gone), "reminder")
    undoing = await call.offer(Choice("Undo", "unforget", {"id": gone[0].id}))
    return Reply(f"Cancelled {what}. /undo takes that back.", undoing)


@button("reminder_stop")
async def stop(call: Call, id: int) -> Reply:
    [gone] = await call.view.reminders.cancel([id])
    return _in_its_place(call, gone, f"Stopped {tag(id)} “{excerpt(gone.text)}”. /undo takes that back.")


@button("reminder_done")
async def done(call: Call, id: int) -> Reply:
    reminder = await call.view.reminders.finish(id)
    following = describe.moment(reminder.due_at, call.services.clock(), call.viewer.person.zone)
    again = f"\nNext: {following}." if reminder.state is State.ACTIVE else ""
    return _in_its_place(call, reminder, f"✅ Done: {excerpt(reminder.text)}{again}")


@button("reminder_snooze")
async def snooze(call: Call, id: int, minutes: int) -> Reply:
    later = Schedule(call.services.clock() + timedelta(minutes=minutes))
    reminder = await call.view.reminders.reschedule(id, later)
    return _in_its_place(call, reminder, echo(call, replace(reminder, repeat=None), "Snoozed"))


@button("reminder_tomorrow")
async def tomorrow(call: Call, id: int) -> Reply:
    zone = call.viewer.person.zone or "UTC"
    later = Schedule(instant(wall_clock(call.services.clock(), zone) + timedelta(days=1), zone))
    reminder = await call.view.reminders.reschedule(id, later)
    return _in_its_place(call, reminder, echo(call, reminder, "Snoozed"))


@button("reminder_show")
async def show(call: Call, id: int) -> Reply:
    """It could not be posted in its room, and counts as sent once its owner has seen it."""
    reminder, now = await call.view.reminders.get(id), call.services.clock()
    if reminder.due_at <= now:
        await call.view.reminders.finish(id)
    return Reply(announcement(reminder, now, call.viewer.person.zone), replaces=True)


def _in_its_place(call: Call, reminder: Reminder, text: str) -> Reply:
    """A room that was shown the reminder sees what became of it."""
    shown_here = call.origin.room is not None and call.origin.room.id == reminder.audience.room
    pressed = not call.text
    return (PublicReply if shown_here and pressed else Reply)(text, replaces=pressed)


async def _cancel_typed(call: Call, which: str) -> Reply | None:
    pending = await _pending(call)
    if not which and call.services.reminder_questions.is_asking(call.origin):
        return drop(call)
    numbers = [as_id(word) for word in which.replace(",", " ").split()]
    if numbers and all(numbers):
        return await cancel(call, list(dict.fromkeys(filter(None, numbers))))
    if which.lower() == "all":
        chosen = pending
    elif which.lower() == "last":
        chosen = sorted(pending, key=lambda reminder: (reminder.sent_at or reminder.at, reminder.id))[-1:]
    else:
        wanted = set(terms(which))
        chosen = [r for r in pending if (wanted <= set(terms(r.text)) if wanted else which.lower() in r.text.lower())]
        if len(chosen) > 1:
            lines = ["Which one? Send `/remind cancel` and its number.", *await _lines(call, chosen[:PAGE])]
            return Reply("\n".join(lines), await call.offer(*_cancellers(chosen[:PAGE])))
    if chosen:
        return await cancel(call, [reminder.id for reminder in chosen])
    request = await asyncio.to_thread(read_request, call.text)
    if request.when and MANAGING not in call.options:
        return None
    raise Refused("I found no reminder like that to cancel. /remind lists yours, with their numbers.")


async def _move(call: Call, words: str, *, snoozing: bool) -> Reply:
    """In "snooze 12 minutes" the number is the time's, and in "snooze 12 1h" the reminder's."""
    when = await asyncio.to_thread(read_time, words)
    found = _NUMBER_FIRST.fullmatch(words)
    mine = {reminder.id for reminder in await call.view.reminders.listed()}
    id_ = as_id(found["id"]) if found else None
    if found and id_ and (not snoozing or words[0] == "#" or not when or (id_ in mine and not when.span)):
        reminder, words = await call.view.reminders.get(id_), found["rest"] or ""
        when = await asyncio.to_thread(read_time, words)
    else:
        reminder = await _last_sent(call)
        when = When(span=Span(rest=timedelta(minutes=int(words)))) if re.fullmatch("[0-9]{1,4}", words) else when
    if words and not when:
        raise Refused(f"I couldn't read “{words[:100]}” as a time. {TIME_EXAMPLES}")
    when = when or (When(span=Span(rest=USUAL_SNOOZE)) if snoozing else When())
    pending = PendingReminder(
        owner=call.viewer.id, origin=call.origin, at=call.services.clock(), when=when, moving=reminder.id
    )
    return await pursue(call, pending)


async def _pending(call: Call) -> list[Reminder]:
    return [reminder for reminder in await call.view.reminders.listed() if reminder.state is State.ACTIVE]


async def _last_sent(call: Call) -> Reminder:
    """In a room, the last that was sent there."""
    room = call.origin.room
    sent = [r for r in await call.view.reminders.listed() if r.sent_at and (room is None or r.audience.room == room.id)]
    if not sent:
        raise Refused(
            "No reminder has gone off here yet. Give its number, as in /remind snooze 12 1h; /remind lists them."
        )
    return max(sent, key=lambda reminder: (reminder.sent_at, reminder.id))


async def _lines(call: Call, shown: Sequence[Reminder]) -> list[str]:
    rooms, now = await call.rooms(shown), call.services.clock()

    def line(reminder: Reminder) -> str:
        remarks = [escape(describe.schedule(Schedule(reminder.due_at, reminder.repeat), now, call.viewer.person.zone))]
        if room := reminder.audience.room:
            remarks.append(f"in {excerpt(rooms[room].title if room in rooms and rooms[room].title else room)}")
        if (channel := channel_of(reminder.account)) != call.origin.channel:
            remarks.append(f"on {channel.title()}")
        if reminder.due_at <= now:
            remarks.append("not delivered yet")
        return f"{tag(reminder.id)} {excerpt(reminder.text)} ({'; '.join(remarks)})"

    return list(map(line, shown))


def _cancellers(shown: Sequence[Reminder]) -> list[Choice]:
    return [Choice(f"Cancel #{reminder.id}", "reminder_cancel", {"ids": [reminder.id]}) for reminder in shown]
