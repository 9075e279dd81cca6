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
        # One that expires at midnight is for the day before.
        end = record.expires_at and record.expires_at - timedelta(seconds=1)
        first, last = record.valid_from or end, end or (record.valid_from and record.valid_from + timedelta(hours=23))
    else:
        return None
    if first is None or last is None or (period.start and last < period.start) or (period.end and first >= period.end):
        return None
    return first
