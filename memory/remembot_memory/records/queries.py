"""What a search is asked, and what it answers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from remembot_memory.records.types import Audience, Kind, PersonId, ProjectId, Record, RecordId, State


@dataclass(frozen=True, slots=True)
class RecordGroup:
    """All that decides whether a record may be searched. A person has few shelves, however many records."""

    type: type[Record]
    owner: PersonId
    audience: Audience
    project: ProjectId | None
    state: State

    @classmethod
    def of(cls, record: Record) -> "RecordGroup":
        return cls(type(record), record.owner, record.audience, record.project, record.state)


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


@dataclass(frozen=True, slots=True)
class Hit:
    record: Record
    parts: Mapping[str, float]
    """Each signal's addend to the score."""
    words: tuple[str, ...] = ()
    """The question's words that the record matched, as the question spelled them."""
    relevant: bool = True
    """Whether it clears the floor that keeps noise out of a prompt."""

    @property
    def id(self) -> RecordId:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text

    @property
    def score(self) -> float:
        return sum(self.parts.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    text: str
    k: int = 10
    types: tuple[type[Record], ...] = (Record,)
    kind: Kind | None = None
    period: Period | None = None
    as_of: datetime | None = None
    past: bool = False
    """Include facts that no longer hold, even if the question does not ask about the past."""
    earlier: Sequence[str] = ()
    """The conversation so far, which a follow-up question is read with."""
    skip: Collection[RecordId] = ()


@dataclass(frozen=True, slots=True)
class SearchResult:
    hits: list[Hit]
    by_meaning: bool
    """False when there was no embedder, and only keywords were searched."""
    taking_stock: bool = False
    """The question asks where things stand."""
    about_the_bot: bool = False
    """It asks what the bot said."""
