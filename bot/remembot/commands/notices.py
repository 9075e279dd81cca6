"""Telling a person what was just kept, with a way to undo it."""

from collections.abc import Sequence

from remembot.actions.facts import newly_learned
from remembot.channels import Origin, Reply
from remembot.commands.call import Call
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.texts.wording import day, excerpt, headline
from remembot_memory.records.audience import Viewer
from remembot_memory.records.types import Reach, RecordId
from remembot_memory.view import SaveResult

MOST_WITH_BUTTONS = 8


def describe_kept(kept: SaveResult, viewer: Viewer) -> str:
    fact = kept.fact
    remarks = [f"until {day(fact.expires_at, viewer)}"] if fact.expires_at else []
    remarks += [f"replaces “{excerpt(old.text)}”" for old in {old.text: old for old in kept.replaced}.values()]
    if viewer.project and fact.project is None and fact.audience.reach is not Reach.NOTE:
        remarks.append("global: it is about you, so it applies outside this project too")
    return headline(fact) + (f" ({'; '.join(remarks)})" if remarks else "")


def choices_for(kept: Sequence[SaveResult], viewer: Viewer) -> list[Choice]:
    choices = []
    for fact in [each.fact for each in kept if each.new][:MOST_WITH_BUTTONS]:
        which = f" #{fact.id}" if len(kept) > 1 else ""
        choices.append(Choice(f"Undo{which}", "unlearn", {"ids": [fact.id]}))
        if fact.audience.room == viewer.place and fact.audience.reach is Reach.PLACE:
            choices.append(Choice(f"Save{which} for this room", "save_for_room", {"id": fact.id}))
    return choices


async def notice(call: Call, kept: Sequence[SaveResult]) -> Reply:
    lines = [f"Learned: {describe_kept(each, call.viewer)}" for each in kept]
    return Reply("\n".join(lines), await call.offer(*choices_for(kept, call.viewer)), quiet=True)


async def announce_learning(services: Services, origin: Origin, ids: Sequence[RecordId]) -> None:
    """Tell a person in private which facts were just learned, if they want notices."""
    call = await Call.make(services, origin)
    if call.viewer.person.notices and (kept := await newly_learned(call, ids)):
        await services.outbox.whisper(origin, await notice(call, kept))
