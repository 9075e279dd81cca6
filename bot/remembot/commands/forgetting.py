"""Forgetting and undoing."""

from collections import Counter
from collections.abc import Sequence

from remembot.channels import Option, Reply
from remembot.commands.call import Call, action, as_id, command
from remembot.commands.transfer import undo_if_latest
from remembot.state.buttons import Choice
from remembot.wording import count, entry, headline, listing, noun, tag
from remembot_memory.change import UNDO_PERIOD
from remembot_memory.errors import Refused
from remembot_memory.learning.speech import Speech, speech_of
from remembot_memory.lifecycle.echoes import Echoes
from remembot_memory.lifecycle.fallout import Fallout
from remembot_memory.lifecycle.forgetting import Selection
from remembot_memory.lifecycle.undoing import Undone
from remembot_memory.records import Fact, Record, Role, State, Summary, Turn
from remembot_memory.standpoint import not_found
from remembot_memory.tiers.log import IDLE

MOST_PREVIEWED = 10
EVERYTHING = ("everything", "all", "me", "*")


@command(
    "forget",
    "Forget something. I show you what will go first",
    Option("what", "Some words, or a memory's number. Leave it empty for the last thing you said"),
    Option("erase", "Erase it at once, with no undo", choices=("now",)),
    for_anyone_known=True,
)
async def forget(call: Call) -> Reply:
    await call.services.buttons.drop_question(call.viewer.id)
    if call.text.lower() in EVERYTHING:
        raise Refused("To erase everything I have about you, send /erase. It shows you what will go first.")
    erase_now = "erase" in call.options
    ids = [as_id(word) for word in call.text.replace(",", " ").split()]
    if erase_now and len(ids) == 1 and ids[0] and await call.view.forgetting.erase_forgotten(ids[0]):
        return Reply(f"Erased {tag(ids[0])} for good.")
    dropped = _drop_unstored(call)
    if (call.text or not dropped) and (selection := await _select(call, ids)):
        return await preview(call, selection, erase_now=erase_now)
    if dropped:
        return Reply("That was never stored, and I have dropped it from this conversation.")
    return Reply("I found nothing like that to forget. /recall and /memories show what I have, with numbers to use.")


async def preview(call: Call, selection: Selection, *, erase_now: bool = False) -> Reply:
    going = await call.view.forgetting.preview(selection)
    # Every fact that would go is shown in words, since an earlier version is easily overlooked.
    listed = [*going.chosen, *(record for record in going.following if not isinstance(record, Turn | Summary))]
    visible = await call.view.get([record.id for record in listed])
    shown = [record for record in listed if record.id in visible and record.state is not State.MERGED]
    shown = sorted(shown, key=lambda record: isinstance(record, Turn | Summary))[:MOST_PREVIEWED]
    lines = ["Nothing has those very words, so this is the closest match."] if selection.guessed else []
    lines += [f"**This would be {'erased for good' if erase_now else 'forgotten'}:**"]
    lines += [entry(visible[record.id], call.viewer) for record in shown]
    if others := [record for record in _countable(call, going) if record not in shown]:
        lines.append(f"That also takes {_tally(others)}.")
    arguments = {"ids": selection.ids, "sparing": selection.sparing}
    erasing = Choice("Erase now", "forget", arguments | {"erase_now": True}, danger=True)
    if erase_now:
        return Reply("\n".join([*lines, "Send /confirm to go ahead. There is no undo."]), await call.ask(erasing))
    lines.append(f"Send /confirm to go ahead. You can /undo it for {UNDO_PERIOD.days} days.")
    return Reply("\n".join(lines), await call.ask(Choice("Forget", "forget", arguments), erasing))


@action("forget")
async def forget_confirmed(call: Call, ids: list[int], sparing: list[int], erase_now: bool = False) -> Reply:
    gone = await call.view.forgetting.forget(Selection(tuple(ids), tuple(sparing)), erase_now=erase_now)
    call.services.scratch.drop(lambda j: j.turn.owner == call.viewer.id and gone.echoes.restated_in(j.turn.text))
    if erase_now:
        return Reply(f"Erased for good: {_tally(_countable(call, gone))}.", replaces=True)
    text = (
        f"Forgotten: {_tally(_countable(call, gone))}. /undo brings it back for {UNDO_PERIOD.days} days; "
        "then it is erased."
    )
    return Reply(text, await call.offer(Choice("Undo", "unforget", {"id": gone.chosen[0].id})), replaces=True)


@command(
    "undo",
    "Bring back what was last forgotten or replaced",
    Option("id", "A number from /ledger"),
    for_anyone_known=True,
)
async def undo(call: Call) -> Reply:
    if not call.text and (import_undone := await undo_if_latest(call)):
        return import_undone
    undoing = call.view.undoing
    return _undone(await (undoing.restore(call.id("/undo 12")) if call.text else undoing.last()))


@action("unforget")
async def unforget(call: Call, id: int) -> Reply:
    return _undone(await call.view.undoing.restore(id, with_all_forgotten_then=True))


@action("unlearn")
async def unlearn(call: Call, ids: list[int]) -> Reply:
    return _undone(await call.view.undoing.unlearn(ids))


async def _select(call: Call, ids: Sequence[int | None]) -> Selection | None:
    if not call.text:
        return await _last_said(call)
    numbers = tuple(id_ for id_ in ids if id_ is not None)
    if len(numbers) == len(ids):
        visible = await call.view.get(numbers)
        if len(visible) == len(set(numbers)):
            return Selection(numbers)
        if "#" in call.text:  # Otherwise a bare number may be a word of the memory, such as a year.
            raise not_found(next(id_ for id_ in numbers if id_ not in visible))
    selection = await call.view.forgetting.select(call.text)
    return selection if selection.ids else None


async def _last_said(call: Call) -> Selection | None:
    """The newest of their messages in this conversation, and of the facts that they just saved on purpose here."""
    said = [turn for turn in (await call.view.log.window()).turns if turn.role in (Role.PERSON, Role.ATTACHMENT)]
    # After a confidence and a "thanks", "forget that" is not about the thanks.
    mine: list[Record] = [turn for turn in said if speech_of(turn.text) is not Speech.CHATTER] or [*said]
    mine += [fact for fact in await call.aloud.facts.listed() if _just_saved(call, fact)]
    newest = max((record.id for record in mine if record.owner == call.viewer.id), default=None)
    return Selection((newest,)) if newest else None


def _just_saved(call: Call, fact: Fact) -> bool:
    here = fact.audience.room == call.viewer.audience().room
    return here and fact.deliberate and fact.state is State.ACTIVE and fact.at > call.services.clock() - IDLE


def _drop_unstored(call: Call) -> bool:
    """Words that exist only in RAM need no preview: there is nothing to undo, and they were about to go anyway."""
    jotted = call.services.scratch.window(call.viewer)
    theirs = [j for j in jotted if j.turn.owner == call.viewer.id and j.turn.role is not Role.BOT]
    wanted = Echoes.listen_for([call.text])
    going = [j for j in theirs if wanted.contained_in(j.turn.text)] if call.text else theirs[-1:]
    captions = [j.origin for j in going if not j.attachment]
    call.services.scratch.drop(lambda j: j in going or (j.attachment > 0 and j.origin in captions))
    return call.services.reminder_questions.drop(call.viewer.id, wanted.contained_in) or bool(going)


def _countable(call: Call, going: Fallout) -> list[Record]:
    """Without the answers that others were given out of this person's hearing: even their number is not theirs."""
    theirs = [r for r in going.following if r.owner == call.viewer.id or r.audience.room == call.viewer.place]
    return [*going.chosen, *theirs]


def _tally(records: Sequence[Record]) -> str:
    def what(record: Record) -> str:
        return "answer" if isinstance(record, Turn) and record.role is Role.BOT else noun(record.type)

    return listing([count(number, name) for name, number in Counter(map(what, records)).items()])


def _undone(undone: Undone) -> Reply:
    lines = ["Those two are separate again."] if undone.split else []
    lines += [f"Dropped {tag(record.id)}." for record in undone.removed]
    lines += [f"Restored {headline(record)}" for record in undone.restored[:MOST_PREVIEWED]]
    if more := undone.elsewhere + max(len(undone.restored) - MOST_PREVIEWED, 0):
        lines.append(f"Restored {more} more that I don't list here.")
    return Reply("\n".join(lines) or "Undone.")
