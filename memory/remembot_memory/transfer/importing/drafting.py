"""The items of a file as records-to-be. This is where what a file may claim about its audience is decided."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from remembot_memory.change import UNSAVED
from remembot_memory.lifecycle.decay import as_it_stands
from remembot_memory.lifecycle.reconciling import UNDATED
from remembot_memory.records import (
    Audience,
    ConversationId,
    Fact,
    Instruction,
    Mention,
    PersonId,
    Reach,
    Record,
    Role,
    Skill,
    State,
    Summary,
    Turn,
)
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing import reminding
from remembot_memory.transfer.marks import Marker
from remembot_memory.transfer.reading.assistants import CleanedMessage

_UNPLACED = ConversationId(0)
_AS_IN_THE_FILE = (
    *("kind", "importance", "applies_to", "valid_from", "valid_until", "expires_at"),
    *("deliberate", "pinned", "uses", "speaker"),
)


@dataclass(frozen=True, slots=True)
class Draft:
    item: file.Said
    record: Record
    """Without its project and conversation, which may not exist yet."""
    conversation: file.Conversation | None
    wordings: tuple[str, ...]
    """Its text, and then that text as the file has it, if that differs. Earlier releases stored the second."""
    identities: tuple[bytes, ...]
    """One for each wording."""
    mark: bytes
    """Says that it has been imported. Unlike an identity, it tells apart two like messages sent in one instant."""

    @property
    def project(self) -> str | None:
        return (self.conversation or self.item).project

    @property
    def exported(self) -> bool:
        """It comes from an export of ours, with its history, and not from a list or another assistant."""
        return self.item.id is not None

    @property
    def undated(self) -> bool:
        proof = self.item.evidence if isinstance(self.item, file.Fact) else ()
        return self.item.at is None or {piece.type for piece in proof} == {UNDATED}


def drafts_of(items: Iterable[file.Item], owner: PersonId, now: datetime, marker: Marker) -> Iterator[Draft]:
    for outer in items:
        conversation = outer if isinstance(outer, file.Conversation) else None
        for position, item in enumerate((*conversation.messages, *conversation.summaries) if conversation else [outer]):
            if isinstance(item, file.Said):
                record = _record(item, owner, now, _audience(item, conversation))
                wordings = (item.text, item.written) if isinstance(item, CleanedMessage) else (item.text,)
                identities = tuple(marker.identity(replace(record, text=text), item.at) for text in wordings)
                mark = marker.mark("imported", identities[-1].hex(), item.id or (position, item.project))
                yield Draft(item, record, conversation, wordings, identities, mark)


def _audience(item: file.Said, conversation: file.Conversation | None) -> Audience:
    """Anyone can edit a file, so nothing in it is heard by others unless its owner is the one asking."""
    room = (conversation or item).room
    if room is None or (isinstance(item, file.Message) and item.role is Role.TRANSCRIPT):
        room = None
    shared = item.reach is Reach.SHARED and conversation is None
    return Audience(room, item.space if room else None, Reach.SHARED if shared else Reach.PLACE)


def _record(item: file.Said, owner: PersonId, now: datetime, audience: Audience) -> Record:
    # A date in the future would beat everything that is said until then.
    at = min(item.at or now, now)
    said: dict[str, Any] = {"id": UNSAVED, "owner": owner, "text": item.text, "at": at, "audience": audience}
    match item:
        case file.Fact():
            return _fact(item, said, now)
        case file.Skill():
            return Skill(**said, state=item.state, name=item.name, body=item.body)
        case file.Reminder():
            return reminding.drafted(item, said, now)
        case file.Message():
            return Turn(**said, conversation=_UNPLACED, role=item.role, speaker=item.speaker)
        case file.Summary():
            return Summary(**said, conversation=_UNPLACED)
    return Instruction(**said, state=item.state)


def _fact(item: file.Fact, said: dict[str, Any], now: datetime) -> Fact:
    fact = Fact(
        **said,
        **{name: getattr(item, name) for name in _AS_IN_THE_FILE},
        state=item.state,
        last_used_at=min(item.last_used_at or now, now),
        restated_at=item.restated_at and min(item.restated_at, now),
        mentions=tuple(Mention(named.name, named.type) for named in item.mentions),
    )
    if item.reach is Reach.NOTE:
        fact = replace(fact, deliberate=True)  # As a note it did not fade either.
    faded_in_the_file = fact.state is State.ACTIVE and as_it_stands(fact, now).state is State.DECAYED
    return replace(fact, last_used_at=now) if faded_in_the_file else fact
