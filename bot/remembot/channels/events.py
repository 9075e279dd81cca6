"""The events that an adapter passes to the bot.

Every id starts with its channel's name: `telegram:7`, `discord:200`. Events are plain data, because the inbox stores
them and may hand them back after a restart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from remembot_memory.records.types import Room


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    """Who spoke, and where. An account alone is enough to whisper to."""

    account: str
    name: str = ""
    """The display name: a label that its owner can set to anything."""
    room: Room | None = None
    """None only when nobody but this person and the bot can read the place."""
    message: str = ""
    """The message, interaction or button press. Unique on the platform, and the same when delivered twice."""
    link: str | None = None
    """A URL that opens the message."""
    admin: bool = False
    """Whether the person moderates this room. Only commands and presses need to set it."""
    server_admin: bool = False
    """Whether the person moderates the whole server, and not only some of its rooms."""
    anonymous: bool = False
    """Whether the message was sent in the name of a group or channel, so that `account` is not one person."""
    via: str | None = None
    """The channel that carried the event, when that is not the account's own channel."""
    roles: tuple[str, ...] = ()
    """The ids of the person's roles in this server."""
    category: str | None = None
    """The id of the group of rooms that this room is in."""
    language: str = field(default="", compare=False)
    """The language of the person's app, as an IETF tag such as `es-419`. Empty if this event does not say."""

    @property
    def channel(self) -> str:
        return self.via or self.account.partition(":")[0]


@dataclass(frozen=True, slots=True)
class Named:
    """Something on a platform, with the name that people know it by."""

    id: str
    name: str
    kind: Literal["person", "role", "room", "category", "server"] = "person"


@dataclass(frozen=True, slots=True)
class Quote:
    """Words that the sender replied to or forwarded, which are not their own."""

    text: str
    author: str = ""
    by: Literal["sender", "bot", "other"] = "other"
    """Who wrote it. A forward counts as someone else's, whoever forwarded it."""
    account: str = field(default="", compare=False)
    """The account that sent the message which was replied to, if that is a person in this place."""


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: Literal["voice", "audio", "photo", "file", "video", "sticker", "other"]
    """`voice` is the sender speaking. A voice note that they forwarded or replied to is `audio`."""
    name: str = ""
    handle: str = field(default="", compare=False)
    """What the channel needs to download the file. The inbox stores it, so it must be useless to anyone else."""
    size: int = field(default=0, compare=False)
    """In bytes, or 0 if the platform does not say."""
    seconds: float = field(default=0, compare=False)
    quoted: bool = field(default=False, compare=False)
    """Whether the file belongs to the message that was replied to."""
    why: str = ""
    """For the kind `other`: a sentence that tells the person why it cannot be read, and what to do instead."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """Words addressed to the bot, without the mention or `/ask` that addressed them."""

    origin: Origin
    text: str
    at: datetime
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    mentions: tuple[Named, ...] = ()
    """Whom and what the text mentions, apart from the bot. In the text, each is "@" or "#" and its name."""
    topic: str = ""
    """The topic of the room or, in a thread, of its parent."""
    parent_title: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    """A slash command, known or not. Never one that was forwarded, or made by editing a message."""

    origin: Origin
    name: str
    text: str = ""
    """Everything after the name; where options are native, the first of them."""
    options: Mapping[str, str] = field(default_factory=dict)
    """The other native options. The core finds typed ones (`kind:plan`) in `text`."""
    attachments: tuple[Attachment, ...] = ()
    quote: Quote | None = None
    """The message that the command replies to. Its text is empty if it has none that the bot can read."""
    mentions: tuple[Named, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Press:
    """A button was pressed. `data` is whatever arrived, and may be forged."""

    origin: Origin
    data: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RememberThis:
    """Someone chose "Remember this" on a message, which need not be their own."""

    origin: Origin
    author: str
    message: str
    text: str
    link: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Edited:
    """`origin.message` now reads `text`. The core ignores messages that it never stored."""

    origin: Origin
    text: str


@dataclass(frozen=True, slots=True)
class Deleted:
    messages: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RoomsChanged:
    """The current state of these rooms. Sent when permissions change, and on connecting in case changes were missed."""

    rooms: tuple[Room, ...]


@dataclass(frozen=True, slots=True)
class RoomMoved:
    """A room has a new id, as when a Telegram group becomes a supergroup."""

    old: str
    new: str


@dataclass(frozen=True, slots=True)
class RoomLeft:
    """The bot was removed from this room or server, or it was deleted."""

    id: str


@dataclass(frozen=True, slots=True)
class MemberLeft:
    """This account has left, or was removed from, this room or server."""

    account: str
    id: str


Event = Message | Command | Press | RememberThis | Edited | Deleted | RoomsChanged | RoomMoved | RoomLeft | MemberLeft
