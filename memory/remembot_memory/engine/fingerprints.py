"""Fingerprints: keyed hashes that let an import recognise what was imported or forgotten, without keeping the text.

Only whole statements are hashed. A hash of each word could be read back with a dictionary.
"""

import asyncio
import hmac
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.types import Fact, PersonId, Record, Reminder, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import evidence, mark_keys, marks, records
from remembot_memory.text.gist import gist

DIGEST_BYTES = 16
SHARE_IN_A_WHOLE_QUOTE = 0.75
_SENTENCE_END = re.compile(r"(?<![.!?。])[.!?。]++(?:\s|$)|\n")
_AFTER_A_HEADING = re.compile(": (?=I |I'|My )")
_CLAUSE_END = re.compile(r"[,;:]\s|\s(?:and|but|so|because|[-–—])\s")


@dataclass(frozen=True, slots=True)
class Fingerprinter:
    key: bytes

    def mark(self, *parts: object) -> bytes:
        """Return the keyed hash of some values."""
        spelled = (part.astimezone(UTC).isoformat() if isinstance(part, datetime) else str(part) for part in parts)
        return hmac.digest(self.key, "\0".join(spelled).encode(), "sha256")[:DIGEST_BYTES]

    def identity(self, record: Record, at: datetime | None) -> bytes:
        """Hash a record so that every copy of it matches. A summary's text is left out, because it keeps changing."""
        role = record.role if isinstance(record, Turn) else ""
        return self.mark(record.type, role, at, "" if isinstance(record, Summary) else record.whole_text)

    def content(self, record: Record) -> set[bytes]:
        """Hash what a fact, skill or instruction says, regardless of when it was said."""
        if isinstance(record, Turn | Summary | Reminder):
            return set()
        exact = self.mark(record.type, " ".join(record.whole_text.casefold().split()))
        if not isinstance(record, Fact):
            return {exact}
        return {exact, *self.statement(record.text), *self.statement(_AFTER_A_HEADING.split(record.text)[-1])}

    def statement(self, text: str) -> set[bytes]:
        """Hash a statement so that rewordings match: "I'm allergic to peanuts", "User is allergic to peanuts."."""
        negated, stems = gist(text)
        return {self.mark("gist", negated, *stems)} if stems else set()

    def statements_in(self, text: str) -> dict[bytes, str]:
        """Map the hash of each sentence and clause of a text to that sentence or clause."""
        sentences = _SENTENCE_END.split(text)
        clauses = [clause for sentence in sentences for clause in _CLAUSE_END.split(sentence)]
        return {mark: part for part in dict.fromkeys([text, *sentences, *clauses]) for mark in self.statement(part)}


async def fingerprinter(db: AsyncConnection) -> Fingerprinter:
    return Fingerprinter((await db.execute(select(mark_keys.c.key))).scalar_one())


async def store_fingerprints(db: AsyncConnection, owner: PersonId, going: Sequence[Record]) -> None:
    """Store the fingerprints of records that are about to be erased."""
    if digests := await _fingerprints_of(db, await fingerprinter(db), going):
        await db.execute(insert(marks), [{"owner": owner, "digest": digest} for digest in digests])


async def forgotten_fingerprints(db: AsyncConnection, by: Fingerprinter, owner: PersonId) -> frozenset[bytes]:
    """Return the fingerprints of all that a person has forgotten, whether or not it is erased yet."""
    erased = await db.scalars(select(marks.c.digest).where(marks.c.owner == owner, marks.c.imported.is_(None)))
    waiting = await rows.load(db, Record, records.c.owner == owner, records.c.erase_at.is_not(None))
    return frozenset(erased) | await _fingerprints_of(db, by, waiting)


async def _fingerprints_of(db: AsyncConnection, by: Fingerprinter, forgotten: Collection[Record]) -> set[bytes]:
    quotes: list[tuple[str, str]] = []
    texts = {record.id: record.text for record in forgotten if isinstance(record, Fact)}
    for facts in rows.batches(list(texts)):
        own_words = select(evidence.c.fact, evidence.c.quote).where(
            evidence.c.fact.in_(facts), evidence.c.type == "message"
        )
        quotes += [(quote, texts[fact]) for fact, quote in await db.execute(own_words)]
    return await asyncio.to_thread(_hash_all, by, forgotten, quotes)


def _hash_all(by: Fingerprinter, forgotten: Collection[Record], quotes: Iterable[tuple[str, str]]) -> set[bytes]:
    digests = {by.identity(record, record.at) for record in forgotten}
    # A quote that says much less than its fact, such as "yes", would match other messages.
    whole = (quote for quote, fact in quotes if len(gist(quote)[1]) >= len(gist(fact)[1]) * SHARE_IN_A_WHOLE_QUOTE)
    return digests.union(*map(by.content, forgotten), *map(by.statement, whole))
