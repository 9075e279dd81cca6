"""A person's reminders: setting, listing, snoozing and finishing them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import bindparam, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine import reminder_jobs
from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.engine.scope import Scope
from remembot_memory.forgetting.plan import ForgetPlan
from remembot_memory.forgetting.remove import carry_out
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import LONGEST_REMINDER, Repeat, Schedule, Unit
from remembot_memory.records.types import IDLE, Record, RecordId, Reminder, Role, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import accounts, conversations, records
from remembot_memory.text.intake import admit, admit_name

MOST_PENDING = 100
FEWEST_MINUTES_APART = 5
FEWEST_MINUTES_APART_IN_A_ROOM = 60
MOST_TIMES_A_DAY = 48
MOST_RECENT = 4
_RECENT = rows.Newest(
    MOST_RECENT,
    Reminder,
    records.c.owner == bindparam("owner"),
    or_(records.c.stored_at > bindparam("since"), records.c.sent_at > bindparam("since")),
    records.c.imported.is_(None),
)


class Reminders:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def listed(self) -> list[Reminder]:
        """Return the reminders that may be heard here, pending or over, soonest first."""
        async with self._scope.read() as (db, viewer):
            found = await self._scope.visible(db, viewer, Reminder, records.c.owner == viewer.id)
        return sorted(found, key=lambda reminder: reminder.due_at)

    async def of_others(self) -> list[Reminder]:
        """Return other people's pending reminders that the viewer may cancel, soonest first."""
        async with self._scope.read() as (db, viewer):
            return sorted(await _of_others(db, viewer), key=lambda reminder: reminder.due_at)

    async def members(self) -> dict[str, str]:
        """Return the latest name of each account whose messages to the bot in this room are stored."""
        async with self._scope.read() as (db, viewer):
            said = [records.c.room == viewer.place, records.c.role == Role.PERSON, rows.IS_ACTIVE]
            latest = select(func.max(records.c.id)).where(*said, records.c.imported.is_(None)).group_by(records.c.owner)
            named = select(conversations.c.account, records.c.speaker).join_from(records, conversations)
            return dict((await db.execute(named.where(records.c.id.in_(latest)))).all())

    async def recent(self) -> list[Reminder]:
        """Return the reminders that were set or sent a moment ago and may be heard here, the latest last."""
        async with self._scope.read() as (db, viewer):
            found = await _RECENT.load(db, owner=viewer.id, since=self._scope.engine.clock() - IDLE)
        return sorted(self._scope.only_visible(viewer, found), key=lambda reminder: reminder.sent_at or reminder.at)

    async def set(
        self,
        text: str,
        schedule: Schedule,
        *,
        message: str | None,
        link: str | None,
        brief: bool = False,
        notify: str | None = None,
        name: str = "",
    ) -> Reminder:
        """Set a reminder. A message that is handled again after a crash gets the reminder that it set before.

        A place has one repeating brief, so asking for another changes its time.
        """
        text = admit(text, what="reminder", longest=LONGEST_REMINDER)
        check_pace(schedule.repeat, in_a_room=self._scope.room is not None)
        async with self._scope.write() as (change, viewer):
            if message and (before := await rows.load(change.db, Reminder, records.c.message == message)):
                if before[0].state is State.FORGOTTEN:
                    raise Refused(
                        Phrase("That message's reminder has been cancelled. Ask for it again in a new message.")
                    )
                return before[0]
            if brief and schedule.repeat and (old := await _repeating_brief(change, viewer)):
                moved = replace(old, repeat=schedule.repeat, account=self._scope.account)
                return await reminder_jobs.postpone(change, moved, schedule.due_at)
            await _check_number(change, viewer)
            off_record = viewer.off_record_until is not None and change.now < viewer.off_record_until
            new = Reminder(
                id=UNSAVED,
                owner=viewer.id,
                text=text,
                at=change.now,
                audience=viewer.audience(),
                account=self._scope.account,
                due_at=schedule.due_at,
                repeat=schedule.repeat,
                fleeting=off_record or viewer.person.consent is not Consent.ON,
                brief=brief,
                speaker=admit_name(self._scope.name) if viewer.room else "",
                message=message,
                link=link,
                notify=notify if viewer.room else None,
                name=admit_name(name) or None,
            )
            return await reminder_jobs.schedule_job(change, await change.add(new))

    async def get(self, id_: int) -> Reminder:
        async with self._scope.read() as (db, viewer):
            return _only(id_, await self._scope.visible_ids(db, viewer, [id_]))

    async def reschedule(self, id_: int, schedule: Schedule) -> Reminder:
        """Change a reminder's next time. Its repeat changes only if the schedule has one."""
        async with self._scope.write() as (change, viewer):
            reminder = _only(id_, await self._scope.visible_ids(change.db, viewer, [id_]))
            check_pace(schedule.repeat, in_a_room=reminder.audience.room is not None)
            if reminder.state is not State.ACTIVE:
                await _check_number(change, viewer)
            reminder = replace(reminder, repeat=schedule.repeat or reminder.repeat)
            return await reminder_jobs.postpone(change, reminder, schedule.due_at)

    async def cancel(self, ids: Collection[int]) -> list[Reminder]:
        """Forget reminders, so that an undo can restore them. The conversations that mentioned them stay."""
        async with self._scope.write(alone=True) as (change, viewer):
            others = {reminder.id: [reminder] for reminder in await _of_others(change.db, viewer)}
            going = [
                _only(id_, others.get(RecordId(id_)) or await self._scope.visible_ids(change.db, viewer, [id_]))
                for id_ in ids
            ]
            await carry_out(change, ForgetPlan(tuple(going)), Reason.FORGOTTEN, actor=viewer.id)
            return going

    async def finish(self, id_: int) -> Reminder:
        """Mark a reminder as done. A repeating one continues at its next regular time."""
        async with self._scope.write() as (change, viewer):
            reminder = _only(id_, await self._scope.visible_ids(change.db, viewer, [id_]))
            if reminder.state is not State.ACTIVE:
                return reminder
            return await reminder_jobs.advance(change, reminder, actor=viewer.id)


def check_pace(repeat: Repeat | None, *, in_a_room: bool) -> None:
    """Refuse a repeat that is too frequent."""
    if repeat is None:
        return
    minutes = sorted(at.hour * 60 + at.minute for at in repeat.times)
    gaps = [later - earlier for earlier, later in pairwise(minutes)]
    closest = repeat.every if repeat.unit is Unit.MINUTE else min(gaps, default=None)
    if in_a_room and closest is not None and closest < FEWEST_MINUTES_APART_IN_A_ROOM:
        raise Refused(
            Phrase("In a room a reminder can repeat once an hour at most. Choose a longer gap, or ask me in private.")
        )
    if closest is not None and closest < FEWEST_MINUTES_APART:
        raise Refused(
            Phrase(
                "A reminder can repeat every {fewest_minutes_apart} minutes at most. Choose a longer gap.",
                fewest_minutes_apart=FEWEST_MINUTES_APART,
            )
        )
    if len(minutes) > MOST_TIMES_A_DAY:
        raise Refused(
            Phrase(
                "A reminder can have {most_times_a_day} times of day at most. Choose a longer gap.",
                most_times_a_day=MOST_TIMES_A_DAY,
            )
        )


async def _of_others(db: AsyncConnection, viewer: Viewer) -> list[Reminder]:
    """Those that name the viewer and, for a moderator, all of this room's. Each is meant to be posted in its room."""
    here = records.c.room == viewer.place
    for_them = records.c.notify.in_(select(accounts.c.id).where(accounts.c.owner == viewer.id))
    theirs = [records.c.owner != viewer.id, rows.IS_ACTIVE]
    found = await rows.load(db, Reminder, *theirs, for_them, *([] if viewer.alone else [here]))
    found += await rows.load(db, Reminder, *theirs, here) if viewer.admin and viewer.room else []
    return [] if viewer.held else list({reminder.id: reminder for reminder in found}.values())


async def _repeating_brief(change: Change, viewer: Viewer) -> Reminder | None:
    briefs = await reminder_jobs.pending(change, records.c.owner == viewer.id, records.c.brief)
    return next((brief for brief in briefs if brief.repeat and brief.audience.room == viewer.audience().room), None)


async def _check_number(change: Change, viewer: Viewer) -> None:
    if len(await reminder_jobs.pending(change, records.c.owner == viewer.id)) >= MOST_PENDING:
        raise Refused(
            Phrase(
                "You have {most_pending} reminders, which is the most. /remind lists them, to cancel some.",
                most_pending=MOST_PENDING,
            )
        )


def _only(id_: int, found: Sequence[Record]) -> Reminder:
    if not found or not isinstance(found[0], Reminder):
        raise NotFound(Phrase("I have no reminder #{id} here. /remind lists yours, with their numbers.", id=id_))
    return found[0]
