"""A room's or server's settings, its notes, and who is still in it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from enum import StrEnum

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.channels import CannotDeliver, Origin
from remembot.channels.channel import Directory
from remembot.services import Services
from remembot.state.access import AccessLevel
from remembot_memory.records.audience import TERMINAL, channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period
from remembot_memory.records.types import Fact, PersonId, Room, RoomSettings
from remembot_memory.text.intake import admit
from remembot_memory.view import LONGEST_INSTRUCTIONS, ChatView, News

COST_MONEY = ("model", "deep")
BETWEEN_CHECKS = timedelta(hours=1)
LONGEST_WAIT_SECONDS = 3


class Extent(StrEnum):
    """How much a setting or a document is for."""

    ROOM = "room"
    CHANNEL = "channel"
    """In a thread or a topic, the channel or group that it is in."""
    SERVER = "server"

    def place(self, room: Room) -> str:
        return {Extent.ROOM: room.id, Extent.CHANNEL: room.home, Extent.SERVER: room.server or room.home}[self]


def check_moderates(caller: Caller, place: str) -> None:
    """A thread's moderators are those of its channel. A channel's need not be its server's."""
    if place == _here(caller).server and not (caller.origin.server_admin or caller.standing is AccessLevel.OPERATOR):
        raise NotAllowed(
            Phrase("Only the operator, or someone who may manage messages in the whole server, can do that for it.")
        )


@action()
async def room_settings(caller: Caller) -> RoomSettings:
    """The settings in force where the caller is. In private there are none."""
    return await caller.services.rooms.settings(caller.origin.room) if caller.origin.room else RoomSettings()


@action()
async def check_may_address_the_room(caller: Caller) -> None:
    """Refuse a caller who may not write this room's notes, or set reminders for its other members."""
    room = caller.origin.room
    if room and not caller.moderates and not (await room_settings(caller)).lets_members_write(room):
        raise NotAllowed(
            Phrase("Only moderators can do that for this room. They can change that with /team on or /room.")
        )


@action(Who.MODERATOR, writes=True, safe_to_repeat=True)
async def set_team(caller: Caller, on: bool) -> None:
    room = _here(caller)
    await caller.services.rooms.configure(room.id, team=on)
    if on:  # Otherwise earlier words would be stored as the team's when their author agrees.
        caller.services.unsaved_turns.drop(lambda each: bool(each.origin.room and room.id in each.origin.room.places))


@action(Who.MODERATOR, writes=True, safe_to_repeat=True)
async def configure_room(caller: Caller, name: str, value: str | bool | None, extent: Extent = Extent.ROOM) -> None:
    """Change one of `RoomSettings`. With None, the place takes the value of what it is part of."""
    if name in COST_MONEY and caller.standing is not AccessLevel.OPERATOR:
        raise NotAllowed(Phrase("Only the operator can choose that, because it changes what the bot costs."))
    check_moderates(caller, place := extent.place(_here(caller)))
    if isinstance(value, str):
        value = admit(value, what=name, longest=LONGEST_INSTRUCTIONS)
        value = caller.services.router.check_choice(value) if name == "model" else value
    await caller.services.rooms.configure(place, **{name: value})


@action(Who.MODERATOR, writes=True, safe_to_repeat=True)
async def pin_note(caller: Caller, id_: int, *, pinned: bool = True) -> Fact:
    return await caller.view.notes.pin(id_, pinned=pinned)


@action()
async def catch_up(caller: Caller, period: Period | None = None) -> tuple[Period, list[News]]:
    """What happened in this room in a period, by default since the caller last spoke here."""
    _here(caller)
    period = period or await caller.aloud.notes.absence()
    return period, await caller.aloud.notes.news(period)


@action(Who.ANYONE_KNOWN, private_only=True)
async def notes_of_my_rooms(caller: Caller) -> dict[Room, list[Fact]]:
    """Everyone's notes, for each room that its platform says the caller can read now, and where they are let in."""
    services, found = caller.services, {}
    accounts = await caller.view.profile.accounts()
    for room in await services.rooms.note_rooms(caller.viewer.id):
        origin, _ = await _presence(services, accounts, room)
        if origin and (await services.access_level(origin)).admitted:
            found[room] = [note for note in await services.view(origin).notes.listed() if note.audience.room == room.id]
    return {room: notes for room, notes in found.items() if notes}


async def check_memberships(services: Services, view: ChatView, person: PersonId) -> None:
    """Ask the platforms, now and then, whether a person is still in the rooms where they wrote notes."""
    now = services.clock()
    if (last := services.memberships_checked.get(person)) and last <= now < last + BETWEEN_CHECKS:
        return
    services.memberships_checked[person] = now
    if not (homes := {room.home: room for room in await services.rooms.note_rooms(person)}):
        return
    accounts, left = await view.profile.accounts(), (await view.viewer()).left_rooms

    async def check(room: Room) -> None:
        origin, is_known = await _presence(services, accounts, replace(room, id=room.home, parent=None))
        if is_known and (origin is None) != (room.id in left):
            await services.rooms.set_gone(accounts[0], room.home, gone=origin is None)

    await asyncio.gather(*map(check, homes.values()))


async def _presence(services: Services, accounts: Sequence[str], room: Room) -> tuple[Origin | None, bool]:
    """The person's origin in a room if they can read it, and whether the platform could say."""
    channel = services.outbox.channels.get(channel_of(room.id))
    theirs = [account for account in accounts if channel_of(account) == channel_of(room.id)]
    if channel_of(room.id) == TERMINAL and theirs:
        return Origin(account=theirs[0], room=room), True
    if not isinstance(channel, Directory):
        return None, False
    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            origins = [await channel.member(account, room) for account in theirs]
    except (CannotDeliver, TimeoutError):
        return None, False
    return next(filter(None, origins), None), True


def _here(caller: Caller) -> Room:
    if caller.origin.room is None:
        raise Refused(Phrase("That is about a room, so send it there."))
    return caller.origin.room
