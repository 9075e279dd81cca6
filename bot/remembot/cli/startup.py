"""What every subcommand needs: loading the settings, starting the log, and printing errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import typer

from remembot.app.key_file import load_with_key
from remembot.cli.database_key import prepare_key
from remembot.monitoring.logs import start_logging
from remembot.settings.load import Loaded
from remembot.settings.misspellings import misspellings, unread_dotenv
from remembot.settings.schema import Settings
from remembot.settings.sources import BadSettings
from remembot_memory.records.errors import Refused, RemembotError

log = logging.getLogger(__name__)
say = partial(print, flush=True)
tell = partial(typer.echo, err=True)
"""Print to standard error, so that a program that reads standard output sees only the command's result."""


def with_key(settings: Settings) -> Settings:
    """Prepare the database's key, and make the log mask it."""
    settings = prepare_key(settings, tell)
    start_logging(settings.secrets, details=settings.log_details)
    return settings


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn an error into a message and exit code 1."""
    try:
        yield
    except RemembotError as error:
        tell(str(error))
        raise typer.Exit(1) from None
    except Exception:
        log.exception("Remembot stopped unexpectedly.")  # Through the log, which masks secrets.
        raise typer.Exit(1) from None


def settings_and_log() -> Settings:
    return load_and_log().settings


def load_and_log() -> Loaded:
    for line in unread_dotenv():
        tell(line)
    try:
        loaded = load_with_key()
    except BadSettings as error:  # A misspelling is often why.
        raise BadSettings("\n".join([str(error), *misspellings()])) from None
    start_logging(loaded.settings.secrets, details=loaded.settings.log_details)
    for warning in misspellings():
        log.warning("%s", warning)
    return loaded


def account_of(user: str) -> str:
    if not user.strip():
        raise Refused("--user is blank. Give a name, such as --user ana.")
    return user.strip() if ":" in user else f"terminal:{user.strip()}"
