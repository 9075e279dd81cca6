"""Where else a person said what they are forgetting. Sharing its words is not enough: "my brother lives in Lisbon"."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain, islice

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.learning.candidates import read
from remembot_memory.learning.compare import compare
from remembot_memory.learning.lexicon import PEOPLE, PETS
from remembot_memory.learning.statement import Relation, Statement
from remembot_memory.lifecycle.echoes import Echoes, terms_of
from remembot_memory.lifecycle.reconciling import as_statement
from remembot_memory.records import Fact, Record, RecordId, Role, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records

MOST_COMPARED = 20
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine|we|us|our)\b", re.IGNORECASE)


class Stated:
    """What the facts that are being forgotten say. Make and ask it on a thread: there may be thousands."""

    def __init__(self, facts: Sequence[Fact], quotes: Sequence[str]) -> None:
        self.facts = facts
        self.echoes = Echoes.listen_for([*(fact.text for fact in facts), *quotes])
        self._are_personal = all(_FIRST_PERSON.search(fact.text) for fact in facts)
        self._by_term: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            for term in terms_of(fact.text):
                self._by_term[term].append(fact)

    def is_said_by(self, statement: Statement) -> bool:
        return any(compare(statement, fact) is Relation.SAME for fact in self._nearest(statement.text))

    def is_held_by(self, fact: Fact) -> bool:
        """Whether another fact says it too, perhaps among other things."""
        statement = as_statement(fact)
        contains = self.echoes.contained_in(fact.text) and not self._is_about_something_else(statement)
        return contains or self.is_said_by(statement)

    def is_restated_by(self, turn: Turn) -> bool:
        rest = turn.text
        if turn.role is Role.PERSON:
            # What a later distillation would make of it, which must not bring the fact back in other words.
            for statement in (found.statement for found in read([turn], [turn.id], UTC).candidates if found.plain):
                if self.is_said_by(statement):
                    return True
                if self._is_about_something_else(statement):
                    rest = rest.replace(statement.quote, "")
            if self._are_personal:
                rest = _without_impersonal_questions(rest)
        return self.echoes.restated_in(rest)

    def _nearest(self, text: str) -> list[Fact]:
        """The few that share its rarest words."""
        if len(self.facts) <= MOST_COMPARED:
            return list(self.facts)
        sharing = sorted((self._by_term.get(term, []) for term in sorted(terms_of(text))), key=len)
        return list({fact.id: fact for fact in islice(chain(*sharing), MOST_COMPARED)}.values())

    def _is_about_something_else(self, statement: Statement) -> bool:
        alike = [f for f in self._nearest(statement.text) if Echoes.listen_for([f.text]).restated_in(statement.text)]
        return bool(alike) and all(
            compare(statement, fact) is Relation.DISTINCT or _about_someone_else(statement.text, fact) for fact in alike
        )


async def restatements(
    db: AsyncConnection, stated: Stated, besides: Sequence[Record]
) -> tuple[list[Turn], list[RecordId]]:
    """The owner's turns that say the same (not yet distilled, or said before a `/remember`), and summaries that may."""
    if not stated.facts:
        return [], []
    talk = select(records.c.id, records.c.text, records.c.waiting).where(rows.is_a(Turn) | rows.is_a(Summary))
    said = await rows.fetch(db, talk.where(_around(stated.facts)))
    known, echoes = {record.id for record in besides}, stated.echoes
    suspects = await asyncio.to_thread(
        list,
        (
            row.id
            for row in said
            if row.id not in known and (echoes.restated_in(row.text) or (row.waiting and echoes.touches(row.text)))
        ),
    )
    loaded = await rows.load_ids(db, suspects)
    turns = await asyncio.to_thread(list, (r for r in loaded if isinstance(r, Turn) and stated.is_restated_by(r)))
    return turns, [record.id for record in loaded if isinstance(record, Summary)]


async def lapsed_copies(db: AsyncConnection, stated: Stated, now: datetime) -> list[Fact]:
    """A fact that faded and was learned afresh has no link to its earlier self."""
    if not stated.facts:
        return []
    over = records.c.state.in_([State.DECAYED, State.EXPIRED]) | (records.c.lapses_at <= now)
    lapsed = await rows.load(db, Fact, _around(stated.facts), over)
    return await asyncio.to_thread(list, (old for old in lapsed if stated.is_said_by(as_statement(old))))


def _about_someone_else(text: str, fact: Fact) -> bool:
    """True of "my sister is vegetarian", but not of "my sister and I are vegetarian"."""
    my, who, rest = [*text.lower().split(maxsplit=2), "", ""][:3]
    return my == "my" and who in PEOPLE | PETS and who not in fact.text.lower() and not _FIRST_PERSON.search(rest)


def _around(facts: Sequence[Fact]) -> ColumnElement[bool]:
    projects = {fact.project for fact in facts}
    within = true() if None in projects else records.c.project.is_(None) | records.c.project.in_(projects)
    return (records.c.owner == facts[0].owner) & within


def _without_impersonal_questions(text: str) -> str:
    return " ".join(part for part in _SENTENCE.findall(text) if not part.endswith("?") or _FIRST_PERSON.search(part))
