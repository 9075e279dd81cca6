"""Chat in a terminal, or through a pipe."""

import sys

from remembot.channels import Channel
from remembot.settings.schema import Settings
from remembot_adapters.terminal.screens import Earlier, Pipe, Screen


def create(
    settings: Settings, *, account: str | None = None, room: str | None = None, earlier: Earlier | None = None
) -> Channel | None:
    """Return a terminal channel if the command line names an account. No setting turns the terminal on."""
    if account is None:
        return None
    from remembot_adapters.terminal.channel import TerminalChannel

    return TerminalChannel(account, room, _choose_screen(settings.bot_name, earlier))


def _choose_screen(bot_name: str, earlier: Earlier | None) -> Screen:
    if sys.stdin.isatty() and sys.stdout.isatty():
        from remembot_adapters.terminal.keyboard import Keyboard

        return Keyboard(bot_name, earlier)
    return Pipe()
