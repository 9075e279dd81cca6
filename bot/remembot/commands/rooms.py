"""`/team`, `/room` and `/catchup`."""

import asyncio
from collections.abc import Sequence

from remembot.actions import rooms
from remembot.channels import Option, Reply
from remembot.channels.channel import ReadsHistory
from remembot.commands.call import Call, command
from remembot.settings.providers import Work
from remembot.state.outbox import PublicReply
from remembot.texts.language import LANGUAGES, _, alternatives, choose_language, language_name, listing
from remembot.texts.news import describe_news
from remembot.texts.wording import excerpt
from remembot.times.glossary import read_period
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import RoomSettings

TEAM_IS_ON = Phrase(
    "What you tell me here about the shared work (decisions, who owns what, dates, conventions, what failed) I keep "
    "as notes for everyone in {where}, with your name, if your memory is on. What is about your own life stays yours. "
    "I still read only what is addressed to me. /catchup shows what you missed."
)
TEAM_IS_OFF = Phrase("What you tell me here stays yours. Notes that exist stay.")
HISTORY_IS_ON = Phrase(
    "When I am asked something here, I now read a thread's opening post and the last few messages. I use them for "
    "that answer only, and never store them."
)
_ON_OR_OFF = {"on": True, "off": False}
CHOICES: dict[str, tuple[str, dict[str, str | bool] | None]] = {
    "persona": ("persona", None),
    "instructions": ("instructions", None),
    "model": ("model", None),
    "mode": ("mode", {"quick": Work.QUICK.value, "deep": Work.DEEP.value}),
    "deep": ("deep", dict(_ON_OR_OFF)),
    "notes": ("open_notes", {"everyone": True, "moderators": False}),
    "history": ("history", dict(_ON_OR_OFF)),
    "language": ("language", {language: language for language in LANGUAGES}),
}
"""What `/room` calls each setting, with its field and its values. None takes any text."""


@command(
    "team",
    Phrase("Keep this room's work as notes for everyone in it"),
    Option("state", Phrase("on or off"), choices=("on", "off")),
    actions=(rooms.room_settings, rooms.set_team),
)
async def team(call: Call) -> Reply:
    if (room := call.origin.room) is None:
        raise Refused(Phrase("A team is a room, so send /team on there."))
    if call.text and call.text.lower() not in _ON_OR_OFF:
        raise Refused(Phrase("Send /team on or /team off."))
    where = Phrase("this room and the server's public channels") if room.space else Phrase("this room")
    was_on = bool((await rooms.room_settings(call)).team)
    if not call.text:
        return Reply(
            _("Team memory is **on**.") + " " + _(TEAM_IS_ON, where=where)
            if was_on
            else _("Team memory is **off**. A moderator can send /team on.")
        )
    on = _ON_OR_OFF[call.text.lower()]
    async with call.services.languages.of_room(call.origin):
        who, terms = excerpt(call.origin.name) or _("A moderator"), _(TEAM_IS_ON, where=where) if on else _(TEAM_IS_OFF)
        news = (
            _("{who} turned team memory **on**. {terms} Nothing said earlier is shared.", who=who, terms=terms)
            if on
            else _("{who} turned team memory **off**. {terms}", who=who, terms=terms)
        )
    await rooms.set_team(call, on)
    if not on or was_on:
        return PublicReply(news)
    # Nobody's words may be shared before the room has been told.
    if not await call.services.outbox.say(call.origin, Reply(news)):
        await rooms.set_team(call, False)
        raise Refused(
            Phrase("I can't post in that room to announce it, so team memory stays off. Check my permissions there.")
        )
    return Reply(_("Team memory is on, and I have told the room. /team off ends it."))


@command(
    "room",
    Phrase("Show or change this room's persona, instructions, model and more"),
    Option(
        "what",
        Phrase("persona TEXT, instructions TEXT, model NAME, mode, deep, notes, history or language. Or default"),
    ),
    Option("for", Phrase("Where it holds. By default in this room and its threads"), choices=tuple(rooms.Extent)),
    actions=(rooms.room_settings, rooms.configure_room),
)
async def room(call: Call) -> Reply:
    if call.origin.room is None:
        raise Refused(Phrase("Send /room in the room that you mean."))
    name, given = call.split()
    if name and (name not in CHOICES or not given):
        raise Refused(
            Phrase(
                "Give one of {choices}, and its value or “default”, as in /room mode deep",
                choices=listing(list(CHOICES)),
            )
        )
    if name:
        extent = rooms.Extent(call.options.get("for", rooms.Extent.ROOM))
        await rooms.configure_room(call, CHOICES[name][0], _value(call, name, given), extent)
    if name == "history" and given.lower() == "on":
        async with call.services.languages.of_room(call.origin):
            await call.services.outbox.say(call.origin, Reply(_(HISTORY_IS_ON)))
    return Reply("\n".join(_describe(call, await rooms.room_settings(call))))


def _value(call: Call, name: str, given: str) -> str | bool | None:
    choices = CHOICES[name][1]
    if given.lower() in ("default", "clear"):
        return None
    if choices is None:
        return given
    if given.lower() not in choices:
        raise Refused(
            Phrase("For {name}, choose {choices}, or default.", name=name, choices=alternatives(list(choices)))
        )
    channel = call.services.outbox.channel(call.origin)
    if (name, given.lower()) == ("history", "on") and not (isinstance(channel, ReadsHistory) and channel.reads_history):
        raise Refused(
            Phrase("I can't read other messages here. On Discord, the operator can turn the message content intent on.")
        )
    return choices[given.lower()]


def _describe(call: Call, settings: RoomSettings) -> Sequence[str]:
    assert call.origin.room is not None
    shown = {
        "persona": excerpt(settings.persona or _("the operator's")),
        "instructions": excerpt(settings.instructions or _("none")),
        "model": excerpt(settings.model or _("the usual one")),
        "mode": _("{mode}, for anyone who has not chosen with /mode", mode=settings.mode or Work.QUICK),
        "deep": _("off") if settings.deep is False else _("on: deep mode is allowed"),
        "notes": _("everyone") if settings.lets_members_write(call.origin.room) else _("moderators"),
        "history": _("on: I read the last few messages for an answer") if settings.history else _("off"),
        "language": language_name(choose_language(settings.language))
        if settings.language
        else _("that of whoever I am answering"),
    }
    changing = _("A moderator changes one as in `/room persona You are a patient guide`, or `/room persona default`.")
    return [*(f"**{name}:** {value}" for name, value in shown.items()), changing]


@command(
    "catchup",
    Phrase("What you missed in this room"),
    Option("when", Phrase("A period, such as last week. By default, since you last spoke to me here")),
    actions=(rooms.catch_up,),
)
async def catch_up(call: Call) -> Reply:
    period = await asyncio.to_thread(read_period, call.text, now=call.services.clock(), zone=call.viewer.person.tzinfo)
    if call.text and period is None:
        raise Refused(Phrase("I couldn't read that period. Try: yesterday, last week, 3 days or since May."))
    return Reply(describe_news(*await rooms.catch_up(call, period), call.viewer))
