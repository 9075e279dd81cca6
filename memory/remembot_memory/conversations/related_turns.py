"""Finding the turns that belong with a message: its attachments, and the replies to it."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.types import Fact, PersonId, Record, RecordId, Reminder, Role, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import evidence, records
from remembot_memory.text.attachments import asks_to_keep, attachment_ids, message_of

IS_ATTACHMENT = records.c.role == Role.ATTACHMENT
_IS_A_COMMAND = evidence.c.type == "command"
_SENDING = (records.c.message, records.c.conversation, records.c.at)


async def attached_to(db: AsyncConnection, going: Sequence[Record]) -> list[Turn]:
    """Return the attachments of these messages, and of the commands that saved these facts and reminders."""
    said = [turn.id for turn in going if isinstance(turn, Turn) and turn.role is Role.PERSON]
    messages: list[str | None] = [record.message for record in going if isinstance(record, Reminder)]
    found: list[Turn] = []
    for batch in rows.batches([fact.id for fact in going if isinstance(fact, Fact)]):
        messages += await db.scalars(select(evidence.c.message).where(evidence.c.fact.in_(batch), _IS_A_COMMAND))
    for batch in rows.batches(said):
        captions = (await db.execute(select(*_SENDING).where(records.c.id.in_(batch)))).all()
        messages += [caption.message for caption in captions]
        # An import may have left them without ids, and then they are matched by their time.
        if unnamed := {(caption.conversation, caption.at) for caption in captions if not caption.message}:
            near = records.c.conversation.in_({conversation for conversation, _ in unnamed})
            files = await rows.load(db, Turn, near, IS_ATTACHMENT, records.c.message.is_(None))
            found += [file for file in files if (file.conversation, file.at) in unnamed]
    for step in rows.batches([message for message in messages if message], rows.ROWS_PER_STEP):
        ids = [id_ for message in step for id_ in attachment_ids(message)]
        found += await rows.load(db, Turn, one_of(records.c.message, ids))
    return found


async def kept_on_purpose(db: AsyncConnection, owner: PersonId, conversation: int) -> set[RecordId]:
    """Return the attachments that their sender asked to have remembered, and the captions that asked."""
    here = [records.c.conversation == conversation, rows.IS_ACTIVE]
    if not (files := (await db.execute(select(records.c.id, records.c.message).where(*here, IS_ATTACHMENT))).all()):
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
    """Return the replies to these messages. A retried question has several, and a burst of messages shares one."""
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
