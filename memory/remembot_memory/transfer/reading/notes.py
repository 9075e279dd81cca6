"""Reading facts from MEMORY.md, USER.md and plain text. Each entry keeps the headings and labels above it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from remembot_memory.facts.facts import LONGEST_FACT
from remembot_memory.learning.labels import LONGEST_LABEL, is_a_title, is_a_topic, labelled, names_someone
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Kind
from remembot_memory.text.dates import day_comes_first, is_timestamp, read_timestamp
from remembot_memory.transfer.format import Fact
from remembot_memory.transfer.reading.checks import MOST_LISTED_FACTS, Skipped, within
from remembot_memory.transfer.reading.listed import Reader, check_count
from remembot_memory.transfer.reading.markdown import Block, blocks_in, plain_words
from remembot_memory.transfer.reading.table import check_cells, facts_in_markdown_table

FRONT_MATTER = re.compile(r"\A\s*---\n(?:(?:[\w-]+:|[ \t]+\S|- ).*\n)+---\n")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_SECTION_SIGN = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_INLINE_SECTION_SIGN = re.compile(r"(?:^|(?<=\s))§(?=\s+[^\s\d])")
_BULLET = re.compile(r"^[ \t]*(?:[-*+–] |•|\d{1,4}[.)] )", re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)")
_RULE = re.compile(r"[-=*_═─━ ]{3,}")
_BOLD, _ITALIC = re.compile(r"(\*\*|__)[^*_]+\1:?"), re.compile(r"([*_])[^*_]+\1")
_HINT = re.compile(r"(?:[^:]*:\** *)?(?:([*_])\([^()]*\)\1|tbd|_{2,})", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"(?i)(?:i|we|my|our|(?:the )?user)\b")
_STATES_SOMETHING = re.compile(
    r"(?i)^(?:i|we|allergic|never|always|no|not|likes|loves|hates|prefers|uses|lives|works|speaks)\b."
    r"|\b(?:is|are|was|were|has) |[.!]$|: "
)
_NAMES_THE_FILE = re.compile(r"(?i)\b(?:facts|notes|memories|profile)(?:$| about | on )")
_NAMES_A_GROUP = re.compile(r"\w+ I |(?:Likes|Dislikes|Goals)$")
_DATE_FIRST = re.compile(r"[\[(]([^\])]{6,30})[\])]\s*[-–—:]?\s+|(.{6,30}?)(?::| [-–—])\s+")
_OUR_DETAILS = re.compile(r"(\d{4}-\d\d-\d\d)((?: · .*)?)")
_MOST_WORDS_IN_A_LABEL = 6
_LONGEST_ACRONYM = 4
_UNTICKED = "[ ] "

# A label holds until one of the same or a lower rank. Headings have the ranks 1 to 6.
_TITLE, _BOLD_LINE, _ITALIC_LINE, _LABEL_OF_LABELS, _LINE = 0, 7, 8, 9, 10


@dataclass(frozen=True, slots=True)
class Entry:
    block: Block
    labels: tuple[str, ...]


@dataclass(slots=True)
class Label:
    rank: int
    text: str
    block: Block
    used: bool = False
    runs_on: bool = False
    """Whether the label also applies to unindented lines that follow it without a gap."""


def facts_in_notes(
    text: str, reader: Reader, *, markdown: bool, above: tuple[str, ...] = (), own: bool = True
) -> Iterator[Fact]:
    """The facts in a text. `above` holds labels for all of them, and `own` is passed to `Reader.fact`."""
    text = _without(FRONT_MATTER, text, Phrase("as front matter"), reader.skipped)
    text = _without(_COMMENT, text, Phrase("as a comment"), reader.skipped)
    # Refuse a list that is too long before parsing it. A third is allowed for bullets that are only labels.
    check_count(len(_BULLET.findall(text)) * 2 // 3)
    check_cells(text, "|")
    sign = _SECTION_SIGN if _SECTION_SIGN.search(text) else _INLINE_SECTION_SIGN
    separated = sign.search(text) and (sign is _SECTION_SIGN or not _BULLET.search(text))
    blocks = list(_sections(sign, text) if separated else blocks_in(text, wrapped=markdown))
    check_count(sum(block.kind in ("text", "bullet") for block in blocks) * 2 // 3)
    entries = [Entry(each.block, above + each.labels) for each in _Outline(reader, markdown).entries(blocks)]
    check_count(len(entries))
    dated = [_split_date(entry, reader) for entry in entries]
    day_first = day_comes_first(day for _, day, _ in dated)
    for entry, day, given in dated:
        block = entry.block
        if block.kind == "table":
            yield from facts_in_markdown_table(block, entry.labels, reader, own=own)
            continue
        with within(Phrase("Line {line}", line=block.line)):
            words = _words(block, reader.skipped, markdown)
            if not any(map(str.isalnum, words)) and (words.isascii() or not entry.labels):
                reader.skipped.add(Phrase("for having no words"), words, count=bool(words))
                continue
            at = read_timestamp(day, reader.zone, day_first) if day else None
            holds = own and not words.startswith(_UNTICKED)
            fact = reader.fact(labelled(entry.labels, words), words, at, own=holds, **given)
        yield fact


class _Outline:
    """Separates entries from headings and labels, and finds the labels that apply to each entry."""

    def __init__(self, reader: Reader, markdown: bool) -> None:
        self._skipped = reader.skipped
        self._markdown = markdown
        self._open: list[Label] = []
        self._entries: list[Entry] = []

    def entries(self, blocks: Sequence[Block]) -> list[Entry]:
        blocks = [_heading_or_text(block) for block in blocks]
        for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
            if block.kind == "rule" or _RULE.fullmatch(block.text):
                self._close(_LABEL_OF_LABELS)
            elif block.kind == "code" and self._entries and self._entries[-1].block.kind != "table" and before:
                self._add_code(block, before)
            elif block.kind in ("code", "table"):
                self._close(_rank(block) + 1)
                self._add(block)
            elif block.text:
                self._read(block, before, after)
        self._close(_TITLE)
        return sorted(self._entries, key=lambda entry: entry.block.line)

    def _read(self, block: Block, before: Block | None, after: Block | None) -> None:
        words = _words(block, Skipped(), self._markdown or bool(_BOLD.fullmatch(block.text)))
        if (rank := _heading_rank(block, words, first=before is None, after=after)) is not None:
            self._close(rank)
            self._push(Label(rank, words, block))
            return
        rank, has_children = _rank(block), after is not None and _is_under(after, block)
        follows = before is not None and self._follows(block, before)
        introduces = words.endswith((":", "：")) or (
            _is_a_phrase(words) and (has_children or (not follows and _heads_a_group(block, words, after)))
        )
        self._close(rank, unless_running=follows and not introduces)
        if block.kind == "text" and not (block.depth or introduces or follows):
            self._close(_LABEL_OF_LABELS)
        if _is_a_hint(block, words):
            self._skipped.add(Phrase("as a template's hint or empty field"), words)
        elif introduces:
            self._introduce(Label(rank, words, block), None if has_children else after)
        elif before is None and after is not None and is_a_title(words) and _is_a_phrase(words):
            self._skipped.add(Phrase("as a title"), words)
        else:
            self._add(block)
            if after and has_children and (after.depth > block.depth or _tells_of_someone(words, after)):
                self._open.append(Label(rank, words, block, used=True))

    def _introduce(self, label: Label, beside: Block | None) -> None:
        """Open a label. `beside` is the next block, unless that block is indented or listed under the label."""
        above = self._open[-1] if self._open else None
        if above and above.rank == _BOLD_LINE and is_a_topic(above.text) and _BOLD.fullmatch(label.block.text):
            self._close(_BOLD_LINE)  # "**Allergies**", and later "**Likes:**"
        if beside and label.block.kind == beside.kind == "text":
            label.runs_on = not beside.text.rstrip("*").endswith(":")
            if not (label.runs_on or is_a_topic(label.text)):  # "Clara:", then "Allergies:"
                self._close(_LABEL_OF_LABELS)
                label.rank = _LABEL_OF_LABELS
        self._push(label)

    def _follows(self, block: Block, before: Block) -> bool:
        awaited = bool(self._open) and not self._open[-1].used and self._open[-1].runs_on
        return block.kind == "text" and ((block.line == before.end + 1 and before.kind != "heading") or awaited)

    def _push(self, label: Label) -> None:
        if is_a_title(label.text):
            self._skipped.add(Phrase("as a title"), label.text)
            label.text, label.used = "", True
        elif len(label.text) > LONGEST_LABEL:
            self._add(label.block)  # The entries under it get only its beginning.
            label.used = True
        self._open.append(label)

    def _close(self, rank: int, *, unless_running: bool = False) -> None:
        while self._open and (label := self._open[-1]).rank >= rank:
            if unless_running and label.runs_on and label.rank == rank:
                return
            self._open.pop()
            if label.used:
                continue
            if _STATES_SOMETHING.search(label.text) and not label.text.endswith(":"):
                self._add(label.block)
            else:
                self._skipped.add(Phrase("as a heading or label with nothing under it"), label.text)

    def _add(self, block: Block) -> None:
        for label in self._open:
            label.used = True
        self._entries.append(Entry(block, tuple(_shortened(label.text) for label in self._open if label.text)))

    def _add_code(self, code: Block, before: Block) -> None:
        """Attach a code block to the entry just above it, or make it an entry if it does not fit there."""
        last = self._entries[-1]
        if last.block.end == before.end and len(text := f"{last.block.text}\n{code.text}") <= LONGEST_FACT:
            self._entries[-1] = replace(last, block=replace(last.block, text=text, end=code.end))
        else:
            self._add(code)


def _heading_or_text(block: Block) -> Block:
    """Decide whether underlined text is a heading. Dashes under a full sentence are only a separator."""
    if block.kind != "underlined":
        return block
    is_a_sentence = block.depth == 2 and not _is_a_phrase(block.text)
    return replace(block, kind="text", depth=0) if is_a_sentence else replace(block, kind="heading")


def _heading_rank(block: Block, words: str, *, first: bool, after: Block | None) -> int | None:
    if block.kind == "heading":
        return block.depth
    if block.kind != "text" or after is None or not _is_a_phrase(words):
        return None
    if _BOLD.fullmatch(block.text) and not words.endswith(":"):
        return _BOLD_LINE
    if _ITALIC.fullmatch(block.text) and not _HINT.fullmatch(block.text):
        return _ITALIC_LINE
    return _TITLE if first and _NAMES_THE_FILE.search(words) and not _is_under(after, block) else None


def _rank(block: Block) -> int:
    return _LINE + 2 * block.depth + (block.kind == "bullet")


def _is_under(block: Block, parent: Block) -> bool:
    return block.kind in ("text", "bullet") and _rank(block) > _rank(parent)


def _is_a_phrase(words: str) -> bool:
    """Whether the words could be a label. When in doubt they are a statement, which is kept as a fact."""
    return len(words.split()) <= _MOST_WORDS_IN_A_LABEL and not _STATES_SOMETHING.search(words)


def _heads_a_group(block: Block, words: str, after: Block | None) -> bool:
    """Whether a plain line, such as "ALLERGIES", is a label for the lines directly below it."""
    if not (after and block.kind == after.kind == "text" and after.line == block.end + 1):
        return False
    in_capitals = (
        words.isupper()
        and words.replace(" ", "").isalpha()
        and len(words) > _LONGEST_ACRONYM
        and not after.text.isupper()
    )
    return in_capitals or (is_a_topic(words) and any(map(str.isalpha, words))) or bool(_NAMES_A_GROUP.match(words))


def _is_a_hint(block: Block, words: str) -> bool:
    """Whether a block is a template's placeholder, such as "_Fill this in._" or "Pronouns: _(optional)_"."""
    aside = block.kind == "text" and _ITALIC.fullmatch(block.text) and not _FIRST_PERSON.match(words)
    return bool(aside or _HINT.fullmatch(block.text))


def _tells_of_someone(words: str, bullet: Block) -> bool:
    """Whether a line names whom the next bullet is about: "Clara is my sister", then "- allergic to peanuts"."""
    return names_someone(words) and not _FIRST_PERSON.match(bullet.text)


def _shortened(label: str) -> str:
    label = label.rstrip(":：. ")
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


def _words(block: Block, skipped: Skipped, markdown: bool) -> str:
    """A block's text without markup. Code, and anything too long to be a fact, is left unchanged."""
    words, fence, code = block.text.partition("\n```")
    if block.kind == "code":
        return f"\n{block.text}"
    if not markdown or len(words) > 2 * LONGEST_FACT:
        return block.text
    return plain_words(words, skipped) + fence + code


def _without(pattern: re.Pattern[str], text: str, reason: str, skipped: Skipped) -> str:
    """Remove a pattern's matches, and report them as skipped. Line numbers do not change."""

    def blank(found: re.Match[str]) -> str:
        skipped.add(reason, found[0].strip("<!->\n "))
        return "\n" * found[0].count("\n")

    return pattern.sub(blank, text)


def _sections(sign: re.Pattern[str], text: str) -> Iterator[Block]:
    """Split a text at its section signs (§). Each section is one entry, apart from any headings at its start."""
    end = 1
    check_count(len(parts := sign.split(text, 2 * MOST_LISTED_FACTS + 1)) // 2)
    for part in parts:
        line, end = end, end + part.count("\n")
        lines = [each.rstrip() for each in part.split("\n")]
        for place, each in enumerate(lines):
            if titled := _HEADING.fullmatch(each):
                yield Block("heading", line + place, line + place, titled[2], len(titled[1]))
            elif line == 1 and not place and is_a_title(each) and any(lines[1:]):
                yield Block("heading", line + place, line + place, each, _TITLE)
            elif each and not _RULE.fullmatch(each):
                yield Block("bullet", line + place, end, "\n".join(lines[place:]).strip(), 0)
                break


def _split_date(entry: Entry, reader: Reader) -> tuple[Entry, str, dict[str, Any]]:
    """Split out an entry's date, from its text or a heading, and any fields that a Remembot export wrote after it."""
    text = entry.block.text
    words, _, tail = text.rpartition(" _(")
    if words and tail.endswith(")_") and (details := _OUR_DETAILS.fullmatch(tail[:-2])):
        given: dict[str, Any] = {"pinned": "pinned" in details[2].split(" · ")}
        labels = entry.labels
        if labels and labels[-1].lower() in list(Kind):
            labels, given["kind"] = labels[:-1], Kind(labels[-1].lower())
        return Entry(replace(entry.block, text=words), labels), details[1], given
    if (first := _DATE_FIRST.match(text)) and is_timestamp(day := (first[1] or first[2]).strip("*"), reader.zone):
        # The date stays in the text: it may be what the entry is about, as a birthday is.
        return Entry(replace(entry.block, text=text[first.end() :]), (*entry.labels, day)), day, {}
    return entry, next((label for label in reversed(entry.labels) if is_timestamp(label, reader.zone)), ""), {}
