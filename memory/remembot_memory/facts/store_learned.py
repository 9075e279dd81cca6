"""Storing what was learned from a batch of turns: the facts with their sources, the summary and the notices."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from sqlalchemy import Boolean, bindparam, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.engine.denials import is_denied
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import announcement_kind, question_kind
from remembot_memory.engine.scope import private_viewer
from remembot_memory.engine.teams import load_room, member_name, settings_of, team_notes
from remembot_memory.facts.batches import IS_WITHHELD, TurnBatch
from remembot_memory.facts.consolidate import schedule_consolidation
from remembot_memory.facts.reconcile import (
    Related,
    SaveResult,
    comparable,
    draft,
    keep,
    pinned_against,
    relate,
    relate_across_authors,
    saved_meanwhile,
)
from remembot_memory.learning.statement import GLOBAL_KINDS, Distillation, Effect, Relation, Statement
from remembot_memory.records.audience import Consent, Viewer, channel_of
from remembot_memory.records.decay import lapse
from remembot_memory.records.types import Evidence, Fact, Learning, Reach, RecordId, Role, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared, among
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import evidence, ledger, people, records, sources
from remembot_memory.text.attachments import abridge, attachment_ids, is_file
from remembot_memory.text.authorship import BACKED_BY_PASTES, MOST_PASTES, pastes
from remembot_memory.text.intake import admit
from remembot_memory.text.overlap import TermOverlap, terms_of

EVIDENCE_TOKENS = 200
_RELATIONS = {
    Effect.REPEATS: Relation.SAME,
    Effect.REPLACES: Relation.CONTRADICTS,
    Effect.WITHDRAWS: Relation.CONTRADICTS,
}
_CONSENT = Prepared(select(people.c.consent).where(people.c.id == bindparam("person")).with_for_update())
_DONE_WITH = ~records.c.waiting & bindparam("still_waiting", type_=Boolean)
_TAKEN = Prepared(select(records.c.id).where(among(records.c.id, "ids"), IS_WITHHELD | _DONE_WITH))
_SET = Prepared(update(records).where(among(records.c.id, "ids")))
_ATTACHED = Prepared(
    select(records.c.text, records.c.message, records.c.link)
    .where(among(records.c.message, "messages"), rows.IS_ACTIVE)
    .order_by(records.c.id)
)


async def store(
    engine: Engine,
    viewer: Viewer,
    batch: TurnBatch,
    found: Distillation,
    *,
    finishes: bool = True,
    announces: bool = True,
) -> list[SaveResult] | None:
    """Store what was learned. Returns None, storing nothing, if the input has changed.

    With `finishes`, the batch's turns stop waiting.
    """
    turns = {turn.id: turn for turn in batch.turns}
    said = [(statement, turns[statement.turn]) for statement in found.statements if statement.turn]
    drafts = [_draft(statement, turn, batch.fresh[turn.id]) for statement, turn in said]
    async with engine.reconciling(viewer.id):
        async with engine.index_cache.open(await private_viewer(engine, viewer.id)) as person_index:
            known = list(person_index.facts.values())
        related = await asyncio.to_thread(
            lambda: [_related(fact, statement, known) for fact, (statement, _) in zip(drafts, said, strict=True)]
        )
        async with engine.change(alone=batch.in_team) as change:
            if not await _unchanged(change, viewer, batch, found, still_waiting=finishes):
                return None
            kept: list[SaveResult] = []
            missed = await saved_meanwhile(change, viewer, known)
            for fact, (statement, turn), earlier in zip(drafts, said, related, strict=True):
                just_kept = [result.fact for result in kept if result.new]
                if fact.is_note:
                    fact, earlier = await _among_the_teams_notes(change, fact, statement, earlier)
                proof = _evidence(statement, turn, batch.fresh[turn.id])
                proof += await file_evidence(change.db, fact, turn, batch.fresh[turn.id].message)
                alongside = relate(fact, missed + just_kept, statement.quote)
                kept.append(result := await keep(change, fact, proof, [*earlier, *alongside], known + just_kept))
                if result.new:
                    await _record_borrowing(change, result.fact, statement, known + just_kept)
                    await _ask_which_holds(engine, change, batch, result.fact, statement)
            if finishes:
                await _finish(change, batch, found, kept)
            if learned := [result for result in kept if result.new and result.fact.state is State.ACTIVE]:
                await schedule_consolidation(change, viewer.person, known, [result.fact for result in learned])
            told = [each.fact.id for each in kept if each.ends_a_constraint or (each in learned and not batch.imported)]
            if told and announces:
                await _tell(engine, change, batch, announcement_kind, told)
            return kept


def _related(fact: Fact, statement: Statement, known: Sequence[Fact]) -> Related:
    """How a fact relates to the stored ones: as a model said and the second reading agreed, or else by the rules."""
    effects = {old.id: effect for old, effect in statement.effects}
    others = [old for old in known if old.id not in effects]
    named = [(old, _RELATIONS[effects[old.id]]) for old in known if effects.get(old.id) in _RELATIONS]
    return [*(pair for pair in named if comparable(fact, pair[0])), *relate(fact, others, statement.quote)]


async def _among_the_teams_notes(
    change: Change, note: Fact, statement: Statement, own: Related
) -> tuple[Fact, Related]:
    """Relate a note to the other members' too.

    It stays its speaker's own fact if it goes against a pinned one, or if the room is no longer a team's.
    """
    room = await load_room(change.db, note.audience.room or "")
    if await is_denied(change.db, note.owner, room.id):  # It is stored as suspended, and must replace nobody's.
        return note, own
    notes = [each for each in await team_notes(change.db, room) if each.owner != note.owner]
    effects = {old.id: effect for old, effect in statement.effects}
    named = [(old, _RELATIONS[effects[old.id]]) for old in notes if effects.get(old.id) in _RELATIONS]
    related = [*own, *named, *relate_across_authors(note, [old for old in notes if old.id not in effects])]
    if pinned_against(related) or not (await settings_of(change.db, room)).team:
        return replace(note, audience=replace(note.audience, reach=Reach.PLACE)), own
    speaker = await member_name(change, note.owner, room, "", joins=True, is_present=False)
    return replace(note, speaker=speaker), related


async def _record_borrowing(change: Change, fact: Fact, statement: Statement, known: Sequence[Fact]) -> None:
    """Link a fact to its sources. A turn is pruned in time, so the turn's facts that have the same words count too."""
    borrowed = TermOverlap([terms_of(fact.text) - terms_of(statement.quote)])
    from_those_turns = (old for old in known if not statement.borrowed_from.isdisjoint(old.turns))
    if sources_ := {*statement.borrowed_from, *(old.id for old in from_those_turns if borrowed.touches(old.text))}:
        await change.derive(fact, sources_)


async def _ask_which_holds(engine: Engine, change: Change, batch: TurnBatch, fact: Fact, statement: Statement) -> None:
    rivals = [old.id for old, effect in statement.effects if effect is Effect.UNCLEAR and not old.pinned_for_room]
    if rivals and fact.state is State.ACTIVE and not batch.imported:
        # It is the person's to settle now, and not the nightly job's.
        await _SET.run(change.db, ids=[fact.id, *rivals], waiting=False)
        await _tell(engine, change, batch, question_kind, [fact.id, rivals[0]])


async def _tell(
    engine: Engine, change: Change, batch: TurnBatch, kind: Callable[[str], str], facts: Sequence[RecordId]
) -> None:
    """Schedule a message about some facts. It is stored with them, so that a crash cannot lose it."""
    if engine.policy.announces:
        conversation = batch.conversation
        ids = [conversation.id, *facts]
        await change.schedule(kind(channel_of(conversation.account)), conversation.owner, subject=facts[0], ids=ids)


async def _finish(change: Change, batch: TurnBatch, found: Distillation, kept: Sequence[SaveResult]) -> None:
    await _SET.run(change.db, ids=batch.fresh, waiting=False, learning=Learning.READ if found.by_model else None)
    await _let_be_pruned(change, batch, [result.fact for result in kept])
    if batch.imported:
        await attribute_to_import(change, batch.imported, batch.fresh, [each.fact.id for each in kept if each.new])
    if found.summary:
        await _summarise(change, batch, found.summary, [result.fact.id for result in kept])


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
    found = await _ATTACHED.run(db, messages=attachment_ids(message))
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
        await _SET.run(change.db, ids=covered, deliberate=None)


async def _unchanged(
    change: Change, viewer: Viewer, batch: TurnBatch, found: Distillation, *, still_waiting: bool
) -> bool:
    """Whether consent, the batch and the facts that were drawn on are as they were when they were read."""
    consent = await _CONSENT.scalar(change.db, person=viewer.id)
    if consent is None or not batch.may_be_learned(Consent(consent)):
        return False
    # A worker that was slow enough to lose its lease finds that another has done the work.
    holds = {"now": change.now, "despite_holds": batch.despite_holds}
    if await _TAKEN.run(change.db, ids=batch.fresh, still_waiting=still_waiting, **holds):
        return False
    seen = {record.id: record for record in (*batch.turns, batch.summary if still_waiting else None) if record}
    if {record.id: record for record in await rows.load_ids(change.db, seen)} != seen:
        return False
    borrowed = {id_ for statement in found.statements for id_ in statement.borrowed_from}
    shown = {fact.id: fact.audience for fact in found.shown if fact.id in borrowed}
    now = await rows.load_ids(change.db, shown)
    return {fact.id: fact.audience for fact in now if fact.state is not State.FORGOTTEN} == shown


def _draft(statement: Statement, turn: Turn, stored: AnyRow) -> Fact:
    # What ends a profile fact or a constraint must end it everywhere, and not only override it in the project.
    ended = (old for old, effect in statement.effects if _RELATIONS.get(effect) is Relation.CONTRADICTS)
    project = None if any(old.kind in GLOBAL_KINDS for old in ended) else turn.project
    audience = replace(turn.audience, reach=Reach.NOTE) if statement.for_team else turn.audience
    project = None if statement.for_team else project
    # Decay counts from when the message was stored, not from when it was learned from.
    return replace(draft(statement, turn.owner, audience, project, turn.speaker), last_used_at=stored.stored_at)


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
    # Earlier turns are among its sources already.
    since = max((turn.id for turn in batch.turns if turn.role is Role.PERSON and turn.id < min(batch.fresh)), default=0)
    added = [turn for turn in batch.turns if turn.id > since or not batch.summary]
    await change.derive(
        summary, {*(turn.id for turn in added), *facts, *await _repeated_sources(change, batch, added, text)}
    )


async def _repeated_sources(change: Change, batch: TurnBatch, added: Sequence[Turn], summary: str) -> list[RecordId]:
    """Return the records from the replies' prompts that the summary repeats. After pruning this cannot be found out."""
    given = select(sources.c.source).where(sources.c.record.in_([turn.id for turn in added]))
    heard = (await change.db.execute(select(records.c.id, records.c.text).where(records.c.id.in_(given)))).all()
    own = [turn.text for turn in batch.turns if turn.role is Role.PERSON]
    own += [batch.summary.text] if batch.summary else []
    return await asyncio.to_thread(
        lambda: [id_ for id_, text in heard if TermOverlap.of_texts([text]).repeated_in(summary, besides=own)]
    )
