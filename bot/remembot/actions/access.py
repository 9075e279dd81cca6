"""The operator's control of which accounts, rooms and servers may talk to the bot."""

import re

from remembot.actions.action import Caller, Who, action
from remembot.state.access import EVERYONE, AccessLevel
from remembot_memory.records.errors import Refused

_ID = re.compile(r"[a-z][a-z0-9_]*:[\w/.-]+")


@action(Who.OPERATOR)
async def list_access(caller: Caller) -> dict[str, AccessLevel]:
    return await caller.services.access.listed()


@action(Who.OPERATOR, writes=True)
async def allow(caller: Caller, id_: str, *, as_operator: bool = False) -> AccessLevel:
    """Let an account, room or server in, and return the level that it now has. An operator stays an operator."""
    _check_id(id_)
    access = caller.services.access
    if not as_operator and id_ in await access.operators():
        return AccessLevel.OPERATOR
    if as_operator and not await access.has_memory(id_):
        raise Refused("An operator must be a person who has talked to me. /allow them first, and let them say hello.")
    level = AccessLevel.OPERATOR if as_operator else AccessLevel.ALLOWED
    await access.grant(id_, level)
    return level


@action(Who.OPERATOR, writes=True)
async def deny(caller: Caller, id_: str) -> None:
    """Shut an account, room or server out. Nothing is erased."""
    _check_id(id_)
    if id_ == caller.origin.account:
        raise Refused("That is you. Another operator, or terminal chat, can deny you.")
    await caller.services.access.grant(id_, AccessLevel.DENIED)


def _check_id(id_: str) -> None:
    if id_ != EVERYONE and not _ID.fullmatch(id_):
        raise Refused(
            "I need an id such as telegram:7 or discord:200, not a name. "
            "I tell people theirs when they first write to me."
        )
