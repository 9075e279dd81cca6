"""Importing at a person's request: previewing, importing and undoing."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from sqlalchemy import func, select

from remembot_memory.engine.change import NOT_UNDONE, newest_ledger_row
from remembot_memory.engine.scope import Scope
from remembot_memory.projects.projects import LONGEST_NAME
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import UNDO_PERIOD, Reason
from remembot_memory.records.phrase import Phrase, message_of
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import imports, ledger, records
from remembot_memory.text.decoding import encoding_named
from remembot_memory.text.intake import admit
from remembot_memory.transfer.importing.drafts import batches_of, size
from remembot_memory.transfer.importing.importer import Importer, Progress
from remembot_memory.transfer.importing.report import ImportReport
from remembot_memory.transfer.importing.undo import ImportUndone, undo
from remembot_memory.transfer.reading.listed import Reader
from remembot_memory.transfer.reading.source import Source, open_source, open_transcripts

_UNDOABLE = ledger.c.reason.in_([Reason.FORGOTTEN, Reason.MERGED, Reason.SUPERSEDED])


@dataclass(frozen=True, slots=True)
class OldImport:
    id: int
    at: datetime
    holds: Mapping[str, int]
    """The number of its records, by type."""


async def _ignore_progress(done: int, total: int) -> None:
    pass


class Imports:
    """One person's imports. A file must be seekable, as it is read more than once. `encoding` overrides the guess."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def preview(self, file: IO[bytes], name: str, *, encoding: str | None = None) -> ImportReport:
        viewer = await self._viewer()
        with _about_the_file():
            return await Importer(self._scope, await self._open(file, name, viewer, encoding), viewer.id).preview()

    async def import_file(
        self, file: IO[bytes], name: str, progress: Progress = _ignore_progress, *, encoding: str | None = None
    ) -> ImportReport:
        """Import a file, checking all of it before anything is written. After an interruption, call this again."""
        viewer = await self._viewer()
        with _about_the_file():
            source = await self._open(file, name, viewer, encoding)
        return await self._import(source, progress)

    async def preview_transcripts(
        self, paths: Sequence[Path], *, project: str | None = None, encoding: str | None = None
    ) -> ImportReport:
        viewer = await self._viewer()
        return await Importer(self._scope, await _local(paths, project, encoding), viewer.id).preview()

    async def import_transcripts(
        self,
        paths: Sequence[Path],
        progress: Progress = _ignore_progress,
        *,
        project: str | None = None,
        encoding: str | None = None,
    ) -> ImportReport:
        """Import the transcripts of coding agents in some files and folders, as one import.

        Each goes to the project of its repository, or to `project`, where "" means none. This looks at the folders
        that the transcripts name, so use `import_file` for a file that someone has sent.
        """
        await self._viewer()
        return await self._import(await _local(paths, project, encoding), progress)

    async def undo(self, id_: int | None = None) -> ImportUndone:
        """Undo the import with this id, or the latest, with all that was learned from it."""
        if (done := await self._latest(id_)) is None:
            raise Refused(
                Phrase("There is no import to undo.") if id_ is None else Phrase("That import has been undone already.")
            )
        return await undo(self._scope.engine, done)

    async def old_latest(self) -> OldImport | None:
        """Return the latest import if it is older than the undo period, since its file may be gone by now."""
        if (done := await self._latest()) is None or done.at >= self._scope.engine.clock() - UNDO_PERIOD:
            return None
        brought = select(records.c.type, func.count()).where(
            records.c.owner == done.owner, records.c.imported == done.id
        )
        async with self._scope.engine.database.read() as db:
            return OldImport(done.id, done.at, dict((await db.execute(brought.group_by(records.c.type))).all()))

    async def is_last_change(self) -> bool:
        """Whether `/undo` with no number should undo an import."""
        if (done := await self._latest()) is None or done.at < self._scope.engine.clock() - UNDO_PERIOD:
            return False
        since = [ledger.c.actor == done.owner, ledger.c.id > done.after_entry, ledger.c.imported.is_(None)]
        async with self._scope.engine.database.single_query() as db:
            return await newest_ledger_row(db, *since, _UNDOABLE, NOT_UNDONE) is None

    async def _import(self, source: Source, progress: Progress) -> ImportReport:
        total = 0
        with _about_the_file():
            async for batch in batches_of(source.items()):
                total += sum(map(size, batch))
        return await Importer(self._scope, source, (await self._scope.enrolled()).id).carry_out(total, progress)

    async def _latest(self, id_: int | None = None) -> AnyRow | None:
        async with self._scope.read() as (db, viewer):
            mine = select(imports).where(imports.c.owner == viewer.id, imports.c.at.is_not(None))
            mine = mine if id_ is None else mine.where(imports.c.id == id_)
            found = await db.execute(mine.order_by(imports.c.at.desc(), imports.c.id.desc()).limit(1))
            return found.first() if viewer.alone else None

    async def _viewer(self) -> Viewer:
        viewer = await self._scope.viewer()
        if viewer.room is not None:
            raise Refused(Phrase("Everyone in a room can open a file sent there. Send /import to me in private."))
        if viewer.person.consent is Consent.OFF:
            raise Refused(Phrase("Your memory is off, so I keep nothing. Send /memory on, then import it."))
        return viewer

    async def _open(self, file: IO[bytes], name: str, viewer: Viewer, encoding: str | None) -> Source:
        reader = Reader(self._scope.engine.clock(), viewer.person.tzinfo, encoding and encoding_named(encoding))
        return await asyncio.to_thread(open_source, file, name, reader)


async def _local(paths: Sequence[Path], project: str | None, encoding: str | None) -> Source:
    project = project and admit(project, what="project name", longest=LONGEST_NAME)
    return await asyncio.to_thread(open_transcripts, paths, project, encoding and encoding_named(encoding))


@contextmanager
def _about_the_file() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise Refused(
            Phrase("I can't import that file. {error} Nothing was changed.", error=message_of(error))
        ) from None
