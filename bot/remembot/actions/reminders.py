"""Setting, listing, moving, finishing and cancelling reminders, and what a daily brief holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.actions.rooms import check_may_address_the_room
from remembot.channels import Named, Origin, Room
from remembot.state.access import AccessLevel
from remembot.times.addressee import EVERYONE, ONESELF
from remembot_memory.records.audience import Consent
from remembot_memory.records.decay import lapse
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase, message_of
from remembot_memory.records.plans import start_of
from remembot_memory.records.repeats import LONGEST_REMINDER, Repeat, Schedule
from remembot_memory.records.rules import split_key
from remembot_memory.records.types import WHOLE_ROOM, Fact, Kind, Reminder, State
from remembot_memory.text.intake import admit

_NOT_LET_IN = Phrase("My operator has not let you in, so I can't set a reminder. /remind lists those that you have.")
BRIEF = "daily brief"
SOON = timedelta(days=3)


@dataclass(frozen=True, slots=True)
class Brief:
    reminders: Sequence[Reminder]
    plans: Sequence[Fact]
    expiring: Sequence[tuple[Fact, datetime]]
    """The other facts that expire or decay soon, each with the moment."""


@action(refusal=_NOT_LET_IN)
async def check_new_reminder(caller: Caller, text: str) -> None:
    """Refuse a reminder that could not be set, before the person is asked for its time. The text may still be empty."""
    if text:
        admit(text, what="reminder", longest=LONGEST_REMINDER)


@action(writes=True, safe_to_repeat=True, refusal=_NOT_LET_IN)
async def set_reminder(
    caller: Caller,
    text: str,
    due_at: datetime,
    repeat: Repeat | None = None,
    *,
    brief: bool = False,
    key: str = "",
    notify: Named | None = None,
) -> Reminder:
    """Set a reminder, or a brief, for the caller's place. The same `key`, by default the message, sets only one.

    `notify` is whom it is for, as `find_addressee` gave it.
    """
    origin = caller.origin
    if notify := None if brief or (notify and notify.id == origin.account) else notify:
        await _check_may_remind_others(caller)
    return await caller.aloud.reminders.set(
        BRIEF if brief else text,
        Schedule(due_at, repeat),
        message=key or origin.message or None,
        link=origin.link,
        brief=brief,
        notify=notify.id if notify else None,
        name=notify.name if notify else "",
    )


@action(refusal=_NOT_LET_IN)
async def find_addressee(caller: Caller, words: str, mentions: Sequence[Named] = ()) -> Named | None:
    """Whom a reminder in a room is for: the caller, the whole room or one member. None unless exactly one matches.

    A plain name is looked for among those who have spoken to the bot in this room.
    """
    origin, name = caller.origin, words.strip(" .!").removeprefix("@").casefold()
    if origin.room is None or ONESELF.fullmatch(name):
        return Named(origin.account, origin.name)
    found = {each.id: each for each in mentions if each.kind == "person" and each.name.casefold() == name}
    if not found and EVERYONE.fullmatch(name):
        found = {WHOLE_ROOM: Named(WHOLE_ROOM, "", "room")}
    if not found and not any(each.name.casefold() == name for each in mentions):
        unsaved = (each.origin for each in caller.services.unsaved_turns.window(caller.viewer))
        members = await caller.aloud.reminders.members() | {each.account: each.name for each in unsaved}
        found = {
            account: Named(account, known)
            for account, known in members.items()
            if known and name in (known.casefold(), *known.casefold().split()[:1])
        }
    if found.keys() != {origin.account}:
        await _check_may_remind_others(caller)
    return next(iter(found.values())) if len(found) == 1 else None


async def _check_may_remind_others(caller: Caller) -> None:
    services = caller.services
    if not caller.moderates:  # A plain message need not say whether its sender moderates.
        caller = await Caller.make(services, await services.outbox.as_of_now(caller.origin))
    try:
        await check_may_address_the_room(caller)
    except NotAllowed as refusal:
        raise NotAllowed(Phrase("{refusal} “Remind me” always works.", refusal=message_of(refusal))) from None


@action(Who.ANYONE_KNOWN)
async def list_others_reminders(caller: Caller, *, only_for_them: bool = False) -> list[Reminder]:
    """Other people's pending reminders that name the caller and, for a moderator, all of this room's."""
    found, accounts = await caller.view.reminders.of_others(), await caller.view.profile.accounts()
    wanted = (each for each in found if each.notify in accounts or not only_for_them)
    return [each for each in wanted if not await is_suspended(caller, each)]


@action(Who.ANYONE_KNOWN)
async def is_suspended(caller: Caller, reminder: Reminder) -> bool:
    """Whether a room's reminder is not being sent, because its owner is denied there."""
    if (id_ := reminder.audience.room) is None:
        return False
    room = (await caller.services.rooms.get([id_])).get(id_, Room(id_))
    decision = await caller.services.decision(Origin(account=reminder.account, room=room))
    return decision.level is AccessLevel.DENIED and split_key(decision.rule or "")[0] == reminder.account


@action(Who.ANYONE_KNOWN)
async def latest_reminder(caller: Caller) -> Reminder | None:
    """The reminder that "that" would mean: the last one that was set or sent, if that was a moment ago."""
    return next(reversed(await caller.aloud.reminders.recent()), None)


@action(Who.ANYONE_KNOWN)
async def todays_brief(caller: Caller) -> Brief:
    now, zone = caller.services.clock(), caller.viewer.person.tzinfo
    today = now.astimezone(zone).date()
    reminders = [each for each in await list_reminders(caller) if not each.brief]
    due = [each for each in reminders if each.due_at.astimezone(zone).date() <= today]
    listed = [] if caller.viewer.person.consent is Consent.OFF else await caller.view.facts.listed(in_force=True)
    facts = [fact for fact in listed if fact.state is State.ACTIVE]
    plans = [fact for fact in facts if fact.kind in (Kind.PLAN, Kind.EVENT) and day_of(fact, zone) == today]
    ends = [(fact, end[0]) for fact in facts if fact not in plans and (end := lapse(fact))]
    return Brief(due, plans, sorted((pair for pair in ends if pair[1] <= now + SOON), key=lambda pair: pair[1]))


def day_of(fact: Fact, zone: tzinfo) -> date | None:
    """The day that a plan is for."""
    return start.astimezone(zone).date() if (start := start_of(fact)) else None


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
    if (old := await caller.view.reminders.get(id_)).notify:
        if old.audience.room != caller.viewer.place:
            raise Refused(Phrase("That reminder is for others, so move it in its own room."))
        await _check_may_remind_others(caller)
    return await caller.view.reminders.reschedule(id_, Schedule(due_at, repeat))


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def finish_reminder(caller: Caller, id_: int) -> Reminder:
    """Mark a reminder as done. A repeating reminder goes on at its next regular time."""
    return await caller.view.reminders.finish(id_)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def cancel_reminders(caller: Caller, ids: Sequence[int]) -> list[Reminder]:
    """Cancel reminders, and return them. Only the undo of whoever cancelled them brings them back."""
    reminders = caller.view.reminders
    others = [each for each in await reminders.of_others() if each.id in ids]
    if others and caller.standing is not AccessLevel.OPERATOR:
        accounts, operators = await caller.view.profile.accounts(), await caller.services.access.operators()
        for reminder in others:
            if reminder.notify not in accounts and (reminder.account in operators or not caller.moderates):
                raise NotAllowed(Phrase("Only an operator can cancel #{id}.", id=reminder.id))
    return await reminders.cancel(ids)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def collect_reminder(caller: Caller, id_: int) -> Reminder:
    """Return a reminder that could not be posted in its room, and count it as sent if it is due."""
    reminder = await caller.view.reminders.get(id_)
    if reminder.due_at <= caller.services.clock():
        await caller.view.reminders.finish(id_)
    return reminder
