"""Hiding facts that are duplicated, replaced or overridden by a project, and marking what states an old one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from remembot_memory.records.audience import Viewer, may_hear
from remembot_memory.records.types import Fact, Record, RecordId, Role, State, Summary, Turn
from remembot_memory.text.overlap import Terms, terms_of


class EndedFacts:
    """Facts that no longer hold."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        self.ids = {fact.id for fact in facts}
        self._turns = {turn for fact in facts for turn in fact.turns}

    def stated_in(self, record: Turn | Summary) -> bool:
        """Whether a turn gave one of them, or a reply or summary has all the words of one that still held then."""
        if record.id in self._turns:
            return True
        if not self.facts or (isinstance(record, Turn) and record.role is not Role.BOT):
            return False
        said = terms_of(record.text)
        return any(record.at < end and held <= said for term in said for held, end in self._by_term.get(term, ()))

    @cached_property
    def _by_term(self) -> dict[str, list[tuple[Terms, datetime]]]:
        """Each fact's terms and end, under its longest term."""
        found = defaultdict(list)
        for fact in self.facts:
            if fact.valid_until and (held := terms_of(fact.text)):
                found[max(held, key=len)].append((held, fact.valid_until))
        return found


@dataclass(frozen=True, slots=True)
class Precedence:
    """Which facts to hide from a viewer, and which to show as no longer true."""

    hidden: frozenset[RecordId]
    outdated: EndedFacts
    """Facts replaced by one that the viewer may hear."""
    outdated_unseen: EndedFacts
    """Facts replaced by one that the viewer may not hear. Calling them outdated would reveal that it exists."""
    expired: EndedFacts

    def judge(self, record: Record) -> Record | None:
        """Return a turn or summary marked as past if it states an old fact, or None if it must be hidden."""
        if not isinstance(record, Turn | Summary):
            return record
        if self.outdated_unseen.stated_in(record):
            return None
        if self.outdated.stated_in(record):
            return replace(record, state=State.SUPERSEDED)
        return replace(record, state=State.EXPIRED) if self.expired.stated_in(record) else record


def precedence(viewer: Viewer, facts: Mapping[RecordId, Fact]) -> Precedence:
    """Work out which facts to hide because they are duplicated, replaced or overridden by a project."""
    linked = [f for f in facts.values() if (f.successor or f.same_as or f.shadows) and may_hear(viewer, f)]
    hidden = {*_duplicates_to_hide(linked), *viewer.withheld}
    outdated, unseen = [], []
    for fact in linked:
        if fact.state is State.ACTIVE and fact.shadows and (shadowed := facts.get(fact.shadows)):
            hidden.update((shadowed.id, *shadowed.turns))
        elif fact.state is State.SUPERSEDED and _may_hear_successor(viewer, fact, facts):
            outdated.append(fact)
        elif fact.state is State.SUPERSEDED:
            unseen.append(fact)
            hidden.update((fact.id, *fact.turns))
    expired = [fact for fact in facts.values() if fact.state is State.EXPIRED and may_hear(viewer, fact)]
    return Precedence(frozenset(hidden), EndedFacts(outdated), EndedFacts(unseen), EndedFacts(expired))


def has_same_precedence(old: Fact, new: Fact) -> bool:
    """Whether a change to a fact, such as a use or a pin, leaves every viewer's `Precedence` as it was."""
    pinned = new.pinned if new.same_as else old.pinned
    return replace(new, uses=old.uses, last_used_at=old.last_used_at, pinned=pinned) == old


def _may_hear_successor(viewer: Viewer, fact: Fact, facts: Mapping[RecordId, Fact]) -> bool:
    successor = facts.get(fact.successor) if fact.successor else None
    return successor is not None and may_hear(viewer, successor)


def _duplicates_to_hide(facts: Iterable[Fact]) -> Iterable[RecordId]:
    """Yield all but one of each group of facts that say the same. The pinned, owner's or newest one is kept."""
    seen: set[tuple[RecordId, State]] = set()
    for fact in sorted(facts, key=lambda fact: (not fact.pinned, bool(fact.agent), -fact.id)):
        if fact.same_as:
            if (fact.same_as, fact.state) in seen:
                yield fact.id
            seen.add((fact.same_as, fact.state))
