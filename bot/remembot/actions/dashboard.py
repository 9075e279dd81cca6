"""What only the dashboard and the HTTP API need: keys, browser sessions, and the overview of one's account."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.actions.reminders import move_reminder
from remembot.actions.rooms import check_memberships
from remembot.channels import Origin
from remembot.services import WEB, Services
from remembot.state.access import AccessLevel
from remembot.state.web_keys import Key, KeyKind
from remembot.times import describe
from remembot.times.resolve import TOO_FAR
from remembot_memory.records.errors import NotFound, Refused, StorageError
from remembot_memory.records.jobs import Health
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import FURTHEST, Schedule, instant
from remembot_memory.records.types import Reminder
from remembot_memory.view import Project


@dataclass(frozen=True, slots=True)
class Overview:
    name: str
    accounts: list[str]
    counts: dict[str, int]
    projects: Sequence[Project]
    health: Health | None
    """Only for an operator."""


async def find_key(services: Services, kind: KeyKind, secret: str) -> Key | None:
    """The valid key with this secret. This is no action, because there is no caller until the key is known."""
    return await services.web_keys.find(kind, secret)


async def notice_left_rooms(services: Services, key: Key) -> None:
    """Find out which rooms the key's owner has left, as a private message does. This comes before the caller."""
    with suppress(StorageError):  # Memory can still be read when the disk is full.
        await check_memberships(services, services.visit(key.opens(None)), key.owner)


async def start_session(services: Services, link: str, earlier_session: str) -> tuple[str, str] | None:
    """Use up a sign-in link, and return the account and its new session's secret. This too comes before any caller."""
    keys = services.web_keys
    if (redeemed := await keys.redeem(link)) is None:
        return None
    # The browser's open tabs learn of the new sign-in when their session ends.
    if earlier := await keys.find(KeyKind.SESSION, earlier_session):
        await keys.revoke(earlier.owner, KeyKind.SESSION, earlier.id)
    return redeemed


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def end_session(caller: Caller, key_id: int) -> None:
    await caller.services.web_keys.revoke(caller.viewer.id, KeyKind.SESSION, key_id)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def chat_origin(caller: Caller) -> Origin:
    """The origin for one message over HTTP. Chat can do all that the person can, so a limited token is refused."""
    return replace(caller.origin, message=f"{WEB}:{uuid.uuid4().hex}")


@action(Who.ANYONE_KNOWN)
async def check_may_manage_data(caller: Caller) -> None:
    """Refuse a limited token, which may not even export or preview: an export holds more than it can read."""
    if caller.viewer.read_only:
        raise NotAllowed("A read-only token cannot do that. Use the dashboard, or a token from a plain /token.")


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def move_reminder_to(caller: Caller, id_: int, at: datetime) -> Reminder:
    """Move a reminder to a moment that is still ahead. One with no offset is in the person's time zone."""
    now = caller.services.clock()
    if at.year > (now + FURTHEST).year:  # Checked first, because converting a date near the year 9999 overflows.
        raise Refused(TOO_FAR)
    if at.year < now.year - 1 or (at := at if at.tzinfo else instant(at, caller.viewer.person.zone or "UTC")) <= now:
        raise Refused(Phrase("That time has passed. Choose one that is still ahead."))
    return await move_reminder(caller, id_, at)


def schedule_in_words(caller: Caller, reminder: Reminder) -> str:
    """When a reminder is due, as /remind says it."""
    schedule = Schedule(reminder.due_at, reminder.repeat)
    return describe.schedule(schedule, caller.services.clock(), caller.viewer.person.zone)


@action(Who.ANYONE_KNOWN, private_only=True)
async def account_overview(caller: Caller) -> Overview:
    services, view = caller.services, caller.web_view
    return Overview(
        name=await view.browsing.name(),
        accounts=await view.profile.accounts(),
        counts=await view.browsing.counts(),
        # Only chat's view knows which project the person is in.
        projects=await services.view(Origin(account=caller.origin.account)).projects.listed(),
        health=await services.health() if caller.standing is AccessLevel.OPERATOR else None,
    )


@action(Who.ANYONE_KNOWN)
async def memory_version(caller: Caller, kind: KeyKind, secret: str) -> int | None:
    """A number that changes whenever the caller's memory does, or None once this key has stopped working."""
    if await find_key(caller.services, kind, secret):
        with suppress(NotFound):
            return (await caller.view.viewer()).version
    return None
