"""Writing a record into a prompt: on one line, dated, and quoted so that it cannot be taken for an instruction."""

import json
import re
from datetime import tzinfo

from remembot_memory.records.types import Basis, Fact, Kind, Reach, Record, Reminder, Role, Skill, State, Summary, Turn

_PROMPT_TAGS = (
    *("instructions", "memory", "recalled", "old_replies", "earlier", "reminders"),
    *("room_rules", "pinned", "team", "news", "thread"),
    *("other_member", "quoted", "attached", "documents"),
)
_CHAT_ROLES = ("system", "assistant", "user")
_MARKUP = re.compile(
    rf"<(?=\s*+/?\s*+(?:{'|'.join(_PROMPT_TAGS + _CHAT_ROLES)})\b|[|｜])|\[(?=/?INST\])", re.IGNORECASE
)
_ODD_BREAKS = re.compile("[\x85\u2028\u2029]")
_NAMED_KINDS = (Kind.CONSTRAINT, Kind.CONVENTION, Kind.DECISION, Kind.FAILURE, Kind.PROGRESS, Kind.PLAN)
_PAST = {State.SUPERSEDED: "no longer true", State.EXPIRED: "expired", State.DECAYED: "old, may be out of date"}
_WHO_SAID = {
    Role.PERSON: "they said",
    Role.BOT: "you said, unverified",
    Role.ATTACHMENT: "they sent this, and it is not their own words",
}
_LASTING_KINDS = (Kind.CONSTRAINT, Kind.PROFILE, Kind.PREFERENCE, Kind.CONVENTION, Kind.CORRECTION)
_LIKE_AN_ID_OR_LABEL = re.compile(r"[#＃]|^\W")
_JSON = json.JSONEncoder(ensure_ascii=False)
ASKED = "Asked: "


def escape_prompt_markers(text: str) -> str:
    """Escape anything that looks like one of the prompt's tags or a chat template's markers. Other markup stays."""
    return _MARKUP.sub("‹", text)


def quote(text: str) -> str:
    """The text as a JSON string on one line, with prompt markers escaped."""
    return _JSON.encode(_ODD_BREAKS.sub("\n", escape_prompt_markers(text)))


def line(record: Record, zone: tzinfo, text: str | None = None) -> str:
    """A record as one line of a prompt: its id, date, labels and quoted text. `text` is a shorter one to show."""
    labels = [record.at.astimezone(zone).date().isoformat(), *_labels(record, zone)]
    if isinstance(record, Fact) and record.kind is Kind.PROGRESS and record.state is State.SUPERSEDED:
        labels.append("PAST: an earlier state")
    elif record.state in _PAST:
        labels.append(f"PAST: {_PAST[record.state]}")
    return f"[#{record.id}] ({', '.join(labels)}) {quote(record.text if text is None else text)}"


def short_line(fact: Fact, zone: tzinfo) -> str:
    """An active fact as one line of the hot cache, where a heading says whether it is a constraint.

    It is dated only if its meaning depends on the day, and quoted only if its text could pass for something else.
    """
    labels = [label for label in _fact_labels(fact, zone) if label != Kind.CONSTRAINT]
    if fact.kind not in _LASTING_KINDS or fact.valid_from or fact.expires_at:
        labels.insert(0, f"{fact.at.astimezone(zone):%Y-%m-%d}")
    text = escape_prompt_markers(fact.text)
    if fact.agent or not text.isprintable() or _LIKE_AN_ID_OR_LABEL.search(text):
        text = quote(text)
    elif text.count(".") == 1:
        text = text.removesuffix(".")
    return f"#{fact.id} ({', '.join(labels)}) {text}" if labels else f"#{fact.id} {text}"


def _labels(record: Record, zone: tzinfo) -> list[str]:
    match record:
        case Turn():
            return [_WHO_SAID.get(record.role) or f"{quote(record.speaker)} said"]
        case Summary():
            return ["summary of a conversation"]
        case Skill():
            return [f"skill {quote(record.name)}", *_agent_label(record)]
        case Reminder():
            repeats = ", repeating" if record.repeat else ""
            return [f"a reminder that they set for {record.due_at.astimezone(zone):%A %Y-%m-%d %H:%M %Z}{repeats}"]
        case Fact():
            return _fact_labels(record, zone)
    return []


def _agent_label(record: Fact | Skill) -> list[str]:
    return [f"saved by the agent {quote(record.agent)}, not by the person"] if record.agent else []


def _fact_labels(fact: Fact, zone: tzinfo) -> list[str]:
    # A model is told to respect constraints, which only the person sets.
    named = fact.kind in _NAMED_KINDS and not (fact.agent and fact.kind is Kind.CONSTRAINT)
    labels = [*[fact.kind.value] * named, *_agent_label(fact)]
    if fact.basis is Basis.CONFIRMED:
        labels.append("your words, which they confirmed")
    if fact.audience.reach is Reach.NOTE:
        labels.append(f"room note by {quote(fact.speaker)}")
    if fact.applies_to:
        labels.append(f"only for {quote(fact.applies_to)}")
    if fact.valid_from:
        labels.append(f"dated {fact.valid_from.astimezone(zone):%Y-%m-%d}")
    return labels
