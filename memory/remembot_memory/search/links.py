"""How records lead to each other: facts and summaries to their turns and back, and a replaced fact to its successor."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.types import Fact, Record, State, Summary
from remembot_memory.search.postings import Mask, Positions
from remembot_memory.search.rows import Rows
from remembot_memory.search.weights import LINKS

MOST_TURNS = 3
"""How many of its latest turns a fact leads to. A summary leads to the one that matches best."""
MOST_TURNS_OF_A_SUMMARY = 60
MOST_VERSIONS = 20


@dataclass(frozen=True, slots=True)
class Scored:
    """Candidates with their scores. Following links changes `links` and `relevant`."""

    positions: Positions
    parts: NDArray[np.float64]
    relevant: Mask
    links: NDArray[np.float64]


def sources_of(selection: Rows, facts: Scored) -> list[list[int]]:
    """For each fact or relevant summary, the positions of the selected turns that it was made from."""
    records = selection.records(facts.positions)
    cited = [record.turns[-MOST_TURNS:] if isinstance(record, Fact) else () for record in records]
    every = list(chain.from_iterable(cited))
    position_of = dict(zip(every, selection.positions_of(every).tolist(), strict=True))
    sources = [[position_of[id_] for id_ in ids if position_of[id_] < selection.turn_count] for ids in cited]
    for number, record in enumerate(records):
        if isinstance(record, Summary) and facts.relevant[number]:
            summarised = np.flatnonzero(selection.conversation_ids == record.conversation)
            sources[number] = summarised[-MOST_TURNS_OF_A_SUMMARY:].tolist()
    return sources


def link_turns(selection: Rows, facts: Scored, turns: Scored, sources: list[list[int]]) -> None:
    """Lift the turns of a matching fact or summary, and move a fact up or down by how well its best turn matches."""
    number_of = {position: number for number, position in enumerate(turns.positions.tolist())}
    turn_scores, fact_scores = turns.parts.sum(axis=1).tolist(), facts.parts.sum(axis=1).tolist()
    unspoken_for = set(np.flatnonzero(turns.relevant).tolist())
    for fact in sorted(range(len(sources)), key=lambda fact: -fact_scores[fact]):
        if not sources[fact]:
            continue
        own = sorted((number_of[position] for position in sources[fact]), key=lambda turn: -turn_scores[turn])
        record = selection.record(facts.positions.item(fact))
        if not is_replaced(selection, facts.positions.item(fact), record):
            for turn in own if isinstance(record, Fact) else own[:1]:
                turns.links[turn] = max(turns.links[turn], LINKS.to_a_turn * (fact_scores[fact] - turn_scores[turn]))
                # A summary may match by a question that it quotes, which says nothing of its other turns.
                turns.relevant[turn] |= facts.relevant[fact] and isinstance(record, Fact)
        if isinstance(record, Fact):
            surprise = turn_scores[own[0]] + LINKS.usual_lead - fact_scores[fact]
            facts.links[fact] = max(LINKS.to_a_fact * surprise, -LINKS.most_lost)
            # Of the facts that one message gave, only the best is as relevant as the message.
            if own[0] in unspoken_for and not record.applies_to:
                unspoken_for.remove(own[0])
                facts.relevant[fact] = True


def link_successors(selection: Rows, facts: Scored) -> None:
    """Give a current fact the score of a relevant one that it replaced: "I moved to Lisbon" for "I live in Porto"."""
    scores = facts.parts.sum(axis=1) + facts.links
    for old in np.flatnonzero(facts.relevant & ~selection.wanted[facts.positions]).tolist():
        for new in np.flatnonzero(facts.positions == current_version(selection, facts.positions.item(old))).tolist():
            facts.links[new] += (lift := max(scores[old] - scores[new], 0))
            scores[new] += lift
            facts.relevant[new] = True


def is_replaced(selection: Rows, position: int, record: Record) -> bool:
    """Whether a record is selected only to lead to its successor."""
    return record.state is State.SUPERSEDED and not selection.wanted[position]


def current_version(selection: Rows, position: int) -> int:
    """The position of the fact that has replaced this one by now. With none selected, it is the fact's own."""
    for _ in range(MOST_VERSIONS):
        fact = selection.record(position)
        if not (isinstance(fact, Fact) and fact.successor and is_replaced(selection, position, fact)):
            break
        if (successor := selection.positions_of([fact.successor]).item()) == selection.size:
            break
        position = successor
    return position
