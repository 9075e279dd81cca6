"""The limits on an imported file, and reporting its errors and what was skipped."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import ValidationError

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase, message_of
from remembot_memory.text.intake import storable
from remembot_memory.text.redaction import redact

MB = 10**6
LARGEST_FILE = 4_000 * MB
LARGEST_UNPACKED = 2_000 * MB
"""The total size of the files that are read from a zip. Pictures and the like are never unpacked."""
LARGEST_ITEM = 32 * MB
"""The size of one conversation, or of anything else that is held in RAM whole."""
LARGEST_TEXT = 5 * MB
MOST_LISTED_FACTS = 10_000
MOST_LINES = 100_000
MOST_FILLED_LINES = 30_000
LONGEST_LINE = 20_000
DEEPEST_NESTING = 64
MOST_ZIP_MEMBERS = 50_000
MOST_EXPANSION = 500
"""Real text packs to a tenth, and a zip bomb to a thousandth."""
MOST_VALUES_PER_PACKED_BYTE = 4
"""Counts JSON values, or lines and punctuation, in a zip. An export has about one, and a zip bomb a hundred."""
FEWEST_BYTES_PER_VALUE = 8
"""The average over a whole JSON file. An export has twenty or more."""
FEW_VALUES = 50_000
"""This many values are always allowed, however tightly they are packed."""
MOST_VALUES_IN_AN_ITEM = 1_000_000
MOST_CELLS = 300_000
MOST_MARKDOWN_TOKENS = 80_000
"""One bullet takes five tokens."""
EXAMPLES = 3
LONGEST_EXAMPLE = 2_000


@contextmanager
def within(where: str) -> Iterator[None]:
    """Turn a validation error or a refusal into a refusal that starts with `where`, such as "Line 3"."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(step + 1 if isinstance(step, int) else step[:40]) for step in first["loc"])
        place = Phrase.joined(", ", filter(None, [where, field]))
        if isinstance(cause := first.get("ctx", {}).get("error"), Refused):
            raise Refused(Phrase.joined(": ", [place, message_of(cause)])) from None
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise Refused(Phrase.joined(": ", [place, f"{problem}."])) from None
    except Refused as error:
        raise Refused(Phrase.joined(": ", [where, message_of(error)])) from None


@dataclass(slots=True)
class LeftOut:
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Skipped(dict[str, LeftOut]):
    """What an import left out, by reason. A reason completes a sentence that starts with "Skipped"."""

    def add(self, reason: str, example: str = "", count: int = 1) -> None:
        if not count:
            return
        left = self.setdefault(reason, LeftOut())
        left.count += count
        if example.strip() and len(left.examples) < EXAMPLES:
            left.examples.append(redact(storable(example[:LONGEST_EXAMPLE])).text.strip())
