"""Keep an @username in a reply from notifying its owner. Telegram does not notify for a name formatted as code."""

import re

from telegramify_markdown import MessageEntity, utf16_len

from remembot_adapters.telegram.formatting import CODE, Formatted, end_of, linkable, overlap

# Telegram removes these marks before it looks for names.
_REMOVED = "\u2028-\u202e\u030a\u0333\u033f"
_MENTION = re.compile(f"(?<![A-Za-z0-9])@[A-Za-z0-9_{_REMOVED}]+")
_URL_WITH_NAME = re.compile(r"(https?://[^\s@]{1,300}/)@[^\s<>()]*[\w/]")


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
