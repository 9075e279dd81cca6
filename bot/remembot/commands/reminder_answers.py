"""Whether words answer the open question about a reminder, and what they add to it."""

import re
from dataclasses import replace

from remembot.state.open_questions import Missing, ReminderQuestion
from remembot.texts.typed import NEVER_MIND, is_one_of
from remembot.texts.yes_or_no import yes_or_no
from remembot.times.translated import read_time
from remembot.times.when import When
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import Schedule, wall_clock
from remembot_memory.text.words import either, plain

MOST_WORDS_OF_A_FAILED_ANSWER = 4
LONGEST_TEXT_AS_AN_ANSWER = 200
DONE = Phrase("Typed in answer to a reminder, like “done”:")

_GIVING_UP = re.compile(
    either("no, nope, cancel( it| that)?, stop, never ?mind, nvm, forget (it|that), skip, leave it, no thanks") + r"\W*"
)
_DONE = re.compile(r"(?:(?:ok|okay|thanks|all|it is)\W+)*(?:done|did it|finished)(?:\W+(?:thanks|thank you))?\W*")
_SENTENCE = re.compile(r"\b(?:me|you|my|is|are|have|like|what|how|hi|hello|thanks)\b", re.IGNORECASE)
_ABOUT_A_TIME = re.compile(r"[0-9]|^(?:at|on|in|after|before|when|next|later|soon|some ?time|every)\b", re.IGNORECASE)
_NUMBERED = re.compile(
    r"(?:the |option |number )?(?:(?P<digit>[1-9])|(?P<word>first|earlier|second|last|later))(?: one)?\W*"
)
_PLACES = {"first": 1, "earlier": 1, "second": 2}
_HALF_OF_DAY = re.compile(r"(?:in the |at )?(?:(?P<morning>a\.?m|morning)|p\.?m|afternoon|evening|night)\W*")


def gives_up(text: str) -> bool:
    return bool(_GIVING_UP.fullmatch(plain(text))) or is_one_of(text, NEVER_MIND) or yes_or_no(text) is False


def says_done(text: str) -> bool:
    return bool(_DONE.fullmatch(plain(text))) or is_one_of(text, DONE)


def tries_to_answer(text: str, question: ReminderQuestion) -> bool:
    """Whether the text looks like an attempt to answer, even if it cannot be read. Other text is ordinary chat."""
    if text.rstrip().endswith(("?", "？")) or not text.strip():
        return False
    if question.missing is Missing.TEXT:
        return len(text) <= LONGEST_TEXT_AS_AN_ANSWER
    likely = not _SENTENCE.search(text) if question.missing is Missing.ZONE else _ABOUT_A_TIME.search(text)
    return bool(likely) and not question.again and len(text.split()) <= MOST_WORDS_OF_A_FAILED_ANSWER


def narrowed(text: str, question: ReminderQuestion, zone: str | None) -> tuple[Schedule, ...]:
    """The offered times that an answer such as "2", "the later one" or "pm" selects."""
    options, said = question.options, plain(text)
    if found := _NUMBERED.fullmatch(said):
        number = int(found["digit"] or _PLACES.get(found["word"], len(options)))
        return options[number - 1 : number]
    if found := _HALF_OF_DAY.fullmatch(said):
        return tuple(o for o in options if (wall_clock(o.due_at, zone or "UTC").hour < 12) == bool(found["morning"]))
    return ()


def with_time(text: str, known: When) -> When | None:
    """Merge an answer into the time known so far. A bare hour keeps the day or repeat; a bare day keeps the hour."""
    if (said := read_time(text)) is None:
        return None
    if said.span or said.unit:
        return said
    if not said.names_a_day:
        timeless = replace(known, hours=None, part=None, between=None, early=None)
        return (timeless.plus(said) if known.unit or known.names_a_day else None) or said
    return said if said.names_a_time else replace(said, hours=known.hours, part=known.part, zone=known.zone)
