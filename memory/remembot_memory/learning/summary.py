"""Summarising a conversation. A model's summary is used if the person's words support it, and otherwise those words."""

import re
from collections.abc import Sequence

from remembot_memory.learning.english.claims import claim_of
from remembot_memory.learning.english.conflicts import conflict
from remembot_memory.learning.english.rules import is_plainly_a_fact
from remembot_memory.records.types import Kind
from remembot_memory.text.quoting import ASKED
from remembot_memory.text.terms import terms
from remembot_memory.text.words import capitalised, negations, numbers

LONGEST_SUMMARY = 600
_LONGEST_LINE = 160
_MOST_LINES = 40
_REPORTING = frozenset(
    terms("""user person asked asks asking said says mentioned told shared discussed talked wanted wants requested
    explained noted conversation help advice tips ideas information named called""")
)
_SHARE_SUPPORTED = 0.75
_SHARE_COVERED = 0.5


def extractive(earlier: str | None, stated: Sequence[str], requests: Sequence[str]) -> str | None:
    """A summary made of the person's own statements and questions.

    When it is too long, the least important lines are dropped. The first line always stays.
    """
    lines = _sentences(earlier or "")
    for clause in stated[-_MOST_LINES:]:
        lines = [line for line in lines if not conflict(claim_of(clause), claim_of(line), corrected=False)]
        lines.append(_line(clause))
    lines = list(dict.fromkeys([*lines, *(_line(ASKED + request) for request in requests[-_MOST_LINES:])]))
    for line in [*sorted(lines[1:-1], key=_priority), *lines[1:][-1:]]:
        if len(" ".join(lines)) > LONGEST_SUMMARY:
            lines.remove(line)
    return " ".join(lines)[:LONGEST_SUMMARY] or None


def is_faithful(summary: str, earlier: str | None, facts: Sequence[str], said: Sequence[str]) -> bool:
    """Whether a summary invents nothing, and covers the earlier summary and what was `said`. It may repeat `facts`."""
    sources = [*_sentences(earlier or ""), *facts, *said]
    return (
        0 < len(summary) <= LONGEST_SUMMARY
        and all(_is_supported(sentence, sources) for sentence in _sentences(summary))
        and all(_share(part, within=summary) >= _SHARE_COVERED for part in (earlier or "", " ".join(said)))
    )


def _priority(line: str) -> int:
    """A line's priority. Questions are dropped first, then lines that are kept as facts anyway.

    Any other line is stored nowhere else once its turn is pruned.
    """
    if line.startswith(ASKED):
        return 0
    return 1 if is_plainly_a_fact(line, Kind.NOTE, known=()) else 2


def _is_supported(sentence: str, sources: Sequence[str]) -> bool:
    drawn_on = [source for source in sources if _share(source, within=sentence) >= _SHARE_COVERED and _topic(source)]
    basis = " ".join(drawn_on)
    return (
        _topic(" ".join(capitalised(f"The {sentence}"))) <= _topic(basis)
        and set(numbers(sentence)) <= set(numbers(basis))
        and bool(negations(sentence)) == bool(negations(basis))
        and _share(sentence, within=basis) >= _SHARE_SUPPORTED
    )


def _topic(text: str) -> set[str]:
    return set(terms(text)) - _REPORTING


def _share(text: str, *, within: str) -> float:
    topic = _topic(text)
    return len(topic & _topic(within)) / len(topic) if topic else 1.0


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?…。？])\s+", text.strip()) if sentence]


def _line(text: str) -> str:
    if len(text) > _LONGEST_LINE:
        return (text[:_LONGEST_LINE].rpartition(" ")[0] or text[:_LONGEST_LINE]) + "…"
    return text if text[-1] in ".!?。？" else text + "."
