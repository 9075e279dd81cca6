"""What the model may do with memory in deep mode. No tool takes a person: each acts for whoever is asking."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remembot.actions import facts, recall
from remembot.actions.action import Caller
from remembot.actions.skills import SkillDraft, get_skill, save_skill
from remembot.models.messages import Tool, ToolCall
from remembot.prompt.question import Question
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.queries import Search
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import Fact, Record, RecordId, Skill, State, Summary, Turn
from remembot_memory.text.attachments import abridge_record
from remembot_memory.text.authorship import own_words
from remembot_memory.text.dates import parse_period
from remembot_memory.text.quoting import line, quote
from remembot_memory.view import SaveResult

ATTACHMENT_TOKENS = 300
RESULTS = 6
OPENED_ATTACHMENT_TOKENS = 1_500
_ASKS_FOR_A_SKILL = re.compile(
    r"\b(?:save|keep|store|make|create|write|update)\b.{0,300}\bskill\b", re.IGNORECASE | re.DOTALL
)


@dataclass
class ToolContext:
    """What the tools work on, and what the person must be told about afterwards."""

    caller: Caller
    question: Question
    conversation: Sequence[Turn] = ()
    given: Sequence[RecordId] = ()
    seen: list[RecordId] = field(default_factory=list)
    kept: list[SaveResult] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    to_forget: list[int] = field(default_factory=list)
    offers_skill: bool = False
    used: bool = False
    model: str | None = None
    """The model that was asked last."""
    trace: Callable[[str | None], Trace] = lambda _: Trace(items=(), model=None)
    """What a model has been given so far, should the answer be stopped."""

    def note_model(self, model: str) -> None:
        self.model = model

    def show(self, records: Sequence[Record], about: str = "", tokens: int = ATTACHMENT_TOKENS) -> str:
        self.seen += [record.id for record in records]
        zone = self.question.viewer.person.tzinfo
        return "\n".join(line(abridge_record(record, about, tokens), zone) for record in records)

    async def search(self, search: Search) -> str:
        hits = (await recall.search_memory(self.caller, search)).hits
        return self.show([hit.record for hit in hits if hit.relevant or hit.words], search.text) or "Nothing found."

    async def open(self, id_: int) -> recall.OpenedRecord:
        with suppress(NotFound):
            opened = await recall.open_record(self.caller, id_)
            if opened.versions or opened.record.state is not State.SUPERSEDED:
                return opened
        raise NotFound(f"There is no #{id_}. Use a number from a search result.")

    async def keep(self, fact: "AddFact", replacing: Record | None = None) -> str:
        turns, shown = (*self.conversation, *self.question.turns), (*self.given, *self.seen)
        kept = await facts.save_quoted_fact(
            self.caller, fact.text, fact.quote, fact.language, turns=turns, shown=shown, replacing=replacing
        )
        self.kept += kept
        return f"Saved: {self.show([each.fact for each in kept])}"


class MemoryTool(BaseModel, ABC):
    """A tool's fields are its arguments, and its docstring is what the model is told."""

    model_config = ConfigDict(extra="forbid")
    writes: ClassVar[bool] = False

    @abstractmethod
    async def run(self, context: ToolContext) -> str: ...


class SearchMemory(MemoryTool):
    """Search the facts and skills that you remember, past ones included."""

    query: str

    async def run(self, context: ToolContext) -> str:
        return await context.search(Search(text=self.query, k=RESULTS, types=(Fact, Skill), past=True))


class SearchConversations(MemoryTool):
    """Search past messages and conversation summaries."""

    query: str
    period: str = Field(default="", description="such as: last week, May 2026")

    async def run(self, context: ToolContext) -> str:
        period = parse_period(
            self.period, now=context.caller.services.clock(), zone=context.question.viewer.person.tzinfo
        )
        if self.period and period is None:
            raise Refused("`period` was not understood. Write it like: yesterday, last week, May 2026, 2026-05-08.")
        asked = context.question.ids
        return await context.search(
            Search(text=self.query, k=RESULTS, types=(Turn, Summary), period=period, skip=asked)
        )


class OpenRecord(MemoryTool):
    """Read a memory with its evidence, earlier versions and related facts."""

    id: int

    async def run(self, context: ToolContext) -> str:
        opened = await context.open(self.id)
        record = opened.record
        lines = [context.show([record], context.question.text, OPENED_ATTACHMENT_TOKENS)]
        if isinstance(record, Skill):
            lines.append(quote(record.body))
        lines += [f"evidence ({e.type}): {quote(e.quote)} {e.link or ''}".rstrip() for e in opened.evidence]
        if versions := [fact for fact in opened.versions if fact.id != self.id]:
            lines += ["Other versions:", context.show(versions)]
        near = await facts.related_facts(context.caller, record)
        if related := [fact for fact in near if fact not in versions][:RESULTS]:
            lines += ["Related:", context.show(related)]
        return "\n".join(lines)


class ReadSkill(MemoryTool):
    """Read the steps of a saved skill."""

    name: str

    async def run(self, context: ToolContext) -> str:
        skill = await get_skill(context.caller, self.name)
        return f"{context.show([skill])}\n{quote(skill.body)}"


class AddFact(MemoryTool):
    """Remember something lasting that the person said."""

    writes = True
    text: str
    quote: str = Field(description="their exact words")
    language: str = Field(default="en", pattern="^[a-z]{2,3}$", description="ISO 639 code")

    async def run(self, context: ToolContext) -> str:
        return await context.keep(self)


class UpdateFact(AddFact):
    """Replace a fact that the person has corrected."""

    id: int

    async def run(self, context: ToolContext) -> str:
        return await context.keep(self, replacing=(await context.open(self.id)).record)


class ProposeForgetting(MemoryTool):
    """Ask the person to confirm that a memory should be forgotten."""

    id: int

    async def run(self, context: ToolContext) -> str:
        if (await context.open(self.id)).record.owner != context.question.viewer.id:
            raise Refused(f"#{self.id} is someone else's.")
        context.to_forget.append(self.id)
        return "Nothing is forgotten yet. They will be asked to confirm."


class SaveSkill(MemoryTool, SkillDraft):
    """Save a procedure that worked, for next time."""

    writes = True

    async def run(self, context: ToolContext) -> str:
        # These are the model's words, so they are kept only if the person asked for that.
        if not _ASKS_FOR_A_SKILL.search(own_words(context.question.text)):
            context.offers_skill = True
            return "Not saved yet. They will be offered a button to save it."
        made_from = [*context.given, *context.seen, *(turn.id for turn in context.question.turns)]
        skill = await save_skill(context.caller, self.name, self.when, self.body, made_from=made_from)
        context.skills.append(skill)
        return f"Saved: {context.show([skill])}"


TOOLS: dict[str, type[MemoryTool]] = {
    "search_memory": SearchMemory,
    "search_conversations": SearchConversations,
    "open_record": OpenRecord,
    "read_skill": ReadSkill,
    "add_fact": AddFact,
    "update_fact": UpdateFact,
    "propose_forgetting": ProposeForgetting,
    "save_skill": SaveSkill,
}


def offered(*, may_write: bool) -> list[Tool]:
    return [
        Tool(name, tool.__doc__ or "", _parameters(tool))
        for name, tool in TOOLS.items()
        if may_write or not tool.writes
    ]


async def use(context: ToolContext, call: ToolCall, among: Sequence[Tool]) -> str:
    """The tool's result. A mistake goes back to the model as text, so that it can try again."""
    context.used = True
    if call.name not in (names := [tool.name for tool in among]):
        return f"Error: there is no such tool. Use one of: {', '.join(names)}."
    try:
        return await TOOLS[call.name].model_validate_json(call.arguments or "{}").run(context)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
        return f"Error: {'; '.join(problems)}."
    except (Refused, NotFound) as error:
        return f"Error: {error}"


def _parameters(tool: type[MemoryTool]) -> dict[str, Any]:
    """Without the titles and defaults, which would cost tokens in every call."""
    schema = tool.model_json_schema()
    wanted = ("type", "items", "description")
    properties = {
        name: {key: each[key] for key in wanted if key in each} for name, each in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema["required"]}
