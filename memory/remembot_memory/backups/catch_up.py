"""Updating a restored copy with the removals, consent, access and audiences that changed after it was made.

The journal has every change that restricts something. The database being replaced, if readable, has the rest.
"""

from collections.abc import Sequence

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    Text,
    cast,
    delete,
    exists,
    select,
    true,
    tuple_,
    update,
)

from remembot_memory.backups import later_state as later
from remembot_memory.backups import lineage
from remembot_memory.backups.journal import EVERYONE, CurrentIds, Journal, permissions, split
from remembot_memory.backups.removals import Withheld, drop_person, withhold
from remembot_memory.engine import reminder_jobs
from remembot_memory.engine.change import Change
from remembot_memory.engine.spending import carry_newcomers_spending
from remembot_memory.people.linking import move_everything
from remembot_memory.people.suspension import suspend_or_resume
from remembot_memory.records.audience import Consent
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.rules import DENIED, NO_RULE, rule_key, split_key
from remembot_memory.records.types import PersonId, Reach, Reminder, State, Turn
from remembot_memory.storage import rows, schema
from remembot_memory.storage.database import Database
from remembot_memory.storage.schema import accounts, grants, people, records, rooms

SETTINGS = ("consent", "zone", "retention_days", "notices", "mode", "language", "app_language")
SKIPPED_IDS = 10_000
"""How many ids to skip when the last one used is unknown. Old messages and other backups may still use them."""


async def bring_up_to_date(
    database: Database, change: Change, journal: Journal, replaced: lineage.Numbers | None
) -> Withheld:
    """Apply all later changes to a restored copy, and return how much was removed from it.

    `replaced` has the last ids of the database being replaced, and is empty if they could not be read. It is None if
    the `later_state` tables were not filled.
    """
    db, noted = change.db, journal.numbers()
    is_ahead = lineage.is_behind(noted, await db.run_sync(lineage.committed_numbers))
    await db.run_sync(lineage.advance_ids, noted, replaced or {}, skip=0 if replaced else SKIPPED_IDS)
    denied_then = await _denied_accounts(change)
    edited = [] if replaced is None else await _follow_edits(change)
    withheld = await db.run_sync(withhold, journal, edited)
    await db.run_sync(_narrow_for_people, journal)
    if not is_ahead:
        await db.run_sync(_narrow_for_everyone, journal)
    await _follow_links(database, change, journal)
    await db.execute(update(accounts).values(last_private=None))  # Or what was answered since would be fetched again.
    await db.execute(delete(schema.web_keys))  # Any may have been revoked. The later state brings back the rest.
    if replaced is not None:
        await _follow_the_replaced(database, change)
    for person in list(await db.scalars(select(people.c.id).where(~exists().where(accounts.c.owner == people.c.id)))):
        await db.run_sync(drop_person, person)  # Nobody could read this memory, or erase it.
    for account in sorted(denied_then | await _denied_accounts(change)):
        await suspend_or_resume(change, account)
    await reminder_jobs.resume(change, [reminder.id for reminder in await reminder_jobs.pending(change)])
    waiting = select(records.c.owner, records.c.conversation).where(rows.is_a(Turn), rows.IS_ACTIVE, records.c.waiting)
    for owner, conversation in (await db.execute(waiting.distinct())).all():
        await change.schedule(JobKind.DISTIL, owner, subject=conversation)
    return withheld


def _narrow_for_people(db: Connection, journal: Journal) -> None:
    """Apply the consent that people withdrew, the accounts they unlinked and the records they unshared."""
    with journal.reading() as log:
        current_ids, noted = CurrentIds(log), {row.owner: row for row in log.execute(select(permissions))}
    for person in db.execute(select(people.c.id, people.c.version)).all():
        now, this = noted.get(current_ids[person.id]), people.c.id == person.id
        if now and now.version > person.version:
            allowed = split(now.digests)
            if Consent(now.consent).refused:
                db.execute(update(people).where(this).values(consent=now.consent))
            linked = db.scalars(select(accounts.c.id).where(accounts.c.owner == person.id))
            unlinked = [id_ for id_ in linked if journal.digest("account", id_) not in allowed]
            db.execute(delete(accounts).where(accounts.c.id.in_(unlinked)))
            shared = select(records.c.id).where(records.c.owner == person.id, records.c.reach == Reach.SHARED)
            unshared = [id_ for id_ in db.scalars(shared) if journal.digest("shared", id_) not in allowed]
            db.execute(update(records).where(records.c.id.in_(unshared)).values(reach=Reach.PLACE))
        # Above the journal's version, because the journal updates a person only when their version rises.
        version = max(person.version, now.version if now else 0) + 1
        db.execute(update(people).where(this).values(version=version, epoch=people.c.epoch + 1))


def _narrow_for_everyone(db: Connection, journal: Journal) -> None:
    """Apply later bans, revoked access and rooms that stopped being public."""
    with journal.reading() as log:
        if (digests := log.scalar(select(permissions.c.digests).where(permissions.c.owner == EVERYONE))) is None:
            return
    stands = split(digests)
    _follow_rules(db, journal, stands)
    for room in db.scalars(select(rooms.c.id).where(rooms.c.public)).all():
        if journal.digest("public", room) not in stands:
            db.execute(update(rooms).where(rooms.c.id == room).values(public=False))
            db.execute(update(records).where(records.c.room == room).values(space=None))


def _follow_rules(db: Connection, journal: Journal, stands: set[bytes]) -> None:
    """Apply later bans, revoked access and caps. The journal has only hashes, so the copy must know each id."""
    ruled = dict(db.execute(select(grants.c.id, grants.c.standing)).all())
    places = {id_ for room in db.execute(select(rooms.c.id, rooms.c.parent, rooms.c.server)) for id_ in room if id_}
    places |= ruled.keys()
    known = {"*", *places, *db.scalars(select(accounts.c.id))}
    somewhere = [id_ for id_ in known if journal.digest("denied somewhere", id_) in stands]
    keys = known | {rule_key(id_, place) for id_ in somewhere for place in places}
    denied = {key for key in keys if journal.digest("grant", key, DENIED) in stands}

    def put(key: str, **values: object) -> None:
        if not db.execute(update(grants).where(grants.c.id == key).values(values)).rowcount:
            db.execute(grants.insert(), {"id": key, "standing": NO_RULE} | values)

    for key, standing in ruled.items():
        if journal.digest("grant", key, standing) not in stands:
            put(key, standing=NO_RULE)
    for key in denied:
        put(key, standing=DENIED, by_moderator=split_key(key)[1] is not None)
    if (caps := journal.caps()) is not None:
        db.execute(update(grants).values(daily_tokens=None, monthly_tokens=None))
        for key in known:
            if both := caps.get(journal.digest("cap", key)):
                put(key, daily_tokens=both[0], monthly_tokens=both[1])
    uncapped = [grants.c.daily_tokens.is_(None), grants.c.monthly_tokens.is_(None)]
    db.execute(delete(grants).where(grants.c.standing == NO_RULE, *uncapped))


async def _denied_accounts(change: Change) -> set[str]:
    return {
        split_key(key)[0] for key in await change.db.scalars(select(grants.c.id).where(grants.c.standing == DENIED))
    }


async def _follow_links(database: Database, change: Change, journal: Journal) -> None:
    """Merge the people who have linked their accounts since the copy was made."""
    with journal.reading() as log:
        current_ids = CurrentIds(log)
    for person in (await change.db.execute(select(people))).all():
        if (current_id := PersonId(current_ids[person.id])) != person.id:
            await change.db.execute(
                database.insert(people).on_conflict_do_nothing(), {**person._mapping, "id": current_id}
            )
            await move_everything(change, person.id, current_id)
            joined = update(people).where(people.c.id == current_id)
            await change.db.execute(joined.values(version=people.c.version + person.version))
            await change.db.execute(delete(people).where(people.c.id == person.id))


async def _follow_edits(change: Change) -> list[int]:
    """Copy edited messages from the later state, as the journal has no text. Returns the turns known to be current."""
    edited = [records.c.id == later.records.c.id, rows.is_a(Turn), records.c.text != later.records.c.text]
    derived = {"embedder": "", "vectors": None, "features": None}
    rewording = update(records).where(*edited).values(text=later.records.c.text, waiting=True, **derived)
    await change.db.execute(rewording)
    current = select(records.c.id).where(records.c.id == later.records.c.id, rows.is_a(Turn))
    return list(await change.db.scalars(current))


async def _follow_the_replaced(database: Database, change: Change) -> None:
    """Copy settings, accounts, audiences and reminders from the later state. An unreadable table changes nothing."""
    await _overlay(change, people, later.people, SETTINGS)
    await change.db.execute(delete(accounts).where(accounts.c.owner.in_(select(later.accounts.c.owner))))
    await _overlay(change, records, later.records, later.AUDIENCE)
    await _overlay(change, schema.projects, later.projects, ("name",))
    await _overlay(change, schema.conversations, later.conversations, ("place", "account", "ended"))
    neither_forgotten = [records.c.state != State.FORGOTTEN, later.records.c.state != State.FORGOTTEN]
    await _overlay(change, records, later.records, later.TIMETABLE, rows.is_a(Reminder))
    await _overlay(change, records, later.records, ("state",), rows.is_a(Reminder), *neither_forgotten)
    await _keep_off_the_record(database, change)
    await _take_over_documents(change)
    for table, newer in (
        (accounts, later.accounts),
        (rooms, later.rooms),
        (schema.room_settings, later.room_settings),
        (schema.members, later.members),
        (grants, later.grants),
        (schema.web_keys, later.web_keys),
        *later.SPENDING.items(),
        (schema.inbox, later.inbox),
    ):
        await _take_over(database, change, table, newer)
    await carry_newcomers_spending(change, later.accounts, later.person_spending)


async def _overlay(
    change: Change, table: Table, newer: Table, names: Sequence[str], *where: ColumnElement[bool]
) -> None:
    """Copy the named columns from `newer` to the rows of `table` that have the same id."""
    # As text, because PostgreSQL cannot compare JSON.
    mine, theirs = (tuple_(*(cast(side.c[name], Text) for name in names)) for side in (table, newer))
    both = update(table).where(table.c.id == newer.c.id, mine.is_distinct_from(theirs), *where)
    await change.db.execute(both.values({name: newer.c[name] for name in names}))


async def _take_over(database: Database, change: Change, table: Table, newer: Table) -> None:
    """Copy whole rows from `newer` into `table`, replacing those with the same key."""
    here = newer.c.owner.in_(select(people.c.id)) if "owner" in newer.c else true()
    await change.db.execute(delete(table).where(tuple_(*table.primary_key).in_(select(*newer.primary_key).where(here))))
    adding = database.insert(table).from_select(newer.c.keys(), select(newer).where(here))
    await change.db.execute(adding.on_conflict_do_nothing())


async def _take_over_documents(change: Change) -> None:
    """Copy each document whose passages could be read, in place of the copy's version of it."""
    mine, theirs = schema.documents.c, later.documents.c
    whole = theirs.id.in_(select(later.passages.c.document))
    same = (theirs.id == mine.id) | ((theirs.place == mine.place) & (theirs.name == mine.name))
    await change.db.execute(delete(schema.documents).where(exists().where(whole, same)))
    for table, newer, which in (
        (schema.documents, later.documents, whole),
        (schema.passages, later.passages, later.passages.c.document.in_(select(theirs.id))),
    ):
        await change.db.execute(table.insert().from_select(table.c.keys(), select(newer).where(which)))


async def _keep_off_the_record(database: Database, change: Change) -> None:
    seat = later.seats.c
    off = select(seat.owner, seat.place, seat.off_record_until)
    off = off.where(seat.off_record_until.is_not(None), seat.owner.in_(select(people.c.id)))
    adding = database.insert(schema.seats).from_select(off.selected_columns.keys(), off)
    until = {"off_record_until": adding.excluded.off_record_until}
    await change.db.execute(adding.on_conflict_do_update(index_elements=list(schema.seats.primary_key), set_=until))
