"""`/memories` and `/history`: listing facts, and showing one with its evidence and versions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from remembot.actions.facts import active_facts, fact_histories, hot_facts
from remembot.actions.recall import open_record, pending_messages
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, as_id, button, command, take_page
from remembot.texts.wording import (
    CONFIRMED,
    audience,
    count,
    day,
    escape,
    excerpt,
    headline,
    listing,
    provenance,
    still_reading,
    tag,
)
from remembot_memory.records.audience import Consent, is_recorded
from remembot_memory.records.decay import lapse
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import Basis, Evidence, Fact, Kind, Reach, Record, Room, State
from remembot_memory.text.attachments import abridge_record

HOT = "🔥"
MOST_EVIDENCE = 10
MOST_HISTORIES = 3
ATTACHMENT_TOKENS = 600
"""A whole file would take dozens of chat messages."""


@command(
    "memories",
    "See what I remember about you",
    Option("what", "A number for one memory, a kind, or: page 2"),
    actions=(active_facts, open_record, pending_messages),
)
async def memories(call: Call) -> Reply:
    if (id_ := as_id(call.text)) is not None:
        return await _one(call, id_)
    page, kind = take_page(call.text)
    if kind and kind.removesuffix("s") not in list(Kind) and kind not in list(Kind):
        raise Refused(
            f"Use /memories with a number, with “page 2”, or with a kind: {listing(list(Kind))}. To "
            "search, use /recall."
        )
    return replace(await memories_page(call, page, kind if kind in list(Kind) else kind[:-1]), replaces=False)


@button("memories_page")
async def memories_page(call: Call, page: int, kind: str) -> Reply:
    pending = still_reading(await pending_messages(call))
    hot = await hot_facts(call)
    hot_ids = [fact.id for fact in hot.facts]
    facts = [fact for fact in await active_facts(call) if kind in ("", fact.kind)]
    if not facts:
        learning = (
            "I learn them as we talk, or you can" if is_recorded(call.viewer, call.services.clock()) else "You can"
        )
        advice = pending or [f"{learning} tell me one with /remember."]
        return Reply(("\n" if pending else " ").join(["I have no facts of yours here yet.", *advice]), replaces=True)
    facts.sort(key=lambda fact: (hot_ids.index(fact.id) if fact.id in hot_ids else len(hot_ids), -fact.id))
    this = Page.nearest(page, len(facts))
    shown = facts[this.start : this.start + PAGE]
    rooms = await call.rooms(shown)
    once = " once memory is on" if call.viewer.person.consent is Consent.OFF else ""
    legend = f" {HOT} marks the hot ones, which go into every answer{once}." if hot_ids else ""
    lines = [f"**{count(len(facts), 'fact')}.**{legend}"]
    for fact in shown:
        source = f"{CONFIRMED}; " if fact.basis is Basis.CONFIRMED else ""
        mark = f"{HOT} " if fact.id in hot_ids else ""
        lines.append(f"{mark}{headline(fact)} ({source}{_traits(fact, call, rooms)})")
    lines += this.footer(f"/memories {kind}".strip())
    lines += pending if this.start == 0 else []
    buttons = await call.offer(*this.turners("memories_page", kind=kind), *await call.post_here(shown))
    return Reply("\n".join(lines), buttons, replaces=True)


@command(
    "history", "See how a fact has changed", Option("what", "A fact's number, or some words"), actions=(fact_histories,)
)
async def history(call: Call) -> Reply:
    chains = await fact_histories(call, call.text, as_id(call.text))
    chains = chains[:MOST_HISTORIES] if call.text else chains
    if not chains:
        return Reply(
            "I have no history of that." if call.text else "None of your facts has changed, expired or faded yet."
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
        lines += ["**History**", *(_version(fact, call) for fact in versions)] if versions[1:] else []
    return Reply("\n".join(lines), await call.offer(*await call.post_here([record])))


def _traits(record: Record, call: Call, rooms: Mapping[str, Room]) -> str:
    traits = []
    if isinstance(record, Fact):
        traits += [record.kind.value] if record.kind is not Kind.NOTE else []
        traits += ["pinned for the room"] if record.pinned_for_room else ["pinned"] if record.pinned else []
        traits += [f"until {day(record.expires_at, call.viewer)}"] if record.expires_at else []
        traits += [f"saved by {excerpt(record.speaker) or 'someone'}"] if record.audience.reach is Reach.NOTE else []
    traits += ["this project only"] if record.project and record.audience.reach is not Reach.NOTE else []
    return ", ".join([*traits, audience(record, rooms)])


def _use_and_decay(fact: Fact, call: Call) -> list[str]:
    if fact.owner != call.viewer.id:
        return []
    said = [f"Importance {fact.importance} of 10, used {count(fact.uses, 'time')}."]
    said += [f"It applies to: {excerpt(fact.applies_to)}."] if fact.applies_to else []
    said += [f"It is about {day(fact.valid_from, call.viewer)}."] if fact.valid_from else []
    if fact.state is State.MERGED and fact.successor:
        said.append(f"It was merged into {tag(fact.successor)}.")
    elif (end := lapse(fact)) and end[1] is State.DECAYED:
        said.append(f"Unless it is used, it fades on {day(end[0], call.viewer)}.")
    elif fact.state is State.ACTIVE and not end:
        said.append("It does not fade.")
    return [" ".join(said)]


def _evidence(call: Call, pieces: Sequence[Evidence]) -> Sequence[str]:
    lines = [
        f"• “{excerpt(piece.quote)}” ({piece.type}, {day(piece.at, call.viewer)}) {piece.link or ''}".rstrip()
        for piece in pieces[-MOST_EVIDENCE:]
    ]
    return [f"**Evidence** ({len(pieces)})", *lines] if lines else []


def _version(fact: Fact, call: Call) -> str:
    by = f"by {excerpt(fact.speaker)}, " if fact.is_note and fact.speaker else ""
    if fact.state is State.ACTIVE or fact.valid_until is None:
        return f"Now: {headline(fact)} ({by}since {day(fact.at, call.viewer)})"
    how = {State.EXPIRED: ", expired", State.DECAYED: ", faded"}.get(fact.state, "")
    return f"Past: {headline(fact)} ({by}{day(fact.at, call.viewer)} to {day(fact.valid_until, call.viewer)}{how})"
