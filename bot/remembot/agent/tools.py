"""What the model may do with memory in deep mode. No tool takes a person: each acts for whoever is asking."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remembot.actions.skill_drafts import SkillDraft
from remembot.models.messages import Tool, ToolCall
from remembot.prompt.question import Question
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.protocols import Clock
from remembot_memory.records.queries import Search
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import Fact, Record, RecordId, Role, Skill, State, Summary, Turn
from remembot_memory.text.attachments import abridged
from remembot_memory.text.authorship import own_words
from remembot_memory.text.periods import parse_period
from remembot_memory.text.quoting import line, quote
from remembot_memory.text.speech import Speech, speech_of
from remembot_memory.view import ChatView, Provenance, SaveResult, entities_of, find_quote, ground

ATTACHMENT_TOKENS = 300
RESULTS = 6
OPENED_ATTACHMENT_TOKENS = 1_500
_ASKS_FOR_A_SKILL = re.compile(
    r"\b(?:save|keep|store|make|create|write|update)\b.{0,300}\bskill\b", re.IGNORECASE | re.DOTALL
)


@dataclass
class ToolContext:
    """What the tools work on, and what they leave for the core to tell the person afterwards."""

    view: ChatView
    question: Question
    conversation: Sequence[Turn]
    clock: Clock
    given: Sequence[RecordId] = ()
    seen: list[RecordId] = field(default_factory=list)
    kept: list[SaveResult] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    to_forget: list[int] = field(default_factory=list)
    offers_skill: bool = False
    used: bool = False
    model: str | None = None
    """The last that was asked."""
    trace: Callable[[str | None], Trace] = lambda _: Trace(items=(), model=None)
    """What a model has been given so far, should the answer be stopped."""

    def note_model(self, model: str) -> None:
        self.model = model

    def show(self, records: Sequence[Record], about: str = "", tokens: int = ATTACHMENT_TOKENS) -> str:
        self.seen += [record.id for record in records]
        zone = self.question.viewer.person.tzinfo
        return "\n".join(line(abridged(record, about, tokens), zone) for record in records)

    async def search(self, search: Search) -> str:
        hits = (await self.view.search(search)).hits
        return self.show([hit.record for hit in hits if hit.relevant or hit.words], search.text) or "Nothing found."

    async def record(self, id_: int) -> Record:
        found = (await self.view.get([id_])).get(RecordId(id_))
        if found is None or (found.state is State.SUPERSEDED and not await self.view.facts.history(id_)):
            raise NotFound(f"There is no #{id_}. Use a number from a search result.")
        return found

    async def keep(self, text: str, quoted: str, replacing: Fact | None = None) -> str:
        """Only the asker's own words can ground a write, so nothing recalled or quoted can plant one."""
        theirs = [t for t in (*self.conversation, *self.question.turns) if t.owner == self.question.viewer.id]
        for turn in reversed([turn for turn in theirs if turn.role is Role.PERSON and turn.id > 0]):
            if (said := find_quote(quoted, own_words(turn.text))) and _is_stated(said, turn.text):
                source = Provenance(turn=turn, quote=said)
                kept = await self.view.facts.remember(
                    ground(text, said), source=source, deliberate=False, replacing=replacing
                )
                self.kept.append(kept)
                return f"Saved: {self.show([kept.fact])}"
        raise Refused("`quote` must be the exact words of a plain statement that the person made in this conversation.")


def _is_stated(said: str, message: str) -> bool:
    sentence = next((part for part in re.split(r"(?<=[.!?])\s+|\n", message) if said in part), said)
    return speech_of(sentence) is not Speech.UNREAL and speech_of(said) is Speech.STATEMENT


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
        period = parse_period(self.period, now=context.clock(), zone=context.question.viewer.person.tzinfo)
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
        record, facts = await context.record(self.id), context.view.facts
        lines = [context.show([record], context.question.text, OPENED_ATTACHMENT_TOKENS)]
        if isinstance(record, Skill):
            lines.append(quote(record.body))
        lines += [
            f"evidence ({e.type}): {quote(e.quote)} {e.link or ''}".rstrip() for e in await facts.evidence(self.id)
        ]
        if versions := [fact for fact in await facts.history(self.id) if fact.id != self.id]:
            lines += ["Other versions:", context.show(versions)]
        graph = entities_of(await facts.listed(in_force=True)).values()
        near = {fact.id: fact for entity in graph if record in entity.facts for fact in entity.facts}
        if related := [fact for fact in near.values() if fact != record and fact not in versions][:RESULTS]:
            lines += ["Related:", context.show(related)]
        return "\n".join(lines)


class ReadSkill(MemoryTool):
    """Read the steps of a saved skill."""

    name: str

    async def run(self, context: ToolContext) -> str:
        skill = await context.view.skills.named(self.name)
        return f"{context.show([skill])}\n{quote(skill.body)}"


class AddFact(MemoryTool):
    """Remember something lasting that the person said."""

    writes = True
    text: str
    quote: str = Field(description="their exact words")

    async def run(self, context: ToolContext) -> str:
        return await context.keep(self.text, self.quote)


class UpdateFact(AddFact):
    """Replace a fact that the person has corrected."""

    id: int

    async def run(self, context: ToolContext) -> str:
        old = await context.record(self.id)
        if not isinstance(old, Fact) or old.owner != context.question.viewer.id or old.state is not State.ACTIVE:
            raise Refused(f"#{self.id} is not one of this person's current facts.")
        return await context.keep(self.text, self.quote, replacing=old)


class ProposeForgetting(MemoryTool):
    """Ask the person to confirm that a memory should be forgotten."""

    id: int

    async def run(self, context: ToolContext) -> str:
        if (await context.record(self.id)).owner != context.question.viewer.id:
            raise Refused(f"#{self.id} is someone else's.")
        context.to_forget.append(self.id)
        return "Nothing is forgotten yet. They will be asked to confirm."


class SaveSkill(MemoryTool, SkillDraft):
    """Save a procedure that worked, for next time."""

    writes = True

    async def run(self, context: ToolContext) -> str:
        # These are the model's words, so they are kept only on the person's say-so.
        if not _ASKS_FOR_A_SKILL.search(own_words(context.question.text)):
            context.offers_skill = True
            return "Not saved yet. They will be offered a button to save it."
        made_from = [*context.given, *context.seen, *(turn.id for turn in context.question.turns)]
        if any(id_ < 0 for id_ in made_from):
            raise Refused("Someone in this conversation has not agreed to have their words kept.")
        context.skills.append(await context.view.skills.save(self.name, self.when, self.body, made_from=made_from))
        return f"Saved: {context.show(context.skills[-1:])}"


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
