"""Taking a memory out, and bringing one in."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO

from remembot.channels import File, Option, Reply
from remembot.commands.call import Call, action, command
from remembot.commands.import_reports import (
    adds_nothing,
    describe_import,
    describe_old,
    describe_preview,
    describe_removal,
)
from remembot.state.buttons import Choice
from remembot.wording import excerpt, listing
from remembot_memory.errors import Refused
from remembot_memory.transfer.format import JSON_NAME
from remembot_memory.transfer.importing.tally import Tally
from remembot_memory.transfer.reading.decoding import encoding_named

SECONDS_BETWEEN_REPORTS = 10.0
FEWEST_WORTH_A_REPORT = 100
_TELLING_SUFFIXES = (".json", ".md", ".markdown", ".csv", ".tsv")
HOW_TO_IMPORT = (
    "Attach a file to /import, in private: an export of mine, a ChatGPT or Claude data export, a MEMORY.md, USER.md or "
    "SKILL.md, or a text or CSV list of facts. In a terminal, give its path. I show you what is in it before I keep "
    "anything. `/import undo` takes the last import out again."
)


@command("export", "Get a copy of everything I have about you", for_anyone_known=True)
async def export(call: Call) -> Reply:
    files = await call.view.exports.files(call.services.outbox.largest_file(call.origin))
    *first, last = (Reply(_caption(name, files), file=File(name, content)) for name, content in files.items())
    for reply in first:
        await call.services.outbox.answer_privately(call.origin, reply)
    return last


@command(
    "import",
    "Bring in memories from a file",
    Option("what", "“undo” takes the last import out again"),
    Option("file", "An export of mine, ChatGPT's or Claude's, a Markdown file, or a list of facts", file=True),
    Option("encoding", "The file's encoding, such as cp1250, if its letters come out wrong"),
)
async def import_(call: Call) -> Reply:
    await call.services.buttons.drop_question(call.viewer.id)
    if call.text.lower() == "undo":
        return await _undo_latest(call)
    if not call.attachments:
        return Reply(HOW_TO_IMPORT)
    if call.origin.room:
        raise Refused("I import only in private, because others can open a file that is sent in a room.")
    if call.attachments[1:]:
        raise Refused("Send one file at a time, or zip them together.")
    handle, name = call.attachments[0].handle, _anonymous(call.attachments[0].name)
    arguments = {"handle": handle, "name": name}
    if typed := call.options.get("encoding"):
        arguments["encoding"] = encoding_named(typed)
    async with _downloaded(call, handle) as file:
        found = await call.view.imports.preview(file, name, encoding=arguments.get("encoding"))
    lines = [describe_preview(found, call.viewer, "import it again with `encoding:NAME` added")]
    if adds_nothing(found):
        return Reply(lines[0])
    lines += [*_terms(call, found), "Send /confirm to go ahead. /undo takes it all out again."]
    return Reply("\n".join(lines), await call.ask(Choice("Import", "import", arguments)))


@action("import")
async def import_confirmed(call: Call, handle: str, name: str, encoding: str | None = None) -> Reply:
    told: list[str] = []

    async def tell(news: str) -> None:
        told.append(news)
        await call.services.outbox.whisper(call.origin, Reply(news, quiet=True))

    if not call.standing.admitted:
        raise Refused("I may no longer keep anything new for you.")
    async with _downloaded(call, handle) as file:
        done = await call.view.imports.bring_in(file, name, reporting(tell), encoding=encoding)
    undoing = [Choice("Undo import", "undo_import", {"id": done.id})] if done.id else []
    # In the preview's place it would stand above the reports of progress.
    return Reply(describe_import(done), await call.offer(*undoing), replaces=not told)


@action("undo_import")
async def undo_import(call: Call, id: int) -> Reply:
    return Reply(describe_removal(await call.view.imports.undo(id)), replaces=True)


async def _undo_latest(call: Call) -> Reply:
    if old := await call.view.imports.old_latest():
        asked = await call.ask(Choice("Undo import", "undo_import", {"id": old.id}, danger=True))
        return Reply(f"{describe_old(old, call.viewer)} Send /confirm to go ahead.", asked)
    return Reply(describe_removal(await call.view.imports.undo()))


async def undo_if_latest(call: Call) -> Reply | None:
    """For a bare /undo."""
    imports = call.view.imports
    return Reply(describe_removal(await imports.undo())) if await imports.is_last_change() else None


def reporting(tell: Callable[[str], Awaitable[None]]) -> Callable[[int, int], Awaitable[None]]:
    """Tells of the first batch, unless that is all there is, and from then on now and again."""
    told: float | None = None

    async def progress(done: int, total: int) -> None:
        nonlocal told
        if FEWEST_WORTH_A_REPORT <= done < total and (
            told is None or time.monotonic() - told >= SECONDS_BETWEEN_REPORTS
        ):
            told = time.monotonic()
            await tell(f"Importing: {done * 100 // total}% done. If it stops, import the same file again to go on.")

    return progress


def _caption(name: str, files: Mapping[str, bytes]) -> str:
    if name == JSON_NAME:
        return "Here is everything I have about you. /import reads this file back."
    if "notes" in name:
        return "Your memory as notes to read, in Obsidian or any editor."
    if "-of-" in name:
        return (
            "Everything I have about you is too large for one file here. Keep all its parts, and /import them in order."
        )
    if JSON_NAME in files:
        return "The same, with notes to read in Obsidian or any editor."
    return "Here is everything I have about you, zipped. /import reads this file back."


def _anonymous(name: str) -> str:
    """A button stores it, so only what says how to read the file is kept."""
    path = PurePath(name.lower())
    return path.name if path.name == "skill.md" else f"file{path.suffix if path.suffix in _TELLING_SUFFIXES else ''}"


@asynccontextmanager
async def _downloaded(call: Call, handle: str) -> AsyncIterator[IO[bytes]]:
    """The file has no name on disk, so not even a crash leaves it behind."""
    with await asyncio.to_thread(TemporaryFile) as file:
        await call.services.outbox.download(call.origin, handle, file)
        yield file


def _terms(call: Call, found: Tally) -> list[str]:
    terms = ["I keep the messages until you forget them or undo the import."] if found.new["turn"] else []
    if found.to_learn_from:
        terms.append("What I learn from them replaces a fact only if it was said later than that fact.")
    if not (found.tokens and (recipients := call.services.router.recipients())):
        return [*terms, "It costs no model tokens."]
    return [
        *terms,
        f"Learning from them costs about {round(found.tokens, -2):,} model tokens, within the daily budget, and "
        f"sends your own messages to {excerpt(listing(recipients))}.",
    ]
