"""Forgetting, erasing and undoing, and the ledger that lists them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from remembot.actions.action import Caller, Who, action, nothing_erased_on_failure
from remembot.state.buttons import LIFE_OF_A_QUESTION
from remembot_memory.records.errors import Refused, StorageError, not_found
from remembot_memory.records.ledger import Entry, Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import IDLE, Fact, ProjectId, Record, RecordId, Role, State, Turn
from remembot_memory.text.overlap import TermOverlap
from remembot_memory.text.speech import Speech, speech_of
from remembot_memory.view import ForgetPlan, Project, Selection, Undone


@dataclass(frozen=True, slots=True)
class PlanDetails:
    """The parts of a forget plan that the caller may be shown."""

    records: Sequence[Record]
    """Turns come last."""
    summaries: Collection[RecordId]
    quotes: Sequence[tuple[RecordId, str]]
    """Each fact that stays but loses a quote, with that quote."""
    projects: Sequence[Project]


@dataclass(frozen=True, slots=True)
class LedgerPage:
    entries: Sequence[Entry]
    total: int
    readable: Mapping[RecordId, Record]
    """The entries' records, except those that are forgotten or erased."""


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def select_to_forget(
    caller: Caller, words: str, ids: Sequence[int] = (), *, or_forgotten: bool = False, request: int | None = None
) -> tuple[Selection | None, bool]:
    """What to forget: `ids`, or else what matches `words`, or else the last thing said before the turn `request`.

    Matching turns that were never stored are dropped at once. The second value says whether there were any.
    """
    dropped = _drop_unsaved(caller, words, request)
    with suppress(StorageError):  # A preview must still be shown when the disk is full.
        await caller.services.unsaved_turns.drop_elsewhere(caller.viewer.id, caller.viewer.place)
    if not words:
        return None if dropped else await _last_said(caller, request), dropped
    if ids:
        found = {record.id for record in await caller.view.forgetting.reachable(ids, or_forgotten=or_forgotten)}
        if len(found) == len(set(ids)):
            return Selection(tuple(ids)), dropped
        if "#" in words:  # Otherwise a bare number may be a word of the memory, such as a year.
            raise not_found(next(id_ for id_ in ids if id_ not in found))
    return await caller.view.forgetting.select(words), dropped


@action(Who.ANYONE_KNOWN, for_agents=True)
async def plan_forgetting(caller: Caller, selection: Selection) -> ForgetPlan:
    """All that would go with this selection. Nothing is changed."""
    return await caller.view.forgetting.preview(selection)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def hold_from_learning(caller: Caller, ids: Collection[int]) -> None:
    """Learn nothing from these turns for as long as a question about forgetting them stays open."""
    if ids:
        with suppress(StorageError):  # A preview must still be shown when the disk is full.
            await caller.view.log.hold(ids, until=caller.services.clock() + LIFE_OF_A_QUESTION)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def resume_learning(caller: Caller) -> None:
    await caller.view.log.release()


@action(Who.ANYONE_KNOWN, for_agents=True)
async def plan_details(caller: Caller, plan: ForgetPlan, most: int) -> PlanDetails:
    """Up to `most` of a plan's records, and as many of its summaries."""
    forgetting = caller.view.forgetting
    # Every fact that would go is included, since an earlier version is easily overlooked.
    going = [*plan.chosen, *(record for record in plan.following if not isinstance(record, Turn))]
    going = sorted((record for record in going if record.state is not State.MERGED), key=_is_a_turn)
    summaries = await forgetting.reachable([cut.summary.id for cut in plan.cuts[:most]])
    return PlanDetails(
        records=sorted(await forgetting.reachable([record.id for record in going[:most]]), key=_is_a_turn),
        summaries={summary.id for summary in summaries},
        quotes=await forgetting.quotes(plan.selection),
        projects=await caller.view.projects.listed(),
    )


@action(Who.ANYONE_KNOWN, for_agents=True)
async def left_behind(caller: Caller, plan: ForgetPlan) -> list[Record]:
    """The caller's records that stay, although they share a rare word with what goes."""
    return await caller.view.forgetting.left_behind(plan)


@action(Who.ANYONE_KNOWN)
async def projects_named(caller: Caller, words: str) -> list[Project]:
    """The projects whose names hold these words. Forgetting does not change a project's name."""
    wanted = TermOverlap.of_texts([words])
    return [project for project in await caller.view.projects.listed() if wanted.contained_in(project.name)]


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True, for_agents=True)
async def forget_selection(caller: Caller, selection: Selection, *, erase_now: bool = False) -> ForgetPlan:
    """Forget or erase a selection, and drop the unsaved turns that repeat it. Returns what went."""
    if erase_now and caller.viewer.agent:
        raise Refused("An agent can forget, which can be undone. Only the person can erase.")
    with nothing_erased_on_failure():
        await caller.services.unsaved_turns.drop_elsewhere(caller.viewer.id)  # First, so that no crash skips it.
        gone = await caller.view.forgetting.forget(selection, erase_now=erase_now)
    caller.services.unsaved_turns.drop_repeats(caller.viewer.id, gone.overlap)
    return gone


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def erase_forgotten(caller: Caller, id_: int) -> bool:
    """Erase a forgotten record without waiting. False if the caller has no such forgotten record."""
    with nothing_erased_on_failure():
        return await caller.view.forgetting.erase_forgotten(id_)


@action(Who.ANYONE_KNOWN)
async def plan_erasing_everything(caller: Caller) -> tuple[dict[str, int], list[str]]:
    """How many records of each type the caller has, and the accounts that share them."""
    return await caller.view.forgetting.counts(), await caller.view.profile.accounts()


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def erase_everything(caller: Caller, accounts: Collection[str] | None) -> None:
    """Erase the person. `accounts` are those that the preview covered, or None if it named none."""
    services = caller.services
    with nothing_erased_on_failure():
        if accounts is not None and set(await caller.view.profile.accounts()).difference(accounts):
            raise Refused(Phrase("Nothing was erased: you have linked an account since I asked. Send /erase again."))
        await caller.view.forgetting.erase_everything()
    services.unsaved_turns.drop(lambda unsaved: unsaved.turn.owner == caller.viewer.id)
    services.reminder_questions.drop(caller.viewer.id)
    services.interviews.close(caller.origin)  # Checking whether to resume an open interview would enrol them again.


@action(Who.ANYONE_KNOWN)
async def still_in_backups(caller: Caller) -> str:
    """A sentence on the backups that still hold what was just erased, or "" if none does."""
    return await caller.services.still_in_backups()


@action(Who.ANYONE_KNOWN, writes=True)
async def undo_last(caller: Caller) -> Undone:
    return await caller.view.undoing.last()


@action(Who.ANYONE_KNOWN, writes=True)
async def restore_record(
    caller: Caller, id_: int, *, with_all_forgotten_then: bool = False, instead: bool = False
) -> Undone:
    """Bring a record back. With `instead`, it takes the place of the fact that replaced it."""
    return await caller.view.undoing.restore(id_, with_all_forgotten_then=with_all_forgotten_then, instead=instead)


@action(Who.ANYONE_KNOWN, writes=True)
async def undo_saving(caller: Caller, ids: Sequence[int]) -> Undone:
    """Remove records that were just saved, and restore what they replaced."""
    return await caller.view.undoing.unlearn(ids)


@action(Who.ANYONE_KNOWN)
async def read_ledger(caller: Caller, reason: Reason | None, *, skip: int, limit: int) -> LedgerPage:
    entries, total = await caller.view.ledger(reason, skip=skip, limit=limit)
    ids = [entry.record for entry in entries if entry.record and entry.type != "entity"]
    return LedgerPage(entries, total, await caller.view.get(ids) if ids else {})


@action(Who.ANYONE_KNOWN)
async def whereabouts(caller: Caller, ids: Collection[int]) -> dict[RecordId, tuple[State, ProjectId | None]]:
    """The state and project of each of the caller's records, even if it is forgotten or in another project."""
    return await caller.web_view.browsing.whereabouts(ids)


def _is_a_turn(record: Record) -> bool:
    return isinstance(record, Turn)


async def _last_said(caller: Caller, request: int | None) -> Selection | None:
    """The newest of their messages in this conversation, and of the facts that they just saved on purpose here."""
    said = [turn for turn in (await caller.view.log.window()).turns if turn.role in (Role.PERSON, Role.ATTACHMENT)]
    said = [turn for turn in said if turn.id != request]
    # After a confidence and a "thanks", "forget that" is not about the thanks.
    mine: list[Record] = [turn for turn in said if speech_of(turn.text) is not Speech.CHATTER] or [*said]
    mine += [fact for fact in await caller.aloud.facts.listed() if _just_saved(caller, fact)]
    newest = max((record.id for record in mine if record.owner == caller.viewer.id), default=None)
    return Selection((newest,)) if newest else None


def _just_saved(caller: Caller, fact: Fact) -> bool:
    here = fact.audience.room == caller.viewer.audience().room
    return here and fact.deliberate and fact.state is State.ACTIVE and fact.at > caller.services.clock() - IDLE


def _drop_unsaved(caller: Caller, words: str, request: int | None) -> bool:
    """Drop the matching turns that were never stored. They need no preview, because they would soon expire anyway."""
    unsaved_here = caller.services.unsaved_turns.window(caller.viewer)
    theirs = [each for each in unsaved_here if each.turn.owner == caller.viewer.id and each.turn.role is not Role.BOT]
    wanted = TermOverlap.of_texts([words])
    last = [each for each in theirs if each.turn.id != request][-1:]
    going = [each for each in theirs if wanted.contained_in(each.turn.text)] if words else last
    captions = [each.origin for each in going if not each.attachment]
    caller.services.unsaved_turns.drop(lambda each: each in going or (each.attachment > 0 and each.origin in captions))
    return caller.services.reminder_questions.drop(caller.viewer.id, wanted.contained_in) or bool(going)
