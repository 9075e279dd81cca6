"""Reading a conversation with no model: a fact where the rules are sure, and the whole message where they are not."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import pairwise

from remembot_memory.learning.english.clauses import Clause, clauses
from remembot_memory.learning.english.corrections import corrected_statement
from remembot_memory.learning.english.describe import describe, mentions_in
from remembot_memory.learning.english.rules import (
    LONGEST_FACT,
    fact_text,
    is_about_oneself,
    is_plainly_a_fact,
    says_enough,
    stands_alone,
)
from remembot_memory.learning.statement import Statement
from remembot_memory.records.types import Basis, Kind, RecordId, Role, Turn
from remembot_memory.text.authorship import own_words_of
from remembot_memory.text.dates import dates_in
from remembot_memory.text.speech import Speech, is_retraction, opens_a_role_play, speech_of
from remembot_memory.text.words import as_sentence, content_words

_FEWEST_WORDS_IN_A_REQUEST = 2
_EARLIER_TURNS_READ_FOR_NAMES = 6


@dataclass(frozen=True, slots=True)
class Reading:
    statements: tuple[Statement, ...]
    """What the rules keep."""
    stated: tuple[str, ...]
    """What the person stated, kept or not, for the summary. It holds no fragments and no fiction."""
    requests: tuple[str, ...]
    """The person's questions and requests. They go into the summary, and never become facts."""
    unreal: frozenset[RecordId]
    """The turns that are part of a role-play, or were taken back as a joke."""


def read(turns: Sequence[Turn], fresh: Collection[RecordId], zone: tzinfo) -> Reading:
    """Find the facts and requests in the `fresh` turns. The other turns only give context."""
    own = own_words_of(turns)
    # A bare "lol" may be a reaction to the bot.
    jokes = {id_ for id_, next_ in pairwise(own) if is_retraction(own[next_], laughter_counts=False)}
    opening = next((at for at, turn in enumerate(turns) if opens_a_role_play(own.get(turn.id, ""))), len(turns))
    first = next((at for at, turn in enumerate(turns) if turn.id in fresh), len(turns))
    statements: list[Statement] = []
    stated: list[str] = []
    requests: list[str] = []
    known: dict[str, str] = {}
    last = ""
    # The message that opens a role-play is read too, since what comes before the opening is true.
    for place, turn in enumerate(turns[: opening + 1]):
        if turn.id not in own or turn.id in jokes or place < first - _EARLIER_TURNS_READ_FOR_NAMES:
            continue
        said = clauses(own[turn.id])
        reply = turns[place - 1].text if place and turns[place - 1].role is Role.BOT else ""
        correction, last = corrected_statement(own[turn.id], last, reply), own[turn.id]
        sure, unsure = _sure_and_unsure(turn, said, correction, known, zone)
        if turn.id not in fresh:
            continue
        if unsure and (note := _whole_message(turn, said, own[turn.id])):
            statements += [*sure, note]
            stated.append(note.text)
        else:
            statements += sure
            stated += [statement.text for statement in sure]
            stated += [text for text in unsure if says_enough(text) and stands_alone(text, Kind.NOTE)]
        requests += [clause.text for clause in said if _is_a_request(clause)]
    unreal = frozenset(jokes).union(turn.id for turn in turns[opening:])
    return Reading(tuple(statements), tuple(stated), tuple(requests), unreal)


def with_plan_expiry(statement: Statement, zone: tzinfo) -> Statement:
    """Make a dated plan expire when its date is over."""
    if statement.kind is not Kind.PLAN or statement.expires_at:
        return statement
    dates = dates_in(statement.text, at=statement.at, zone=zone)
    if not dates.end or dates.end <= statement.at:
        return statement
    return replace(statement, valid_from=dates.start, expires_at=dates.end)


def _sure_and_unsure(
    turn: Turn, said: list[Clause], correction: tuple[str, str] | None, known: dict[str, str], zone: tzinfo
) -> tuple[list[Statement], list[str]]:
    """A turn's sure facts, and its other statements. Adds to `known` the type of each name in the facts."""
    sure = [_draft(*correction, turn, known, zone)] if correction else []
    unsure = []
    for clause in said:
        if clause.speech is not Speech.STATEMENT or (correction and clause.text in correction[1]):
            continue
        text = fact_text(clause)
        statement = _draft(text, clause.text, turn, known, zone)
        if stands_alone(text, statement.kind) and is_plainly_a_fact(text, statement.kind, known):
            sure.append(statement)
            known.update({m.name.lower(): m.type for m in statement.mentions if m.type not in ("place", "tool")})
        elif speech_of(text) is Speech.STATEMENT:  # Without its "no", "no, that's wrong" is small talk.
            unsure.append(text)
    if unsure:  # Beside words that were not understood, "I quit" may be part of a longer story.
        sure = [each for each in sure if each.kind is not Kind.NOTE or len(content_words(each.text)) > 1]
    return sure, unsure


def _draft(text: str, quote: str, turn: Turn, known: Mapping[str, str], zone: tzinfo) -> Statement:
    described = describe(text, at=turn.at, zone=zone)
    # A name keeps the type that it had earlier, so that Rex is still a pet in the next sentence.
    mentions = tuple(
        replace(m, type=known.get(m.name.lower(), m.type)) if m.type == "thing" else m for m in described.mentions
    )
    return with_plan_expiry(replace(described, quote=quote, turn=turn.id, mentions=mentions), zone)


def _whole_message(turn: Turn, said: list[Clause], own: str) -> Statement | None:
    """The message as one note, if it is about its author's life and all of it is theirs and meant as true."""
    if own != turn.text or len(own) > LONGEST_FACT or any(clause.speech is Speech.UNREAL for clause in said):
        return None
    told = [clause.whole for clause in said if clause.speech is Speech.STATEMENT]
    if not any(map(is_about_oneself, told)) or not says_enough(" ".join(told)):
        return None
    text = as_sentence(own)
    return Statement(
        text=text, quote=own.strip(), at=turn.at, turn=turn.id, mentions=mentions_in(text), basis=Basis.UNSURE
    )


def _is_a_request(clause: Clause) -> bool:
    asks = clause.speech in (Speech.QUESTION, Speech.REQUEST) and "forget" not in clause.text.lower()
    return asks and len(content_words(clause.text)) >= _FEWEST_WORDS_IN_A_REQUEST
