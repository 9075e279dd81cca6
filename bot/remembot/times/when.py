"""What a person said about a time, before any calendar or zone is consulted."""

from dataclasses import dataclass, fields, replace
from datetime import timedelta
from enum import IntEnum

from remembot_memory.records.repeats import Unit


class Part(IntEnum):
    """A part of the day. Its value is the hour that is used when no hour is given."""

    MORNING = 9
    AFTERNOON = 15
    EVENING = 18
    NIGHT = 20


@dataclass(frozen=True, slots=True)
class Hour:
    hour: int
    minute: int = 0
    sure: bool = True
    """False if no am or pm was given, so that it may also mean twelve hours later."""


@dataclass(frozen=True, slots=True)
class Date:
    day: int
    month: int | None = None
    year: int | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """A length of time. Months and days follow the calendar, and `rest` is elapsed time."""

    months: int = 0
    days: int = 0
    rest: timedelta = timedelta()


@dataclass(frozen=True, slots=True, kw_only=True)
class When:
    """The parts of a time that a person named. A part that was not named is None."""

    span: Span | None = None
    """Counted from now, or from the named day if there is one."""
    day: int | None = None
    """The number of days from today."""
    weekdays: tuple[int, ...] | None = None
    says_next: bool | None = None
    next_period: Unit | None = None
    dates: tuple[Date, ...] | None = None
    """The ways to read one date, such as 3/4. In a monthly repeat, all its days."""
    hours: tuple[Hour, ...] | None = None
    part: Part | None = None
    zone: str | None = None
    early: timedelta | None = None
    unit: Unit | None = None
    every: int | None = None
    nth: int | None = None
    several_a_day: bool | None = None
    skipping: tuple[int, ...] | None = None
    between: tuple[Hour, Hour] | None = None
    start: "When | None" = None
    until: "When | None" = None

    def __bool__(self) -> bool:
        return bool(self._said)

    @property
    def names_a_day(self) -> bool:
        return not self._said.keys().isdisjoint(("day", "weekdays", "next_period", "dates"))

    @property
    def names_a_time(self) -> bool:
        return bool(self.hours or self.part)

    @property
    def is_complete(self) -> bool:
        is_elapsed_time = bool(self.span and self.span.rest) or self.unit is Unit.MINUTE
        return is_elapsed_time or (bool(self.hours) and (self.names_a_day or bool(self.span or self.unit)))

    @property
    def needs_zone(self) -> bool:
        is_local_time = self.names_a_day or self.names_a_time or self.between or self.skipping
        limits = any(limit and limit.needs_zone for limit in (self.start, self.until))
        return not self.zone and bool(is_local_time or limits or self.unit not in (None, Unit.MINUTE))

    def plus(self, other: "When") -> "When | None":
        """Combine two parts of one time. Returns None if they conflict."""
        if self._said.keys() & other._said.keys():
            return None
        both = replace(self, **other._said)  # type: ignore[arg-type]
        if both.span and both.span.rest and (both.names_a_day or both.names_a_time):
            return None
        return None if both.day is not None and (both.weekdays or both.dates or both.next_period) else both

    @property
    def _said(self) -> dict[str, object]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}
