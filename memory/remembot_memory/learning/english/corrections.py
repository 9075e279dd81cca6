"""Turns a bare correction ("no, it's Berlin") into a whole statement, using the exchange just before it."""

import re

from remembot_memory.learning.english.claims import is_value
from remembot_memory.learning.english.clauses import clauses
from remembot_memory.learning.english.describe import mentions_in
from remembot_memory.learning.english.rules import LONGEST_FACT, fact_text, stands_alone
from remembot_memory.records.types import Kind
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.lexicon import PLACES, TOOL_FAMILY
from remembot_memory.text.speech import Speech
from remembot_memory.text.words import (
    FUNCTION_WORDS,
    NUMBER_WORDS,
    as_sentence,
    either,
    negations,
    straighten,
    word_set,
    words,
)

_OPENER = either("""
    no+, nope, actually, sorry, oops, wait, oh, correction, (that's|that is) (wrong|not right), wrong, nein, non, não,
    sry, typo, my bad
""")
_POINTER = either("it'?s, it is, it was, (s?he|they)('s|'re| is| are), i meant?, make (that|it), (it )?should be")
_VALUE = r"[\w:'-]+(?: [\w:'-]+){0,2}?"
_BARE = re.compile(
    rf"\s*(?P<quote>(?P<opener>(?:{_OPENER}\b[\s,.!:–—-]*)*)"
    rf"(?:(?:it'?s |it is )?not (?P<first>{_VALUE})(?:[,;] ?(?:but )?| (?=it'?s |it is )))?"
    rf"(?P<pointer>{_POINTER} )?(?:actually )?(?:(?:in|at|on|called) )?(?P<value>{_VALUE})"
    rf"(?: now| actually| these days)?(?:,? not (?:in |at |on )?(?P<second>{_VALUE}))?)\s*(?:[.!]+(?:\s.*)?|,\s.*)?",
    re.IGNORECASE | re.DOTALL,
)
_DATE = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th)? (?:of )?)?(?:{'|'.join(map(str.title, MONTHS))})(?: \d\d?(?:st|nd|rd|th)?\b)?"
    rf"|(?i:\b(?:{'|'.join(WEEKDAYS)})\b)"
)
_NUMBER = re.compile(rf"\b(?:\d+(?:[.:,]\d+)*(?:am|pm)?|{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE)
_NOT_A_VALUE = word_set("""
    fine ok okay good great alright wrong right true false thanks thank worries problem idea way sure stop wait never
    please done nothing enough sorry
""")
# A sentence of the bot's is reused only if it is this simple, so that none of the bot's own claims is learned.
_YOU = either("""
    you('re| are)? (still |currently )?(live|living|based|work|working|report|allergic|from|use|chose|(?=\\d)),
    your ([\\w']+ ){1,3}?(is|are|lives|works)
""")
_ABOUT_YOU = re.compile(
    rf"(?i)(?<!if )(?<!when )(?<!do )\b{_YOU}\b[^.,!?;:\n]{{0,30}}?(?=\s*(?:[.,!?;:\n]|$| (?:and|so|with|right)\b))"
)
_TO_FIRST_PERSON = (("you(?:'re| are)", "I am"), ("your", "my"), ("you", "I"), ("(?:still|currently) ", ""))


def corrected_statement(message: str, last: str, reply: str) -> tuple[str, str] | None:
    """The statement that a bare correction means, and its quote. None unless exactly one fits.

    `message` and `last` are the person's own words in this message and the one before. `reply` is the bot's to `last`.
    """
    found = _BARE.fullmatch(straighten(message)) if len(message) <= LONGEST_FACT else None
    if not found or any(word in _NOT_A_VALUE or word in FUNCTION_WORDS - {"of"} for word in words(found["value"])):
        return None
    value, wrong = found["value"], found["first"] or found["second"]
    if not (found["opener"] or wrong or "mean" in (found["pointer"] or "").lower()):
        return None
    about_you = _ABOUT_YOU.finditer(straighten(reply).replace("*", ""))
    options = _corrected([_in_first_person(said[0]) for said in about_you], value, wrong)
    # After "the capital of Germany is Bonn", "no, it's Berlin" is not about where the person lives.
    in_reply = _of_the_same_sort(reply[:LONGEST_FACT], value)
    if not options and (not in_reply or any(part in last for part in in_reply)):
        told = [fact_text(clause) for clause in clauses(last) if clause.speech is Speech.STATEMENT]
        options = _corrected([text for text in told if stands_alone(text, Kind.NOTE)], value, wrong)
    return (as_sentence(options.pop()), message[slice(*found.span("quote"))]) if len(options) == 1 else None


def _corrected(statements: list[str], value: str, wrong: str | None) -> set[str]:
    """Every way to put the value into one of the statements. Negated ones are left out, as it could reverse them."""
    return {
        re.sub(rf"\b{re.escape(part)}\b", _spelled_like(value, part), text, count=1)
        for text in statements
        if not negations(text)
        for part in (re.findall(rf"(?i)\b{re.escape(wrong)}\b", text) if wrong else _of_the_same_sort(text, value))
    }


def _in_first_person(statement: str) -> str:
    for theirs, mine in _TO_FIRST_PERSON:
        statement = re.sub(rf"(?i)\b{theirs}\b", mine, statement)
    return statement


def _of_the_same_sort(statement: str, value: str) -> list[str]:
    """The dates, numbers or names in a statement that the value could replace."""
    if _DATE.fullmatch(value.title()) or _DATE.fullmatch(value):
        options = _DATE.findall(statement)
    elif _NUMBER.fullmatch(value):
        options = _NUMBER.findall(statement)
    else:
        named = [(mention.name, mention.type) for mention in mentions_in(statement)]
        named += [(word, "place") for word in statement.split() if word in PLACES]
        types = ("place", "thing") if value.lower() in PLACES else ("tool",) if value.lower() in TOOL_FAMILY else ()
        is_a_name = not types and value.istitle() and not any(map(is_value, words(value)))
        options = [name for name, type_ in named if is_a_name or type_ in types]
    return [option for option in options if option.lower() != value.lower()]


def _spelled_like(value: str, old: str) -> str:
    return value.title() if value.islower() and old.istitle() and value.replace(" ", "").isalpha() else value
