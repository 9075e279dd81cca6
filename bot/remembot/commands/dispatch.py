"""Finding and running what a command or button asks for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from remembot.actions.action import nothing_erased_on_failure
from remembot.channels import Command, Option, Press, RememberThis, Reply
from remembot.commands.call import COMMANDS, Call
from remembot.commands.confirm import carry_out
from remembot.commands.consent_question import ask_consent, with_offer
from remembot.commands.facts import remember_this
from remembot.commands.help import unknown_command
from remembot.services import Services
from remembot.state.access import AccessLevel
from remembot.state.outbox import PublicReply
from remembot.texts.language import _, listing, reason
from remembot.texts.wording import escape
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase

WITHOUT_THE_OFFER = frozenset(
    {"access", "allow", "brief", "deny", "docs", "mode", "remind", "retry", "room", "stop", "token"}
    | {"cancel", "confirm", "erase", "link", "memory", "unlink"}
    | {"cap", "uncap", "usage"}
)
"""While memory is not on, every other command offers to turn it on. These are not about memory, or change that."""


async def dispatch(services: Services, event: Command | Press | RememberThis, standing: AccessLevel) -> list[Reply]:
    call = await Call.make(services, event.origin, standing=standing)
    if isinstance(event, RememberThis):
        return [await remember_this(call, event)]
    if isinstance(event, Press):
        with nothing_erased_on_failure():
            chosen = await services.buttons.press(call.viewer.id, event.data)
        stale = _("That button is someone else's, has been used, or has expired. Send the command again.")
        return [await carry_out(call, chosen) if chosen else Reply(stale)]
    if (declared := COMMANDS.get(event.name)) is None:
        raise unknown_command(event.name)
    text, options = parse(event, declared.entry.options)
    asks = declared.introduces and _should_ask_consent(call, event)
    offers = not asks and call.viewer.person.consent is not Consent.ON and event.name not in WITHOUT_THE_OFFER
    try:
        typed = replace(
            call, text=text, options=options, attachments=event.attachments, quote=event.quote, mentions=event.mentions
        )
        reply = await declared.run(typed)
    except (Refused, NotFound) as error:
        if not offers:
            raise
        reply = Reply(escape(reason(error)))
    if asks:
        # In a room the reply is private, so a yes said in the room does not follow it.
        return [reply, await ask_consent(call, alone=not call.origin.room)]
    if not offers:
        return [reply]
    async with services.languages.of_person(call.origin):  # The command may have changed it.
        if isinstance(reply, PublicReply):  # The room need not know whose memory is off.
            return [reply, await with_offer(call, Reply(""))]
        return [await with_offer(call, reply)]


def _should_ask_consent(call: Call, event: Command) -> bool:
    """Ask once, and again for someone who left the question open and starts over."""
    starts_over = event.name == "start" and "answer" not in event.options and not call.origin.room
    consent = call.viewer.person.consent
    return consent is Consent.UNASKED or (consent is Consent.ASKED and starts_over)


def parse(event: Command, declared: Sequence[Option]) -> tuple[str, dict[str, str]]:
    """The free text, and the options: native ones, and those typed as `until:friday` or `when:"last week"`."""
    text, options = event.text, {name: value.strip() for name, value in event.options.items() if value.strip()}
    for option in declared[1:]:
        if typed := re.search(rf'(?:^|\s){option.name}:(?:["“]([^"”]*)["”]|(\S+))', text, re.IGNORECASE):
            options[option.name] = typed[1] or typed[2] or ""
            text = text[: typed.start()] + text[typed.end() :]
        if option.choices and option.name in options:
            options[option.name] = options[option.name].lower()
            if options[option.name] not in option.choices:
                raise Refused(
                    Phrase(
                        "The choices for {name} are {choices}.", name=option.name, choices=listing(list(option.choices))
                    )
                )
    return text.strip(), options
