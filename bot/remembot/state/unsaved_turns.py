"""Turns that may not be stored: those of people who have not agreed, or are off the record. They live only in RAM."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from remembot.channels import Origin
from remembot_memory.records.audience import Viewer
from remembot_memory.records.protocols import Clock
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import IDLE, LONGEST_WINDOW, ConversationId, PersonId, RecordId, Role, Turn
from remembot_memory.text.overlap import TermOverlap


@dataclass(frozen=True, slots=True)
class UnsavedTurn:
    turn: Turn
    origin: Origin
    keepable: bool = False
    """Said before the person answered the consent question, so agreeing keeps it."""
    trace: Trace | None = None
    given: Mapping[RecordId, int | None] = field(default_factory=dict)
    """For a reply: what it was given and may repeat, with the fingerprints of the stored ones."""
    attachment: int = 0
    """Which of its message's attachments it is, counted from 1."""


class UnsavedTurns:
    """Jotted turns have negative ids, so they can sit among stored ones in a prompt or a trace."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._ids = itertools.count(-1, -1)
        self._places: dict[str | PersonId, list[UnsavedTurn]] = {}

    def add(
        self,
        viewer: Viewer,
        origin: Origin,
        text: str,
        *,
        keepable: bool,
        given: Mapping[RecordId, int | None] | None = None,
        attachment: int = 0,
    ) -> Turn:
        """The person's words or attachment; or, with `given`, the reply to them."""
        theirs = Role.ATTACHMENT if attachment else Role.PERSON
        turn = Turn(
            id=RecordId(next(self._ids)),
            owner=viewer.id,
            text=text,
            at=self._clock(),
            audience=viewer.audience(),
            project=viewer.project,
            conversation=ConversationId(0),
            role=theirs if given is None else Role.BOT,
            speaker=origin.name if given is None else "",
        )
        unsaved = UnsavedTurn(turn, origin, keepable, given=given or {}, attachment=attachment)
        self._places[_key(viewer)] = [*self._here(viewer), unsaved][-LONGEST_WINDOW:]
        return turn

    def window(self, viewer: Viewer) -> list[UnsavedTurn]:
        def heard(turn: Turn) -> bool:
            if turn.owner == viewer.id:
                return turn.project == viewer.project
            return viewer.fresh_since is None or turn.at >= viewer.fresh_since

        return [unsaved for unsaved in self._here(viewer) if heard(unsaved.turn)]

    def trace(self, viewer: Viewer, question: Turn, trace: Trace) -> None:
        here = self._here(viewer)
        self._places[_key(viewer)] = [replace(j, trace=trace) if j.turn.id == question.id else j for j in here]

    def last_trace(self, viewer: Viewer) -> tuple[Turn, Trace] | None:
        traced = [(j.turn, j.trace) for j in self.window(viewer) if j.trace and j.turn.owner == viewer.id]
        return traced[-1] if traced else None

    def take_keepable(self, person: PersonId) -> list[UnsavedTurn]:
        self.expire()
        taken = [j for place in self._places.values() for j in place if j.keepable and j.turn.owner == person]
        self.drop(lambda unsaved: unsaved.keepable and unsaved.turn.owner == person)
        return taken

    def let_go(self, person: PersonId) -> None:
        """They declined, so agreeing later must not keep what they said before."""
        self._change(lambda unsaved: replace(unsaved, keepable=False) if unsaved.turn.owner == person else unsaved)

    def hand_over(self, old: PersonId, new: PersonId) -> None:
        """Two people turned out to be one. Their private conversations become one too."""
        self.expire()
        self._change(lambda j: replace(j, turn=replace(j.turn, owner=new)) if j.turn.owner == old else j)
        joined = self._places.pop(old, []) + self._places.get(new, [])
        self._places[new] = sorted(joined, key=lambda unsaved: -unsaved.turn.id)

    def edit(self, message: str, text: str) -> None:
        def is_it(unsaved: UnsavedTurn) -> bool:
            return unsaved.origin.message == message and unsaved.turn.role is Role.PERSON and unsaved.turn.text != text

        edited = {j.turn.id for place in self._places.values() for j in place if is_it(j)}
        self.drop(lambda j: not edited.isdisjoint(j.given) or (j.turn.id in edited and not text))
        if edited:
            self._change(lambda j: replace(j, turn=replace(j.turn, text=text)) if j.turn.id in edited else j)

    def end(self, viewer: Viewer) -> None:
        self.drop(lambda j: j.turn.owner == viewer.id and j.turn.audience.room == viewer.audience().room)

    def drop_repeats(self, person: PersonId, forgotten: TermOverlap) -> None:
        self.drop(lambda unsaved: unsaved.turn.owner == person and forgotten.restated_in(unsaved.turn.text))

    def drop(self, unwanted: Callable[[UnsavedTurn], bool]) -> None:
        """With the replies that were given any of them. Nothing lasting is lost, so this need not be subtle."""
        gone: set[RecordId] = set()

        def kept(unsaved: UnsavedTurn) -> UnsavedTurn | None:
            if not unwanted(unsaved) and gone.isdisjoint(unsaved.given):
                return unsaved
            gone.add(unsaved.turn.id)
            return None

        self._change(kept)

    def expire(self) -> None:
        self._places = {key: live for key, place in self._places.items() if (live := self._live(place))}

    def _here(self, viewer: Viewer) -> list[UnsavedTurn]:
        return self._live(self._places.get(_key(viewer), []))

    def _live(self, place: list[UnsavedTurn]) -> list[UnsavedTurn]:
        """Each person's conversation ends by their own silence, however busy the room stays."""
        talking = {unsaved.turn.owner for unsaved in place if unsaved.turn.at > self._clock() - IDLE}
        return [unsaved for unsaved in place if unsaved.turn.owner in talking]

    def _change(self, change: Callable[[UnsavedTurn], UnsavedTurn | None]) -> None:
        self._places = {key: list(filter(None, map(change, place))) for key, place in self._places.items()}


def _key(viewer: Viewer) -> str | PersonId:
    return viewer.room.id if viewer.room else viewer.id
