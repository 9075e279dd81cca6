"""The job that turns a conversation's waiting turns into facts and a summary."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import filterfalse

from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.conversations.log import TURNS_PER_DISTILLATION, waiting_in
from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.fingerprints import fingerprinter, forgotten_fingerprints
from remembot_memory.engine.job_queue import Job, announcement_kind
from remembot_memory.engine.scope import private_viewer
from remembot_memory.facts.consolidate import consolidate, schedule_consolidation
from remembot_memory.facts.reconcile import SaveResult, draft, keep, relate, saved_meanwhile
from remembot_memory.learning.compare import compare
from remembot_memory.learning.english.candidates import read
from remembot_memory.learning.extract import distil
from remembot_memory.learning.statement import Distillation, Relation, Statement
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.decay import lapse
from remembot_memory.records.errors import ModelUnavailable, Refused
from remembot_memory.records.protocols import LanguageModel
from remembot_memory.records.types import IDLE, Evidence, Fact, PersonId, RecordId, Role, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.database import Database
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import conversations, evidence, ledger, people, records, sources
from remembot_memory.text.attachments import abridge, attachment_ids, is_file
from remembot_memory.text.authorship import BACKED_BY_PASTES, MOST_PASTES, pastes
from remembot_memory.text.intake import admit
from remembot_memory.text.overlap import TermOverlap, terms_of

EVIDENCE_TOKENS = 200
EARLIER_TURNS = 4
PATIENCE_WITH_THE_MODEL = timedelta(days=1)
"""After this long without a model, rules do the work."""
ANNOUNCE_AT_THE_LATEST = timedelta(minutes=5)
TRIES_AT_ONCE = 3
"""How often a run starts over because what it read was changed, before it leaves the job to be retried later."""


@dataclass(frozen=True, slots=True)
class TurnBatch:
    """The turns of one conversation that one run learns from, with a few earlier turns as context."""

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
        """Whether consent allows learning. Importing a conversation counts as consent, unless memory is off."""
        return consent is not Consent.OFF if self.imported else not consent.refused


async def distil_conversation(engine: Engine, job: Job) -> datetime | None:
    """Learn from one batch of a conversation's waiting turns. Returns when to run again, if at all."""
    assert job.owner is not None
    for _ in range(TRIES_AT_ONCE):
        viewer = await private_viewer(engine, job.owner)
        batch = await _read(engine, viewer, job.subject)
        if batch is None or not batch.may_be_learned(viewer.person.consent):
            return None
        idle_at: datetime = batch.conversation.last_at + IDLE
        urgent = not batch.waiting.isdisjoint(job.ids or ())
        if not (urgent or batch.conversation.ended or idle_at <= engine.clock()):
            return idle_at
        found = await _distil(engine, viewer, batch, engine.model)
        if (learned := await _store(engine, viewer, batch, found)) is not None:
            await _follow_up(engine, viewer, batch, learned)
            return engine.clock()  # More turns may be waiting.
    raise Refused("The conversation kept changing while it was read.")


async def learn_by_rules(
    engine: Engine, owner: PersonId, turns: Sequence[Turn], *, worth: Callable[[str], bool]
) -> None:
    """Learn now, without a model or a summary, from the waiting turns that have a statement accepted by `worth`."""
    viewer = await private_viewer(engine, owner)
    readings = await asyncio.to_thread(list, (read([turn], [turn.id], viewer.person.tzinfo) for turn in turns))
    for turn, reading in zip(turns, readings, strict=True):
        if any(worth(found.statement.text) for found in reading.candidates if found.plain):
            batch = await _read(engine, viewer, turn.conversation, only=turn.id)
            if batch and batch.may_be_learned(viewer.person.consent):
                found = await _distil(engine, viewer, batch, None)
                await _store(engine, viewer, batch, replace(found, summary=None))


async def _follow_up(engine: Engine, viewer: Viewer, batch: TurnBatch, learned: Sequence[Fact]) -> None:
    if learned and engine.model and not batch.imported:
        await consolidate(engine, viewer.id, most_calls=1)
    if learned and engine.policy.announces:
        async with engine.change() as change:
            await change.version(viewer.id)
            await _announce(engine, change, batch, learned, at=change.now)


async def _read(engine: Engine, viewer: Viewer, id_: int, only: RecordId | None = None) -> TurnBatch | None:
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
    return TurnBatch(
        conversation, turns, fresh, frozenset(row.id for row in waiting), summaries[-1] if summaries else None
    )


async def _distil(engine: Engine, viewer: Viewer, batch: TurnBatch, model: LanguageModel | None) -> Distillation:
    so_far = batch.summary.text if batch.summary else None
    distilling = partial(distil, batch.turns, fresh=batch.fresh, summary=so_far, zone=viewer.person.tzinfo)
    try:
        found = await distilling(model=model)
    except ModelUnavailable:
        if engine.clock() - min(row.stored_at for row in batch.fresh.values()) < PATIENCE_WITH_THE_MODEL:
            raise
        found = await distilling(model=None)
    return await without_the_forgotten(engine.database, viewer.id, found) if batch.imported else found


async def _store(engine: Engine, viewer: Viewer, batch: TurnBatch, found: Distillation) -> list[Fact] | None:
    """Store what was learned, and return the new facts. Returns None, storing nothing, if the input has changed."""
    seen = {record.id: record for record in (*batch.turns, batch.summary) if record}
    turns = {turn.id: turn for turn in batch.turns}
    said = [(statement, turns[statement.turn]) for statement in found.statements if statement.turn]
    drafts = [_draft(statement, turn, batch.fresh[turn.id]) for statement, turn in said]
    async with engine.reconciling(viewer.id):
        async with engine.index_cache.open(await private_viewer(engine, viewer.id)) as person_index:
            known = list(person_index.facts.values())
        related = await asyncio.to_thread(
            lambda: [relate(fact, known, statement.quote) for fact, (statement, _) in zip(drafts, said, strict=True)]
        )
        async with engine.change() as change:
            if not await _unchanged(change, viewer, batch, seen):
                return None
            kept: list[SaveResult] = []
            missed = await saved_meanwhile(change, viewer, known)
            for fact, (statement, turn), earlier in zip(drafts, said, related, strict=True):
                just_kept = [result.fact for result in kept if result.new]
                proof = _evidence(statement, turn, batch.fresh[turn.id])
                proof += await file_evidence(change.db, fact, turn, batch.fresh[turn.id].message)
                alongside = relate(fact, missed + just_kept, statement.quote)
                kept.append(await keep(change, fact, proof, [*earlier, *alongside], known + just_kept))
            await change.db.execute(update(records).where(records.c.id.in_(list(batch.fresh))).values(waiting=False))
            await _let_be_pruned(change, batch, [result.fact for result in kept])
            if batch.imported:
                await attribute_to_import(
                    change, batch.imported, batch.fresh, [each.fact.id for each in kept if each.new]
                )
            if found.summary:
                await _summarise(change, batch, found.summary, [result.fact.id for result in kept])
            if learned := [result.fact for result in kept if result.new and result.fact.state is State.ACTIVE]:
                await schedule_consolidation(change, viewer.person, known, learned)
                await _announce(engine, change, batch, learned, at=change.now + ANNOUNCE_AT_THE_LATEST)
            return learned


async def without_the_forgotten(database: Database, owner: PersonId, found: Distillation) -> Distillation:
    """Drop the statements that the owner has forgotten, so that an import does not bring them back."""
    async with database.read() as db:
        forgotten = await forgotten_fingerprints(db, by := await fingerprinter(db), owner)
        not_yet_erased = await rows.load(db, Fact, records.c.owner == owner, records.c.erase_at.is_not(None))

    def is_forgotten(statement: Statement) -> bool:
        hashed = not forgotten.isdisjoint(by.statement(statement.text) | by.statement(statement.quote))
        return hashed or any(compare(statement, fact) is Relation.SAME for fact in not_yet_erased)

    kept = await asyncio.to_thread(lambda: tuple(filterfalse(is_forgotten, found.statements)))
    # The summary would say it too.
    return found if len(kept) == len(found.statements) else replace(found, statements=kept, summary=None)


async def attribute_to_import(
    change: Change, import_id: int, turns: Collection[RecordId], learned: Sequence[RecordId]
) -> None:
    """Mark learned facts as part of an import, so that they are undone with it and not one at a time."""
    quoting = update(evidence).where(evidence.c.turn.in_(turns), evidence.c.imported.is_(None))
    await change.db.execute(quoting.values(imported=import_id))
    await change.db.execute(update(records).where(records.c.id.in_(learned)).values(imported=import_id))
    await change.db.execute(update(ledger).where(ledger.c.change == change.id).values(actor=None))


async def file_evidence(db: AsyncConnection, fact: Fact, turn: Turn, message: str | None) -> list[Evidence]:
    """Return the passages that support a fact, from the files attached to the message it was learned from."""
    if not message or fact.kind not in BACKED_BY_PASTES:
        return []
    attached = select(records.c.text, records.c.message, records.c.link).order_by(records.c.id)
    found = await db.execute(attached.where(records.c.message.in_(attachment_ids(message)), rows.IS_ACTIVE))
    pieces = []
    for file in [row for row in found if is_file(row.text)][:MOST_PASTES]:
        quote = await asyncio.to_thread(abridge, file.text, fact.text, EVIDENCE_TOKENS)
        pieces.append(
            Evidence(type="file", quote=quote, at=turn.at, turn=turn.id, message=file.message, link=file.link)
        )
    return pieces


async def _let_be_pruned(change: Change, batch: TurnBatch, facts: Sequence[Fact]) -> None:
    """Stop protecting a turn from pruning once facts that never expire contain all its words."""
    lasting = [fact for fact in facts if lapse(fact) is None]
    covered = [
        turn.id
        for turn in batch.turns
        if turn.id in batch.fresh
        and batch.fresh[turn.id].deliberate
        and not terms_of(turn.text).difference(*(terms_of(fact.text) for fact in lasting if turn.id in fact.turns))
    ]
    if covered:
        await change.db.execute(update(records).where(records.c.id.in_(covered)).values(deliberate=None))


async def _unchanged(change: Change, viewer: Viewer, batch: TurnBatch, seen: Mapping[RecordId, object]) -> bool:
    consent = await change.db.scalar(select(people.c.consent).where(people.c.id == viewer.id).with_for_update())
    if consent is None or not batch.may_be_learned(Consent(consent)):
        return False
    # A worker that was slow enough to lose its lease finds that another has done the work.
    if await change.db.scalar(select(records.c.id).where(records.c.id.in_(list(batch.fresh)), ~records.c.waiting)):
        return False
    return {record.id: record for record in await rows.load_ids(change.db, seen)} == seen


def _draft(statement: Statement, turn: Turn, stored: AnyRow) -> Fact:
    # Decay counts from when the message was stored, not from when it was learned from.
    return replace(
        draft(statement, turn.owner, turn.audience, turn.project, turn.speaker), last_used_at=stored.stored_at
    )


def _evidence(statement: Statement, turn: Turn, stored: AnyRow) -> list[Evidence]:
    return [
        Evidence(type=type_, quote=quote, at=turn.at, turn=turn.id, message=stored.message, link=stored.link)
        for type_, quote in [("message", statement.quote), *pastes(turn.text, statement.kind)]
    ]


async def _summarise(change: Change, batch: TurnBatch, text: str, facts: Sequence[RecordId]) -> None:
    last = batch.turns[-1]
    if batch.summary:
        summary = await change.reword(batch.summary, admit(text))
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
    await change.derive(
        summary, {*(turn.id for turn in batch.turns), *facts, *await _repeated_sources(change, batch, text)}
    )


async def _repeated_sources(change: Change, batch: TurnBatch, summary: str) -> list[RecordId]:
    """Return the records from the replies' prompts that the summary repeats. After pruning this cannot be found out."""
    given = select(sources.c.source).where(sources.c.record.in_([turn.id for turn in batch.turns]))
    heard = (await change.db.execute(select(records.c.id, records.c.text).where(records.c.id.in_(given)))).all()
    own = [turn.text for turn in batch.turns if turn.role is Role.PERSON]
    own += [batch.summary.text] if batch.summary else []
    return await asyncio.to_thread(
        lambda: [id_ for id_, text in heard if TermOverlap.of_texts([text]).repeated_in(summary, besides=own)]
    )


async def _announce(engine: Engine, change: Change, batch: TurnBatch, learned: Sequence[Fact], *, at: datetime) -> None:
    """Schedule the notice of what was learned.

    It is first scheduled with the facts, so that a crash cannot lose it, and brought forward after consolidation.
    """
    if engine.policy.announces and not batch.imported:
        kind = announcement_kind(batch.conversation.account.partition(":")[0])
        ids = [batch.conversation.id, *(fact.id for fact in learned)]
        await change.schedule(kind, learned[0].owner, subject=learned[0].id, at=at, ids=ids)
