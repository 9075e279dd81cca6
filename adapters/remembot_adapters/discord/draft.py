"""Stream an answer by editing its messages, or send it whole through an interaction."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

import discord

from remembot.channels import CannotDeliver, Origin, Reply
from remembot_adapters.discord.errors import Code, delivering
from remembot_adapters.discord.ids import core_id, snowflake
from remembot_adapters.discord.outbox import Outbox
from remembot_adapters.discord.pages import Page, paginate
from remembot_adapters.discord.responder import Responder

EDIT_SECONDS = 1.2  # A channel takes about five edits in five seconds.
TYPING_SECONDS = 8  # The indicator lasts for ten.


class StreamedDraft:
    """Shows the typing indicator until there are words, then keeps its messages equal to the text so far."""

    def __init__(self, outbox: Outbox, origin: Origin, *, paced: bool) -> None:
        self.interval = EDIT_SECONDS if paced else 0.0
        self._outbox = outbox
        self._origin = origin
        self._shown: list[tuple[int, Page]] = []
        self._stale: list[int] = []
        self._on_sent: Callable[[Sequence[str]], Awaitable[None]] | None = None

    async def __aenter__(self) -> Self:
        self._typing = asyncio.create_task(self._keep_typing())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._typing.cancel()

    @property
    def messages(self) -> list[str]:
        return [core_id(message_id) for message_id, _ in self._shown]

    def resume(self, messages: Sequence[str], on_sent: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        self._shown = [(snowflake(message), Page()) for message in messages]
        self._on_sent = on_sent

    async def show(self, text: str) -> None:
        if text.strip():
            with suppress(CannotDeliver):
                await self.finish(Reply(text))

    async def finish(self, reply: Reply) -> None:
        self._typing.cancel()
        pages = paginate(reply)
        with delivering():
            for number, page in enumerate(pages):
                if not await self._edit(number, page):
                    await self._post(page)
            self._abandon_from(len(pages))
            await self._delete_stale()

    async def retract(self) -> None:
        self._abandon_from(0)
        with suppress(CannotDeliver), delivering():
            await self._delete_stale()

    async def _keep_typing(self) -> None:
        with suppress(CannotDeliver), delivering():
            place = await self._outbox.place(self._origin)
            while True:
                await place.typing()
                await asyncio.sleep(TYPING_SECONDS)

    async def _edit(self, number: int, page: Page) -> bool:
        """Update an existing message to show the page. Returns False if there is no message that can be edited."""
        if number >= len(self._shown):
            return False
        message_id, current = self._shown[number]
        if current != page:
            try:
                await (await self._message(message_id)).edit(**page.as_edit())
            except discord.HTTPException as error:
                if error.code not in (Code.UNKNOWN_MESSAGE, Code.THREAD_ARCHIVED):
                    raise
                # Posting reopens a thread. The later pages go too, or they would stand before this one.
                self._abandon_from(number)
                return False
            self._shown[number] = message_id, page
        return True

    async def _post(self, page: Page) -> None:
        # Named by the page before it, a page has the same nonce in a process that resumes halfway.
        purpose = f"draft after {self._shown[-1][0]}" if self._shown else "draft"
        message = await self._outbox.post(self._origin, page, purpose=purpose, first=not self._shown)
        # The nonce may have brought back what was written before a crash, which then needs an edit.
        self._shown.append((message.id, page if _shows(message, page) else Page()))
        if self._on_sent:
            await self._on_sent(self.messages)
        if not await self._edit(len(self._shown) - 1, page):
            await self._post(page)

    async def _message(self, message_id: int) -> discord.PartialMessage:
        return (await self._outbox.place(self._origin)).get_partial_message(message_id)

    def _abandon_from(self, number: int) -> None:
        self._stale += [message_id for message_id, _ in self._shown[number:]]
        del self._shown[number:]

    async def _delete_stale(self) -> None:
        while self._stale:
            with suppress(discord.NotFound):
                await (await self._message(self._stale[-1])).delete()
            self._stale.pop()


class InteractionDraft:
    """An answer through an interaction, which works where the bot may not post. Discord shows "thinking…" meanwhile."""

    interval = EDIT_SECONDS

    def __init__(self, outbox: Outbox, origin: Origin, responder: Responder) -> None:
        self.messages: list[str] = []
        self._outbox = outbox
        self._origin = origin
        self._responder = responder

    async def show(self, text: str) -> None:
        """Show nothing: only the finished answer is sent."""

    async def finish(self, reply: Reply) -> None:
        responder, in_room = self._responder, self._origin.room is not None
        pages = paginate(replace(reply, text=responder.heading + reply.text) if in_room else reply)
        earlier = len(responder.sent)
        left = await responder.answer(pages, private=not in_room, replaces=False)
        self.messages = responder.sent[earlier:]
        with delivering():
            self.messages += [core_id(message.id) for message in await self._outbox.post_all(self._origin, left)]


def _shows(message: discord.Message, page: Page) -> bool:
    found = message.content, bool(message.components), bool(message.attachments)
    return found == (page.text, bool(page.buttons), bool(page.file))
