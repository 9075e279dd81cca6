"""Skills: named procedures, kept as text and never run."""

import re
from collections.abc import Collection

from remembot_memory.engine.change import UNSAVED
from remembot_memory.engine.scope import Scope
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Skill
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records
from remembot_memory.text.intake import admit

# The first two are the limits of SKILL.md's `name` and `description`.
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1_024
LONGEST_BODY = 6_000


def slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))[:LONGEST_NAME].strip("-")


class Skills:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def listed(self) -> list[Skill]:
        async with self._scope.read() as (db, viewer):
            return await self._scope.visible(db, viewer, Skill, records.c.owner == viewer.id, rows.IS_ACTIVE)

    async def find(self, name: str) -> Skill | None:
        """Find a skill by name or id. Of several with one name, the owner's own wins, and then the project's."""
        matches = [s for s in await self.listed() if s.name == slug(name) or str(s.id) == name.lstrip("#")]
        return max(matches, key=lambda skill: (not skill.agent, skill.project is not None, skill.id), default=None)

    async def named(self, name: str) -> Skill:
        if (skill := await self.find(name)) is None:
            raise NotFound(Phrase("I have no skill of that name here. /skills lists them."))
        return skill

    async def save(
        self,
        name: str,
        when: str,
        body: str,
        *,
        everywhere: bool = False,
        instead_of: Skill | None = None,
        made_from: Collection[int] = (),
    ) -> Skill:
        """Save a skill, replacing any with the same name in this place and project.

        With `instead_of`, that skill is replaced, and its audience and project are kept.
        """
        if not (name := slug(admit(name, what="skill's name"))):
            raise Refused(Phrase("A skill needs a name made of letters or digits, such as deploy-site."))
        when = " ".join(admit(when, what="skill's description", longest=LONGEST_DESCRIPTION).split())
        body = admit(body, what="skill", longest=LONGEST_BODY)
        async with self._scope.write() as (change, viewer):
            audience, project = viewer.audience(), None if everywhere else viewer.project
            if instead_of:
                instead_of = await self._scope.owned(change.db, viewer, Skill, instead_of.id)
                audience, project = instead_of.audience, instead_of.project
            if viewer.agent:
                namesakes = [records.c.owner == viewer.id, rows.IS_ACTIVE, records.c.name == name]
                if any(not each.agent for each in await self._scope.visible(change.db, viewer, Skill, *namesakes)):
                    raise Refused(
                        Phrase(
                            "The person wrote the skill {name}, and only they can change it. Use another name.",
                            name=name,
                        )
                    )
            if viewer.held and project is None:
                raise Refused(Phrase("That project was deleted a moment ago, so nothing was saved."))
            same = [records.c.room == audience.room, records.c.project == project, records.c.name == name]
            old = await rows.load(change.db, Skill, records.c.owner == viewer.id, rows.IS_ACTIVE, *same)
            new = Skill(
                id=UNSAVED,
                owner=viewer.id,
                text=when,
                at=change.now,
                audience=audience,
                project=project,
                name=name,
                body=body,
                agent=viewer.agent,
            )
            new = await change.add(new)
            await change.derive(new, made_from)
            for replaced in {*old, *filter(None, [instead_of])}:
                await change.retire(replaced, new, actor=viewer.id)
            return new
