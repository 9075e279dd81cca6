"""Exporting a person's memory, importing a file into it, and undoing an import."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.channels import Attachment
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.decoding import encoding_named
from remembot_memory.view import ImportReport, ImportUndone, OldImport

Progress = Callable[[int, int], Awaitable[None]]
_FORMAT_SUFFIXES = (".json", ".jsonl", ".md", ".markdown", ".csv", ".tsv")


@dataclass(frozen=True, slots=True)
class ImportFile:
    """A file on the caller's channel. It holds none of the person's words, so a button may store it."""

    handle: str
    name: str
    encoding: str | None = None


@action(Who.ANYONE_KNOWN)
async def export_files(caller: Caller) -> dict[str, bytes]:
    """Everything that the person owns, by file name, in files that are small enough for the caller's channel."""
    return await caller.view.exports.files(caller.services.outbox.largest_file(caller.origin))


async def ignore_progress(done: int, total: int) -> None:
    pass


def import_file_of(attached: Attachment, encoding: str | None) -> ImportFile:
    return ImportFile(attached.handle, _anonymous_name(attached.name), encoding_named(encoding) if encoding else None)


@action()
async def preview_import(
    caller: Caller, attachments: Sequence[Attachment], encoding: str | None = None
) -> tuple[ImportFile, ImportReport]:
    """Report what importing the one attached file would do, and return that file as `import_file` takes it."""
    if caller.origin.room:
        raise NotAllowed(Phrase("I import only in private, because others can open a file that is sent in a room."))
    if len(attachments) != 1:
        raise Refused(Phrase("Send one file at a time, or zip them together."))
    file = import_file_of(attachments[0], encoding)
    async with _downloaded(caller, file) as content:
        return file, await caller.view.imports.preview(content, file.name, encoding=file.encoding)


@action(writes=True, needs_confirming=True, refusal=Phrase("I may no longer keep anything new for you."))
async def import_file(caller: Caller, file: ImportFile, progress: Progress = ignore_progress) -> ImportReport:
    """Import a previewed file. `progress` is called with the number of entries done, and their total."""
    async with _downloaded(caller, file) as content:
        return await caller.view.imports.import_file(content, file.name, progress, encoding=file.encoding)


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def undo_import(caller: Caller, id_: int) -> ImportUndone:
    return await caller.view.imports.undo(id_)


@action(writes=True)
async def undo_last_import(caller: Caller) -> ImportUndone | OldImport:
    """Undo the latest import. If it is so old that its file may be gone, change nothing and describe it instead."""
    return await caller.view.imports.old_latest() or await caller.view.imports.undo()


@action(Who.ANYONE_KNOWN, writes=True)
async def undo_import_if_last_change(caller: Caller) -> ImportUndone | None:
    """Undo the latest import if it is recent and the person has changed nothing since."""
    imports = caller.view.imports
    return await imports.undo() if await imports.is_last_change() else None


def _anonymous_name(name: str) -> str:
    """Keep only the part of a file's name that tells its format."""
    path = PurePath(name.lower())
    return path.name if path.name == "skill.md" else f"file{path.suffix if path.suffix in _FORMAT_SUFFIXES else ''}"


@asynccontextmanager
async def _downloaded(caller: Caller, file: ImportFile) -> AsyncIterator[IO[bytes]]:
    """Download into a file that has no name on disk, so that not even a crash leaves it behind."""
    with await asyncio.to_thread(TemporaryFile) as content:
        await caller.services.outbox.download(caller.origin, file.handle, content)
        yield content
