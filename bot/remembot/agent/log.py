"""Log messages, attachments and replies: in the database with consent, and otherwise only in RAM."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from remembot.agent.streaming import Halt, unless_halted
from remembot.channels import Attachment, Message, Quote
from remembot.prompt.attachments import ReadAttachment, read, warn_of_secrets
from remembot.prompt.prompt import check_citations
from remembot.prompt.question import MOST_PICTURES, Answer, Question, is_keepable
from remembot.services import Services
from remembot.texts.language import _
from remembot_memory.records.audience import Viewer, is_off_record, is_recorded
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.records.types import RecordId, Role, Turn
from remembot_memory.text.attachments import MOST_ATTACHMENTS, abridge, attachment_id
from remembot_memory.text.intents import is_correction

BROKEN_OFF = "[stopped at their request]"
READ_AT_ONCE = 3
QUOTED_TOKENS = 1_500
TOO_MANY = Phrase(
    "I take {most_attachments} attachments at a time, so send the rest again.", most_attachments=MOST_ATTACHMENTS
)


async def log_messages(services: Services, messages: Sequence[Message], so_far: Question | None = None) -> Question:
    origin, now = messages[-1].origin, services.clock()
    view = services.view(origin)
    viewer = await view.viewer()
    if is_off_record(viewer, now):
        await view.profile.stay_off_record()
    turns, quotes = (list(so_far.turns), list(so_far.quotes)) if so_far else ([], [])
    for said in messages:
        if said.quote and said.quote not in quotes:
            quotes.append(said.quote)
        if not said.text.strip():
            continue
        if is_recorded(viewer, now):
            message, link = said.origin.message, said.origin.link
            turns.append(await view.log.add(said.text, at=said.at, message=message, link=link, to_answer=True))
        else:
            turns.append(services.unsaved_turns.add(viewer, said.origin, said.text, keepable=is_keepable(viewer, now)))
    text = "\n".join(turn.text for turn in turns if turn.role is Role.PERSON)
    question = so_far or Question(origin=origin, viewer=viewer)
    mentions = tuple(dict.fromkeys([*question.mentions, *(named for said in messages for named in said.mentions)]))
    question = replace(question, mentions=mentions)
    if origin.room:
        settings, last = await services.rooms.settings(origin.room), messages[-1]
        question = replace(question, settings=settings, topic=last.topic, parent_title=last.parent_title)
    return replace(question, origin=origin, viewer=viewer, text=text, quotes=tuple(quotes), turns=tuple(turns))


async def log_answer(services: Services, question: Question, answer: Answer, shown_in: Sequence[str] = ()) -> None:
    """`shown_in` are the platform's messages that hold the answer."""
    if not question.turns:
        return
    *earlier, asked = question.turns
    also = (TraceItem(turn.id, Use.CONVERSATION) for turn in earlier if turn.id not in answer.trace.given)
    trace = replace(answer.trace, items=(*answer.trace.items, *also))
    # The notebook only quotes, and its quotes would come back as recall. Citations would soon be out of date.
    reply = check_citations(answer.text, ()) if trace.model else None
    if answer.stopped:  # With no reply after it, the next answer would take up this question too.
        reply = f"{reply or ''} {BROKEN_OFF}".strip()
    # A reply that was given someone's unstored words may repeat them, so it is not stored either.
    if reply and min(given := (trace.given - answer.cancelled) | {asked.id}) < 0:
        await _keep_reply_unsaved(services, question, reply, given, trace, shown_in)
        reply = None
    if asked.id < 0:
        services.unsaved_turns.trace(question.viewer, asked, trace)
        return
    log = services.view(question.origin).log
    await log.answered(asked, reply, trace, answer.cancelled, shown_in)
    if answer.noted:
        await log.keep([turn.id for turn in question.turns])
    if answer.wants_review or any(is_correction(turn.text) for turn in question.turns if turn.role is Role.PERSON):
        await log.review(asked)


async def _keep_reply_unsaved(
    services: Services, question: Question, reply: str, given: set[RecordId], trace: Trace, shown_in: Sequence[str]
) -> None:
    alive = await services.view(question.origin).log.fingerprints(given)
    if all(id_ < 0 or id_ in alive for id_ in given):
        keepable = is_keepable(question.viewer, services.clock())
        fingerprints = {id_: alive.get(id_) for id_ in given}
        services.unsaved_turns.add(
            question.viewer,
            question.origin,
            reply,
            keepable=keepable,
            given=fingerprints,
            passages=[item.id for item in trace.passages],
            shown_in=shown_in,
        )


async def log_attachments(
    services: Services, messages: Sequence[Message], so_far: Question | None, halt: Halt
) -> Question:
    """Read and log the messages' attachments, and return the question with them added. `log_messages` adds the text."""
    origin = messages[-1].origin
    view = services.view(origin)
    question = so_far or Question(origin=origin, viewer=await view.viewer())
    sent = [(said, number, each) for said in messages for number, each in enumerate(said.attachments, 1)]
    taken = sent[: max(MOST_ATTACHMENTS - len(question.attached), 0)]
    reading = _read_all(services, question, [attachment for *_, attachment in taken])
    if (readings := await unless_halted(reading, halt)) is None:
        return question
    viewer = await view.viewer()  # Reading takes a while, and consent can be withdrawn from another place.
    turns, quotes = list(question.turns), list(question.quotes)
    for (said, number, attachment), found in zip(taken, readings, strict=True):
        if found.text and attachment.quoted:
            quotes.append(Quote(await asyncio.to_thread(abridge, found.entry, said.text, QUOTED_TOKENS)))
        elif found.text:
            turns.append(await _log_attachment(services, viewer, said, number, found.entry))
    await warn_of_secrets(services, origin, readings)
    reasons = [found.reason for found in readings if found.reason]
    if len(taken) < len(sent):
        reasons.append(_(TOO_MANY))
    pictures = {found.picture: found.attachment for found in readings if found.picture}
    return replace(
        question,
        turns=tuple(turns),
        quotes=tuple(quotes),
        pictures=(*question.pictures, *pictures)[:MOST_PICTURES],
        photos=(*question.photos, *pictures.values())[:MOST_PICTURES],
        unread=tuple(dict.fromkeys([*question.unread, *reasons])),
    )


async def _read_all(services: Services, question: Question, attachments: Sequence[Attachment]) -> list[ReadAttachment]:
    slots = asyncio.Semaphore(READ_AT_ONCE)

    async def read_one(attachment: Attachment) -> ReadAttachment:
        async with slots:
            return await read(services, question.origin, question.viewer.id, attachment)

    reading = [asyncio.create_task(read_one(attachment)) for attachment in attachments]
    try:
        return await asyncio.gather(*reading)
    finally:
        for task in reading:
            task.cancel()


async def _log_attachment(services: Services, viewer: Viewer, said: Message, number: int, text: str) -> Turn:
    origin, now = said.origin, services.clock()
    if not is_recorded(viewer, now):
        return services.unsaved_turns.add(viewer, origin, text, keepable=is_keepable(viewer, now), attachment=number)
    message = attachment_id(origin.message, number)
    log = services.view(origin).log
    return await log.add(text, at=said.at, message=message, link=origin.link, role=Role.ATTACHMENT)
