"""`/recall`, `/why` and `/context`: what matches a question, and what an answer was given."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from remembot.actions.recall import (
    PromptContents,
    get_records,
    last_prompt,
    next_prompt,
    pending_messages,
    search_memory,
    why_it_matched,
)
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.prompt.documents import source_of
from remembot.prompt.notebook import KEYWORDS_ONLY
from remembot.state.buttons import Choice
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import entry, escape, excerpt, still_reading, tag
from remembot.times.glossary import read_period, with_english_dates
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period, Search
from remembot_memory.records.trace import MISSED, TraceItem, Use
from remembot_memory.records.types import Fact, Kind, Record, RecordId, Skill, Summary, Turn
from remembot_memory.view import explain

SEARCHED = 20
SHOWN = 8
TYPES: dict[str, tuple[type[Record], ...]] = {"fact": (Fact,), "conversation": (Turn, Summary), "skill": (Skill,)}
HEADINGS = {
    Use.INSTRUCTION: Phrase("Your standing instructions"),
    Use.HOT: Phrase("Hot, so in every answer"),
    Use.RECALLED: Phrase("Recalled for this message"),
    Use.BACKGROUND: Phrase("Brought along as history"),
    Use.LOOKED_UP: Phrase("Looked up by the model"),
    Use.NO_ROOM: Phrase("Just missed, for lack of room"),
    Use.TOO_WEAK: Phrase("Just missed, as too weak a match"),
}
ATTACHED = Phrase("**Attached** (of a long file, some passages; of an earlier picture, only its description)")


@command(
    "recall",
    Phrase("Search your memories, and see why each one matches"),
    Option("query", Phrase("What to look for"), required=True),
    Option("when", Phrase("A period: yesterday, last week, May 2026")),
    Option("kind", Phrase("Only one kind of memory"), choices=(*TYPES, *Kind)),
    Option("asof", Phrase("As things stood on a date")),
    actions=(pending_messages, search_memory),
)
async def recall(call: Call) -> Reply:
    if not call.text and "when" in call.options:
        call = replace(call, text=f"what did I say {call.options['when']}")
    if not call.text:
        raise Refused(
            Phrase(
                'Say what to look for, as in /recall my dentist. You can add when:"last week", kind:plan or '
                "asof:2026-01-31."
            )
        )
    if call.viewer.person.consent is Consent.OFF:
        return Reply(_("I can't search just now. /memories still lists what I have."))
    search = await asyncio.to_thread(_search, call)
    pending = await pending_messages(call)
    found = await search_memory(call, search)
    hits = [hit for hit in found.hits if hit.relevant][:SHOWN]
    lines = [f"{rank}\\. {entry(hit.record, call.viewer)}\n↳ {_(explain(hit))}" for rank, hit in enumerate(hits, 1)]
    narrowed = listing([f"`{name}:`" for name in ("when", "kind", "asof") if name in call.options])
    lines = lines or [
        _("I found nothing. Try it without {narrowed}.", narrowed=narrowed)
        if narrowed
        else _("I know nothing about that.")
    ]
    lines += [] if found.by_meaning else [_(KEYWORDS_ONLY)]
    lines += still_reading(pending)
    choices = [numbers_choice({hit.id: hit.parts for hit in hits})] if hits else []
    return Reply("\n".join(lines), await call.offer(*choices, *await call.post_here([hit.record for hit in hits])))


def numbers_choice(scores: Mapping[RecordId, Mapping[str, float]]) -> Choice:
    return Choice(_("Show the numbers"), "numbers", {"scores": [[id_, dict(parts)] for id_, parts in scores.items()]})


@button("numbers")
async def numbers(call: Call, scores: list[tuple[int, dict[str, float]]]) -> Reply:
    visible = await get_records(call, [id_ for id_, _ in scores])
    lines = [f"{tag(id_)} {sum_of(parts)}" for id_, parts in scores if id_ in visible]
    return Reply(
        "\n".join([_("Each score is the sum of its parts."), *lines]) if lines else _("Those memories are gone.")
    )


def sum_of(parts: Mapping[str, float]) -> str:
    # The total is of the rounded parts, so that what is shown adds up to the last digit.
    rounded = sorted(((round(value, 2), name) for name, value in parts.items()), reverse=True)
    addends = " + ".join(f"{_(name)} {value:.2f}" for value, name in rounded if value)
    return f"**{sum(value for value, _ in rounded):.2f}** = {addends or 0}"


def _search(call: Call) -> Search:
    search = Search(text=call.text, k=SEARCHED, period=_period(call, "when"), in_english=with_english_dates(call.text))
    if as_of := _period(call, "asof"):
        search = replace(search, as_of=as_of.end or call.services.clock())
    if (kind := call.options.get("kind")) is None:
        return search
    return replace(search, types=TYPES[kind]) if kind in TYPES else replace(search, kind=Kind(kind))


def _period(call: Call, option: str) -> Period | None:
    if option not in call.options:
        return None
    if period := read_period(call.options[option], now=call.services.clock(), zone=call.viewer.person.tzinfo):
        return period
    raise Refused(
        Phrase(
            'I can\'t read that date. Try {option}:yesterday, {option}:"last week", {option}:"May 2026" or '
            "{option}:2026-05-08.",
            option=option,
        )
    )


@command(
    "why",
    Phrase("See what my last answer was given, and why"),
    Option("what", Phrase("Add the numbers"), choices=("numbers",)),
    actions=(last_prompt,),
)
async def why(call: Call) -> Reply:
    if (prompt := await last_prompt(call)) is None:
        return Reply(_("I have no answer to explain here. Ask me something, then send /why."))
    trace = prompt.trace
    size = (
        _(
            "{model} read about {tokens:,} tokens, of the {budget:,} it has room for.",
            model=escape(trace.model),
            tokens=trace.tokens,
            budget=trace.budget,
        )
        if trace.model
        else _("No model answered: I quoted from my notebook.")
    )
    return await _describe_prompt(
        call, prompt, _("**For “{asked}”:** {size}", asked=excerpt(prompt.asked, 80), size=size)
    )


@command(
    "context",
    Phrase("Preview what my next answer would be given"),
    Option("message", Phrase("A message to try it with")),
    actions=(next_prompt,),
)
async def context(call: Call) -> Reply:
    prompt = await next_prompt(call, call.text)
    hint = "" if call.text else " " + _("Add a message after /context to see what it would recall.")
    size = _(
        "**The next prompt:** about {tokens:,} of {budget:,} tokens.",
        tokens=prompt.trace.tokens,
        budget=prompt.trace.budget,
    )
    return await _describe_prompt(call, prompt, size + hint)


async def _describe_prompt(call: Call, prompt: PromptContents, opening: str) -> Reply:
    trace, visible, asked = prompt.trace, prompt.readable, prompt.asked
    lines = [opening]
    for use, heading in HEADINGS.items():
        if items := [item for item in trace.items if item.use is use and item.id in visible]:
            lines += [f"**{_(heading)}**", *(_explained(call, item, visible, asked) for item in items)]
    if passages := [(item, prompt.passages[item.id]) for item in trace.passages if item.id in prompt.passages]:
        lines += [_("**From this room's documents**")]
        lines += [f"• {source_of(passage)}\n↳ {_reason(call, item, passage, asked)}" for item, passage in passages]
    if removed := len(trace.passages) - len(passages):
        lines.append(
            ngettext(
                "It was also given {count:,} passage that the documents no longer have.",
                "It was also given {count:,} passages that the documents no longer have.",
                removed,
            )
        )
    if attached := prompt.attachments:
        lines += [_(ATTACHED), *(f"• {excerpt(turn.text)}" for turn in attached)]
    if talk := sum(item.use is Use.CONVERSATION for item in trace.items) - len(attached):
        lines.append(
            ngettext(
                "**This conversation:** {count:,} earlier message.",
                "**This conversation:** {count:,} earlier messages.",
                talk,
            )
        )
    if gone := sum(i.id not in visible and i.use not in (*MISSED, Use.CONVERSATION) for i in trace.items):
        lines.append(_("It was also given {gone} that I have since forgotten, or may not show here.", gone=gone))
    lines += [_("No memories.")] if len(lines) == 1 else []
    lines += [] if trace.by_meaning else [_(KEYWORDS_ONLY)]
    scores = {item.id: item.parts for item in trace.items if item.parts and item.id in visible}
    return Reply("\n".join(lines), await call.offer(*([numbers_choice(scores)] if scores else [])))


def _explained(call: Call, item: TraceItem, visible: Mapping[RecordId, Record], asked: str) -> str:
    record = visible[item.id]
    if not item.parts:
        return entry(record, call.viewer)
    return f"{entry(record, call.viewer)}\n↳ {_reason(call, item, record, asked)}"


def _reason(call: Call, item: TraceItem, record: Record, asked: str) -> str:
    numbers = f"; {sum_of(item.parts)}" if call.text == "numbers" else ""
    return _(why_it_matched(item, record, asked)) + numbers
