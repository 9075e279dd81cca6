"""Sharing a record with a wider audience, and unsharing it."""

from collections.abc import Sequence
from dataclasses import replace

from remembot_memory.engine.change import Change
from remembot_memory.engine.scope import Scope
from remembot_memory.engine.teams import member_name
from remembot_memory.facts.notes import check_may_write
from remembot_memory.forgetting.derived import derived_from
from remembot_memory.forgetting.plan import ForgetPlan, unforgotten
from remembot_memory.forgetting.remove import carry_out
from remembot_memory.records.audience import may_hear, viewer_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, Instruction, PersonId, Reach, Record, Skill, State
from remembot_memory.storage import rows
from remembot_memory.storage.schema import records
from remembot_memory.text.overlap import TermOverlap


class Sharing:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def set_reach(self, id_: int, reach: Reach) -> Record:
        """Share a fact, skill or instruction, save a fact for the room where it was said, or take either back."""
        async with self._scope.write(alone=True) as (change, viewer):
            record = await self._scope.owned(change.db, viewer, Record, id_)
            if not isinstance(record, Fact if reach is Reach.NOTE else Fact | Skill | Instruction):
                raise Refused(
                    Phrase(
                        "#{id} is part of a conversation, which stays where it was said. Use /remember first.", id=id_
                    )
                )
            if reach is Reach.NOTE and (viewer.room is None or record.audience.room != viewer.room.id):
                raise Refused(
                    Phrase("#{id} was not said in this room. To tell a room, write it there with /note.", id=id_)
                )
            if isinstance(record, Fact) and reach is Reach.NOTE and viewer.room:
                await check_may_write(change.db, viewer, viewer.room)
                speaker = await member_name(change, viewer.id, viewer.room, record.speaker, joins=True)
                record = replace(record, speaker=speaker)
            if reach is Reach.SHARED and record.audience.reach is Reach.NOTE:
                raise Refused(
                    Phrase(
                        "#{id} is a room's note. To use it elsewhere, /remember it in private and share that.", id=id_
                    )
                )
            narrowed = await _take_back_earlier_versions(change, record) if reach is Reach.PLACE else []
            if isinstance(record, Fact):
                record = replace(
                    record,
                    last_used_at=change.now,
                    pinned_for_room=record.pinned_for_room and record.audience.reach is reach,
                )
            saved = await change.save(replace(record, audience=replace(record.audience, reach=reach)))
            if reach is Reach.PLACE and record.audience.reach is not Reach.PLACE:
                await withdraw_answers(change, [saved, *narrowed], actor=viewer.id)
            return saved


async def _take_back_earlier_versions(change: Change, record: Record) -> list[Record]:
    narrowed = []
    for earlier in await rows.load(
        change.db, Record, records.c.successor == record.id, records.c.owner == record.owner
    ):
        narrowed += await _take_back_earlier_versions(change, earlier)
        if earlier.audience == record.audience:
            narrowed.append(await change.save(replace(earlier, audience=replace(earlier.audience, reach=Reach.PLACE))))
    return narrowed


async def withdraw_answers(change: Change, narrowed: Sequence[Record], *, actor: PersonId | None) -> None:
    """Forget what was made from these records in places where they may no longer be heard."""

    def not_heard(made_there: Record) -> bool:
        return not may_hear(viewer_of(made_there), narrowed[0])

    made = await derived_from(change.db, narrowed, TermOverlap.of_texts(record.text for record in narrowed))
    going = unforgotten(record for record in (*made.replies, *made.facts) if not_heard(record))
    cuts = (cut for cut in made.cuts if cut.summary.state is State.ACTIVE and not_heard(cut.summary))
    await carry_out(change, ForgetPlan((), going, cuts=tuple(cuts)), Reason.WITHDRAWN, actor=actor)
