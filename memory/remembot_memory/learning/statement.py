"""What learning proposes, before it is reconciled and stored."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from remembot_memory.records.types import Kind, Mention, RecordId


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """A fact-to-be. The fields mean what they do on Fact."""

    text: str
    quote: str
    """The person's own words that bear it out, exactly as they stand in the turn."""
    at: datetime
    turn: RecordId | None = None
    kind: Kind = Kind.NOTE
    importance: int = 5
    applies_to: str | None = None
    valid_from: datetime | None = None
    expires_at: datetime | None = None
    mentions: tuple[Mention, ...] = ()


@dataclass(frozen=True, slots=True)
class Distillation:
    statements: tuple[Statement, ...]
    summary: str | None
    """The whole conversation so far, or None when nothing in it is worth a line."""


class Relation(StrEnum):
    """How a statement stands to a stored fact. It does not say which of the two is the newer."""

    SAME = "same"
    CONTRADICTS = "contradicts"
    DISTINCT = "distinct"
