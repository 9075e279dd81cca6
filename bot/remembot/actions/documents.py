"""Listing, adding and removing the documents of a room or a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.actions.rooms import Extent, check_moderates
from remembot.channels import Attachment
from remembot.prompt.download import Unreadable, fetch
from remembot_memory.records.documents import Document
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase, message_of
from remembot_memory.records.types import Room
from remembot_memory.text.attachments import MOST_ATTACHMENTS
from remembot_memory.view import LARGEST_DOCUMENT_BYTES, TOO_LARGE, Added, document_name, read_document

ONLY_MODERATORS = Phrase("Only a moderator of this room, or the operator, can change its documents.")
ONLY_IN_ROOMS = Phrase(
    "Documents belong to a room or a server, so send /docs there. In a terminal, start with remembot chat --room "
    "NAME. To bring a file into your own memory, use /import."
)


@dataclass
class Additions:
    place: str
    added: list[Added] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name, and a reason that can follow a colon."""
    secrets: dict[str, tuple[str, ...]] = field(default_factory=dict)
    blank_pages: dict[str, int] = field(default_factory=dict)


@action()
async def list_documents(caller: Caller) -> list[Document]:
    return await caller.services.documents.listed(room_of(caller))


@action(Who.MODERATOR, writes=True, safe_to_repeat=True, refusal=ONLY_MODERATORS)
async def add_documents(caller: Caller, files: Sequence[Attachment], extent: Extent = Extent.ROOM) -> Additions:
    """Add each file that can be read, in place of a document with its name."""
    result = Additions(extent.place(room_of(caller)))
    check_moderates(caller, result.place)
    if len(files) > MOST_ATTACHMENTS:
        raise Refused(
            Phrase(
                "I take {most_attachments} files at a time, so I added none. Send them in smaller groups.",
                most_attachments=MOST_ATTACHMENTS,
            )
        )
    here = [each for each in await list_documents(caller) if each.place == result.place]
    fixed = {each.name.casefold() for each in here if is_read_from_a_folder(caller, each)}
    for file in files:
        name = document_name(file.name)
        try:
            if name.casefold() in fixed:
                raise Refused(
                    Phrase(
                        "the document of that name comes from the operator's folder, so it can be changed only there."
                    )
                )
            if any(name.casefold() == each.name.casefold() for each in result.added):
                raise Refused(Phrase("another of these files has the same name, so rename one."))
            read = await read_document(name, await _download(caller, file))
            result.added.append(await caller.services.documents.add(result.place, read))
        except Refused as error:
            result.refused.append((name, message_of(error)))
        else:
            result.secrets[name], result.blank_pages[name] = read.secrets, read.blank_pages
    return result


@action(Who.MODERATOR, writes=True, refusal=ONLY_MODERATORS)
async def remove_document(caller: Caller, name: str, extent: Extent | None = None) -> Document:
    """Remove the nearest document with this name. Its ending may be left out, if that leaves only one."""
    room, name = room_of(caller), name.strip("\"'“”`").casefold()
    listed = [each for each in await list_documents(caller) if extent is None or each.place == extent.place(room)]
    found = [each for each in listed if each.name.casefold() == name]
    found = found or [each for each in listed if name and each.name.casefold().rpartition(".")[0] == name]
    if len({each.name.casefold() for each in found}) != 1:
        raise NotFound(Phrase("I need the whole name of one document that is used here. /docs lists them."))
    check_moderates(caller, found[0].place)
    if is_read_from_a_folder(caller, found[0]):
        raise Refused(Phrase("That document comes from the operator's folder, so it can be changed only there."))
    await caller.services.documents.remove(found[0])
    return found[0]


def room_of(caller: Caller) -> Room:
    if caller.origin.room is None:
        raise NotAllowed(ONLY_IN_ROOMS)
    return caller.origin.room


def is_read_from_a_folder(caller: Caller, document: Document) -> bool:
    return document.folder_of in caller.services.settings.document_folders


async def _download(caller: Caller, file: Attachment) -> bytes:
    if file.kind != "file":
        raise Refused(Phrase("it is not a Markdown, text or PDF file."))
    try:
        return await fetch(caller.services.outbox, caller.origin, file, LARGEST_DOCUMENT_BYTES, TOO_LARGE)
    except Unreadable as error:
        raise Refused(message_of(error.__cause__ or error)) from None  # The channel's own words name the fix.
