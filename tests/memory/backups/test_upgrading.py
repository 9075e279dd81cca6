import shutil

import pytest

from remembot_memory.records.errors import StorageError
from remembot_memory.storage import migrate
from remembot_memory.storage.backup_folder import BackupFolder, Occasion
from remembot_memory.storage.connect import open_database
from tests.memory.backups.stores import KEY, all_rows, sql

NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{last}"


def upgrade():
    with op.batch_alter_table("people", recreate="always", table_kwargs={{"sqlite_autoincrement": True}}) as people:
        people.add_column(sa.Column("shoe_size", sa.Integer))
    {then}
"""


@pytest.fixture
def install_next_version(tmp_path, monkeypatch):
    def install(then=""):
        folder = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions/9000_next.py").write_text(NEXT.format(last=migrate.REVISIONS[-1], then=then))
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)
        monkeypatch.setattr(migrate, "REVISIONS", [*migrate.REVISIONS, "9000"])

    return install


async def opened(file):
    async with open_database(file.path, file.key):
        pass


@pytest.mark.parametrize("key", [KEY])
async def test_an_upgrade_backs_up_first_and_that_backup_is_the_way_back(bot, install_next_version):
    ana = await bot.person("discord:ana")
    await ana.remember("I like cellos")
    figs = await ana.remember("I like figs")
    before, old_version = all_rows(bot.file), (migrate.MIGRATIONS, migrate.REVISIONS)

    install_next_version()
    await bot.restart()

    [backup] = BackupFolder(bot.file).backups()
    assert backup.occasion is Occasion.UPGRADE
    assert all_rows(bot.file) == all_rows(backup.file) == before
    assert migrate.revision_of_file(backup.file) == old_version[1][-1]
    await bot.restore(backup.file.path)
    assert sql(bot.file, "SELECT shoe_size FROM people") == [(None,)]

    await ana.forget(f"{figs} erase:now")
    migrate.MIGRATIONS, migrate.REVISIONS = old_version
    with pytest.raises(StorageError, match="newer Remembot"):
        await opened(bot.file)
    assert (await bot.restore(backup.file.path)).missing_journal is None
    assert [row.text for row in all_rows(bot.file)["records"]] == ["I like cellos"]


@pytest.mark.parametrize(
    ("then", "why"), [("op.execute('DELETE FROM people')", "was not upgraded: rows of"), ("", "could not be backed up")]
)
async def test_an_upgrade_that_would_lose_rows_or_has_no_backup_does_not_happen(bot, install_next_version, then, why):
    await bot.person("discord:ana")
    before = all_rows(bot.file)
    install_next_version(then)
    if not then:
        BackupFolder(bot.file).path.touch()

    with pytest.raises(StorageError, match=why):
        await opened(bot.file)

    assert all_rows(bot.file) == before
    assert migrate.revision_of_file(bot.file) == migrate.REVISIONS[-2]
    assert BackupFolder(bot.file).backups() == []
