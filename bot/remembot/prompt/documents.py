"""A room's documents in an answer: their passages in the prompt, the check of citations, and quoting with no model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from remembot.prompt.prompt import Prompt
from remembot.prompt.question import Question
from remembot.services import Services
from remembot.texts.language import _
from remembot.texts.wording import escape, excerpt
from remembot_memory.records.documents import Passage
from remembot_memory.records.queries import Hit, Search
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.text.attachments import is_file
from remembot_memory.text.quoting import quote
from remembot_memory.text.terms import terms
from remembot_memory.text.tokens import count_tokens

MOST_GIVEN = 8
MOST_TOKENS = 2_400
SHARE = 0.7
"""The most that passages may take of what is left of the prompt."""
MOST_QUOTED = 2
QUOTED_FROM = 0.9
"""With no model, a second passage is quoted only if it has this share of the best one's score."""
LONGEST_SOURCE = 300
FEWEST_BORROWED_TERMS = 4
NOT_THE_ROOMS = (
    "(A file that is sent here does not become one of this room's documents. If they want the room to have it, say "
    "that a moderator must send it with /docs add.)"
)
# Code and Markdown links come first, so that what looks like a citation inside them is passed over.
_CITATION = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`| ?\[(?P<ids>#?doc ?\d{1,18}(?:[,;] ?#?doc ?\d{1,18}){0,20})\](?!\()",
    re.DOTALL | re.IGNORECASE,
)


def passage_of(hit: Hit) -> Passage:
    assert isinstance(hit.record, Passage)
    return hit.record


def passage_line(hit: Hit) -> str:
    return f"[doc{hit.id}] (from {quote(passage_of(hit).source)}) {quote(hit.text)}"


def as_items(hits: Sequence[Hit]) -> tuple[TraceItem, ...]:
    return tuple({hit.id: TraceItem(hit.id, Use.RECALLED, hit.parts) for hit in reversed(hits)}.values())[::-1]


async def add_passages(services: Services, question: Question, search: Search, prompt: Prompt) -> list[Hit]:
    """Add the best passages that fit, and return them. They are the room's, so the asker's consent plays no part."""
    room = question.origin.room
    if room and any(is_file(turn.text) for turn in question.attached) and prompt.left > count_tokens(NOT_THE_ROOMS):
        prompt.situation += f" {NOT_THE_ROOMS}"
        prompt.left -= count_tokens(NOT_THE_ROOMS) + 1
    stop_at, given = prompt.left - min(prompt.left * SHARE, MOST_TOKENS), list[Hit]()
    for hit in (await services.documents.search(room, search.text, search.earlier))[:MOST_GIVEN]:
        text = passage_line(hit)
        if (not given or prompt.left - count_tokens(text) >= stop_at) and prompt.add_text("documents", text):
            given.append(hit)
    return given


def without_labels(text: str) -> str:
    """Remove the model's labels, such as [doc12], which mean nothing to a reader."""
    return _CITATION.sub(lambda found: "" if found["ids"] else found[0], text)


def sources(answer: str, given: Sequence[Hit], asked: str) -> list[str]:
    """Name the file and heading of each passage that the answer cites, if the model was really given it.

    A model may cite nothing. Then the source is the passage that most of the answer's own words come from, if any.
    """
    by_id: dict[int, Hit] = {hit.id: hit for hit in given}
    ids = [int(id_) for found in _CITATION.finditer(answer) for id_ in re.findall(r"\d+", found["ids"] or "")]
    cited = [by_id[id_] for id_ in ids if id_ in by_id]
    if given and not cited:
        own = set(terms(answer)) - set(terms(asked))
        likeliest = max(given, key=lambda hit: len(own.intersection(terms(hit.text))))
        if len(own.intersection(terms(likeliest.text))) >= max(len(own) / 2, FEWEST_BORROWED_TERMS):
            cited = [likeliest]
    return [
        _("Source: {source}", source=source) for source in dict.fromkeys(source_of(passage_of(hit)) for hit in cited)
    ]


def source_of(passage: Passage) -> str:
    return excerpt(passage.source, LONGEST_SOURCE)


async def with_quoted_passages(
    services: Services, question: Question, search: Search, text: str, trace: Trace
) -> tuple[str, Trace]:
    """Put the best passage before the notebook's answer, or in its place if memory had nothing."""
    hits = (await services.documents.search(question.origin.room, search.text, search.earlier))[:MOST_QUOTED]
    if not (hits := [hit for hit in hits if hit.score >= QUOTED_FROM * hits[0].score]):
        return text, trace
    quotes = [
        "\n".join(
            [
                _("From {source}:", source=source_of(passage_of(hit))),
                *(f"> {escape(line)}" for line in hit.text.splitlines()),
            ]
        )
        for hit in hits
    ]
    return "\n\n".join(quotes + [text] * bool(trace.given)), replace(trace, passages=as_items(hits))


async def drop_outdated_replies(services: Services, question: Question) -> None:
    """Drop the unsaved replies that were written with a passage which has since been removed, by any process."""
    used = {id_ for each in services.unsaved_turns.window(question.viewer) for id_ in each.passages}
    if gone := used.difference(await services.documents.passages(question.origin.room, used)):
        services.unsaved_turns.drop(lambda each: not gone.isdisjoint(each.passages))
