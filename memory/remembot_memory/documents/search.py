"""Searching the documents that a room uses, from cached indexes, and the job that gives passages their vectors."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, zip_longest

from cachetools import LRUCache
from sqlalchemy import ColumnElement, bindparam, case, exists, null, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import Job
from remembot_memory.records.audience import NOBODY
from remembot_memory.records.documents import HEADING_SEPARATOR, Document, Passage
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.queries import Hit
from remembot_memory.records.types import Room
from remembot_memory.search.index import Index
from remembot_memory.search.passages import rank_passages
from remembot_memory.search.question import read_question
from remembot_memory.search.table import Entry
from remembot_memory.search.vectors import Calibration
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared, among, one_of
from remembot_memory.storage.schema import documents, passages
from remembot_memory.text.intake import storable
from remembot_memory.text.redaction import redact

CACHE_BYTES = 64 * 2**20
PASSAGES_PER_RUN = 32
TITLES_EMBEDDED = 2
"""The outer headings are shared by many passages, and would make them all alike."""
_OF_PLACES = Prepared(select(documents).where(among(documents.c.place, "places")))
_Key = tuple[frozenset[Document], Calibration | None]


@dataclass
class _Build:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    index: Index | None = None


async def documents_of(engine: Engine, room: Room) -> list[Document]:
    return [Document(**row._asdict()) for row in await engine.database.look_up(_OF_PLACES, places=room.places)]


async def load_passages(
    db: AsyncConnection, embedder: str | None, *where: ColumnElement[bool]
) -> list[tuple[Passage, bytes | None]]:
    """Load passages, each with its vector if this embedder made one."""
    vector = case((passages.c.embedder == embedder, passages.c.vectors)) if embedder else null()
    own = (passages.c[name] for name in ("id", "heading", "page", "text"))
    query = select(*own, documents.c.name, documents.c.added_at, vector).join_from(passages, documents).where(*where)
    return [
        (Passage(id=id_, owner=NOBODY, text=text, at=at, file=file, heading=heading, page=page), packed)
        for id_, heading, page, text, file, at, packed in await rows.fetch(db, query)
    ]


class DocumentSearch:
    """An index is cached under its documents' rows, so rooms that use the same documents share one.

    A change by any process changes those rows.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cache: LRUCache[_Key, _Build] = LRUCache(CACHE_BYTES, _size)

    async def find(self, room: Room | None, text: str, earlier: Sequence[str] = ()) -> list[Hit]:
        """Return the passages that may answer a message, best first. `earlier` gives a follow-up its subject."""
        engine = self._engine
        if room is None or not text.strip() or not (used := await documents_of(engine, room)):
            return []
        text = redact(storable(text)).text
        # A new question can look like a follow-up, and a thread's first one may leave its subject to the title.
        asked = [(text, earlier), (f"{room.title} {text}" if room.parent and not earlier else text, ()), (text, ())]
        readings = (read_question(words, now=engine.clock(), zone=UTC, earlier=before) for words, before in asked)
        questions = list({question.text: question for question in readings}.values())
        vectors = [await engine.embedder.of([question.text]) for question in questions]
        index = await self._index((frozenset(used), engine.embedder.calibration))
        ranked = [rank_passages(index, question, vector) for question, vector in zip(questions, vectors, strict=True)]
        hits: dict[int, Hit] = {}
        for hit in filter(None, chain(*zip_longest(*ranked))):
            hits.setdefault(hit.id, hit)
        return list(hits.values())

    def discard(self, document: int) -> None:
        for key in [key for key in self._cache if any(each.id == document for each in key[0])]:
            del self._cache[key]

    async def _index(self, key: _Key) -> Index:
        (used, calibration), embedder = key, self._engine.embedder.inner
        build = self._cache.setdefault(key, _Build())
        async with build.lock:
            if build.index is None:
                theirs = one_of(passages.c.document, [document.id for document in used])
                async with self._engine.database.read() as db:
                    loaded = await load_passages(db, embedder.name if embedder else None, theirs)
                index = Index(calibration)
                await asyncio.to_thread(index.put, [Entry.of(passage, vector) for passage, vector in loaded])
                build.index = index
                if key in self._cache:  # Stored again, so that the cache counts its size.
                    self._cache[key] = build
            return build.index


def _size(build: _Build) -> int:
    return min(build.index.nbytes, CACHE_BYTES) if build.index else 1


async def schedule_embedding(engine: Engine) -> None:
    """Schedule the job if some document's vectors are missing, or from another embedder."""
    if embedder := engine.embedder.inner:
        async with engine.database.single_query() as db:
            behind = await db.scalar(select(documents.c.id).where(documents.c.embedder != embedder.name).limit(1))
        if behind:
            async with engine.change() as change:
                await change.schedule(JobKind.EMBED_DOCUMENTS, None)


async def embed_documents(engine: Engine, job: Job) -> datetime | None:
    """Embed one batch of passages. Returns when to run again, if more may be left."""
    if (embedder := engine.embedder.inner) is None:
        return None
    name = embedder.name
    behind = documents.c.embedder != name
    waiting = select(passages.c.id, passages.c.heading, passages.c.text).join_from(passages, documents)
    async with engine.database.single_query() as db:
        batch = (await db.execute(waiting.where(behind, passages.c.embedder != name).limit(PASSAGES_PER_RUN))).all()
    packed = await engine.embedder.to_store([_embedded_text(row.heading, row.text) for row in batch])
    async with engine.change(alone=True) as change:
        if batch:
            done = [{"passage": row.id, "embedder": name, "vectors": v} for row, v in zip(batch, packed, strict=True)]
            await change.db.execute(update(passages).where(passages.c.id == bindparam("passage")), done)
        unfinished = exists().where(passages.c.document == documents.c.id, passages.c.embedder != name)
        # One that is half done belongs to neither embedder, in case the operator changes back.
        await change.db.execute(update(documents).where(behind).values(embedder=case((unfinished, ""), else_=name)))
    return engine.clock() if len(batch) == PASSAGES_PER_RUN else None


def _embedded_text(heading: str, text: str) -> str:
    titles = HEADING_SEPARATOR.join(heading.split(HEADING_SEPARATOR)[-TITLES_EMBEDDED:])
    return " ".join((f"{titles}: {text}" if titles else text).split())
