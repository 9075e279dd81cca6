"""How fast one person may send."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from remembot_memory.protocols import Clock
from remembot_memory.records import PersonId

MINUTE = timedelta(minutes=1)


class Pace(Enum):
    FINE = auto()
    TOO_FAST = auto()
    STILL_TOO_FAST = auto()
    """They have been told, and telling them again would only add to the flood."""


@dataclass
class _Minute:
    started: datetime
    sent: int = 0

    def is_over(self, now: datetime) -> bool:
        """Also when the clock has been set back to before it began."""
        return not self.started <= now < self.started + MINUTE


class RateLimit:
    def __init__(self, per_minute: int, clock: Clock) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._minutes: dict[PersonId | str, _Minute] = {}

    def count(self, *senders: PersonId | str) -> Pace:
        """Give the person and the account: erasing, linking and unlinking each give an account another person."""
        now = self._clock()
        # Oldest first, as they were added, so this forgets everyone whose minute is over.
        while self._minutes and self._minutes[oldest := next(iter(self._minutes))].is_over(now):
            del self._minutes[oldest]
        minutes = [self._minutes.setdefault(sender, _Minute(now)) for sender in senders]
        for minute in minutes:
            minute.sent += 1
        sent = max(minute.sent for minute in minutes)
        if not self._per_minute or sent <= self._per_minute:
            return Pace.FINE
        return Pace.TOO_FAST if sent == self._per_minute + 1 else Pace.STILL_TOO_FAST
