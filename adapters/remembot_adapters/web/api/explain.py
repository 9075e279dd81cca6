"""The routes for search, what an answer was given, the hot cache, the ledger and the graph."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from remembot.actions.facts import hot_facts
from remembot.actions.forgetting import read_ledger, whereabouts
from remembot.actions.graph import page_of_graph
from remembot.actions.recall import past_prompt, pending_messages, search_memory, why_it_matched
from remembot.texts.language import _
from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import (
    LARGEST_NUMBER,
    LONGEST_QUERY,
    AskingInProject,
    Contains,
    Limit,
    Number,
    Offset,
)
from remembot_adapters.web.api.present import Presenter
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.ledger import Entry, Reason
from remembot_memory.records.queries import Search
from remembot_memory.records.trace import MISSED, Use
from remembot_memory.records.types import Fact, PersonId, Record, Reminder, Skill, State, Summary, Turn
from remembot_memory.text.tokens import count_tokens
from remembot_memory.view import explain

SEARCHED: dict[str | None, tuple[type[Record], ...]] = {
    None: (Record,),
    "fact": (Fact,),
    "conversation": (Turn, Summary),
    "skill": (Skill,),
}
UNDONE_BY_RESTORING = (Reason.FORGOTTEN, Reason.UNDONE)

router = APIRouter(tags=["Recall"])


@router.get("/search")
async def search(
    caller: AskingInProject,
    q: Annotated[
        str, Query(max_length=LONGEST_QUERY, description="A question, or some words.", examples=["what can I not eat"])
    ],
    type: Literal["fact", "conversation", "skill"] | None = None,
    past: Annotated[bool, Query(description="Include facts that no longer hold.")] = False,
    limit: Limit = 10,
) -> schemas.Findings:
    """The ranking that chat uses, best first, with each score's parts. Searching does not count as using a fact."""
    if caller.viewer.person.consent is Consent.OFF:
        raise Refused(_("Your memory is off, so I recall nothing. Send /memory on to turn it back on."))
    pending = await pending_messages(caller)
    found = await search_memory(caller, Search(text=q, k=limit, types=SEARCHED[type], past=past))
    presenter = await Presenter.of(caller, (hit.record for hit in found.hits))
    hits = [
        schemas.Hit(
            memory=presenter.memory(hit.record),
            score=hit.score,
            parts=dict(hit.parts),
            relevant=hit.relevant,
            why=_(explain(hit)),
        )
        for hit in found.hits
    ]
    return schemas.Findings(items=hits, by_meaning=found.by_meaning, pending=pending.total)


@router.get("/memories/{id}/why")
async def explain_answer(caller: AskingInProject, id: Number) -> schemas.Prompt:
    """What an answer was given, as `/why` shows it. The id is that of the answer, or of its question."""
    if (prompt := await past_prompt(caller, id)) is None:
        raise NotFound(f"I have no record of what was recalled for #{id}.")
    trace, readable = prompt.trace, prompt.readable
    presenter = await Presenter.of(caller, readable.values())
    memories = [item for item in trace.items if item.use is not Use.CONVERSATION]
    return schemas.Prompt(
        asked=prompt.asked,
        model=trace.model,
        tokens=trace.tokens,
        items=[
            schemas.Given(
                memory=presenter.memory(readable[item.id]),
                use=item.use,
                parts=dict(item.parts),
                why=_(why_it_matched(item, readable[item.id], prompt.asked)) if item.parts else None,
            )
            for item in memories
            if item.id in readable
        ],
        messages=len(trace.items) - len(memories),
        gone=sum(item.id not in readable and item.use not in MISSED for item in memories) + len(trace.passages),
    )


@router.get("/hot")
async def get_hot_cache(caller: AskingInProject) -> schemas.HotCache:
    """The facts that go into every private answer, and how much of the token budget they fill."""
    await pending_messages(caller)
    hot = await hot_facts(caller)
    presenter = await Presenter.of(caller, hot.facts)
    items = [schemas.HotFact(memory=presenter.memory(f), tokens=count_tokens(hot.lines[f] + "\n")) for f in hot.facts]
    budget = caller.services.settings.hot_cache_tokens
    return schemas.HotCache(items=items, tokens=hot.tokens, budget=budget, overflow=hot.overflow)


@router.get("/ledger")
async def get_ledger(
    caller: AskingInProject, reason: Reason | None = None, offset: Offset = 0, limit: Limit = 50
) -> schemas.Page[schemas.LedgerEntry]:
    """What left your memory or came back, newest first."""
    page = await read_ledger(caller, reason, skip=offset, limit=limit)
    entries, readable, me = page.entries, page.readable, caller.viewer.id
    placed = await whereabouts(caller, [each.record for each in entries if each.record and each.type != "entity"])
    items, seen = [], set()
    for entry in entries:
        id_ = None if entry.type == "entity" else entry.record
        record = readable.get(id_) if id_ else None
        state, project = placed.get(id_, (None, None)) if id_ else (None, None)
        undoable = state is State.FORGOTTEN and entry.reason in UNDONE_BY_RESTORING and entry.actor == me
        stands = record is not None and record.state.value == entry.reason.value and not isinstance(record, Reminder)
        items.append(_entry(entry, record, me, project, restorable=(undoable or stands) and id_ not in seen))
        seen.add(id_)
    return schemas.Page(items=items, total=page.total)


@router.get("/graph")
async def get_graph(
    caller: AskingInProject,
    contains: Contains = "",
    around: Annotated[
        int | None, Query(ge=1, le=LARGEST_NUMBER, description="Put this thing and its neighbours first.")
    ] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> schemas.Graph:
    """The people, places and things that your facts name. `/memories?entity=` lists the facts about one."""
    await pending_messages(caller)
    page = await page_of_graph(caller, contains=contains, around=around, skip=offset, limit=limit)
    return schemas.Graph(
        entities=[schemas.Entity.model_validate(node, from_attributes=True) for node in page.nodes],
        edges=[schemas.Edge(source=source, target=target, facts=count) for source, target, count in page.edges],
        total=page.total,
    )


def _outcome(entry: Entry, record: Record | None) -> Literal["sent", "done", "undelivered"] | None:
    if entry.reason is not Reason.EXPIRED or not isinstance(record, Reminder):
        return None
    return "done" if entry.actor else "sent" if record.sent_at else "undelivered"


def _entry(
    entry: Entry, record: Record | None, me: PersonId, project: int | None, *, restorable: bool
) -> schemas.LedgerEntry:
    return schemas.LedgerEntry(
        at=entry.at,
        reason=entry.reason,
        by="automatic" if entry.actor is None else "you" if entry.actor == me else "someone_else",
        type=entry.type,
        memory=None if entry.type == "entity" else entry.record,
        text=record.text if record else None,
        successor=entry.other if entry.type in ("fact", "skill", "instruction") else None,
        amount=entry.amount,
        followers=entry.followers,
        restorable=restorable,
        project=project,
        outcome=_outcome(entry, record),
    )
