"""Every check, in the order that it is reported."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from remembot.checks.channels import check_channel
from remembot.checks.database import check_database
from remembot.checks.findings import Finding, failed, note
from remembot.checks.models import check_embedder, check_models
from remembot.checks.report import show
from remembot.checks.settings import check_settings
from remembot.configuring.key_file import next_key_path
from remembot.configuring.loading import load
from remembot.configuring.misspellings import misspellings, unread_dotenv
from remembot.configuring.sources import BadSettings
from remembot.monitoring.logs import start_logging
from remembot.running.serving import configured_channels
from remembot.settings import Settings
from remembot.setup.key import UNFINISHED_CHANGE, check_key
from remembot_memory.errors import RemembotError

log = logging.getLogger(__name__)

Check = Callable[[], Awaitable[list[Finding]]]

NO_TOKEN = "No DISCORD_TOKEN or TELEGRAM_TOKEN is set, so `remembot` opens terminal chat. `remembot init` adds one."


async def examine() -> list[Finding]:
    """Shows each part's findings as they come, and returns them all."""
    print("Settings")
    try:
        loaded = load()
    except BadSettings as error:
        findings = [failed(str(error)), *(note(str(each)) for each in (*misspellings(None), *unread_dotenv()))]
        show([*findings, note("The other checks need the settings, so fix those first.")], [])
        return findings
    settings = loaded.settings
    start_logging(settings.secrets, details=settings.log_details)
    show(findings := list(check_settings(loaded)), settings.secrets)
    for title, check in _checks(settings).items():
        print(title, flush=True)
        show(found := await _surviving(check), settings.secrets)
        findings += found
    return findings


def _checks(settings: Settings) -> dict[str, Check]:
    channels: dict[str, Check] = {
        channel.name.title(): partial(check_channel, channel) for channel in configured_channels(settings)
    }
    return {
        "Database": partial(_check_key_and_database, settings),
        **(channels or {"Channels": _no_channels}),
        "Model": partial(check_models, settings),
        "Embedder": partial(check_embedder, settings),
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


async def _surviving(check: Check) -> list[Finding]:
    """One check's surprise does not hide what the others would find."""
    try:
        return await check()
    except Exception as error:
        log.exception("A check could not be finished.")
        return [failed(f"The check ended in {type(error).__name__}. Check the addresses in the settings.")]
