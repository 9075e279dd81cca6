"""The job that gives records their vectors, after they were saved or the embedder was changed."""

from datetime import datetime

from sqlalchemy import ColumnElement, and_, bindparam, exists, or_, select, update

from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import Job
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.types import State, Turn
from remembot_memory.search.vectors import passage
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import people, records

RECORDS_PER_RUN = 128
"""Few enough that one person's backlog does not keep another's new fact waiting."""

_earlier = records.alias()
_PREVIOUS_TURN = (
    select(_earlier.c.id)
    .where(_earlier.c.conversation == records.c.conversation, _earlier.c.id < records.c.id)
    .where(_earlier.c.type == "turn", _earlier.c.state == State.ACTIVE)
    .order_by(_earlier.c.id.desc())
    .limit(1)
    .scalar_subquery()
)


def _unembedded(owner: ColumnElement[int], embedder: ColumnElement[str] | str) -> ColumnElement[bool]:
    # Two ranges, because an index cannot serve "not equal".
    mine = records.c.owner == owner
    stale = or_(and_(mine, records.c.embedder < embedder), and_(mine, records.c.embedder > embedder))
    gone = or_(records.c.state == State.FORGOTTEN, records.c.state == State.MERGED)
    return and_(stale, records.c.type != "instruction", ~gone)


_PENDING = Prepared(
    select(records.c.id, records.c.version, _PREVIOUS_TURN.label("previous"))
    .where(_unembedded(bindparam("owner"), bindparam("embedder")))
    .limit(RECORDS_PER_RUN)
)
# A record that changed meanwhile may have other words now, so it waits for the next run.
_STORE_IF_UNCHANGED = Prepared(
    update(records)
    .where(records.c.id == bindparam("record"), records.c.version == bindparam("read_at"))
    .returning(records.c.id)
)


async def schedule_missing(engine: Engine) -> None:
    """Schedule embedding for everyone who has records with no vector, or with one from another embedder."""
    if (embedder := engine.embedder.inner) is None:
        return
    async with engine.database.single_query() as db:
        behind = list(
            await db.scalars(select(people.c.id).where(exists().where(_unembedded(people.c.id, embedder.name))))
        )
    for person in behind:
        async with engine.change() as change:
            if await change.db.scalar(select(people.c.id).where(people.c.id == person)):  # Unless erased meanwhile.
                await change.schedule(JobKind.EMBED, person)


async def embed(engine: Engine, job: Job) -> datetime | None:
    """Embed one batch of a person's records. Returns when to run again, if more may be left."""
    embedder, owner = engine.embedder.inner, job.owner
    assert embedder is not None and owner is not None
    async with engine.database.read() as db:
        pending = await _PENDING.run(db, owner=owner, embedder=embedder.name)
        ids = [id_ for row in pending for id_ in (row.id, row.previous) if id_]
        loaded = {record.id: record for record in await rows.load_ids(db, ids)}
    if not pending:
        return None
    turns = {id_: record for id_, record in loaded.items() if isinstance(record, Turn)}
    packed = await engine.embedder.to_store([passage(loaded[row.id], turns.get(row.previous)) for row in pending])
    missed = 0
    async with engine.change() as change:
        done = {"embedder": embedder.name, "version": await change.version(owner)}
        for row, vectors in zip(pending, packed, strict=True):
            missed += not await _STORE_IF_UNCHANGED.run(
                change.db, record=row.id, read_at=row.version, vectors=vectors, **done
            )
    return engine.clock() if missed or len(pending) == RECORDS_PER_RUN else None
