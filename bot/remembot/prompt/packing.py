"""Choose which search hits go into a prompt, and how much of each, for the most evidence per token."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from remembot_memory.records.audience import Viewer
from remembot_memory.records.queries import Hit
from remembot_memory.records.types import Fact, Record, RecordId, Reminder, Role, Turn
from remembot_memory.text.attachments import abridge, trim
from remembot_memory.text.overlap import terms_of
from remembot_memory.text.quoting import line
from remembot_memory.text.tokens import clip, count_tokens

RECALLED_TEXT_TOKENS = 1_000
"""The budget for the records' own words. Their numbers, dates and labels come on top."""
LONGEST_TEXT_TOKENS = 400
LONGEST_LESSER_TURN_TOKENS = 120
"""For a turn that scores more than `NEARLY_THE_BEST` under the best hit."""
NEARLY_THE_BEST = 2.0
END_OF_A_QUESTION = 160
SHORTEST_TEXT_TOKENS = 12
CHARACTERS_AROUND_A_TEXT = 10
UNEARNED_SHARE = 0.45
"""The share of a fact's head start in the ranking that says nothing about its chance of being evidence."""
SECOND_LINE_LOSS = 5.0
"""What a hit's score loses once another line stands for the same turn."""
FEW_NEW_TERMS = 0.35
"""With no more than this share of its terms new, such a hit is left out."""
_LATIN_ONLY = re.compile(r"[\x00-\u036f\u1e00-\u2bff\ufe0f\U0001f000-\U0001faff]*")
"""Latin letters, with any punctuation and emoji."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A hit as a prompt shows it."""

    hit: Hit
    text: str
    """The record's text, or its burst of messages, shortened if need be."""
    question: str = ""
    """The end of the question that it answers."""

    @property
    def tokens(self) -> int:
        return _cost(self.text) + _cost(self.question)

    @property
    def records(self) -> list[Record]:
        """The records that it stands for. A question that is only partly shown is not among them."""
        return [
            record for record in self.hit.thought if record is not self.hit.question or record.text == self.question
        ]


@dataclass(frozen=True, slots=True)
class Packed:
    pieces: list[Piece]
    """Best first."""
    no_room: list[Hit]
    """The relevant hits that did not fit, and that no piece stands for."""


def pack(hits: Sequence[Hit], asked: str, shown: Iterable[Record] = (), tokens: int = RECALLED_TEXT_TOKENS) -> Packed:
    """Choose the relevant hits that fit in `tokens`. `shown` are the facts that the prompt already has.

    A score is the logarithm of a hit's chance of being evidence, so taking off that of its length gives its worth.
    """
    said = _Said(shown)
    scores = list(map(_score, hits))
    least = max(scores, default=0) - NEARLY_THE_BEST
    leading = {hit.id for hit, score in zip(hits, scores, strict=True) if score >= least}
    waiting = [(_length(hit) - scores[rank], False, rank) for rank, hit in enumerate(hits) if hit.relevant]
    heapq.heapify(waiting)
    chosen: dict[int, Piece] = {}
    too_long = []
    while waiting and tokens >= SHORTEST_TEXT_TOKENS:
        cost, put_back, rank = heapq.heappop(waiting)
        hit = hits[rank]
        if said.repeats(hit, leading=hit.id in leading):
            continue
        if not put_back and said.stands_for(hit.record):
            heapq.heappush(waiting, (cost + SECOND_LINE_LOSS, True, rank))
        elif (needed := (piece := _piece(hit, asked, leading=hit.id in leading)).tokens) <= tokens:
            tokens -= needed
            chosen[rank] = piece
            said.add(piece.records)
        else:
            too_long.append(rank)
    # A turn that came first is not needed beside the facts that came after it, if they say the same.
    facts = _Said(piece.hit.record for piece in chosen.values() if isinstance(piece.hit.record, Fact))
    pieces = [piece for _, piece in sorted(chosen.items())]
    left = (hits[rank] for rank in sorted([*too_long, *(rank for _, _, rank in waiting)]))
    return Packed(
        [piece for piece in pieces if not facts.says_the_turn(piece.hit, leading=piece.hit.id in leading)],
        [hit for hit in left if not said.stands_for(hit.record)],
    )


def turns_behind(record: Record) -> tuple[RecordId, ...]:
    """The turn itself, or the turns that a fact cites."""
    if isinstance(record, Turn):
        return (record.id,)
    return record.turns if isinstance(record, Fact) else ()


class _Said:
    """What the lines that were chosen so far say."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._ids: set[RecordId] = set()
        self._texts: set[frozenset[str]] = set()
        self._by_turn: dict[RecordId, set[str]] = defaultdict(set)
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            self._ids.add(record.id)
            self._texts.add(held := terms_of(record.text))
            for turn in turns_behind(record):
                self._by_turn[turn] |= held

    def stands_for(self, record: Record) -> bool:
        return bool(turns := turns_behind(record)) and all(turn in self._by_turn for turn in turns)

    def repeats(self, hit: Hit, *, leading: bool) -> bool:
        """Whether a hit adds nothing. A fact or a reminder always adds its date."""
        if hit.id in self._ids:
            return True
        if isinstance(hit.record, Fact | Reminder):
            return False
        return self.says_the_turn(hit, leading=leading) or (len(hit.thought) == 1 and terms_of(hit.text) in self._texts)

    def says_the_turn(self, hit: Hit, *, leading: bool) -> bool:
        """One word more may be the answer, so a leading turn must have none."""
        if hit.id not in self._by_turn:
            return False
        turns = hit.burst or [hit.record]
        held = {term for turn in turns for term in terms_of(turn.text)}
        new = held.difference(*(self._by_turn.get(turn.id, ()) for turn in turns))
        return len(new) <= (0 if leading else FEW_NEW_TERMS * len(held)) and not any(term[0].isdigit() for term in new)


def _score(hit: Hit) -> float:
    return hit.score - UNEARNED_SHARE * hit.parts.get("saved", 0)


def _length(hit: Hit) -> float:
    characters = sum(len(record.text) for record in hit.burst or [hit.record])
    return math.log(min(characters, 4 * LONGEST_LESSER_TURN_TOKENS) + CHARACTERS_AROUND_A_TEXT)


def _cost(text: str) -> int:
    """`count_tokens` errs very high in other scripts, where the budget would hold only a third as many messages."""
    return count_tokens(text) if _LATIN_ONLY.fullmatch(text) else min(count_tokens(text), len(text) // 2 + 1)


def untrimmed(hit: Hit) -> Piece:
    """A hit's own text, cut only if it is longer than any line may be."""
    return Piece(hit, clip(hit.text, LONGEST_TEXT_TOKENS))


def line_of(record: Record, viewer: Viewer) -> str:
    """A record as a line of a prompt, cut only if it is longer than any line may be."""
    return line(record, viewer.person.tzinfo, clip(record.text, LONGEST_TEXT_TOKENS))


def _piece(hit: Hit, asked: str, *, leading: bool) -> Piece:
    record = hit.record
    if not isinstance(record, Turn):
        return untrimmed(hit)
    if record.role is Role.ATTACHMENT:
        text = abridge(record.text, asked, LONGEST_TEXT_TOKENS)
    else:
        text = "\n".join(turn.text for turn in hit.burst or [record])
        is_cut_short = not leading and _LATIN_ONLY.fullmatch(text)
        text = trim(text, asked, LONGEST_LESSER_TURN_TOKENS if is_cut_short else LONGEST_TEXT_TOKENS)
    return Piece(hit, text, _end_of(hit.question.text) if hit.question else "")


def _end_of(question: str) -> str:
    """What leads up to a long message's last question mark."""
    if len(question) <= END_OF_A_QUESTION:
        return question
    end = max(map(question.rfind, "?？؟")) + 1 or len(question)
    return f"…{question[max(end - END_OF_A_QUESTION, 0) : end]}"
