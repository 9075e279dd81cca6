"""Cutting sentences out of a summary, and putting them back.

What is cut becomes a summary record of its own, so it is forgotten, restored and erased like any other.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select

from remembot_memory.change import Change
from remembot_memory.lifecycle.echoes import LIGHT_TERMS, RESTATES, Echoes, Terms, terms_of
from remembot_memory.records import Summary
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records, sources

LEAST_OVERLAP = 0.5
_ASKED = terms_of("asked")
# A model may write a list, or join two reports in one sentence. Each is then cut alone.
_SENTENCE_END = re.compile(
    r"(?<=[.!?…;])(?<!\b[A-Z]\.)(?<!\b[A-Z][rst]\.)(?<!\bMrs\.)\s+|(?<=[。！？；])\s*"
    r"| (?=[-•*] [A-Z])|(?<=,) (?=and )| (?=and that )"
)


@dataclass(frozen=True, slots=True)
class Cut:
    summary: Summary
    sentences: tuple[str, ...]

    @property
    def rest(self) -> str:
        return _joined(sentence for sentence in sentences_of(self.summary.text) if sentence not in self.sentences)


def sentences_of(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def _joined(sentences: Iterable[str]) -> str:
    text = " ".join(sentences).rstrip(",;")
    return f"{text}." if text[-1:].isalnum() else text


def checksum(text: str) -> int:
    """Stands for a sentence or message in a button, which may not hold words."""
    return zlib.crc32(text.encode())


def drawn_from(summary: Summary, going: Sequence[str], staying: Sequence[str], stated: Echoes) -> set[str]:
    """The sentences that come from the texts that are `going`, or restate a fact, and not from a text that stays."""
    said = {sentence: terms_of(sentence) - _ASKED for sentence in sentences_of(summary.text)}
    others = [terms_of(text) for text in staying]
    found = set()
    for source in filter(None, map(terms_of, going)):
        closest = max(_likeness(words, source) for words in said.values())
        for sentence, words in said.items():
            needed = LEAST_OVERLAP if _likeness(words, source) == closest else RESTATES
            overlaps = words & source and len(words & source) >= needed * min(len(words), len(source))
            if overlaps and not _is_closer_to(others, words, source):
                found.add(sentence)
    for sentence, words in said.items():
        if stated.share_in(words, RESTATES) and not _is_closer_to(others, words, words & stated.terms):
            found.add(sentence)
    return found.difference(f"{text.rstrip('.')}." for text in staying)


def _is_closer_to(others: Sequence[Terms], words: Terms, source: Terms) -> bool:
    shared = (words & source) - LIGHT_TERMS
    return any(shared <= other and _likeness(words, other) > _likeness(words, source) for other in others)


def _likeness(one: Terms, other: Terms) -> float:
    return len(one & other) / max(len(one | other), 1)


async def split_off(change: Change, cut: Cut) -> Summary:
    """The record that holds just the sentences to be cut. If nothing would be left, that is the summary itself."""
    if not cut.rest:
        return cut.summary
    await change.reword(cut.summary, cut.rest)
    imported = await change.db.scalar(select(records.c.imported).where(records.c.id == cut.summary.id))
    piece = await change.add(replace(cut.summary, text=_joined(cut.sentences)), imported=imported)
    await change.derive(piece, await _sources_of(change, cut.summary))
    return piece


async def rejoin(change: Change, piece: Summary) -> Summary:
    """A conversation has one summary, so what comes back is added to the one that it has now."""
    beside = [records.c.conversation == piece.conversation, records.c.id != piece.id, rows.IS_ACTIVE]
    if not (found := await rows.load(change.db, Summary, *beside)):
        return piece
    whole = _joined(dict.fromkeys([*sentences_of(found[-1].text), *sentences_of(piece.text)]))
    summary = await change.reword(found[-1], whole)
    await change.derive(summary, await _sources_of(change, piece))
    await change.delete(piece.owner, [piece.id])
    return summary


async def _sources_of(change: Change, summary: Summary) -> list[int]:
    return list(await change.db.scalars(select(sources.c.source).where(sources.c.record == summary.id)))
