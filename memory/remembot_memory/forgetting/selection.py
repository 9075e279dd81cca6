"""Finding the records that a person means when they ask to forget some words."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, false, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.engine import Engine
from remembot_memory.engine.recall import find
from remembot_memory.forgetting.derived import Sentence, checksum, sentences_of
from remembot_memory.records.audience import Viewer, may_forget, may_see_evidence
from remembot_memory.records.queries import Search
from remembot_memory.records.types import Fact, Reach, Record, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import evidence, records
from remembot_memory.text.overlap import Terms, terms_of
from remembot_memory.text.terms import terms

CANDIDATES_FOR_A_GUESS = 30
_WORD = re.compile(r"\w+")
_INSIDE_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


@dataclass(frozen=True, slots=True)
class Selection:
    """What to forget. It holds only numbers, so it can be stored in a button."""

    ids: Sequence[int]
    sparing: Sequence[int] = ()
    """Facts that stay although the turn that they were learned from goes."""
    sentences: Sequence[Sentence] = ()
    quotes: Sequence[int] = ()
    """The ids of quotes that contain the words, although their facts do not."""
    by_words: bool = False
    """Whether it was made from words. A chosen turn then takes only those of its facts that have one of them."""
    positions: Sequence[tuple[int, int, Sequence[int]]] = ()
    """For each chosen turn that is still to be learned from: its id, its checksum, and where it has the words."""
    guessed: bool = False
    """Whether this is only the closest match, because nothing contained the words."""
    shown: Sequence[int] | None = None
    """The other records that a preview listed. Once this is set, only records derived since can be added."""
    forgotten_before: Sequence[int] = ()
    """Records that were already forgotten at the preview. They are erased only if not restored since."""
    keep_unrelated: bool = False

    def __bool__(self) -> bool:
        return bool(self.ids or self.sentences or self.quotes or self.forgotten_before)

    def plus(self, other: "Selection") -> "Selection":
        """Both selections, before either has been previewed."""
        ids = tuple(dict.fromkeys([*self.ids, *other.ids]))
        return Selection(
            ids,
            sparing=[id_ for id_ in (*self.sparing, *other.sparing) if id_ not in ids],
            sentences=[*self.sentences, *(each for each in other.sentences if each not in self.sentences)],
            quotes=list(dict.fromkeys([*self.quotes, *other.quotes])),
            by_words=self.by_words and other.by_words,
            positions=[*self.positions, *other.positions],
            guessed=self.guessed or other.guessed,
        )

    def words_in(self, turns: Sequence[Record]) -> Terms:
        """Return the terms that were asked for, by reading `positions` in the turns that have not been edited."""
        said = {(int(turn.id), checksum(turn.text)): turn.text for turn in turns}
        for id_, unedited, positions in self.positions:
            if (id_, unedited) in said:
                return frozenset(words_of(said[id_, unedited])[position] for position in positions)
        return frozenset()


def words_of(text: str) -> list[str]:
    """Return a text's search terms, plus words that search ignores: "Will", a vitamin's "D", a name in a file name."""
    inside = terms(parted) if (parted := _INSIDE_CAMEL_CASE.sub(" ", text)) != text else []
    short = [word.upper() if len(word) == 1 else word for word in _WORD.findall(text)]
    return [*terms(text), *inside, *(f"={word}" for word in short if word[0].isupper() and not terms(word))]


def _wanted(words: str) -> Terms:
    """Return the terms to look for.

    A stop word counts if there is nothing else, or if it looks like a name or label.
    """
    typed = _WORD.findall(words)
    marked = [word for word in typed[1:] if word[0].isupper()] + [word for word in typed[1:][-1:] if len(word) == 1]
    literal = {word for word in words_of(" ".join(marked if terms(words) else typed)) if word.startswith("=")}
    return terms_of(words) | (literal - {"=I"} if not re.search("['’]", words) else set())


async def select_by_words(engine: Engine, viewer: Viewer, words: str) -> Selection:
    """Select every record that has all the words. If there is none, select only the best match."""
    wanted = _wanted(words)
    async with engine.database.read() as db:
        having = await _having(db, viewer, wanted) if wanted else []
        quotes = await _quotes_having(db, viewer, wanted, besides=having) if wanted else []
    having = await unless_hidden(engine, viewer, having)
    if not (having or quotes):
        return await _guess(engine, viewer, words)
    turns = [record for record in having if isinstance(record, Turn)]
    async with engine.database.read() as db:
        learned = await supported_only_by(db, [turn.id for turn in turns])
        waiting = set(await db.scalars(select(records.c.id).where(records.c.owner == viewer.id, records.c.waiting)))
    return await asyncio.to_thread(_selection, having, wanted, learned, waiting, quotes)


async def supported_only_by(db: AsyncConnection, turns: Collection[int]) -> list[Fact]:
    """Return the facts whose only evidence is these turns."""
    elsewhere = select(evidence.c.id).where(evidence.c.fact == records.c.id)
    elsewhere = elsewhere.where(evidence.c.turn.is_(None) | ~one_of(evidence.c.turn, turns))
    quoting = select(evidence.c.fact).where(one_of(evidence.c.turn, turns))
    return await rows.load(db, Fact, records.c.id.in_(quoting), ~elsewhere.exists())


async def words_of_each(db: AsyncConnection, *which: ColumnElement[bool]) -> dict[int, Terms]:
    found = await rows.fetch(db, select(records.c.id, records.c.name, records.c.text, records.c.body).where(*which))
    texts = ((id_, "\n".join(filter(None, parts))) for id_, *parts in found)
    return await asyncio.to_thread(dict, ((id_, frozenset(words_of(text))) for id_, text in texts))


async def unless_hidden(engine: Engine, viewer: Viewer, found: list[Record]) -> list[Record]:
    """In a room, drop the records that would reveal that a fact was replaced somewhere else."""
    if viewer.alone:
        return found
    async with engine.index_cache.open(viewer) as person_index:
        order = person_index.precedence(viewer)
    hidden = order.outdated_unseen.ids
    return await asyncio.to_thread(list, (r for r in found if r.id not in hidden and order.judge(r)))


async def _having(db: AsyncConnection, viewer: Viewer, wanted: Terms) -> list[Record]:
    """Return the records that have all the terms. Forgotten ones are included, because erasing must reach them."""
    near: ColumnElement[bool] = false()
    if viewer.admin and viewer.room:
        near = records.c.room.in_([viewer.room.id, viewer.room.parent]) | records.c.space.in_([viewer.room.space])
    notes = near & (records.c.reach == Reach.NOTE) & (records.c.state != State.FORGOTTEN)
    said = await words_of_each(db, (records.c.owner == viewer.id) | notes)
    found = await rows.load_ids(db, [id_ for id_, words in said.items() if wanted <= words])
    return [
        record
        for record in found
        if may_forget(viewer, record) and (not isinstance(record, Summary) or _sentences_having(record, wanted))
    ]


async def _quotes_having(db: AsyncConnection, viewer: Viewer, wanted: Terms, besides: Sequence[Record]) -> list[int]:
    """Return the ids of quotes that have all the terms. A quote outlives its turn, and can say more than its fact."""
    theirs = select(evidence.c.id, evidence.c.fact, evidence.c.quote).join(records, records.c.id == evidence.c.fact)
    theirs = theirs.where(records.c.owner == viewer.id, records.c.text != evidence.c.quote)
    pieces = await rows.fetch(db, theirs.where(~one_of(records.c.id, [record.id for record in besides])))
    pieces = await asyncio.to_thread(list, (piece for piece in pieces if wanted.issubset(words_of(piece.quote))))
    facts = await rows.load_ids(db, [piece.fact for piece in pieces])
    open_to_them = {fact.id for fact in facts if may_forget(viewer, fact) and may_see_evidence(viewer, fact)}
    return [piece.id for piece in pieces if piece.fact in open_to_them]


def _sentences_having(summary: Record, wanted: Terms) -> list[Sentence]:
    return [(summary.id, checksum(text)) for text in sentences_of(summary.text) if wanted.issubset(words_of(text))]


def _selection(
    having: Sequence[Record], wanted: Terms, learned: Sequence[Fact], waiting: Collection[int], quotes: Sequence[int]
) -> Selection:
    return Selection(
        ids=[record.id for record in having if not isinstance(record, Summary)],
        sparing=[fact.id for fact in learned if wanted.isdisjoint(words_of(fact.text))],
        sentences=[found for r in having if isinstance(r, Summary) for found in _sentences_having(r, wanted)],
        quotes=quotes,
        by_words=True,
        positions=[
            (turn.id, checksum(turn.text), [words_of(turn.text).index(term) for term in wanted])
            for turn in having
            if isinstance(turn, Turn) and turn.id in waiting
        ],
    )


async def _guess(engine: Engine, viewer: Viewer, words: str) -> Selection:
    found = await find(engine, viewer, Search(text=words, k=CANDIDATES_FOR_A_GUESS, past=True))
    relevant = [hit.record for hit in found.hits if hit.relevant and may_forget(viewer, hit.record)]
    if (best := min(relevant, key=lambda record: not isinstance(record, Fact), default=None)) is None:
        return Selection(())
    if isinstance(best, Summary):
        closest = max(sentences_of(best.text), key=lambda text: len(terms_of(text) & terms_of(words)))
        return Selection((), sentences=[(best.id, checksum(closest))], guessed=True)
    async with engine.database.read() as db:
        learned = await supported_only_by(db, [best.id])
    unrelated = [fact.id for fact in learned if terms_of(words).isdisjoint(terms_of(fact.text))]
    return Selection([best.id], unrelated, guessed=True)
