"""Standing instructions: written only by their owner, and never decayed or rewritten."""

from remembot_memory.engine.change import UNSAVED
from remembot_memory.engine.scope import Scope
from remembot_memory.records.audience import may_hear
from remembot_memory.records.types import Instruction, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records
from remembot_memory.text.intake import admit

LONGEST_INSTRUCTIONS = 2_000


class Instructions:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def here(self) -> list[Instruction]:
        """Return the instructions that apply here, starting with those written in this place."""
        viewer = await self._scope.viewer()
        async with self._scope.engine.index_cache.open(viewer) as person_index:
            found = [rule for rule in person_index.instructions.values() if rule.state is State.ACTIVE]
        found.sort(key=lambda rule: (rule.audience.room != viewer.audience().room, -rule.id))
        return [rule for rule in found if may_hear(viewer, rule)]

    async def write(self, text: str) -> Instruction:
        """Replace the instructions of this place. The new ones are not shared until their owner says so."""
        text = admit(text, what="instruction", longest=LONGEST_INSTRUCTIONS)
        async with self._scope.write() as (change, viewer):
            audience = viewer.audience()
            mine = [records.c.owner == viewer.id, records.c.room == audience.room, rows.IS_ACTIVE]
            old = await rows.load(change.db, Instruction, *mine)
            new = await change.add(
                Instruction(id=UNSAVED, owner=viewer.id, text=text, at=change.now, audience=audience)
            )
            for replaced in old:
                await change.retire(replaced, new, actor=viewer.id)
            return new
