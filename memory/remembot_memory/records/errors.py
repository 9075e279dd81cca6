"""The errors that memory raises. Each message says what to do."""

from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Record


class RemembotError(Exception):
    """The base of every expected failure."""


class Refused(RemembotError, ValueError):
    """The request is invalid or not allowed. Nothing was changed."""


class Outdated(Refused):
    """A confirmed action would no longer do what its preview showed. Nothing was changed."""


class NotFound(RemembotError, LookupError):
    """The viewer can see no such record. The error does not reveal whether someone else has one."""


class StorageError(RemembotError):
    """The database cannot be opened or used."""


class EmbedderUnavailable(RemembotError):
    """The embedder cannot be used just now. Search falls back to keywords."""


class ModelUnavailable(RemembotError):
    """No language model can answer just now."""


class BadModelOutput(RemembotError):
    """The model answered, but with something cut off or malformed."""


class Interrupted(StorageError):
    """A temporary database failure, which is worth retrying. A write that was committing may have succeeded."""


def not_found(id_: int, of: type[Record] = Record) -> NotFound:
    what = Phrase("memory") if of is Record else Phrase(of.__name__.lower())
    return NotFound(
        Phrase("I have no {what} #{id} here. Check its number in the list of your memories.", what=what, id=id_)
    )
