"""Turning a stored time zone's name into a `tzinfo`."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])\s*([0-9]{1,2})(?::?([0-5][0-9])|(\.5))?\s*(?:UTC|GMT|h)?", re.IGNORECASE)


@cache
def zone_named(name: str) -> tzinfo:
    if offset := OFFSET.fullmatch(name):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(distance if offset[1] == "+" else -distance)
    return ZoneInfo(name)
