"""Compose an answer: with a model and its tools, with a model alone or, if none answers, from the notebook."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from remembot.agent import tools
from remembot.agent.at_a_cap import answer_at_a_cap, is_a_cap
from remembot.agent.promises import claims_an_action
from remembot.agent.tool_loop import ToolLoop
from remembot.agent.tools.context import ToolContext
from remembot.channels import Message
from remembot.commands.dispatch import dispatch
from remembot.commands.plain_words import as_command
from remembot.models.errors import UnavailableReason
from remembot.models.messages import Completion, Tool
from remembot.models.router import NeedsUsualPrompt, ToolsUnsupported
from remembot.prompt import notebook
from remembot.prompt.documents import as_items, sources, without_labels
from remembot.prompt.gather import GatheredPrompt, gather, tools_fit
from remembot.prompt.prompt import check_citations
from remembot.prompt.question import Answer, Question
from remembot.services import Services
from remembot.settings.providers import Work
from remembot.texts.language import _
from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.trace import MISSED, Trace, TraceItem, Use
from remembot_memory.records.types import PersonId, RecordId, reminder_keys

TOOL_CALLS_PER_REVIEW = 15
NO_TOOLS = Phrase("This model can't use deep mode's tools, so I'm answering in quick mode.")
CLIPPED = Phrase("Your message was too long for the model, so it read only the start.")
ABRIDGED = Phrase("That is more than the model takes at once, so it read only the likeliest passages.")
CUT_OFF = Phrase("The model ran out of room before it finished. Say “go on” for the rest.")
NOTHING_DONE = Phrase("Nothing was set, changed or forgotten just now. /remind, /remember and /forget always work.")
NOT_FORGOTTEN_YET = Phrase("Nothing is forgotten until you confirm.")
Show = Callable[[str], None]


class Composer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._told_of_no_tools: set[PersonId] = set()
        self._tool_calls: Counter[PersonId] = Counter()

    async def compose(self, context: ToolContext, show: Show) -> Answer:
        """The answer has no text if the context's receipts say all there is to say."""
        question = context.question
        if not self._services.router.configured:
            return await notebook.consult(self._services, question, UnavailableReason.NOT_CONFIGURED.value)
        try:
            return await self._by_rooms_model(question, context, show)
        except ModelUnavailable as error:
            if context.acted or await self._by_rules(context):
                return Answer("", context.trace if context.used else Trace(items=(), model=None))
            if is_a_cap(error):
                return await answer_at_a_cap(self._services, question, str(error))
            return await notebook.consult(self._services, question, str(error))

    async def _by_rooms_model(self, question: Question, context: ToolContext, show: Show) -> Answer:
        try:
            return await self._by_model(question, context, show)
        except NeedsUsualPrompt:
            if context.acted:
                raise
        context.question = replace(question, settings=replace(question.settings, model=None))
        return await self._by_model(context.question, context, show)

    async def _by_model(self, question: Question, context: ToolContext, show: Show) -> Answer:
        # Each round of deep mode would send the pictures again, to a model that may have no tools.
        is_deep = question.mode is Work.DEEP and not question.pictures
        has_no_deep_mode, in_a_room = False, question.origin.room is not None
        if is_deep:
            try:
                return await self._answer(context, show, Work.DEEP, tools.offered(Work.DEEP, True, in_a_room))
            except ToolsUnsupported as error:
                has_no_deep_mode = error.lasting
        try:
            offered = tools.offered(Work.QUICK, question.may_recall, in_a_room)
            answer = await self._answer(context, show, Work.QUICK, offered)
        except ToolsUnsupported:
            if await self._by_rules(context):
                return Answer("", Trace(items=(), model=None))
            answer = await self._answer(context, show, Work.QUICK, ())
        if not has_no_deep_mode or question.viewer.id in self._told_of_no_tools:
            return answer
        self._told_of_no_tools.add(question.viewer.id)
        return replace(answer, remarks=(*answer.remarks, _(NO_TOOLS)))

    async def _answer(self, context: ToolContext, show: Show, work: Work, offered: Sequence[Tool]) -> Answer:
        services, question = self._services, context.question
        if offered and not tools_fit(services, question, work, offered):
            raise ToolsUnsupported("The tools would leave the conversation no room in this model's context.")
        gathered = await gather(services, question, work, offered)
        budget = services.router.prompt_budget(work, question.model)
        shown = _ShownRecords(question, gathered, budget, looked_up=context.seen)
        context.passages = shown.passages
        context.conversation, context.given, context.make_trace = gathered.window.turns, shown.given, shown.trace
        loop = ToolLoop(services.router, work, context, offered)
        completion = await loop.run(gathered.prompt.messages(), lambda text: show(shown.cited(text)))
        answer = shown.answer(completion, context.tokens)
        answer = replace(answer, remarks=(*answer.remarks, *_what_was_not_done(loop, answer.text)))
        self._tool_calls[question.viewer.id] += loop.calls
        if self._tool_calls[question.viewer.id] < TOOL_CALLS_PER_REVIEW:
            return answer
        del self._tool_calls[question.viewer.id]
        return replace(answer, wants_review=True)

    async def _by_rules(self, context: ToolContext) -> bool:
        """Let the rules take a request that they had left to a model which cannot act. False if it is none."""
        services, question = self._services, context.question
        quote = question.quotes[-1] if question.quotes else None
        message = Message(
            origin=question.origin, text=question.text, at=services.clock(), quote=quote, mentions=question.mentions
        )
        if command := await as_command(services, message, model_can_act=False):
            # The message's own id belongs to its turn by now.
            origin = replace(command.origin, message=reminder_keys(command.origin.message)[0])
            async with services.languages.of_person(origin):
                context.receipts += await dispatch(services, replace(command, origin=origin), context.call.standing)
        return command is not None


def _what_was_not_done(loop: ToolLoop, text: str) -> list[str]:
    context = loop.context
    if context.to_forget:
        return [_(NOT_FORGOTTEN_YET)]
    was_wanted = loop.was_asked_again or any(asked is not False for asked in context.asked_for.values())
    return [_(NOTHING_DONE)] if not context.acted and (was_wanted or claims_an_action(text)) else []


class _ShownRecords:
    """Tracks the records shown to the model for one answer. `looked_up` grows as the model uses tools."""

    def __init__(self, question: Question, gathered: GatheredPrompt, budget: int, looked_up: list[RecordId]) -> None:
        self._question = question
        self._gathered = gathered
        self._budget = budget
        self._looked_up = looked_up
        self.passages = list(gathered.passages)
        self.given = [item.id for item in gathered.prompt.items if item.use not in MISSED]

    def cited(self, text: str) -> str:
        text = without_labels(text) if self._question.origin.room else text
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
            passages=as_items(self.passages),
        )

    def answer(self, completion: Completion, tokens: int) -> Answer:
        gathered, trace = self._gathered, self.trace(completion.model, tokens)
        remarks = {
            _(CLIPPED): gathered.prompt.clipped,
            _(ABRIDGED): gathered.prompt.abridge_record,
            _(CUT_OFF): completion.cut_off,
        }
        applying = tuple(sources(completion.text, self.passages, self._question.text))
        applying += tuple(remark for remark, applies in remarks.items() if applies)
        return Answer(self.cited(completion.text).strip(), trace, applying, gathered.needs_summary)
