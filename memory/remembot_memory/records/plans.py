"""When a plan, an event or a reminder falls."""

from datetime import datetime, timedelta

from remembot_memory.records.queries import Period
from remembot_memory.records.types import Fact, Record, Reminder


def date_in(record: Record, period: Period) -> datetime | None:
    """When it starts or is due, if any of it is in the period."""
    if isinstance(record, Reminder) and not record.brief:
        first: datetime | None = record.due_at
        if record.repeat and period.start and record.due_at < period.start:
            first = record.repeat.after(period.start)
        last = first
    elif isinstance(record, Fact):
        first = start_of(record)
        last = _end_of(record) or (first and first + timedelta(hours=23))
    else:
        return None
    if first is None or last is None or (period.start and last < period.start) or (period.end and first >= period.end):
        return None
    return first


def start_of(fact: Fact) -> datetime | None:
    """When a plan starts. One that has only an end is for its last day."""
    return fact.valid_from or _end_of(fact)


def _end_of(fact: Fact) -> datetime | None:
    # One that expires at midnight is for the day before.
    return fact.expires_at and fact.expires_at - timedelta(seconds=1)
