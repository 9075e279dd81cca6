"""Reading past conversations."""

from remembot.actions.action import Caller, Who, action
from remembot_memory.view import Conversation


@action(Who.ANYONE_KNOWN)
async def list_conversations(caller: Caller, *, skip: int, limit: int) -> tuple[list[Conversation], int]:
    """One page of the caller's conversations, newest first, and how many there are in all."""
    return await caller.web_view.conversations(skip=skip, limit=limit)


@action(Who.ANYONE_KNOWN)
async def get_conversation(caller: Caller, id_: int) -> Conversation:
    return await caller.web_view.conversation(id_)
