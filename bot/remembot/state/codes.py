"""One-time codes, and the limit on guessing them."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, func, insert, select

from remembot_memory.errors import Refused
from remembot_memory.protocols import Clock
from remembot_memory.records import PersonId
from remembot_memory.storage import Database
from remembot_memory.storage.schema import guesses, link_codes

ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Without the letters that pass for digits.
LENGTH = 10
LINK_LIFE = timedelta(minutes=10)
MOST_GUESSES = 5
GUESSING_PERIOD = timedelta(hours=1)
CLOCK_SKEW = timedelta(minutes=1)
"""A guess that is dated further ahead was made before the clock was set back, and would count for too long."""


def new_code() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def digest(code: str) -> str:
    """Case, spaces and dashes do not count."""
    return hashlib.sha256("".join(filter(str.isalnum, code.upper())).encode()).hexdigest()


class Codes:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def issue_link(self, owner: PersonId, account: str) -> str:
        """Cancels the person's earlier code."""
        code = new_code()
        row = {"digest": digest(code), "owner": owner, "account": account, "expires_at": self._clock() + LINK_LIFE}
        async with self._database.write() as db:
            await db.execute(delete(link_codes).where(link_codes.c.owner == owner))
            await db.execute(insert(link_codes), row)
        return code

    async def redeem_link(self, code: str, guesser: str) -> tuple[PersonId, str]:
        """Use the code up, and return the person and account that it was issued to."""
        if not await self.may_guess(guesser):
            raise Refused("That is too many wrong codes. Try again in an hour.")
        valid = delete(link_codes).where(link_codes.c.digest == digest(code), link_codes.c.expires_at > self._clock())
        async with self._database.write() as db:
            row = (await db.execute(valid.returning(link_codes.c.owner, link_codes.c.account))).first()
        if row is None:
            await self.guessed_wrong(guesser)
            raise Refused("That code is wrong, used or too old. Send /link from your other account for a new one.")
        return row.owner, row.account

    async def may_guess(self, account: str) -> bool:
        now = self._clock()
        recent = [guesses.c.account == account, guesses.c.at > now - GUESSING_PERIOD, guesses.c.at < now + CLOCK_SKEW]
        async with self._database.glance() as db:
            return bool((await db.execute(select(func.count()).where(*recent))).scalar_one() < MOST_GUESSES)

    async def guessed_wrong(self, account: str) -> None:
        async with self._database.write() as db:
            await db.execute(insert(guesses), {"account": account, "at": self._clock()})
