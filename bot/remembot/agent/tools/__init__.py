"""The tools that a model is offered. No tool takes a person, and none runs an operator's or an account's action."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import ValidationError

from remembot.agent.tools import memory, projects, reminders
from remembot.agent.tools.asked import was_asked_for
from remembot.agent.tools.context import ActionTool, ToolContext
from remembot.models.messages import Tool, ToolCall
from remembot.settings.providers import Work
from remembot_memory.records.errors import NotFound, Refused

QUICK: dict[str, type[ActionTool]] = {
    "search": memory.SearchMemory,
    "remember": memory.Remember,
    "propose_forgetting": memory.ProposeForgetting,
    "catch_up": memory.CatchUp,
    "set_reminder": reminders.SetReminder,
    "move_reminder": reminders.MoveReminder,
    "cancel_reminders": reminders.CancelReminders,
    "list_reminders": reminders.ListReminders,
    "set_time_zone": reminders.SetTimeZone,
}
"""These go with every message, so a test keeps their definitions short."""
TOOLS: dict[str, type[ActionTool]] = {
    **QUICK,
    "search": memory.SearchInSeveralWays,
    "open_record": memory.OpenRecord,
    "pin": memory.Pin,
    "list_projects": projects.ListProjects,
    "switch_project": projects.SwitchProject,
    "read_skill": projects.ReadSkill,
    "save_skill": projects.SaveSkill,
}


@cache
def offered(work: Work, with_memory: bool, in_a_room: bool = False) -> tuple[Tool, ...]:
    return tuple(
        Tool(name, tool.__doc__ or "", _parameters(tool, in_a_room))
        for name, tool in (TOOLS if work is Work.DEEP else QUICK).items()
        if (with_memory or not tool.needs_memory) and (in_a_room or not tool.needs_a_room)
    )


async def use(context: ToolContext, call: ToolCall, among: Sequence[Tool]) -> str:
    """The tool's result. A mistake goes back to the model as text, so that it can try again."""
    context.used = True
    if call.name not in (names := [tool.name for tool in among]):
        return f"Error: there is no such tool. Use one of: {', '.join(names)}."
    try:
        tool = TOOLS[call.name].model_validate_json(call.arguments or "{}")
        if tool.request and not await was_asked_for(context, tool.request):
            return await tool.unasked(context)
        return await tool.run(context)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
        return f"Error: {'; '.join(problems)}."
    except (Refused, NotFound) as error:
        return f"Error: {error}"


def _parameters(tool: type[ActionTool], in_a_room: bool) -> dict[str, Any]:
    """Without the titles and defaults, which would cost tokens in every call."""
    schema = tool.model_json_schema()
    wanted = ("type", "items", "description")
    properties = {
        name: {key: each[key] for key in wanted if key in each}
        for name, each in schema["properties"].items()
        if in_a_room or "in_rooms" not in each
    }
    return {"type": "object", "properties": properties} | {key: schema[key] for key in ("required",) if key in schema}
