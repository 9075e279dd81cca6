"""The routes for reminders and plans."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from remembot.actions import dashboard, recall, reminders
from remembot.actions.action import Caller
from remembot.texts.language import _
from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import Asking, AskingInProject, Limit, Number, Offset
from remembot_adapters.web.api.present import Presenter
from remembot_memory.records.audience import channel_of
from remembot_memory.records.queries import Listing
from remembot_memory.records.types import Fact, Reminder

router = APIRouter(tags=["Reminders and plans"])


class NewTime(BaseModel, extra="forbid"):
    due_at: datetime = Field(description="With no offset, it is in your time zone.", examples=["2030-01-15T09:00"])


@router.get("/reminders")
async def list_reminders(caller: Asking, offset: Offset = 0, limit: Limit = 100) -> schemas.Page[schemas.Reminder]:
    """Your pending reminders on every platform, and those that others set for you, soonest first."""
    pending = [*await reminders.list_reminders(caller), *await reminders.list_others_reminders(caller)]
    pending.sort(key=lambda reminder: reminder.due_at)
    return schemas.Page(items=await _presented(caller, pending[offset : offset + limit]), total=len(pending))


@router.patch("/reminders/{id}")
async def move_reminder(caller: Asking, id: Number, new: NewTime) -> schemas.Reminder:
    """Change when a reminder is next due. One that repeats keeps its rule for later times."""
    return (await _presented(caller, [await dashboard.move_reminder_to(caller, id, new.due_at)]))[0]


@router.delete("/reminders/{id}")
async def cancel_reminder(caller: Asking, id: Number) -> schemas.Reminder:
    """Cancel a reminder, and return it as it was. `/memories/{id}/restore` takes that back."""
    return (await _presented(caller, await reminders.cancel_reminders(caller, [id])))[0]


@router.get("/plans")
async def list_plans(caller: AskingInProject, offset: Offset = 0, limit: Limit = 50) -> schemas.Page[schemas.Plan]:
    """Your current plans and other facts that end on a date, soonest first. Editing a plan's date moves it."""
    await recall.pending_messages(caller)
    plans, total = await recall.list_records(caller, Listing(plans=True), skip=offset, limit=limit)
    presenter, zone = await Presenter.of(caller, plans), caller.viewer.person.tzinfo
    items = [
        schemas.Plan(**dict(presenter.memory(plan)), day=reminders.day_of(plan, zone))
        for plan in plans
        if isinstance(plan, Fact)
    ]
    return schemas.Page(items=items, total=total)


async def _presented(caller: Caller, found: list[Reminder]) -> list[schemas.Reminder]:
    presenter = await Presenter.of(caller, found)
    return [
        schemas.Reminder(
            **dict(presenter.memory(reminder)),
            schedule=dashboard.schedule_in_words(caller, reminder),
            channel=channel_of(reminder.account),
            set_by=None if reminder.owner == caller.viewer.id else reminder.speaker or _("a member"),
            suspended=await reminders.is_suspended(caller, reminder),
        )
        for reminder in found
    ]
