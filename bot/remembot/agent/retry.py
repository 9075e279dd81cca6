"""Find a person's last question, and remove its answer so that it can be answered again."""

from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from remembot.channels import Draft, Origin
from remembot.prompt.attachments import fetch_picture
from remembot.prompt.download import Unreadable
from remembot.prompt.gather import conversation
from remembot.prompt.question import Question
from remembot.services import Services
from remembot_memory.records.audience import Viewer, is_recorded
from remembot_memory.records.types import IDLE, PersonId, RecordId, Role, RoomSettings, Turn

EXCHANGES_KEPT = 1_000


@dataclass(frozen=True, slots=True)
class _Exchange:
    """The parts of a question that are not logged, and the draft that showed its answer."""

    bare: Question
    turns: tuple[RecordId, ...]
    draft: Draft
    at: datetime


@dataclass(frozen=True, slots=True)
class Retry:
    question: Question
    draft: Draft | None
    """The draft that showed the last answer."""


class Exchanges:
    """Remembers each person's last exchange in each place. After a restart, a retry has only the log."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._last: OrderedDict[tuple[PersonId, str], _Exchange] = OrderedDict()

    def note(self, question: Question, draft: Draft) -> None:
        now, key = self._services.clock(), _key(question.viewer)
        bare = replace(question, text="", turns=(), pictures=(), replaces=None)
        self._last[key] = _Exchange(bare, tuple(turn.id for turn in question.turns), draft, now)
        self._last.move_to_end(key)
        while len(self._last) > EXCHANGES_KEPT or next(iter(self._last.values())).at < now - IDLE:
            self._last.popitem(last=False)

    async def last(self, origin: Origin) -> Retry | None:
        services = self._services
        viewer = await services.view(origin).viewer()
        blank = Question(origin=origin, viewer=viewer)
        own = [turn for turn in (await conversation(services, blank)).turns if turn.owner == viewer.id]
        said = [turn for turn in own if turn.role in (Role.PERSON, Role.ATTACHMENT)]
        known = self._still_last(viewer, said)
        if known and known.bare.origin.account not in await services.view(origin).profile.accounts():
            known = None  # That account was unlinked, and now opens someone else's memory.
        turns = [turn for turn in said if turn.id in known.turns] if known else _last_message(own, said)
        question = replace(
            known.bare if known else blank,
            viewer=viewer,
            settings=await services.rooms.settings(origin.room) if origin.room else RoomSettings(),
            text="\n".join(turn.text for turn in turns if turn.role is Role.PERSON),
            turns=tuple(turns),
            replaces=own[-1].id if turns and own[-1].role is Role.BOT else None,
        )
        # The answer to a stored question would be stored, which they may have refused since.
        if question.is_empty or (turns and turns[-1].id > 0 and not is_recorded(viewer, services.clock())):
            return None
        return Retry(question, known.draft if known else None)

    def _still_last(self, viewer: Viewer, said: list[Turn]) -> _Exchange | None:
        known = self._last.get(_key(viewer))
        if known is None or known.at < self._services.clock() - IDLE:
            return None
        if known.turns:
            return known if tuple(turn.id for turn in said[-len(known.turns) :]) == known.turns else None
        ended = viewer.fresh_since is not None and viewer.fresh_since > known.at
        return None if ended or viewer.project != known.bare.viewer.project else known


async def with_pictures(services: Services, question: Question) -> Question:
    """Download the question's pictures again. One that is gone is still present as its description."""
    pictures = []
    for photo in question.photos:
        with suppress(Unreadable):
            pictures.append(await fetch_picture(services, question.origin, photo))
    return replace(question, pictures=tuple(pictures))


async def withdraw_answer(services: Services, question: Question) -> None:
    services.unsaved_turns.drop(lambda unsaved: unsaved.turn.id == question.replaces)
    if stored := [turn.id for turn in question.turns if turn.id > 0]:
        await services.view(question.origin).log.retract_answer(stored, question.replaces)


def _last_message(own: list[Turn], said: list[Turn]) -> list[Turn]:
    """Return the last message with its attachments, which are logged just before it."""
    if not said:
        return []
    before = takewhile(lambda turn: turn.role is Role.ATTACHMENT, reversed(own[: own.index(said[-1])]))
    return [*reversed(list(before)), said[-1]]


def _key(viewer: Viewer) -> tuple[PersonId, str]:
    return viewer.id, viewer.place
