"""Send replies through this process's channels, and track whether each channel is up."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import IO

from cachetools import TTLCache

from remembot.channels import Button, CannotDeliver, CannotDownload, Channel, Origin, Reply
from remembot.channels.channel import CarriesFiles, Directory
from remembot.texts.language import _
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock

log = logging.getLogger(__name__)
QUIET_SECONDS = 3600
"""How long a room is spared a second notice of one kind for one person."""
MOST_NOTICES_KEPT = 10_000


class Condition(StrEnum):
    STARTING = "starting"
    UP = "up"
    STANDBY = "standby"
    """Another process serves the channel. This one takes over if that one stops."""
    DOWN = "down"
    """The channel has failed, and is being retried."""
    STOPPED = "stopped"
    """The channel has failed and retrying would not help, as with a refused token."""


@dataclass(frozen=True, slots=True)
class ChannelState:
    condition: Condition
    since: datetime
    why: str = ""
    """A sentence for the operator, which names the fix and holds no token."""
    sends: bool = False
    """Whether the channel can still send. That is so when it is down only because the database takes no messages."""

    @property
    def failing(self) -> bool:
        return self.condition in (Condition.DOWN, Condition.STOPPED)


class ChannelStates:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._states: dict[str, ChannelState] = {}

    def all(self) -> dict[str, ChannelState]:
        return dict(self._states)

    def up(self) -> list[str]:
        return [name for name, state in self._states.items() if state.condition is Condition.UP]

    def away(self, channel: str) -> bool:
        """Whether the channel is known to be unable to send now."""
        state = self._states.get(channel)
        return state is not None and state.condition is not Condition.UP and not state.sends

    def set(self, channel: str, condition: Condition, why: str = "", *, sends: bool = False) -> None:
        """Record a channel's condition. If the condition is unchanged, `since` is kept."""
        before, now = self._states.get(channel), self._clock()
        since = before.since if before and before.condition is condition else now
        self._states[channel] = ChannelState(condition, since, why, sends)
        if before and before.failing and condition is Condition.UP:
            log.warning("%s is back after %d seconds.", channel.title(), (now - before.since).total_seconds())


class PublicReply(Reply):
    """A command's reply that goes to the whole room, because all that it says was asked for or shown there."""

    __slots__ = ()


class HarmlessReply(Reply):
    """A command's private reply that the room may read, if the person cannot be reached in private."""

    __slots__ = ()


class Outbox:
    def __init__(self, clock: Clock) -> None:
        self.channels: dict[str, Channel] = {}
        self._said_aloud: TTLCache[tuple[str, str, str], bool] = TTLCache(
            MOST_NOTICES_KEPT, QUIET_SECONDS, timer=lambda: clock().timestamp()
        )

    def channel(self, origin: Origin) -> Channel:
        if channel := self.channels.get(origin.channel):
            return channel
        raise CannotDeliver(Phrase("{platform} is not connected.", platform=origin.channel.title()))

    def whispers(self, origin: Origin) -> bool:
        return origin.channel in self.channels and self.channels[origin.channel].whispers

    def largest_file(self, origin: Origin) -> int | None:
        channel = self.channel(origin)
        return channel.largest_file if isinstance(channel, CarriesFiles) else None

    async def download(self, origin: Origin, handle: str, into: IO[bytes]) -> None:
        if not isinstance(channel := self.channel(origin), CarriesFiles):
            raise CannotDownload(Phrase("I can't take files here. The operator can run `remembot import` for you."))
        await channel.download(handle, into)

    async def member(self, origin: Origin) -> Origin | None:
        """Return an origin with the roles and rights that its account has now, or None if it cannot read the room.

        Raises CannotDeliver if the platform cannot say. On a channel that cannot be asked, it has none of either.
        """
        if origin.room is None or not isinstance(channel := self.channels.get(origin.channel), Directory):
            return _without_rights(origin)
        found = await channel.member(origin.account, origin.room)
        return found and replace(_with_rights(origin, found), name=found.name or origin.name)

    async def with_rights(self, origin: Origin) -> Origin:
        """Ask whether the sender of a plain message is a moderator, since the message itself need not say."""
        if not origin.admin and isinstance(self.channels.get(origin.channel), Directory):
            with suppress(CannotDeliver):
                return await self.member(origin) or origin
        return origin

    async def as_of_now(self, earlier: Origin, latest: Origin | None = None) -> Origin:
        """Bring the roles and rights of a stored origin up to date. `latest` is that account's current event."""
        if latest and latest.room and earlier.room and latest.room.id == earlier.room.id:
            return _with_rights(earlier, latest)
        try:
            member = await self.member(earlier)
        except CannotDeliver:
            return _without_rights(earlier)
        if member is None:
            raise Refused(Phrase("You are no longer in that room, so I did nothing. You can send the command here."))
        return member

    async def say(self, origin: Origin, reply: Reply) -> bool:
        try:
            await self.channel(origin).say(origin, reply)
        except CannotDeliver as error:
            log.warning("A reply on %s was not delivered. %s", origin.channel, error)
            return False
        return True

    async def whisper(self, origin: Origin, reply: Reply) -> bool:
        """Send a private reply.

        A failure returns False and is not logged, so use it for news that the person can do without.
        """
        try:
            await self.channel(origin).whisper(origin, reply)
        except CannotDeliver:
            return False
        return True

    async def notify(self, origin: Origin, reply: Reply, kind: str = "") -> None:
        """Send a refusal or notice privately. If that fails, the room gets it, but only one of its kind an hour."""
        if origin.room is None:
            await self.say(origin, reply)
        elif origin.anonymous or not await self.whisper(origin, reply):
            await self._say_once(origin, reply, kind or reply.text)

    async def _say_once(self, origin: Origin, reply: Reply, kind: str) -> None:
        if (key := (origin.account, origin.room.id if origin.room else "", kind)) not in self._said_aloud:
            self._said_aloud[key] = True
            await self.say(origin, reply)

    async def answer(self, origin: Origin, reply: Reply) -> None:
        """Send the reply to a command or a tool's receipt: in private, unless it is a PublicReply."""
        if isinstance(reply, HarmlessReply):
            await self.notify(origin, reply)
        elif not (isinstance(reply, PublicReply) and await self.say(origin, reply)):
            await self.answer_privately(origin, reply)

    async def answer_privately(self, origin: Origin, reply: Reply) -> None:
        """Send a private reply. If that fails, the room gets only a link to open a private chat."""
        if await self.whisper(origin, reply):
            return
        if reply.file:
            failed = _("I couldn't send the file; it may be too large. The operator can run `remembot export` for you.")
            if await self.whisper(origin, replace(reply, text=failed, file=None)):
                return
        if origin.room is None:
            log.warning("A private reply on %s was not delivered.", origin.channel)
            return
        link = self.channel(origin).private_link
        text = (
            _("I answer commands in private, and can't reach you there. Open a chat with me, then ask again.")
        ) + f" {link or ''}"
        opening = (Button(_("Open a private chat"), url=link),) if link else ()
        await self._say_once(origin, Reply(text.strip(), opening), "closed direct messages")


def _with_rights(origin: Origin, of: Origin) -> Origin:
    return replace(origin, admin=of.admin, server_admin=of.server_admin, roles=of.roles, category=of.category)


def _without_rights(origin: Origin) -> Origin:
    return replace(origin, admin=False, server_admin=False, roles=())
