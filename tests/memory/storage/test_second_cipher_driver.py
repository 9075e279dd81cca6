"""Python 3.15 encrypts with another library than the earlier Pythons. A store must pass between them."""

import shutil

import pytest

from remembot_memory import Memory, StorageError
from remembot_memory.storage import apsw_driver
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.sqlite_file import SqliteFile

sqlcipher3 = pytest.importorskip("sqlcipher3")
KEY = "5e" * 32
BOTH_WAYS = pytest.mark.parametrize(("first", "second"), [(sqlcipher3, apsw_driver), (apsw_driver, sqlcipher3)])


@pytest.fixture
def use(monkeypatch):
    plain = SqliteFile.driver.fget
    return lambda driver: monkeypatch.setattr(SqliteFile, "driver", property(lambda f: driver if f.key else plain(f)))


async def facts_after_adding(path, text, key=KEY):
    async with Memory.open(path, key=key, embedder=None) as memory:
        await memory.view("telegram:7").remember(text)
        return {hit.text for hit in await memory.view("telegram:7").recall("bees hens")}


@BOTH_WAYS
async def test_a_store_and_its_copy_made_by_one_are_read_and_written_by_the_other(tmp_path, use, first, second):
    use(first)
    await facts_after_adding(tmp_path / "m.db", "I keep bees")
    copy_checked(SqliteFile(tmp_path / "m.db", KEY), SqliteFile(tmp_path / "copy.db", KEY))
    use(second)
    for path in (tmp_path / "m.db", tmp_path / "copy.db"):
        assert await facts_after_adding(path, "Hens are noisy") == {"I keep bees", "Hens are noisy"}
        assert b"bees" not in path.read_bytes()
        with pytest.raises(StorageError, match="wrong key"):
            await facts_after_adding(path, "Hens are noisy", key="07" * 32)


@BOTH_WAYS
async def test_a_plain_store_encrypted_by_one_is_read_by_the_other(tmp_path, sqlite_file, use, first, second):
    await facts_after_adding(sqlite_file, "I keep bees", key=None)
    assert b"bees" in sqlite_file.read_bytes()
    use(first)
    copy_checked(SqliteFile(sqlite_file), SqliteFile(tmp_path / "copy.db", KEY))
    assert b"bees" not in (tmp_path / "copy.db").read_bytes()
    use(second)
    assert await facts_after_adding(tmp_path / "copy.db", "Hens are noisy") == {"I keep bees", "Hens are noisy"}


async def test_every_attached_file_is_read_in_the_same_format(tmp_path, use):
    await facts_after_adding(tmp_path / "m.db", "I keep bees")
    copies = {name: shutil.copy(tmp_path / "m.db", tmp_path / name) for name in ("one", "two")}
    use(apsw_driver)
    with (file := SqliteFile(tmp_path / "m.db", KEY)).connected() as db:
        for name, path in copies.items():
            db.execute(f"ATTACH ? AS {name} KEY ?", [str(path), file.raw_key])
            assert db.execute(f"SELECT text FROM {name}.records").fetchall() == [("I keep bees",)]
