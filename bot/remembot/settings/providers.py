"""Work out from the settings which servers to call, and with which key. Errors are ValueErrors that name the fix."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from urllib.parse import urlsplit

from pydantic import SecretStr

from remembot.settings.model_options import ModelOptions, ProviderSettings
from remembot.settings.presets import COMPATIBLE, OLLAMA, OPENAI, OPENROUTER, PRESETS, QWEN, WHISPER, Preset, preset_at

TRANSCRIPTION = "transcription"


class Work(StrEnum):
    """The kinds of model call. Each has its own list of providers."""

    QUICK = "quick"
    DEEP = "deep"
    BACKGROUND = "background"


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    preset: Preset
    base_url: str
    key: SecretStr | None

    @property
    def label(self) -> str:
        """A name that is safe to show to anyone. The full address may hold a secret."""
        host = urlsplit(self.base_url).hostname or ""
        return host if self.name == COMPATIBLE.name else f"{self.name} ({host})"

    @property
    def host(self) -> str:
        """The host name, with the port if the address has one."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2].lower()

    @property
    def title(self) -> str:
        """A name to show to the operator."""
        preset = preset_at(self.base_url)
        return self.host if preset is COMPATIBLE else f"{preset.title} ({self.host})"


@dataclass(frozen=True, slots=True)
class Provider:
    """A server, with the models and limits to use there."""

    server: Server
    model: str
    cheap_model: str
    context_window: int
    daily_tokens: int | None
    timeout: float
    vision_model: str | None = None
    """None if pictures go to the usual models."""
    monthly_tokens: int | None = None

    @property
    def name(self) -> str:
        return self.server.name


def routes(settings: ModelOptions) -> dict[Work, tuple[Provider, ...]]:
    """Return the providers for each kind of work, in the order to try them."""
    providers = {provider.name: provider for provider in _providers(settings)}
    lists = {
        Work.QUICK: settings.quick_providers,
        Work.DEEP: settings.deep_providers,
        Work.BACKGROUND: settings.background_providers,
    }
    for work, names in lists.items():
        for name in names:
            if name not in providers:
                raise ValueError(f"{work}_providers names {name}: add a [providers.{name}] table, or take it out")
    return {work: tuple(providers[name] for name in dict.fromkeys(names or providers)) for work, names in lists.items()}


def room_choices(settings: ModelOptions) -> dict[str, Provider]:
    """Return what a room may choose, by name: each chat model and each provider's table that some work uses."""
    providers = list(dict.fromkeys(provider for route in routes(settings).values() for provider in route))
    choices: dict[str, Provider] = {}
    for provider in providers:
        for model in (provider.model, provider.cheap_model):
            choices.setdefault(model, replace(provider, model=model, cheap_model=model))
    return choices | {each.name: each for each in providers if each.name in settings.providers.keys() - choices}


def servers(settings: ModelOptions) -> list[Server]:
    """Return every server named for chat, embeddings or transcription, even if its key or model is missing."""
    tables = [partial(_table_server, settings, *entry) for entry in settings.providers.items()]
    finders: list[Callable[[], Server | None]] = [*tables] or [partial(_only_server, settings)]
    finders.append(partial(_transcription_server, settings))
    found = []
    for find in finders:
        with suppress(ValueError):
            found.append(find())
    named = [server for server in found if server]
    embedder = _embedding_server(settings, [server for server in named if server.name != TRANSCRIPTION])
    return [*named, embedder] if embedder else named


def vision_providers(settings: ModelOptions) -> tuple[Provider, ...]:
    """Return the providers that were given a `vision_model`. If there are any, only they are sent pictures."""
    return tuple(provider for provider in _providers(settings) if _chosen(settings, provider).vision_model)


def transcribers(settings: ModelOptions) -> tuple[Provider, ...]:
    """Return the providers that are sent audio, in order, each with its transcription model as `model`.

    If the settings name a transcription model for any provider, the others are left out.
    """
    if server := _transcription_server(settings):
        return (_transcription_provider(settings, server),)
    if settings.transcription_api_key:
        raise ValueError("transcription_api_key is the key for transcription_base_url: set that too, or unset the key")
    if settings.transcription_model and (settings.providers or not _providers(settings)):
        raise ValueError(
            "transcription_model needs a server: set transcription_base_url, or put it in a provider's table"
        )
    named = [(each, _chosen(settings, each).transcription_model) for each in _providers(settings)]
    usual = [(each, each.server.preset.transcription_model) for each in routes(settings)[Work.QUICK]]
    return tuple(replace(each, model=model) for each, model in [(p, m) for p, m in named if m] or usual if model)


def embedding_server(settings: ModelOptions) -> Server | None:
    """Return the API embedder's server.

    It shares the address, and so the region, of a chat provider with the same preset.
    """
    preset = PRESETS.get(settings.embedder)
    if preset and preset.embeddings is None:
        raise ValueError(f"{preset.name} is not an embedder: use minilm, multilingual, qwen, openai, none or a folder")
    if server := _embedding_server(settings, [provider.server for provider in _providers(settings)]):
        _need_key(server, f"the {settings.embedder} embedder")
    return server


def embedding_provider(settings: ModelOptions) -> Provider | None:
    """Return the API embedder as a provider. On a chat provider's server, it shares that provider's budgets."""
    server = embedding_server(settings)
    if not (server and server.preset.embeddings):
        return None
    model = server.preset.embeddings.model
    same = next((each for each in _providers(settings) if each.name == server.name), None)
    return replace(same, server=server, model=model) if same else _single_model(settings, server, model)


def _embedding_server(settings: ModelOptions, for_chat: list[Server]) -> Server | None:
    if (preset := PRESETS.get(settings.embedder)) is None:
        return None
    for server in for_chat:
        if server.preset is preset:
            return server
    if preset is OPENAI and settings.openai_base_url:
        return Server(COMPATIBLE.name, preset, settings.openai_base_url, settings.openai_api_key)
    return _server(preset.name, preset, None, own_key(settings, preset), f"the {preset.name} embedder")


def _transcription_server(settings: ModelOptions) -> Server | None:
    if (url := settings.transcription_base_url) is None:
        return None
    preset = preset_at(url)
    key = settings.transcription_api_key or own_key(settings, preset)
    key = key or (settings.openai_api_key if url == settings.openai_base_url else None)
    return Server(TRANSCRIPTION, preset, url, key)


def _transcription_provider(settings: ModelOptions, server: Server) -> Provider:
    preset = server.preset
    if server.key is None and preset.key_variable:
        raise ValueError(f"transcription_base_url is {preset.name}'s, which needs a key: set transcription_api_key")
    return _single_model(settings, server, settings.transcription_model or preset.transcription_model or WHISPER)


def _single_model(settings: ModelOptions, server: Server, model: str) -> Provider:
    preset, daily, monthly = server.preset, settings.daily_tokens or None, settings.monthly_tokens or None
    timeout = settings.model_timeout or preset.timeout
    return Provider(server, model, model, preset.context_window, daily, timeout, monthly_tokens=monthly)


def _chosen(settings: ModelOptions, provider: Provider) -> ModelOptions | ProviderSettings:
    return settings.providers.get(provider.name, settings)


def _providers(settings: ModelOptions) -> list[Provider]:
    if settings.providers:
        if settings.provider or settings.model or settings.cheap_model:
            raise ValueError("with [providers.NAME] tables, unset provider, model and cheap_model outside the tables")
        if settings.vision_model:
            raise ValueError("with [providers.NAME] tables, vision_model goes in the table of the provider that has it")
        return [_provider(settings, _table_server(settings, *entry), entry[1]) for entry in settings.providers.items()]
    if server := _only_server(settings):
        return [_provider(settings, server, settings)]
    if settings.model or settings.cheap_model or settings.vision_model:
        raise ValueError(
            "a model is named but no provider: set OPENAI_API_KEY, DASHSCOPE_API_KEY, OPENROUTER_API_KEY, "
            "OPENAI_BASE_URL or REMEMBOT_PROVIDER=ollama"
        )
    return []


def _only_server(settings: ModelOptions) -> Server | None:
    url = settings.openai_base_url
    if settings.provider:
        preset = PRESETS[settings.provider]
    elif url:
        preset = preset_at(url)
    elif keyed := [preset for preset in PRESETS.values() if own_key(settings, preset)]:
        preset = keyed[0]
    else:
        return None
    key = own_key(settings, preset)
    if url:
        if preset_at(url) not in (preset, COMPATIBLE):
            raise ValueError(f"provider is {preset.name}, but OPENAI_BASE_URL is {preset_at(url).name}'s: unset one")
        key = (key or settings.openai_api_key) if preset_at(url) is preset else (settings.openai_api_key or key)
    return _server(preset.name, preset, url, key, preset.name)


def _table_server(settings: ModelOptions, name: str, table: ProviderSettings) -> Server:
    url = table.base_url
    preset = PRESETS.get(table.preset or name) or (preset_at(url) if url else COMPATIBLE)
    is_presets_address = url is None or preset_at(url) is preset
    key = table.api_key or (own_key(settings, preset) if is_presets_address else None)
    return _server(name, preset, url, key, f"[providers.{name}]")


def own_key(settings: ModelOptions, preset: Preset) -> SecretStr | None:
    """Return the key in the preset's own variable, such as DASHSCOPE_API_KEY."""
    # OPENAI_API_KEY is OpenAI's only while OPENAI_BASE_URL does not point somewhere else.
    elsewhere = settings.openai_base_url and preset_at(settings.openai_base_url) is not OPENAI
    return {
        OPENAI.name: None if elsewhere else settings.openai_api_key,
        QWEN.name: settings.dashscope_api_key,
        OPENROUTER.name: settings.openrouter_api_key,
    }.get(preset.name)


def _server(name: str, preset: Preset, url: str | None, key: SecretStr | None, subject: str) -> Server:
    url = url or preset.base_url
    if url is None:
        raise ValueError(f"{subject} needs a base_url, or a preset: {', '.join(PRESETS)}")
    if preset is OLLAMA and not urlsplit(url).path:
        url += "/v1"
    return Server(name, preset, url, key)


def _need_key(server: Server, subject: str) -> None:
    variable = server.preset.key_variable
    if server.key is None and variable and preset_at(server.base_url) is server.preset:
        raise ValueError(f"{subject} needs a key: set {variable}, or api_key in a [providers.{server.name}] table")


def _provider(settings: ModelOptions, server: Server, chosen: ModelOptions | ProviderSettings) -> Provider:
    preset = server.preset
    _need_key(server, server.name if chosen is settings else f"[providers.{server.name}]")
    model = chosen.model or preset.model
    if model is None:
        setting = "REMEMBOT_MODEL" if chosen is settings else f"model in [providers.{server.name}]"
        raise ValueError(f"set {setting} to the name of a model that {server.label} serves")
    daily_tokens = settings.daily_tokens if chosen.daily_tokens is None else chosen.daily_tokens
    monthly_tokens = settings.monthly_tokens if chosen.monthly_tokens is None else chosen.monthly_tokens
    return Provider(
        server,
        model,
        cheap_model=chosen.cheap_model or chosen.model or preset.cheap_model or model,
        context_window=chosen.context_window or settings.context_window or preset.context_window,
        daily_tokens=daily_tokens or None,
        monthly_tokens=monthly_tokens or None,
        timeout=settings.model_timeout or preset.timeout,
        vision_model=chosen.vision_model or preset.vision_model,
    )
