"""Taking down both sides of an exchange: in the log with consent, and otherwise only in RAM."""

from collections.abc import Sequence
from dataclasses import replace

from remembot.answering.citations import check_citations
from remembot.answering.question import Answer, Question
from remembot.channels import Message
from remembot.consent import is_keepable, is_off_record, is_recorded
from remembot.services import Services
from remembot_memory.records import RecordId, Role
from remembot_memory.tiers.trace import Traced, Use

BROKEN_OFF = "[stopped at their request]"


async def take_down(services: Services, messages: Sequence[Message], so_far: Question | None = None) -> Question:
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
            turns.append(await view.log.add(said.text, at=said.at, message=said.origin.message, link=said.origin.link))
        else:
            turns.append(services.scratch.jot(viewer, said.origin, said.text, keepable=is_keepable(viewer, now)))
    text = "\n".join(turn.text for turn in turns if turn.role is Role.PERSON)
    question = so_far or Question(origin=origin, viewer=viewer)
    return replace(question, origin=origin, viewer=viewer, text=text, quotes=tuple(quotes), turns=tuple(turns))


async def record(services: Services, question: Question, answer: Answer) -> None:
    if not question.turns:
        return
    *earlier, asked = question.turns
    also = (Traced(turn.id, Use.CONVERSATION) for turn in earlier if turn.id not in answer.trace.given)
    trace = replace(answer.trace, items=(*answer.trace.items, *also))
    # The notebook only quotes, and its quotes would come back as recall. Citations would soon be out of date.
    reply = check_citations(answer.text, ()) if trace.model else None
    if answer.stopped:  # With no reply after it, the next answer would take up this question too.
        reply = f"{reply or ''} {BROKEN_OFF}".strip()
    # A reply that was given someone's unstored words may repeat them, so it is not stored either.
    if reply and min(given := trace.given | {asked.id}) < 0:
        await _jot_reply(services, question, reply, given)
        reply = None
    if asked.id < 0:
        services.scratch.trace(question.viewer, asked, trace)
        return
    log = services.view(question.origin).log
    await log.answered(asked, reply, trace)
    if answer.noted:
        await log.keep([turn.id for turn in question.turns])
    if answer.wants_review:
        await log.review(asked)


async def _jot_reply(services: Services, question: Question, reply: str, given: set[RecordId]) -> None:
    alive = await services.view(question.origin).log.fingerprints(given)
    if all(id_ < 0 or id_ in alive for id_ in given):
        keepable = is_keepable(question.viewer, services.clock())
        marks = {id_: alive.get(id_) for id_ in given}
        services.scratch.jot(question.viewer, question.origin, reply, keepable=keepable, given=marks)
