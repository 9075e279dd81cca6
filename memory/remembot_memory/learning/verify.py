"""Checks that a quote was really said, and that a statement says no more than its quote."""

import re

from remembot_memory.learning.english.claims import claim_of
from remembot_memory.learning.english.clauses import clauses
from remembot_memory.learning.spelling import signs, symbols
from remembot_memory.text.intents import asks_to_remember
from remembot_memory.text.lexicon import PEOPLE, PETS
from remembot_memory.text.speech import Speech
from remembot_memory.text.terms import terms
from remembot_memory.text.words import (
    FUNCTION_WORDS,
    NUMBER_WORDS,
    capitalised,
    negations,
    numbers,
    phrases,
    plain,
    straighten,
    words,
)

# What a statement may add to make a sentence.
_MAY_BE_ADDED = frozenset(terms("user person name named called years old currently now actually"))
# Each of these must be in both or in neither, or the statement changes the quote's certainty or tense.
_QUALIFIERS = tuple(
    phrases(table)
    for table in (
        "might, maybe, perhaps, probably, if, wish, hope, hoping, thinking, considering, vielleicht, quizás?",
        "will, going to, plan(s|ning)? to, wants? to, would like to",
        "used to, was, were, had, former(ly)?, ex, stopped, quit, gave up, lived, worked, liked, loved",
        "almost, nearly, rarely, hardly, seldom",
        "until, till",
        "before",
        "after",
    )
)
_BE_AND_HAVE = frozenset({"am", "have"})
_OTHERS = frozenset({*PEOPLE, *PETS})
_SPEAKER = frozenset({"i", "we"})
_ABOUT_THE_SPEAKER = re.compile(r"(?:i|we|(?:the )?user) ")
_SHARE_OF_A_LONG_QUOTE = 0.8
_MOST_CLAUSES = 20


def find_quote(quote: str, text: str) -> str | None:
    """The span of `text` that is `quote`, whatever its case, spacing and style of quotation marks."""
    wanted, straight = straighten(quote).strip(), straighten(text)
    for candidate in (wanted, wanted.strip("\"' .,!;…。")):
        if not any(map(str.isalnum, candidate)):
            continue
        body = r"\s+".join(map(re.escape, candidate.split()))
        # Whole words only, where a script has them: "pea" is not in "peanuts", nor "can" in "can't".
        before = r"(?<![^\W\u0e00-\U0010ffff])" if _is_spaced(candidate[0]) else ""
        after = r"(?![^\W\u0e00-\U0010ffff]|'t\b|(?<=\d)[.,]\d)" if _is_spaced(candidate[-1]) else ""
        if found := re.search(before + body + after, straight, re.IGNORECASE):
            return text[found.start() : found.end()]
    return None


def ground(statement_text: str, quote: str) -> str:
    """Return the statement if the quote supports it, and otherwise the quote itself."""
    found = clauses(asks_to_remember(quote) or quote)
    meant = [clause.whole for clause in found if clause.speech not in (Speech.UNREAL, Speech.QUESTION)]
    if any(supports(clause, statement_text) for clause in meant[:_MOST_CLAUSES]):
        return statement_text
    return statement_text if len(meant) == len(found) and _restates(quote, statement_text) else quote


def supports(clause: str, statement: str) -> bool:
    """Whether a clause says everything that the statement does, about the same subject and with the same certainty."""
    if signs(statement) != signs(clause) or not _in_order(symbols(statement), symbols(clause)):
        return False
    said, claimed = claim_of(clause), claim_of(statement)
    if claimed.words and (said.words, said.negated, said.ended) == (claimed.words, claimed.negated, claimed.ended):
        return claimed.reason <= said.reason
    return (
        _adds_nothing(clause, statement)
        and _same_polarity(clause, statement)
        and _same_subject(clause, statement)
        and _skips_nothing(clause, statement)
        and all(bool(cue.search(plain(clause))) == bool(cue.search(plain(statement))) for cue in _QUALIFIERS)
    )


def _restates(quote: str, statement: str) -> bool:
    """Whether a statement repeats nearly all of a quote. With less, it could mix up the subjects of two clauses."""
    share = len(set(_topic(statement))) / max(len(set(_topic(quote))), 1)
    return share >= _SHARE_OF_A_LONG_QUOTE and numbers(quote) == numbers(statement) and supports(quote, statement)


def _is_spaced(character: str) -> bool:
    return character.isalnum() and character < "\u0e00"


def _topic(text: str) -> list[str]:
    spelled = " ".join(NUMBER_WORDS.get(word, word) for word in words(text)) if text.isascii() else text
    return [term for term in terms(spelled) if term not in _MAY_BE_ADDED]


def _adds_nothing(clause: str, statement: str) -> bool:
    """Whether every name, number and content word of the statement is in the clause, in the same order."""
    claimed = _topic(statement)
    return (
        bool(claimed)
        and _in_order(claimed, _topic(clause))
        and _in_order(numbers(statement), numbers(clause))
        and set(capitalised(statement)) - {"user"} <= set(words(clause))
        and _directions(statement) <= _directions(clause)
    )


def _skips_nothing(clause: str, statement: str) -> bool:
    """Whether the statement omits no word from the middle: "I am *seeing* a doctor" is not "I am a doctor"."""
    said, claimed = claim_of(clause).words, claim_of(statement).words
    shared = [place for place, word in enumerate(said) if word in claimed]
    if not shared:
        return False
    skipped = {word for word in said[shared[0] : shared[-1]] if word not in claimed} - FUNCTION_WORDS
    verbs_kept = _BE_AND_HAVE.intersection(claimed) <= set(said) or claimed[0] not in _SPEAKER
    return verbs_kept and all(terms(word) and set(_topic(word)) <= set(_topic(statement)) for word in skipped)


def _in_order(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(item in rest for item in part)


def _directions(text: str) -> set[tuple[str, str]]:
    return set(re.findall(r"\b(from|to|in|at) (?:the )?([A-Z]\w+)", text))


def _same_polarity(clause: str, statement: str) -> bool:
    clause = re.sub(r"(?i)^\W*(?:no|nein|non|não|нет)\s*[,.!]", "", clause)
    if negations(clause) != negations(statement):
        return False
    return _denied(statement) == _denied(clause)


def _denied(text: str) -> list[str]:
    """What a text denies: the first content word after each English negation."""
    return [term for rest in re.split(r"\b(?:not|never|no)\b(?!,)", plain(text))[1:] for term in _topic(rest)[:1]]


def _same_subject(clause: str, statement: str) -> bool:
    """Whether both are about the same person. "My sister is vegan" does not support "I am vegan"."""
    said, claimed = words(clause), words(statement)
    shared = set(_topic(statement))
    last = max((place for place, word in enumerate(said) if shared.intersection(_topic(word))), default=0)
    others = {word for word in said[:last] if word.removesuffix("s") in _OTHERS}
    if not others <= set(claimed):
        return claimed[0] in capitalised(clause)  # "My sister Ana is vegan" does support "Ana is vegan".
    if _ABOUT_THE_SPEAKER.match(plain(statement)):
        return bool(_SPEAKER.intersection(said[: last + 1]))
    return bool(others) or _topic(clause)[0] in shared or said[0] in _SPEAKER
