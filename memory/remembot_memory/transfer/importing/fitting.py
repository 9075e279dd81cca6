"""Fitting what has arrived in among what was here: facts by their dates, and settings where none was chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.learning.statement import Relation
from remembot_memory.ledger import Reason
from remembot_memory.lifecycle.reconciling import Verdict, settle
from remembot_memory.people.person import Person
from remembot_memory.people.retention import PRUNABLE
from remembot_memory.policy import Policy
from remembot_memory.records import Fact, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import imports, people, records
from remembot_memory.transfer.format import Settings
from remembot_memory.transfer.importing.clashes import Comparison, Outcome
from remembot_memory.transfer.importing.run import Run


async def act_on(run: Run, facts: Sequence[Fact], verdicts: Sequence[Verdict], comparison: Comparison) -> None:
    """The later of two that disagree holds, and an undated entry is never taken for the later."""
    for fact, other, relation in verdicts:
        outcome = comparison.clash(fact, other).outcome if relation is Relation.CONTRADICTS else None
        if outcome is Outcome.UNDATED:
            await _keep_as_history(run, fact, other)
        elif outcome is not Outcome.BOTH_STAY:
            await settle(run.change, fact, [(other, relation)], actor=None)
    await run.change.db.execute(update(records).where(records.c.id.in_([f.id for f in facts])).values(waiting=False))


async def _keep_as_history(run: Run, entry: Fact, current: Fact) -> None:
    """Unlike `supersede`, this leaves the current fact exactly as it was."""
    pair = {
        fact.id: fact
        for fact in await rows.load(run.change.db, Fact, records.c.id.in_([entry.id, current.id]), rows.IS_ACTIVE)
    }
    if len(pair) == 2:
        past = replace(pair[entry.id], successor=current.id, valid_until=entry.at)
        await run.change.move(past, State.SUPERSEDED, Reason.SUPERSEDED, actor=None, other=current.id)


async def settings_to_adopt(db: AsyncConnection, offered: Settings, person: Person, policy: Policy) -> dict[str, Any]:
    """Those that the person has not chosen. Consent is never among them."""
    wanted: dict[str, Any] = {"zone": offered.time_zone, "mode": offered.mode, "retention_days": offered.retention_days}
    wanted = {name: value for name, value in wanted.items() if value is not None and getattr(person, name) is None}
    if person.notices and not offered.notices:
        wanted["notices"] = False
    shorter = policy.retention(offered.retention_days) < policy.retention(person.retention_days)
    if shorter and await db.scalar(select(records.c.id).where(records.c.owner == person.id, PRUNABLE).limit(1)):
        wanted.pop("retention_days", None)  # It would prune messages that the file knows nothing of.
    return wanted


async def adopt(run: Run, wanted: Mapping[str, Any], person: Person) -> None:
    await run.change.db.execute(update(people).where(people.c.id == run.owner), wanted)
    changed = {name: [getattr(person, name), value] for name, value in wanted.items()}
    await run.change.db.execute(update(imports).where(imports.c.id == run.id).values(settings=changed))
