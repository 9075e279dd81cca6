"""While the bot runs, make daily backups, remove erased data from them, and report damage."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Event
from time import monotonic
from typing import TypeVar

from remembot.app.store import store_of
from remembot.settings.schema import Settings
from remembot.texts.language import _, ngettext
from remembot_memory.admin import (
    Engine,
    JournalWriter,
    Store,
    backups,
    clean,
    copying,
    dumps,
    moving,
    take_shared_lock,
)
from remembot_memory.records.errors import StorageError
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_AFTER = timedelta(hours=1)
CHECK_SECONDS = 60
"""How often to check for changed permissions, and for erasures that another process made."""
REST_PER_SECOND_OF_CLEANING = 10
"""Pausing batches the erasures, so nobody can keep the disk busy by erasing one thing after another."""
SERVER_KEEPS = Phrase("The database server keeps deleted rows in its own files until it reuses their space.")
ONLY_THE_SERVER_KEEPS = Phrase(
    "No backup of mine holds erased words, but the database server keeps deleted rows in its own files until it "
    "reuses their space."
)


async def check_before_opening(settings: Settings, clock: Clock) -> None:
    """Refuse to start if the database is lost, and back up PostgreSQL before an upgrade of its schema."""
    await asyncio.to_thread(backups.refuse_if_lost, store := store_of(settings))
    if store.url and settings.backup_days:
        await asyncio.to_thread(backups.back_up_before_upgrade, store, clock())


class BackupScheduler:
    def __init__(self, engine: Engine, store: Store, days: int, alert: Callable[[str], Awaitable[None]]) -> None:
        self._engine = engine
        self._store = store
        self._keep = timedelta(days=days)
        self._alert = alert
        self._failed_at: datetime | None = None
        self._told_of_damage = False
        self._next_check = self._rest_until = 0.0

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Keep the journal of erasures up to date. Enter this before anything is read from the store."""
        with ExitStack() as holding:
            if self._store.url:
                await self._start_on_postgres(holding)
            self._writer = await JournalWriter.start(self._engine, self._store)
            yield
            await self._catch_up()

    async def _start_on_postgres(self, holding: ExitStack) -> None:
        try:
            if kept := await asyncio.to_thread(moving.retire_moved_file, self._store, self._engine.clock()):
                log.warning("%s was moved to PostgreSQL earlier. It is now the backup %s.", self._store.file.path, kept)
            # Or `remembot rekey` would run beside a process that goes on writing backups with the old key.
            holding.enter_context(closing(take_shared_lock(self._store.file)))
            if self._keep:
                dumps.need_tool()
        except StorageError as error:
            log.error("Backups are not in order. %s", error)

    async def back_up(self) -> Path | None:
        """Make the day's backup if it is due, and return its path."""
        now = self._engine.clock()
        await self.clean_backups()
        if not self._keep or (self._failed_at and self._failed_at <= now < self._failed_at + RETRY_AFTER):
            return None
        try:
            return await _on_a_thread(partial(backups.back_up_if_due, self._store, now, self._keep))
        except StorageError as error:
            self._failed_at = now
            await self._tell(
                Phrase("The daily backup failed, and will be tried again in an hour. {error}", error=error)
            )
            return None

    async def look_for_erasures(self) -> None:
        if monotonic() >= self._rest_until and (self._writer.has_new_removals or monotonic() >= self._next_check):
            self._writer.has_new_removals, self._next_check = False, monotonic() + CHECK_SECONDS
            if self._store.url and self._writer.journal.path.exists():  # A server can go back under a running bot.
                await self._writer.repair_if_older_copy()
            await self.clean_backups()

    async def clean_backups(self) -> None:
        await self._catch_up()
        started = monotonic()
        try:
            await _on_a_thread(partial(clean.clean, self._store, self._writer.journal, self._engine.clock()))
            self._rest_until = monotonic() + (monotonic() - started) * REST_PER_SECOND_OF_CLEANING
        except StorageError as error:
            self._rest_until = monotonic() + RETRY_AFTER.total_seconds()
            await self._tell(
                Phrase(
                    "Erased words are still in a backup, and taking them out will be tried again. {error}", error=error
                )
            )

    async def not_clean(self) -> list[str]:
        """Return the names of the backups that may still hold erased words."""
        if self._writer.behind:
            return [backup.file.path.name for backup in await asyncio.to_thread(self._store.folder.backups)]
        paths = await asyncio.to_thread(clean.not_clean, self._store, self._writer.journal)
        return [path.name for path in paths if copying.UNFINISHED not in path.name]

    async def still_in_backups(self) -> str:
        """Tell a person what may still hold their erased words. Returns "" if nothing does."""
        try:
            some = (
                ngettext(
                    "{count:,} backup of mine may still hold erased words.",
                    "{count:,} backups of mine may still hold erased words.",
                    len(holding),
                )
                if (holding := await self.not_clean())
                else ""
            )
        except (StorageError, OSError):  # A file can go while it is looked at.
            some = _("My backups may still hold erased words.")
        if not some:
            return _(ONLY_THE_SERVER_KEEPS) if self._store.url else ""
        notice = some + " " + _("I am taking them out; /privacy says when that is done.")
        return f"{notice} {_(SERVER_KEEPS)}" if self._store.url else notice

    async def report_damage(self) -> None:
        """Tell the operators, once, that the database is damaged. The bot carries on with what it can still read."""
        database = self._engine.database
        if database.damage and not self._told_of_damage:
            self._told_of_damage = True
            await self._tell(str(database.damage))

    async def _catch_up(self) -> None:
        if self._writer.behind or self._store.folder.path.is_dir():
            await self._writer.catch_up()

    async def _tell(self, news: str) -> None:
        log.error("%s", news)
        with suppress(StorageError):  # Who the operators are is in the database too.
            await self._alert(news)


async def _on_a_thread(work: Callable[[Event], T]) -> T:
    stop = Event()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.set()  # A shutdown must not wait for a large copy.
