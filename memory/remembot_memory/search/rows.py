"""The rows that a search may see, and how their turns group into thoughts and conversations.

A position is an index into those selected rows. Every signal is computed from positions, never from the table's rows.
So a record that is filtered out cannot affect a score, and a turn's neighbours are the positions beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.protocols import Vectors
from remembot_memory.records.queries import Period, SearchFilter
from remembot_memory.records.types import IDLE, Record, RecordId, Role, Turn
from remembot_memory.search.features import Traits
from remembot_memory.search.postings import Floats, Mask, Positions, damping
from remembot_memory.search.table import Speaker, Table
from remembot_memory.search.vectors import products, unit

SAMPLE = 256
"""How many vectors are enough for a mean."""
IMAGINED_VECTORS = 10
"""Zeros added to a mean, so that a handful of records is not centred on itself."""
LATEST_REPLY_SECONDS = 6 * 3600
"""A conversation that ended by itself is searched as one with the next in its place, if that starts this soon."""
LONGEST_PAUSE_SECONDS = 600
MOST_MESSAGES_IN_A_THOUGHT = 8
SHORT_TERMS = 4
"""With no more terms than this, a message means little by itself."""


@dataclass(frozen=True, slots=True)
class Filter:
    """A `SearchFilter` with its tests applied to each record group, so that two filters can be compared."""

    turn_groups: tuple[bool, ...]
    fact_groups: tuple[bool, ...]
    wanted_groups: tuple[bool, ...]
    hidden: frozenset[RecordId]
    period: Period | None

    @classmethod
    def of(cls, scope: SearchFilter, table: Table) -> "Filter":
        allowed = [(scope.admits(group), issubclass(group.type, Turn)) for group in table.groups.numbers]
        return cls(
            (False, *(admitted and is_turn for admitted, is_turn in allowed)),
            (False, *(admitted and not is_turn for admitted, is_turn in allowed)),
            (False, *map(scope.wants, table.groups.numbers)),
            scope.hidden,
            scope.period,
        )


@dataclass(frozen=True, slots=True)
class Thoughts:
    """The runs of messages that one speaker sent in a row, with what they attached. Each array is by thought."""

    starts: Positions
    """The position of each thought's first turn, and lastly where they all end."""
    conversations: Positions
    lengths: Floats
    dampings: Floats
    answers: Mask
    """Whether the thought before it is a question of someone else's."""
    short_answers: Mask
    of_turn: Positions
    """For each turn, the number of its thought."""

    def sum(self, counts: Floats) -> Floats:
        """Add up each line of counts by thought. Most counts are zero, and are skipped."""
        if len(self.lengths) == len(self.of_turn):
            return counts
        sums = np.zeros((len(counts), len(self.lengths)), dtype=np.float32)
        lines, turns = np.divmod(np.flatnonzero(counts > 0), len(self.of_turn))
        np.add.at(sums, (lines, self.of_turn[turns]), counts[lines, turns])
        return sums

    def max(self, values: Floats) -> Floats:
        """The highest value among each thought's turns."""
        highest = values.take(self.starts[:-1])
        np.maximum.at(highest, self.of_turn, values)
        return highest


class Rows:
    """The rows that a filter allows.

    Turns come first, in the order of their conversations. Facts follow, and summaries and skills count as facts.
    """

    def __init__(self, table: Table, chosen: Filter) -> None:
        self.table = table
        self.filter = chosen
        allowed = _allowed(table, chosen)
        turns = np.flatnonzero(np.take(chosen.turn_groups, table["group"]) & allowed)
        facts = np.flatnonzero(np.take(chosen.fact_groups, table["group"]) & allowed)
        turns = turns[np.lexsort((table["id"][turns], table["at"][turns], table["conversation"][turns]))]
        self.rows: Positions = np.concatenate([turns, facts[np.argsort(table["id"][facts], kind="stable")]])
        self.size = len(self.rows)
        self.turn_count = len(turns)
        self.positions: Positions = np.full(len(table), self.size)
        """Each row's position, or `size` for a row that is left out."""
        self.positions[self.rows] = np.arange(self.size)
        self.ids: NDArray[np.int64] = table["id"][self.rows]
        self.wanted: Mask = np.take(chosen.wanted_groups, table["group"][self.rows])
        """Whether each record may be a hit. The others only lead to hits."""
        self.at: NDArray[np.float64] = table.seconds("at", self.rows)
        self.lengths: Floats = table["length"][self.rows]
        self.scales: Floats = table["scale"][self.rows]
        self.embedded: Mask = self.scales > 0
        self.has_vectors = bool(self.embedded.any())
        self._speaker_directions: dict[tuple[int, ...], Vectors] = {}
        self.speaker_numbers: Positions = table["speaker"][turns].astype(np.intp)
        self.conversation_ids: NDArray[np.int64] = table["conversation"][turns]
        self._pauses = np.diff(self.at[: len(turns)], prepend=-np.inf)
        late_reply = (self._pauses >= IDLE.total_seconds()) & (self._pauses < LATEST_REPLY_SECONDS)
        same_place = ~_changes(table["group"][turns])
        self._opens = _changes(self.conversation_ids) & ~(late_reply & same_place)
        self.starts: Positions = np.flatnonzero(self._opens)
        """Where each conversation starts."""
        self.conversations: Positions = np.cumsum(self._opens) - 1

    def record(self, position: int) -> Record:
        return self.table.record(self.rows.item(position))

    def records(self, positions: Positions) -> list[Record]:
        return list(map(self.table.record, self.rows[positions].tolist()))

    def turn(self, position: int) -> Turn:
        turn = self.record(position)
        assert isinstance(turn, Turn)
        return turn

    def positions_of(self, ids: Sequence[int]) -> Positions:
        """The position of each of these records, or `size` for one that is not selected."""
        found = self._by_id.take(self.ids.searchsorted(ids, sorter=self._by_id), mode="clip")
        return np.where(self.ids[found] == ids, found, self.size)

    def trait(self, name: str, positions: Positions | slice) -> NDArray[np.uint8]:
        return self.table["traits"][:, Traits._fields.index(name)].take(self.rows[positions])

    def vectors(self, positions: Positions) -> Vectors:
        """The unit-length vectors at these positions."""
        vectors: Vectors = self._packed(positions).astype(np.float32)
        vectors *= self.scales[positions, np.newaxis]
        return vectors

    def cosines(self, positions: Positions, vector: Vectors) -> Floats:
        return products(self._packed(positions), vector) * self.scales[positions]

    @cached_property
    def dampings(self) -> Floats:
        return damping(self.lengths)

    @cached_property
    def conversation_dampings(self) -> Floats:
        return damping(np.add.reduceat(self.lengths[: self.turn_count], self.starts))

    @cached_property
    def thoughts(self) -> Thoughts:
        turns = np.arange(self.turn_count)
        sides: dict[tuple[bool, str], int] = {}
        side_of = [sides.setdefault((role is Role.BOT, name), len(sides)) for role, name in self.table.speakers.numbers]
        takes_over = _changes(np.take(side_of, self.speaker_numbers - 1))
        begins = takes_over | self._opens | (self._pauses > LONGEST_PAUSE_SECONDS)
        place_in_run = turns - np.maximum.accumulate(turns * begins)
        begins |= place_in_run % MOST_MESSAGES_IN_A_THOUGHT == 0
        starts, of_turn = np.flatnonzero(begins), np.cumsum(begins) - 1
        lengths = np.bincount(of_turn, self.lengths[turns]).astype(np.float32)
        asks = np.bincount(of_turn, self.trait("asks", turns)) > 0
        answers = np.roll(asks, 1) & (takes_over & ~self._opens)[starts]
        ends, short = np.append(starts, self.turn_count), answers & (lengths <= SHORT_TERMS)
        return Thoughts(ends, self.conversations[starts], lengths, damping(lengths), answers, short, of_turn)

    @cached_property
    def speakers(self) -> dict[Speaker, int]:
        counts = np.bincount(self.speaker_numbers, minlength=len(self.table.speakers) + 1)
        return {speaker: number for speaker, number in self.table.speakers.numbers.items() if counts[number]}

    @cached_property
    def turn_centre(self) -> Vectors:
        return self._mean(np.arange(self.turn_count))

    @cached_property
    def fact_centre(self) -> Vectors:
        return self._mean(np.arange(self.turn_count, self.size))

    def speaker_direction(self, numbers: tuple[int, ...]) -> Vectors:
        """The direction in which these speakers' vectors differ from everyone else's."""
        if numbers not in self._speaker_directions:
            theirs = np.logical_or.reduce([self.speaker_numbers == number for number in numbers])
            difference = self._mean(np.flatnonzero(theirs)) - self._mean(np.flatnonzero(~theirs))
            self._speaker_directions[numbers] = unit(difference)
        return self._speaker_directions[numbers]

    @cached_property
    def _by_id(self) -> Positions:
        return np.argsort(self.ids, kind="stable")

    def _packed(self, positions: Positions) -> NDArray[np.int8]:
        return self.table["vector"].take(self.rows[positions], axis=0)

    def _mean(self, positions: Positions) -> Vectors:
        positions = positions[self.embedded[positions]]
        # An even step would sample only one side of a dialogue.
        sample = positions[:: len(positions) // SAMPLE | 1]
        mean: Vectors = np.einsum("i,ij->j", self.scales[sample], self._packed(sample))
        mean /= len(sample) + IMAGINED_VECTORS
        return mean


def _changes(numbers: NDArray[np.integer]) -> Mask:
    """Whether each number differs from the one before it. The first does."""
    changed: Mask = np.diff(numbers, prepend=numbers[:1] - 1) != 0
    return changed


def _allowed(table: Table, chosen: Filter) -> Mask:
    allowed = np.ones(len(table), dtype=bool)
    allowed[table.rows_of(chosen.hidden)] = False
    if period := chosen.period:
        start = period.start.timestamp() if period.start else -np.inf
        end = period.end.timestamp() if period.end else np.inf
        said, happened = (table.seconds(column, slice(None)) for column in ("at", "happened"))
        allowed &= ((start <= said) & (said < end)) | ((start <= happened) & (happened < end))
    return allowed
