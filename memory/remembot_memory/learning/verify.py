"""Taking a model's proposals through the check by code and the second reading, and deciding what is kept of each."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from remembot_memory.learning.check import LONGEST_STATEMENT, check, quoted_line
from remembot_memory.learning.compare import compare
from remembot_memory.learning.english.describe import IMPORTANCE, describe
from remembot_memory.learning.exchange import Exchange
from remembot_memory.learning.propose import Proposal
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.learning.statement import Effect, Relation, Statement
from remembot_memory.records.protocols import LanguageModel
from remembot_memory.records.types import Basis, Fact, Kind
from remembot_memory.text.authorship import GAP
from remembot_memory.text.overlap import terms_of
from remembot_memory.text.words import as_sentence, words

MOST_PROPOSALS = 30
_FEWEST_WORDS_ALONE = 4
_LONGEST_QUESTION = 150
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+(?=\s)|[。！？؟]|$)", re.MULTILINE)
_QUESTION_MARKS = ("?", "？", "؟")
_ENDS = (Effect.REPLACES, Effect.WITHDRAWS)


@dataclass(frozen=True, slots=True)
class Verified:
    statements: tuple[Statement, ...]
    judged: bool = True
    """False if the model cannot judge. The statements are then only the person's own words, and may be fiction."""


@dataclass(frozen=True, slots=True)
class _Checked:
    written: Statement | None
    """The model's sentence, if it passed the check by code."""
    own: Statement
    """The person's sentence that holds the quote."""

    @property
    def has_a_fallback(self) -> bool:
        """Whether the person's sentence may stand alone, and is not just the model's again."""
        own = self.own.text
        if len(words(own)) < _FEWEST_WORDS_ALONE or own.endswith(_QUESTION_MARKS):
            return False
        return self.written is None or not terms_of(own) <= terms_of(self.written.text)


async def verify(
    proposals: Sequence[Proposal], exchange: Exchange, language: str, model: LanguageModel, reader: SecondReader
) -> Verified:
    """Check proposals, with one call if there is something to check. Raises ModelUnavailable."""
    checked = await asyncio.to_thread(_check_all, proposals[:MOST_PROPOSALS], exchange, language)
    written = [each.written for each in checked if each.written]
    notes = [statement.text for statement in written]
    notes += [_is_over(old) for statement in written for old, effect in statement.effects if effect in _ENDS]
    notes += [each.own.text for each in checked if each.has_a_fallback and _is_whole(each.own)]
    if not notes:
        return Verified(())
    drawn_on = {id_ for each in written for id_ in (*each.borrowed_from, *(old.id for old, _ in each.effects))}
    chat = exchange.as_material([fact for fact in exchange.stored if fact.id in drawn_on])
    true = await reader.true_among(notes, chat, model=model, person=exchange.lines[-1].turn.owner)
    if true is None:
        return Verified(_unique([_with_its_question(c.own, exchange) for c in checked if _is_whole(c.own)]), False)
    kept = []
    for each in checked:
        if each.written and each.written.text in true:
            kept.append(_with_verified_effects(each.written, true))
        elif each.has_a_fallback and each.own.text in true:
            kept.append(each.own)
    return Verified(_unique(kept))


def _check_all(proposals: Sequence[Proposal], exchange: Exchange, language: str) -> list[_Checked]:
    checked: list[_Checked] = []
    for proposal in proposals:
        if own := _own_sentence(proposal, exchange):
            written = check(proposal, exchange, language, [each.written for each in checked if each.written])
            checked.append(_Checked(written and _with_missed_changes(written, exchange), own))
    return checked


def _own_sentence(proposal: Proposal, exchange: Exchange) -> Statement | None:
    if not (quoted := quoted_line(proposal, exchange)):
        return None
    line, quote = quoted
    start = line.text.index(quote)
    around = [
        found for found in _SENTENCE.finditer(line.text) if found.end() > start and found.start() < start + len(quote)
    ]
    said = line.text[around[0].start() : around[-1].end()].strip()
    described = describe(as_sentence(" ".join(said.split())), at=line.turn.at, zone=exchange.zone)
    return replace(described, quote=said, turn=line.turn.id, basis=Basis.UNSURE)


def _is_whole(own: Statement) -> bool:
    return GAP not in own.text and len(own.text) <= LONGEST_STATEMENT


def _with_its_question(own: Statement, exchange: Exchange) -> Statement:
    """Put the bot's question before a short answer to it: "Which city do you live in? Porto"."""
    asked = exchange.answered_by(next(line for line in exchange.lines if line.turn.id == own.turn))
    question = _SENTENCE.findall(asked.text)[-1].strip() if asked and asked.text.strip() else ""
    if not asked or len(words(own.text)) >= _FEWEST_WORDS_ALONE or not question.endswith(_QUESTION_MARKS):
        return own
    return replace(own, text=f"{question[-_LONGEST_QUESTION:]} {own.text}", borrowed_from=frozenset({asked.turn.id}))


def _with_missed_changes(statement: Statement, exchange: Exchange) -> Statement:
    """Add the replacements that the rules see and the model did not name, for the second reading to judge too."""
    named = {old.id for old, _ in statement.effects}
    missed = [old for old in exchange.stored if old.id not in named and compare(statement, old) is Relation.CONTRADICTS]
    return replace(statement, effects=(*statement.effects, *((old, Effect.REPLACES) for old in missed)))


def _is_over(old: Fact) -> str:
    return f"This has changed: {' '.join(old.text.split())}"


def _with_verified_effects(statement: Statement, true: set[str]) -> Statement:
    """Apply the changes that both readings agree on. Where they disagree, it is unclear which fact holds."""
    effects = tuple(
        (old, Effect.UNCLEAR if effect in _ENDS and _is_over(old) not in true else effect)
        for old, effect in statement.effects
    )
    statement = replace(statement, effects=effects)
    for old, effect in effects:
        if effect is Effect.REPLACES:
            statement = _inheriting(statement, old)
        elif effect is Effect.WITHDRAWS and statement.kind in (Kind.PLAN, Kind.CONSTRAINT):
            statement = replace(statement, kind=Kind.EVENT, importance=IMPORTANCE[Kind.EVENT], expires_at=None)
    return statement


def _inheriting(new: Statement, old: Fact) -> Statement:
    """Give a replacement what did not change: the kind, importance and subject, and the date if it has none."""
    kind = new.kind if old.kind in (Kind.NOTE, Kind.EVENT) or new.kind is Kind.CONSTRAINT else old.kind
    dates = new if new.valid_from or new.expires_at or not (old.expires_at or kind is Kind.PLAN) else old
    return replace(
        new,
        kind=kind,
        importance=max(new.importance, old.importance),
        applies_to=old.applies_to if kind is old.kind else new.applies_to,
        valid_from=dates.valid_from,
        expires_at=dates.expires_at if old.expires_at or kind is Kind.PLAN else None,
    )


def _unique(statements: Sequence[Statement]) -> tuple[Statement, ...]:
    return tuple({statement.text: statement for statement in reversed(statements)}.values())[::-1]
