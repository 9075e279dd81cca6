"""People, and who may hear which record. Every read of a record passes through `may_hear`."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import Protocol

from remembot_memory.records.types import Audience, PersonId, ProjectId, Reach, Room
from remembot_memory.records.zones import zone_named

NOBODY = PersonId(0)
"""Stands for an account that has stored nothing yet, so that reading never creates a person."""
PRIVATE = ""
"""The key of a person's private place, which all their accounts share."""
TERMINAL = "terminal"


class Consent(StrEnum):
    UNASKED = "unasked"
    ASKED = "asked"
    ON = "on"
    JUST_CHAT = "just_chat"
    """Nothing is kept but what they save on purpose, and that is recalled."""
    OFF = "off"
    """Nothing is kept, recalled or learned."""

    @property
    def refused(self) -> bool:
        return self in (Consent.JUST_CHAT, Consent.OFF)


@dataclass(frozen=True, slots=True)
class Person:
    id: PersonId = NOBODY
    consent: Consent = Consent.UNASKED
    zone: str | None = None
    retention_days: int | None = None
    notices: bool = True
    mode: str | None = None

    @property
    def tzinfo(self) -> tzinfo:
        return zone_named(self.zone) if self.zone else UTC


@dataclass(frozen=True, slots=True, kw_only=True)
class Viewer:
    """One person in one place, as the database had them a moment ago."""

    person: Person
    room: Room | None = None
    aside: bool = False
    """They stand in the room, but what is read is shown to them alone."""
    admin: bool = False
    project: ProjectId | None = None
    fresh_since: datetime | None = None
    off_record_until: datetime | None = None
    version: int = 0
    epoch: int = 0

    @property
    def id(self) -> PersonId:
        return self.person.id

    @property
    def place(self) -> str:
        return self.room.id if self.room else PRIVATE

    @property
    def alone(self) -> bool:
        return self.room is None or self.aside

    def audience(self, reach: Reach = Reach.PLACE) -> Audience:
        """Of whatever they say here."""
        return Audience(self.room.id, self.room.space, reach) if self.room else Audience(reach=reach)


class HasAudience(Protocol):
    @property
    def owner(self) -> PersonId: ...
    @property
    def audience(self) -> Audience: ...
    @property
    def project(self) -> ProjectId | None: ...


def may_hear(viewer: Viewer, record: HasAudience) -> bool:
    if record.audience.reach is Reach.NOTE and _note_reaches(record.audience, viewer.room):
        return True
    if record.owner != viewer.id or record.project not in (None, viewer.project):
        return False
    return viewer.alone or record.audience.reach is Reach.SHARED or _said_around(record.audience, viewer.room)


def may_see_evidence(viewer: Viewer, record: HasAudience) -> bool:
    """Sharing a fact, or saving it for a room, passes on its text and never the words behind it."""
    return record.owner == viewer.id and (viewer.alone or _said_around(record.audience, viewer.room))


def may_forget(viewer: Viewer, record: HasAudience) -> bool:
    """Someone who alone sees the preview reaches all their projects."""
    if record.owner == viewer.id:
        return viewer.alone or may_hear(viewer, record)
    return viewer.admin and may_hear(viewer, record)


def aloud(viewer: Viewer) -> Viewer:
    return replace(viewer, aside=False)


def _said_around(audience: Audience, room: Room | None) -> bool:
    if room is None or audience.room is None:
        return False
    return audience.room == room.id or (audience.space is not None and audience.space == room.space)


def _note_reaches(audience: Audience, room: Room | None) -> bool:
    return room is not None and (_said_around(audience, room) or audience.room == room.parent)


def channel_of(account: str) -> str:
    return account.partition(":")[0]
