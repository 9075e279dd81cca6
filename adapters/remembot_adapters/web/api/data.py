"""The routes for a person's say over their data: export, import, settings and erasing."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from remembot.actions import consent, forgetting, settings, transfer
from remembot.actions.dashboard import check_may_manage_data
from remembot.actions.rooms import notes_of_my_rooms
from remembot.actions.status import list_recipients
from remembot.channels import Attachment
from remembot.texts import imports, previews
from remembot.texts.language import _
from remembot.texts.news import notes_as_markdown
from remembot_adapters.web.api.callers import Asking, Number
from remembot_memory.records.errors import Refused

_IN_MARKDOWN = "What chat would say, in Markdown."
_MEDIA_TYPES = {"zip": "application/zip", "json": "application/json", "notes": "text/markdown"}
_A_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


async def _may_manage(caller: Asking) -> None:
    await check_may_manage_data(caller)


router = APIRouter(tags=["Your data"], dependencies=[Depends(_may_manage)])


class Report(BaseModel):
    text: str = Field(description=_IN_MARKDOWN)


class ImportReport(Report):
    adds: bool = Field(description="Whether the file has anything new.")
    id: int | None = Field(description="Once it is imported, the number that undoes that.")


class MemoryChoice(BaseModel, extra="forbid"):
    on: bool = Field(examples=[False])


class ZoneChoice(BaseModel, extra="forbid"):
    place: str = Field(max_length=100, description="A city, a zone's name or an offset.", examples=["Berlin"])


class RetentionChoice(BaseModel, extra="forbid"):
    days: int = Field(examples=[90])
    deleting: int | None = Field(default=None, description="From the preview, to confirm it.")


class RetentionOutcome(BaseModel):
    changed: bool = Field(description="False for a preview. Send the request again with its `deleting`.")
    deleting: int
    text: str | None = Field(description=_IN_MARKDOWN)


class Erasure(Report):
    counts: dict[str, int]
    accounts: list[str]
    preview: str = Field(description="Give it to `DELETE /me`.")


@router.get("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
async def export(caller: Asking, format: Literal["zip", "json", "notes"] = "zip") -> Response:
    """All that is yours, from every project. The zip has the JSON and Markdown. `notes` gives your rooms' notes."""
    content: bytes | str
    if format == "notes":
        name, content = "room-notes.md", notes_as_markdown(await notes_of_my_rooms(caller), caller.viewer)
    else:
        files = await transfer.export_files(caller)
        [(name, content)] = [file for file in files.items() if file[0].endswith(format)]
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, _MEDIA_TYPES[format])


@router.post("/imports", openapi_extra=_A_FILE)
async def import_file(
    caller: Asking,
    request: Request,
    name: Annotated[str, Query(description="The file's name, which tells its format.", examples=["MEMORY.md"])],
    encoding: Annotated[str | None, Query(description="Such as cp1250, if the letters come out wrong.")] = None,
    confirm: Annotated[bool, Query(description="Import it. Without this, nothing is changed.")] = False,
) -> ImportReport:
    """Preview the import of the file that is the body, or carry it out."""
    try:
        with caller.site.exchanges.attached(request.stream()) as handle:
            attached = Attachment("file", name, handle)
            if confirm:
                file = transfer.import_file_of(attached, encoding)
                done = await transfer.import_file(replace(caller, confirmed=True), file)
                return ImportReport(text=imports.describe_import(done), adds=not imports.adds_nothing(done), id=done.id)
            _file, found = await transfer.preview_import(caller, [attached], encoding)
    except ClientDisconnect:
        raise HTTPException(400, _("The file did not arrive whole, so nothing was changed.")) from None
    adds = not imports.adds_nothing(found)
    lines = [imports.describe_preview(found, caller.viewer, _("give its encoding"))]
    lines += imports.describe_terms(found, await list_recipients(caller)) if adds else []
    return ImportReport(text="\n".join(lines), adds=adds, id=None)


@router.delete("/imports/{id}")
async def undo_import(caller: Asking, id: Number) -> Report:
    """Take an import out again, with what was learned from it."""
    return Report(text=imports.describe_removal(await transfer.undo_import(caller, id)))


@router.put("/me/memory", status_code=204)
async def set_memory(caller: Asking, choice: MemoryChoice) -> None:
    """Turn recalling and learning on or off. Nothing is deleted."""
    await (consent.turn_memory_on(caller) if choice.on else consent.turn_memory_off(caller))


@router.put("/me/zone", status_code=204)
async def set_zone(caller: Asking, choice: ZoneChoice) -> None:
    """Set your time zone. Repeating reminders keep their local time."""
    await settings.set_time_zone(caller, choice.place)


@router.put("/me/retention")
async def set_retention(caller: Asking, choice: RetentionChoice) -> RetentionOutcome:
    """Set how long messages are kept. If stored messages would go sooner, this gives a preview to confirm."""
    if choice.deleting is None:
        asking = await settings.set_retention(caller, choice.days)
    else:
        shown = settings.RetentionPreview(choice.days, choice.deleting)
        asking = await settings.shorten_retention(replace(caller, confirmed=True), shown)
    if asking is None:
        return RetentionOutcome(changed=True, deleting=choice.deleting or 0, text=None)
    text = previews.shortening_retention(asking.days, asking.deleting)
    return RetentionOutcome(changed=False, deleting=asking.deleting, text=text)


@router.get("/me/fallout")
async def preview_erasing(caller: Asking) -> Erasure:
    """What erasing everything would take."""
    counts, accounts = await forgetting.plan_erasing_everything(caller)
    text = previews.erasing_everything(counts, accounts)
    return Erasure(text=text, counts=counts, accounts=accounts, preview=_checksum(accounts))


@router.delete("/me")
async def erase_everything(caller: Asking, preview: Annotated[str, Query(description="From /me/fallout.")]) -> Report:
    """Erase everything about you, on all your linked accounts, and end all your keys. There is no undo."""
    _counts, accounts = await forgetting.plan_erasing_everything(caller)
    if preview != _checksum(accounts):
        raise Refused(
            _("Nothing was erased, because that preview is not for the accounts that you have now. Look again.")
        )
    await forgetting.erase_everything(caller, accounts)
    return Report(text=await forgetting.still_in_backups(caller) or _("No backup of mine holds it."))


def _checksum(accounts: Sequence[str]) -> str:
    return hashlib.sha256(repr(accounts).encode()).hexdigest()[:16]
