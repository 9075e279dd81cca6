"""Turning an entry of an imported list into a fact, and the limits on such lists."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from typing import Any

from remembot_memory.facts.facts import LONGEST_FACT
from remembot_memory.learning.english.describe import IMPORTANCE, describe
from remembot_memory.learning.labels import is_about_its_author, without_topics
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Kind
from remembot_memory.text.intake import admit
from remembot_memory.transfer.format import Fact, Mention
from remembot_memory.transfer.reading.checks import (
    LONGEST_LINE,
    MOST_FILLED_LINES,
    MOST_LINES,
    MOST_LISTED_FACTS,
    Skipped,
)

# Facts of these kinds describe the person, and most of them go into every prompt.
_ONLY_OF_THE_PERSON = (Kind.CONSTRAINT, Kind.PROFILE, Kind.PREFERENCE, Kind.CORRECTION)
_LISTS_CONSTRAINTS = re.compile(r"(?i)\b(?:diet|dietary \w+|medications?|meds|medical conditions?): ")
_LONG_BEFORE = timedelta(days=400)


class ListedFact(Fact):
    words: str
    """The entry's own words, without its headings and other columns."""


def check_count(facts: int) -> None:
    if facts > MOST_LISTED_FACTS:
        raise Refused(
            Phrase(
                "It lists more than my limit of {most_listed_facts:,} facts. Split it.",
                most_listed_facts=MOST_LISTED_FACTS,
            )
        )


def check_lines(text: str) -> None:
    if text.count("\n") > MOST_LINES:
        raise Refused(Phrase("It has more than my limit of {most_lines:,} lines. Split it.", most_lines=MOST_LINES))
    lines = text.split("\n")
    if sum(map(bool, map(str.strip, lines))) > MOST_FILLED_LINES:
        raise Refused(
            Phrase(
                "It has more than my limit of {most_filled_lines:,} lines that are not empty. Split it.",
                most_filled_lines=MOST_FILLED_LINES,
            )
        )
    for number, line in enumerate(lines, 1):
        if len(line) > LONGEST_LINE:
            raise Refused(
                Phrase(
                    "Line {number} has more than {longest_line:,} characters. Put each fact on its own line.",
                    number=number,
                    longest_line=LONGEST_LINE,
                )
            )


@dataclass(frozen=True, slots=True)
class Reader:
    """The context for reading one file. `now` and `zone` give words such as "tomorrow" their meaning."""

    now: datetime
    zone: tzinfo
    encoding: str | None = None
    """The encoding that the person named, if any."""
    skipped: Skipped = field(default_factory=Skipped)

    def fact(self, text: str, words: str, at: datetime | None = None, *, own: bool = True, **given: Any) -> ListedFact:
        """Label an entry by rules, as for a fact saved on purpose. Fields in `given` override the rules.

        The fact expires only if the list says when. `own` is False if the file shows that it is about someone else.
        """
        text = admit(text, what="fact", longest=LONGEST_FACT)
        at = at if at and at <= self.now else None
        said = whole = describe(text, at=at or self.now, zone=self.zone)
        if said.kind is not Kind.CONSTRAINT and (sentence := without_topics(text)) != text:
            said = describe(sentence, at=said.at, zone=self.zone)
        elif said.kind is Kind.PLAN and at:  # The entry's own date must not make it look like a plan.
            said = describe(words, at=at, zone=self.zone)
        kind = Kind.CONSTRAINT if said.kind is Kind.NOTE and _LISTS_CONSTRAINTS.search(text) else said.kind
        if kind in _ONLY_OF_THE_PERSON and not (own and is_about_its_author(text)):
            kind = Kind.NOTE
        kind = given.get("kind", kind)
        described = {
            "kind": kind,
            "importance": said.importance if kind is said.kind else IMPORTANCE[kind],
            "applies_to": said.applies_to if kind is said.kind else None,
            "valid_from": whole.valid_from if at else self._absolute_date(text, whole.valid_from),
            "mentions": tuple(Mention(name=named.name, type=named.type) for named in whole.mentions),
        }
        return ListedFact(text=text, words=words, at=at, deliberate=True, **described | given)

    def _absolute_date(self, text: str, day: datetime | None) -> datetime | None:
        """Keep `day` only if it does not depend on when the entry was written: "3 May 2027", but not "yesterday"."""
        return day if day and describe(text, at=self.now - _LONG_BEFORE, zone=self.zone).valid_from == day else None
