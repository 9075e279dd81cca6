"""A pool of SQLAlchemy's async connections to PostgreSQL, whose transactions are run on asyncpg itself.

With SQLAlchemy's own pool and transactions, a reply takes about a third more CPU.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy import NullPool
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from remembot_memory.storage.prepared import DIRECT

CONNECTIONS = 10
BROKEN_CONSTRAINT = "23"


class ServerLink:
    """Runs statements on an asyncpg connection, and raises SQLAlchemy's errors for the server's."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    async def at_once(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            rows: list[Any] = await self.connection.fetch(sql, *parameters)
        except Exception as error:
            if not (state := getattr(error, "sqlstate", None)):
                raise
            raise (IntegrityError if state.startswith(BROKEN_CONSTRAINT) else DBAPIError)(sql, None, error) from error
        return rows


def link_of(db: AsyncConnection) -> ServerLink:
    link: ServerLink = db.info[DIRECT]
    return link


class Pool:
    def __init__(self, connect: Callable[[], Awaitable[Any]]) -> None:
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=connect,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
        )
        self._turns = asyncio.Semaphore(CONNECTIONS)
        self._idle: list[AsyncConnection] = []
        self._closed = False

    @asynccontextmanager
    async def connection(self, begin: str | None) -> AsyncIterator[AsyncConnection]:
        """Lend a connection, in the transaction that `begin` starts. That commits unless the block raises."""
        async with self._turns:
            db = await self._take()
            link, reusable = link_of(db), False
            try:
                if begin:
                    await link.at_once(begin)
                try:
                    yield db
                except Exception:
                    reusable = await _rolled_back(link)
                    raise
                if begin:
                    await link.at_once("COMMIT")
                reusable = True
            finally:
                if reusable and not (self._closed or db.invalidated):
                    self._idle.append(db)
                else:  # After a cancellation, nobody knows how far its statement got.
                    await asyncio.shield(_discard(db))

    async def close(self) -> None:
        self._closed = True
        while self._idle:
            await _discard(self._idle.pop())

    async def _take(self) -> AsyncConnection:
        while self._idle:
            # The driver knows if the server has hung up, so there is no need to ping it.
            if not link_of(db := self._idle.pop()).connection.is_closed():
                return db
            await asyncio.shield(_discard(db))
        db = await self._engine.connect()
        db.info[DIRECT] = ServerLink((await db.get_raw_connection()).driver_connection)
        return db


async def _rolled_back(link: ServerLink) -> bool:
    """Roll back, and say whether that worked. Its own error would hide the one that led here."""
    try:
        if link.connection.is_in_transaction():
            await link.at_once("ROLLBACK")
    except Exception:
        return False
    return True


async def _discard(db: AsyncConnection) -> None:
    await db.invalidate()
    await db.close()
