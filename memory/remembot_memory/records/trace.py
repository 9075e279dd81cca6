"""What an answer was given. It holds ids and numbers, so forgetting a record leaves nothing of it here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from remembot_memory.records.types import RecordId


class Use(StrEnum):
    INSTRUCTION = "instruction"
    HOT = "hot"
    RECALLED = "recalled"
    BACKGROUND = "background"
    """Brought along as the history of what was recalled, or as the state of a project."""
    LOOKED_UP = "looked_up"
    CONVERSATION = "conversation"
    TOO_WEAK = "too_weak"
    NO_ROOM = "no_room"


MISSED = (Use.TOO_WEAK, Use.NO_ROOM)


@dataclass(frozen=True, slots=True)
class Traced:
    id: RecordId
    use: Use
    parts: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    items: tuple[Traced, ...]
    model: str | None
    """None when the notebook answered."""
    tokens: int = 0
    budget: int = 0
    by_meaning: bool = True

    @property
    def used(self) -> set[RecordId]:
        """What the message called for. Merely sitting in the hot cache earns no score, and is not use."""
        called_for = (Use.BACKGROUND, Use.LOOKED_UP)
        return {item.id for item in self.items if item.use in called_for or (item.parts and item.use not in MISSED)}

    @property
    def given(self) -> set[RecordId]:
        return {item.id for item in self.items if item.use not in MISSED}

    def to_json(self) -> dict[str, Any]:
        items = [{"id": item.id, "use": item.use, "parts": dict(item.parts)} for item in self.items]
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"items": items}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Trace":
        items = tuple(Traced(item["id"], Use(item["use"]), item["parts"]) for item in stored["items"])
        return cls(**{**stored, "items": items})
