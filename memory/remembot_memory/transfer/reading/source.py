"""Telling what a file is, by what is in it more than by its name."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Any

from remembot_memory.errors import Refused
from remembot_memory.transfer.format import Header, Item, Skill
from remembot_memory.transfer.reading import own
from remembot_memory.transfer.reading.assistants import conversation_items, maker_of
from remembot_memory.transfer.reading.checking import within
from remembot_memory.transfer.reading.claude_memories import MEMORY_KEYS, facts_in_memories, zips_in_manifest
from remembot_memory.transfer.reading.decoding import decode, encoding_of, is_a_guess
from remembot_memory.transfer.reading.json_stream import SNIFFED_BYTES, JsonStream
from remembot_memory.transfer.reading.limits import LARGEST_FILE, LARGEST_TEXT, MB
from remembot_memory.transfer.reading.listed import Reader, check_count
from remembot_memory.transfer.reading.skipped import Skipped
from remembot_memory.transfer.reading.texts import items_in_text
from remembot_memory.transfer.reading.zips import members_to_read

_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[{"]|\]\s*$))')
_NOT_AN_EXPORT = "It is JSON, but not an export from Remembot, ChatGPT or Claude. Look for conversations.json."
_SINGLE_KEYS = ("mapping", "chat_messages", "data_files", "account_uuid", *MEMORY_KEYS)


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    encoding: str | None

    def json(self) -> Iterator[tuple[str, Any, bool]]:
        with self.open() as content:
            yield from JsonStream(content, self.encoding).members()


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    kind: str
    """As in "That is a ..."."""
    items: Callable[[], Iterator[Item]]
    """Reads it from the start. Raises Refused at the first thing that is wrong."""
    name: str
    """The same for every copy of the file, and every part of one export."""
    header: Header = field(default_factory=Header)
    skipped: Skipped = field(default_factory=Skipped)
    """Complete once the items have been read."""
    guessed_encodings: tuple[str, ...] = ()


def open_source(file: IO[bytes], name: str, reader: Reader) -> Source:
    if (size := file.seek(0, os.SEEK_END)) > LARGEST_FILE:
        raise Refused(
            f"It is larger than my limit of {LARGEST_FILE // MB:,} MB. Import only the conversations from it."
        )
    file.seek(0)
    zipped = file.read(2) == b"PK" and file.read(1) in (b"\3", b"\5")
    reader = replace(reader, skipped=Skipped())
    members = (
        _unzipped(file, size, reader) if zipped else [Member(name, size, partial(_rewound, file), reader.encoding)]
    )
    if not _is_json(members[0]):
        return _texts(members, reader, _digest(file))
    first = members[0]
    if outline := own.outline(first.json):
        if members[1:]:
            raise Refused("It holds more than one export. Unzip it, and import them one at a time.")
        header, sections = outline
        read = partial(own.items, first.json, sections)
        return Source(kind="Remembot export", items=read, name=header.export or _digest(file), header=header)
    return _assistants_export(members, reader, _digest(file))


def _rewound(file: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    file.seek(0)
    return nullcontext(file)


def _digest(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(MB):
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError):
        raise Refused("The zip is damaged or cut short. Download it again.") from None


def _unzipped(file: IO[bytes], size: int, reader: Reader) -> list[Member]:
    @contextmanager
    def opened(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with _unzipping(), archive.open(member) as content:
            yield content

    with _unzipping():
        archive = zipfile.ZipFile(file)
        chosen = members_to_read(archive, size, reader.skipped)
    return [Member(member.filename, member.file_size, partial(opened, member), reader.encoding) for member in chosen]


def _is_json(member: Member) -> bool:
    with member.open() as content:
        start = content.read(SNIFFED_BYTES)
    if not start or member.name.lower().endswith(".md"):
        return False
    return member.name.lower().endswith(".json") or bool(
        _JSON.match(start.decode(json.detect_encoding(start), "replace"))
    )


def _objects(member: Member) -> Iterator[Any]:
    """Those of the outer list, or of the list "conversations". A small file may also be a single one."""
    single: dict[str, Any] = {}
    for key, value, listed in member.json():
        if listed and key in ("", "conversations"):
            yield value
        elif listed and key in _SINGLE_KEYS and member.size <= LARGEST_TEXT:
            single.setdefault(key, []).append(value)
        elif not listed and member.size <= LARGEST_TEXT:
            single[key] = value
    if not single.keys().isdisjoint(_SINGLE_KEYS):
        yield single


def _assistants_export(members: list[Member], reader: Reader, name: str) -> Source:
    """The first object of each file says what the file holds."""
    chats, memories, maker = [], [], None
    for member in members:
        if (first := next(_objects(member), None)) is None and not next(member.json(), None):
            continue
        if maker_of(first) or (members[1:] and "conversations" in member.name.lower().rpartition("/")[2]):
            chats.append(member)
            maker = maker or maker_of(first)
        elif isinstance(first, dict) and not first.keys().isdisjoint(("account_uuid", *MEMORY_KEYS)):
            memories.append(member)
        elif isinstance(first, dict) and (zips := zips_in_manifest(first)):
            raise Refused(
                f"It only lists the files of a Claude export. Download {zips} by its links, and import those."
            )
        elif members[1:]:
            reader.skipped.add("as a file in the zip that I don't read", member.name)
        else:
            raise Refused(_NOT_AN_EXPORT)
    if sum(member.size for member in memories) > LARGEST_TEXT:
        raise Refused(f"Its memories are larger than my limit of {LARGEST_TEXT // MB} MB. Import only your own.")
    facts = facts_in_memories([account for member in memories for account in _objects(member)], reader)
    if not (maker or facts):
        raise Refused(_NOT_AN_EXPORT if chats else "It is empty: it has no conversations or memories.")

    def items() -> Iterator[Item]:
        yield from facts
        skipped = Skipped()  # Each reading counts afresh.
        for number, raw in enumerate((raw for member in chats for raw in _objects(member)), 1):
            with within(f"Conversation {number}"):
                parts = list(conversation_items(raw, number, skipped))
            yield from parts
        reader.skipped.update(skipped)

    return Source(kind=f"{maker or 'Claude'} export", items=items, name=name, skipped=reader.skipped)


def _texts(members: list[Member], reader: Reader, name: str) -> Source:
    if sum(member.size for member in members) > LARGEST_TEXT:
        raise Refused(f"It is not JSON, and larger than my limit of {LARGEST_TEXT // MB} MB for text. Split it.")
    items: list[Item] = []
    guessed = set()
    for member in members:
        with member.open() as opened, within(member.name[-80:]) if members[1:] else nullcontext():
            content = opened.read(LARGEST_TEXT)
            encoding = member.encoding or encoding_of(content)
            if not member.encoding and is_a_guess(encoding):
                guessed.add(encoding)
            for item in items_in_text(decode(content, encoding), member.name, reader):
                items.append(item)
                check_count(len(items))
    if not items:
        why = f" What it holds was skipped {', or '.join(reader.skipped)}." if reader.skipped else ""
        raise Refused(f"It is empty: I found no facts in it.{why} Put one on each line, or in a column named “fact”.")
    return Source(
        kind="skill" if all(isinstance(item, Skill) for item in items) else "list of facts",
        items=lambda: iter(items),
        name=name,
        skipped=reader.skipped,
        guessed_encodings=tuple(sorted(guessed)),
    )
