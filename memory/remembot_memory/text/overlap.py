"""Whether a text repeats something that is being forgotten."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from remembot_memory.text.terms import terms

Terms = frozenset[str]

RESTATES = 0.75
REPEATS = 0.6
# Sharing one of these with a fact gives nothing of it away.
LIGHT_TERMS = frozenset(
    terms("like love use want need get go make work live prefer name call think know say tell good new day time thing")
)


class TermOverlap:
    """The terms of each forgotten text."""

    def __init__(self, of: Iterable[Terms] = ()) -> None:
        self.of = tuple(set(filter(None, of)))
        self._by_rare_term: dict[float, dict[str, list[Terms]]] = {}

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "TermOverlap":
        return cls(frozenset(terms(text)) for text in texts)

    @cached_property
    def terms(self) -> Terms:
        return frozenset().union(*self.of)

    def restated_in(self, text: str) -> bool:
        """It says most of the same. This is the test for a person's own words, which should not go on a suspicion."""
        return self.share_in(terms_of(text), RESTATES)

    def contained_in(self, text: str) -> bool:
        return self.share_in(terms_of(text), 1)

    def touches(self, text: str) -> bool:
        """It has a telling word of theirs, or all the words of one that has no telling word."""
        return bool(self.telling(terms_of(text))) or self.contained_in(text)

    def adds_to(self, text: str, base: str) -> bool:
        """Whether `text` has a forgotten word that `base` has not."""
        return not self.terms.isdisjoint(terms_of(text) - terms_of(base))

    def repeated_in(self, text: str, besides: Iterable[str] = ()) -> bool:
        """It says much of the same, or has a telling word that it cannot have got from the texts `besides`.

        "Zebrafish." is a whole answer, so one word is enough. This is the test for what the bot wrote.
        """
        said = terms_of(text)
        if not (telling := self.telling(said)):
            return self.contained_in(text)
        return self.share_in(said, REPEATS) or bool(telling.difference(*map(terms_of, besides)))

    def telling(self, said: Terms) -> Terms:
        return (said & self.terms) - LIGHT_TERMS

    def share_in(self, said: Terms, share: float) -> bool:
        """Whether `said` has at least this share of the terms of any one text."""
        filed = self._filed(share)
        return any(len(said & text) >= share * len(text) for term in said for text in filed.get(term, ()))

    def _filed(self, share: float) -> dict[str, list[Terms]]:
        """Each text under so many of its rarest terms that nothing can have that share of it and none of those."""
        if share not in self._by_rare_term:
            frequency = Counter(term for text in self.of for term in text)
            filed = defaultdict(list)
            for text in self.of:
                for term in sorted(text, key=frequency.__getitem__)[: len(text) - math.ceil(share * len(text)) + 1]:
                    filed[term].append(text)
            self._by_rare_term[share] = filed
        return self._by_rare_term[share]


@lru_cache(maxsize=32)  # One text is put to several tests in a row.
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))
