"""Stream an answer: as a live draft in a private chat, and by editing a message in a group."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Self

from telegram.constants import ChatAction
from telegram.error import BadRequest, InvalidToken, TelegramError

from remembot.channels import Reply
from remembot.channels.tasks import Tasks
from remembot_adapters.telegram.address import Address
from remembot_adapters.telegram.api import OPTIONAL_CALL_SECONDS, Api, NoSpareTurn
from remembot_adapters.telegram.pages import Page, pages_of
from remembot_adapters.telegram.post import Post

log = logging.getLogger(__name__)

PRIVATE_INTERVAL = 1.0
GROUP_INTERVAL = 3.0
TYPING_SECONDS = 4.0
"""Telegram shows the typing indicator for five seconds."""
STOP_BUTTON = {"can_stop": True}
"""From Bot API 10.3. Some apps let nothing be sent during a draft, not even /stop."""


class TelegramDraft:
    def __init__(self, api: Api, address: Address) -> None:
        self._api = api
        self._address = address
        self._post = Post(api, address)
        self._id = random.randrange(1, 2**31)
        self._live = address.private and api.has_drafts
        self._drafted: Page | None = None
        self._finished = asyncio.Event()
        self._under_way = Tasks()

    async def __aenter__(self) -> Self:
        self._under_way.start(self._keep_typing())
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._under_way.stop()

    @property
    def interval(self) -> float:
        if not self._api.pacer.enabled:
            return 0.0
        return PRIVATE_INTERVAL if self._address.private else GROUP_INTERVAL

    @property
    def messages(self) -> list[str]:
        return self._post.messages

    def resume(self, messages: Sequence[str], on_sent: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        self._post.resume(messages, on_sent)

    async def show(self, text: str) -> None:
        # Shielded, because a message whose sending was cut short would stay in the chat beside the final one.
        await asyncio.shield(self._under_way.start(self._preview(text)))

    async def finish(self, reply: Reply) -> None:
        self._finished.set()
        # An indicator that arrived after the answer would linger under it.
        await self._under_way.finish()
        await self._post.publish(reply)

    async def retract(self) -> None:
        with suppress(NoSpareTurn, TelegramError):
            await self._post.preview([])

    async def _preview(self, text: str) -> None:
        try:
            pages = pages_of(Reply(text))
            if pages and self._live:
                await self._send_draft(pages[-1])
            if pages and not self._live:
                await self._post.preview(pages)
        except (NoSpareTurn, TelegramError) as error:
            log.debug("Skipped a preview: %r", error)
        except Exception:
            log.exception("Could not preview an answer")

    async def _send_draft(self, page: Page) -> None:
        if page == self._drafted:
            return
        chat, thread = self._address.chat, self._address.thread
        try:
            await self._api.preview(
                chat,
                lambda: self._api.client.send_message_draft(
                    chat,
                    self._id,
                    page.part.text,
                    thread,
                    entities=page.entities,
                    read_timeout=OPTIONAL_CALL_SECONDS,
                    api_kwargs=STOP_BUTTON,
                ),
            )
            self._drafted = page
        except InvalidToken:  # The library's name for any 404, here an unknown method.
            self._live = self._api.has_drafts = False
        except BadRequest:
            self._live = False

    async def _keep_typing(self) -> None:
        while not self._finished.is_set():
            if not self._api.pacer.held(self._address.chat):
                with suppress(TelegramError):
                    await self._api.attempt(self._address.chat, self._send_typing)
            with suppress(TimeoutError):
                async with asyncio.timeout(TYPING_SECONDS):
                    await self._finished.wait()

    async def _send_typing(self) -> None:
        await self._api.client.send_chat_action(
            self._address.chat, ChatAction.TYPING, self._address.thread, read_timeout=OPTIONAL_CALL_SECONDS
        )
