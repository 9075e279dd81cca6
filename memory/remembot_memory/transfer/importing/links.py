"""Restoring the links between an export's items. Links are set only on records that this import created."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import insert, select, update

from remembot_memory.facts.reconcile import supersede
from remembot_memory.records.trace import Trace, TraceItem
from remembot_memory.records.types import Fact, PersonId, Record, RecordId, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import entities, evidence, ledger, records, sources, traces
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing.clashes import is_replaced_by
from remembot_memory.transfer.importing.progress import ENTITY, RECORD, ImportWrite

SOMEONE_ELSE = PersonId(-1)
"""The actor of an imported ledger entry that was not its owner's doing."""


async def add_merges(run: ImportWrite, merges: Sequence[file.Merge]) -> None:
    ours = await run.find(ENTITY, (merge.entity for merge in merges), only_made=True)
    into = await run.find_or_reserve(ENTITY, (merge.into for merge in merges if merge.entity in ours))
    for merge in merges:
        if merge.entity in ours and ours[merge.entity] != into[merge.into]:
            merging = update(entities).where(entities.c.id == ours[merge.entity])
            await run.change.db.execute(merging.values(merged_into=into[merge.into]))
    await run.change.start_epoch(run.owner)


async def add_links(run: ImportWrite, batch: Sequence[file.Links]) -> None:
    made = await run.find(RECORD, (links.id for links in batch), only_made=True)
    ids = await run.find_or_reserve(RECORD, (ref for links in batch if links.id in made for ref in _named(links)))
    ids |= await run.find(RECORD, (ref for links in batch for ref in (links.id, links.replaced_by)))
    loaded = {record.id: record for record in await rows.load_ids(run.change.db, ids.values())}
    # Something that was forgotten since it was imported stays as it is.
    alive = {ref: loaded[RecordId(id_)] for ref, id_ in ids.items() if id_ in loaded}
    alive = {ref: record for ref, record in alive.items() if record.state is not State.FORGOTTEN}
    ours = [(links, alive[links.id]) for links in batch if links.id in made and links.id in alive]
    await _add_successors(run, [links for links in batch if links.replaced_by in alive], alive, made)
    for links, record in ours:
        if isinstance(record, Fact):
            await _link_fact(run, links, record, ids, alive)
    await _add_provenance(run, ours, ids, alive)


async def add_entries(run: ImportWrite, entries: Sequence[file.Entry]) -> None:
    ids = {}
    for what in (RECORD, ENTITY):
        refs = [ref for e in entries if _about(e) == what for ref in (e.about, e.other, e.along_with)]
        ids[what] = await run.find_or_reserve(what, refs)
    await run.insert(ledger, [_entry_row(run, entry, ids[_about(entry)]) for entry in entries])


def _about(entry: file.Entry) -> str:
    return ENTITY if entry.type == ENTITY else RECORD


def _entry_row(run: ImportWrite, entry: file.Entry, ids: Mapping[Any, int]) -> dict[str, Any]:
    return {
        **{name: getattr(entry, name) for name in ("reason", "type", "room", "was", "amount")},
        **{"owner": run.owner, "imported": run.id, "at": min(entry.at, run.change.now)},
        **{"record": ids.get(entry.about), "other": ids.get(entry.other), "along_with": ids.get(entry.along_with)},
        "actor": {"you": run.owner, "someone else": SOMEONE_ELSE, None: None}[entry.by],
        # Entries of one change are undone together, so a file must not be able to name a real one.
        "change": run.fingerprinter.mark("change", run.id, entry.group).hex(),
    }


def _named(links: file.Links) -> Iterator[int | None]:
    yield from (links.same_as, links.overrides, *links.made_from)
    yield from (ref for quoted in links.quotes for ref in (quoted.message, quoted.moved_from))
    yield from (given.id for given in (links.answer.given if links.answer else ()))


async def _add_successors(
    run: ImportWrite, batch: Sequence[file.Links], alive: Mapping[Any, Record], made: Mapping[int, int]
) -> None:
    if not batch:
        return
    linked = select(records.c.id, records.c.successor).where(records.c.successor.is_not(None))
    successors = dict((await run.change.db.execute(linked.where(records.c.owner == run.owner))).all())
    arrived = await run.find(RECORD, (links.replaced_by for links in batch), only_made=True)
    for links in batch:
        old, new = alive.get(links.id), alive[links.replaced_by]
        if (
            old is None
            or old.type != new.type
            or old.id in successors
            or old.id in _successor_chain(new.id, successors)
        ):
            continue
        if links.id in made and old.state in (State.SUPERSEDED, State.MERGED):
            await run.change.amend(run.owner, records.c.id == old.id, successor=new.id)
        elif (
            links.replaced_by in arrived
            and isinstance(old, Fact)
            and isinstance(new, Fact)
            and is_replaced_by(old, new)
        ):
            await supersede(run.change, old, new, actor=None)
        else:
            continue
        successors[old.id] = new.id


def _successor_chain(id_: int, successors: Mapping[int, int]) -> Iterator[int]:
    """Yield a record's id and those of its successors. Each new link is checked against them, to prevent a cycle."""
    yield id_
    while id_ in successors:
        yield (id_ := successors[id_])


async def _link_fact(
    run: ImportWrite, links: file.Links, fact: Fact, ids: Mapping[Any, int], alive: Mapping[Any, Record]
) -> None:
    db, overridden = run.change.db, alive.get(links.overrides)
    shadows = overridden.id if isinstance(overridden, Fact) and fact.project and not overridden.project else None
    if shadows or links.same_as is not None:
        await run.change.amend(run.owner, records.c.id == fact.id, shadows=shadows, same_as=ids.get(links.same_as))
    if links.quotes:
        brought = select(evidence.c.id).where(evidence.c.fact == fact.id, evidence.c.imported == run.id)
        pieces = dict(enumerate(await db.scalars(brought.order_by(evidence.c.id))))
        for quoted in links.quotes:
            turn = alive.get(quoted.message)
            origin = {"turn": turn.id if isinstance(turn, Turn) else None, "moved_from": ids.get(quoted.moved_from)}
            await db.execute(update(evidence).where(evidence.c.id == pieces.get(quoted.evidence, 0)), origin)
        await run.change.amend(run.owner, records.c.id == fact.id)


async def _add_provenance(
    run: ImportWrite, ours: Sequence[tuple[file.Links, Record]], ids: Mapping[int, int], alive: Mapping[int, Record]
) -> None:
    db, subjects = run.change.db, [record.id for _, record in ours]
    made_from = {(record.id, alive[ref].id) for links, record in ours for ref in links.made_from if ref in alive}
    made_from -= {
        (row.record, row.source) for row in await db.execute(select(sources).where(sources.c.record.in_(subjects)))
    }
    if made_from:
        await db.execute(insert(sources), [{"record": record, "source": source} for record, source in made_from])
    traced = set(await db.scalars(select(traces.c.turn).where(traces.c.turn.in_(subjects))))
    answers = {turn.id: links.answer for links, turn in ours if links.answer and isinstance(turn, Turn)}
    if new := [{"turn": id_, "detail": _trace(answer, ids)} for id_, answer in answers.items() if id_ not in traced]:
        await db.execute(insert(traces), new)


def _trace(answer: file.Answer, ids: Mapping[int, int]) -> dict[str, Any]:
    items = tuple(TraceItem(RecordId(ids[given.id]), given.use, given.parts) for given in answer.given)
    return Trace(items=items, **answer.model_dump(exclude={"given"})).to_json()
