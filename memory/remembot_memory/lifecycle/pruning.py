"""Deleting old messages. Settings that would delete more than the last ones wait for the operator to confirm them."""

import logging
from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine import Engine
from remembot_memory.errors import Outdated
from remembot_memory.ledger import Reason
from remembot_memory.lifecycle.derived import pass_on_sources
from remembot_memory.people.person import Person
from remembot_memory.people.retention import PRUNABLE, Retention, going_and_spared
from remembot_memory.policy import Policy
from remembot_memory.records import PersonId
from remembot_memory.standpoint import person_from
from remembot_memory.storage.schema import people, records, retention_rules

log = logging.getLogger(__name__)


async def prune(engine: Engine) -> None:
    await _note_settings(engine)
    async with engine.database.glance() as db:
        due = await _with_old_turns(db, engine.policy, engine.clock())
    for person in due:
        await _prune(engine, person.id)


async def held_back(engine: Engine) -> Counter[PersonId]:
    """How many of each person's messages only the operator's earlier settings still keep."""
    now, held = engine.clock(), Counter[PersonId]()
    async with engine.database.read() as db:
        retention, unheld = await Retention.load(db, engine.policy), Retention(engine.policy)
        for person in await _with_old_turns(db, engine.policy, now) if retention.earlier else []:
            held[person.id] = await unheld.count(db, person.id, person.retention_days, now)
            held[person.id] -= await retention.count(db, person.id, person.retention_days, now)
    return +held


async def stop_holding_back(engine: Engine, shown: Counter[PersonId]) -> None:
    if await held_back(engine) != shown:
        raise Outdated("Nothing was deleted, because the count has changed meanwhile. Run it again.")
    await _drop_earlier_settings(engine)
    await prune(engine)


async def _note_settings(engine: Engine) -> None:
    """A setting can also get shorter by accident, as when a command is run without the service's variables."""
    mine = {name: getattr(engine.policy, name) for name in ("retention_days", "longest_retention_days")}
    async with engine.database.write() as db:
        others = update(retention_rules).where(_differs_from(engine.policy), retention_rules.c.replaced_at.is_(None))
        changed = (await db.execute(others.values(replaced_at=engine.clock()))).rowcount
        adding = engine.database.insert(retention_rules).values(mine)
        await db.execute(adding.on_conflict_do_update(retention_rules.primary_key, set_={"replaced_at": None}))
    if not (held := await held_back(engine)):
        await _drop_earlier_settings(engine)
    elif changed:
        log.warning(
            "The retention in the settings is shorter than it was, which would delete old messages: %s of them. They "
            "stay for as long as before, unless you run `remembot prune`.",
            f"{held.total():,}",
        )


async def _drop_earlier_settings(engine: Engine) -> None:
    async with engine.database.write() as db:
        await db.execute(delete(retention_rules).where(_differs_from(engine.policy)))


def _differs_from(policy: Policy) -> ColumnElement[bool]:
    days, longest = retention_rules.c.retention_days, retention_rules.c.longest_retention_days
    return (days != policy.retention_days) | (longest != policy.longest_retention_days)


async def _with_old_turns(db: AsyncConnection, policy: Policy, now: datetime) -> list[Person]:
    found: list[Person] = []
    for chosen in list(await db.scalars(select(people.c.retention_days).distinct())):
        long_ago = now - timedelta(days=policy.retention(chosen))
        old = exists().where(records.c.owner == people.c.id, PRUNABLE, records.c.stored_at <= long_ago)
        found += map(person_from, await db.execute(select(people).where(people.c.retention_days == chosen, old)))
    return found


async def _prune(engine: Engine, owner: PersonId) -> None:
    async with engine.change() as change:
        db = change.db
        await change.version(owner)
        # Read under the lock, since they may have just chosen to keep more.
        person = person_from((await db.execute(select(people).where(people.c.id == owner))).one())
        retention = await Retention.load(db, engine.policy)
        for old in await retention.too_old(db, owner, person.retention_days, change.now):
            if old.waiting and not person.consent.refused:
                continue
            going, spared = await going_and_spared(db, owner, old.id)
            if spared:
                await change.amend(owner, records.c.id.in_(spared), deliberate=True)
            if going:
                await change.enter(owner, Reason.PRUNED, type="turn", at=old.due_at, room=old.room, amount=len(going))
                await pass_on_sources(change, going)
                await change.delete(owner, going)
