"""Watching over a SQLite store while the bot runs: the daily backup, and word of damage."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from remembot.settings import Settings
from remembot.wording import count
from remembot_memory.errors import StorageError
from remembot_memory.protocols import Clock
from remembot_memory.safekeeping.backups import keep_up
from remembot_memory.safekeeping.folder import Folder
from remembot_memory.safekeeping.store import Store
from remembot_memory.storage import Database
from remembot_memory.storage.database import file_at
from remembot_memory.storage.sqlite import Sqlite

log = logging.getLogger(__name__)

RETRY_AFTER = timedelta(hours=1)


def store_of(settings: Settings) -> Store:
    if file := file_at(settings.database, settings.key):
        return Store(file)
    local = file_at(settings.model_copy(update={"database_url": None}).database, settings.key)
    assert local
    return Store(local, settings.database)


class Safekeeper:
    def __init__(self, database: Database, days: int, clock: Clock, alert: Callable[[str], Awaitable[None]]) -> None:
        self._store = database if isinstance(database, Sqlite) else None
        self._keep = timedelta(days=days)
        self._clock = clock
        self._alert = alert
        self._failed_at: datetime | None = None
        self._told_of_damage = False

    async def back_up(self) -> Path | None:
        """Returns the day's backup, if this call made it."""
        now = self._clock()
        if not (self._store and self._keep) or (self._failed_at and now < self._failed_at + RETRY_AFTER):
            return None
        try:
            return await keep_up(self._store.file, now, self._keep)
        except StorageError as error:
            self._failed_at = now
            await self._tell(f"The daily backup failed, and will be tried again in an hour. {error}")
            return None

    async def still_in_backups(self) -> str:
        """For a reply about something just erased: what may still hold its words, or "" if nothing does."""
        holding = await asyncio.to_thread(Folder(self._store.file).backups) if self._store else []
        return f"{count(len(holding), 'backup')} of mine may still hold the words." if holding else ""

    async def report_damage(self) -> None:
        """Whoever ran into it may have been a job or the dashboard, and the bot goes on with what it can still read."""
        if self._store and self._store.damage and not self._told_of_damage:
            self._told_of_damage = True
            await self._tell(str(self._store.damage))

    async def _tell(self, news: str) -> None:
        log.error("%s", news)
        with suppress(StorageError):  # Who the operators are is in the database too.
            await self._alert(news)
