"""Turning a batch of turns into statements and a summary: by a model if there is one, and otherwise by rules."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import tzinfo

from remembot_memory.learning.check import quoted_line
from remembot_memory.learning.english.candidates import Reading, read
from remembot_memory.learning.english.team import in_a_team
from remembot_memory.learning.exchange import exchanges
from remembot_memory.learning.propose import Proposal, Proposals, ProposedChange, propose
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.learning.statement import Distillation, Effect, Statement
from remembot_memory.learning.summary import extractive, is_faithful
from remembot_memory.learning.verify import verify
from remembot_memory.records.protocols import LanguageModel
from remembot_memory.records.types import Fact, RecordId, Turn
from remembot_memory.text.overlap import terms_of
from remembot_memory.text.speech import is_make_believe


async def by_rules(
    turns: Sequence[Turn], *, fresh: Collection[RecordId], summary: str | None, zone: tzinfo, in_team: bool = False
) -> Distillation:
    """Learn from the person's own turns among `fresh`, and update the summary."""
    reading = await asyncio.to_thread(_read, turns, fresh, zone, in_team)
    return Distillation(
        reading.statements, await asyncio.to_thread(extractive, summary, reading.stated, reading.requests)
    )


async def by_model(
    turns: Sequence[Turn],
    *,
    fresh: Collection[RecordId],
    summary: str | None,
    zone: tzinfo,
    stored: Sequence[Fact],
    model: LanguageModel,
    reader: SecondReader,
    in_team: bool = False,
) -> Distillation | None:
    """Like `by_rules`, for turns that are `fitting`. Returns None if the model's answer cannot be read.

    `stored` has the facts that the model may be shown, the most relevant first. Raises ModelUnavailable.
    """
    statements: list[Statement] = []
    written, judged = "", True
    for exchange in await asyncio.to_thread(exchanges, turns, fresh, stored, summary, zone, in_team=in_team):
        if (proposals := await propose(exchange, model)) is None:
            return None
        verified = await verify(proposals, exchange, model, reader)
        statements += verified.statements
        written = " ".join(proposals.summary.split())
        judged = judged and verified.judged
    reading = await asyncio.to_thread(_read, turns, fresh, zone, in_team)
    kept = tuple(statements) if judged else _unjudged(statements, reading)
    return Distillation(kept, await asyncio.to_thread(_summary, written, summary, kept, reading), judged, tuple(stored))


async def from_one_proposal(
    turns: Sequence[Turn],
    *,
    fresh: Collection[RecordId],
    zone: tzinfo,
    proposed: tuple[str, str, str],
    stored: Sequence[Fact],
    replacing: Fact | None,
    model: LanguageModel,
    reader: SecondReader,
) -> Distillation:
    """Verify a text, quote and language that a model's tool proposes. The kind and the dates come from the rules."""
    text, quote, language = proposed
    stored = [replacing, *(fact for fact in stored if fact.id != replacing.id)] if replacing else stored
    pages = await asyncio.to_thread(exchanges, turns, fresh, stored, None, zone)
    changes = (ProposedChange(text=replacing.text, change=Effect.REPLACES),) if replacing else ()
    proposal = Proposal(text=text, quote=quote, stored=changes)
    if not (exchange := next((page for page in pages if quoted_line(proposal, page)), None)):
        return Distillation((), None)
    verified = await verify(Proposals(language=language, facts=(proposal,)), exchange, model, reader)
    if verified.judged:
        return Distillation(verified.statements, None, by_model=True, shown=tuple(stored))
    reading = await asyncio.to_thread(read, turns, {each.turn for each in verified.statements if each.turn}, zone)
    return Distillation(_unjudged(verified.statements, reading), None)


def _read(turns: Sequence[Turn], fresh: Collection[RecordId], zone: tzinfo, in_team: bool) -> Reading:
    reading = read(turns, fresh, zone)
    return in_a_team(reading, turns, fresh) if in_team else reading


def _unjudged(own_words: Sequence[Statement], reading: Reading) -> tuple[Statement, ...]:
    """What to keep when the model cannot judge: what the rules keep, and the own words that it found in other turns."""
    done = {statement.turn for statement in reading.statements} | reading.unreal
    others = (each for each in own_words if each.turn not in done and not is_make_believe(each.quote))
    return (*reading.statements, *others)


def _summary(written: str, earlier: str | None, kept: Sequence[Statement], reading: Reading) -> str | None:
    facts = [statement.text for statement in kept]
    if is_faithful(written, earlier, facts, [*reading.stated, *reading.requests]):
        return written
    covered = terms_of(" ".join(facts))
    rest = [said for said in reading.stated if not terms_of(said) <= covered]
    return extractive(earlier, [*facts, *rest], reading.requests)
