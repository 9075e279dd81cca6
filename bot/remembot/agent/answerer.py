"""Answering a burst of messages once, and then telling the person what the model's tools did."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from remembot.agent.compose import Composer
from remembot.agent.delivery import Delivery, Kept
from remembot.agent.log import log_answer, log_attachments, log_messages
from remembot.agent.retry import Exchanges, with_pictures, withdraw_answer
from remembot.agent.streaming import STOPPED, Halt, first_of, is_halted, streaming, unless_halted
from remembot.agent.tools.context import Receipt, ToolContext
from remembot.agent.tools.memory import FOR_EVERYONE, Remember
from remembot.channels import Attachment, Draft, Message, Origin, Reply
from remembot.channels.channel import Retractable, messages_of
from remembot.commands.call import Call
from remembot.commands.documents import offer_to_add
from remembot.commands.forget import preview
from remembot.prompt.question import Answer, Question
from remembot.services import Services
from remembot.state.outbox import PublicReply
from remembot.state.retry import retry_db
from remembot.texts.language import _, reason
from remembot.texts.wording import escape, with_closed_code_block
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Role
from remembot_memory.text.attachments import asks_to_keep

NOTHING_SAID = Phrase("I'm here. Write your question after my name, or send /help.")
LAST_ANSWER_STANDS = Phrase("My last answer stands.")
NO_PREVIEW = Phrase("I was restarted, and have forgotten nothing yet. Ask me again, or use /forget.")
Amend = Callable[[Reply], Awaitable[Reply]]


async def _written(services: Services, origin: Origin, receipts: Sequence[Receipt]) -> list[Reply]:
    """The messages that follow an answer: what its tools did, and what they want confirmed."""
    if not receipts:
        return []
    call, replies = await Call.make(services, origin), []
    async with services.languages.of_person(origin):  # These go to the person, even from an answer in a room.
        for write in receipts:
            try:
                replies.append(write if isinstance(write, Reply) else await write(call))
            except (Refused, NotFound) as error:
                replies.append(Reply(escape(reason(error))))
    return replies


class Burst(Protocol):
    """The messages that one person is sending in one go."""

    @property
    def messages(self) -> Sequence[str]:
        """The ids of those taken so far."""

    async def take(self) -> Sequence[Message]:
        """Those not taken yet, once the person pauses."""

    async def goes_on(self) -> None:
        """Returns if and when there is another to take."""


class Answerer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._composer = Composer(services)
        self._exchanges = Exchanges(services)

    async def answer(
        self,
        burst: Burst,
        draft: Draft,
        delivery: Delivery,
        halt: Halt,
        unread: Sequence[str] = (),
        amend: Amend | None = None,
    ) -> None:
        """`unread` says why the first message's voice note was not heard. `amend` may add to the finished answer."""
        services, question, answer, files = self._services, None, None, list[Attachment]()
        while answer is None:
            messages = await burst.take()
            if any(message.attachments for message in messages):
                files += [file for message in messages for file in message.attachments]
                question = await log_attachments(services, messages, question, halt)
            question = await log_messages(services, messages, question)
            if unread:
                question, unread = replace(question, unread=(*unread, *question.unread)), ()
            if question.is_empty:
                halt.cancel()
                self._exchanges.note(question, draft)
                why = f"_{_(STOPPED)}_" if is_halted(halt) else "\n".join(question.unread)
                return await draft.finish(Reply(why or _(NOTHING_SAID)))
            context = ToolContext(Call.for_tools(services, question.origin, question.viewer), question)
            answer = await self._compose(context, draft, halt, burst)
        assert question is not None
        reply = await _final_reply(context, answer, amend)
        receipts = await self._receipts(context)
        if files and _wants_them_kept(context):
            offer = await retry_db(partial(offer_to_add, services, question.origin, files))
            receipts += [offer] if offer else []
        after_a_crash = (*receipts, Reply(_(NO_PREVIEW))) if context.to_forget else tuple(receipts)
        turns = tuple(turn if turn.role is Role.PERSON else replace(turn, text="") for turn in question.turns)
        await delivery.keep(Kept(reply=reply, answer=answer, turns=turns, receipts=after_a_crash), burst.messages)
        await self._send_and_log(question, answer, reply, draft, delivery)
        return await delivery.send([*receipts, *await self._forget_preview(context)])

    async def resume(self, origin: Origin, kept: Kept, delivery: Delivery) -> None:
        """Send what is left of the replies that a process had finished when it died."""
        if kept.answer:
            viewer = await retry_db(self._services.view(origin).viewer)
            question = Question(origin=origin, viewer=viewer, turns=kept.turns)
            async with self._services.outbox.channel(origin).draft(origin) as draft:
                delivery.follow(draft)
                await self._send_and_log(question, kept.answer, kept.reply, draft, delivery)
        await delivery.send(kept.receipts)

    async def _send_and_log(
        self, question: Question, answer: Answer, reply: Reply | None, draft: Draft, delivery: Delivery
    ) -> None:
        if reply:
            await delivery.finish(draft, reply)
        # Only this is tried again, because the answer has been sent.
        await retry_db(partial(log_answer, self._services, question, answer, messages_of(draft)))
        self._exchanges.note(question, draft)

    async def retry(self, origin: Origin, halt: Halt) -> bool:
        """Answer this person's last question here again. False if there is none."""
        services = self._services
        if (last := await self._exchanges.last(origin)) is None:
            return False
        async with services.languages.of_room(origin), services.outbox.channel(origin).draft(origin) as draft:
            question = await unless_halted(with_pictures(services, last.question), halt) or last.question
            # With the question's own id, a reminder that the first answer set is not set again.
            asker = replace(origin, message=question.origin.message)
            context = ToolContext(Call.for_tools(services, asker, question.viewer), question)
            answer = await self._compose(context, draft, halt)
            assert answer is not None
            is_worse = not answer.text or (question.replaces is not None and answer.trace.model is None)
            if is_worse and question.replaces is not None:
                answer = replace(answer, remarks=(*answer.remarks, _(LAST_ANSWER_STANDS)))
            if reply := await _final_reply(context, answer):
                await draft.finish(reply)
        if not is_worse:
            await retry_db(partial(withdraw_answer, services, question))
            await retry_db(partial(log_answer, services, question, answer, messages_of(draft)))
            self._exchanges.note(question, draft)
            if isinstance(last.draft, Retractable):
                await last.draft.retract()
        for receipt in (*await self._receipts(context), *await self._forget_preview(context)):
            await services.outbox.answer(origin, receipt)
        return True

    async def _compose(
        self, context: ToolContext, draft: Draft, halt: Halt, burst: Burst | None = None
    ) -> Answer | None:
        """None if the person said more before the model had begun to write or to use a tool."""
        async with streaming(draft) as stream:
            composing = asyncio.create_task(self._composer.compose(context, stream.grow))
            tasks: list[asyncio.Task[object]] = [composing]
            if burst:
                tasks.append(asyncio.create_task(burst.goes_on()))
            try:
                await first_of(*tasks, halt)
                if not (composing.done() or halt.done()):
                    if not (stream.text or context.used):
                        return None
                    await first_of(composing, halt)
                if not is_halted(halt):
                    answer = await composing
                    halt.cancel()
                    return replace(answer, cancelled=frozenset(context.cancelled))
            finally:
                for task in tasks:
                    task.cancel()  # Which also closes the model's stream.
                await asyncio.gather(*tasks, return_exceptions=True)
        return Answer(stream.text.strip(), context.trace, (_(STOPPED),), stopped=True)

    async def _receipts(self, context: ToolContext) -> list[Reply]:
        return await retry_db(partial(_written, self._services, context.question.origin, context.receipts))

    async def _forget_preview(self, context: ToolContext) -> list[Reply]:
        """Written once the answer is logged, because forgetting may take the answer too."""
        previews = [partial(preview, selection=context.to_forget)] if context.to_forget else []
        return await retry_db(partial(_written, self._services, context.question.origin, previews))


def _wants_them_kept(context: ToolContext) -> bool:
    """Whether the person asked to have something remembered, in the model's reading or in the rules'."""
    by_the_model = any(context.asked_for.get(request) for request in (Remember.request, FOR_EVERYONE))
    return by_the_model or asks_to_keep(context.question.text)


async def _final_reply(context: ToolContext, answer: Answer, amend: Amend | None = None) -> Reply | None:
    """The answer as it is sent. If the model said nothing, the first receipt takes its place, if it may be shown."""
    if answer.withheld:
        return None
    reply = _as_reply(context.question, answer)
    first = context.receipts[0] if context.receipts and not reply.text else None
    if isinstance(first, PublicReply) or (isinstance(first, Reply) and context.question.origin.room is None):
        reply = first
        del context.receipts[0]
    reply = reply if reply.text else Reply(_("See my next message to you.") if context.acted else "…")
    return await amend(reply) if amend and not answer.stopped else reply


def _as_reply(question: Question, answer: Answer) -> Reply:
    remarks = [*answer.remarks, *question.unread]
    text = with_closed_code_block(answer.text) if remarks else answer.text
    return Reply("\n\n".join(filter(None, [text, *(f"_{remark}_" for remark in remarks)])))
