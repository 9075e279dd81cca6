"""Retrying work while the database is briefly unavailable."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_chain, wait_fixed

from remembot_memory.records.errors import Interrupted

log = logging.getLogger(__name__)
T = TypeVar("T")
FIRST_PAUSES = (0.05, 0.25, 1.0)
LATER_PAUSE = 2.0


async def retry_db(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` again for as long as it raises Interrupted. Running it twice must be harmless."""

    def warn_once(state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome:
            log.warning("A message waits for the database. %s", state.outcome.exception())

    async def attempt() -> T:  # tenacity awaits only coroutine functions, and `work` may be a lambda.
        return await work()

    pauses = wait_chain(*map(wait_fixed, (*FIRST_PAUSES, LATER_PAUSE)))
    return await AsyncRetrying(retry=retry_if_exception_type(Interrupted), wait=pauses, before_sleep=warn_once)(attempt)
