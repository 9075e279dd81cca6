"""The default address, models and limits of each known provider."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

PresetName = Literal["qwen", "openai", "openrouter", "ollama"]

WHISPER = "whisper-1"
"""The name of a transcription model that most compatible servers accept."""
_OLLAMA_PORT = 11434


@dataclass(frozen=True, slots=True)
class Embeddings:
    model: str
    dimensions: int
    batch: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Preset:
    name: str
    title: str = ""
    base_url: str | None = None
    domain: str | None = None
    key_variable: str | None = None
    model: str | None = None
    cheap_model: str | None = None
    vision_model: str | None = None
    """Set only if the preset's chat models take no pictures."""
    transcription_model: str | None = WHISPER
    context_window: int = 16_384
    """Hosted models take far more, but filling that on every message would drain the budget."""
    timeout: float = 60
    one_at_a_time: bool = False
    """Whether the server usually makes a call wait until the one before it has ended."""
    embeddings: Embeddings | None = None


COMPATIBLE = Preset(name="default", context_window=8192)
QWEN = Preset(
    name="qwen",
    title="Qwen",
    base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    domain="aliyuncs.com",
    key_variable="DASHSCOPE_API_KEY",
    model="qwen3.7-max",
    cheap_model="qwen-plus",
    vision_model="qwen3-vl-plus",
    transcription_model=None,
    embeddings=Embeddings("text-embedding-v4", dimensions=1024, batch=10),
)
OPENAI = Preset(
    name="openai",
    title="OpenAI",
    base_url="https://api.openai.com/v1",
    domain="api.openai.com",
    key_variable="OPENAI_API_KEY",
    model="gpt-5.4",
    cheap_model="gpt-5.4-mini",
    transcription_model="gpt-transcribe",
    embeddings=Embeddings("text-embedding-3-small", dimensions=1024, batch=32),
)
OPENROUTER = Preset(
    name="openrouter",
    title="OpenRouter",
    base_url="https://openrouter.ai/api/v1",
    domain="openrouter.ai",
    key_variable="OPENROUTER_API_KEY",
    model="openai/gpt-5.4-mini",
    transcription_model="openai/whisper-large-v3-turbo",
)
OLLAMA = Preset(
    name="ollama",
    title="Ollama",
    base_url=f"http://127.0.0.1:{_OLLAMA_PORT}/v1",
    context_window=4096,
    timeout=300,
    one_at_a_time=True,
)

PRESETS = {preset.name: preset for preset in (OPENAI, QWEN, OPENROUTER, OLLAMA)}
"""With several keys and no other hint, the first of these that has a key is used."""


def preset_at(url: str) -> Preset:
    """Return the preset of the provider that an address belongs to."""
    address = urlsplit(url)
    for preset in PRESETS.values():
        if is_at(address.hostname, preset.domain):
            return preset
    return OLLAMA if address.port == _OLLAMA_PORT else COMPATIBLE


def is_at(host: str | None, domain: str | None) -> bool:
    return domain is not None and f".{host}".endswith(f".{domain}")
