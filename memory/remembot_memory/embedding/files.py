"""Where a model's files come from: a preset in the Hugging Face cache, or a folder."""

import sys
from dataclasses import dataclass
from http import HTTPStatus
from importlib.util import find_spec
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
    "onnx/model_quint8_avx2.onnx",
    "model_quint8_avx2.onnx",
)
REACH_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Preset:
    repository: str
    weights: str
    megabytes: int
    window: int
    """The most tokens that the model reads well at once."""
    unquantized: "Preset | None" = None
    """The same model as safetensors, for when `weights` cannot be had. Stored vectors work with either."""

    @property
    def files(self) -> tuple[str, ...]:
        return (TOKENIZER, self.weights) if self.weights.endswith(".onnx") else (TOKENIZER, CONFIG, self.weights)


_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PRESETS = {
    "minilm": Preset("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 23, window=256),
    # Despite its name, this file runs on any processor. The publisher's signed (qint8) ones overflow on older x86.
    "multilingual": Preset(
        _MULTILINGUAL,
        "onnx/model_quint8_avx2.onnx",
        128,
        window=128,
        unquantized=Preset(_MULTILINGUAL, "model.safetensors", 480, window=128),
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
        paths = cached(preset) or _fetch(preset)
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


def uses_onnxruntime(weights: Path) -> bool:
    """Whether onnxruntime runs these weights. NumPy gives nearly the same vectors, so stored ones work with either."""
    return weights.suffix == ".onnx" and find_spec("onnxruntime") is not None


def cached(preset: Preset) -> list[Path] | None:
    """A preset's files, if there is nothing to download. In NumPy, safetensors are as fast as the quantized file."""
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(preset.repository, name) for name in preset.files]
    paths = [Path(path) for path in found if isinstance(path, str)]
    if len(paths) == len(found):
        return paths
    return cached(preset.unquantized) if preset.unquantized and not uses_onnxruntime(Path(preset.weights)) else None


def _fetch(preset: Preset) -> list[Path]:
    """Download a preset. If that fails, use its safetensors if they are in the cache, or are all that a mirror has."""
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return _download(preset)
    except EmbedderUnavailable as error:
        cause = error.__cause__
        if preset.unquantized and (paths := cached(preset.unquantized)):
            return paths
        is_missing = isinstance(cause, HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND
        if preset.unquantized and is_missing:
            return _download(preset.unquantized)
        raise


def _download(preset: Preset) -> list[Path]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # The download retries for a long time; one plain request first makes being offline fail at once.
        get_hf_file_metadata(hf_hub_url(preset.repository, preset.weights), timeout=REACH_SECONDS)
        print(f"Downloading {preset.repository} ({preset.megabytes} MB), once.", file=sys.stderr)
        return [Path(hf_hub_download(preset.repository, name)) for name in preset.files]
    except Exception as error:  # The hub raises its HTTP client's errors as well as its own.
        raise EmbedderUnavailable(
            f"Could not download {preset.repository} ({type(error).__name__}). Check the connection to Hugging Face, "
            f"or put {' and '.join(preset.files)} in a folder and set the embedder to that folder."
        ) from error
