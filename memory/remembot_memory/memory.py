"""`Memory`, the entry point for a program that uses the engine as a library."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from remembot_memory.admin import Maintenance
from remembot_memory.backups.backups import refuse_if_lost
from remembot_memory.backups.journal_writer import JournalWriter
from remembot_memory.backups.store import Store
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.scope import Scope
from remembot_memory.records.errors import Refused
from remembot_memory.records.protocols import Clock, Embedder, LanguageModel, Policy, system_clock
from remembot_memory.storage.backup_folder import BackupFolder
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.database import Location, file_at
from remembot_memory.view import View


class Memory:
    """An open memory database. Get one from `Memory.open`, and read or write it through `view`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._maintenance = Maintenance(engine)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        path_or_url: Location,
        *,
        key: str | None = None,
        embedder: Embedder | Literal["minilm", "multilingual"] | None = "minilm",
        model: LanguageModel | None = None,
        clock: Clock = system_clock,
    ) -> AsyncIterator["Memory"]:
        """Open a SQLite file or a `postgresql://` URL. With no embedder, recall is by keywords alone.

        `key`, 64 hex digits, encrypts a new SQLite file, and is needed to open it again.
        """
        chosen = LocalEmbedder(embedder) if isinstance(embedder, str) else embedder
        if file := file_at(path_or_url, key):
            refuse_if_lost(Store(file))
        async with open_database(path_or_url, key) as database:
            engine = Engine(database, clock, Policy(), chosen, model)
            if file and BackupFolder(file).is_in_use():  # A bot backs this file up, so removals must reach its journal.
                await JournalWriter.start(engine, Store(file))
            yield cls(engine)

    def view(self, account: str, *, room: str | None = None) -> View:
        """Return the memory of the person with an account such as `telegram:7`, as seen in private or in a room."""
        if not account.strip() or (room is not None and not room.strip()):
            raise Refused('An account or room cannot be blank. Use an id such as "telegram:7".')
        return View(Scope(engine=self._engine, account=account, room=room))

    async def settle(self) -> None:
        """Finish the pending background work: learning from turns, and embedding. Nothing is pruned or decayed."""
        await self._maintenance.settle()
