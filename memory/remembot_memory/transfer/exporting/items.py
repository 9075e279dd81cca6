"""Reading everything that a person owns as the items of an export, a page at a time. What is forgotten is left out."""

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.decay import with_current_state
from remembot_memory.records.types import Fact, Instruction, PersonId, Reach, Reminder, Skill, State, Summary, Turn
from remembot_memory.storage import rows, schema
from remembot_memory.storage.rows import AnyRow
from remembot_memory.storage.schema import conversations, entities, evidence, ledger, mentions, records, sources, traces
from remembot_memory.transfer.format import FORMAT, MESSAGES_PER_ITEM, VERSION

Json = dict[str, Any]
Page = tuple[str, list[Json]]
"""A section's name, and its next items."""

_KEPT = records.c.state != State.FORGOTTEN
_FACT = (
    *("kind", "importance", "applies_to", "valid_from", "valid_until", "expires_at"),
    *("basis", "deliberate", "pinned", "uses", "last_used_at", "restated_at", "speaker", "agent"),
)
_REMINDER = ("due_at", "repeat", "account", "sent_at", "fleeting", "brief")


class ItemReader:
    """Reads one person's data for an export, all from one snapshot."""

    def __init__(self, db: AsyncConnection, owner: PersonId, now: datetime) -> None:
        self._db = db
        self._owner = owner
        self._now = now
        self._projects: dict[int | None, str] = {}

    async def header(self) -> Json:
        [person] = await self._db.execute(select(schema.people).where(schema.people.c.id == self._owner))
        self._projects = {row.id: row.name for row in await self._mine(schema.projects)}
        places = [
            {"room": seat.place, "project": self._projects.get(seat.project)}
            | _pick(seat, "fresh_since", "off_record_until")
            for seat in await self._mine(schema.seats)
        ]
        about = {
            "since": person.created_at,
            "consent": person.consent,
            "accounts": [account.id for account in await self._mine(schema.accounts)],
            "places": places,
            "tokens_spent": [_pick(day, "day", "tokens") for day in await self._mine(schema.person_spending)],
        }
        settings = {"time_zone": person.zone} | _pick(person, "retention_days", "notices", "mode", "language")
        naming = {"format": FORMAT, "version": VERSION, "export": secrets.token_hex(16), "exported_at": self._now}
        return _plain(naming | {"person": about, "settings": settings})

    async def pages(self) -> AsyncIterator[Page]:
        async for section, items in self._sections():
            yield section, [_plain(item) for item in items]

    async def _sections(self) -> AsyncIterator[Page]:
        yield "projects", [_pick(project, "name", "archived") for project in await self._mine(schema.projects)]
        async for page in self._records(rows.is_a(Fact)):
            yield "facts", await self._facts(page)
        async for page in self._records(rows.is_a(Skill)):
            yield "skills", [self._placed(row) | _pick(row, "name", "body", "agent") for row in page]
        async for page in self._records(rows.is_a(Instruction)):
            yield "instructions", [self._placed(row) for row in page]
        async for page in self._records(rows.is_a(Reminder)):
            yield "reminders", [self._placed(row) | _pick(row, *_REMINDER) for row in page]
        async for page in self._paged(select(conversations), conversations):
            for conversation in page:
                async for talk in self._records(records.c.conversation == conversation.id):
                    yield "conversations", [self._conversation(conversation, talk)]
        async for page in self._paged(select(entities).where(entities.c.merged_into.is_not(None)), entities):
            yield "merges", [{"entity": entity.id, "into": entity.merged_into} for entity in page]
        async for page in self._records():
            yield "links", await self._links(page)
        async for page in self._paged(select(ledger), ledger):
            yield "ledger", [self._entry(entry) for entry in page]

    async def _mine(self, table: Table) -> Sequence[AnyRow]:
        mine = select(table).where(table.c.owner == self._owner).order_by(*table.primary_key)
        return (await self._db.execute(mine)).all()

    def _records(self, *which: ColumnElement[bool]) -> AsyncIterator[Sequence[AnyRow]]:
        return self._paged(rows.WITHOUT_VECTORS.where(_KEPT, *which), records)

    async def _paged(self, query: Select[*tuple[Any, ...]], table: Table) -> AsyncIterator[Sequence[AnyRow]]:
        ids = await self._db.scalars(query.with_only_columns(table.c.id).where(table.c.owner == self._owner))
        for some in rows.batches(sorted(ids), MESSAGES_PER_ITEM):
            by_id = select(*query.selected_columns).where(table.c.id.in_(some)).order_by(table.c.id)
            yield (await self._db.execute(by_id)).all()

    async def _by(
        self, column: ColumnElement[int], query: Select[*tuple[Any, ...]], page: Sequence[AnyRow]
    ) -> Mapping[int, list[AnyRow]]:
        found = defaultdict(list)
        for row in await self._db.execute(query.where(column.in_([row.id for row in page]))):
            found[row._mapping[column]].append(row)
        return found

    def _placed(self, row: AnyRow) -> Json:
        reach = {Reach.PLACE: None, Reach.SUSPENDED: Reach.NOTE.value}.get(row.reach, row.reach)
        place = {"reach": reach, "project": self._projects.get(row.project)}
        return _pick(row, "id", "text", "at", "state", "room", "space") | place

    async def _facts(self, page: Sequence[AnyRow]) -> list[Json]:
        quotes = await self._by(evidence.c.fact, select(evidence).order_by(evidence.c.id), page)
        names = await self._by(mentions.c.fact, select(mentions).order_by(mentions.c.id), page)
        facts = [with_current_state(f, self._now) for f in await rows.from_rows(self._db, page) if isinstance(f, Fact)]
        return [
            self._placed(row)
            | _pick(fact, "state", *_FACT)
            | {
                "evidence": [
                    _pick(piece, "type", "quote", "at", "link") | {"platform_id": piece.message}
                    for piece in quotes[row.id]
                ],
                "mentions": [_pick(named, "name", "type", "entity") for named in names[row.id]],
            }
            for row, fact in zip(page, facts, strict=True)
        ]

    def _conversation(self, conversation: AnyRow, talk: Sequence[AnyRow]) -> Json:
        said = ("id", "text", "at", "space")
        return {
            **_pick(conversation, "id", "account", "last_at"),
            **{"room": conversation.place, "project": self._projects.get(conversation.project)},
            "messages": [
                _pick(turn, *said, "role", "speaker", "link")
                | {"platform_id": turn.message, "to_learn_from": turn.waiting or None}
                for turn in talk
                if rows.TYPES[turn.type] is Turn
            ],
            "summaries": [_pick(summary, *said) for summary in talk if rows.TYPES[summary.type] is Summary],
        }

    async def _links(self, page: Sequence[AnyRow]) -> list[Json]:
        given = select(sources, records.c.owner).join(records, records.c.id == sources.c.source).where(_KEPT)
        made_from = await self._by(sources.c.record, given.order_by(sources.c.source), page)
        quotes = await self._by(evidence.c.fact, select(evidence).order_by(evidence.c.id), page)
        answers = await self._by(traces.c.turn, select(traces), page)
        found = [
            {"id": row.id, "replaced_by": row.successor, "same_as": row.same_as, "overrides": row.shadows}
            | {"made_from": [link.source for link in made_from[row.id] if link.owner == self._owner]}
            | {"quotes": _quoted(quotes[row.id])}
            | {"answer": next((_answer(trace.detail) for trace in answers[row.id]), None)}
            for row in page
        ]
        return [links for links in found if any(value for name, value in links.items() if name != "id")]

    def _entry(self, entry: AnyRow) -> Json:
        by = entry.actor and ("you" if entry.actor == self._owner else "someone else")
        kept = _pick(entry, "at", "reason", "type", "was", "other", "along_with", "amount", "room")
        return kept | {"by": by, "about": entry.record, "group": entry.change}


def _quoted(pieces: Sequence[AnyRow]) -> list[Json]:
    return [
        {"evidence": position, "message": piece.turn, "moved_from": piece.moved_from}
        for position, piece in enumerate(pieces)
        if piece.turn or piece.moved_from
    ]


def _answer(trace: Json) -> Json:
    return {"given": trace["items"]} | {name: trace[name] for name in ("model", "tokens", "budget", "by_meaning")}


def _pick(holder: object, *names: str) -> Json:
    return {name: getattr(holder, name) for name in names}


def _plain(item: Json) -> Json:
    """Convert an item for `json.dumps`, and drop its empty values."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, dict):
            return _plain(value)
        return value.isoformat() if isinstance(value, date) else value

    return {name: plain(value) for name, value in item.items() if value not in (None, "", [], {})}
