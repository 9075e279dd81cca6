"""A person's settings: time zone, language, how long messages are kept, notices and mode."""

import asyncio
from dataclasses import dataclass

from remembot.actions.action import Caller, Who, action
from remembot.settings.providers import Work
from remembot.times.places import zone_of
from remembot_memory.records.audience import Person, Viewer
from remembot_memory.records.errors import Outdated


@dataclass(frozen=True, slots=True)
class PersonalSettings:
    viewer: Viewer
    retention_days: int
    kept_longer: int
    """How many messages are past the retention, because the operator lowered it and has not confirmed deleting them."""
    accounts: list[str]
    """Empty where other people can read the answer."""


@dataclass(frozen=True, slots=True)
class RetentionPreview:
    """A shorter retention that waits for confirmation, and how many messages it would delete now."""

    days: int
    deleting: int


@action(Who.ANYONE_KNOWN)
async def get_settings(caller: Caller) -> PersonalSettings:
    """Read the settings again, so that a change made earlier in the same request shows."""
    viewer, profile = await caller.view.viewer(), caller.view.profile
    days = caller.services.settings.policy.retention(viewer.person.retention_days)
    if not viewer.alone:
        return PersonalSettings(viewer, days, kept_longer=0, accounts=[])
    return PersonalSettings(viewer, days, await profile.preview_retention(days) or 0, await profile.accounts())


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def set_time_zone(caller: Caller, place: str) -> Person:
    """Set the time zone from a city, a zone's name or an offset such as UTC+2."""
    return await caller.view.profile.set_zone(await asyncio.to_thread(zone_of, place))


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def set_notices(caller: Caller, on: bool) -> Person:
    return await caller.view.profile.set_notices(on)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def set_language(caller: Caller, language: str | None) -> Person:
    """Choose a language. With None, the bot follows the person's app again."""
    return await caller.view.profile.set_language(language)


@action(writes=True, safe_to_repeat=True)
async def set_mode(caller: Caller, mode: Work) -> Person:
    return await caller.view.profile.set_mode(mode.value)


@action(Who.ANYONE_KNOWN, writes=True)
async def set_retention(caller: Caller, days: int) -> RetentionPreview | None:
    """Set how long messages are kept. If stored messages would go sooner, change nothing and return a preview."""
    if (deleting := await caller.view.profile.preview_retention(days)) is not None:
        return RetentionPreview(days, deleting)
    await caller.view.profile.set_retention(days)
    return None


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def shorten_retention(caller: Caller, shown: RetentionPreview) -> RetentionPreview | None:
    """Do what the preview showed. If the number of messages has changed, change nothing and return a new preview."""
    try:
        await caller.view.profile.set_retention(shown.days, deleting=shown.deleting)
    except Outdated:
        return RetentionPreview(shown.days, await caller.view.profile.preview_retention(shown.days) or 0)
    return None
