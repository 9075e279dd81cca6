"""`/docs`, and the offer to add a file that was sent to a room in some other way."""

from collections.abc import Sequence

from remembot.actions import documents
from remembot.actions.documents import Additions, room_of
from remembot.actions.rooms import Extent
from remembot.channels import Attachment, Option, Origin, Reply, Room
from remembot.commands.call import PAGE, Call, Page, button, command, take_page
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.state.outbox import PublicReply
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import day, escape, excerpt
from remembot_memory.records.documents import Document
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.view import document_name, is_document

_ADDED = {
    Extent.ROOM: Phrase("{who} added {names} to this room's documents."),
    Extent.CHANNEL: Phrase("{who} added {names} to the channel's documents."),
    Extent.SERVER: Phrase("{who} added {names} to the server's documents."),
    None: Phrase("{who} added {names} to the group's documents."),
}
_REPLACED = {
    Extent.ROOM: Phrase("{who} replaced {names} in this room's documents."),
    Extent.CHANNEL: Phrase("{who} replaced {names} in the channel's documents."),
    Extent.SERVER: Phrase("{who} replaced {names} in the server's documents."),
    None: Phrase("{who} replaced {names} in the group's documents."),
}
_REMOVED = {
    Extent.ROOM: Phrase("{who} removed {name} from this room's documents."),
    Extent.CHANNEL: Phrase("{who} removed {name} from the channel's documents."),
    Extent.SERVER: Phrase("{who} removed {name} from the server's documents."),
    None: Phrase("{who} removed {name} from the group's documents."),
}
_OWNERS = {
    Extent.ROOM: Phrase("this room's"),
    Extent.CHANNEL: Phrase("the channel's"),
    Extent.SERVER: Phrase("the server's"),
    None: Phrase("the group's"),
}
USAGE = Phrase(
    "/docs lists this room's documents, /docs add takes attached files, and /docs remove NAME takes one away."
)


@command(
    "docs",
    Phrase("List, add or remove the documents that I answer from here"),
    Option("what", Phrase("Nothing to list them, or: add, remove NAME")),
    Option("file", Phrase("A Markdown, text or PDF file. It replaces one with the same name"), file=True, after="add"),
    Option("file2", Phrase("Another file"), file=True, after="add"),
    Option("file3", Phrase("Another file"), file=True, after="add"),
    Option("for", Phrase("Where they are used. By default in this room and its threads"), choices=tuple(Extent)),
    actions=(documents.list_documents, documents.add_documents, documents.remove_document),
)
async def docs(call: Call) -> Reply:
    room, (verb, rest) = room_of(call), call.split()
    extent = Extent(call.options["for"]) if "for" in call.options else None
    own = [file for file in call.attachments if not file.quoted]
    if verb in ("add", "replace") or (own and not verb):
        if rest.lower() in tuple(Extent):
            extent = Extent(rest.lower())
        if not call.attachments:
            raise Refused(
                Phrase(
                    "I got no file. To add one, send /docs add with a Markdown, text or PDF file attached. In a "
                    "terminal, /docs add PATH."
                )
            )
        return await _add(call, own or call.attachments, extent or Extent.ROOM)
    if verb in ("remove", "delete"):
        gone = await documents.remove_document(call, rest, extent)
        async with call.services.languages.of_room(call.origin):
            return PublicReply(_(_REMOVED[_whose(gone.place, room)], who=_who(call), name=_named(gone.name)))
    page, rest = take_page(call.text)
    if rest not in ("", "list"):
        raise Refused(USAGE)
    return await _list(call, page)


async def _list(call: Call, number: int) -> Reply:
    if not (listed := await documents.list_documents(call)):
        return Reply(
            _(
                "There are no documents here. To add one, a moderator can send `/docs add` with a Markdown, text or "
                "PDF file attached. In a terminal, `/docs add PATH`."
            )
        )
    page = Page.nearest(number, len(listed))
    lines = [
        ngettext(
            "**I answer from {count:,} document here:**", "**I answer from {count:,} documents here:**", len(listed)
        )
    ]
    lines += [_entry(call, document) for document in listed[page.start : page.start + PAGE]]
    return Reply("\n".join([*lines, *page.footer("/docs")]))


def _entry(call: Call, document: Document) -> str:
    details = [_(_OWNERS[_whose(document.place, room_of(call))]), day(document.added_at, call.viewer)]
    if document.folder_of:
        is_read = documents.is_read_from_a_folder(call, document)
        details.append(_("from the operator's folder") if is_read else _("from a folder that I no longer read"))
    return f"• {escape(document.name)} ({', '.join(details)})"


async def _add(call: Call, files: Sequence[Attachment], extent: Extent) -> Reply:
    """The room is told what changed, and only the moderator what went wrong."""
    done = await documents.add_documents(call, files, extent)
    async with call.services.languages.of_room(call.origin):
        news = _news(call, done)
    if not (remarks := _remarks(done)):
        return PublicReply(news)
    if news and not await call.services.outbox.say(call.origin, Reply(news)):
        remarks.insert(0, news)
    return Reply("\n".join(remarks))


def _news(call: Call, done: Additions) -> str:
    new, updated = ([_named(a.name) for a in done.added if a.changed and a.replaced is r] for r in (False, True))
    whose = _whose(done.place, room_of(call))
    lines = [_(_ADDED[whose], who=_who(call), names=listing(new))] if new else []
    lines += [_(_REPLACED[whose], who=_who(call), names=listing(updated))] if updated else []
    return " ".join([*lines, _("Anyone can ask me what they say, and /docs lists them.")]) if lines else ""


def _remarks(done: Additions) -> list[str]:
    lines = [_("I couldn't add {name}: {why}", name=_named(name), why=escape(_(why))) for name, why in done.refused]
    lines += [_("I already have {name}, unchanged.", name=_named(each.name)) for each in done.added if not each.changed]
    lines += [
        _(
            "{name} looked like it held a secret ({kinds}), which I left out. If it is real, change it: others may "
            "have seen the file.",
            name=_named(name),
            kinds=listing(list(map(_, kinds))),
        )
        for name, kinds in done.secrets.items()
        if kinds
    ]
    lines += [
        ngettext(
            "{name} has {count:,} page with no text. I can't read what pictures or scans show.",
            "{name} has {count:,} pages with no text. I can't read what pictures or scans show.",
            pages,
            name=_named(name),
        )
        for name, pages in done.blank_pages.items()
        if pages
    ]
    return lines


async def offer_to_add(services: Services, origin: Origin, attachments: Sequence[Attachment]) -> Reply | None:
    """Tell a room that these files are not its documents, and give a moderator a button that adds them."""
    files = [file for file in attachments if file.kind == "file" and is_document(file.name)]
    if origin.room is None or not files:
        return None
    origin = await services.outbox.with_rights(origin)
    call, names = await Call.make(services, origin), [document_name(file.name) for file in files]
    async with services.languages.of_room(origin):
        return await _offer(call, files, names)


async def _offer(call: Call, files: Sequence[Attachment], names: Sequence[str]) -> Reply:
    text = _(
        "I have not added {names} to this room's documents, which I answer everyone from.",
        names=listing(list(map(_named, names))),
    )
    if not call.moderates:
        return PublicReply(_("{text} A moderator can do that, by sending the file with `/docs add`.", text=text))
    arguments = {"files": [[file.handle, name] for file, name in zip(files, names, strict=True)]}
    buttons = await call.ask(Choice(_("Add for this room"), "add_documents", arguments))
    return PublicReply(_("{text} Send /confirm to do that.", text=text), buttons)


@button("add_documents")
async def add_offered(call: Call, files: list[tuple[str, str]]) -> Reply:
    return await _add(call, [Attachment("file", name, handle) for handle, name in files], Extent.ROOM)


def _who(call: Call) -> str:
    return excerpt(call.origin.name) or _("A moderator")


def _named(name: str) -> str:
    return _("“{text}”", text=escape(name))


def _whose(place: str, room: Room) -> Extent | None:
    """None stands for a Telegram group, as seen from one of its topics."""
    if place == room.id:
        return Extent.ROOM
    return Extent.SERVER if place == room.server else Extent.CHANNEL if room.server else None
