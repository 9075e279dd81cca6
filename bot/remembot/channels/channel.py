"""What an adapter provides, and what it may ask of the core."""

from collections.abc import Awaitable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import IO, Protocol, runtime_checkable

from remembot.channels.events import Event, Origin
from remembot.channels.replies import MenuEntry, Reply
from remembot_memory.records.errors import RemembotError


class ChannelError(RemembotError):
    """The channel stopped. The message names the fix, and holds no token."""

    def __init__(self, message: str, *, retry: bool) -> None:
        super().__init__(message)
        self.retry = retry


class CannotDeliver(RemembotError):
    """The platform will not take this message: direct messages are closed, the room is gone, or it is unreachable."""


class CannotDownload(RemembotError):
    """An attached file cannot be had. The message says what the person can do."""


class Core(Protocol):
    @property
    def menu(self) -> Sequence[MenuEntry]:
        """Every command, the most useful first."""

    async def connected(self, channel: str, greeting: str) -> None:
        """Say that the channel can now send. The operator's console shows `greeting`."""

    def disconnected(self, channel: str, why: str) -> None:
        """Say that the channel is cut off and is trying again by itself. Call `connected` once it is back."""

    async def receive(self, event: Event) -> Awaitable[None]:
        """Return as soon as the event is safely accepted. Await the result to know that it was handled too.

        If this raises, the event was not accepted, and can be given again.
        """


class Draft(Protocol):
    """An answer being written. The core never overlaps these calls."""

    @property
    def interval(self) -> float:
        """The seconds that the core leaves before each call of `show`."""

    async def show(self, text: str) -> None:
        """Show the whole answer so far. After a change of model it may start over. Best effort: never raises."""

    async def finish(self, reply: Reply) -> None:
        """Leave exactly this in the chat, in place of whatever was shown. Raises CannotDeliver."""


class Channel(Protocol):
    """A chat platform. An entry point in the group `remembot.channels` names a function from Settings to one of
    these, or to None when the settings do not turn it on. `extras` has what it may add."""

    @property
    def name(self) -> str:
        """The prefix of this channel's ids."""

    @property
    def local(self) -> bool:
        """Whether only the operator's own machine can reach it. Its users then need no admission or consent."""

    @property
    def whispers(self) -> bool:
        """Whether a whisper to someone in a room is hidden from that room."""

    @property
    def private_link(self) -> str | None:
        """A URL that opens a private chat with the bot."""

    async def run(self, core: Core) -> None:
        """Feed the core until cancelled. Raises ChannelError; the core calls again later if it says `retry`."""

    async def say(self, origin: Origin, reply: Reply) -> None:
        """Speak where `origin` is, for all there to read. Raises CannotDeliver."""

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        """Speak to this account alone, never to its room. Raises CannotDeliver."""

    def draft(self, origin: Origin) -> AbstractAsyncContextManager[Draft]:
        """Show that the bot is typing, and begin an answer where `origin` is."""


@runtime_checkable
class CarriesFiles(Protocol):
    """What a Channel adds if its commands can have files attached."""

    @property
    def largest_file(self) -> int | None:
        """The most bytes that the bot can both send and take back in one file."""

    async def download(self, handle: str, into: IO[bytes]) -> None:
        """Write out the Attachment that has this handle. Raises CannotDownload."""


@runtime_checkable
class Retractable(Protocol):
    """What a Draft adds if its platform lets the bot delete its own messages."""

    async def retract(self) -> None:
        """Take the finished answer out of the chat. Best effort: never raises."""


def redelivers(channel: Channel) -> bool:
    """Whether it gives again an event that was not accepted. If not, the core holds the event until it can be."""
    return getattr(channel, "redelivers", True)


def shard_of(channel: Channel) -> str | None:
    """Such as "0/2", if it is one share of its platform. Each share is served by one process at a time."""
    return getattr(channel, "shard", None)


def seat_of(channel: Channel) -> Origin | None:
    """The only account and place that it can reach, as in a terminal."""
    return getattr(channel, "seat", None)
