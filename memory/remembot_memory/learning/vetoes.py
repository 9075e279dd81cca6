"""Which of a model's verdicts on two statements the words themselves leave possible."""

import re
from functools import lru_cache
from itertools import groupby, pairwise

from remembot_memory.learning.claims import Claim, claim_of, is_value
from remembot_memory.learning.intents import is_correction
from remembot_memory.learning.lexicon import PEOPLE, PETS
from remembot_memory.learning.spelling import spelled_apart, symbols
from remembot_memory.learning.statement import Relation, Statement
from remembot_memory.learning.words import FUNCTION_WORDS, word_set
from remembot_memory.records import Fact, Kind
from remembot_memory.search.terms import terms

_OCCASIONS = frozenset({Kind.EVENT, Kind.PLAN})
_STAY_TRUE = frozenset({Kind.EVENT, Kind.FAILURE})
# Little words that change what is said: a flight to Rome is not a flight from Rome.
_TELLING = word_set("from before after with without until was were had will would should must can only or")
_LIGHT = frozenset(terms("usually generally normally mostly every kind sort person someone thing get go"))
# These mark an addition ("no, I have been to Rome") or an ending, and not one value put for another.
_NO_SUBSTITUTION = re.compile(r"(?i)\b(?:have|like|love|speak|know|visited|been|met|went|any ?more|no longer)\b")
_WORDS_OF_A_SUBJECT = 3


def allowed_verdicts(new: Statement, old: Fact) -> set[Relation]:
    """What even a weak model is believed on. DISTINCT is always allowed, and is not listed."""
    ours, theirs = claim_of(new.text), claim_of(old.text)
    if not _about_the_same_people(ours, theirs):
        return set()
    possible = {
        Relation.SAME: _may_merge(new, old) and _could_be_same(ours, theirs),
        Relation.CONTRADICTS: old.kind not in _STAY_TRUE and _could_conflict(ours, theirs, new, old),
    }
    return {relation for relation, holds in possible.items() if holds}


def plausible_verdicts(new: Statement, old: Fact) -> set[Relation]:
    """What a capable model is believed on. Even so, it cannot merge away a detail, or end a constraint or an event."""
    ours, theirs = claim_of(new.text), claim_of(old.text)
    if not _about_the_same_people(ours, theirs) or Kind.CONSTRAINT in (new.kind, old.kind) or ours.adds:
        return set()
    alike = (ours.negated, ours.ended, _particulars(ours)) == (theirs.negated, theirs.ended, _particulars(theirs))
    many_valued = (
        any(claim.slot and not claim.slot.single for claim in (ours, theirs)) and ours.negated == theirs.negated
    )
    differ = ours.words != theirs.words or symbols(new.text) != symbols(old.text)
    possible = {
        Relation.SAME: alike and _may_merge(new, old),
        Relation.CONTRADICTS: old.kind not in _STAY_TRUE and not many_valued and differ,
    }
    return {relation for relation, holds in possible.items() if holds}


def loses_nothing(new: str, old: str) -> bool:
    """Whether `old` can stand for `new` in all that their claims' words leave out."""
    return claim_of(new).aside in ((), claim_of(old).aside) and not spelled_apart(new, old)


def other_occasion(new: Statement, old: Fact) -> bool:
    """Two visits to the dentist can be told in the same words."""
    dated = new.valid_from and old.valid_from and new.valid_from != old.valid_from
    return bool(dated) and new.kind in _OCCASIONS and old.kind in _OCCASIONS


@lru_cache(maxsize=16)
def was_a_correction(quote: str) -> bool:
    return is_correction(quote) and not _NO_SUBSTITUTION.search(quote)


def _may_merge(new: Statement, old: Fact) -> bool:
    ours, theirs = claim_of(new.text), claim_of(old.text)
    # The same words in another order, or with another of them denied: "the cat chased the dog".
    if sorted(ours.words) == sorted(theirs.words) and (ours.words, ours.denial) != (theirs.words, theirs.denial):
        return False
    return not other_occasion(new, old) and loses_nothing(new.text, old.text)


def _about_the_same_people(ours: Claim, theirs: Claim) -> bool:
    return _others(ours) <= set(theirs.words) and _others(theirs) <= set(ours.words)


def _others(claim: Claim) -> set[str]:
    """Who it is about, if not its author."""
    return set(claim.words[:_WORDS_OF_A_SUBJECT]) & (PEOPLE | PETS) | set(claim.words[:1]) & claim.names


def _could_be_same(ours: Claim, theirs: Claim) -> bool:
    """A merge keeps the old wording, so the new one may add nothing to it, and may leave out little."""
    said, kept = _topic(ours), _topic(theirs)
    left_out = set(kept) - set(said)
    return (
        (ours.negated, ours.ended) == (theirs.negated, theirs.ended)
        and _particulars(ours) == _particulars(theirs)
        and bool(said)
        and said == [term for term in kept if term in said]
        and left_out <= {kept[0]} - {kept[-1]}
    )


def _could_conflict(ours: Claim, theirs: Claim, new: Statement, old: Fact) -> bool:
    """They must be about one thing, and something in the words must mark a change."""
    said, kept = set(_topic(ours)), set(_topic(theirs))
    if ours.adds or ours.words == theirs.words or "and" in theirs.words:
        return False
    if ours.negated != theirs.negated:
        return bool(said) and said == kept and _particulars(ours) == _particulars(theirs)
    if old.kind is Kind.CONSTRAINT or ours.negated or ours.slot or theirs.slot:
        return False
    marked = ours.changes or was_a_correction(new.quote)
    if ours.choice and theirs.choice:
        return marked and not ours.choice.dropped and not ours.choice.purpose and ours.choice.rivals(theirs.choice)
    if theirs.happened or kept <= said or not marked:
        return False
    if "instead" in ours.words:
        return len(said & kept) * 2 >= len(kept)
    return _frame(ours) == _frame(theirs)


def _frame(claim: Claim) -> list[str]:
    """What is left with the names and numbers blanked."""
    blanked = ("#" if word in claim.names or is_value(word) else word for word in claim.words)
    return [word for word, _ in groupby(blanked)]


def _topic(claim: Claim) -> list[str]:
    line = " ".join(word for word in claim.words if word not in FUNCTION_WORDS)
    return [term for term in terms(line) if term not in _LIGHT]


def _particulars(claim: Claim) -> list[str]:
    """The names, numbers, units and telling little words, in order, and a mark for the past tense."""
    units = {word for before, word in pairwise(claim.words) if is_value(before)} - FUNCTION_WORDS
    telling = claim.names | units | _TELLING
    found = [word for word in claim.words if word in telling or is_value(word)]
    return found + ["past"] * claim.happened
