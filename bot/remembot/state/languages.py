"""Which language a person or a room is spoken to in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sqlalchemy import select

from remembot.channels import Origin
from remembot.texts.language import choose_language, current_language, speaking
from remembot_memory.records.audience import Person
from remembot_memory.records.errors import StorageError
from remembot_memory.storage.database import Database
from remembot_memory.storage.schema import accounts, people
from remembot_memory.view import Rooms


def language_of(person: Person, origin: Origin) -> str:
    """The person's own choice, or else what their app says now, or else what it said last."""
    return choose_language(person.language, origin.language, person.app_language)


class Languages:
    """Sets the language for what is not a reply to the person's own event. If the database is down, it does without."""

    def __init__(self, database: Database, rooms: Rooms) -> None:
        self._database = database
        self._rooms = rooms

    @asynccontextmanager
    async def of_person(self, origin: Origin) -> AsyncIterator[None]:
        """Speak this account's language. Unlike a view, this does not enrol someone who is unknown."""
        person, query = Person(), select(people.c.language, people.c.app_language)
        query = query.join(accounts, accounts.c.owner == people.c.id).where(accounts.c.id == origin.account)
        with suppress(StorageError):
            async with self._database.single_query() as db:
                if row := (await db.execute(query)).first():
                    person = Person(language=row.language, app_language=row.app_language)
        with speaking(language_of(person, origin)):
            yield

    @asynccontextmanager
    async def of_room(self, origin: Origin) -> AsyncIterator[None]:
        """Speak the room's language. In private, or in a room that has none, the language stays as it is."""
        chosen = None
        if origin.room:
            with suppress(StorageError):
                chosen = (await self._rooms.settings(origin.room)).language
        with speaking(choose_language(chosen, current_language())):
            yield
