"""Turn Discord's refusals into errors that name the fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import aiohttp
import discord

from remembot.channels import CannotDeliver
from remembot_memory.records.phrase import Phrase

NETWORK_ERRORS = (aiohttp.ClientError, OSError)


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MEMBER = 10007
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_USER = 10013
    FILE_TOO_BIG = 40005
    MISSING_ACCESS = 50001
    DMS_CLOSED = 50007
    MISSING_PERMISSIONS = 50013
    THREAD_ARCHIVED = 50083
    NO_MUTUAL_SERVER = 50278
    REPLY_NEEDS_HISTORY = 160002


_REASONS: dict[int, str] = {
    Code.UNKNOWN_CHANNEL: Phrase("That Discord channel no longer exists."),
    Code.FILE_TOO_BIG: Phrase("The file is too big for Discord."),
    Code.MISSING_ACCESS: Phrase("The bot cannot see that Discord channel. Give its role View Channel there."),
    Code.DMS_CLOSED: Phrase(
        "This person takes no direct messages from the bot. They can allow them in Privacy Settings."
    ),
    Code.MISSING_PERMISSIONS: (
        Phrase(
            "The bot may not post in that Discord channel. Give its role Send Messages, Send Messages in Threads and "
            "Attach Files there."
        )
    ),
    Code.NO_MUTUAL_SERVER: (
        Phrase(
            "Discord lets the bot write only to someone who shares a server with it. They can join one that it is in, "
            "and allow direct messages in that server's Privacy Settings."
        )
    ),
    Code.THREAD_ARCHIVED: Phrase("That Discord thread is archived. Reopen it and ask again."),
}


@contextmanager
def delivering() -> Iterator[None]:
    """Turns a failed request into CannotDeliver, without its cause: an interaction's URL holds a token."""
    try:
        yield
    except discord.HTTPException as error:
        unexpected = Phrase(
            "Discord refused the request (HTTP {status}, code {code}).", status=error.status, code=error.code
        )
        raise CannotDeliver(_REASONS.get(error.code, unexpected)) from None
    except NETWORK_ERRORS as error:
        raise CannotDeliver(Phrase("Discord cannot be reached ({error}).", error=type(error).__name__)) from None
    except RuntimeError as error:
        # aiohttp has no exception type for this.
        if str(error) != "Session is closed":
            raise
        raise CannotDeliver(Phrase("The connection to Discord has closed.")) from None
