"""Send due reminders through the channels that this process runs."""

import asyncio
from dataclasses import replace

from remembot.actions.action import Caller
from remembot.channels import CannotDeliver, Origin, Reply
from remembot.channels.channel import only_origin_of
from remembot.commands.brief import write_brief
from remembot.commands.reminders import announcement
from remembot.services import Services
from remembot.state.access import AccessLevel
from remembot.state.buttons import Choice
from remembot.state.open_questions import PendingReminder
from remembot.texts.language import _, reason
from remembot.texts.wording import escape, excerpt, tag
from remembot_memory.admin import Delivery, DueReminders, Engine, channel_kind, reminder_kind
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import WHOLE_ROOM, Reminder

FAILURES_BEFORE_TELLING = 2
SNOOZES = {Phrase("Snooze 10 min"): 10, Phrase("Snooze 1 hour"): 60}


class ReminderSender:
    def __init__(self, services: Services, engine: Engine) -> None:
        self._services = services
        self._due = DueReminders(engine, self._send)
        self._running = asyncio.Lock()

    async def deliver(self) -> None:
        """Send the due reminders.

        Waits for a round in progress, so that a process can finish its reminders before it exits.
        """
        async with self._running:
            await self._due.send(self._kinds())

    async def waiting(self) -> int:
        """Count the due reminders, on all channels."""
        return await self._due.count()

    def _kinds(self) -> list[str]:
        channels, states = self._services.outbox.channels, self._services.channel_states
        seats = {name: only_origin_of(channel) for name, channel in channels.items() if not states.away(name)}
        return [
            reminder_kind(seat.account, seat.room.id if seat.room else None) if seat else channel_kind(name)
            for name, seat in seats.items()
        ]

    async def _send(self, delivery: Delivery) -> bool:
        services, reminder = self._services, delivery.reminder
        origin = Origin(
            account=reminder.account,
            name=reminder.speaker,
            room=delivery.room,
            message=reminder.request,
            link=reminder.link,
        )
        try:
            if not await self._may_send(origin):
                return False
            recipient = Origin(account=reminder.notify) if reminder.notify and reminder.notify != WHOLE_ROOM else origin
            async with services.languages.of_person(recipient), services.languages.of_room(origin):
                await self._post(delivery, origin)
        except CannotDeliver as error:
            if delivery.room and delivery.attempt == FAILURES_BEFORE_TELLING:
                async with services.languages.of_person(origin):
                    await self._tell_owner(delivery, error)
            raise
        if not reminder.brief and reminder.notify in (None, WHOLE_ROOM):
            services.reminder_questions.just_sent(
                PendingReminder(owner=reminder.owner, origin=origin, at=services.clock(), moving=reminder.id)
            )
        return True

    async def _may_send(self, origin: Origin) -> bool:
        """False skips this time for good, so that lifting a deny does not flood a room with what was missed."""
        services = self._services
        # Only a server has roles and categories, which the platform must be asked for.
        member = await services.outbox.member(origin) if origin.room and origin.room.server else origin
        decision = await services.decision(member or origin)
        if member is None and decision.level is not AccessLevel.DENIED:
            raise CannotDeliver(Phrase("You can no longer read that room."))
        if origin.room is None and not decision.may_chat:
            raise CannotDeliver("Its owner is no longer allowed.")
        return decision.may_chat

    async def _post(self, delivery: Delivery, origin: Origin) -> None:
        services, reminder, person = self._services, delivery.reminder, delivery.reminder.owner
        if reminder.brief:
            text = await write_brief(Caller.for_tools(services, origin, await services.view(origin).viewer()))
        else:
            text = announcement(reminder, services.clock(), delivery.zone)
        choices = choices_for(reminder)
        if reminder.notify:
            origin = replace(origin, message="", link=None)  # A reply to the request would notify whoever made it.
        if reminder.notify and reminder.notify != WHOLE_ROOM:
            origin = replace(origin, account=reminder.notify, name=reminder.name or "")
            person = (await services.view(origin).viewer()).id if choices else person
        buttons = await services.buttons.offer(person, origin, choices)
        await services.outbox.channel(origin).say(origin, Reply(text, buttons, pings=reminder.notify != WHOLE_ROOM))

    async def _tell_owner(self, delivery: Delivery, why: CannotDeliver) -> None:
        """Tell the owner that a reminder could not be posted. Its text is left out until they ask to see it."""
        reminder, origin = delivery.reminder, Origin(account=delivery.reminder.account)
        room = excerpt(delivery.room.title) if delivery.room and delivery.room.title else _("its room")
        text = _(
            "Your reminder {id} is due, and I couldn't post it in {room}. {why}\nI'll keep trying for a week. /remind "
            "shows it.",
            id=tag(reminder.id),
            room=room,
            why=escape(reason(why)),
        )
        showing = [Choice(_("Show it here"), "reminder_show", {"id": reminder.id})]
        buttons = await self._services.buttons.offer(reminder.owner, origin, showing)
        await self._services.outbox.whisper(origin, Reply(text, buttons))


def choices_for(reminder: Reminder) -> list[Choice]:
    this = {"id": reminder.id}
    if reminder.brief:
        return [Choice(_("Stop the daily brief"), "reminder_stop", this)] if reminder.repeat else []
    if reminder.notify not in (None, WHOLE_ROOM):  # Its buttons are the named member's.
        return [Choice(_("Stop repeating"), "reminder_stop", this)] if reminder.repeat else []
    snoozes = [Choice(_(label), "reminder_snooze", this | {"minutes": minutes}) for label, minutes in SNOOZES.items()]
    stop, tomorrow = (
        Choice(_("Stop repeating"), "reminder_stop", this),
        Choice(_("Tomorrow"), "reminder_tomorrow", this),
    )
    return [Choice(_("Done"), "reminder_done", this), *snoozes, stop if reminder.repeat else tomorrow]
