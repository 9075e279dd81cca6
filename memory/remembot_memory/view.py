"""One person's memory, from one place."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from remembot_memory import ledger
from remembot_memory.audience import Viewer
from remembot_memory.errors import Refused
from remembot_memory.knowledge.graph import Graph
from remembot_memory.knowledge.instructions import Instructions
from remembot_memory.knowledge.projects import Projects
from remembot_memory.knowledge.skills import Skills
from remembot_memory.lifecycle.consolidating import Consolidation, consolidate
from remembot_memory.lifecycle.forgetting import Forgetting
from remembot_memory.lifecycle.selecting import Selection
from remembot_memory.lifecycle.undoing import Undoing
from remembot_memory.people.linking import Linking
from remembot_memory.people.profile import Profile
from remembot_memory.recall.searching import Findings, Search, find
from remembot_memory.records import Fact, PersonId, Record, RecordId, Turn
from remembot_memory.reminders.keeping import Reminders
from remembot_memory.search.query import Hit
from remembot_memory.standpoint import Standpoint
from remembot_memory.tiers.facts import Facts
from remembot_memory.tiers.log import Log
from remembot_memory.transfer.exporting.exports import Exports
from remembot_memory.transfer.importing.imports import Imports

_ONLY: dict[str | None, type[Record]] = {None: Record, "turns": Turn, "facts": Fact}


class View:
    """Nothing read through a view comes from outside what its person may hear in its place."""

    def __init__(self, standpoint: Standpoint) -> None:
        self._at = standpoint

    async def log(self, text: str, *, speaker: str | None = None, at: datetime | None = None) -> Turn:
        """Add a message to the raw log. With a `speaker` it is a line of a transcript, which is never distilled."""
        return await Log(self._at).add(text, speaker=speaker, at=at)

    async def remember(self, text: str) -> Fact:
        """Keep a fact. If it is known already, this returns the one that says so."""
        return (await Facts(self._at).remember(text)).fact

    async def recall(self, query: str, k: int = 10, *, only: Literal["turns", "facts"] | None = None) -> list[Hit]:
        """The best `k`, however weak. `Hit.relevant` says which of them chat would use."""
        if only not in _ONLY:
            raise Refused(f'`only` is {only!r}. Use "turns" or "facts", or leave it out.')
        search = Search(text=query, k=k, types=(_ONLY[only],))
        return (await find(self._at.engine, self._at, search)).hits

    async def forget(self, id: int) -> None:
        """Take a record out of every read, with whatever repeats it. It is erased after seven days."""
        await Forgetting(self._at).forget(Selection((id,)))

    async def undo(self, id: int | None = None) -> None:
        """Restore a record that has not been erased, or undo the latest forgetting or replacement."""
        await (Undoing(self._at).last() if id is None else Undoing(self._at).restore(id))


class ChatView:
    """All that the bot does on a person's behalf, under the same rule. Unlike View, it is not a public interface."""

    def __init__(self, standpoint: Standpoint) -> None:
        self._at = standpoint
        self.log = Log(standpoint)
        self.facts = Facts(standpoint)
        self.forgetting = Forgetting(standpoint)
        self.undoing = Undoing(standpoint)
        self.profile = Profile(standpoint)
        self.linking = Linking(standpoint)
        self.projects = Projects(standpoint)
        self.instructions = Instructions(standpoint)
        self.skills = Skills(standpoint)
        self.reminders = Reminders(standpoint)
        self.graph = Graph(standpoint)
        self.exports = Exports(standpoint)
        self.imports = Imports(standpoint)

    async def viewer(self) -> Viewer:
        return await self._at.enrolled()

    async def person(self) -> PersonId:
        """NOBODY if the account has stored nothing. Unlike `viewer`, asking does not change that."""
        return (await self._at.viewer()).id

    async def search(self, search: Search) -> Findings:
        return await find(self._at.engine, self._at, search)

    async def get(self, ids: Collection[int]) -> dict[RecordId, Record]:
        """Those of these records that may be heard here."""
        async with self._at.read() as (db, viewer):
            return {record.id: record for record in await self._at.visible_ids(db, viewer, ids)}

    async def ledger(self, reason: ledger.Reason | None, *, skip: int, limit: int) -> tuple[list[ledger.Entry], int]:
        async with self._at.read() as (db, viewer):
            return await ledger.entries(db, viewer, reason, skip=skip, limit=limit)

    async def sleep(self) -> Consolidation:
        return await consolidate(self._at.engine, (await self.viewer()).id)

    async def export(self) -> dict[str, Any]:
        return await self.exports.document()
