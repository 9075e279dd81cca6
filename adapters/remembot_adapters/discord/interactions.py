"""Translates slash commands, button presses and "Remember this"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import discord

from remembot.channels import Command, MenuEntry, Origin, Press, RememberThis
from remembot_adapters.discord.files import Files
from remembot_adapters.discord.ids import core_id, jump_url, mentions_in, readable
from remembot_adapters.discord.menu import REMEMBER_THIS
from remembot_adapters.discord.rooms import origin_in, room_of

Payload = Mapping[str, Any]


def from_interaction(
    interaction: discord.Interaction, menu: Sequence[MenuEntry], files: Files
) -> Command | Press | RememberThis | None:
    data: Payload = interaction.data or {}
    if interaction.type is discord.InteractionType.component:
        return Press(origin=origin_of(interaction), data=data["custom_id"])
    if interaction.type is not discord.InteractionType.application_command:
        return None
    if data["name"] == REMEMBER_THIS:
        return _remember_this(interaction, data["resolved"]["messages"][data["target_id"]])
    return _command(interaction, data, menu, files)


def _command(interaction: discord.Interaction, data: Payload, menu: Sequence[MenuEntry], files: Files) -> Command:
    resolved, guild = data.get("resolved", {}), interaction.guild
    people = _names(resolved.get("users", {}).values())
    people |= {int(id_): member["nick"] for id_, member in resolved.get("members", {}).items() if member.get("nick")}
    typed = {
        option["name"]: str(option.get("value", ""))
        for option in data.get("options") or ()
        if option["type"] != discord.AppCommandOptionType.attachment.value
    }
    # Discord does not promise to name the people in a text option, and a command can use an id as well.
    options = {name: readable(value, people, guild, keep_ids=True) for name, value in typed.items()}
    bot = interaction.client.user and core_id(interaction.client.user.id)
    mentions = tuple(each for each in mentions_in(" ".join(typed.values()), people, guild) if each.id != bot)
    uploads = resolved.get("attachments", {}).values()
    attached = tuple(files.attached(file["id"], file["filename"], file["url"]) for file in uploads)
    first = next((entry.options[0].name for entry in menu if entry.name == data["name"] and entry.options), "")
    text = options.pop(first, "")
    return Command(
        origin=origin_of(interaction),
        name=data["name"],
        text=text,
        options=options,
        attachments=attached,
        mentions=mentions,
    )


def _remember_this(interaction: discord.Interaction, message: Payload) -> RememberThis:
    return RememberThis(
        origin=origin_of(interaction),
        author=core_id(message["author"]["id"]),
        message=core_id(message["id"]),
        text=readable(message["content"], _names(message.get("mentions", ())), interaction.guild),
        link=jump_url(interaction.guild_id, message["channel_id"], message["id"]),
    )


def _names(users: Iterable[Payload]) -> dict[int, str]:
    return {int(user["id"]): user.get("global_name") or user["username"] for user in users}


def origin_of(interaction: discord.Interaction) -> Origin:
    channel_id = interaction.channel_id or 0
    alone_with_the_bot = interaction.guild_id is None and interaction.context.dm_channel
    room = None if alone_with_the_bot else room_of(interaction.channel, channel_id, interaction.guild_id)
    return replace(
        origin_in(room, interaction.user, interaction.channel),
        message=core_id(interaction.id),
        link=jump_url(interaction.guild_id, channel_id),
        admin=interaction.permissions.manage_messages,
        language=str(interaction.locale.value),
    )
