"""The one door through which text enters memory."""

from remembot_memory.records.errors import Refused
from remembot_memory.text.redaction import redact

LONGEST_NAME = 64


def storable(text: str) -> str:
    """Without what no database or encoder accepts: NULs and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()


def admit(text: str, *, what: str = "text", longest: int | None = None) -> str:
    """Storable, free of secrets, and neither empty nor too long."""
    text = redact(storable(text)).text.strip()
    if not text:
        raise Refused(f"The {what} is empty. Give me some words to keep.")
    if longest is not None and len(text) > longest:
        raise Refused(f"That {what} has {len(text):,} characters, and the most is {longest:,}. Shorten or split it.")
    return text


def admit_name(name: str) -> str:
    return " ".join(redact(storable(name)).text.split())[:LONGEST_NAME]
