"""Turns that may not be stored: those of people who have not agreed, or are off the record. They live only in RAM."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from remembot.channels import Origin
from remembot_memory.audience import Viewer
from remembot_memory.lifecycle.echoes import Echoes
from remembot_memory.protocols import Clock
from remembot_memory.records import ConversationId, PersonId, RecordId, Role, Turn
from remembot_memory.tiers.log import IDLE, LONGEST_WINDOW
from remembot_memory.tiers.trace import Trace


@dataclass(frozen=True, slots=True)
class Jotting:
    turn: Turn
    origin: Origin
    keepable: bool = False
    """Said before the person answered the consent question, so agreeing keeps it."""
    trace: Trace | None = None
    given: Mapping[RecordId, int | None] = field(default_factory=dict)
    """For a reply: what it was given and may repeat, with the fingerprints of the stored ones."""
    attachment: int = 0
    """Which of its message's attachments it is, counted from 1."""


class Scratch:
    """Jotted turns have negative ids, so they can sit among stored ones in a prompt or a trace."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._ids = itertools.count(-1, -1)
        self._places: dict[str | PersonId, list[Jotting]] = {}

    def jot(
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
        jotting = Jotting(turn, origin, keepable, given=given or {}, attachment=attachment)
        self._places[_key(viewer)] = [*self._here(viewer), jotting][-LONGEST_WINDOW:]
        return turn

    def window(self, viewer: Viewer) -> list[Jotting]:
        def heard(turn: Turn) -> bool:
            if turn.owner == viewer.id:
                return turn.project == viewer.project
            return viewer.fresh_since is None or turn.at >= viewer.fresh_since

        return [jotting for jotting in self._here(viewer) if heard(jotting.turn)]

    def trace(self, viewer: Viewer, question: Turn, trace: Trace) -> None:
        here = self._here(viewer)
        self._places[_key(viewer)] = [replace(j, trace=trace) if j.turn.id == question.id else j for j in here]

    def last_trace(self, viewer: Viewer) -> tuple[Turn, Trace] | None:
        traced = [(j.turn, j.trace) for j in self.window(viewer) if j.trace and j.turn.owner == viewer.id]
        return traced[-1] if traced else None

    def take_keepable(self, person: PersonId) -> list[Jotting]:
        self.expire()
        taken = [j for place in self._places.values() for j in place if j.keepable and j.turn.owner == person]
        self.drop(lambda jotting: jotting.keepable and jotting.turn.owner == person)
        return taken

    def let_go(self, person: PersonId) -> None:
        """They declined, so agreeing later must not keep what they said before."""
        self._change(lambda jotting: replace(jotting, keepable=False) if jotting.turn.owner == person else jotting)

    def hand_over(self, old: PersonId, new: PersonId) -> None:
        """Two people turned out to be one. Their private conversations become one too."""
        self.expire()
        self._change(lambda j: replace(j, turn=replace(j.turn, owner=new)) if j.turn.owner == old else j)
        joined = self._places.pop(old, []) + self._places.get(new, [])
        self._places[new] = sorted(joined, key=lambda jotting: -jotting.turn.id)

    def edit(self, message: str, text: str) -> None:
        def is_it(jotting: Jotting) -> bool:
            return jotting.origin.message == message and jotting.turn.role is Role.PERSON and jotting.turn.text != text

        edited = {j.turn.id for place in self._places.values() for j in place if is_it(j)}
        self.drop(lambda j: not edited.isdisjoint(j.given) or (j.turn.id in edited and not text))
        if edited:
            self._change(lambda j: replace(j, turn=replace(j.turn, text=text)) if j.turn.id in edited else j)

    def end(self, viewer: Viewer) -> None:
        self.drop(lambda j: j.turn.owner == viewer.id and j.turn.audience.room == viewer.audience().room)

    def drop_repeats(self, person: PersonId, forgotten: Echoes) -> None:
        self.drop(lambda jotting: jotting.turn.owner == person and forgotten.restated_in(jotting.turn.text))

    def drop(self, unwanted: Callable[[Jotting], bool]) -> None:
        """With the replies that were given any of them. Nothing lasting is lost, so this need not be subtle."""
        gone: set[RecordId] = set()

        def kept(jotting: Jotting) -> Jotting | None:
            if not unwanted(jotting) and gone.isdisjoint(jotting.given):
                return jotting
            gone.add(jotting.turn.id)
            return None

        self._change(kept)

    def expire(self) -> None:
        self._places = {key: live for key, place in self._places.items() if (live := self._live(place))}

    def _here(self, viewer: Viewer) -> list[Jotting]:
        return self._live(self._places.get(_key(viewer), []))

    def _live(self, place: list[Jotting]) -> list[Jotting]:
        """Each person's conversation ends by their own silence, however busy the room stays."""
        talking = {jotting.turn.owner for jotting in place if jotting.turn.at > self._clock() - IDLE}
        return [jotting for jotting in place if jotting.turn.owner in talking]

    def _change(self, change: Callable[[Jotting], Jotting | None]) -> None:
        self._places = {key: list(filter(None, map(change, place))) for key, place in self._places.items()}


def _key(viewer: Viewer) -> str | PersonId:
    return viewer.room.id if viewer.room else viewer.id
