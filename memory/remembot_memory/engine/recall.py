"""Searching memory for a viewer. Records are filtered by audience first, and only then ranked."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import Any, TypeVar

from remembot_memory.engine.engine import Engine
from remembot_memory.engine.index_cache import SEARCHABLE, PersonIndex, on_thread
from remembot_memory.engine.precedence import Precedence
from remembot_memory.engine.scope import Scope
from remembot_memory.records.audience import Viewer, is_recorded, may_hear
from remembot_memory.records.protocols import Vectors
from remembot_memory.records.queries import Hit, Period, RecordGroup, Search, SearchFilter, SearchResult
from remembot_memory.records.types import Fact, Role, State, Summary, Turn
from remembot_memory.search.question import Question, read_question
from remembot_memory.search.table import Entry
from remembot_memory.search.vectors import pack, passage, unit, unpack
from remembot_memory.search.weights import OUTDATED_WEIGHT
from remembot_memory.text.intake import storable
from remembot_memory.text.redaction import redact

T = TypeVar("T")
FRESH_FACTS = 16
"""How many just-saved facts a search embeds itself, so as not to miss them while their job waits."""
ROWS_WORTH_A_THREAD = 20_000
"""A smaller index is searched in a few milliseconds, and a thread would only compete for the interpreter."""


async def find(engine: Engine, viewer: Viewer | Scope, search: Search, stored: bytes | None = None) -> SearchResult:
    """Search the records that a viewer may hear, and return the best hits. `stored` is the text's packed vector."""
    text = redact(storable(search.text)).text.strip()
    if not text or search.k < 1:
        return SearchResult([], engine.embedder.inner is not None)
    scope = viewer if isinstance(viewer, Scope) else None
    reading = partial(read_question, text, now=engine.clock(), earlier=search.earlier, in_english=search.in_english)
    question = reading(zone=UTC)
    embedding = asyncio.create_task(_vectors_of(engine, question.text, stored))
    try:
        # The words are compared while a quick embedder works. For any other, the index would stay locked too long.
        await (asyncio.sleep(0) if engine.embedder.answers_at_once else embedding)
        viewer = viewer if isinstance(viewer, Viewer) else await viewer.viewer()
        if viewer.person.zone:
            question = reading(zone=viewer.person.tzinfo)
        async with engine.index_cache.open(viewer, searchable=True) as person_index:
            if scope and viewer.held and person_index.version > viewer.version:
                viewer = await scope.viewer()  # A reply that was stored meanwhile may be one to withhold.
            hits = await _search(engine, person_index, viewer, search, question, embedding)
    finally:
        embedding.cancel()
    by_meaning, about_the_bot = embedding.result() is not None, question.said_by is Role.BOT
    return SearchResult(hits, by_meaning, question.asks_for_status, about_the_bot, question.plans_asked_for)


async def _search(
    engine: Engine,
    person_index: PersonIndex,
    viewer: Viewer,
    search: Search,
    question: Question,
    embedding: Awaitable[Vectors | None],
) -> list[Hit]:
    if person_index.unembedded and await embedding is not None:
        await _embed_fresh_facts(engine, person_index)
    index, order = person_index.index, person_index.precedence(viewer)
    assert index is not None
    run = _here if len(index) < ROWS_WORTH_A_THREAD else on_thread
    past = bool(search.past or search.as_of or question.about_past)
    match = await run(index.match_words, question, _filter(person_index, order, viewer, search, question, past=past))
    hits: list[Hit] = await run(partial(index.search, wide=search.wide), match, await embedding, search.k)
    if not (order.outdated.ids or order.outdated_unseen.ids or order.expired.ids):
        return hits
    judged = [found for hit in hits if (found := _judged(hit, order, past=past))]
    return sorted(judged, key=lambda hit: -hit.score)


async def _here(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


async def _vectors_of(engine: Engine, text: str, stored: bytes | None) -> Vectors | None:
    if stored and engine.embedder.calibration:
        return unit(unpack([stored]).astype("float32"))
    return await engine.embedder.of([text])


async def _embed_fresh_facts(engine: Engine, person_index: PersonIndex) -> None:
    for fact in list(person_index.unembedded.values())[-FRESH_FACTS:]:
        if (vectors := await engine.embedder.of([passage(fact, None)])) is None:
            return
        person_index.update([Entry.of(fact, pack(vectors[0]))], engine.clock())


def _filter(
    person_index: PersonIndex, order: Precedence, viewer: Viewer, search: Search, question: Question, *, past: bool
) -> SearchFilter:
    states = SEARCHABLE if past else {State.ACTIVE}
    types = (Fact,) if search.kind else search.types

    def wants(group: RecordGroup) -> bool:
        return group.state in states and issubclass(group.type, types)

    def leads_to_hits(group: RecordGroup) -> bool:
        replaced = group.type is Fact and group.state is State.SUPERSEDED
        return issubclass(Turn, types) and (replaced or (group.type in (Fact, Summary) and group.state in states))

    def admits(group: RecordGroup) -> bool:
        return (wants(group) or leads_to_hits(group)) and may_hear(viewer, group)

    hidden = order.hidden.union(search.skip)
    if is_recorded(viewer, question.now):  # What was set off the record must not reach a reply that is stored.
        hidden |= person_index.fleeting
    if search.kind or search.as_of:
        hidden |= {fact.id for fact in person_index.facts.values() if not _wanted(fact, search)}
    period = search.period or (Period(end=search.as_of) if search.as_of else None)
    return SearchFilter(admits, hidden, period, wants)


def _judged(hit: Hit, order: Precedence, *, past: bool) -> Hit | None:
    """Mark a hit that states an old fact, or return None to hide it. No other hit may bring such a turn along."""
    if (record := order.judge(hit.record)) is None:
        return None
    if record is not hit.record:
        loss = {} if past else {"recency": hit.parts.get("recency", 0) + OUTDATED_WEIGHT}
        return replace(hit, record=record, parts={**hit.parts, **loss}, burst=(), question=None)
    if any(order.judge(turn) is not turn for turn in hit.thought if turn is not record):
        return replace(hit, burst=(), question=None)
    return hit


def _wanted(fact: Fact, search: Search) -> bool:
    ended = search.as_of and fact.valid_until and fact.valid_until <= search.as_of
    return search.kind in (None, fact.kind) and not ended
