"""Setting a reminder, and asking for whatever its request leaves open."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta

from remembot.actions.conversations import last_message
from remembot.actions.reminders import check_new_reminder, find_addressee, move_reminder, set_reminder
from remembot.actions.settings import set_time_zone
from remembot.channels import Button, Command, Event, Message, Reply
from remembot.commands.call import Call, button
from remembot.commands.reminder_answers import gives_up, narrowed, says_done, tries_to_answer, with_time
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.state.open_questions import Missing, PendingReminder, ReminderQuestion
from remembot.state.outbox import PublicReply
from remembot.texts.language import _, reason
from remembot.texts.wording import attributed, escape, excerpt, subject_of, tag
from remembot.times import describe
from remembot.times.intents import SPOKEN
from remembot.times.parse import Request, time_of_event
from remembot.times.places import zone_of
from remembot.times.resolve import Readings, Unclear, resolve
from remembot.times.translated import read_request
from remembot.times.when import When
from remembot_memory.records.audience import TERMINAL, channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import LONGEST_REMINDER, Repeat, Schedule, wall_clock
from remembot_memory.records.types import WHOLE_ROOM, Reminder

SENT_JUST_NOW, SENT_TOO_LONG_AGO = timedelta(minutes=1), timedelta(days=1)
"""For a message whose age is between these, "in an hour" counts from its sending, because the bot was down or busy."""
SUGGESTIONS = (Phrase("In 1 hour"), Phrase("Tonight"), Phrase("Tomorrow morning"))
"""Stored buttons refer to these by position."""
ZONE_QUESTION = Phrase("Which time zone are you in? Name a city, such as Berlin, or an offset, such as UTC+2.")
TIME_EXAMPLES = Phrase("Say something like “in 20 minutes”, “tomorrow at 9am” or “every Friday at 17:00”.")
ANSWER = "answer"
"""The option of a `/remind` that stands for a plain message in answer to a question."""
SET = Phrase("Reminder set: {id} “{text}”: **{when}** ({ahead}).")
MOVED = Phrase("Moved {id} “{text}”: **{when}** ({ahead}).")
DROPPED = Phrase("All right, I dropped that. Nothing changed.")


async def begin(call: Call, request: Request, *, at: datetime | None = None, who: str = "") -> Reply:
    """Start on a request for a reminder. Relative times count from `at`, or else from when the request was sent.

    `who` has the words for whom it is, if not for the caller.
    """
    just_sent = call.services.reminder_questions.open_for(call.origin)
    # "Remind me in an hour", said to a reminder.
    again = just_sent if just_sent and just_sent.missing is Missing.NOTHING and request.when and not who else None
    if not again or (call.quote and call.quote.by != "bot"):
        request = await with_subject(call, request)
    await check_new_reminder(call, request.text)
    pending = PendingReminder(
        owner=call.viewer.id,
        origin=call.origin,
        at=at or _sent_at(call),
        text=request.text,
        when=request.when,
        aloud=SPOKEN in call.options,
    )
    if who:
        notify = await find_addressee(call, who, call.mentions)
        pending = replace(pending, notify=notify, who="" if notify else who)
    if again and not request.text:
        pending = replace(pending, moving=again.pending.moving, aloud=False)
    if request.unread:
        return await _ask(
            call,
            ReminderQuestion(pending, Missing.TIME),
            _("I couldn't read “{unread}” as a time.", unread=excerpt(request.unread)),
        )
    return await set_or_ask(call, pending)


async def with_subject(call: Call, request: Request) -> Request:
    """Give a request that has no text the message that it replies to. "The day before" may follow its event."""
    if request.text:
        return request
    about = attributed(call.quote, LONGEST_REMINDER) if call.quote and call.quote.text else ""
    if not request.when.early or request.when.names_a_time or request.when.names_a_day:
        return replace(request, text=about)
    about = about or await last_message(call)
    when = await asyncio.to_thread(time_of_event, about, request.when)
    return replace(request, text=about, when=when) if call.quote or when != request.when else request


async def set_or_ask(call: Call, pending: PendingReminder, *before: str) -> Reply:
    """Set or move the reminder if enough is known, or else ask the next question. `before` opens the reply."""
    zone = call.viewer.person.zone
    if pending.who:
        return await _ask(call, ReminderQuestion(pending, Missing.WHO), *before)
    if not (pending.text or pending.moving):
        return await _ask(call, ReminderQuestion(pending, Missing.TEXT), *before)
    if pending.when.needs_zone and zone is None:
        return await _ask(call, ReminderQuestion(pending, Missing.ZONE), *before)
    try:
        readings = await asyncio.to_thread(resolve, pending.when, pending.at, zone or "UTC")
    except Unclear as why:
        kept = pending.when if not str(why) or pending.when.unit else When()
        return await _ask(call, ReminderQuestion(replace(pending, when=kept), Missing.TIME), *before, reason(why))
    if not readings.sure:
        return await _ask(call, ReminderQuestion(pending, Missing.CHOICE, readings.schedules), *before)
    return await _save(call, pending, readings, *before)


@button("reminder_instead")
async def instead(call: Call, id: int, due_at: str, repeat: object = None) -> Reply:
    schedule = Schedule(datetime.fromisoformat(due_at), Repeat.from_json(repeat))
    now = call.services.clock()
    if schedule.repeat:
        schedule = replace(schedule, due_at=schedule.repeat.after(now) or schedule.due_at)
    if schedule.due_at <= now:
        raise Refused(Phrase("That time has passed. Choose another, as in /remind move {id} tomorrow at 9am.", id=id))
    moved = await move_reminder(call, id, schedule.due_at, schedule.repeat)
    return Reply(describe_change(call, moved, MOVED), replaces=True)


def describe_change(call: Call, reminder: Reminder, wording: str) -> str:
    """Fill in a sentence such as SET with the reminder and its time."""
    now, zone = call.services.clock(), call.viewer.person.zone
    when = describe.schedule(Schedule(reminder.due_at, reminder.repeat), now, zone)
    ahead = (
        _("in {length}", length=describe.length(reminder.due_at - now))
        if reminder.due_at > now
        else _("that has just passed")
    )
    return _(wording, id=tag(reminder.id), text=subject_of(reminder), when=escape(when), ahead=ahead)


async def _save(call: Call, pending: PendingReminder, readings: Readings, *before: str) -> Reply:
    call.services.reminder_questions.close(call.origin)
    schedule = readings.schedules[0]
    try:
        if pending.moving:
            reminder = await move_reminder(call, pending.moving, schedule.due_at, schedule.repeat)
        else:
            # A reminder that was asked for in a room belongs there, even if its questions were answered in private.
            asker = await _asker(call, pending)
            reminder = await set_reminder(
                asker, pending.text, schedule.due_at, schedule.repeat, brief=pending.brief, notify=pending.notify
            )
    except Refused as refusal:
        return reply_about(call, pending, "\n".join([*before, escape(reason(refusal))]))
    return await receipt(call, pending, reminder, readings, *before)


async def _asker(call: Call, pending: PendingReminder) -> Call:
    return await Call.make(call.services, await call.services.outbox.as_of_now(pending.origin, call.origin))


async def receipt(call: Call, pending: PendingReminder, reminder: Reminder, readings: Readings, *before: str) -> Reply:
    """Tell the person what was set or moved, as it was stored."""
    lines = [*before, describe_change(call, reminder, MOVED if pending.moving else SET)]
    if readings.skipped:
        lines.append(_("The clocks skip {skipped:%H:%M} that night, so it comes just after.", skipped=readings.skipped))
    if not pending.moving:
        lines += _delivery_notes(pending, reminder)
    choices = [_other_time_button(call, reminder, other) for other in readings.schedules[1:2]]
    choices.append(Choice(_("Cancel it"), "reminder_cancel", {"ids": [reminder.id]}))
    return reply_about(call, pending, "\n".join(lines), await call.offer(*choices))


def _delivery_notes(pending: PendingReminder, reminder: Reminder) -> list[str]:
    channel, room = channel_of(reminder.account), pending.origin.room
    terms = []
    if room and not pending.aloud:
        terms.append(_("I'll post it in {title}, for all there to read.", title=excerpt(room.title) or _("that room")))
    if reminder.notify == WHOLE_ROOM:
        terms.append(_("It is for the whole room, and pings nobody."))
    elif reminder.notify:
        terms.append(_("It pings only {addressee}, and says that you set it.", addressee=addressee_of(reminder)))
    if channel == TERMINAL:
        terms.append(_("It shows in this chat, so if that is closed then, the next time you open it."))
    elif pending.origin.via:
        terms.append(_("It will come to you on {platform}.", platform=channel.title()))
    if reminder.fleeting and not (room and pending.aloud):
        terms.append(_("I'm not recording this chat, so I keep it only until a day after it is over."))
    return terms


def addressee_of(reminder: Reminder) -> str:
    return _("everyone") if reminder.notify == WHOLE_ROOM else excerpt(reminder.name or "") or _("a member")


def _other_time_button(call: Call, reminder: Reminder, other: Schedule) -> Choice:
    time = wall_clock(other.due_at, call.viewer.person.zone or "UTC")
    label = _("{time:%H:%M} instead", time=time)
    arguments = {
        "id": reminder.id,
        "due_at": other.due_at.isoformat(),
        "repeat": other.repeat and other.repeat.to_json(),
    }
    return Choice(label, "reminder_instead", arguments)


async def _ask(call: Call, question: ReminderQuestion, *before: str) -> Reply:
    call.services.reminder_questions.ask(question)
    pending, now, zone = question.pending, call.services.clock(), call.viewer.person.zone
    text = _("daily brief") if pending.brief else excerpt(pending.text)
    labels: list[str] = []
    if question.missing is Missing.TEXT:
        lines = [_("What should I remind you of?")]
    elif question.missing is Missing.WHO:
        lines = [
            _("Who is “{who}”? I can ping one member: mention them. Or say “us” or “me”.", who=excerpt(pending.who))
        ]
    elif question.missing is Missing.ZONE:
        lines = (
            []
            if question.again
            else [_("{zone_question} I ask only once, and then set the reminder.", zone_question=ZONE_QUESTION)]
        )
    elif question.missing is Missing.TIME and (pending.when.names_a_day or pending.when.unit):
        lines = [
            _("At what time should I remind you of “{text}”?", text=text)
            if text
            else _("At what time should I remind you?")
        ]
    elif question.missing is Missing.TIME:
        asking = _("When should I remind you of “{text}”?", text=text) if text else _("When should I remind you?")
        lines, labels = [f"{asking} {_(TIME_EXAMPLES)}"], list(map(_, SUGGESTIONS))
    else:
        asking = (
            _("When exactly should I remind you of “{text}”?", text=text)
            if text
            else _("When exactly should I remind you?")
        )
        lines = [_("{asking} Answer with a number, or another time.", asking=asking)]
        lines += [f"{n}) {escape(describe.schedule(o, now, zone))}" for n, o in enumerate(question.options, 1)]
        labels = [describe.briefly(option.due_at, zone) for option in question.options]
    if call.origin.room and not pending.aloud:
        lines.append(_("Put /remind before your answer."))
    choices = [
        Choice(label, "reminder_answer", {"question": question.id, "number": n}) for n, label in enumerate(labels)
    ]
    choices.append(Choice(_("Never mind"), "reminder_answer", {"question": question.id}))
    return reply_about(call, pending, "\n".join(filter(None, [*before, *lines])), await call.offer(*choices))


def reply_about(call: Call, pending: PendingReminder, text: str, buttons: tuple[Button, ...] = ()) -> Reply:
    """Reply in the room if the reminder was asked for there in a plain message, and otherwise in private."""
    return (PublicReply if pending.aloud and pending.was_made_at(call.origin) else Reply)(text, buttons)


def _sent_at(call: Call) -> datetime:
    now = call.services.clock()
    sent = datetime.fromisoformat(call.options[SPOKEN]) if SPOKEN in call.options else now
    return sent if SENT_JUST_NOW < now - sent < SENT_TOO_LONG_AGO else now


async def as_reminder_answer(services: Services, event: Event) -> Command | None:
    """The `/remind` that an event stands for, if it answers the open question about a reminder."""
    questions = services.reminder_questions
    if not isinstance(event, Message | Command) or not (question := questions.open_for(event.origin)):
        return None
    pending = question.pending
    if question.missing is Missing.TEXT and pending.aloud and not pending.was_made_at(event.origin):
        return None  # Almost any words would pass for an answer.
    questions.stop_listening(event.origin)
    text = event.text if isinstance(event, Message) else event.name
    if not question.listening or (isinstance(event, Message) and event.attachments):
        return None
    if question.missing is Missing.NOTHING:
        done = isinstance(event, Message) and says_done(text)
        return Command(origin=event.origin, name="remind", text=f"done {pending.moving}") if done else None
    if isinstance(event, Command):
        answers = text == "cancel" or (text == "forget" and not event.text)
        text = "cancel"
    elif question.missing is Missing.WHO:
        is_a_mention = text.strip(" .!") in (f"@{named.name}" for named in event.mentions)
        answers = is_a_mention or gives_up(text) or (len(text.split()) <= 2 and not question.again and "?" not in text)
    else:
        answers = gives_up(text) or tries_to_answer(text, question) or await _is_understood(text, question)
    answer = Command(origin=event.origin, name="remind", text=text, options={ANSWER: "yes"}, mentions=event.mentions)
    return answer if answers else None


async def take_answer(call: Call) -> Reply | None:
    """Apply this `/remind` as an answer to the open question. Returns None if it is not an answer."""
    question, is_plain_message = _open_question(call), ANSWER in call.options
    if is_plain_message and (question is None or gives_up(call.text)):
        return drop_request(call)
    if question is None:
        return None
    if question.missing is Missing.TEXT:
        request, pending = await asyncio.to_thread(read_request, call.text), question.pending
        if not pending.was_made_at(call.origin):  # Words that were said in private never go to a room.
            pending = replace(pending, origin=call.origin, aloud=False, notify=None)
        if request.when and request.text:
            return (
                await set_or_ask(call, replace(pending, text=request.text, when=request.when))
                if is_plain_message
                else None
            )
        return await set_or_ask(call, replace(pending, text=request.text or call.text))
    if reply := await _apply_answer(call, question):
        return reply
    if not is_plain_message:
        return None
    error = _("I can't tell who that is.") if question.missing is Missing.WHO else _("I couldn't read that as a time.")
    error = await _zone_error(call.text) if question.missing is Missing.ZONE else error
    return await _ask(call, replace(question, again=True, listening=True), escape(error), _("“Never mind” drops it."))


def drop_request(call: Call) -> Reply:
    question = _open_question(call)
    call.services.reminder_questions.close(call.origin)
    return reply_about(call, question.pending, _(DROPPED)) if question else Reply(_(DROPPED))


async def resume_once_zoned(services: Services, event: Event) -> list[Reply]:
    """Go on with a reminder that waits for a time zone, once `/settings timezone` has set one."""
    if not (isinstance(event, Command) and event.name == "settings"):
        return []
    if not services.reminder_questions.open_for(event.origin):
        return []
    call = await Call.make(services, event.origin)
    if (question := _open_question(call)) and question.missing is Missing.ZONE and call.viewer.person.zone:
        return [await set_or_ask(call, question.pending)]
    return []


@button("reminder_answer")
async def answer_by_button(call: Call, question: str, number: int | None = None) -> Reply:
    if (asked := _open_question(call)) is None or asked.id != question:
        raise Refused(
            Phrase("That question is closed. /remind shows what is set; if yours is not there, ask for it again.")
        )
    pending = asked.pending
    async with call.services.languages.of_room(call.origin) if pending.aloud else nullcontext():
        if number is None:
            reply = drop_request(call)
        elif asked.missing is Missing.CHOICE:
            reply = await _save(call, pending, Readings((asked.options[number],)))
        else:
            reply = await _apply_answer(replace(call, text=str(SUGGESTIONS[number])), asked) or drop_request(call)
    return replace(reply, replaces=True)


async def _apply_answer(call: Call, question: ReminderQuestion) -> Reply | None:
    """Go on with the reminder using the call's text as the answer. Returns None if the text cannot be read."""
    pending = question.pending
    if question.missing is Missing.WHO:
        notify = await find_addressee(await _asker(call, pending), call.text, call.mentions)
        return await set_or_ask(call, replace(pending, who="", notify=notify)) if notify else None
    if question.missing is Missing.ZONE:
        if await _zone_error(call.text):
            return None
        person = await set_time_zone(call, call.text)
        told = tell_zone(person.zone or "")
        return await set_or_ask(replace(call, viewer=replace(call.viewer, person=person)), pending, told)
    if options := narrowed(call.text, question, call.viewer.person.zone):
        if len(options) == 1:
            return await _save(call, pending, Readings(options))
        return await _ask(call, ReminderQuestion(pending, Missing.CHOICE, options))
    when = await asyncio.to_thread(with_time, call.text, pending.when)
    return await set_or_ask(call, replace(pending, when=when, at=call.services.clock())) if when else None


def tell_zone(zone: str) -> str:
    caveat = (
        " " + _("An offset ignores daylight saving; a city follows it.") if zone.startswith(("UTC+", "UTC-")) else ""
    )
    return _("Your time zone is {zone}.{caveat} /settings changes it.", zone=escape(zone), caveat=caveat)


def _open_question(call: Call) -> ReminderQuestion | None:
    """The caller's open question, unless it was asked before the account was erased or linked."""
    question = call.services.reminder_questions.open_for(call.origin)
    is_theirs = question and question.pending.owner == call.viewer.id and question.missing is not Missing.NOTHING
    return question if is_theirs else None


async def _is_understood(text: str, question: ReminderQuestion) -> bool:
    if question.missing is Missing.ZONE:
        return not await _zone_error(text)
    if question.missing is Missing.TEXT:
        return False
    return bool(narrowed(text, question, None) or await asyncio.to_thread(with_time, text, question.pending.when))


async def _zone_error(words: str) -> str:
    """Why the words name no time zone, or "" if they name one."""
    try:
        await asyncio.to_thread(zone_of, words)
    except Refused as refusal:
        return reason(refusal)
    return ""
