"""Compose an answer: with one model call, with a tool loop or, if no model answers, from the notebook."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from remembot.agent import tools
from remembot.agent.tools import ToolContext, use
from remembot.models.errors import UnavailableReason
from remembot.models.messages import ChatMessage, Completion, Request, Tool, count_request_tokens
from remembot.models.router import Router, ToolsUnsupported
from remembot.prompt import notebook
from remembot.prompt.gather import GatheredPrompt, gather
from remembot.prompt.prompt import RULES, TOOL_RULES, check_citations
from remembot.prompt.question import Answer, Question, is_recorded
from remembot.services import Services
from remembot.settings.providers import Work
from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.trace import MISSED, Trace, TraceItem, Use
from remembot_memory.records.types import PersonId, RecordId
from remembot_memory.text.tokens import clip

MOST_ROUNDS = 6
MOST_CALLS_A_ROUND = 4
SHARE_FOR_RESULTS = 0.3
"""The share of the prompt's budget that is kept free for tool results."""
SMALLEST_OPENING = 1_000
LEAST_ROOM_FOR_A_ROUND = 150
ANSWER_NOW = "(No more lookups are possible. Answer now, and say what you could not find.)"
TOOL_CALLS_PER_REVIEW = 15
NO_TOOLS = "This model can't use tools, so I'm answering in quick mode."
CLIPPED = "Your message was too long for the model, so it read only the start."
ABRIDGED = "That is more than the model takes at once, so it read only the likeliest passages."
CUT_OFF = "The model ran out of room before it finished. Say “go on” for the rest."
Show = Callable[[str], None]


class Composer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._told_of_no_tools: set[PersonId] = set()
        self._tool_calls: Counter[PersonId] = Counter()

    async def compose(self, context: ToolContext, show: Show) -> Answer:
        question = context.question
        if not self._services.router.configured:
            return await notebook.consult(self._services, question, UnavailableReason.NOT_CONFIGURED.value)
        try:
            return await self._by_model(question, context, show)
        except ModelUnavailable as error:
            return await notebook.consult(self._services, question, str(error))

    async def _by_model(self, question: Question, context: ToolContext, show: Show) -> Answer:
        # Each round of deep mode would send the pictures again, to a model that may have no tools.
        if question.viewer.person.mode != Work.DEEP or not question.may_recall or question.pictures:
            return await self._quick(question, context, show)
        try:
            return await self._deep(question, context, show)
        except ToolsUnsupported:
            answer = await self._quick(question, context, show)
        if question.viewer.id in self._told_of_no_tools:
            return answer
        self._told_of_no_tools.add(question.viewer.id)
        return replace(answer, remarks=(*answer.remarks, NO_TOOLS))

    async def _quick(self, question: Question, context: ToolContext, show: Show) -> Answer:
        router = self._services.router
        budget = router.prompt_budget(Work.QUICK)
        gathered = await gather(self._services, question, budget)
        shown = _ShownRecords(question, gathered, budget, looked_up=[])
        request = Request(Work.QUICK, question.viewer.id, gathered.prompt.messages())
        context.trace = lambda model: shown.trace(model, count_request_tokens(request.messages))
        completion = await router.complete(request, lambda text: show(shown.cited(text)), context.note_model)
        return shown.answer(completion, count_request_tokens(request.messages))

    async def _deep(self, question: Question, context: ToolContext, show: Show) -> Answer:
        services, person = self._services, question.viewer.id
        offered = tools.offered(may_write=is_recorded(question.viewer, services.clock()))
        budget = services.router.prompt_budget(Work.DEEP)
        opening = int((budget - count_request_tokens([], offered)) * (1 - SHARE_FOR_RESULTS))
        if opening < SMALLEST_OPENING:
            raise ToolsUnsupported("The tools would leave the conversation no room in this model's context.")
        gathered = await gather(services, question, opening, f"{RULES}\n{TOOL_RULES}")
        shown = _ShownRecords(question, gathered, budget, looked_up=context.seen)
        context.conversation, context.given = gathered.window.turns, shown.given
        loop = ToolLoop(services.router, context, offered)
        context.trace = lambda model: shown.trace(model, loop.tokens)
        completion = await loop.run(gathered.prompt.messages(), lambda text: show(shown.cited(text)))
        answer = shown.answer(completion, loop.tokens)
        self._tool_calls[person] += loop.calls
        if self._tool_calls[person] < TOOL_CALLS_PER_REVIEW:
            return answer
        del self._tool_calls[person]
        return replace(answer, wants_review=True)


@dataclass
class ToolLoop:
    """Lets the model call tools, round by round, until it answers or runs out of rounds or room."""

    router: Router
    context: ToolContext
    tools: Sequence[Tool]
    calls: int = 0
    tokens: int = 0
    """The size of the last prompt."""

    async def run(self, opening: Sequence[ChatMessage], on_text: Callable[[str], None]) -> Completion:
        messages = list(opening)
        for _ in range(MOST_ROUNDS):
            if self._room(messages) < LEAST_ROOM_FOR_A_ROUND:
                break
            completion = await self._ask(messages, self.tools, on_text)
            if not completion.tool_calls:
                return completion
            calling = ChatMessage("assistant", completion.text, completion.tool_calls[:MOST_CALLS_A_ROUND])
            if self._room([*messages, calling]) < LEAST_ROOM_FOR_A_ROUND:
                break
            messages.append(calling)
            share = self._room(messages) // (len(calling.tool_calls) + 1)
            for call in calling.tool_calls:
                result = clip(await use(self.context, call, self.tools), share)
                messages.append(ChatMessage("tool", result, tool_call_id=call.id))
                self.calls += 1
        return await self._ask([*messages, ChatMessage("user", ANSWER_NOW)], (), on_text)

    def _room(self, messages: Sequence[ChatMessage]) -> int:
        return self.router.prompt_budget(Work.DEEP) - count_request_tokens(messages, self.tools)

    async def _ask(
        self, messages: Sequence[ChatMessage], tools: Sequence[Tool], on_text: Callable[[str], None]
    ) -> Completion:
        self.tokens = count_request_tokens(messages, tools)
        request = Request(Work.DEEP, self.context.question.viewer.id, tuple(messages), tools)
        return await self.router.complete(request, on_text, self.context.note_model)


class _ShownRecords:
    """Tracks the records shown to the model for one answer. `looked_up` grows as the model uses tools."""

    def __init__(self, question: Question, gathered: GatheredPrompt, budget: int, looked_up: list[RecordId]) -> None:
        self._question = question
        self._gathered = gathered
        self._budget = budget
        self._looked_up = looked_up
        self.given = [item.id for item in gathered.prompt.items if item.use not in MISSED]

    def cited(self, text: str) -> str:
        return check_citations(text, {*self.given, *self._looked_up}, self._question.text)

    def trace(self, model: str | None, tokens: int) -> Trace:
        gathered = self._gathered
        found = [id_ for id_ in dict.fromkeys(self._looked_up) if id_ not in self.given]
        items = [item for item in gathered.prompt.items if item.id not in found]
        return Trace(
            items=(*items, *(TraceItem(id_, Use.LOOKED_UP) for id_ in found)),
            model=model,
            tokens=tokens,
            budget=self._budget,
            by_meaning=gathered.by_meaning,
        )

    def answer(self, completion: Completion, tokens: int) -> Answer:
        gathered, trace = self._gathered, self.trace(completion.model, tokens)
        remarks = {
            CLIPPED: gathered.prompt.clipped,
            ABRIDGED: gathered.prompt.abridge_record,
            CUT_OFF: completion.cut_off,
        }
        applying = tuple(remark for remark, applies in remarks.items() if applies)
        return Answer(self.cited(completion.text).strip() or "…", trace, applying, gathered.needs_summary)
