"""Translate Telegram's updates into events. An update that is not for the bot gives none."""

from collections.abc import Container, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

import telegram as tg

from remembot.channels import (
    Attachment,
    Command,
    Edited,
    Event,
    MemberLeft,
    Message,
    Origin,
    Press,
    Quote,
    RoomLeft,
    RoomMoved,
    RoomsChanged,
)
from remembot_adapters.telegram.address import chat_id, message_id, press_id
from remembot_adapters.telegram.chats import Chats, thread_of
from remembot_adapters.telegram.content import Words, attachments_of
from remembot_adapters.telegram.directory import is_present

STOPPED = "stopped_message_generation"
KINDS = ("message", "edited_message", "callback_query", "my_chat_member", "chat_member", STOPPED)
ASK = "ask"
ANSWERED_IF_EDITED = timedelta(days=1)
_GROUPS = (tg.Chat.GROUP, tg.Chat.SUPERGROUP)


def events_of(update: tg.Update, bot: tg.User, chats: Chats, commands: Container[str], *, notice: bool) -> list[Event]:
    """`commands` are the names of the bot's own. `notice` is whether the update holds a service message."""
    events: list[Event | None] = []
    if message := update.message:
        chats.note(message)
        said = None if notice else _said(message, bot, chats, commands)
        if said and chats.passes_on(message, update.update_id) and isinstance(said, Message):
            chats.address_album(message)
        events = [_move(message) or _departure(message) or said]
    elif (message := update.edited_message) and not notice and (edit := _edit(message, bot, chats)):
        # An edit can add the mention. If the message was answered before a restart, the inbox knows.
        is_recent = (message.edit_date or message.date) - message.date < ANSWERED_IF_EDITED
        said = _said(message, bot, chats, commands) if edit.origin.room and is_recent else None
        events = [edit, said if said and chats.passes_on(message, update.update_id) else None]
    elif update.callback_query:
        events = [_press(update.callback_query, chats)]
    elif change := update.my_chat_member or update.chat_member:
        events = [_membership(change, bot, chats)]
    elif stopped := update.api_kwargs.get(STOPPED):
        events = [_stop(stopped)]
    return [event for event in events if event]


def _said(message: tg.Message, bot: tg.User, chats: Chats, commands: Container[str]) -> Message | Command | None:
    origin, words = _sender(message, chats), Words.of(message)
    attachments = attachments_of(message, own=not _is_forwarded_or_inline(message))
    if origin is None:
        return None
    if not (words.text or attachments):
        attachments = (Attachment("other"),)
    answers_bot = (replied := _replied_to(message)) is not None and replied.from_user == bot
    addressed = origin.room is None or answers_bot or chats.in_addressed_album(message)
    parent_title = (message.chat.title or "") if thread_of(message) else ""
    said = Message(origin=origin, text="", at=message.date, attachments=attachments, parent_title=parent_title)
    if _is_forwarded_or_inline(message):
        return (
            replace(said, quote=Quote(words.markdown(), _writer(message)) if words.text else None)
            if addressed
            else None
        )
    text, quote = words.addressed_to(bot), _quote(message, bot)
    mentions = words.people(bot, lambda username: chats.holder_of(username, message.chat.id))
    if command := words.command():
        name, named_bot = command
        # In a group, a command that names no bot and is not one of this bot's is another's.
        if not (_is_for(bot, named_bot) and (named_bot or addressed or name == ASK or name in commands)):
            return None
        if name != ASK:
            files = _command_files(message, attachments)
            return Command(origin=origin, name=name, text=text, attachments=files, quote=quote, mentions=mentions)
    elif not (addressed or words.mention(bot)):
        return None
    attachments += _quoted_attachments(message)
    return replace(
        said, text=text, quote=quote if quote and quote.text else None, attachments=attachments, mentions=mentions
    )


def _edit(message: tg.Message, bot: tg.User, chats: Chats) -> Edited | None:
    origin, words = _sender(message, chats), Words.of(message)
    # A live location is edited every few seconds.
    if origin is None or origin.anonymous or _is_forwarded_or_inline(message) or message.location:
        return None
    if message.voice or message.video_note:  # Its caption, or the lack of one, would replace what was said.
        return None
    if (command := words.command()) and not (command[0] == ASK and _is_for(bot, command[1])):
        return None
    return Edited(origin=origin, text=words.addressed_to(bot))


def _press(query: tg.CallbackQuery, chats: Chats) -> Press | None:
    held_by = query.message
    if held_by is None or query.data is None or not _is_served(held_by.chat):
        return None
    readable = held_by if isinstance(held_by, tg.Message) else None
    thread = thread_of(readable) if readable else None
    origin = Origin(
        account=chat_id(query.from_user.id),
        name=query.from_user.full_name,
        room=chats.room(held_by.chat, thread),
        message=press_id(message_id(held_by.chat.id, thread, held_by.message_id), query.id),
        link=_link(readable) if readable else None,
        language=query.from_user.language_code or "",
    )
    return Press(origin=origin, data=query.data)


def _stop(stopped: Mapping[str, Any]) -> Command:
    """Translate the stop button of a live draft. It names no sender, since drafts exist only in private chats."""
    chat = tg.Chat.de_json(stopped["chat"])
    place = message_id(chat.id, stopped.get("message_thread_id"), 0)
    origin = Origin(account=chat_id(chat.id), name=_name(chat), message=press_id(place, f"stop{stopped['draft_id']}"))
    return Command(origin=origin, name="stop")


def _move(message: tg.Message) -> RoomMoved | None:
    """Translate a group's change of id, which is announced in both the old chat and the new one, in either order."""
    if message.migrate_to_chat_id:
        return RoomMoved(chat_id(message.chat.id), chat_id(message.migrate_to_chat_id))
    if message.migrate_from_chat_id:
        return RoomMoved(chat_id(message.migrate_from_chat_id), chat_id(message.chat.id))
    return None


def _departure(message: tg.Message) -> MemberLeft | None:
    gone = message.left_chat_member
    return MemberLeft(chat_id(gone.id), chat_id(message.chat.id)) if gone and not gone.is_bot else None


def _membership(change: tg.ChatMemberUpdated, bot: tg.User, chats: Chats) -> Event | None:
    user, group, present = change.new_chat_member.user, chat_id(change.chat.id), is_present(change.new_chat_member)
    if change.chat.type not in _GROUPS:
        return None
    if user == bot:
        return RoomsChanged(chats.rooms_in(change.chat)) if present else RoomLeft(group)
    return None if present or user.is_bot else MemberLeft(chat_id(user.id), group)


def _sender(message: tg.Message, chats: Chats) -> Origin | None:
    # With sender_chat, from_user is one fake user that every anonymous sender shares.
    sender = message.sender_chat or message.from_user
    if sender is None or message.is_automatic_forward or not _is_served(message.chat):
        return None
    if isinstance(sender, tg.User) and sender.is_bot:
        return None
    return Origin(
        account=chat_id(sender.id),
        name=_name(sender),
        room=chats.room(message.chat, thread_of(message)),
        message=message_id(message.chat.id, thread_of(message), message.message_id),
        link=_link(message),
        anonymous=message.sender_chat is not None,
        language=(sender.language_code or "") if isinstance(sender, tg.User) else "",
    )


def _is_served(chat: tg.Chat) -> bool:
    return chat.type in (tg.Chat.PRIVATE, *_GROUPS) and not chat.is_direct_messages


def _is_for(bot: tg.User, named_bot: str) -> bool:
    return named_bot in ("", (bot.username or "").lower())


def _is_forwarded_or_inline(message: tg.Message) -> bool:
    return bool(message.forward_origin or message.via_bot)


def _link(message: tg.Message) -> str | None:
    # The library ends the link of any reply with a thread, even "None".
    return message.link if thread_of(message) or not message.link else message.link.partition("?")[0]


def _replied_to(message: tg.Message) -> tg.Message | None:
    """Return the message replied to.

    In a topic, a message that answers nothing arrives as a reply to the topic's opening.
    """
    replied = message.reply_to_message
    return None if replied is None or replied.forum_topic_created else replied


def _quote(message: tg.Message, bot: tg.User) -> Quote | None:
    replied = _replied_to(message)
    if message.quote:
        words = Words(message.quote.text, message.quote.entities or ())
    elif replied:
        words = Words.of(replied)
    else:
        return None
    author = _writer(replied) if replied else ""
    if message.external_reply:
        author = _author(message.external_reply.origin)
    writer = replied.from_user if replied and not (_is_forwarded_or_inline(replied) or replied.sender_chat) else None
    by: Literal["sender", "bot", "other"] = (
        "sender" if writer == message.from_user else "bot" if writer == bot else "other"
    )
    sender = replied.from_user if replied and not replied.sender_chat else None
    return Quote(words.markdown(), author, by, chat_id(sender.id) if sender and not sender.is_bot else "")


def _writer(message: tg.Message) -> str:
    """Return the name of the original author."""
    if message.forward_origin:
        return _author(message.forward_origin)
    return _name(message.via_bot or message.sender_chat or message.from_user)


def _author(origin: tg.MessageOrigin) -> str:
    match origin:
        case tg.MessageOriginUser():
            return _name(origin.sender_user)
        case tg.MessageOriginHiddenUser():
            return origin.sender_user_name
        case tg.MessageOriginChat():
            return _name(origin.sender_chat)
        case tg.MessageOriginChannel():
            return _name(origin.chat)
    return ""


def _name(sender: tg.User | tg.Chat | None) -> str:
    if isinstance(sender, tg.Chat):
        return sender.effective_name or ""
    return sender.full_name if sender else ""


def _quoted_attachments(message: tg.Message) -> tuple[Attachment, ...]:
    """Return the readable attachments of the message that this one replies to, unless a bot sent it."""
    replied = _replied_to(message)
    if replied and replied.from_user and replied.from_user.is_bot and not replied.sender_chat:
        return ()
    attached = attachments_of(source, own=False) if (source := replied or message.external_reply) else ()
    return tuple(replace(each, quoted=True) for each in attached if each.handle)


def _command_files(command: tg.Message, own: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    """Return a command's own files, or else the file that it replies to: a forwarded file cannot be given a caption."""
    replied = _replied_to(command)
    if own or not (replied and replied.document):
        return own
    return tuple(replace(each, quoted=True) for each in attachments_of(replied, own=False))
