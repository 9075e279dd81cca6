"""`VisitScope`: the scope of a dashboard, API or MCP request, which names its own project and may be held to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.scope import Scope
from remembot_memory.engine.withheld import drawing_on_the_outside
from remembot_memory.records.audience import Viewer, Visit
from remembot_memory.records.errors import NotFound
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import ProjectId
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import projects

_PROJECTS = Prepared(select(projects.c.id, projects.c.name).where(projects.c.owner == bindparam("person")))


@dataclass(frozen=True, slots=True, kw_only=True)
class VisitScope(Scope):
    """Its project is independent of the one chosen in chat."""

    visit: Visit

    async def viewer(self) -> Viewer:
        viewer = await Scope.viewer(self)
        known = await self.engine.database.look_up(_PROJECTS, person=viewer.id) if self.visit.project else ()
        viewer = self._placed(viewer, known)
        if not viewer.held:
            return viewer
        if cached := self._with_cached_ids(viewer):
            return cached
        async with self.read() as (_, viewer):
            return viewer

    async def _find(self, db: AsyncConnection) -> Viewer:
        viewer = await Scope._find(self, db)
        viewer = self._placed(viewer, await _PROJECTS.run(db, person=viewer.id) if self.visit.project else ())
        if not viewer.held:
            return viewer
        if cached := self._with_cached_ids(viewer):
            return cached
        withheld = await drawing_on_the_outside(db, viewer) if viewer.project else frozenset()
        self.engine.withheld[viewer.id, viewer.project] = viewer.version, withheld
        return replace(viewer, withheld=withheld)

    def _with_cached_ids(self, viewer: Viewer) -> Viewer | None:
        version, withheld = self.engine.withheld.get((viewer.id, viewer.project), (None, frozenset()))
        return replace(viewer, withheld=withheld) if version == viewer.version else None

    def _placed(self, viewer: Viewer, known: Sequence[Any]) -> Viewer:
        visit = self.visit
        if visit.person not in (None, viewer.id):
            raise NotFound(Phrase("That memory was erased, or linked to another, a moment ago."))
        project = _project_meant(visit, known)
        if visit.project and project is None and not visit.creates_project:
            raise NotFound(Phrase("You have no such project."))
        return replace(viewer, project=project, held=visit.held, agent=visit.agent, read_only=visit.read_only)


def _project_meant(visit: Visit, known: Sequence[Any]) -> ProjectId | None:
    """A number is an id. Only from someone who hears every project is it a name too, where no project has that id."""
    by_id = [row.id for row in known if row.id == visit.project]
    if by_id or visit.project is None or (visit.held and isinstance(visit.project, int)):
        return next(iter(by_id), None)
    name = " ".join(str(visit.project).split()).casefold()
    return next((row.id for row in known if row.name.casefold() == name), None)
