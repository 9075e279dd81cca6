"""The ledger's entries: what left active memory or came back, when, why and by whom."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from remembot_memory.records.types import PersonId, RecordId

UNDO_PERIOD = timedelta(days=7)


class Reason(StrEnum):
    """Why a record left active memory or came back."""

    FORGOTTEN = "forgotten"
    WITHDRAWN = "withdrawn"
    """The source message was edited or deleted, or the room may no longer hear a record that this one used."""
    EDITED = "edited"
    """The record's message was edited, and the old words are gone."""
    UNDONE = "undone"
    """The owner undid the learning of the fact."""
    SUPERSEDED = "superseded"
    MERGED = "merged"
    EXPIRED = "expired"
    DECAYED = "decayed"
    PRUNED = "pruned"
    ERASED = "erased"
    RESTORED = "restored"


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One line of the ledger. It holds ids, never text."""

    at: datetime
    reason: Reason
    actor: PersonId | None
    """Who made the change. None for an automatic one."""
    record: RecordId | None
    type: str
    other: RecordId | None
    """The record that superseded this one, or that this one was merged into."""
    amount: int
    followers: int
    """How many turns, summaries and versions were removed or restored with the record."""
