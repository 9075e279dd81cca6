"""Writing a batch of new records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import insert, select, update

from remembot_memory.engine import reminder_jobs
from remembot_memory.engine.change import row_of
from remembot_memory.facts.entities import identify
from remembot_memory.facts.reconcile import UNDATED
from remembot_memory.learning.neighbours import Neighbours
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.types import (
    IDLE,
    ConversationId,
    EntityId,
    Fact,
    Instruction,
    ProjectId,
    Record,
    RecordId,
    Reminder,
    Role,
    Room,
    Skill,
    State,
    Summary,
    Turn,
)
from remembot_memory.storage import rows
from remembot_memory.storage.schema import conversations, entities, evidence, marks, mentions, records, rooms, sources
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing.continuing import begun, session_mark
from remembot_memory.transfer.importing.drafts import Draft, assign_accounts
from remembot_memory.transfer.importing.progress import CONVERSATION, ENTITY, RECORD, ImportWrite
from remembot_memory.transfer.reading.transcripts.sessions import SessionPart

TURNS_BEHIND_A_REPLY = 6
Stored = Sequence[tuple[Draft, Record]]

_BLANK = {column.name: None for column in records.c if column.nullable}


async def store(run: ImportWrite, drafts: Sequence[Draft], neighbours: Neighbours) -> Stored:
    placed = await assign_accounts(run, await _placed(run, drafts))
    version = await run.change.version(run.owner)
    ids = await run.insert(records, [_row(run, *pair, version) for pair in zip(drafts, placed, strict=True)])
    stored = [(d, replace(record, id=RecordId(id_))) for d, record, id_ in zip(drafts, placed, ids, strict=True)]
    await run.mark(draft.mark for draft in drafts)
    await run.note(RECORD, {draft.item.id: new.id for draft, new in stored if draft.item.id is not None}, made=True)
    facts = [(d.item, new) for d, new in stored if isinstance(d.item, file.Fact) and isinstance(new, Fact)]
    await _add_evidence(run, facts)
    await _add_mentions(run, facts, neighbours)
    turns = [new for draft, new in stored if isinstance(new, Turn) and not draft.exported]
    await _derive_replies(run, turns, continued=isinstance(drafts[0].conversation, SessionPart))
    for _, new in stored:
        if isinstance(new, Skill | Instruction) and new.state is State.ACTIVE:
            await _keep_the_newer(run, new)
        elif isinstance(new, Reminder) and new.state is State.ACTIVE:
            await reminder_jobs.schedule_job(run.change, new)
    await run.change.schedule(JobKind.EMBED, run.owner)
    return stored


def is_to_be_learned_from(draft: Draft) -> bool:
    return isinstance(draft.item, file.Message) and draft.item.to_learn_from and draft.item.role is Role.PERSON


async def _placed(run: ImportWrite, drafts: Sequence[Draft]) -> list[Record]:
    projects = await run.projects(draft.project for draft in drafts)
    held_in = await _conversations(run, drafts, projects)
    named = select(rooms).where(rooms.c.id.in_({draft.record.audience.room or "" for draft in drafts}))
    spaces = {row.id: Room(**row._mapping).space for row in await run.change.db.execute(named)}
    placed = []
    for draft in drafts:
        record, audience = replace(draft.record, project=projects.get(draft.project)), draft.record.audience
        # The room may have been restricted since, and only its platform can say that it was not.
        if audience.space != spaces.get(audience.room):
            record = replace(record, audience=replace(audience, space=None))
        if draft.conversation and isinstance(record, Turn | Summary):
            record = replace(record, conversation=ConversationId(held_in[draft.conversation.id]))
        placed.append(record)
    return placed


async def _conversations(
    run: ImportWrite, drafts: Sequence[Draft], projects: Mapping[str | None, ProjectId]
) -> dict[int, int]:
    """Find or create the drafts' conversations. They are marked as ended, so new messages never join them."""
    last = {draft.conversation.id: (draft.conversation, draft.record) for draft in drafts if draft.conversation}
    sessions = {ref: item for ref, (item, _) in last.items() if isinstance(item, SessionPart)}
    known = await run.find(CONVERSATION, last.keys() - sessions)
    for ref, row in (await begun(run.change.db, run.fingerprinter, run.owner, sessions.values())).items():
        if row.project == projects.get(sessions[ref].project):  # A conversation is never in two projects.
            known[ref], at = row.id, last[ref][1].at
            grown = update(conversations).where(conversations.c.id == row.id, conversations.c.last_at < at)
            await run.change.db.execute(grown.values(last_at=at))
    # A conversation whose turns were all pruned or forgotten since the last run has been deleted.
    alive = set(await run.change.db.scalars(select(conversations.c.id).where(conversations.c.id.in_(known.values()))))
    new = {
        ref: {
            **{"owner": run.owner, "account": run.account, "ended": True, "imported": run.id},
            **{"place": item.room or "", "project": projects.get(item.project)},
            "last_at": min(item.last_at or record.at, run.change.now),
        }
        for ref, (item, record) in last.items()
        if known.get(ref) not in alive
    }
    made = dict(zip(new, await run.insert(conversations, list(new.values())), strict=True))
    await run.note(CONVERSATION, {ref: id_ for ref, id_ in made.items() if ref not in sessions}, made=True)
    held_in, ours = known | made, {"owner": run.owner, "imported": run.id}
    await run.insert(
        marks, [ours | {"digest": session_mark(run.fingerprinter, ref), "target": held_in[ref]} for ref in sessions]
    )
    return held_in


def _row(run: ImportWrite, draft: Draft, record: Record, version: int) -> dict[str, Any]:
    # What was stored in a room in the last half hour is context for everyone there, which a file must never be.
    stored_at = run.change.now - (IDLE + timedelta(minutes=1) if record.audience.room else timedelta())
    row = _BLANK | row_of(record) | {"version": version, "stored_at": stored_at, "imported": run.id}
    if isinstance(record, Fact):
        return row | {"waiting": record.state is State.ACTIVE}
    return row | {"waiting": is_to_be_learned_from(draft), "link": getattr(draft.item, "link", None)}


async def _add_evidence(run: ImportWrite, facts: Sequence[tuple[file.Fact, Fact]]) -> None:
    pieces = []
    for item, fact in facts:
        # A merged fact's evidence is with the fact that absorbed it.
        grounds = item.evidence or ([] if fact.state is State.MERGED else [file.Evidence(quote=fact.text)])
        ours = {"fact": fact.id, "imported": run.id} | ({} if item.at else {"type": UNDATED})
        pieces += [dict(piece) | ours | {"at": piece.at or fact.at} for piece in grounds]
    await run.insert(evidence, pieces)


async def _add_mentions(run: ImportWrite, facts: Sequence[tuple[file.Fact, Fact]], neighbours: Neighbours) -> None:
    """Link facts to entities.

    An export says which mentions are one entity, and `identify` matches it to a known one.
    """
    noted = await run.find(ENTITY, (named.entity for item, _ in facts for named in item.mentions))
    alive = set(await run.change.db.scalars(select(entities.c.id).where(entities.c.id.in_(noted.values()))))
    known = {ref: entity for ref, entity in noted.items() if entity in alive}
    values = []
    for item, fact in facts:
        linked = []
        for ref, mention in zip((named.entity for named in item.mentions), fact.mentions, strict=True):
            if ref is None or (entity := known.get(ref)) is None:
                found = identify(mention, fact, neighbours.naming(mention.name))
                [entity] = [found] if found else await run.insert(entities, [{"owner": run.owner}])
                if ref is not None:
                    known[ref] = entity
                    await run.note(ENTITY, {ref: entity}, made=not found)
            linked.append(replace(mention, entity=EntityId(entity)))
            values.append({"fact": fact.id, "entity": entity, "name": mention.name, "type": mention.type})
        if item.id is None:
            neighbours.add(replace(fact, mentions=tuple(linked)))
    await run.insert(mentions, values)


async def _derive_replies(run: ImportWrite, turns: Sequence[Turn], *, continued: bool) -> None:
    """Link each reply to the turns before it, so that forgetting a message finds the replies that repeat it.

    A coding agent writes many replies to one message, so the person's last message is always among them.
    """
    pairs = []
    for conversation, alike in groupby(turns, key=lambda turn: turn.conversation):
        new, before = list(alike), list[Turn]()
        if continued:
            earlier = [records.c.conversation == conversation, records.c.id < new[0].id, rows.IS_ACTIVE]
            before += await rows.load(run.change.db, Turn, *earlier, records.c.role == Role.PERSON, newest=1)
            before += await rows.load(run.change.db, Turn, *earlier, newest=TURNS_BEHIND_A_REPLY)
        asked = [turn.id for turn in before if turn.role is Role.PERSON][-1:]
        for turn in new:
            if turn.role is Role.BOT:
                behind = {*asked, *(each.id for each in before[-TURNS_BEHIND_A_REPLY:])}
                pairs += [{"record": turn.id, "source": source} for source in behind]
            asked = [turn.id] if turn.role is Role.PERSON else asked
            before.append(turn)
    if pairs:
        await run.change.db.execute(insert(sources), pairs)


async def _keep_the_newer(run: ImportWrite, new: Skill | Instruction) -> None:
    rivals = [records.c.owner == run.owner, rows.IS_ACTIVE, records.c.imported.is_distinct_from(run.id)]
    rivals += [records.c.room == new.audience.room, records.c.project == new.project]
    for old in await rows.load(run.change.db, type(new), *rivals, records.c.name == getattr(new, "name", None)):
        if old.at > new.at:
            return await run.change.retire(new, old, actor=run.owner)
        await run.change.retire(old, new, actor=run.owner)
    return None
