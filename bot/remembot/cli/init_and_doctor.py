"""Setting the bot up, and checking that it is."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from remembot.cli.startup import plain_errors, say
from remembot.texts.wording import count
from remembot_memory.records.errors import Refused


def init(
    key_file: Annotated[
        Path | None, typer.Option(help="Keep the database's key in this file, or take it from there.", dir_okay=False)
    ] = None,
    no_key: Annotated[bool, typer.Option("--no-key", help="Leave a new database unencrypted.")] = False,
) -> None:
    """Ask for a provider and tokens, check each, and write the settings. Piped input is read as one answer a line."""
    from remembot.cli.setup.wizard import set_up

    with plain_errors():
        if key_file and no_key:
            raise Refused("Give --key-file or --no-key, not both.")
        finished = set_up(key_file.expanduser().absolute() if key_file else None, encrypted=not no_key)
    raise typer.Exit(0 if finished else 1)


def doctor() -> None:
    """Check the settings, database, tokens, model and embedder, and name each fix. Changes nothing."""
    from remembot.channels.findings import failures
    from remembot.cli.doctor.doctor import examine

    with plain_errors():
        problems = failures(asyncio.run(examine()))
    say(f"\n{count(problems, 'problem')} to fix." if problems else "\nReady to run.")
    raise typer.Exit(1 if problems else 0)
