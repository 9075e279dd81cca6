"""Why a hit ranked where it did, in plain words."""

from functools import reduce

from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Hit

MOST_WORDS = 4
MOST_REASONS = 3

# For each part: how large it must be to deserve a mention, and what to say. The first that fits is used.
_FOR = {
    "meaning": ((5.0, Phrase("very similar meaning")), (1.5, Phrase("similar meaning"))),
    "context": ((3.0, Phrase("the conversation around it fits")),),
    "date": ((3.5, Phrase("from that date")), (1.5, Phrase("from around that date"))),
    "detail": ((3.0, Phrase("gives the sort of detail asked for")),),
    "kind": ((1.0, Phrase("the kind of memory asked for")),),
    "link": ((1.0, Phrase("linked to another match")),),
    "importance": ((0.25, Phrase("important")),),
    "recency": ((0.25, Phrase("recent")),),
}
_AGAINST = {
    "speaker": Phrase("said by someone else"),
    "recency": Phrase("no longer holds"),
    "repeat": Phrase("repeats a better match"),
}
_NOTICEABLE_LOSS = -1.0


def explain(hit: Hit) -> str:
    """Say why a hit matched, such as: matches “lab”, “zebrafish”; similar meaning; from that date."""
    reasons: list[str] = []
    if hit.words:
        words = Phrase.joined(", ", (Phrase("“{text}”", text=word) for word in hit.words[:MOST_WORDS]))
        reasons.append(Phrase("matches {words}", words=words))
    elif hit.parts.get("words", 0) > 0:
        reasons.append(Phrase("has a similar word"))
    for part, points in sorted(hit.parts.items(), key=lambda item: -item[1]):
        reasons += [phrase for least, phrase in _FOR.get(part, ()) if points >= least][:1]
    if not hit.relevant and not hit.words:
        reasons = []
    reasons = reasons[:MOST_REASONS] or [Phrase("only loosely related")]
    losses = [phrase for part, phrase in _AGAINST.items() if hit.parts.get(part, 0) <= _NOTICEABLE_LOSS]
    if losses:
        against = reduce(lambda one, other: Phrase("{one} and {other}", one=one, other=other), losses)
        reasons.append(Phrase("but {against}", against=against))
    return Phrase.joined("; ", reasons)
