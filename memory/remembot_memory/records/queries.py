"""The requests and results of a search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from remembot_memory.records.types import (
    Audience,
    ConversationId,
    Kind,
    PersonId,
    ProjectId,
    Record,
    RecordId,
    State,
    Turn,
)


class RecordGroup(NamedTuple):
    """The fields that decide whether a record may be searched. Many records share one group, which is tested once."""

    type: type[Record]
    owner: PersonId
    audience: Audience
    project: ProjectId | None
    state: State


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to, but not including, `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True, slots=True)
class SearchFilter:
    """The records that a search may read. No other record affects its hits or their scores."""

    admits: Callable[[RecordGroup], bool]
    hidden: frozenset[RecordId] = frozenset()
    period: Period | None = None
    wants: Callable[[RecordGroup], bool] = lambda _: True
    """Which of those records may be hits. The others only lead to hits."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A record that a search found, with its score."""

    record: Record
    parts: Mapping[str, float]
    """The parts that add up to the score, by name."""
    words: tuple[str, ...] = ()
    """The question's words that the record matched, as the question spelled them."""
    relevant: bool = True
    """Whether the match is strong enough to go into a prompt."""
    burst: tuple[Turn, ...] = ()
    """In a wide search, the short messages that were sent in a row with this one, and itself, in order."""
    question: Turn | None = None
    """In a wide search, the question that this short message answers."""

    @property
    def id(self) -> RecordId:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text

    @property
    def thought(self) -> list[Record]:
        """The record, with its question and burst if it has them, in order."""
        return [*filter(None, [self.question]), *(self.burst or [self.record])]

    @property
    def score(self) -> float:
        return sum(self.parts.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    """A request for the best `k` records that match `text`."""

    text: str
    k: int = 10
    types: tuple[type[Record], ...] = (Record,)
    kind: Kind | None = None
    period: Period | None = None
    as_of: datetime | None = None
    past: bool = False
    """Include facts that no longer hold, even if the question does not ask about the past."""
    earlier: Sequence[str] = ()
    """The conversation's earlier messages, which give a follow-up question its subject."""
    skip: Collection[RecordId] = ()
    wide: bool = False
    """For a prompt: give short turns their bursts and questions, and for a question go on past `k` relevant hits."""
    in_english: str = ""
    """The text with its dates put into English, if they are in another language."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing:
    """Which records a list shows."""

    type: Literal["fact", "skill", "instruction"] = "fact"
    state: Literal["active", "past", "all"] = "active"
    kind: Kind | None = None
    entity: int | None = None
    contains: str = ""
    plans: bool = False
    """Only plans, and other facts that end on a date."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    hits: list[Hit]
    by_meaning: bool
    """False when there was no embedder, and only keywords were searched."""
    asks_for_status: bool = False
    """Whether the question asks for the status of some work, such as "where did we leave off?"."""
    about_the_bot: bool = False
    """Whether the question asks what the bot said."""
    plans_in: Period | None = None
    """For a question that asks only what is coming up, the days that it means."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Pending:
    """A person's messages that wait to be learned from."""

    turns: tuple[Turn, ...] = ()
    """The latest few, oldest first."""
    total: int = 0
    imported: int = 0
    """How many imported messages wait besides. They are in neither `turns` nor `total`."""
    conversations: tuple[ConversationId, ...] = ()
