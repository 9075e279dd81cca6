"""Work across everyone's memory. It ignores audiences, so code that handles chat may not import it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import func, select

from remembot_memory.engine import Engine
from remembot_memory.errors import NotFound, Refused, StorageError
from remembot_memory.jobs.queue import Job, JobKind
from remembot_memory.jobs.worker import Handler, Tally, Worker
from remembot_memory.lifecycle.aging import age
from remembot_memory.lifecycle.consolidating import consolidate_tonight
from remembot_memory.lifecycle.distilling import distil_conversation
from remembot_memory.lifecycle.erasing import Scrubber, erase_person
from remembot_memory.lifecycle.pruning import held_back, stop_holding_back
from remembot_memory.recall.embedding import embed, schedule_missing
from remembot_memory.records import PersonId, RecordId, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import accounts, conversations, records


@dataclass(frozen=True, slots=True)
class Announcement:
    """Facts newly learned in a conversation, and where its owner held it."""

    account: str
    room: str | None
    facts: tuple[RecordId, ...]


class Maintenance:
    def __init__(self, engine: Engine, clean_backups: Callable[[], Awaitable[object]] | None = None) -> None:
        self._engine = engine
        self._clean_backups = clean_backups
        # Work that waits for a model has a worker of its own, so that it never holds up a vector or an erasure.
        quick: dict[str, Handler] = {JobKind.SCRUB: Scrubber(engine)}
        if engine.meaning.embedder:
            quick[JobKind.EMBED] = partial(embed, engine)
        self.quick = self.worker(quick)
        self.learning = self.worker(
            {
                JobKind.DISTIL: partial(distil_conversation, engine),
                JobKind.CONSOLIDATE: partial(consolidate_tonight, engine),
            }
        )
        self.aging = self.worker({JobKind.AGE: partial(age, engine)})

    def worker(self, handlers: Mapping[str, Handler]) -> Worker:
        return Worker(self._engine.queue, self._engine.clock, handlers)

    async def tick(self) -> None:
        """Ask for the work that the passing of time, or a change of embedder, calls for."""
        async with self._engine.change() as change:
            await change.schedule(JobKind.AGE, None)
        await schedule_missing(self._engine)

    async def run_due(self) -> Tally:
        await self.tick()
        tally = Tally()
        for worker in (self.learning, self.aging, self.quick):
            done = await worker.run_due()
            tally = Tally(tally.done + done.done, tally.failed + done.failed)
        await self._clean()
        return tally

    async def settle(self, owner: PersonId | None = None) -> None:
        """Distil and embed all that is waiting, due or not: everyone's, or one person's."""
        waiting = select(records.c.owner, records.c.conversation, func.max(records.c.id))
        waiting = waiting.where(records.c.waiting, rows.is_a(Turn), rows.IS_ACTIVE)
        waiting = waiting.group_by(records.c.owner, records.c.conversation)
        if owner is not None:
            waiting = waiting.where(records.c.owner == owner)
        async with self._engine.change() as change:
            for whose, conversation, last in (await change.db.execute(waiting)).all():
                await change.schedule(JobKind.DISTIL, whose, subject=conversation, ids=[last])
        await self.learning.run_due(owner)
        await schedule_missing(self._engine)
        await self.quick.run_due(owner)
        await self._clean()

    async def erase(self, account: str, shown: Collection[str] | None = None) -> list[str]:
        """Erase the person behind an account, if they have none but those `shown`. Returns all that were theirs."""
        async with self._engine.change(alone=True) as change:
            if (person := await change.db.scalar(select(accounts.c.owner).where(accounts.c.id == account))) is None:
                raise NotFound(f"Nothing is stored for {account}. Accounts look like telegram:7 or discord:200.")
            theirs = sorted(await change.db.scalars(select(accounts.c.id).where(accounts.c.owner == person)))
            if shown is not None and set(theirs).difference(shown):
                raise Refused("Nothing was erased: they have linked an account meanwhile. Run it again.")
            await erase_person(change, person, actor=None)
        self._engine.catalog.discard(person)
        with suppress(StorageError):  # They are erased by now, and the job that clears the files stays due.
            await self.quick.run_due(person)
        await self._clean()
        return theirs

    async def _clean(self) -> None:
        """Not a row of the jobs table, because each machine has backups of its own."""
        if self._clean_backups:
            await self._clean_backups()

    async def held_back(self) -> Counter[PersonId]:
        return await held_back(self._engine)

    async def stop_holding_back(self, shown: Counter[PersonId]) -> None:
        await stop_holding_back(self._engine, shown)

    async def announcement(self, job: Job) -> Announcement | None:
        conversation, *facts = job.ids or [0]
        async with self._engine.database.glance() as db:
            held = (await db.execute(select(conversations).where(conversations.c.id == conversation))).first()
        return Announcement(held.account, held.place or None, tuple(map(RecordId, facts))) if held else None
