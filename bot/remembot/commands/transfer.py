"""`/export` and `/import`."""

import time
from collections.abc import Awaitable, Callable, Mapping

from remembot.actions import transfer
from remembot.actions.rooms import notes_of_my_rooms
from remembot.actions.status import list_recipients
from remembot.channels import File, Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.documents import offer_to_add
from remembot.state.buttons import Choice
from remembot.texts.imports import (
    adds_nothing,
    describe_import,
    describe_old,
    describe_preview,
    describe_removal,
    describe_terms,
)
from remembot.texts.language import _
from remembot.texts.news import notes_as_markdown
from remembot_memory.records.phrase import Phrase
from remembot_memory.view import JSON_NAME, OldImport

SECONDS_BETWEEN_REPORTS = 10.0
FEWEST_WORTH_A_REPORT = 100
HOW_TO_IMPORT = Phrase(
    "Attach a file to /import, in private: an export of mine, a ChatGPT or Claude data export, a transcript of Claude "
    "Code, Codex or pi, a MEMORY.md, USER.md or SKILL.md, or a text or CSV list of facts. In a terminal, give its "
    "path. I show you what is in it before I keep anything. `/import undo` takes the last import out again."
)


@command("export", Phrase("Get a copy of everything I have about you"), actions=[transfer.export_files])
async def export(call: Call) -> Reply:
    files = await transfer.export_files(call)
    *first, last = (Reply(_caption(name, files), file=File(name, content)) for name, content in files.items())
    if notes := await notes_of_my_rooms(call):
        written = File("room-notes.md", notes_as_markdown(notes, call.viewer).encode())
        first.append(Reply(_("The notes of the rooms that you are in."), file=written))
    for reply in first:
        await call.services.outbox.answer_privately(call.origin, reply)
    return last


@command(
    "import",
    Phrase("Bring in memories from a file"),
    Option("what", Phrase("“undo” takes the last import out again")),
    Option(
        "file",
        Phrase("An export of mine, ChatGPT's or Claude's, a transcript, Markdown, or a list of facts"),
        file=True,
    ),
    Option("encoding", Phrase("The file's encoding, such as cp1250, if its letters come out wrong")),
    actions=[transfer.preview_import, transfer.undo_last_import],
)
async def import_(call: Call) -> Reply:
    await call.services.buttons.drop_question(call.viewer.id)
    if call.text.lower() == "undo":
        return await _undo_latest(call)
    if not call.attachments:
        return Reply(_(HOW_TO_IMPORT))
    if offer := await offer_to_add(call.services, call.origin, call.attachments):
        return Reply(
            _("/import is for your own memory, and works only in private. {text}", text=offer.text), offer.buttons
        )
    file, found = await transfer.preview_import(call, call.attachments, call.options.get("encoding"))
    lines = [describe_preview(found, call.viewer, _("import it again with `encoding:NAME` added"))]
    if adds_nothing(found):
        return Reply(lines[0])
    lines += [
        *describe_terms(found, await list_recipients(call)),
        _("Send /confirm to go ahead. /undo takes it all out again."),
    ]
    arguments = {"handle": file.handle, "name": file.name} | ({"encoding": file.encoding} if file.encoding else {})
    return Reply("\n".join(lines), await call.ask(Choice(_("Import"), "import", arguments)))


@button("import")
async def import_confirmed(call: Call, handle: str, name: str, encoding: str | None = None) -> Reply:
    told: list[str] = []

    async def tell(news: str) -> None:
        told.append(news)
        await call.services.outbox.whisper(call.origin, Reply(news, quiet=True))

    done = await transfer.import_file(call, transfer.ImportFile(handle, name, encoding), reporting(tell))
    undoing = [Choice(_("Undo import"), "undo_import", {"id": done.id})] if done.id else []
    # If it replaced the preview, it would appear above the reports of progress.
    return Reply(describe_import(done), await call.offer(*undoing), replaces=not told)


@button("undo_import")
async def undo_import(call: Call, id: int) -> Reply:
    return Reply(describe_removal(await transfer.undo_import(call, id)), replaces=True)


async def _undo_latest(call: Call) -> Reply:
    result = await transfer.undo_last_import(call)
    if isinstance(result, OldImport):
        asked = await call.ask(Choice(_("Undo import"), "undo_import", {"id": result.id}, danger=True))
        return Reply(_("{warning} Send /confirm to go ahead.", warning=describe_old(result, call.viewer)), asked)
    return Reply(describe_removal(result))


async def undo_if_latest(call: Call) -> Reply | None:
    """Answer a bare /undo, if the person's last change was an import."""
    undone = await transfer.undo_import_if_last_change(call)
    return Reply(describe_removal(undone)) if undone else None


def reporting(tell: Callable[[str], Awaitable[None]]) -> Callable[[int, int], Awaitable[None]]:
    """Make a progress callback that calls `tell` after a long import's first batch, and then at intervals."""
    told: float | None = None

    async def progress(done: int, total: int) -> None:
        nonlocal told
        if FEWEST_WORTH_A_REPORT <= done < total and (
            told is None or time.monotonic() - told >= SECONDS_BETWEEN_REPORTS
        ):
            told = time.monotonic()
            await tell(
                _(
                    "Importing: {percent}% done. If it stops, import the same file again to go on.",
                    percent=done * 100 // total,
                )
            )

    return progress


def _caption(name: str, files: Mapping[str, bytes]) -> str:
    if name == JSON_NAME:
        return _("Here is everything I have about you. /import reads this file back.")
    if "notes" in name:
        return _("Your memory as notes to read, in Obsidian or any editor.")
    if "-of-" in name:
        return _(
            "Everything I have about you is too large for one file here. Keep all its parts, and /import them in order."
        )
    if JSON_NAME in files:
        return _("The same, with notes to read in Obsidian or any editor.")
    return _("Here is everything I have about you, zipped. /import reads this file back.")
