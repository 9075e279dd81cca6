"""Erasure: the rows go at once, and a job then clears what they leave in the database's files."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, select

from remembot_memory.change import Change
from remembot_memory.engine import Engine
from remembot_memory.jobs.queue import Job, JobKind
from remembot_memory.learning.claims import claim_of
from remembot_memory.ledger import Reason
from remembot_memory.lifecycle.derived import derived_from
from remembot_memory.lifecycle.echoes import Echoes
from remembot_memory.people.spending import carry_spending
from remembot_memory.records import PersonId, Record, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.ownership import owned_by, personal_tables
from remembot_memory.storage.schema import metadata, records, sources
from remembot_memory.transfer.marks import mark_forgotten

LARGE_DATABASE_BYTES = 256 * 2**20
LARGE_DATABASE_WAIT = timedelta(hours=1)


async def erase(change: Change, going: Sequence[Record], *, actor: PersonId | None, at: datetime | None = None) -> None:
    by_owner: dict[PersonId, list[Record]] = defaultdict(list)
    for record in going:
        by_owner[record.owner].append(record)
    for owner, theirs in by_owner.items():
        leader = min(theirs, key=_is_talk)
        common = {"actor": actor, "at": at or change.now}
        along = [(r, common | {"along_with": leader.id if _is_talk(r) and r is not leader else None}) for r in theirs]
        await change.note_all(along, Reason.ERASED)
        await mark_forgotten(change.db, owner, theirs)
        await change.delete(owner, [record.id for record in theirs])
    await change.schedule(JobKind.SCRUB, None)
    claim_of.cache_clear()  # It holds whole sentences.


async def erase_person(change: Change, person: PersonId, *, actor: PersonId | None) -> None:
    """Everything of theirs, and the replies to others that were written with it. One ledger entry remains."""
    await change.version(person)
    await carry_spending(change, person)
    theirs = records.alias()
    passed_on = select(sources.c.source).join(theirs, theirs.c.id == sources.c.record).where(theirs.c.owner != person)
    heard = await rows.load(change.db, Record, records.c.owner == person, records.c.id.in_(passed_on))
    made = await derived_from(change.db, heard, Echoes.listen_for(record.text for record in heard))
    await erase(change, [record for record in (*made.replies, *made.skills) if record.owner != person], actor=actor)
    for table, declared in reversed(list(personal_tables(metadata))):
        await change.db.execute(delete(table).where(owned_by(table, declared, person)))
    await change.enter(person, Reason.ERASED, type="person", actor=actor)


class Scrubber:
    """Rewriting a large file holds up every write, so there erasures are gathered and cleared hourly."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._last: datetime | None = None

    async def __call__(self, job: Job) -> datetime | None:
        database, now = self._engine.database, self._engine.clock()
        last = self._last
        if last and last <= now < last + LARGE_DATABASE_WAIT and await database.size() > LARGE_DATABASE_BYTES:
            return last + LARGE_DATABASE_WAIT
        await database.scrub()
        self._last = now
        return None


def _is_talk(record: Record) -> bool:
    return isinstance(record, Turn | Summary)
