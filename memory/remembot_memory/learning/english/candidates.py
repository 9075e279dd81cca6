"""Finding the clauses of a conversation that could become facts, and labelling them by rules."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

from remembot_memory.learning.english.clauses import Clause, clauses
from remembot_memory.learning.english.corrections import full_statement
from remembot_memory.learning.english.describe import describe
from remembot_memory.learning.english.rules import can_be_a_fact, fact_text, is_plainly_a_fact
from remembot_memory.learning.statement import Statement
from remembot_memory.records.types import Kind, Mention, RecordId, Role, Turn
from remembot_memory.text.dates import dates_in
from remembot_memory.text.speech import Speech, is_retraction
from remembot_memory.text.words import content_words


@dataclass(frozen=True, slots=True)
class Candidate:
    statement: Statement
    plain: bool
    """Whether the rules alone would keep the statement. Other candidates are kept only if a model picks them."""


@dataclass(frozen=True, slots=True)
class Reading:
    candidates: tuple[Candidate, ...]
    requests: tuple[str, ...]
    """The person's questions and requests. They go into the summary, and never become facts."""
    unreal: frozenset[RecordId] = frozenset()
    """The turns that are part of a role-play, or were taken back as a joke."""

    @property
    def statements(self) -> tuple[Statement, ...]:
        """What the rules keep."""
        return tuple(candidate.statement for candidate in self.candidates if candidate.plain)

    @property
    def stated(self) -> tuple[str, ...]:
        """All that the person stated, kept or not, for the summary."""
        return tuple(candidate.statement.text for candidate in self.candidates)


_FEWEST_WORDS_IN_A_REQUEST = 2


def read(turns: Sequence[Turn], fresh: Collection[RecordId], zone: tzinfo) -> Reading:
    """Find the candidates and requests in the `fresh` turns. The other turns only give context."""
    candidates: list[Candidate] = []
    requests: list[str] = []
    known: dict[str, str] = {}
    for place, turn in enumerate(turns):
        if turn.role is not Role.PERSON or _taken_back(turns[place + 1 :]):
            continue
        said = clauses(turn.text)
        found = _candidates(turn, said, full_statement(turn, turns[:place]), known, zone)
        if turn.id in fresh:
            candidates += found
            requests += [clause.text for clause in said if _is_a_request(clause)]
    return Reading(tuple(candidates), tuple(requests))


def with_plan_expiry(statement: Statement, zone: tzinfo) -> Statement:
    """Make a dated plan expire when its date is over."""
    if statement.kind is not Kind.PLAN or statement.expires_at:
        return statement
    dates = dates_in(statement.text, at=statement.at, zone=zone)
    if not dates.end or dates.end <= statement.at:
        return statement
    return replace(statement, valid_from=dates.start, expires_at=dates.end)


def _candidates(
    turn: Turn, said: list[Clause], correction: tuple[str, str] | None, known: dict[str, str], zone: tzinfo
) -> list[Candidate]:
    """The candidates in one turn. Also adds to `known` the type of each person, pet or thing that the turn names."""

    def draft(text: str, quote: str) -> Statement:
        described = describe(text, at=turn.at, zone=zone)
        mentions = tuple(_with_known_type(mention, known) for mention in described.mentions)
        return with_plan_expiry(replace(described, quote=quote, turn=turn.id, mentions=mentions), zone)

    found = [Candidate(draft(*correction), plain=True)] if correction else []
    before = None
    for clause in said:
        text = fact_text(clause, before)
        before = text if clause.speech is Speech.STATEMENT else None
        if not can_be_a_fact(clause, text) or (correction and clause.text in correction[1]):
            continue
        statement = draft(text, clause.text)
        found.append(Candidate(statement, is_plainly_a_fact(text, statement.kind, known)))
        if found[-1].plain:
            known.update({m.name.lower(): m.type for m in statement.mentions if m.type not in ("place", "tool")})
    return found


def _with_known_type(mention: Mention, known: dict[str, str]) -> Mention:
    """Give a mention the type that its name had earlier, so that Rex is still a pet in the next sentence."""
    return replace(mention, type=known.get(mention.name.lower(), "thing")) if mention.type == "thing" else mention


def _taken_back(later: Sequence[Turn]) -> bool:
    """Whether the person's next message says "just kidding". A bare "lol" may be a reaction to the bot instead."""
    following = next((turn.text for turn in later if turn.role is Role.PERSON), "")
    return is_retraction(following) and following.strip(" .!").lower() not in ("lol", "lmao")


def _is_a_request(clause: Clause) -> bool:
    asks = clause.speech in (Speech.QUESTION, Speech.REQUEST) and "forget" not in clause.text.lower()
    return asks and len(content_words(clause.text)) >= _FEWEST_WORDS_IN_A_REQUEST
