"""The messages that a short turn cannot be understood without."""

from remembot_memory.records.types import Turn
from remembot_memory.search.rows import SHORT_TERMS, Rows

MOST_TERMS_IN_A_BURST = 30


def burst_of(selection: Rows, position: int) -> tuple[Turn, ...]:
    """The short messages that a speaker sent in a row, this one among them. Empty if it stands alone."""
    thoughts = selection.thoughts
    number = thoughts.of_turn.item(position)
    start, end = thoughts.starts[number : number + 2].tolist()
    lengths, speakers = selection.lengths.item, selection.speaker_numbers.item
    if thoughts.lengths.item(number) > MOST_TERMS_IN_A_BURST:
        reach = int(lengths(position) <= SHORT_TERMS)
        start, end = max(start, position - reach), min(end, position + reach + 1)
    burst = [
        other
        for other in range(start, end)
        if speakers(other) == speakers(position) and lengths(other) <= MOST_TERMS_IN_A_BURST
    ]
    return tuple(map(selection.turn, burst)) if position in burst and len(burst) > 1 else ()


def question_before(selection: Rows, position: int) -> Turn | None:
    """The question that a short thought answers."""
    thoughts = selection.thoughts
    number = thoughts.of_turn.item(position)
    if not thoughts.short_answers[number]:
        return None
    start, end = thoughts.starts[number - 1 : number + 1].tolist()
    return selection.turn(start + selection.trait("asks", slice(start, end)).nonzero()[0].item(-1))
