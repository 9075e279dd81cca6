"""The ledger's entries: what left active memory or came back, when, why and by whom."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from remembot_memory.records.types import PersonId, RecordId

UNDO_PERIOD = timedelta(days=7)


class Reason(StrEnum):
    FORGOTTEN = "forgotten"
    WITHDRAWN = "withdrawn"
    """The message behind it was edited or deleted, or the room may no longer hear what it was written with."""
    EDITED = "edited"
    """Its message was edited, and the old words are gone."""
    UNDONE = "undone"
    """Its owner undid the learning of it."""
    SUPERSEDED = "superseded"
    MERGED = "merged"
    EXPIRED = "expired"
    DECAYED = "decayed"
    PRUNED = "pruned"
    ERASED = "erased"
    RESTORED = "restored"


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    at: datetime
    reason: Reason
    actor: PersonId | None
    """None when it happened by itself."""
    record: RecordId | None
    type: str
    other: RecordId | None
    """What superseded or absorbed the record."""
    amount: int
    followers: int
    """How many turns, summaries and versions went along with it."""
