"""What the engine is given from outside: a clock, an embedder, a language model and the operator's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.types import PersonId

Vectors = NDArray[np.float32]


class Clock(Protocol):
    def __call__(self) -> datetime:
        """The present moment, with a time zone."""


def system_clock() -> datetime:
    return datetime.now(UTC)


class Embedder(Protocol):
    """Turns texts into vectors, for search by meaning."""

    @property
    def name(self) -> str:
        """A name that is stored with each vector. It must change whenever the vectors would."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row per text. Raises EmbedderUnavailable."""


class LanguageModel(Protocol):
    """A model that background learning can ask for JSON."""

    async def complete(
        self, instructions: str, material: str, *, schema: Mapping[str, Any], max_tokens: int, person: PersonId
    ) -> str:
        """JSON text that should follow `schema`, charged to `person`.

        Raises BadModelOutput when the answer was cut off, and ModelUnavailable when there was none. If several models
        take turns, return a `ModelAnswer`, so that each is tested before its judgement is trusted.
        """


class ModelAnswer(str):
    """An answer's text, with the name of the model that gave it."""

    model: str

    def __new__(cls, text: str, model: str) -> Self:
        answer = super().__new__(cls, text)
        answer.model = model
        return answer


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """The operator's limits."""

    retention_days: int = 30
    """How long raw turns are kept for someone who has not chosen."""
    longest_retention_days: int = 365
    hot_cache_tokens: int = 800
    index_cache_bytes: int = 152 * 2**20
    embedding_seconds: float | None = None
    """How long a search waits for the embedder before it goes on by keywords. None waits for as long as it takes."""
    announces: bool = False
    """Whether to leave a job for the bot to tell people what was learned."""

    def retention(self, chosen: int | None) -> int:
        """How many days to keep the turns of a person who chose `chosen`."""
        return min(chosen or self.retention_days, self.longest_retention_days)
