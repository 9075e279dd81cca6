"""Projects: named contexts whose memories stay apart."""

from dataclasses import dataclass, replace

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.conversations.log import end_conversation
from remembot_memory.engine.change import Change
from remembot_memory.engine.scope import Scope, set_place_state
from remembot_memory.forgetting.selection import Selection, supported_only_by
from remembot_memory.records.audience import Viewer
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import ProjectId
from remembot_memory.storage.schema import conversations, projects, records, seats, web_keys
from remembot_memory.text.intake import admit

LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class Project:
    id: ProjectId
    name: str
    archived: bool = False
    active: bool = False


class Projects:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def listed(self) -> list[Project]:
        """Return the person's projects.

        Where others can read, return only the active one: the other names are private.
        """
        async with self._scope.read() as (db, viewer):
            return [project for project in await _all(db, viewer) if viewer.alone or project.active]

    async def active(self) -> Project | None:
        return next((project for project in await self.listed() if project.active), None)

    async def switch(self, name: str) -> tuple[Project, bool]:
        """Enter a project, bringing it out of the archive if need be. Also returns whether it is new."""
        async with self._scope.write() as (change, viewer):
            project, new = await _find_or_add(change, viewer, name)
            await change.db.execute(update(projects).where(projects.c.id == project.id).values(archived=False))
            await _enter(change, viewer, project.id)
            return Project(project.id, project.name, active=True), new

    async def create(self, name: str) -> tuple[Project, bool]:
        """Return the project with this name, without entering it, and whether it had to be created."""
        async with self._scope.write() as (change, viewer):
            return await _find_or_add(change, viewer, name)

    async def leave(self) -> None:
        async with self._scope.write() as (change, viewer):
            await _enter(change, viewer, None)

    async def archive(self, name: str) -> Project:
        """Archive a project, and leave it in every place. Its memories stay."""
        async with self._scope.write() as (change, viewer):
            project = await _chosen(change.db, viewer, name)
            if project.active:
                await _enter(change, viewer, None)
            await change.db.execute(update(projects).where(projects.c.id == project.id).values(archived=True))
            await change.db.execute(update(seats).where(seats.c.project == project.id).values(project=None))
            return project

    async def named(self, name: str) -> Project:
        async with self._scope.read() as (db, viewer):
            return await _chosen(db, viewer, name)

    async def rename(self, old: str, new: str) -> Project:
        """Rename a project, and erase its old name."""
        new = _admit_name(new)
        async with self._scope.write() as (change, viewer):
            project = await _chosen(change.db, viewer, old)
            if (other := _named(await _all(change.db, viewer), new)) and other != project:
                raise Refused(Phrase("You have a project of that name already. Choose another."))
            await change.db.execute(update(projects).where(projects.c.id == project.id).values(name=new))
            await _erased(change, viewer, "project name", project.id)
            return replace(project, name=new)

    async def contents(self, id_: int) -> Selection:
        """Select everything in a project, for erasing. Global facts that were learned there are spared."""
        async with self._scope.read() as (db, viewer):
            inside = select(records.c.id).where(records.c.owner == viewer.id, records.c.project == id_)
            ids = list(await db.scalars(inside.order_by(records.c.id)))
            return Selection(
                ids, [fact.id for fact in await supported_only_by(db, ids) if fact.project != id_], shown=()
            )

    async def delete(self, id_: int) -> None:
        """Delete a project. Its contents must have been erased first."""
        async with self._scope.write() as (change, viewer):
            if await change.db.scalar(select(exists().where(records.c.project == id_))):
                raise Refused(
                    Phrase("Something new has arrived in that project. Send /project delete again for the rest.")
                )
            await change.db.execute(update(conversations).where(conversations.c.project == id_).values(ended=True))
            await change.db.execute(delete(web_keys).where(web_keys.c.owner == viewer.id, web_keys.c.project == id_))
            await change.db.execute(delete(projects).where(projects.c.id == id_, projects.c.owner == viewer.id))
            await _erased(change, viewer, "project", id_)


def _admit_name(name: str) -> str:
    return " ".join(admit(name, what="project name", longest=LONGEST_NAME).split())


async def _find_or_add(change: Change, viewer: Viewer, name: str) -> tuple[Project, bool]:
    name = _admit_name(name)
    if known := _named(await _all(change.db, viewer), name):
        return known, False
    adding = insert(projects).values(owner=viewer.id, name=name).returning(projects.c.id)
    return Project((await change.db.execute(adding)).scalar_one(), name), True


async def _erased(change: Change, viewer: Viewer, what: str, project: int) -> None:
    await change.enter(viewer.id, Reason.ERASED, type=what, other=project, actor=viewer.id)
    await change.schedule(JobKind.SCRUB, None)


async def _chosen(db: AsyncConnection, viewer: Viewer, name: str) -> Project:
    """Return the project with this name or, if the name is empty, the active one."""
    mine = await _all(db, viewer)
    if project := _named(mine, name) if name else next((project for project in mine if project.active), None):
        return project
    raise NotFound(Phrase("I have no such project. /project lists yours."))


async def _all(db: AsyncConnection, viewer: Viewer) -> list[Project]:
    found = await db.execute(select(projects).where(projects.c.owner == viewer.id).order_by(projects.c.id))
    return [Project(row.id, row.name, row.archived, row.id == viewer.project) for row in found]


def _named(among: list[Project], name: str) -> Project | None:
    return next((project for project in among if project.name.casefold() == name.casefold()), None)


async def _enter(change: Change, viewer: Viewer, project: ProjectId | None) -> None:
    if project != viewer.project:
        await end_conversation(change, viewer)
        # Someone who changes the subject has not asked to go back on the record.
        await set_place_state(change, viewer, project=project, off_record_until=viewer.off_record_until)
