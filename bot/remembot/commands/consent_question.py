"""Asking a person whether the bot may remember them, and recognising the answer."""

from collections.abc import Sequence
from dataclasses import replace

from remembot.actions.consent import mark_asked, unsaved_replies
from remembot.actions.status import list_recipients
from remembot.channels import Message, Origin, Reply
from remembot.commands.call import Call
from remembot.services import Services
from remembot.state.access import AccessLevel
from remembot.state.buttons import Choice, ConsentQuestion
from remembot.texts.wording import count, escape, listing
from remembot.texts.yes_or_no import invites_a_yes, opens_with_yes, yes_or_no
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.types import IDLE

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


def who_reads(recipients: list[str]) -> str:
    if recipients:
        return f"To answer and to learn, I send your words and related memories to {escape(listing(recipients))}."
    return "No AI provider sees your words: no model is set up."


async def ask_consent(call: Call, *, alone: bool = True, after_a_yes: bool = False) -> Reply:
    """Build the consent question, which must be the last reply that is sent.

    A bare yes counts as consent only if the question is `alone`, with no other question that the yes might answer.
    """
    services, origin, viewer = call.services, call.origin, call.viewer
    await mark_asked(call)
    recipients = await list_recipients(call)
    retention = count(services.settings.policy.retention(viewer.person.retention_days), "day")
    question = ConsentQuestion(services.clock(), _room(origin), is_alone=alone, after_a_yes=after_a_yes)
    await services.buttons.keep_consent_question(viewer.id, question)
    terms = (
        "Memory is not on yet: I couldn't tell that you meant this question."
        if after_a_yes
        else f"If you agree, I keep the messages you send me for {retention}, and facts and "
        "summaries from them until they fade or you remove them. Until then, nothing outlives this conversation "
        f"unless you ask me to keep it. {who_reads(recipients)}"
    )
    how = "Say yes or no" if alone else "Say “remember me” or “just chat”"
    return Reply(
        f"**{QUESTION}** {terms}\n{how}, or send /memory on later. /privacy has the details.",
        await call.offer(REMEMBER_ME, JUST_CHAT),
    )


async def take_question(services: Services, viewer: Viewer) -> ConsentQuestion | None:
    """Return the open consent question, and record that the person has sent something since it was asked."""
    if viewer.person.consent is not Consent.ASKED:
        return None
    if (question := await services.buttons.consent_question(viewer.id)) and question.is_last:
        await services.buttons.keep_consent_question(viewer.id, replace(question, is_last=False))
    return question


def typed_consent(message: Message, question: ConsentQuestion | None) -> Consent | None:
    """The answer to the consent question in a message, if any. Typing a button's label counts at any time."""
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
    """Ask for consent after answering a message, if that is due.

    It is due at first contact, in private once the question's buttons have expired, and after a yes that did not count.
    """
    origin = said[-1].origin
    call = await Call.make(services, origin, standing=AccessLevel.ALLOWED)  # The message was just answered.
    viewer = call.viewer
    if viewer.person.consent not in (Consent.UNASKED, Consent.ASKED):
        return
    is_first = viewer.person.consent is Consent.UNASKED or (before is None and not origin.room)
    just_told = before and before.after_a_yes and not before.is_last and services.clock() - before.at < IDLE
    if not is_first and (just_told or not any(opens_with_yes(message.text) for message in said)):
        return
    alone = not any(map(invites_a_yes, await unsaved_replies(call)))
    if not await services.outbox.say(origin, await ask_consent(call, alone=alone, after_a_yes=not is_first)):
        await mark_asked(call, asked=False)  # They have not seen the question.


async def with_offer(call: Call, reply: Reply) -> Reply:
    """Add to a reply that the person's memory is not on, and the button that turns it on."""
    if call.viewer.person.consent is Consent.ASKED:  # So that a bare yes to this reply leads to the full question.
        offered = ConsentQuestion(call.services.clock(), _room(call.origin), is_alone=False)
        await call.services.buttons.keep_consent_question(call.viewer.id, offered)
    notice = f"Your memory is {memory_state(call.viewer)}. /memory on turns it on."
    button = await call.offer(REMEMBER_ME)
    return replace(reply, text=f"{reply.text}\n{notice}".lstrip(), buttons=(*reply.buttons, *button))


def _room(origin: Origin) -> str | None:
    return origin.room.id if origin.room else None
