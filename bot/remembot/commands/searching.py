"""`/recall`: the ranking that chat uses, laid open."""

from collections.abc import Mapping
from dataclasses import replace

from remembot.answering.notebook import KEYWORDS_ONLY
from remembot.channels import Option, Reply
from remembot.commands.call import Call, action, command
from remembot.state.buttons import Choice
from remembot.wording import entry, listing, tag
from remembot_memory.errors import Refused
from remembot_memory.people.person import Consent
from remembot_memory.recall.searching import Search
from remembot_memory.records import Fact, Kind, Record, RecordId, Skill, Summary, Turn
from remembot_memory.search.explain import explain
from remembot_memory.search.periods import parse_period
from remembot_memory.search.query import Period

SEARCHED = 20
SHOWN = 8
TYPES: dict[str, tuple[type[Record], ...]] = {"fact": (Fact,), "conversation": (Turn, Summary), "skill": (Skill,)}


@command(
    "recall",
    "Search your memories, and see why each one matches",
    Option("query", "What to look for", required=True),
    Option("when", "A period: yesterday, last week, May 2026"),
    Option("kind", "Only one kind of memory", choices=(*TYPES, *Kind)),
    Option("asof", "As things stood on a date"),
    for_anyone_known=True,
)
async def recall(call: Call) -> Reply:
    if not call.text and "when" in call.options:
        call = replace(call, text=f"what did I say {call.options['when']}")
    if not call.text:
        raise Refused(
            'Say what to look for, as in /recall my dentist. You can add when:"last week", kind:plan '
            "or asof:2026-01-31."
        )
    if call.viewer.person.consent is Consent.OFF:
        return Reply("I can't search just now. /memories still lists what I have.")
    found = await call.view.search(_search(call))
    hits = [hit for hit in found.hits if hit.relevant][:SHOWN]
    lines = [f"{rank}\\. {entry(hit.record, call.viewer)}\n↳ {explain(hit)}" for rank, hit in enumerate(hits, 1)]
    narrowed = listing([f"`{name}:`" for name in ("when", "kind", "asof") if name in call.options])
    lines = lines or [f"I found nothing. Try it without {narrowed}." if narrowed else "I know nothing about that."]
    lines += [] if found.by_meaning else [KEYWORDS_ONLY]
    choices = [numbers_choice({hit.id: hit.parts for hit in hits})] if hits else []
    return Reply("\n".join(lines), await call.offer(*choices, *await call.post_here([hit.record for hit in hits])))


def numbers_choice(scores: Mapping[RecordId, Mapping[str, float]]) -> Choice:
    return Choice("Show the numbers", "numbers", {"scores": [[id_, dict(parts)] for id_, parts in scores.items()]})


@action("numbers")
async def numbers(call: Call, scores: list[tuple[int, dict[str, float]]]) -> Reply:
    visible = await call.view.get([id_ for id_, _ in scores])
    lines = [f"{tag(id_)} {sum_of(parts)}" for id_, parts in scores if id_ in visible]
    return Reply("\n".join(["Each score is the sum of its parts.", *lines]) if lines else "Those memories are gone.")


def sum_of(parts: Mapping[str, float]) -> str:
    # The total is of the rounded parts, so that what is shown adds up to the last digit.
    rounded = sorted(((round(value, 2), name) for name, value in parts.items()), reverse=True)
    addends = " + ".join(f"{name} {value:.2f}" for value, name in rounded if value)
    return f"**{sum(value for value, _ in rounded):.2f}** = {addends or 0}"


def _search(call: Call) -> Search:
    search = Search(text=call.text, k=SEARCHED, period=_period(call, "when"))
    if as_of := _period(call, "asof"):
        search = replace(search, as_of=as_of.end or call.services.clock())
    if (kind := call.options.get("kind")) is None:
        return search
    return replace(search, types=TYPES[kind]) if kind in TYPES else replace(search, kind=Kind(kind))


def _period(call: Call, option: str) -> Period | None:
    if option not in call.options:
        return None
    if period := parse_period(call.options[option], now=call.services.clock(), zone=call.viewer.person.tzinfo):
        return period
    raise Refused(
        f'I can\'t read that date. Try {option}:yesterday, {option}:"last week", {option}:"May 2026" '
        f"or {option}:2026-05-08."
    )
