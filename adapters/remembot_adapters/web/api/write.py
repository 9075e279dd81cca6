"""Keeping, correcting, forgetting and restoring."""

import hashlib
from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime, BaseModel, Field

from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import Asking, Number, Viewing
from remembot_adapters.web.api.present import present
from remembot_adapters.web.api.read import visible
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import Fact, Instruction, Reach, Record, Reminder, Role, Skill, Turn
from remembot_memory.view import ForgetPlan, Selection, WebView

LATEST_YEAR = 9000  # Close to the last date that Python has, a change of time zone overflows.

router = APIRouter(tags=["Memories"])


class NewMemory(BaseModel, extra="forbid"):
    type: Literal["fact", "skill", "instruction"] = "fact"
    text: str = Field(description="The fact or instruction. For a skill, when to use it.")
    expires_at: AwareDatetime | None = Field(default=None, description="When a fact stops being true.")
    name: str = Field(default="", description="A skill's name.")
    body: str = Field(default="", description="A skill's steps.")


class Changes(BaseModel, extra="forbid"):
    text: str | None = None
    body: str | None = Field(default=None, description="A skill's steps.")
    pinned: bool | None = Field(default=None, description="Keep a fact in every answer, and from fading.")
    shared: bool | None = Field(default=None, description="Let it be used in any room, when you are the one asking.")


@router.post("/memories", status_code=201, responses={200: {"model": schemas.Memory, "description": "Known already"}})
async def add_memory(caller: Asking, view: Viewing, new: NewMemory, response: Response) -> schemas.Memory:
    """Keep a fact or a skill, or replace your private instructions. Secrets in the text are removed first."""
    await caller.may_add()
    if (new.expires_at and new.type != "fact") or ((new.name or new.body) and new.type != "skill"):
        raise Refused("Only a fact has `expires_at`, and only a skill has `name` and `body`. Check `type`.")
    if new.type == "skill":
        return await present(caller, await view.skills.save(new.name, new.text, new.body))
    if new.type == "instruction":
        return await present(caller, await view.instructions.write(new.text))
    if new.expires_at and (new.expires_at.year > LATEST_YEAR or new.expires_at <= caller.site.services.clock()):
        raise Refused(f"I saved nothing, because `expires_at` must be still ahead, and no later than {LATEST_YEAR}.")
    kept = await view.facts.remember(new.text, expires_at=new.expires_at)
    response.status_code = 201 if kept.new else 200
    return await present(caller, kept.fact)


@router.patch("/memories/{id}")
async def change_memory(caller: Asking, view: Viewing, id: Number, changes: Changes) -> schemas.Memory:
    """Edit, pin or share. New words make a new record with a new id, and the old one becomes its history."""
    if changes != Changes(shared=False):  # Taking something back is never refused.
        await caller.may_add()
    record = await visible(view, id)
    _check(record, changes)
    record = await _reworded(view, record, changes)
    if changes.pinned is not None:
        await view.facts.pin(record.id, pinned=changes.pinned)
    if changes.shared is not None:
        await view.sharing.set_reach(record.id, Reach.SHARED if changes.shared else Reach.PLACE)
    return await present(caller, await visible(view, record.id))


@router.get("/memories/{id}/fallout")
async def preview_forgetting(view: Viewing, id: Number) -> schemas.Forgetting:
    """What forgetting this would take, itself included: its versions, messages, and the answers written with it."""
    await visible(view, id)
    return await _described(view, await view.forgetting.preview(Selection((id,))))


@router.delete("/memories/{id}")
async def forget_memory(
    caller: Asking,
    view: Viewing,
    id: Number,
    erase: Annotated[bool, Query(description="Erase it at once, with no undo.")] = False,
    keep_unrelated: Annotated[bool, Query(description="Keep the answers that share no word with it.")] = False,
    preview: Annotated[str | None, Query(description="From /fallout. Refuses if more than that would go.")] = None,
) -> schemas.Forgetting:
    """Forget it, with all that /fallout counts. It can be restored for seven days, and is then erased."""
    if erase and await view.forgetting.erase_forgotten(id):
        return await _described(view, ForgetPlan(()))
    await visible(view, id)
    going = await view.forgetting.preview(Selection((id,)))
    if preview not in (None, _checksum(going)):
        raise Refused("Nothing was forgotten, because your memory has changed since the preview. Look at it again.")
    gone = await view.forgetting.forget(going.as_shown(keep_unrelated=keep_unrelated), erase_now=erase)
    caller.site.services.unsaved_turns.drop_repeats(caller.key.owner, gone.overlap)
    return await _described(view, gone)


@router.post("/memories/{id}/restore")
async def restore_memory(
    view: Viewing,
    id: Number,
    instead: Annotated[bool, Query(description="Put it in the place of the fact that replaced it.")] = False,
) -> schemas.Affected:
    """Bring back what was forgotten, replaced, merged, expired or faded. An edit is undone."""
    return schemas.Affected(counts=Counter(r.type for r in (await view.undoing.restore(id, instead=instead)).restored))


def _check(record: Record, changes: Changes) -> None:
    """Before anything is written, so that a request with several changes is not refused halfway."""
    if isinstance(record, Reminder):
        raise Refused(f"#{record.id} is a reminder. To move or cancel it, use /remind in chat.")
    if not isinstance(record, Fact | Skill | Instruction):
        raise Refused(f"#{record.id} is part of a conversation, which can be forgotten but not changed.")
    if changes.pinned is not None and not isinstance(record, Fact):
        raise Refused("Only a fact can be pinned.")
    if changes.body is not None and not isinstance(record, Skill):
        raise Refused("Only a skill has a `body`. Change `text` instead.")
    if changes.shared and record.audience.reach is Reach.NOTE:
        raise Refused(f"#{record.id} is a room's note. To use it elsewhere, save it in private and share that.")
    if changes.text is not None and isinstance(record, Instruction) and record.audience.room:
        raise Refused("Those instructions were written for a room. Change them there, with /instructions.")


async def _reworded(view: WebView, record: Record, changes: Changes) -> Record:
    text = record.text if changes.text is None else changes.text.strip()
    if isinstance(record, Skill):
        body = record.body if changes.body is None else changes.body.strip()
        same = (text, body) == (record.text, record.body)
        return record if same else await view.skills.save(record.name, text, body, instead_of=record)
    if text == record.text:
        return record
    if isinstance(record, Instruction):
        return await view.instructions.write(text)
    return (await view.facts.edit(record.id, text)).fact


async def _described(view: WebView, going: ForgetPlan) -> schemas.Forgetting:
    viewer = await view.viewer()
    counted = going.countable(viewer)
    return schemas.Forgetting(
        counts=Counter(record.type for record in counted),
        sentences=sum(len(cut.sentences) for cut in going.cuts if cut.summary.owner == viewer.id),
        unrelated_answers=sum(record.id in going.unrelated for record in counted),
        staying=[record.id for record in await view.forgetting.left_behind(going)],
        preview=_checksum(going),
    )


def _checksum(going: ForgetPlan) -> str:
    """Without the answers, since a later one that was written with it goes in any case."""
    said = sorted(r.id for r in going.records if not (isinstance(r, Turn) and r.role is Role.BOT))
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]
