"""Run the checks of `remembot doctor`, and check the settings."""

import asyncio
import logging
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

import typer

from remembot.app.key_file import load_with_key, next_key_path
from remembot.app.serve import configured_channels
from remembot.channels import Channel
from remembot.channels.findings import Checkable, Finding, failed, failures, fine, note
from remembot.cli.counts import count
from remembot.cli.database_key import UNFINISHED_CHANGE, check_key
from remembot.cli.doctor.database import check_database
from remembot.cli.doctor.documents import check_documents
from remembot.cli.doctor.embedder import check_embedder
from remembot.cli.doctor.models import check_models
from remembot.cli.doctor.report import show
from remembot.cli.startup import plain_errors, say
from remembot.monitoring.logs import start_logging
from remembot.settings.load import Loaded
from remembot.settings.misspellings import misspellings, unread_dotenv
from remembot.settings.schema import Settings
from remembot.settings.sources import BadSettings, config_file, dotenv_files
from remembot.texts.language import listing
from remembot_memory.records.errors import RemembotError

PATIENCE_SECONDS = 20
_ID = re.compile(r"\*|[a-z][a-z0-9_]*:[^@\s]+")
_OTHERS_MAY_READ = 0o044
log = logging.getLogger(__name__)
Check = Callable[[], Awaitable[list[Finding]]]
NO_TOKEN = "No DISCORD_TOKEN or TELEGRAM_TOKEN is set, so `remembot` opens terminal chat. `remembot init` adds one."


def doctor() -> None:
    with plain_errors():
        problems = failures(asyncio.run(examine()))
    say(f"\n{count(problems, 'problem')} to fix." if problems else "\nReady to run.")
    raise typer.Exit(1 if problems else 0)


async def check_channel(channel: Channel) -> list[Finding]:
    if not isinstance(channel, Checkable):
        return [fine("Turned on. It has no checks of its own.")]
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return list(await channel.check())
    except TimeoutError:
        return [failed(f"No answer came in {PATIENCE_SECONDS} seconds. Check the network, and try again.")]


def check_settings(loaded: Loaded) -> Iterator[Finding]:
    settings = loaded.settings
    files = [path for path in (*dotenv_files(), config_file()) if path.is_file()]
    yield fine(f"Read from {listing(['the environment', *map(str, files)])}.")
    yield from map(note, unread_dotenv())
    yield from ((failed if notice in loaded.withheld_tokens() else note)(notice) for notice in loaded.notices())
    yield from map(failed, misspellings())
    for entry in settings.allow:
        if not _ID.fullmatch(entry):
            yield failed(f"`{entry}` in REMEMBOT_ALLOW lets nobody in. Write an id such as telegram:7 or discord:200.")
    for path in filter(None, [*files, settings.database_key_file]):
        if _exposes(path, settings.secrets):
            yield note(f"Other users can read the secrets in {path}. Run: chmod 600 {shlex.quote(str(path))}")


def _exposes(path: Path, secrets: list[str]) -> bool:
    return os.name == "posix" and _holds(path, secrets) and bool(path.stat().st_mode & _OTHERS_MAY_READ)


def _holds(path: Path, secrets: list[str]) -> bool:
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return False
    return any(secret in text for secret in secrets if secret)


async def examine() -> list[Finding]:
    """Run every check, print each part's findings as they come, and return them all."""
    print("Settings")
    try:
        loaded = load_with_key()
    except BadSettings as error:
        findings = [failed(str(error)), *map(note, (*misspellings(), *unread_dotenv()))]
        show([*findings, note("The other checks need the settings, so fix those first.")], [])
        return findings
    settings = loaded.settings
    start_logging(settings.secrets, details=settings.log_details)
    show(findings := list(check_settings(loaded)), settings.secrets)
    for title, check in _checks(settings).items():
        print(title, flush=True)
        show(found := await _run_check(check), settings.secrets)
        findings += found
    return findings


def _checks(settings: Settings) -> dict[str, Check]:
    channels: dict[str, Check] = {
        channel.name.title(): partial(check_channel, channel) for channel in configured_channels(settings)
    }
    return {
        "Database": partial(_check_key_and_database, settings),
        **(channels or {"Channels": _no_channels}),
        "Model": partial(check_models, settings, in_full=True),
        "Embedder": partial(check_embedder, settings),
        **({"Documents": partial(check_documents, settings)} if settings.document_folders else {}),
    }


async def _check_key_and_database(settings: Settings) -> list[Finding]:
    if next_key_path(settings).exists():
        return [failed(UNFINISHED_CHANGE)]
    try:
        check_key(settings)
    except RemembotError as error:
        return [failed(str(error))]
    return await check_database(settings)


async def _no_channels() -> list[Finding]:
    return [note(NO_TOKEN)]


async def _run_check(check: Check) -> list[Finding]:
    """Report a check's unexpected error as a failure, so that the other checks still run."""
    try:
        return await check()
    except Exception as error:
        log.exception("A check could not be finished.")
        return [failed(f"The check ended in {type(error).__name__}. Check the addresses in the settings.")]
