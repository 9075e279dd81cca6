"""Undoing a forgetting, replacement or merge, for as long as the records have not been erased."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select, update

from remembot_memory.engine.change import NOT_UNDONE, Change, ledger_rows, newest_ledger_row
from remembot_memory.engine.scope import Scope
from remembot_memory.engine.teams import load_room
from remembot_memory.facts.notes import check_may_write
from remembot_memory.forgetting.derived import absorbed_by
from remembot_memory.forgetting.plan import ForgetPlan
from remembot_memory.forgetting.remove import carry_out
from remembot_memory.forgetting.restore import reconcile_restored, reinstate_predecessors, revive, unforget
from remembot_memory.records.audience import Viewer, may_hear
from remembot_memory.records.errors import Refused, not_found
from remembot_memory.records.ledger import UNDO_PERIOD, Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import IDLE, Fact, Record, Reminder, State
from remembot_memory.storage import rows
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import entities, ledger, records, sources


@dataclass(frozen=True, slots=True)
class Undone:
    """What an undo did."""

    restored: tuple[Record, ...] = ()
    removed: tuple[Record, ...] = ()
    """The records that the undo removed or replaced."""
    elsewhere: int = 0
    """How many more came back that cannot be shown here."""
    split: bool = False
    """Whether two merged entities were separated."""


class Undoing:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def last(self) -> Undone:
        """Undo the latest forgetting, replacement or merge.

        If that is not recent, remove a just-saved record instead.
        """
        async with self._scope.write(alone=True) as (change, viewer):
            entry = await newest_ledger_row(change.db, *_undoable(change, viewer))
            if (entry is None or entry.at < change.now - IDLE) and (kept := await _just_kept(change, viewer)):
                return await _take_back(change, viewer, kept)
            if entry is None:
                raise Refused(
                    Phrase("There is nothing to undo. /ledger lists what went, and /undo with a number restores it.")
                )
            if entry.type == "entity":
                await _split(change, viewer, entry)
                return Undone(split=True)
            if entry.reason == Reason.SUPERSEDED:
                successor = select(records.c.successor).where(records.c.id == entry.record)
                new = await rows.load_ids(change.db, list(await change.db.scalars(successor)))
                return await _take_back(change, viewer, new)
            first, *_ = await ledger_rows(change.db, ledger.c.change == entry.change, *_undoable(change, viewer))
            if not await rows.load_ids(change.db, [first.record]):
                raise _erased(first.record)
            return _as_seen(viewer, await unforget(change, first, everything=True))

    async def restore(self, id_: int, *, with_all_forgotten_then: bool = False, instead: bool = False) -> Undone:
        """Restore one record, however it left. It replaces an edit of it and, with `instead`, any other successor."""
        async with self._scope.write(alone=True) as (change, viewer):
            found = await rows.load_ids(change.db, [id_])
            about = [ledger.c.record == max(0, min(id_, rows.LARGEST_ID)), ledger.c.type != "entity"]
            entry = await newest_ledger_row(change.db, *about)
            # Only whoever forgot it: owning a reply gives no right to bring back another person's fact inside it.
            if found and found[0].state is State.FORGOTTEN and entry and entry.actor == viewer.id:
                return _as_seen(viewer, await unforget(change, entry, everything=with_all_forgotten_then))
            if not found and entry and entry.owner == viewer.id:
                raise _erased(id_)
            if not (visible := self._scope.only_visible(viewer, found)) or visible[0].owner != viewer.id:
                raise not_found(id_)
            if visible[0].state is State.ACTIVE:
                raise Refused(Phrase("#{id} is in use already, so there is nothing to restore.", id=id_))
            if isinstance(visible[0], Reminder):
                raise Refused(
                    Phrase("That reminder is over. To have it again, send /remind snooze {id} tomorrow at 9.", id=id_)
                )
            if isinstance(visible[0], Fact) and visible[0].is_note:
                await _check_note_may_return(change, viewer, visible[0])
            giving_way = await _to_supersede(change, visible[0], instead=instead)
            back = await revive(change, visible[0], actor=viewer.id)
            for newer in giving_way:
                await change.retire(newer, back, actor=viewer.id)
            await reconcile_restored(change, [back.id])
            return _as_seen(viewer, await rows.load_ids(change.db, [id_]), giving_way)

    async def unlearn(self, ids: Sequence[int]) -> Undone:
        """Drop newly kept records, and bring back what they replaced."""
        async with self._scope.write(alone=True) as (change, viewer):
            mine = [r for r in await rows.load_ids(change.db, ids) if r.owner == viewer.id and r.state is State.ACTIVE]
            if not mine:
                raise Refused(
                    Phrase("That has changed since, so there is nothing to undo. /memories shows what I have now.")
                )
            return await _take_back(change, viewer, mine)


def _undoable(change: Change, viewer: Viewer) -> list[ColumnElement[bool]]:
    new = records.alias()
    replaced = select(records.c.id).join(new, new.c.id == records.c.successor)
    replaced = replaced.where(records.c.id == ledger.c.record, records.c.state == State.SUPERSEDED)
    replacement = (ledger.c.reason == Reason.SUPERSEDED) & replaced.where(new.c.state == State.ACTIVE).exists()
    what = ledger.c.reason.in_([Reason.FORGOTTEN, Reason.MERGED]) | replacement
    return [what, ledger.c.actor == viewer.id, ledger.c.at >= change.now - UNDO_PERIOD, NOT_UNDONE]


async def _check_note_may_return(change: Change, viewer: Viewer, note: Fact) -> None:
    """Bringing a note back is writing it again, and must not get round what another member did."""
    await check_may_write(change.db, viewer, await load_room(change.db, note.audience.room or ""))
    later = [note]
    while later := await rows.load(change.db, Fact, records.c.id == later[0].successor):
        if later[0].owner != viewer.id or later[0].pinned_for_room:
            raise Refused(
                Phrase("Someone else has replaced #{id}. To go back to it, write it again in its room.", id=note.id)
            )


async def _to_supersede(change: Change, old: Record, *, instead: bool) -> list[Record]:
    """Return the active records that must be superseded for `old` to be restored."""
    if old.state is not State.SUPERSEDED:
        return []
    if not isinstance(old, Fact):
        same_place = [records.c.owner == old.owner, records.c.room == old.audience.room, rows.IS_ACTIVE]
        named = [records.c.project == old.project, records.c.name == getattr(old, "name", None)]
        return await rows.load(change.db, type(old), *same_place, *named)
    edited = select(sources).where(sources.c.record == old.successor, sources.c.source == old.id)
    edited_back = select(sources).where(sources.c.record == old.id, sources.c.source == old.successor)
    if not (instead or await change.db.scalar(select(edited.exists() | edited_back.exists()))):
        return []
    newest = [old]
    while newest and newest[0].state in (State.SUPERSEDED, State.MERGED):
        newest = await rows.load(change.db, Fact, records.c.id == newest[0].successor)
    return [fact for fact in newest if fact.state is State.ACTIVE]


async def _just_kept(change: Change, viewer: Viewer) -> list[Record]:
    """Return the latest new fact or reminder, unless the person has acted since: a second `/undo` takes no more."""
    acted = await newest_ledger_row(change.db, ledger.c.actor == viewer.id)
    since = max(change.now - IDLE, acted.at) if acted else change.now - IDLE
    mine = [records.c.owner == viewer.id, records.c.stored_at > since, rows.IS_ACTIVE]
    newest = await rows.load(change.db, Record, *mine, rows.is_a(Fact) | rows.is_a(Reminder), newest=1)
    return [record for record in newest if may_hear(viewer, record)]


def _erased(id_: int) -> Refused:
    return Refused(Phrase("#{id} was erased, so it cannot come back.", id=id_))


async def _take_back(change: Change, viewer: Viewer, new: Sequence[Record]) -> Undone:
    """Forget new records, and restore what they replaced or absorbed."""
    restored = [await revive(change, fact, actor=viewer.id) for fact in await absorbed_by(change.db, new)]
    restored += await reinstate_predecessors(change, new, actor=viewer.id)
    await carry_out(change, ForgetPlan(tuple(new)), Reason.UNDONE, actor=viewer.id)
    return _as_seen(viewer, restored, new)


async def _split(change: Change, viewer: Viewer, entry: AnyRow) -> None:
    merged = select(ledger.c.record).where(ledger.c.change == entry.change, ledger.c.type == "entity")
    for entity, was_into in (await change.db.execute(merged.add_columns(ledger.c.along_with))).all():
        await change.db.execute(update(entities).where(entities.c.id == entity).values(merged_into=was_into))
        await change.enter(
            viewer.id, Reason.RESTORED, type="entity", record=entity, actor=viewer.id, along_with=was_into
        )
    await change.start_epoch(viewer.id)


def _as_seen(viewer: Viewer, restored: Sequence[Record], removed: Sequence[Record] = ()) -> Undone:
    active = [record for record in restored if record.state is State.ACTIVE] or restored
    shown = tuple(record for record in active if may_hear(viewer, record))
    return Undone(shown, tuple(r for r in removed if may_hear(viewer, r)), elsewhere=len(active) - len(shown))
