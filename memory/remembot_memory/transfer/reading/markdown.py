"""Parsing Markdown into a flat list of blocks, and inline markup into plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.transfer.reading.checks import DEEPEST_NESTING, MOST_LISTED_FACTS, MOST_MARKDOWN_TOKENS, Skipped

_OTHER_BULLET = re.compile(r"^([ \t]*)(?:[–—][ \t]|[•·◦▪●○■‣])[ \t]*", re.MULTILINE)
_QUOTE_MARK = re.compile(r"^ {0,3}(?:> ?)++(?![\d=])", re.MULTILINE)  # In "> 100 is too high" it is no quote.
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_MARKUP = re.compile(r"[\\`*_~&<\[]")
_WRAPPED_FROM = 50
"""A line as long as this may have been broken by an editor."""


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["heading", "underlined", "text", "bullet", "code", "table", "rule"]
    line: int
    """The block's first line, counted from 1."""
    end: int
    text: str
    """The text, still with its markup."""
    depth: int
    """A heading's level, or the indentation of any other block."""


class _Tokens(list[Token]):
    """Stops the parser as soon as a file has too much in it."""

    def append(self, token: Token) -> None:
        if len(self) >= MOST_MARKDOWN_TOKENS:
            raise Refused(
                Phrase(
                    "It lists more than my limit of {most_listed_facts:,} facts. Split it.",
                    most_listed_facts=MOST_LISTED_FACTS,
                )
            )
        if token.level >= DEEPEST_NESTING:
            raise Refused(
                Phrase(
                    "Its lists are nested more than {deepest_nesting} levels deep. Flatten them.",
                    deepest_nesting=DEEPEST_NESTING // 2,
                )
            )
        super().append(token)


def blocks_in(text: str, *, wrapped: bool) -> Iterator[Block]:
    """The blocks of a text. `wrapped` means that a sentence may continue on the next line."""
    text = _OTHER_BULLET.sub(r"\1- ", _QUOTE_MARK.sub("", text))
    lines, tokens, number = text.split("\n"), _Tokens(), 0
    _PARSER.block.parse(text, _PARSER, {"wrapped": wrapped}, tokens)
    for place, token in enumerate(tokens):
        if token.map is None:
            continue
        first, end = token.map
        indent = len(line := lines[first].expandtabs(4)) - len(line.lstrip())
        if token.type == "heading_open":
            yield Block("heading", first + 1, end, tokens[place + 1].content, len(token.markup))
        elif token.type == "underlined":
            yield Block("underlined", first + 1, end, token.content, 1 if token.markup == "=" else 2)
        elif token.type == "entry" and place and (item := tokens[place - 1]).type == "list_item_open":
            # A number that does not count the items is part of the text, as in "25. März 2024".
            counts = not item.info or int(item.info) in (0, 1, number, number + 1) or _is_followed(tokens, place)
            number = int(item.info) if item.info else number
            yield Block("bullet", first + 1, end, token.content if counts else f"{item.info}. {token.content}", indent)
        elif token.type == "entry":
            yield Block("text", first + 1, end, token.content, indent)
        elif token.type in ("fence", "table_open", "hr"):
            kind: Literal["code", "table", "rule"] = "code" if token.type == "fence" else "rule"
            source = "\n".join(each[min(indent, len(each) - len(each.lstrip())) :] for each in lines[first:end])
            yield Block("table" if token.type == "table_open" else kind, first + 1, end, source.rstrip(), indent)


def _is_followed(tokens: list[Token], place: int) -> bool:
    """Whether the next item has the next number."""
    return any(token.info == str(int(tokens[place - 1].info) + 1) for token in tokens[place + 1 : place + 3])


def plain_words(text: str, skipped: Skipped) -> str:
    """Remove emphasis and struck-out text. A link keeps its address, and code its backticks."""
    if not _MARKUP.search(text):
        return text
    tokens = _PARSER.parseInline(text)[0].children or []
    pieces: list[str] = []
    opened: list[tuple[int, int]] = []
    for place, token in enumerate(tokens):
        if token.nesting == 1:
            opened.append((place, len(pieces)))
        elif token.nesting == -1:
            start, first_piece = opened.pop()
            inside = "".join(pieces[first_piece:])
            before = pieces[first_piece - 1][-1:] if first_piece else ""
            after = tokens[place + 1].content[:1] if place + 1 < len(tokens) else ""
            pieces[first_piece:] = [_span_text(tokens[start], inside, before + after, skipped)]
        elif token.type == "image":
            pieces.append(f"{token.content} ({token.attrs['src']})".strip())
        elif token.type == "code_inline":
            pieces.append(f"{token.markup}{token.content}{token.markup}")
        elif token.content or token.type.endswith("break"):
            pieces.append(token.content or "\n")
    return re.sub(" {2,}", " ", "".join(pieces)).strip()


def _span_text(opening: Token, inside: str, neighbours: str, skipped: Skipped) -> str:
    if opening.type == "link_open":
        return inside if opening.markup == "autolink" else f"{inside} ({opening.attrs['href']})"
    if opening.type == "s_open":
        skipped.add(Phrase("as struck out"), inside)
        return ""
    # As in 2*3*4 and __init__.py, which nobody means as emphasis.
    literal = (opening.markup == "*" and any(map(str.isalnum, neighbours))) or (
        opening.markup == "__" and "." in neighbours
    )
    return f"{opening.markup}{inside}{opening.markup}" if literal else inside


def _entry(state: StateBlock, start: int, last: int, silent: bool) -> bool:
    """A parser rule that replaces Markdown's paragraph, which would join the lines of a list with one fact a line."""
    end = start + 1
    underlined = end < last and not state.level and _UNDERLINE.fullmatch(_line(state, end))
    while not underlined and end < last and _continues(state, end, last):
        end += 1
    token = state.push("underlined" if underlined else "entry", "", 0)
    token.content = " ".join(_line(state, line) for line in range(start, end))
    token.markup = underlined[0][0] if underlined else ""
    token.map = [start, end := end + bool(underlined)]
    state.line = end
    return True


def _continues(state: StateBlock, line: int, last: int) -> bool:
    words, before = _line(state, line), _line(state, line - 1)
    if not words or any(starts(state, line, last, True) for starts in state.md.block.ruler.getRules("paragraph")):
        return False
    if state.level and state.sCount[line] > state.listIndent:
        return True
    in_a_sentence = words[0].islower() and before[-1] not in ".!?:" and not before.endswith("**")
    return state.env["wrapped"] and in_a_sentence and (not before[0].islower() or len(before) >= _WRAPPED_FROM)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


# Indented text is not code here, "[today]: rain" defines no link, and a tag hides nothing.
_PARSER = MarkdownIt("js-default", {"maxNesting": 2 * DEEPEST_NESTING})
_PARSER.disable(["code", "reference", "lheading", "blockquote"])
_PARSER.block.ruler.at("paragraph", _entry)
