"""Finding the few facts worth comparing with a new one, so that a long list does not compare every pair."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from remembot_memory.learning.english.claims import claim_of, is_value
from remembot_memory.learning.labels import without_topics
from remembot_memory.records.types import Fact, RecordId
from remembot_memory.text.terms import terms

MOST_COMPARED = 40
TERMS_OF_A_LONG_FACT = 4
TERMS_SHARED = 2


class Neighbours:
    """An index of facts by their words, their slot (such as "I live in") and the names that they mention."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_key: dict[Hashable, list[Fact]] = defaultdict(list)
        self._by_name: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        for key in _keys(fact):
            self._by_key[key].append(fact)
        for named in fact.mentions:
            self._by_name[named.name.casefold()].append(fact)

    def near(self, fact: Fact) -> list[Fact]:
        """The facts that share the rarest words of `fact`, or its subject and slot."""
        found: dict[RecordId, Fact] = {}
        for sharing in sorted((self._by_key.get(key, []) for key in _keys(fact)), key=len):
            if (room := MOST_COMPARED - len(found)) > 0:
                found |= {other.id: other for other in sharing[-room:]}
        return list(found.values())

    def naming(self, name: str) -> list[Fact]:
        """The latest facts that mention a name."""
        return self._by_name.get(name.casefold(), [])[-MOST_COMPARED:]


def on_its_subject(text: str, facts: Iterable[Fact]) -> Iterable[Fact]:
    """Leave out the facts that the rules cannot relate to a new one. Parsing them all would cost more than learning.

    A long fact that fills no slot and makes no choice is related only to one in nearly the same words.
    """
    claim = claim_of(without_topics(text))
    standard = set(terms(" ".join(word for word in claim.words if not is_value(word))))
    if claim.slot or claim.choice or len(standard) < TERMS_OF_A_LONG_FACT:
        return facts
    either_wording = standard.union(terms(text))
    return (fact for fact in facts if len(either_wording.intersection(terms(fact.text))) >= TERMS_SHARED)


def _keys(fact: Fact) -> list[Hashable]:
    claim = claim_of(without_topics(fact.text))
    slot = [(claim.slot.subject, claim.slot.name)] if claim.slot else []
    return [(fact.text.casefold(),), *slot, *dict.fromkeys(claim.words)]
