"""Where a model's files come from: a preset in the Hugging Face cache, or a folder."""

import sys
from dataclasses import dataclass
from pathlib import Path

from remembot_memory.records.errors import EmbedderUnavailable

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
FOLDER_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
REACH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Preset:
    repository: str
    weights: str
    megabytes: int
    window: int
    """The most tokens that the model reads well at once."""

    @property
    def files(self) -> tuple[str, ...]:
        return (TOKENIZER, self.weights) if self.weights.endswith(".onnx") else (TOKENIZER, CONFIG, self.weights)


PRESETS = {
    "minilm": Preset("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 23, window=256),
    "multilingual": Preset(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "model.safetensors", 480, window=128
    ),
}


@dataclass(frozen=True, slots=True)
class ModelFiles:
    tokenizer: Path
    weights: Path
    window: int = 256


def locate(model: str) -> ModelFiles:
    """The files of a preset or a folder. Downloads a preset that is not in the cache."""
    if preset := PRESETS.get(model):
        paths = cached(preset) or _download(preset)
        return ModelFiles(paths[0], paths[-1], preset.window)
    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise EmbedderUnavailable(
            f"The embedder {model!r} is not a folder or a preset. Choose {' or '.join(PRESETS)}, or a model's folder."
        )
    weights = weights_in(folder)
    if weights is None or not (folder / TOKENIZER).is_file():
        raise EmbedderUnavailable(
            f"The embedder's folder {folder} needs {TOKENIZER} and one of {', '.join(FOLDER_WEIGHTS)}."
        )
    return ModelFiles(folder / TOKENIZER, weights)


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in FOLDER_WEIGHTS if (folder / name).is_file()), None)


def cached(preset: Preset) -> list[Path] | None:
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(preset.repository, name) for name in preset.files]
    paths = [Path(path) for path in found if isinstance(path, str)]
    return paths if len(paths) == len(found) else None


def _download(preset: Preset) -> list[Path]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # The download retries for a long time; one plain request first makes being offline fail at once.
        get_hf_file_metadata(hf_hub_url(preset.repository, TOKENIZER), timeout=REACH_SECONDS)
        print(f"Downloading {preset.repository} ({preset.megabytes} MB), once.", file=sys.stderr)
        return [Path(hf_hub_download(preset.repository, name)) for name in preset.files]
    except Exception as error:  # The hub raises its HTTP client's errors as well as its own.
        raise EmbedderUnavailable(
            f"Could not download {preset.repository} ({type(error).__name__}). Check the connection to Hugging Face, "
            f"or put {' and '.join(preset.files)} in a folder and set the embedder to that folder."
        ) from error
