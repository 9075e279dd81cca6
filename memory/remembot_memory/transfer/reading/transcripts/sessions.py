"""Turning transcripts into conversations: one that was sent, or the files and folders of this machine."""

import hashlib
import io
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter, ValidationError

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Role
from remembot_memory.text.intake import storable
from remembot_memory.transfer.format import MESSAGES_PER_ITEM, Conversation, Message, Moment
from remembot_memory.transfer.reading.checks import MB, Skipped
from remembot_memory.transfer.reading.transcripts.agents import Entry, Session, session_in
from remembot_memory.transfer.reading.transcripts.lines import Json, objects
from remembot_memory.transfer.reading.transcripts.projects import local_project, recorded_project

SUFFIX = ".jsonl"
_SNIFFED_BYTES = 2**16
_CHARACTERS_PER_ITEM = MB // 4
_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)
_NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)
_BETWEEN_UNDATED = timedelta(milliseconds=1)
_UNREADABLE = Phrase("as a file or folder that I cannot read")


class SessionMessage(Message):
    key: str
    """The same for every copy of the message, in whichever file."""


class SessionPart(Conversation):
    """Some messages of a session. Its `id` is the same in every import, so a later one can continue it."""

    project_was_named: bool = False


@dataclass(frozen=True, slots=True)
class Transcript:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    encoding: str | None
    session: Session
    project: str | None
    project_was_named: bool = False


def sent_transcript(file: IO[bytes], name: str, encoding: str | None) -> Transcript | None:
    """Open a transcript without looking at any path that it names. None if the file is something else."""
    size = file.seek(0, os.SEEK_END)
    if (session := _session_of(file, name, encoding)) is None:
        return None
    return Transcript(name, size, lambda: nullcontext(file), encoding, session, recorded_project(session))


def is_transcript(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _session_of(file, path.name, None) is not None
    return False


def local_transcripts(
    paths: Sequence[Path], project: str | None, encoding: str | None, skipped: Skipped
) -> list[Transcript]:
    """Find the transcripts among files and in folders, the oldest first. An empty `project` puts them in none."""
    found = []
    for path in _files(paths, skipped):
        try:
            with path.open("rb") as file:
                session, stat = _session_of(file, SUFFIX, encoding), path.stat()
        except OSError:
            skipped.add(_UNREADABLE, path.name)
            continue
        if session is None:
            skipped.add(Phrase("as a file that is no transcript"), path.name)
            continue
        chosen = local_project(session) if project is None else project or None
        opened = partial(_opened, path)
        transcript = Transcript(path.name, stat.st_size, opened, encoding, session, chosen, project is not None)
        # A fork starts when its original does, and what they share belongs to the original.
        found.append((_moment(session.started) or _NO_DATE, stat.st_mtime, transcript))
    if not found:
        why = f" What is there was skipped {', or '.join(skipped)}." if skipped else ""
        raise Refused(
            Phrase(
                "I found no transcript of Claude Code, Codex or pi.{why} They are in ~/.claude/projects, "
                "~/.codex/sessions and ~/.pi/agent/sessions. Give any other file by its own path.",
                why=why,
            )
        )
    return [transcript for *_, transcript in sorted(found, key=lambda each: each[:2])]


def kind_of(transcripts: Sequence[Transcript]) -> str:
    agents = " and ".join(sorted({transcript.session.agent for transcript in transcripts}))
    return (
        Phrase("set of {number:,} {agents} transcripts", number=len(transcripts), agents=agents)
        if transcripts[1:]
        else Phrase("{agents} transcript", agents=agents)
    )


def name_of(transcripts: Sequence[Transcript]) -> str:
    """An id that changes when a file grows. So each addition is an import of its own, to be undone by itself."""
    return _digest(*((transcript.session.id, transcript.size) for transcript in transcripts))


def conversations_in(transcripts: Sequence[Transcript], skipped: Skipped) -> Iterator[SessionPart]:
    left_out = Skipped()  # Each reading counts afresh.
    seen: set[str] = set()
    for transcript in transcripts:
        if transcript.session.by_an_agent:
            left_out.add(Phrase("as the transcript of a sub-agent"))
            continue
        try:
            with transcript.open() as content:
                yield from _parts(transcript, _messages(transcript, content, seen, left_out))
        except (OSError, UnicodeError):
            left_out.add(_UNREADABLE, transcript.name)
    skipped.update(left_out)


def _files(paths: Sequence[Path], skipped: Skipped) -> Iterator[Path]:
    """The files that are named, and the JSON Lines files in the folders. Links to folders are not followed."""
    for given in paths:
        is_folder = given.is_dir()
        walk = os.walk(given, onerror=lambda error: skipped.add(_UNREADABLE, Path(error.filename).name))
        for path in sorted(Path(folder, name) for folder, _, names in walk for name in names) if is_folder else [given]:
            if path.name.endswith(f"{SUFFIX}.zst"):
                skipped.add(Phrase("as a packed transcript (unpack it with `zstd -d`)"), path.name)
            elif not is_folder or (path.suffix.lower() == SUFFIX and os.path.isfile(path)):  # noqa: PTH113
                yield path
            else:
                skipped.add(Phrase("as a file that is no transcript"), path.name)


def _opened(path: Path) -> IO[bytes]:
    return path.open("rb")


def _session_of(file: IO[bytes], name: str, encoding: str | None) -> Session | None:
    """Under any other name than *.jsonl, only the start is read: the file may be one huge line of JSON."""
    file.seek(0)
    head = file if name.lower().endswith(SUFFIX) else io.BytesIO(file.read(_SNIFFED_BYTES))
    with suppress(UnicodeError), closing(objects(head, encoding, Skipped())) as lines:
        return session_in(lines)
    return None


def _messages(transcript: Transcript, content: IO[bytes], seen: set[str], skipped: Skipped) -> Iterator[SessionMessage]:
    session, read = transcript.session, partial(objects, content, transcript.encoding)
    abandoned = _abandoned(session.entries(lambda: read(Skipped())))
    at, key, of_lines = _moment(session.started) or _NO_DATE, session.first_ancestor, Skipped()

    def read_and_count() -> Iterator[Json]:
        of_lines.clear()  # Some readers look ahead first.
        return read(of_lines)

    for entry in session.entries(read_and_count):
        text = unicodedata.normalize("NFC", storable(entry.text)).replace("\xa0", " ")
        if not (entry.role and text.strip()):
            continue
        at = _moment(entry.at) or at + _BETWEEN_UNDATED
        message = SessionMessage(text=text, role=entry.role, at=at, to_learn_from=entry.role is Role.PERSON, key="")
        # Where copies get new times, a message is known by all that was said before it.
        key = _digest(key if session.first_ancestor else at.isoformat(), entry.role.value, message.text)
        if entry.id in abandoned:
            skipped.add(Phrase("as a message on a branch that was left"))
        elif key in seen:
            skipped.add(Phrase("as a copy in a resumed or forked session"))
        else:
            seen.add(key)
            yield message.model_copy(update={"key": key})
    for reason, left in of_lines.items():
        skipped.add(reason, count=left.count)


def _abandoned(entries: Iterable[Entry]) -> set[str]:
    """The entries from each prompt on that the person went back over, to say something else.

    Other entries off the newest branch stay: tools that run side by side also make branches.
    """
    parents: dict[str, str | None] = {}
    prompts, leaf = set(), None
    for entry in entries:
        if entry.id and entry.id not in parents:
            parents[entry.id] = entry.parent or None
            leaf = entry.id if entry.text else leaf
            prompts.update([entry.id] if entry.text and entry.role is Role.PERSON else [])
    newest = set()
    while leaf and leaf not in newest:
        newest.add(leaf)
        leaf = parents.get(leaf)
    joined, abandoned = set(newest), set[str]()
    for id_, parent in parents.items():
        if id_ not in newest and parent in joined:
            joined.add(id_)
            abandoned.update([id_] if id_ in prompts or parent in abandoned else [])
    return abandoned


def _parts(transcript: Transcript, messages: Iterable[SessionMessage]) -> Iterator[SessionPart]:
    part = partial(
        SessionPart,
        id=int(_digest(transcript.session.agent, transcript.session.id)[:15], 16),
        project=transcript.project,
        project_was_named=transcript.project_was_named,
    )
    some, characters = [], 0
    for message in messages:
        some.append(message)
        characters += len(message.text)
        if len(some) == MESSAGES_PER_ITEM or characters > _CHARACTERS_PER_ITEM:
            yield part(messages=tuple(some))
            some, characters = [], 0
    if some:
        yield part(messages=tuple(some))


def _moment(written: object) -> datetime | None:
    with suppress(ValidationError):
        return _MOMENT.validate_python(written)
    return None


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
