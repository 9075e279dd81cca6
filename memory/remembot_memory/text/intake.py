"""Cleaning and checking text before it is stored. All text enters memory through here."""

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.redaction import redact

LONGEST_NAME = 64
LONGEST_AGENT_NAME = 32


def storable(text: str) -> str:
    """Remove what databases and encoders reject: NULs and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()


def admit(text: str, *, what: str = "text", longest: int | None = None) -> str:
    """Return the text storable and with its secrets removed. Raises Refused if it is empty or too long."""
    text = redact(storable(text)).text.strip()
    if not text:
        raise Refused(Phrase("The {what} is empty. Give me some words to keep.", what=Phrase(what)))
    if longest is not None and len(text) > longest:
        raise Refused(
            Phrase(
                "That {what} has {number:,} characters, and the most is {longest:,}. Shorten or split it.",
                what=Phrase(what),
                number=len(text),
                longest=longest,
            )
        )
    return text


def admit_name(name: str) -> str:
    """Return a name storable, with its secrets removed, on one line and cut to `LONGEST_NAME`."""
    return " ".join(redact(storable(name)).text.split())[:LONGEST_NAME]


def admit_agent_name(name: str) -> str:
    """Return the name that a program gave itself, as one short word that cannot format or end the text around it."""
    plain = "".join(each if each.isalnum() else " " for each in admit_name(name))
    return "-".join(plain.split())[:LONGEST_AGENT_NAME].rstrip("-") or "unnamed"
