"""Requests in plain words that rules can turn into a command, with no call to a model."""

import asyncio
import re

from remembot.actions.reminders import latest_reminder, list_reminders
from remembot.channels import Command, Message
from remembot.commands.call import Call, as_id
from remembot.commands.reminders import named_by
from remembot.services import Services
from remembot.state.open_questions import Missing
from remembot.texts import typed
from remembot.texts.typed import LEAD_IN, NEVER_MIND, POLITE, QUESTION, THAT, TRANSLATED, after, keys_of, ways
from remembot.texts.yes_or_no import NO
from remembot.times.intents import (
    SPOKEN,
    as_reminder_command,
    as_translated_reminder_command,
    is_wholly_read,
    request_in,
)
from remembot.times.resolve import Unclear, resolve
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.attachments import asks_to_keep
from remembot_memory.text.intents import asks_to_forget, asks_to_remember
from remembot_memory.text.terms import terms

REMEMBER = Phrase("Typed to have something kept, like “remember”:")
STATEMENT = Phrase("Typed between “remember” or “forget” and a statement, like “that”:")
FORGET = Phrase("Typed to have something forgotten, like “forget”:")
TOPIC = Phrase("Typed between “forget” and a topic, like “about”:")
EVERYTHING = Phrase("Typed after “forget”, like “everything about me”:")
_SAVE_AS_SKILL = re.compile(
    r"(?:(?:please|ok|okay|great|thanks|now|can you|could you)\W+)*(?:save|keep|store|remember) "
    r"(?:that|this|it|these steps) as an? (?P<scope>global )?skill"
    r"(?:,? (?:called|named) (?P<name>.{1,64}?))?(?:,? please)?[.!?]*",
    re.IGNORECASE,
)
_FOR_THE_ROOM = re.compile(
    r"(?:please,? )?(?:remember|note|save|keep)(?: this| that)? for (?:the (?:team|room|channel|group)|everyone|us all)"
    r"(?: that\b|[:,.]| -|$)\s*+(?P<text>.*)",
    re.IGNORECASE | re.DOTALL,
)


async def as_command(services: Services, message: Message, *, model_can_act: bool) -> Command | None:
    """Return the command that a message asks for, if any. What the rules half understand is left to a model."""
    origin, text = message.origin, message.text.strip()
    if text.strip(".!?").lower() == "help" and not (message.quote or message.attachments):
        return Command(origin=origin, name="help")
    if saving := _SAVE_AS_SKILL.fullmatch(text):
        options = {"scope": "global"} if saving["scope"] else {}
        return Command(origin=origin, name="skills", text=f"save {saving['name'] or ''}", options=options)
    if command := as_reminder_command(message) or await as_translated_reminder_command(message):
        call = await Call.make(services, origin)
        if command.text.startswith("move last "):  # "Make it 11" may be about anything.
            return command if not model_can_act and await latest_reminder(call) else None
        return command if not model_can_act or await _is_sure(call, command) else None
    if origin.room and (for_all := _FOR_THE_ROOM.fullmatch(text)) and (for_all["text"] or message.quote):
        origin = await services.outbox.with_rights(origin)
        return Command(origin=origin, name="note", text=for_all["text"], quote=message.quote)
    if message.quote and asks_to_keep(text):
        return Command(origin=origin, name="remember", quote=message.quote)
    if fact := asks_to_remember(text):
        return Command(origin=origin, name="remember", text=fact)
    if (words := asks_to_forget(text)) is not None:
        return Command(origin=origin, name="forget", text=words or (message.quote.text if message.quote else ""))
    for language in TRANSLATED:
        said = typed.without(text, language, LEAD_IN, POLITE)
        command, is_sure = _to_remember(message, said, language) or _to_forget(message, said, language) or (None, False)
        if command and (is_sure or not model_can_act):
            return command
    return None


def _to_remember(message: Message, said: str, language: str) -> tuple[Command, bool] | None:
    """The `/remember` that words in another language ask for, and whether that is sure."""
    if (rest := after(said, REMEMBER, language)) is None or "?" in rest:
        return None
    stated = after(typed.without(rest, language, POLITE), STATEMENT, language)
    fact = typed.without_politeness(rest if stated is None else stated, language)
    if not fact or keys_of(fact) in ways(THAT, language):
        return (Command(origin=message.origin, name="remember", quote=message.quote), True) if message.quote else None
    if ":" in rest and keys_of(typed.without_politeness(rest.partition(":")[0], language)) in (
        (),
        *ways(THAT, language),
    ):
        stated = fact = rest.partition(":")[2].strip()
    if stated is None and (after(fact, QUESTION, language) is not None or len(keys_of(fact)) < 2):
        return None
    # In a room, only a model can tell whether it is meant for everyone.
    is_sure = stated is not None and not message.origin.room
    return Command(origin=message.origin, name="remember", text=fact), is_sure


def _to_forget(message: Message, said: str, language: str) -> tuple[Command, bool] | None:
    """The same for `/forget`. Only "forget that" is sure, since a topic may be an idiom."""
    if (rest := after(said, FORGET, language)) is None or "?" in rest:
        return None
    rest = typed.without_politeness(rest, language)
    if keys_of(rest) in ways(THAT, language):
        return Command(origin=message.origin, name="forget", text=message.quote.text if message.quote else ""), True
    if keys_of(rest) in ways(EVERYTHING, language):
        return Command(origin=message.origin, name="forget", text="everything"), False
    topic = typed.without(rest, language, TOPIC, STATEMENT)
    is_an_idiom = after(said, NEVER_MIND, language) is not None or after(rest, NO, language) is not None
    if is_an_idiom or not terms(topic) or re.search(r"[,.;!] ", topic):
        return None
    return Command(origin=message.origin, name="forget", text=topic), False


async def _is_sure(call: Call, command: Command) -> bool:
    """Whether a command about reminders would be carried out with no question, except the one for a time zone."""
    if SPOKEN not in command.options:
        which = command.text.removeprefix("cancel ")
        is_by_words = which not in (command.text, "all", "last") and not as_id(which)
        return not is_by_words or len(named_by(which, await list_reminders(call))) == 1
    request = await asyncio.to_thread(request_in, command.text)
    question = call.services.reminder_questions.open_for(call.origin)
    was_just_sent = question is not None and question.missing is Missing.NOTHING
    if not (request and is_wholly_read(request) and (request.text or command.quote or was_just_sent)):
        return False
    if request.translated and (call.origin.room or command.quote):
        return False  # Only a model can tell whom it is for, or how much of it the quoted message gives.
    try:
        now, zone = call.services.clock(), call.viewer.person.zone or "UTC"
        return (await asyncio.to_thread(resolve, request.when, now, zone)).sure
    except Unclear:
        return False
