"""`/remind`, the message that is sent when a reminder is due, and its buttons."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from datetime import datetime, timedelta

from remembot.actions.reminders import (
    cancel_reminders,
    check_new_reminder,
    collect_reminder,
    finish_reminder,
    get_reminder,
    is_suspended,
    latest_reminder,
    list_others_reminders,
    list_reminders,
    move_reminder,
    set_reminder,
)
from remembot.actions.settings import set_time_zone
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, as_id, button, command, take_page
from remembot.commands.reminder_questions import (
    ANSWER,
    TIME_EXAMPLES,
    addressee_of,
    begin,
    describe_change,
    drop_request,
    set_or_ask,
    take_answer,
)
from remembot.state.buttons import Choice
from remembot.state.open_questions import PendingReminder
from remembot.state.outbox import PublicReply
from remembot.texts.language import _, ngettext
from remembot.texts.wording import amount, escape, excerpt, subject_of, tag
from remembot.times import describe
from remembot.times.addressee import in_a_command
from remembot.times.intents import FOR, MANAGING, SPOKEN, request_in
from remembot.times.resolve import moved_from
from remembot.times.translated import read_request, read_time
from remembot.times.when import Span, When
from remembot_memory.records.audience import channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import Schedule, instant, wall_clock
from remembot_memory.records.types import Reminder, State
from remembot_memory.text.terms import terms

LATE = timedelta(minutes=2)
USUAL_SNOOZE = timedelta(minutes=10)
HOW_TO_SET = Phrase(
    "Set one with `/remind in 5 minutes to stretch`, or just say “remind me tomorrow at 9am to call Mum”."
)
SNOOZED = Phrase("Snoozed {id} “{text}”: **{when}** ({ahead}).")
_NUMBER_FIRST = re.compile(r"(?P<id>#?[0-9]{1,18})(?:\s+(?P<rest>.*))?", re.DOTALL)


@command(
    "remind",
    Phrase("Set a reminder, or list yours"),
    Option(
        "what", Phrase("When and what: in 5 minutes to stretch. Or list, cancel 12, snooze 1h, move 12 friday, done")
    ),
    actions=[
        check_new_reminder,
        set_reminder,
        list_reminders,
        get_reminder,
        move_reminder,
        finish_reminder,
        cancel_reminders,
        set_time_zone,
    ],
)
async def remind(call: Call) -> Reply:
    is_aloud = SPOKEN in call.options or ANSWER in call.options
    async with call.services.languages.of_room(call.origin) if is_aloud else nullcontext():
        return await _remind(call)


async def _remind(call: Call) -> Reply:
    if SPOKEN in call.options and (request := await asyncio.to_thread(request_in, call.text)):
        return await begin(call, request, who=call.options.get(FOR, ""))
    if reply := (ANSWER not in call.options and await _manage(call)) or await take_answer(call):
        return reply
    who, text = await asyncio.to_thread(in_a_command, call.text, call.mentions) if call.origin.room else ("", call.text)
    return await begin(call, await asyncio.to_thread(read_request, re.sub(r"^(?i:me|us)\b", "", text)), who=who)


async def _manage(call: Call) -> Reply | None:
    """List, cancel, finish or move reminders. Returns None for a new request, as "cancel the gym on Friday" may be."""
    verb, rest = call.split()
    page, others = take_page(call.text)
    if others in ("", "list", "all"):
        return await listed(call, page)
    if others in ("help", "move"):
        return Reply(
            _(
                "{how_to_set}\n/remind lists yours. Then: `/remind cancel 12`, `/remind move 12 friday 9am`.",
                how_to_set=HOW_TO_SET,
            )
        )
    if verb in ("cancel", "delete", "remove", "stop"):
        return await _cancel_typed(call, rest)
    if verb == "done" and (not rest or as_id(rest)):
        return await done(call, as_id(rest) or (await _last_sent(call)).id)
    if verb == "move" and rest.startswith("last ") and (latest := await latest_reminder(call)):
        rest = f"#{latest.id} {rest.removeprefix('last ')}"
    if verb == "snooze" or (verb == "move" and _NUMBER_FIRST.fullmatch(rest)):
        return await _move(call, rest, snoozing=verb == "snooze")
    return None


@button("reminders")
async def turn_page(call: Call, page: int) -> Reply:
    return replace(await listed(call, page), replaces=True)


async def listed(call: Call, number: int) -> Reply:
    others = await list_others_reminders(call)
    if not (pending := [*await list_reminders(call), *others]):
        none = _("You have no reminders.") if call.viewer.alone else _("You have no reminders here.")
        return Reply(f"{none} {_(HOW_TO_SET)}")
    page = Page.nearest(number, len(pending))
    shown = pending[page.start : page.start + PAGE]
    lines = [
        ngettext(
            "**You have {count:,} reminder, {number:,} of them set by others:**",
            "**You have {count:,} reminders, {number:,} of them set by others:**",
            len(pending),
            number=len(others),
        )
        if others
        else ngettext("**You have {count:,} reminder:**", "**You have {count:,} reminders:**", len(pending)),
        *await _lines(call, shown),
        *page.footer("/remind"),
    ]
    lines.append(_("`/remind cancel {id}` cancels one, and `/remind move {id} friday 9am` moves it.", id=shown[0].id))
    return Reply("\n".join(lines), await call.offer(*_cancel_buttons(shown), *page.turners("reminders")))


@button("reminder_cancel")
async def cancel(call: Call, ids: list[int]) -> Reply:
    gone = await cancel_reminders(call, ids)
    what = (
        _("{id} “{text}”", id=tag(gone[0].id), text=subject_of(gone[0]))
        if len(gone) == 1
        else amount(len(gone), "reminder")
    )
    undoing = await call.offer(Choice(_("Undo"), "unforget", {"id": gone[0].id}))
    return Reply(_("Cancelled {what}. /undo takes that back.", what=what), undoing)


def announcement(reminder: Reminder, now: datetime, zone: str | None) -> str:
    """The message that is sent when a reminder is due."""
    if reminder.notify:
        heading = _(
            "Reminder for {addressee}, from {speaker}:",
            addressee=addressee_of(reminder),
            speaker=excerpt(reminder.speaker) or _("a member"),
        )
    elif reminder.speaker and reminder.audience.room:
        heading = _("Reminder for {speaker}:", speaker=excerpt(reminder.speaker))
    else:
        heading = _("Reminder:")
    text = subject_of(reminder) if reminder.brief else reminder.text
    # The lines after the first are quoted, so that they cannot be mistaken for the bot's own.
    words = "\n> ".join(escape(line) for line in text.splitlines() if line.strip())
    lines = [f"⏰ **{heading}** {words}" + ("\n" if "\n" in words else "")]
    if now - reminder.due_at > LATE:
        following = reminder.repeat and reminder.repeat.after(reminder.due_at)
        missed = " " + _("It stands for all that were missed since.") if following and following <= now else ""
        late, due = describe.length(now - reminder.due_at), describe.moment(reminder.due_at, now, zone)
        lines.append(_("This is {late} late: it was due {due}.", late=late, due=due) + missed)
    if reminder.repeat:
        following = reminder.repeat.after(now)
        lines.append(
            _("Next: {time}.", time=describe.moment(following, now, zone)) if following else _("That was the last one.")
        )
    return "\n".join(lines)


@button("reminder_stop")
async def stop(call: Call, id: int) -> Reply:
    [gone] = await cancel_reminders(call, [id])
    async with _for_its_readers(call, gone):
        return _replace_announcement(
            call, gone, _("Stopped {id} “{text}”. /undo takes that back.", id=tag(id), text=subject_of(gone))
        )


@button("reminder_done")
async def done(call: Call, id: int) -> Reply:
    reminder = await finish_reminder(call, id)
    async with _for_its_readers(call, reminder):
        following = describe.moment(reminder.due_at, call.services.clock(), call.viewer.person.zone)
        again = "\n" + _("Next: {time}.", time=following) if reminder.state is State.ACTIVE else ""
        return _replace_announcement(call, reminder, _("✅ Done: {text}", text=subject_of(reminder)) + again)


@button("reminder_snooze")
async def snooze(call: Call, id: int, minutes: int) -> Reply:
    later = call.services.clock() + timedelta(minutes=minutes)
    reminder = await move_reminder(call, id, later)
    async with _for_its_readers(call, reminder):
        return _replace_announcement(call, reminder, describe_change(call, replace(reminder, repeat=None), SNOOZED))


@button("reminder_tomorrow")
async def tomorrow(call: Call, id: int) -> Reply:
    zone = call.viewer.person.zone or "UTC"
    later = instant(wall_clock(call.services.clock(), zone) + timedelta(days=1), zone)
    reminder = await move_reminder(call, id, later)
    async with _for_its_readers(call, reminder):
        return _replace_announcement(call, reminder, describe_change(call, reminder, SNOOZED))


@button("reminder_show")
async def show(call: Call, id: int) -> Reply:
    """Show its owner a reminder that could not be posted in its room."""
    reminder = await collect_reminder(call, id)
    return Reply(announcement(reminder, call.services.clock(), call.viewer.person.zone), replaces=True)


def _replace_announcement(call: Call, reminder: Reminder, text: str) -> Reply:
    """Reply in place of the reminder's message if a button was pressed, so that its room sees the outcome too."""
    return (PublicReply if _is_pressed_in_its_room(call, reminder) else Reply)(text, replaces=not call.text)


def _for_its_readers(call: Call, reminder: Reminder) -> AbstractAsyncContextManager[None]:
    """Speak the room's language if the room will see the outcome."""
    return call.services.languages.of_room(call.origin) if _is_pressed_in_its_room(call, reminder) else nullcontext()


def _is_pressed_in_its_room(call: Call, reminder: Reminder) -> bool:
    return not call.text and call.origin.room is not None and call.origin.room.id == reminder.audience.room


async def _cancel_typed(call: Call, which: str) -> Reply | None:
    pending = [*await list_reminders(call), *await list_others_reminders(call, only_for_them=True)]
    if not which and call.services.reminder_questions.is_asking(call.origin):
        return drop_request(call)
    numbers = [as_id(word) for word in which.replace(",", " ").split()]
    if numbers and all(numbers):
        return await cancel(call, list(dict.fromkeys(filter(None, numbers))))
    if which.lower() == "all":
        chosen = pending
    elif which.lower() == "last":
        chosen = sorted(pending, key=lambda reminder: (reminder.sent_at or reminder.at, reminder.id))[-1:]
    else:
        chosen = named_by(which, pending)
        if len(chosen) > 1:
            lines = [_("Which one? Send `/remind cancel` and its number."), *await _lines(call, chosen[:PAGE])]
            return Reply("\n".join(lines), await call.offer(*_cancel_buttons(chosen[:PAGE])))
    if chosen:
        return await cancel(call, [reminder.id for reminder in chosen])
    request = await asyncio.to_thread(read_request, call.text)
    if request.when and MANAGING not in call.options:
        return None
    raise Refused(Phrase("I found no reminder like that to cancel. /remind lists yours, with their numbers."))


def named_by(words: str, reminders: Sequence[Reminder]) -> list[Reminder]:
    wanted = set(terms(words))
    return [r for r in reminders if (wanted <= set(terms(r.text)) if wanted else words.lower() in r.text.lower())]


async def _move(call: Call, words: str, *, snoozing: bool) -> Reply:
    """Move or snooze a reminder. The 12 is a time in "snooze 12 minutes", and a reminder's number in "snooze 12 1h"."""
    when = await asyncio.to_thread(read_time, words)
    found = _NUMBER_FIRST.fullmatch(words)
    mine = {reminder.id for reminder in await list_reminders(call, with_finished=True)}
    id_ = as_id(found["id"]) if found else None
    if found and id_ and (not snoozing or words[0] == "#" or not when or (id_ in mine and not when.span)):
        reminder, words = await get_reminder(call, id_), found["rest"] or ""
        when = await asyncio.to_thread(read_time, words)
    else:
        reminder = await _last_sent(call)
        when = When(span=Span(rest=timedelta(minutes=int(words)))) if re.fullmatch("[0-9]{1,4}", words) else when
    if words and not when:
        raise Refused(
            Phrase(
                "I couldn't read “{words}” as a time. {time_examples}", words=words[:100], time_examples=TIME_EXAMPLES
            )
        )
    when = when or (When(span=Span(rest=USUAL_SNOOZE)) if snoozing else When())
    now = call.services.clock()
    if not snoozing:
        when = moved_from(reminder.due_at, when, now, call.viewer.person.zone or "UTC")
    pending = PendingReminder(owner=call.viewer.id, origin=call.origin, at=now, when=when, moving=reminder.id)
    return await set_or_ask(call, pending)


async def _last_sent(call: Call) -> Reminder:
    """The reminder that was sent last. In a room, only those that were sent there count."""
    room = call.origin.room
    reminders = await list_reminders(call, with_finished=True)
    sent = [r for r in reminders if r.sent_at and (room is None or r.audience.room == room.id)]
    if not sent:
        raise Refused(
            Phrase(
                "No reminder has gone off here yet. Give its number, as in /remind snooze 12 1h; /remind lists them."
            )
        )
    return max(sent, key=lambda reminder: (reminder.sent_at, reminder.id))


async def _lines(call: Call, shown: Sequence[Reminder]) -> list[str]:
    rooms, now = await call.rooms(shown), call.services.clock()

    async def line(reminder: Reminder) -> str:
        remarks = [escape(describe.schedule(Schedule(reminder.due_at, reminder.repeat), now, call.viewer.person.zone))]
        if room := reminder.audience.room:
            title = excerpt(rooms[room].title if room in rooms and rooms[room].title else room)
            remarks.append(_("in {title}", title=title))
        if (channel := channel_of(reminder.account)) != call.origin.channel:
            remarks.append(_("on {platform}", platform=channel.title()))
        if reminder.notify:
            remarks.append(_("for {addressee}", addressee=addressee_of(reminder)))
        if reminder.owner != call.viewer.id:
            remarks.append(_("set by {speaker}", speaker=excerpt(reminder.speaker) or _("a member")))
        elif await is_suspended(call, reminder):
            remarks.append(_("suspended while you are denied there"))
        if reminder.due_at <= now:
            remarks.append(_("not delivered yet"))
        return f"{tag(reminder.id)} {subject_of(reminder)} ({'; '.join(remarks)})"

    return [await line(reminder) for reminder in shown]


def _cancel_buttons(shown: Sequence[Reminder]) -> list[Choice]:
    return [Choice(_("Cancel #{id}", id=reminder.id), "reminder_cancel", {"ids": [reminder.id]}) for reminder in shown]
