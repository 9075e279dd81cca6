"""A bot as a process of its own, between the stand-ins, and what Linux knows of that process."""

import asyncio
import os
import sqlite3
import sys
import tempfile
import time
import uuid
from asyncio.subprocess import DEVNULL
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import asyncpg
from sqlalchemy import ColumnElement, func, select

from benchmarks.load.crowd import Crowd, instant_answer
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.database import Database
from remembot_memory.storage.schema import jobs
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn

REMEMBOT = (sys.executable, "-m", "remembot")
MEMORYLESS = (sys.executable, "-m", "benchmarks.load.memoryless")
NO_LIMITS = {
    "REMEMBOT_ALLOW": "*",
    "REMEMBOT_PLATFORM_PACING": "false",
    "REMEMBOT_BURST_SECONDS": "0",
    "REMEMBOT_MESSAGES_PER_MINUTE": "0",
    "REMEMBOT_DAILY_TOKENS": "0",
    "REMEMBOT_PERSON_DAILY_TOKENS": "0",
    "REMEMBOT_BACKUP_DAYS": "0",
    "REMEMBOT_WEB_PORT": "0",
}
INHERITED = ("PATH", "HOME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "SSL_CERT_FILE", "PYTHONPATH")


@dataclass
class Stage:
    crowd: Crowd
    discord: DiscordStandIn | None
    model: ModelStandIn
    processes: list[int]
    """The bot, and then any that run beside it."""
    database: Database | None

    def cpu_seconds(self) -> float:
        stats = (Path(f"/proc/{id_}/stat").read_text().rpartition(")")[2].split() for id_ in self.processes)
        return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, which: str = "VmRSS") -> float:
        """Resident now, or with "VmHWM" at the peak."""
        lines = Path(f"/proc/{self.processes[0]}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        return int(status[which].split()[0]) / 1024

    async def caught_up(self, *which: ColumnElement[bool]) -> float:
        """Waits until no background job is due, and says how many seconds that took."""
        began = time.perf_counter()
        while await self.count(jobs.c.due_at <= datetime.now(UTC), *which):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        return time.perf_counter() - began

    async def count(self, *conditions: ColumnElement[bool]) -> int:
        """How many of the bot's rows meet the conditions."""
        async with self.database.single_query() as db:
            return await db.scalar(select(func.count()).where(*conditions))


@asynccontextmanager
async def staged(
    command: tuple[str, ...],
    people: int,
    store: Path | None = None,
    *,
    with_discord: bool = False,
    postgres: str | None = None,
    workers: int = 0,
    settings: Mapping[str, str] | None = None,
) -> AsyncIterator[Stage]:
    """The bot gets a copy of `store`, and no setting from this machine.

    With `postgres`, the copy is moved to that server. `workers` is how many `remembot jobs work` run beside the bot.
    """
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=store and store.parent)))
        crowd = await stack.enter_async_context(Crowd(people))
        model = await stack.enter_async_context(ModelStandIn())
        model.answer = lambda request: model.requests.clear() or instant_answer(request)
        discord = await stack.enter_async_context(DiscordStandIn()) if with_discord else None
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | NO_LIMITS | crowd.env | model.env
        env |= {"REMEMBOT_HOME": str(home), "PYTHONPATH": str(Path.cwd())} | (discord.env if discord else {})
        env["REMEMBOT_ENCRYPT"] = "false"  # The benchmark reads the file while the bot runs.
        env |= settings or {}

        async def start(*arguments: str) -> asyncio.subprocess.Process:
            process = await asyncio.create_subprocess_exec(*arguments, env=env, cwd=home, stdout=DEVNULL)
            stack.push_async_callback(process.wait)
            stack.callback(lambda: process.returncode is None and process.kill())
            return process

        location, database = home / "remembot.db", None
        if store:
            _copy(store, location)
            if postgres:
                location = await stack.enter_async_context(_own_schema(postgres))
                if await (await start(*REMEMBOT, "move", location)).wait():
                    raise SystemExit("The store could not be moved to PostgreSQL.")
            database = await stack.enter_async_context(open_database(location))
        processes = [await start(*command), *[await start(*REMEMBOT, "jobs", "work") for _ in range(workers)]]
        for platform in filter(None, (crowd, discord)):
            await platform.ready(timeout=120)
        yield Stage(crowd, discord, model, [process.pid for process in processes], database)


@asynccontextmanager
async def _own_schema(url: str) -> AsyncIterator[str]:
    schema, server = f"load_{uuid.uuid4().hex}", await asyncpg.connect(url)
    await server.execute(f"CREATE SCHEMA {schema}")
    try:
        yield f"{url}{'&' if '?' in url else '?'}search_path={schema}"
    finally:
        await server.execute(f"DROP SCHEMA {schema} CASCADE")
        await server.close()


def _copy(store: Path, to: Path) -> None:
    with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(to)) as copy:
        source.backup(copy)
