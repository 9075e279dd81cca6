"""Turning memory on and off, going off the record, and starting a new conversation."""

from collections.abc import Sequence
from dataclasses import replace

from remembot.actions.action import Caller, Who, action
from remembot.channels import Message, Origin, Reply
from remembot.prompt.question import is_off_record
from remembot.services import Services
from remembot.state.buttons import Choice, ConsentQuestion
from remembot.state.unsaved_turns import UnsavedTurn
from remembot.texts.wording import count, escape, listing
from remembot.texts.yes_or_no import invites_a_yes, opens_with_yes, yes_or_no
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import IDLE, RecordId, Role, Turn
from remembot_memory.text.attachments import attachment_id


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def turn_memory_on(caller: Caller) -> int:
    """Turn memory on, and store what was said while the consent question was open. Return how many messages that is."""
    await caller.view.profile.set_consent(Consent.ON)
    waiting = caller.services.unsaved_turns.take_keepable(caller.viewer.id)
    replies = {unsaved.origin.message: unsaved.turn for unsaved in waiting if unsaved.turn.role is Role.BOT}
    stored: dict[RecordId, Turn] = {}
    for said in waiting:
        if said.turn.role is not Role.BOT:
            await _store(caller.services, said, replies.get(said.origin.message), stored)
    return sum(turn.role is not Role.BOT for turn in stored.values())


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def just_chat(caller: Caller) -> None:
    """Decline memory. The conversation goes on, and agreeing later does not store what was said so far."""
    await caller.view.profile.set_consent(Consent.JUST_CHAT)
    caller.services.unsaved_turns.let_go(caller.viewer.id)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def turn_memory_off(caller: Caller) -> None:
    """Stop recalling and learning, and drop the person's unsaved turns. Nothing stored is deleted."""
    await caller.view.profile.set_consent(Consent.OFF)
    caller.services.unsaved_turns.drop(lambda unsaved: unsaved.turn.owner == caller.viewer.id)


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
    caller.services.unsaved_turns.end(caller.viewer)


@action(writes=True, safe_to_repeat=True)
async def new_conversation(caller: Caller) -> bool:
    """End the conversation in this place. Return whether it was off the record."""
    await caller.view.log.end()
    caller.services.unsaved_turns.end(caller.viewer)
    return is_off_record(caller.viewer, caller.services.clock())


async def _store(services: Services, said: UnsavedTurn, reply: Turn | None, stored: dict[RecordId, Turn]) -> None:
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
        text = reply.text if reply and all(id_ > 0 for id_ in trace.given) else None
        if (logged := await view.log.answered(stored[turn.id], text, trace)) and reply:
            stored[reply.id] = logged


def _renumbered(trace: Trace, stored: dict[RecordId, Turn]) -> Trace:
    """Replace the ids of unsaved turns in a trace with their stored ids."""
    return replace(trace, items=tuple(replace(i, id=stored[i.id].id) if i.id in stored else i for i in trace.items))


QUESTION = "May I remember you?"
REMEMBER_ME = Choice("Remember me", "consent", {"answer": Consent.ON})
JUST_CHAT = Choice("Just chat", "consent", {"answer": Consent.JUST_CHAT})
STATES = {
    Consent.ON: "on",
    Consent.OFF: "off: I keep, recall and learn nothing",
    Consent.JUST_CHAT: "not on, as you chose: I keep only what you /remember",
}


def memory_state(viewer: Viewer) -> str:
    return STATES.get(viewer.person.consent, "not on yet: I keep only what you /remember")


def who_reads(services: Services) -> str:
    if recipients := services.router.recipients():
        return f"To answer and to learn, I send your words and related memories to {escape(listing(recipients))}."
    return "No AI provider sees your words: no model is set up."


def retention(services: Services, viewer: Viewer) -> str:
    return count(services.settings.policy.retention(viewer.person.retention_days), "day")


async def ask_consent(
    services: Services, origin: Origin, viewer: Viewer, *, alone: bool = True, after_a_yes: bool = False
) -> Reply:
    """To be sent last. Unless it is `alone`, a bare yes may mean something else, and will not be taken for consent."""
    await services.view(origin).profile.set_consent(Consent.ASKED)
    question = ConsentQuestion(services.clock(), _room(origin), is_alone=alone, after_a_yes=after_a_yes)
    await services.buttons.keep_consent_question(viewer.id, question)
    terms = (
        "Memory is not on yet: I couldn't tell that you meant this question."
        if after_a_yes
        else f"If you agree, I keep the messages you send me for {retention(services, viewer)}, and facts and "
        "summaries from them until they fade or you remove them. Until then, nothing outlives this conversation "
        f"unless you ask me to keep it. {who_reads(services)}"
    )
    how = "Say yes or no" if alone else "Say “remember me” or “just chat”"
    return Reply(
        f"**{QUESTION}** {terms}\n{how}, or send /memory on later. /privacy has the details.",
        await services.buttons.offer(viewer.id, origin, [REMEMBER_ME, JUST_CHAT]),
    )


async def take_question(services: Services, viewer: Viewer) -> ConsentQuestion | None:
    """The unanswered question as it stood before this event, after which it is no longer the last thing said."""
    if viewer.person.consent is not Consent.ASKED:
        return None
    if (question := await services.buttons.consent_question(viewer.id)) and question.is_last:
        await services.buttons.keep_consent_question(viewer.id, replace(question, is_last=False))
    return question


def typed_consent(message: Message, question: ConsentQuestion | None) -> Consent | None:
    """The answer in a message of someone who has been asked. A button's label counts at any time."""
    if message.attachments:
        return None
    for choice, word in ((REMEMBER_ME, "yes"), (JUST_CHAT, "no")):
        before, label, after = message.text.lower().partition(choice.label.lower())
        # "Sure, remember me" is an answer, and "you remember me" is not.
        if label and before.split()[-1:] != ["you"] and yes_or_no(f"{before} {word} {after}") is (word == "yes"):
            return Consent(choice.arguments["answer"])
    if message.quote:
        is_meant = QUESTION in message.quote.text
    else:
        is_meant = bool(question and question.is_last and question.is_alone and question.room == _room(message.origin))
    if not is_meant or (answer := yes_or_no(message.text)) is None:
        return None
    return Consent.ON if answer else Consent.JUST_CHAT


async def ask_if_due(services: Services, said: Sequence[Message], before: ConsentQuestion | None) -> None:
    """After an answer: at first contact, in private once its buttons expire, and after a yes that did not count."""
    origin = said[-1].origin
    viewer = await services.view(origin).viewer()
    if viewer.person.consent not in (Consent.UNASKED, Consent.ASKED):
        return
    is_first = viewer.person.consent is Consent.UNASKED or (before is None and not origin.room)
    just_told = before and before.after_a_yes and not before.is_last and services.clock() - before.at < IDLE
    if not is_first and (just_told or not any(opens_with_yes(message.text) for message in said)):
        return
    turns = [
        unsaved.turn for unsaved in services.unsaved_turns.window(viewer) if unsaved.origin.message == origin.message
    ]
    alone = not any(turn.role is Role.BOT and invites_a_yes(turn.text) for turn in turns)
    asking = await ask_consent(services, origin, viewer, alone=alone, after_a_yes=not is_first)
    if not await services.outbox.say(origin, asking):
        await services.view(origin).profile.set_consent(Consent.UNASKED)  # They have not seen it.


async def with_offer(services: Services, origin: Origin, viewer: Viewer, reply: Reply) -> Reply:
    """For someone whose memory is not on: the reply, which now says so and has the button."""
    if viewer.person.consent is Consent.ASKED:  # So that a yes to this is followed up.
        offered = ConsentQuestion(services.clock(), _room(origin), is_alone=False)
        await services.buttons.keep_consent_question(viewer.id, offered)
    notice = f"Your memory is {memory_state(viewer)}. /memory on turns it on."
    button = await services.buttons.offer(viewer.id, origin, [REMEMBER_ME])
    return replace(reply, text=f"{reply.text}\n{notice}".lstrip(), buttons=(*reply.buttons, *button))


def _room(origin: Origin) -> str | None:
    return origin.room.id if origin.room else None
