"""Read the sources of settings: the environment, `--env-file`, and the settings folder's `.env` and `config.toml`."""

import os
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import platformdirs
from pydantic_settings import DotEnvSettingsSource, EnvSettingsSource, SettingsError

from remembot.settings import env_file
from remembot.settings.schema import PREFIX, Settings
from remembot_memory.records.errors import RemembotError

ENVIRONMENT = "the environment"

KEY_FILE = Path("database.key")


class BadSettings(RemembotError):
    pass


@dataclass(frozen=True, slots=True)
class Source:
    place: str
    values: Mapping[str, Any] = field(repr=False)
    """The raw values, by setting name."""

    def only(self, names: Collection[str]) -> "Source":
        return replace(self, values={name: value for name, value in self.values.items() if name in names})

    def without(self, names: Iterable[str]) -> "Source":
        return self.only(self.values.keys() - set(names))


def settings_folder() -> Path:
    home = merged(_variables(filter(None, [env_file.get()]))).get("home")
    return Path(home or platformdirs.user_config_path("remembot")).expanduser().absolute()


def config_file() -> Path:
    return settings_folder() / "config.toml"


def dotenv_files() -> list[Path]:
    """Return the `.env` files to read, highest priority first.

    The working folder's `.env` is left out, because anyone may have put it there.
    """
    return list(dict.fromkeys(filter(None, [env_file.get(), settings_folder() / ".env"])))


def read_sources(config: str | None = None) -> list[Source]:
    """Read every source, highest priority first. `config` replaces the text of config.toml."""
    written = parse_config(read_config() if config is None else config)
    return [*_variables(dotenv_files()), Source(str(config_file()), written)]


def merged(sources: Sequence[Source]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for source in reversed(sources):
        values = _deep_merge(values, source.values)
    return values


def read_config() -> str:
    with _reading(path := config_file()):
        return path.read_bytes().decode("utf-8-sig") if path.exists() else ""


def parse_config(text: str) -> dict[str, Any]:
    try:
        values = {setting_named(spelling): value for spelling, value in tomllib.loads(text).items()}
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f'{config_file()}: {error}. Text needs quotes around it, as in model = "name".') from None
    for name in values.keys() - Settings.model_fields.keys():
        raise BadSettings(f"{config_file()}: `{name}` is not a setting.{guess(name, Settings.model_fields)}")
    return values


def setting_named(spelling: str) -> str:
    return spelling.lower().removeprefix(PREFIX.lower())


def guess(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" for the closest known name, or "" if none is close."""
    return "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, n=1))


def _variables(files: Iterable[Path]) -> list[Source]:
    with _reading(ENVIRONMENT):
        found = {ENVIRONMENT: EnvSettingsSource(Settings)()}
    for path in files:
        with _reading(path):
            if path == env_file.get() and not os.path.isfile(path):  # noqa: PTH113 - it never raises.
                raise BadSettings(f"--env-file names {path}, and there is no such file. Check the path.")
            found[str(path)] = DotEnvSettingsSource(Settings, env_file=path, dotenv_filtering="only_existing")()
    return [Source(place, {setting_named(name): each[name] for name in each}) for place, each in found.items()]


def _deep_merge(lower: Mapping[str, Any], higher: Mapping[str, Any]) -> dict[str, Any]:
    tables = [name for name, value in higher.items() if isinstance(value, dict) and isinstance(lower.get(name), dict)]
    return {**lower, **higher, **{name: _deep_merge(lower[name], higher[name]) for name in tables}}


@contextmanager
def _reading(place: Path | str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise BadSettings(f"{place} is not UTF-8. Save it again with that encoding.") from None
    except (SettingsError, OSError) as error:
        raise BadSettings(f"The settings in {place} cannot be read: {error}") from None
