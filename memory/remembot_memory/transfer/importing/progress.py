"""One import's bookkeeping. It is all in the database, so an interrupted import can be continued."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table, delete, insert, select

from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.engine.fingerprints import Fingerprinter
from remembot_memory.records.types import Instruction, PersonId, ProjectId
from remembot_memory.storage.rows import batches, to_values
from remembot_memory.storage.schema import entities, marks, projects, records

RECORD, ENTITY, CONVERSATION = "record", "entity", "conversation"


@dataclass(frozen=True, slots=True)
class ImportWrite:
    """One write transaction of an import. It maps the ids in the file to ids in the database."""

    change: Change
    id: int
    owner: PersonId
    account: str
    fingerprinter: Fingerprinter
    archived: Collection[str] = ()
    """The projects that the file calls archived."""

    async def insert(self, table: Table, values: Sequence[Mapping[str, Any]]) -> list[int]:
        """Insert rows, and return their new ids in the same order."""
        if not values:
            return []
        return sorted(await self.change.db.scalars(insert(table).returning(table.c.id), list(values)))

    async def mark(self, digests: Iterable[bytes]) -> None:
        """Store fingerprints of what this import has brought."""
        await self.insert(marks, [{"owner": self.owner, "imported": self.id, "digest": each} for each in digests])

    async def note(self, what: str, targets: Mapping[int, int], *, made: bool) -> None:
        """Store which database id each of the file's ids maps to."""
        ours = {"owner": self.owner, "imported": self.id, "made": made}
        await self.insert(marks, [ours | {"digest": self._key(what, ref), "target": to} for ref, to in targets.items()])

    async def find(self, what: str, refs: Iterable[int | None], *, only_made: bool = False) -> dict[int, int]:
        """Map the file's ids to database ids. With `only_made`, skip rows that existed before the import."""
        wanted = {self._key(what, ref): ref for ref in set(refs) if ref is not None}
        query = select(marks.c.digest, marks.c.target).where(marks.c.owner == self.owner)
        found: dict[int, int] = {}
        for some in batches(list(wanted)):
            matching = query.where(marks.c.digest.in_(some), *([marks.c.made] if only_made else []))
            found |= {wanted[digest]: target for digest, target in await self.change.db.execute(matching)}
        return found

    async def find_or_reserve(self, what: str, refs: Iterable[int | None]) -> dict[int, int]:
        """Like `find`, but reserve a new id for each unknown one: the ledger and traces also name deleted records."""
        wanted = {ref for ref in refs if ref is not None}
        found = await self.find(what, wanted)
        missing = sorted(wanted - found.keys())
        if what == ENTITY:
            ids = await self.insert(entities, [{"owner": self.owner}] * len(missing))
        else:
            blank = to_values(Instruction(id=UNSAVED, owner=self.owner, text="", at=self.change.now))
            ids = await self.insert(records, [blank | {"version": 0, "stored_at": self.change.now}] * len(missing))
            for some in batches(ids):
                await self.change.db.execute(delete(records).where(records.c.id.in_(some)))
        await self.note(what, reserved := dict(zip(missing, ids, strict=True)), made=True)
        return found | reserved

    async def projects(self, names: Iterable[str | None]) -> dict[str | None, ProjectId]:
        """Return the ids of the projects with these names, creating any that are missing."""
        mine = await self.change.db.execute(select(projects).where(projects.c.owner == self.owner))
        known = {project.name.casefold(): project.id for project in mine}
        wanted = dict.fromkeys(filter(None, names))
        for name in wanted:
            if name.casefold() not in known:
                new = {"owner": self.owner, "name": name, "archived": name in self.archived, "imported": self.id}
                [known[name.casefold()]] = await self.insert(projects, [new])
        return {name: known[name.casefold()] for name in wanted}

    def _key(self, what: str, ref: int) -> bytes:
        return self.fingerprinter.mark("ref", self.id, what, ref)
