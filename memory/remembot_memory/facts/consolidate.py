"""Consolidation (`/sleep`): merging duplicates and resolving contradictions that were missed when facts were saved."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from sqlalchemy import ColumnElement, func, select, update

from remembot_memory.engine.change import Change
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import Job
from remembot_memory.engine.recall import find
from remembot_memory.engine.scope import private_viewer
from remembot_memory.engine.teams import load_room, team_notes
from remembot_memory.facts.reconcile import Verdict, as_statement, comparable, relate_all, separated_by_owner, settle
from remembot_memory.learning.compare import compare, judge
from remembot_memory.learning.english.team import speaks_of_themselves
from remembot_memory.learning.statement import Relation
from remembot_memory.records.audience import NOBODY, Consent, Person, Viewer
from remembot_memory.records.errors import BadModelOutput, ModelUnavailable
from remembot_memory.records.heat import is_core
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.queries import Search
from remembot_memory.records.types import Fact, PersonId, RecordId, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import ledger, records

NIGHT = time(3)
LARGEST_CORE_PROFILE = 5_000
CANDIDATES_PER_FACT = 3
FACTS_PER_CALL = 4
# Kept small, because everyone else's writes wait for each write.
VERDICTS_PER_WRITE = 10
SETTLED_PER_WRITE = 1_000


@dataclass(frozen=True, slots=True)
class Consolidation:
    merged: int = 0
    superseded: int = 0
    rereading: int = 0
    """How many stored messages the model will now read."""


async def schedule_consolidation(change: Change, person: Person, known: Iterable[Fact], new: Iterable[Fact]) -> None:
    """Schedule consolidation for tonight, or for now if the new facts take the core profile over its size limit."""
    before = _core_size(known)
    outgrown = before <= LARGEST_CORE_PROFILE < before + _core_size(new)
    await change.schedule(JobKind.CONSOLIDATE, person.id, at=None if outgrown else _next_night(change.now, person))


def _core_size(facts: Iterable[Fact]) -> int:
    return sum(len(fact.text) for fact in facts if fact.state is State.ACTIVE and is_core(fact))


def _next_night(now: datetime, person: Person) -> datetime:
    tonight = datetime.combine(now.astimezone(person.tzinfo), NIGHT, person.tzinfo)
    return tonight if tonight > now else tonight + timedelta(days=1)


async def consolidate_tonight(engine: Engine, job: Job) -> datetime | None:
    """Run the nightly job. If the model was down and facts are still waiting, run again the next night."""
    assert job.owner is not None
    await consolidate(engine, job.owner)
    person = (await private_viewer(engine, job.owner)).person
    async with engine.database.single_query() as db:
        left = await db.scalar(select(records.c.id).where(_waiting(job.owner)).limit(1))
    return _next_night(engine.clock(), person) if left and person.consent is not Consent.OFF else None


def _waiting(owner: PersonId) -> ColumnElement[bool]:
    return (records.c.owner == owner) & records.c.waiting & rows.is_a(Fact) & rows.IS_ACTIVE


async def consolidate(engine: Engine, owner: PersonId) -> Consolidation:
    """Compare each waiting fact with its owner's other facts: by rules, then by the model if there is one."""
    viewer = await private_viewer(engine, owner)
    if viewer.id == NOBODY or viewer.person.consent is Consent.OFF:
        return Consolidation()
    async with engine.database.read() as db:
        newest_first = select(records.c.id).where(_waiting(owner)).order_by(records.c.id.desc())
        ids = list(await db.scalars(newest_first))
        apart = await separated_by_owner(db, owner)
    async with engine.index_cache.open(viewer := await private_viewer(engine, owner)) as person_index:
        known = list(person_index.facts.values())
        waiting = [person_index.facts[id_] for id_ in reversed(ids) if id_ in person_index.facts]
    verdicts = await asyncio.to_thread(relate_all, waiting, known)
    judged, settled = await _by_model(engine, viewer, waiting, apart)
    done: Counter[str] = Counter()
    for step in rows.batches(verdicts + judged, VERDICTS_PER_WRITE):
        done.update(await _act_on(engine, owner, step))
    for batch in rows.batches(settled, SETTLED_PER_WRITE):
        async with engine.change() as change:
            await change.version(owner)
            await change.db.execute(update(records).where(records.c.id.in_(batch)).values(waiting=False))
    return Consolidation(**done)


async def _act_on(engine: Engine, owner: PersonId, verdicts: Sequence[Verdict]) -> dict[str, int]:
    """Apply the verdicts, and count the facts that were merged or superseded."""
    across_authors = any(other.owner != owner for _, other, _ in verdicts)
    async with engine.reconciling(owner), engine.change(alone=across_authors) as change:
        await change.version(owner)
        apart = await separated_by_owner(
            change.db, owner
        )  # The person may have undone something while the model thought.
        for fact, other, relation in verdicts:
            if not apart(fact, other):
                await settle(change, fact, [(other, relation)], actor=None)
        done = select(ledger.c.reason, func.count()).where(ledger.c.change == change.id).group_by(ledger.c.reason)
        return dict((await change.db.execute(done)).all())


async def _by_model(
    engine: Engine, viewer: Viewer, waiting: Sequence[Fact], apart: Callable[[Fact, Fact], bool]
) -> tuple[list[Verdict], list[RecordId]]:
    """Return the model's verdicts, and the ids of the facts that are now fully checked."""
    if engine.model is None:
        return [], [fact.id for fact in waiting]
    verdicts: list[Verdict] = []
    settled: list[RecordId] = []
    seen: set[frozenset[RecordId]] = set()
    for group in rows.batches(waiting[::-1], FACTS_PER_CALL):
        pairs = [(fact, other) for fact in group for other in await _candidates(engine, viewer, fact, seen)]
        pairs += [
            (fact, other) for fact in group if fact.is_note for other in await _colleagues_notes(engine, viewer, fact)
        ]
        if pairs := [pair for pair in pairs if not apart(*pair)]:
            try:
                asked = [(as_statement(fact), other) for fact, other in pairs]
                relations = await judge(asked, person=viewer.id, model=engine.model)
            except ModelUnavailable:
                break
            except BadModelOutput:  # That is no verdict, so these facts wait for the next night.
                continue
            verdicts += [(*pair, how) for pair, how in zip(pairs, relations, strict=True) if how != Relation.DISTINCT]
        settled += [fact.id for fact in group]
    return verdicts, settled


async def _candidates(engine: Engine, viewer: Viewer, fact: Fact, seen: set[frozenset[RecordId]]) -> list[Fact]:
    """Return similar facts that the rules cannot judge. Similarity cannot decide, since opposites look alike."""
    inside = Viewer(person=viewer.person, project=fact.project, version=viewer.version, epoch=viewer.epoch)
    # It finds itself too. Skipping it would give each search its own filter, which the index would have to rebuild.
    found = await find(engine, inside, Search(text=fact.text, k=CANDIDATES_PER_FACT + 1, types=(Fact,)))
    candidates = []
    for other in (hit.record for hit in found.hits if hit.relevant):
        pair = frozenset((fact.id, other.id))
        if isinstance(other, Fact) and pair not in seen and comparable(fact, other):
            seen.add(pair)
            if compare(as_statement(fact), other) is None:
                candidates.append(other)
    return candidates


async def _colleagues_notes(engine: Engine, viewer: Viewer, note: Fact) -> list[Fact]:
    """Return other members' similar notes in a team's room, for a note that no model compared as it was learned."""
    if not note.deliberate or speaks_of_themselves(note.text):
        return []
    async with engine.database.read() as db:
        room = await load_room(db, note.audience.room or "")
        theirs = {each.id: each for each in await team_notes(db, room) if each.owner != viewer.id}
    search = Search(text=note.text, k=2 * CANDIDATES_PER_FACT, types=(Fact,))
    hits = (await find(engine, replace(viewer, room=room), search)).hits if theirs else []
    return [theirs[hit.id] for hit in hits if hit.relevant and hit.id in theirs and not speaks_of_themselves(hit.text)]
