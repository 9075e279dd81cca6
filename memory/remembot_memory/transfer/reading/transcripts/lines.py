"""Streaming a JSON Lines file, one line in memory at a time."""

import io
import json
from collections.abc import Generator
from contextlib import suppress
from typing import IO, Any

from remembot_memory.records.phrase import Phrase
from remembot_memory.transfer.reading.checks import LARGEST_ITEM, MB, MOST_VALUES_IN_AN_ITEM, Skipped

Json = dict[str, Any]
_TOO_LARGE = Phrase(
    "as a line of over {largest_item} MB or {most_values_in_an_item:,} values",
    largest_item=LARGEST_ITEM // MB,
    most_values_in_an_item=MOST_VALUES_IN_AN_ITEM,
)


def objects(content: IO[bytes], encoding: str | None, skipped: Skipped) -> Generator[Json]:
    """The object on each line, or an empty one where there is none. A half-written last line is no error."""
    content.seek(0)
    encoding = encoding or json.detect_encoding(content.read(4))
    content.seek(0)
    text = io.TextIOWrapper(content, encoding, errors="replace")
    try:
        while line := text.readline(LARGEST_ITEM):
            if len(line) == LARGEST_ITEM or sum(map(line.count, ",[{")) > MOST_VALUES_IN_AN_ITEM:
                while line and not line.endswith("\n"):
                    line = text.readline(MB)
                skipped.add(_TOO_LARGE)
                yield {}
            else:
                found = _parsed(line)
                skipped.add(
                    Phrase("as a damaged line"), count=found is None and line.endswith("\n") and not line.isspace()
                )
                yield found or {}
    finally:
        if not content.closed:
            text.detach()  # Otherwise it would close the file.


def _parsed(line: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(line.lstrip("\ufeff")), dict):
            return found
    return None
