"""Send, edit and delete the messages of one reply until they match its pages."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from telegram import LinkPreviewOptions, ReplyParameters
from telegram.error import BadRequest, ChatMigrated, TelegramError

from remembot.channels import CannotDeliver, File, Reply
from remembot_adapters.telegram.address import Address, message_id
from remembot_adapters.telegram.api import Api
from remembot_adapters.telegram.mentions import Ping
from remembot_adapters.telegram.pages import Page, pages_of
from remembot_memory.records.phrase import Phrase

NO_PREVIEW = LinkPreviewOptions(is_disabled=True)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Sent:
    id: int
    page: Page | None
    """What the message shows. None if that is unknown: an earlier reply wrote it, or an edit may not have arrived."""


class Post:
    def __init__(self, api: Api, address: Address, ping: Ping | None = None) -> None:
        self._api = api
        self._client = api.client
        self._address = address
        self._ping = ping
        self._sent: list[_Sent] = []
        self._final: Reply | None = None
        self._on_sent: Callable[[Sequence[str]], Awaitable[None]] | None = None

    @property
    def messages(self) -> list[str]:
        return [message_id(self._address.chat, self._address.thread, sent.id) for sent in self._sent]

    def resume(self, messages: Sequence[str], on_sent: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        self._sent = [_Sent(int(message.rpartition(":")[2]), None) for message in messages]
        self._on_sent = on_sent

    async def preview(self, pages: Sequence[Page]) -> None:
        """Update the messages to these pages, as far as the rate limits allow without waiting."""
        await self._show_pages(pages)

    async def publish(self, reply: Reply) -> None:
        self._final = reply
        if reply.replaces and self._address.pressed and self._address.message:
            self._sent.insert(0, _Sent(self._address.message, None))
        try:
            try:
                await self._deliver(reply)
            except ChatMigrated as move:
                self._address, self._sent = Address(move.new_chat_id), []
                await self._deliver(reply)
        except TelegramError as error:
            raise CannotDeliver(Phrase("Telegram did not take the message: {error}", error=error)) from None

    async def _deliver(self, reply: Reply) -> None:
        try:
            await self._show_pages(pages_of(reply, ping=self._ping))
        except BadRequest as error:
            if not _is_about_a_url(error):
                raise
            await self._show_pages(pages_of(reply, links=False, ping=self._ping))
        if reply.file:
            await self._upload(reply.file)

    async def _show_pages(self, pages: Sequence[Page]) -> None:
        for index, page in enumerate(pages):
            while index < len(self._sent) and not await self._edit(index, page):
                await self._delete(index)
            if index == len(self._sent):
                await self._send(page)
        while len(self._sent) > len(pages):
            await self._delete(len(pages))

    async def _send(self, page: Page) -> None:
        message = await self._call(
            lambda: self._client.send_message(
                self._address.chat,
                page.part.text,
                entities=page.entities,
                reply_markup=page.keyboard,
                link_preview_options=NO_PREVIEW,
                message_thread_id=self._address.thread,
                reply_parameters=self._in_reply_to(),
                disable_notification=self._quiet(),
            )
        )
        self._sent.append(_Sent(message.message_id, page))
        if self._on_sent:
            await self._on_sent(self.messages)

    async def _edit(self, index: int, page: Page) -> bool:
        """Edit a message. Returns False if it is gone or can no longer be changed."""
        sent = self._sent[index]
        if sent.page == page:
            return True

        async def edit() -> None:
            self._sent[index] = replace(sent, page=None)
            await self._client.edit_message_text(
                page.part.text,
                self._address.chat,
                sent.id,
                entities=page.entities,
                reply_markup=page.keyboard,
                link_preview_options=NO_PREVIEW,
            )

        try:
            await self._call(edit)
        except BadRequest as error:
            if _is_about_a_url(error):
                raise
            if "not modified" not in error.message:
                return False
        self._sent[index] = replace(sent, page=page)
        return True

    async def _delete(self, index: int) -> None:
        with suppress(BadRequest):  # Already gone, or too old to delete.
            await self._call(lambda: self._client.delete_message(self._address.chat, self._sent[index].id))
        del self._sent[index]

    async def _upload(self, file: File) -> None:
        await self._call(
            lambda: self._client.send_document(
                self._address.chat,
                file.content,
                filename=file.name,
                message_thread_id=self._address.thread,
                reply_parameters=self._in_reply_to(),
                disable_notification=self._quiet(),
            )
        )

    async def _call(self, call: Callable[[], Awaitable[T]]) -> T:
        make = self._api.call_with_retries if self._final else self._api.preview
        return await make(self._address.chat, call)

    def _in_reply_to(self) -> ReplyParameters | None:
        # A reply notifies the author of the message that it answers, who may not be the person to ping.
        if self._ping or self._sent or self._address.private or not self._address.message:
            return None
        return ReplyParameters(self._address.message, allow_sending_without_reply=True)

    def _quiet(self) -> bool:
        """Whether to send without a sound. A long reply makes only one."""
        return bool(self._sent) or bool(self._final and self._final.quiet)


def _is_about_a_url(error: BadRequest) -> bool:
    return "url" in error.message.lower()
