"""`/brief`: today's reminders and plans and what is about to expire, now or at a time of day."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from remembot.actions.action import Caller
from remembot.actions.reminders import BRIEF, SOON, cancel_reminders, list_reminders, set_reminder, todays_brief
from remembot.actions.rooms import catch_up, room_settings
from remembot.channels import Option, Reply
from remembot.commands.call import Call, command
from remembot.commands.reminder_questions import set_or_ask
from remembot.commands.reminders import cancel
from remembot.state.open_questions import PendingReminder
from remembot.texts.language import _, ngettext
from remembot.texts.news import describe_news
from remembot.texts.wording import day, excerpt, headline, tag
from remembot.times.translated import read_time
from remembot.times.when import When
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period
from remembot_memory.records.repeats import Unit

MOST_LISTED = 10
HOW_TO_ASK = Phrase("`/brief 08:00` sends it every day, and `/brief off` stops that.")


@command(
    "brief",
    Phrase("Today's reminders and plans, now or every day"),
    Option("when", Phrase("Leave it empty for now. Or a time, such as 08:00 or weekdays at 7am. Or: off")),
    actions=(todays_brief, set_reminder, list_reminders, cancel_reminders),
)
async def brief(call: Call) -> Reply:
    if not call.text:
        return Reply(f"{await write_brief(call)}\n{_(HOW_TO_ASK)}")
    if call.text.lower() in ("off", "stop", "cancel"):
        here = call.viewer.audience().room
        briefs = [each for each in await list_reminders(call) if each.brief and here in (None, each.audience.room)]
        if not briefs:
            raise Refused(Phrase("You get no daily brief here, so there is none to stop."))
        return await cancel(call, [each.id for each in briefs])
    if (when := await asyncio.to_thread(read_time, call.text)) is None:
        raise Refused(Phrase("I couldn't read that as a time. Try /brief 08:00 or /brief weekdays at 7am."))
    now = call.services.clock()
    return await set_or_ask(
        call,
        PendingReminder(owner=call.viewer.id, origin=call.origin, at=now, text=BRIEF, when=daily(when), brief=True),
    )


def daily(when: When) -> When:
    """A time of day alone means every day."""
    return when if when.unit or when.names_a_day or when.span else replace(when, unit=Unit.DAY)


async def write_brief(caller: Caller) -> str:
    today, viewer = await todays_brief(caller), caller.viewer
    zone = viewer.person.tzinfo
    sections = {
        _("Reminders"): [
            f"{each.due_at.astimezone(zone):%H:%M} {excerpt(each.text)} {tag(each.id)}" for each in today.reminders
        ],
        _("Plans"): [headline(fact) for fact in today.plans],
        ngettext("Expiring in the next {count} day", "Expiring in the next {count} days", SOON.days): [
            _("{memory} (last day: {date})", memory=headline(fact), date=day(end - timedelta(seconds=1), viewer))
            for fact, end in today.expiring
        ],
    }
    name, date = "" if viewer.alone else excerpt(caller.origin.name), day(caller.services.clock(), viewer)
    lines = [
        _("**Daily brief for {name}, {date}**", name=name, date=date)
        if name
        else _("**Daily brief, {date}**", date=date)
    ]
    lines += [] if today.reminders or today.plans else [_("No reminders or plans today.")]
    for title, items in sections.items():
        lines += [f"**{title}:**", *(f"• {item}" for item in items[:MOST_LISTED])] if items else []
        lines += ["• " + _("and {number:,} more", number=len(items) - MOST_LISTED)] if len(items) > MOST_LISTED else []
    if viewer.room and (await room_settings(caller)).team:
        lines.append(
            describe_news(*await catch_up(caller, Period(caller.services.clock() - timedelta(days=1))), viewer)
        )
    return "\n".join(lines)
