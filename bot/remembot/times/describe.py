"""How a reminder's time is put into words."""

from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import pairwise

from babel import Locale
from babel.dates import get_day_names, get_month_names

from remembot.texts.language import _, current_language, listing, ngettext
from remembot.texts.wording import amount, written_date
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.repeats import LAST, Repeat, Schedule, Unit, instant, wall_clock
from remembot_memory.records.zones import zone_named

MOST_TIMES_LISTED = 6
_NEAR_DAYS = {
    -1: Phrase("yesterday, {date}, at {time}"),
    0: Phrase("today, {date}, at {time}"),
    1: Phrase("tomorrow, {date}, at {time}"),
}
_OTHER_DAY = Phrase("on {date} at {time}")
_SETS_OF_DAYS = {(0, 1, 2, 3, 4): Phrase("every weekday"), (0, 1, 2, 3, 4, 5, 6): Phrase("every day")}
_NTH = {
    1: Phrase("{every} on the first {weekday}"),
    2: Phrase("{every} on the second {weekday}"),
    3: Phrase("{every} on the third {weekday}"),
    4: Phrase("{every} on the fourth {weekday}"),
    LAST: Phrase("{every} on the last {weekday}"),
}
_EVERY = {
    Unit.DAY: Phrase("every day"),
    Unit.WEEK: Phrase("every week"),
    Unit.MONTH: Phrase("every month"),
    Unit.YEAR: Phrase("every year"),
}
_EVERY_FEW: dict[Unit, Callable[[int], str]] = {
    Unit.DAY: lambda n: ngettext("every {count} day", "every {count} days", n),
    Unit.WEEK: lambda n: ngettext("every {count} week", "every {count} weeks", n),
    Unit.MONTH: lambda n: ngettext("every {count} month", "every {count} months", n),
    Unit.YEAR: lambda n: ngettext("every {count} year", "every {count} years", n),
}
_ROUND_GAPS = {60: Phrase("every hour"), 24 * 60: Phrase("every 24 hours")}
# By the ordinal categories of the CLDR.
_ORDINALS = {"one": Phrase("{day}st"), "two": Phrase("{day}nd"), "few": Phrase("{day}rd"), "other": Phrase("{day}th")}


def moment(at: datetime, now: datetime, zone: str | None) -> str:
    """Describe a moment, as in "tomorrow, Tue 3 Mar, at 09:00 CET". With no zone, "today" and the like are left out."""
    there, here = (each.astimezone(zone_named(zone or "UTC")) for each in (at, now))
    wording = _NEAR_DAYS.get((there.date() - here.date()).days, _OTHER_DAY) if zone else _OTHER_DAY
    name = there.tzname() or ""
    name = f"UTC{name}" if name.startswith(("+", "-")) else name
    return _(wording, date=_date(there, with_year=there.year != here.year), time=f"{there:%H:%M} {name}")


def briefly(at: datetime, zone: str | None) -> str:
    """Describe a moment briefly enough for a button's label."""
    there = at.astimezone(zone_named(zone or "UTC"))
    return f"{_date(there)} {there:%H:%M %Z}"


def length(span: timedelta) -> str:
    """Describe a length of time in its two largest units, as in "2 days 3 hours"."""
    if (seconds := round(span.total_seconds())) < 60:
        return ngettext("{count:,} second", "{count:,} seconds", max(seconds, 0))
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = [
        (days, amount(days, "day")),
        (hours, ngettext("{count:,} hour", "{count:,} hours", hours)),
        (minutes, ngettext("{count:,} minute", "{count:,} minutes", minutes)),
    ]
    return " ".join(words for number, words in (parts[:2] if days else parts[1:]) if number)


def schedule(of: Schedule, now: datetime, zone: str | None) -> str:
    due = moment(of.due_at, now, zone)
    return _("{repeat}, next {due}", repeat=repeat(of.repeat, now, zone), due=due) if of.repeat else due


def repeat(rule: Repeat, now: datetime, zone: str | None) -> str:
    if rule.unit is Unit.MINUTE:
        gap = length(timedelta(minutes=rule.every))
        words = _(_ROUND_GAPS[rule.every]) if rule.every in _ROUND_GAPS else _("every {gap}", gap=gap)
    else:
        schedule = f"{_days(rule)} {_times(rule)}"
        words = _("{schedule} {zone} time", schedule=schedule, zone=rule.zone) if rule.zone != zone else schedule
    if rule.until:
        ends = wall_clock(instant(rule.until, rule.zone), zone or rule.zone)
        end = _date(ends, with_year=ends.year != now.year) + (f" {ends:%H:%M}" if rule.unit is Unit.MINUTE else "")
        words = _("{words} until {end}", words=words, end=end)
    return words


def _date(at: datetime, *, with_year: bool = False) -> str:
    return written_date(at, _("EEE d MMM y") if with_year else _("EEE d MMM"))


def _days(rule: Repeat) -> str:
    every = _(_EVERY[rule.unit]) if rule.every == 1 else _EVERY_FEW[rule.unit](rule.every)
    weekdays = listing([get_day_names(locale=current_language())[day] for day in rule.weekdays])
    if rule.nth:
        return _(_NTH[rule.nth], every=every, weekday=weekdays)
    if rule.weekdays and rule.every == 1:
        return (
            _(_SETS_OF_DAYS[rule.weekdays])
            if rule.weekdays in _SETS_OF_DAYS
            else _("every {weekdays}", weekdays=weekdays)
        )
    if rule.weekdays:
        return _("{every} on {weekdays}", every=every, weekdays=weekdays)
    days = listing([_ordinal(day) for day in rule.days])
    if rule.unit is Unit.YEAR:
        month = get_month_names(locale=current_language())[rule.start.month]
        return _("{every} on the {days} of {month}", every=every, days=days, month=month)
    return _("{every} on the {days}", every=every, days=days) if days else every


def _times(rule: Repeat) -> str:
    times = [f"{at:%H:%M}" for at in rule.times]
    gaps = {(b.hour - a.hour) * 60 + b.minute - a.minute for a, b in pairwise(rule.times)}
    if len(times) > MOST_TIMES_LISTED and len(gaps) == 1:
        first, last = times[0], times[-1]
        return _(
            "from {first} to {last}, {length} apart",
            first=first,
            last=last,
            length=length(timedelta(minutes=gaps.pop())),
        )
    return _("at {times}", times=listing(times))


def _ordinal(day: int) -> str:
    form = Locale.parse(current_language()).ordinal_form(day)
    return _("last day") if day == LAST else _(_ORDINALS.get(form, _ORDINALS["other"]), day=day)
