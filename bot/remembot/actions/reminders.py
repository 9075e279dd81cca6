"""Setting, listing, moving, finishing and cancelling reminders."""

from collections.abc import Sequence
from datetime import datetime

from remembot.actions.action import Caller, Who, action
from remembot_memory.records.repeats import LONGEST_REMINDER, Repeat, Schedule
from remembot_memory.records.types import Reminder, State
from remembot_memory.text.intake import admit

_NOT_LET_IN = "My operator has not let you in, so I can't set a reminder. /remind lists those that you have."


@action(refusal=_NOT_LET_IN)
async def check_new_reminder(caller: Caller, text: str) -> None:
    """Refuse a reminder that could not be set, before the person is asked for its time. The text may still be empty."""
    if text:
        admit(text, what="reminder", longest=LONGEST_REMINDER)


@action(writes=True, safe_to_repeat=True, refusal=_NOT_LET_IN)
async def set_reminder(caller: Caller, text: str, due_at: datetime, repeat: Repeat | None = None) -> Reminder:
    """Set a reminder that will be sent to the caller's place. One message sets at most one reminder."""
    origin = caller.origin
    return await caller.aloud.reminders.set(
        text, Schedule(due_at, repeat), message=origin.message or None, link=origin.link
    )


@action(Who.ANYONE_KNOWN)
async def list_reminders(caller: Caller, *, with_finished: bool = False) -> list[Reminder]:
    """The person's reminders that may be shown here, soonest first."""
    reminders = await caller.view.reminders.listed()
    return [reminder for reminder in reminders if with_finished or reminder.state is State.ACTIVE]


@action(Who.ANYONE_KNOWN)
async def get_reminder(caller: Caller, id_: int) -> Reminder:
    return await caller.view.reminders.get(id_)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def move_reminder(caller: Caller, id_: int, due_at: datetime, repeat: Repeat | None = None) -> Reminder:
    """Change when a reminder is next due. Without `repeat`, a repeating reminder keeps its rule for later times."""
    return await caller.view.reminders.reschedule(id_, Schedule(due_at, repeat))


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def finish_reminder(caller: Caller, id_: int) -> Reminder:
    """Mark a reminder as done. A repeating reminder goes on at its next regular time."""
    return await caller.view.reminders.finish(id_)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def cancel_reminders(caller: Caller, ids: Sequence[int]) -> list[Reminder]:
    """Cancel reminders, and return them. An undo brings them back."""
    return await caller.view.reminders.cancel(ids)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def collect_reminder(caller: Caller, id_: int) -> Reminder:
    """Return a reminder that could not be posted in its room, and count it as sent if it is due."""
    reminder = await caller.view.reminders.get(id_)
    if reminder.due_at <= caller.services.clock():
        await caller.view.reminders.finish(id_)
    return reminder
