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
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import escape, with_closed_code_block
from remembot.texts.yes_or_no import invites_a_yes, opens_with_yes, yes_or_no
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import IDLE

QUESTION = Phrase("May I remember you?")
LABELS = {Consent.ON: Phrase("Remember me"), Consent.JUST_CHAT: Phrase("Just chat")}
STATES = {
    Consent.ON: Phrase("on"),
    Consent.OFF: Phrase("off: I keep, recall and learn nothing"),
    Consent.JUST_CHAT: Phrase("not on, as you chose: I keep only what you /remember"),
}


def memory_state(viewer: Viewer) -> str:
    consent = viewer.person.consent
    return _(STATES[consent]) if consent in STATES else _("not on yet: I keep only what you /remember")


def who_reads(recipients: list[str]) -> str:
    if recipients:
        return _(
            "To answer and to learn, I send your words and related memories to {recipients}.",
            recipients=escape(listing(recipients)),
        )
    return _("No AI provider sees your words: no model is set up.")


async def ask_consent(call: Call, *, alone: bool = True, after_a_yes: bool = False, briefly: bool = False) -> Reply:
    """Build the consent question, which must be the last reply that is sent.

    A bare yes counts as consent only if the question is `alone`, with no other question that the yes might answer.
    """
    services, origin, viewer = call.services, call.origin, call.viewer
    await mark_asked(call)
    recipients = await list_recipients(call)
    retention = services.settings.policy.retention(viewer.person.retention_days)
    question = ConsentQuestion(services.clock(), _room(origin), is_alone=alone, after_a_yes=after_a_yes)
    await services.buttons.keep_consent_question(viewer.id, question)
    if after_a_yes:
        terms = _("Memory is not on yet: I couldn't tell that you meant this question.")
    elif briefly:
        terms = ngettext(
            "I would keep your messages to me for {count:,} day, and facts from them. {who_reads}",
            "I would keep your messages to me for {count:,} days, and facts from them. {who_reads}",
            retention,
            who_reads=who_reads(recipients),
        )
    else:
        terms = ngettext(
            "If you agree, I keep the messages you send me for {count:,} day, and facts and summaries from them until "
            "they fade or you remove them. Until then, nothing outlives this conversation unless you ask me to keep "
            "it. {who_reads}",
            "If you agree, I keep the messages you send me for {count:,} days, and facts and summaries from them "
            "until they fade or you remove them. Until then, nothing outlives this conversation unless you ask me to "
            "keep it. {who_reads}",
            retention,
            who_reads=who_reads(recipients),
        )
    if briefly:
        rest = " " + _("/memory on agrees, and /privacy says more.")
    elif alone:
        rest = "\n" + _("Say yes or no, or send /memory on later. /privacy has the details.")
    else:
        rest = "\n" + _("Say “remember me” or “just chat”, or send /memory on later. /privacy has the details.")
    return Reply(f"**{_(QUESTION)}** {terms}{rest}", await call.offer(*map(_choice, LABELS)))


def _choice(answer: Consent) -> Choice:
    return Choice(_(LABELS[answer]), "consent", {"answer": answer})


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
    labels = [(choice, label) for choice, english in LABELS.items() for label in (english, _(english))]
    for choice, wording in labels:
        word = "yes" if choice is Consent.ON else "no"
        before, label, after = message.text.lower().partition(wording.lower())
        # "Sure, remember me" is an answer, and "you remember me" is not.
        if label and before.split()[-1:] != ["you"] and yes_or_no(f"{before} {word} {after}") is (word == "yes"):
            return choice
    if message.quote:
        answer_before, asks, _terms = message.quote.text.partition(_(QUESTION))
        is_meant = bool(asks) and not invites_a_yes(answer_before.rstrip("* \n"))
    else:
        is_meant = bool(question and question.is_last and question.is_alone and question.room == _room(message.origin))
    if not is_meant or (answer := yes_or_no(message.text)) is None:
        return None
    return Consent.ON if answer else Consent.JUST_CHAT


async def ask_if_due(services: Services, said: Sequence[Message], before: ConsentQuestion | None) -> None:
    """In private, ask for consent after answering a message, if that is due."""
    origin = said[-1].origin
    if (question := await _due_question(services, said, before)) and not await services.outbox.say(origin, question):
        await ask_again_later(services, origin, None)


async def with_question(
    services: Services, said: Sequence[Message], before: ConsentQuestion | None, answer: Reply
) -> Reply:
    """In a room, put the question on the answer: a message of its own is noise, and a direct one is unsolicited."""
    if (question := await _due_question(services, said, before, answer.text)) is None:
        return answer
    text = with_closed_code_block(answer.text)
    return replace(answer, text=f"{text}\n\n{question.text}", buttons=(*answer.buttons, *question.buttons))


async def ask_again_later(services: Services, origin: Origin, before: ConsentQuestion | None) -> None:
    """Take back a first question that the person has not seen."""
    if before is None:
        await mark_asked(await Call.make(services, origin, standing=AccessLevel.ALLOWED), asked=False)


async def _due_question(
    services: Services, said: Sequence[Message], before: ConsentQuestion | None, answer: str | None = None
) -> Reply | None:
    """It is due at first contact, in private once its buttons have expired, and after a yes that did not count."""
    origin = said[-1].origin
    call = await Call.make(services, origin, standing=AccessLevel.ALLOWED)  # The message was just answered.
    viewer = call.viewer
    if viewer.person.consent not in (Consent.UNASKED, Consent.ASKED):
        return None
    is_first = viewer.person.consent is Consent.UNASKED or (before is None and not origin.room)
    just_told = before and before.after_a_yes and not before.is_last and services.clock() - before.at < IDLE
    if not is_first and (just_told or not any(opens_with_yes(message.text) for message in said)):
        return None
    alone = not any(map(invites_a_yes, await unsaved_replies(call) if answer is None else [answer]))
    return await ask_consent(call, alone=alone, after_a_yes=not is_first, briefly=answer is not None)


async def with_offer(call: Call, reply: Reply) -> Reply:
    """Add to a reply that the person's memory is not on, and the button that turns it on."""
    if call.viewer.person.consent is Consent.ASKED:  # So that a bare yes to this reply leads to the full question.
        offered = ConsentQuestion(call.services.clock(), _room(call.origin), is_alone=False)
        await call.services.buttons.keep_consent_question(call.viewer.id, offered)
    notice = _("Your memory is {memory_state}. /memory on turns it on.", memory_state=memory_state(call.viewer))
    button = await call.offer(_choice(Consent.ON))
    return replace(reply, text=f"{reply.text}\n{notice}".lstrip(), buttons=(*reply.buttons, *button))


def _room(origin: Origin) -> str | None:
    return origin.room.id if origin.room else None
