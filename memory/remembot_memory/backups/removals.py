"""Removing from a backup whatever the journal says was forgotten or erased after it was made.

Data that was merely lost later stays: that is what a backup is for. A backup keeps the schema that it was made with, so
only columns of the first schema are named here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, insert, select, update

from remembot_memory.backups.journal import ENTRY, CurrentIds, Journal, entries, inventories, items, parts_of, split
from remembot_memory.engine.change import FORGETTINGS
from remembot_memory.engine.job_queue import announcement_kind
from remembot_memory.records.documents import DOCUMENT
from remembot_memory.records.ledger import UNDO_PERIOD, Reason
from remembot_memory.records.types import State, Turn
from remembot_memory.storage import rows, schema
from remembot_memory.storage.ownership import owned_by, personal_tables
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import conversations, evidence, ledger, marks, people, projects, records, sources

SHORTEST_RETENTION = timedelta(days=1)
FOR_GOOD = (Reason.ERASED, Reason.PRUNED)
FOR_A_WEEK = (Reason.FORGOTTEN, Reason.WITHDRAWN, Reason.UNDONE)


@dataclass(frozen=True, slots=True)
class Withheld:
    """How much was removed from a backup."""

    people: int
    records: int
    """Not counting the records of the removed people."""


def withhold(db: Connection, journal: Journal, current: Collection[int] = ()) -> Withheld:
    """Apply the journal's removals to a copy. Safe to repeat. `current` lists turns whose text is up to date."""
    with journal.reading() as log:
        return _Replay(db, journal, log, current).run()


def drop_person(db: Connection, person: int) -> None:
    """Delete all of a person's rows, from the tables that this copy has."""
    for table, declared in reversed(list(personal_tables(schema.metadata))):
        if db.dialect.has_table(db, table.name):
            db.execute(delete(table).where(owned_by(table, declared, person)))


class _Replay:
    """Applies to one copy the journal entries that its ledger lacks."""

    def __init__(self, db: Connection, journal: Journal, log: Connection, current: Collection[int]) -> None:
        self._db, self._journal, self._log, self._current = db, journal, log, current
        self._current_ids = CurrentIds(log)
        self._known = set(db.scalars(select(ledger.c.id)))
        all_entries = log.execute(select(entries).order_by(entries.c.id)).all()
        self._erased = {e.owner for e in all_entries if e.type == "person" and e.reason == Reason.ERASED}
        self._since = [entry for entry in all_entries if entry.id not in self._known]

    def run(self) -> Withheld:
        current_id_of = {person: self._current_ids[person] for person in self._db.scalars(select(people.c.id))}
        leaving = [person for person, current_id in current_id_of.items() if current_id in self._erased]
        in_use = set(self._db.scalars(select(records.c.id).where(rows.IS_ACTIVE, records.c.owner.not_in(leaving))))
        going = [entry.record for entry in self._since if entry.record and entry.reason in (*FOR_GOOD, *FOR_A_WEEK)]
        going += self._db.scalars(select(records.c.id).where(records.c.owner.in_(leaving)))
        derived = {row.record for row in self._rows(select(sources.c.record), sources.c.source, going)}
        carried = self._as_ledger_rows()

        for person in leaving:
            drop_person(self._db, person)
        self._follow_records()
        self._follow_documents()
        theirs = defaultdict(list)
        for entry in self._since:
            theirs[self._current_ids[entry.owner]].append(entry)
        for person, current_id in current_id_of.items():
            if current_id in theirs and current_id not in self._erased:
                self._follow_inventory(person, theirs[current_id], derived)
        self._drop_what_was_under_way()
        if carried:
            self._db.execute(insert(ledger), carried)

        staying = self._db.scalars(select(records.c.id).where(records.c.state != State.FORGOTTEN))
        return Withheld(len({current_id_of[person] for person in leaving}), len(in_use.difference(staying)))

    def _as_ledger_rows(self) -> list[dict[str, Any]]:
        """Return the entries as rows for the copy's ledger. `was` is set to the state that an undo should restore."""
        about = [entry.record for entry in self._since if entry.record and entry.type in rows.TYPES]
        here = {r.id: r for r in self._rows(select(records.c.id, records.c.state, records.c.room), records.c.id, about)}
        carried = []
        for entry in self._since:
            row = {name: getattr(entry, name) for name in ENTRY} | {
                "room": None,
                "actor": self._current_ids[entry.actor],
            }
            if entry.type != "person":
                row["owner"] = self._current_ids[entry.owner]
            if entry.type in rows.TYPES and (record := here.get(entry.record)):
                row["room"] = record.room
                if State.FORGOTTEN not in (record.state, entry.was):
                    row["was"] = record.state
            carried.append(row)
        return carried

    def _follow_records(self) -> None:
        """Apply each record's latest entry: forgotten, erased or restored."""
        fates, revived = {}, {}
        for entry in self._since:
            if entry.record and entry.type in rows.TYPES:
                if entry.reason in (*FOR_GOOD, *FOR_A_WEEK) or entry.was == State.FORGOTTEN:
                    fates[entry.record] = entry
                elif entry.reason == Reason.RESTORED and entry.type != "reminder":
                    revived[entry.record] = entry
        for entry in revived.values():
            self._revive(entry)
        self._delete([id_ for id_, entry in fates.items() if entry.reason in FOR_GOOD])
        forgotten = defaultdict(list)
        for id_, entry in fates.items():
            if entry.reason in FOR_A_WEEK:
                forgotten[entry.at].append(id_)
            elif entry.reason == Reason.RESTORED:
                was = select(ledger.c.was).where(ledger.c.record == id_, FORGETTINGS).order_by(ledger.c.id.desc())
                state = func.coalesce(was.limit(1).scalar_subquery(), State.ACTIVE.value)
                self._set([id_], records.c.state == State.FORGOTTEN, state=state, erase_at=None)
        for at, ids in forgotten.items():
            self._set(ids, state=State.FORGOTTEN, erase_at=at + UNDO_PERIOD)

    def _follow_documents(self) -> None:
        """Delete the documents that were removed or replaced. Part of an old version would pass for the whole."""
        gone = [entry.other for entry in self._since if entry.type == DOCUMENT]
        for batch in rows.batches(gone) if self._db.dialect.has_table(self._db, schema.documents.name) else ():
            self._db.execute(delete(schema.passages).where(schema.passages.c.document.in_(batch)))
            self._db.execute(delete(schema.documents).where(schema.documents.c.id.in_(batch)))

    def _revive(self, entry: AnyRow) -> None:
        retired = records.c.state.not_in([State.ACTIVE, State.FORGOTTEN])
        self._set([entry.record], retired, records.c.expires_at <= entry.at, expires_at=None)
        ends = dict.fromkeys(("successor", "valid_until", "lapses_at"))
        self._set([entry.record], retired, state=State.ACTIVE, last_used_at=entry.at, **ends)
        lent = update(evidence).where(evidence.c.moved_from == entry.record)
        self._db.execute(lent.values(fact=entry.record, moved_from=None))

    def _follow_inventory(self, person: int, since: Sequence[AnyRow], derived: Collection[int]) -> None:
        """Remove what no entry names, such as cut sentences, by comparing with hashes of what the person had left."""
        current_id = self._current_ids[person]
        inventory = self._log.execute(select(inventories).where(inventories.c.owner == current_id)).first()
        if inventory is None or inventory.entry in self._known:
            return
        owners = [current_id, *(old for old, new in self._current_ids.items() if new == current_id)]
        noted = self._log.execute(select(items).where(items.c.owner.in_(owners))).all()
        left = {item.record for item in noted if item.entry == inventory.entry}
        undone = self._drop_the_missing(person, since, left, derived)
        forgetting = any(entry.reason not in (Reason.PRUNED, Reason.RESTORED) for entry in since)
        remaining = {item.record: split(item.digests) for item in noted}
        self._cut_words(person, remaining, remaining.keys() if forgetting else derived)
        if forgetting:
            self._cut_quotes(person, remaining)
        if undone or any(entry.type.startswith("project") for entry in since):
            self._follow_projects(person, since, split(inventory.projects))
        if unlearned := [entry.at for entry in since if entry.reason == Reason.UNDONE and entry.type == "fact"]:
            # Distilling these turns again would bring back a fact whose learning was undone.
            distilled = [records.c.owner == person, rows.is_a(Turn), records.c.stored_at <= max(unlearned)]
            self._db.execute(update(records).where(*distilled, records.c.waiting).values(waiting=False))
        had = set(self._db.scalars(select(marks.c.digest).where(marks.c.owner == person, marks.c.imported.is_(None))))
        if lacking := set(map(bytes.fromhex, inventory.marks)) - had:
            self._db.execute(insert(marks), [{"owner": person, "digest": digest} for digest in lacking])

    def _drop_the_missing(
        self, person: int, since: Sequence[AnyRow], left: Collection[int], derived: Collection[int]
    ) -> bool:
        """Delete records that a pruning, an undone import or a removal took. Returns whether an import was undone."""
        prunings = [entry for entry in since if entry.record is None and entry.reason == Reason.PRUNED]
        pruned_until = max((entry.at - SHORTEST_RETENTION for entry in prunings), default=None)
        undid = any(entry.record is None and entry.reason == Reason.UNDONE for entry in since)
        brought_by = func.coalesce(records.c.imported, conversations.c.imported).label("brought_by")
        theirs = select(records.c.id, records.c.type, records.c.stored_at, brought_by).outerjoin(conversations)
        going, old, undone = [], [], set[int]()
        for record in self._db.execute(theirs.where(records.c.owner == person).order_by(records.c.stored_at)).all():
            if record.id in left:
                continue
            if undid and record.brought_by:
                going.append(record.id)
                # The summary of a session that has grown goes with any one of its imports.
                undone.update([] if record.type == "summary" else [record.brought_by])
            elif record.type == "turn":
                going += [record.id] if record.id in derived else []
                old += [record.id] if pruned_until and record.stored_at <= pruned_until else []
        # Pruning takes the oldest. Any beyond its count were lost, as a restore loses them, and should come back.
        going += old[: sum(entry.amount for entry in prunings)]
        self._delete(going)
        # Without its fingerprints, the same file can be brought again.
        self._db.execute(delete(marks).where(marks.c.owner == person, marks.c.imported.in_(undone)))
        self._db.execute(delete(schema.imports).where(schema.imports.c.id.in_(undone)))
        return undid

    def _cut_words(self, person: int, remaining: dict[int, set[bytes]], suspects: Collection[int]) -> None:
        """Cut removed sentences from summaries, and delete messages that were edited since."""
        talk = select(records.c.id, records.c.type, records.c.text).where(records.c.owner == person)
        emptied = []
        derived = dict.fromkeys(self._columns_of(records).intersection(["vectors", "features"]))
        for id_, type_, text in self._db.execute(talk.where(records.c.type.in_(["turn", "summary"]))).all():
            if id_ in remaining and id_ in suspects and id_ not in self._current:
                parts = parts_of(type_, text)
                kept = [part for part in parts if self._journal.digest(id_, part) in remaining[id_]]
                if not kept:
                    emptied.append(id_)
                elif kept != parts:
                    self._set([id_], text=" ".join(kept), embedder="", **derived)
        self._delete(emptied)

    def _cut_quotes(self, person: int, remaining: dict[int, set[bytes]]) -> None:
        """Remove the quotes that facts have lost because their messages were edited or partly forgotten."""
        quoted = select(evidence.c.id, evidence.c.fact, evidence.c.type, evidence.c.quote, records.c.text)
        quoted = quoted.join(records, records.c.id == evidence.c.fact).where(records.c.owner == person)
        for piece in self._db.execute(quoted).all():
            if piece.fact in remaining and self._journal.digest(piece.fact, piece.quote) not in remaining[piece.fact]:
                this = evidence.c.id == piece.id
                only_itself = update(evidence).where(this).values(quote=piece.text)
                self._db.execute(only_itself if piece.type in ("message", "command") else delete(evidence).where(this))

    def _follow_projects(self, person: int, since: Sequence[AnyRow], names: Collection[bytes]) -> None:
        """Delete the projects that were deleted, and replace the names that were erased."""
        deleted = {entry.other for entry in since if entry.type == "project"}
        theirs = select(projects.c.id, projects.c.name).where(projects.c.owner == person)
        for id_, name in self._db.execute(theirs).all():
            if id_ in deleted:
                self._delete(list(self._db.scalars(select(records.c.id).where(records.c.project == id_))))
            elif self._journal.digest("project", name.casefold()) in names:
                continue
            this = projects.c.id == id_
            self._db.execute(update(projects).where(this).values(name=f"project-{id_}"))
            self._db.execute(delete(projects).where(this, ~exists().where(records.c.project == id_)))

    def _drop_what_was_under_way(self) -> None:
        """Drop pending messages, notices and buttons. They were handled since, and may hold removed text."""
        handled = dict.fromkeys(self._columns_of(schema.inbox).intersection(schema.HANDLED))
        self._db.execute(update(schema.inbox).where(schema.inbox.c.event.is_not(None)).values(handled))
        self._db.execute(delete(schema.jobs).where(schema.jobs.c.kind.startswith(announcement_kind(""))))
        self._db.execute(update(schema.jobs).values(lease=None, leased_until=None))
        for table in (schema.buttons, schema.link_codes, schema.relayed):
            self._db.execute(delete(table))

    def _columns_of(self, table: Table) -> set[str]:
        """The first release's backups have fewer columns."""
        return {column["name"] for column in self._db.dialect.get_columns(self._db, table.name)}

    def _rows(self, query: Any, column: ColumnElement[int], ids: Iterable[int]) -> Iterator[AnyRow]:
        for batch in rows.batches(list(ids)):
            yield from self._db.execute(query.where(column.in_(batch)))

    def _set(self, ids: Sequence[int], *where: ColumnElement[bool], **values: Any) -> None:
        for batch in rows.batches(ids):
            self._db.execute(update(records).where(records.c.id.in_(batch), *where).values(values))

    def _delete(self, ids: Sequence[int]) -> None:
        for batch in rows.batches(ids):
            self._db.execute(delete(records).where(records.c.id.in_(batch)))
