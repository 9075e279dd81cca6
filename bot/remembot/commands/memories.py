"""`/memories` and `/history`: listing facts, and showing one with its evidence and versions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from remembot.actions.facts import active_facts, fact_histories, hot_facts
from remembot.actions.recall import open_record, pending_messages
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, as_id, button, command, take_page
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import (
    CONFIRMED,
    amount,
    audience,
    day,
    escape,
    excerpt,
    headline,
    provenance,
    quoted,
    still_reading,
    tag,
)
from remembot_memory.records.audience import Consent, is_recorded
from remembot_memory.records.decay import lapse
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Basis, Evidence, Fact, Kind, Reach, Record, Room, State
from remembot_memory.text.attachments import abridge_record

HOT = "🔥"
MOST_EVIDENCE = 10
MOST_HISTORIES = 3
ATTACHMENT_TOKENS = 600
"""A whole file would take dozens of chat messages."""


@command(
    "memories",
    Phrase("See what I remember about you"),
    Option("what", Phrase("A number for one memory, a kind, or: page 2")),
    actions=(active_facts, open_record, pending_messages),
)
async def memories(call: Call) -> Reply:
    if (id_ := as_id(call.text)) is not None:
        return await _one(call, id_)
    page, kind = take_page(call.text)
    if kind and kind.removesuffix("s") not in list(Kind) and kind not in list(Kind):
        raise Refused(
            Phrase(
                "Use /memories with a number, with “page 2”, or with a kind: {kind}. To search, use /recall.",
                kind=listing(list(Kind)),
            )
        )
    return replace(await memories_page(call, page, kind if kind in list(Kind) else kind[:-1]), replaces=False)


@button("memories_page")
async def memories_page(call: Call, page: int, kind: str) -> Reply:
    pending = still_reading(await pending_messages(call))
    hot = await hot_facts(call)
    hot_ids = [fact.id for fact in hot.facts]
    facts = [fact for fact in await active_facts(call) if kind in ("", fact.kind)]
    if not facts:
        if is_recorded(call.viewer, call.services.clock()):
            advice = pending or [_("I learn them as we talk, or you can tell me one with /remember.")]
        else:
            advice = pending or [_("You can tell me one with /remember.")]
        return Reply(("\n" if pending else " ").join([_("I have no facts of yours here yet."), *advice]), replaces=True)
    facts.sort(key=lambda fact: (hot_ids.index(fact.id) if fact.id in hot_ids else len(hot_ids), -fact.id))
    this = Page.nearest(page, len(facts))
    shown = facts[this.start : this.start + PAGE]
    rooms = await call.rooms(shown)
    if call.viewer.person.consent is Consent.OFF:
        legend = _("{hot} marks the hot ones, which go into every answer once memory is on.", hot=HOT)
    else:
        legend = _("{hot} marks the hot ones, which go into every answer.", hot=HOT)
    lines = [f"**{amount(len(facts), 'fact')}.**" + (f" {legend}" if hot_ids else "")]
    for fact in shown:
        source = f"{_(CONFIRMED)}; " if fact.basis is Basis.CONFIRMED else ""
        mark = f"{HOT} " if fact.id in hot_ids else ""
        lines.append(f"{mark}{headline(fact)} ({source}{_traits(fact, call, rooms)})")
    lines += this.footer(f"/memories {kind}".strip())
    lines += pending if this.start == 0 else []
    buttons = await call.offer(*this.turners("memories_page", kind=kind), *await call.post_here(shown))
    return Reply("\n".join(lines), buttons, replaces=True)


@command(
    "history",
    Phrase("See how a fact has changed"),
    Option("what", Phrase("A fact's number, or some words")),
    actions=(fact_histories,),
)
async def history(call: Call) -> Reply:
    chains = await fact_histories(call, call.text, as_id(call.text))
    chains = chains[:MOST_HISTORIES] if call.text else chains
    if not chains:
        return Reply(
            _("I have no history of that.") if call.text else _("None of your facts has changed, expired or faded yet.")
        )
    text = "\n\n".join("\n".join(_version(fact, call) for fact in chain) for chain in chains)
    return Reply(text, await call.offer(*await call.post_here([fact for chain in chains for fact in chain])))


async def _one(call: Call, id_: int) -> Reply:
    opened = await open_record(call, id_)
    record, versions = opened.record, opened.versions
    rooms = await call.rooms([record])
    lines = [
        f"{tag(id_)} {escape(abridge_record(record, '', ATTACHMENT_TOKENS).whole_text)}",
        f"{provenance(record, call.viewer)}; {_traits(record, call, rooms)}",
    ]
    if isinstance(record, Fact):
        lines += _use_and_decay(record, call)
        lines += _evidence(call, opened.evidence)
        lines += [_("**History**"), *(_version(fact, call) for fact in versions)] if versions[1:] else []
    return Reply("\n".join(lines), await call.offer(*await call.post_here([record])))


def _traits(record: Record, call: Call, rooms: Mapping[str, Room]) -> str:
    traits = []
    if isinstance(record, Fact):
        traits += [_(record.kind.value)] if record.kind is not Kind.NOTE else []
        traits += [_("pinned for the room")] if record.pinned_for_room else [_("pinned")] if record.pinned else []
        traits += [_("until {date}", date=day(record.expires_at, call.viewer))] if record.expires_at else []
        traits += (
            [_("saved by {speaker}", speaker=excerpt(record.speaker) or _("someone"))]
            if record.audience.reach is Reach.NOTE
            else []
        )
    traits += [_("this project only")] if record.project and record.audience.reach is not Reach.NOTE else []
    return ", ".join([*traits, audience(record, rooms)])


def _use_and_decay(fact: Fact, call: Call) -> list[str]:
    if fact.owner != call.viewer.id:
        return []
    said = [
        ngettext(
            "Importance {importance} of 10, used {count:,} time.",
            "Importance {importance} of 10, used {count:,} times.",
            fact.uses,
            importance=fact.importance,
        )
    ]
    said += [_("It applies to: {applies_to}.", applies_to=excerpt(fact.applies_to))] if fact.applies_to else []
    said += [_("It is about {date}.", date=day(fact.valid_from, call.viewer))] if fact.valid_from else []
    if fact.state is State.MERGED and fact.successor:
        said.append(_("It was merged into {id}.", id=tag(fact.successor)))
    elif (end := lapse(fact)) and end[1] is State.DECAYED:
        said.append(_("Unless it is used, it fades on {date}.", date=day(end[0], call.viewer)))
    elif fact.state is State.ACTIVE and not end:
        said.append(_("It does not fade."))
    return [" ".join(said)]


def _evidence(call: Call, pieces: Sequence[Evidence]) -> Sequence[str]:
    lines = [
        f"• {quoted(piece.quote)} ({_(piece.type)}, {day(piece.at, call.viewer)}) {piece.link or ''}".rstrip()
        for piece in pieces[-MOST_EVIDENCE:]
    ]
    return [_("**Evidence** ({number})", number=len(pieces)), *lines] if lines else []


def _version(fact: Fact, call: Call) -> str:
    details = [_("by {speaker}", speaker=excerpt(fact.speaker))] if fact.is_note and fact.speaker else []
    start = day(fact.at, call.viewer)
    if fact.state is State.ACTIVE or fact.valid_until is None:
        details.append(_("since {start}", start=start))
        return _("Now: {memory} ({details})", memory=headline(fact), details=", ".join(details))
    end = day(fact.valid_until, call.viewer)
    details.append(_("{start} to {end}", start=start, end=end))
    details += {State.EXPIRED: [_("expired")], State.DECAYED: [_("faded")]}.get(fact.state, [])
    return _("Past: {memory} ({details})", memory=headline(fact), details=", ".join(details))
