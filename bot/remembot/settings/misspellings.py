"""Find misspelt `REMEMBOT_` variables, variables that override config.toml, and an unread `.env`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import parse_stream

from remembot.settings.schema import PREFIX, UNPREFIXED, Settings, variable
from remembot.settings.sources import ENVIRONMENT, BadSettings, dotenv_files, setting_named
from remembot.texts.language import listing

_KNOWN = {variable(name): name for name in Settings.model_fields} | {PREFIX + n.upper(): n for n in UNPREFIXED}


def variables() -> dict[str, Mapping[str, str]]:
    """Return the variables set in the environment and in each `.env` file, highest priority first."""
    places: dict[str, Mapping[str, str]] = {ENVIRONMENT: os.environ}
    with suppress(BadSettings):  # Loading the settings reports it.
        places |= {str(path): dict(_assignments(path)) for path in dotenv_files()}
    return {place: {name.upper(): value for name, value in found.items() if value} for place, found in places.items()}


def set_elsewhere() -> dict[str, str]:
    """Map each setting that a variable overrides to the place where that variable is set."""
    return {_KNOWN[name]: place for place, found in reversed(variables().items()) for name in found if name in _KNOWN}


def misspellings() -> list[str]:
    """Return a warning for each `REMEMBOT_` variable that is not a setting."""
    return [
        _warning(name, place)
        for place, found in variables().items()
        for name in found
        if name.startswith(PREFIX) and name not in _KNOWN and not name.startswith(f"{PREFIX}TEST_")
    ]


def unread_dotenv() -> list[str]:
    """Return a warning if the working folder has an unread `.env` that is meant for this bot.

    A provider's key alone does not count, since it may be for any program.
    """
    path = Path(".env")
    if not os.path.isfile(path) or path.resolve() in [read.resolve() for read in dotenv_files()]:  # noqa: PTH113
        return []
    written = {name.upper(): value for name, value in _assignments(path) if value and os.environ.get(name) != value}
    ours = [name for name in written if name in _KNOWN and name.startswith((PREFIX, "DISCORD_", "TELEGRAM_"))]
    if not ours:
        return []
    return [f"The .env in this folder sets {listing(ours)}, but it is read only with `--env-file .env`."]


def _warning(name: str, place: str) -> str:
    where = "" if place == ENVIRONMENT else f" in {place}"
    close = get_close_matches(setting_named(name), Settings.model_fields, n=1)
    fix = f"Did you mean {variable(close[0])}?" if close else "docs/reference/settings.md lists them."
    return f"{name}{where} is not a setting. {fix}"


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((line.key, line.value or "") for line in parse_stream(file) if line.key)
    except (OSError, UnicodeDecodeError):
        return  # Loading the settings says what is wrong with the file.
