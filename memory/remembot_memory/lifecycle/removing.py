"""Taking records out of use, inside one write: their states, the ledger, and the copies of their words."""

import asyncio
from collections.abc import Collection

from sqlalchemy import bindparam, delete, select, update

from remembot_memory.change import Change
from remembot_memory.jobs.queue import JobKind
from remembot_memory.ledger import Reason
from remembot_memory.lifecycle.companions import drop_file_evidence, drop_from_inbox
from remembot_memory.lifecycle.fallout import Fallout
from remembot_memory.lifecycle.summaries import split_off
from remembot_memory.records import PersonId, Record, RecordId, State
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import evidence, records


async def carry_out(change: Change, going: Fallout, reason: Reason, *, actor: PersonId | None) -> list[Record]:
    """Returns what it marked as forgotten, with the sentences that it cut as records of their own."""
    cut_from = {(await split_off(change, cut)).id: cut.summary.id for cut in going.cuts}
    chosen = {record.id for record in going.chosen}
    # As stored, not as they stand by the clock, so that an undo puts back exactly what was there.
    leaving = await rows.load_ids(change.db, [*(record.id for record in going.records), *cut_from])
    leaving.sort(key=lambda record: (record.id not in chosen, record.id not in cut_from))
    leaders: dict[PersonId, RecordId] = {}
    entries = []
    for record in leaving:
        leader = leaders.setdefault(record.owner, record.id)
        along_with = None if record.id in chosen or record.id == leader else leader
        summary = cut_from.get(record.id)
        entries.append((record, {"along_with": along_with, "other": None if summary == record.id else summary}))
    await change.forget(entries, reason, actor=actor)
    ids = [record.id for record in leaving]
    await drop_file_evidence(change.db, ids)
    await drop_from_inbox(change.db, ids)
    await _take_back_evidence(change, [record for record in leaving if record.state is State.MERGED], ids)
    await _trim_evidence(change, going, ids, actor)
    return leaving


async def _take_back_evidence(change: Change, merged: Collection[Record], ids: Collection[RecordId]) -> None:
    """A duplicate that goes alone takes its quotes from the fact that absorbed it."""
    for fact in merged:
        lent = [evidence.c.moved_from == fact.id, ~one_of(evidence.c.fact, ids)]
        absorbing = select(records.c.successor).where(records.c.id == fact.id).scalar_subquery()
        moved = update(evidence).where(evidence.c.fact == absorbing, *lent).values(fact=fact.id, moved_from=None)
        if (await change.db.execute(moved)).rowcount:
            await change.amend(fact.owner, records.c.id.in_([await change.db.scalar(select(absorbing))]))


async def _trim_evidence(change: Change, going: Fallout, ids: Collection[RecordId], actor: PersonId | None) -> None:
    """A fact that outlives another from the same message keeps a quote only of itself."""
    # The turn may have been pruned, so a message is also known by its owner and its time.
    its = evidence.alias()
    said_at = select(its.c.at).where(one_of(its.c.fact, ids), its.c.type == "message")
    same_message = one_of(evidence.c.turn, ids) | (evidence.c.turn.is_(None) & evidence.c.at.in_(said_at))
    chosen = set(going.selection.quotes)
    quoted = select(evidence.c.id, evidence.c.type, evidence.c.quote, records.c.text)
    quoted = quoted.join(records, records.c.id == evidence.c.fact).where(evidence.c.quote != records.c.text)
    siblings = same_message & records.c.owner.in_({record.owner for record in going.chosen})
    pieces = await rows.fetch(change.db, quoted.where(siblings, ~one_of(records.c.id, ids)))
    pieces = await asyncio.to_thread(list, (p for p in pieces if going.echoes.adds_to(p.quote, p.text)))
    pieces += await rows.fetch(change.db, quoted.where(one_of(evidence.c.id, chosen), ~one_of(records.c.id, ids)))
    if own := [{"piece": p.id, "quote": p.text} for p in pieces if p.type in ("message", "command")]:
        await change.db.execute(update(evidence).where(evidence.c.id == bindparam("piece")), own)
    pasted = [piece.id for piece in pieces if piece.type not in ("message", "command")]
    await change.db.execute(delete(evidence).where(one_of(evidence.c.id, pasted)))
    if chosen and actor:  # A quote cannot be forgotten and brought back as a record can.
        await change.enter(actor, Reason.ERASED, type="quote", amount=len(chosen), actor=actor)
        await change.schedule(JobKind.SCRUB, None)
