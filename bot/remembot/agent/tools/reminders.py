"""The tools for reminders and the time zone. The model puts a time into words, and code works out the moment."""

import asyncio
import re
from dataclasses import replace
from datetime import datetime

from pydantic import Field

from remembot.actions import reminders
from remembot.actions.settings import set_time_zone
from remembot.agent.tools.context import IN_ROOMS, ActionTool, ToolContext
from remembot.channels import Reply
from remembot.commands.brief import daily
from remembot.commands.reminder_questions import receipt, tell_zone
from remembot.commands.reminders import cancel
from remembot.state.open_questions import PendingReminder
from remembot.state.outbox import PublicReply
from remembot.texts.language import ENGLISH, speaking
from remembot.times import describe
from remembot.times.parse import read_time
from remembot.times.resolve import Readings, Unclear, moved_from, resolve
from remembot.times.when import Hour, When
from remembot_memory.records.errors import Refused
from remembot_memory.records.repeats import Schedule
from remembot_memory.records.types import RecordId, Reminder, reminder_keys

TIMES = "English, 24h: in 2 hours; 13 May 15:00; daily 08:00"
MOST_LISTED = 30
_SCHEDULING = "set a reminder, a timer or a daily summary, or change the time of one"
_HOUR = re.compile(r"\b([0-9]{2}):([0-9]{2})\b(?!(?::00)? ?[ap]\.?m\b)", re.IGNORECASE)


def _for_the_model(schedule: Schedule, now: datetime, zone: str | None) -> str:
    with speaking(ENGLISH):
        return describe.schedule(schedule, now, zone)


async def _read(words: str) -> When:
    if (when := await asyncio.to_thread(read_time, words)) is None:
        raise Refused(f"`when` was not understood. Write it in their local time, in {TIMES}.")
    # From a person, 11:00 may mean the evening. The model is told to use the 24-hour clock.
    written = [Hour(int(hour), int(minute)) for hour, minute in _HOUR.findall(words)]
    return replace(when, hours=tuple(written)) if when.hours and len(written) == len(when.hours) else when


async def _resolve(context: ToolContext, when: When) -> Readings:
    now, zone = context.call.services.clock(), context.call.viewer.person.zone
    if when.needs_zone and zone is None:
        raise Refused("Not set yet. Ask which city they are in, then call set_time_zone and this tool again.")
    try:
        readings = await asyncio.to_thread(resolve, when, now, zone or "UTC")
    except Unclear as why:
        raise Refused(f"Not set. {str(why) or 'Give an hour too.'}") from None
    if not readings.sure:
        options = " or ".join(_for_the_model(each, now, zone) for each in readings.schedules)
        raise Refused(f"Not set, because that can mean {options}. Give the date and hour, or ask them.")
    return readings


async def _done(context: ToolContext, reminder: Reminder, readings: Readings, *, moved: bool) -> str:
    call, now = context.call, context.call.services.clock()
    moving = reminder.id if moved else None
    pending = PendingReminder(owner=call.viewer.id, origin=call.origin, at=now, moving=moving, aloud=True)
    context.receipts.append(await receipt(call, pending, reminder, readings))
    when = _for_the_model(Schedule(reminder.due_at, reminder.repeat), now, call.viewer.person.zone)
    return f"Done: #{reminder.id} is due {when}."


class SetReminder(ActionTool):
    """Set a reminder, or a daily brief of their day"""

    request = _SCHEDULING
    needs_memory = False
    text: str
    when: str = Field(description=TIMES)
    brief: bool = False
    who: str = Field("", description='If not the speaker: a name, or "us"', json_schema_extra=IN_ROOMS)

    async def run(self, context: ToolContext) -> str:
        when = await _read(self.when)
        readings = await _resolve(context, daily(when) if self.brief else when)
        schedule, call = readings.schedules[0], context.call
        notify = await reminders.find_addressee(call, self.who or "me", context.question.mentions)
        if notify is None:
            raise Refused("Not set, because no single member has that name. Ask them to @mention whom they mean.")
        # By the request and not the stored time, which on a retry is from the first answer.
        if done := context.reminders_set.get(asked := (self.text, when, notify.id)):
            return f"That is set already, as #{done}."
        if not (keys := reminder_keys(call.origin.message)[len(context.reminders_set) :]):
            raise Refused("One message cannot set more reminders than that.")
        reminder = await reminders.set_reminder(
            call, self.text, schedule.due_at, schedule.repeat, brief=self.brief, key=keys[0], notify=notify
        )
        context.reminders_set[asked] = reminder.id
        return await _done(context, reminder, readings, moved=False)


class MoveReminder(ActionTool):
    """Change a reminder's time"""

    request = _SCHEDULING
    needs_memory = False
    id: int
    when: str

    async def run(self, context: ToolContext) -> str:
        call, old = context.call, await reminders.get_reminder(context.call, self.id)
        when = moved_from(old.due_at, await _read(self.when), call.services.clock(), call.viewer.person.zone or "UTC")
        readings = await _resolve(context, when)
        moved = await reminders.move_reminder(call, old.id, readings.schedules[0].due_at, readings.schedules[0].repeat)
        return await _done(context, moved, readings, moved=True)


class CancelReminders(ActionTool):
    """Cancel reminders"""

    request = "cancel or stop a reminder or a daily summary"
    needs_memory = False
    ids: list[int] = Field(min_length=1)

    async def run(self, context: ToolContext) -> str:
        reply = await cancel(context.call, list(dict.fromkeys(self.ids)))
        context.receipts.append(PublicReply(reply.text, reply.buttons))
        context.cancelled.update(map(RecordId, self.ids))
        return "Cancelled."


class ListReminders(ActionTool):
    """List reminders, with ids"""

    needs_memory = False

    async def run(self, context: ToolContext) -> str:
        pending = await reminders.list_reminders(context.call)
        more = f"\nAnd {len(pending) - MOST_LISTED} later ones, which /remind lists." * (len(pending) > MOST_LISTED)
        return (context.show(pending[:MOST_LISTED]) or "They have no reminders here.") + more


class SetTimeZone(ActionTool):
    """Set their time zone"""

    request = "use the time zone, city or country that they are in"
    needs_memory = False
    iana_name: str

    async def run(self, context: ToolContext) -> str:
        call = context.call
        person = await set_time_zone(call, self.iana_name)
        context.call = replace(call, viewer=replace(call.viewer, person=person))
        async with context.in_private():
            context.receipts.append(Reply(tell_zone(person.zone or "")))
        return f"Done. There it is {call.services.clock().astimezone(person.tzinfo):%A %Y-%m-%d %H:%M}."
