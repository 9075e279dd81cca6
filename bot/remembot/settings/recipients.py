"""Keep keys and memories from going to the wrong server when settings come from several sources."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from remembot.settings import env_file
from remembot.settings.model_options import ModelOptions
from remembot.settings.presets import PRESETS
from remembot.settings.providers import TRANSCRIPTION, Server, own_key, servers
from remembot.settings.schema import variable
from remembot.settings.sources import Source, merged

ADDRESSES_OF_TOKEN = {
    "discord_token": ("discord_api_url", "discord_gateway_url"),
    "telegram_token": ("telegram_api_url",),
}
API_KEYS = ("openai_api_key", "dashscope_api_key", "openrouter_api_key", "transcription_api_key")
LIMITS = ("daily_tokens", "person_daily_tokens", "model_timeout")


@dataclass(frozen=True, slots=True)
class Withheld:
    """A saved key or token that is not used, because a higher source sets a different address for it."""

    setting: str
    place: str
    address: str
    table: str | None = None

    def __str__(self) -> str:
        name = f"The api_key of [providers.{self.table}]" if self.table else variable(self.setting)
        return (
            f"{name} in {self.place} was saved for another address, so it is not sent to {self.address}. "
            "If it should be, set the two in the same place."
        )


def withhold_keys(sources: Sequence[Source]) -> tuple[list[Source], list[Withheld]]:
    """Remove each key that a higher source would send to an address other than the one it was saved with."""
    sources, withheld = list(sources), []
    # One at a time, since another key can take the place of one that is taken out.
    while misdirected := _first_misdirected(sources):
        withheld.append(misdirected)
        sources = [_without(source, misdirected) if source.place == misdirected.place else source for source in sources]
    return sources, withheld


def chosen_by_the_shell(sources: Sequence[Source]) -> list[Server]:
    """Return the servers that only shell variables name. Those variables may be meant for another program."""
    saved = _servers(sources[1:])

    def is_saved(server: Server) -> bool:
        # A server that was chosen for voice notes was not chosen for memories.
        alike = saved if server.name == TRANSCRIPTION else [each for each in saved if each.name != TRANSCRIPTION]
        return server.base_url in [each.base_url for each in alike]

    return list({server.host: server for server in _servers(sources) if not is_saved(server)}.values())


def without_the_shells_choice(sources: Sequence[Source]) -> list[Source]:
    """Ignore the shell's model settings, except limits, a local embedder and keys for providers that files name."""
    shell, *files = sources
    kept = [*LIMITS, *((server.preset.key_variable or "").lower() for server in _servers(files) if not server.key)]
    kept += [] if shell.values.get("embedder") in PRESETS else ["embedder"]
    return [shell.without(ModelOptions.model_fields.keys() - kept), *files]


def _first_misdirected(sources: Sequence[Source]) -> Withheld | None:
    found = (_misdirected_token(sources, rank) or _misdirected_key(sources, rank) for rank in range(1, len(sources)))
    return next(filter(None, found), None)


def _misdirected_token(sources: Sequence[Source], rank: int) -> Withheld | None:
    saved, higher = merged(sources[rank:]), merged(sources[:rank])
    # With no address of its own, a token in `--env-file` is given for this run, as the shell's variables are.
    is_for_this_run = sources[rank].place == str(env_file.get())
    for token, addresses in ADDRESSES_OF_TOKEN.items():
        if token in sources[rank].values and token not in higher:
            for name in addresses:
                moved = name in higher and _normalised(higher[name]) != _normalised(saved.get(name))
                if moved and (name in saved or not is_for_this_run):
                    return Withheld(token, sources[rank].place, variable(name))
    return None


def _misdirected_key(sources: Sequence[Source], rank: int) -> Withheld | None:
    for server in _servers(sources):
        key = server.key.get_secret_value() if server.key else None
        if not key or any(_holder(higher.values, key) for higher in sources[:rank]):
            continue
        if (holder := _holder(sources[rank].values, key)) and server.base_url not in _addresses(sources[rank:], key):
            return Withheld(holder[0], sources[rank].place, server.host, holder[1])
    return None


def _addresses(sources: Sequence[Source], key: str) -> set[str | None]:
    """Return the addresses that these sources alone would send the key to.

    An unused key belongs to its provider's address.
    """
    options = _options(sources)
    used = [(server.base_url, server.key) for server in servers(options)]
    own = [(preset.base_url, own_key(options, preset)) for preset in PRESETS.values()]
    found = ({address for address, its in pairs if its and its.get_secret_value() == key} for pairs in (used, own))
    return next(filter(None, found), set())


def _holder(values: Mapping[str, Any], key: str) -> tuple[str, str | None] | None:
    """Return the setting that holds the key, and the provider's table if the key is in one."""
    holders: dict[tuple[str, str | None], object] = {(name, None): values.get(name) for name in API_KEYS}
    if isinstance(tables := values.get("providers"), dict):
        holders |= {
            ("api_key", name): table.get("api_key") for name, table in tables.items() if isinstance(table, dict)
        }
    return next((holder for holder, value in holders.items() if str(value).strip() == key), None)


def _without(source: Source, misdirected: Withheld) -> Source:
    if misdirected.table is None:
        return source.without([misdirected.setting])
    tables = source.values["providers"]
    table = {name: value for name, value in tables[misdirected.table].items() if name != misdirected.setting}
    return replace(source, values={**source.values, "providers": tables | {misdirected.table: table}})


def _servers(sources: Sequence[Source]) -> list[Server]:
    return servers(_options(sources))


def _options(sources: Sequence[Source]) -> ModelOptions:
    with suppress(ValidationError):  # Loading reports the mistake, unless a higher source replaces that value.
        return ModelOptions.model_validate(merged(sources))
    return ModelOptions()


def _normalised(address: object) -> str:
    return str(address or "").strip().rstrip("/")
