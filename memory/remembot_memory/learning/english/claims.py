"""Parsing a statement into a claim: its subject, what it says about the subject, and whether it is negated."""

import re
import sys
from dataclasses import dataclass
from functools import lru_cache

from remembot_memory.learning.english.wording import standard_names, standard_words
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.lexicon import OCCUPATIONS, PEOPLE, TOOL_FAMILY
from remembot_memory.text.words import WORD, content_words, either, is_negation, phrases, plain


@dataclass(frozen=True, slots=True)
class Slot:
    """An attribute of a subject and its value, such as "i", "live in", "berlin"."""

    subject: str
    name: str
    value: str
    single: bool
    """Whether the attribute has only one value at a time."""


@dataclass(frozen=True, slots=True)
class Choice:
    """What was picked for a purpose, and what was given up."""

    picked: str
    purpose: str
    """What the choice is for, without words for storage: "the RSVP store" and "storing RSVPs" mean the same."""
    dropped: str
    when: str
    decided: bool
    instead: bool
    """Whether the words say that this choice replaces another."""
    fills_a_role: bool
    """Whether the purpose has room for one thing only: a database or a venue, but not a frontend or a wedding."""

    def rivals(self, other: "Choice") -> bool:
        """Whether both are known tools that do one job."""
        return self.picked in TOOL_FAMILY and TOOL_FAMILY[self.picked] == TOOL_FAMILY.get(other.picked)


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """A statement in a standard form, so that two can be compared."""

    parsed: bool
    """False for a text that is too long for the patterns, which take more than linear time. It is not reworded."""
    words: tuple[str, ...]
    """The words in the standard wording, without the negation or the reason."""
    shape: tuple[str, ...]
    """The words, with every run of numbers and dates as one "#"."""
    names: frozenset[str]
    negated: bool
    ended: bool
    """Whether the claim is negated by "used to", which also says that it was once true."""
    happened: bool
    """Whether the claim tells of a past event, which nothing later can make untrue."""
    denial: tuple[str, int] | None
    """The word of negation that was removed, and its position."""
    reason: frozenset[str]
    aside: tuple[str, ...]
    """What `words` leaves out, in order: the reason, a closing ", not Lisbon", and where a move began."""
    changes: bool
    """Whether the words say that something has changed: "now", "instead"."""
    adds: bool
    """Whether the words say that this is one more: "also", "another"."""
    slot: Slot | None
    choice: Choice | None


_CACHED_CLAIMS = 10_000
_LONGEST_PARSED = 400
_NO_REASON = frozenset[str]()

_REASON = re.compile(r",? \b(?:because|since(?= it| we| they)|as(?= it)|due to|so that)\b|\. (?=it |the reason)")
_NOT_THE_OTHER = re.compile(r"(?<=\w), not [\w ]+\W*$")
_MOVED_FROM = re.compile(r"\b(?:moved|relocated) (?:\w+ )?from (.{1,60}?) to ")
_CHANGES = phrases("""
    now(adays)?, instead, any ?more, no longer, these days, actually, after all, changed?, switched, moved, turned,
    rescheduled, postponed, pushed, went(?= veg), became,
    new (job|boss|manager|address|number), i meant, ^(no|nope|correction)(?=[,:]),
    jetzt, nicht mehr, ahora, ya no, maintenant, désormais, agora, теперь, больше не, \\w*现在\\w*
""")
_HAPPENED = re.compile(r"(?<!\bam )\b(?:\w\w+[^e\W]ed|went|ran|had|got|saw|met|bought|won|was|were)\b")
_ADDS = phrases("also, too\\W*$, as well, another, other, second, additional, on the side, auch, también, aussi, тоже")
_BEFORE_NEGATION = frozenset({"i", "we", "am", "have", "can", "will", "was", "were", "did", "should", "must"})
_CALENDAR = frozenset({*WEEKDAYS, *MONTHS})

_WHO = r"(?P<subject>i|we|(?:(?:my|our) |(?!i |we ))\w+(?: \w+)?)"
_WHEN = either("since .+, last \\w+, this \\w+, in (" + "|".join(MONTHS) + "), yesterday, (\\w+ ){1,2}ago, today")
_ASIDE = rf"(?: (?:{_WHEN}|with my \w+(?: and (?:my |our |\d )?\w+)?|for work|for \d+ year))*"
_PLAIN_WORD = r"(?!(?:and|or|but|in|on|at|during|when|until|for|with|part|half|my)\b)\S+"
_SHORT = rf"(?P<value>{_PLAIN_WORD}(?: {_PLAIN_WORD}){{0,3}}?)"
_ONE_AT_A_TIME = either("live in, live at, work at, work as, report to, am married to, was born in, study at, drive")
_MANY_AT_A_TIME = either(r"am allergic to, like, speak, play, know, visited, collect, have(?! \w+ed | been | chosen )")
_ONE_OF_A_KIND = either("""
    favourite \\w+( \\w+)?, ((first|last|full) )?name, surname, birthday, (home |email |e mail )?address, email,
    (phone|mobile)( number)?, time ?zone, pronoun, blood type, (job )?title, hometown, (main|primary|default) \\w+,
    next step
""")
_SINGLE_SLOTS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_WHO} (?P<name>{_ONE_AT_A_TIME}) {_SHORT}{_ASIDE}",
        rf"{_WHO} (?P<name>work at) {_SHORT} as [\w ]+",
        rf"{_WHO} (?:work as \w+|am (?:\w+ )?(?:{'|'.join(sorted(OCCUPATIONS))})) at (?P<name>){_SHORT}",
        rf"(?P<subject>(?:my|our)(?: \w+)?) (?P<name>{_ONE_OF_A_KIND}) am (?P<value>(?:(?!and |but ).)+)",
        r"(?P<subject>i|we) (?P<name>left off) (?P<value>.+)",
    )
)
_MANY_SLOT = re.compile(rf"{_WHO} (?P<name>{_MANY_AT_A_TIME}) (?P<value>.+)")

_DECIDED = either("decided (to|on|that we will|we will), agreed (to|on), opted (to|for), chose to, will, am going to")
_PICK = either("use, using, chose, chosen, picked, settled on, (go|going|went|stick|sticking) with, decided on")
_SWITCH = "(?:switch|migrat|mov|chang)(?:e|ed|ing)?"
_US = rf"(?:we|i|let us|our team|team) (?:have |am )?(?:{_DECIDED} )?"
_FOR = r"(?: (?:for|as) (?P<purpose>.+?))?"
_OVER = "(?:instead of|rather than|over)"
_CHOICES = tuple(
    re.compile(rf"{pattern}(?: instead)?(?: (?P<when>{_WHEN}))?")
    for pattern in (
        rf"{_US}{_SWITCH} (?:(?P<purpose>.+?) )?from (?P<dropped>.+?) to (?P<picked>.+?)(?: for (?P<late>.+?))?",
        rf"{_US}{_SWITCH} (?:(?P<purpose>.+?) )??(?:back |over )?to (?P<picked>.+?)(?: from (?P<dropped>.+?))?"
        r"(?: for (?P<late>.+?))?",
        rf"{_US}(?:replaced?|swap(?:ped)?) (?P<dropped>.+?) (?:with|for) (?P<picked>.+?){_FOR}",
        rf"{_US}(?:drop(?:ped)?|ditch(?:ed)?) (?P<dropped>.+?) (?:for|in favou?r of|and use) (?P<picked>.+?){_FOR}",
        rf"{_US}{_PICK} (?P<picked>.+?) {_OVER} (?P<dropped>.+?){_FOR}",
        rf"{_US}{_PICK} (?P<picked>.+?)(?: instead)?{_FOR}(?: {_OVER} (?P<dropped>.+?))?",
        rf"for (?P<purpose>.+?) {_US}{_PICK} (?P<picked>.+?)(?: {_OVER} (?P<dropped>.+?))?",
        rf"{_US}(?:store|keep|host|hold|deploy|send) (?P<purpose>.+?) (?:in|on|at|by|via) (?P<picked>.+?)"
        rf"(?: {_OVER} (?P<dropped>.+?))?",
        r"(?P<purpose>(?:\w+ )*(?:database|store|framework|editor|host)) am (?P<picked>\S+)(?P<dropped>)",
        rf"(?P<purpose>.+?) (?:will )?(?:use|run on) (?P<picked>.+?)(?: {_OVER} (?P<dropped>.+?))?",
    )
)
_STORAGE = phrases("store, storage, storing, database, data")
_ROLE = phrases("""
    (store|storage|database|queue|cache|framework|provider|host|hosting|language|editor|venue|caterer|engine|runner)$,
    (linter|formatter|server|ci|auth|orm|broker|theme|name)$
""")
_INSTEAD = phrases(f"instead, {_SWITCH}")
_A_DECISION = phrases("decided, agreed, opted, chose, chosen, picked, settled, (go|going|went) with, will, let us")


@lru_cache(maxsize=_CACHED_CLAIMS)
def claim_of(text: str) -> Claim:
    said = plain(text)
    parsed = max(len(text), len(said)) <= _LONGEST_PARSED
    reason = _REASON.search(said) if parsed else None
    main = _cased_like(text, said[: reason.start()]) if reason else text
    corrected = _NOT_THE_OTHER.search(main) if parsed else None
    aside = [said[reason.end() :] if reason else "", corrected[0] if corrected else "", *_MOVED_FROM.findall(said)]
    main = main[: corrected.start()] if corrected else main
    standard = standard_words(main) if parsed else (said,)
    words, negated, ended = _without_negation(standard)
    line = " ".join(words)
    names = standard_names(main).intersection(words)
    slot = _slot_in(line) if parsed else None
    choice = _choice_in(line, names) if parsed and not slot else None
    return Claim(
        parsed=parsed,
        words=_shared_words(line.replace("work as", "am")),
        shape=_shape(words),
        names=names,
        negated=negated,
        ended=ended,
        happened=bool(_HAPPENED.search(line)),
        denial=next(((word, at) for at, word in enumerate(standard) if is_negation(word)), None) if negated else None,
        aside=_shared_words(" ".join(WORD.findall(" ".join(aside)))),
        reason=frozenset(content_words(said[reason.end() :])) if reason else _NO_REASON,
        # "I don't eat meat any more" reads as vegetarian, but must not replace "I am vegan".
        changes=bool(corrected or _CHANGES.search(said)) and "meat" not in said,
        adds=bool(_ADDS.search(said)),
        slot=slot,
        choice=choice,
    )


def is_value(word: str) -> bool:
    """Whether a word is a number, a time or part of a date."""
    return word in _CALENDAR or any(map(str.isdigit, word))


def _cased_like(text: str, opening: str) -> str:
    spellings = {word.lower(): word for word in re.findall(r"\w+", text)}
    return re.sub(r"\w+", lambda word: spellings.get(word[0], word[0]), opening)


def _without_negation(words: tuple[str, ...]) -> tuple[tuple[str, ...], bool, bool]:
    line = " ".join(words)
    if " used to " in line and " am used to " not in line and not any(map(is_negation, words)):
        return tuple(line.replace(" used to ", " ", 1).split()), True, True
    places = [place for place, word in enumerate(words) if is_negation(word)]
    if len(places) != 1:
        return words, False, False
    place = places[0]
    rest = words[:place] + words[place + 1 :]
    if words[place] == "not" and place > 3 and words[place - 1] not in _BEFORE_NEGATION:
        return words, False, False
    return tuple(word for word in rest if word != "ne"), True, False


def _shape(words: tuple[str, ...]) -> tuple[str, ...]:
    line = " ".join("#" if is_value(word) else word for word in words)
    return _shared_words(re.sub(r"(?:\b(?:on|at) )?#(?: (?:of |at )?#)*", "#", line))


def _shared_words(line: str) -> tuple[str, ...]:
    """Split a line into interned words, so that all cached claims share one copy of each."""
    return tuple(map(sys.intern, line.split()))


def _slot_in(line: str) -> Slot | None:
    for pattern in _SINGLE_SLOTS:
        if found := pattern.fullmatch(line):
            return Slot(found["subject"], found["name"] or "work at", found["value"], single=True)
    if found := _MANY_SLOT.fullmatch(line):
        return Slot(found["subject"], found["name"], " and ".join(sorted(found["value"].split(" and "))), single=False)
    return None


def _choice_in(line: str, names: frozenset[str]) -> Choice | None:
    found = next(filter(None, (pattern.fullmatch(line) for pattern in _CHOICES)), None)
    if not found or re.search(r"\b(?:and|but|when|if|until)\b", found["picked"]):
        return None
    parts = found.groupdict("")
    purpose = re.sub(r"\b(?:our|my|all) ", "", parts["purpose"] or parts.get("late", ""))
    if re.search(r"\bmov(?:e|ed|ing) ", line) and parts["picked"] not in TOOL_FAMILY:
        return None
    if (line.startswith(purpose) and purpose in names) or PEOPLE.intersection(purpose.split()):
        return None  # "Ana uses Vim" is not the author's choice.
    if f" am {parts['picked']}" in line and parts["picked"] not in TOOL_FAMILY:
        return None  # "Our database is slow".
    core = _STORAGE.sub("", purpose).strip() or purpose
    return Choice(
        picked=parts["picked"],
        purpose=core,
        dropped=parts["dropped"],
        when=parts["when"],
        decided=bool(_A_DECISION.search(line)),
        instead=bool(_INSTEAD.search(line)),
        fills_a_role=bool(_ROLE.search(purpose)),
    )
