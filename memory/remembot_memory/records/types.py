"""What memory holds, as frozen values."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NewType

from remembot_memory.records.repeats import Repeat

PersonId = NewType("PersonId", int)
RecordId = NewType("RecordId", int)
ProjectId = NewType("ProjectId", int)
ConversationId = NewType("ConversationId", int)
EntityId = NewType("EntityId", int)
IDLE = timedelta(minutes=30)
"""A conversation ends after this long without a message."""
LONGEST_WINDOW = 60
MOST_REMINDERS_A_MESSAGE = 8
WHOLE_ROOM = "room"
_BY_A_MODEL = "+reminder"


class Kind(StrEnum):
    PROFILE = "profile"
    CONSTRAINT = "constraint"
    PREFERENCE = "preference"
    CONVENTION = "convention"
    PLAN = "plan"
    EVENT = "event"
    DECISION = "decision"
    PROGRESS = "progress"
    CORRECTION = "correction"
    FAILURE = "failure"
    NOTE = "note"


class Basis(StrEnum):
    """What a fact rests on, if not on a plain statement by its owner."""

    CONFIRMED = "confirmed"
    """The bot said it, and the owner took it up."""
    UNSURE = "unsure"
    """Words that are kept whole, because they were not understood or are someone else's. They replace nothing."""


class State(StrEnum):
    """Where a record is in its life. An erased record has no state, because it has no row."""

    ACTIVE = "active"
    SUPERSEDED = "superseded"
    MERGED = "merged"
    EXPIRED = "expired"
    DECAYED = "decayed"
    FORGOTTEN = "forgotten"


PAST = frozenset({State.SUPERSEDED, State.EXPIRED, State.DECAYED})
"""The states that ordinary recall leaves out, but that can answer a question about the past."""


class Reach(StrEnum):
    """Where a record is used: where it was said, wherever its owner asks (shared), or for all in its room (note)."""

    PLACE = "place"
    SHARED = "shared"
    NOTE = "note"
    SUSPENDED = "suspended"
    """A note whose author is denied in its room. Nobody else hears it."""


class Role(StrEnum):
    PERSON = "person"
    BOT = "bot"
    TRANSCRIPT = "transcript"
    ATTACHMENT = "attachment"
    """A file's text or a picture's description. The person sent it, but it is not their own words."""


class Learning(StrEnum):
    """How far a turn has been learned from. A turn with none of these is waiting, or was read only by the rules."""

    REREAD = "reread"
    """The rules have read it, and it waits for a model."""
    READ = "read"
    BARRED = "barred"
    """A fact from it was forgotten, so nothing is learned from it again."""


@dataclass(frozen=True, slots=True)
class Room:
    """A place with more than one person in it: a channel, thread, group, topic or group DM."""

    id: str
    title: str = ""
    parent: str | None = None
    """The channel of a thread, or the group of a topic."""
    server: str | None = None
    public: bool = False
    """Whether every member of the server can read it."""

    @property
    def space(self) -> str | None:
        return self.server if self.public else None

    @property
    def home(self) -> str:
        """The id of the channel or group, which is this room or its parent."""
        return self.parent or self.id

    @property
    def places(self) -> list[str]:
        """The ids of the room and of what it is part of, narrowest first."""
        return [id_ for id_ in (self.id, self.parent, self.server) if id_]


@dataclass(frozen=True, slots=True, kw_only=True)
class RoomSettings:
    """What was chosen for a room or a server. None means that nothing was."""

    team: bool | None = None
    open_notes: bool | None = None
    """Whether any member may write notes."""
    persona: str | None = None
    instructions: str | None = None
    model: str | None = None
    mode: str | None = None
    deep: bool | None = None
    """Whether deep mode is allowed."""
    history: bool | None = None
    """Whether an answer may read the messages before the question."""
    language: str | None = None
    """The language of what the whole room sees."""

    def lets_members_write(self, room: Room) -> bool:
        """Whether any member may write the room's notes. In a server that is not so by default."""
        return bool(self.team or (room.server is None if self.open_notes is None else self.open_notes))


@dataclass(frozen=True, slots=True)
class Member:
    """A person as a room's notes name them. A number after the name tells two of one name apart."""

    person: PersonId
    name: str
    earlier_name: str | None = None


@dataclass(frozen=True, slots=True)
class Audience:
    """Who may hear a record. With no room, it was said in private."""

    room: str | None = None
    space: str | None = None
    reach: Reach = Reach.PLACE


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """The fields that every stored item has."""

    id: RecordId
    owner: PersonId
    text: str
    at: datetime
    """When the words were said."""
    state: State = State.ACTIVE
    audience: Audience = field(default_factory=Audience)
    project: ProjectId | None = None

    @property
    def type(self) -> str:
        return self.__class__.__name__.lower()

    @property
    def whole_text(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn(Record):
    """A raw message (L1)."""

    conversation: ConversationId
    role: Role = Role.PERSON
    speaker: str = ""
    """A display name. It labels the words and never identifies anyone."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A person or thing that a fact names. The name is stored with the fact, and is heard and forgotten with it."""

    name: str
    type: str = "thing"
    entity: EntityId | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact(Record):
    """One durable statement (L2)."""

    kind: Kind = Kind.NOTE
    importance: int = 5
    applies_to: str | None = None
    """The subject that a preference is limited to. None means everywhere."""
    valid_from: datetime | None = None
    """When the fact happened or became true, if the words say so."""
    valid_until: datetime | None = None
    expires_at: datetime | None = None
    basis: Basis | None = None
    deliberate: bool = False
    """Saved on purpose rather than learned."""
    pinned: bool = False
    pinned_for_room: bool = False
    """Whether a moderator pinned this note. Everyone's prompt there has it, and only a moderator can replace it."""
    uses: int = 0
    last_used_at: datetime | None = None
    restated_at: datetime | None = None
    successor: RecordId | None = None
    """The fact that superseded this one, or that this one was merged into."""
    same_as: RecordId | None = None
    """Facts that say the same thing to different audiences share this label."""
    shadows: RecordId | None = None
    """The global fact that this one overrides inside its project."""
    turns: tuple[RecordId, ...] = ()
    """The turns that the fact was learned from."""
    speaker: str = ""
    """The display name of whoever saved the fact."""
    agent: str | None = None
    """The name that the program which saved the fact gave itself. None if the words are the owner's."""
    mentions: tuple[Mention, ...] = ()

    @property
    def is_note(self) -> bool:
        return self.audience.reach is Reach.NOTE

    @property
    def last_said_at(self) -> datetime:
        return self.restated_at or self.at

    def gives_way_to(self, other: "Fact") -> bool:
        """Whether this is an agent's fact, and `other` a constraint or pin that only its owner may overrule."""
        return bool(self.agent) and (other.pinned or (other.kind is Kind.CONSTRAINT and not other.agent))


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """The owner's own words behind a fact."""

    quote: str
    at: datetime
    type: str = "message"
    """`message`, `command` (saved on purpose), `agent`, or `url`, `output` or `file` for what came with a message."""
    turn: RecordId | None = None
    message: str | None = None
    link: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary(Record):
    """What a conversation was about. It is kept after the turns are pruned."""

    conversation: ConversationId


@dataclass(frozen=True, slots=True, kw_only=True)
class Skill(Record):
    """A named procedure. `text` says when to use it, and is what search reads."""

    name: str
    body: str
    agent: str | None = None

    @property
    def whole_text(self) -> str:
        return f"{self.name}\n{self.text}\n{self.body}"


def agent_of(record: Record) -> str | None:
    return record.agent if isinstance(record, Fact | Skill) else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Instruction(Record):
    """A standing rule that only its owner writes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reminder(Record):
    """Text to send later, in the place where it was set. It expires once its last time has passed."""

    account: str
    """The owner's account that the reminder is sent to."""
    due_at: datetime
    """The next time, or the last one once the reminder has expired."""
    repeat: Repeat | None = None
    sent_at: datetime | None = None
    fleeting: bool = False
    """True if the reminder was set while nothing was being recorded, so it is not kept as a memory afterwards."""
    brief: bool = False
    """True for a daily brief, which sends the day's reminders and plans in place of its own text."""
    lapses_at: datetime | None = None
    """When an expired reminder is pruned."""
    speaker: str = ""
    """The display name of whoever set the reminder."""
    message: str | None = None
    """The message that asked for it, or one of that message's `reminder_keys` if a model set it."""
    link: str | None = None
    notify: str | None = None
    """Whom a room's reminder is for, if not for its owner: another member's account, or WHOLE_ROOM."""
    name: str | None = None
    """That member's display name."""

    @property
    def request(self) -> str:
        """The id of the message that asked for it, or "" if that is not known."""
        return (self.message or "").partition(_BY_A_MODEL)[0]


def reminder_keys(message: str) -> list[str]:
    """Ids for the reminders that a model sets for one message, whose own id belongs to its turn."""
    return [message and f"{message}{_BY_A_MODEL}{number}" for number in range(MOST_REMINDERS_A_MESSAGE)]
