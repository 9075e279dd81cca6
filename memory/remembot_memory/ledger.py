"""The ledger: what left active memory or came back, when, why and by whom. It holds ids, never text."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.audience import Viewer
from remembot_memory.records import PersonId, RecordId, State
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import ledger


class Reason(StrEnum):
    FORGOTTEN = "forgotten"
    WITHDRAWN = "withdrawn"
    """The message behind it was edited or deleted, or the room may no longer hear what it was written with."""
    EDITED = "edited"
    """Its message was edited, and the old words are gone."""
    UNDONE = "undone"
    """Its owner undid the learning of it."""
    SUPERSEDED = "superseded"
    MERGED = "merged"
    EXPIRED = "expired"
    DECAYED = "decayed"
    PRUNED = "pruned"
    ERASED = "erased"
    RESTORED = "restored"


FORGETTINGS = ledger.c.reason.in_([Reason.FORGOTTEN, Reason.WITHDRAWN, Reason.UNDONE])

_later = ledger.alias()
STILL_STANDS = ~(
    select(_later.c.id)
    .where(_later.c.record == ledger.c.record, _later.c.type == ledger.c.type, _later.c.id > ledger.c.id)
    .where(
        or_(
            FORGETTINGS & _later.c.reason.in_([Reason.RESTORED, Reason.FORGOTTEN]),
            # Forgetting a replaced fact and undoing that leaves it replaced.
            (_later.c.reason == Reason.RESTORED) & _later.c.was.is_distinct_from(State.FORGOTTEN),
        )
    )
    .exists()
)
"""The entry was not undone, nor its record handed over to another forgetting."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    at: datetime
    reason: Reason
    actor: PersonId | None
    """None when it happened by itself."""
    record: RecordId | None
    type: str
    other: RecordId | None
    """What superseded or absorbed the record."""
    amount: int
    followers: int
    """How many turns, summaries and versions went along with it."""


async def lines(db: AsyncConnection, *where: ColumnElement[bool]) -> list[AnyRow]:
    """Entries as they are stored, oldest first."""
    return list(await db.execute(select(ledger).where(*where).order_by(ledger.c.id)))


async def newest_line(db: AsyncConnection, *where: ColumnElement[bool]) -> AnyRow | None:
    return (await db.execute(select(ledger).where(*where).order_by(ledger.c.id.desc()).limit(1))).first()


async def entries(
    db: AsyncConnection, viewer: Viewer, reason: Reason | None, *, skip: int, limit: int
) -> tuple[list[Entry], int]:
    """A page of the viewer's ledger, newest first, and how many entries there are in all."""
    # An admin sees the notes that they forgot. The replies that went from other people's chats are not theirs to count.
    by_them = (ledger.c.actor == viewer.id) & (ledger.c.type == "fact")
    wanted = [or_(ledger.c.owner == viewer.id, by_them), ledger.c.along_with.is_(None)]
    if reason:
        wanted.append(ledger.c.reason == reason)
    if not viewer.alone:
        wanted.append(ledger.c.room == viewer.place)
    along = ledger.alias()
    followers = select(func.count()).where(along.c.change == ledger.c.change, along.c.along_with == ledger.c.record)
    page = select(ledger, followers.scalar_subquery().label("followers")).where(*wanted)
    rows = await db.execute(page.order_by(ledger.c.at.desc(), ledger.c.id.desc()).offset(skip).limit(limit))
    total = (await db.execute(select(func.count()).where(*wanted))).scalar_one()
    return [
        Entry(
            at=row.at,
            reason=Reason(row.reason),
            actor=row.actor,
            record=row.record,
            type=row.type,
            other=row.other,
            amount=row.amount,
            followers=row.followers,
        )
        for row in rows
    ], total
