"""Running a pressed button, and `/confirm` and `/cancel`, which press one by typing."""

import re
from dataclasses import replace

from remembot.actions.action import nothing_erased_on_failure
from remembot.actions.forgetting import resume_learning
from remembot.actions.recall import records_to_post
from remembot.channels import Reply
from remembot.commands.call import BUTTONS, Call, button, command
from remembot.state.buttons import Choice, Chosen
from remembot.state.outbox import PublicReply
from remembot.texts.language import _
from remembot.texts.typed import NEVER_MIND, is_one_of
from remembot.texts.wording import entry, excerpt
from remembot.texts.yes_or_no import yes_or_no
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

_NO = re.compile(
    r"(?:wait,? )?(?:n|no|nope|cancel|stop|don'?t|keep it|never ?mind)(?:,? (?:thanks|wait|don'?t))?[.!]*", re.I
)


async def carry_out(presser: Call, chosen: Chosen) -> Reply:
    """Run a button in the place where it was made, which on Telegram is not always where it is pressed."""
    origin = chosen.origin
    if origin.account != presser.origin.account:
        origin = replace(origin, account=presser.origin.account, admin=False)
    if origin.room and (here := presser.origin.room) and origin.room.id == here.id:
        origin = replace(origin, room=here)  # It may have been renamed, opened or restricted since.
    if not presser.viewer.alone and origin.room != presser.origin.room:
        raise Refused(Phrase("That was asked somewhere else. Send the command again here."))
    # Someone who is admitted only in a room presses that room's buttons in private, so the room's level counts.
    standing = presser.standing if origin.room == presser.origin.room else None
    origin = await presser.services.outbox.as_of_now(origin, presser.origin)
    call = await Call.make(presser.services, origin, standing=standing, confirmed=True)
    reply = await BUTTONS[chosen.choice.action](call, **chosen.choice.arguments)
    if isinstance(reply, PublicReply) and origin.room != presser.origin.room:  # It is for the button's room.
        told = await call.services.outbox.say(origin, reply)
        return Reply(reply.text, () if told else reply.buttons)
    return reply


@command("confirm", Phrase("Go ahead with what I last asked you about"), for_anyone_known=True)
async def confirm(call: Call) -> Reply:
    with nothing_erased_on_failure():
        chosen = await call.services.buttons.confirm(call.viewer.id)
    if chosen is None:
        raise Refused(
            Phrase("There is nothing to confirm. A question, such as that of /forget, stays open for 30 minutes.")
        )
    return replace(await carry_out(call, chosen), replaces=False)


@command("cancel", Phrase("Drop what I last asked you about"), for_anyone_known=True)
async def cancel_typed(call: Call) -> Reply:
    if not await call.services.buttons.cancel(call.viewer.id):
        return Reply(_("There is nothing to cancel."))
    return replace(await cancel(call), replaces=False)


def plain_answer(text: str, asked: Choice) -> str | None:
    """The command that a bare yes or no stands for. What cannot be undone needs the real `/confirm`."""
    answer = yes_or_no(text)
    if answer is False or _NO.fullmatch(text.strip()) or is_one_of(text, NEVER_MIND):
        return "cancel"
    if not (answer or text.strip(" .!").lower() == "confirm"):
        return None
    if asked.action != "forget" or asked.danger:
        raise Refused(Phrase("Nothing has happened yet. For this I need you to send /confirm, or /cancel to drop it."))
    return "confirm"


@button("cancel")
async def cancel(call: Call) -> Reply:
    await resume_learning(call)
    return Reply(_("Cancelled. Nothing changed."), replaces=True)


@button("post")
async def post(call: Call, ids: list[int]) -> Reply:
    shown = await records_to_post(call, ids)
    async with call.services.languages.of_room(call.origin):
        lines = [_("{name} asked me to post this:", name=excerpt(call.origin.name) or _("Someone"))]
        lines += [entry(record, call.viewer) for record in shown]
    posted = await call.services.outbox.say(call.origin, Reply("\n".join(lines)))
    return Reply(
        _("Posted what the room may hear.")
        if posted
        else _("I couldn't post there. Check my permissions in that room.")
    )
