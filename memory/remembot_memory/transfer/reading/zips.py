"""Choosing what to read in a zip. Nothing is ever unpacked to disk, so the names in it cannot do harm."""

import re
import string
import zipfile
from collections.abc import Mapping
from pathlib import PurePosixPath

from remembot_memory.errors import Refused
from remembot_memory.transfer.format import JSON_NAME
from remembot_memory.transfer.reading.limits import (
    FEW_VALUES,
    LARGEST_TEXT,
    LARGEST_UNPACKED,
    MB,
    MOST_EXPANSION,
    MOST_VALUES_PER_PACKED_BYTE,
    MOST_ZIP_MEMBERS,
)
from remembot_memory.transfer.reading.skipped import Skipped

# The first of these that any file matches says what the zip is.
_WANTED = (
    re.escape(JSON_NAME),
    r"conversations(-\d+)?\.json|memories(-\d+|/[^/]+)?\.json",
    r"(memory|user|skill)\.md",
)
_READABLE = (".json", ".md", ".txt", ".csv", ".tsv")
_MARKS_IN_TEXT = f"{string.punctuation}\t\r\n§".encode()
_ENCRYPTED = 0x1
_CLAUDES_OTHER_FILES = re.compile(r"(?:^|/)(?:users\.json|login_history\.json|(?:projects|design_chats)/[^/]+\.json)$")


def members_to_read(archive: zipfile.ZipFile, zip_size: int, skipped: Skipped) -> list[zipfile.ZipInfo]:
    if len(archive.infolist()) > MOST_ZIP_MEMBERS:
        raise Refused(f"It holds more than {MOST_ZIP_MEMBERS:,} files. Zip only the ones to import.")
    paths = {member: PurePosixPath(member.filename.replace("\\", "/").lower()) for member in archive.infolist()}
    paths = {member: path for member, path in paths.items() if not (member.is_dir() or path.name.startswith("."))}
    chosen = sorted(_choose(paths), key=lambda member: member.filename)
    size = sum(member.file_size for member in chosen)
    packed = min(sum(member.compress_size for member in chosen), zip_size)
    if size > LARGEST_UNPACKED:
        raise Refused(f"It unpacks to more than my limit of {LARGEST_UNPACKED // MB:,} MB. Import it in parts.")
    if size > max(LARGEST_TEXT, packed * MOST_EXPANSION):
        raise Refused(f"It unpacks to more than {MOST_EXPANSION} times its size, which no export does.")
    if any(member.flag_bits & _ENCRYPTED for member in chosen):
        raise Refused("It has a password. Unzip it, and import the file inside.")
    # Python unpacks the other methods without a bound.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in chosen):
        raise Refused("It is packed in an unusual way. Unzip it, and import the file inside.")
    _count_values(archive, chosen, FEW_VALUES + packed * MOST_VALUES_PER_PACKED_BYTE)
    if paths[chosen[0]].name != JSON_NAME:  # The notes beside an export of ours only repeat it.
        for member in sorted(paths.keys() - chosen, key=lambda member: member.filename):
            skipped.add("as a file in the zip that I don't read", member.filename)
    return chosen


def _count_values(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], most: int) -> None:
    """By the marks between them, which is a hundred times quicker than parsing."""
    for member in members:
        marks = b",[{" if member.filename.lower().endswith(".json") else _MARKS_IN_TEXT
        with archive.open(member) as content:
            while chunk := content.read(MB):
                most -= len(chunk) - len(chunk.translate(None, marks)) + chunk.count(rb"\n")
                if most < 0:
                    raise Refused(
                        "It unpacks to far more values than an export of its size. If it is one, unzip it first."
                    )


def _choose(paths: Mapping[zipfile.ZipInfo, PurePosixPath]) -> list[zipfile.ZipInfo]:
    for wanted in _WANTED:
        if chosen := [member for member, path in paths.items() if re.search(rf"(?:^|/)(?:{wanted})$", str(path))]:
            return chosen
    names = {member: path.name for member, path in paths.items()}
    if any(_CLAUDES_OTHER_FILES.search(str(path)) for path in paths.values()):
        raise Refused("It holds neither conversations nor memories. Import conversations-000.zip or memories-000.zip.")
    if "[content_types].xml" in names.values() or "mimetype" in names.values():
        raise Refused("It is a spreadsheet or a document. Save it as CSV or plain text.")
    if any(name.endswith(".zip") for name in names.values()):
        raise Refused("It holds another zip. Unzip it, and import the one with the conversations.")
    if len(readable := [member for member, name in names.items() if name.endswith(_READABLE)]) == 1:
        return readable
    raise Refused(f"It has no conversations.json, memories.json, {JSON_NAME}, MEMORY.md, USER.md or SKILL.md.")
