"""From what was said about a time to the moments that it can mean."""

from calendar import isleap, monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import product

from remembot.times.when import Date, Hour, Part, Span, When
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import FURTHEST, LAST, Repeat, Schedule, Unit, instant, wall_clock

USUAL_HOUR = Hour(Part.MORNING)
NIGHT_ENDS = 4
"""Before this hour, "tomorrow" may mean the day that has already begun."""
USUALLY_AFTERNOON, USUALLY_MORNING = range(5), range(8, 12)
"""How an hour with no am or pm is read. 5, 6 and 7 are in neither range, because both readings are common."""
YEARS_TO_A_LEAP_DAY = 8
TOO_FAR = Phrase("I can look {years} years ahead at most.", years=FURTHEST.days // 366)
PAST = Phrase("That time has already passed.")


class Unclear(Exception):
    """The words give no time that is still ahead. The message says why."""


@dataclass(frozen=True, slots=True)
class Readings:
    """The schedules that the words can mean, the likeliest first."""

    schedules: tuple[Schedule, ...]
    sure: bool = True
    """Whether the first schedule may be used without asking which was meant."""
    skipped: time | None = None
    """The time that was asked for, if the clocks jump over it."""


def resolve(when: When, now: datetime, zone: str) -> Readings:
    """Work out the schedules that `when` can mean. Raises Unclear if none is ahead of `now`."""
    try:
        readings = (_repeating if when.unit else _once)(when, now, when.zone or zone)
    except (OverflowError, ValueError):
        raise Unclear(TOO_FAR) from None
    if readings.schedules[0].due_at > now + FURTHEST:
        raise Unclear(TOO_FAR)
    return readings


def _once(when: When, now: datetime, zone: str) -> Readings:
    if when.between or when.skipping or len(when.hours or ()) > 1 or len(when.weekdays or ()) > 1:
        raise Unclear(
            Phrase("That is more than one time. Give one, or make it repeat, as in “every day at 9am and 5pm”.")
        )
    here = wall_clock(now, zone)
    if not (when.names_a_day or when.names_a_time):
        if when.span is None:
            raise Unclear("")
        later = datetime.combine(_shifted(here.date(), when.span), here.time())
        due = (instant(later, zone) if later.date() != here.date() else now) + when.span.rest
        return Readings((Schedule(due - (when.early or timedelta())),))
    if when.day == 0 and not (when.span or when.names_a_time):
        raise Unclear("")
    clock = [each for [each] in _clock_readings(when)]
    if when.day == 0 and when.part and not when.hours and here.hour >= when.part:
        raise Unclear("")
    series = _days(when, here)
    local_times = [local for days, at in product(series, clock) if (local := _first_ahead(days, at, now, zone))]
    if not local_times:
        raise Unclear(PAST)
    sure = len(local_times) == 1 or (len(series) == 1 and _has_a_usual_reading(when))
    today = [local for local in local_times if local.date() == here.date()]
    if today and len(series) == 1 and len(local_times) > 1:
        # Today, an hour that has passed is not meant, and one that has not may well be.
        local_times, sure = sorted(local_times), len(today) == 1
    moments = [at for local in local_times for at in _moments(local, zone) if at > now]
    sure &= sum(at > now for at in _moments(local_times[0], zone)) == 1
    early = when.early or timedelta()
    if not (moments := [at - early for at in dict.fromkeys(moments) if at - early > now]):
        raise Unclear(PAST)
    skipped = local_times[0].time() if wall_clock(instant(local_times[0], zone), zone) != local_times[0] else None
    return Readings(tuple(map(Schedule, moments if sure else sorted(moments))), sure, skipped)


def _moments(local: datetime, zone: str) -> list[datetime]:
    """The moments at which a local time occurs: two on the night when the clocks go back, and otherwise one."""
    first, second = instant(local, zone), instant(local.replace(fold=1), zone)
    return [first, second] if second > first else [first]


def _first_ahead(days: Sequence[date], at: timedelta, now: datetime, zone: str) -> datetime | None:
    local_times = (datetime.combine(day, time()) + at for day in days)
    return next((local for local in local_times if _moments(local, zone)[-1] > now), None)


def _clock_readings(when: When) -> list[list[timedelta]]:
    """Each way to read the hours, the likeliest first, as time since midnight."""
    hours = when.hours or ((Hour(when.part),) if when.part else (USUAL_HOUR,))
    if len(hours) > 1:
        return [_in_order(hours)]
    return [[timedelta(hours=hour, minutes=hours[0].minute)] for hour in _possible_hours(hours[0], when.part)]


def _possible_hours(said: Hour, part: Part | None) -> list[int]:
    if part is Part.NIGHT and said.hour <= NIGHT_ENDS:
        return [said.hour + 24]
    if said.sure or part is Part.MORNING:
        return [said.hour]
    if part:
        return [said.hour + 12]
    return [said.hour + 12, said.hour or 24] if said.hour in USUALLY_AFTERNOON else [said.hour, said.hour + 12]


def _has_a_usual_reading(when: When) -> bool:
    said = when.hours[0] if when.hours else USUAL_HOUR
    return said.sure or bool(when.part) or said.hour in USUALLY_AFTERNOON or said.hour in USUALLY_MORNING


def _in_order(hours: Sequence[Hour]) -> list[timedelta]:
    """Choose am or pm for each hour so that it follows the one before, as in "at 9, 1 and 5"."""
    found: list[timedelta] = []
    for said in hours:
        ways = [timedelta(hours=hour, minutes=said.minute) for hour in _possible_hours(said, None)]
        found.append(next((way for way in ways if not found or way > found[-1]), ways[0]))
    return found


def _days(when: When, here: datetime) -> list[list[date]]:
    """For each way to read the day, the dates to try in turn."""
    today = here.date()
    monday = today - timedelta(days=today.weekday())
    if when.dates:
        series = [list(_dates(said, today, when.next_period)) for said in when.dates]
        return _on_the_weekday(series, when.weekdays[0], today) if when.weekdays else series
    if when.next_period is Unit.WEEK:
        return [[monday + timedelta(days=7 + (when.weekdays or (0,))[0])]]
    if when.next_period:
        return [list(_dates(Date(1, 1 if when.next_period is Unit.YEAR else None), today, when.next_period))]
    span, week = when.span or Span(), timedelta(days=7)
    if when.weekdays:
        coming = today + timedelta(days=(when.weekdays[0] - today.weekday()) % 7)
        if when.span or (coming == today and (when.says_next or not when.names_a_time)):
            return [[_shifted(coming, span) if when.span else coming + week]]
        return [[coming], [coming + week]] if when.says_next and coming < monday + week else [[coming, coming + week]]
    if when.day is None and not when.span:
        return [[today, today + timedelta(days=1)]]
    day = _shifted(today + timedelta(days=when.day or 0), span)
    if here.hour < NIGHT_ENDS and when.day == 1 and not when.span:
        return [[today], [day]]
    # Said at 00:30, "tonight at 1" is this night and not the next.
    return [[day - timedelta(days=1), day] if when.day == 0 and when.part is Part.NIGHT else [day]]


def _dates(said: Date, today: date, next_period: Unit | None = None) -> Iterator[date]:
    first = today.year * 12 + today.month - 1  # Months are counted from January of the year 0.
    if next_period is Unit.MONTH:
        first += 1
    elif next_period is Unit.YEAR:
        first = (today.year + 1) * 12
    months = (
        range(said.year * 12, said.year * 12 + 12) if said.year else range(first, first + 12 * YEARS_TO_A_LEAP_DAY + 1)
    )
    for year, month in ((each // 12, each % 12 + 1) for each in months):
        length = monthrange(year, month)[1]
        if said.month in (None, month) and said.day <= length:
            yield date(year, month, length if said.day == LAST else said.day)


def _first_of_each(series: list[list[date]], today: date) -> list[date]:
    """Of each list, the first day that has not passed, if it has one."""
    firsts = (next((day for day in days if day >= today), None) for days in series)
    return [day for day in firsts if day]


def _on_the_weekday(series: list[list[date]], weekday: int, today: date) -> list[list[date]]:
    """Check dates against a named weekday. If "Friday 5 March" is a Thursday, offer both that date and the Friday."""
    ahead = _first_of_each(series, today)
    if agreeing := [[day] for day in ahead if day.weekday() == weekday]:
        return agreeing
    return [[each] for day in ahead for each in (day, _nearest(weekday, day))]


def _nearest(weekday: int, to: date) -> date:
    ahead = (weekday - to.weekday()) % 7
    return to + timedelta(days=min(ahead, ahead - 7, key=abs))


def _shifted(day: date, span: Span) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + span.months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])) + timedelta(days=span.days)


def _repeating(when: When, now: datetime, zone: str) -> Readings:
    if when.early or (when.between and when.unit is not Unit.MINUTE):
        raise Unclear(Phrase("For a repeat, give me the time itself, as in “every Monday at 8:45”."))
    if when.several_a_day and len(when.hours or ()) < 2:
        raise Unclear(Phrase("Give me each time, as in “at 8am and 8pm”."))
    until = _last_moment(when.until, now, zone) if when.until else None
    if when.unit is Unit.MINUTE and not (when.between or when.weekdays or when.skipping):
        repeats, sure = [_interval_repeat(when, now, zone, until)], True
    else:
        dates = when.dates if when.dates and when.dates[0].month else [None]
        repeats = [_calendar_repeat(when, times, said, now, zone, until) for said in dates for times in _times(when)]
        sure = len(repeats) == 1 or (len(dates) == 1 and _has_a_usual_reading(when))
    if not (schedules := tuple(Schedule(due, repeat) for repeat in repeats if (due := repeat.after(now)))):
        raise Unclear(Phrase("That repeat has no time ahead of it."))
    return Readings(schedules, sure)


def _interval_repeat(when: When, now: datetime, zone: str, until: datetime | None) -> Repeat:
    begins = when.start or replace(when, unit=None, every=None, until=None)
    first = now + timedelta(minutes=when.every or 1)
    if begins.names_a_day or begins.names_a_time or begins.span:
        first = _once(begins, now, zone).schedules[0].due_at
    ends = until and wall_clock(until, "UTC")
    return Repeat(unit=Unit.MINUTE, every=when.every or 1, start=wall_clock(first, "UTC"), until=ends)


def _times(when: When) -> list[tuple[time, ...]]:
    readings = _clock_readings(when)
    if when.unit is Unit.MINUTE:
        first, last = _in_order(when.between or (Hour(0), Hour(23, 59)))
        step = timedelta(minutes=when.every or 1)
        readings = [[first + step * n for n in range((last - first) % timedelta(days=1) // step + 1)]]
    return [tuple(sorted({time(at.seconds // 3_600, at.seconds // 60 % 60) for at in reading})) for reading in readings]


def _calendar_repeat(
    when: When, times: tuple[time, ...], said: Date | None, now: datetime, zone: str, until: datetime | None
) -> Repeat:
    here = wall_clock(now, zone)
    unit, every = (Unit.DAY, 1) if when.unit in (None, Unit.MINUTE) else (when.unit or Unit.DAY, when.every or 1)
    leap_day = said == Date(29, 2) and not isleap(here.year + (here.month > 2))
    dates = (Date(28, 2) if leap_day else said,) if said else None
    begins = when.start or When(day=when.day, span=when.span, next_period=when.next_period, dates=dates)
    first = _first_day(begins, here) if begins else here.date()
    weekdays = when.weekdays or ((first.weekday(),) if unit is Unit.WEEK else ())
    if when.skipping:
        weekdays = tuple(day for day in when.weekdays or range(7) if day not in when.skipping)
        unit = Unit.DAY if not when.weekdays else unit
    days: tuple[int, ...] = ()
    if unit in (Unit.MONTH, Unit.YEAR) and not when.nth:
        if when.weekdays:
            raise Unclear(Phrase("Say which one of the month, as in “the first Monday of every month”."))
        days = tuple(each.day for each in ([said] if said else when.dates or ())) or (first.day,)
    repeat = Repeat(
        unit=unit,
        zone=zone,
        start=datetime.combine(first, time()),
        until=until and wall_clock(until, zone),
        times=times if weekdays or not when.skipping else (),
        weekdays=weekdays,
        days=days,
        nth=when.nth,
    )
    # "Every other Friday" counts from the coming one, whichever week that is in.
    if every > 1 and (when.weekdays or when.dates or unit is Unit.DAY) and (due := repeat.after(now)):
        repeat = replace(repeat, start=datetime.combine(wall_clock(due, zone).date(), time()))
    return replace(repeat, every=every)


def _first_day(when: When, here: datetime) -> date:
    """The day on which a repeat starts or ends. 3/4 is read as the nearer date, and the reply shows which."""
    if not (ahead := _first_of_each(_days(when, here), here.date())):
        raise Unclear(PAST)
    return min(ahead)


def _last_moment(until: When, now: datetime, zone: str) -> datetime:
    if until.names_a_day and not until.names_a_time:
        return instant(datetime.combine(_first_day(until, wall_clock(now, zone)), time(23, 59)), zone)
    return _once(until, now, zone).schedules[0].due_at


def moved_from(due_at: datetime, when: When, now: datetime, zone: str) -> When:
    """Complete a reminder's new time from its old one: a day alone keeps the hour, and an hour alone keeps the day."""
    was = wall_clock(due_at, when.zone or zone)
    if when.unit or when.span or when.names_a_day == when.names_a_time:
        return when
    if when.names_a_day:
        return replace(when, hours=(Hour(was.hour, was.minute),))
    return replace(when, dates=(Date(was.day, was.month, was.year),)) if due_at > now else when
