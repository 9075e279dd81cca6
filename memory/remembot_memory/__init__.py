"""Remembot's memory engine. The names exported here are its public interface; every submodule is internal."""

from remembot_memory.memory import Memory
from remembot_memory.records.errors import (
    BadModelOutput,
    EmbedderUnavailable,
    ModelUnavailable,
    NotFound,
    Refused,
    RemembotError,
    StorageError,
)
from remembot_memory.records.protocols import Clock, Embedder, LanguageModel, ModelAnswer, Vectors
from remembot_memory.records.queries import Hit
from remembot_memory.records.types import Fact, PersonId, Turn
from remembot_memory.view import View

__all__ = [
    "BadModelOutput",
    "Clock",
    "Embedder",
    "EmbedderUnavailable",
    "Fact",
    "Hit",
    "LanguageModel",
    "Memory",
    "ModelAnswer",
    "ModelUnavailable",
    "NotFound",
    "PersonId",
    "Refused",
    "RemembotError",
    "StorageError",
    "Turn",
    "Vectors",
    "View",
]
