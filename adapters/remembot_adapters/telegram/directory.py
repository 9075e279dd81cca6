"""Ask Telegram about people and groups."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import telegram as tg
from telegram.error import BadRequest, ChatMigrated, Forbidden, TelegramError

from remembot.channels import CannotDeliver, Named, Origin, Room
from remembot_adapters.telegram.address import NAME, Address, chat_id
from remembot_adapters.telegram.api import OPTIONAL_CALL_SECONDS, Client
from remembot_adapters.telegram.chats import Chats
from remembot_memory.records.phrase import Phrase

_ID = re.compile(rf"(?:{NAME}:)?(-?[0-9]{{1,16}})(?:/([0-9]{{1,10}}))?")


async def look_up(client: Client, chats: Chats, id_: str, near: Origin) -> Named | None:
    if not (parts := _ID.fullmatch(id_)):
        return None
    number, thread = int(parts[1]), int(parts[2] or 0)
    with _asking():
        if number > 0 and not thread and near.room and near.room.id.startswith(f"{NAME}:"):
            # getChat may know only people who have written to the bot.
            with suppress(BadRequest):
                return Named(chat_id(number), (await _member(client, near.room, number)).user.full_name)
        try:
            chat = await client.chat(number)
        except (BadRequest, Forbidden, ChatMigrated):
            if number > 0 and not thread:
                raise  # That may be a real person who has never written to the bot.
            return None
    name = chat.effective_name or ""
    if chat.type == tg.Chat.CHANNEL or (thread and not (chat.is_forum and number < 0)):
        return None
    if thread:  # The Bot API cannot look up a topic.
        return Named(chat_id(number, thread), chats.topic_name(number, thread) or f"{name}, topic {thread}", "room")
    return Named(chat_id(number), name, "person" if number > 0 else "room")


async def member(client: Client, account: str, room: Room) -> Origin | None:
    """Even "member not found" counts as a failure: Telegram promises a true answer only to a bot that is an admin."""
    if not account.startswith(f"{NAME}:"):
        return None
    with _asking():
        found = await _member(client, room, Address.of(Origin(account=account)).chat)
    if not is_present(found):
        return None
    deletes = isinstance(found, tg.ChatMemberAdministrator) and found.can_delete_messages
    return Origin(account=account, name=found.user.full_name, room=room, admin=deletes or found.status == found.OWNER)


def is_present(member: tg.ChatMember) -> bool:
    if isinstance(member, tg.ChatMemberRestricted):
        return member.is_member
    return member.status not in (member.LEFT, member.BANNED)


async def _member(client: Client, room: Room, user: int) -> tg.ChatMember:
    group = Address.of(Origin(account="", room=room)).chat
    return await client.get_chat_member(group, user, read_timeout=OPTIONAL_CALL_SECONDS)


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except TelegramError as error:
        raise CannotDeliver(Phrase("Telegram did not answer the question: {error}", error=error)) from None
