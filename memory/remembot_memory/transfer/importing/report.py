"""What an import would do, or did."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from typing import Any

from remembot_memory.conversations.log import TURNS_PER_DISTILLATION
from remembot_memory.learning.extract import MATERIAL_TOKENS
from remembot_memory.records.types import Reach, RecordId, Reminder, State
from remembot_memory.storage.rows import batches
from remembot_memory.text.tokens import count_tokens
from remembot_memory.transfer.importing.clashes import Clash, Outcome
from remembot_memory.transfer.importing.drafts import Draft
from remembot_memory.transfer.importing.filter import FilteredBatch
from remembot_memory.transfer.importing.store import is_to_be_learned_from
from remembot_memory.transfer.reading.checks import Skipped

EXAMPLES = 5
MOST_TOKENS_READ = 5_000
"""Of one stretch of conversation."""
TOKENS_AROUND_A_CALL = 1_000
"""The instructions, the schema, the summary so far and a usual answer."""


@dataclass(slots=True, kw_only=True)
class ImportReport:
    kind: str
    part: int = 1
    parts: int = 1
    id: int | None = None
    """What to undo it by, once it has changed anything."""
    new: Counter[str] = field(default_factory=Counter)
    """By type of record, and "project" and "ledger line"."""
    conversations: int = 0
    known: int = 0
    forgotten: int = 0
    clashes: dict[Outcome, dict[RecordId, Clash]] = field(default_factory=dict)
    """One for each record that gives way, however many others disagree with it."""
    skipped: Skipped = field(default_factory=Skipped)
    guessed_encodings: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    """The person's settings that it changes, with their new values."""
    notes: int = 0
    """Room notes, which come back as their owner's facts."""
    room_reminders: int = 0
    to_learn_from: int = 0
    examples: list[Draft] = field(default_factory=list)
    tokens: int = 0
    """About what distilling would cost if every stretch of talk held something to learn. Only a preview counts it."""
    _last_conversation: int | None = None
    _with_new: set[str | None] = field(default_factory=set)
    _with_forgotten: set[str | None] = field(default_factory=set)

    def count(self, sifted: FilteredBatch) -> None:
        self.new.update(draft.record.type for draft in sifted.new)
        self.known += len(sifted.known)
        self.forgotten += len(sifted.forgotten)
        self._with_new.update(draft.project for draft in sifted.new)
        self._with_forgotten.update(draft.project for draft in sifted.forgotten)
        for draft in sifted.new:
            self.notes += draft.item.reach is Reach.NOTE and draft.item.state is State.ACTIVE
            pending = isinstance(draft.record, Reminder) and draft.record.state is State.ACTIVE
            self.room_reminders += pending and draft.item.room is not None
            self.to_learn_from += is_to_be_learned_from(draft)
            if draft.conversation:
                self.conversations += draft.conversation.id != self._last_conversation
                self._last_conversation = draft.conversation.id
        current = (draft for draft in sifted.new if draft.item.state is State.ACTIVE)
        self.examples = sorted([*self.examples, *current], key=self._is_plain)[:EXAMPLES]

    def count_projects(self, names: Iterable[str]) -> list[str]:
        """Those to make. One that held only what is forgotten was most likely deleted, and its name stays out too."""
        wanted = [name for name in names if name in self._with_new or name not in self._with_forgotten]
        self.new["project"] += len(wanted)
        return wanted

    def note(self, clashes: Iterable[Clash]) -> None:
        for clash in clashes:
            giving_way = clash.other if clash.outcome is Outcome.REPLACES else clash.entry
            self.clashes.setdefault(clash.outcome, {}).setdefault(giving_way.id, clash)

    def _is_plain(self, draft: Draft) -> bool:
        """Only the other letters show whether an encoding was guessed right."""
        return bool(self.guessed_encodings) and draft.record.text.isascii()


def distilling_cost(sifted: FilteredBatch) -> int:
    cost = 0
    for _, drafts in groupby(filter(is_to_be_learned_from, sifted.new), key=lambda draft: id(draft.conversation)):
        for batch in batches(list(drafts), TURNS_PER_DISTILLATION):
            tokens = min(sum(count_tokens(draft.record.text) for draft in batch), MOST_TOKENS_READ)
            cost += tokens + ceil(tokens / MATERIAL_TOKENS) * TOKENS_AROUND_A_CALL
    return cost
