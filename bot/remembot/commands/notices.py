"""Telling a person what was just kept, with a way to undo it, and asking which of two facts holds."""

from collections.abc import Sequence

from remembot.actions.facts import choose_fact, newly_learned
from remembot.channels import Origin, Reply
from remembot.commands.call import Call, button
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.texts.language import _
from remembot.texts.wording import day, excerpt, headline
from remembot_memory.records.audience import Viewer
from remembot_memory.records.types import Basis, Reach, RecordId
from remembot_memory.view import SaveResult

MOST_WITH_BUTTONS = 8


def describe_kept(kept: SaveResult, viewer: Viewer) -> str:
    fact = kept.fact
    remarks = [_("until {date}", date=day(fact.expires_at, viewer))] if fact.expires_at else []
    remarks += [
        _("replaces “{text}”", text=excerpt(old.text)) for old in {old.text: old for old in kept.replaced}.values()
    ]
    remarks += [_("my words, which you confirmed")] if fact.basis is Basis.CONFIRMED else []
    if viewer.project and fact.project is None and fact.audience.reach is not Reach.NOTE:
        remarks.append(_("global: it is about you, so it applies outside this project too"))
    return headline(fact) + (f" ({'; '.join(remarks)})" if remarks else "")


def choices_for(kept: Sequence[SaveResult], viewer: Viewer) -> list[Choice]:
    choices = []
    for fact in [each.fact for each in kept if each.new][:MOST_WITH_BUTTONS]:
        several = len(kept) > 1
        choices.append(Choice(_("Undo #{id}", id=fact.id) if several else _("Undo"), "unlearn", {"ids": [fact.id]}))
        if fact.audience.room == viewer.place and fact.audience.reach is Reach.PLACE:
            label = _("Save #{id} for this room", id=fact.id) if several else _("Save for this room")
            choices.append(Choice(label, "save_for_room", {"id": fact.id}))
    return choices


async def notice(call: Call, kept: Sequence[SaveResult]) -> Reply:
    described = [(describe_kept(each, call.viewer), each.fact.is_note) for each in kept]
    lines = [
        _("Learned for the team: {what}", what=what) if is_note else _("Learned: {what}", what=what)
        for what, is_note in described
    ]
    return Reply("\n".join(lines), await call.offer(*choices_for(kept, call.viewer)), quiet=True)


def worth_telling(kept: Sequence[SaveResult], viewer: Viewer) -> list[SaveResult]:
    """Someone who wants no notices is still told when a constraint ends."""
    return [each for each in kept if viewer.person.notices or each.ends_a_constraint]


async def announce_learning(services: Services, origin: Origin, ids: Sequence[RecordId]) -> None:
    """Tell a person in private which facts were just learned."""
    call = await Call.make(services, origin)
    if kept := worth_telling(await newly_learned(call, ids), call.viewer):
        await services.outbox.whisper(origin, await notice(call, kept))


async def ask_which_holds(services: Services, origin: Origin, ids: Sequence[RecordId]) -> None:
    """Ask a person in private about a new fact and an older one that may not both be true."""
    call = await Call.make(services, origin)
    current = {each.fact.id: each.fact for each in await newly_learned(call, ids)}
    if len(current) < len(ids):
        return
    new, old = (current[id_] for id_ in ids)
    choices = [
        Choice(_("Only #{id}", id=kept.id), "choose_fact", {"keeping": kept.id, "instead_of": other.id})
        for kept, other in ((new, old), (old, new))
    ]
    question = "\n".join([_("Which of these holds now? Until you say, I keep both."), headline(new), headline(old)])
    await services.outbox.whisper(
        origin, Reply(question, await call.offer(*choices, Choice(_("Both"), "keep_both")), quiet=True)
    )


@button("choose_fact")
async def choose(call: Call, keeping: int, instead_of: int) -> Reply:
    kept = await choose_fact(call, keeping, instead_of)
    return Reply(_("Kept: {what}", what=describe_kept(kept, call.viewer)), replaces=True)


@button("keep_both")
async def keep_both(call: Call) -> Reply:
    return Reply(_("I keep both."), replaces=True)
