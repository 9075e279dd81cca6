"""Importing one file: previewing it, and storing it batch by batch."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.fingerprints import Fingerprinter, fingerprinter
from remembot_memory.engine.scope import Scope
from remembot_memory.facts.reconcile import Verdict, settle
from remembot_memory.forgetting.retention import PRUNABLE
from remembot_memory.learning.statement import Relation
from remembot_memory.records.audience import Person
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Policy
from remembot_memory.records.types import Fact, PersonId, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import imports, ledger, marks, people, projects, records
from remembot_memory.transfer import format as file
from remembot_memory.transfer.format import Settings
from remembot_memory.transfer.importing.clashes import ClashForecast, Comparison, Outcome, undated_facts
from remembot_memory.transfer.importing.continuing import in_their_projects
from remembot_memory.transfer.importing.drafts import RECORDS_PER_BATCH, batches_of, drafts_of, load_in_pages, size
from remembot_memory.transfer.importing.filter import FilteredBatch, ImportFilter
from remembot_memory.transfer.importing.links import add_entries, add_links, add_merges
from remembot_memory.transfer.importing.progress import RECORD, ImportWrite
from remembot_memory.transfer.importing.report import ImportReport, distilling_cost
from remembot_memory.transfer.importing.store import Stored, is_to_be_learned_from, store
from remembot_memory.transfer.reading.source import Source

T = TypeVar("T", bound=file.Item)
Progress = Callable[[int, int], Awaitable[None]]
"""Called with the number of items done, and the total."""
DISTILLED_AT_ONCE = 100
DISTILLING_PAUSE = timedelta(seconds=10)
"""The gap between learning jobs after the first DISTILLED_AT_ONCE, so that other people's jobs can run too."""


class Importer:
    """Imports one file. Use an instance for a single call of `preview` or `carry_out`."""

    def __init__(self, scope: Scope, source: Source, owner: PersonId) -> None:
        self._scope = scope
        self._source = source
        self._owner = owner
        self._report = ImportReport(
            kind=source.kind,
            part=source.header.part,
            parts=source.header.parts,
            skipped=source.skipped,
            guessed_encodings=source.guessed_encodings,
        )
        self._fingerprinter = Fingerprinter(b"")
        self._id: int | None = None
        self._filter = ImportFilter(owner, None, self._fingerprinter)
        self._entries_read = 0
        self._projects: list[file.Project] = []

    async def preview(self) -> ImportReport:
        """Report what importing would do, without writing anything."""
        async with self._scope.engine.database.read() as db:
            await self._find(db, await fingerprinter(db))
        forecast = ClashForecast(self._owner, listed=not self._source.header.export)
        async for batch in batches_of(self._source.items()):
            async with self._scope.engine.database.read() as db:
                self._projects += await self._new_projects(db, batch)
                self._report.new["ledger line"] += len(await self._new_entries(db, batch))
                self._report.count(filtered := await self._filter_batch(db, batch))
            self._report.tokens += await asyncio.to_thread(distilling_cost, filtered)
            forecast.add(batch, filtered)
        self._report.count_projects(project.name for project in self._projects)
        person = (await self._scope.viewer()).person
        async with self._scope.engine.database.read() as db:
            await asyncio.to_thread(self._report.note, await forecast.clashes(db))
            if not await self._filter.marked(db, [self._part_mark(self._report.part)]):
                await self._choose_settings(db, person)
        return self._report

    async def carry_out(self, total: int, progress: Progress) -> ImportReport:
        """Store the file's contents, and report what was done."""
        await self._begin()
        done = 0
        async for batch in batches_of(self._source.items()):
            await (self._add_records if isinstance(batch[0], file.Said | file.Conversation) else self._add_other)(batch)
            done += sum(map(size, batch))
            await progress(done, total)
        await self._reconcile()
        await self._finish()
        return self._report

    async def _find(self, db: AsyncConnection, by: Fingerprinter) -> None:
        begun = select(imports.c.id).where(
            imports.c.owner == self._owner, imports.c.source == by.mark(self._source.name)
        )
        self._fingerprinter, self._id = by, await db.scalar(begun.limit(1))
        self._filter = ImportFilter(self._owner, self._id, by)
        if (part := self._report.part) > 1 and not await self._filter.marked(db, [self._part_mark(part - 1)]):
            raise Refused(
                Phrase(
                    "That is part {part} of {parts}. Import them in order, part {previous} first.",
                    part=part,
                    parts=self._report.parts,
                    previous=part - 1,
                )
            )

    def _part_mark(self, part: int) -> bytes:
        return self._fingerprinter.mark("part", self._source.name, part)

    async def _begin(self) -> None:
        async with self._scope.write() as (change, _):
            await self._find(change.db, by := await fingerprinter(change.db))
            if self._id is None:
                await change.db.execute(insert(imports), {"owner": self._owner, "source": by.mark(self._source.name)})
                await self._find(change.db, by)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[ImportWrite]:
        async with self._scope.engine.change() as change:
            await change.version(self._owner)
            if self._id is None or not await change.db.scalar(select(imports.c.id).where(imports.c.id == self._id)):
                raise Refused(Phrase("The import was undone while it ran."))
            archived = {project.name for project in self._projects if project.archived}
            yield ImportWrite(change, self._id, self._owner, self._scope.account, self._fingerprinter, archived)

    async def _changed_something(self, run: ImportWrite) -> None:
        newest = await run.change.db.scalar(select(func.max(ledger.c.id)).where(ledger.c.owner == self._owner))
        latest = update(imports).where(imports.c.id == run.id).values(at=run.change.now, after_entry=newest or 0)
        await run.change.db.execute(latest)
        self._report.id = run.id

    async def _filter_batch(self, db: AsyncConnection, batch: Sequence[file.Item]) -> FilteredBatch:
        batch = await in_their_projects(db, self._fingerprinter, self._owner, batch)
        drafts = await asyncio.to_thread(
            list, drafts_of(batch, self._owner, self._scope.engine.clock(), self._fingerprinter)
        )
        return await self._filter.filter_batch(db, drafts) if drafts else FilteredBatch()

    async def _add_records(self, batch: Sequence[file.Item]) -> None:
        while True:
            async with self._scope.engine.database.read() as db:
                filtered = await self._filter_batch(db, batch)
            async with self._writing() as run:
                if await self._filter.is_outdated(run.change.db, filtered):
                    continue
                found = {draft.item.id: here for draft, here in filtered.known if here and draft.item.id is not None}
                await run.note(RECORD, found, made=False)
                if filtered.new:
                    await self._schedule_learning(run, await store(run, filtered.new, self._filter.neighbours))
                    await self._changed_something(run)
                return self._report.count(filtered)

    async def _schedule_learning(self, run: ImportWrite, stored: Stored) -> None:
        waiting = [turn for draft, turn in stored if isinstance(turn, Turn) and is_to_be_learned_from(draft)]
        for number, conversation in enumerate(
            dict.fromkeys(t.conversation for t in waiting), self._report.conversations
        ):
            wait = DISTILLING_PAUSE * max(number - DISTILLED_AT_ONCE, 0) if self._scope.engine.model else timedelta()
            await run.change.schedule(JobKind.DISTIL, run.owner, subject=conversation, at=run.change.now + wait)

    async def _add_other(self, batch: Sequence[file.Item]) -> None:
        async with self._writing() as run:
            self._projects += await self._new_projects(run.change.db, batch)
            if merges := _only(file.Merge, batch):
                await add_merges(run, merges)
            if links := _only(file.Links, batch):
                await add_links(run, links)
            if entries := await self._new_entries(run.change.db, batch):
                await add_entries(run, list(entries.values()))
                await run.mark(entries)
                self._report.new["ledger line"] += len(entries)
                await self._changed_something(run)

    async def _new_projects(self, db: AsyncConnection, batch: Sequence[file.Item]) -> list[file.Project]:
        if not (named := _only(file.Project, batch)):
            return []
        mine = await db.scalars(select(projects.c.name).where(projects.c.owner == self._owner))
        taken = set(map(str.casefold, mine))
        return [project for project in named if project.name.casefold() not in taken]

    async def _new_entries(self, db: AsyncConnection, batch: Sequence[file.Item]) -> dict[bytes, file.Entry]:
        if not (entries := _only(file.Entry, batch)):
            return {}
        numbered = enumerate(entries, self._entries_read)
        marked = {
            self._fingerprinter.mark("entry", self._source.name, self._report.part, n): entry for n, entry in numbered
        }
        self._entries_read += len(entries)
        then = select(ledger.c.at, ledger.c.reason, ledger.c.type).where(ledger.c.at.in_({e.at for e in entries}))
        held = set(
            map(tuple, await db.execute(then.where(ledger.c.owner == self._owner, self._filter.is_other(ledger))))
        )
        done = await self._filter.marked(db, marked)
        return {mark: e for mark, e in marked.items() if mark not in done and (e.at, e.reason, e.type) not in held}

    async def _reconcile(self) -> None:
        async with self._scope.engine.database.read() as db:
            mine = [records.c.owner == self._owner, rows.IS_ACTIVE]
            if not (arrived := await load_in_pages(db, Fact, *mine, records.c.waiting, records.c.imported == self._id)):
                return
            earlier = await load_in_pages(db, Fact, *mine, self._filter.is_other(records))
            undated = await undated_facts(db, self._owner)
        listed = not self._source.header.export
        comparison = await asyncio.to_thread(Comparison.of, arrived, earlier, undated, listed=listed)
        for facts in rows.batches(arrived, RECORDS_PER_BATCH):
            verdicts = await asyncio.to_thread(comparison.verdicts, facts)
            self._report.note(await asyncio.to_thread(comparison.clashes, verdicts))
            async with self._writing() as run:
                await act_on(run, facts, verdicts, comparison)

    async def _choose_settings(self, db: AsyncConnection, person: Person) -> None:
        offered, policy = self._source.header.settings, self._scope.engine.policy
        self._report.settings = await settings_to_adopt(db, offered, person, policy)

    async def _finish(self) -> None:
        person = (await self._scope.viewer()).person
        async with self._writing() as run:
            db, header = run.change.db, self._source.header
            if names := self._report.count_projects(project.name for project in self._projects):
                await run.projects(names)  # Those that hold anything were made with their first record.
                await self._changed_something(run)
            if not await self._filter.marked(db, [finished := self._part_mark(header.part)]):
                await run.mark([finished])
                await self._choose_settings(db, person)
                if self._report.settings:
                    await adopt(run, self._report.settings, person)
                    await self._changed_something(run)
            if header.part >= header.parts and not self._source.may_grow:
                spent = delete(marks).where(marks.c.owner == self._owner, marks.c.imported == run.id)
                await db.execute(spent.where(marks.c.target.is_not(None)))


async def act_on(run: ImportWrite, facts: Sequence[Fact], verdicts: Sequence[Verdict], comparison: Comparison) -> None:
    """Apply the verdicts on imported facts. The later of two wins, and an undated entry never counts as later."""
    for fact, other, relation in verdicts:
        outcome = comparison.clash(fact, other).outcome if relation is Relation.CONTRADICTS else None
        if outcome is Outcome.UNDATED:
            await _keep_as_history(run, fact, other)
        elif outcome is not Outcome.BOTH_STAY:
            await settle(run.change, fact, [(other, relation)], actor=None)
    await run.change.db.execute(update(records).where(records.c.id.in_([f.id for f in facts])).values(waiting=False))


async def _keep_as_history(run: ImportWrite, entry: Fact, current: Fact) -> None:
    """Mark an entry as replaced by `current`. Unlike `supersede`, this leaves the current fact unchanged."""
    pair = {
        fact.id: fact
        for fact in await rows.load(run.change.db, Fact, records.c.id.in_([entry.id, current.id]), rows.IS_ACTIVE)
    }
    if len(pair) == 2:
        past = replace(pair[entry.id], successor=current.id, valid_until=entry.at)
        await run.change.move(past, State.SUPERSEDED, Reason.SUPERSEDED, actor=None, other=current.id)


async def settings_to_adopt(db: AsyncConnection, offered: Settings, person: Person, policy: Policy) -> dict[str, Any]:
    """Return the file's settings that the person has not chosen themselves. Consent is never imported."""
    wanted: dict[str, Any] = {"zone": offered.time_zone, "mode": offered.mode, "retention_days": offered.retention_days}
    wanted["language"] = offered.language
    wanted = {name: value for name, value in wanted.items() if value is not None and getattr(person, name) is None}
    if person.notices and not offered.notices:
        wanted["notices"] = False
    shorter = policy.retention(offered.retention_days) < policy.retention(person.retention_days)
    if shorter and await db.scalar(select(records.c.id).where(records.c.owner == person.id, PRUNABLE).limit(1)):
        wanted.pop("retention_days", None)  # It would prune messages that the file knows nothing of.
    return wanted


async def adopt(run: ImportWrite, wanted: Mapping[str, Any], person: Person) -> None:
    """Apply the file's settings, and store the old values for an undo."""
    await run.change.db.execute(update(people).where(people.c.id == run.owner), wanted)
    changed = {name: [getattr(person, name), value] for name, value in wanted.items()}
    await run.change.db.execute(update(imports).where(imports.c.id == run.id).values(settings=changed))


def _only(of: type[T], batch: Sequence[file.Item]) -> list[T]:
    return [item for item in batch if isinstance(item, of)]
