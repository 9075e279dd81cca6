"""Turns a bare correction ("no, it's Berlin") or a bare answer into the whole statement that it stands for."""

import re
from collections.abc import Sequence

from remembot_memory.learning.english.claims import claim_of, is_value
from remembot_memory.learning.english.clauses import clauses
from remembot_memory.learning.english.describe import mentions_in
from remembot_memory.learning.english.rules import LONGEST_FACT, fact_text
from remembot_memory.records.types import Role, Turn
from remembot_memory.text.authorship import own_words
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.lexicon import GIVEN_NAMES, PLACES, TOOL_FAMILY
from remembot_memory.text.speech import Speech
from remembot_memory.text.words import (
    FUNCTION_WORDS,
    NUMBER_WORDS,
    as_sentence,
    either,
    negations,
    plain,
    straighten,
    word_set,
    words,
)

_LONGEST_QUESTION = 80
_OPENER = either("""
    no+, nope, actually, sorry, oops, wait, oh, correction, (that's|that is) (wrong|not right), wrong, nein, non, não,
    sry, typo, my bad
""")
_POINTER = either("""
    it'?s, it is, it was, (s?he|they)('s|'re| is| are), i meant?, make (that|it), (it )?should be, es ist, c'est, es, é,
    (his|her|its|their) name('s| is)
""")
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
# A question, the statement that answers it, and the sorts of value that fit.
_QUESTIONS = tuple(
    (re.compile(rf"\b{question}\W*$"), answer, word_set(sorts))
    for question, answer, sorts in (
        ("where (?:do i live|am i based)", "I live in", "place name"),
        ("where do i work", "I work at", "name tool"),
        ("what is my name", "My name is", "name"),
        ("how old (?:am i|i am)", "I am", "number"),
        (r"how old is (my \w+)", r"\1 is", "number"),
        ("when is my birthday", "My birthday is", "date"),
    )
)
_WHOLE = re.compile(r"(?i)(?!(?:it|he|she|they|that)\b)\S+ \S")
_TO_FIRST_PERSON = (("you(?:'re| are)", "I am"), ("your", "my"), ("you", "I"), ("(?:still|currently) ", ""))


def full_statement(turn: Turn, earlier: Sequence[Turn]) -> tuple[str, str] | None:
    """The full statement that a bare correction or answer means, and its quote. None unless exactly one fits."""
    found = _BARE.fullmatch(straighten(own_words(turn.text))) if len(turn.text) <= LONGEST_FACT else None
    if not found or any(word in _NOT_A_VALUE or word in FUNCTION_WORDS - {"of"} for word in words(found["value"])):
        return None
    value, wrong = found["value"], found["first"] or found["second"]
    reply = earlier[-1] if earlier and earlier[-1].role is Role.BOT else None
    last = next((before for before in reversed(earlier) if before.role is Role.PERSON), None)
    options = _answers(reply, value)
    if found["opener"] or wrong or _says_meant(found):
        options = options or _corrected(reply, found) or _answers(last, value)
        # After "the capital of Germany is Bonn", "no, it's Berlin" is not about where the person lives.
        if not options and not (reply and _brings_up_another(reply, last, value)):
            options = _corrected(last, found)
    if wrong and not options:
        options = _corrected_further_back(earlier, found)
    return (as_sentence(options.pop()), turn.text[slice(*found.span("quote"))]) if len(options) == 1 else None


def _corrected_further_back(earlier: Sequence[Turn], found: re.Match[str]) -> set[str]:
    """Apply a correction that names the mistake to the turn that made it.

    If no turn here made it, the mistake is in memory, and the correction is returned whole.
    """
    wrong = re.compile(rf"(?i)\b{re.escape(found['first'] or found['second'])}\b")
    if source := next((turn for turn in reversed(earlier) if wrong.search(turn.text)), None):
        return _corrected(source, found)
    spelled_out = found["opener"] and found["first"] and found["pointer"] and _sort_of(found["value"]) != "number"
    return {found["quote"][len(found["opener"]) :]} if spelled_out else set()


def _says_meant(found: re.Match[str]) -> bool:
    return "mean" in (found["pointer"] or "").lower()


def _answers(turn: Turn | None, value: str) -> set[str]:
    if turn is None:
        return set()
    asked = plain(turn.text[-_LONGEST_QUESTION:])
    asked = _in_first_person(asked.replace("are you", "am you")).lower() if turn.role is Role.BOT else asked
    return {
        f"{found.expand(answer)} {value.title() if _sort_of(value) == 'place' and value.islower() else value}"
        for question, answer, sorts in _QUESTIONS
        if (found := question.search(asked)) and _sort_of(value) in sorts
    }


def _corrected(turn: Turn | None, found: re.Match[str]) -> set[str]:
    value, wrong = found["value"], found["first"] or found["second"]
    options = set()
    for statement in _correctable_statements(turn) if turn else ():
        if wrong:
            parts = re.findall(rf"(?i)\b{re.escape(wrong)}\b", statement)[:1]
        elif "name" in (found["pointer"] or "").lower():
            parts = [mention.name for mention in mentions_in(statement) if mention.type in ("person", "pet")]
        elif _sort_of(value) == "word":
            fits = _says_meant(found) or (found["pointer"] and "favo" in statement)
            parts = statement.split()[-1:] if fits and claim_of(statement).slot else []
        else:
            parts = _of_the_same_sort(statement, value)
        options |= {re.sub(rf"\b{re.escape(part)}\b", _spelled_like(value, part), statement, count=1) for part in parts}
    return options


def _brings_up_another(reply: Turn, last: Turn | None, value: str) -> bool:
    theirs = _of_the_same_sort(reply.text[:LONGEST_FACT], value)
    return bool(theirs) and not (last and any(part in last.text for part in theirs))


def _correctable_statements(turn: Turn) -> list[str]:
    """A turn's statements in the first person. Negated ones are left out, as changing a word can reverse them."""
    if turn.role is Role.PERSON:
        statements = [fact_text(clause, None) for clause in clauses(turn.text) if clause.speech is Speech.STATEMENT]
    else:
        statements = [
            _in_first_person(found[0]) for found in _ABOUT_YOU.finditer(straighten(turn.text).replace("*", ""))
        ]
    return [statement for statement in statements if not negations(statement) and _WHOLE.match(statement)]


def _in_first_person(statement: str) -> str:
    for theirs, mine in _TO_FIRST_PERSON:
        statement = re.sub(rf"(?i)\b{theirs}\b", mine, statement)
    return statement


def _of_the_same_sort(statement: str, value: str) -> list[str]:
    sort = _sort_of(value)
    if sort == "date":
        options = _DATE.findall(statement)
    elif sort == "number":
        options = _NUMBER.findall(statement)
    else:
        named = [(mention.name, mention.type) for mention in mentions_in(statement)]
        named += [(word, "place") for word in statement.split() if word in PLACES]
        options = [name for name, kind in named if sort in (kind, "name") or (sort, kind) == ("place", "thing")]
    return [option for option in options if option.lower() != value.lower()]


def _sort_of(value: str) -> str:
    if _DATE.fullmatch(value.title()) or _DATE.fullmatch(value):
        return "date"
    if _NUMBER.fullmatch(value):
        return "number"
    if value.lower() in PLACES:
        return "place"
    if value.lower() in TOOL_FAMILY:
        return "tool"
    if value in GIVEN_NAMES:
        return "name"
    return "name" if value.istitle() and not any(map(is_value, words(value))) else "word"


def _spelled_like(value: str, old: str) -> str:
    return value.title() if value.islower() and old.istitle() and value.replace(" ", "").isalpha() else value
