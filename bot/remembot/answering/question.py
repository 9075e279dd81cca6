"""A question and its answer, as they pass between gathering, composing and recording."""

from dataclasses import dataclass

from remembot.channels import Attachment, Origin, Quote
from remembot.models.messages import Picture
from remembot_memory.audience import Viewer
from remembot_memory.people.person import Consent
from remembot_memory.records import RecordId, Role, Turn
from remembot_memory.tiers.trace import Trace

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
