"""Access control, rate limits, and the one-time codes that link accounts."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import delete, func, insert, select, update

from remembot.channels import Origin, Room
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock
from remembot_memory.records.rules import DENIED, NO_RULE, rule_key, split_key
from remembot_memory.records.types import PersonId
from remembot_memory.storage.database import Database
from remembot_memory.storage.prepared import Prepared, among
from remembot_memory.storage.schema import accounts, grants, guesses, link_codes

ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # Without the letters that pass for digits.
LENGTH = 10
LINK_LIFE = timedelta(minutes=10)
MOST_GUESSES = 5
GUESSING_PERIOD = timedelta(hours=1)
CLOCK_SKEW = timedelta(minutes=1)
"""Guesses dated further ahead than this are ignored: the clock was set back, and they would count for too long."""
EVERYONE = "*"
_GRANTED = Prepared(select(grants.c.id, grants.c.standing).where(among(grants.c.id, "ids")))


def new_code() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def digest(code: str) -> str:
    """Hash a code, ignoring case, spaces and dashes."""
    return hashlib.sha256("".join(filter(str.isalnum, code.upper())).encode()).hexdigest()


class Codes:
    """Issues and redeems link codes, and limits wrong guesses."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def issue_link(self, owner: PersonId, account: str) -> str:
        """Make a link code, and cancel the person's earlier one."""
        code = new_code()
        row = {"digest": digest(code), "owner": owner, "account": account, "expires_at": self._clock() + LINK_LIFE}
        async with self._database.write() as db:
            await db.execute(delete(link_codes).where(link_codes.c.owner == owner))
            await db.execute(insert(link_codes), row)
        return code

    async def redeem_link(self, code: str, guesser: str) -> tuple[PersonId, str]:
        """Use the code up, and return the person and account that it was issued to."""
        if not await self.may_guess(guesser):
            raise Refused(Phrase("That is too many wrong codes. Try again in an hour."))
        valid = delete(link_codes).where(link_codes.c.digest == digest(code), link_codes.c.expires_at > self._clock())
        async with self._database.write() as db:
            row = (await db.execute(valid.returning(link_codes.c.owner, link_codes.c.account))).first()
        if row is None:
            await self.guessed_wrong(guesser)
            raise Refused(
                Phrase("That code is wrong, used or too old. Send /link from your other account for a new one.")
            )
        return row.owner, row.account

    async def may_guess(self, account: str) -> bool:
        now = self._clock()
        recent = [guesses.c.account == account, guesses.c.at > now - GUESSING_PERIOD, guesses.c.at < now + CLOCK_SKEW]
        async with self._database.single_query() as db:
            return bool((await db.execute(select(func.count()).where(*recent))).scalar_one() < MOST_GUESSES)

    async def guessed_wrong(self, account: str) -> None:
        async with self._database.write() as db:
            await db.execute(insert(guesses), {"account": account, "at": self._clock()})


class AccessLevel(StrEnum):
    OPERATOR = "operator"
    ALLOWED = "allowed"
    DENIED = DENIED
    STRANGER = NO_RULE
    TOLD = "told"
    """A stranger who has already been refused once, and told their account id."""

    @property
    def admitted(self) -> bool:
        return self in (AccessLevel.OPERATOR, AccessLevel.ALLOWED)


_RULES = (AccessLevel.OPERATOR, AccessLevel.ALLOWED, AccessLevel.DENIED)
_UNCAPPED = (grants.c.daily_tokens.is_(None), grants.c.monthly_tokens.is_(None))


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    level: AccessLevel
    place: str | None = None
    """The only server or room where the rule holds. Moderators make these rules, and no others."""
    name: str = ""
    kind: str = ""
    server: str | None = None
    """The server or group where it was made."""
    configured: bool = False
    """Whether it comes from REMEMBOT_ALLOW."""

    @property
    def key(self) -> str:
        return rule_key(self.id, self.place)


@dataclass(frozen=True, slots=True)
class Decision:
    level: AccessLevel
    rule: str | None = None
    """The key of the rule that decided."""
    closed: bool = False
    """Whether the room is closed. An operator keeps their level there, to be able to reopen it."""

    @property
    def may_chat(self) -> bool:
        return self.level.admitted and not self.closed


def places_of(origin: Origin) -> list[str]:
    """Return the ids of the room, its parent, category and server, narrowest first."""
    room = origin.room
    return [id_ for id_ in ((room.id, room.parent, origin.category, room.server) if room else ()) if id_]


def moderators_keys(account: str, room: Room | None) -> list[str]:
    """Return the keys under which moderators may have denied an account in a room."""
    return [rule_key(account, place) for place in room.places] if room else []


def ids_of(origin: Origin) -> list[str]:
    """Return the keys of all rules that apply to an origin: the person's, their roles', the places', and everyone's."""
    roles = origin.roles if origin.room else ()
    return [*moderators_keys(origin.account, origin.room), origin.account, *roles, *places_of(origin), EVERYONE]


def decide(origin: Origin, rules: Mapping[str, AccessLevel]) -> Decision:
    """Find the rule that decides. docs/reference/access.md gives the order."""
    is_operator = rules.get(origin.account) is AccessLevel.OPERATOR
    place = next((id_ for id_ in places_of(origin) if id_ in rules), None)
    if place and rules[place] is AccessLevel.DENIED:
        return Decision(AccessLevel.OPERATOR if is_operator else AccessLevel.DENIED, place, closed=True)
    if is_operator:
        return Decision(AccessLevel.OPERATOR, origin.account)
    denied_first = sorted(origin.roles, key=lambda role: rules.get(role) is not AccessLevel.DENIED)
    key = next((key for key in ids_of(replace(origin, roles=tuple(denied_first))) if key in rules), None)
    return Decision(rules[key], key) if key else Decision(AccessLevel.STRANGER)


class Access:
    """The rules, from the settings and the database, that say who may talk to the bot."""

    def __init__(
        self, database: Database, allowed: Sequence[str], suspend_or_resume: Callable[[str], Awaitable[None]]
    ) -> None:
        self._database = database
        self._configured = dict.fromkeys(allowed, AccessLevel.ALLOWED)
        self._suspend_or_resume = suspend_or_resume
        self.watchers: list[Callable[[], Awaitable[None]]] = []
        """Each is called after this process has changed a rule."""

    async def decision(self, origin: Origin) -> Decision:
        stored = dict(await self._database.look_up(_GRANTED, ids=ids_of(origin)))
        rules = {key: AccessLevel(level) for key, level in stored.items() if level in _RULES}
        decision = decide(origin, self._configured | rules)
        was_told = decision.rule is None and stored.get(origin.account) == AccessLevel.TOLD
        return Decision(AccessLevel.TOLD) if was_told else decision

    async def level_of(self, origin: Origin) -> AccessLevel:
        return (await self.decision(origin)).level

    async def has_memory(self, account: str) -> bool:
        async with self._database.single_query() as db:
            return await db.scalar(select(accounts.c.id).where(accounts.c.id == account)) is not None

    async def first_refusal(self, account: str) -> bool:
        """Record that a stranger was refused. Returns True only the first time for each account."""
        told = {"standing": AccessLevel.TOLD}
        telling = self._database.insert(grants).values(id=account, **told)
        telling = telling.on_conflict_do_update(
            index_elements=[grants.c.id], set_=told, where=grants.c.standing == NO_RULE
        )
        async with self._database.write() as db:
            return await db.scalar(telling.returning(grants.c.id)) is not None

    async def grant(self, id_: str, level: AccessLevel) -> None:
        await self.add(Rule(id_, level))

    async def add(self, rule: Rule) -> None:
        """Make or replace a rule. Its caps stay, and so does an earlier name if it has none."""
        labels = {"name": rule.name, "kind": rule.kind, "server": rule.server}
        values = {"standing": rule.level, "by_moderator": rule.place is not None}
        row = values | {column: label for column, label in labels.items() if label}
        adding = self._database.insert(grants).values(id=rule.key, **row)
        async with self._database.write() as db:
            await db.execute(adding.on_conflict_do_update(index_elements=[grants.c.id], set_=row))
        await self._changed(rule.id)

    async def remove(self, rule: Rule) -> None:
        """Remove a rule that was made in chat. Its caps stay."""
        async with self._database.write() as db:
            await db.execute(update(grants).where(grants.c.id == rule.key).values(standing=NO_RULE))
            await db.execute(delete(grants).where(grants.c.id == rule.key, *_UNCAPPED))
        await self._changed(rule.id)

    async def _changed(self, id_: str) -> None:
        for watcher in self.watchers:
            await watcher()
        await self._suspend_or_resume(id_)

    async def rules(self) -> dict[str, Rule]:
        """Return every rule by its key. One made in chat replaces one from the settings."""
        found = {id_: Rule(id_, level, configured=True) for id_, level in self._configured.items()}
        async with self._database.single_query() as db:
            for row in await db.execute(select(grants).where(grants.c.standing.in_(_RULES)).order_by(grants.c.id)):
                id_, place = split_key(row.id)
                found[row.id] = Rule(id_, AccessLevel(row.standing), place, row.name or "", row.kind or "", row.server)
        return found

    async def operators(self) -> list[str]:
        return [key for key, rule in (await self.rules()).items() if rule.level is AccessLevel.OPERATOR]

    async def follow(self, old: str, new: str) -> None:
        """Move a room's rules and caps to its new id, even a rule that came from the settings."""
        about_it = (grants.c.id == old) | grants.c.id.endswith(rule_key("", old), autoescape=True)
        async with self._database.write() as db:
            if old in self._configured:
                allowing = self._database.insert(grants).values(id=old, standing=AccessLevel.ALLOWED)
                no_rule = grants.c.standing == NO_RULE
                await db.execute(
                    allowing.on_conflict_do_update(
                        index_elements=[grants.c.id], set_={"standing": AccessLevel.ALLOWED}, where=no_rule
                    )
                )
            for row in (await db.execute(select(grants).where(about_it))).all():
                moved = {**row._mapping, "id": row.id.removesuffix(old) + new}
                await db.execute(self._database.insert(grants).values(moved).on_conflict_do_nothing())
            await db.execute(delete(grants).where(about_it))
            await db.execute(update(grants).where(grants.c.server == old).values(server=new))
