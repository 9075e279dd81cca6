"""Find the database and its backups from the settings."""

from remembot.settings.schema import Settings
from remembot_memory.admin import SqliteFile, Store, file_at


def local_file(settings: Settings) -> SqliteFile:
    """Return the SQLite database. On PostgreSQL, return the default SQLite path: backups are kept beside it."""
    return file_at(settings.database, settings.key) or SqliteFile(settings.default_database.absolute(), settings.key)


def store_of(settings: Settings) -> Store:
    return Store(local_file(settings), None if file_at(settings.database) else settings.database)
