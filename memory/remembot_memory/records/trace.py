"""Which records an answer was given. A trace holds only ids and numbers, so no forgotten text stays in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from remembot_memory.records.types import RecordId


class Use(StrEnum):
    """Why a record was put into a prompt, or why it was left out."""

    INSTRUCTION = "instruction"
    HOT = "hot"
    RECALLED = "recalled"
    BACKGROUND = "background"
    """Added as the history of a recalled fact, or as the state of a project."""
    LOOKED_UP = "looked_up"
    CONVERSATION = "conversation"
    TOO_WEAK = "too_weak"
    NO_ROOM = "no_room"


MISSED = (Use.TOO_WEAK, Use.NO_ROOM)
MOST_HITS_USED = 10
_LISTS = ("items", "passages")


@dataclass(frozen=True, slots=True)
class TraceItem:
    """One record in a trace, with the parts of its search score if it has one."""

    id: RecordId
    use: Use
    parts: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    items: tuple[TraceItem, ...]
    model: str | None
    """The model that answered. None when the answer came straight from memory."""
    tokens: int = 0
    budget: int = 0
    by_meaning: bool = True
    passages: tuple[TraceItem, ...] = ()
    """The passages of documents that it was given. Their ids are not those of records."""

    @property
    def used(self) -> set[RecordId]:
        """The records that count as used, which delays their decay.

        Being in the hot cache alone does not count, and nor does being one of many lesser hits.
        """
        hits = [item for item in self.items if item.parts and item.use not in MISSED]
        best = sorted(hits, key=lambda item: -sum(item.parts.values()))[:MOST_HITS_USED]
        unscored = [item for item in self.items if item.use in (Use.BACKGROUND, Use.LOOKED_UP)]
        return {item.id for item in (*best, *unscored)}

    @property
    def given(self) -> set[RecordId]:
        """The records that the model was shown."""
        return {item.id for item in self.items if item.use not in MISSED}

    def to_json(self) -> dict[str, Any]:
        stored = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in _LISTS}
        for name in _LISTS if self.passages else ["items"]:
            stored[name] = [{"id": item.id, "use": item.use, "parts": dict(item.parts)} for item in getattr(self, name)]
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Trace":
        lists = {
            name: tuple(TraceItem(item["id"], Use(item["use"]), item["parts"]) for item in stored.get(name, ()))
            for name in _LISTS
        }
        return cls(**{**stored, **lists})
