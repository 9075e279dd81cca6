"""The check by code: a proposed fact quotes the person, and its names, numbers and dates come from its sources.

It works in any language, and knows no grammar. So it cannot tell "I am vegan" from "my sister is vegan", which is left
to the second reading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from remembot_memory.learning.answers import copy_of
from remembot_memory.learning.details import Sources, When
from remembot_memory.learning.english.describe import IMPORTANCE, describe, subject_of
from remembot_memory.learning.exchange import Exchange, Line
from remembot_memory.learning.propose import Proposal, Proposals
from remembot_memory.learning.spelling import signs
from remembot_memory.learning.statement import AS_A_NOTE, GLOBAL_KINDS, Effect, Statement
from remembot_memory.records.audience import covers
from remembot_memory.records.types import Basis, Fact, Kind, Mention, RecordId
from remembot_memory.text.authorship import GAP
from remembot_memory.text.intake import storable
from remembot_memory.text.locales import calendar_words
from remembot_memory.text.overlap import COMMON_TERMS, terms_of
from remembot_memory.text.redaction import redact
from remembot_memory.text.words import find_quote, negations

LONGEST_STATEMENT = 400
_IMPORTANCE_OF_A_STYLE = 8
_FEWEST_TERMS_TAKEN_UP = 3
_KINDS: dict[str | None, Kind] = {"style": Kind.PREFERENCE, "medical": Kind.CONSTRAINT}


@dataclass(frozen=True, slots=True)
class _Source:
    text: str
    ids: frozenset[RecordId]
    by_bot: bool = False
    allowed: bool = True
    """False for a stored fact whose audience or project is narrower than that of the new one."""


def quoted_line(proposal: Proposal, exchange: Exchange) -> tuple[Line, str] | None:
    """The line whose own words hold the proposal's quote, and the quote as it stands there."""

    def shared_terms(line: Line) -> int:  # Of several lines that say "yes", the one that answers the right question.
        asked = exchange.answered_by(line)
        return len(terms_of(proposal.text) & terms_of(f"{asked.text if asked else ''} {line.text}"))

    found = ((line, find_quote(proposal.quote, line.text)) for line in reversed(exchange.lines) if line.new)
    return max(((line, quote) for line, quote in found if quote), key=lambda pair: shared_terms(pair[0]), default=None)


def named_effects(proposal: Proposal, exchange: Exchange) -> dict[Fact, Effect]:
    """What a proposal says that it does to stored facts. One that was not shown is ignored."""
    shown = {fact.text: fact for fact in exchange.stored}
    named = {shown[old]: each.change for each in proposal.stored if (old := copy_of(each.text, shown))}
    return {old: how for old, how in named.items() if is_for_team(proposal, exchange) or not old.is_note}


def is_for_team(proposal: Proposal, exchange: Exchange) -> bool:
    """Whatever the model says, a person's health is their own."""
    return exchange.in_team and proposal.whose == "team" and proposal.kind != "medical"


def check(
    proposal: Proposal, among: Proposals, exchange: Exchange, passed: Sequence[Statement] = ()
) -> Statement | None:
    """Turn a proposal into a statement, or return None if it fails. It may draw on those that have `passed` already."""
    language = among.language
    text = " ".join(storable(proposal.text).split())
    if not (quoted := quoted_line(proposal, exchange)) or not _may_be_stored(text):
        return None
    line, quote = quoted
    effects = named_effects(proposal, exchange)
    statement = _labelled(text, proposal, among, exchange, line)
    is_global = any(kind in GLOBAL_KINDS for kind in (statement.kind, *(old.kind for old in effects)))
    sources = list(_sources(exchange, line, list(effects), passed, is_global=is_global, for_team=statement.for_team))

    own = Sources(line.text, language, exchange.day_of(line), speaker := [exchange.speaker] * statement.for_team)
    usable = Sources(line.text, language, own.today, [*speaker, *(each.text for each in sources if each.allowed)])
    names = [name for each in among.names if (name := find_quote(each.name, text))]
    details = usable.details_of(text, names, proposal.date)
    if details is None or not set(signs(text)) <= set(signs(usable.text)):
        return None
    # "Alexandra" may stand for the line's "Alex", but not if it comes from a fact that may not be drawn on.
    barred = Sources("", language, own.today, [each.text for each in sources if not each.allowed])
    if any(word.isalpha() and barred.spells(word) and not usable.spells(word) for word in details.words):
        return None
    # A date that follows from the line is not borrowed, although a stored fact may name the same month.
    dated = exchange.in_team and details.when and own.may_mean(details.when)
    its_date = [str(details.when), *(word.word for word in calendar_words(text, language))] if dated else []
    borrowed = _borrowed(text, details.words, Sources(line.text, language, own.today, [*speaker, *its_date]), sources)
    if (when := details.when) and not own.may_mean(when):
        dating = (each for each in sources if Sources(line.text, language, own.today, [each.text]).may_mean(when))
        borrowed = {source: set() for source in islice(dating, 1)} | borrowed
    if not all(source.allowed for source in borrowed):
        return None
    from_the_bot = {word for source, words in borrowed.items() if source.by_bot for word in words}
    taken_up = len(from_the_bot) >= max(_FEWEST_TERMS_TAKEN_UP, len(terms_of(text)) / 2)
    return replace(
        _dated(statement, details.when, exchange),
        quote=quote,
        basis=Basis.CONFIRMED if taken_up or from_the_bot & details.words else None,
        borrowed_from=frozenset().union(*(source.ids for source in borrowed)) - {line.turn.id},
        effects=tuple(
            (old, how) for old, how in effects.items() if how is not Effect.REPEATS or _adds_nothing(text, old, usable)
        ),
    )


def _may_be_stored(text: str) -> bool:
    holds_a_secret = redact(text).text != text or "[removed:" in text
    return bool(terms_of(text)) and len(text) <= LONGEST_STATEMENT and not holds_a_secret and GAP not in text


def _labelled(text: str, proposal: Proposal, among: Proposals, exchange: Exchange, line: Line) -> Statement:
    """Give a text the model's kind and names. What the rules know to be a constraint stays one."""
    described = describe(text, at=line.turn.at, zone=exchange.zone)
    kind = _KINDS.get(proposal.kind) or Kind(proposal.kind or described.kind)
    kind = Kind.CONSTRAINT if described.kind is Kind.CONSTRAINT else kind
    if for_team := is_for_team(proposal, exchange):
        kind = AS_A_NOTE.get(kind, kind)
    everywhere = kind is Kind.PREFERENCE and (proposal.kind == "style" or subject_of(text) is None)
    named = {name: each.type for each in among.names if (name := find_quote(each.name, text))}
    guessed = described.mentions if among.language == "en" else ()
    others = [each for each in guessed if not any(each.name in name or name in each.name for name in named)]
    return replace(
        described,
        turn=line.turn.id,
        for_team=for_team,
        kind=kind,
        importance=_IMPORTANCE_OF_A_STYLE if everywhere else IMPORTANCE[kind],
        applies_to=subject_of(text) if kind is Kind.PREFERENCE and not everywhere else None,
        mentions=(*(Mention(name, type_) for name, type_ in named.items()), *others),
    )


def _dated(statement: Statement, when: When | None, exchange: Exchange) -> Statement:
    """Give a statement the date that was checked. Only a plan, or an event still to come, ends with its date."""
    if when is None:
        return statement
    start, end = when.span(exchange.zone)
    ends = (statement.kind is Kind.PLAN and end > statement.at) or (
        statement.kind is Kind.EVENT and start > statement.at
    )
    text = statement.text if when.written else f"{statement.text.rstrip('.。')} ({when})"
    return replace(statement, text=text, valid_from=start, expires_at=end if ends else statement.expires_at)


def _sources(
    exchange: Exchange,
    line: Line,
    affected: Sequence[Fact],
    passed: Sequence[Statement],
    *,
    is_global: bool,
    for_team: bool,
) -> Iterator[_Source]:
    """What a fact may draw on besides its own line. A word that several have is taken to come from the first."""
    place = exchange.lines.index(line)

    def stored(fact: Fact) -> _Source:
        # Only a note is heard by everyone who will hear a new note. Those that are shown are heard in this room.
        allowed = (fact.is_note and line.turn.audience.space in (None, fact.audience.space)) or (
            not for_team and covers(fact, replace(line.turn, project=None) if is_global else line.turn)
        )
        day = f" {fact.valid_from.astimezone(exchange.zone):%Y-%m-%d}" if fact.valid_from else ""
        return _Source(fact.text + day, frozenset({fact.id}), allowed=allowed)

    for other in (*reversed(exchange.lines[:place]), *exchange.lines[place + 1 :]):
        if not other.by_bot:
            yield _Source(other.text, frozenset({other.turn.id}))
    yield from (source for source in map(stored, affected) if source.allowed)
    if asked := exchange.answered_by(line):
        yield _Source(asked.text, frozenset({asked.turn.id}), by_bot=True)
    for earlier in passed:
        ids = earlier.borrowed_from | ({earlier.turn} if earlier.turn else set())
        if not any(fact.id in ids and not stored(fact).allowed for fact in exchange.stored):
            yield _Source(earlier.text, ids)
    yield from sorted(map(stored, exchange.stored), key=lambda source: not source.allowed)


def _borrowed(text: str, details: frozenset[str], own: Sources, sources: Sequence[_Source]) -> dict[_Source, set[str]]:
    """The sources that gave a text some words which its own line lacks, with those words."""
    wanted = {word for word in own.telling_words(text, details) if terms_of(word) - COMMON_TERMS or word in details}
    wanted = {word for word in wanted if not own.has(word)}
    borrowed = {}
    for source in sources:
        theirs = Sources(source.text, own.language, own.today)
        if given := {word for word in wanted if theirs.has(word)}:
            borrowed[source] = given
            wanted -= given
    return borrowed


def _adds_nothing(text: str, old: Fact, like: Sources) -> bool:
    """Whether a text can be a mere repeat. A repeat is not stored, so it must have no detail of its own."""
    covered = Sources(old.text, like.language, like.today).details_of(text, (), "") is not None
    alike = (signs(text), negations(text)) == (signs(old.text), negations(old.text))
    return covered and alike and len(terms_of(text)) <= len(terms_of(old.text)) + 1
