"""Reading and searching memory, and seeing what an answer was given."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from remembot.actions.action import Caller, Who, action
from remembot.actions.rooms import room_settings
from remembot.models.messages import count_request_tokens
from remembot.prompt.documents import as_items
from remembot.prompt.gather import gather, tools_fit
from remembot.prompt.question import Question
from remembot_memory.records.documents import Passage
from remembot_memory.records.errors import Refused, StorageError, not_found
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Hit, Listing, Pending, Search, SearchResult
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.records.types import Evidence, Fact, Record, RecordId, Role, Room, State, Turn
from remembot_memory.text.terms import spellings, terms
from remembot_memory.view import explain

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class OpenedRecord:
    """A record and, for a fact, all its versions and the words that it was learned from."""

    record: Record
    versions: Sequence[Fact] = ()
    evidence: Sequence[Evidence] = ()


@dataclass(frozen=True, slots=True)
class PromptContents:
    """What a model was given, or would be given, to answer one message."""

    asked: str
    trace: Trace
    readable: Mapping[RecordId, Record]
    """Those of the trace's records that the caller may still see."""
    attachments: Sequence[Turn]
    passages: Mapping[int, Passage]
    """Those of the trace's passages that are still used here."""


def why_it_matched(item: TraceItem, record: Record, asked: str) -> str:
    # A trace keeps no words, so the matched ones are found again.
    held = set(terms(record.whole_text))
    words = tuple(dict.fromkeys(word for term, word in spellings(asked).items() if term in held))
    return explain(Hit(record, item.parts, words, relevant=item.use is not Use.TOO_WEAK))


@action(Who.ANYONE_KNOWN, for_agents=True)
async def get_records(caller: Caller, ids: Collection[int]) -> dict[RecordId, Record]:
    """Those of these records that the caller may see."""
    return await caller.view.get(ids)


@action(Who.ANYONE_KNOWN, for_agents=True)
async def get_record(caller: Caller, id_: int) -> Record:
    if (record := (await caller.view.get([id_])).get(RecordId(id_))) is None:
        raise not_found(id_)
    return record


@action(Who.ANYONE_KNOWN, for_agents=True)
async def open_record(caller: Caller, id_: int) -> OpenedRecord:
    record = await get_record(caller, id_)
    if not isinstance(record, Fact):
        return OpenedRecord(record)
    versions = await caller.view.facts.history(id_)
    if record.state is not State.MERGED and not versions:
        raise not_found(id_)  # Its successor cannot be heard here, and alone it would pass for the truth.
    return OpenedRecord(record, versions, await caller.view.facts.evidence(id_))


@action(Who.ANYONE_KNOWN, for_agents=True)
async def list_records(caller: Caller, listing: Listing, *, skip: int, limit: int) -> tuple[list[Record], int]:
    """One page of records, and how many there are in all."""
    return await caller.web_view.browsing.listed(listing, skip=skip, limit=limit)


@action(Who.ANYONE_KNOWN, for_agents=True)
async def pending_messages(caller: Caller) -> Pending:
    """Start learning from what the caller has just said, and return what is not learned yet.

    With no model the learning is done when this returns, so call it before reading facts. It never waits for a model.
    """
    try:
        pending = await caller.view.log.start_learning()
        if not pending.total:
            return pending
        await caller.services.learn_without_model(pending.conversations)
    except StorageError as error:  # Memory can still be read when the disk is full.
        log.warning("Learning was not started. %s", error)
    return await caller.view.log.pending()


@action(Who.ANYONE_KNOWN, for_agents=True)
async def search_memory(caller: Caller, search: Search) -> SearchResult:
    return await caller.view.search(search)


@action(Who.ANYONE_KNOWN, for_agents=True)
async def rooms_of(caller: Caller, records: Iterable[Record]) -> dict[str, Room]:
    """The rooms that these records were said in."""
    ids = {record.audience.room for record in records if record.audience.room}
    return await caller.services.rooms.get(list(ids)) if ids else {}


@action(Who.ANYONE_KNOWN)
async def heard_here(caller: Caller, ids: Sequence[int]) -> list[int]:
    """Those of these records that everyone in the caller's place may hear."""
    audible = await caller.aloud.get(ids)
    return [id_ for id_ in ids if id_ in audible]


@action(refusal=Phrase("I may no longer talk in that room."))
async def records_to_post(caller: Caller, ids: Sequence[int]) -> list[Record]:
    """Read these records again as the room may hear them now, in the order given."""
    audible = await caller.aloud.get(ids)
    listed = {fact.id for fact in await caller.aloud.facts.listed()}
    shown = [record for id_, record in audible.items() if record.state is not State.SUPERSEDED or id_ in listed]
    if not shown:
        raise Refused(Phrase("None of that can be shown in the room any more."))
    return sorted(shown, key=lambda record: ids.index(record.id))


@action()
async def last_prompt(caller: Caller) -> PromptContents | None:
    """What the latest answer to the caller here was given."""
    await caller.services.unsaved_turns.catch_up()
    traced = [await caller.view.log.last_trace(), caller.services.unsaved_turns.last_trace(caller.viewer)]
    if (last := max(filter(None, traced), key=lambda pair: pair[0].at, default=None)) is None:
        return None
    asked, trace = last
    return await _contents(caller, asked.text, trace)


@action(Who.ANYONE_KNOWN)
async def past_prompt(caller: Caller, id_: int) -> PromptContents | None:
    """What an earlier answer was given. `id_` is the answer or its question."""
    turn = await get_record(caller, id_)
    traced = await caller.web_view.browsing.trace_of(turn) if isinstance(turn, Turn) else None
    return await _contents(caller, traced[0].text, traced[1]) if traced else None


@action()
async def next_prompt(caller: Caller, message: str) -> PromptContents:
    """What an answer to this message would be given. No model is asked."""
    services, viewer = caller.services, await caller.aloud.viewer()
    question = Question(origin=caller.origin, viewer=viewer, text=message, settings=await room_settings(caller))
    work = question.mode
    tools = services.tools(work, question.may_recall, caller.origin.room is not None)
    tools = tools if tools_fit(services, question, work, tools) else ()
    gathered = await gather(services, question, work, tools)
    budget = services.router.prompt_budget(work, question.model)
    tokens, items = count_request_tokens(gathered.prompt.messages(), tools), tuple(gathered.prompt.items)
    trace = Trace(items=items, model=None, tokens=tokens, budget=budget, by_meaning=gathered.by_meaning)
    trace = replace(trace, passages=as_items(gathered.passages))
    return await _contents(caller, message, trace)


async def _contents(caller: Caller, asked: str, trace: Trace) -> PromptContents:
    readable = await caller.view.get([item.id for item in trace.items])
    known = readable | {each.turn.id: each.turn for each in caller.services.unsaved_turns.window(caller.viewer)}
    talk = (known.get(item.id) for item in trace.items if item.use is Use.CONVERSATION)
    attachments = [turn for turn in talk if isinstance(turn, Turn) and turn.role is Role.ATTACHMENT]
    passages = await caller.services.documents.passages(caller.origin.room, [item.id for item in trace.passages])
    return PromptContents(asked, trace, readable, attachments, passages)
