"""Telling a skill from a table from notes."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from remembot_memory.errors import Refused
from remembot_memory.transfer.format import Item
from remembot_memory.transfer.reading.listed import Reader, check_lines
from remembot_memory.transfer.reading.notes import facts_in_notes
from remembot_memory.transfer.reading.skill import looks_like_a_skill, read_skill
from remembot_memory.transfer.reading.table import facts_in_table, find_table, guess_table

_MARKDOWN_TABLE = re.compile(r"^\|? ?:?-{3,}+:? ?\|", re.MULTILINE)


def items_in_text(text: str, name: str, reader: Reader) -> Iterable[Item]:
    path = PurePosixPath(name.lower())
    if re.match(r"\s*<(?:!doctype|html|\?xml)", text, re.IGNORECASE):
        raise Refused("It is a web page. From a ChatGPT or Claude export, import the zip or conversations.json.")
    check_lines(text)
    text = "\n".join(_unfenced(text.split("\n")))
    if path.name == "skill.md" or looks_like_a_skill(text):
        return [read_skill(text)]
    markdown = path.suffix in (".md", ".markdown")
    table = None if markdown or _MARKDOWN_TABLE.search(text) else find_table(text)
    if path.suffix in (".csv", ".tsv") or (table and table.known > 1):
        return facts_in_table(text, table or guess_table(text, reader), reader)
    return facts_in_notes(text, reader, markdown=markdown)


def _unfenced(lines: list[str]) -> list[str]:
    """Asked to list what it remembers, an assistant puts it all in one code block."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    fences = [number for number in filled if lines[number].startswith("```")]
    whole = len(filled) > 1 and fences == [filled[0], filled[-1]]
    return ["" if whole and number in fences else line for number, line in enumerate(lines)]
