"""Turning the records that actions return into the API's schemas."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from remembot.actions.action import Caller
from remembot.actions.recall import rooms_of
from remembot.texts.language import _
from remembot.texts.wording import shown_text
from remembot_adapters.web.api import schemas
from remembot_memory.records.audience import Viewer, may_see_evidence
from remembot_memory.records.decay import idle_since, lapse, rate
from remembot_memory.records.types import (
    WHOLE_ROOM,
    Audience,
    Fact,
    Record,
    Reminder,
    Room,
    Skill,
    State,
    Summary,
    Turn,
    agent_of,
)
from remembot_memory.view import Conversation

LONGEST_OPENING = 200


@dataclass(frozen=True, slots=True)
class Presenter:
    rooms: Mapping[str, Room]
    viewer: Viewer

    @classmethod
    async def of(cls, caller: Caller, records: Iterable[Record]) -> "Presenter":
        return cls(await rooms_of(caller, records), caller.viewer)

    def memory(self, record: Record) -> schemas.Memory:
        return schemas.Memory(
            id=record.id,
            type=record.type,
            text=shown_text(record),
            at=record.at,
            state=record.state,
            project=record.project,
            audience=self._audience(record),
            agent=agent_of(record),
            conversation=record.conversation if isinstance(record, Turn | Summary) else None,
            fact=_details(record) if isinstance(record, Fact) else None,
            turn=schemas.TurnDetails(role=record.role, speaker=record.speaker) if isinstance(record, Turn) else None,
            skill=schemas.SkillDetails(name=record.name, body=record.body) if isinstance(record, Skill) else None,
            reminder=_timing(record) if isinstance(record, Reminder) else None,
        )

    def conversation(self, held: Conversation, sought: str = "") -> schemas.Conversation:
        turns, summary = held.turns, held.summary
        first = (turns or held.records)[0]
        return schemas.Conversation(
            id=held.id,
            at=first.at,
            project=first.project,
            audience=self._audience(first),
            summary=self.memory(summary) if summary else None,
            opening=turns[0].text[:LONGEST_OPENING] if turns else None,
            messages=len(turns),
            match=next(filter(None, (_around(sought, record.text) for record in held.records)), None),
        )

    def _audience(self, record: Record) -> schemas.Audience:
        # Where a shared fact was said is not shared with it.
        is_placed = isinstance(record, Reminder) or may_see_evidence(self.viewer, record)
        heard = record.audience if is_placed else Audience(reach=record.audience.reach)
        room = self.rooms.get(heard.room or "")
        title = room.title if room and room.title else None
        return schemas.Audience(reach=heard.reach, room=heard.room, room_title=title, space=heard.space is not None)


def _around(sought: str, text: str) -> str | None:
    """The part of a text where something is found."""
    if not sought or not (found := re.search(re.escape(sought), text, re.IGNORECASE)):
        return None
    start = max(found.start() - LONGEST_OPENING // 4, 0)
    return "…" * bool(start) + text[start : start + LONGEST_OPENING] + "…" * (len(text) > start + LONGEST_OPENING)


def _timing(reminder: Reminder) -> schemas.ReminderDetails:
    addressee = _("everyone") if reminder.notify == WHOLE_ROOM else reminder.notify and (reminder.name or _("a member"))
    return schemas.ReminderDetails(due_at=reminder.due_at, repeats=reminder.repeat is not None, addressee=addressee)


def _details(fact: Fact) -> schemas.FactDetails:
    end = lapse(fact)
    decay = schemas.Decay(
        daily_rate=0 if fact.expires_at else rate(fact),
        idle_since=idle_since(fact),
        fades_at=end[0] if end and end[1] is State.DECAYED else None,
    )
    return schemas.FactDetails(
        kind=fact.kind,
        importance=fact.importance,
        pinned=fact.pinned,
        deliberate=fact.deliberate,
        basis=fact.basis,
        uses=fact.uses,
        applies_to=fact.applies_to,
        valid_from=fact.valid_from,
        valid_until=fact.valid_until,
        expires_at=fact.expires_at,
        decay=decay,
        entities={named.entity: named.name for named in fact.mentions if named.entity},
    )
