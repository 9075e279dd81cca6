"""The Channel for Discord."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from typing import IO

from remembot.channels import CannotDeliver, ChannelError, Core, Draft, Named, Origin, Quote, Reply, Room
from remembot.channels.findings import Finding
from remembot_adapters.discord import directory
from remembot_adapters.discord.connection import Connection
from remembot_adapters.discord.doctor import check
from remembot_adapters.discord.draft import InteractionDraft, StreamedDraft
from remembot_adapters.discord.errors import delivering
from remembot_adapters.discord.ids import NAME, core_id, snowflake
from remembot_adapters.discord.listener import Listener
from remembot_adapters.discord.outbox import Outbox
from remembot_adapters.discord.pages import UPLOAD_LIMIT_MIB, Page, paginate, pinging
from remembot_adapters.discord.responder import Responder
from remembot_memory.records.phrase import Phrase


class DiscordChannel:
    name = NAME
    local = False
    whispers = True
    redelivers = False
    largest_file = UPLOAD_LIMIT_MIB * 2**20

    def __init__(
        self,
        token: str,
        *,
        api_url: str | None,
        gateway_url: str | None,
        paced: bool,
        shard: str | None = None,
        reads_history: bool = False,
    ) -> None:
        self.shard = shard
        self.reads_history = reads_history
        self._token = token
        self._api_url = api_url
        self._gateway_url = gateway_url
        self._paced = paced
        self._client: Listener | None = None
        self._outbox = Outbox(self._logged_in)

    @property
    def private_link(self) -> str | None:
        """The bot's profile, which has a message box. Discord has no link to a chat that does not exist yet."""
        return f"https://discord.com/users/{self._client.user.id}" if self._client and self._client.user else None

    def new_client(self, core: Core) -> Listener:
        """Make the client that this channel uses from now on. A closed client cannot be used again."""
        self._client = Listener(
            core, api_url=self._api_url, gateway_url=self._gateway_url, shard=self.shard, content=self.reads_history
        )
        return self._client

    async def run(self, core: Core) -> None:
        await self.new_client(core).serve(self._token)
        raise ChannelError("The connection to Discord closed.", retry=True)

    async def check(self) -> list[Finding]:
        client = Connection(
            api_url=self._api_url, gateway_url=self._gateway_url, shard=None, content=self.reads_history
        )
        return await check(client, self._token)

    async def say(self, origin: Origin, reply: Reply) -> None:
        if origin.room is None:
            await self.whisper(origin, reply)
            return
        pages: Sequence[Page] = pinging(reply, snowflake(origin.account)) if reply.pings else paginate(reply)
        if responder := self._logged_in().responder(origin) if reply.replaces else self._needed_responder(origin):
            pages = await responder.answer(pages, private=False, replaces=reply.replaces)
        with delivering():
            await self._outbox.post_all(origin, pages)

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        pages: Sequence[Page] = paginate(reply)
        if responder := self._logged_in().responder(origin):
            pages = await responder.answer(pages, private=True, replaces=reply.replaces)
        with delivering():
            await self._outbox.post_all(replace(origin, room=None), pages)

    def draft(self, origin: Origin) -> AbstractAsyncContextManager[Draft]:
        if responder := self._needed_responder(origin):
            return nullcontext(InteractionDraft(self._outbox, origin, responder))
        return StreamedDraft(self._outbox, origin, paced=self._paced)

    async def find(self, origin: Origin, reply: Reply) -> Sequence[str]:
        """A nonce lasts only a few minutes, and an answer through an interaction has none."""
        with suppress(CannotDeliver), delivering():
            return [core_id(message.id) for message in await self._outbox.find(origin, paginate(reply))]
        return ()

    async def download(self, handle: str, into: IO[bytes]) -> None:
        await self._logged_in().files.download(handle, into)

    async def look_up(self, id_: str, near: Origin) -> Named | None:
        return await directory.look_up(self._logged_in(), id_, near)

    async def member(self, account: str, room: Room) -> Origin | None:
        return await directory.member(self._logged_in(), account, room)

    async def history(self, origin: Origin, most: int) -> Sequence[Quote]:
        return await directory.history(self._client, origin, most) if self.reads_history and self._client else ()

    def _needed_responder(self, origin: Origin) -> Responder | None:
        """Return the origin's interaction, if the bot may be unable to post there by itself."""
        if self._client is None or (responder := self._client.responder(origin)) is None:
            return None
        # A person can bring the app along to a group DM or another server, and ask about a message anywhere.
        server = origin.room and origin.room.server and self._client.get_guild(snowflake(origin.room.server))
        is_guest = origin.room is not None and (not server or server.unavailable)
        return responder if is_guest or responder.heading else None

    def _logged_in(self) -> Listener:
        if self._client is None or self._client.user is None or self._client.is_closed():
            raise CannotDeliver(Phrase("The bot is not connected to Discord."))
        return self._client
