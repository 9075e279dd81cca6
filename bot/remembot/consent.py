"""Asking whether to remember, and acting on the answer."""

from dataclasses import replace
from datetime import datetime

from remembot.channels import Origin, Reply
from remembot.scratch import Jotting
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.wording import count, escape, listing
from remembot_memory.audience import Viewer
from remembot_memory.knowledge.attachments import attachment_id
from remembot_memory.people.person import Consent
from remembot_memory.records import RecordId, Role, Turn
from remembot_memory.tiers.trace import Trace

STATES = {
    Consent.ON: "on",
    Consent.OFF: "off: I keep, recall and learn nothing",
    Consent.JUST_CHAT: "just chat: I keep only what you /remember",
}


def memory_state(viewer: Viewer) -> str:
    return STATES.get(viewer.person.consent, "not on yet")


def is_off_record(viewer: Viewer, now: datetime) -> bool:
    return viewer.off_record_until is not None and now < viewer.off_record_until


def is_recorded(viewer: Viewer, now: datetime) -> bool:
    return viewer.person.consent is Consent.ON and not is_off_record(viewer, now)


def is_keepable(viewer: Viewer, now: datetime) -> bool:
    """Whether agreeing later would keep what is said now."""
    return viewer.person.consent in (Consent.UNASKED, Consent.ASKED) and not is_off_record(viewer, now)


def who_reads(services: Services) -> str:
    if recipients := services.router.recipients():
        return f"To answer and to learn, I send your words and related memories to {escape(listing(recipients))}."
    return "No AI provider sees your words: no model is set up."


def retention(services: Services, viewer: Viewer) -> str:
    return count(services.settings.policy.retention(viewer.person.retention_days), "day")


async def ask_consent(services: Services, origin: Origin, viewer: Viewer) -> Reply:
    await services.view(origin).profile.set_consent(Consent.ASKED)
    choices = [
        Choice("Remember me", "consent", {"answer": Consent.ON}),
        Choice("Just chat", "consent", {"answer": Consent.JUST_CHAT}),
    ]
    return Reply(
        f"**May I remember you?** If you agree, I keep the messages you send me for {retention(services, viewer)}, and "
        "facts and summaries from them until they fade or you remove them. Until then, nothing outlives this "
        f"conversation unless you ask me to keep it. {who_reads(services)}\n"
        "/memory on agrees too, and /privacy has the details.",
        await services.buttons.offer(viewer.id, origin, choices),
    )


async def agree(services: Services, origin: Origin, viewer: Viewer) -> int:
    """Turn memory on, and keep what was said while the question was open. Returns how many messages that was."""
    await services.view(origin).profile.set_consent(Consent.ON)
    jottings = services.scratch.take_keepable(viewer.id)
    replies = {jotting.origin.message: jotting.turn for jotting in jottings if jotting.turn.role is Role.BOT}
    stored: dict[RecordId, Turn] = {}
    for said in jottings:
        if said.turn.role is not Role.BOT:
            await _keep(services, said, replies.get(said.origin.message), stored)
    return sum(turn.role is not Role.BOT for turn in stored.values())


async def _keep(services: Services, said: Jotting, reply: Turn | None, stored: dict[RecordId, Turn]) -> None:
    view, turn = services.view(said.origin), said.turn
    viewer = await view.viewer()
    # Since then the account may have been unlinked, the project changed, or the room opened to its server.
    if (viewer.id, viewer.project) != (turn.owner, turn.project) or viewer.audience().space not in (
        None,
        turn.audience.space,
    ):
        return
    message = attachment_id(said.origin.message, said.attachment) if said.attachment else said.origin.message
    stored[turn.id] = await view.log.add(turn.text, at=turn.at, message=message, link=said.origin.link, role=turn.role)
    if said.trace:
        trace = _renumbered(said.trace, stored)
        # An id that is still negative is the words of someone else who has not agreed.
        text = reply.text if reply and all(id_ > 0 for id_ in trace.given) else None
        if (logged := await view.log.answered(stored[turn.id], text, trace)) and reply:
            stored[reply.id] = logged


def _renumbered(trace: Trace, stored: dict[RecordId, Turn]) -> Trace:
    return replace(trace, items=tuple(replace(i, id=stored[i.id].id) if i.id in stored else i for i in trace.items))
