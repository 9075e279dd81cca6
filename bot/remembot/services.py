"""The services that actions and the agent use. A memory can be reached only through a view."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Protocol

from cachetools import LRUCache

from remembot.channels import CannotDeliver, Channel, Core, Origin
from remembot.models.messages import Tool
from remembot.models.router import Router
from remembot.settings.providers import Work
from remembot.settings.schema import Settings
from remembot.state.access import Access, AccessLevel, Codes, Decision
from remembot.state.buttons import Buttons
from remembot.state.inbox import Presence
from remembot.state.languages import Languages
from remembot.state.open_questions import Interviews, ReminderQuestions
from remembot.state.outbox import ChannelStates, Outbox
from remembot.state.rate_limit import RateLimit
from remembot.state.relay import Relay
from remembot.state.spending import Spending
from remembot.state.unsaved_turns import UnsavedTurns
from remembot.state.web_keys import WebKeys
from remembot.texts.language import ENGLISH, speaking
from remembot_memory.records.audience import Visit
from remembot_memory.records.jobs import Health
from remembot_memory.records.protocols import Clock
from remembot_memory.records.types import ConversationId, PersonId
from remembot_memory.view import ChatView, Documents, Rooms, WebView

WEB = "web"
SERVERS = "remembot.servers"
"""The entry-point group through which the command line and the web server find the MCP adapter."""
MCP = "mcp"


class WebChannel(Channel, Protocol):
    def serving(self, core: Core) -> AbstractAsyncContextManager[str]:
        """Answers requests for as long as this is entered, and gives the address that links begin with."""


class Website:
    """Starts the web server when its address is first needed."""

    def __init__(self, serving: Callable[[], AbstractAsyncContextManager[str]]) -> None:
        self._serving = serving
        self._address: str | None = None
        self._running = AsyncExitStack()
        self._starting = asyncio.Lock()

    async def address(self) -> str:
        async with self._starting:
            with speaking(ENGLISH):  # Or the server's tasks would keep the language of whoever asked first.
                self._address = self._address or await self._running.enter_async_context(self._serving())
            return self._address

    async def aclose(self) -> None:
        self._address = None
        await self._running.aclose()


class Views(Protocol):
    def __call__(self, origin: Origin, *, aside: bool = False) -> ChatView: ...


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    clock: Clock
    view: Views
    visit: Callable[[Visit], WebView]
    """The memory that the dashboard, a token or an agent reaches."""
    rooms: Rooms
    documents: Documents
    router: Router
    spending: Spending
    tools: Callable[[Work, bool, bool], Sequence[Tool]]
    """The tools that a model is offered in a mode, for someone whose memory may be used or not, in a room or not."""
    outbox: Outbox
    relay: Relay
    languages: Languages
    channel_states: ChannelStates
    presence: Presence
    access: Access
    message_limit: RateLimit
    write_limit: RateLimit
    """Counts the writes that do not arrive through chat."""
    buttons: Buttons
    codes: Codes
    web_keys: WebKeys
    website: Website
    unsaved_turns: UnsavedTurns
    interviews: Interviews
    reminder_questions: ReminderQuestions
    health: Callable[[], Awaitable[Health]]
    learn_without_model: Callable[[Iterable[ConversationId]], Awaitable[None]]
    """Runs these conversations' due learning jobs, if there is no model to wait for."""
    still_in_backups: Callable[[], Awaitable[str]]
    """A sentence for a reply about something just erased, or "" if no backup holds its words."""
    sample: bool = False
    """Everything here is the demo's made-up data."""

    @cached_property
    def memberships_checked(self) -> LRUCache[PersonId, datetime]:
        return LRUCache(10_000)

    async def decision(self, origin: Origin) -> Decision:
        """Whoever uses a local channel, such as the terminal, is an operator."""
        with suppress(CannotDeliver):  # The account's channel is not running in this process.
            if self.outbox.channel(origin).local:
                return Decision(AccessLevel.OPERATOR)
        return await self.access.decision(origin)

    async def access_level(self, origin: Origin) -> AccessLevel:
        return (await self.decision(origin)).level
