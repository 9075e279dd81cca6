"""A database and its backups folder, with blocking access for code that runs off the event loop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection

from remembot_memory.storage.backup_folder import COPY, DUMP, BackupFolder, Occasion
from remembot_memory.storage.connect import database_at
from remembot_memory.storage.database import Database
from remembot_memory.storage.sqlite_file import SqliteFile, blocking

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Store:
    file: SqliteFile
    """The SQLite file. With a `url` the file does not exist, but it still gives the backups their folder and key."""
    url: str | None = field(default=None, repr=False)

    @property
    def folder(self) -> BackupFolder:
        return BackupFolder(self.file)

    @property
    def name(self) -> str:
        return database_at(self.url).name if self.url else str(self.file.path)

    def place_for(self, at: datetime, occasion: Occasion, folder: Path | None = None) -> SqliteFile:
        """Return an unused name for a new backup."""
        return self.folder.place_for(at, occasion, folder, DUMP if self.url else COPY)

    def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one snapshot, without creating or upgrading anything. This blocks."""
        if self.url:
            return asyncio.run(_on_server(database_at(self.url), work, writing=False))
        with blocking(self.file, read_only=True) as db:
            db.exec_driver_sql("BEGIN")
            return work(db)

    def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction. This blocks."""
        if self.url:
            return asyncio.run(_on_server(database_at(self.url), work, writing=True))
        with blocking(self.file) as db:
            db.exec_driver_sql("BEGIN IMMEDIATE")
            result = work(db)
            db.commit()
            return result


async def _on_server(server: Database, work: Callable[[Connection], T], *, writing: bool) -> T:
    try:
        async with server.write() if writing else server.read() as db:
            return await db.run_sync(work)
    finally:
        await server.close()
