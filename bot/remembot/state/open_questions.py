"""The questions that the bot has asked and waits on, in the interview and about reminders. They live in RAM."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto

from remembot.channels import Origin, Reply
from remembot.times.when import When
from remembot_memory.records.protocols import Clock
from remembot_memory.records.repeats import Schedule
from remembot_memory.records.types import PersonId

INTERVIEW_PATIENCE = timedelta(minutes=10)
PATIENCE = timedelta(minutes=30)


class InterviewStep(StrEnum):
    OFFER = "offer"
    NAME = "name"
    PLACE = "place"
    ZONE = "zone"
    WORK = "work"
    STYLE = "style"
    END = "end"


class Interviews:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, tuple[InterviewStep, datetime]] = {}
        self._introducing: dict[str, datetime] = {}

    def wait_at(self, origin: Origin, step: InterviewStep) -> None:
        now = self._clock()
        self._open = {account: at for account, at in self._open.items() if at[1] > now}
        self._open[origin.account] = (step, now + INTERVIEW_PATIENCE)
        self._introducing.pop(origin.account, None)

    def put_off(self, origin: Origin) -> None:
        """The offer of an interview waits for memory to be turned on."""
        now = self._clock()
        self._introducing = {account: until for account, until in self._introducing.items() if until > now}
        self._introducing[origin.account] = now + INTERVIEW_PATIENCE

    def is_put_off(self, origin: Origin) -> bool:
        until = None if origin.room else self._introducing.get(origin.account)
        return until is not None and until > self._clock()

    def close(self, origin: Origin) -> None:
        self._open.pop(origin.account, None)
        self._introducing.pop(origin.account, None)

    def interrupt(self, origin: Origin) -> InterviewStep | None:
        """Close the open question, and return it. Only the very next thing that a person sends can answer it."""
        step, until = self._open.get(origin.account, (None, None))
        if until is None or origin.room:
            return None
        del self._open[origin.account]
        return step if until > self._clock() else None


class PublicReply(Reply):
    """A command's reply that is not private, because all of it was asked for, or shown, in that place."""

    __slots__ = ()


class Missing(Enum):
    TEXT = auto()
    TIME = auto()
    ZONE = auto()
    CHOICE = auto()
    NOTHING = auto()
    """The reminder was just sent, and "done" would be about it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingReminder:
    """A reminder that is not set yet; or with `moving`, a new time for one that is."""

    owner: PersonId
    origin: Origin
    at: datetime
    text: str = ""
    when: When = When()  # noqa: RUF009 - it is frozen.
    moving: int | None = None
    aloud: bool = False

    def was_made_at(self, origin: Origin) -> bool:
        """In the same room, or both in private."""
        here, there = origin.room, self.origin.room
        return (here and here.id) == (there and there.id)


@dataclass(frozen=True, slots=True)
class ReminderQuestion:
    pending_reminder: PendingReminder
    missing: Missing
    options: tuple[Schedule, ...] = ()
    again: bool = False
    """One answer has failed already."""
    listening: bool = True
    """Only the very next thing that the person says is taken for an answer. A button or /remind works later too."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class ReminderQuestions:
    """One for each account."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, tuple[ReminderQuestion, datetime]] = {}

    def ask(self, question: ReminderQuestion) -> None:
        self._open[question.pending_reminder.origin.account] = (question, self._clock() + PATIENCE)

    def open_for(self, origin: Origin) -> ReminderQuestion | None:
        """It can be answered where it was asked, and in private, where Telegram shows what a command replies."""
        question, until = self._open.get(origin.account, (None, None))
        if question is None or until is None or until <= self._clock():
            return None
        asked_in = question.pending_reminder.origin.room
        return question if origin.room is None or (asked_in and asked_in.id == origin.room.id) else None

    def is_asking(self, origin: Origin) -> bool:
        return (question := self.open_for(origin)) is not None and question.missing is not Missing.NOTHING

    def stop_listening(self, origin: Origin) -> None:
        question, until = self._open[origin.account]
        self._open[origin.account] = (replace(question, listening=False), until)

    def close(self, origin: Origin) -> None:
        self._open.pop(origin.account, None)

    def drop(self, owner: PersonId, unwanted: Callable[[str], bool] = lambda _: True) -> bool:
        """Close this person's questions, on any account, whose words are unwanted. False if there was none."""
        self.expire()
        wishes = [question.pending_reminder for question, _ in self._open.values()]
        going = [
            pending_reminder
            for pending_reminder in wishes
            if pending_reminder.owner == owner and unwanted(pending_reminder.text)
        ]
        for pending_reminder in going:
            self.close(pending_reminder.origin)
        return bool(going)

    def just_sent(self, pending_reminder: PendingReminder) -> None:
        if not self.is_asking(Origin(account=pending_reminder.origin.account)):
            self.ask(ReminderQuestion(pending_reminder, Missing.NOTHING))

    def expire(self) -> None:
        self._open = {account: entry for account, entry in self._open.items() if entry[1] > self._clock()}
