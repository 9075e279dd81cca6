"""Registers the core's commands with Discord."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import discord
from discord.http import Route

from remembot.channels import MenuEntry, Option
from remembot.texts.language import choose_language, translations_of
from remembot_adapters.discord.pages import shorten
from remembot_memory.records.phrase import Phrase

REMEMBER_THIS = Phrase("Remember this")
ASK_ABOUT_THIS = Phrase("Ask about this")
DESCRIPTION_LIMIT = 100
CHOICES_LIMIT = 25

_SERVERS_AND_EVERY_DM = [0, 1, 2]
_SERVER_INSTALL, _USER_INSTALL = 0, 1
Translations = Mapping[str, Mapping[str, str]]


async def sync_menu(client: discord.Client, application: discord.AppInfo, menu: Sequence[MenuEntry]) -> None:
    """Upload the commands only if they have changed, because Discord limits changes to them."""
    installs = [_SERVER_INSTALL, _USER_INSTALL] if application.user_integration_config else [_SERVER_INSTALL]
    descriptions = [entry.description for entry in menu]
    descriptions += [option.description for entry in menu for option in entry.options]
    translations = await asyncio.to_thread(translations_of, REMEMBER_THIS, ASK_ABOUT_THIS, *descriptions)
    commands = [_slash_command(entry, translations) for entry in menu]
    commands += [
        {
            "type": discord.AppCommandType.message.value,
            "name": name,
            "name_localizations": _localizations(name, translations),
        }
        for name in (REMEMBER_THIS, ASK_ABOUT_THIS)
    ]
    wanted: list[Any] = [
        command | {"contexts": _SERVERS_AND_EVERY_DM, "integration_types": installs} for command in commands
    ]
    # discord.py's own call cannot ask for the translations, which Discord leaves out by default.
    route = Route("GET", "/applications/{application_id}/commands", application_id=application.id)
    if _comparable(await client.http.request(route, params={"with_localizations": "true"})) != _comparable(wanted):
        await client.http.bulk_upsert_global_commands(application.id, wanted)


def _localizations(text: str, translations: Translations) -> dict[str, str]:
    """A text in each of Discord's locales that has a translation. Spanish is two of them."""
    languages = {locale.value: choose_language(locale.value) for locale in discord.Locale}
    return {
        locale: shorten(translations[language][text], DESCRIPTION_LIMIT)
        for locale, language in languages.items()
        if text in translations.get(language, ())
    }


def _slash_command(entry: MenuEntry, translations: Translations) -> dict[str, Any]:
    required_first = sorted(entry.options, key=lambda option: not option.required)
    return {
        "type": discord.AppCommandType.chat_input.value,
        "name": entry.name,
        "description": shorten(entry.description, DESCRIPTION_LIMIT),
        "description_localizations": _localizations(entry.description, translations),
        "options": [_option(option, translations) for option in required_first],
    }


def _option(option: Option, translations: Translations) -> dict[str, Any]:
    # With more choices than Discord can list, free text keeps them all within reach.
    choices = option.choices if len(option.choices) <= CHOICES_LIMIT else ()
    type_ = discord.AppCommandOptionType.attachment if option.file else discord.AppCommandOptionType.string
    return {
        "type": type_.value,
        "name": option.name,
        "description": shorten(option.description, DESCRIPTION_LIMIT),
        "description_localizations": _localizations(option.description, translations),
        "required": option.required,
        "choices": [{"name": choice, "value": choice} for choice in choices],
    }


def _comparable(commands: Iterable[Mapping[str, Any]]) -> dict[tuple[int, str], object]:
    """Reduce commands to a form that can be compared. Discord reorders them, adds fields and drops empty ones."""
    return {
        (command["type"], command["name"]): (
            command.get("description") or "",
            command.get("name_localizations") or {},
            command.get("description_localizations") or {},
            set(command.get("contexts") or ()),
            set(command.get("integration_types") or ()),
            [_comparable_option(option) for option in command.get("options") or ()],
        )
        for command in commands
    }


def _comparable_option(option: Mapping[str, Any]) -> object:
    choices = [(choice["name"], choice["value"]) for choice in option.get("choices") or ()]
    descriptions = option["description"], option.get("description_localizations") or {}
    return option["type"], option["name"], descriptions, bool(option.get("required")), choices
