import os
from pathlib import Path

import pytest

from remembot.cli.output_paths import check_output
from remembot.settings.schema import Settings
from remembot_memory.records.errors import Refused
from remembot_memory.storage.copying import copy_checked
from remembot_memory.storage.sqlite_file import SqliteFile

KEY = "5e" * 32


@pytest.fixture
def settings(tmp_path, migrated_once):
    (tmp_path / "home/backups").mkdir(parents=True)
    for path, key in (("home/remembot.db", KEY), ("encrypted-copy", KEY), ("plain-copy", None)):
        copy_checked(SqliteFile(migrated_once), SqliteFile(tmp_path / path, key))
    for path in ("home/config.toml", "home/remembot.db-wal", "home/backups/mine", "export.json"):
        Path(path).write_text("words")
    Path("old-key.txt").write_text(f"{KEY}\r\n")
    Path("first.dump").write_bytes(b"PGDMP\x01")
    Path("link").symlink_to("home/remembot.db")
    Path("dangling").symlink_to("home/remembot.db-journal")
    Path("door").symlink_to("home")
    os.link("home/remembot.db-wal", "hard-link")
    return Settings(database_key_file=tmp_path / "elsewhere.key")


@pytest.mark.parametrize(
    ("path", "what"),
    [
        ("home/remembot.db", "the database"),
        ("link", "the database"),
        ("door/backups/../remembot.db", "the database"),
        ("hard-link", "part of the database"),
        ("home/remembot.db-shm", "a name that the database uses"),
        ("dangling", "a name that the database uses"),
        ("elsewhere.key", "the database's key"),
        ("old-key.txt", "a key"),
        ("door/config.toml", "a settings file"),
        ("home/.env", "a settings file"),
        ("home/backups/mine", "in the backups folder"),
        ("home/backups/remembot-2026-03-02-120000-daily.db", "a name that the backups use"),
        ("home/backups/remembot-0123abcd.journal", "a name that the backups use"),
        ("encrypted-copy", "a database or a backup"),
        ("plain-copy", "a database or a backup"),
        ("first.dump", "a database or a backup"),
    ],
)
def test_no_output_goes_over_the_database_its_key_its_settings_or_a_backup(settings, path, what):
    with pytest.raises(Refused, match=f"is {what}, so nothing was written"):
        check_output(Path(path), settings)


def test_a_new_file_or_an_earlier_export_may_be_written(settings):
    for path in ("export.json", "new.json", "home/ana.json", "home/remembot.db.json", "home/backups/before-trip.db"):
        check_output(Path(path), settings)
