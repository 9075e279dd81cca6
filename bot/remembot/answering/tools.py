"""What the model may do with memory in deep mode. No tool takes a person: each acts for whoever is asking."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remembot.answering.bench import Bench
from remembot.models.messages import Tool, ToolCall
from remembot.skill_drafting import SkillDraft
from remembot_memory.errors import NotFound, Refused
from remembot_memory.knowledge.graph import entities_of
from remembot_memory.learning.authorship import own_words
from remembot_memory.recall.searching import Search
from remembot_memory.records import Fact, Skill, State, Summary, Turn
from remembot_memory.search.periods import parse_period
from remembot_memory.tiers.lines import quote

RESULTS = 6
OPENED_ATTACHMENT_TOKENS = 1_500
_ASKS_FOR_A_SKILL = re.compile(
    r"\b(?:save|keep|store|make|create|write|update)\b.{0,300}\bskill\b", re.IGNORECASE | re.DOTALL
)


class MemoryTool(BaseModel, ABC):
    """A tool's fields are its arguments, and its docstring is what the model is told."""

    model_config = ConfigDict(extra="forbid")
    writes: ClassVar[bool] = False

    @abstractmethod
    async def run(self, bench: Bench) -> str: ...


class SearchMemory(MemoryTool):
    """Search the facts and skills that you remember, past ones included."""

    query: str

    async def run(self, bench: Bench) -> str:
        return await bench.search(Search(text=self.query, k=RESULTS, types=(Fact, Skill), past=True))


class SearchConversations(MemoryTool):
    """Search past messages and conversation summaries."""

    query: str
    period: str = Field(default="", description="such as: last week, May 2026")

    async def run(self, bench: Bench) -> str:
        period = parse_period(self.period, now=bench.clock(), zone=bench.question.viewer.person.tzinfo)
        if self.period and period is None:
            raise Refused("`period` was not understood. Write it like: yesterday, last week, May 2026, 2026-05-08.")
        asked = bench.question.ids
        return await bench.search(Search(text=self.query, k=RESULTS, types=(Turn, Summary), period=period, skip=asked))


class OpenRecord(MemoryTool):
    """Read a memory with its evidence, earlier versions and related facts."""

    id: int

    async def run(self, bench: Bench) -> str:
        record, facts = await bench.record(self.id), bench.view.facts
        lines = [bench.show([record], bench.question.text, OPENED_ATTACHMENT_TOKENS)]
        if isinstance(record, Skill):
            lines.append(quote(record.body))
        lines += [
            f"evidence ({e.type}): {quote(e.quote)} {e.link or ''}".rstrip() for e in await facts.evidence(self.id)
        ]
        if versions := [fact for fact in await facts.history(self.id) if fact.id != self.id]:
            lines += ["Other versions:", bench.show(versions)]
        graph = entities_of(await facts.listed(in_force=True)).values()
        near = {fact.id: fact for entity in graph if record in entity.facts for fact in entity.facts}
        if related := [fact for fact in near.values() if fact != record and fact not in versions][:RESULTS]:
            lines += ["Related:", bench.show(related)]
        return "\n".join(lines)


class ReadSkill(MemoryTool):
    """Read the steps of a saved skill."""

    name: str

    async def run(self, bench: Bench) -> str:
        skill = await bench.view.skills.named(self.name)
        return f"{bench.show([skill])}\n{quote(skill.body)}"


class AddFact(MemoryTool):
    """Remember something lasting that the person said."""

    writes = True
    text: str
    quote: str = Field(description="their exact words")

    async def run(self, bench: Bench) -> str:
        return await bench.keep(self.text, self.quote)


class UpdateFact(AddFact):
    """Replace a fact that the person has corrected."""

    id: int

    async def run(self, bench: Bench) -> str:
        old = await bench.record(self.id)
        if not isinstance(old, Fact) or old.owner != bench.question.viewer.id or old.state is not State.ACTIVE:
            raise Refused(f"#{self.id} is not one of this person's current facts.")
        return await bench.keep(self.text, self.quote, replacing=old)


class ProposeForgetting(MemoryTool):
    """Ask the person to confirm that a memory should be forgotten."""

    id: int

    async def run(self, bench: Bench) -> str:
        if (await bench.record(self.id)).owner != bench.question.viewer.id:
            raise Refused(f"#{self.id} is someone else's.")
        bench.to_forget.append(self.id)
        return "Nothing is forgotten yet. They will be asked to confirm."


class SaveSkill(MemoryTool, SkillDraft):
    """Save a procedure that worked, for next time."""

    writes = True

    async def run(self, bench: Bench) -> str:
        # These are the model's words, so they are kept only on the person's say-so.
        if not _ASKS_FOR_A_SKILL.search(own_words(bench.question.text)):
            bench.offers_skill = True
            return "Not saved yet. They will be offered a button to save it."
        made_from = [*bench.briefed, *bench.seen, *(turn.id for turn in bench.question.turns)]
        if any(id_ < 0 for id_ in made_from):
            raise Refused("Someone in this conversation has not agreed to have their words kept.")
        bench.skills.append(await bench.view.skills.save(self.name, self.when, self.body, made_from=made_from))
        return f"Saved: {bench.show(bench.skills[-1:])}"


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


async def use(bench: Bench, call: ToolCall, among: Sequence[Tool]) -> str:
    """The tool's result. A mistake goes back to the model as text, so that it can try again."""
    bench.used = True
    if call.name not in (names := [tool.name for tool in among]):
        return f"Error: there is no such tool. Use one of: {', '.join(names)}."
    try:
        return await TOOLS[call.name].model_validate_json(call.arguments or "{}").run(bench)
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
