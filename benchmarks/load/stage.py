"""A bot as a process of its own, between the stand-ins, and what Linux knows of that process."""

import asyncio
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.load.crowd import Crowd, instant_answer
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
    process: int
    database: Path

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, which: str = "VmRSS") -> float:
        """Resident now, or with "VmHWM" at the peak."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.process}/status").read_text().splitlines())
        return int(status[which].split()[0]) / 1024

    async def caught_up(self) -> float:
        """Waits until no background job is due, and says how many seconds that took."""
        began = time.perf_counter()
        while self._due():  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        return time.perf_counter() - began

    def _due(self) -> int:
        now = jobs.c.due_at.type.process_bind_param(datetime.now(UTC), None)
        with closing(sqlite3.connect(self.database)) as db:
            return db.execute("SELECT count(*) FROM jobs WHERE due_at <= ?", [now]).fetchone()[0]


@asynccontextmanager
async def staged(
    command: tuple[str, ...], people: int, store: Path | None = None, *, with_discord: bool = False
) -> AsyncIterator[Stage]:
    """The bot gets a copy of `store`, and no setting from this machine."""
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=store and store.parent)))
        if store:
            _copy(store, home / "remembot.db")
        crowd = await stack.enter_async_context(Crowd(people))
        model = await stack.enter_async_context(ModelStandIn())
        model.answer = lambda request: model.requests.clear() or instant_answer(request)
        discord = await stack.enter_async_context(DiscordStandIn()) if with_discord else None
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | NO_LIMITS | crowd.env | model.env
        env |= {"REMEMBOT_HOME": str(home), "PYTHONPATH": str(Path.cwd())} | (discord.env if discord else {})
        env["REMEMBOT_ENCRYPT"] = "false"  # The benchmark reads the file while the bot runs.
        process = await asyncio.create_subprocess_exec(*command, env=env, cwd=home, stdout=asyncio.subprocess.DEVNULL)
        stack.push_async_callback(process.wait)
        stack.callback(process.kill)
        for platform in filter(None, (crowd, discord)):
            await platform.ready(timeout=120)
        yield Stage(crowd, discord, process.pid, home / "remembot.db")


def _copy(store: Path, to: Path) -> None:
    with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(to)) as copy:
        source.backup(copy)
