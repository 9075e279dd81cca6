"""Detecting a file's format, mainly from its content, and choosing which files of a zip to read."""

import hashlib
import json
import os
import re
import string
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import IO, Any

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.decoding import decode, encoding_of, is_a_guess
from remembot_memory.transfer.format import JSON_NAME, Header, Item, Skill
from remembot_memory.transfer.reading import json_stream
from remembot_memory.transfer.reading.assistants import (
    MEMORY_KEYS,
    conversation_items,
    facts_in_memories,
    maker_of,
    zips_in_manifest,
)
from remembot_memory.transfer.reading.checks import (
    FEW_VALUES,
    LARGEST_FILE,
    LARGEST_TEXT,
    LARGEST_UNPACKED,
    MB,
    MOST_EXPANSION,
    MOST_VALUES_PER_PACKED_BYTE,
    MOST_ZIP_MEMBERS,
    Skipped,
    within,
)
from remembot_memory.transfer.reading.json_stream import SNIFFED_BYTES, JsonStream
from remembot_memory.transfer.reading.listed import Reader, check_count, check_lines
from remembot_memory.transfer.reading.notes import facts_in_notes
from remembot_memory.transfer.reading.skill import looks_like_a_skill, read_skill
from remembot_memory.transfer.reading.table import facts_in_table, find_table, guess_table
from remembot_memory.transfer.reading.transcripts import sessions

_MARKDOWN_TABLE = re.compile(r"^\|? ?:?-{3,}+:? ?\|", re.MULTILINE)
# The first of these that any file matches says what the zip is.
_WANTED = (
    re.escape(JSON_NAME),
    r"conversations(-\d+)?\.json|memories(-\d+|/[^/]+)?\.json",
    r"(memory|user|skill)\.md",
)
_READABLE = (".json", ".md", ".txt", ".csv", ".tsv")
_SEPARATORS_IN_TEXT = f"{string.punctuation}\t\r\n§".encode()
_ENCRYPTED = 0x1
_CLAUDES_OTHER_FILES = re.compile(r"(?:^|/)(?:users\.json|login_history\.json|(?:projects|design_chats)/[^/]+\.json)$")
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[{"]|\]\s*$))')
_NOT_AN_EXPORT = Phrase("It is JSON, but not an export from Remembot, ChatGPT or Claude. Look for conversations.json.")
_SINGLE_KEYS = ("mapping", "chat_messages", "data_files", "account_uuid", *MEMORY_KEYS)


@dataclass(frozen=True, slots=True)
class Member:
    """One file to read: the upload itself, or a file inside a zip."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    encoding: str | None

    def json(self) -> Iterator[tuple[str, Any, bool]]:
        with self.open() as content:
            yield from JsonStream(content, self.encoding).members()


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """An opened file, ready to import."""

    kind: str
    """The format's name, which completes "That is a ..."."""
    items: Callable[[], Iterator[Item]]
    """Reads the file from the start. Raises Refused at the first error."""
    name: str
    """An id that is the same for every copy of the file, and every part of one export."""
    header: Header = field(default_factory=Header)
    skipped: Skipped = field(default_factory=Skipped)
    """What was left out. It is complete once the items have been read."""
    guessed_encodings: tuple[str, ...] = ()
    may_grow: bool = False
    """Whether a later import may continue its conversations."""


def open_source(file: IO[bytes], name: str, reader: Reader) -> Source:
    """Detect a file's format, and open it for reading. Raises Refused if it cannot be imported."""
    if (size := file.seek(0, os.SEEK_END)) > LARGEST_FILE:
        raise Refused(
            Phrase(
                "It is larger than my limit of {largest_file:,} MB. Import only the conversations from it.",
                largest_file=LARGEST_FILE // MB,
            )
        )
    file.seek(0)
    zipped = file.read(2) == b"PK" and file.read(1) in (b"\3", b"\5")
    reader = replace(reader, skipped=Skipped())
    if not zipped and (transcript := sessions.sent_transcript(file, name, reader.encoding)):
        return _transcripts([transcript], reader.skipped)
    if not zipped and name.lower().endswith(sessions.SUFFIX):
        raise Refused(Phrase("It is not a transcript of Claude Code, Codex or pi, or it has no messages yet."))
    members = (
        _unzipped(file, size, reader) if zipped else [Member(name, size, partial(_rewound, file), reader.encoding)]
    )
    if not _is_json(members[0]):
        return _texts(members, reader, _digest(file))
    first = members[0]
    if outline := json_stream.outline(first.json):
        if members[1:]:
            raise Refused(Phrase("It holds more than one export. Unzip it, and import them one at a time."))
        header, sections = outline
        read = partial(json_stream.items, first.json, sections)
        return Source(kind=Phrase("Remembot export"), items=read, name=header.export or _digest(file), header=header)
    return _assistants_export(members, reader, _digest(file))


def open_transcripts(paths: Sequence[Path], project: str | None, encoding: str | None) -> Source:
    """Open the transcripts in files and folders of this machine. This looks for the repositories that they name."""
    return _transcripts(sessions.local_transcripts(paths, project, encoding, skipped := Skipped()), skipped)


def _transcripts(found: Sequence[sessions.Transcript], skipped: Skipped) -> Source:
    read = partial(sessions.conversations_in, found, skipped)
    kind, name = sessions.kind_of(found), sessions.name_of(found)
    return Source(kind=kind, items=read, name=name, skipped=skipped, may_grow=True)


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
        raise Refused(Phrase("The zip is damaged or cut short. Download it again.")) from None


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
    """The objects in the outer list, or in the list "conversations". A small file may also be a single object."""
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
    """Open a ChatGPT or Claude export. The first object of each file shows what that file holds."""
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
                Phrase(
                    "It only lists the files of a Claude export. Download {zips} by its links, and import those.",
                    zips=zips,
                )
            )
        elif members[1:]:
            reader.skipped.add(Phrase("as a file in the zip that I don't read"), member.name)
        else:
            raise Refused(_NOT_AN_EXPORT)
    if sum(member.size for member in memories) > LARGEST_TEXT:
        raise Refused(
            Phrase(
                "Its memories are larger than my limit of {largest_text} MB. Import only your own.",
                largest_text=LARGEST_TEXT // MB,
            )
        )
    facts = facts_in_memories([account for member in memories for account in _objects(member)], reader)
    if not (maker or facts):
        raise Refused(_NOT_AN_EXPORT if chats else Phrase("It is empty: it has no conversations or memories."))

    def items() -> Iterator[Item]:
        yield from facts
        skipped = Skipped()  # Each reading counts afresh.
        for number, raw in enumerate((raw for member in chats for raw in _objects(member)), 1):
            with within(Phrase("Conversation {number}", number=number)):
                parts = list(conversation_items(raw, number, skipped))
            yield from parts
        reader.skipped.update(skipped)

    return Source(
        kind=Phrase("{maker} export", maker=maker or "Claude"), items=items, name=name, skipped=reader.skipped
    )


def _texts(members: list[Member], reader: Reader, name: str) -> Source:
    if sum(member.size for member in members) > LARGEST_TEXT:
        raise Refused(
            Phrase(
                "It is not JSON, and larger than my limit of {largest_text} MB for text. Split it.",
                largest_text=LARGEST_TEXT // MB,
            )
        )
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
        if reader.skipped:
            why = reduce(lambda one, other: Phrase("{one}, or {other}", one=one, other=other), reader.skipped)
            raise Refused(
                Phrase(
                    "It is empty: I found no facts in it. What it holds was skipped {why}. Put one on each line, or "
                    "in a column named “fact”.",
                    why=why,
                )
            )
        raise Refused(Phrase("It is empty: I found no facts in it. Put one on each line, or in a column named “fact”."))
    return Source(
        kind=Phrase("skill") if all(isinstance(item, Skill) for item in items) else Phrase("list of facts"),
        items=lambda: iter(items),
        name=name,
        skipped=reader.skipped,
        guessed_encodings=tuple(sorted(guessed)),
    )


def items_in_text(text: str, name: str, reader: Reader) -> Iterable[Item]:
    path = PurePosixPath(name.lower())
    if re.match(r"\s*<(?:!doctype|html|\?xml)", text, re.IGNORECASE):
        raise Refused(
            Phrase("It is a web page. From a ChatGPT or Claude export, import the zip or conversations.json.")
        )
    check_lines(text)
    text = "\n".join(_unfenced(text.split("\n")))
    if path.name == "skill.md" or looks_like_a_skill(text):
        return [read_skill(text)]
    markdown = path.suffix in (".md", ".markdown")
    table = None if markdown or _MARKDOWN_TABLE.search(text) else find_table(text)
    if path.suffix in (".csv", ".tsv") or (table and table.known > 1):
        return facts_in_table(text, table or guess_table(text, reader), reader)
    return facts_in_notes(text, reader, markdown=markdown)


def _unfenced(lines: list[str]) -> list[str]:
    """Remove a code fence around the whole text, which an assistant adds when asked to list what it remembers."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    fences = [number for number in filled if lines[number].startswith("```")]
    whole = len(filled) > 1 and fences == [filled[0], filled[-1]]
    return ["" if whole and number in fences else line for number, line in enumerate(lines)]


def members_to_read(archive: zipfile.ZipFile, zip_size: int, skipped: Skipped) -> list[zipfile.ZipInfo]:
    """Choose the files to read in a zip. Raises Refused if the zip is too large, encrypted or packed suspiciously."""
    if len(archive.infolist()) > MOST_ZIP_MEMBERS:
        raise Refused(
            Phrase(
                "It holds more than {most_zip_members:,} files. Zip only the ones to import.",
                most_zip_members=MOST_ZIP_MEMBERS,
            )
        )
    paths = {member: PurePosixPath(member.filename.replace("\\", "/").lower()) for member in archive.infolist()}
    paths = {member: path for member, path in paths.items() if not (member.is_dir() or path.name.startswith("."))}
    chosen = sorted(_choose(paths), key=lambda member: member.filename)
    size = sum(member.file_size for member in chosen)
    packed = min(sum(member.compress_size for member in chosen), zip_size)
    if size > LARGEST_UNPACKED:
        raise Refused(
            Phrase(
                "It unpacks to more than my limit of {largest_unpacked:,} MB. Import it in parts.",
                largest_unpacked=LARGEST_UNPACKED // MB,
            )
        )
    if size > max(LARGEST_TEXT, packed * MOST_EXPANSION):
        raise Refused(
            Phrase(
                "It unpacks to more than {most_expansion} times its size, which no export does.",
                most_expansion=MOST_EXPANSION,
            )
        )
    if any(member.flag_bits & _ENCRYPTED for member in chosen):
        raise Refused(Phrase("It has a password. Unzip it, and import the file inside."))
    # Python unpacks the other methods without a bound.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in chosen):
        raise Refused(Phrase("It is packed in an unusual way. Unzip it, and import the file inside."))
    _count_values(archive, chosen, FEW_VALUES + packed * MOST_VALUES_PER_PACKED_BYTE)
    if paths[chosen[0]].name != JSON_NAME:  # The notes beside an export of ours only repeat it.
        for member in sorted(paths.keys() - chosen, key=lambda member: member.filename):
            skipped.add(Phrase("as a file in the zip that I don't read"), member.filename)
    return chosen


def _count_values(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], most: int) -> None:
    """Refuse a zip with more than `most` values. Counting separators is a hundred times faster than parsing."""
    for member in members:
        separators = b",[{" if member.filename.lower().endswith(".json") else _SEPARATORS_IN_TEXT
        with archive.open(member) as content:
            while chunk := content.read(MB):
                most -= len(chunk) - len(chunk.translate(None, separators)) + chunk.count(rb"\n")
                if most < 0:
                    raise Refused(
                        Phrase(
                            "It unpacks to far more values than an export of its size. If it is one, unzip it first."
                        )
                    )


def _choose(paths: Mapping[zipfile.ZipInfo, PurePosixPath]) -> list[zipfile.ZipInfo]:
    for wanted in _WANTED:
        if chosen := [member for member, path in paths.items() if re.search(rf"(?:^|/)(?:{wanted})$", str(path))]:
            return chosen
    names = {member: path.name for member, path in paths.items()}
    if any(_CLAUDES_OTHER_FILES.search(str(path)) for path in paths.values()):
        raise Refused(
            Phrase("It holds neither conversations nor memories. Import conversations-000.zip or memories-000.zip.")
        )
    if "[content_types].xml" in names.values() or "mimetype" in names.values():
        raise Refused(Phrase("It is a spreadsheet or a document. Save it as CSV or plain text."))
    if any(name.endswith(".zip") for name in names.values()):
        raise Refused(Phrase("It holds another zip. Unzip it, and import the one with the conversations."))
    if len(readable := [member for member, name in names.items() if name.endswith(_READABLE)]) == 1:
        return readable
    raise Refused(
        Phrase(
            "It has no conversations.json, memories.json, {json_name}, MEMORY.md, USER.md or SKILL.md.",
            json_name=JSON_NAME,
        )
    )
