"""Telling a message's own words from pasted text, links and command output."""

import re
from collections.abc import Iterable
from datetime import timedelta

from remembot_memory.records.types import Kind, RecordId, Role, Turn
from remembot_memory.text.words import either, phrases, plain, straighten, words

GAP = "\0"
"""Replaces each character that is removed from a sentence, to mark that sentence as incomplete."""
_INTRODUCES_A_PASTE = either("""
    wrote, writes, said, says, sent( me)?( this)?, texted( me)?, replied, reads, translate, proofread, rewrite,
    rephrase, summari[sz]e, paraphrase, (fix|check|edit|improve|correct|review|read) (this|my|the), pasted?,
    forwarded, fwd, e-?mail, message, letter, draft, text, post, article, review, lyrics, poem, story, sentence, bio,
    (reply|respond) to, answer (this|my|the), (got|received|found|about|of|at|with) this, the following,
    quote, transcript, example, output, log, schrieb, schreibt, übersetze, traduis, écrit, traduce, escribió, переведи
""")
_NOT_OWN = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.DOTALL)
    for pattern in (
        r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)",
        r"^ *>>> .*",
        r"^ *>[^\n]*",
        r"^(?:-{3,}|-+ ?(?:forwarded|original) message|from: |subject: |dear \w+).*",
        rf"(?<!remember )\b{_INTRODUCES_A_PASTE}\b[^:.!\n]{{0,50}}:(?=\s)(?P<theirs>.*)",
    )
)
_QUOTATION = re.compile(r"\"[^\"]*\"|「[^「」]*」|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,300}'(?!\w)")
_SECRET_NAME = either("""
    pas+w[oe]?r?d, pas+wrod, pwd?, pass(code|phrase), pin( code| number)?, cv[vc], ssn, social security( number)?,
    (passport|national insurance) (number|no)
""")
# What redaction removed, and what it can miss: a misspelt "password", or a number that identifies someone.
_SECRET = re.compile(
    rf"\[removed:[^\[\]]*\]|\b\d{{3}}-\d\d-\d{{4}}\b"
    rf"|\b{_SECRET_NAME}(?: for \w+)?(?: is |'s | ?[:=] ?)(?!\[)\S*[^\s.,;!?]",
    re.IGNORECASE,
)
_LONGEST_TITLE = 5
_SPEAKER = phrases("i, my, we, our, me, ich, je, yo, я")
_SHORTEST_PIECE = 1_900
"""Discord takes 2,000 characters a message. Telegram takes 4,096, and may cut a paste at a line well before that."""
_BETWEEN_PIECES = timedelta(seconds=30)
BACKED_BY_PASTES = (Kind.DECISION, Kind.FAILURE, Kind.CONVENTION, Kind.PROGRESS, Kind.NOTE)
MOST_PASTES = 3
LONGEST_PASTE = 600
_PASTE = re.compile(r"```(?:[\w+-]*\n)?(?P<output>.+?)```|(?P<url>https?://[^\s<>()]*[^\s<>().,;:!?])", re.DOTALL)


def own_words(message: str) -> str:
    """The message with code blocks, quotations and pasted text blanked out. Every character keeps its position."""
    for pattern in _NOT_OWN:
        message = pattern.sub(_blank_pasted, message)
    characters = list(message)
    for found in _QUOTATION.finditer(straighten(message)):
        if len(words(found[0])) > _LONGEST_TITLE or _SPEAKER.search(plain(found[0])):
            characters[found.start() : found.end()] = GAP * len(found[0])
    return _SECRET.sub(lambda found: GAP * len(found[0]), "".join(characters))


def own_words_of(turns: Iterable[Turn]) -> dict[RecordId, str]:
    """The `own_words` of each of a person's turns. The pieces of a paste that was cut up are read as one message."""
    messages: list[list[Turn]] = []
    for turn in turns:
        if turn.role is not Role.PERSON:
            continue
        if not (messages and _continues(turn, messages[-1][-1])):
            messages.append([])
        messages[-1].append(turn)
    own = {}
    for pieces in messages:
        rest = own_words("\n".join(piece.text for piece in pieces))
        for piece in pieces:
            own[piece.id], rest = rest[: len(piece.text)], rest[len(piece.text) + 1 :]
    return own


def _continues(turn: Turn, before: Turn) -> bool:
    unfinished = len(before.text) >= _SHORTEST_PIECE or before.text.endswith(":")
    return unfinished and turn.at - before.at <= _BETWEEN_PIECES


def _blank_pasted(found: re.Match[str]) -> str:
    if "theirs" not in found.re.groupindex:
        return "\n" * len(found[0])
    # The sentence that introduces the paste says nothing without it, so a gap marks it as incomplete.
    return found[0][: found.start("theirs") - found.start()] + GAP + "\n" * (len(found["theirs"]) - 1)


def pastes(text: str, kind: Kind) -> list[tuple[str, str]]:
    """The links and code blocks in a message that can serve as evidence for a fact of this kind.

    Each is a pair of its type, `url` or `output`, and its text.
    """
    if kind not in BACKED_BY_PASTES:
        return []
    found = ((str(match.lastgroup), match[str(match.lastgroup)].strip()) for match in _PASTE.finditer(text))
    return [(type_, pasted[:LONGEST_PASTE]) for type_, pasted in found if pasted][:MOST_PASTES]
