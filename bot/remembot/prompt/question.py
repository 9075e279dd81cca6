"""A question and its answer, as they pass through gathering, composing and logging."""

from dataclasses import dataclass
from datetime import datetime

from remembot.channels import Attachment, Named, Origin, Quote
from remembot.models.messages import Picture
from remembot.settings.providers import Work
from remembot_memory.records.audience import Consent, Viewer, is_off_record
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import RecordId, Role, RoomSettings, Turn

MOST_PICTURES = 4
"""Further pictures go into the prompt only as their descriptions."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """What one person asked, in one or several quick messages."""

    origin: Origin
    viewer: Viewer
    text: str = ""
    quotes: tuple[Quote, ...] = ()
    mentions: tuple[Named, ...] = ()
    turns: tuple[Turn, ...] = ()
    """The messages and their attachments, as stored or unsaved turns."""
    pictures: tuple[Picture, ...] = ()
    photos: tuple[Attachment, ...] = ()
    """The attachments that the pictures came from."""
    unread: tuple[str, ...] = ()
    """Why each of the other attachments could not be read."""
    settings: RoomSettings = RoomSettings()  # noqa: RUF009 - it is frozen.
    topic: str = ""
    parent_title: str = ""
    replaces: RecordId | None = None
    """On a retry, the id of the earlier reply."""

    @property
    def model(self) -> str | None:
        """The model or provider that the room chose. It may not see pictures, so those go to the usual ones."""
        return None if self.pictures else self.settings.model

    @property
    def attached(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role is Role.ATTACHMENT]

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.quotes)

    @property
    def ids(self) -> list[RecordId]:
        """The ids to leave out of the history and the recall."""
        return [*(turn.id for turn in self.turns), *filter(None, [self.replaces])]

    @property
    def mode(self) -> Work:
        """The person's mode, or else the room's. A room can rule deep mode out."""
        chosen = Work(self.viewer.person.mode or self.settings.mode or Work.QUICK)
        return chosen if self.settings.deep is not False and self.may_recall else Work.QUICK

    @property
    def may_recall(self) -> bool:
        return self.viewer.person.consent is not Consent.OFF


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    trace: Trace
    remarks: tuple[str, ...] = ()
    """The bot's own footnotes, which are shown and not logged."""
    wants_review: bool = False
    noted: bool = False
    """Whether the answer told the person that their words are kept."""
    stopped: bool = False
    """Whether the person stopped the answer, so that the text is incomplete."""
    cancelled: frozenset[RecordId] = frozenset()
    """The reminders that the answer cancelled."""
    withheld: bool = False
    """Whether the room is sent nothing, because the person is at a cap."""


def is_keepable(viewer: Viewer, now: datetime) -> bool:
    """Whether agreeing to memory later would save what is said now."""
    return viewer.person.consent in (Consent.UNASKED, Consent.ASKED) and not is_off_record(viewer, now)
