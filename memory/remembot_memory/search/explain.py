"""Why a hit ranked where it did, in plain words."""

from remembot_memory.records.queries import Hit

MOST_WORDS = 4
MOST_REASONS = 3

# For each part: how large it must be to deserve a mention, and what to say. The first that fits is used.
_FOR = {
    "meaning": ((5.0, "very similar meaning"), (1.5, "similar meaning")),
    "context": ((3.0, "the conversation around it fits"),),
    "date": ((3.5, "from that date"), (1.5, "from around that date")),
    "detail": ((3.0, "gives the sort of detail asked for"),),
    "kind": ((1.0, "the kind of memory asked for"),),
    "link": ((1.0, "about the same thing as another match"),),
    "importance": ((0.25, "important"),),
    "recency": ((0.25, "recent"),),
}
_AGAINST = {
    "speaker": "said by someone else",
    "repeat": "repeats a better match",
}
_NOTICEABLE_LOSS = -1.0


def explain(hit: Hit) -> str:
    """Say why a hit matched, such as: matches “lab”, “zebrafish”; similar meaning; from that date."""
    reasons = []
    if hit.words:
        reasons.append("matches " + ", ".join(f"“{word}”" for word in hit.words[:MOST_WORDS]))
    elif hit.parts.get("words", 0) > 0:
        reasons.append("has a similar word")
    for part, points in sorted(hit.parts.items(), key=lambda item: -item[1]):
        reasons += [phrase for least, phrase in _FOR.get(part, ()) if points >= least][:1]
    if not hit.relevant and not hit.words:
        reasons = []
    reasons = reasons[:MOST_REASONS] or ["only loosely related"]
    losses = [phrase for part, phrase in _AGAINST.items() if hit.parts.get(part, 0) <= _NOTICEABLE_LOSS]
    return "; ".join(reasons) + (f"; but {' and '.join(losses)}" if losses else "")
