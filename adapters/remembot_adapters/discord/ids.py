"""Convert Discord's snowflakes, links and `<@123>` markup to the bot's ids and plain text."""

import re
from collections.abc import Mapping

import discord

from remembot.channels import Origin

NAME = "discord"
_MENTION = re.compile(r"<(@!?|@&|#)(\d{1,20})>")
_EMOJI = re.compile(r"<a?(:\w+:)\d+>")


def core_id(snowflake: int | str) -> str:
    return f"{NAME}:{snowflake}"


def snowflake(core_id: str) -> int:
    return int(core_id.removeprefix(f"{NAME}:"))


def jump_url(guild_id: int | None, *path: int | str) -> str:
    """The link to a channel, or to a message in it."""
    return "/".join(["https://discord.com/channels", str(guild_id or "@me"), *map(str, path)])


def asking_message(origin: Origin) -> int | None:
    """Return the id of the message to reply to, or None for an interaction, whose id is not the end of its link."""
    if origin.message and origin.link and origin.link.endswith(f"/{snowflake(origin.message)}"):
        return snowflake(origin.message)
    return None


def readable(text: str, people: Mapping[int, str], guild: discord.Guild | None) -> str:
    def name(mention: re.Match[str]) -> str:
        kind, target = mention[1], int(mention[2])
        if kind == "#":
            channel = guild.get_channel_or_thread(target) if guild else None
            return f"#{channel.name if channel else 'channel'}"
        if kind == "@&":
            role = guild.get_role(target) if guild else None
            return f"@{role.name if role else 'role'}"
        return f"@{people.get(target, 'someone')}"

    return _MENTION.sub(name, _EMOJI.sub(r"\1", text))


def without_mentions_of(text: str, ids: set[int]) -> str:
    """Remove mentions of these ids, including the comma in "@Remembot, hello"."""
    mention = rf"<@[!&]?(?:{'|'.join(map(str, ids))})>"
    return re.sub(rf"^\s*{mention}[,:](?=\s)| ?{mention}", "", text).strip()
