"""Which question each person has been asked. It is kept in RAM: after a restart, what they type is plain chat."""

from datetime import datetime, timedelta
from enum import StrEnum

from remembot.channels import Origin
from remembot_memory.protocols import Clock

PATIENCE = timedelta(minutes=10)


class Step(StrEnum):
    OFFER = "offer"
    NAME = "name"
    PLACE = "place"
    ZONE = "zone"
    WORK = "work"
    STYLE = "style"
    END = "end"


class Interviews:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, tuple[Step, datetime]] = {}
        self._introducing: dict[str, datetime] = {}

    def wait_at(self, origin: Origin, step: Step) -> None:
        now = self._clock()
        self._open = {account: at for account, at in self._open.items() if at[1] > now}
        self._open[origin.account] = (step, now + PATIENCE)
        self._introducing.pop(origin.account, None)

    def put_off(self, origin: Origin) -> None:
        """The offer of an interview waits for memory to be turned on."""
        now = self._clock()
        self._introducing = {account: until for account, until in self._introducing.items() if until > now}
        self._introducing[origin.account] = now + PATIENCE

    def is_put_off(self, origin: Origin) -> bool:
        until = None if origin.room else self._introducing.get(origin.account)
        return until is not None and until > self._clock()

    def close(self, origin: Origin) -> None:
        self._open.pop(origin.account, None)
        self._introducing.pop(origin.account, None)

    def interrupt(self, origin: Origin) -> Step | None:
        """Close the open question, and return it. Only the very next thing that a person sends can answer it."""
        step, until = self._open.get(origin.account, (None, None))
        if until is None or origin.room:
            return None
        del self._open[origin.account]
        return step if until > self._clock() else None
