"""Buttons' actions, and the typed way of pressing the one that says yes."""

import re
from dataclasses import replace

from remembot.actions.action import nothing_erased_on_failure
from remembot.channels import Reply
from remembot.commands.call import BUTTONS, Call, button, command
from remembot.state.buttons import Choice, Chosen
from remembot.texts.wording import entry, excerpt
from remembot.texts.yes_or_no import yes_or_no
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import State

_NO = re.compile(
    r"(?:wait,? )?(?:n|no|nope|cancel|stop|don'?t|keep it|never ?mind)(?:,? (?:thanks|wait|don'?t))?[.!]*", re.I
)


async def carry_out(presser: Call, chosen: Chosen) -> Reply:
    """In the place where the button was made, which on Telegram is not always where it is pressed."""
    origin = chosen.origin
    if origin.account != presser.origin.account:
        origin = replace(origin, account=presser.origin.account, admin=False)
    if not presser.viewer.alone and origin.room != presser.origin.room:
        raise Refused("That was asked somewhere else. Send the command again here.")
    call = await Call.make(presser.services, origin, standing=presser.standing, confirmed=True)
    return await BUTTONS[chosen.choice.action](call, **chosen.choice.arguments)


@command("confirm", "Go ahead with what I last asked you about", for_anyone_known=True)
async def confirm(call: Call) -> Reply:
    with nothing_erased_on_failure():
        chosen = await call.services.buttons.confirm(call.viewer.id)
    if chosen is None:
        raise Refused("There is nothing to confirm. A question, such as that of /forget, stays open for 30 minutes.")
    return replace(await carry_out(call, chosen), replaces=False)


@command("cancel", "Drop what I last asked you about", for_anyone_known=True)
async def cancel_typed(call: Call) -> Reply:
    cancelled = await call.services.buttons.cancel(call.viewer.id)
    return Reply("Cancelled. Nothing changed." if cancelled else "There is nothing to cancel.")


def plain_answer(text: str, asked: Choice) -> str | None:
    """The command that a bare yes or no stands for. What cannot be undone needs the real `/confirm`."""
    answer = yes_or_no(text)
    if answer is False or _NO.fullmatch(text.strip()):
        return "cancel"
    if not (answer or text.strip(" .!").lower() == "confirm"):
        return None
    if asked.action != "forget" or asked.danger:
        raise Refused("Nothing has happened yet. For this I need you to send /confirm, or /cancel to drop it.")
    return "confirm"


@button("cancel")
async def cancel(call: Call) -> Reply:
    return Reply("Cancelled. Nothing changed.", replaces=True)


@button("post")
async def post(call: Call, ids: list[int]) -> Reply:
    """The records are read again, as the room hears them now."""
    if not (await call.services.access.standing(call.origin)).admitted:
        raise Refused("I may no longer talk in that room.")
    audible = await call.aloud.get(ids)
    in_force = {fact.id for fact in await call.aloud.facts.listed()}
    shown = [r for id_, r in audible.items() if r.state is not State.SUPERSEDED or id_ in in_force]
    if not shown:
        raise Refused("None of that can be shown in the room any more.")
    lines = [f"{excerpt(call.origin.name) or 'Someone'} asked me to post this:"]
    lines += [entry(record, call.viewer) for record in sorted(shown, key=lambda record: ids.index(record.id))]
    posted = await call.services.outbox.say(call.origin, Reply("\n".join(lines)))
    return Reply(
        "Posted what the room may hear." if posted else "I couldn't post there. Check my permissions in that room."
    )
