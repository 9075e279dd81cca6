"""Deep mode's tools for long work: projects and skills."""

from functools import partial

from pydantic import Field

from remembot.actions.projects import list_projects
from remembot.actions.skills import SkillDraft, get_skill, list_skills, save_skill
from remembot.agent.tools.context import ActionTool, ToolContext
from remembot.commands.projects import enter_project
from remembot.commands.skills import offer_to_save, saved
from remembot_memory.records.audience import is_recorded
from remembot_memory.records.errors import Refused
from remembot_memory.text.quoting import quote


class ListProjects(ActionTool):
    """List their projects"""

    async def run(self, context: ToolContext) -> str:
        projects = await list_projects(context.call)
        return "\n".join(quote(each.name) + " (current)" * each.active for each in projects) or "They have none here."


class SwitchProject(ActionTool):
    """Switch to a project, starting it if it is new"""

    request = "start, switch to or leave a project"
    name: str = Field(description="or: none")

    async def run(self, context: ToolContext) -> str:
        if not (name := self.name.strip()):
            raise Refused('Give the name of a project, or "none" to leave the current one.')
        # Switched now, the rest of this answer would carry one project's words into another.
        context.receipts.append(partial(enter_project, name=name))
        return "That is done right after your answer."


class ReadSkill(ActionTool):
    """Read the steps of a saved skill or, with no name, list the skills"""

    name: str = ""

    async def run(self, context: ToolContext) -> str:
        if not self.name:
            return context.show(await list_skills(context.call)) or "They have no skills here."
        skill = await get_skill(context.call, self.name)
        return f"{context.show([skill])}\n{quote(skill.body)}"


class SaveSkill(ActionTool, SkillDraft):
    """Save a procedure that worked, for next time"""

    request = "save a skill or procedure"

    async def run(self, context: ToolContext) -> str:
        if not is_recorded(context.question.viewer, context.call.services.clock()):
            raise Refused("This conversation is not being kept. They can save it with /skills save.")
        made_from = [*context.given, *context.seen, *(turn.id for turn in context.question.turns)]
        skill = await save_skill(context.call, self.name, self.when, self.body, made_from=made_from)
        context.receipts.append(partial(saved, skill=skill))
        return f"Saved: {context.show([skill])}"

    async def unasked(self, context: ToolContext) -> str:
        if context.question.attached or context.question.quotes or offer_to_save in context.receipts:
            return await super().unasked(context)
        context.receipts.append(offer_to_save)
        return "Not saved yet. They will be offered a button to save it."
