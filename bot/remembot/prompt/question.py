"""A question and its answer, as they pass between gathering, composing and recording."""

from dataclasses import dataclass
from datetime import datetime

from remembot.channels import Attachment, Origin, Quote
from remembot.models.messages import Picture
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import RecordId, Role, Turn

MOST_PICTURES = 4
"""Any more go into the prompt only as their descriptions."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """What one person asked, in one or several quick messages."""

    origin: Origin
    viewer: Viewer
    text: str = ""
    quotes: tuple[Quote, ...] = ()
    turns: tuple[Turn, ...] = ()
    """Those messages and their attachments, as they were logged or jotted."""
    pictures: tuple[Picture, ...] = ()
    photos: tuple[Attachment, ...] = ()
    """Where the pictures came from."""
    unread: tuple[str, ...] = ()
    """Why each of the other attachments could not be read."""
    replaces: RecordId | None = None
    """The last reply to it, when it is asked again."""

    @property
    def attached(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.role is Role.ATTACHMENT]

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.quotes)

    @property
    def ids(self) -> list[RecordId]:
        """What must not come back to the model as history or recall."""
        return [*(turn.id for turn in self.turns), *filter(None, [self.replaces])]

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
    """It told the person that their words are kept."""
    stopped: bool = False
    """By its asker, so the text is only what had been written."""


def is_off_record(viewer: Viewer, now: datetime) -> bool:
    return viewer.off_record_until is not None and now < viewer.off_record_until


def is_recorded(viewer: Viewer, now: datetime) -> bool:
    return viewer.person.consent is Consent.ON and not is_off_record(viewer, now)


def is_keepable(viewer: Viewer, now: datetime) -> bool:
    """Whether agreeing later would keep what is said now."""
    return viewer.person.consent in (Consent.UNASKED, Consent.ASKED) and not is_off_record(viewer, now)
