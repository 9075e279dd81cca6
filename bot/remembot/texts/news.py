"""What happened in a room, as a plain list, and a room's notes as a file."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby

from remembot.texts.language import _
from remembot.texts.wording import day, escape, excerpt, moment, tag
from remembot_memory.records.audience import Viewer
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Period
from remembot_memory.records.types import Fact, Record, Room, State
from remembot_memory.view import News

MOST_LISTED = 30
_ENDED = {State.SUPERSEDED: Phrase("(since replaced)"), State.EXPIRED: Phrase("(now past)")}


def describe_news(period: Period, news: Sequence[News], viewer: Viewer) -> str:
    start = moment(period.start, viewer) if period.start else ""
    end = day(period.end - timedelta(seconds=1), viewer) if period.end else ""
    if start and end:
        heading, nothing = (
            _("**In this room since {start} up to {end}:**", start=start, end=end),
            _("I have nothing from this room since {start} up to {end}.", start=start, end=end),
        )
    elif start:
        heading, nothing = (
            _("**In this room since {start}:**", start=start),
            _("I have nothing from this room since {start}.", start=start),
        )
    elif end:
        heading, nothing = (
            _("**In this room up to {end}:**", end=end),
            _("I have nothing from this room up to {end}.", end=end),
        )
    else:
        heading, nothing = _("**In this room:**"), _("I have nothing from this room.")
    if not news:
        return nothing
    lines = [heading]
    if len(news) > MOST_LISTED:
        lines.append(
            _(
                "These are the last {most_listed} of {number:,}. Give /catchup a day for the others.",
                most_listed=MOST_LISTED,
                number=len(news),
            )
        )
    for date, items in groupby(news[-MOST_LISTED:], key=lambda each: day(each.record.at, viewer)):
        lines += [f"**{date}**", *(f"• {_line(each.record)} {each.link or ''}".rstrip() for each in items)]
    return "\n".join(lines)


def notes_as_markdown(notes: Mapping[Room, Sequence[Fact]], viewer: Viewer) -> str:
    lines = [_("# Your rooms' notes"), "", _("They belong to their rooms and authors, and are here for you to read.")]
    for room, its_notes in notes.items():
        lines += ["", f"## {excerpt(room.title or room.id)}", ""]
        lines += [f"- {day(note.at, viewer)} {_line(note, len(note.text))}" for note in its_notes]
    return "\n".join(lines) + "\n"


def _line(record: Record, longest: int = 200) -> str:
    who = escape(getattr(record, "speaker", "") or _("Someone"))
    if not isinstance(record, Fact):
        return _("{who} said to me: “{text}”", who=who, text=excerpt(record.text, longest))
    ended = f" {_(_ENDED[record.state])}" if record.state in _ENDED else ""
    return f"{who}: {excerpt(record.text, longest)}{ended} {tag(record.id)}"
