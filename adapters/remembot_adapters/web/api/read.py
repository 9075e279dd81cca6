"""Looking through what is kept."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import Asking, Limit, Number, Offset, Viewing
from remembot_adapters.web.api.present import Presenter
from remembot_memory.records.errors import not_found
from remembot_memory.records.types import Fact, Kind, Record, RecordId, State, Turn
from remembot_memory.view import WebView

router = APIRouter(tags=["Memories"])


@router.get("/memories")
async def list_memories(
    caller: Asking,
    view: Viewing,
    type: Literal["fact", "skill", "instruction"] = "fact",
    state: Annotated[Literal["active", "past", "all"], Query(description="Past: replaced, expired, faded.")] = "active",
    kind: Kind | None = None,
    entity: Annotated[int | None, Query(description="Only facts that name this thing from the graph.")] = None,
    contains: Annotated[str, Query(description="Only those with this text, in any case.")] = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> schemas.Page[schemas.Memory]:
    """Your facts, skills or instructions, newest first."""
    wanted = [
        record
        for record in sorted(await _all(view, type), key=lambda record: (record.at, record.id), reverse=True)
        if state in ("all", "active" if record.state is State.ACTIVE else "past")
        and contains.casefold() in record.whole_text.casefold()
        and _is_about(record, kind, entity)
    ]
    shown = wanted[offset : offset + limit]
    presenter = await Presenter.of(caller, shown)
    return schemas.Page(items=[presenter.memory(record) for record in shown], total=len(wanted))


@router.get("/memories/{id}")
async def get_memory(caller: Asking, view: Viewing, id: Number) -> schemas.MemoryInFull:
    """One record of any type. A fact comes with your words behind it, and its other versions."""
    record = await visible(view, id)
    history = await view.facts.history(id) if isinstance(record, Fact) else []
    if isinstance(record, Fact) and record.state is not State.MERGED and not history:
        raise not_found(id)  # Its successor cannot be heard here, and alone it would pass for the truth.
    presenter = await Presenter.of(caller, [record, *history])
    return schemas.MemoryInFull(
        **dict(presenter.memory(record)),
        evidence=await _evidence(view, id),
        history=[presenter.memory(version) for version in history],
    )


@router.get("/conversations")
async def list_conversations(
    caller: Asking, view: Viewing, offset: Offset = 0, limit: Limit = 20
) -> schemas.Page[schemas.Conversation]:
    """Your conversations, newest first. Messages are pruned in time, and the summary stays."""
    found, total = await view.conversations(skip=offset, limit=limit)
    presenter = await Presenter.of(caller, (held.records[0] for held in found))
    return schemas.Page(items=[presenter.conversation(held) for held in found], total=total)


@router.get("/conversations/{id}")
async def get_conversation(caller: Asking, view: Viewing, id: Number) -> schemas.ConversationInFull:
    """Your messages and the answers to them. Other people's words in a room are theirs, and are left out."""
    held = await view.conversation(id)
    presenter = await Presenter.of(caller, held.records)
    return schemas.ConversationInFull(
        **dict(presenter.conversation(held)), turns=[presenter.memory(turn) for turn in held.turns]
    )


async def visible(view: WebView, id_: int) -> Record:
    if (record := (await view.get([id_])).get(RecordId(id_))) is None:
        raise not_found(id_)
    return record


async def _all(view: WebView, type_: str) -> Sequence[Record]:
    if type_ == "skill":
        return await view.skills.listed()
    return await (view.instructions.here() if type_ == "instruction" else view.facts.listed())


def _is_about(record: Record, kind: Kind | None, entity: int | None) -> bool:
    if not isinstance(record, Fact):
        return kind is None and entity is None
    return kind in (None, record.kind) and entity in (None, *(named.entity for named in record.mentions))


async def _evidence(view: WebView, id_: int) -> list[schemas.Evidence]:
    pieces = await view.facts.evidence(id_)
    turns = await view.get([piece.turn for piece in pieces if piece.turn])
    held_in: dict[int | None, int] = {turn.id: turn.conversation for turn in turns.values() if isinstance(turn, Turn)}
    return [
        schemas.Evidence(quote=p.quote, type=p.type, at=p.at, link=p.link, conversation=held_in.get(p.turn))
        for p in pieces
    ]
