"""Reading a reminder's request: what to say, and when."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from remembot.times.phrases import PHRASES, Meaning, Position
from remembot.times.vocabulary import HOUR
from remembot.times.when import When
from remembot_memory.records.errors import Refused
from remembot_memory.records.repeats import Unit

_GAP = re.compile(r"[\s,(]*")
_LIMIT = re.compile(r"(?:(?P<until>until|till?|through|ending(?: on)?)|(?:starting|beginning)(?: from)?|from) ", re.I)
SEARCHED_FOR_A_TIME = 1_200
"""How many characters are searched: a little more than a reminder can hold."""
_LOOKALIKES = str.maketrans("’‘ \n\t\r\u202f", "''     ")
_FILLER = re.compile(r"(?:[\s,]|(?:please|pls|again|for(?! (?:the|my|our)\b))\b)*", re.I)
_LINK = re.compile(r"[\s,:;.–—)-]*(?:please\b[\s,]*)?(?:(?P<word>to|that|about|of|saying|for)(?:[:,]?\s+|\W*$))?", re.I)
_COURTESY = re.compile(
    r"(?:(?:[,.?!] ?(?:thanks|thank you|thx|ok|okay|will you|would you)|[,.?!]? (?:please|pls|plz))){1,3}[?!. ]{0,4}$",
    re.I,
)
_MORE_OF_A_TIME = re.compile(
    r"[\s,]*(?P<unread>(?:at|on|in|after|before|every|each|until|when|once|except|around|by|between|next|last|later"
    r"|some ?time|soon|and|or)\b(?: \S+){0,6}?) (?:to|that|about) ",
    re.I,
)
# After one of these, a time belongs to the text: "tickets for Friday", "the shop shuts at 6".
_OWNS_THE_TIME = re.compile(
    r"(?:^|\b(?:for|of|from|about|since|last|until|till|than|before|after|by|to|the|a|my|our|is|are|was|be|due|it's"
    r"|starts|begins|ends|opens|closes|shuts|leaves|lands|expires) )$",
    re.I,
)
_GOES_ON = re.compile(r"[,;.!]| (?:about|to|that|for|with|because|so|and|if|before|re)\b", re.I)
_FULL_STOP = re.compile(r"(?<=\w\w)\.$")
"""The transcript of a voice note always ends in a full stop."""
_NOTHING = re.compile(r"(?:(?:do )?(?:this|that|it)(?: message| one)?)?\W*", re.I)


def _read_phrases(text: str, at: int, *, expected: bool) -> tuple[When, int]:
    """Read consecutive phrases from `at` as one time, and return it with its end. `text` has single spaces."""
    when = When()
    while step := _add_next(text, _skip_gap(text, at), when, expected=expected or bool(when)):
        when, at = step
    return when, at


def _skip_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _add_next(text: str, at: int, when: When, *, expected: bool) -> tuple[When, int] | None:
    return _add_limit(text, at, when) or _add_longest_phrase(text, at, when, expected=expected)


def _add_limit(text: str, at: int, when: When) -> tuple[When, int] | None:
    """Add the start or end of a repeat that is written at `at`, such as "until June"."""
    if not when.unit or not (limit := _LIMIT.match(text, at)):
        return None
    if re.match(rf"from {HOUR} ?(?:to|-|un|til)", text[at:], re.I):
        return None  # "From 9 to 5" gives the hours of each day.
    edge, end = When(), limit.end()
    while step := _add_longest_phrase(text, _skip_gap(text, end), edge, expected=True):
        longer, _ = step
        # In "daily from Monday at 9", the hour is the repeat's.
        if longer.unit or (longer.names_a_time and when.unit is not Unit.MINUTE):
            break
        edge, end = step
    if edge and (both := when.plus(When(until=edge) if limit["until"] else When(start=edge))):
        return both, end
    return None


def _add_longest_phrase(text: str, at: int, when: When, *, expected: bool) -> tuple[When, int] | None:
    """Add the longest phrase at `at` that fits what `when` already holds."""
    allowed = {Position.ANYWHERE: True, Position.WHERE_EXPECTED: expected, Position.AFTER_AN_HOUR: bool(when.hours)}
    found = [
        (match, means)
        for pattern, means, position in _compiled()
        if allowed[position] and (match := pattern.match(text, at))
    ]
    for match, meaning in sorted(found, key=lambda each: -each[0].end()):
        with suppress(ValueError, Refused):
            said = meaning(match)
            if said.until and not _can_last(when, said.until):
                continue
            if said.unit is Unit.WEEK and said.weekdays and not said.every and when.unit:
                said = replace(said, unit=None)  # "Every day on weekdays"
            if both := when.plus(said):
                return both, match.end()
    return None


def _can_last(when: When, until: When) -> bool:
    """Whether "for..." ends the repeat. In "every day for 30 minutes" it is the length of the task instead."""
    return when.unit is Unit.MINUTE or bool(when.unit and until.span and not until.span.rest)


@cache
def _compiled() -> list[tuple[re.Pattern[str], Meaning, Position]]:
    """Compile the phrases on first use, since most processes never need them."""
    ending = r"(?![\w'%°]|[-:/.][0-9])"
    return [
        (re.compile(f"(?:{pattern}){ending}", re.I | re.A), means, position) for pattern, means, position in PHRASES
    ]


@dataclass(frozen=True, slots=True)
class Request:
    """A request for a reminder, split into its text and its time."""

    text: str = ""
    when: When = When()  # noqa: RUF009 - it is frozen.
    link: str = ""
    """The word that led to the text, such as "to"."""
    time_came_first: bool = False
    unread: str = ""
    """Words that seem to be about the time, and were not understood."""
    translated: bool = False
    """Whether the time was in another language, of which the rules know fewer words."""


def read_request(words: str) -> Request:
    """Split the words that follow "remind me" into the reminder's text and its time."""
    words = _trimmed(re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", words))
    normalised = words.translate(_LOOKALIKES)
    start = _end_of(_FILLER, normalised, 0)
    when, end = _read_phrases(normalised, start, expected=True)
    end = end if when else _end_of(re.compile(r"(?:\W{0,3}(?:please|pls|again)\b)*", re.I), normalised, 0)
    if more := _MORE_OF_A_TIME.match(normalised, end):
        return Request(_tidy(words[more.end() :]), link="to", unread=words[start : more.end("unread")].strip())
    link = _LINK.match(normalised, end)
    assert link  # Every part of it is optional.
    word, text = (link["word"] or "").lower(), words[link.end() :]
    if when.early and not (when.names_a_time or when.names_a_day):
        return Request(_tidy(text), time_of_event(text, when), word, time_came_first=True)
    if when.is_complete or (when and word == "that"):
        return Request(_tidy(text), when, word, time_came_first=True)
    text, whole = _take_time(text, when)
    return Request(_tidy(text), whole, word, time_came_first=bool(when))


def read_time(words: str) -> When | None:
    """Read words that are a time and nothing else. Returns None for any other words."""
    normalised = " ".join(_trimmed(words).translate(_LOOKALIKES).split())
    lead_in = re.compile(
        r"(?:(?:no|ok|okay|um+|oh|actually|maybe|say|make it|how about|for|until|till?|to)\b[ ,]*)*", re.I
    )
    when, end = _read_phrases(normalised, _end_of(lead_in, normalised, 0), expected=True)
    return when if when and not normalised[end:].strip(" ,:.!?)") else None


def time_of_event(text: str, when: When) -> When:
    """Complete a time such as "an hour before" with the event's own time, which is found in `text`."""
    found = (when.plus(run) for run, _, _ in _times_in(text.translate(_LOOKALIKES)))
    return next(filter(None, found), when)


def _take_time(text: str, known: When) -> tuple[str, When]:
    """Find the rest of the time inside the text. Returns the text without it, and the whole time."""
    normalised = text.translate(_LOOKALIKES)
    for run, start, end in reversed(list(_times_in(normalised))):
        at_the_end = not normalised[end:].strip(" .!?)")
        unmistakable = run.is_complete or run.day is not None or any(hour.sure for hour in run.hours or ())
        fits = at_the_end or (not known and (unmistakable or _GOES_ON.match(normalised, end)))
        if fits and not _OWNS_THE_TIME.search(normalised[:start]) and (both := known.plus(run)):
            return text[:start].rstrip(" ,(–—-") + ("" if at_the_end else text[end:]), both
    return text, known


def _times_in(normalised: str) -> Iterator[tuple[When, int, int]]:
    """Yield each time that is mentioned in the text, with where it starts and ends."""
    end = 0
    for word in re.finditer(r"(?<![^ (])[\w@]", normalised[:SEARCHED_FOR_A_TIME]):
        if word.start() >= end:
            run, end = _read_phrases(normalised, word.start(), expected=False)
            if run:
                yield run, word.start(), end


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _trimmed(words: str) -> str:
    return _COURTESY.sub("", words.strip())


def _tidy(text: str) -> str:
    text = _FULL_STOP.sub("", text.strip().rstrip(",; "))
    if len(text) > 1 and text[0] in '"“' and text[-1] in '"”' and not re.search('["“”]', text[1:-1]):
        text = text[1:-1]
    return "" if text.isascii() and _NOTHING.fullmatch(text) else text
