"""The embedder that runs on this machine."""

import asyncio
import atexit
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from remembot_memory.embedding.bert import Bert, read_weights
from remembot_memory.embedding.files import PRESETS, ModelFiles, locate, uses_onnxruntime, weights_in
from remembot_memory.records.errors import EmbedderUnavailable
from remembot_memory.records.protocols import Vectors

MOST_WINDOWS = 4
MOST_CHARACTERS = 20_000
Network = Callable[[NDArray[np.int64]], Vectors]
_loading = threading.Lock()
_opening = threading.Lock()
COOL_DOWN_SECONDS = 120.0
SLICE = 16
"""Texts per trip to a thread: few enough that a cancelled batch stops soon."""
# More threads than half the cores would take the event loop's own core, and slow every reply.
_FOR_QUESTIONS = ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 1), "embedding")
_FOR_BATCHES = ThreadPoolExecutor(1, "embedding-batches")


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
        """Split a text's tokens into pieces that fit the model.

        A very long text keeps its first, its last and some between.
        """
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


class LocalEmbedder:
    """An embedder that runs on this machine, and loads its model on first use.

    `model` is a preset, "minilm" or "multilingual", or a folder.
    """

    def __init__(self, model: str = "minilm") -> None:
        self._model = model
        self._name = PRESETS[model].repository if model in PRESETS else _folder_name(Path(model).expanduser())
        self._encoder: Encoder | None = None
        self._loading: Future[None] | None = None
        self._failure = "The embedder could not be loaded."
        self._ended = 0.0

    @property
    def name(self) -> str:
        return self._name

    async def load(self) -> None:
        """Downloads the model if need be, and loads it. Raises EmbedderUnavailable."""
        await self._loaded()

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row for each text. Batches have their own thread, so a question never waits for one.

        Texts are encoded one at a time, because in a batch the quantized model's vectors depend on the other texts.
        """
        encoder = await self._loaded()
        rows: list[Vectors] = []
        loop, threads = asyncio.get_running_loop(), _FOR_BATCHES if len(texts) > 1 else _FOR_QUESTIONS
        for start in range(0, len(texts), SLICE):
            rows += await loop.run_in_executor(threads, _encode, encoder, texts[start : start + SLICE])
        return np.array(rows, dtype=np.float32) if rows else np.zeros((0, 0), dtype=np.float32)

    async def _loaded(self) -> Encoder:
        """Wait for the encoder to load.

        All callers share one attempt, which continues if they are cancelled. A failure is retried after
        `COOL_DOWN_SECONDS`.
        """
        if self._encoder is None:
            if self._loading is None or (self._loading.done() and time.monotonic() - self._ended >= COOL_DOWN_SECONDS):
                self._loading = Future()
                self._loading.set_running_or_notify_cancel()
                # A daemon, so that quitting does not wait for a download.
                threading.Thread(target=self._load, args=[self._loading], name="embedder", daemon=True).start()
            await asyncio.wrap_future(self._loading)
        if self._encoder is None:
            raise EmbedderUnavailable(self._failure)
        return self._encoder

    def _load(self, loading: Future[None]) -> None:
        try:
            self._encoder = load_encoder(self._model)
        except (EmbedderUnavailable, OSError) as error:
            self._failure = str(error)
        finally:
            self._ended = time.monotonic()
            loading.set_result(None)


def _encode(encoder: Encoder, texts: Sequence[str]) -> list[Vectors]:
    return [encoder.encode(text) for text in texts]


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
    # Without this, the import itself stores a device id and starts an uploader, before the call below disables them.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # They keep what the longest text needed.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    wanted = [entry.name for entry in session.get_inputs()]

    def run(tokens: NDArray[np.int64]) -> Vectors:
        row = tokens[np.newaxis]
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        return np.atleast_2d(session.run(None, {name: inputs[name] for name in wanted})[0][0])

    return run


def _folder_name(folder: Path) -> str:
    """An embedder's name for a folder. It stays the same when the folder moves, and changes with the weights."""
    weights = weights_in(folder)
    return f"folder:{folder.resolve().name}:{weights.stat().st_size if weights else 0}"
