"""Remove secrets from an event before it is stored, logged or sent."""

from dataclasses import replace
from typing import TypeVar

from remembot.channels import Command, Edited, Event, Message, Origin, Press, RememberThis
from remembot.texts.language import _, listing
from remembot_memory.text.intake import LONGEST_NAME, admit_name, storable
from remembot_memory.text.redaction import redact

Personal = Message | Command | Press | RememberThis
"""The events that one person sends and expects an answer to."""
E = TypeVar("E", bound=Personal | Edited)
LONGEST_QUOTE = 4_000


def length(event: Personal | Edited) -> int:
    options = event.options.values() if isinstance(event, Command) else ()
    return 0 if isinstance(event, Press) else len(event.text) + sum(map(len, options))


def without_secrets(event: E) -> tuple[E, tuple[str, ...]]:
    """Return the event with every secret removed, and the kinds of secret that were found."""
    kinds: list[str] = []

    def clean(text: str) -> str:
        redacted = redact(storable(text))
        kinds.extend(redacted.kinds)
        return redacted.text

    changes: dict[str, object] = {"origin": _plain_origin(event.origin)}
    if not isinstance(event, Press):
        changes["text"] = clean(event.text)
    if isinstance(event, Command):
        changes["options"] = {name: clean(value) for name, value in event.options.items()}
    if isinstance(event, Message | Command) and (quote := event.quote):
        changes["quote"] = replace(quote, text=clean(quote.text)[:LONGEST_QUOTE], author=admit_name(quote.author))
    if isinstance(event, Message | Command) and event.attachments:
        changes["attachments"] = tuple(replace(each, name=_file_name(each.name)) for each in event.attachments)
    if isinstance(event, Message | Command) and event.mentions:
        changes["mentions"] = tuple(replace(each, name=admit_name(each.name)) for each in event.mentions)
    return replace(event, **changes), tuple(dict.fromkeys(kinds))  # type: ignore[arg-type]


def secrets_warning(kinds: tuple[str, ...]) -> str:
    return _(
        "That looked like it held a secret ({kinds}). I removed it before keeping or sending anything. Please delete "
        "your message, and change the secret if others could have seen it.",
        kinds=listing(list(map(_, kinds))),
    )


def _file_name(name: str) -> str:
    """Clean a file name. A long one keeps its end, which has the extension."""
    return redact(storable(name)).text[-LONGEST_NAME:]


def _plain_origin(origin: Origin) -> Origin:
    room = origin.room and replace(origin.room, title=admit_name(origin.room.title))
    return replace(origin, name=admit_name(origin.name), room=room)


def is_spoken(event: Event | None) -> bool:
    return isinstance(event, Message) and any(attachment.kind == "voice" for attachment in event.attachments)
