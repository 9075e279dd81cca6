"""Facts (L2): saving, correcting and reading them on their owner's behalf."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from sqlalchemy import select

from remembot_memory.engine.change import Change
from remembot_memory.engine.precedence import precedence
from remembot_memory.engine.scope import Scope
from remembot_memory.engine.teams import member_name, team_notes
from remembot_memory.facts import hot_cache, reconcile
from remembot_memory.facts.consolidate import schedule_consolidation
from remembot_memory.facts.hot_cache import HotCache
from remembot_memory.facts.learn import learn_proposed
from remembot_memory.facts.notes import changeable, check_may_write
from remembot_memory.facts.reconcile import Related, SaveResult
from remembot_memory.learning.english.describe import IMPORTANCE, describe
from remembot_memory.records.audience import Viewer, may_hear, may_see_evidence
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Basis, Evidence, Fact, Kind, Reach, RecordId, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.schema import evidence
from remembot_memory.text.dates import dates_in
from remembot_memory.text.intake import admit, admit_name

LONGEST_FACT = 2_000


@dataclass(frozen=True, slots=True)
class Provenance:
    """The message of the command that saved a fact, and the person's words if the fact rewords them."""

    message: str | None = None
    link: str | None = None
    quote: str | None = None
    basis: Basis | None = None


NOWHERE = Provenance()


class Facts:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def remember(
        self,
        text: str,
        *,
        source: Provenance = NOWHERE,
        expires_at: datetime | None = None,
        reach: Reach = Reach.PLACE,
        kind: Kind | None = None,
        in_english: Callable[[str], str] | None = None,
    ) -> SaveResult:
        """Save a fact. It strengthens an existing fact that says the same, and replaces any that it contradicts.

        `in_english` translates a fact's text for the rules that label and compare it. The text is stored as it is.
        """
        engine, viewer = self._scope.engine, await self._scope.enrolled()
        if reach is Reach.NOTE and viewer.room is None:
            raise Refused(Phrase("A note is for a room, so save it there. In private, use /remember."))
        fact = replace(self._draft(viewer, text, reach, kind, in_english), deliberate=True)
        fact = replace(fact, expires_at=expires_at or fact.expires_at, basis=source.basis)
        if source.basis is Basis.UNSURE:
            fact = replace(fact, kind=Kind.NOTE, applies_to=None)
        async with engine.reconciling(viewer.id):
            known = reconcile.within_reach(viewer, await self._known())
            related = await asyncio.to_thread(_relate, fact, known, in_english)
            async with self._scope.write(alone=fact.is_note) as (change, now_viewer):
                fact = replace(fact, owner=now_viewer.id)
                if now_viewer.id == viewer.id:
                    missed = await reconcile.saved_meanwhile(change, viewer, known)
                    related = [*related, *reconcile.relate(fact, missed)]
                if fact.is_note:
                    fact, related = await self._as_the_rooms(change, now_viewer, fact, related)
                kept = await reconcile.keep(change, fact, _evidence(fact, source), related, known)
                await schedule_consolidation(change, now_viewer.person, known, [kept.fact])
        return replace(kept, replaced=tuple(self._scope.only_visible(viewer, list(kept.replaced))))

    async def _as_the_rooms(self, change: Change, viewer: Viewer, note: Fact, own: Related) -> tuple[Fact, Related]:
        """Check that the person may write a note here, and relate it to the other members' notes."""
        assert viewer.room is not None
        await check_may_write(change.db, viewer, viewer.room)
        others = [each for each in await team_notes(change.db, viewer.room) if each.owner != viewer.id]
        related = [*own, *reconcile.relate_across_authors(note, others)]
        if (pinned := reconcile.pinned_against(related)) and not viewer.admin:
            raise Refused(
                Phrase(
                    "That goes against #{id}, which a moderator pinned. Ask a moderator to change it.", id=pinned[0].id
                )
            )
        if others:  # The rules miss many changes, and the team must not go on with both until the night.
            await change.schedule(JobKind.CONSOLIDATE, viewer.id)
        speaker = await member_name(change, viewer.id, viewer.room, note.speaker, joins=True)
        return replace(note, speaker=speaker, pinned_for_room=bool(pinned)), related

    async def propose(
        self, text: str, quote: str, language: str, *, turn: Turn, shown: Sequence[Fact], replacing: Fact | None
    ) -> list[SaveResult]:
        """Save a fact that the person asked for in a turn, as a model words it, if it passes the checks."""
        viewer = await self._scope.viewer()
        if turn.owner != viewer.id or not may_hear(viewer, turn):
            return []
        theirs = [fact for fact in self._scope.only_visible(viewer, list(shown)) if fact.owner == viewer.id]
        proposed = await learn_proposed(
            self._scope.engine, turn, text=text, quote=quote, language=language, shown=theirs, replacing=replacing
        )
        async with self._scope.write() as (change, _):
            for fact in await rows.load_ids(change.db, [kept.fact.id for kept in proposed]):
                if isinstance(fact, Fact):
                    await change.save(replace(fact, deliberate=True))
        return [
            replace(kept, replaced=tuple(self._scope.only_visible(viewer, list(kept.replaced)))) for kept in proposed
        ]

    async def choose(self, keeping: int, instead_of: int) -> SaveResult:
        """Settle which of two facts holds. The other becomes its history."""
        async with self._scope.write(alone=self._scope.room is not None) as (change, viewer):
            kept, other = [await changeable(self._scope, change.db, viewer, id_) for id_ in (keeping, instead_of)]
            if other.is_note and not kept.is_note:
                raise Refused(Phrase("#{id} is a room's note, which only another note can replace.", id=other.id))
            if other.pinned_for_room:
                kept = await change.save(replace(kept, pinned_for_room=True))
            if kept.project and not other.project:
                await change.save(replace(kept, shadows=other.id))
            else:
                await reconcile.supersede(change, other, kept, actor=viewer.id)
            return SaveResult(kept, replaced=(other,))

    async def edit(self, id_: int, text: str, *, source: Provenance = NOWHERE) -> SaveResult:
        """Correct a fact. The new wording keeps the old one's audience, and the old one becomes its history."""
        known = await self._known()
        async with self._scope.write(alone=self._scope.room is not None) as (change, viewer):
            old = await changeable(self._scope, change.db, viewer, id_)
            new = replace(
                self._draft(viewer, text, old.audience.reach),
                audience=old.audience,
                project=old.project,
                deliberate=True,
                shadows=old.shadows,
                pinned_for_room=old.pinned_for_room,
            )
            if new.is_note and viewer.room:
                new = replace(new, speaker=await member_name(change, viewer.id, viewer.room, new.speaker, joins=True))
            if new.text == old.text:
                raise Refused(Phrase("#{id} says that already.", id=id_))
            expires_at = new.expires_at or _expiry_after_an_edit(old, new, viewer.person.tzinfo)
            new = replace(new, importance=max(new.importance, old.importance), expires_at=expires_at)
            kept = await reconcile.keep(change, new, _evidence(new, source), [], known)
            await reconcile.supersede(change, old, kept.fact, actor=viewer.id)
            await change.derive(kept.fact, [old.id])  # This lets an undo tell an edit from a contradiction.
            await change.schedule(JobKind.CONSOLIDATE, viewer.id)  # The new wording may say what another fact does.
            return SaveResult(kept.fact, replaced=(old,))

    async def pin(self, id_: int, *, pinned: bool = True) -> Fact:
        async with self._scope.write() as (change, viewer):
            fact = await self._scope.owned(change.db, viewer, Fact, id_)
            return await change.save(replace(fact, pinned=pinned, last_used_at=change.now))

    async def listed(self, *, in_force: bool = False) -> list[Fact]:
        """Return every fact that may be shown here, past ones included, oldest first.

        `in_force` leaves out duplicates and facts that a project overrides, as a search does.
        """
        viewer = await self._scope.viewer()
        async with self._scope.engine.index_cache.open(viewer) as person_index:
            facts = [fact for _, fact in sorted(person_index.facts.items()) if may_hear(viewer, fact)]
        order = precedence(viewer, {fact.id: fact for fact in facts})
        hidden = order.hidden if in_force else order.outdated_unseen.ids
        return [fact for fact in facts if fact.id not in hidden]

    async def history(self, id_: int) -> list[Fact]:
        """Return the versions of one fact, oldest first."""
        viewer = await self._scope.viewer()
        async with self._scope.engine.index_cache.open(viewer) as person_index:
            order = person_index.precedence(viewer)

            def shown(number: int | None) -> Fact | None:
                fact = person_index.facts.get(RecordId(number or 0))
                return fact if fact and may_hear(viewer, fact) and fact.id not in order.outdated_unseen.ids else None

            latest = shown(id_)
            while latest and latest.state is State.SUPERSEDED and (successor := shown(latest.successor)):
                latest = successor
            versions = [latest] if latest else []
            for version in versions:
                versions += [person_index.facts[old.id] for old in order.outdated.facts if old.successor == version.id]
        return sorted(versions, key=lambda f: (f.state is not State.SUPERSEDED, f.valid_until or f.at, f.id))

    async def evidence(self, id_: int) -> list[Evidence]:
        async with self._scope.read() as (db, viewer):
            if not any(may_see_evidence(viewer, fact) for fact in await self._scope.visible_ids(db, viewer, [id_])):
                return []
            columns = (evidence.c[name] for name in Evidence.__slots__)
            found = await db.execute(select(*columns).where(evidence.c.fact == id_).order_by(evidence.c.id))
            return [Evidence(**row._mapping) for row in found if row.turn not in viewer.withheld]

    async def hot(self, budget: int | None = None) -> HotCache:
        """Return the hot cache, within both `budget` and the policy's limit on tokens."""
        engine, viewer = self._scope.engine, await self._scope.viewer()
        async with engine.index_cache.open(viewer) as person_index:
            hidden = person_index.precedence(viewer).hidden
            # An author's pin is for their own prompts. A moderator's pin for the room has a section of its own.
            mine = [f for f in person_index.could_be_hot.values() if f.owner == viewer.id and f.id not in hidden]
        most = engine.policy.hot_cache_tokens
        return hot_cache.choose(
            (fact for fact in mine if may_hear(viewer, fact)),
            budget=most if budget is None else min(budget, most),
            now=engine.clock(),
            zone=viewer.person.tzinfo,
        )

    def _draft(
        self,
        viewer: Viewer,
        text: str,
        reach: Reach,
        kind: Kind | None = None,
        in_english: Callable[[str], str] | None = None,
    ) -> Fact:
        text = admit(text, what="fact", longest=LONGEST_FACT)
        english = in_english(text) if in_english else text
        statement = replace(describe(english, at=self._scope.engine.clock(), zone=viewer.person.tzinfo), text=text)
        if kind:
            statement = replace(statement, kind=kind, importance=IMPORTANCE[kind], applies_to=None)
        fact = reconcile.draft(
            statement, viewer.id, viewer.audience(reach), viewer.project, admit_name(self._scope.name)
        )
        return replace(fact, project=None) if reach is Reach.NOTE else reconcile.as_agents(fact, viewer)

    async def _known(self) -> list[Fact]:
        async with self._scope.engine.index_cache.open(await self._scope.viewer()) as person_index:
            return list(person_index.facts.values())


def _relate(fact: Fact, known: Sequence[Fact], in_english: Callable[[str], str] | None) -> Related:
    if in_english is None:
        return reconcile.relate(fact, known)
    stored = {each.id: each for each in known}
    new, *old = (replace(each, text=in_english(each.text)) for each in (fact, *known))
    return [(stored[each.id], relation) for each, relation in reconcile.relate(new, old)]


def _expiry_after_an_edit(old: Fact, new: Fact, zone: tzinfo) -> datetime | None:
    """Return an edited fact's expiry. One that came from a date in the text follows that date; any other is kept."""
    if old.expires_at is None:
        return None
    was = dates_in(old.text, at=old.at, zone=zone)
    before, now = (dates_in(fact.text, at=new.at, zone=zone) for fact in (old, new))
    if now == before:
        return old.expires_at
    if now.end and now.end > new.at:
        return now.end
    return None if old.expires_at in (was.end, was.until) else old.expires_at


def _evidence(fact: Fact, source: Provenance) -> list[Evidence]:
    said, type_ = source.quote or fact.text, "agent" if fact.agent else "command"
    return [Evidence(type=type_, quote=said, at=fact.at, message=source.message, link=source.link)]
