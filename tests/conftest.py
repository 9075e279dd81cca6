import asyncio
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import asyncpg
import pytest

from remembot.app.scheduler import tune_garbage_collector
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import metadata
from tests.chat import Chat
from tests.process import Served, run
from tests.standins.model import ModelStandIn

POSTGRES = os.environ.get("REMEMBOT_TEST_POSTGRES")
RAM_DISK = "/dev/shm"


def pytest_configure():
    # Every commit waits for the disk, which is a third of the suite's time unless that disk is RAM.
    if os.access(RAM_DISK, os.W_OK) and shutil.disk_usage(RAM_DISK).free > 2**30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", RAM_DISK)


def pytest_collection_finish():
    tune_garbage_collector()  # As the running bot does.


def pytest_runtest_setup(item):
    if item.get_closest_marker("downloads") and not os.environ.get("REMEMBOT_TEST_DOWNLOADS"):
        pytest.skip("set REMEMBOT_TEST_DOWNLOADS=1")


class FakeClock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(autouse=True)
def away_from_the_developers_own_bot(monkeypatch, tmp_path):
    for name in os.environ:
        ours = name.startswith(("REMEMBOT_", "OPENAI_", "OPENROUTER_", "DASHSCOPE_", "DISCORD_", "TELEGRAM_"))
        if ours and not name.startswith("REMEMBOT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REMEMBOT_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or each bot process compiles everything anew.
    monkeypatch.chdir(tmp_path)


def run_aside(work):
    with ThreadPoolExecutor() as thread:  # A test's own event loop may be running.
        return thread.submit(asyncio.run, work).result()


@pytest.fixture(scope="session")
def migrated_once(tmp_path_factory):
    async def create(path):
        async with open_database(path):
            return path

    return run_aside(create(tmp_path_factory.mktemp("empty") / "memory.db"))


@pytest.fixture
def sqlite_file(tmp_path, migrated_once):
    return shutil.copy(migrated_once, tmp_path / "memory.db")


@pytest.fixture
def postgres_url():
    """An empty schema on the server."""

    async def execute(sql):
        server = await asyncpg.connect(POSTGRES)
        await server.execute(sql)
        await server.close()

    if not POSTGRES:
        pytest.skip("set REMEMBOT_TEST_POSTGRES to a server's URL")
    schema = f"test_{uuid.uuid4().hex}"
    run_aside(execute(f"CREATE SCHEMA {schema}"))
    yield f"{POSTGRES}{'&' if '?' in POSTGRES else '?'}search_path={schema}"
    run_aside(execute(f"DROP SCHEMA {schema} CASCADE"))


def wants_postgres(request):
    about_the_file = request.node.get_closest_marker("sqlite") or "sqlite_file" in request.fixturenames
    return POSTGRES and not about_the_file


@pytest.fixture
def location(request):
    """An empty database: on PostgreSQL if there is a server, unless the test is about a SQLite file."""
    usual = "postgres" if wants_postgres(request) else "sqlite"
    return request.getfixturevalue("postgres_url" if getattr(request, "param", usual) == "postgres" else "sqlite_file")


@pytest.fixture(autouse=True)
def processes_use_postgres_too(request, monkeypatch, away_from_the_developers_own_bot):
    starts_processes = any(vars(request.module).get(starter.__name__) is starter for starter in (run, Served))
    if starts_processes and wants_postgres(request):
        monkeypatch.setenv("REMEMBOT_DATABASE_URL", request.getfixturevalue("postgres_url"))


@pytest.fixture
def on_disk(location):
    """Tells whether a word is anywhere in SQLite's files, or in any row on PostgreSQL."""

    async def everything():
        if isinstance(location, Path):
            return b"".join(file.read_bytes() for file in location.parent.glob(f"{location.name}*"))
        async with open_database(location) as database, database.read() as db:
            tables = [await db.execute(table.select()) for table in metadata.tables.values()]
            return repr([tuple(row) for rows in tables for row in rows]).encode()

    return lambda word: word.encode() in run_aside(everything())


@pytest.fixture
async def database(location):
    async with open_database(location) as database:
        yield database


@pytest.fixture
async def model():
    async with ModelStandIn() as model:
        yield model


@pytest.fixture
async def chat(location, clock, model):
    """The bot, with the real embedder and a stand-in model. `chat.restart(...)` changes its settings."""
    async with Chat(location, clock, model) as chat:
        yield chat


@pytest.fixture
async def notebook(location, clock):
    """The bot with no model."""
    async with Chat(location, clock) as chat:
        yield chat
