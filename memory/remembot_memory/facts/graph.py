"""The graph: facts grouped by the entities that they mention."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select, update

from remembot_memory.engine.scope import Scope
from remembot_memory.facts.entities import UNTYPED
from remembot_memory.facts.facts import Facts
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import EntityId, Fact, Mention
from remembot_memory.storage.schema import entities


@dataclass(frozen=True, slots=True)
class Entity:
    """A person, place or thing. Its names and type come only from the facts that one viewer may hear."""

    id: EntityId
    name: str
    aliases: tuple[str, ...]
    type: str
    facts: tuple[Fact, ...]

    @property
    def neighbours(self) -> set[EntityId]:
        return {named.entity for fact in self.facts for named in fact.mentions if named.entity} - {self.id}

    def is_called(self, name: str) -> bool:
        return name.casefold() in (known.casefold() for known in (self.name, *self.aliases, f"@{self.id}"))


def entities_of(facts: Iterable[Fact]) -> dict[EntityId, Entity]:
    """Return the entities that these facts mention, the most mentioned first."""
    seen: dict[EntityId, list[tuple[Mention, Fact]]] = defaultdict(list)
    for fact in facts:
        for named in fact.mentions:
            if named.entity:
                seen[named.entity].append((named, fact))
    return {id_: _entity(id_, found) for id_, found in sorted(seen.items(), key=lambda item: -len(item[1]))}


def names_and_type(spellings: Counter[tuple[str, str]]) -> tuple[str, tuple[str, ...], str]:
    """Return an entity's name, aliases and type, given how often it is mentioned with each name and type."""
    names, types = Counter[str](), Counter[str]()
    for (name, type_), uses in spellings.items():
        names[name] += uses
        types[type_] += uses
    usual, *others = (name for name, _ in names.most_common())
    aliases = {name.casefold(): name for name in others if name.casefold() != usual.casefold()}
    typed = (type_ for type_, _ in types.most_common() if type_ != UNTYPED)
    return usual, tuple(aliases.values()), next(typed, UNTYPED)


def _entity(id_: EntityId, found: list[tuple[Mention, Fact]]) -> Entity:
    spellings = Counter((named.name, named.type) for named, _ in found)
    return Entity(id_, *names_and_type(spellings), tuple(dict.fromkeys(fact for _, fact in found)))


class Graph:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def entities(self) -> dict[EntityId, Entity]:
        return entities_of(await Facts(self._scope).listed())

    async def merge(self, name: str, into: str) -> Entity:
        """Merge two entities. `/undo` with no number separates them again."""
        known = list((await self.entities()).values())
        gone, kept = _only(known, name), _only(known, into)
        if gone.id == kept.id:
            raise Refused(Phrase("Those are one and the same already."))
        async with self._scope.write() as (change, viewer):
            if any(fact.owner != viewer.id for fact in gone.facts + kept.facts):
                raise Refused(Phrase("One of those comes from someone else's note, so it is not yours to merge."))
            moving = (entities.c.id == gone.id) | (entities.c.merged_into == gone.id)
            for entity in (await change.db.execute(select(entities).where(moving))).all():
                was = {"record": entity.id, "along_with": entity.merged_into, "room": viewer.audience().room}
                await change.enter(viewer.id, Reason.MERGED, type="entity", actor=viewer.id, other=kept.id, **was)
            await change.db.execute(update(entities).where(moving).values(merged_into=kept.id))
            await change.start_epoch(viewer.id)
        return (await self.entities())[kept.id]


def _only(known: list[Entity], name: str) -> Entity:
    matches = [entity for entity in known if entity.is_called(name)]
    if not matches:
        raise NotFound(Phrase("I know nothing by one of those names here. /graph lists the names that I know."))
    if len(matches) > 1:
        choices = " or ".join(f"@{entity.id} ({entity.type})" for entity in matches)
        raise Refused(Phrase("More than one thing has that name. Say which by its number: {choices}.", choices=choices))
    return matches[0]
