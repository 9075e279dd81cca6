"""The log of turns (L1), grouped into conversations."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Text, and_, bindparam, case, delete, exists, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.change import UNSAVED, Change
from remembot_memory.engine.scope import Scope, set_place_state
from remembot_memory.engine.teams import member_name, settings_of
from remembot_memory.records.audience import Consent, Viewer
from remembot_memory.records.decay import with_current_state
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.ledger import Reason
from remembot_memory.records.queries import Pending
from remembot_memory.records.trace import Trace
from remembot_memory.records.types import (
    IDLE,
    LONGEST_WINDOW,
    ConversationId,
    Fact,
    PersonId,
    RecordId,
    Role,
    State,
    Summary,
    Turn,
)
from remembot_memory.storage import rows
from remembot_memory.storage.ownership import Id
from remembot_memory.storage.prepared import Prepared, among, one_of
from remembot_memory.storage.schema import conversations, jobs, passages, records, reply_messages, traces
from remembot_memory.text.intake import admit, admit_name
from remembot_memory.text.intents import is_correction

TURNS_PER_DISTILLATION = 10
MOST_PENDING_SHOWN = 20
_HERE = (records.c.conversation == bindparam("conversation"), rows.IS_ACTIVE)
_LOGGED = rows.Newest(1, Turn, records.c.message == bindparam("message"))
_OWN_TURNS = rows.Newest(LONGEST_WINDOW, Turn, *_HERE)
SUMMARY = rows.Newest(1, Summary, *_HERE)
_OTHERS_TURNS = rows.Newest(
    LONGEST_WINDOW,
    Turn,
    records.c.room == bindparam("room"),
    records.c.at >= bindparam("since"),
    records.c.stored_at >= bindparam("since"),
    records.c.owner != bindparam("person"),
    records.c.role != Role.TRANSCRIPT,
    rows.IS_ACTIVE,
)
_WAITING = Prepared(select(records.c.id).where(records.c.owner == bindparam("owner"), records.c.waiting, *_HERE))
_QUESTION_AND_FACTS = Prepared(
    rows.WITHOUT_VECTORS.where(among(records.c.id, "ids"), rows.is_a(Fact) | (records.c.id == bindparam("question")))
)
_ALIVE = Prepared(select(func.count()).where(among(records.c.id, "ids"), records.c.state != State.FORGOTTEN))
_PASSAGES_LEFT = Prepared(select(func.count()).where(among(passages.c.id, "ids")))
_IS_TRACED = Prepared(select(traces.c.turn).where(traces.c.turn == bindparam("turn")))
_TRACE = Prepared(insert(traces))
_MESSAGE = bindparam("shown_in", type_=Text)
_SHOWN_IN = Prepared(
    insert(reply_messages).from_select(
        ["message", "record"],
        select(_MESSAGE, bindparam("reply", type_=Id)).where(~exists().where(reply_messages.c.message == _MESSAGE)),
    )
)
_CURRENT = Prepared(
    select(conversations.c.id)
    .where(conversations.c.owner == bindparam("owner"), conversations.c.place == bindparam("place"))
    .where(conversations.c.last_at > bindparam("after"), conversations.c.last_at < bindparam("before"))
    .where(conversations.c.project.is_not_distinct_from(bindparam("project", type_=Id)), ~conversations.c.ended)
    .order_by(conversations.c.last_at.desc())
    .limit(1)
)
_BEGIN = Prepared(insert(conversations).returning(conversations.c.id))
_CONTINUE = Prepared(
    update(conversations).where(conversations.c.id == bindparam("current"), conversations.c.last_at <= bindparam("at"))
)


@dataclass(frozen=True, slots=True)
class Window:
    """The current conversation. In a room it includes other people's messages to the bot, and its replies to them."""

    turns: tuple[Turn, ...] = ()
    summary: Summary | None = None
    waiting: frozenset[RecordId] = frozenset()
    """The turns that the summary does not cover yet."""


class Log:
    """One person's log of turns in one place."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def add(
        self,
        text: str,
        *,
        speaker: str | None = None,
        at: datetime | None = None,
        message: str | None = None,
        link: str | None = None,
        learn: bool = True,
        role: Role = Role.PERSON,
        to_answer: bool = False,
    ) -> Turn:
        """Log the person's words, or with `speaker` a line of a transcript. A `message` id is logged only once.

        A turn `to_answer` starts no learning before its answer, because it may ask for something to be forgotten.
        """
        text = admit(text, what="message")
        if at is not None and at.utcoffset() is None:
            raise Refused("`at` has no time zone. Give it one, as in datetime(2026, 5, 8, tzinfo=UTC).")
        async with self._scope.write() as (change, viewer):
            if message and (logged := await _LOGGED.load(change.db, message=message)):
                return logged[0]
            is_team = bool(viewer.room and not speaker and (await settings_of(change.db, viewer.room)).team)
            name = admit_name(speaker or self._scope.name)
            if viewer.room and not speaker:
                name = await member_name(change, viewer.id, viewer.room, name, joins=is_team)
            turn = Turn(
                id=UNSAVED,
                owner=viewer.id,
                text=text,
                at=at or change.now,
                audience=viewer.audience(),
                project=viewer.project,
                conversation=await self._continue(change, viewer, at or change.now, is_team=is_team),
                role=Role.TRANSCRIPT if speaker else role,
                speaker=name,
            )
            learn = learn and turn.role is Role.PERSON
            turn = await change.add(turn, message=message or None, link=link, waiting=learn)
            if learn and not to_answer and (is_correction(text) or await _is_batch_full(change, turn)):
                await learn_now(change, turn)
            elif learn:
                await change.schedule(JobKind.DISTIL, turn.owner, subject=turn.conversation, at=change.now + IDLE)
            return turn

    async def answered(
        self,
        question: Turn,
        reply: str | None,
        trace: Trace,
        cancelled: Collection[RecordId] = (),
        shown_in: Collection[str] = (),
    ) -> Turn | None:
        """Store an answer's trace, count a use of its facts, and log the reply if there is one.

        `cancelled` are the reminders that the answer itself cancelled, and `shown_in` the platform's messages that
        hold the reply. A repeat does nothing.
        """
        async with self._scope.write(quoting=self._scope.room is not None) as (change, viewer):
            stored = {id_ for id_ in trace.given | {question.id} if id_ > 0 and id_ not in cancelled}
            found = await _QUESTION_AND_FACTS.run(change.db, question=question.id, ids=trace.used | {question.id})
            loaded = {record.id: record for record in await rows.from_rows(change.db, found)}
            if not isinstance(asked := loaded.get(question.id), Turn) or asked.state is State.FORGOTTEN:
                return None
            if await _IS_TRACED.run(change.db, turn=asked.id):
                return None
            await _TRACE.run(change.db, turn=asked.id, detail=trace.to_json())
            # Another member may ask at any moment, and may change what was just decided.
            if (viewer.room and (await settings_of(change.db, viewer.room)).team) or await _is_batch_full(
                change, asked
            ):
                await learn_now(change, asked)
            for fact in (record for record in loaded.values() if record.owner == viewer.id):
                # Asking about the past must not revive a fact that has lapsed and only waits for the job to say so.
                if isinstance(fact, Fact) and with_current_state(fact, change.now).state is State.ACTIVE:
                    await change.count_use(fact)
            # Something forgotten while the reply was being written may be repeated in it.
            if not (reply and reply.strip() and await _ALIVE.scalar(change.db, ids=stored) == len(stored)):
                return None
            if (read := {item.id for item in trace.passages}) and await _PASSAGES_LEFT.scalar(
                change.db, ids=read
            ) < len(read):
                return None
            at = max(change.now, asked.at)
            turn = await change.add(replace(asked, id=UNSAVED, text=admit(reply), at=at, role=Role.BOT, speaker=""))
            await change.derive(turn, stored)
            for message in shown_in:
                await _SHOWN_IN.run(change.db, shown_in=message, reply=turn.id)
            return turn

    async def message_of(self, turn: Turn) -> tuple[str | None, str | None]:
        """Return the platform's id and the link of one of the person's turns."""
        async with self._scope.read() as (db, viewer):
            theirs = select(records.c.message, records.c.link).where(
                records.c.id == turn.id, records.c.owner == viewer.id
            )
            row = (await db.execute(theirs)).first()
        return (row.message, row.link) if row else (None, None)

    async def keep(self, turns: Collection[RecordId]) -> None:
        """Protect these turns from pruning, until facts that never expire contain all their words."""
        async with self._scope.write() as (change, viewer):
            await change.amend(viewer.id, records.c.id.in_(turns), deliberate=True)

    async def hold(self, turns: Collection[int], until: datetime) -> None:
        """Learn nothing from these turns for now, because the person is deciding whether to forget them."""
        async with self._scope.write() as (change, viewer):
            waiting = update(records).where(records.c.owner == viewer.id, records.c.waiting, rows.is_a(Turn))
            await change.db.execute(waiting.where(one_of(records.c.id, turns)).values(held_until=until))

    async def release(self) -> None:
        """Go on learning from the turns that were held."""
        async with self._scope.write() as (change, viewer):
            held = [records.c.owner == viewer.id, records.c.waiting, records.c.held_until > change.now]
            for turn in await rows.load(change.db, Turn, *held):
                await learn_now(change, turn)
            await change.db.execute(update(records).where(*held).values(held_until=None))

    async def retract_answer(self, asked: Collection[RecordId], reply: RecordId | None) -> None:
        """Delete these turns' traces and forget the reply, so that they can be answered again."""
        async with self._scope.write() as (change, viewer):
            mine = select(records.c.id).where(records.c.owner == viewer.id, records.c.id.in_(asked))
            await change.db.execute(delete(traces).where(traces.c.turn.in_(mine)))
            it = [records.c.id == reply, records.c.owner == viewer.id, records.c.role == Role.BOT, rows.IS_ACTIVE]
            for turn in await rows.load(change.db, Turn, *it):
                await change.move(turn, State.FORGOTTEN, Reason.UNDONE, actor=viewer.id)

    async def window(self) -> Window:
        """Return the latest turns and the summary of the current conversation."""
        async with self._scope.read() as (db, viewer):
            now = self._scope.engine.clock()
            own = await _own_window(db, viewer, now)
            others = await _said_aloud_by_others(db, viewer, now) if viewer.room else []
        return replace(own, turns=tuple(sorted((*own.turns, *others), key=lambda turn: turn.id)[-LONGEST_WINDOW:]))

    async def said_here(self, most: int) -> list[Turn]:
        """Return the person's own latest messages in this place, from any conversation, oldest first."""
        async with self._scope.read() as (db, viewer):
            here = records.c.room == viewer.room.id if viewer.room else records.c.room.is_(None)
            mine = [records.c.owner == viewer.id, records.c.role == Role.PERSON, rows.IS_ACTIVE]
            return self._scope.only_visible(viewer, await rows.load(db, Turn, here, *mine, newest=most))

    async def end(self) -> None:
        async with self._scope.write() as (change, viewer):
            await end_conversation(change, viewer)

    async def fingerprints(self, ids: Collection[RecordId]) -> dict[RecordId, int]:
        """Return hashes that change if a record is forgotten, edited or unshared.

        They are valid in this process only.
        """
        async with self._scope.engine.database.read() as db:
            alive = (record for record in await rows.load_ids(db, ids) if record.state is not State.FORGOTTEN)
            return {record.id: hash(record.text if isinstance(record, Turn) else record.audience) for record in alive}

    async def review(self, turn: Turn) -> None:
        """Schedule learning and a summary up to this turn now, without waiting for the conversation to end."""
        async with self._scope.write() as (change, _):
            await learn_now(change, turn)

    async def start_learning(self) -> Pending:
        """Return what `pending` does, and make the learning jobs of those conversations due now.

        A job that was already asked for, or that waits to be retried after a failure, is left as it is.
        """
        async with self._scope.read() as (db, viewer):
            pending, latest = await self._pending(db, viewer)
            unasked = await _not_yet_asked_for(db, latest) if latest else []
        if unasked:
            async with self._scope.engine.change() as change:
                await change.version(viewer.id)
                for turn in unasked:
                    await learn_now(change, turn)
        return pending

    async def pending(self) -> Pending:
        """Return the person's turns that wait to be learned from, and that may be heard here."""
        async with self._scope.read() as (db, viewer):
            return (await self._pending(db, viewer))[0]

    async def _pending(self, db: AsyncConnection, viewer: Viewer) -> tuple[Pending, list[Turn]]:
        """Also returns the latest waiting turn of each conversation that was not imported."""
        if viewer.person.consent is Consent.OFF:
            return Pending(), []
        waiting = [records.c.owner == viewer.id, records.c.waiting, rows.is_a(Turn), rows.IS_ACTIVE]
        # An import may have many thousands of turns, so the audience is checked on one turn of each group.
        said_in = case((records.c.imported.is_(None), records.c.conversation))
        counting = select(func.max(records.c.id), said_in, func.count()).where(*waiting)
        grouped = counting.group_by(said_in, records.c.room, records.c.space, records.c.reach, records.c.project)
        groups = {last: (conversation, size) for last, conversation, size in await db.execute(grouped)}
        if not groups:
            return Pending(), []
        heard = await self._scope.visible(db, viewer, Turn, one_of(records.c.id, groups))
        imported = sum(groups[turn.id][1] for turn in heard if groups[turn.id][0] is None)
        said = [turn for turn in heard if groups[turn.id][0] and not viewer.person.consent.refused]
        latest = {turn.conversation: turn for turn in said}
        turns = await rows.load(db, Turn, *waiting, one_of(records.c.conversation, latest), newest=MOST_PENDING_SHOWN)
        pending = Pending(
            turns=tuple(self._scope.only_visible(viewer, turns)),
            total=sum(groups[turn.id][1] for turn in said),
            imported=imported,
            conversations=tuple(latest),
        )
        return pending, list(latest.values())

    async def last_trace(self) -> tuple[Turn, Trace] | None:
        """Return the person's latest answered turn in this place, with its trace."""
        async with self._scope.read() as (db, viewer):
            here = records.c.room == viewer.room.id if viewer.room else records.c.room.is_(None)
            newest = select(traces).join(records).where(records.c.owner == viewer.id, here)
            row = (await db.execute(newest.order_by(traces.c.turn.desc()).limit(1))).first()
            if row and (asked := await self._scope.visible(db, viewer, Turn, records.c.id == row.turn)):
                return asked[0], Trace.from_json(row.detail)
        return None

    async def _continue(self, change: Change, viewer: Viewer, at: datetime, *, is_team: bool) -> ConversationId:
        """Return the current conversation, starting a new one if there is none."""
        latest = {"last_at": at, "account": self._scope.account}
        if current := await _current(change.db, viewer, at):
            await _CONTINUE.run(change.db, current=current, at=at, **latest)
            return current
        new = latest | {"owner": viewer.id, "place": viewer.place, "project": viewer.project, "team": is_team}
        return ConversationId(await _BEGIN.scalar(change.db, **new))


async def end_conversation(change: Change, viewer: Viewer) -> None:
    if current := await _current(change.db, viewer, change.now):
        await change.schedule(JobKind.DISTIL, viewer.id, subject=current)
    await change.db.execute(update(conversations).where(_open(viewer)).values(ended=True))
    await set_place_state(change, viewer, fresh_since=change.now, off_record_until=None)


def waiting_in(owner: PersonId, conversation: int) -> ColumnElement[bool]:
    return and_(records.c.owner == owner, records.c.waiting, records.c.conversation == conversation, rows.IS_ACTIVE)


def _open(viewer: Viewer) -> ColumnElement[bool]:
    return and_(conversations.c.owner == viewer.id, conversations.c.place == viewer.place, ~conversations.c.ended)


async def _current(db: AsyncConnection, viewer: Viewer, at: datetime) -> ConversationId | None:
    near = {"after": at - IDLE, "before": at + IDLE}
    current: ConversationId | None = await _CURRENT.scalar(
        db, owner=viewer.id, place=viewer.place, project=viewer.project, **near
    )
    return current


async def _own_window(db: AsyncConnection, viewer: Viewer, now: datetime) -> Window:
    if (mine := await _current(db, viewer, now)) is None:
        return Window()
    turns, summaries = await _OWN_TURNS.load(db, conversation=mine), await SUMMARY.load(db, conversation=mine)
    waiting = await _WAITING.scalars(db, owner=viewer.id, conversation=mine)
    return Window(tuple(turns), summaries[-1] if summaries else None, frozenset(waiting))


async def _said_aloud_by_others(db: AsyncConnection, viewer: Viewer, now: datetime) -> list[Turn]:
    since = max(now - IDLE, viewer.fresh_since or now - IDLE)
    return await _OTHERS_TURNS.load(db, room=viewer.place, since=since, person=viewer.id)


async def _not_yet_asked_for(db: AsyncConnection, latest: list[Turn]) -> list[Turn]:
    theirs = [jobs.c.kind == JobKind.DISTIL, one_of(jobs.c.subject, [turn.conversation for turn in latest])]
    queued = (await db.execute(select(jobs).where(*theirs))).all()
    failed = {job.subject for job in queued if job.attempts and not job.lease}
    asked = {id_ for job in queued for id_ in job.ids or ()}
    return [turn for turn in latest if turn.conversation not in failed and turn.id not in asked]


async def _is_batch_full(change: Change, turn: Turn) -> bool:
    waiting = await _WAITING.run(change.db, owner=turn.owner, conversation=turn.conversation)
    return len(waiting) >= TURNS_PER_DISTILLATION


async def learn_now(change: Change, turn: Turn) -> None:
    """Schedule learning from this turn's conversation now, without waiting for it to end."""
    await change.schedule(JobKind.DISTIL, turn.owner, subject=turn.conversation, ids=[turn.id])
