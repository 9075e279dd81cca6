"""Storing, replacing and removing a place's documents. Who may do so is the caller's to check."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, Text, cast, delete, func, insert, select, update

from remembot_memory.conversations.related_turns import replies_to
from remembot_memory.documents.read import ReadDocument
from remembot_memory.documents.search import DocumentSearch, documents_of, load_passages
from remembot_memory.engine.change import Change
from remembot_memory.engine.engine import Engine
from remembot_memory.forgetting.derived import derived_from, split_off
from remembot_memory.forgetting.remove import erase
from remembot_memory.records.documents import DOCUMENT, Document, Passage
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import PersonId, Room
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import documents, passages, traces
from remembot_memory.text.overlap import TermOverlap

MOST_DOCUMENTS = 200
MOST_PASSAGES = 5_000
"""Both limits are for one room or server."""
_NO_OWNER = PersonId(-1)


@dataclass(frozen=True, slots=True)
class Added:
    name: str
    replaced: bool
    changed: bool = True


class Documents:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._search = DocumentSearch(engine)
        self.search = self._search.find

    async def listed(self, room: Room) -> list[Document]:
        """Return the documents that are used in a room: its own, its channel's and its server's, in that order."""
        found = await documents_of(self._engine, room)
        return sorted(found, key=lambda each: (room.places.index(each.place), each.name.casefold()))

    async def from_folder(self, place: str) -> list[Document]:
        """Return the documents that came from the folder which the settings give to this id."""
        async with self._engine.database.single_query() as db:
            found = await db.execute(select(documents).where(documents.c.folder_of == place))
            return [Document(**row._mapping) for row in found]

    async def passages(self, room: Room | None, ids: Collection[int]) -> dict[int, Passage]:
        """Return those of these passages that still exist, and are used in this room."""
        if not (room and ids):
            return {}
        wanted = one_of(passages.c.id, ids), documents.c.place.in_(room.places)
        async with self._engine.database.single_query() as db:
            return {passage.id: passage for passage, _ in await load_passages(db, None, *wanted)}

    async def add(self, place: str, read: ReadDocument, *, folder_of: str | None = None) -> Added:
        """Store a document, in place of one with that name. Raises Refused, with a reason that can follow a colon.

        Passages that did not change keep their ids and vectors, and so the replies that were written with them stay.
        """
        async with self._engine.change(alone=True) as change:
            here = (await change.db.execute(select(documents).where(documents.c.place == place))).all()
            old = next((each for each in here if each.name.casefold() == read.name.casefold()), None)
            if old and (old.digest, old.name, old.folder_of) == (read.digest, read.name, folder_of):
                return Added(read.name, replaced=True, changed=False)
            await _check_limits(change, [each.id for each in here if each is not old], read)
            values = {"name": read.name, "folder_of": folder_of, "digest": read.digest, "added_at": change.now}
            if old:
                await change.db.execute(update(documents).where(documents.c.id == old.id).values(embedder="", **values))
            adding = insert(documents).values(place=place, **values).returning(documents.c.id)
            await _put_passages(change, old.id if old else (await change.db.execute(adding)).scalar_one(), read)
            await change.schedule(JobKind.EMBED_DOCUMENTS, None)
        self._search.discard(old.id if old else 0)
        return Added(read.name, replaced=bool(old))

    async def remove(self, document: Document) -> None:
        async with self._engine.change(alone=True) as change:
            await _remove(change, document.id)
        self._search.discard(document.id)

    async def moved(self, old: str, new: str) -> None:
        """Follow a room to its new id. If both ids have a document of one name, the new id's stays."""
        async with self._engine.change(alone=True) as change:
            taken = select(documents.c.name).where(documents.c.place == new)
            doubles = select(documents.c.id).where(documents.c.place == old, documents.c.name.in_(taken))
            for id_ in list(await change.db.scalars(doubles)) if old != new else ():
                await _remove(change, id_)
            await change.db.execute(update(documents).where(documents.c.place == old).values(place=new))


async def _check_limits(change: Change, others: Sequence[int], read: ReadDocument) -> None:
    if len(others) >= MOST_DOCUMENTS:
        raise Refused(
            Phrase(
                "there are {most_documents} documents already, which is the most, so remove or join some.",
                most_documents=MOST_DOCUMENTS,
            )
        )
    held = await change.db.scalar(select(func.count()).where(one_of(passages.c.document, others))) or 0
    if held + len(read.parts) > MOST_PASSAGES:
        raise Refused(
            Phrase(
                "it has {number:,} passages and there is room for {free:,}, so shorten it or remove another document.",
                number=len(read.parts),
                free=MOST_PASSAGES - held,
            )
        )


async def _put_passages(change: Change, document: int, read: ReadDocument) -> None:
    stored = select(passages.c.id, passages.c.heading, passages.c.text, passages.c.page)
    had = await rows.fetch(change.db, stored.where(passages.c.document == document))
    wanted = {(part.heading, part.text): part for part in reversed(read.parts)}
    gone = []
    for row in had:
        if (part := wanted.pop((row.heading, row.text), None)) is None:
            gone.append(row.id)
        elif part.page != row.page:
            await change.db.execute(update(passages).where(passages.c.id == row.id).values(page=part.page))
    if gone:
        await _erase_passages(change, document, one_of(passages.c.id, gone))
    for batch in rows.batches(list(wanted.values())[::-1], rows.ROWS_PER_STEP):
        await change.db.execute(insert(passages), [asdict(part) | {"document": document} for part in batch])


async def _remove(change: Change, document: int) -> None:
    await _erase_passages(change, document, passages.c.document == document)
    await change.db.execute(delete(documents).where(documents.c.id == document))


async def _erase_passages(change: Change, document: int, which: ColumnElement[bool]) -> None:
    """The ledger entry reaches the journal, which takes the document out of the backups."""
    await _erase_replies(change, set(await change.db.scalars(delete(passages).where(which).returning(passages.c.id))))
    await change.enter(_NO_OWNER, Reason.ERASED, type=DOCUMENT, other=document)
    await change.schedule(JobKind.SCRUB, None)


async def _erase_replies(change: Change, gone: set[int]) -> None:
    """Erase the replies that had these passages in their prompts, and what summaries and later replies took from them.

    A fact or skill that someone chose to keep from such a reply is theirs, and stays.
    """
    with_passages = select(traces).where(cast(traces.c.detail, Text).contains('"passages"'))
    asked = [
        row.turn
        for row in await rows.fetch(change.db, with_passages)
        if any(item.id in gone for item in Trace.from_json(row.detail).passages)
    ]
    answers = await replies_to(change.db, await rows.load_ids(change.db, asked))
    if replies := await rows.load_ids(change.db, answers):
        overlap = await asyncio.to_thread(TermOverlap.of_texts, [reply.text for reply in replies])
        made = await derived_from(change.db, replies, overlap)
        cut_out = [await split_off(change, cut) for cut in made.cuts]
        await erase(change, [*replies, *made.replies, *cut_out], actor=None)
