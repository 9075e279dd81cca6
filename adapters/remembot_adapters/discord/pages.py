"""Split a reply into Discord messages that each render on their own."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import discord

from remembot.channels import Button, CannotDeliver, File, Reply
from remembot_memory.records.phrase import Phrase

MESSAGE_LIMIT = 2000
# Unlike CommonMark, Discord opens or closes a block at any three backticks, even in the middle of a line.
_FENCE = re.compile(r"```(?:(?P<language>[A-Za-z0-9_+#.-]{1,20})\n)?")
_CLOSING = "\n```"
BUTTONS_PER_MESSAGE = 25
LABEL_LIMIT = 80
UPLOAD_LIMIT_MIB = 10


@dataclass(frozen=True, slots=True)
class Piece:
    """A part of the original text, with the fences that it needs if it was cut inside a code block."""

    opening: str
    body: str
    closing: str

    @property
    def text(self) -> str:
        return self.opening + self.body + self.closing


def split(text: str, limit: int = MESSAGE_LIMIT) -> list[Piece]:
    """Pieces of at most `limit` code points, whose bodies join up to exactly `text`."""
    pieces = []
    opening = ""
    while len(whole := opening + text) > limit:
        # Looking past the limit shows a fence that straddles it.
        fences = list(_FENCE.finditer(whole, 0, 2 * limit))
        cut = _best_cut(whole, fences, limit - len(_CLOSING))
        block = _open_block(fences, cut)
        body, text = whole[len(opening) : cut], whole[cut:]
        closing = _CLOSING.removeprefix("\n") if body.endswith("\n") else _CLOSING
        pieces.append(Piece(opening, body, closing if block else ""))
        opening = f"```{block['language'] or ''}\n" if block else ""
    return [*pieces, Piece(opening, text, "")] if text else pieces


def _best_cut(text: str, fences: list[re.Match[str]], room: int) -> int:
    """Find the most natural break in the second half of `room`: between paragraphs, lines, words or characters."""
    inside_fences = {at for fence in fences for at in range(fence.start() + 1, fence.end())}

    def cuts_after(separator: str) -> Iterator[int]:
        return (at for at in range(room, room // 2, -1) if text.endswith(separator, 0, at) and at not in inside_fences)

    for separator, in_code in (("\n\n", False), ("\n", False), ("\n", True), (" ", True), ("", True)):
        for cut in cuts_after(separator):
            block = _open_block(fences, cut)
            if block is None and text[cut - 1] != "\\":
                return cut
            if block and in_code and _leaves_code_on_both_sides(text, block, cut):
                return cut
    return next(cuts_after(""))


def _open_block(fences: list[re.Match[str]], at: int) -> re.Match[str] | None:
    """The fence that opened the code block around this position."""
    before = [fence for fence in fences if fence.end() <= at]
    return before[-1] if len(before) % 2 else None


def _leaves_code_on_both_sides(text: str, block: re.Match[str], cut: int) -> bool:
    """Whether a cut leaves neither code block empty. Discord shows an empty block as bare backticks."""
    return bool(text[block.end() : cut].strip()) and not text[cut:].lstrip().startswith("```")


@dataclass(frozen=True, slots=True)
class Page:
    """What fits in one message."""

    text: str = ""
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    quiet: bool = False
    pinging: int | None = None

    def as_new(self) -> dict[str, Any]:
        """The arguments of discord.py's `send` methods."""
        # For a preview Discord would fetch the link, which may be single-use or made up by a model.
        arguments: dict[str, Any] = {"content": self.text, "silent": self.quiet, "suppress_embeds": True}
        if self.pinging:
            only = [discord.Object(self.pinging)]
            arguments["allowed_mentions"] = discord.AllowedMentions(
                everyone=False, roles=False, users=only, replied_user=False
            )
        if self.buttons:
            arguments["view"] = _view(self.buttons)
        if self.file:
            arguments["file"] = _upload(self.file)
        return arguments

    def as_edit(self) -> dict[str, Any]:
        """The arguments of discord.py's `edit` methods, which leave nothing of the old message."""
        return {
            "content": self.text,
            "view": _view(self.buttons) if self.buttons else None,
            "attachments": [_upload(self.file)] if self.file else [],
        }


def paginate(reply: Reply) -> list[Page]:
    """Split a reply into pages. The file and buttons follow the text, and only the first page makes a sound."""
    if reply.file and len(reply.file.content) > UPLOAD_LIMIT_MIB * 2**20:
        raise CannotDeliver(
            Phrase(
                "{name} is too big for Discord, which takes up to {upload_limit_mib} MiB.",
                name=reply.file.name,
                upload_limit_mib=UPLOAD_LIMIT_MIB,
            )
        )

    # Discord trims each message, and refuses one that is blank.
    pages = [Page(piece.text.strip()) for piece in split(reply.text) if piece.body.strip()]
    buttons = _distinct(reply.buttons)
    if buttons or reply.file:
        last = pages.pop() if pages else Page()
        pages.append(replace(last, buttons=buttons[:BUTTONS_PER_MESSAGE], file=reply.file))
    for start in range(BUTTONS_PER_MESSAGE, len(buttons), BUTTONS_PER_MESSAGE):
        pages.append(Page(buttons=buttons[start : start + BUTTONS_PER_MESSAGE]))
    return [replace(page, quiet=reply.quiet or number > 0) for number, page in enumerate(pages)]


def pinging(reply: Reply, user: int) -> list[Page]:
    first, *rest = paginate(replace(reply, text=f"<@{user}> {reply.text}"))
    return [replace(first, pinging=user), *rest]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _distinct(buttons: tuple[Button, ...]) -> tuple[Button, ...]:
    """Drop duplicate buttons. Discord refuses a whole message in which two buttons carry the same data."""
    by_action: dict[str | None, Button] = {}
    for button in buttons:
        by_action.setdefault(button.url or button.data, button)
    return tuple(by_action.values())


def _view(buttons: tuple[Button, ...]) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        label = shorten(button.label, LABEL_LIMIT)
        if button.url:
            view.add_item(discord.ui.Button(label=label, url=button.url))
        else:
            style = discord.ButtonStyle.danger if button.danger else discord.ButtonStyle.secondary
            view.add_item(discord.ui.Button(label=label, custom_id=button.data, style=style))
    # discord.py does not keep a stopped view. A press is read from its interaction, so it works after a restart.
    view.stop()
    return view


def _upload(file: File) -> discord.File:
    return discord.File(io.BytesIO(file.content), filename=file.name)
