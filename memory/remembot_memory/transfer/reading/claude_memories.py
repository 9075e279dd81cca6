"""What Claude remembers of a person, and the manifest that lists the zips of its export.

The summaries and memory files are Markdown. None says when a thing was said, so they all count as undated.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from remembot_memory.errors import Refused
from remembot_memory.transfer.format import Fact
from remembot_memory.transfer.reading.checking import within
from remembot_memory.transfer.reading.listed import Reader, check_count, check_lines
from remembot_memory.transfer.reading.notes import FRONT_MATTER, facts_in_notes

MEMORY_KEYS = ("conversations_memory", "project_memories", "memory_files")
_WANTED_ZIP = re.compile(r"(?:conversations|memories)-\d{1,4}\.zip")
_MOST_ZIPS_NAMED = 10
_STATED = re.compile(r"^([ \t]*[-*] )\[stated\] ", re.MULTILINE)
_NAME = re.compile(r"^name: *(.{1,60})$", re.MULTILINE)
_LONGEST_PARAGRAPH = 1_500
_LONG_LINE = re.compile(rf"^.{{{_LONGEST_PARAGRAPH},}}", re.MULTILINE)
_PIECE = re.compile(rf".{{1,{_LONGEST_PARAGRAPH}}}(?:[.!?](?= )|。|$)|.{{1,{_LONGEST_PARAGRAPH}}}")


class MemoryFile(BaseModel):
    path: str
    content: str


class Account(BaseModel):
    conversations_memory: str | None = None
    project_memories: dict[str, str] | None = None
    memory_files: list[MemoryFile] | None = None


def zips_in_manifest(manifest: Mapping[str, Any]) -> str:
    """Their names, or "" if it is no manifest. Its links give access to the export, and are never repeated."""
    if not isinstance(files := manifest.get("data_files"), list):
        return ""
    names = [str(file.get("filename")) for file in files if isinstance(file, dict)]
    wanted = sorted(filter(_WANTED_ZIP.fullmatch, names))[:_MOST_ZIPS_NAMED]
    return " and ".join(wanted or ["conversations-000.zip", "memories-000.zip"])


def facts_in_memories(accounts: Sequence[Any], reader: Reader) -> list[Fact]:
    if accounts[1:]:
        raise Refused("It holds the memories of several people. Unzip it, and import only your own.")
    facts: list[Fact] = []
    with within("Claude's memories"):
        for text, above, own in _texts(Account.model_validate(accounts[0])) if accounts else ():
            check_lines(text := _tidied(text))
            facts += facts_in_notes(text, reader, markdown=True, above=above, own=own)
            check_count(len(facts))
    return facts


def _texts(account: Account) -> Iterator[tuple[str, tuple[str, ...], bool]]:
    """Each with its labels, and whether it is about the person."""
    files = [(PurePosixPath(file.path.strip("/")), file.content) for file in account.memory_files or ()]
    check_count(len(files))
    projects = {
        path.parent.name: f"Project {name[1].strip()}"
        for path, content in files
        if path.match("projects/*/index.md") and (name := _NAME.search(content))
    }

    def project(id_: str) -> str:
        """Only some exports give its name."""
        return projects.setdefault(id_, f"Claude project {len(projects) + 1}")

    yield account.conversations_memory or "", (), True
    for id_, text in (account.project_memories or {}).items():
        yield text, (project(id_),), False
    for path, content in files:
        folder, subject = path.parts[0] if path.parts[1:] else "", re.sub("[-_]", " ", path.stem)
        labels = (
            ()
            if subject in ("index", "profile", "")
            else (subject.title() if folder == "people" else subject.capitalize(),)
        )
        if folder == "projects" and path.parts[2:]:
            yield content, (project(path.parts[1]), *labels), False
        else:
            yield content, labels, folder != "people"


def _tidied(text: str) -> str:
    """Without Claude's own bookkeeping. Nobody can edit an export, so a paragraph too long for one fact is parted."""
    text = _STATED.sub(r"\1", FRONT_MATTER.sub("", text))
    return _LONG_LINE.sub(lambda line: "\n\n".join(map(str.strip, _PIECE.findall(line[0]))), text)
