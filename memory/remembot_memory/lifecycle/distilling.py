"""The job that turns a conversation's waiting turns into facts and a summary."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import select, update

from remembot_memory.audience import Viewer
from remembot_memory.change import UNSAVED, Change
from remembot_memory.engine import Engine
from remembot_memory.errors import ModelUnavailable, Refused
from remembot_memory.intake import admit
from remembot_memory.jobs.queue import Job, announcement_kind
from remembot_memory.knowledge.pasted import pastes
from remembot_memory.learning.candidates import read
from remembot_memory.learning.distil import distil
from remembot_memory.learning.statement import Distillation, Statement
from remembot_memory.lifecycle.companions import file_evidence
from remembot_memory.lifecycle.consolidating import consolidate, schedule_consolidation
from remembot_memory.lifecycle.decay import lapse
from remembot_memory.lifecycle.echoes import Echoes, terms_of
from remembot_memory.lifecycle.reconciling import Kept, draft, keep, kept_meanwhile, relate
from remembot_memory.people.person import Consent
from remembot_memory.protocols import LanguageModel
from remembot_memory.records import Evidence, Fact, PersonId, RecordId, Role, State, Summary, Turn
from remembot_memory.standpoint import private_viewer
from remembot_memory.storage import rows
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import conversations, people, records, sources
from remembot_memory.tiers.log import IDLE, TURNS_PER_DISTILLATION, waiting_in
from remembot_memory.transfer.importing.learning import credit, without_the_forgotten

EARLIER_TURNS = 4
PATIENCE_WITH_THE_MODEL = timedelta(days=1)
"""After this long without a model, rules do the work."""
ANNOUNCE_AT_THE_LATEST = timedelta(minutes=5)
TRIES_AT_ONCE = 3
"""How often a run starts over because what it read was changed, before it leaves the job to be retried later."""


@dataclass(frozen=True, slots=True)
class Stretch:
    conversation: AnyRow
    turns: Sequence[Turn]
    fresh: Mapping[RecordId, AnyRow]
    """The waiting turns that this run takes, with their platform ids."""
    waiting: frozenset[RecordId]
    summary: Summary | None

    @property
    def imported(self) -> int | None:
        import_id: int | None = self.conversation.imported
        return import_id

    def may_be_learned(self, consent: Consent) -> bool:
        """Importing a conversation is agreement for that one."""
        return consent is not Consent.OFF if self.imported else not consent.refused


async def distil_conversation(engine: Engine, job: Job) -> datetime | None:
    assert job.owner is not None
    for _ in range(TRIES_AT_ONCE):
        viewer = await private_viewer(engine, job.owner)
        stretch = await _read(engine, viewer, job.subject)
        if stretch is None or not stretch.may_be_learned(viewer.person.consent):
            return None
        idle_at: datetime = stretch.conversation.last_at + IDLE
        urgent = not stretch.waiting.isdisjoint(job.ids or ())
        if not (urgent or stretch.conversation.ended or idle_at <= engine.clock()):
            return idle_at
        found = await _distil(engine, viewer, stretch, engine.model)
        if (learned := await _store(engine, viewer, stretch, found)) is not None:
            await _follow_up(engine, viewer, stretch, learned)
            return engine.clock()  # More turns may be waiting.
    raise Refused("The conversation kept changing while it was read.")


async def learn_by_rules(
    engine: Engine, owner: PersonId, turns: Sequence[Turn], *, worth: Callable[[str], bool]
) -> None:
    """Learn at once from those of these waiting turns that state something worth keeping. No summary is written."""
    viewer = await private_viewer(engine, owner)
    readings = await asyncio.to_thread(list, (read([turn], [turn.id], viewer.person.tzinfo) for turn in turns))
    for turn, reading in zip(turns, readings, strict=True):
        if any(worth(found.statement.text) for found in reading.candidates if found.plain):
            stretch = await _read(engine, viewer, turn.conversation, only=turn.id)
            if stretch and stretch.may_be_learned(viewer.person.consent):
                found = await _distil(engine, viewer, stretch, None)
                await _store(engine, viewer, stretch, replace(found, summary=None))


async def _follow_up(engine: Engine, viewer: Viewer, stretch: Stretch, learned: Sequence[Fact]) -> None:
    if learned and engine.model and not stretch.imported:
        await consolidate(engine, viewer.id, most_calls=1)
    if learned and engine.policy.announces:
        async with engine.change() as change:
            await change.version(viewer.id)
            await _announce(engine, change, stretch, learned, at=change.now)


async def _read(engine: Engine, viewer: Viewer, id_: int, only: RecordId | None = None) -> Stretch | None:
    here = [records.c.conversation == id_, rows.IS_ACTIVE]
    async with engine.database.read() as db:
        columns = select(records.c.id, records.c.message, records.c.link, records.c.stored_at, records.c.deliberate)
        waiting = (await db.execute(columns.where(waiting_in(viewer.id, id_)).order_by(records.c.id))).all()
        if not (waiting := [row for row in waiting if only in (None, row.id)]):
            return None
        fresh = {row.id: row for row in waiting[:TURNS_PER_DISTILLATION]}
        turns = await rows.load(db, Turn, *here, records.c.id < min(fresh), newest=EARLIER_TURNS)
        turns += await rows.load(db, Turn, *here, records.c.id.between(min(fresh), max(fresh)))
        summaries = await rows.load(db, Summary, *here)
        conversation = (await db.execute(select(conversations).where(conversations.c.id == id_))).one()
    return Stretch(
        conversation, turns, fresh, frozenset(row.id for row in waiting), summaries[-1] if summaries else None
    )


async def _distil(engine: Engine, viewer: Viewer, stretch: Stretch, model: LanguageModel | None) -> Distillation:
    so_far = stretch.summary.text if stretch.summary else None
    distilling = partial(distil, stretch.turns, fresh=stretch.fresh, summary=so_far, zone=viewer.person.tzinfo)
    try:
        found = await distilling(model=model)
    except ModelUnavailable:
        if engine.clock() - min(row.stored_at for row in stretch.fresh.values()) < PATIENCE_WITH_THE_MODEL:
            raise
        found = await distilling(model=None)
    return await without_the_forgotten(engine.database, viewer.id, found) if stretch.imported else found


async def _store(engine: Engine, viewer: Viewer, stretch: Stretch, found: Distillation) -> list[Fact] | None:
    """Returns the new facts. If anything that was read has changed meanwhile, stores nothing and returns None."""
    seen = {record.id: record for record in (*stretch.turns, stretch.summary) if record}
    turns = {turn.id: turn for turn in stretch.turns}
    said = [(statement, turns[statement.turn]) for statement in found.statements if statement.turn]
    drafts = [_draft(statement, turn, stretch.fresh[turn.id]) for statement, turn in said]
    async with engine.reconciling(viewer.id):
        async with engine.catalog.open(await private_viewer(engine, viewer.id)) as dossier:
            known = list(dossier.facts.values())
        related = await asyncio.to_thread(
            lambda: [relate(fact, known, statement.quote) for fact, (statement, _) in zip(drafts, said, strict=True)]
        )
        async with engine.change() as change:
            if not await _unchanged(change, viewer, stretch, seen):
                return None
            kept: list[Kept] = []
            missed = await kept_meanwhile(change, viewer, known)
            for fact, (statement, turn), earlier in zip(drafts, said, related, strict=True):
                just_kept = [result.fact for result in kept if result.new]
                proof = _evidence(statement, turn, stretch.fresh[turn.id])
                proof += await file_evidence(change.db, fact, turn, stretch.fresh[turn.id].message)
                alongside = relate(fact, missed + just_kept, statement.quote)
                kept.append(await keep(change, fact, proof, [*earlier, *alongside], known + just_kept))
            await change.db.execute(update(records).where(records.c.id.in_(list(stretch.fresh))).values(waiting=False))
            await _let_be_pruned(change, stretch, [result.fact for result in kept])
            if stretch.imported:
                await credit(change, stretch.imported, stretch.fresh, [each.fact.id for each in kept if each.new])
            if found.summary:
                await _summarise(change, stretch, found.summary, [result.fact.id for result in kept])
            if learned := [result.fact for result in kept if result.new and result.fact.state is State.ACTIVE]:
                await schedule_consolidation(change, viewer.person, known, learned)
                await _announce(engine, change, stretch, learned, at=change.now + ANNOUNCE_AT_THE_LATEST)
            return learned


async def _let_be_pruned(change: Change, stretch: Stretch, facts: Sequence[Fact]) -> None:
    """A turn that the notebook noted need not stay once facts that never lapse have all its words."""
    lasting = [fact for fact in facts if lapse(fact) is None]
    covered = [
        turn.id
        for turn in stretch.turns
        if turn.id in stretch.fresh
        and stretch.fresh[turn.id].deliberate
        and not terms_of(turn.text).difference(*(terms_of(fact.text) for fact in lasting if turn.id in fact.turns))
    ]
    if covered:
        await change.db.execute(update(records).where(records.c.id.in_(covered)).values(deliberate=None))


async def _unchanged(change: Change, viewer: Viewer, stretch: Stretch, seen: Mapping[RecordId, object]) -> bool:
    consent = await change.db.scalar(select(people.c.consent).where(people.c.id == viewer.id).with_for_update())
    if consent is None or not stretch.may_be_learned(Consent(consent)):
        return False
    # A worker that was slow enough to lose its lease finds that another has done the work.
    if await change.db.scalar(select(records.c.id).where(records.c.id.in_(list(stretch.fresh)), ~records.c.waiting)):
        return False
    return {record.id: record for record in await rows.load_ids(change.db, seen)} == seen


def _draft(statement: Statement, turn: Turn, stored: AnyRow) -> Fact:
    # Idle since its words arrived, however long they then waited.
    return replace(
        draft(statement, turn.owner, turn.audience, turn.project, turn.speaker), last_used_at=stored.stored_at
    )


def _evidence(statement: Statement, turn: Turn, stored: AnyRow) -> list[Evidence]:
    return [
        Evidence(type=type_, quote=quote, at=turn.at, turn=turn.id, message=stored.message, link=stored.link)
        for type_, quote in [("message", statement.quote), *pastes(turn.text, statement.kind)]
    ]


async def _summarise(change: Change, stretch: Stretch, text: str, facts: Sequence[RecordId]) -> None:
    last = stretch.turns[-1]
    if stretch.summary:
        summary = await change.reword(stretch.summary, admit(text))
    else:
        summary = await change.add(
            Summary(
                id=UNSAVED,
                owner=last.owner,
                text=admit(text),
                at=last.at,
                audience=last.audience,
                project=last.project,
                conversation=last.conversation,
            )
        )
    await change.derive(summary, {*(turn.id for turn in stretch.turns), *facts, *await _echoed(change, stretch, text)})


async def _echoed(change: Change, stretch: Stretch, summary: str) -> list[RecordId]:
    """What the replies were given and the summary repeats. Only now, before the turns are pruned, can that be told."""
    given = select(sources.c.source).where(sources.c.record.in_([turn.id for turn in stretch.turns]))
    heard = (await change.db.execute(select(records.c.id, records.c.text).where(records.c.id.in_(given)))).all()
    own = [turn.text for turn in stretch.turns if turn.role is Role.PERSON]
    own += [stretch.summary.text] if stretch.summary else []
    return await asyncio.to_thread(
        lambda: [id_ for id_, text in heard if Echoes.listen_for([text]).repeated_in(summary, besides=own)]
    )


async def _announce(engine: Engine, change: Change, stretch: Stretch, learned: Sequence[Fact], *, at: datetime) -> None:
    """First scheduled with the facts, so that a crash cannot lose it, then brought forward once they have settled."""
    if engine.policy.announces and not stretch.imported:
        kind = announcement_kind(stretch.conversation.account.partition(":")[0])
        ids = [stretch.conversation.id, *(fact.id for fact in learned)]
        await change.schedule(kind, learned[0].owner, subject=learned[0].id, at=at, ids=ids)
