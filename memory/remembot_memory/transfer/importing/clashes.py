"""Where a file disagrees with what is here, or with itself, and which side holds. This only reads."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.facts.reconcile import UNDATED, Verdict, relate
from remembot_memory.learning.neighbours import Neighbours
from remembot_memory.learning.statement import Relation
from remembot_memory.records.types import Fact, Instruction, PersonId, ProjectId, Reach, Record, RecordId, Skill, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import evidence, projects, records
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing.drafts import Draft, load_in_pages
from remembot_memory.transfer.importing.filter import FilteredBatch

_UNUSED_ID = 2**62


class Outcome(Enum):
    """Of the entry in the file."""

    REPLACES = auto()
    OVERRIDES = auto()
    """Inside a project, one of the two speaks for the other."""
    OLDER = auto()
    UNDATED = auto()
    """Like an older one, it is kept as history."""
    BOTH_STAY = auto()


@dataclass(frozen=True, slots=True)
class Clash:
    entry: Record
    other: Record
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Comparison:
    """The facts that a file brings, beside those that were here."""

    neighbours: Neighbours
    were_here: Collection[RecordId]
    undated: Collection[RecordId]

    @classmethod
    def of(
        cls, arrived: Sequence[Fact], earlier: Sequence[Fact], undated: Collection[RecordId], *, listed: bool
    ) -> "Comparison":
        """An export's facts have been compared with each other already. Those of a list have not."""
        return cls(Neighbours([*(arrived if listed else ()), *earlier]), {fact.id for fact in earlier}, undated)

    def verdicts(self, facts: Iterable[Fact]) -> list[Verdict]:
        return [(fact, *related) for fact in facts for related in relate(fact, self.neighbours.near(fact))]

    def clash(self, fact: Fact, other: Fact) -> Clash:
        """As `reconciling.settle` decides it, except that an undated entry gives way to what was here."""
        older, newer = sorted((fact, other), key=lambda each: (each.last_said_at, each.id))
        if newer.id in self.undated:
            gives_way = newer is fact and other.id in self.were_here and fact.project == other.project
            return Clash(fact, other, Outcome.UNDATED if gives_way else Outcome.BOTH_STAY)
        if fact.project != other.project:
            return Clash(fact, other, Outcome.OVERRIDES)
        if older.audience.reach is Reach.NOTE:
            return Clash(fact, other, Outcome.BOTH_STAY)
        return (
            Clash(newer, older, Outcome.REPLACES) if older.id in self.were_here else Clash(older, newer, Outcome.OLDER)
        )

    def clashes(self, verdicts: Iterable[Verdict]) -> list[Clash]:
        return [self.clash(fact, other) for fact, other, relation in verdicts if relation is Relation.CONTRADICTS]


async def undated_facts(db: AsyncConnection, owner: PersonId) -> set[RecordId]:
    mine = select(evidence.c.fact).join(records, records.c.id == evidence.c.fact).where(records.c.owner == owner)
    return set(
        await db.scalars(mine.group_by(evidence.c.fact).having(func.count().filter(evidence.c.type != UNDATED) == 0))
    )


class Forecast:
    """The clashes of a file that is not stored yet."""

    def __init__(self, owner: PersonId, *, listed: bool) -> None:
        self._owner = owner
        self._listed = listed
        self._drafts: list[Draft] = []
        self._here: dict[int | None, RecordId | None] = {}
        self._successors: dict[int | None, int] = {}

    def add(self, batch: Sequence[file.Item], sifted: FilteredBatch) -> None:
        self._drafts += [draft for draft in sifted.new if not draft.conversation and draft.record.state is State.ACTIVE]
        self._here |= {draft.item.id: here for draft, here in sifted.known if isinstance(draft.record, Fact)}
        self._successors |= {
            each.replaced_by: each.id for each in batch if isinstance(each, file.Links) and each.replaced_by
        }

    async def clashes(self, db: AsyncConnection) -> list[Clash]:
        if not self._drafts:
            return []
        kinds = rows.is_a(Fact) | rows.is_a(Skill) | rows.is_a(Instruction)
        earlier = await load_in_pages(db, Record, records.c.owner == self._owner, rows.IS_ACTIVE, kinds)
        named = await db.execute(select(projects.c.name, projects.c.id).where(projects.c.owner == self._owner))
        known = {name.casefold(): id_ for name, id_ in named}
        return await asyncio.to_thread(self._compare, earlier, known, await undated_facts(db, self._owner))

    def _compare(self, earlier: Sequence[Record], named: dict[str, ProjectId], undated: set[RecordId]) -> list[Clash]:
        by_id, by_name = {old.id: old for old in earlier}, {_place(old): old for old in earlier}
        found, arrived = [], []
        for id_, draft in enumerate(self._drafts, _UNUSED_ID):
            project = named.setdefault(draft.project.casefold(), ProjectId(id_)) if draft.project else None
            new = replace(draft.record, id=RecordId(id_), project=project)
            if isinstance(new, Fact):
                arrived.append(new)
                undated.update([new.id] * draft.undated)
                ended = self._here.get(self._successors[draft.item.id]) if draft.item.id in self._successors else None
                if ended and isinstance(old := by_id.get(ended), Fact) and ends(old, new):
                    found.append(Clash(new, old, Outcome.REPLACES))
            elif isinstance(new, Skill | Instruction) and (old := by_name.get(_place(new))):
                found.append(Clash(new, old, Outcome.OLDER if old.at > new.at else Outcome.REPLACES))
        facts = [old for old in earlier if isinstance(old, Fact)]
        comparison = Comparison.of(arrived, facts, undated, listed=self._listed)
        return found + comparison.clashes(comparison.verdicts(arrived))


def ends(old: Fact, new: Fact) -> bool:
    """The old one was here already, and an export knows of a later version."""
    in_force = old.state is State.ACTIVE and old.audience.reach is not Reach.NOTE
    return in_force and old.last_said_at < new.last_said_at


def _place(record: Record) -> tuple[object, ...]:
    """Only one skill or set of instructions holds for each."""
    return record.type, getattr(record, "name", None), record.audience.room, record.project
