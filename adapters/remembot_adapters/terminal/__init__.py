"""Chat in a terminal, or through a pipe."""

from remembot.channels import Channel
from remembot.settings.schema import Settings
from remembot_adapters.terminal.choose import choose_screen
from remembot_adapters.terminal.screens import Earlier


def create(
    settings: Settings, *, account: str | None = None, room: str | None = None, earlier: Earlier | None = None
) -> Channel | None:
    """No setting turns the terminal on: it runs when the command line names who is talking."""
    if account is None:
        return None
    from remembot_adapters.terminal.channel import TerminalChannel

    return TerminalChannel(account, room, choose_screen(settings.bot_name, earlier))
