"""Deciding which entity a name in a new fact refers to. An entity is only an id: its names live in its facts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import insert

from remembot_memory.engine.change import Change
from remembot_memory.learning.english.describe import occurrence, role_of
from remembot_memory.records.types import EntityId, Fact, Mention
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import entities, mentions
from remembot_memory.text.terms import terms

UNTYPED = "thing"
_ADD_ENTITY = Prepared(insert(entities).returning(entities.c.id))
_ADD_MENTION = Prepared(insert(mentions))


async def link_mentions(change: Change, fact: Fact, known: Sequence[Fact]) -> Fact:
    """Link each name in a new fact to an existing or new entity."""
    linked = []
    for mention in (*fact.mentions, *_unmarked(fact, known)):
        entity = identify(mention, fact, known)
        if entity is None:
            entity = await _ADD_ENTITY.scalar(change.db, owner=fact.owner)
        await _ADD_MENTION.run(change.db, fact=fact.id, entity=entity, name=mention.name, type=mention.type)
        linked.append(replace(mention, entity=entity))
    return replace(fact, mentions=tuple(linked))


def identify(mention: Mention, fact: Fact, known: Iterable[Fact]) -> EntityId | None:
    """Return the entity with this name, type and role. Of several, choose the one whose facts share most words."""
    name = mention.name.casefold()
    namesakes: dict[EntityId, list[tuple[Mention, Fact]]] = defaultdict(list)
    for other in known:
        for named in other.mentions:
            if named.entity and named.name.casefold() == name and _within_reach(other, fact):
                namesakes[named.entity].append((named, other))
    role = _roles(mention, fact)
    fitting = [
        entity
        for entity, uses in namesakes.items()
        if _compatible(mention.type, {named.type for named, _ in uses}) and _may_have(role, uses)
    ]
    if len(fitting) > 1:
        said = set(terms(fact.text))
        shared = {
            entity: len(said.intersection(term for _, other in namesakes[entity] for term in terms(other.text)))
            for entity in fitting
        }
        most = max(shared.values())
        fitting = [entity for entity in fitting if shared[entity] == most]
    # A guess between two would join one thing's facts to another, which is worse than leaving them apart.
    return fitting[0] if len(fitting) == 1 else None


def _may_have(role: set[str], uses: Sequence[tuple[Mention, Fact]]) -> bool:
    """Whether an entity's known roles allow this one. Reading roles is slow, so it is skipped if `role` is empty."""
    known = {term for use in uses for term in _roles(*use)} if role else set()
    return not known or role <= known


def _unmarked(fact: Fact, known: Sequence[Fact]) -> list[Mention]:
    """Find known names that the fact does not write as names: "we took biscuit to the vet"."""
    text = fact.text.casefold()
    names = {
        named.name.casefold()
        for other in known
        for named in other.mentions
        if named.name.casefold() in text and _within_reach(other, fact) and _surely_a_name(named, other)
    }
    marked = [mention.name.casefold() for mention in fact.mentions]
    spelled = (occurrence(name, fact.text) for name in sorted(names) if not any(name in other for other in marked))
    found = (Mention(name, UNTYPED) for name in spelled if name)
    return [mention for mention in found if identify(mention, fact, known) is not None]


def _within_reach(other: Fact, fact: Fact) -> bool:
    return other.owner == fact.owner and other.project in (None, fact.project)


def _surely_a_name(mention: Mention, fact: Fact) -> bool:
    """Whether a mention is a name, and not just a capitalised first word: "Coffee keeps me awake"."""
    return mention.type != UNTYPED or not fact.text.startswith(mention.name)


def _roles(mention: Mention, fact: Fact) -> set[str]:
    return set(terms(role_of(mention.name, fact.text) or ""))


def _compatible(type_: str, known: set[str]) -> bool:
    return type_ == UNTYPED or type_ in known or known == {UNTYPED}
