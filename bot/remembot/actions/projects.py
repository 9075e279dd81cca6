"""Projects and standing instructions."""

from collections.abc import Collection
from dataclasses import dataclass

from remembot.actions.action import Caller, Who, action, nothing_erased_on_failure
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Instruction
from remembot_memory.view import ForgetPlan, Project, Selection

DELETE_IN_PRIVATE = Phrase("To delete a project, write to me in private.")


@dataclass(frozen=True, slots=True)
class ProjectDeletion:
    """What deleting a project would erase."""

    project: Project
    contents: Selection
    plan: ForgetPlan | None
    """None if the project is empty."""


@action()
async def list_projects(caller: Caller) -> list[Project]:
    return await caller.view.projects.listed()


@action(Who.ANYONE_KNOWN, for_agents=True)
async def is_own_project(caller: Caller, id_or_name: int | str) -> bool:
    """Whether this is the project that the caller is in."""
    project = await caller.view.projects.active()
    return project is not None and str(id_or_name).casefold() in (str(project.id), project.name.casefold())


@action(Who.ANYONE_KNOWN)
async def active_project(caller: Caller) -> Project | None:
    return await caller.view.projects.active()


@action(writes=True)
async def switch_project(caller: Caller, name: str) -> tuple[Project, bool]:
    """Enter a project. The second value says whether it had to be created."""
    return await caller.view.projects.switch(name)


@action(writes=True, private_only=True, safe_to_repeat=True)
async def create_project(caller: Caller, name: str) -> tuple[Project, bool]:
    """Find or create a project, without entering it. The second value says whether it was created."""
    return await caller.view.projects.create(name)


@action(writes=True)
async def leave_project(caller: Caller) -> None:
    await caller.view.projects.leave()


@action(writes=True)
async def archive_project(caller: Caller, name: str) -> Project:
    return await caller.view.projects.archive(name)


@action(writes=True, private_only=True, refusal=Phrase("To rename a project, write to me in private."))
async def rename_project(caller: Caller, old: str, new: str) -> Project:
    """An empty `old` means the project that the caller is in."""
    return await caller.view.projects.rename(old, new)


@action(private_only=True, refusal=DELETE_IN_PRIVATE)
async def plan_deleting_project(caller: Caller, name: str) -> ProjectDeletion:
    project = await caller.view.projects.named(name)
    return await _deletion(caller, project, await caller.view.projects.contents(project.id))


@action(Who.ANYONE_KNOWN, writes=True, private_only=True, needs_confirming=True, refusal=DELETE_IN_PRIVATE)
async def delete_project(caller: Caller, id_: int, shown: Collection[int]) -> ProjectDeletion | None:
    """Erase a project and its records. If it holds more than `shown`, erase nothing and return a new preview."""
    projects = caller.view.projects
    if (project := next((each for each in await projects.listed() if each.id == id_), None)) is None:
        raise Refused(Phrase("That project is gone already."))
    contents = await projects.contents(id_)
    if set(contents.ids).difference(shown):
        return await _deletion(caller, project, contents)
    with nothing_erased_on_failure():
        await caller.services.unsaved_turns.drop_elsewhere(caller.viewer.id)
        if contents:
            await caller.view.forgetting.forget(contents, erase_now=True)
    await projects.delete(id_)
    caller.services.unsaved_turns.drop(lambda unsaved: unsaved.turn.project == id_)
    return None


@action(Who.ANYONE_KNOWN)
async def instructions_here(caller: Caller) -> list[Instruction]:
    """The caller's instructions that apply to answers in this place."""
    return await caller.aloud.instructions.here()


@action(writes=True)
async def write_instructions(caller: Caller, text: str) -> Instruction:
    """Replace the caller's instructions for this place and project."""
    return await caller.view.instructions.write(text)


@action(Who.ANYONE_KNOWN, writes=True)
async def clear_instructions(caller: Caller) -> Instruction:
    """Forget the first of the instructions that apply here, and return it."""
    if not (current := await instructions_here(caller)):
        raise Refused(Phrase("You have no instructions here to clear."))
    await caller.view.forgetting.forget_with_versions(current[0].id)
    return current[0]


async def _deletion(caller: Caller, project: Project, contents: Selection) -> ProjectDeletion:
    return ProjectDeletion(project, contents, await caller.view.forgetting.preview(contents) if contents else None)
