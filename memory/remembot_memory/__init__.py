"""Remembot's memory engine. The names exported here are its public interface; every submodule is internal."""

from remembot_memory.memory import Memory
from remembot_memory.records.errors import NotFound, Refused, RemembotError, StorageError
from remembot_memory.records.queries import Hit
from remembot_memory.records.types import Fact, Turn
from remembot_memory.view import View

__all__ = ["Fact", "Hit", "Memory", "NotFound", "Refused", "RemembotError", "StorageError", "Turn", "View"]
