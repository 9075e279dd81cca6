"""Testing whether a text repeats something that is being forgotten."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from remembot_memory.text.terms import terms

Terms = frozenset[str]

RESTATES = 0.75
REPEATS = 0.6
# These are too common to reveal anything about a fact.
COMMON_TERMS = frozenset(
    terms("like love use want need get go make work live prefer name call think know say tell good new day time thing")
)


class TermOverlap:
    """Compares other texts with the terms of a set of forgotten texts."""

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
        """Whether `text` has most of the terms of a forgotten text.

        This stricter test is for a person's own words, which should not be removed on weak evidence.
        """
        return self.share_in(terms_of(text), RESTATES)

    def contained_in(self, text: str) -> bool:
        """Whether `text` has every term of a forgotten text."""
        return self.share_in(terms_of(text), 1)

    def touches(self, text: str) -> bool:
        """Whether `text` has a distinctive forgotten term, or every term of a forgotten text."""
        return bool(self.telling(terms_of(text))) or self.contained_in(text)

    def adds_to(self, text: str, base: str) -> bool:
        """Whether `text` has a forgotten term that `base` lacks."""
        return not self.terms.isdisjoint(terms_of(text) - terms_of(base))

    def repeated_in(self, text: str, besides: Iterable[str] = ()) -> bool:
        """Whether `text` has much of a forgotten text, or a distinctive term that is not in the texts `besides`.

        This looser test is for what the bot wrote. "Zebrafish." is a whole answer, so one word is enough.
        """
        said = terms_of(text)
        if not (telling := self.telling(said)):
            return self.contained_in(text)
        return self.share_in(said, REPEATS) or bool(telling.difference(*map(terms_of, besides)))

    def telling(self, said: Terms) -> Terms:
        """The forgotten terms in `said` that are distinctive enough to reveal something."""
        return (said & self.terms) - COMMON_TERMS

    def share_in(self, said: Terms, share: float) -> bool:
        """Whether `said` has at least this share of the terms of any one text."""
        index = self._index(share)
        return any(len(said & text) >= share * len(text) for term in said for text in index.get(term, ()))

    def _index(self, share: float) -> dict[str, list[Terms]]:
        """Index each text by its rarest terms: just enough of them that any match of this `share` must include one."""
        if share not in self._by_rare_term:
            frequency = Counter(term for text in self.of for term in text)
            index = defaultdict(list)
            for text in self.of:
                for term in sorted(text, key=frequency.__getitem__)[: len(text) - math.ceil(share * len(text)) + 1]:
                    index[term].append(text)
            self._by_rare_term[share] = index
        return self._by_rare_term[share]


@lru_cache(maxsize=32)  # Several tests in a row ask about the same text.
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))


def stands_for(quote: str, fact: str) -> bool:
    """Whether a quote says its fact by itself. "Yes" and "the second one" do not, and must never be matched alone."""
    return len(terms_of(quote) & terms_of(fact)) >= RESTATES * len(terms_of(fact))
