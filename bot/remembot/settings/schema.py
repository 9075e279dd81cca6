"""Every setting, with its default and its limits."""

import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    AliasGenerator,
    BeforeValidator,
    Field,
    SecretStr,
    StringConstraints,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from remembot.settings.model_options import ModelOptions
from remembot.settings.providers import embedding_server, routes, transcribers
from remembot_memory.records.protocols import Policy

PREFIX = "REMEMBOT_"
UNPREFIXED = frozenset(
    {"discord_token", "telegram_token", "openai_api_key", "openai_base_url", "dashscope_api_key", "openrouter_api_key"}
)
EMBEDDING_SECONDS = 15.0
LONGEST_PERSONA = 2_000
_DEFAULT = Policy()


class ModelSettings(ModelOptions):
    @model_validator(mode="after")
    def _check_that_providers_resolve(self) -> Self:
        routes(self)
        embedding_server(self)
        transcribers(self)
        return self


def variable(setting: str) -> str:
    """Return the name of a setting's environment variable."""
    return setting.upper() if setting in UNPREFIXED else PREFIX + setting.upper()


def _split_commas(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _web_address(url: str) -> str:
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise ValueError("Give the address that a browser would use, such as https://bot.example.com")
    return url.rstrip("/").removesuffix("/memory")


def _hex_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[0-9a-fA-F]{64}", digits := key.get_secret_value().strip()):
        raise ValueError("The key must be 64 hex digits, such as `openssl rand -hex 32` prints")
    return SecretStr(digits)


def _shard(text: str) -> str:
    number, _, total = (part.strip() for part in text.partition("/"))
    if not (number.isdecimal() and total.isdecimal() and int(number) < int(total)):
        raise ValueError("Give this shard's number, counted from 0, and how many there are, as in 0/2")
    return f"{int(number)}/{int(total)}"


def _folders(value: object) -> object:
    """Read `ID=FOLDER,ID=FOLDER`. A comma that no id follows is part of a folder's name."""
    if isinstance(value, str):
        pairs = (pair.partition("=") for pair in re.split(r",(?= ?\w{1,32}:[^=,]{1,99}=)", value))
        value = {place.strip(): folder.strip() for place, _, folder in pairs}
    for place, folder in value.items() if isinstance(value, dict) else ():
        if not (folder and re.fullmatch(r"[a-z][a-z0-9_]{0,31}:[^@\s]+", str(place))):
            raise ValueError("Give the id of a room or server and its folder, as in discord:200=/srv/faq")
    return value


_Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class Settings(ModelSettings, BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=AliasGenerator(validation_alias=variable),
        validate_by_name=True,
        env_prefix=PREFIX,
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
    )

    home: Path | None = Field(default=None, description="The folder for data and settings.")
    database_url: SecretStr | None = Field(default=None, description="A postgresql:// URL, in place of SQLite.")
    database_key: Annotated[SecretStr, AfterValidator(_hex_key)] | None = Field(
        default=None, description="64 hex digits that the SQLite file and all backups are encrypted with."
    )
    database_key_file: Path | None = Field(
        default=None, description="The file with the database key, in place of database.key."
    )
    encrypt: bool = Field(default=True, description="Make a key if there is none. False leaves a new database plain.")
    accepted_servers: _Names = Field(default=(), description="Model servers that the shell's variables may choose.")
    declined_servers: _Names = Field(default=(), description="Model servers that the shell's variables may not choose.")
    backup_days: int = Field(default=7, ge=0, le=3_650, description="How long backups are kept; 0 makes no daily ones.")
    allow: _Names = Field(
        default=(),
        description="Accounts, roles, rooms, categories or servers that may talk to the bot, or `*` for everyone.",
    )
    document_folders: Annotated[dict[str, Path], NoDecode, BeforeValidator(_folders)] = Field(
        default_factory=dict, description="Folders of documents for rooms or servers, as ID=FOLDER,ID=FOLDER."
    )
    discord_token: SecretStr | None = Field(default=None, description="Turns Discord on.")
    discord_api_url: str | None = Field(default=None, description="A REST proxy, ending in /api/v10.")
    discord_gateway_url: str | None = Field(default=None, description="A gateway proxy.")
    discord_shard: Annotated[str, AfterValidator(_shard)] | None = Field(
        default=None, description="This process's share of the Discord servers: 0/2 or 1/2, for two processes."
    )
    discord_message_content: bool = Field(
        default=False, description="Ask Discord for the Message Content Intent, which must be on in its portal too."
    )
    telegram_token: SecretStr | None = Field(default=None, description="Turns Telegram on.")
    telegram_api_url: str | None = Field(default=None, description="A self-hosted Bot API server.")
    web: bool = Field(default=True, description="Serve the dashboard and the HTTP API.")
    web_host: str = Field(default="127.0.0.1", description="The address that the dashboard listens on.")
    web_port: int = Field(default=8377, ge=0, le=65_535, description="The dashboard port; 0 picks a free one.")
    web_url: Annotated[str, AfterValidator(_web_address)] | None = Field(
        default=None, description="The dashboard's public address, behind a tunnel or proxy."
    )
    metrics_token: SecretStr | None = Field(default=None, description="The bearer token that /metrics asks for.")
    bot_name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=32)] = Field(
        default="Remembot", description="What the bot calls itself."
    )
    persona: Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_PERSONA)] = Field(
        default="", description="The bot's character and tone, such as: You are a dry librarian."
    )
    log_details: bool = Field(default=False, description="Log errors in full, though they may quote people's words.")
    platform_pacing: bool = Field(default=True, description="Keep within the platforms' rate limits.")
    burst_seconds: float = Field(default=0.8, ge=0, le=10, description="How long to wait for more quick messages.")
    messages_per_minute: int = Field(default=60, ge=0, description="Each person's rate limit; 0 is no limit.")
    longest_message: int = Field(default=8_000, ge=100, description="The most characters in one message.")
    retention_days: int = Field(
        default=_DEFAULT.retention_days, ge=1, le=36_500, description="How long raw messages are kept by default."
    )
    longest_retention_days: int = Field(
        default=_DEFAULT.longest_retention_days, ge=1, le=36_500, description="The longest that a person may choose."
    )
    hot_cache_tokens: int = Field(default=_DEFAULT.hot_cache_tokens, ge=0, description="The hot cache's budget.")
    learning_at_once: int | None = Field(
        default=None, ge=1, le=64, description="How many people a model learns from at a time: 25, or 1 with Ollama."
    )
    index_cache_mb: int = Field(
        default=_DEFAULT.index_cache_bytes // 2**20, ge=1, description="RAM for the search indexes of active people."
    )

    _saved_key: SecretStr | None = None

    def with_key(self, saved: SecretStr) -> Self:
        """Return a copy that uses this key from the key file, even if `database_key` is set."""
        copy = self.model_copy()
        copy._saved_key = saved
        return copy

    @property
    def database(self) -> str:
        return self.database_url.get_secret_value() if self.database_url else str(self.default_database)

    @property
    def default_database(self) -> Path:
        return (self.home or platformdirs.user_data_path("remembot")).expanduser() / "remembot.db"

    @property
    def key(self) -> str | None:
        key = self._saved_key or self.database_key
        return key.get_secret_value() if key else None

    @property
    def policy(self) -> Policy:
        return Policy(
            retention_days=self.retention_days,
            longest_retention_days=self.longest_retention_days,
            hot_cache_tokens=self.hot_cache_tokens,
            index_cache_bytes=self.index_cache_mb * 2**20,
            embedding_seconds=EMBEDDING_SECONDS,
            announces=True,
        )

    @property
    def secrets(self) -> list[str]:
        """Every secret value, for the log to mask."""
        values = [*vars(self).values(), self._saved_key, *(provider.api_key for provider in self.providers.values())]
        if not re.search("@|password", self.database):  # A path is no secret, and messages have to name it.
            values.remove(self.database_url)
        return [value.get_secret_value().strip() for value in values if isinstance(value, SecretStr)]
