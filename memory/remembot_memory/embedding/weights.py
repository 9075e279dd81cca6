"""Reading a BERT's weights for NumPy: from safetensors, or from a quantized MiniLM's ONNX file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remembot_memory.embedding.files import CONFIG
from remembot_memory.errors import EmbedderUnavailable
from remembot_memory.protocols import Vectors

HEADER_LENGTH_BYTES = 8
MINILM_VOCABULARY = (30_522, 384)

# The numbers of fields and types in onnx.proto.
GRAPH = 7
NODES, TENSORS = 1, 5
INPUTS, NODE_NAME = 1, 3
SHAPE, TYPE, FLOATS, INTEGERS, TENSOR_NAME, BYTES = 1, 2, 4, 5, 8, 9
TYPES = {1: np.float32, 2: np.uint8, 3: np.int8}


@dataclass(frozen=True, slots=True)
class Weights:
    tensors: dict[str, Vectors]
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
    """Maps the file rather than reading it: most of it is vocabulary that no text will ever touch."""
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


def _minilm_tensors(path: Path) -> dict[str, Vectors]:
    """Under the names that safetensors gives them. ONNX names a matrix only in the node that multiplies by it."""
    graph = _message(_message(memoryview(path.read_bytes()))[GRAPH][0])
    stored = dict(_tensor(tensor) for tensor in map(_message, graph[TENSORS]) if tensor[TYPE][0] in TYPES)
    if np.shape(stored.get("embeddings.word_embeddings.weight_quantized", ())) != MINILM_VOCABULARY:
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

    tensors = {name: tensor for name, tensor in stored.items() if tensor.dtype == np.float32}
    tensors |= {name.removesuffix("_quantized"): floats(name) for name in stored if name.endswith(".weight_quantized")}
    for node in map(_message, graph[NODES]):
        *layer, operation = str(node[NODE_NAME][0], "utf-8").strip("/").split("/")
        if operation == "MatMul_quant":
            tensors[".".join([*layer, "weight"])] = floats(str(node[INPUTS][1], "utf-8")).T
    return tensors


def _tensor(fields: dict[int, list[Any]]) -> tuple[str, NDArray[Any]]:
    kind = TYPES[fields[TYPE][0]]
    if fields[INTEGERS]:
        values = np.array(list(_integers(fields[INTEGERS][0])), np.uint64).astype(kind)
    else:
        values = np.frombuffer((fields[BYTES] or fields[FLOATS])[0], kind).copy()
    return str(fields[TENSOR_NAME][0], "utf-8"), values.reshape(fields[SHAPE])


def _message(data: memoryview) -> dict[int, list[Any]]:
    """A protobuf message's fields by number. The messages read here hold only integers and bytes."""
    fields: dict[int, list[Any]] = defaultdict(list)
    while data:
        tag, data = _integer(data)
        value, data = _integer(data)
        if tag & 7:
            fields[tag >> 3].append(data[:value])
            data = data[value:]
        else:
            fields[tag >> 3].append(value)
    return fields


def _integers(data: memoryview) -> Iterator[int]:
    while data:
        value, data = _integer(data)
        yield value


def _integer(data: memoryview) -> tuple[int, memoryview]:
    """Seven bits to a byte, lowest first, and what follows them."""
    value = 0
    for position, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * position
        if byte < 128:
            return value, data[position + 1 :]
    raise ValueError("it is not an ONNX file")
