"""Reconciling a new fact with its owner's other facts. Text and evidence never cross audiences or projects."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.facts.entities import link_mentions
from remembot_memory.learning.compare import compare
from remembot_memory.learning.english.team import speaks_of_themselves
from remembot_memory.learning.neighbours import Neighbours, on_its_subject
from remembot_memory.learning.statement import GLOBAL_KINDS, Relation, Statement
from remembot_memory.records.audience import Viewer, may_hear
from remembot_memory.records.decay import idle_since, with_current_state
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import (
    Audience,
    Basis,
    Evidence,
    Fact,
    Kind,
    PersonId,
    ProjectId,
    Reach,
    RecordId,
    State,
)
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared
from remembot_memory.storage.schema import evidence, ledger, records

Related = Sequence[tuple[Fact, Relation]]
Verdict = tuple[Fact, Fact, Relation]

UNDATED = "undated file"
"""The type of evidence of an imported entry that does not say when it was written."""
LONGEST_DELIVERY = timedelta(minutes=1)
"""If a message is older than this when stored, its sender supplied its time, and that time decides its order."""
_FACT = rows.Newest(1, Fact, records.c.id == bindparam("fact"))
_QUOTED = Prepared(
    select(evidence.c.id).where(*(evidence.c[name] == bindparam(name) for name in ("fact", "message", "quote")))
)
_ADD_EVIDENCE = Prepared(insert(evidence))


@dataclass(frozen=True, slots=True)
class SaveResult:
    fact: Fact
    new: bool = True
    """False if the fact was already known, and only gained evidence."""
    replaced: tuple[Fact, ...] = ()
    overruled_by: tuple[Fact, ...] = ()
    """The owner's constraints and pins that an agent's fact contradicts. They stay in force."""

    @property
    def ends_a_constraint(self) -> bool:
        """If so, the person is told even if they want no notices."""
        return any(old.kind is Kind.CONSTRAINT for old in self.replaced)


@dataclass(frozen=True, slots=True)
class _Occurrence:
    """One time that a fact was said. Ids only grow, so they give the order of arrival whatever the clock does."""

    id: int
    at: datetime
    stored_at: datetime
    record: RecordId
    """The turn that said it, or the fact itself if it came from a command."""
    command: bool
    repeated: bool
    """Whether it is a command that repeated an existing fact, at some time after `record`."""
    live: bool
    """Whether its time is its time of arrival, and was not supplied by a file or a caller."""


def draft(statement: Statement, owner: PersonId, audience: Audience, project: ProjectId | None, speaker: str) -> Fact:
    """Make an unsaved fact from a statement."""
    return Fact(
        id=UNSAVED,
        owner=owner,
        text=statement.text,
        at=statement.at,
        audience=audience,
        project=None if statement.kind in GLOBAL_KINDS else project,
        kind=statement.kind,
        importance=statement.importance,
        applies_to=statement.applies_to,
        valid_from=statement.valid_from,
        expires_at=statement.expires_at,
        speaker=speaker,
        mentions=statement.mentions,
        basis=statement.basis,
    )


def as_agents(fact: Fact, viewer: Viewer) -> Fact:
    """Mark a draft with the agent that saves it, if any. A held agent's fact stays in the project, whatever it says."""
    if viewer.held and viewer.project is None:
        raise Refused(Phrase("That project was deleted a moment ago, so nothing was saved."))
    return replace(fact, agent=viewer.agent, project=viewer.project if viewer.held else fact.project)


def within_reach(viewer: Viewer, facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts to compare a new one with. The outcome must not tell an agent of any that it may not hear."""
    return [fact for fact in facts if not viewer.held or may_hear(viewer, fact)]


def as_statement(fact: Fact) -> Statement:
    carried = ("text", "at", "kind", "importance", "applies_to", "valid_from", "expires_at", "mentions", "basis")
    return Statement(quote=fact.text, **{name: getattr(fact, name) for name in carried})


def comparable(fact: Fact, other: Fact) -> bool:
    """Whether `other` is another active fact of the same owner, in the same project or with either one global."""
    one_context = fact.project == other.project or None in (fact.project, other.project)
    return other.id != fact.id and other.owner == fact.owner and other.state is State.ACTIVE and one_context


def relate(fact: Fact, others: Iterable[Fact], quote: str | None = None) -> Related:
    """Return the facts that the rules find the same as `fact`, or contradicted by it.

    Unsure pairs are left out, so both facts stay. `quote` is needed to recognise a correction.
    """
    statement = replace(as_statement(fact), quote=quote or fact.text)
    candidates = on_its_subject(fact.text, (other for other in others if comparable(fact, other)))
    verdicts = ((other, compare(statement, other)) for other in candidates)
    return [(other, verdict) for other, verdict in verdicts if verdict in (Relation.SAME, Relation.CONTRADICTS)]


def relate_across_authors(note: Fact, others: Iterable[Fact]) -> Related:
    """Like `relate`, for other members' notes in a team's room."""
    if speaks_of_themselves(note.text):
        return []
    near = Neighbours(other for other in others if not speaks_of_themselves(other.text)).near(note)
    verdicts = ((other, compare(as_statement(note), other)) for other in near)
    return [(other, verdict) for other, verdict in verdicts if verdict in (Relation.SAME, Relation.CONTRADICTS)]


def pinned_against(related: Related) -> list[Fact]:
    """The notes that a moderator pinned, among those that a new one contradicts."""
    return [old for old, relation in related if relation is Relation.CONTRADICTS and old.pinned_for_room]


def relate_all(facts: Sequence[Fact], others: Iterable[Fact]) -> list[Verdict]:
    """Like `relate`, for many facts. Each is compared only with the few most similar, so the work grows linearly."""
    neighbours = Neighbours(other for other in others if facts and other.state is State.ACTIVE)
    return [(fact, other, relation) for fact in facts for other, relation in relate(fact, neighbours.near(fact))]


async def saved_meanwhile(change: Change, viewer: Viewer, known: Sequence[Fact]) -> list[Fact]:
    """Return the facts that another process saved after `known` was loaded. `viewer` must be older than `known`."""
    if await change.version(viewer.id) == viewer.version + 1:
        return []
    newer = [records.c.owner == viewer.id, records.c.version > viewer.version, rows.IS_ACTIVE]
    seen = {fact.id for fact in known}
    return within_reach(viewer, (fact for fact in await rows.load(change.db, Fact, *newer) if fact.id not in seen))


async def separated_by_owner(db: AsyncConnection, owner: PersonId) -> Callable[[Fact, Fact], bool]:
    """Return a test for pairs of facts to leave alone, because the owner restored one after last saying the other."""
    revived = select(ledger.c.record, ledger.c.at).where(ledger.c.owner == owner, ledger.c.reason == Reason.RESTORED)
    revived = revived.where(ledger.c.was.in_([State.SUPERSEDED, State.MERGED])).order_by(ledger.c.id)
    when = dict((await db.execute(revived)).all())
    return lambda *pair: any(one.id in when and when[one.id] >= other.last_said_at for one, other in (pair, pair[::-1]))


async def keep(
    change: Change, fact: Fact, proof: Sequence[Evidence], related: Related, known: Sequence[Fact]
) -> SaveResult:
    """Store a drafted fact, or strengthen the one that already says it, and retire what it contradicts."""
    related = await _still_active(change, related)
    for old, relation in related if fact.agent else ():
        if relation is Relation.SAME and not old.agent and old.project in (None, fact.project):
            return SaveResult(old, new=False)  # An agent adds nothing to its owner's words, not even an expiry.
    for old, relation in related:
        if relation is Relation.SAME and old.owner != fact.owner:
            return SaveResult(old, new=False)  # Two people's evidence is never joined.
    same = next((old for old, relation in related if relation is Relation.SAME and _absorbs(old, fact)), None)
    if same:
        stored = await change.save(_strengthened(same, fact))
    else:
        stored = await change.add(replace(fact, last_used_at=fact.last_used_at or change.now), waiting=True)
        stored = await link_mentions(change, stored, known)
    await add_evidence(change, stored, proof)
    replaced = await settle(change, stored, [pair for pair in related if pair[0] is not same], actor=fact.owner)
    [stored] = await _FACT.load(change.db, fact=stored.id)
    overruling = (old for old, relation in related if relation is Relation.CONTRADICTS and stored.gives_way_to(old))
    return SaveResult(stored, same is None, replaced, tuple(overruling))


async def add_evidence(change: Change, fact: Fact, proof: Sequence[Evidence]) -> None:
    for piece in proof:
        # The same message can arrive twice: after a crash, or after an edit that left this quote alone.
        if not (piece.message and await _QUOTED.run(change.db, fact=fact.id, message=piece.message, quote=piece.quote)):
            await _ADD_EVIDENCE.run(change.db, fact=fact.id, **asdict(piece))


async def settle(change: Change, fact: Fact, related: Related, *, actor: PersonId | None) -> tuple[Fact, ...]:
    """Merge, link or supersede a stored fact and those related to it. Returns the facts that it replaced."""
    replaced: list[Fact] = []
    for stale, relation in related:
        # Each step may have changed either of the two.
        pair = await _still_active(change, [(fact, relation), (stale, relation)])
        if len(pair) < 2:
            continue
        if relation is Relation.SAME:
            if fact.owner == stale.owner:
                await _merge_or_link(change, pair[1][0], pair[0][0])
            continue
        older, newer = await _in_order_said(change, pair[0][0], pair[1][0])
        if newer.basis is Basis.UNSURE:
            continue
        if await _is_undated(change, newer):
            continue  # Its date is only that of its import, so it may well be the older of the two.
        if older.project != newer.project and not _corrects_an_agent(newer, older):
            inside, outside = (older, newer) if older.project else (newer, older)
            if not (inside.gives_way_to(outside) or (inside.agent and outside.kind in GLOBAL_KINDS)):
                await change.save(replace(inside, shadows=outside.id))
        elif _may_replace(newer, older):
            # A statement that arrives too late replaces nothing, so it leaves its owner nothing to undo.
            wins = newer.id == fact.id
            retired = await supersede(change, older, newer, actor=actor if wins else None)
            replaced += retired if wins else ()
    return tuple(replaced)


async def supersede(change: Change, old: Fact, new: Fact, *, actor: PersonId | None) -> list[Fact]:
    """Mark a fact, and its copies in other audiences, as replaced by `new`. Returns those facts."""
    copies = []
    if old.same_as and old.owner == new.owner:  # Another member replaces the note, and not its author's other facts.
        alike = [records.c.owner == old.owner, records.c.same_as == old.same_as, records.c.project == old.project]
        copies = await rows.load(change.db, Fact, *alike, rows.IS_ACTIVE, records.c.id.not_in([old.id, new.id]))
    [current] = await _FACT.load(change.db, fact=new.id)
    # An author's own pin is not another member's to inherit.
    if (heir := _inheriting(current, old if old.owner == new.owner else replace(old, pinned=False))) != current:
        await change.save(heir)
    return [
        await change.move(
            replace(fact, successor=new.id, valid_until=max(new.last_said_at, fact.last_said_at)),
            State.SUPERSEDED,
            Reason.SUPERSEDED,
            actor=actor,
            other=new.id,
        )
        for fact in (old, *(copy for copy in copies if _may_replace(new, copy)))
    ]


def _inheriting(new: Fact, old: Fact) -> Fact:
    """Give a fact the pin, use and permanence of the one it replaces: "I just turned 30" must not decay."""
    if new.expires_at:
        return replace(new, pinned=new.pinned or old.pinned, uses=max(new.uses, old.uses))
    now_profile = old.kind is Kind.PROFILE and new.kind in (Kind.EVENT, Kind.NOTE)
    return replace(
        new,
        kind=Kind.PROFILE if now_profile else new.kind,
        importance=max(new.importance, old.importance) if now_profile else new.importance,
        deliberate=new.deliberate or old.deliberate,
        pinned=new.pinned or old.pinned,
        uses=max(new.uses, old.uses),
    )


def _absorbs(survivor: Fact, duplicate: Fact) -> bool:
    """Whether `duplicate` may be merged into `survivor`: same place, project and author, losing no reach or pin."""
    together = (survivor.audience.room, survivor.project) == (duplicate.audience.room, duplicate.project)
    same_author = bool(survivor.agent) == bool(duplicate.agent)
    keeps_the_pin = survivor.pinned_for_room >= duplicate.pinned_for_room
    return (
        together
        and same_author
        and keeps_the_pin
        and duplicate.audience.reach in (Reach.PLACE, survivor.audience.reach)
    )


def _may_replace(new: Fact, old: Fact) -> bool:
    """Whether `new` may replace `old`. A note is replaced only by a note that is heard wherever it is."""
    if not old.is_note:
        return not new.gives_way_to(old)
    same_space = old.audience.space is not None and new.audience.space == old.audience.space
    return new.is_note and (new.audience == old.audience or same_space) and new.pinned_for_room >= old.pinned_for_room


def _corrects_an_agent(new: Fact, old: Fact) -> bool:
    """Whether the owner contradicts a fact about them that is in a project only because a held agent saved it."""
    return bool(old.agent and old.project) and old.kind in GLOBAL_KINDS and not new.agent


def _strengthened(survivor: Fact, duplicate: Fact) -> Fact:
    latest = max(survivor, duplicate, key=lambda fact: (fact.last_said_at, fact is duplicate))
    newest = duplicate if duplicate.id == UNSAVED and duplicate.deliberate else latest  # Whatever the clock says.
    return replace(
        survivor,
        importance=max(survivor.importance, duplicate.importance),
        deliberate=survivor.deliberate or duplicate.deliberate,
        pinned=survivor.pinned or duplicate.pinned,
        expires_at=newest.expires_at if newest.deliberate else newest.expires_at or survivor.expires_at,
        uses=survivor.uses + duplicate.uses + 1,
        last_used_at=max(idle_since(survivor), idle_since(duplicate)),
        restated_at=latest.last_said_at,
    )


async def _merge_or_link(change: Change, fuller: Fact, fact: Fact) -> None:
    """Merge two facts that say the same, or link them if their audiences differ.

    `fuller` says all that `fact` does. `fact` can be the survivor only if the reverse is true too.
    """
    older, newer = sorted((fuller, fact), key=lambda found: found.id)
    equal = compare(as_statement(fuller), fact) is Relation.SAME
    for survivor, duplicate in ((older, newer), (newer, older)) if equal else ((fuller, fact),):
        if _absorbs(survivor, duplicate):
            moved = {"fact": survivor.id, "moved_from": func.coalesce(evidence.c.moved_from, duplicate.id)}
            await change.db.execute(update(evidence).where(evidence.c.fact == duplicate.id).values(moved))
            await change.save(
                replace(_strengthened(survivor, duplicate), same_as=survivor.same_as or duplicate.same_as)
            )
            merged = replace(duplicate, successor=survivor.id)
            await change.move(merged, State.MERGED, Reason.MERGED, actor=None, other=survivor.id)
            # What the duplicate had replaced is now the survivor's history.
            await change.amend(survivor.owner, records.c.successor == duplicate.id, successor=survivor.id)
            return
    label = older.same_as or older.id
    copies = records.c.id.in_([older.id, newer.id]) | (records.c.same_as == (newer.same_as or label))
    await change.amend(older.owner, copies, same_as=label)


async def _in_order_said(change: Change, one: Fact, other: Fact) -> tuple[Fact, Fact]:
    """Return the two facts, older first. Their times decide, unless the clock was set back between them."""
    older, newer = sorted((one, other), key=lambda fact: (fact.last_said_at, fact.id))
    rivals = await _occurrences(change, newer)
    for occurrence in await _occurrences(change, older):
        later_by_the_clock = [rival for rival in rivals if rival.at > occurrence.at]
        if later_by_the_clock and all(_follows(occurrence, rival, change.now) for rival in later_by_the_clock):
            return newer, older
    return older, newer


def _follows(occurrence: _Occurrence, rival: _Occurrence, now: datetime) -> bool:
    """Whether the first arrived after `rival`, although the clock gave it an earlier time."""
    if not occurrence.live or occurrence.stored_at >= rival.at:
        return False
    if occurrence.command and occurrence.id > rival.id:
        return True  # A command's evidence is stored as it is given. A turn's is stored only once it is distilled.
    return occurrence.record > rival.record and (not rival.repeated or rival.at > now)


async def _occurrences(change: Change, fact: Fact) -> list[_Occurrence]:
    first_of = func.coalesce(evidence.c.moved_from, evidence.c.fact)
    origin = records.c.id == func.coalesce(evidence.c.turn, first_of)
    columns = (records.c.id.label("record"), records.c.at.label("first_at"), records.c.stored_at)
    said = select(evidence, *columns, records.c.imported.label("from_a_file")).join(records, origin)
    found = []
    for row in await change.db.execute(said.where(evidence.c.fact == fact.id)):
        command = row.turn is None and row.type == "command" and row.imported is None
        delivered = row.turn is not None and not row.from_a_file and row.stored_at - row.at <= LONGEST_DELIVERY
        stored_at, repeated = row.at if command else row.stored_at, row.turn is None and row.at != row.first_at
        found.append(_Occurrence(row.id, row.at, stored_at, row.record, command, repeated, live=command or delivered))
    return found


async def _is_undated(change: Change, fact: Fact) -> bool:
    """Whether a fact's latest evidence is an imported entry with no date."""
    latest = (
        select(evidence.c.type).where(evidence.c.fact == fact.id).order_by(evidence.c.at.desc(), evidence.c.id.desc())
    )
    return bool(await change.db.scalar(latest.limit(1)) == UNDATED)


async def _still_active(change: Change, related: Related) -> Related:
    current = {
        fact.id: with_current_state(fact, change.now)
        for fact in await rows.load_ids(change.db, [fact.id for fact, _ in related])
        if isinstance(fact, Fact)
    }
    return [(current[f.id], how) for f, how in related if f.id in current and current[f.id].state is State.ACTIVE]
