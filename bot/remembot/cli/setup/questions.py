"""Ask the operator questions, at a keyboard or through a pipe, until an answer passes its check."""

import asyncio
import getpass
import re
import sys
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from remembot.channels.findings import Finding, failed, failures
from remembot.cli.doctor.report import show
from remembot.cli.setup.config_file import ConfigDraft
from remembot.settings.schema import Settings
from remembot.settings.sources import BadSettings
from remembot_memory.records.errors import Refused

T = TypeVar("T")
_COPIED_WITH_IT = re.compile(r"^(?:export +)?[A-Z_]+(?:TOKEN|KEY) *= *|^(?:Bot|Bearer) +")
Check = Callable[[Settings], Coroutine[Any, Any, list[Finding]]]
Propose = Callable[[ConfigDraft], ConfigDraft | None]


def is_piped() -> bool:
    return not sys.stdin.isatty()


def ask(question: str, default: str = "") -> str:
    return _line(f"{question} [{default}]: " if default else f"{question}: ", hidden=False) or default


def agrees(question: str) -> bool:
    """Ask for yes or no, where Enter is no.

    Anything else asks again, since it may have been typed ahead for something else.
    """
    while (answer := ask(f"{question} [y/N]").lower()) not in ("", "n", "no", "y", "yes"):
        print("Answer yes or no.")
    return answer.startswith("y")


def ask_secret(question: str) -> str:
    return _COPIED_WITH_IT.sub("", _line(f"{question} (hidden): ", hidden=True)).strip("\"'`")


def choose(question: str, options: Mapping[str, T]) -> T:
    """Ask for an option, by its number or the start of its label. Enter takes the first."""
    for number, label in enumerate(options, 1):
        print(f"  {number}. {label}")
    while True:
        answer = ask(question, "1").lower()
        numbered = [label for number, label in enumerate(options, 1) if answer == str(number)]
        if len(meant := numbered or [label for label in options if label.lower().startswith(answer)]) == 1:
            return options[meant[0]]
        complaint = f"Answer with a number from 1 to {len(options)}."
        if is_piped():  # The lines that follow were written for other questions, and may be secrets.
            raise Refused(f"That line does not answer “{question}”. {complaint}")
        print(complaint)


def _line(prompt: str, *, hidden: bool) -> str:
    if not is_piped():
        return (getpass.getpass(prompt) if hidden else input(prompt)).strip()
    print(prompt, flush=True)
    try:
        line = sys.stdin.readline()  # Once the lines run out, each question takes its default.
        line.encode()
    except UnicodeError:
        raise Refused("The answers are not UTF-8. Save them with that encoding.") from None
    return line.lstrip("\ufeff").strip()


def passes(draft: ConfigDraft, check: Check) -> bool:
    settings = draft.settings()
    show(findings := asyncio.run(check(settings)), settings.secrets)
    return not failures(findings)


def until_it_passes(draft: ConfigDraft, propose: Propose, check: Check) -> ConfigDraft:
    """Ask for changes until they pass the check. If `propose` returns None, the draft is returned unchanged."""
    while proposed := propose(draft):
        can_be_kept = True
        try:
            if passes(proposed, check):
                return proposed
        except BadSettings as error:  # The bot would not start.
            show([failed(str(error))], [])
            can_be_kept = False
        if is_piped():  # Asking again would take the next line, and send one platform another's token.
            raise Refused("That answer did not pass its check.")
        if can_be_kept and choose("What now?", {"Try again": False, "Keep it anyway": True}):
            return proposed
    return draft
