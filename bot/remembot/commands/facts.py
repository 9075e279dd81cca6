"""The commands that save, correct, pin and share facts."""

import asyncio
from dataclasses import replace
from datetime import datetime

from remembot.actions import facts
from remembot.actions.recall import get_records, heard_here
from remembot.actions.rooms import pin_note
from remembot.channels import Option, RememberThis, Reply
from remembot.commands.call import Call, as_id, button, command
from remembot.commands.notices import choices_for, describe_kept
from remembot.state.outbox import PublicReply
from remembot.texts.language import _
from remembot.texts.wording import attributed, audience, excerpt, headline
from remembot.times.glossary import readings
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Basis, Fact, Reach, Record, RecordId
from remembot_memory.text.attachments import asks_to_keep
from remembot_memory.text.dates import parse_expiry
from remembot_memory.view import LONGEST_FACT, Provenance, SaveResult

NUMBER = Option("id", Phrase("The memory's number"), required=True)
UNTIL = Option("until", Phrase("When it stops being true: friday, 3 days, 2027-01-15"))


@command(
    "remember",
    Phrase("Keep a fact for good"),
    Option("text", Phrase("What to keep"), required=True),
    UNTIL,
    actions=(facts.save_fact,),
    introduces=True,
)
async def remember(call: Call) -> Reply:
    text, source = _what_to_keep(call)
    if not text:
        raise Refused(
            Phrase("Say what to keep, as in /remember I am allergic to peanuts, or reply to it with /remember.")
        )
    return await kept_reply(call, await facts.save_fact(call, text, source=source, expires_at=await _expiry(call)))


@command(
    "note",
    Phrase("Save a note for everyone in this room"),
    Option("text", Phrase("The note"), required=True),
    UNTIL,
    actions=(facts.save_fact,),
    introduces=True,
)
async def note(call: Call) -> Reply:
    text, source = _what_to_keep(call)
    if not text:
        raise Refused(Phrase("Say what the room should know, as in /note we chose Postgres"))
    return await _note(call, text, source)


def _what_to_keep(call: Call) -> tuple[str, Provenance]:
    """The command's text, or else the message that it replies to. Someone else's words are kept as theirs."""
    source, quote = Provenance(call.origin.message or None, call.origin.link), call.quote
    if not (quote and quote.text) or (call.text and not asks_to_keep(f"keep {call.text}")):
        return call.text, source
    if quote.by == "other":
        return attributed(quote, LONGEST_FACT), replace(source, basis=Basis.UNSURE)
    return quote.text, replace(source, basis=Basis.CONFIRMED if quote.by == "bot" else None)


async def remember_this(call: Call, chosen: RememberThis) -> Reply:
    if chosen.author != call.origin.account:
        raise Refused(Phrase("I keep only your own words. Ask whoever wrote that, or put it in your words with /note."))
    source = Provenance(chosen.message, chosen.link)
    if call.origin.room:
        return await _note(call, chosen.text, source)
    return await kept_reply(call, await facts.save_fact(call, chosen.text, source=source))


@button("save_for_room")
async def save_for_room(call: Call, id: int) -> Reply:
    note = await facts.share_record(call, id, Reach.NOTE)
    assert isinstance(note, Fact)
    return await kept_reply(call, SaveResult(note))


@command(
    "edit",
    Phrase("Correct a fact"),
    Option("text", Phrase("Its number, then the new wording"), required=True),
    actions=(facts.edit_fact,),
)
async def edit(call: Call) -> Reply:
    number, text = call.split()
    if (id_ := as_id(number)) is None or not text:
        raise Refused(Phrase("Give the fact's number and its new wording, as in /edit 12 I live in Berlin"))
    source = Provenance(call.origin.message or None, call.origin.link)
    return await kept_reply(call, await facts.edit_fact(call, id_, text, source), changed=True)


@command("pin", Phrase("Keep a fact in front of me in every answer"), NUMBER, actions=(facts.pin_fact, pin_note))
async def pin(call: Call) -> Reply:
    if await _is_a_moderators_note(call, call.id("/pin 12")):
        note = await pin_note(call, call.id("/pin 12"))
        async with call.services.languages.of_room(call.origin):
            return PublicReply(
                _("Pinned {memory}\nIt goes into every answer in its room, for everyone.", memory=headline(note))
            )
    fact = await facts.pin_fact(call, call.id("/pin 12"))
    fits = any(hot.id == fact.id for hot in (await facts.hot_facts(call)).facts)
    outcome = (
        _("It goes into every answer to you, where it may be heard.")
        if fits
        else _("It won't fade, but too much is pinned for it to go into every answer.")
    )
    return Reply(
        _("Pinned {memory}\n{outcome} `/unpin {id}` lets it go.", memory=headline(fact), outcome=outcome, id=fact.id)
    )


@command("unpin", Phrase("Let a pinned fact go back to normal"), NUMBER, actions=(facts.pin_fact, pin_note))
async def unpin(call: Call) -> Reply:
    if await _is_a_moderators_note(call, call.id("/unpin 12")):
        note = await pin_note(call, call.id("/unpin 12"), pinned=False)
        async with call.services.languages.of_room(call.origin):
            return PublicReply(_("Unpinned {memory}", memory=headline(note)))
    fact = await facts.pin_fact(call, call.id("/unpin 12"), pinned=False)
    return Reply(_("Unpinned {memory}", memory=headline(fact)))


@command(
    "share", Phrase("Let me use a fact in any room, when you are the one asking"), NUMBER, actions=(facts.share_record,)
)
async def share(call: Call) -> Reply:
    shared = await facts.share_record(call, call.id("/share 12"))
    reply = await _new_audience(call, shared)
    return replace(reply, text=_("{text} `/unshare {id}` takes that back.", text=reply.text, id=shared.id))


@command("unshare", Phrase("Take back a shared fact or a room note"), NUMBER, actions=(facts.unshare_record,))
async def unshare(call: Call) -> Reply:
    reply = await _new_audience(call, await facts.unshare_record(call, call.id("/unshare 12")))
    earlier = _("Answers that I gave with it elsewhere stay in those chats, but I no longer use them.")
    return replace(reply, text=f"{reply.text} {earlier}")


async def _is_a_moderators_note(call: Call, id_: int) -> bool:
    """Whether this is a note of the room, and the caller one of its moderators."""
    record = (await get_records(call, await heard_here(call, [id_]))).get(RecordId(id_))
    return call.moderates and call.origin.room is not None and isinstance(record, Fact) and record.is_note


async def _note(call: Call, text: str, source: Provenance) -> Reply:
    kept = await facts.save_fact(call, text, source=source, expires_at=await _expiry(call), reach=Reach.NOTE)
    return await kept_reply(call, kept)


async def _expiry(call: Call) -> datetime | None:
    if "until" not in call.options:
        return None
    now = call.services.clock()
    ends = (parse_expiry(said, now=now, zone=call.viewer.person.tzinfo) for said in readings(call.options["until"]))
    until = await asyncio.to_thread(lambda: next(filter(None, ends), None))
    if until is None or until <= now:
        raise Refused(
            Phrase(
                'I saved nothing, because I need a date that is still ahead: until:friday, until:"3 days" or '
                "until:2030-01-15."
            )
        )
    return until


async def kept_reply(call: Call, kept: SaveResult, *, changed: bool = False) -> Reply:
    fact = kept.fact
    if fact.is_note and call.origin.room and fact.id in await heard_here(call, [fact.id]):
        async with call.services.languages.of_room(call.origin):
            return await _tell_the_room(call, kept, changed=changed)
    what = describe_kept(kept, call.viewer)
    lines = [
        _("I knew that already: {what}", what=what)
        if not kept.new
        else _("Changed {what}", what=what)
        if changed
        else _("Remembered {what}", what=what)
    ]
    if fact.audience.room or fact.audience.reach is Reach.SHARED:
        lines.append(_("It is {audience}.", audience=audience(fact, await call.rooms([fact]))))
    return Reply("\n".join(lines), await call.offer(*choices_for([kept], call.viewer)))


async def _tell_the_room(call: Call, kept: SaveResult, *, changed: bool) -> Reply:
    """A note reaches other people's answers, so the room sees it being written."""
    heard = await heard_here(call, [old.id for old in kept.replaced if old.is_note])
    kept = replace(kept, replaced=tuple(old for old in kept.replaced if old.id in heard))
    who, what = excerpt(kept.fact.speaker) or _("Someone"), describe_kept(kept, call.viewer)
    if kept.new:
        text = (
            _("{who} changed a note: {what}", who=who, what=what)
            if changed
            else _("{who} saved a note: {what}", who=who, what=what)
        )
    else:
        text = _("This room has that note already: {what}", what=what)
    text += "\n" + _("It is {audience}.", audience=audience(kept.fact, await call.rooms([kept.fact])))
    return PublicReply(text, await call.offer(*choices_for([kept], call.viewer)))


async def _new_audience(call: Call, record: Record) -> Reply:
    return Reply(
        _(
            "{memory}\nIt is now {audience}.",
            memory=headline(record),
            audience=audience(record, await call.rooms([record])),
        )
    )
