"""The protocols that an adapter implements, and the one through which it calls the bot."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import IO, Protocol, runtime_checkable

from remembot.channels.events import Event, Named, Origin, Quote
from remembot.channels.replies import MenuEntry, Reply
from remembot_memory.records.errors import RemembotError
from remembot_memory.records.types import Room


class ChannelError(RemembotError):
    """The channel stopped. The message names the fix, and holds no token."""

    def __init__(self, message: str, *, retry: bool) -> None:
        super().__init__(message)
        self.retry = retry


class CannotDeliver(RemembotError):
    """The platform will not take this message: direct messages are closed, the room is gone, or it is unreachable."""


class CannotDownload(RemembotError):
    """An attached file cannot be downloaded. The message says what the person can do."""


class Core(Protocol):
    """The bot, as a channel sees it."""

    @property
    def menu(self) -> Sequence[MenuEntry]:
        """Every command, the most useful first."""

    async def connected(self, channel: str, greeting: str) -> None:
        """Report that the channel can now send. The operator's console shows `greeting`."""

    def disconnected(self, channel: str, why: str) -> None:
        """Report that the channel is offline and is reconnecting by itself. Call `connected` once it is back."""

    async def last_private(self, channel: str) -> Mapping[str, str]:
        """Return the id of the last private message accepted from each account, to fetch what came after it.

        Only a channel with `redelivers = False` has them. An erased account is left out. Raises StorageError.
        """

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
        """Replace whatever was shown with this reply. Raises CannotDeliver."""


class Channel(Protocol):
    """A chat platform.

    An entry point in the group `remembot.channels` names a function that takes Settings and returns a Channel, or None
    when the settings do not turn it on. The rest of this module has the optional protocols and attributes.
    """

    @property
    def name(self) -> str:
        """The prefix of this channel's ids."""

    @property
    def local(self) -> bool:
        """Whether only the operator's own machine can reach the channel.

        Its users then need no admission or consent.
        """

    @property
    def whispers(self) -> bool:
        """Whether a whisper to someone in a room is hidden from that room."""

    @property
    def private_link(self) -> str | None:
        """A URL that opens a private chat with the bot."""

    async def run(self, core: Core) -> None:
        """Pass events to the core until cancelled.

        Raises ChannelError; with `retry`, the core calls `run` again later.
        """

    async def say(self, origin: Origin, reply: Reply) -> None:
        """Send a reply to the place that `origin` names, for everyone there to read. Raises CannotDeliver."""

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        """Send a reply that only this account can read. Raises CannotDeliver."""

    def draft(self, origin: Origin) -> AbstractAsyncContextManager[Draft]:
        """Show that the bot is typing, and begin an answer where `origin` is."""


@runtime_checkable
class CarriesFiles(Protocol):
    """Optional for a Channel: files can be attached to its messages and commands."""

    @property
    def largest_file(self) -> int | None:
        """The size in bytes of the largest file that the bot can both send and download."""

    async def download(self, handle: str, into: IO[bytes]) -> None:
        """Write out the Attachment that has this handle. Raises CannotDownload."""


@runtime_checkable
class Directory(Protocol):
    """Optional for a Channel: it can ask its platform about people and places.

    Both calls raise CannotDeliver if the platform cannot say.
    """

    async def look_up(self, id_: str, near: Origin) -> Named | None:
        """Return what an id names, or None if it names nothing that the bot can see. `near` is who asks, and where."""

    async def member(self, account: str, room: Room) -> Origin | None:
        """Return the origin, `admin` included, that a command would have there. None if the account cannot read it."""


@runtime_checkable
class ReadsHistory(Protocol):
    """Optional for a Channel: it can fetch messages that were not addressed to the bot."""

    @property
    def reads_history(self) -> bool:
        """Whether the operator has turned that on."""

    async def history(self, origin: Origin, most: int) -> Sequence[Quote]:
        """Return a thread's opening post and the `most` messages before this one, oldest first. Never raises."""


@runtime_checkable
class Retractable(Protocol):
    """Optional for a Draft: the platform lets the bot delete its own messages."""

    async def retract(self) -> None:
        """Take the finished answer out of the chat. Best effort: never raises."""


@runtime_checkable
class Resumable(Protocol):
    """Optional for a Draft that has `messages`: it can carry on with those of a process that died."""

    def resume(self, messages: Sequence[str], on_sent: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        """Take these messages as the answer's first pages, and await `on_sent(messages)` after each new one."""


@runtime_checkable
class FindsReplies(Protocol):
    """Optional for a Channel: it can read back what the bot has posted."""

    async def find(self, origin: Origin, reply: Reply) -> Sequence[str]:
        """Return the messages that show this reply, if an earlier process posted it there last. Never raises."""


def messages_of(draft: Draft) -> Sequence[str]:
    """Return the ids of the messages that hold a finished answer, if the draft has them as `messages`."""
    return getattr(draft, "messages", ())


def typed_in_a_room(channel: Channel, command: str) -> str:
    """Return a command as it must be typed in a room to be sure to arrive: `/allow@the_bot` on Telegram."""
    return f"/{command}{getattr(channel, 'command_suffix', '')}"


def redelivers(channel: Channel) -> bool:
    """Whether the channel sends an event again if it was not accepted. If not, the core holds the event and retries."""
    return getattr(channel, "redelivers", True)


def shard_of(channel: Channel) -> str | None:
    """Return the channel's share of its platform, such as "0/2". One process at a time serves each share."""
    return getattr(channel, "shard", None)


def only_origin_of(channel: Channel) -> Origin | None:
    """Return the only account and place that the channel can reach, if it has just one, as a terminal does."""
    return getattr(channel, "seat", None)
