"""Carrying today's token spending along with an account, so that erasing or unlinking does not reset the daily cap."""

import hashlib
from collections.abc import Collection
from datetime import UTC, date

from sqlalchemy import delete, insert, select, update

from remembot_memory.engine.change import Change
from remembot_memory.records.types import PersonId
from remembot_memory.storage.schema import accounts, carried_spending, person_spending


async def carry_spending(change: Change, person: PersonId, leaving: Collection[str] | None = None) -> None:
    """Save the person's spending today against the accounts that are `leaving`, or all. Call it before they go."""
    today = _today(change)
    mine = [person_spending.c.owner == person, person_spending.c.day == today]
    tokens = await change.db.scalar(select(person_spending.c.tokens).where(*mine))
    if tokens and (hashes := _hashes(today, leaving or await _accounts(change, person))):
        await change.db.execute(delete(carried_spending).where(carried_spending.c.account.in_(hashes)))
        carried = [{"day": today, "account": account, "spender": person, "tokens": tokens} for account in hashes]
        await change.db.execute(insert(carried_spending), carried)


async def resume_spending(change: Change, newcomer: PersonId, account: str) -> None:
    """Charge a new person with the spending that their account carries from earlier today."""
    if tokens := sum((await _carried(change, [account])).values()):
        await change.db.execute(insert(person_spending), {"day": _today(change), "owner": newcomer, "tokens": tokens})


async def discount_shared_spending(change: Change, old: PersonId, new: PersonId) -> None:
    """Subtract what two people who unlinked today would count twice. Call it before linking adds their totals."""
    theirs, ours = [await _carried(change, await _accounts(change, person)) for person in (old, new)]
    in_both = [min(theirs[spender], ours[spender]) for spender in theirs.keys() & ours.keys()]
    if twice := max([theirs.get(new, 0), ours.get(old, 0), *in_both]):
        mine = [person_spending.c.owner == new, person_spending.c.day == _today(change)]
        await change.db.execute(update(person_spending).where(*mine).values(tokens=person_spending.c.tokens - twice))


async def _carried(change: Change, by: Collection[str]) -> dict[PersonId, int]:
    """Return the spending that these accounts carry, by the person who spent it."""
    today, row = _today(change), carried_spending.c
    found = select(row.spender, row.tokens).where(row.day == today, row.account.in_(_hashes(today, by)))
    return dict((await change.db.execute(found.order_by(row.tokens))).all())


async def _accounts(change: Change, person: PersonId) -> list[str]:
    return list(await change.db.scalars(select(accounts.c.id).where(accounts.c.owner == person)))


def _hashes(day: date, of: Collection[str]) -> list[str]:
    """Hash account ids for one day. An id can contain a name, which an erasure must not leave behind."""
    return [hashlib.sha256(f"{day} {account}".encode()).hexdigest() for account in of]


def _today(change: Change) -> date:
    return change.now.astimezone(UTC).date()
