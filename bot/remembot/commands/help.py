"""`/help`, the order of the menu, and the replies of `/stop` and `/retry` when there is no answer to act on."""

from difflib import get_close_matches

from remembot.channels import Option, Reply
from remembot.commands.call import COMMANDS, Call, command
from remembot.state.access import AccessLevel
from remembot.texts.language import _
from remembot.texts.wording import escape
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

MAIN = ("remember", "recall", "memories", "forget", "undo", "why", "remind", "new", "privacy", "help")
FOR_MODERATORS, FOR_OPERATORS = Phrase("Access"), Phrase("Operator")
GROUPS = {
    Phrase("Answers"): ("stop", "retry"),
    Phrase("Reminders"): ("brief",),
    Phrase("Facts"): ("edit", "pin", "unpin", "history", "ledger", "graph", "sleep", "context"),
    Phrase("With others"): ("note", "docs", "team", "catchup", "room", "share", "unshare", "link", "unlink"),
    Phrase("Long work"): ("project", "skills", "instructions", "mode"),
    Phrase("Your data"): (
        "memory",
        "offrecord",
        "settings",
        "dashboard",
        "token",
        "export",
        "import",
        "erase",
        "confirm",
        "cancel",
        "status",
        "usage",
    ),
    FOR_MODERATORS: ("allow", "deny", "access"),
    FOR_OPERATORS: ("cap", "uncap"),
}
NOTHING_TO_STOP = Phrase("I'm not writing an answer for you here, so there is nothing to stop.")


def in_menu_order() -> list[str]:
    return list(dict.fromkeys([*MAIN, *(name for names in GROUPS.values() for name in names), *COMMANDS]))


def unknown_command(name: str) -> Refused:
    if close := get_close_matches(name, COMMANDS, n=1):
        return Refused(
            Phrase("I don't know that command. Did you mean /{guess}? /help all lists them.", guess=close[0])
        )
    return Refused(Phrase("I don't know that command. /help all lists them."))


@command(
    "help",
    Phrase("What I can do"),
    Option("command", Phrase("A command to explain, or: all")),
    for_anyone_known=True,
    safe_to_repeat=True,
    introduces=True,
)
async def help_(call: Call) -> Reply:
    if (name := call.text.lower().lstrip("/")) not in ("", "all"):
        if name not in COMMANDS:
            raise unknown_command(name)
        entry = COMMANDS[name].entry
        lines = [f"/{name}: {_(entry.description)}."]
        lines += [f"• `/{name} …` {escape(_(o.description))}" for o in entry.options[:1]]
        lines += [f"• `{o.name}:{'|'.join(o.choices) or '…'}` {escape(_(o.description))}" for o in entry.options[1:]]
        return Reply("\n".join(lines))
    if call.viewer.person.consent is Consent.ON:
        lines = [_("Just talk to me: I remember what matters, and use it only where you said it may be heard.")]
    else:
        lines = [_("Once your memory is on, I remember what matters, and use it only where you said it may be heard.")]
    lines += [_("You can also ask in your own words, as in “remind me tomorrow at 9 to call Mum” or “forget that”.")]
    lines += [f"/{each}: {_(COMMANDS[each].entry.description)}" for each in MAIN if each != "help"]
    if not name:
        return Reply("\n".join([*lines, _("`/help all` lists the other commands.")]))
    shown = {FOR_MODERATORS: call.moderates, FOR_OPERATORS: call.standing is AccessLevel.OPERATOR}
    groups = {title: names for title, names in GROUPS.items() if shown.get(title, True)}
    lines += ["", *(f"**{_(title)}:** {' '.join(f'/{name}' for name in names)}" for title, names in groups.items())]
    return Reply("\n".join([*lines, _("`/help COMMAND` explains one.")]))


@command("stop", Phrase("Stop the answer that I am writing"), safe_to_repeat=True)
async def stop(call: Call) -> Reply:
    return Reply(_(NOTHING_TO_STOP))


@command("retry", Phrase("Replace my last answer with a new one"), safe_to_repeat=True)
async def retry(call: Call) -> Reply:
    return Reply(_("I have no question of yours here to answer again, so please send it anew."))
