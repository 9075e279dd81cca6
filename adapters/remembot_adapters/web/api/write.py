"""The routes that save, correct, forget and restore."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime, BaseModel, Field

from remembot.actions import facts, forgetting
from remembot.actions.action import Caller
from remembot.actions.projects import write_instructions
from remembot.actions.recall import get_record
from remembot.actions.skills import save_skill
from remembot.texts.language import _
from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import AskingInProject, Number
from remembot_adapters.web.api.present import Presenter
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import Fact, Instruction, Reach, Record, Reminder, Role, Skill, Turn
from remembot_memory.text.intake import storable
from remembot_memory.text.redaction import redact
from remembot_memory.view import ForgetPlan, Selection

LATEST_YEAR = 9000  # Close to the last date that Python has, a change of time zone overflows.

router = APIRouter(tags=["Memories"])


class NewMemory(BaseModel, extra="forbid"):
    type: Literal["fact", "skill", "instruction"] = "fact"
    text: str = Field(
        description="The fact or instruction. For a skill, when to use it.", examples=["I am allergic to peanuts"]
    )
    expires_at: AwareDatetime | None = Field(default=None, description="When a fact stops being true.")
    name: str = Field(default="", description="A skill's name.")
    body: str = Field(default="", description="A skill's steps.")


class Changes(BaseModel, extra="forbid"):
    text: str | None = None
    body: str | None = Field(default=None, description="A skill's steps.")
    pinned: bool | None = Field(
        default=None, description="Keep a fact in every answer, and from fading.", examples=[True]
    )
    shared: bool | None = Field(default=None, description="Let it be used in any room, when you are the one asking.")


@router.post("/memories", status_code=201, responses={200: {"model": schemas.Saved, "description": "Known already"}})
async def add_memory(caller: AskingInProject, new: NewMemory, response: Response) -> schemas.Saved:
    """Keep a fact or a skill, or replace your private instructions. Secrets in the text are removed first."""
    if (new.expires_at and new.type != "fact") or ((new.name or new.body) and new.type != "skill"):
        raise Refused("Only a fact has `expires_at`, and only a skill has `name` and `body`. Check `type`.")
    if new.type == "skill":
        return await _saved(caller, await save_skill(caller, new.name, new.text, new.body), new)
    if new.type == "instruction":
        return await _saved(caller, await write_instructions(caller, new.text), new)
    if new.expires_at and (new.expires_at.year > LATEST_YEAR or new.expires_at <= caller.services.clock()):
        raise Refused(f"I saved nothing, because `expires_at` must be still ahead, and no later than {LATEST_YEAR}.")
    kept = await facts.save_fact(caller, new.text, expires_at=new.expires_at)
    response.status_code = 201 if kept.new else 200
    return await _saved(caller, kept.fact, new, is_new=kept.new, replaced=kept.replaced)


@router.patch("/memories/{id}")
async def change_memory(caller: AskingInProject, id: Number, changes: Changes) -> schemas.Saved:
    """Edit, pin or share. New words make a new record with a new id, and the old one becomes its history."""
    _check(await get_record(caller, id), changes)
    if changes == Changes(shared=False):  # Anyone may take something back, even if they may not add.
        changed = await facts.unshare_record(caller, id)
    else:
        changed = await facts.change_record(caller, id, **dict(changes))
    return await _saved(caller, changed, changes, is_new=changed.id != id)


@router.get("/memories/{id}/fallout")
async def preview_forgetting(caller: AskingInProject, id: Number) -> schemas.Forgetting:
    """What forgetting this would take, itself included: its versions, messages, and the answers written with it."""
    await get_record(caller, id)
    return await _described(caller, await forgetting.plan_forgetting(caller, Selection((id,))))


@router.delete("/memories/{id}")
async def forget_memory(
    caller: AskingInProject,
    id: Number,
    erase: Annotated[bool, Query(description="Erase it at once, with no undo.")] = False,
    keep_unrelated: Annotated[bool, Query(description="Keep the answers that share no word with it.")] = False,
    preview: Annotated[str | None, Query(description="From /fallout. Refuses if more than that would go.")] = None,
) -> schemas.Forgetting:
    """Forget it, with all that /fallout counts. It can be restored for seven days, and is then erased."""
    if erase and await forgetting.erase_forgotten(caller, id):
        return await _described(caller, ForgetPlan(()))
    await get_record(caller, id)
    going = await forgetting.plan_forgetting(caller, Selection((id,)))
    if preview not in (None, _checksum(going)):
        raise Refused(_("Nothing was forgotten, because your memory has changed since the preview. Look at it again."))
    gone = await forgetting.forget_selection(caller, going.as_shown(keep_unrelated=keep_unrelated), erase_now=erase)
    return await _described(caller, gone)


@router.post("/memories/{id}/restore")
async def restore_memory(
    caller: AskingInProject,
    id: Number,
    instead: Annotated[bool, Query(description="Put it in the place of the fact that replaced it.")] = False,
) -> schemas.Affected:
    """Bring back what was forgotten, replaced, merged, expired or faded. An edit is undone."""
    undone = await forgetting.restore_record(caller, id, instead=instead)
    return schemas.Affected(counts=Counter(record.type for record in undone.restored))


async def _saved(
    caller: Caller, record: Record, sent: NewMemory | Changes, *, is_new: bool = True, replaced: Sequence[Record] = ()
) -> schemas.Saved:
    presenter = await Presenter.of(caller, [record, *replaced])
    kinds = (kind for text in (sent.text, sent.body) for kind in redact(storable(text or "")).kinds)
    return schemas.Saved(
        **dict(presenter.memory(record)),
        new=is_new,
        replaced=[presenter.memory(old) for old in replaced],
        secrets=list(dict.fromkeys(kinds)),
    )


def _check(record: Record, changes: Changes) -> None:
    """Refuse fields that do not fit the record before anything is written, so that no request is done by half."""
    if isinstance(record, Reminder):
        raise Refused(
            f"#{record.id} is a reminder. To move or cancel it, use /remind in chat, or /reminders/{record.id}."
        )
    if not isinstance(record, Fact | Skill | Instruction):
        raise Refused(f"#{record.id} is part of a conversation, which can be forgotten but not changed.")
    if changes.pinned is not None and not isinstance(record, Fact):
        raise Refused("Only a fact can be pinned.")
    if changes.body is not None and not isinstance(record, Skill):
        raise Refused("Only a skill has a `body`. Change `text` instead.")
    if changes.shared and record.audience.reach is Reach.NOTE:
        raise Refused(f"#{record.id} is a room's note. To use it elsewhere, save it in private and share that.")


async def _described(caller: Caller, going: ForgetPlan) -> schemas.Forgetting:
    viewer = caller.viewer
    counted = going.countable(viewer)
    return schemas.Forgetting(
        counts=Counter(record.type for record in counted),
        sentences=sum(len(cut.sentences) for cut in going.cuts if cut.summary.owner == viewer.id),
        unrelated_answers=sum(record.id in going.unrelated for record in counted),
        staying=[record.id for record in await forgetting.left_behind(caller, going)],
        preview=_checksum(going),
    )


def _checksum(going: ForgetPlan) -> str:
    """Identify a preview. Answers are left out, because a later answer that used the record goes in any case."""
    said = sorted(r.id for r in going.records if not (isinstance(r, Turn) and r.role is Role.BOT))
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]
