"""Keeping out of an import whatever its owner has forgotten."""

from dataclasses import replace

from remembot_memory.lifecycle.echoes import Echoes
from remembot_memory.records import Fact, Role, Summary, Turn
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing.drafting import Draft
from remembot_memory.transfer.marks import Marker
from remembot_memory.transfer.reading.listed import ListedFact


class Screen:
    """Hashes cannot find a reply that repeats a thing in other words. So once the file itself has spelled out a
    forgotten statement, the replies and summaries after it are searched for those words."""

    def __init__(self, marker: Marker, forgotten: frozenset[bytes]) -> None:
        self._marker = marker
        self.forgotten = forgotten
        self._facts: set[frozenset[str]] = set()
        self._said_here: set[frozenset[str]] = set()
        self._conversation: int | None = None

    def stops(self, draft: Draft) -> bool:
        """Ask about every draft, in the file's order."""
        record = draft.record
        if not self.forgotten:
            return False
        if draft.conversation is None:
            digests = {*draft.identities, *self._marker.content(record)}
            if isinstance(draft.item, ListedFact):  # A heading does not make a forgotten thing new.
                digests |= self._marker.content(replace(record, text=draft.item.words))
            stopped = not self.forgotten.isdisjoint(digests)
            if stopped and isinstance(record, Fact):
                self._facts.update(Echoes.listen_for([record.text]).of)
            return stopped
        if draft.conversation.id != self._conversation:
            self._conversation, self._said_here = draft.conversation.id, set()
        by_the_bot = isinstance(record, Turn) and record.role is Role.BOT
        stated = [] if by_the_bot else self._forgotten_parts(record.text)
        self._said_here.update(Echoes.listen_for(stated).of)
        echoes = Echoes(tuple(self._facts | self._said_here))
        repeats = (by_the_bot or isinstance(record, Summary)) and bool(echoes.of) and echoes.repeated_in(record.text)
        return bool(stated) or repeats or not self.forgotten.isdisjoint(draft.identities)

    def trimmed(self, draft: Draft) -> Draft:
        """A fact that shared a message with a forgotten one keeps a quote only of itself."""
        if not (self.forgotten and isinstance(fact := draft.item, file.Fact)):
            return draft
        evidence = tuple(
            piece.model_copy(update={"quote": fact.text}) if self._forgotten_parts(piece.quote) else piece
            for piece in fact.evidence
        )
        return replace(draft, item=fact.model_copy(update={"evidence": evidence}))

    def _forgotten_parts(self, text: str) -> list[str]:
        return [part for mark, part in self._marker.statements_in(text).items() if mark in self.forgotten]
