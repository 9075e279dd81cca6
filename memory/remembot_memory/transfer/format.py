"""The export format. Every later release must read it, so a field may be added and never renamed or given new meaning.

Other files are read into these same items. Creating an item removes any secrets from its text.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from remembot_memory.facts.facts import LONGEST_FACT
from remembot_memory.projects import instructions, projects, skills
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import FURTHEST, LAST, LONGEST_REMINDER, Repeat, Unit
from remembot_memory.records.trace import Use
from remembot_memory.records.types import Basis, Kind, Reach, Role, State
from remembot_memory.reminders.reminders import check_pace
from remembot_memory.text.intake import admit, admit_agent_name, admit_name
from remembot_memory.text.zones import find_zone

FORMAT = "remembot-export"
VERSION = 1
JSON_NAME = f"{FORMAT}.json"
MESSAGES_PER_ITEM = 100
"""A longer conversation goes on in further items with the same id."""

_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 1, 1, tzinfo=UTC)
_RAREST_REPEAT = FURTHEST.days * 24 * 60
_LONGEST_LEARNED_FACT = 10 * LONGEST_FACT


def _moment(at: datetime) -> datetime:
    """Convert to UTC, and keep far enough from the calendar's ends that the time can be shown in any zone."""
    return min(max(at if at.tzinfo else at.replace(tzinfo=UTC), _EARLIEST), _LATEST).astimezone(UTC)


def _text(what: str, longest: int | None = None) -> AfterValidator:
    return AfterValidator(lambda text: admit(text, what=what, longest=longest))


def _skill_name(name: str) -> str:
    if not (name := skills.slug(admit(name, what="skill's name"))):
        raise Refused(Phrase("A skill needs a name made of letters or digits, such as deploy-site."))
    return name


def _link(link: str) -> str | None:
    """Keep a plain https link, and drop any other, which could do more than open a page."""
    plain = link.startswith("https://") and link.isprintable() and " " not in link
    return admit(link) if plain else None


def _zone(name: str) -> str | None:
    with suppress(Refused):
        return find_zone(name)
    return None


def _repeat(repeat: Repeat) -> Repeat:
    walls = [repeat.start, repeat.until or repeat.start]
    sound = (
        1 <= repeat.every <= _RAREST_REPEAT
        and bool(repeat.times) is (repeat.unit is not Unit.MINUTE)
        and all(each.tzinfo is None for each in walls)
        and all(each.tzinfo is None for each in repeat.times)
        and all(_EARLIEST.year <= wall.year < _LATEST.year for wall in walls)
        and len(repeat.weekdays) <= 7
        and len(repeat.days) <= 32
        and set(repeat.weekdays) <= set(range(7))
        and set(repeat.days) <= {*range(1, 32), LAST}
        and repeat.nth in (None, 1, 2, 3, 4, LAST)
    )
    if not sound:
        raise Refused(
            Phrase("Its repeat is not one that I could have written. Export it again, and import it unedited.")
        )
    check_pace(repeat, in_a_room=False)
    return replace(repeat, zone=find_zone(repeat.zone))


_ONE_LINE = AfterValidator(lambda text: " ".join(text.split()))
_between = partial(Field, ge=0, le=2**30)

Ref = Annotated[int, Field(ge=-(2**63), lt=2**63)]
"""The id of an item within its export. It means nothing outside that export."""
Count = Annotated[int, _between()]
Moment = Annotated[datetime, AfterValidator(_moment)]
Name = Annotated[str, AfterValidator(admit_name)]
AgentName = Annotated[str, AfterValidator(admit_agent_name)]
PlatformId = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00]+$")]
Link = Annotated[str, Field(max_length=2_000), AfterValidator(_link)]
ProjectName = Annotated[str, _text("project name", projects.LONGEST_NAME), _ONE_LINE]


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Settings(Item):
    time_zone: Annotated[str, AfterValidator(_zone)] | None = None
    retention_days: Annotated[int, _between(ge=1)] | None = None
    notices: bool = True
    mode: Literal["quick", "deep"] | None = None
    language: Annotated[str, Field(pattern="^[a-z]{2,3}$")] | None = None


class Header(Item):
    """The top-level fields that an import uses.

    The version is checked earlier, and purely informative fields are ignored.
    """

    export: PlatformId | None = None
    """An id that all parts of one export share."""
    part: Annotated[int, _between(ge=1)] = 1
    parts: Annotated[int, _between(ge=1)] = 1
    settings: Settings = Field(default_factory=Settings)


class Project(Item):
    name: ProjectName
    archived: bool = False


class Said(Item):
    """The fields that every exported record has."""

    id: Ref | None = None
    text: Annotated[str, _text("text")]
    at: Moment | None = None
    state: State = State.ACTIVE
    room: PlatformId | None = None
    space: PlatformId | None = None
    reach: Reach = Reach.PLACE
    project: ProjectName | None = None

    @model_validator(mode="after")
    def _is_not_forgotten(self) -> "Said":
        if self.state is State.FORGOTTEN:
            raise Refused(Phrase("An export holds nothing that is forgotten."))
        return self


class Evidence(Item):
    type: Name = "file"
    quote: Annotated[str, _text("quote")]
    at: Moment | None = None
    link: Link | None = None


class Mention(Item):
    name: Annotated[str, _text("name", LONGEST_FACT)]
    type: Name = "thing"
    entity: Ref | None = None


class Fact(Said):
    text: Annotated[str, _text("fact", _LONGEST_LEARNED_FACT)]
    kind: Kind = Kind.NOTE
    importance: Annotated[int, Field(ge=1, le=10)] = 5
    applies_to: Annotated[str, _text("subject", LONGEST_FACT)] | None = None
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    expires_at: Moment | None = None
    basis: Basis | None = None
    deliberate: bool = False
    pinned: bool = False
    uses: Count = 0
    last_used_at: Moment | None = None
    restated_at: Moment | None = None
    speaker: Name = ""
    agent: AgentName | None = None
    evidence: tuple[Evidence, ...] = ()
    mentions: tuple[Mention, ...] = ()


class Skill(Said):
    name: Annotated[str, AfterValidator(_skill_name)]
    text: Annotated[str, _text("skill's description", skills.LONGEST_DESCRIPTION), _ONE_LINE]
    body: Annotated[str, _text("skill", skills.LONGEST_BODY)]
    agent: AgentName | None = None


class Instruction(Said):
    text: Annotated[str, _text("instruction", instructions.LONGEST_INSTRUCTIONS)]


class Reminder(Said):
    text: Annotated[str, _text("reminder", LONGEST_REMINDER)]
    due_at: Moment
    repeat: Annotated[Repeat, AfterValidator(_repeat)] | None = None
    account: PlatformId | None = None
    sent_at: Moment | None = None
    fleeting: bool = False
    brief: bool = False

    @model_validator(mode="before")
    @classmethod
    def _belongs_to_no_project(cls, given: object) -> object:
        return given | {"project": None, "reach": Reach.PLACE} if isinstance(given, dict) else given


class Message(Said):
    role: Role = Role.PERSON
    speaker: Name = ""
    to_learn_from: bool = False
    platform_id: PlatformId | None = None
    link: Link | None = None


class Summary(Said):
    pass


class Conversation(Item):
    id: Ref
    room: PlatformId | None = None
    project: ProjectName | None = None
    last_at: Moment | None = None
    messages: tuple[Message, ...] = ()
    summaries: tuple[Summary, ...] = ()


class Merge(Item):
    """Two entities that were merged."""

    entity: Ref
    into: Ref


class Quoted(Item):
    """Where one piece of a fact's evidence, counted from 0, comes from."""

    evidence: Count
    message: Ref | None = None
    moved_from: Ref | None = None


class Given(Item):
    """A record in an answer's trace."""

    id: Ref
    use: Use
    parts: dict[Name, FiniteFloat] = Field(default_factory=dict)


class Answer(Item):
    """The trace of one of the bot's answers."""

    given: tuple[Given, ...] = ()
    model: Name | None = None
    tokens: Count = 0
    budget: Count = 0
    by_meaning: bool = True


class Links(Item):
    """How an item relates to others. Links follow every item that they name, so an export can be split anywhere."""

    id: Ref
    replaced_by: Ref | None = None
    same_as: Ref | None = None
    overrides: Ref | None = None
    made_from: tuple[Ref, ...] = ()
    quotes: tuple[Quoted, ...] = ()
    answer: Answer | None = None


class Entry(Item):
    """An entry of the ledger."""

    at: Moment
    reason: Reason
    type: Name
    by: Literal["you", "someone else"] | None = None
    about: Ref | None = None
    was: State | None = None
    other: Ref | None = None
    along_with: Ref | None = None
    amount: Count = 1
    room: PlatformId | None = None
    group: PlatformId = "none"


SECTIONS: dict[str, type[Item]] = {
    "projects": Project,
    "facts": Fact,
    "skills": Skill,
    "instructions": Instruction,
    "reminders": Reminder,
    "conversations": Conversation,
    "merges": Merge,
    "links": Links,
    "ledger": Entry,
}
"""The export's lists, in the order in which they are written and imported."""
