"""Choosing what one run of learning reads: some turns of a conversation, and the stored facts that bear on them."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, groupby, zip_longest

from sqlalchemy import Boolean, ColumnElement, and_, bindparam, exists, select, update

from remembot_memory.conversations.log import SUMMARY, TURNS_PER_DISTILLATION, learn_now, waiting_in
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.fingerprints import fingerprinter, forgotten_fingerprints
from remembot_memory.engine.recall import find
from remembot_memory.engine.scope import Scope
from remembot_memory.engine.teams import load_room, team_notes
from remembot_memory.learning.english.team import speaks_of_themselves
from remembot_memory.learning.exchange import fitting
from remembot_memory.records.audience import Consent, Viewer, may_hear, viewer_of
from remembot_memory.records.decay import with_current_state
from remembot_memory.records.heat import is_core
from remembot_memory.records.queries import Search
from remembot_memory.records.types import (
    LONGEST_WINDOW,
    Basis,
    Fact,
    Kind,
    Learning,
    RecordId,
    Role,
    State,
    Summary,
    Turn,
)
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import Prepared, among, one_of
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import conversations, evidence, records

FACTS_PER_MESSAGE = 4
MOST_FACTS = 20
MORE_IN_A_TEAM = 4
"""How many times as many are shown in a team's room."""
_COLUMNS = ("id", "message", "link", "stored_at", "deliberate", "learning", "imported")
IS_WITHHELD = records.c.learning.is_not_distinct_from(Learning.BARRED) | and_(
    ~bindparam("despite_holds", type_=Boolean),
    records.c.held_until.is_not(None),
    records.c.held_until > bindparam("now"),
)
"""Whether nothing may be learned from a turn: for good, or while its owner decides whether to forget it."""
_HERE = (records.c.conversation == bindparam("conversation"), rows.IS_ACTIVE)
_EARLIER = rows.Newest(LONGEST_WINDOW, Turn, *_HERE, records.c.id < bindparam("first"))
_WITHHELD = select(records.c.id).where(*_HERE, IS_WITHHELD)
_VECTORS = Prepared(
    select(records.c.id, records.c.vectors).where(among(records.c.id, "ids"), records.c.embedder == bindparam("by"))
)
_CONVERSATION = Prepared(select(conversations).where(conversations.c.id == bindparam("conversation")))


@dataclass(frozen=True, slots=True)
class TurnBatch:
    """The turns of one conversation that one run learns from, with the earlier ones as context."""

    conversation: AnyRow
    turns: Sequence[Turn]
    fresh: Mapping[RecordId, AnyRow]
    """The turns that this run takes, with their platform ids."""
    waiting: frozenset[RecordId]
    summary: Summary | None
    despite_holds: bool = False
    """Whether it may have turns that are held, as it may when a confirmed forgetting saves the rest of a message."""

    @property
    def imported(self) -> int | None:
        """The import that brought the fresh turns. A session that has grown has turns from several."""
        import_id: int | None = next(iter(self.fresh.values())).imported
        return import_id

    @property
    def in_team(self) -> bool:
        return bool(self.conversation.team)

    @property
    def is_reread(self) -> bool:
        return all(row.learning == Learning.REREAD for row in self.fresh.values())

    def may_be_learned(self, consent: Consent) -> bool:
        """Whether consent allows learning. Importing a conversation counts as consent, unless memory is off."""
        return consent is not Consent.OFF if self.imported else not consent.refused

    def for_one_call(self) -> "TurnBatch":
        """The start of this batch, as much as a model can read at once."""
        taken = fitting(self.turns, self.fresh) or list(self.fresh)
        turns = [turn for turn in self.turns if turn.id <= taken[-1]]
        return replace(self, turns=turns, fresh={id_: self.fresh[id_] for id_ in taken})


async def waiting_batch(
    engine: Engine, viewer: Viewer, conversation: int, only: RecordId | None = None
) -> TurnBatch | None:
    """Return the first of a conversation's waiting turns, or `only` one of them. None if there is none."""
    wanted = [waiting_in(viewer.id, conversation), *([records.c.id == only] if only else [])]
    return await _load(engine, conversation, *wanted, despite_holds=bool(only))


async def end_of_holds(engine: Engine, viewer: Viewer, conversation: int) -> datetime | None:
    """When the first of a conversation's held turns may be learned from, if it has any."""
    held = [waiting_in(viewer.id, conversation), records.c.held_until > engine.clock()]
    async with engine.database.single_query() as db:
        ends: list[datetime] = list(await db.scalars(select(records.c.held_until).where(*held)))
    return min(ends, default=None)


async def batch_from(engine: Engine, turn: Turn) -> TurnBatch | None:
    """Return a turn and its owner's later ones, whether they wait or not. None if it may not be learned from."""
    theirs = [records.c.conversation == turn.conversation, records.c.role == Role.PERSON, rows.IS_ACTIVE]
    batch = await _load(engine, turn.conversation, *theirs, records.c.id >= turn.id)
    return batch if batch and turn.id in batch.fresh else None


async def _load(
    engine: Engine, conversation: int, *wanted: ColumnElement[bool], despite_holds: bool = False
) -> TurnBatch | None:
    holds = {"now": engine.clock(), "despite_holds": despite_holds}
    here = [records.c.conversation == conversation, rows.IS_ACTIVE]
    async with engine.database.read() as db:
        columns = select(*(records.c[name] for name in _COLUMNS)).order_by(records.c.id)
        if not (found := (await db.execute(columns.where(*wanted, ~IS_WITHHELD), holds)).all()):
            return None
        _, alike = next(groupby(found, key=lambda row: (row.learning == Learning.REREAD, row.imported)))
        fresh = {row.id: row for row in list(alike)[:TURNS_PER_DISTILLATION]}
        turns = await _EARLIER.load(db, conversation=conversation, first=min(fresh))
        turns += await rows.load(db, Turn, *here, records.c.id.between(min(fresh), max(fresh)))
        left_out = set(await db.scalars(_WITHHELD, holds | {"conversation": conversation}))
        summaries = await SUMMARY.load(db, conversation=conversation)
        [row] = await _CONVERSATION.run(db, conversation=conversation)
    waiting = frozenset(row.id for row in found)
    return TurnBatch(
        row, _without(left_out, turns), fresh, waiting, summaries[-1] if summaries else None, despite_holds
    )


def _without(left_out: Collection[RecordId], turns: Sequence[Turn]) -> list[Turn]:
    """Leave out some turns, and the replies to them, which may repeat them."""
    kept, answers_one = [], False
    for turn in turns:
        answers_one = answers_one if turn.role is Role.BOT else turn.id in left_out
        kept += [] if answers_one else [turn]
    return kept


async def facts_bearing_on(engine: Engine, owner: Viewer, batch: TurnBatch) -> list[Fact]:
    """Return the owner's current facts that may be heard where the batch was said, the most relevant first."""
    said_in = viewer_of(batch.turns[-1])
    viewer = replace(owner, room=said_in.room, project=said_in.project)
    notes = []
    if batch.in_team and viewer.room:
        async with engine.database.read() as db:
            notes = await team_notes(db, await load_room(db, viewer.room.id))
    async with engine.index_cache.open(viewer) as person_index:
        hidden = person_index.precedence(viewer).hidden
        theirs = [fact for fact in person_index.facts.values() if fact.owner == viewer.id and fact.id not in hidden]
    now = engine.clock()
    heard = {
        f.id: _with_its_author(f)
        for f in (*theirs, *notes)
        if may_hear(viewer, f) and with_current_state(f, now).state is State.ACTIVE
    }
    matches, more = [], MORE_IN_A_TEAM if batch.in_team else 1
    embedder = engine.embedder.inner
    vectors = dict(await engine.database.look_up(_VECTORS, ids=batch.fresh, by=embedder.name)) if embedder else {}
    for place, turn in enumerate(batch.turns):
        if heard and turn.id in batch.fresh:
            earlier = [each.text for each in batch.turns[:place][-1:]]
            search = Search(text=turn.text, k=FACTS_PER_MESSAGE * more, types=(Fact,), earlier=earlier)
            found = await find(engine, viewer, search, vectors.get(turn.id))
            matches.append([hit.id for hit in found.hits if hit.id in heard])
    # A change often shares no word with what it changes, so any room that is left goes to what is likely to change.
    likely = sorted(heard.values(), key=lambda f: (f.kind is Kind.CONSTRAINT, bool(f.expires_at), is_core(f), f.id))
    if batch.in_team:
        likely.sort(key=lambda fact: (fact.kind is Kind.CONSTRAINT, fact.is_note, fact.id))
    ids = [*filter(None, chain(*zip_longest(*matches))), *(fact.id for fact in reversed(likely[-MOST_FACTS * more :]))]
    return [heard[id_] for id_ in dict.fromkeys(ids)][: MOST_FACTS * more]


def _with_its_author(fact: Fact) -> Fact:
    """A note in its author's own words may say "I", which a model would take for the person that it is reading."""
    in_own_words = fact.is_note and (fact.deliberate or fact.basis is Basis.UNSURE or speaks_of_themselves(fact.text))
    return replace(fact, text=f"{fact.speaker}: {fact.text}") if in_own_words and fact.speaker else fact


async def start_rereading(scope: Scope) -> int:
    """Have the model read the person's stored messages that only the rules have read. Returns how many.

    A message stays out if a fact from it was forgotten or is over, and so does an imported one.
    """
    if scope.engine.model is None:
        return 0
    fact = records.alias()
    over = exists().where(evidence.c.turn == records.c.id, fact.c.id == evidence.c.fact, fact.c.state != State.ACTIVE)
    unread = [rows.IS_ACTIVE, ~records.c.waiting, records.c.learning.is_(None), records.c.imported.is_(None), ~over]
    async with scope.read() as (db, viewer):
        if viewer.person.consent.refused:
            return 0
        turns = await rows.load(db, Turn, records.c.owner == viewer.id, records.c.role == Role.PERSON, *unread)
        forgotten = await forgotten_fingerprints(db, by := await fingerprinter(db), viewer.id)
    if forgotten:
        turns = await asyncio.to_thread(list, (t for t in turns if forgotten.isdisjoint(by.statements_in(t.text))))
    for step in rows.batches(turns, rows.ROWS_PER_STEP):
        async with scope.write() as (change, _):
            again = update(records).where(one_of(records.c.id, [turn.id for turn in step]), *unread)
            await change.db.execute(again.values(waiting=True, learning=Learning.REREAD))
            for last in {turn.conversation: turn for turn in step}.values():
                await learn_now(change, last)
    return len(turns)
