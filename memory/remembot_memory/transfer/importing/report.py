"""What an import would do, or did."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from typing import Any

from remembot_memory.conversations.log import TURNS_PER_DISTILLATION
from remembot_memory.learning.exchange import MATERIAL_TOKENS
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
"""The most tokens that are read from one batch of turns."""
TOKENS_AROUND_A_CALL = 2_200
"""What reading one page costs besides its text: the instructions, stored facts, answer and second reading."""


@dataclass(slots=True, kw_only=True)
class ImportReport:
    kind: str
    part: int = 1
    parts: int = 1
    id: int | None = None
    """The id to undo the import by. Set once it has changed anything."""
    new: Counter[str] = field(default_factory=Counter)
    """Counts by type of record, and of "project" and "ledger line"."""
    conversations: int = 0
    known: int = 0
    forgotten: int = 0
    clashes: dict[Outcome, dict[RecordId, Clash]] = field(default_factory=dict)
    """One clash for each record that loses, however many others contradict it."""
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
    """An estimate of what learning would cost if every batch of turns needed the model. Set only by a preview."""
    _last_conversation: int | None = None
    _with_new: set[str | None] = field(default_factory=set)
    _with_forgotten: set[str | None] = field(default_factory=set)

    def count(self, filtered: FilteredBatch) -> None:
        self.new.update(draft.record.type for draft in filtered.new)
        self.known += len(filtered.known)
        self.forgotten += len(filtered.forgotten)
        self._with_new.update(draft.project for draft in filtered.new)
        self._with_forgotten.update(draft.project for draft in filtered.forgotten)
        for draft in filtered.new:
            self.notes += draft.item.reach is Reach.NOTE and draft.item.state is State.ACTIVE
            pending = isinstance(draft.record, Reminder) and draft.record.state is State.ACTIVE
            self.room_reminders += pending and draft.item.room is not None
            self.to_learn_from += is_to_be_learned_from(draft)
            if draft.conversation:
                self.conversations += draft.conversation.id != self._last_conversation
                self._last_conversation = draft.conversation.id
        current = (draft for draft in filtered.new if draft.item.state is State.ACTIVE)
        self.examples = sorted([*self.examples, *current], key=self._is_plain)[:EXAMPLES]

    def count_projects(self, names: Iterable[str]) -> list[str]:
        """Count and return the projects to create. One with only forgotten items was likely deleted, and is skipped."""
        wanted = [name for name in names if name in self._with_new or name not in self._with_forgotten]
        self.new["project"] += len(wanted)
        return wanted

    def note(self, clashes: Iterable[Clash]) -> None:
        for clash in clashes:
            giving_way = clash.other if clash.outcome is Outcome.REPLACES else clash.entry
            self.clashes.setdefault(clash.outcome, {}).setdefault(giving_way.id, clash)

    def _is_plain(self, draft: Draft) -> bool:
        """Whether a draft is a poor example: ASCII text cannot show whether an encoding was guessed right."""
        return bool(self.guessed_encodings) and draft.record.text.isascii()


def distilling_cost(filtered: FilteredBatch) -> int:
    cost = 0
    for _, drafts in groupby(filter(is_to_be_learned_from, filtered.new), key=lambda draft: id(draft.conversation)):
        for batch in batches(list(drafts), TURNS_PER_DISTILLATION):
            tokens = min(sum(count_tokens(draft.record.text) for draft in batch), MOST_TOKENS_READ)
            cost += tokens + ceil(tokens / MATERIAL_TOKENS) * TOKENS_AROUND_A_CALL
    return cost
