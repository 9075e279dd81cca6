"""Turning memory on and off, going off the record, and starting a new conversation."""

from dataclasses import replace

from remembot.actions.action import Caller, Who, action
from remembot.services import Services
from remembot.state.unsaved_turns import UnsavedTurn
from remembot_memory.records.audience import Consent, is_off_record
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import RecordId, Role, Turn
from remembot_memory.text.attachments import attachment_id


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def turn_memory_on(caller: Caller) -> int:
    """Turn memory on, and store what was said while the consent question was open. Return how many messages that is."""
    await caller.view.profile.set_consent(Consent.ON)
    await caller.services.unsaved_turns.catch_up()
    waiting = caller.services.unsaved_turns.take_keepable(caller.viewer.id)
    replies = {unsaved.origin.message: unsaved for unsaved in waiting if unsaved.turn.role is Role.BOT}
    stored: dict[RecordId, Turn] = {}
    for said in waiting:
        if said.turn.role is not Role.BOT:
            await _store(caller.services, said, replies.get(said.origin.message), stored)
    return sum(turn.role is not Role.BOT for turn in stored.values())


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def just_chat(caller: Caller) -> None:
    """Decline memory. The conversation goes on, and agreeing later does not store what was said so far."""
    await caller.view.profile.set_consent(Consent.JUST_CHAT)
    caller.services.unsaved_turns.make_unkeepable(caller.viewer.id)
    await caller.services.unsaved_turns.drop_elsewhere(caller.viewer.id)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def turn_memory_off(caller: Caller) -> None:
    """Stop recalling and learning, and drop the person's unsaved turns. Nothing stored is deleted."""
    await caller.view.profile.set_consent(Consent.OFF)
    caller.services.unsaved_turns.drop(lambda unsaved: unsaved.turn.owner == caller.viewer.id)
    await caller.services.unsaved_turns.drop_elsewhere(caller.viewer.id)


@action(writes=True, safe_to_repeat=True)
async def mark_asked(caller: Caller, *, asked: bool = True) -> None:
    """Record whether the person has been shown the consent question. An answer that they have given stays."""
    if caller.viewer.person.consent in (Consent.UNASKED, Consent.ASKED):
        await caller.view.profile.set_consent(Consent.ASKED if asked else Consent.UNASKED)


@action()
async def unsaved_replies(caller: Caller) -> list[str]:
    """The bot's replies to the caller's message, if they were not stored."""
    window = caller.services.unsaved_turns.window(caller.viewer)
    turns = [unsaved.turn for unsaved in window if unsaved.origin.message == caller.origin.message]
    return [turn.text for turn in turns if turn.role is Role.BOT]


@action(writes=True)
async def go_off_record(caller: Caller) -> None:
    """Start a conversation in this place that is not stored."""
    await caller.view.profile.go_off_record()
    await caller.services.unsaved_turns.end(caller.viewer)


@action(writes=True, safe_to_repeat=True)
async def new_conversation(caller: Caller) -> bool:
    """End the conversation in this place. Return whether it was off the record."""
    await caller.view.log.end()
    await caller.services.unsaved_turns.end(caller.viewer)
    return is_off_record(caller.viewer, caller.services.clock())


async def _store(
    services: Services, said: UnsavedTurn, reply: UnsavedTurn | None, stored: dict[RecordId, Turn]
) -> None:
    """Store an unsaved turn and its reply. `stored` maps the ids of unsaved turns to the turns stored for them."""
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
        text = reply.turn.text if reply and all(id_ > 0 for id_ in trace.given) else None
        shown_in = reply.shown_in if reply else ()
        if (logged := await view.log.answered(stored[turn.id], text, trace, shown_in=shown_in)) and reply:
            stored[reply.turn.id] = logged


def _renumbered(trace: Trace, stored: dict[RecordId, Turn]) -> Trace:
    """Replace the ids of unsaved turns in a trace with their stored ids."""
    return replace(trace, items=tuple(replace(i, id=stored[i.id].id) if i.id in stored else i for i in trace.items))
