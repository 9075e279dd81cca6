"""What a tool is, what it works on, and what the person is told afterwards."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from remembot.channels import Reply
from remembot.commands.call import Call
from remembot.prompt.question import Question
from remembot_memory.records.queries import Hit
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import Record, RecordId, Turn
from remembot_memory.text.attachments import abridge_record
from remembot_memory.text.quoting import line
from remembot_memory.view import Selection

ATTACHMENT_TOKENS = 300
IN_ROOMS: dict[str, Any] = {"in_rooms": True}
"""As a field's `json_schema_extra`, this offers that argument only in a room."""
Receipt = Reply | Callable[[Call], Awaitable[Reply]]
"""A message that follows the answer, or a function that writes it then, seeing what may be shown in private."""


@dataclass
class ToolContext:
    call: Call
    """The sender of the message, seeing only what the place may hear."""
    question: Question
    conversation: Sequence[Turn] = ()
    given: Sequence[RecordId] = ()
    seen: list[RecordId] = field(default_factory=list)
    passages: list[Hit] = field(default_factory=list)
    """The passages of documents that the model was given or has looked up."""
    receipts: list[Receipt] = field(default_factory=list)
    to_forget: Selection | None = None
    reminders_set: dict[object, RecordId] = field(default_factory=dict)
    cancelled: set[RecordId] = field(default_factory=set)
    asked_for: dict[str, bool | None] = field(default_factory=dict)
    """Each tool's `request` that was checked, and whether the person made it. None if that could not be told."""
    used: bool = False
    model: str | None = None
    """The model that was asked last."""
    tokens: int = 0
    """The size of the last prompt."""
    make_trace: Callable[[str | None, int], Trace] = lambda *_: Trace(items=(), model=None)

    @property
    def trace(self) -> Trace:
        """What a model has been given so far, for an answer that it did not finish."""
        return self.make_trace(self.model, self.tokens)

    @property
    def acted(self) -> bool:
        return bool(self.receipts or self.to_forget)

    def in_private(self) -> AbstractAsyncContextManager[None]:
        """Speak the person's own language, for a receipt that the room does not see."""
        return self.call.services.languages.of_person(self.call.origin)

    def note_model(self, model: str) -> None:
        self.model = model

    def show(self, records: Sequence[Record], about: str = "", tokens: int = ATTACHMENT_TOKENS) -> str:
        self.seen += [record.id for record in records]
        zone = self.question.viewer.person.tzinfo
        return "\n".join(line(abridge_record(record, about, tokens), zone) for record in records)


class ActionTool(BaseModel, ABC):
    """Lets a model call actions. The fields are the arguments, and the docstring is what the model is told."""

    model_config = ConfigDict(extra="forbid")

    request: ClassVar[str] = ""
    """For a tool that changes or sends anything: what the person must have asked for, in words that follow "to"."""
    needs_memory: ClassVar[bool] = True
    """Whether it is withheld from someone whose memory is off."""
    needs_a_room: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Many models write null for an argument that they leave out."""
        return {name: each for name, each in given.items() if each is not None} if isinstance(given, dict) else given

    @abstractmethod
    async def run(self, context: ToolContext) -> str:
        """The result for the model. Raises Refused or NotFound."""

    async def unasked(self, context: ToolContext) -> str:
        """The result if the person did not ask for this."""
        return f"Not done, because the person did not ask you to {self.request}. Just answer their message."
