import shutil
import stat
from contextlib import closing

import pytest
from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from remembot_memory import Memory
from remembot_memory.backups.encrypt import encrypt
from remembot_memory.records.errors import StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.file_lock import exclusive_lock
from remembot_memory.storage.schema import grants
from remembot_memory.storage.sqlite_file import SqliteFile, file_kind
from tests.memory.backups.stores import KEY, OTHER_KEY, all_rows, snapshot, sql


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith(("-shm", "-lock"))}


async def test_an_encrypted_store_shows_no_words_and_opens_again_with_its_key(tmp_path):
    async with Memory.open(tmp_path / "data/m.db", key=KEY, embedder=None) as memory:
        await memory.view("telegram:7").remember("The lab uses zebrafish")
        assert not any(b"zebrafish" in data or b"SQLite" in data for data in contents(tmp_path / "data").values())
    async with Memory.open(tmp_path / "data/m.db", key=KEY.upper(), embedder=None) as memory:
        assert [hit.text for hit in await memory.view("telegram:7").recall("zebrafish")] == ["The lab uses zebrafish"]


@pytest.mark.parametrize(
    ("made_with", "opened_with", "message"),
    [(KEY, OTHER_KEY, "wrong key"), (KEY, None, "is encrypted. Set"), (None, KEY, "remembot encrypt")],
)
async def test_a_key_that_does_not_fit_says_so_and_changes_nothing(tmp_path, made_with, opened_with, message, capfd):
    async with open_database(tmp_path / "closed/m.db", made_with) as database:
        async with database.write() as db:
            await db.execute(insert(grants).values(id="telegram:7", standing="allowed"))
        shutil.copytree(tmp_path / "closed", tmp_path / "crashed")
    for folder in (tmp_path / "closed", tmp_path / "crashed"):
        before = contents(folder)
        with pytest.raises(StorageError, match=message):
            async with open_database(folder / "m.db", opened_with):
                pass
        assert contents(folder) == before
        async with open_database(folder / "m.db", made_with) as database, database.read() as db:
            assert await db.scalar(select(grants.c.id)) == "telegram:7"
    assert capfd.readouterr().err == ""


async def test_a_passphrase_is_refused_before_any_file_is_made(tmp_path):
    with pytest.raises(StorageError, match="64 hex digits"):
        async with open_database(tmp_path / "data/m.db", "correct horse"):
            pass
    assert not (tmp_path / "data").exists()


async def test_the_ciphers_errors_arrive_as_sqlites_do(tmp_path):
    async with open_database(tmp_path / "m.db", KEY) as database:
        await database.scrub()
        with pytest.raises(IntegrityError):
            async with database.write() as db:
                await db.execute(insert(grants), [{"id": "twice", "standing": "allowed"}] * 2)


async def test_nobody_opens_a_file_while_it_is_replaced_nor_replaces_an_open_one(sqlite_file):
    async with open_database(sqlite_file):
        with pytest.raises(StorageError, match="Remembot is running"), exclusive_lock(SqliteFile(sqlite_file)):
            pass
    with exclusive_lock(SqliteFile(sqlite_file)), pytest.raises(StorageError, match="being restored"):
        async with open_database(sqlite_file):
            pass


async def test_encrypting_in_place_keeps_every_row_and_leaves_no_words_in_the_folder(bot):
    ana = await bot.person("discord:ana")
    await ana.remember("The lab uses zebrafish")
    await ana.forget(f"{await ana.remember('I like figs')} erase:now")
    backup, folder, keyed = bot.back_up(), bot.file.path.parent, SqliteFile(bot.file.path, KEY)
    with pytest.raises(StorageError, match="Remembot is running"):
        encrypt(keyed)
    async with bot.stopped() as plain:
        with closing(plain.connect()) as shell, pytest.raises(StorageError, match="Another program has"):
            shell.execute("SELECT * FROM people")
            encrypt(keyed)
        shutil.copy(backup, f"{backup}.0f.unfinished")
        theirs = shutil.copy(backup, folder / "remembot.db.bak")
        before = all_rows(plain), sql(plain, "SELECT * FROM sqlite_sequence ORDER BY 1")

        done = encrypt(keyed)

        assert (done.database, done.backups, done.still_plain) == (True, 1, [theirs])
        assert [name for name, data in snapshot(folder).items() if b"zebrafish" in data] == [theirs.name]
        assert (all_rows(keyed), sql(keyed, "SELECT * FROM sqlite_sequence ORDER BY 1")) == before
        assert {stat.S_IMODE(path.stat().st_mode) for path in (keyed.path, backup)} == {0o600}
        assert not encrypt(keyed).database
        with pytest.raises(StorageError, match="wrong key"):
            encrypt(SqliteFile(keyed.path, OTHER_KEY))
        bot.file, bot.settings["database_key"] = keyed, KEY
    await ana.forget("zebrafish erase:now")
    assert (await bot.restore(theirs)).withheld.records == 1
    assert file_kind(keyed.path) == "encrypted"


async def test_encryption_that_is_cut_short_at_any_step_loses_nothing_and_can_be_run_again(bot, tmp_path, monkeypatch):
    await (await bot.person("discord:ana")).remember("The lab uses zebrafish")
    bot.back_up()
    before, crashes, put_in_place = all_rows(bot.file), [], copying.put_in_place
    # Copied while it runs, so that its newest rows are only in the WAL.
    folder = shutil.copytree(bot.file.path.parent, tmp_path / "killed")

    def with_a_crash_either_side(*paths):
        crashes.append(shutil.copytree(folder, tmp_path / f"crash-{len(crashes)}"))
        put_in_place(*paths)
        crashes.append(shutil.copytree(folder, tmp_path / f"crash-{len(crashes)}"))

    with monkeypatch.context() as patch:
        patch.setattr(copying, "put_in_place", with_a_crash_either_side)
        encrypt(SqliteFile(folder / "remembot.db", KEY))

    assert {file_kind(crash / "remembot.db") for crash in crashes} == {"plain", "encrypted"}
    for crash in crashes:
        encrypt(file := SqliteFile(crash / "remembot.db", KEY))
        assert all_rows(file) == before
        assert [b"zebrafish" in data for data in snapshot(crash).values()] == [False, False]
