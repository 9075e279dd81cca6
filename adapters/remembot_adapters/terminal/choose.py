"""Choosing between a keyboard and a pipe."""

import sys

from remembot_adapters.terminal.screens import Earlier, Pipe, Screen


def choose_screen(bot_name: str, earlier: Earlier | None) -> Screen:
    if sys.stdin.isatty() and sys.stdout.isatty():
        from remembot_adapters.terminal.keyboard import Keyboard

        return Keyboard(bot_name, earlier)
    return Pipe()
