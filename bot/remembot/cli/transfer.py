"""`remembot export` and `remembot import`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import typer

from remembot.app.app import App
from remembot.channels import Origin
from remembot.cli.open_bot import with_app
from remembot.cli.options import USER_HELP
from remembot.cli.output_paths import check_output
from remembot.cli.startup import account_of, say
from remembot.commands.transfer import (
    describe_import,
    describe_old,
    describe_preview,
    describe_removal,
    examples,
    reporting,
)
from remembot_memory.admin import copying
from remembot_memory.records.audience import NOBODY
from remembot_memory.records.errors import NotFound, Refused

EMBEDDED_AT_ONCE = 1_000
"""The vectors of a larger import are left to the running bot, or to `remembot jobs run`."""


def export(file: Path, user: str) -> None:

    async def work(bot: App) -> None:
        check_output(file, bot.services.settings)
        view = bot.services.view(Origin(account=account_of(user)))
        if await view.person() == NOBODY:
            raise NotFound(f"Nothing is stored for {account_of(user)}. Check --user: {USER_HELP}")
        with _replacing(file) as out:
            await (view.exports.write_zip if file.suffix.lower() == ".zip" else view.exports.write_json)(out)
        say(f"Wrote {file}.")

    with_app(work)


def import_files(files: list[Path] | None, user: str, *, undo: bool, preview: bool, encoding: str | None) -> None:

    async def tell(news: str) -> None:
        typer.echo(news, err=True)

    async def work(bot: App) -> None:
        view, added = bot.services.view(Origin(account=account_of(user))), 0
        if undo == bool(files) or (undo and preview):
            raise Refused("Give a file to import, or --undo by itself.")
        if undo:
            if (old := await view.imports.old_latest()) and sys.stdin.isatty():
                typer.confirm(f"{describe_old(old, await view.viewer())} Go ahead?", abort=True)
            say(describe_removal(await view.imports.undo()))
        for file in files or ():
            with _reading(file) as source:
                if preview:
                    found = await view.imports.preview(source, file.name, encoding=encoding)
                    say(describe_preview(found, await view.viewer(), "give `--encoding NAME`"))
                    continue
                done = await view.imports.import_file(source, file.name, reporting(tell), encoding=encoding)
            say(describe_import(done))
            if done.guessed_encodings:
                say("\n".join(examples(done, await view.viewer(), "`--undo` it and import it with `--encoding NAME`")))
            if done.to_learn_from:
                say("That happens while the bot runs, or with `remembot jobs run`.")
            added += done.new.total()
        if preview:
            say("Nothing was changed.")
        elif added <= EMBEDDED_AT_ONCE:
            await bot.maintenance.quick.run_due(await view.person())
        else:
            say("Search finds it by keywords now, and by meaning once the bot or `remembot jobs run` has caught up.")

    with_app(work)


@contextmanager
def _reading(file: Path) -> Iterator[IO[bytes]]:
    try:
        with file.open("rb") as source:
            yield source
    except OSError as error:
        raise Refused(f"Cannot read {file}: {error.strerror or 'it is not a file'}. Give a file's path.") from None


@contextmanager
def _replacing(file: Path) -> Iterator[IO[bytes]]:
    """Open a private file for an export. An earlier export stays until the new one is complete."""
    try:
        if file.exists() and not file.is_file():  # A pipe or a device.
            with file.open("wb") as out:
                yield out
        else:
            with copying.replacing(file.resolve(), same_owner=False) as draft, draft.open("wb") as out:
                yield out
    except BrokenPipeError:
        pass  # Its reader has stopped, as `head` does.
    except OSError as error:
        raise Refused(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
