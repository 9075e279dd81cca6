"""The settings that choose models and limit their use."""

from decimal import Decimal
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, StringConstraints
from pydantic_settings import NoDecode

from remembot.settings.presets import PresetName

_SMALLEST_CONTEXT_WINDOW = 2048


def _unless_blank(value: object) -> object:
    return (value.strip() or None) if isinstance(value, str) else value


def _split_commas(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _check_url(url: str) -> str:
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("write a whole address, such as http://127.0.0.1:11434/v1")
    return url.rstrip("/").removesuffix("/chat/completions").removesuffix("/audio/transcriptions")


def _check_key(key: SecretStr) -> SecretStr:
    if not all("!" <= character <= "~" for character in key.get_secret_value()):
        raise ValueError("this key has a space or an unusual character in it; copy it again")
    return key


_BlankIsNone = BeforeValidator(_unless_blank)

_Key = Annotated[Annotated[SecretStr, AfterValidator(_check_key)] | None, _BlankIsNone]

_Url = Annotated[Annotated[str, AfterValidator(_check_url)] | None, _BlankIsNone]

_Model = Annotated[str | None, _BlankIsNone]

_Preset = Annotated[PresetName | None, _BlankIsNone]

_Window = Annotated[Annotated[int, Field(ge=_SMALLEST_CONTEXT_WINDOW)] | None, _BlankIsNone]

_Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class ProviderSettings(BaseModel):
    """One `[providers.NAME]` table."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    preset: _Preset = Field(default=None, description="Which preset to start from. Default: by name or address.")
    base_url: _Url = Field(default=None, description="The server's address. Default: the preset's.")
    api_key: _Key = Field(default=None, description="Its key. Default: the preset's variable, at its own address.")
    model: _Model = Field(default=None, description="The chat model. Default: the preset's.")
    cheap_model: _Model = Field(default=None, description="The model for quick and background work.")
    vision_model: _Model = Field(default=None, description="The model that is sent pictures.")
    transcription_model: _Model = Field(default=None, description="The model that transcribes voice notes.")
    context_window: _Window = Field(default=None, description="Tokens that a prompt and its answer may take.")
    daily_tokens: int | None = Field(default=None, ge=0, description="Its daily budget; 0 is no limit.")
    monthly_tokens: int | None = Field(default=None, ge=0, description="Its monthly budget; 0 is no limit.")


class Price(BaseModel):
    """One model's entry in `[prices]`: what a million tokens cost."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    input: Decimal = Field(ge=0)
    output: Decimal | None = Field(default=None, ge=0)


class ModelOptions(BaseModel):
    """The model settings, validated one by one. `ModelSettings` also checks that they name a usable model."""

    model_config = ConfigDict(hide_input_in_errors=True)

    openai_api_key: _Key = Field(default=None, description="The key for OpenAI, or for the server at OPENAI_BASE_URL.")
    openai_base_url: _Url = Field(default=None, description="The address of any OpenAI-compatible server.")
    dashscope_api_key: _Key = Field(default=None, description="The key for Qwen.")
    openrouter_api_key: _Key = Field(default=None, description="The key for OpenRouter.")
    provider: _Preset = Field(
        default=None, description="qwen, openai, openrouter or ollama. Default: by the address or key that is set."
    )
    model: _Model = Field(default=None, description="The chat model. Default: the provider's.")
    cheap_model: _Model = Field(
        default=None, description="The model for quick and background work, and for all work near a budget's end."
    )
    vision_model: _Model = Field(
        default=None, description="The model for pictures. Default: Qwen's own, or the cheap model."
    )
    transcription_model: _Model = Field(
        default=None,
        description="The model that transcribes voice notes. Default: the provider's, or whisper-1. Qwen has none.",
    )
    transcription_base_url: _Url = Field(
        default=None, description="The address of a server that transcribes. Default: the chat provider's."
    )
    transcription_api_key: _Key = Field(default=None, description="The key for transcription_base_url.")
    context_window: _Window = Field(
        default=None, description="Tokens that a prompt and its answer may take. Default: the provider's."
    )
    model_timeout: Annotated[Annotated[float, Field(gt=0)] | None, _BlankIsNone] = Field(
        default=None, description="Seconds to wait for a silent model. Default: 60, or 300 for Ollama."
    )
    providers: dict[str, ProviderSettings] = Field(
        default_factory=dict, description="Several providers, as [providers.NAME] tables."
    )
    quick_providers: _Names = Field(default=(), description="Providers for quick mode, in order. Default: all.")
    deep_providers: _Names = Field(default=(), description="Providers for deep mode, in order. Default: all.")
    background_providers: _Names = Field(default=(), description="Providers for learning, in order. Default: all.")
    daily_tokens: int = Field(default=2_000_000, ge=0, description="Each provider's daily budget; 0 is no limit.")
    monthly_tokens: int = Field(default=0, ge=0, description="Each provider's monthly budget; 0 is no limit.")
    person_daily_tokens: int = Field(default=500_000, ge=0, description="Each person's daily budget; 0 is no limit.")
    person_monthly_tokens: int = Field(default=0, ge=0, description="Each person's monthly budget; 0 is no limit.")
    prices: dict[str, Price] = Field(
        default_factory=dict, description="Each model's input and output price for a million tokens, for /usage."
    )
    currency: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8)] = Field(
        default="USD", description="The currency of the prices."
    )
    embedder: str = Field(
        default="minilm",
        description="minilm, multilingual or a folder (all local); qwen or openai (by API); none for keywords only.",
    )
