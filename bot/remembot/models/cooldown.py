"""When a model that failed is asked again."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from remembot.models.failures import ABOUT_THE_REQUEST, Failure, Trouble

_SHORT = timedelta(seconds=30)
_LONG = timedelta(minutes=5)
_NEEDS_THE_OPERATOR = frozenset({Trouble.KEY, Trouble.CREDIT, Trouble.NOT_FOUND})
_FAILURES_TO_SHUT = 3
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class CoolDown:
    failures: int = 0
    """In a row."""
    avoided_until: datetime = _NEVER
    """Until then it is the last resort, so that one hiccup of the only provider locks nobody out."""
    shut_until: datetime = _NEVER
    """Until then it is not asked at all."""
    since: datetime = _NEVER
    """A clock that is set back to before this ends the cool-down, which would otherwise last that much longer."""

    def avoids(self, now: datetime) -> bool:
        return self.since <= now < self.avoided_until

    def shuts(self, now: datetime) -> bool:
        return self.since <= now < self.shut_until

    def after(self, failure: Failure, now: datetime) -> "CoolDown":
        if failure.trouble in ABOUT_THE_REQUEST:
            return self
        failures = self.failures + 1
        asked_for = timedelta(seconds=min(failure.retry_after, _LONG.total_seconds()))
        avoided = max(asked_for, _LONG if failure.trouble in _NEEDS_THE_OPERATOR else _SHORT)
        shut = max(asked_for, _SHORT) if failures >= _FAILURES_TO_SHUT else asked_for
        return CoolDown(failures, now + avoided, now + shut if shut else _NEVER, since=now)
