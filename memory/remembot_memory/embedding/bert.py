"""A BERT encoder in NumPy, which runs wherever Python does."""

import math

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from remembot_memory.embedding.weights import Weights
from remembot_memory.protocols import Vectors


class Bert:
    def __init__(self, weights: Weights) -> None:
        self._tensors, self._heads, self._epsilon = weights.tensors, weights.heads, weights.epsilon
        self._quantized = weights.quantized
        self._layers = sum(name.endswith(".attention.self.query.weight") for name in weights.tensors)
        self._threads = ThreadpoolController()

    def __call__(self, tokens: NDArray[np.int64]) -> Vectors:
        """One row per token. On one thread: on a busy machine, several stall each other tenfold."""
        with self._threads.limit(limits=1, user_api="blas"):
            return self._forward(tokens)

    def _forward(self, tokens: NDArray[np.int64]) -> Vectors:
        states = (
            self._tensors["embeddings.word_embeddings.weight"][tokens]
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
        return states @ self._tensors[f"{name}.weight"].T + self._tensors[f"{name}.bias"]

    def _normalise(self, name: str, states: Vectors) -> Vectors:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Vectors = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._tensors[f"{name}.LayerNorm.weight"] + self._tensors[f"{name}.LayerNorm.bias"]


def _gelu(x: Vectors) -> Vectors:
    """NumPy has no erf. This is formula 7.1.26 of Abramowitz and Stegun, which is as exact as a float32."""
    size = np.abs(x)
    t = 1 / (1 + 0.3275911 / math.sqrt(2) * size)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return np.asarray(np.maximum(x, 0) - 0.5 * size * series * np.exp(-0.5 * x * x), np.float32)
