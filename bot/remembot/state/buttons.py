"""Store what each button does. A button carries only a random token, so it cannot be forged."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, delete, insert, select, update

from remembot.channels import Button, Origin
from remembot_memory.records.protocols import Clock
from remembot_memory.records.types import PersonId
from remembot_memory.storage.database import Database
from remembot_memory.storage.schema import buttons

LIFE = timedelta(days=7)
LIFE_OF_A_QUESTION = timedelta(minutes=30)
_TOKEN = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True, slots=True)
class Choice:
    """A button's label, and the action that pressing it runs."""

    label: str
    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Ids and numbers only. A person's words stored here would outlive a `/forget`."""
    danger: bool = False
    reusable: bool = False


@dataclass(frozen=True, slots=True)
class Chosen:
    """A pressed button's choice."""

    choice: Choice
    origin: Origin
    """Where the command that made the button was given."""


@dataclass(frozen=True, slots=True)
class ConsentQuestion:
    """When and where a person was last asked for consent, while they have not answered."""

    at: datetime
    room: str | None
    is_last: bool = True
    """Whether the person has sent nothing since the question."""
    is_alone: bool = True
    """Whether the reply held no other question that a yes could answer."""
    after_a_yes: bool = False


_STORED = TypeAdapter(Chosen)
_STORED_QUESTION = TypeAdapter(ConsentQuestion)


class Buttons:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._just_asked: dict[PersonId, Choice] = {}

    async def offer(self, owner: PersonId, origin: Origin, choices: Sequence[Choice]) -> tuple[Button, ...]:
        """Make buttons that can each be pressed, independently of the others."""
        return await self._store(owner, origin, choices, question=None)

    async def ask(self, owner: PersonId, origin: Origin, choices: Sequence[Choice]) -> tuple[Button, ...]:
        """Make buttons of which only one can be pressed. `/confirm` presses the first button of the latest question."""
        asked = await self._store(owner, origin, choices, question=secrets.token_hex(16))
        self._just_asked[owner] = choices[0]
        return asked

    def take_just_asked(self, owner: PersonId) -> Choice | None:
        """Return the open question's first choice, only once: a later "yes" is about something else."""
        return self._just_asked.pop(owner, None)

    async def press(self, owner: PersonId, token: str) -> Chosen | None:
        return await self._take(owner, buttons.c.token == token) if _TOKEN.fullmatch(token) else None

    async def confirm(self, owner: PersonId) -> Chosen | None:
        return await self._take(owner, buttons.c.awaits_confirm)

    async def cancel(self, owner: PersonId) -> bool:
        """Close the latest question with all its buttons. False if there was none."""
        return await self.confirm(owner) is not None

    async def drop_question(self, owner: PersonId) -> None:
        """Stop `/confirm` from answering an older question, after a request that led to no new one."""
        self._just_asked.pop(owner, None)
        async with self._database.write() as db:
            await db.execute(update(buttons).where(buttons.c.owner == owner).values(awaits_confirm=False))

    async def consent_question(self, owner: PersonId) -> ConsentQuestion | None:
        """Return the person's open consent question, or None once its buttons have expired."""
        live = select(buttons.c.action).where(buttons.c.token == _consent(owner), buttons.c.expires_at > self._clock())
        async with self._database.single_query() as db:
            stored = await db.scalar(live)
        return _STORED_QUESTION.validate_python(stored) if stored else None

    async def keep_consent_question(self, owner: PersonId, question: ConsentQuestion) -> None:
        """Store the question as a button that cannot be pressed, so that it survives a restart as real buttons do."""
        token, action = _consent(owner), _STORED_QUESTION.dump_python(question, mode="json")
        latest = {"action": action, "expires_at": question.at + LIFE}
        row = self._database.insert(buttons).values(
            token=token, owner=owner, offer=token, awaits_confirm=False, **latest
        )
        async with self._database.write() as db:
            await db.execute(row.on_conflict_do_update(index_elements=[buttons.c.token], set_=latest))

    async def _store(
        self, owner: PersonId, origin: Origin, choices: Sequence[Choice], question: str | None
    ) -> tuple[Button, ...]:
        if not choices:
            return ()
        tokens = [secrets.token_hex(16) for _ in choices]
        stored = [
            {
                "token": token,
                "owner": owner,
                "offer": question or token,
                "action": _STORED.dump_python(Chosen(choice, origin), mode="json"),
                "awaits_confirm": bool(question) and choice is choices[0],
                "expires_at": self._clock() + (LIFE_OF_A_QUESTION if question else LIFE),
            }
            for token, choice in zip(tokens, choices, strict=True)
        ]
        if question:
            await self.drop_question(owner)
        async with self._database.write() as db:
            await db.execute(insert(buttons), stored)
        return tuple(Button(c.label, token, danger=c.danger) for token, c in zip(tokens, choices, strict=True))

    async def _take(self, owner: PersonId, which: ColumnElement[bool]) -> Chosen | None:
        self._just_asked.pop(owner, None)
        live = select(buttons).where(which, buttons.c.owner == owner, buttons.c.expires_at > self._clock())
        async with self._database.write() as db:
            if (row := (await db.execute(live.with_for_update())).first()) is None:
                return None
            chosen = _STORED.validate_python(row.action)
            if not chosen.choice.reusable:
                await db.execute(delete(buttons).where(buttons.c.offer == row.offer))
            return chosen


def _consent(owner: PersonId) -> str:
    return f"consent:{owner}"
