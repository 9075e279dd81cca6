"""Forgetting at a person's request: selecting, previewing, forgetting and erasing."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.engine.change import FORGETTINGS, NOT_UNDONE, Change, ledger_rows, newest_ledger_row
from remembot_memory.engine.scope import Scope
from remembot_memory.facts.learn import learn_by_rules
from remembot_memory.forgetting.plan import (
    NOT_FORGOTTEN,
    ForgetPlan,
    ForgottenFacts,
    plan_forgetting,
    unforgotten,
    versions,
)
from remembot_memory.forgetting.remove import bar_from_learning, carry_out, erase, erase_person
from remembot_memory.forgetting.restore import reinstate_predecessors
from remembot_memory.forgetting.selection import Selection, select_by_words, unless_hidden, words_of, words_of_each
from remembot_memory.learning.statement import Statement
from remembot_memory.records.audience import Viewer, may_forget, may_hear
from remembot_memory.records.errors import Refused, not_found
from remembot_memory.records.ledger import Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Fact, Record, RecordId, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.schema import evidence, ledger, records
from remembot_memory.text.overlap import terms_of

MOST_USES_OF_A_RARE_WORD = 20
SHARE_THAT_RESEMBLES = 0.5


class Forgetting:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def select(self, words: str) -> Selection:
        """Find what the person means by some words that they ask to forget."""
        return await select_by_words(self._scope.engine, await self._scope.viewer(), words)

    async def reachable(self, ids: Collection[int], *, or_forgotten: bool = False) -> list[Record]:
        """Return the records with these ids that the person can refer to here.

        In private, that includes all projects.
        """
        async with self._scope.read() as (db, viewer):
            found = await rows.load_ids(db, ids)
        heard = {record.id for record in unforgotten(found) if may_hear(viewer, record)}
        theirs = {record.id for record in (found if or_forgotten else unforgotten(found)) if may_forget(viewer, record)}
        return [record for record in found if record.id in heard or record.id in theirs]

    async def quotes(self, selection: Selection) -> list[tuple[RecordId, str]]:
        """Return each selected quote, with the id of its fact."""
        async with self._scope.read() as (db, viewer):
            chosen = select(evidence.c.fact, evidence.c.quote).join(records, records.c.id == evidence.c.fact)
            found = await db.execute(
                chosen.where(one_of(evidence.c.id, selection.quotes), records.c.owner == viewer.id)
            )
            return [(fact, quote) for fact, quote in found]

    async def preview(self, selection: Selection) -> ForgetPlan:
        async with self._scope.read() as (db, viewer):
            return await self._plan(db, viewer, selection)

    async def forget(self, selection: Selection, *, erase_now: bool = False) -> ForgetPlan:
        """Forget the selection and all that follows from it, and return what went.

        With `erase_now` there is no undo.
        """
        if selection.shown is None:
            going = await self.preview(selection)
            if not (going.chosen or selection.by_words or selection.sentences or erase_now):
                raise not_found(selection.ids[0])
            selection = going.as_shown(keep_unrelated=selection.keep_unrelated)
        resembling = await self._learn_other_facts(selection)
        async with self._scope.write(alone=True) as (change, viewer):
            going = await self._plan(change.db, viewer, selection)
            await reinstate_predecessors(change, going.learned_since, actor=None, staying_away=going.records)
            gone = await carry_out(change, going, Reason.FORGOTTEN, actor=viewer.id)
            await bar_from_learning(change.db, resembling)
            if erase_now:
                await _erase_now(change, [record.id for record in (*gone, *going.already)], viewer)
            return replace(going, forgotten=tuple(record.id for record in gone))

    async def left_behind(self, going: ForgetPlan) -> list[Record]:
        """Return the person's records that stay but share a rare word with the plan, the most similar first."""
        leaving = {record.id for record in going.records}
        async with self._scope.read() as (db, viewer):
            staying = [records.c.owner == viewer.id, NOT_FORGOTTEN, records.c.state != State.MERGED]
            said = await words_of_each(db, *staying, ~one_of(records.c.id, leaving))
            rests = {cut.summary.id: cut.rest for cut in going.cuts if cut.summary.id in said}
            said |= {id_: terms_of(rest) for id_, rest in rests.items()}
            ranks = await asyncio.to_thread(_by_rare_words, said, going)
            found = [record for record in await rows.load_ids(db, ranks) if may_forget(viewer, record)]
        found = [replace(record, text=rests.get(record.id, record.text)) for record in found]
        stated = {turn for record in found for turn in getattr(record, "turns", ())}
        found = [record for record in await unless_hidden(self._scope.engine, viewer, found) if record.id not in stated]
        return sorted(found, key=lambda record: (isinstance(record, Summary), -ranks[record.id]))

    async def forget_with_versions(self, id_: int) -> None:
        """Forget a skill or instruction with its earlier versions. The conversations that used it stay."""
        async with self._scope.write() as (change, viewer):
            record = await self._scope.owned(change.db, viewer, Record, id_)
            earlier = unforgotten((await versions(change.db, [record]))[1:])
            await carry_out(change, ForgetPlan((record,), earlier), Reason.FORGOTTEN, actor=viewer.id)

    async def erase_forgotten(self, id_: int) -> bool:
        """Erase a forgotten record now, with what was forgotten because of it. Returns False if there is none."""
        async with self._scope.write(alone=True) as (change, viewer):
            found = [r for r in await rows.load_ids(change.db, [id_]) if r.state is State.FORGOTTEN]
            entry = await newest_ledger_row(change.db, ledger.c.record == id_, FORGETTINGS) if found else None
            if entry is None or viewer.id not in (entry.owner, entry.actor):
                return False
            together = await ledger_rows(change.db, ledger.c.change == entry.change, FORGETTINGS, NOT_UNDONE)
            together = [line for line in together if viewer.id in (line.owner, line.actor)]
            others = [line for line in together if not line.along_with and line.owner == entry.owner and line != entry]
            going = [entry.record] if others else [line.record for line in together]
            if entry.reason == Reason.FORGOTTEN and entry.actor == viewer.id:
                reached = await plan_forgetting(change.db, viewer.id, found, change.now, Selection(()))
                going += [record.id for record in reached.already]
            await _erase_now(change, going, viewer)
            return True

    async def counts(self) -> dict[str, int]:
        """Count the person's active records by type, in every place and project."""
        async with self._scope.read() as (db, viewer):
            mine = select(records.c.type, func.count()).where(records.c.owner == viewer.id, rows.IS_ACTIVE)
            return dict.fromkeys(rows.TYPES, 0) | dict((await db.execute(mine.group_by(records.c.type))).all())

    async def erase_everything(self) -> None:
        async with self._scope.write(alone=True) as (change, viewer):
            await erase_person(change, viewer.id, actor=viewer.id)
        self._scope.engine.index_cache.discard(viewer.id)

    async def _learn_other_facts(self, selection: Selection) -> list[RecordId]:
        """Learn now, by rules, the other facts in waiting messages that are about to go, so that they are not lost.

        Does the same for the waiting messages that stay but resemble a forgotten fact, and returns their ids. A model
        could learn that fact from them again, in words that nothing would recognise.
        """
        going = {*selection.ids, *(selection.shown or ())}
        async with self._scope.read() as (db, viewer):
            mine = [records.c.owner == viewer.id, records.c.waiting, rows.is_a(Turn), rows.IS_ACTIVE]
            mine += [records.c.project == viewer.project] if viewer.held else []
            waiting = await rows.fetch(db, select(records.c.id, records.c.text).where(*mine))
            if not waiting:
                return []
            facts = await rows.load(db, Fact, records.c.owner == viewer.id, one_of(records.c.id, going))
            stated = await asyncio.to_thread(ForgottenFacts, facts, ())
            staying = (row for row in waiting if row.id not in going and stated.overlap.touches(row.text))
            resembling = await asyncio.to_thread(
                list, (row.id for row in staying if stated.overlap.share_in(terms_of(row.text), SHARE_THAT_RESEMBLES))
            )
            partly = going.difference(() if selection.by_words else selection.ids)
            turns = await rows.load(db, Turn, *mine, one_of(records.c.id, [*partly, *resembling]))
        words = selection.words_in(turns)

        def all_if_one_stays(found: Sequence[Statement]) -> Sequence[Statement]:
            """The others go with the rest a moment later, so that an undo brings them back."""
            return found if any(words.isdisjoint(words_of(each.text)) for each in found) else ()

        def the_others(found: Sequence[Statement]) -> Sequence[Statement]:
            return [each for each in found if not each.basis and not stated.is_held_in(each)]

        for turn in turns:
            await learn_by_rules(
                self._scope.engine, viewer.id, turn, all_if_one_stays if turn.id in going else the_others
            )
        return resembling

    async def _plan(self, db: AsyncConnection, viewer: Viewer, selection: Selection) -> ForgetPlan:
        found = await rows.load_ids(db, selection.ids)
        asked = [record for record in found if may_forget(viewer, record)]
        if refused := [r for r in unforgotten(found) if may_hear(viewer, r) and not may_forget(viewer, r)]:
            if viewer.held:
                raise Refused(
                    Phrase(
                        "#{id} is shared from outside this project. Its owner can /forget it in chat.", id=refused[0].id
                    )
                )
            raise Refused(
                Phrase(
                    "Someone else saved #{id}. Only they, or an admin of this room, can forget it.", id=refused[0].id
                )
            )
        if len(asked) < len(found) or not (
            asked or selection.sentences or selection.quotes or selection.forgotten_before
        ):
            raise not_found(selection.ids[0] if selection.ids else 0)
        return await plan_forgetting(db, viewer.id, asked, self._scope.engine.clock(), selection, viewer)


async def _erase_now(change: Change, ids: Collection[RecordId], viewer: Viewer) -> None:
    await erase(change, await rows.load_ids(change.db, ids), actor=viewer.id)


def _by_rare_words(said: dict[int, frozenset[str]], going: ForgetPlan) -> dict[int, float]:
    """Score each record by the rare words that it shares with the plan. Names count even if they are common."""
    named = {term for r in going.records if isinstance(r, Fact) for each in r.mentions for term in terms_of(each.name)}
    shared = {id_: going.overlap.telling(words) for id_, words in said.items()}
    uses = Counter(word for words in shared.values() for word in words)
    worth = {word: 1 / n for word, n in uses.items() if n <= MOST_USES_OF_A_RARE_WORD or word in named}
    return {id_: rank for id_, words in shared.items() if (rank := sum(worth.get(word, 0) for word in words))}
