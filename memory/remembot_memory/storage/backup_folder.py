"""The `backups` folder beside a SQLite file. A backup's name says when and why it was made."""

import glob
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

from remembot_memory.records.errors import StorageError
from remembot_memory.storage import copying
from remembot_memory.storage.copying import UNFINISHED
from remembot_memory.storage.sqlite_file import SqliteFile, stat_if_present

STAMP = "%Y-%m-%d-%H%M%S"
COPY, DUMP, JOURNAL = ".db", ".dump", ".journal"
ABANDONED_AFTER = timedelta(hours=6)


class Occasion(StrEnum):
    """Why a backup was made."""

    DAILY = "daily"
    MANUAL = "manual"
    UPGRADE = "before-upgrade"
    RESTORE = "before-restore"
    MOVE = "before-move"


@dataclass(frozen=True, slots=True)
class Backup:
    at: datetime
    occasion: Occasion
    file: SqliteFile

    @property
    def is_dump(self) -> bool:
        return self.file.path.suffix == DUMP


class BackupFolder:
    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        self.path = file.path.parent / "backups"
        self.stem = file.path.stem
        made = rf"(\d{{4}}-\d\d-\d\d-\d{{6}})-({'|'.join(Occasion)})"
        self._name = re.compile(rf"{re.escape(self.stem)}-{made}\.(?:db|dump)")

    def create(self) -> None:
        if not self.path.is_dir():
            with copying.explaining(self.path):
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            copying.hand_over(self.path, self.path.parent)

    def place_for(self, at: datetime, occasion: Occasion, folder: Path | None = None, suffix: str = COPY) -> SqliteFile:
        """Return an unused name for a new backup, in the backups folder or in `folder`."""
        if folder is None:
            self.create()
        path = (folder or self.path) / f"{self.stem}-{at.astimezone(UTC):{STAMP}}-{occasion}{suffix}"
        if path.exists():
            return self.place_for(at + timedelta(seconds=1), occasion, folder, suffix)
        return SqliteFile(path, self._file.key)

    def backups(self) -> list[Backup]:
        """Return the backups, newest first. Files with other names are the operator's, and are left out."""
        found = [
            Backup(at, Occasion(named[2]), SqliteFile(path, self._file.key))
            for path in self.contents()
            if (named := self._name.fullmatch(path.name)) and (at := _moment(named[1]))
        ]
        return sorted(found, key=lambda backup: backup.at, reverse=True)

    def is_in_use(self) -> bool:
        """Whether the folder has a backup or a journal of this database."""
        return any(self.reserves(path.name) for path in self.path.glob(f"{glob.escape(self.stem)}-*"))

    def reserves(self, name: str) -> bool:
        """Whether a file of this name would be taken for one that Remembot made."""
        return bool(self._name.match(name)) or UNFINISHED in name or JOURNAL in name

    def contents(self) -> list[Path]:
        """Return every file in the folder except the journal, which holds no text."""
        try:
            found = self.path.iterdir() if self.path.is_dir() else ()
            return sorted(path for path in found if path.is_file() and JOURNAL not in path.name)
        except OSError as error:
            raise StorageError(f"Cannot read {self.path}: {error.strerror}. Check its permissions.") from error

    def sweep(self, idle: timedelta = timedelta(0)) -> None:
        """Delete unfinished copies that a crash left. The caller holds the backup lock or the exclusive lock."""
        for path in self.contents():
            # A file with another prefix may be from a bot that shares the folder.
            wait = idle if path.name.startswith(f"{self.stem}-") else ABANDONED_AFTER
            draft = UNFINISHED in path.name and stat_if_present(path)
            if draft and draft.st_mtime <= time.time() - wait.total_seconds() + 1:
                path.unlink(missing_ok=True)


def _moment(stamp: str) -> datetime | None:
    try:
        return datetime.strptime(stamp, STAMP).replace(tzinfo=UTC)
    except ValueError:
        return None
