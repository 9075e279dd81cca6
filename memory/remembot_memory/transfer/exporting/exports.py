"""Exporting a person's memory: as JSON, as a zip, or as several zips that each fit in a chat."""

import asyncio
import io
import json
import zipfile
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from math import ceil
from typing import IO, TypeVar

from remembot_memory.engine.scope import Scope
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.transfer.exporting.items import ItemReader, Json, Page
from remembot_memory.transfer.exporting.markdown import Notes
from remembot_memory.transfer.format import FORMAT, JSON_NAME, SECTIONS

T = TypeVar("T")
ZIP_NAME = f"{FORMAT}.zip"
_MORE_PARTS_EACH_TRY = 1.2


class Exports:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def document(self) -> Json:
        """Return the whole export, ready for `json.dumps`."""
        async with self._item_reader() as reader:
            document: Json = await reader.header() | {section: [] for section in SECTIONS}
            async for section, items in reader.pages():
                document[section] += items
        return document

    async def files(self, largest: int | None) -> dict[str, bytes]:
        """Return the export's files by name, each at most `largest` bytes long."""
        header = await self.document()
        pages, notes = [(section, header.pop(section)) for section in SECTIONS], Notes(header)
        for page in pages:
            notes.add(*page)
        return await asyncio.to_thread(lambda: pack(header, pages, notes.files(), largest))

    async def write_json(self, out: IO[bytes]) -> Notes:
        """Write the JSON a page at a time, to use little memory. Returns the Markdown notes, which are not written."""
        async with self._item_reader() as reader:
            notes = Notes(header := await reader.header())
            writer = await asyncio.to_thread(JsonWriter, out, header)
            async for page in reader.pages():
                await asyncio.to_thread(writer.add, *page)
                notes.add(*page)
        await asyncio.to_thread(writer.close)
        return notes

    async def write_zip(self, out: IO[bytes]) -> None:
        with new_zip(out) as archive:
            with archive.open(JSON_NAME, "w", force_zip64=True) as member:
                notes = await self.write_json(member)
            await asyncio.to_thread(lambda: add_files(archive, notes.files()))

    @asynccontextmanager
    async def _item_reader(self) -> AsyncIterator[ItemReader]:
        await self._scope.enrolled()
        async with self._scope.read() as (db, viewer):
            if not viewer.alone:
                raise Refused(Phrase("An export holds your private memories too. Ask for it in private."))
            yield ItemReader(db, viewer.id, self._scope.engine.clock())


class JsonWriter:
    """Writes an export as JSON with one item a line, so that grep and diff work on it."""

    def __init__(self, out: IO[bytes], header: Json) -> None:
        self._out = out
        self._sections = iter(SECTIONS)
        self._open: str | None = None
        self._empty = True
        self._write("{\n" + ",\n".join(f'"{name}": {_dumps(value)}' for name, value in header.items()))

    def add(self, section: str, items: Iterable[Json]) -> None:
        while self._open != section:
            self._start(next(self._sections))
        for item in items:
            self._write(f"{'' if self._empty else ','}\n{_dumps(item)}")
            self._empty = False

    def close(self) -> None:
        for section in self._sections:
            self._start(section)
        self._write("\n]\n}\n")

    def _start(self, section: str) -> None:
        self._write(("\n]" if self._open else "") + f',\n"{section}": [')
        self._open, self._empty = section, True

    def _write(self, text: str) -> None:
        self._out.write(text.encode())


def new_zip(out: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED)


def add_files(archive: zipfile.ZipFile, files: Mapping[str, str] | Mapping[str, bytes]) -> None:
    for path, content in files.items():
        archive.writestr(path, content)


def pack(header: Json, pages: Sequence[Page], notes: Mapping[str, str], largest: int | None) -> dict[str, bytes]:
    """Return an export's files by name, each at most `largest` bytes.

    If both fit, they are the JSON and a zip. Otherwise they are the zip alone, which includes the JSON, or else
    numbered zips of the JSON and of the notes.
    """
    document = _document(header, pages)
    whole = _zipped({JSON_NAME: document} | {path: text.encode() for path, text in notes.items()})
    fitting = {
        name: file for name, file in ((JSON_NAME, document), (ZIP_NAME, whole)) if len(file) <= (largest or len(file))
    }
    if largest is None or ZIP_NAME in fitting:
        return fitting

    def part(some: Sequence[Page], number: int, of: int) -> bytes:
        return _zipped({JSON_NAME: _document(header | {"part": number, "parts": of}, some)})

    items = [(section, [item]) for section, page in pages for item in page]
    files = _named(FORMAT, _split(items, lambda page: len(_dumps(page)), part, largest))
    readable = _split(list(notes.items()), lambda note: len(note[1]), lambda some, *_: _zipped(dict(some)), largest)
    return files | _named("remembot-notes", readable)


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _document(header: Json, pages: Iterable[Page]) -> bytes:
    writer = JsonWriter(out := io.BytesIO(), header)
    for page in pages:
        writer.add(*page)
    writer.close()
    return out.getvalue()


def _zipped(files: Mapping[str, str] | Mapping[str, bytes]) -> bytes:
    with new_zip(out := io.BytesIO()) as archive:
        add_files(archive, files)
    return out.getvalue()


def _split(
    items: Sequence[T], weigh: Callable[[T], int], make: Callable[[Sequence[T], int, int], bytes], largest: int
) -> list[bytes]:
    """Split items into evenly weighted files, trying more parts until each compresses to at most `largest` bytes."""
    weights, wanted = list(map(weigh, items)), 1
    while True:
        runs: list[list[T]] = [[]]
        share, weight = sum(weights) / wanted, 0
        for item, more in zip(items, weights, strict=True):
            if runs[-1] and weight + more > share:
                runs.append([])
                weight = 0
            runs[-1].append(item)
            weight += more
        files = [make(run, number, len(runs)) for number, run in enumerate(runs, 1)]
        worst = max((len(file) for file, run in zip(files, runs, strict=True) if len(run) > 1), default=0)
        if worst <= largest:
            return files
        wanted = ceil(wanted * worst / largest * _MORE_PARTS_EACH_TRY)


def _named(stem: str, parts: Sequence[bytes]) -> dict[str, bytes]:
    if len(parts) == 1:
        return {f"{stem}.zip": parts[0]}
    width = len(str(len(parts)))
    return {f"{stem}-{number:0{width}}-of-{len(parts)}.zip": part for number, part in enumerate(parts, 1)}
