"""Reading a reminder's request in any language with a catalogue. Only its time is put into English."""

import re
from collections import Counter
from dataclasses import replace

from remembot.texts import typed
from remembot.texts.typed import GAP, LEAD_IN, POLITE, QUESTION, THAT, TRANSLATED, Word, after, keys_of, ways, words_of
from remembot.times import parse
from remembot.times.glossary import (
    UNREAD,
    UNREAD_WITHOUT_AN_HOUR,
    Gloss,
    glosses,
    in_english,
    is_next_to,
    likely_languages,
)
from remembot.times.parse import Request
from remembot.times.when import When
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.dates import MONTHS

REMIND_ME = Phrase("Typed to ask for a reminder, like “remind me”:")
LINK = Phrase("Typed between “remind me” and what to say, like “to” or “that”:")
NO_REQUEST = Phrase("Typed after “remind me” when no reminder is wanted, like “if” or “not”:")
OWNER = Phrase("Typed before a time that is part of what to say, like “for” in “tickets for Friday”:")
_MAY_BE_AN_HOUR = re.compile(r"on (?:[01]?[0-9]|2[0-3])\.[0-5][0-9]\.")
_ENDS_IN_A_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,2}$")


def read_time(words: str) -> When | None:
    """Read words that are a time and nothing else. Returns None for any other words."""
    if when := parse.read_time(words):
        return when
    for language in likely_languages(words) if len(words) <= typed.LONGEST_OPENING else ():
        said = typed.without_politeness(typed.without(words, language, LEAD_IN, OWNER), language)
        if when := _time_of(in_english(said, language)):
            return when
    return None


def read_request(words: str) -> Request:
    """Split the words of a `/remind` into its text and its time, in English unless another language reads more."""
    english = parse.read_request(words)
    if english.when.is_complete or english.unread:
        return english
    in_english_text = Counter(keys_of(english.text))
    for language in likely_languages(words):
        request = _read(typed.without(words, language, REMIND_ME), language)
        leaves_english = any(key.isalpha() for key in Counter(keys_of(request.text)) - in_english_text)
        if (request.unread or (request.when and request.when != english.when)) and not leaves_english:
            return request
    return english


def may_ask_for_a_reminder(text: str) -> bool:
    """A quick check, for every message. `request_in` is slow the first time, and decides."""
    keys = keys_of(text[: typed.LONGEST_OPENING])
    return any(not typed.first_words(REMIND_ME, language).isdisjoint(keys) for language in TRANSLATED)


def request_in(text: str) -> Request | None:
    """The request for a new reminder that a message makes. Only a time or politeness may come before "remind me"."""
    words = words_of(text[: typed.LONGEST_OPENING])
    for language in TRANSLATED if "```" not in text else ():
        if not (asking := _asking(words, language)):
            continue
        before = typed.without(text[: asking[0].start], language, LEAD_IN, POLITE)
        if before and (before.rstrip()[-1] in ':"«„“' or not _time_of(in_english(before, language))):
            continue
        rest = text
        for word in reversed(asking):
            rest = rest[: word.start] + rest[word.end :].lstrip(" ")
        rest = f"{before} {rest[asking[0].start :].rstrip('? ')}"
        request = _read(rest, language)
        opening = typed.without(rest, language, POLITE)
        if after(request.text, NO_REQUEST, language) is not None:
            return None
        is_a_question = after(request.text, QUESTION, language) is not None
        if is_a_question and not (request.time_came_first and request.when.is_complete):
            return None
        is_past = (request.when.day or 0) < 0 and not request.when.hours
        may_be_a_question = text.rstrip().endswith("?") or after(opening, QUESTION, language) is not None
        if is_past or (may_be_a_question and not (request.when.names_a_time or request.time_came_first)):
            return None
        # "Recuérdame que tenía el viernes a las 9" may be a question, so a model is asked if there is one.
        return replace(request, link="", time_came_first=False) if after(opening, QUESTION, language) else request
    return None


def _asking(words: list[Word], language: str) -> list[Word]:
    """The words that say "remind me". They may be in two parts, as in "kannst du mich … erinnern"."""
    keys = tuple(word.key for word in words)
    found = []
    for phrase in ways(REMIND_ME, language):
        cut = phrase.index(GAP) if GAP in phrase else len(phrase)
        first, second = phrase[:cut], phrase[cut + 1 :]
        if (start := _find(keys, first, 0)) is not None and (then := _find(keys, second, start + cut)) is not None:
            found.append(words[start : start + cut] + words[then : then + len(second)])
    return min(found, key=lambda asking: asking[0].start, default=[])


def _find(keys: typed.Keys, phrase: typed.Keys, start: int) -> int | None:
    return next((at for at in range(start, len(keys) + 1) if keys[at : at + len(phrase)] == phrase), None)


def _read(words: str, language: str) -> Request:
    """Take every time out of the words. One that is unread, or does not fit the others, leads to a question."""
    text = typed.without_politeness(typed.without(words, language, POLITE, LINK), language)
    found = glosses(text, language)
    marks = [each for each in found if each.english in (UNREAD, UNREAD_WITHOUT_AN_HOUR)]
    when, taken, unread, passed_over = When(), list[Gloss](), list[Gloss](), list[Gloss]()
    for run in _runs(text, [each for each in found if each not in marks]):
        said, before = _time_of(run.english), text[: run.start]
        is_owned = keys_of(before)[-1:] in ways(OWNER, language)
        if is_owned and len(keys_of(before)) == 1:  # "A reminder for tomorrow"
            run, is_owned = replace(run, start=0), False
        is_inside = run.start > 0 and any(map(str.isalnum, text[run.end :]))
        if any(mark.end <= run.start and is_next_to(text, mark.end, run.start) for mark in marks):
            unread.append(run)  # "Until Friday" is not "Friday".
        elif is_owned or (is_inside and said and _may_be_text(said)):
            passed_over += [run] if not said or said.names_a_time else []
        elif said and (both := when.plus(said)) and not _may_be_another_day(run, said, when):
            when, taken = both, [*taken, run]
        else:
            unread.append(run)
    unread += [mark for mark in marks if mark.english == UNREAD]
    if not (when.hours or when.is_complete):
        unread += passed_over + (marks if when else [])
        if when and (number := _ENDS_IN_A_NUMBER.search(text)) and taken[-1].end < len(text):
            unread.append(Gloss(UNREAD, *number.span()))
    leading = [run for run in taken if not run.start]
    if not unread:
        return Request(_text_without(text, taken, language), when, "to", bool(leading), translated=True)
    start, end = min(each.start for each in (*unread, *marks)), max(each.end for each in unread)
    following = (
        words_of(text[end : end + typed.LONGEST_OPENING])[:1]
        if any(mark.end == end for mark in marks) and text[end - 1].isalpha()
        else []
    )
    lost = text[start : end + following[0].end if following else end]
    # Only an opening day is kept for the answer to complete. The rest stays in the text, so that nothing is lost.
    day = (leading and _time_of(leading[0].english)) or When()
    day = When() if day.span else replace(day, hours=None, part=None)
    return Request(_text_without(text, leading, language), day, "to", bool(leading), unread=lost, translated=True)


def _time_of(english: str) -> When | None:
    """15.03 alone may be a day or an hour, so it is neither."""
    when = parse.read_time(english)
    return None if when and not when.hours and _MAY_BE_AN_HOUR.search(english) else when


def _runs(text: str, found: list[Gloss]) -> list[Gloss]:
    """Join the phrases that stand together."""
    runs: list[list[Gloss]] = []
    for each in found:
        if runs and is_next_to(text, runs[-1][-1].end, each.start):
            runs[-1].append(each)
        else:
            runs.append([each])
    runs = [run[:-1] if run[-1].english == "and" else run for run in runs]
    return [Gloss(" ".join(each.english for each in run), run[0].start, run[-1].end) for run in runs if run]


def _may_be_text(said: When) -> bool:
    """Whether these words, in the middle of a sentence, may be no time at all: "зайти в 5 кабинет" is about a room."""
    return said == When(hours=said.hours) and not any(hour.sure or hour.minute for hour in said.hours or ())


def _may_be_another_day(run: Gloss, said: When, known: When) -> bool:
    """Whether a day further on may be about the task, as in "on Monday, send the report for March"."""
    is_a_month = run.english.removeprefix("in ") in MONTHS
    return run.start > 0 and (is_a_month or (said.names_a_day and known.names_a_day))


def _text_without(text: str, times: list[Gloss], language: str) -> str:
    for run in reversed(times):
        text = f"{text[: run.start].rstrip(' ,')} {text[run.end :].lstrip(' .')}".replace(" ,", ",")
    text = typed.without_politeness(text, language)
    if keys_of(text) in ways(THAT, language):
        return ""
    return typed.without(text, language, LINK, POLITE).strip(" ,")
