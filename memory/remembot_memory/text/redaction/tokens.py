"""Cuts the text round a label into words, quoted values and signs. A password's own punctuation stays inside it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from remembot_memory.text.redaction import words
from remembot_memory.text.redaction.words import UNSPACED

Span = tuple[int, int]
QUOTED = (
    r"""(?:\"[^"\n]{1,200}\"|'[^\n]{1,200}?'(?![A-Za-z0-9])|`[^`\n]{1,200}`|[“„][^”“\n]{1,200}[”“]|‘[^'\n]{1,200}'"""
    r"|«[^»\n]{1,200}»|[「『][^」』\n]{1,200}[」』])"
)

_UNSPACED_WORD = words.any_of(word for word in words.COMMON | words.OTHERS if re.match(f"[{UNSPACED}]", word))
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_INSIDE = rf"[^\s\0{UNSPACED}{_EMOJI}，。、；！？（）「」]"
_TOKEN = re.compile(
    r"(?P<removed>\0+)"
    rf"|(?P<stop>[:;]-?[()DP](?!\S)|[.!?]{{1,9}}(?!\S)|[\n。！？{_EMOJI}])"
    r"|(?P<link>(?:[=-]>|<-|[:=→]+|-{1,3}(?=\s)|[–—]|'s\b)(?:\*\*(?=\s))?)"
    r"|(?P<comma>[,;，、；]|#\s)|(?P<aside>[()（）])"
    r"|```\w*|\*{1,3}(?=[\s:])"  # Markdown, which is skipped.
    rf"|(?P<quoted>{QUOTED})|(?P<marked>\|\|[^|\n]{{1,200}}\|\||\*\*[^*\n]{{1,200}}\*\*)"
    r"|(?P<word>\d{1,6}(?:[ -]\d{1,6}(?![A-Za-z\d/]|[.,:]\d))+"  # A number in groups.
    r"|(?i:(?=[a-z ]{0,18}[2-7])(?:[a-z2-7]{4} ){3,12}[a-z2-7]{4}\b)"  # An authenticator's key in groups.
    rf"|(?=[{UNSPACED}])(?:{_UNSPACED_WORD}|(?:(?!{_UNSPACED_WORD})[{UNSPACED}])+)"
    rf"""|(?!["'`.?]){_INSIDE}*(?![.,;:?)"`]){_INSIDE})"""
)
_REST_OF_VALUE = re.compile(rf"""{_INSIDE}*(?![.,;:?)"'`]){_INSIDE}""")


class Token(NamedTuple):
    kind: str
    """Its group in the pattern above."""
    text: str
    start: int
    word: str
    """In lower case. Empty for a sign, or for what is in quotes."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_link(self) -> bool:
        return self.kind == "link" or self.word in words.IS

    @property
    def ends_clause(self) -> bool:
        return self.kind in ("stop", "comma") or self.word in words.CLOSERS


def tokens_of(text: str, start: int, end: int) -> Iterator[Token]:
    for found in _TOKEN.finditer(text, start, end):
        kind = found.lastgroup
        if kind in ("quoted", "marked"):
            marks = 1 if kind == "quoted" else 2
            inner = found[0][marks:-marks].strip()
            yield Token("removed" if "\0" in inner else "quoted", inner, text.index(inner, found.start() + marks), "")
        elif kind:
            yield Token(kind, found[0], found.start(), found[0].lower().rstrip("!") if kind == "word" else "")


def value_end(text: str, position: int) -> int:
    """For a value that goes on beyond the part of the text that was read."""
    rest = _REST_OF_VALUE.match(text, position)
    return rest.end() if rest else position
