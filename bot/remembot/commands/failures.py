"""What a person is told when the database fails under something that cannot be undone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from remembot_memory.errors import Refused, StorageError
from remembot_memory.interruptions import Interrupted

log = logging.getLogger(__name__)


@contextmanager
def nothing_erased_on_failure() -> Iterator[None]:
    """For one write that erases, or for what comes before it. The usual apology would leave them in doubt."""
    try:
        yield
    except StorageError as error:
        log.error("A command could not be carried out. %s", error)
        if isinstance(error, Interrupted):  # The commit may have gone through.
            raise Refused(
                "I lost my database just then, so I can't tell whether that was done. "
                "Take it that nothing was erased, and send the command again."
            ) from error
        raise Refused(
            "I couldn't write to my database, so nothing was erased or changed. "
            "Send the command again later, and tell my operator if it goes on."
        ) from error
