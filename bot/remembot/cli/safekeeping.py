"""The operator's commands for the whole store. None opens the bot, so they work on a database that it cannot."""

import asyncio
import shlex
import sys
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Annotated

import typer

from remembot.cli.outputs import check_output
from remembot.cli.running import plain_errors, say, settings_and_log
from remembot.settings import Settings
from remembot.wording import count, listing
from remembot_memory.errors import Refused
from remembot_memory.protocols import system_clock
from remembot_memory.safekeeping import backups, moving
from remembot_memory.safekeeping.folder import Folder
from remembot_memory.safekeeping.restoring import Restoration, restoring
from remembot_memory.storage.database import file_at
from remembot_memory.storage.file import SqliteFile

BACK_UP_POSTGRES = "Back it up with `pg_dump --format=custom --file=remembot.dump URL`, or with your host's backups."
RESTORE_POSTGRES = (
    "Stop Remembot, and run `pg_restore --no-owner --dbname=URL remembot.dump` on an empty database. "
    "That brings back whatever people have forgotten or erased since the dump, so tell them."
)


def add_to(app: typer.Typer) -> None:
    for command in (backup, restore, move):
        app.command()(command)


def backup(
    to: Annotated[Path | None, typer.Argument(help="A new file or a folder, in place of the backups folder.")] = None,
) -> None:
    """Make a checked copy of the SQLite database. The bot may be running."""
    with plain_errors():
        file = _file(settings := settings_and_log(), BACK_UP_POSTGRES)
        if to and not (to := to.expanduser()).is_dir():
            check_output(to, settings)
        made = backups.back_up(file, system_clock(), to)
        say(f"Backed up to {made} ({_size(made)}), and checked.")
        say("It is encrypted: restoring it needs the key." if file.key else "Like the database, it is not encrypted.")
        rotated = made.parent.resolve() == Folder(file).path.resolve() and (to is None or to.is_dir())
        say(_lifetime(settings, rotated))


def restore(
    file: Annotated[Path | None, typer.Argument(help="The backup. Without it, the backups are listed.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Put a backup in place of the SQLite database, without what people have forgotten or erased since."""
    with plain_errors():
        store = _file(settings := settings_and_log(), RESTORE_POSTGRES)
        if file is None:
            if yes:  # A script must not take a list for a restore.
                raise Refused(_choices(store))
            say(_choices(store))
            return
        listed = Folder(store).path / file
        path = listed if listed.exists() and not file.exists() else file.expanduser()
        _restore(settings, store, path, yes)


def move(
    url: Annotated[
        str | None, typer.Argument(help="An empty PostgreSQL database. By default, REMEMBOT_DATABASE_URL.")
    ] = None,
) -> None:
    """Copy the SQLite database to PostgreSQL, and verify every row. The file is left as it is."""
    with plain_errors():
        settings = settings_and_log()
        configured = file_at(settings.database, settings.key)
        file = configured or _file(settings.model_copy(update={"database_url": None}), "")
        moved = asyncio.run(moving.move(file, url or settings.database))
        say(
            f"Moved {count(moved['people'], 'person')} and {count(moved['records'], 'record')}: "
            f"{count(sum(moved.values()), 'row')} in all, each read back and compared."
        )
        if configured or url not in (None, settings.database):
            say("Set REMEMBOT_DATABASE_URL to that URL, then start Remembot.")
        say(f"Erasure no longer reaches {file.path} or its backups. Delete them once the bot runs well on PostgreSQL.")
        say(f"Remembot neither encrypts PostgreSQL nor makes daily backups of it. {BACK_UP_POSTGRES}")


def _file(settings: Settings, on_postgres: str) -> SqliteFile:
    if (file := file_at(settings.database, settings.key)) is None:
        raise Refused(f"This command is for SQLite, and the database is on PostgreSQL. {on_postgres}")
    return file


def _choices(store: SqliteFile) -> str:
    folder = Folder(store)
    if not (found := folder.backups()):
        return f"There are no backups in {folder.path}. If you keep one elsewhere, run `remembot restore FILE`."
    lines = [f"  {each.file.path.name}  {_size(each.file.path)}" for each in found]
    example = f"remembot restore {shlex.quote(found[0].file.path.name)}"
    return "\n".join([f"The backups in {folder.path}, newest first, by UTC:", *lines, f"Name one, as in `{example}`."])


def _restore(settings: Settings, store: SqliteFile, path: Path, yes: bool) -> None:
    # The question is asked outside the event loop, which would keep Ctrl-C from it.
    with asyncio.Runner() as loop, ExitStack() as leaving:
        entered = AsyncExitStack()
        leaving.callback(lambda: loop.run(entered.aclose()))
        restoration = loop.run(entered.enter_async_context(restoring(store, path, system_clock)))
        say(f"{path} is sound.")
        say("\n".join(_consequences(restoration)))
        if not (yes or _agrees(f"Replace {store.path} with it? [y/N] ")):
            raise Refused("Nothing was changed. To go on without this question, add --yes.")
        kept = restoration.carry_out(system_clock())
    say("Restored. You can start Remembot.")
    if kept:
        say(f"The database that it replaced is kept as {kept}. {_lifetime(settings, rotated=True)}")


def _agrees(question: str) -> bool:
    # Not Typer's prompt, whose abort would be logged as a crash.
    print(question, end="", flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print()
    return answer.strip().lower() in ("y", "yes")


def _consequences(ready: Restoration) -> list[str]:
    lines = [f"It brings back {count(ready.people, 'person')} with {count(ready.records, 'record')}."]
    withheld = [f"{count(ready.withheld.people, 'person')} erased"] if ready.withheld.people else []
    withheld += [f"{count(ready.withheld.records, 'record')} removed"] if ready.withheld.records else []
    if withheld:
        lines.append(f"It leaves out {listing(withheld)} since.")
    if ready.newer:
        lines.append(f"You lose {count(ready.newer, 'record')} stored since, and anyone who has joined since.")
    elif ready.newer is None:
        lines.append("Whatever was stored since is lost.")
    if ready.doubt:
        since = "the backup was made"
        if ready.stand_in:
            since = f"{ready.stand_in.at:%Y-%m-%d %H:%M} UTC, when {ready.stand_in.file.path.name} was made"
        lines.append(
            f"WARNING: {ready.doubt}. So whatever people have forgotten, erased or turned off since {since} COMES "
            "BACK, and so does any access taken away. Tell them. API tokens and dashboard links must be made again."
        )
    elif ready.unread:
        lines.append(
            f"WARNING: the ledger was followed, but these tables are too damaged to read: {', '.join(ready.unread)}. "
            "Edits to messages, and changes to consent, sharing or access, may be turned back. Tell people."
        )
    return lines


def _lifetime(settings: Settings, rotated: bool) -> str:
    if rotated and settings.backup_days:
        return f"It is deleted after {count(settings.backup_days, 'day')}."
    return "It is never rotated, and keeps what people erase from now on until you delete it."


def _size(path: Path) -> str:
    return f"{path.stat().st_size / 2**20:,.1f} MB"
