"""A BERT encoder in NumPy, which runs wherever Python does, and reading its weights."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from remembot_memory.embedding.files import CONFIG
from remembot_memory.records.errors import EmbedderUnavailable
from remembot_memory.records.protocols import Vectors

HEADER_LENGTH_BYTES = 8
MINILM_VOCABULARIES = ((30_522, 384), (250_037, 384))
WORDS = "embeddings.word_embeddings.weight"
# The numbers of fields and types in onnx.proto.
GRAPH = 7
NODES, TENSORS = 1, 5
INPUTS, NODE_NAME = 1, 3
SHAPE, TYPE, FLOATS, INTEGERS, TENSOR_NAME, BYTES = 1, 2, 4, 5, 8, 9
TYPES = {1: np.float32, 2: np.uint8, 3: np.int8}


@dataclass(frozen=True, slots=True)
class Weights:
    tensors: dict[str, NDArray[Any]]
    heads: int = 12
    epsilon: float = 1e-12
    quantized: bool = False


def read_weights(path: Path) -> Weights:
    if path.suffix == ".onnx":
        return Weights(_minilm_tensors(path), quantized=True)
    config = json.loads((path.parent / CONFIG).read_text(encoding="utf-8"))
    if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
        raise ValueError("only BERT models are read from safetensors; export this one to ONNX")
    return Weights(_map_tensors(path), config["num_attention_heads"], config["layer_norm_eps"])


def _map_tensors(path: Path) -> dict[str, Vectors]:
    """Memory-map a safetensors file instead of reading it, since most of it is vocabulary that is never used."""
    content = np.asarray(np.memmap(path, dtype=np.uint8, mode="r"))
    start = HEADER_LENGTH_BYTES + int.from_bytes(content[:HEADER_LENGTH_BYTES].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(content[HEADER_LENGTH_BYTES:start].tobytes()).items():
        if entry.get("dtype") == "F32":
            first, last = entry["data_offsets"]
            tensor = content[start + first : start + last].view(np.float32).reshape(entry["shape"])
            tensors[name.removeprefix("bert.")] = np.require(tensor, requirements=["ALIGNED"])
    if not tensors:
        raise ValueError("only float32 weights are read from safetensors; export this model to ONNX")
    return tensors


def _minilm_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Read a quantized MiniLM's tensors from an ONNX file, under their safetensors names.

    ONNX names a matrix only in the node that multiplies by it. The vocabulary stays quantized and memory-mapped,
    because the multilingual one would take 384 MB as floats.
    """
    graph = _message(_message(np.memmap(path, dtype=np.uint8, mode="r").data)[GRAPH][0])
    stored = dict(_tensor(tensor) for tensor in map(_message, graph[TENSORS]) if tensor[TYPE][0] in TYPES)
    if np.shape(stored.get(f"{WORDS}_quantized", ())) not in MINILM_VOCABULARIES:
        raise EmbedderUnavailable(
            f"The embedder {path} needs onnxruntime, which is not installed. Install Remembot with its onnx extra "
            "if this machine has a wheel for that, or choose the embedder minilm or multilingual."
        )

    def floats(quantized: str) -> Vectors:
        name = quantized.removesuffix("_quantized")
        values: Vectors = stored[quantized].astype(np.float32)
        values -= stored[f"{name}_zero_point"]
        values *= stored[f"{name}_scale"]
        return values

    tensors = {name: tensor.copy() for name, tensor in stored.items() if tensor.dtype == np.float32}
    tensors |= {WORDS: stored.pop(f"{WORDS}_quantized"), f"{WORDS}_zero_point": stored[f"{WORDS}_zero_point"]}
    tensors |= {name.removesuffix("_quantized"): floats(name) for name in stored if name.endswith(".weight_quantized")}
    for node in map(_message, graph[NODES]):
        *layer, operation = b"".join(node[NODE_NAME]).decode().strip("/").split("/")
        if operation == "MatMul_quant":
            tensors[".".join([*layer, "weight"])] = floats(str(node[INPUTS][1], "utf-8")).T
    return tensors


def _tensor(fields: dict[int, list[Any]]) -> tuple[str, NDArray[Any]]:
    kind = TYPES[fields[TYPE][0]]
    if fields[INTEGERS]:
        values = np.array(list(_varints(fields[INTEGERS][0])), np.uint64).astype(kind)
    else:
        values = np.frombuffer((fields[BYTES] or fields[FLOATS])[0], kind)
    return str(fields[TENSOR_NAME][0], "utf-8"), values.reshape(fields[SHAPE])


def _message(data: memoryview) -> dict[int, list[Any]]:
    """A protobuf message's fields by number. The messages read here hold only integers and bytes."""
    fields: dict[int, list[Any]] = defaultdict(list)
    while data:
        tag, data = _varint(data)
        value, data = _varint(data)
        if tag & 7:
            fields[tag >> 3].append(data[:value])
            data = data[value:]
        else:
            fields[tag >> 3].append(value)
    return fields


def _varints(data: memoryview) -> Iterator[int]:
    while data:
        value, data = _varint(data)
        yield value


def _varint(data: memoryview) -> tuple[int, memoryview]:
    """Read a protobuf varint (seven bits to a byte, lowest first). Returns its value and the remaining bytes."""
    value = 0
    for position, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * position
        if byte < 128:
            return value, data[position + 1 :]
    raise ValueError("it is not an ONNX file")


class Bert:
    def __init__(self, weights: Weights) -> None:
        self._tensors, self._heads, self._epsilon = weights.tensors, weights.heads, weights.epsilon
        self._quantized = weights.quantized
        self._layers = sum(name.endswith(".attention.self.query.weight") for name in weights.tensors)
        self._threads = ThreadpoolController()

    def __call__(self, tokens: NDArray[np.int64]) -> Vectors:
        """One vector for each token. It uses one thread, because on a busy machine several are ten times slower."""
        with self._threads.limit(limits=1, user_api="blas"):
            return self._forward(tokens)

    def _forward(self, tokens: NDArray[np.int64]) -> Vectors:
        words = self._tensors[WORDS][tokens].astype(np.float32)
        if self._quantized:
            words = (words - self._tensors[f"{WORDS}_zero_point"]) * self._tensors[f"{WORDS}_scale"]
        states: Vectors = (
            words
            + self._tensors["embeddings.position_embeddings.weight"][: len(tokens)]
            + self._tensors["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._normalise("embeddings", states)
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(layer, states))
            states = self._normalise(f"{layer}.attention.output", states + attended)
            widened = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._normalise(f"{layer}.output", states + self._linear(f"{layer}.output.dense", widened))
        return states

    def _attend(self, layer: str, states: Vectors) -> Vectors:
        query, key, value = (
            self._linear(f"{layer}.attention.self.{part}", states).reshape(len(states), self._heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1])
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Vectors = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(0, 1).reshape(len(states), -1)

    def _linear(self, name: str, states: Vectors) -> Vectors:
        if self._quantized:  # Rounded to 256 steps as onnxruntime rounds them, so that both give the same vectors.
            step = (states.max(initial=0) - states.min(initial=0)) / 255
            states = np.rint(states / step) * step
        product: Vectors = states @ self._tensors[f"{name}.weight"].T + self._tensors[f"{name}.bias"]
        return product

    def _normalise(self, name: str, states: Vectors) -> Vectors:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Vectors = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + self._epsilon)
        scaled *= self._tensors[f"{name}.LayerNorm.weight"]
        scaled += self._tensors[f"{name}.LayerNorm.bias"]
        return scaled


def _gelu(x: Vectors) -> Vectors:
    """NumPy has no erf. This is formula 7.1.26 of Abramowitz and Stegun, which is as exact as a float32."""
    size = np.abs(x)
    t = 1 / (1 + 0.3275911 / math.sqrt(2) * size)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.asarray(np.maximum(x, 0) - 0.5 * size * series * np.exp(-0.5 * x * x), np.float32)
