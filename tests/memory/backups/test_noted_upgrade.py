import shutil
from pathlib import Path

from remembot_memory.storage.migrate import migrate_file
from remembot_memory.storage.sqlite_file import SqliteFile
from tests.memory.backups.stores import RELEASED, sql


def test_what_the_first_releases_notebook_noted_is_not_pruned(tmp_path):
    file = SqliteFile(Path(shutil.copy(RELEASED / "0001.db", tmp_path / "remembot.db")))
    statements = "SELECT turn FROM traces JOIN records ON id = turn WHERE text NOT LIKE '%?%'"
    [noted], *others = sql(file, statements)
    with file.connected() as db:
        db.execute("UPDATE traces SET detail = ? WHERE turn = ?", ('{"items": [], "model": null}', noted))
        db.commit()

    migrate_file(file)

    assert others
    assert sql(file, f"{statements} AND deliberate") == [(noted,)]
