"""Working out whom or what a command is about, from a mention, a reply or an id."""

import re
from collections.abc import Sequence

from remembot.actions.action import Caller, Who, action
from remembot.channels import CannotDeliver, Named, Quote
from remembot.channels.channel import Directory
from remembot.state.access import EVERYONE
from remembot_memory.records.audience import channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.intake import admit_name

_ID = re.compile(r"[a-z][a-z0-9_]{0,31}:[\w/.-]{1,100}")
_NUMBER = re.compile(r"-?[0-9]{1,20}")


@action(Who.MODERATOR, refusal=Phrase("Only the operator, or a moderator in their own server or group, can do that."))
async def find_target(
    caller: Caller, text: str, mentions: Sequence[Named] = (), quote: Quote | None = None
) -> Named | None:
    """Return the person, role or place that a command names. With no text, that is whom it replies to, or this room.

    `text` is only the words that name it. The result is None in private when nothing is named. Its `name` is empty,
    and its `kind` means nothing, if the platform cannot say what the id is.
    """
    room, text = caller.origin.room, text.strip().strip("`")
    if len({each.id for each in mentions}) > 1:
        raise Refused(Phrase("Name one person, role or room at a time."))
    if mentions:
        return Named(mentions[0].id, admit_name(mentions[0].name), mentions[0].kind)
    if not text and quote:
        if not quote.account:
            raise Refused(Phrase("I can't tell whose message that is. Reply to one that they wrote, or mention them."))
        return Named(quote.account, admit_name(quote.author))
    if text.lower() in ("", "here", "room"):
        return Named(room.id, room.title, "room") if room else None
    if text == EVERYONE:
        return Named(EVERYONE, "everyone")
    if text.lower() in ("server", "category"):
        if not (id_ := room and (room.server if text.lower() == "server" else caller.origin.category)):
            if text.lower() == "server":
                raise Refused(Phrase("This chat is in no server. Send that in one of its rooms, or give its id."))
            raise Refused(Phrase("This chat is in no category. Send that in one of its rooms, or give its id."))
        return await look_up(caller, id_)
    if _NUMBER.fullmatch(text) and not caller.services.outbox.channel(caller.origin).local:
        text = f"{caller.origin.channel}:{text}"
    if not _ID.fullmatch(text):
        raise Refused(
            Phrase(
                "I need a mention, a reply to their message, or an id such as telegram:7, not a name. I tell people "
                "their id when they first write to me."
            )
        )
    return await look_up(caller, text)


async def look_up(caller: Caller, id_: str) -> Named:
    """Ask the caller's platform what an id names."""
    origin = caller.origin
    channel = caller.services.outbox.channels.get(origin.channel)
    if channel_of(id_) != origin.channel or not isinstance(channel, Directory):
        return Named(id_, "")
    try:
        found = await channel.look_up(id_, origin)
    except CannotDeliver:
        return Named(id_, "")
    if found is None:
        raise Refused(
            Phrase("{id} names no person, role or place that I can see. Check the id, or use a mention.", id=id_)
        )
    return Named(found.id, admit_name(found.name), found.kind)
