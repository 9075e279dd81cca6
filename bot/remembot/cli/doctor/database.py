"""Check the database without creating, migrating or writing to it."""

import asyncio
import os
import shutil
from datetime import timedelta
from pathlib import Path

from remembot.app.store import store_of
from remembot.channels.findings import Finding, failed, fine, note
from remembot.cli.database_key import is_from_first_release
from remembot.settings.schema import Settings
from remembot_memory.admin import (
    REVISIONS,
    BackupFolder,
    SqliteFile,
    Store,
    dumps,
    file_at,
    file_kind,
    inspect_file,
    inspect_server,
    refuse_if_lost,
)
from remembot_memory.records.errors import StorageError
from remembot_memory.records.protocols import system_clock

LEAST_FREE_MB = 100
STALE_BACKUP = timedelta(days=2)
NOT_ENCRYPTED = "It is not encrypted. To change that, stop the bot and run `remembot encrypt`."


async def check_database(settings: Settings) -> list[Finding]:
    store = store_of(settings)
    try:
        await asyncio.to_thread(refuse_if_lost, store)
        if file := file_at(settings.database, settings.key):
            return await asyncio.to_thread(_check_file, file, settings)
        return await _check_server(store, settings)
    except StorageError as error:
        return [failed(str(error))]


async def _check_server(store: Store, settings: Settings) -> list[Finding]:
    server = await inspect_server(settings.database)
    if server.read_only:
        return [failed(f"{store.name} takes no writes. Point REMEMBOT_DATABASE_URL at the primary server.")]
    if server.revision != REVISIONS[-1] and not server.may_create:
        return [failed(f"This role cannot create tables in {store.name}. Make it the database's owner.")]
    answers = fine(f"{store.name} answers. {_schema(server.revision)}".strip())
    try:
        if settings.backup_days:
            await asyncio.to_thread(dumps.check_version, server.version)
    except StorageError as error:
        return [
            answers,
            failed(f"It cannot be backed up. {error} If you do that yourself, set REMEMBOT_BACKUP_DAYS=0."),
        ]
    return [answers, _backups(store.file, settings.backup_days)] if server.revision else [answers]


def _check_file(file: SqliteFile, settings: Settings) -> list[Finding]:
    folder = next(parent for parent in file.path.parents if os.path.isdir(parent))  # noqa: PTH112 - it never raises.
    look = file_kind(file.path)
    for path in (folder, file.path)[: 1 if look == "empty" else 2]:
        if not os.access(path, os.W_OK):
            return [failed(f"{path} cannot be written to. Run as its owner, or choose a folder with REMEMBOT_HOME.")]
    if look == "empty":
        if file.key or settings.encrypt:
            return [fine(f"{file.path} will be made at the first start, encrypted."), *_check_free_space(folder, 0)]
        return [note(f"{file.path} will be made at the first start, unencrypted, since REMEMBOT_ENCRYPT is false.")]
    if encrypted_next := look == "plain" and settings.encrypt and is_from_first_release(file):
        file = file.as_found()
    revision, is_sound = inspect_file(file)
    if not is_sound:
        return [failed(f"{file.path} is damaged. Stop the bot, and run `remembot restore`, which lists the backups.")]
    size = file.path.stat().st_size
    plain = "It is not encrypted yet. The next start encrypts it." if encrypted_next else NOT_ENCRYPTED
    return [
        fine(f"{file.path} is sound, at {size / 2**20:,.1f} MB. {_schema(revision)}".strip()),
        fine("It is encrypted, and the key opens it.") if file.key else note(plain),
        _backups(file, settings.backup_days),
        *_check_free_space(folder, size),
    ]


def _schema(revision: str | None) -> str:
    if revision is None:
        return "Its tables will be made at the first start."
    return "" if revision == REVISIONS[-1] else "The next start upgrades its tables."


def _backups(file: SqliteFile, days: int) -> Finding:
    if not days:
        return note("No daily backup is made. Unset REMEMBOT_BACKUP_DAYS to have them.")
    newest = next(iter(BackupFolder(file).backups()), None)
    news = f"Its newest backup is from {newest.at:%Y-%m-%d %H:%M} UTC." if newest else "It has no backup yet."
    if newest and system_clock() - newest.at < STALE_BACKUP:
        return fine(news)
    return note(f"{news} A running bot makes one a day, and `remembot backup` makes one now.")


def _check_free_space(folder: Path, size: int) -> list[Finding]:
    """Check the free disk space. Erasing rewrites the file through its WAL, which takes twice its size."""
    free, needed = shutil.disk_usage(folder).free // 2**20, max(LEAST_FREE_MB, 2 * size // 2**20)
    if free >= needed:
        return []
    news = f"Its disk has {free:,} MB free, and erasing and backups need {needed:,}. Free some space."
    return [note(news) if free else failed(news)]
