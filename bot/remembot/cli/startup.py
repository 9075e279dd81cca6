"""What every subcommand shares: settings, the log and plain errors."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

import typer

from remembot.app.app import App
from remembot.app.backups import store_of
from remembot.cli.database_key import prepare_key
from remembot.monitoring.logs import start_logging
from remembot.settings.load import Loaded, load
from remembot.settings.misspellings import misspellings, unread_dotenv
from remembot.settings.schema import Settings
from remembot.settings.sources import BadSettings
from remembot_memory.admin import refuse_if_lost
from remembot_memory.records.errors import Refused, RemembotError

log = logging.getLogger(__name__)
DEFAULT_USER = "me"
USER_HELP = "A terminal user's name, or an account such as telegram:7."
say = partial(print, flush=True)
tell = partial(typer.echo, err=True)
"""For what is not a command's result, so that a program that reads standard output never sees it."""


def with_app(work: Callable[[App], Awaitable[None]], first: Callable[[Loaded], Loaded] = lambda loaded: loaded) -> None:
    """`first` may change the settings, or refuse, before anything is opened or made."""

    async def opened(settings: Settings) -> None:
        async with App.open(settings, tell_console=say) as bot:
            await work(bot)

    with plain_errors():
        loaded = first(_load_and_log())
        for notice in loaded.notices():
            tell(notice)
        refuse_if_lost(store_of(loaded.settings))
        asyncio.run(opened(with_key(loaded.settings)))


def with_key(settings: Settings) -> Settings:
    settings = prepare_key(settings, tell)
    start_logging(settings.secrets, details=settings.log_details)
    return settings


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except RemembotError as error:
        tell(str(error))
        raise typer.Exit(1) from None
    except Exception:
        log.exception("Remembot stopped unexpectedly.")  # Through the log, which masks secrets.
        raise typer.Exit(1) from None


def settings_and_log() -> Settings:
    return _load_and_log().settings


def _load_and_log() -> Loaded:
    for line in unread_dotenv():
        tell(line)
    try:
        loaded = load()
    except BadSettings as error:  # A misspelling is often why.
        raise BadSettings("\n".join([str(error), *map(str, misspellings(None))])) from None
    start_logging(loaded.settings.secrets, details=loaded.settings.log_details)
    for warning in misspellings(loaded.settings):
        log.warning("%s", warning)
    return loaded


def account_of(user: str) -> str:
    if not user.strip():
        raise Refused("--user is blank. Give a name, such as --user ana.")
    return user.strip() if ":" in user else f"terminal:{user.strip()}"
