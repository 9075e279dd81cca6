"""Attachments as the log stores them: a heading, then a file's text or a picture's description."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from textwrap import TextWrapper

from remembot_memory.records.types import Record, Role, Turn
from remembot_memory.text.quoting import quote
from remembot_memory.text.terms import terms
from remembot_memory.text.tokens import clip, count_tokens, fits

MOST_ATTACHMENTS = 10
FILE, PHOTO, RECORDING = "File", "Photo", "Recording"
GAP = "[…]"
PASSAGE_CHARACTERS = 320
_PASSAGE = re.compile(
    rf".{{1,{PASSAGE_CHARACTERS}}}(?:\n|\Z)|.{{1,{PASSAGE_CHARACTERS}}}\s|.{{1,{PASSAGE_CHARACTERS}}}", re.DOTALL
)
_SENTENCE = re.compile(rf".{{1,{PASSAGE_CHARACTERS}}}?(?:[.!?] |[\n。！？]|\Z)|{_PASSAGE.pattern}", re.DOTALL)
_KEEP_THIS = re.compile(
    r"(?:(?:please|pls|can you|could you),? ){0,2}(?:remember|keep|save) (?:this|that|these|it)"
    r"(?: \w+){0,2}?(?: for (?:me|later))?(?:,? please)?[.!?]*",
    re.IGNORECASE,
)
_MOST_CHARACTERS_PER_TOKEN = 6
"""A text that is longer than this allows is not worth counting."""
_LEAST_PARTS = 2
"""A long sentence is cut so that about this many of its parts fit."""
_TOKENS_PER_GAP = count_tokens(quote(f"\n{GAP}\n"))


def attachment_id(message: str, number: int) -> str:
    """An attachment's id, used like a message id so that it is logged only once. `number` starts at 1."""
    return f"{message}+{number}"


def attachment_ids(message: str) -> list[str]:
    return [attachment_id(message, number) for number in range(1, MOST_ATTACHMENTS + 1)]


def message_of(attachment: str) -> str:
    """The id of the message that an attachment came with."""
    return attachment.rpartition("+")[0]


def asks_to_keep(caption: str) -> bool:
    """Whether a caption only asks to keep the attachment, as "remember this" does, and states no fact of its own."""
    return bool(_KEEP_THIS.fullmatch(caption.strip()))


def with_heading(what: str, name: str, text: str) -> str:
    """Put a heading, such as "File notes.txt:", above an attachment's text."""
    return f"{f'{what} {name}'.strip()}:\n{text}"


def is_file(text: str) -> bool:
    return text.startswith(FILE)


def abridge_record(record: Record, about: str, tokens: int) -> Record:
    """Shorten an attachment's record with `abridge`. Any other record is returned unchanged."""
    is_attachment = isinstance(record, Turn) and record.role is Role.ATTACHMENT
    return replace(record, text=abridge(record.text, about, tokens)) if is_attachment else record


def abridge(text: str, about: str, tokens: int) -> str:
    """Shorten an attachment to fit in `tokens` once quoted, keeping its heading and the passages that match `about`."""
    if _fits(text, tokens):
        return text
    heading, _, body = text.partition("\n")
    return f"{heading}\n{_most_useful(_PASSAGE.findall(body), about, tokens - count_tokens(quote(heading)))}"


def trim(text: str, about: str, tokens: int) -> str:
    """Shorten a message in the same way, keeping the sentences that match `about`."""
    if _fits(text, tokens):
        return text
    sample = text[:PASSAGE_CHARACTERS]
    width = max(tokens * len(sample) // (_LEAST_PARTS * count_tokens(sample)), 1)
    wrapper = TextWrapper(width, expand_tabs=False, replace_whitespace=False, drop_whitespace=False)
    parts = [part for sentence in _SENTENCE.findall(text) for part in wrapper.wrap(sentence)]
    return _most_useful(parts, about, tokens)


def _fits(text: str, tokens: int) -> bool:
    return len(text) <= tokens * _MOST_CHARACTERS_PER_TOKEN and fits(quote(text), tokens)


def _most_useful(passages: Sequence[str], about: str, tokens: int) -> str:
    left = tokens - _TOKENS_PER_GAP
    chosen: dict[int, str] = {}
    for place in _by_usefulness(passages, about):
        left -= 0 if place - 1 in chosen else _TOKENS_PER_GAP
        if (cost := count_tokens(quote(passages[place]))) > left:
            chosen = chosen or {place: clip(passages[place], left // 2)}  # Quoting can double it.
            break
        left -= cost
        chosen[place] = passages[place]
    shown = (("" if place == 0 or place - 1 in chosen else f"{GAP}\n") + chosen[place] for place in sorted(chosen))
    return "".join(shown) + ("" if len(passages) - 1 in chosen else GAP)


def _by_usefulness(passages: Sequence[str], about: str) -> list[int]:
    """The passages' positions, most useful first.

    The order is: the best match, the start (which may name a table's columns), other matches, the end, and the rest.
    """
    wanted = set(terms(about))
    held = [wanted.intersection(terms(passage)) if wanted else set() for passage in passages]
    holders = Counter(term for found in held for term in found)
    scores = [sum(math.log(len(passages) / holders[term]) for term in found) for found in held]
    places = range(len(passages))
    matches = sorted((place for place in places if scores[place] > 0), key=lambda place: -scores[place])
    return list(dict.fromkeys([*matches[:1], *places[:1], *matches, *places[-1:], *places]))
