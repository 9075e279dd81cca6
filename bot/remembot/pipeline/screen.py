"""Remove secrets from an event before it is stored, logged or sent, and recognise commands in plain words."""

import re
from dataclasses import replace
from typing import TypeVar

from remembot.channels import Command, Edited, Event, Message, Origin, Press, Quote, RememberThis
from remembot.texts.wording import listing
from remembot.times.intents import as_reminder_command
from remembot_memory.text.intake import LONGEST_NAME, admit_name, storable
from remembot_memory.text.intents import asks_to_forget, asks_to_remember
from remembot_memory.text.redaction import redact

Personal = Message | Command | Press | RememberThis
"""The events that one person sends and expects an answer to."""
E = TypeVar("E", bound=Personal | Edited)
LONGEST_QUOTE = 4_000
_SAVE_AS_SKILL = re.compile(
    r"(?:(?:please|ok|okay|great|thanks|now|can you|could you)\W+)*(?:save|keep|store|remember) "
    r"(?:that|this|it|these steps) as an? (?P<scope>global )?skill"
    r"(?:,? (?:called|named) (?P<name>.{1,64}?))?(?:,? please)?[.!?]*",
    re.IGNORECASE,
)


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
    if isinstance(event, Message) and event.quote:
        changes["quote"] = Quote(clean(event.quote.text)[:LONGEST_QUOTE], admit_name(event.quote.author))
    if isinstance(event, Message | Command) and event.attachments:
        changes["attachments"] = tuple(replace(each, name=_file_name(each.name)) for each in event.attachments)
    return replace(event, **changes), tuple(dict.fromkeys(kinds))  # type: ignore[arg-type]


def secrets_warning(kinds: tuple[str, ...]) -> str:
    return (
        f"That looked like it held a secret ({listing(list(kinds))}). I removed it before keeping or sending anything. "
        "Please delete your message, and change the secret if others could have seen it."
    )


def as_command(message: Message) -> Command | None:
    """Return the command that a message asks for in plain words, if any."""
    origin, text = message.origin, message.text.strip()
    if saving := _SAVE_AS_SKILL.fullmatch(text):
        options = {"scope": "global"} if saving["scope"] else {}
        return Command(origin=origin, name="skills", text=f"save {saving['name'] or ''}", options=options)
    if reminding := as_reminder_command(message):
        return reminding
    if fact := asks_to_remember(text):
        return Command(origin=origin, name="remember", text=fact)
    if (words := asks_to_forget(text)) is not None:
        return Command(origin=origin, name="forget", text=words or (message.quote.text if message.quote else ""))
    return None


def _file_name(name: str) -> str:
    """Clean a file name. A long one keeps its end, which has the extension."""
    return redact(storable(name)).text[-LONGEST_NAME:]


def _plain_origin(origin: Origin) -> Origin:
    room = origin.room and replace(origin.room, title=admit_name(origin.room.title))
    return replace(origin, name=admit_name(origin.name), room=room)


def is_spoken(event: Event | None) -> bool:
    return isinstance(event, Message) and any(attachment.kind == "voice" for attachment in event.attachments)
