"""What belongs with a turn: the attachments of its message, the replies to it, and its copy in the inbox."""

import asyncio
from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter

from sqlalchemy import delete, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.change import Change
from remembot_memory.knowledge.attachments import abridge, asks_to_keep, attachment_ids, is_file, message_of
from remembot_memory.knowledge.pasted import BACKED_BY_PASTES, MOST_PASTES
from remembot_memory.lifecycle.reconciling import add_evidence
from remembot_memory.records import Evidence, Fact, PersonId, Record, RecordId, Reminder, Role, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import evidence, inbox, records

EVIDENCE_TOKENS = 200
_IS_ATTACHED = records.c.role == Role.ATTACHMENT
_IS_A_COMMAND = evidence.c.type == "command"
_SENDING = (records.c.message, records.c.conversation, records.c.at)


async def attached_to(db: AsyncConnection, going: Sequence[Record]) -> list[Turn]:
    """What came with these messages, or with the requests that saved these facts and reminders."""
    said = [turn.id for turn in going if isinstance(turn, Turn) and turn.role is Role.PERSON]
    messages: list[str | None] = [record.message for record in going if isinstance(record, Reminder)]
    found: list[Turn] = []
    for batch in rows.batches([fact.id for fact in going if isinstance(fact, Fact)]):
        messages += await db.scalars(select(evidence.c.message).where(evidence.c.fact.in_(batch), _IS_A_COMMAND))
    for batch in rows.batches(said):
        captions = (await db.execute(select(*_SENDING).where(records.c.id.in_(batch)))).all()
        messages += [caption.message for caption in captions]
        # An import may have left them without ids, and then only their moment joins them.
        if unnamed := {(caption.conversation, caption.at) for caption in captions if not caption.message}:
            near = records.c.conversation.in_({conversation for conversation, _ in unnamed})
            files = await rows.load(db, Turn, near, _IS_ATTACHED, records.c.message.is_(None))
            found += [file for file in files if (file.conversation, file.at) in unnamed]
    for step in rows.batches([message for message in messages if message], rows.ROWS_PER_STEP):
        ids = [id_ for message in step for id_ in attachment_ids(message)]
        found += await rows.load(db, Turn, one_of(records.c.message, ids))
    return found


async def kept_on_purpose(db: AsyncConnection, owner: PersonId, conversation: int) -> set[RecordId]:
    """The attachments that their sender asked to have remembered, with any caption that asked it."""
    here = [records.c.conversation == conversation, rows.IS_ACTIVE]
    if not (files := (await db.execute(select(records.c.id, records.c.message).where(*here, _IS_ATTACHED))).all()):
        return set()
    came_with = {file.id: message_of(file.message) for file in files if file.message}
    saving = select(evidence.c.message).join(records, records.c.id == evidence.c.fact)
    saving = saving.where(records.c.owner == owner, records.c.state != State.FORGOTTEN, _IS_A_COMMAND)
    saved = set(await db.scalars(saving.where(evidence.c.message.in_(set(came_with.values())))))
    kept = {id_ for id_, message in came_with.items() if message in saved}
    for caption in await rows.load(db, Turn, *here, records.c.role == Role.PERSON):
        if asks_to_keep(caption.text) and (attached := await attached_to(db, [caption])):
            kept |= {caption.id, *(file.id for file in attached)}
    return kept


async def replies_to(db: AsyncConnection, going: Sequence[Record]) -> set[RecordId]:
    """The answers to these messages. A question that was retried has several, and a burst has one."""
    asked = {r.id: r.conversation for r in going if isinstance(r, Turn) and r.role in (Role.PERSON, Role.ATTACHMENT)}
    talk = select(records.c.id, records.c.role, records.c.conversation).where(rows.is_a(Turn))
    talk = talk.where(one_of(records.c.conversation, set(asked.values())))
    replies: set[RecordId] = set()
    for _, turns in groupby(await rows.fetch(db, talk.order_by(records.c.conversation, records.c.id)), itemgetter(2)):
        goes = False
        for by_the_bot, run in groupby(turns, lambda turn: turn.role == Role.BOT):
            ids = {turn.id for turn in run}
            replies |= ids if by_the_bot and goes else set()
            goes = not asked.keys().isdisjoint(ids)
    return replies


async def file_evidence(db: AsyncConnection, fact: Fact, turn: Turn, message: str | None) -> list[Evidence]:
    """From each file that came with the words behind a fact, the passages that bear on it."""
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


async def drop_file_evidence(db: AsyncConnection, going: Sequence[RecordId]) -> None:
    """A fact that stays no longer quotes a file that goes."""
    files = select(records.c.message).where(one_of(records.c.id, going), _IS_ATTACHED)
    await db.execute(delete(evidence).where(evidence.c.message.in_(files), ~one_of(evidence.c.fact, going)))


async def restore_file_evidence(change: Change, back: Collection[RecordId]) -> None:
    db = change.db
    files = await db.scalars(select(records.c.message).where(one_of(records.c.id, back), _IS_ATTACHED))
    captioned = evidence.c.message.in_({message_of(file) for file in files if file})
    for piece in (await db.execute(select(evidence).where(captioned, evidence.c.turn.is_not(None)))).all():
        [fact] = await rows.load(db, Fact, records.c.id == piece.fact)
        [caption] = await rows.load(db, Turn, records.c.id == piece.turn)
        quoted = set(await db.scalars(select(evidence.c.message).where(evidence.c.fact == fact.id)))
        proof = await file_evidence(db, fact, caption, piece.message)
        await add_evidence(change, fact, [passage for passage in proof if passage.message not in quoted])


async def drop_from_inbox(db: AsyncConnection, going: Sequence[RecordId]) -> None:
    """A message whose answer an outage held up would be handled again, and bring its words back."""
    sent = select(records.c.message, records.c.role).where(one_of(records.c.id, going), records.c.message.is_not(None))
    messages = {message_of(id_) if role == Role.ATTACHMENT else id_ for id_, role in await db.execute(sent)}
    if messages:
        await db.execute(update(inbox).where(one_of(inbox.c.message, messages)).values(event=None, process=None))
