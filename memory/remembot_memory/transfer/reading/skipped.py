"""What a file holds and an import leaves out, so that nothing is dropped in silence."""

from dataclasses import dataclass, field

from remembot_memory.intake import storable
from remembot_memory.redaction import redact

EXAMPLES = 3
LONGEST_EXAMPLE = 2_000


@dataclass(slots=True)
class LeftOut:
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Skipped(dict[str, LeftOut]):
    """By the reason, which reads on from "Skipped"."""

    def add(self, reason: str, example: str = "", count: int = 1) -> None:
        if not count:
            return
        left = self.setdefault(reason, LeftOut())
        left.count += count
        if example.strip() and len(left.examples) < EXAMPLES:
            left.examples.append(redact(storable(example[:LONGEST_EXAMPLE])).text.strip())
