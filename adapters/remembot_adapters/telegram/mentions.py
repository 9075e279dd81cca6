"""Notify only the person whom a reply is for. Telegram does not notify for an @username formatted as code."""

import re
from dataclasses import dataclass, replace

from telegramify_markdown import MessageEntity, utf16_len

from remembot.channels import Origin
from remembot.texts.language import _
from remembot_adapters.telegram.address import Address
from remembot_adapters.telegram.formatting import CODE, Formatted, end_of, linkable, overlap

USER_LINK = "tg://user?id="
# Telegram removes these marks before it looks for names.
_REMOVED = "\u2028-\u202e\u030a\u0333\u033f"
_MENTION = re.compile(f"(?<![A-Za-z0-9])@[A-Za-z0-9_{_REMOVED}]+")
_URL_WITH_NAME = re.compile(r"(https?://[^\s@]{1,300}/)@[^\s<>()]*[\w/]")


@dataclass(frozen=True, slots=True)
class Ping:
    """The one person whom a reply notifies, by beginning with their name."""

    user: int
    name: str

    @classmethod
    def of(cls, origin: Origin) -> "Ping":
        name = " ".join(origin.name.replace("@", " ").split())
        return cls(Address.of(Origin(account=origin.account)).chat, name or _("For you:"))

    def before(self, text: Formatted) -> Formatted:
        length = utf16_len(self.name)
        # The converter's entities have no field for a user, so a link carries the id until the page is sent.
        mention = MessageEntity("text_link", 0, length, url=f"{USER_LINK}{self.user}")
        moved = (replace(entity, offset=entity.offset + length + 1) for entity in text.entities)
        return Formatted(f"{self.name} {text.text}", (mention, *moved))


def without_pings(part: Formatted) -> Formatted:
    """Format each @username as code, without changing any characters."""
    if "@" not in part.text:
        return part
    entities = list(part.entities)
    taken = [entity for entity in entities if entity.type in (*CODE, "text_link")]
    for found in _URL_WITH_NAME.finditer(part.text):
        # Code in the middle would break an address such as medium.com/@ana, so its start links to all of it.
        link = MessageEntity("text_link", utf16_len(part.text[: found.start()]), utf16_len(found[1]), url=found[0])
        if linkable(found[0]) and not any(overlap(link, entity) for entity in taken):
            entities.append(link)
            taken.append(link)
    for found in _MENTION.finditer(part.text):
        start = utf16_len(part.text[: found.start()])
        if not any(entity.offset <= start < end_of(entity) for entity in taken):
            end = min([start + len(found[0]), *(entity.offset for entity in taken if entity.offset > start)])
            entities.append(MessageEntity("code", start, end - start))
    return Formatted(part.text, tuple(entities))
