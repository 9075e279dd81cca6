from pathlib import Path

import pytest

from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.sqlite_file import SqliteFile
from tests.memory.backups.stores import Kept


@pytest.fixture
def key():
    return None


@pytest.fixture
async def bot(tmp_path, migrated_once, clock, key):
    """With no model and no embedder. Parametrize `key` to have its file encrypted."""
    (tmp_path / "data").mkdir()
    file = copy_checked(SqliteFile(migrated_once), SqliteFile(tmp_path / "data/remembot.db", key))
    async with Kept(file.path, clock, key=key) as bot:
        yield bot


@pytest.fixture
async def any_bot(location, clock, key):
    """On PostgreSQL if the tests have a server."""
    if isinstance(location, Path):
        (folder := location.with_name("data")).mkdir()
        location = copy_checked(SqliteFile(location), SqliteFile(folder / "remembot.db", key)).path
    async with Kept(location, clock, key=key) as bot:
        yield bot
