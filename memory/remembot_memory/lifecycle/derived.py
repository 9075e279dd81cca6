"""What was made from some records: the replies that had them in the prompt, skills, and sentences of summaries."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import exists, insert, select, union
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.change import Change
from remembot_memory.lifecycle.companions import replies_to
from remembot_memory.lifecycle.echoes import Echoes
from remembot_memory.lifecycle.summaries import Cut, checksum, drawn_from, sentences_of
from remembot_memory.records import Fact, Record, RecordId, Role, Skill, State, Summary, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.prepared import one_of
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import evidence, records, sources

Sentence = tuple[int, int]
"""A summary's id, and the checksum of one of its sentences."""

_NO_FACTS = Echoes()
_IS_A_REPLY = records.c.role == Role.BOT


@dataclass(frozen=True, slots=True)
class Derived:
    replies: tuple[Record, ...]
    """Whoever they were for and whatever their words: "not while you're expecting" gives a pregnancy away."""
    unrelated: frozenset[RecordId]
    """Those of the replies that share no word with what goes, and do not answer a message that goes."""
    skills: tuple[Record, ...]
    cuts: tuple[Cut, ...]


async def derived_from(
    db: AsyncConnection,
    going: Sequence[Record],
    echoes: Echoes,
    *,
    stated: Echoes = _NO_FACTS,
    sentences: Collection[Sentence] = (),
    restating: Collection[RecordId] = (),
    reworded: Mapping[RecordId, str] | None = None,
) -> Derived:
    """`echoes` has the words of all that goes, and `stated` those of its facts, which summaries may be `restating`.

    `sentences` are cut in any case. `reworded` has the new text of a turn that was edited.
    """
    gone = {record.id: record for record in going}
    summaries = {*await _made_from(db, gone, Summary), *restating, *(id_ for id_, _ in sentences)} - gone.keys()
    loaded = [record for record in await rows.load_ids(db, summaries) if isinstance(record, Summary)]
    made_of, chosen = await _sources(db, summaries), {(id_, sentence) for id_, sentence in sentences}
    cuts = await asyncio.to_thread(_cuts, loaded, made_of, gone, stated, chosen, reworded or {})
    if cuts:
        cut_words = await asyncio.to_thread(Echoes.listen_for, [text for cut in cuts for text in cut.sentences])
        echoes = Echoes(echoes.of + cut_words.of)

    followed = {*gone, *(cut.summary.id for cut in cuts)}
    replies = await replies_given(db, followed)
    skills = await _repeating_skills(db, followed | replies, echoes)
    replies |= await replies_given(db, [skill.id for skill in skills])
    answering = await replies_to(db, going)
    written = await rows.load_ids(db, replies - gone.keys())
    unrelated = await asyncio.to_thread(
        frozenset, (reply.id for reply in written if reply.id not in answering and not echoes.touches(reply.text))
    )
    return Derived(tuple(written), unrelated, tuple(skills), tuple(cuts))


async def replies_given(db: AsyncConnection, ids: Collection[RecordId]) -> set[RecordId]:
    """The replies that had any of these in their prompt, those that had one of those, and so on."""
    found: set[RecordId] = set()
    while ids:
        ids = await _made_from(db, ids, Turn) - found
        found.update(ids)
    return found


async def pass_on_sources(change: Change, pruned: Collection[RecordId]) -> None:
    """A reply that was given these turns stays linked to the facts that they stated, or were themselves given."""
    given, source = sources.alias(), records.alias()
    lasting = select(given.c.record, given.c.source).join(source, source.c.id == given.c.source)
    behind = union(
        select(evidence.c.turn.label("turn"), evidence.c.fact.label("source")).where(one_of(evidence.c.turn, pruned)),
        lasting.where(one_of(given.c.record, pruned), source.c.type != "turn"),
    ).subquery()
    known = sources.alias()
    links = select(sources.c.record, behind.c.source).distinct().join(behind, behind.c.turn == sources.c.source)
    links = links.join(records, records.c.id == sources.c.record).where(_IS_A_REPLY, ~one_of(records.c.id, pruned))
    links = links.where(~exists().where(known.c.record == sources.c.record, known.c.source == behind.c.source))
    await change.db.execute(insert(sources).from_select(["record", "source"], links))


async def _made_from(db: AsyncConnection, ids: Collection[RecordId], of: type[Record]) -> set[RecordId]:
    made = select(sources.c.record).where(one_of(sources.c.source, ids))
    return set(await db.scalars(select(records.c.id).where(records.c.id.in_(made), rows.is_a(of))))


async def _sources(db: AsyncConnection, ids: Collection[int]) -> Mapping[int, list[AnyRow]]:
    """For each of these, the facts and the people's own messages that it was made from."""
    own_words = select(sources.c.record, records.c.id, records.c.text, records.c.state)
    own_words = own_words.join(records, records.c.id == sources.c.source)
    found = defaultdict(list)
    for batch in rows.batches(list(ids), 50):
        wanted = [sources.c.record.in_(batch), (records.c.role == Role.PERSON) | rows.is_a(Fact)]
        for row in await db.execute(own_words.where(*wanted)):
            found[row.record].append(row)
    return found


def _staying(given: Sequence[AnyRow], gone: Collection[RecordId]) -> list[str]:
    return [row.text for row in given if row.id not in gone and row.state != State.FORGOTTEN]


def _cuts(
    summaries: Sequence[Summary],
    made_of: Mapping[int, list[AnyRow]],
    gone: Mapping[RecordId, Record],
    stated: Echoes,
    chosen: Collection[Sentence],
    reworded: Mapping[RecordId, str],
) -> list[Cut]:
    cuts = []
    for summary in summaries:
        given = made_of[summary.id]
        going = [gone[row.id].text for row in given if row.id in gone]
        staying = _staying(given, gone) + [reworded[row.id] for row in given if row.id in reworded]
        drawn = drawn_from(summary, going, staying, stated)
        if cut := [s for s in sentences_of(summary.text) if s in drawn or (summary.id, checksum(s)) in chosen]:
            cuts.append(Cut(summary, tuple(cut)))
    return cuts


async def _repeating_skills(db: AsyncConnection, gone: Collection[RecordId], echoes: Echoes) -> list[Record]:
    """A skill was saved on purpose, so it goes only if it has words that it can have got from nothing else."""
    skills = await rows.load_ids(db, (await _made_from(db, gone, Skill)).difference(gone))
    made_of = await _sources(db, [skill.id for skill in skills])
    return await asyncio.to_thread(
        list, (skill for skill in skills if echoes.repeated_in(skill.whole_text, _staying(made_of[skill.id], gone)))
    )
