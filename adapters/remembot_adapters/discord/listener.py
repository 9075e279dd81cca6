"""Pass Discord's events to the core in the order that they happened."""

import asyncio
import logging
import math
from collections.abc import Awaitable
from datetime import timedelta

import discord
from cachetools import FIFOCache

from remembot.channels import (
    Command,
    Core,
    Deleted,
    Event,
    Message,
    Origin,
    Press,
    RememberThis,
    Room,
    RoomLeft,
    RoomsChanged,
)
from remembot.texts.language import _, speaking
from remembot_adapters.discord.asking import FORM_LOST, Forms, language_in, opens_form
from remembot_adapters.discord.connection import Connection
from remembot_adapters.discord.errors import NETWORK_ERRORS
from remembot_adapters.discord.files import Files
from remembot_adapters.discord.ids import NAME, core_id, snowflake
from remembot_adapters.discord.interactions import from_interaction, origin_of
from remembot_adapters.discord.menu import sync_menu
from remembot_adapters.discord.messages import from_edit, from_message
from remembot_adapters.discord.missed import MissedMessages
from remembot_adapters.discord.pages import Page
from remembot_adapters.discord.responder import Responder
from remembot_adapters.discord.rooms import rooms_in, rooms_under

log = logging.getLogger(__name__)

INTERACTIONS_KEPT = 2048
MESSAGES_KEPT = 4096
ANSWERED_IF_EDITED = timedelta(days=1)
DROPPED = "The connection to Discord dropped. Reconnecting; if that is quick, Discord replays what was missed."
PERMISSIONS = discord.Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, read_message_history=True, attach_files=True
)


class Listener(Connection):
    """Handles gateway events.

    discord.py starts a task for each, so handlers await nothing before `_tell`, whose lock keeps the order.
    """

    def __init__(
        self, core: Core, *, api_url: str | None, gateway_url: str | None, shard: str | None, content: bool
    ) -> None:
        super().__init__(api_url=api_url, gateway_url=gateway_url, shard=shard, content=content)
        self.files = Files()
        self._forms = Forms(self.files)
        self._core = core
        self._in_order = asyncio.Lock()
        self._greeted = False
        self._away = False
        self._responders: FIFOCache[str, Responder] = FIFOCache(INTERACTIONS_KEPT)
        self._content_hashes: FIFOCache[int, int] = FIFOCache(MESSAGES_KEPT)
        self._passed_on: FIFOCache[int, bool] = FIFOCache(MESSAGES_KEPT)
        self._missed = MissedMessages(self, core)

    def responder(self, origin: Origin) -> Responder | None:
        responder = self._responders.get(origin.message)
        return responder if responder and responder.account == origin.account else None

    async def on_connect(self) -> None:
        """Called for a new session, but not for a resumed one, which misses nothing."""
        async with self._in_order:
            await self._missed.begin()

    async def on_ready(self) -> None:
        await self._tell_every_room()
        await self._greet()
        for account in self._missed.unchecked:
            async with self._in_order:
                if not self.is_closed():
                    await self._tell_missed(account)

    async def _greet(self) -> None:
        if self._greeted or not (self.user and self.application):
            await self._back()
            return
        self._greeted = True
        invite = discord.utils.oauth_url(self.application.id, permissions=PERMISSIONS)
        await self._core.connected(NAME, f"Discord: connected as {self.user.name}. Add it to a server: {invite}")
        try:
            await sync_menu(self, self.application, self._core.menu)
        except (discord.HTTPException, *NETWORK_ERRORS) as error:
            log.warning("Discord's slash commands were not updated (%s). Restart the bot to try again.", error)

    async def on_message(self, message: discord.Message) -> None:
        if event := self._event_of(message):
            await self._tell(event)

    async def on_raw_message_edit(self, update: discord.RawMessageUpdateEvent) -> None:
        message, content = update.message, hash(update.message.content)
        if self._content_hashes.get(message.id) == content or not (
            self.user and (edit := from_edit(message, self.user.id))
        ):
            return
        self._content_hashes[message.id] = content
        # An edit can add the mention. If the message was answered before a restart, the inbox knows.
        is_new = edit.origin.room and edit.text and discord.utils.utcnow() - message.created_at < ANSWERED_IF_EDITED
        asked = self._event_of(message) if is_new and message.id not in self._passed_on else None
        await self._tell(edit)
        if isinstance(asked, Message):
            await self._tell(asked)

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        await self._tell(Deleted((core_id(deletion.message_id),)))

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        await self._tell(Deleted(tuple(map(core_id, sorted(deletion.message_ids)))))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        origin = origin_of(interaction)
        if self.user is None or self.responder(origin):
            return
        if opens_form(interaction):
            await self._forms.open(interaction, self.user.id)
        elif event := from_interaction(interaction, self._core.menu, self.files):
            await self._respond(event, Responder(interaction, origin))
        elif interaction.type is discord.InteractionType.modal_submit:
            if asked := self._forms.submitted(interaction):
                question, heading = asked
                await self._respond(question, Responder(interaction, origin, heading))
            else:
                with speaking(language_in(interaction)):
                    lost = Page(_(FORM_LOST))
                await Responder(interaction, origin).answer([lost], private=True, replaces=False)

    async def _respond(self, event: Message | Command | Press | RememberThis, responder: Responder) -> None:
        self._responders[event.origin.message] = responder
        try:
            handled = await self._tell(event)
            await handled
        finally:
            await responder.stop_thinking()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self._tell_rooms(rooms_in(guild))

    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self._tell_rooms(rooms_in(guild))

    async def on_disconnect(self) -> None:
        if self._greeted and not self._away:
            self._away = True
            self._core.disconnected(NAME, DROPPED)

    async def on_resumed(self) -> None:
        await self._back()
        await self._tell_every_room()

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        if after.is_default() and before.permissions != after.permissions:
            await self._tell_rooms(rooms_in(after.guild))

    async def on_guild_channel_update(self, _: discord.abc.GuildChannel, after: discord.abc.GuildChannel) -> None:
        await self._tell_rooms(rooms_under(after))

    async def on_thread_update(self, _: discord.Thread, after: discord.Thread) -> None:
        await self._tell_rooms(rooms_under(after))

    async def on_thread_join(self, thread: discord.Thread) -> None:
        """Also called when an archived thread reopens, under a channel that may have changed meanwhile."""
        await self._tell_rooms(rooms_under(thread))

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._tell(RoomLeft(core_id(guild.id)))

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._tell(RoomLeft(core_id(channel.id)))

    async def on_raw_thread_delete(self, deletion: discord.RawThreadDeleteEvent) -> None:
        await self._tell(RoomLeft(core_id(deletion.thread_id)))

    async def _back(self) -> None:
        if self._away:
            self._away = False
            await self._core.connected(NAME, "")

    async def _tell_every_room(self) -> None:
        await self._tell_rooms(tuple(room for guild in self.guilds for room in rooms_in(guild)))

    async def _tell_rooms(self, rooms: tuple[Room, ...]) -> None:
        if rooms:
            await self._tell(RoomsChanged(rooms))

    async def _tell(self, event: Event) -> Awaitable[None]:
        async with self._in_order:
            if isinstance(event, Message | Command | Press):
                await self._tell_missed(event.origin.account, before=snowflake(event.origin.message))
            return await self._core.receive(event)

    async def _tell_missed(self, account: str, before: float = math.inf) -> None:
        for message in await self._missed.take(account):
            if message.id < before and message.id not in self._passed_on and (event := self._event_of(message)):
                await self._core.receive(event)

    def _event_of(self, message: discord.Message) -> Message | Command | None:
        """Translate a message, and note that it is being passed on."""
        if self.user is None:
            return None
        event = from_message(message, self.user.id, self.files, sees_all=self.intents.message_content)
        if event:
            self._content_hashes[message.id] = hash(message.content)
            self._passed_on[message.id] = True
        return event
