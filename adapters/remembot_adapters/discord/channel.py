"""The Channel for Discord."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

from remembot.channels import CannotDeliver, ChannelError, Core, Origin, Reply
from remembot.channels.findings import Finding
from remembot_adapters.discord.connection import Connection
from remembot_adapters.discord.doctor import check
from remembot_adapters.discord.draft import StreamedDraft
from remembot_adapters.discord.errors import delivering
from remembot_adapters.discord.ids import NAME, snowflake
from remembot_adapters.discord.listener import Listener
from remembot_adapters.discord.outbox import Outbox
from remembot_adapters.discord.pages import UPLOAD_LIMIT_MIB, Page, paginate, pinging


class DiscordChannel:
    name = NAME
    local = False
    whispers = True
    redelivers = False
    largest_file = UPLOAD_LIMIT_MIB * 2**20

    def __init__(
        self, token: str, *, api_url: str | None, gateway_url: str | None, paced: bool, shard: str | None = None
    ) -> None:
        self.shard = shard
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
        self._client = Listener(core, api_url=self._api_url, gateway_url=self._gateway_url, shard=self.shard)
        return self._client

    async def run(self, core: Core) -> None:
        await self.new_client(core).serve(self._token)
        raise ChannelError("The connection to Discord closed.", retry=True)

    async def check(self) -> list[Finding]:
        return await check(Connection(api_url=self._api_url, gateway_url=self._gateway_url, shard=None), self._token)

    async def say(self, origin: Origin, reply: Reply) -> None:
        if origin.room is None:
            await self.whisper(origin, reply)
            return
        pages: Sequence[Page] = pinging(reply, snowflake(origin.account)) if reply.pings else paginate(reply)
        client = self._logged_in()
        # Where a person brought the app along (a group DM, another server), the bot itself cannot post.
        is_guest = origin.room.server is None or client.get_guild(snowflake(origin.room.server)) is None
        if (reply.replaces or is_guest) and (responder := client.responder(origin)):
            pages = await responder.answer(pages, private=False, replaces=reply.replaces)
        with delivering():
            await self._outbox.post_all(origin, pages)

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        pages: Sequence[Page] = paginate(reply)
        if responder := self._logged_in().responder(origin):
            pages = await responder.answer(pages, private=True, replaces=reply.replaces)
        with delivering():
            await self._outbox.post_all(replace(origin, room=None), pages)

    def draft(self, origin: Origin) -> StreamedDraft:
        return StreamedDraft(self._outbox, origin, paced=self._paced)

    async def download(self, handle: str, into: IO[bytes]) -> None:
        await self._logged_in().files.download(handle, into)

    def _logged_in(self) -> Listener:
        if self._client is None or self._client.user is None or self._client.is_closed():
            raise CannotDeliver("The bot is not connected to Discord.")
        return self._client
