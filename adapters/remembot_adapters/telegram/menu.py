"""The command menu that Telegram shows on typing a slash."""

import asyncio
import logging
from collections.abc import Mapping, Sequence

from telegram import Bot, BotCommand, BotCommandScope, BotCommandScopeAllGroupChats, BotCommandScopeDefault
from telegram.constants import BotCommandLimit
from telegram.error import TelegramError

from remembot.channels import MenuEntry
from remembot.texts.language import translations_of
from remembot_adapters.telegram.updates import ASK
from remembot_memory.records.phrase import Phrase

log = logging.getLogger(__name__)

ASK_ENTRY = MenuEntry(ASK, Phrase("Ask me something"))


async def publish_menu(client: Bot, menu: Sequence[MenuEntry]) -> None:
    menu = [entry for entry in menu if entry.main]
    in_groups = [ASK_ENTRY, *(entry for entry in menu if entry.name != ASK)]
    translations = await asyncio.to_thread(translations_of, *(entry.description for entry in (*menu, ASK_ENTRY)))
    try:
        # Telegram shows the list with no language to everyone whose language has none.
        for language, translated in [(None, {}), *translations.items()]:
            await _publish(client, BotCommandScopeDefault(), menu, language, translated)
            await _publish(client, BotCommandScopeAllGroupChats(), in_groups, language, translated)
    except TelegramError as error:
        log.warning("Cannot update Telegram's command menu (%s). Typed commands still work.", error)


async def _publish(
    client: Bot, scope: BotCommandScope, menu: Sequence[MenuEntry], language: str | None, translated: Mapping[str, str]
) -> None:
    commands = tuple(
        BotCommand(
            entry.name, translated.get(entry.description, entry.description)[: BotCommandLimit.MAX_DESCRIPTION].strip()
        )
        for entry in menu[: BotCommandLimit.MAX_COMMAND_NUMBER]
    )
    if commands != await client.get_my_commands(scope, language):
        await client.set_my_commands(commands, scope, language)
