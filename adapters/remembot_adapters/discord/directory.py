"""Ask Discord about people, places and earlier messages. Only reading messages needs a privileged intent."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import discord

from remembot.channels import CannotDeliver, Named, Origin, Quote, Room
from remembot_adapters.discord.errors import Code, delivering
from remembot_adapters.discord.ids import NAME, core_id, named, snowflake
from remembot_adapters.discord.messages import quote_of
from remembot_adapters.discord.rooms import ServerChannel, origin_in
from remembot_memory.records.phrase import Phrase

log = logging.getLogger(__name__)
T = TypeVar("T")

PATIENCE_SECONDS = 5  # discord.py would retry a failing server for 25.
_NOT_A_MEMBER = (Code.UNKNOWN_MEMBER, Code.UNKNOWN_USER)


@asynccontextmanager
async def asking_discord() -> AsyncIterator[None]:
    """Raise CannotDeliver if the requests inside fail or take too long."""
    with delivering():
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield


async def look_up(client: discord.Client, id_: str, near: Origin) -> Named | None:
    digits = id_.removeprefix(f"{NAME}:")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 20 and 0 < (number := int(digits)) < 2**63):
        return None
    # A server that the bot is only a guest in, or that is in an outage, is known by its id alone.
    for guild in (guild for guild in client.guilds if not guild.unavailable):
        if known := guild if guild.id == number else guild.get_role(number) or guild.get_channel_or_thread(number):
            return named(known)
    here = client.get_guild(snowflake(near.room.server)) if near.room and near.room.server else None
    async with asking_discord():
        person: discord.Member | discord.User | None = await _if_visible(here.fetch_member(number)) if here else None
        if person := person or await _if_visible(client.fetch_user(number)):
            return Named(core_id(number), person.display_name)
        # The gateway leaves out archived threads, and the servers of other shards.
        found: object = await _if_visible(client.fetch_channel(number)) or await _if_visible(client.fetch_guild(number))
    return named(found) if isinstance(found, ServerChannel | discord.Guild) else None


async def member(client: discord.Client, account: str, room: Room) -> Origin | None:
    if not account.startswith(f"{NAME}:"):
        return None
    async with asking_discord():
        place, ruling = await _channels(client, room)
        try:
            person = await ruling.guild.fetch_member(snowflake(account))
            may = ruling.permissions_for(person)
            if may.view_channel and isinstance(place, discord.Thread) and place.is_private() and not may.manage_threads:
                await place.fetch_member(person.id)
        except discord.NotFound as error:
            if error.code in _NOT_A_MEMBER:
                return None
            raise
    return origin_in(room, person, ruling) if may.view_channel else None


async def history(client: discord.Client, origin: Origin, most: int) -> list[Quote]:
    """Return a thread's opening post and the messages before this one, if the person who asks may read them too."""
    if not (origin.room and client.user):
        return []
    asker, before = snowflake(origin.account), discord.Object(snowflake(origin.message))
    try:
        async with asking_discord():
            place, ruling = await _channels(client, origin.room)
            may = ruling.permissions_for(await ruling.guild.fetch_member(asker))
            if not (may.read_message_history and isinstance(place, discord.abc.Messageable)):
                return []
            found = {message.id: message async for message in place.history(limit=most, before=before)}
            # An opening post has its thread's id. It is in the thread in a forum, and otherwise in the parent.
            if isinstance(place, discord.Thread) and place.id not in (*found, before.id):
                holder = ruling if isinstance(ruling, discord.TextChannel) else place
                with suppress(discord.NotFound):
                    found[place.id] = await holder.fetch_message(place.id)
    except CannotDeliver as error:
        log.warning("Earlier messages in %s were not read. %s", origin.room.id, error)
        return []
    written = (message for _, message in sorted(found.items()) if not message.is_system())
    return [quote for message in written if (quote := quote_of(message, asker, client.user.id)).text]


async def _channels(client: discord.Client, room: Room) -> tuple[ServerChannel, discord.abc.GuildChannel]:
    """Return a room's channel, and the channel whose permissions hold there."""
    if room.server is None:
        raise CannotDeliver(Phrase("Discord does not tell a bot who is in a group DM."))
    guild = client.get_guild(snowflake(room.server))
    if guild is None or guild.unavailable:
        guild = await client.fetch_guild(snowflake(room.server))
    place = guild.get_channel_or_thread(snowflake(room.id)) or await guild.fetch_channel(snowflake(room.id))
    if not isinstance(place, discord.Thread):
        return place, place
    return place, (await _channels(client, replace(room, id=core_id(place.parent_id))))[1]


async def _if_visible(fetching: Awaitable[T]) -> T | None:
    with suppress(discord.NotFound, discord.Forbidden):
        return await fetching
    return None
