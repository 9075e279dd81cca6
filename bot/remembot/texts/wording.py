"""How records, dates and counts are written in chat."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime

from babel.dates import format_date

from remembot.channels import Quote
from remembot.texts.language import _, current_language, listing, ngettext, numeral
from remembot_memory.records.audience import Viewer
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Pending
from remembot_memory.records.types import (
    Basis,
    Fact,
    Instruction,
    Reach,
    Record,
    Reminder,
    Role,
    Room,
    Skill,
    State,
    Summary,
    Turn,
    agent_of,
)
from remembot_memory.text.quoting import ASKED

EXCERPT = 240
MOST_PENDING = 5
PENDING_EXCERPT = 80
CONFIRMED = Phrase("my words, which you confirmed")
_MARKDOWN = re.compile(r"(https?://[^\s<>`*\[\]|]+)|([\\*_`~|\[\]<>])")
_PAST = {
    State.SUPERSEDED: Phrase("past: no longer true"),
    State.EXPIRED: Phrase("past: expired"),
    State.DECAYED: Phrase("past: faded"),
    State.MERGED: Phrase("past: merged"),
}
_AMOUNTS: dict[str, Callable[[int], str]] = {
    "fact": lambda n: ngettext("{count:,} fact", "{count:,} facts", n),
    "turn": lambda n: ngettext("{count:,} message", "{count:,} messages", n),
    "answer": lambda n: ngettext("{count:,} answer", "{count:,} answers", n),
    "summary": lambda n: ngettext("{count:,} conversation summary", "{count:,} conversation summaries", n),
    "summary sentence": lambda n: ngettext("{count:,} summary sentence", "{count:,} summary sentences", n),
    "quote": lambda n: ngettext("{count:,} quote", "{count:,} quotes", n),
    "skill": lambda n: ngettext("{count:,} skill", "{count:,} skills", n),
    "instruction": lambda n: ngettext("{count:,} set of instructions", "{count:,} sets of instructions", n),
    "reminder": lambda n: ngettext("{count:,} reminder", "{count:,} reminders", n),
    "conversation": lambda n: ngettext("{count:,} conversation", "{count:,} conversations", n),
    "project": lambda n: ngettext("{count:,} project", "{count:,} projects", n),
    "ledger line": lambda n: ngettext("{count:,} ledger line", "{count:,} ledger lines", n),
    "person": lambda n: ngettext("{count:,} person", "{count:,} people", n),
    "day": lambda n: ngettext("{count:,} day", "{count:,} days", n),
}
_NOUNS = {"turn": "message", "summary": "conversation summary", "instruction": "set of instructions"}


def escape(text: str) -> str:
    """Escape Markdown, so that a person's words show as typed and cannot format the reply around them."""
    return _MARKDOWN.sub(lambda found: found[1] or f"\\{found[2]}", text)


def excerpt(text: str, longest: int = EXCERPT) -> str:
    """Shorten and escape text, and put it on one line so that no part of it looks like the bot's own line."""
    text = " ".join(text.split())
    return escape(text if len(text) <= longest else text[: longest - 1].rstrip() + "…")


def with_closed_code_block(text: str) -> str:
    """Close a code block that a model left open, so that what follows does not land inside it."""
    return text + "\n```" * (text.count("```") % 2)


def attributed(quote: Quote, longest: int) -> str:
    """A quoted message as plain text of at most `longest` characters. If someone else wrote it, it names them."""
    before, after = (f"{quote.author or 'Someone'} wrote: “", "”") if quote.by == "other" else ("", "")
    room = longest - len(before + after)
    return before + (quote.text if len(quote.text) <= room else quote.text[: room - 1].rstrip() + "…") + after


def tag(id_: int) -> str:
    return f"`#{id_}`"


def day(at: datetime, viewer: Viewer) -> str:
    return written_date(at.astimezone(viewer.person.tzinfo), _("yyyy-MM-dd"))


def written_date(at: datetime, pattern: str) -> str:
    """Write a date by a CLDR pattern from the catalogue, with the language's names for days and months."""
    return format_date(at, pattern, locale=current_language())


def moment(at: datetime, viewer: Viewer) -> str:
    local = at.astimezone(viewer.person.tzinfo)
    # The zone's own abbreviation, because Babel has one for only a few zones in each locale.
    return f"{day(at, viewer)} {local:%H:%M} {local.tzname()}"


def noun(type_: str) -> str:
    return _(_NOUNS.get(type_, type_))


def amount(number: int, type_: str) -> str:
    """Write how many there are of a type, such as "1 fact" or "1,200 facts"."""
    return _AMOUNTS[type_](number) if type_ in _AMOUNTS else f"{numeral(number)} {noun(type_)}"


def amounts(counts: Mapping[str, int]) -> str:
    """Write "1 fact and 2 messages". Empty if there is nothing."""
    return listing([amount(number, type_) for type_, number in counts.items() if number])


def quoted(text: str, longest: int = EXCERPT) -> str:
    """An excerpt in the language's quotation marks."""
    return _("“{text}”", text=excerpt(text, longest))


def headline(record: Record, longest: int = EXCERPT) -> str:
    return _title(record, longest) + (f" ({author})" if (author := saved_by(record)) else "")


def saved_by(record: Record) -> str:
    """Name the agent that saved a record. Empty if it is the person's own."""
    return _("saved by the agent {agent}", agent=escape(agent)) if (agent := agent_of(record)) else ""


def shown_text(record: Record) -> str:
    """A record's text, with the bot's own words in it translated."""
    if isinstance(record, Summary):
        return record.text.replace(ASKED, _("Asked:") + " ")
    return _("daily brief") if isinstance(record, Reminder) and record.brief else record.text


def subject_of(record: Record, longest: int = EXCERPT) -> str:
    return excerpt(shown_text(record), longest)


def _title(record: Record, longest: int = EXCERPT) -> str:
    name = f"**{escape(record.name)}**: " if isinstance(record, Skill) else ""
    return f"{tag(record.id)} {name}{subject_of(record, longest)}"


def provenance(record: Record, viewer: Viewer) -> str:
    """Say where a record came from, such as "you said, 2026-03-02" or "learned, 2026-03-02, past: expired"."""
    date = day(record.at, viewer)
    parts = [_source(record, viewer), _("set {date}", date=date) if isinstance(record, Reminder) else date]
    return ", ".join([*parts, _(_PAST[record.state])] if record.state in _PAST else parts)


def entry(record: Record, viewer: Viewer) -> str:
    return f"{_title(record)} ({provenance(record, viewer)})"


def still_reading(pending: Pending) -> list[str]:
    """Return the lines that list the messages which are not learned from yet."""
    lines = []
    if pending.total:
        shown = pending.turns[-MOST_PENDING:]
        lines.append(
            ngettext(
                "**I am still reading {count:,} message.** Look again in a moment.",
                "**I am still reading {count:,} messages.** Look again in a moment.",
                pending.total,
            )
        )
        lines += [f"• {quoted(turn.text, PENDING_EXCERPT)}" for turn in shown]
        lines += (
            ["• " + _("and {number:,} earlier", number=pending.total - len(shown))]
            if pending.total > len(shown)
            else []
        )
    if pending.imported:
        lines.append(
            ngettext(
                "I have yet to read {count:,} imported message.",
                "I have yet to read {count:,} imported messages.",
                pending.imported,
            )
        )
    return lines


def audience(record: Record, rooms: Mapping[str, Room]) -> str:
    """Say where a record may be used, in words that can follow "It is"."""
    heard = record.audience
    if heard.reach is Reach.SHARED:
        return _("shared with any room, when you ask")
    if heard.room is None:
        return _("private")
    room = excerpt(rooms[heard.room].title) if heard.room in rooms and rooms[heard.room].title else escape(heard.room)
    if heard.reach is Reach.SUSPENDED:
        return _("a note for {room}, suspended while you are denied there", room=room)
    if heard.reach is Reach.NOTE:
        return (
            _("for everyone in {room} and its server's public channels", room=room)
            if heard.space
            else _("for everyone in {room}", room=room)
        )
    if heard.space:
        return _("for you, in private and in {room} and its server's public channels", room=room)
    return _("for you, in private and in {room}", room=room)


def _source(record: Record, viewer: Viewer) -> str:
    match record:
        case Fact() | Skill() if record.agent:
            return saved_by(record)
        case Turn(role=Role.BOT):
            return _("I said")
        case Turn(role=Role.PERSON) if record.owner == viewer.id:
            return _("you said")
        case Turn(role=Role.ATTACHMENT) if record.owner == viewer.id:
            return _("you sent")
        case Turn(role=Role.ATTACHMENT):
            return _("{speaker} sent", speaker=excerpt(record.speaker) or _("someone"))
        case Turn():
            return _("{speaker} said", speaker=excerpt(record.speaker) or _("someone"))
        case Fact() if record.audience.reach is Reach.NOTE:
            return _("note saved by {speaker}", speaker=excerpt(record.speaker) or _("someone"))
        case Fact(basis=Basis.CONFIRMED):
            return _(CONFIRMED)
        case Fact():
            return _("saved") if record.deliberate else _("learned")
        case Summary():
            return _("a conversation")
        case Instruction():
            return _("your instructions")
        case Reminder():
            return _("your reminder for {time}", time=moment(record.due_at, viewer))
    return _("skill")
