"""A loaded model: one text in, one vector out. Everything here blocks."""

import atexit
import math
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from remembot_memory.embedding.bert import Bert
from remembot_memory.embedding.files import ModelFiles, locate
from remembot_memory.embedding.weights import read_weights
from remembot_memory.errors import EmbedderUnavailable
from remembot_memory.protocols import Vectors

MOST_WINDOWS = 4
MOST_CHARACTERS = 20_000

Network = Callable[[NDArray[np.int64]], Vectors]

_loading = threading.Lock()
_opening = threading.Lock()
# The process aborts if it exits while a daemon thread is inside ONNX Runtime. A download is not waited for.
atexit.register(_opening.acquire)


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        self._network = _onnx(files.weights) if uses_onnxruntime(files.weights) else Bert(read_weights(files.weights))
        self._window = files.window

    def encode(self, text: str) -> Vectors:
        """The mean of the text's token vectors, at unit length."""
        total: Vectors = np.sum([self._network(window).sum(axis=0) for window in self._windows(text)], axis=0)
        return total / np.linalg.norm(total)

    def _windows(self, text: str) -> list[NDArray[np.int64]]:
        """A long text is read in pieces; of a very long one, the first, the last and some between."""
        if len(text) > MOST_CHARACTERS:
            text = f"{text[: MOST_CHARACTERS // 2]} {text[-MOST_CHARACTERS // 2 :]}"
        text = text.encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.
        tokens = np.array(self._tokenizer.encode(text, padding=None, truncation=None).ids, dtype=np.int64)
        if len(tokens) <= self._window:
            return [tokens]
        opening, body, closing = tokens[:1], tokens[1:-1], tokens[-1:]
        pieces = np.array_split(body, math.ceil(len(body) / (self._window - 2)))
        chosen = np.linspace(0, len(pieces) - 1, min(len(pieces), MOST_WINDOWS), dtype=int)
        return [np.concatenate([opening, pieces[number], closing]) for number in chosen]


def uses_onnxruntime(weights: Path) -> bool:
    """NumPy gives nearly the same vectors, so stored ones stay good when onnxruntime comes or goes."""
    return weights.suffix == ".onnx" and find_spec("onnxruntime") is not None


def load_encoder(model: str) -> Encoder:
    """The encoder of a preset or folder, shared by everything in the process that uses the same files."""
    with _loading:
        files = locate(model)
        try:
            with _opening:
                return _open(files, files.weights.stat().st_mtime_ns)
        except EmbedderUnavailable:
            raise
        except Exception as error:  # onnxruntime and tokenizers raise bare Exceptions.
            raise EmbedderUnavailable(
                f"Could not load the embedder from {files.tokenizer.parent}: {error}. "
                "If its files are damaged, delete them and fetch them again."
            ) from error


@lru_cache(maxsize=4)
def _open(files: ModelFiles, _modified: int) -> Encoder:
    encoder = Encoder(files)
    encoder.encode("A model that cannot run should fail now, not at the first question.")
    return encoder


def _onnx(weights: Path) -> Network:
    # Or importing it stores a device id and starts an uploader, before the call below can object.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    wanted = [entry.name for entry in session.get_inputs()]

    def run(tokens: NDArray[np.int64]) -> Vectors:
        row = tokens[np.newaxis]
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        return np.atleast_2d(session.run(None, {name: inputs[name] for name in wanted})[0][0])

    return run
