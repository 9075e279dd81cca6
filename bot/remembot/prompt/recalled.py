"""Add search hits to a prompt, with their evidence, their earlier versions and the state of the work."""

import re
from collections.abc import Sequence
from dataclasses import replace

from remembot.prompt.packing import LONGEST_TEXT_TOKENS, RECALLED_TEXT_TOKENS, Piece, pack, untrimmed
from remembot.prompt.prompt import MOST_RECALLED_TOKENS, Prompt
from remembot_memory.records.queries import Hit, SearchResult
from remembot_memory.records.trace import TraceItem, Use
from remembot_memory.records.types import Fact, Kind, ProjectId, Reach, Record, Role, Skill, State, Summary, Turn
from remembot_memory.text.quoting import ASKED, line, quote
from remembot_memory.text.terms import terms
from remembot_memory.text.tokens import clip, count_tokens
from remembot_memory.view import ChatView

EXPLAINED_KINDS = (Kind.DECISION, Kind.FAILURE, Kind.PROGRESS)
"""A fact of these kinds comes with its evidence and its earlier versions, if it is among the first hits."""
MOST_EXPLAINED = 10
SHARE_FOR_TEXT = 0.6
"""Of the room that is left in a small prompt. The rest is for numbers, dates and labels."""
MOST_OF_A_KIND = {Kind.PROGRESS: 4, Kind.DECISION: 6, Kind.FAILURE: 4}
MOST_EARLIER_VERSIONS = 3
MOST_NEAR_MISSES = 3
MOST_QUOTES = 3
OPENING_CHARACTERS = 160
_SAYS_IT_DOES_NOT_KNOW = re.compile(
    r"\bI (?:don.?t|do not|can.?t|cannot|couldn.?t|could not) (?:have|know|recall|find)\b"
)


class RecalledSection:
    def __init__(self, view: ChatView, prompt: Prompt, asked: str) -> None:
        self._view = view
        self._asked = asked
        self._prompt = prompt
        self._stop_at = max(prompt.left - MOST_RECALLED_TOKENS, 0)
        self._facts: list[Fact] | None = None
        self._has_skill = False

    async def add(self, found: SearchResult) -> None:
        hits = helpful(found.hits, self._asked)
        if found.asks_for_status:
            scores = {hit.id: hit.parts for hit in hits}
            for fact in state_of_work(await self._listed(), self._prompt.viewer.project):
                await self._add(untrimmed(Hit(fact, scores.get(fact.id, {}))), Use.BACKGROUND, explain=True)
        known = [hit for hit in hits if hit.relevant and self._given(hit.record)]
        tokens = min(int(self._prompt.left * SHARE_FOR_TEXT), RECALLED_TEXT_TOKENS)
        packed = pack(hits, self._asked, [hit.record for hit in known], tokens)
        pieces = sorted([*map(untrimmed, known), *packed.pieces], key=lambda piece: -piece.hit.score)
        for rank, piece in enumerate(pieces):
            await self._add(piece, Use.RECALLED, explain=rank < MOST_EXPLAINED)
        for piece in [piece for piece in pieces if len(piece.hit.thought) > 1 and self._given(piece.hit.record)]:
            others = [record for record in piece.hit.thought if not self._given(record)]
            self._prompt.items += [TraceItem(record.id, Use.BACKGROUND) for record in others]
        self._miss([*(piece.hit for piece in pieces), *packed.no_room], Use.NO_ROOM)
        self._miss([hit for hit in hits if not hit.relevant], Use.TOO_WEAK)

    def _miss(self, hits: Sequence[Hit], why: Use) -> None:
        listed = {item.id for item in self._prompt.items}
        missed = [hit for hit in hits if hit.id not in listed][:MOST_NEAR_MISSES]
        self._prompt.items += [TraceItem(hit.id, why, hit.parts) for hit in missed]

    async def _add(self, piece: Piece, use: Use, *, explain: bool) -> None:
        prompt, hit, record = self._prompt, piece.hit, piece.hit.record
        given = self._given(record)
        # The hot cache has no room for a fact's evidence and history, so one that has those is shown again.
        explain = explain and isinstance(record, Fact) and record.kind in EXPLAINED_KINDS
        if given and not (given.use is Use.HOT and explain):
            if given.use is Use.HOT and use is Use.RECALLED:  # Shown only once, but the trace gets its scores.
                prompt.items[prompt.items.index(given)] = replace(given, parts=hit.parts)
            return
        text = await self._with_details(piece, explain=explain)
        section = "old_replies" if isinstance(record, Turn) and record.role is Role.BOT else "recalled"
        if prompt.left <= self._stop_at or not prompt.add(section, text, record, use, **hit.parts):
            return
        if given:
            prompt.items.remove(given)
        if isinstance(record, Fact) and explain:
            for old in earlier_versions(record, await self._listed()):
                await self._add(untrimmed(Hit(old, {})), Use.BACKGROUND, explain=True)

    async def _with_details(self, piece: Piece, *, explain: bool) -> str:
        record = piece.hit.record
        lines = [line(record, self._prompt.viewer.person.tzinfo, piece.text)]
        if piece.question:
            lines.append(f"  in answer to: {quote(piece.question)}")
        elif isinstance(record, Skill) and not self._has_skill:
            self._has_skill = True
            room = max(self._prompt.left - count_tokens(lines[0]), 0) * 2 // 3
            lines.append(f"  how they do it, for you to use if it fits the request: {quote(clip(record.body, room))}")
        elif explain:
            for proof in (await self._view.facts.evidence(record.id))[:MOST_QUOTES]:
                is_the_fact = proof.quote.rstrip(".") == record.text.rstrip(".")
                said = "as above" if is_the_fact else quote(clip(proof.quote, LONGEST_TEXT_TOKENS // 2))
                lines.append(f"  evidence ({proof.type}): {said} {proof.link or ''}".rstrip())
        return "\n".join(lines)

    async def _listed(self) -> list[Fact]:
        if self._facts is None:
            self._facts = await self._view.facts.listed(in_force=True)
        return self._facts

    def _given(self, record: Record) -> TraceItem | None:
        return next((item for item in self._prompt.items if item.id == record.id), None)


def helpful(hits: Sequence[Hit], asked: str) -> list[Hit]:
    """Leave out the same question asked before, and any "I don't know". A model that reads those repeats them."""
    return [hit for hit in hits if not _is_unhelpful_repeat(hit.record, asked)]


def _is_unhelpful_repeat(record: Record, asked: str) -> bool:
    if isinstance(record, Turn) and record.role is Role.BOT:
        return bool(_SAYS_IT_DOES_NOT_KNOW.search(record.text[:OPENING_CHARACTERS]))
    only_asks = isinstance(record, Turn | Summary) and record.text.rstrip().endswith(("?", "？"))
    return only_asks and set(terms(record.text.removeprefix(ASKED))) == set(terms(asked))


def state_of_work(facts: Sequence[Fact], project: ProjectId | None) -> list[Fact]:
    """Return the latest progress, then the decisions and failures, then earlier progress marked as past."""
    ours = [fact for fact in facts if fact.project == project or fact.audience.reach is Reach.NOTE]
    newest_first = sorted(ours, key=lambda fact: (fact.last_said_at, fact.id), reverse=True)
    progress, decisions, failures = (
        [fact for fact in newest_first if fact.kind is kind and _is_part_of_work(fact)][:most]
        for kind, most in MOST_OF_A_KIND.items()
    )
    latest = [fact for fact in progress if _said_together(fact, progress[0])]
    earlier = [replace(fact, state=State.SUPERSEDED) for fact in progress if fact not in latest]
    return latest + decisions + failures + earlier


def earlier_versions(fact: Fact, facts: Sequence[Fact]) -> list[Fact]:
    found = [fact]
    for version in found:
        found += [old for old in facts if old.successor == version.id and old not in found]
    return found[1 : 1 + MOST_EARLIER_VERSIONS]


def _is_part_of_work(fact: Fact) -> bool:
    """Whether a fact belongs in the state of work.

    Old progress does; a replaced decision is shown with its successor.
    """
    return fact.state is not State.SUPERSEDED or fact.kind is Kind.PROGRESS


def _said_together(one: Fact, other: Fact) -> bool:
    return one is other or not set(one.turns).isdisjoint(other.turns)
