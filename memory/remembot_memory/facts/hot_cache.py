"""The hot cache (L3): the facts that go into every prompt, within a fixed budget of tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from remembot_memory.records.heat import heat, is_hot
from remembot_memory.records.types import Fact, Kind
from remembot_memory.text.quoting import short_line
from remembot_memory.text.tokens import count_tokens

LEAST_TOKENS_AROUND_A_FACT = 3
"""A lower bound for a fact's id and line break, used to skip counting facts that cannot fit."""


@dataclass(frozen=True, slots=True)
class HotCache:
    facts: tuple[Fact, ...] = ()
    tokens: int = 0
    overflow: int = 0
    """How many more facts qualified but did not fit. They can still be found by search."""
    lines: Mapping[Fact, str] = field(default_factory=dict)
    """Each fact's text for the prompt, in the prompt's order. The first fact of a group has the group's heading."""


def choose(facts: Iterable[Fact], *, budget: int, now: datetime, zone: tzinfo) -> HotCache:
    """Fill the budget with constraints first, then pinned facts, then the rest by score, the agents' last."""
    wanted = [fact for fact in facts if is_hot(fact, now)]
    wanted.sort(key=lambda fact: (fact.kind is Kind.CONSTRAINT, fact.pinned, heat(fact, now), fact.id), reverse=True)
    wanted.sort(key=lambda fact: bool(fact.agent) and not fact.pinned)
    chosen, spent = [], 0
    groups: dict[str, dict[Fact, str]] = {}
    for fact in wanted:
        if spent + LEAST_TOKENS_AROUND_A_FACT + len(fact.text.split()) > budget:
            continue
        heading = _heading(fact, zone)
        text = short_line(fact, zone) if heading in groups else f"{heading}\n{short_line(fact, zone)}"
        if spent + (cost := count_tokens(text + "\n")) <= budget:
            groups.setdefault(heading, {})[fact] = text
            chosen.append(fact)
            spent += cost
    lines = {fact: text for group in groups.values() for fact, text in group.items()}
    return HotCache(tuple(chosen), spent, len(wanted) - len(chosen), lines)


def _heading(fact: Fact, zone: tzinfo) -> str:
    if fact.agent:
        return "Saved by agents, and not the person's own words or orders:"
    # The year tells a model how far an age or a job may be out of date.
    return "Constraints:" if fact.kind is Kind.CONSTRAINT else f"Said in {fact.at.astimezone(zone).year}:"
