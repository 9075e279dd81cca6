"""PostgreSQL, for several processes or machines."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from sqlalchemy import ColumnElement, Table, func, select, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncConnection

from remembot_memory.records.errors import Interrupted, StorageError
from remembot_memory.storage.database import Database, Transaction
from remembot_memory.storage.errors import explained_by_postgres
from remembot_memory.storage.locks import SessionLocks
from remembot_memory.storage.postgres_driver import Pool, link_of

ENCRYPTING = ("require", "verify-ca", "verify-full")
# The driver takes any other option for a setting of the server's, such as search_path. The tools refuse those.
LIBPQ_OPTIONS = frozenset(
    {"host", "port", "dbname", "user", "passfile", "service", "options", "target_session_attrs", "krbsrvname", "gsslib"}
    | {"sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslnegotiation"}
    | {"ssl_min_protocol_version", "ssl_max_protocol_version"}
)
CONNECT_SECONDS = 10
STATEMENTS_KEPT = 300
# Each end notices within 25 seconds that the other's machine has gone, where the default is two hours.
QUIET_SECONDS, PROBE_SECONDS, PROBES = 10, 5, 3
SILENCE_MS = (QUIET_SECONDS + PROBE_SECONDS * PROBES) * 1000
_IN_USE = "hashtextextended(concat(current_schema(), ' in use'), 0)"


def with_tls(address: str) -> str:
    """Require TLS for a remote server, unless the URL sets `sslmode`. `address` is the URL after its scheme.

    The driver's own default falls back to plain text when TLS is refused.
    """
    base, _, query = address.partition("?")
    options = dict(parse_qsl(query))
    hosts = base.partition("/")[0].rpartition("@")[2] or options.get("host") or os.environ.get("PGHOST", "")
    if options.keys() & {"sslmode", "service"} or all(map(_is_local, hosts.split(","))):
        return address
    mode = stricter if (stricter := os.environ.get("PGSSLMODE")) in ENCRYPTING else ENCRYPTING[0]
    return f"{base}?{query}{'&' if query else ''}sslmode={mode}"


def for_libpq(url: str) -> tuple[str, str]:
    """Return the URL for PostgreSQL's client tools, without its password, and the password."""
    base, _, query = with_tls(url.partition("://")[2]).partition("?")
    server, slash, name = base.partition("/")
    login, at, hosts = server.rpartition("@")
    user, _, password = login.partition(":")
    options = dict(parse_qsl(query))
    known = {option: value for option, value in options.items() if option in LIBPQ_OPTIONS}
    if "database" in options:
        known["dbname"] = options["database"]
    rest = f"?{urlencode(known, quote_via=quote)}" if known else ""
    return f"postgresql://{user}{at}{hosts}{slash}{name}{rest}", unquote(password) or options.get("password", "")


def _is_local(host: str) -> bool:
    host = unquote(host)
    name = host[1:].partition("]")[0] if host.startswith("[") else host if "::" in host else host.partition(":")[0]
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() in ("", "localhost") or name.startswith("/")


class Postgres(Database):
    def __init__(self, address: str) -> None:
        """`address` is the URL after its scheme. asyncpg reads it, so libpq's options such as `sslmode` work."""
        self._address = with_tls(address)
        self._serving = False
        try:
            self._pool = Pool(self._connect)
        except ImportError as error:
            raise StorageError("PostgreSQL needs the extra `postgres`: run `uv sync --extra postgres`.") from error

    async def _connect(self) -> Any:
        import asyncpg

        try:
            connection = await asyncpg.connect(
                f"postgresql://{self._address}", timeout=CONNECT_SECONDS, statement_cache_size=STATEMENTS_KEPT
            )
            await _keep_alive(connection)
            admitted = not self._serving or await connection.fetchval(f"SELECT pg_try_advisory_lock_shared({_IN_USE})")
        except ValueError:
            # The error's text can quote a part of the password.
            raise StorageError("The database URL should read postgresql://USER:PASSWORD@HOST:PORT/NAME.") from None
        except Exception as error:
            raise explained_by_postgres(f"Cannot connect to {self.name}", error, connected=False) or error from None
        if not admitted:
            connection.terminate()
            raise Interrupted(f"{self.name} is being restored. Try again when that has finished.")
        return connection

    async def lock_exclusively(self, db: AsyncConnection) -> None:
        """Keep every Remembot from opening the database until this transaction ends. Raises if one has it open."""
        if not await db.scalar(text(f"SELECT pg_try_advisory_xact_lock({_IN_USE})")):
            raise StorageError(f"Remembot is running on {self.name}. Stop it on every machine, then try again.")

    @property
    def name(self) -> str:
        return f"postgresql://{self._address.rpartition('@')[2].partition('?')[0]}"

    async def prepare(self) -> None:
        self._serving = True
        async with self.single_query() as db:
            encoding = await db.scalar(select(func.current_setting("server_encoding")))
        if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII keeps whatever bytes it is given.
            raise StorageError(
                f"{self.name} is in {encoding}, which cannot hold every language. "
                "Create another with `createdb -E UTF8 -T template0`."
            )

    def write(self) -> Transaction:
        return self._transaction("BEGIN")

    def read(self) -> Transaction:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ")

    def single_query(self) -> Transaction:
        return self._transaction(None)

    @asynccontextmanager
    async def _transaction(self, begin: str | None) -> AsyncIterator[AsyncConnection]:
        driver = None
        try:
            async with self._pool.connection(begin) as db:
                driver = link_of(db).connection
                yield db
        except Exception as error:
            connected = driver is not None and not driver.is_closed()
            if failure := explained_by_postgres(f"The database {self.name} failed", error, connected=connected):
                raise failure from None
            raise

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    async def exclude_others(self, db: AsyncConnection) -> None:
        await db.execute(select(func.pg_advisory_xact_lock(_key("exclusion"))))

    async def order_writes(self, db: AsyncConnection, *, alone: bool) -> None:
        lock = func.pg_advisory_xact_lock if alone else func.pg_advisory_xact_lock_shared
        await db.execute(select(lock(_key("turns"))))

    def locks(self) -> SessionLocks:
        return SessionLocks(self._connect)

    async def size(self) -> int:
        async with self.single_query() as db:
            return int((await db.execute(select(func.pg_database_size(func.current_database())))).scalar_one())

    async def scrub(self) -> None:
        """Do nothing: the server's vacuum reuses dead rows in time, and Remembot cannot reach its WAL archives."""

    async def close(self) -> None:
        await self._pool.close()


def _key(name: str) -> ColumnElement[int]:
    """Return an advisory lock's key. It includes the schema, because two bots may share one database."""
    return func.hashtextextended(func.concat(func.current_schema(), f":{name}"), 0)


async def _keep_alive(connection: Any) -> None:
    await connection.execute(
        f"SET tcp_keepalives_idle = {QUIET_SECONDS}; SET tcp_keepalives_interval = {PROBE_SECONDS}; "
        f"SET tcp_keepalives_count = {PROBES}; SET tcp_user_timeout = {SILENCE_MS}",
        timeout=CONNECT_SECONDS,
    )
    # asyncpg has no options for this end.
    ours = getattr(connection, "_transport", None) and connection._transport.get_extra_info("socket")
    if ours and ours.family in (socket.AF_INET, socket.AF_INET6):
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        timings = {"KEEPIDLE": QUIET_SECONDS, "KEEPINTVL": PROBE_SECONDS, "KEEPCNT": PROBES, "USER_TIMEOUT": SILENCE_MS}
        for name, value in timings.items():
            if option := getattr(socket, f"TCP_{name}", None):
                ours.setsockopt(socket.IPPROTO_TCP, option, value)
