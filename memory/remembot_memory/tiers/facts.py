"""L2: durable facts, as their owner saves, corrects and reads them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from sqlalchemy import select

from remembot_memory.audience import Viewer, may_hear, may_see_evidence
from remembot_memory.change import Change
from remembot_memory.errors import Refused
from remembot_memory.intake import admit, admit_name
from remembot_memory.jobs.queue import JobKind
from remembot_memory.learning.dates import dates_in
from remembot_memory.learning.describe import describe
from remembot_memory.learning.statement import Relation
from remembot_memory.ledger import Reason
from remembot_memory.lifecycle import reconciling
from remembot_memory.lifecycle.consolidating import schedule_consolidation
from remembot_memory.lifecycle.derived import replies_given
from remembot_memory.lifecycle.fallout import Fallout, unforgotten
from remembot_memory.lifecycle.reconciling import Kept
from remembot_memory.lifecycle.removing import carry_out
from remembot_memory.people.person import Person
from remembot_memory.recall.precedence import precedence
from remembot_memory.records import Evidence, Fact, Instruction, Reach, Record, RecordId, Room, Skill, State, Turn
from remembot_memory.standpoint import Standpoint
from remembot_memory.storage import rows
from remembot_memory.storage.schema import evidence, records
from remembot_memory.tiers import hot_cache
from remembot_memory.tiers.hot_cache import HotCache

LONGEST_FACT = 2_000


@dataclass(frozen=True, slots=True)
class Source:
    """Where the words of a fact were said: in a command's message, or in this quote of a turn."""

    message: str | None = None
    link: str | None = None
    turn: Turn | None = None
    quote: str | None = None


NOWHERE = Source()


class Facts:
    def __init__(self, standpoint: Standpoint) -> None:
        self._at = standpoint

    async def remember(
        self,
        text: str,
        *,
        source: Source = NOWHERE,
        expires_at: datetime | None = None,
        reach: Reach = Reach.PLACE,
        deliberate: bool = True,
        replacing: Fact | None = None,
    ) -> Kept:
        engine, viewer = self._at.engine, await self._at.enrolled()
        if reach is Reach.NOTE and viewer.room is None:
            raise Refused("A note is for a room, so save it there. In private, use /remember.")
        fact = replace(self._draft(viewer, text, reach), deliberate=deliberate)
        fact = replace(fact, expires_at=expires_at or fact.expires_at)
        async with engine.reconciling(viewer.id):
            known = await self._known()
            related = await asyncio.to_thread(reconciling.relate, fact, known)
            if replacing and reconciling.comparable(fact, replacing):
                related = [pair for pair in related if pair[0].id != replacing.id] + [(replacing, Relation.CONTRADICTS)]
            async with self._at.write() as (change, now_viewer):
                fact = replace(fact, owner=now_viewer.id)
                if now_viewer.id == viewer.id:
                    missed = await reconciling.kept_meanwhile(change, viewer, known)
                    related = [*related, *reconciling.relate(fact, missed)]
                kept = await reconciling.keep(change, fact, await _evidence(change, fact, source), related, known)
                await schedule_consolidation(change, now_viewer.person, known, [kept.fact])
        return replace(kept, replaced=tuple(self._at.sift(viewer, list(kept.replaced))))

    async def edit(self, id_: int, text: str, *, source: Source = NOWHERE) -> Kept:
        """Correct a fact. The new wording keeps the old one's audience, and the old one becomes its history."""
        known = await self._known()
        async with self._at.write() as (change, viewer):
            old = await self._at.owned(change.db, viewer, Fact, id_)
            new = replace(
                self._draft(viewer, text, old.audience.reach),
                audience=old.audience,
                project=old.project,
                deliberate=True,
                shadows=old.shadows,
            )
            if new.text == old.text:
                raise Refused(f"#{id_} says that already.")
            expires_at = new.expires_at or _expiry_after_an_edit(old, new, viewer.person.tzinfo)
            new = replace(new, importance=max(new.importance, old.importance), expires_at=expires_at)
            kept = await reconciling.keep(change, new, await _evidence(change, new, source), [], known)
            await reconciling.supersede(change, old, kept.fact, actor=viewer.id)
            await change.derive(kept.fact, [old.id])  # By this an undo tells an edit from a contradiction.
            await change.schedule(JobKind.CONSOLIDATE, viewer.id)  # The new wording may say what another fact does.
            return Kept(kept.fact, replaced=(old,))

    async def pin(self, id_: int, *, pinned: bool = True) -> Fact:
        async with self._at.write() as (change, viewer):
            fact = await self._at.owned(change.db, viewer, Fact, id_)
            return await change.save(replace(fact, pinned=pinned, last_used_at=change.now))

    async def set_reach(self, id_: int, reach: Reach) -> Record:
        """Share a fact, skill or instruction, save a fact for the room where it was said, or take either back."""
        async with self._at.write(alone=True) as (change, viewer):
            record = await self._at.owned(change.db, viewer, Record, id_)
            if not isinstance(record, Fact if reach is Reach.NOTE else Fact | Skill | Instruction):
                raise Refused(f"#{id_} is part of a conversation, which stays where it was said. Use /remember first.")
            if reach is Reach.NOTE and (viewer.room is None or record.audience.room != viewer.room.id):
                raise Refused(f"#{id_} was not said in this room. To tell a room, write it there with /note.")
            if reach is Reach.SHARED and record.audience.reach is Reach.NOTE:
                raise Refused(f"#{id_} is a room's note. To use it elsewhere, /remember it in private and share that.")
            narrowed = await _take_back_earlier_versions(change, record) if reach is Reach.PLACE else []
            if isinstance(record, Fact):
                record = replace(record, last_used_at=change.now)
            saved = await change.save(replace(record, audience=replace(record.audience, reach=reach)))
            if reach is Reach.PLACE and record.audience.reach is not Reach.PLACE:
                await _withdraw_answers(change, [saved, *narrowed])
            return saved

    async def listed(self, *, in_force: bool = False) -> list[Fact]:
        """Every fact that may be shown here, past ones included, oldest first.

        `in_force` leaves out, as a search does, those that a twin or a project's own fact speaks for.
        """
        viewer = await self._at.viewer()
        async with self._at.engine.catalog.open(viewer) as dossier:
            facts = [fact for _, fact in sorted(dossier.facts.items()) if may_hear(viewer, fact)]
        order = precedence(viewer, {fact.id: fact for fact in facts})
        hidden = order.hidden if in_force else {fact.id for fact in order.outdated_unseen}
        return [fact for fact in facts if fact.id not in hidden]

    async def history(self, id_: int) -> list[Fact]:
        """The versions of one fact, oldest first."""
        facts = {fact.id: fact for fact in await self.listed()}

        def latest(fact: Fact) -> RecordId:
            while fact.state is State.SUPERSEDED and fact.successor in facts:
                fact = facts[fact.successor]
            return fact.id

        if (asked := facts.get(RecordId(id_))) is None:
            return []
        versions = (fact for fact in facts.values() if latest(fact) == latest(asked))
        return sorted(versions, key=lambda f: (f.state is not State.SUPERSEDED, f.valid_until or f.at, f.id))

    async def evidence(self, id_: int) -> list[Evidence]:
        async with self._at.read() as (db, viewer):
            if not any(may_see_evidence(viewer, fact) for fact in await self._at.visible_ids(db, viewer, [id_])):
                return []
            columns = (evidence.c[name] for name in Evidence.__slots__)
            found = await db.execute(select(*columns).where(evidence.c.fact == id_).order_by(evidence.c.id))
            return [Evidence(**row._mapping) for row in found]

    async def hot(self, budget: int | None = None) -> HotCache:
        """L3, in at most `budget` tokens and never more than the policy's."""
        engine, viewer = self._at.engine, await self._at.viewer()
        async with engine.catalog.open(viewer) as dossier:
            hidden = precedence(viewer, dossier.facts).hidden
            # Someone else's note, however they pinned it, has to be relevant to earn its place.
            mine = [f for f in dossier.facts.values() if f.owner == viewer.id and f.id not in hidden]
        most = engine.policy.hot_cache_tokens
        return hot_cache.choose(
            (fact for fact in mine if may_hear(viewer, fact)),
            budget=most if budget is None else min(budget, most),
            now=engine.clock(),
            zone=viewer.person.tzinfo,
        )

    def _draft(self, viewer: Viewer, text: str, reach: Reach) -> Fact:
        text = admit(text, what="fact", longest=LONGEST_FACT)
        statement = describe(text, at=self._at.engine.clock(), zone=viewer.person.tzinfo)
        fact = reconciling.draft(
            statement, viewer.id, viewer.audience(reach), viewer.project, admit_name(self._at.name)
        )
        return replace(fact, project=None) if reach is Reach.NOTE else fact

    async def _known(self) -> list[Fact]:
        async with self._at.engine.catalog.open(await self._at.viewer()) as dossier:
            return list(dossier.facts.values())


def _expiry_after_an_edit(old: Fact, new: Fact, zone: tzinfo) -> datetime | None:
    """An expiry that came from a date in the words follows that date. One that was given apart stays."""
    if old.expires_at is None:
        return None
    was = dates_in(old.text, at=old.at, zone=zone)
    before, now = (dates_in(fact.text, at=new.at, zone=zone) for fact in (old, new))
    if now == before:
        return old.expires_at
    if now.end and now.end > new.at:
        return now.end
    return None if old.expires_at in (was.end, was.until) else old.expires_at


async def _take_back_earlier_versions(change: Change, record: Record) -> list[Record]:
    narrowed = []
    for earlier in await rows.load(
        change.db, Record, records.c.successor == record.id, records.c.owner == record.owner
    ):
        narrowed += await _take_back_earlier_versions(change, earlier)
        if earlier.audience == record.audience:
            narrowed.append(await change.save(replace(earlier, audience=replace(earlier.audience, reach=Reach.PLACE))))
    return narrowed


async def _withdraw_answers(change: Change, narrowed: Sequence[Record]) -> None:
    """Those that were written with these records where they may no longer be heard."""

    def may_still_hear(reply: Record) -> bool:
        room, space = reply.audience.room, reply.audience.space
        where = Room(room, server=space, public=bool(space)) if room else None
        return may_hear(Viewer(person=Person(reply.owner), room=where, project=reply.project), narrowed[0])

    replies = await rows.load_ids(change.db, await replies_given(change.db, [record.id for record in narrowed]))
    going = unforgotten(reply for reply in replies if not may_still_hear(reply))
    await carry_out(change, Fallout((), going), Reason.WITHDRAWN, actor=narrowed[0].owner)


async def _evidence(change: Change, fact: Fact, source: Source) -> list[Evidence]:
    if source.turn is None:
        said = source.quote or fact.text
        return [Evidence(type="command", quote=said, at=fact.at, message=source.message, link=source.link)]
    unchanged = [records.c.id == source.turn.id, records.c.text == source.turn.text, rows.IS_ACTIVE]
    if (sent := (await change.db.execute(select(records.c.message, records.c.link).where(*unchanged))).first()) is None:
        raise Refused("That message has been changed or forgotten since.")
    quote = source.quote or source.turn.text
    return [Evidence(quote=quote, at=source.turn.at, turn=source.turn.id, message=sent.message, link=sent.link)]
