"""A search on a viewer's behalf: what they may hear is settled first, and only that is ranked."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from remembot_memory.audience import Viewer, may_hear
from remembot_memory.engine import Engine
from remembot_memory.intake import storable
from remembot_memory.protocols import Vectors
from remembot_memory.recall.dossier import SEARCHABLE, Dossier, on_thread
from remembot_memory.recall.precedence import precedence
from remembot_memory.records import Fact, Kind, Record, RecordId, Role, State
from remembot_memory.redaction import redact
from remembot_memory.search.query import Hit, Period, Scope, Shelf
from remembot_memory.search.question import Question, read_question
from remembot_memory.search.vectors import pack, passage
from remembot_memory.standpoint import Standpoint

FRESH_FACTS = 16
"""How many just-saved facts a search embeds by itself, rather than miss them while their job waits."""
ROWS_WORTH_A_THREAD = 20_000
"""A smaller index is searched in a few milliseconds, and a thread would only compete for the interpreter."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    text: str
    k: int = 10
    types: tuple[type[Record], ...] = (Record,)
    kind: Kind | None = None
    period: Period | None = None
    as_of: datetime | None = None
    past: bool = False
    """Include facts that no longer hold, even if the question does not ask about the past."""
    earlier: Sequence[str] = ()
    """The conversation so far, which a follow-up question is read with."""
    skip: Collection[RecordId] = ()


@dataclass(frozen=True, slots=True)
class Findings:
    hits: list[Hit]
    by_meaning: bool
    """False when there was no embedder, and only keywords were searched."""
    taking_stock: bool = False
    """The question asks where things stand."""
    about_the_bot: bool = False
    """It asks what the bot said."""


async def find(engine: Engine, viewer: Viewer | Standpoint, search: Search) -> Findings:
    text = redact(storable(search.text)).text.strip()
    if not text or search.k < 1:
        return Findings([], engine.meaning.embedder is not None)
    reading = partial(read_question, text, now=engine.clock(), earlier=search.earlier)
    question = reading(zone=UTC)
    # The vector does not depend on who asks, and takes about as long as looking them up.
    embedding = asyncio.create_task(engine.meaning.of([question.text]))
    try:
        viewer = viewer if isinstance(viewer, Viewer) else await viewer.viewer()
        vectors = await embedding
    finally:
        embedding.cancel()
    if viewer.person.zone:
        question = reading(zone=viewer.person.tzinfo)
    async with engine.catalog.open(viewer, searchable=True) as dossier:
        if vectors is not None:
            await _embed_fresh_facts(engine, dossier)
        ranking = partial(_rank, dossier, viewer, search, question, None if vectors is None else vectors[0])
        hits = ranking() if len(dossier.index or ()) < ROWS_WORTH_A_THREAD else await on_thread(ranking)
    return Findings(hits, vectors is not None, question.taking_stock, question.said_by is Role.BOT)


async def _embed_fresh_facts(engine: Engine, dossier: Dossier) -> None:
    for fact in list(dossier.unembedded.values())[-FRESH_FACTS:]:
        if (vectors := await engine.meaning.of([passage(fact, None)])) is None:
            return
        dossier.absorb([(fact, pack(vectors[0]))], engine.clock())


def _rank(dossier: Dossier, viewer: Viewer, search: Search, question: Question, vector: Vectors | None) -> list[Hit]:
    assert dossier.index is not None
    order = precedence(viewer, dossier.facts)
    states = SEARCHABLE if search.past or search.as_of or question.about_past else {State.ACTIVE}
    types = (Fact,) if search.kind else search.types

    def admits(shelf: Shelf) -> bool:
        return shelf.state in states and issubclass(shelf.type, types) and may_hear(viewer, shelf)

    hidden = order.hidden.union(search.skip)
    if search.kind or search.as_of:
        hidden |= {fact.id for fact in dossier.facts.values() if not _wanted(fact, search)}
    period = search.period or (Period(end=search.as_of) if search.as_of else None)
    hits = dossier.index.search(question, vector, Scope(admits, hidden, period), search.k)
    if not (order.outdated or order.outdated_unseen or order.expired):
        return hits
    return [replace(hit, record=record) for hit in hits if (record := order.judge(hit.record))]


def _wanted(fact: Fact, search: Search) -> bool:
    ended = search.as_of and fact.valid_until and fact.valid_until <= search.as_of
    return search.kind in (None, fact.kind) and not ended
