"""`remembot prune`: the operator confirms a shorter retention."""

from collections import Counter
from typing import Annotated

import typer

from remembot.app import App
from remembot.cli.running import say, with_app
from remembot.wording import count
from remembot_memory.records import PersonId


def prune(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False) -> None:
    """After lowering the retention settings, delete the messages that only the earlier ones still keep."""
    held: Counter[PersonId] = Counter()

    async def look(bot: App) -> None:
        held.update(await bot.maintenance.held_back())

    with_app(look)
    if not held:
        say("No message is kept for longer than the settings say.")
        return
    lost = f"{count(held.total(), 'message')} of {count(len(held), 'person')}"
    if not yes:
        typer.confirm(f"The retention in the settings deletes {lost}, for good. Go ahead?", abort=True)
    with_app(lambda bot: bot.maintenance.stop_holding_back(held))
    say(f"Deleted {lost}.")
