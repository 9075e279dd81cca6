"""People, and the rules for who may hear, inspect or forget a record. Every read passes through `may_hear`."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import Protocol

from remembot_memory.records.types import Audience, PersonId, ProjectId, Reach, Record, RecordId, Room
from remembot_memory.records.zones import zone_named

NOBODY = PersonId(0)
"""The id of an account that has stored nothing yet. Reading never has to create a person."""
PRIVATE = ""
"""The key of a person's private place, which all their accounts share."""
TERMINAL = "terminal"


class Consent(StrEnum):
    """Whether a person has agreed to be remembered."""

    UNASKED = "unasked"
    ASKED = "asked"
    ON = "on"
    JUST_CHAT = "just_chat"
    """Only what the person saves on purpose is kept and recalled."""
    OFF = "off"
    """Nothing is kept, recalled or learned."""

    @property
    def refused(self) -> bool:
        return self in (Consent.JUST_CHAT, Consent.OFF)


@dataclass(frozen=True, slots=True)
class Person:
    """One human and their settings. A person may have several accounts."""

    id: PersonId = NOBODY
    consent: Consent = Consent.UNASKED
    zone: str | None = None
    retention_days: int | None = None
    notices: bool = True
    mode: str | None = None
    language: str | None = None
    """The language that they chose to be spoken to in."""
    app_language: str | None = None
    """The language that their app reported last."""

    @property
    def tzinfo(self) -> tzinfo:
        return zone_named(self.zone) if self.zone else UTC


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    """What the dashboard, a script or an agent may do with an account's memory."""

    account: str
    person: PersonId | None = None
    """If set, the visit fails once the account is no longer this person's."""
    project: int | str | None = None
    """A project's id or name."""
    creates_project: bool = False
    """Whether a project of that name need not exist yet. The first thing that is saved creates it."""
    held: bool = False
    read_only: bool = False
    agent: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Viewer:
    """One person in one place, as just read from the database."""

    person: Person
    room: Room | None = None
    aside: bool = False
    """True when the person is in a room, but the output is shown only to them."""
    admin: bool = False
    project: ProjectId | None = None
    fresh_since: datetime | None = None
    """When the person last started a new conversation here on purpose."""
    off_record_until: datetime | None = None
    left_rooms: frozenset[str] = frozenset()
    """The rooms that the person is known to have left."""
    version: int = 0
    """Counts changes to the person's records, so that a cached index knows when to update."""
    epoch: int = 0
    """Counts the changes after which a cached index must be built again."""
    agent: str | None = None
    """The name of the program that acts for the person. None if they act themselves."""
    read_only: bool = False
    held: bool = False
    """Whether the viewer is held to `project`, and hears only that and what the person has shared."""
    withheld: frozenset[RecordId] = frozenset()
    """For a held viewer, the project's records that may repeat something from outside it."""

    @property
    def id(self) -> PersonId:
        return self.person.id

    @property
    def place(self) -> str:
        return self.room.id if self.room else PRIVATE

    @property
    def alone(self) -> bool:
        """Whether nobody else will see the output."""
        return (self.room is None or self.aside) and not self.held

    def audience(self, reach: Reach = Reach.PLACE) -> Audience:
        """The audience of whatever the person says in this place."""
        return Audience(self.room.id, self.room.space, reach) if self.room else Audience(reach=reach)


class HasAudience(Protocol):
    @property
    def owner(self) -> PersonId: ...
    @property
    def audience(self) -> Audience: ...
    @property
    def project(self) -> ProjectId | None: ...


def is_off_record(viewer: Viewer, now: datetime) -> bool:
    return viewer.off_record_until is not None and now < viewer.off_record_until


def is_recorded(viewer: Viewer, now: datetime) -> bool:
    return viewer.person.consent is Consent.ON and not is_off_record(viewer, now)


def may_hear(viewer: Viewer, record: HasAudience) -> bool:
    """Whether a record may be used for this person, in this place and project."""
    if record.audience.reach is Reach.NOTE and _note_reaches(record.audience, viewer.room):
        return True
    if record.owner != viewer.id or record.project not in (None, viewer.project):
        return False
    if record.audience.reach is Reach.NOTE and record.audience.room in viewer.left_rooms:
        return False
    if viewer.held:
        withheld = isinstance(record, Record) and record.id in viewer.withheld
        return not withheld and (inside_hold(viewer, record) or record.audience.reach is Reach.SHARED)
    return (
        viewer.alone
        or record.audience.reach is Reach.SHARED
        or _said_in_this_room_or_space(record.audience, viewer.room)
    )


def inside_hold(viewer: Viewer, record: HasAudience) -> bool:
    """Whether a record is in the project that the viewer is held to."""
    return viewer.held and record.project is not None and record.project == viewer.project


def may_see_evidence(viewer: Viewer, record: HasAudience) -> bool:
    """Whether the viewer may see the quotes behind a fact. Sharing a fact or a room note passes on only its text."""
    here = inside_hold(viewer, record) or _said_in_this_room_or_space(record.audience, viewer.room)
    return record.owner == viewer.id and (viewer.alone or here)


def may_forget(viewer: Viewer, record: HasAudience) -> bool:
    """Whether the viewer may forget a record. An owner who sees the preview privately reaches all their projects."""
    if viewer.held:
        return inside_hold(viewer, record) and may_hear(viewer, record)
    if record.owner == viewer.id:
        return viewer.alone or may_hear(viewer, record)
    return viewer.admin and may_hear(viewer, record)


def viewer_of(record: HasAudience) -> Viewer:
    """A record's owner, in the place and project where it was said."""
    room, space = record.audience.room, record.audience.space
    where = Room(room, server=space, public=bool(space)) if room else None
    return Viewer(person=Person(record.owner), room=where, project=record.project)


def covers(record: HasAudience, other: HasAudience) -> bool:
    """Whether `record` is heard everywhere that `other` is, which has the audience of the place where it was said."""
    whole_space = other.audience.space in (None, record.audience.space) or record.audience.reach is Reach.SHARED
    return record.owner == other.owner and whole_space and may_hear(viewer_of(other), record)


def aloud(viewer: Viewer) -> Viewer:
    """The same viewer, for output that the whole room sees."""
    return replace(viewer, aside=False)


def _said_in_this_room_or_space(audience: Audience, room: Room | None) -> bool:
    if room is None or audience.room is None:
        return False
    return audience.room == room.id or (audience.space is not None and audience.space == room.space)


def _note_reaches(audience: Audience, room: Room | None) -> bool:
    return room is not None and (_said_in_this_room_or_space(audience, room) or audience.room == room.parent)


def channel_of(account: str) -> str:
    """The channel of an account: "telegram" for "telegram:7"."""
    return account.partition(":")[0]
