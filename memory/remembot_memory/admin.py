"""Work across everyone's memory: background jobs, health, backups and keys.

Nothing here checks audiences, so code that handles chat may not import this module. The bot may not import the engine's
inner packages, so `__all__` also re-exports what its start-up code and command line need from them.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from functools import partial

from sqlalchemy import func, select

from remembot_memory.backups import backups, clean, dumps, moving
from remembot_memory.backups.backups import refuse_if_lost
from remembot_memory.backups.encrypt import Encrypted, backups_to_change, encrypt, opens, rekey
from remembot_memory.backups.journal_writer import JournalWriter
from remembot_memory.backups.restore import Restoration, restoring
from remembot_memory.backups.store import Store
from remembot_memory.documents.search import embed_documents, schedule_embedding
from remembot_memory.embedding.files import PRESETS, cached, uses_onnxruntime
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.engine.change import UNSAVED
from remembot_memory.engine.embed_job import embed, schedule_missing
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.job_queue import Handler, Job, JobCounts, Queue, Worker, announcement_kind, question_kind
from remembot_memory.engine.reminder_jobs import channel_kind, reminder_kind
from remembot_memory.engine.scope import Scope
from remembot_memory.facts.consolidate import consolidate_tonight
from remembot_memory.facts.learn import distil_conversation
from remembot_memory.facts.reconcile import keep
from remembot_memory.forgetting.expire import age
from remembot_memory.forgetting.remove import Scrubber, erase_person
from remembot_memory.forgetting.retention import held_back, stop_holding_back
from remembot_memory.forgetting.withdraw import MessageChanges
from remembot_memory.learning.english.describe import describe
from remembot_memory.learning.trial import Learning, try_learning
from remembot_memory.people.rooms import Rooms
from remembot_memory.people.suspension import follow_rules
from remembot_memory.records.errors import NotFound, Refused, StorageError
from remembot_memory.records.jobs import Health, JobKind
from remembot_memory.records.types import ConversationId, Evidence, Fact, PersonId, RecordId, Turn
from remembot_memory.reminders.due import Delivery, DueReminders
from remembot_memory.storage import copying, rows
from remembot_memory.storage.backup_folder import Backup, BackupFolder, Occasion
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.database import Database, file_at
from remembot_memory.storage.errors import Damaged
from remembot_memory.storage.file_lock import exclusive_lock, key_lock, take_shared_lock
from remembot_memory.storage.inspection import inspect_file, inspect_server, latest_texts
from remembot_memory.storage.migrate import REVISIONS, revision_of_file
from remembot_memory.storage.schema import accounts, conversations, people, records
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind, is_key, new_key

__all__ = [
    "LEARNING_AT_ONCE",
    "PRESETS",
    "REVISIONS",
    "Announcement",
    "Backup",
    "BackupFolder",
    "Damaged",
    "Database",
    "Delivery",
    "DueReminders",
    "Encrypted",
    "Engine",
    "Job",
    "JournalWriter",
    "Learning",
    "LocalEmbedder",
    "Maintenance",
    "MessageChanges",
    "Occasion",
    "Restoration",
    "Rooms",
    "Scope",
    "SqliteFile",
    "Store",
    "announcement_kind",
    "backups",
    "backups_to_change",
    "cached",
    "channel_kind",
    "clean",
    "copying",
    "dumps",
    "encrypt",
    "exclusive_lock",
    "file_at",
    "file_kind",
    "follow_rules",
    "health",
    "inspect_file",
    "inspect_server",
    "is_key",
    "key_lock",
    "latest_texts",
    "moving",
    "new_key",
    "open_database",
    "opens",
    "question_kind",
    "refuse_if_lost",
    "rekey",
    "reminder_kind",
    "restoring",
    "revision_of_file",
    "take_shared_lock",
    "try_learning",
    "uses_onnxruntime",
]

LEARNING_AT_ONCE = 25
"""From how many people's conversations a model learns at a time."""


async def health(database: Database, queue: Queue) -> Health:
    """Return the number of people, the size of the database and the jobs that are due."""
    async with database.single_query() as db:
        count = (await db.execute(select(func.count()).select_from(people))).scalar_one()
    return Health(count, await database.size(), await queue.backlog())


@dataclass(frozen=True, slots=True)
class Announcement:
    """Facts that were just learned in a conversation, and the account and room to tell about them."""

    account: str
    room: str | None
    facts: tuple[RecordId, ...]


class Maintenance:
    """Runs the engine's background jobs, and the operator's tasks."""

    def __init__(
        self,
        engine: Engine,
        clean_backups: Callable[[], Awaitable[object]] | None = None,
        learning_at_once: int = LEARNING_AT_ONCE,
    ) -> None:
        self._engine = engine
        self._clean_backups = clean_backups
        # Work that waits for a model has a worker of its own, so that it never holds up a vector or an erasure.
        quick: dict[str, Handler] = {JobKind.SCRUB: Scrubber(engine)}
        if engine.embedder.inner:
            quick[JobKind.EMBED] = partial(embed, engine)
        self.quick = self.worker(quick)
        self.learning = self.worker(
            {
                JobKind.DISTIL: partial(distil_conversation, engine),
                JobKind.CONSOLIDATE: partial(consolidate_tonight, engine),
            },
            at_once=learning_at_once if engine.model else 1,
        )
        # A manual takes a minute, which a person's new fact should not wait for.
        self.documents = self.worker({JobKind.EMBED_DOCUMENTS: partial(embed_documents, engine)})
        self.aging = self.worker({JobKind.AGE: partial(age, engine)})

    def worker(self, handlers: Mapping[str, Handler], at_once: int = 1) -> Worker:
        return Worker(self._engine.queue, self._engine.clock, handlers, at_once)

    async def learn_without_model(self, conversations: Iterable[ConversationId]) -> None:
        """With no model, run these conversations' due learning jobs now. With one, leave them to the worker."""
        if self._engine.model is None:
            for conversation in conversations:
                await self.learning.run_now(JobKind.DISTIL, conversation)

    async def tick(self) -> None:
        """Schedule the expiry job, and embedding for records whose vectors are missing or from another embedder."""
        async with self._engine.change() as change:
            await change.schedule(JobKind.AGE, None)
        await schedule_missing(self._engine)
        await schedule_embedding(self._engine)

    async def run_due(self) -> JobCounts:
        """Run every job that is due, then take erased text out of the backups."""
        await self.tick()
        counts = JobCounts()
        for worker in (self.learning, self.aging, self.quick, self.documents):
            done = await worker.run_due()
            counts = JobCounts(counts.done + done.done, counts.failed + done.failed)
        await self._clean()
        return counts

    async def settle(self, owner: PersonId | None = None) -> None:
        """Learn from all waiting turns and embed all records now, for everyone or for one owner."""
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
        if owner is None:
            await schedule_embedding(self._engine)
            await self.documents.run_due()
        await self._clean()

    async def erase(self, account: str, shown: Collection[str] | None = None) -> list[str]:
        """Erase the person who has this account, and return all their accounts.

        Refuses if the person has an account that is not among those `shown` to the operator.
        """
        async with self._engine.change(alone=True) as change:
            if (person := await change.db.scalar(select(accounts.c.owner).where(accounts.c.id == account))) is None:
                raise NotFound(f"Nothing is stored for {account}. Accounts look like telegram:7 or discord:200.")
            theirs = sorted(await change.db.scalars(select(accounts.c.id).where(accounts.c.owner == person)))
            if shown is not None and set(theirs).difference(shown):
                raise Refused("Nothing was erased: they have linked an account meanwhile. Run it again.")
            await erase_person(change, person, actor=None)
        self._engine.index_cache.discard(person)
        with suppress(StorageError):  # They are erased by now, and the job that clears the files stays due.
            await self.quick.run_due(person)
        await self._clean()
        return theirs

    async def _clean(self) -> None:
        """Take erased text out of the backups. This is not a queued job, because each machine has its own backups."""
        if self._clean_backups:
            await self._clean_backups()

    async def store_as_learned(self, statements: Iterable[tuple[str, Sequence[Turn]]]) -> None:
        """Store each sentence, unchecked, as a fact that was learned from one person's turns. This is for measuring."""
        known: list[Fact] = []
        async with self._engine.change() as change:
            for text, turns in statements:
                first = turns[0]
                named = describe(text, at=first.at, zone=UTC).mentions
                fact = Fact(id=UNSAVED, owner=first.owner, text=text, at=first.at, mentions=named)
                proof = [Evidence(quote=turn.text, at=turn.at, turn=turn.id) for turn in turns]
                known.append((await keep(change, fact, proof, [], known)).fact)

    async def held_back(self) -> Counter[PersonId]:
        """Count each person's messages that are kept only because the retention setting used to be longer."""
        return await held_back(self._engine)

    async def stop_holding_back(self, shown: Counter[PersonId]) -> None:
        """Delete the messages that `held_back` counted. Refuses if the counts differ from those `shown`."""
        await stop_holding_back(self._engine, shown)

    async def announcement(self, job: Job) -> Announcement | None:
        """Return what an announcement job should say, or None if its conversation is gone."""
        conversation, *facts = job.ids or [0]
        async with self._engine.database.single_query() as db:
            held = (await db.execute(select(conversations).where(conversations.c.id == conversation))).first()
        return Announcement(held.account, held.place or None, tuple(map(RecordId, facts))) if held else None
