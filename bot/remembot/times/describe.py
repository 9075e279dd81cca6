"""How a reminder's time is put into words."""

from calendar import day_name
from datetime import datetime, timedelta
from itertools import pairwise

from remembot.texts.wording import count, listing
from remembot_memory.records.repeats import LAST, Repeat, Schedule, Unit, instant, wall_clock
from remembot_memory.records.zones import zone_named

MOST_TIMES_LISTED = 6
_NEAR_DAYS = {-1: "yesterday, ", 0: "today, ", 1: "tomorrow, "}
_SETS_OF_DAYS = {(0, 1, 2, 3, 4): "weekday", (0, 1, 2, 3, 4, 5, 6): "day"}
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", LAST: "last"}


def moment(at: datetime, now: datetime, zone: str | None) -> str:
    """Describe a moment, as in "tomorrow, Tue 3 Mar, at 09:00 CET". With no zone, "today" and the like are left out."""
    there, here = (each.astimezone(zone_named(zone or "UTC")) for each in (at, now))
    near = _NEAR_DAYS.get((there.date() - here.date()).days, "") if zone else ""
    year = f" {there.year}" if there.year != here.year else ""
    name = there.tzname() or ""
    name = f"UTC{name}" if name.startswith(("+", "-")) else name
    return f"{near or 'on '}{there:%a} {there.day} {there:%b}{year}{',' * bool(near)} at {there:%H:%M} {name}"


def briefly(at: datetime, zone: str | None) -> str:
    """Describe a moment briefly enough for a button's label."""
    there = at.astimezone(zone_named(zone or "UTC"))
    return f"{there:%a} {there.day} {there:%b} {there:%H:%M %Z}"


def length(span: timedelta) -> str:
    """Describe a length of time in its two largest units, as in "2 days 3 hours"."""
    if (seconds := round(span.total_seconds())) < 60:
        return count(max(seconds, 0), "second")
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "day"), (hours, "hour")] if days else [(hours, "hour"), (minutes, "minute")]
    return " ".join(count(number, unit) for number, unit in parts if number)


def schedule(of: Schedule, now: datetime, zone: str | None) -> str:
    due = moment(of.due_at, now, zone)
    return f"{repeat(of.repeat, now, zone)}, next {due}" if of.repeat else due


def repeat(rule: Repeat, now: datetime, zone: str | None) -> str:
    if rule.unit is Unit.MINUTE:
        words = f"every {length(timedelta(minutes=rule.every))}"
        words = {"every 1 hour": "every hour", "every 1 day": "every 24 hours"}.get(words, words)
    else:
        elsewhere = f" {rule.zone} time" if rule.zone != zone else ""
        words = f"{_days(rule)} {_times(rule)}{elsewhere}"
    if rule.until:
        ends = wall_clock(instant(rule.until, rule.zone), zone or rule.zone)
        words += f" until {ends:%a} {ends.day} {ends:%b}{f' {ends.year}' * (ends.year != now.year)}"
        if rule.unit is Unit.MINUTE:
            words += f" {ends:%H:%M}"
    return words


def _days(rule: Repeat) -> str:
    every = f"every {rule.unit}" if rule.every == 1 else f"every {rule.every} {rule.unit}s"
    names = listing([day_name[day] for day in rule.weekdays])
    if rule.nth:
        return f"{every} on the {_NTH[rule.nth]} {names}"
    if rule.weekdays:
        return f"every {_SETS_OF_DAYS.get(rule.weekdays, names)}" if rule.every == 1 else f"{every} on {names}"
    days = listing([_ordinal(day) for day in rule.days])
    if rule.unit is Unit.YEAR:
        return f"{every} on the {days} of {rule.start:%B}"
    return f"{every} on the {days}" if days else every


def _times(rule: Repeat) -> str:
    times = [f"{at:%H:%M}" for at in rule.times]
    gaps = {(b.hour - a.hour) * 60 + b.minute - a.minute for a, b in pairwise(rule.times)}
    if len(times) > MOST_TIMES_LISTED and len(gaps) == 1:
        return f"from {times[0]} to {times[-1]}, {length(timedelta(minutes=gaps.pop()))} apart"
    return f"at {listing(times)}"


def _ordinal(day: int) -> str:
    ending = "th" if day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return "last day" if day == LAST else f"{day}{ending}"
