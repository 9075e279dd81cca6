"""What differs when the conversation being distilled came from a file."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import filterfalse

from sqlalchemy import update

from remembot_memory.change import Change
from remembot_memory.learning.compare import compare
from remembot_memory.learning.statement import Distillation, Relation, Statement
from remembot_memory.records import Fact, PersonId, RecordId
from remembot_memory.storage import Database, rows
from remembot_memory.storage.schema import evidence, ledger, records
from remembot_memory.transfer.marks import forgotten_marks, marker


async def without_the_forgotten(database: Database, owner: PersonId, found: Distillation) -> Distillation:
    async with database.read() as db:
        forgotten = await forgotten_marks(db, by := await marker(db), owner)
        not_yet_erased = await rows.load(db, Fact, records.c.owner == owner, records.c.erase_at.is_not(None))

    def is_forgotten(statement: Statement) -> bool:
        hashed = not forgotten.isdisjoint(by.statement(statement.text) | by.statement(statement.quote))
        return hashed or any(compare(statement, fact) is Relation.SAME for fact in not_yet_erased)

    kept = await asyncio.to_thread(lambda: tuple(filterfalse(is_forgotten, found.statements)))
    # The summary would say it too.
    return found if len(kept) == len(found.statements) else replace(found, statements=kept, summary=None)


async def credit(change: Change, import_id: int, turns: Collection[RecordId], learned: Sequence[RecordId]) -> None:
    """What was learned goes when the import is undone, and a bare undo does not pick at it fact by fact."""
    quoting = update(evidence).where(evidence.c.turn.in_(turns), evidence.c.imported.is_(None))
    await change.db.execute(quoting.values(imported=import_id))
    await change.db.execute(update(records).where(records.c.id.in_(learned)).values(imported=import_id))
    await change.db.execute(update(ledger).where(ledger.c.change == change.id).values(actor=None))
