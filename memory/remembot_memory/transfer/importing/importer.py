"""One file's way in: looked at whole, then stored batch by batch."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.errors import Refused
from remembot_memory.jobs.queue import JobKind
from remembot_memory.people.person import Person
from remembot_memory.records import Fact, PersonId, Turn
from remembot_memory.standpoint import Standpoint
from remembot_memory.storage import rows
from remembot_memory.storage.schema import imports, ledger, marks, projects, records
from remembot_memory.transfer import format as file
from remembot_memory.transfer.importing import fitting, relating
from remembot_memory.transfer.importing.batching import RECORDS_PER_BATCH, batches_of, load_in_pages, size
from remembot_memory.transfer.importing.clashes import Comparison, Forecast, undated_facts
from remembot_memory.transfer.importing.drafting import drafts_of
from remembot_memory.transfer.importing.run import RECORD, Run
from remembot_memory.transfer.importing.sifting import Sieve, Sifted
from remembot_memory.transfer.importing.storing import Stored, is_to_be_learned_from, store
from remembot_memory.transfer.importing.tally import Tally, distilling_cost
from remembot_memory.transfer.marks import Marker, marker
from remembot_memory.transfer.reading.source import Source

T = TypeVar("T", bound=file.Item)
Progress = Callable[[int, int], Awaitable[None]]
"""Hears how many items are done, and how many there are."""

DISTILLED_AT_ONCE = 100
DISTILLING_PAUSE = timedelta(seconds=10)
"""Between the further conversations when a model reads them, so that other people's learning gets its turn."""


class Importer:
    """Good for one call of `survey` or `carry_out`."""

    def __init__(self, standpoint: Standpoint, source: Source, owner: PersonId) -> None:
        self._at = standpoint
        self._source = source
        self._owner = owner
        self._tally = Tally(
            kind=source.kind,
            part=source.header.part,
            parts=source.header.parts,
            skipped=source.skipped,
            guessed_encodings=source.guessed_encodings,
        )
        self._marker = Marker(b"")
        self._id: int | None = None
        self._sieve = Sieve(owner, None, self._marker)
        self._entries_read = 0
        self._projects: list[file.Project] = []

    async def survey(self) -> Tally:
        async with self._at.engine.database.read() as db:
            await self._find(db, await marker(db))
        forecast = Forecast(self._owner, listed=not self._source.header.export)
        async for batch in batches_of(self._source.items()):
            async with self._at.engine.database.read() as db:
                self._projects += await self._new_projects(db, batch)
                self._tally.new["ledger line"] += len(await self._new_entries(db, batch))
                self._tally.count(sifted := await self._sift(db, batch))
            self._tally.tokens += await asyncio.to_thread(distilling_cost, sifted)
            forecast.add(batch, sifted)
        self._tally.count_projects(project.name for project in self._projects)
        person = (await self._at.viewer()).person
        async with self._at.engine.database.read() as db:
            await asyncio.to_thread(self._tally.note, await forecast.clashes(db))
            if not await self._sieve.marked(db, [self._part_mark(self._tally.part)]):
                await self._choose_settings(db, person)
        return self._tally

    async def carry_out(self, total: int, progress: Progress) -> Tally:
        await self._begin()
        done = 0
        async for batch in batches_of(self._source.items()):
            await (self._add_records if isinstance(batch[0], file.Said | file.Conversation) else self._add_other)(batch)
            done += sum(map(size, batch))
            await progress(done, total)
        await self._reconcile()
        await self._finish()
        return self._tally

    async def _find(self, db: AsyncConnection, by: Marker) -> None:
        begun = select(imports.c.id).where(
            imports.c.owner == self._owner, imports.c.source == by.mark(self._source.name)
        )
        self._marker, self._id = by, await db.scalar(begun.limit(1))
        self._sieve = Sieve(self._owner, self._id, by)
        if (part := self._tally.part) > 1 and not await self._sieve.marked(db, [self._part_mark(part - 1)]):
            raise Refused(f"That is part {part} of {self._tally.parts}. Import them in order, part {part - 1} first.")

    def _part_mark(self, part: int) -> bytes:
        return self._marker.mark("part", self._source.name, part)

    async def _begin(self) -> None:
        async with self._at.write() as (change, _):
            await self._find(change.db, by := await marker(change.db))
            if self._id is None:
                await change.db.execute(insert(imports), {"owner": self._owner, "source": by.mark(self._source.name)})
                await self._find(change.db, by)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[Run]:
        async with self._at.engine.change() as change:
            await change.version(self._owner)
            if self._id is None or not await change.db.scalar(select(imports.c.id).where(imports.c.id == self._id)):
                raise Refused("The import was undone while it ran.")
            archived = {project.name for project in self._projects if project.archived}
            yield Run(change, self._id, self._owner, self._at.account, self._marker, archived)

    async def _changed_something(self, run: Run) -> None:
        newest = await run.change.db.scalar(select(func.max(ledger.c.id)).where(ledger.c.owner == self._owner))
        latest = update(imports).where(imports.c.id == run.id).values(at=run.change.now, after_entry=newest or 0)
        await run.change.db.execute(latest)
        self._tally.id = run.id

    async def _sift(self, db: AsyncConnection, batch: Sequence[file.Item]) -> Sifted:
        drafts = await asyncio.to_thread(list, drafts_of(batch, self._owner, self._at.engine.clock(), self._marker))
        return await self._sieve.sift(db, drafts) if drafts else Sifted()

    async def _add_records(self, batch: Sequence[file.Item]) -> None:
        while True:
            async with self._at.engine.database.read() as db:
                sifted = await self._sift(db, batch)
            async with self._writing() as run:
                if await self._sieve.is_outdated(run.change.db, sifted):
                    continue
                found = {draft.item.id: here for draft, here in sifted.known if here and draft.item.id is not None}
                await run.note(RECORD, found, made=False)
                if sifted.new:
                    await self._schedule_learning(run, await store(run, sifted.new, self._sieve.neighbours))
                    await self._changed_something(run)
                return self._tally.count(sifted)

    async def _schedule_learning(self, run: Run, stored: Stored) -> None:
        waiting = [turn for draft, turn in stored if isinstance(turn, Turn) and is_to_be_learned_from(draft)]
        for number, conversation in enumerate(
            dict.fromkeys(t.conversation for t in waiting), self._tally.conversations
        ):
            wait = DISTILLING_PAUSE * max(number - DISTILLED_AT_ONCE, 0) if self._at.engine.model else timedelta()
            await run.change.schedule(JobKind.DISTIL, run.owner, subject=conversation, at=run.change.now + wait)

    async def _add_other(self, batch: Sequence[file.Item]) -> None:
        async with self._writing() as run:
            self._projects += await self._new_projects(run.change.db, batch)
            if merges := _only(file.Merge, batch):
                await relating.add_merges(run, merges)
            if links := _only(file.Links, batch):
                await relating.add_links(run, links)
            if entries := await self._new_entries(run.change.db, batch):
                await relating.add_entries(run, list(entries.values()))
                await run.mark(entries)
                self._tally.new["ledger line"] += len(entries)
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
        marked = {self._marker.mark("entry", self._source.name, self._tally.part, n): entry for n, entry in numbered}
        self._entries_read += len(entries)
        then = select(ledger.c.at, ledger.c.reason, ledger.c.type).where(ledger.c.at.in_({e.at for e in entries}))
        held = set(
            map(tuple, await db.execute(then.where(ledger.c.owner == self._owner, self._sieve.is_other(ledger))))
        )
        done = await self._sieve.marked(db, marked)
        return {mark: e for mark, e in marked.items() if mark not in done and (e.at, e.reason, e.type) not in held}

    async def _reconcile(self) -> None:
        async with self._at.engine.database.read() as db:
            mine = [records.c.owner == self._owner, rows.IS_ACTIVE]
            if not (arrived := await load_in_pages(db, Fact, *mine, records.c.waiting, records.c.imported == self._id)):
                return
            earlier = await load_in_pages(db, Fact, *mine, self._sieve.is_other(records))
            undated = await undated_facts(db, self._owner)
        listed = not self._source.header.export
        comparison = await asyncio.to_thread(Comparison.of, arrived, earlier, undated, listed=listed)
        for facts in rows.batches(arrived, RECORDS_PER_BATCH):
            verdicts = await asyncio.to_thread(comparison.verdicts, facts)
            self._tally.note(await asyncio.to_thread(comparison.clashes, verdicts))
            async with self._writing() as run:
                await fitting.act_on(run, facts, verdicts, comparison)

    async def _choose_settings(self, db: AsyncConnection, person: Person) -> None:
        offered, policy = self._source.header.settings, self._at.engine.policy
        self._tally.settings = await fitting.settings_to_adopt(db, offered, person, policy)

    async def _finish(self) -> None:
        person = (await self._at.viewer()).person
        async with self._writing() as run:
            db, header = run.change.db, self._source.header
            if names := self._tally.count_projects(project.name for project in self._projects):
                await run.projects(names)  # Those that hold anything were made with their first record.
                await self._changed_something(run)
            if not await self._sieve.marked(db, [finished := self._part_mark(header.part)]):
                await run.mark([finished])
                await self._choose_settings(db, person)
                if self._tally.settings:
                    await fitting.adopt(run, self._tally.settings, person)
                    await self._changed_something(run)
            if header.part >= header.parts:
                spent = delete(marks).where(marks.c.owner == self._owner, marks.c.imported == run.id)
                await db.execute(spent.where(marks.c.target.is_not(None)))


def _only(of: type[T], batch: Sequence[file.Item]) -> list[T]:
    return [item for item in batch if isinstance(item, of)]
