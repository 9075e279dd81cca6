"""The routes that list and open memories and conversations."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from remembot.actions import conversations, recall
from remembot.actions.action import Caller
from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import AskingInProject, Limit, Number, Offset
from remembot_adapters.web.api.present import Presenter
from remembot_memory.records.types import Evidence, Fact, Kind, Record, State, Turn

router = APIRouter(tags=["Memories"])


@router.get("/memories")
async def list_memories(
    caller: AskingInProject,
    type: Literal["fact", "skill", "instruction"] = "fact",
    state: Annotated[Literal["active", "past", "all"], Query(description="Past: replaced, expired, faded.")] = "active",
    kind: Kind | None = None,
    entity: Annotated[int | None, Query(description="Only facts that name this thing from the graph.")] = None,
    contains: Annotated[str, Query(description="Only those with this text, in any case.")] = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> schemas.Memories:
    """Your facts, skills or instructions, newest first. Listing facts starts the learning from what you just said."""
    pending = (await recall.pending_messages(caller)).total if type == "fact" else 0
    wanted = [
        record
        for record in sorted(
            await recall.list_records(caller, type), key=lambda record: (record.at, record.id), reverse=True
        )
        if state in ("all", "active" if record.state is State.ACTIVE else "past")
        and contains.casefold() in record.whole_text.casefold()
        and _is_about(record, kind, entity)
    ]
    shown = wanted[offset : offset + limit]
    presenter = await Presenter.of(caller, shown)
    return schemas.Memories(items=[presenter.memory(record) for record in shown], total=len(wanted), pending=pending)


@router.get("/pending")
async def list_pending(caller: AskingInProject) -> schemas.Pending:
    """Starts the learning from what you just said, and lists the latest messages that are still being read."""
    pending = await recall.pending_messages(caller)
    presenter = await Presenter.of(caller, pending.turns)
    items = [presenter.memory(turn) for turn in reversed(pending.turns)]
    return schemas.Pending(items=items, total=pending.total, imported=pending.imported)


@router.get("/memories/{id}")
async def get_memory(caller: AskingInProject, id: Number) -> schemas.MemoryInFull:
    """One record of any type. A fact comes with your words behind it, and its other versions."""
    opened = await recall.open_record(caller, id)
    record, history = opened.record, opened.versions
    presenter = await Presenter.of(caller, [record, *history])
    return schemas.MemoryInFull(
        **dict(presenter.memory(record)),
        evidence=await _evidence(caller, opened.evidence),
        history=[presenter.memory(version) for version in history],
    )


@router.get("/conversations")
async def list_conversations(
    caller: AskingInProject, offset: Offset = 0, limit: Limit = 20
) -> schemas.Page[schemas.Conversation]:
    """Your conversations, newest first. Messages are pruned in time, and the summary stays."""
    found, total = await conversations.list_conversations(caller, skip=offset, limit=limit)
    presenter = await Presenter.of(caller, (held.records[0] for held in found))
    return schemas.Page(items=[presenter.conversation(held) for held in found], total=total)


@router.get("/conversations/{id}")
async def get_conversation(caller: AskingInProject, id: Number) -> schemas.ConversationInFull:
    """Your messages and the answers to them. Other people's words in a room are theirs, and are left out."""
    held = await conversations.get_conversation(caller, id)
    presenter = await Presenter.of(caller, held.records)
    return schemas.ConversationInFull(
        **dict(presenter.conversation(held)), turns=[presenter.memory(turn) for turn in held.turns]
    )


def _is_about(record: Record, kind: Kind | None, entity: int | None) -> bool:
    if not isinstance(record, Fact):
        return kind is None and entity is None
    return kind in (None, record.kind) and entity in (None, *(named.entity for named in record.mentions))


async def _evidence(caller: Caller, pieces: Sequence[Evidence]) -> list[schemas.Evidence]:
    turns = await recall.get_records(caller, [piece.turn for piece in pieces if piece.turn])
    held_in: dict[int | None, int] = {turn.id: turn.conversation for turn in turns.values() if isinstance(turn, Turn)}
    return [
        schemas.Evidence(quote=p.quote, type=p.type, at=p.at, link=p.link, conversation=held_in.get(p.turn))
        for p in pieces
    ]
