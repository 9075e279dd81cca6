"""The Channel for Telegram."""

from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from telegram import User
from telegram.error import Conflict, InvalidToken, TelegramError

from remembot.channels import CannotDeliver, CannotDownload, ChannelError, Core, Named, Origin, Reply, Room
from remembot.channels.findings import Finding, failed
from remembot_adapters.telegram import directory
from remembot_adapters.telegram.address import NAME, Address
from remembot_adapters.telegram.api import Api, Client, Pacer
from remembot_adapters.telegram.chats import Chats
from remembot_adapters.telegram.doctor import PRIVACY_HINT, findings
from remembot_adapters.telegram.draft import TelegramDraft
from remembot_adapters.telegram.mentions import Ping
from remembot_adapters.telegram.menu import publish_menu
from remembot_adapters.telegram.polling import Poller
from remembot_adapters.telegram.post import Post
from remembot_adapters.telegram.transport import Transport
from remembot_memory.records.phrase import Phrase

PUBLIC_SERVER = "https://api.telegram.org"
DOWNLOAD_LIMIT_MB = 20
"""A bot may send 50 MB, but could not download such a file again."""

BAD_TOKEN = (
    "Telegram does not accept TELEGRAM_TOKEN. Send /mybots to @BotFather, choose your bot, then API Token, "
    "and copy all of it, including the digits before the colon."
)
OTHER_POLLER = (
    "Another program is reading this Telegram bot's messages, and only one may (409 Conflict). "
    "Stop the other copy, or give each its own TELEGRAM_TOKEN."
)
WEBHOOK = (
    "This Telegram bot sends its messages to a webhook, so they cannot be read here (409 Conflict). To remove it, "
    f"open {PUBLIC_SERVER}/bot<TELEGRAM_TOKEN>/deleteWebhook with your token filled in."
)
TOO_BIG = Phrase(
    "Telegram lets a bot fetch files of up to {download_limit_mb} MB. Zip only the conversations, without the "
    "pictures, or ask the operator to run `remembot import` for you.",
    download_limit_mb=DOWNLOAD_LIMIT_MB,
)


class TelegramChannel:
    name = NAME
    local = False
    whispers = True
    largest_file = DOWNLOAD_LIMIT_MB * 10**6

    def __init__(self, token: str, *, api_url: str | None, paced: bool) -> None:
        self._own_server = urlsplit(api_url or PUBLIC_SERVER).hostname != urlsplit(PUBLIC_SERVER).hostname
        self._transport = Transport(api_url or PUBLIC_SERVER, token)
        self._client = Client(self._transport)
        self._api = Api(self._client, Pacer(enabled=paced))
        self._chats = Chats()
        self.private_link: str | None = None
        self.command_suffix = ""

    async def run(self, core: Core) -> None:
        try:
            async with self._transport:
                bot = await self._client.get_me()
                self.private_link, self.command_suffix = bot.link, bot.name
                await publish_menu(self._client, core.menu)
                await core.connected(NAME, _greeting(bot))
                await Poller(self._client, bot, self._chats, core).run()
        except TelegramError as error:
            raise self._explained(error) from None

    async def check(self) -> list[Finding]:
        try:
            bot, webhook = await self._client.get_me(), await self._client.get_webhook_info()
        except TelegramError as error:
            return [failed(str(self._explained(error)))]
        return list(findings(bot, webhook, "<REMEMBOT_TELEGRAM_API_URL>" if self._own_server else PUBLIC_SERVER))

    async def say(self, origin: Origin, reply: Reply) -> None:
        ping = Ping.of(origin) if reply.pings and origin.room else None
        await Post(self._api, Address.of(origin), ping).publish(reply)

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        address = Address.of(Origin(account=origin.account, message=origin.message))
        if not address.private:
            raise CannotDeliver(
                Phrase("A message sent in the name of a group or channel has no private chat to answer in.")
            )
        await Post(self._api, address).publish(reply)

    def draft(self, origin: Origin) -> TelegramDraft:
        return TelegramDraft(self._api, Address.of(origin))

    async def download(self, handle: str, into: IO[bytes]) -> None:
        try:
            path = await self._client.file_path(handle)
            fetch = self._transport.copy if self._own_server and Path(path).is_absolute() else self._transport.download
            await fetch(path, into)
        except TelegramError as error:
            if "too big" in error.message.lower():
                raise CannotDownload(TOO_BIG) from None
            raise CannotDownload(Phrase("Telegram did not give me that file. Send it again.")) from None

    async def look_up(self, id_: str, near: Origin) -> Named | None:
        return await directory.look_up(self._client, self._chats, id_, near)

    async def member(self, account: str, room: Room) -> Origin | None:
        return await directory.member(self._client, account, room)

    def _explained(self, error: TelegramError) -> ChannelError:
        server_hint = " Check REMEMBOT_TELEGRAM_API_URL too." if self._own_server else ""
        if isinstance(error, InvalidToken):
            return ChannelError(BAD_TOKEN + server_hint, retry=False)
        if isinstance(error, Conflict):
            return ChannelError(WEBHOOK if "webhook" in error.message.lower() else OTHER_POLLER, retry=True)
        return ChannelError(f"Cannot reach Telegram ({error}). Check the network.{server_hint}", retry=True)


def _greeting(bot: User) -> str:
    greeting = f"Telegram: connected as {bot.name}. Open {bot.link} to talk to it."
    return greeting if bot.can_read_all_group_messages else f"{greeting}\n{PRIVACY_HINT.format(bot=bot.name)}"
