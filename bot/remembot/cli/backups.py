"""`remembot backup`, `restore`, `start-afresh`, `move`, `encrypt` and `rekey`.

None of them opens the bot, so they also work on a database that the bot cannot open.
"""

import asyncio
import shlex
import sys
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path

from pydantic import SecretStr

from remembot.app.key_file import next_key_path, old_keys
from remembot.app.store import local_file, store_of
from remembot.cli.counts import count
from remembot.cli.database_key import change_key, encrypt_now
from remembot.cli.output_paths import check_output
from remembot.cli.setup.config_file import ConfigDraft
from remembot.cli.startup import plain_errors, say, settings_and_log, with_key
from remembot.settings.misspellings import set_elsewhere
from remembot.settings.schema import Settings
from remembot.settings.sources import config_file
from remembot.texts.language import listing
from remembot_memory.admin import Backup, Occasion, Restoration, Store, backups, file_at, file_kind, moving, restoring
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.records.protocols import system_clock

DECLINED = "Nothing was changed. To go on without this question, add --yes."


def backup(to: Path | None) -> None:
    with plain_errors():
        settings = settings_and_log()
        if to and not (to := to.expanduser()).is_dir():
            check_output(to, settings)
        backups.refuse_if_lost(store := store_of(settings))
        if not store.url:
            backups.need_store(store.file)
        store = store_of(settings := with_key(settings))
        made = backups.back_up(store, system_clock(), to)
        say(f"Backed up to {made} ({_size(made)}), and checked.")
        say("It is encrypted: restoring it needs the key." if store.file.key else "It is not encrypted.")
        if made.parent.resolve() != store.folder.path.resolve():
            say("It is never rotated, and keeps what people erase from now on. A restore leaves that out.")
        else:
            say(_lifetime(settings, rotated=store.folder.reserves(made.name)))


def restore(file: Path | None, *, yes: bool) -> None:
    with plain_errors():
        store = store_of(settings := settings_and_log())
        if file is None:
            if yes:  # A script must not mistake the list for a finished restore.
                raise Refused(_describe_backups(store))
            say(_describe_backups(store))
            return
        listed = store.folder.path / file
        path = listed if listed.exists() and not file.exists() else file.expanduser()
        if not path.is_file():
            raise Refused(f"There is no file {path}. `remembot restore` alone lists the backups.")
        # A new key would not open it, and would stand in the way of the one that the operator has to find.
        if settings.key or file_kind(path) != "encrypted":
            settings = with_key(settings)
        _restore(settings, path, yes)


def start_afresh(*, yes: bool) -> None:
    with plain_errors():
        store = store_of(settings_and_log())
        if not (going := backups.orphans(store)) and not backups.was_moved(store):
            raise Refused(f"Nothing was changed: this is only for when {store.name} is gone and its backups are not.")
        if going:
            say(f"This deletes {count(len(going), 'backup')} in {store.folder.path}, for good:\n{_listed(going)}")
            say("To keep one, copy it to another folder first.")
        if not (yes or _agrees("Start afresh, with an empty memory? [y/N] ")):
            raise Refused(DECLINED)
        backups.start_afresh(store, going)
        say("Done. The next start makes an empty database.")


def move(url: str | None) -> None:
    with plain_errors():
        settings = settings_and_log()
        if not (url := url or settings.database).startswith("postgres") or file_at(url):
            raise Refused("Give the URL of an empty PostgreSQL database: postgresql://USER:PASSWORD@HOST:PORT/NAME.")
        backups.need_store(local_file(settings))
        settings = with_key(settings)
        there = settings.model_copy(update={"database_url": SecretStr(url)})
        saving = partial(_save_url, url, is_in_force=url == settings.database)
        moved = asyncio.run(moving.move(local_file(settings).as_found(), store_of(there), system_clock(), saving))
        say(
            f"Moved {count(moved['people'], 'person')} and {count(moved['records'], 'record')}: "
            f"{count(sum(moved.values()), 'row')} in all, each read back and compared."
        )
        say(
            f"{local_file(settings).path} is retired. It and its backups are now backups in "
            f"{store_of(there).folder.path}, which erasure and rotation reach."
        )
        if settings.backup_days:
            try:
                made = backups.back_up(store_of(with_key(there)), system_clock(), occasion=Occasion.DAILY)
                say(f"Backed up PostgreSQL to {made}.")
            except StorageError as error:
                say(f"PostgreSQL cannot be backed up yet. {error}")


def encrypt() -> None:
    with plain_errors():
        if next_key_path(settings := settings_and_log()).exists():
            settings = change_key(settings, say, only_to_finish=True)
        encrypt_now(settings, say)


def rekey() -> None:
    with plain_errors():
        change_key(settings_and_log(), say)


def _save_url(url: str, *, is_in_force: bool) -> None:
    try:
        ConfigDraft().changed({"database_url": url}).save()
    except Refused as error:
        say(f"The URL was not saved. {error} Remembot starts only with REMEMBOT_DATABASE_URL set to it.")
        return
    say(f"Saved the URL in {config_file()}.")
    if not is_in_force and (place := set_elsewhere().get("database_url")):
        say(f"REMEMBOT_DATABASE_URL in {place} outranks that. Remove it there, then start Remembot.")


def _describe_backups(store: Store) -> str:
    folder = store.folder
    if not (found := folder.backups()):
        return f"There are no backups in {folder.path}. If you keep one elsewhere, run `remembot restore FILE`."
    example = f"remembot restore {shlex.quote(found[0].file.path.name)}"
    return f"The backups in {folder.path}, newest first, by UTC:\n{_listed(found)}\nName one, as in `{example}`."


def _listed(found: list[Backup]) -> str:
    return "\n".join(f"  {each.file.path.name}  {_size(each.file.path)}" for each in found)


def _restore(settings: Settings, path: Path, yes: bool) -> None:
    store, earlier_keys = store_of(settings), list(old_keys(settings).values())
    # The question is asked outside the event loop, which would keep Ctrl-C from it.
    with asyncio.Runner() as loop, ExitStack() as leaving:
        entered = AsyncExitStack()
        leaving.callback(lambda: loop.run(entered.aclose()))
        restoration = loop.run(entered.enter_async_context(restoring(store, path, system_clock, earlier_keys)))
        say(f"{path} is sound.")
        say("\n".join(_consequences(restoration)))
        if not (yes or _agrees(f"Replace {store.name} with it? [y/N] ")):
            raise Refused(DECLINED)
        kept = loop.run(restoration.carry_out(system_clock()))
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
    if not ready.has_settings:
        lines.append("People's settings are as they were then. API tokens and dashboard links must be made again.")
    if journal := ready.missing_journal:
        lines.append(
            f"WARNING: there is no journal {journal}, and no later database, to say what people have forgotten or "
            "erased since the newest backup. If you have that file, put it there first. Otherwise tell them."
        )
    return lines


def _lifetime(settings: Settings, rotated: bool) -> str:
    kept = (
        f"deleted after {count(settings.backup_days, 'day')}" if rotated and settings.backup_days else "never rotated"
    )
    return f"It is {kept}, and what people erase is taken out of it."


def _size(path: Path) -> str:
    return f"{path.stat().st_size / 2**20:,.1f} MB"
