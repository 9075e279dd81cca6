"""Variables that were meant as settings, and are misspelt or in a file that is not read."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import parse_stream

from remembot.settings.schema import PREFIX, UNPREFIXED, Settings, variable
from remembot.settings.sources import ENVIRONMENT, BadSettings, dotenv_files
from remembot.texts.wording import listing

# At the usual 0.6, other programs' variables would pass for ours.
CLOSE_ENOUGH = 0.88
_BY_OTHER_NAMES = {
    re.compile(r"(DISCORD_?(BOT|API|APP|CLIENT)?_?(TOKEN|KEY))"): "discord_token",
    re.compile(r"((TELEGRAM|TG)_?(BOT|API|BOT_API)?_?(TOKEN|KEY))"): "telegram_token",
    re.compile(r"OPEN_?AI_(API_)?(BASE|URL|BASE_URL)"): "openai_base_url",
    re.compile(r"OPEN_?AI_(API)?_?(KEY|TOKEN)"): "openai_api_key",
    re.compile(r"(OPENAI|OLLAMA)_MODEL"): "model",
    re.compile(r"QWEN_API_KEY"): "dashscope_api_key",
}
_KNOWN = {variable(name): name for name in Settings.model_fields} | {PREFIX + n.upper(): n for n in UNPREFIXED}


@dataclass(frozen=True, slots=True)
class Misspelling:
    name: str
    place: str
    meant: str | None

    @property
    def certain(self) -> bool:
        """Otherwise it may be another program's variable."""
        return self.name.startswith(PREFIX) or self.place != ENVIRONMENT

    def __str__(self) -> str:
        where = "" if self.place == ENVIRONMENT else f" in {self.place}"
        fix = f"Did you mean {variable(self.meant)}?" if self.meant else "docs/settings.md lists them."
        return f"{self.name}{where} is not a setting. {fix}"


def variables() -> dict[str, Mapping[str, str]]:
    """Those that are set in each place, the place that ranks highest first."""
    places: dict[str, Mapping[str, str]] = {ENVIRONMENT: os.environ}
    with suppress(BadSettings):  # Loading the settings reports it.
        places |= {str(path): dict(_assignments(path)) for path in dotenv_files()}
    return {place: {name.upper(): value for name, value in found.items() if value} for place, found in places.items()}


def set_elsewhere() -> dict[str, str]:
    """Each setting that something outranks `config.toml` for, and the place that does."""
    return {_KNOWN[name]: place for place, found in reversed(variables().items()) for name in found if name in _KNOWN}


def misspellings(settings: Settings | None) -> list[Misspelling]:
    """With no settings, because they cannot be loaded, every near miss counts."""
    settled = settings.model_fields_set if settings else set()
    warnings = []
    for place, found in variables().items():
        for name in found:
            if name in _KNOWN or name.startswith(f"{PREFIX}TEST_"):
                continue
            meant = _meant(name, in_a_file=place != ENVIRONMENT)
            # A name without our prefix may be another program's, so it matters only while ours is missing.
            if name.startswith(PREFIX) or (meant and meant not in settled):
                warnings.append(Misspelling(name, place, meant))
    return warnings


def unread_dotenv() -> list[str]:
    """A line if the working folder's `.env` is plainly this bot's. A provider's key alone may be any program's."""
    path = Path(".env")
    if not os.path.isfile(path) or path.resolve() in [read.resolve() for read in dotenv_files()]:  # noqa: PTH113
        return []
    written = {name.upper(): value for name, value in _assignments(path) if value and os.environ.get(name) != value}
    ours = [name for name in written if name in _KNOWN and name.startswith((PREFIX, "DISCORD_", "TELEGRAM_"))]
    if not ours:
        return []
    return [f"The .env in this folder sets {listing(ours)}, but it is read only with `--env-file .env`."]


def _meant(name: str, *, in_a_file: bool) -> str | None:
    bare = name.removeprefix(PREFIX)
    if other := next((setting for pattern, setting in _BY_OTHER_NAMES.items() if pattern.fullmatch(bare)), None):
        return other
    if name.startswith(PREFIX):
        close = get_close_matches(bare.lower(), Settings.model_fields, n=1)
        return close[0] if close else None
    if in_a_file and PREFIX + name in _KNOWN and name != "HOME":
        return _KNOWN[PREFIX + name]
    return next((_KNOWN[close] for close in get_close_matches(name, _KNOWN, n=1, cutoff=CLOSE_ENOUGH)), None)


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((line.key, line.value or "") for line in parse_stream(file) if line.key)
    except (OSError, UnicodeDecodeError):
        return  # Loading the settings says what is wrong with the file.
