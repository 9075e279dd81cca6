"""Every command, declared once. Adapters build their menus from this."""

from remembot.commands import (  # noqa: F401 - importing a module declares its commands
    accounts,
    browsing,
    confirming,
    consent,
    erasing,
    explaining,
    forgetting,
    graph,
    helping,
    introducing,
    ledger,
    operating,
    privacy,
    projects,
    reminders,
    replies,
    saving,
    searching,
    settings,
    skills,
    transfer,
    web,
)
from remembot.commands.call import COMMANDS

MENU = tuple(COMMANDS[name].entry for name in helping.in_menu_order())

__all__ = ["COMMANDS", "MENU"]
