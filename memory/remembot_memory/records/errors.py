"""The errors that memory raises. Each message says what to do."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_chain, wait_fixed

from remembot_memory.records.types import Record

log = logging.getLogger(__name__)
T = TypeVar("T")
FIRST_PAUSES = (0.05, 0.25, 1.0)
LATER_PAUSE = 2.0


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
    what = "memory" if of is Record else of.__name__.lower()
    return NotFound(f"I have no {what} #{id_} here. Check its number in the list of your memories.")


async def retry_db(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` again for as long as it raises Interrupted. Running it twice must be harmless."""

    def warn_once(state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            log.warning("A message waits for the database. %s", state.outcome.exception())

    async def attempt() -> T:  # tenacity awaits only coroutine functions, and `work` may be a lambda.
        return await work()

    pauses = wait_chain(*map(wait_fixed, (*FIRST_PAUSES, LATER_PAUSE)))
    return await AsyncRetrying(retry=retry_if_exception_type(Interrupted), wait=pauses, before_sleep=warn_once)(attempt)
