"""Distils a stretch of conversation into statements and a summary.

Code finds the clauses that could be facts. A model can only pick among them, reword one within what it says, and
label it, so no model makes the result worse than rules alone.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import tzinfo

from remembot_memory.learning.authorship import GAP, own_words
from remembot_memory.learning.candidates import Candidate, Reading, read, with_plan_expiry
from remembot_memory.learning.describe import IMPORTANCE, subject_of
from remembot_memory.learning.grounding import bears_out, find_quote
from remembot_memory.learning.lasting import is_definite
from remembot_memory.learning.proposals import Answer, Proposal, pages, propose
from remembot_memory.learning.spelling import spelled_apart
from remembot_memory.learning.statement import Distillation, Statement
from remembot_memory.learning.summary import extractive, is_faithful
from remembot_memory.learning.words import as_sentence, content_words, is_english, negations, words
from remembot_memory.protocols import LanguageModel
from remembot_memory.records import Kind, Mention, RecordId, Role, Turn
from remembot_memory.tokens import clip, count_tokens

_CONTEXT_TOKENS = 40
_MOST_TOKENS = 5000
_IMPORTANCE_LEEWAY = 2
_SHARE_KEPT_BY_A_REWORDING = 0.8
_SHARE_THAT_POINTS_TO_A_CLAUSE = 0.5
# What a model may call a note that rules would keep anyway. The other kinds would shorten its life.
_LONG_LIVED = frozenset({Kind.PROFILE, Kind.CONSTRAINT, Kind.PREFERENCE, Kind.CONVENTION, Kind.DECISION, Kind.FAILURE})


async def distil(
    turns: Sequence[Turn],
    *,
    fresh: Collection[RecordId],
    summary: str | None,
    zone: tzinfo,
    model: LanguageModel | None,
) -> Distillation:
    """Learns from the person's own turns among `fresh`. Raises ModelUnavailable."""
    reading = await asyncio.to_thread(read, turns, fresh, zone)
    answers: list[Answer] = []
    if model is not None and reading.candidates:
        so_far = summary
        for page in await asyncio.to_thread(_pages, turns, fresh):
            answers.append(await propose(page, summary=so_far, person=turns[0].owner, model=model))
            so_far = answers[-1].summary or so_far
    return await asyncio.to_thread(_conclude, reading, answers, summary, zone)


def _pages(turns: Sequence[Turn], fresh: Collection[RecordId]) -> list[str]:
    """The model never sees the bot's replies or pasted text, so it cannot learn from them."""
    own = {turn.id: own_words(turn.text).replace(GAP, " ") for turn in turns if turn.role is Role.PERSON}
    new = [text for turn, text in own.items() if turn in fresh]
    # Past the limit every message gives up its end, so that none is left out. The rules have read them whole.
    share = _MOST_TOKENS // (len(new) if sum(map(count_tokens, new)) > _MOST_TOKENS else 1)
    lines = [
        ("PERSON", clip(text, share)) if turn in fresh else ("EARLIER", clip(text, _CONTEXT_TOKENS))
        for turn, text in own.items()
    ]
    return [page for page in pages(lines) if "PERSON: " in page]


def _conclude(reading: Reading, answers: Sequence[Answer], earlier: str | None, zone: tzinfo) -> Distillation:
    proposals = [proposal for answer in answers for proposal in answer.proposals]
    statements = []
    for candidate in reading.candidates:
        if proposal := next((proposal for proposal in proposals if _points_to(proposal, candidate.statement)), None):
            statements.append(with_plan_expiry(_improved(candidate, proposal), zone))
        elif candidate.plain:
            statements.append(candidate.statement)
    stated = [candidate.statement.text for candidate in reading.candidates]
    written = " ".join(answers[-1].summary.split()) if answers else ""
    faithful = is_faithful(written, earlier, stated, reading.requests)
    return Distillation(tuple(statements), written if faithful else extractive(earlier, stated, reading.requests))


def _points_to(proposal: Proposal, statement: Statement) -> bool:
    """Whether its quote holds this clause or is a good part of it. Weak models garble the punctuation."""
    if _share(proposal.quote, of=statement.quote) < _SHARE_THAT_POINTS_TO_A_CLAUSE:
        return False
    quoted, said = ("".join(filter(str.isalnum, quote.casefold())) for quote in (proposal.quote, statement.quote))
    return said in quoted or quoted in said


def _share(part: str, *, of: str) -> float:
    whole = set(content_words(of))
    return len(whole.intersection(content_words(part))) / max(len(whole), 1)


def _improved(candidate: Candidate, proposal: Proposal) -> Statement:
    """The model's wording and labels where they hold up. Where they stray, the person's own words stand."""
    statement = candidate.statement
    mentions = _mentions(statement, proposal)
    if not bears_out(statement.text, proposal.text):
        return replace(statement, mentions=mentions)
    kind = _kind(candidate, proposal.kind)
    usual = statement.importance if kind is statement.kind else IMPORTANCE[kind]
    asked = usual if proposal.importance is None or kind is Kind.CONSTRAINT else proposal.importance
    reworded = not candidate.plain and _share(proposal.text, of=statement.text) >= _SHARE_KEPT_BY_A_REWORDING
    reworded = reworded and not spelled_apart(proposal.text, statement.text)
    return replace(
        statement,
        text=as_sentence(proposal.text.rstrip(". ")) if reworded else statement.text,
        kind=kind,
        importance=min(max(asked, usual - _IMPORTANCE_LEEWAY), usual + _IMPORTANCE_LEEWAY, 10),
        applies_to=_applies_to(statement, proposal) if kind is Kind.PREFERENCE else None,
        mentions=mentions,
    )


def _kind(candidate: Candidate, proposed: Kind | None) -> Kind:
    """Profile facts and constraints never decay and leave their project, so the words must allow for one too."""
    kind, text = candidate.statement.kind, candidate.statement.text
    if kind is not Kind.NOTE or proposed is None or (candidate.plain and proposed not in _LONG_LIVED):
        return kind
    if proposed is Kind.CONSTRAINT:
        return proposed if negations(text) and not is_english(text) else kind
    if proposed is Kind.PROFILE:
        return proposed if (words(text)[0] in ("i", "my") and is_definite(text)) or not is_english(text) else kind
    return proposed


def _applies_to(statement: Statement, proposal: Proposal) -> str | None:
    """A model may name the subject from the person's words, but cannot make a preference apply everywhere."""
    subject = subject_of(statement.text)
    return subject and (find_quote(proposal.applies_to or "", statement.text) or subject)


def _mentions(statement: Statement, proposal: Proposal) -> tuple[Mention, ...]:
    found = {mention.name.lower(): mention for mention in statement.mentions}
    for mention in proposal.mentions:
        name = find_quote(mention.name, statement.text)
        if not name or not content_words(name):
            continue
        known = found.get(name.lower())
        is_new = not any(other in name.lower() or name.lower() in other for other in found)
        looks_like_a_name = name[0].upper() == name[0] and not statement.text.startswith(name)
        if (known and known.type == "thing") or (is_new and looks_like_a_name):
            found[name.lower()] = Mention(name, mention.type)
    return tuple(found.values())
