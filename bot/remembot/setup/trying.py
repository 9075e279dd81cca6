"""Asking until an answer passes its check, or is kept in spite of it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from remembot.checks.findings import Finding, failed, failures
from remembot.checks.report import show
from remembot.configuring.sources import BadSettings
from remembot.settings import Settings
from remembot.setup.asking import choose, is_piped
from remembot.setup.draft import Draft
from remembot_memory.errors import Refused

Check = Callable[[Settings], Coroutine[Any, Any, list[Finding]]]
Propose = Callable[[Draft], Draft | None]


def passes(draft: Draft, check: Check) -> bool:
    settings = draft.settings()
    show(findings := asyncio.run(check(settings)), settings.secrets)
    return not failures(findings)


def until_it_passes(draft: Draft, propose: Propose, check: Check) -> Draft:
    """A proposal of None leaves things as they were."""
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
