"""Translate Discord messages and edits into events."""

import re
from dataclasses import replace

import discord

from remembot.channels import Attachment, Command, Edited, Message, Origin, Quote
from remembot_adapters.discord.content import all_words, is_blank, poll_of, with_forwards
from remembot_adapters.discord.files import Files
from remembot_adapters.discord.ids import core_id, jump_url, mentions_in, readable, without_mentions_of
from remembot_adapters.discord.rooms import origin_in, parent_title_of, room_of, topic_of
from remembot_memory.records.phrase import Phrase

_TYPED_COMMAND = re.compile(r"/(?P<name>[A-Za-z0-9_]{1,32})(?:\s+(?P<text>.*))?", re.DOTALL)

UNSEEN_REPLY = Attachment(
    "other",
    why=Phrase(
        "Discord shows me only messages that mention me. Send that again with @ and my name, or reply with the ping on."
    ),
)
UNSEEN_QUOTE = Attachment(
    "other",
    quoted=True,
    why=Phrase(
        "I can't see the message that you replied to: Discord shows me only messages that mention me. Choose Apps → "
        "Ask about this on it, or send me a copy."
    ),
)


def from_message(message: discord.Message, bot_id: int, files: Files, *, sees_all: bool) -> Message | Command | None:
    """Translate a message that is for the bot. `sees_all` is whether the bot has the message content intent."""
    if not _by_a_person(message) or not _addresses(message, bot_id):
        return None
    origin, text, quote = _origin(message), _words(message, bot_id), _quote(message, bot_id)
    mentions = mentions_in(_without_the_bot(message, bot_id), _people(message), message.guild)
    quoted: tuple[Attachment, ...] = ()
    if replied_to := _replied_to(message):
        withheld = not (sees_all or _is_direct(message) or replied_to.is_system()) and is_blank(replied_to)
        quoted = (UNSEEN_QUOTE,) if withheld else quoted_attachments(replied_to, bot_id, files)
    if typed := _TYPED_COMMAND.fullmatch(text):
        return Command(
            origin=origin,
            name=typed["name"].lower(),
            text=typed["text"] or "",
            attachments=tuple(_attachment(file, files) for file in message.attachments) or quoted,
            quote=quote,
            mentions=mentions,
        )
    return Message(
        origin=origin,
        text=text,
        at=message.created_at,
        quote=quote if quote and quote.text else None,
        attachments=_attachments(message, files, sees_all=sees_all) + quoted,
        mentions=mentions,
        topic=topic_of(message.channel),
        parent_title=parent_title_of(message.channel),
    )


def from_edit(message: discord.Message, bot_id: int) -> Edited | None:
    """Translate an edit. One that removes the mention empties the text, since Discord no longer shows it to the bot."""
    # Discord also reports pins and link previews as updates.
    if message.edited_at is None or not _by_a_person(message):
        return None
    return Edited(origin=_origin(message), text=_words(message, bot_id) if _addresses(message, bot_id) else "")


def _by_a_person(message: discord.Message) -> bool:
    written = message.type in (discord.MessageType.default, discord.MessageType.reply)
    return written and not (message.author.bot or message.author.system or message.webhook_id)


def _is_direct(message: discord.Message) -> bool:
    return isinstance(message.channel, discord.DMChannel)


def _addresses(message: discord.Message, bot_id: int) -> bool:
    mentioned = {target.id for target in (*message.mentions, *message.role_mentions)}
    if _is_direct(message) or mentioned & _own_ids(message, bot_id):
        return True
    replied_to = _replied_to(message)
    return replied_to is not None and replied_to.author.id == bot_id


def _own_ids(message: discord.Message, bot_id: int) -> set[int]:
    """Return the ids of the bot and of the role that Discord made for it."""
    return {bot_id, *(role.id for role in message.role_mentions if role.tags and role.tags.bot_id == bot_id)}


def _origin(message: discord.Message) -> Origin:
    channel = message.channel
    guild_id = message.guild.id if message.guild else getattr(channel, "guild_id", None)
    room = None if _is_direct(message) else room_of(channel, channel.id, guild_id)
    origin = origin_in(room, message.author, channel)
    return replace(origin, message=core_id(message.id), link=jump_url(guild_id, channel.id, message.id))


def _words(message: discord.Message, bot_id: int) -> str:
    return _readable(_without_the_bot(message, bot_id), message) or poll_of(message)


def _without_the_bot(message: discord.Message, bot_id: int) -> str:
    return without_mentions_of(message.content, _own_ids(message, bot_id))


def _readable(text: str, message: discord.Message) -> str:
    return readable(text, _people(message), message.guild)


def _people(message: discord.Message) -> dict[int, str]:
    return {person.id: person.display_name for person in message.mentions}


def _replied_to(message: discord.Message) -> discord.Message | None:
    resolved = message.reference.resolved if message.reference else None
    return resolved if isinstance(resolved, discord.Message) else None


def _quote(message: discord.Message, bot_id: int) -> Quote | None:
    # Beside text, an embed is a link's preview. Alone, it is something that the sender shared.
    if shared := _forwarded(message) or ("" if message.content or message.poll else all_words(message)):
        return Quote(shared)
    replied_to = _replied_to(message)
    return quote_of(replied_to, message.author.id, bot_id) if replied_to else None


def quote_of(message: discord.Message, asker_id: int, bot_id: int) -> Quote:
    """Quote a message for someone who asks about it. The text is empty if it has none that the bot may read."""
    author = message.author
    account = "" if author.bot or message.webhook_id else core_id(author.id)
    if forwarded := _forwarded(message):
        return Quote(forwarded, account=account)
    text = _readable(all_words(message), message)
    if author.id == asker_id:
        return Quote(text, author.display_name, "sender", account)
    return Quote(text, author.display_name, "bot" if author.id == bot_id else "other", account)


def _forwarded(message: discord.Message) -> str:
    """Return the forwarded text. Discord does not say who wrote it."""
    return _readable("\n".join(all_words(snapshot) for snapshot in message.message_snapshots), message).strip()


def _attachments(message: discord.Message, files: Files, *, sees_all: bool) -> tuple[Attachment, ...]:
    if is_blank(message):
        return (Attachment("other") if sees_all or _is_direct(message) or message.mentions else UNSEEN_REPLY,)
    found = [_attachment(file, files) for file in message.attachments]
    found += [_attachment(file, files, own=False) for each in message.message_snapshots for file in each.attachments]
    found += [Attachment("sticker", sticker.name) for part in with_forwards(message) for sticker in part.stickers]
    return tuple(found)


def quoted_attachments(message: discord.Message, bot_id: int, files: Files) -> tuple[Attachment, ...]:
    """Return the files of a message that someone asks about. The bot's own are exports, which are not for a model."""
    if message.author.id == bot_id:
        return ()
    attached = [file for part in with_forwards(message) for file in part.attachments]
    return tuple(replace(_attachment(file, files, own=False), quoted=True) for file in attached)


def _attachment(file: discord.Attachment, files: Files, *, own: bool = True) -> Attachment:
    attachment = replace(files.attached(file.id, file.filename, file.url), size=file.size, seconds=file.duration or 0)
    if file.is_voice_message():
        return replace(attachment, kind="voice" if own else "audio")
    return replace(attachment, kind="photo") if (file.content_type or "").startswith("image/") else attachment
