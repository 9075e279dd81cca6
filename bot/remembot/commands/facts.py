"""Keeping, correcting, pinning and sharing facts."""

from dataclasses import replace
from datetime import datetime

from remembot.actions.notices import choices_for, describe_kept
from remembot.channels import Option, RememberThis, Reply
from remembot.commands.call import Call, as_id, button, command
from remembot.texts.wording import audience, headline
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import Reach, Record, Reminder
from remembot_memory.text.dates import parse_expiry
from remembot_memory.view import Provenance, SaveResult

NUMBER = Option("id", "The memory's number", required=True)
UNTIL = Option("until", "When it stops being true: friday, 3 days, 2027-01-15")


@command("remember", "Keep a fact for good", Option("text", "What to keep", required=True), UNTIL, introduces=True)
async def remember(call: Call) -> Reply:
    if not call.text:
        raise Refused("Say what to keep, as in /remember I am allergic to peanuts")
    source = Provenance(call.origin.message or None, call.origin.link)
    return await _kept(call, await call.view.facts.remember(call.text, source=source, expires_at=_expiry(call)))


@command(
    "note", "Save a note for everyone in this room", Option("text", "The note", required=True), UNTIL, introduces=True
)
async def note(call: Call) -> Reply:
    if not call.text:
        raise Refused("Say what the room should know, as in /note we chose Postgres")
    return await _note(call, call.text, Provenance(call.origin.message or None, call.origin.link))


async def remember_this(call: Call, chosen: RememberThis) -> Reply:
    if chosen.author != call.origin.account:
        raise Refused("I keep only your own words. Ask whoever wrote that, or put it in your words with /note.")
    source = Provenance(chosen.message, chosen.link)
    if call.origin.room:
        return await _note(call, chosen.text, source)
    return await _kept(call, await call.view.facts.remember(chosen.text, source=source))


@button("save_for_room")
async def save_for_room(call: Call, id: int) -> Reply:
    return await _now_heard(call, await call.view.sharing.set_reach(id, Reach.NOTE))


@command("edit", "Correct a fact", Option("text", "Its number, then the new wording", required=True))
async def edit(call: Call) -> Reply:
    number, text = call.split()
    if (id_ := as_id(number)) is None or not text:
        raise Refused("Give the fact's number and its new wording, as in /edit 12 I live in Berlin")
    source = Provenance(call.origin.message or None, call.origin.link)
    await _refuse_reminder(call, id_)
    return await _kept(call, await call.view.facts.edit(id_, text, source=source), "Changed")


@command("pin", "Keep a fact in front of me in every answer", NUMBER)
async def pin(call: Call) -> Reply:
    fact = await call.view.facts.pin(await _number(call, "/pin 12"))
    fits = any(hot.id == fact.id for hot in (await call.view.facts.hot()).facts)
    outcome = (
        "It goes into every answer where it may be heard"
        if fits
        else "It won't fade, but too much is pinned for it to go into every answer"
    )
    return Reply(f"Pinned {headline(fact)}\n{outcome}. `/unpin {fact.id}` lets it go.")


@command("unpin", "Let a pinned fact go back to normal", NUMBER)
async def unpin(call: Call) -> Reply:
    fact = await call.view.facts.pin(await _number(call, "/unpin 12"), pinned=False)
    return Reply(f"Unpinned {headline(fact)}")


@command("share", "Let me use a fact in any room, when you are the one asking", NUMBER)
async def share(call: Call) -> Reply:
    shared = await call.view.sharing.set_reach(await _number(call, "/share 12"), Reach.SHARED)
    reply = await _now_heard(call, shared)
    return replace(reply, text=f"{reply.text} `/unshare {shared.id}` takes that back.")


@command("unshare", "Take back a shared fact or a room note", NUMBER)
async def unshare(call: Call) -> Reply:
    reply = await _now_heard(call, await call.view.sharing.set_reach(await _number(call, "/unshare 12"), Reach.PLACE))
    earlier = "Answers that I gave with it elsewhere stay in those chats, but I no longer use them."
    return replace(reply, text=f"{reply.text} {earlier}")


async def _number(call: Call, example: str) -> int:
    await _refuse_reminder(call, id_ := call.id(example))
    return id_


async def _refuse_reminder(call: Call, id_: int) -> None:
    if any(isinstance(record, Reminder) for record in (await call.view.get([id_])).values()):
        raise Refused(
            f"#{id_} is a reminder, which goes where it was set. /remind move {id_} friday 9am changes its time. "
            f"For other words or another place, /remind cancel {id_} and set it again."
        )


async def _note(call: Call, text: str, source: Provenance) -> Reply:
    kept = await call.view.facts.remember(text, source=source, expires_at=_expiry(call), reach=Reach.NOTE)
    return await _kept(call, kept, "Saved")


def _expiry(call: Call) -> datetime | None:
    if "until" not in call.options:
        return None
    now = call.services.clock()
    until = parse_expiry(call.options["until"], now=now, zone=call.viewer.person.tzinfo)
    if until is None or until <= now:
        raise Refused(
            'I saved nothing, because I need a date that is still ahead: until:friday, until:"3 '
            'days" or until:2030-01-15.'
        )
    return until


async def _kept(call: Call, kept: SaveResult, verb: str = "Remembered") -> Reply:
    fact = kept.fact
    lines = [f"{verb if kept.new else 'I knew that already:'} {describe_kept(kept, call.viewer)}"]
    if fact.audience.room or fact.audience.reach is Reach.SHARED:
        lines.append(f"It is {audience(fact, await call.rooms([fact]))}.")
    posting = await call.post_here([fact]) if fact.audience.reach is Reach.NOTE else []
    return Reply("\n".join(lines), await call.offer(*choices_for([kept], call.viewer), *posting))


async def _now_heard(call: Call, record: Record) -> Reply:
    return Reply(f"{headline(record)}\nIt is now {audience(record, await call.rooms([record]))}.")
