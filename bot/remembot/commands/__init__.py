"""Every command, declared once. Adapters build their menus from this."""

from remembot.commands import (  # noqa: F401 - importing a module declares its commands
    accounts,
    confirm,
    facts,
    forget,
    graph,
    help,
    interview,
    ledger,
    memories,
    operator,
    privacy,
    projects,
    recall,
    reminders,
    settings,
    skills,
    transfer,
    web,
)
from remembot.commands.call import COMMANDS

MENU = tuple(COMMANDS[name].entry for name in help.in_menu_order())

__all__ = ["COMMANDS", "MENU"]
