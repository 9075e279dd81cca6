"""The rule of a repeating reminder, and the times at which it is due."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from remembot_memory.records.zones import zone_named

LAST = -1
FURTHEST = timedelta(days=20 * 366)
LONGEST_REMINDER = 1_000


class Unit(StrEnum):
    MINUTE = "minute"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat:
    """How a reminder repeats.

    All its times are local times in `zone`. A rule in minutes uses UTC, so that daylight saving does not affect it.
    """

    unit: Unit
    every: int = 1
    zone: str = "UTC"
    start: datetime
    """The earliest possible time. `every` counts from here."""
    until: datetime | None = None
    times: tuple[time, ...] = ()
    weekdays: tuple[int, ...] = ()
    """Monday is 0."""
    days: tuple[int, ...] = ()
    """Days of the month. A month that is too short uses its last day."""
    nth: int | None = None
    """Which of a month's `weekdays`: 1 to 4, or LAST."""

    def after(self, now: datetime) -> datetime | None:
        """The first time after `now`, however many were missed. None when the rule has ended."""
        due = self._next_minute(now) if self.unit is Unit.MINUTE else self._next_day(now)
        return due if due and (self.until is None or due <= instant(self.until, self.zone)) else None

    def falls_on(self, day: date) -> bool:
        first = self.start.date()
        months = (day.year - first.year) * 12 + day.month - first.month
        periods = {
            Unit.DAY: (day - first).days,
            Unit.WEEK: ((day - first).days + first.weekday()) // 7,
            Unit.MONTH: months,
            Unit.YEAR: months / 12,
        }
        if periods[self.unit] % self.every or (self.weekdays and day.weekday() not in self.weekdays):
            return False
        length = monthrange(day.year, day.month)[1]
        if self.nth:
            return day.day + 7 > length if self.nth == LAST else (day.day + 6) // 7 == self.nth
        return not self.days or day.day in [length if wanted == LAST else min(wanted, length) for wanted in self.days]

    def to_json(self) -> Any:
        return _json_adapter().dump_python(self, mode="json", exclude_defaults=True)

    @staticmethod
    def from_json(stored: Any) -> "Repeat | None":
        return None if stored is None else _json_adapter().validate_python(stored)

    def _next_minute(self, now: datetime) -> datetime:
        start, step = instant(self.start, self.zone), timedelta(minutes=self.every)
        return start + step * max((now - start) // step + 1, 0)

    def _next_day(self, now: datetime) -> datetime | None:
        # From yesterday, because a time that the clocks skipped may have been pushed past midnight.
        first = max(self.start.date(), now.astimezone(zone_named(self.zone)).date() - timedelta(days=1))
        for day in filter(self.falls_on, (first + timedelta(days=n) for n in range(FURTHEST.days))):
            walls = (datetime.combine(day, at) for at in self.times)
            if ahead := [due for wall in walls if wall >= self.start and (due := instant(wall, self.zone)) > now]:
                return min(ahead)
        return None


def instant(wall: datetime, zone: str) -> datetime:
    """Convert a local time to UTC.

    Where the clocks skip 02:30, it becomes 03:30. Where they show it twice, it is the first, unless `wall.fold` is set.
    """
    return wall.replace(tzinfo=zone_named(zone)).astimezone(UTC)


def wall_clock(at: datetime, zone: str) -> datetime:
    """Convert a moment to the local time in `zone`, without a tzinfo."""
    return at.astimezone(zone_named(zone)).replace(tzinfo=None)


@cache
def _json_adapter() -> TypeAdapter[Repeat]:
    return TypeAdapter(Repeat)


@dataclass(frozen=True, slots=True)
class Schedule:
    due_at: datetime
    repeat: Repeat | None = None
