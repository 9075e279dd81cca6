"""A database together with the place of its backups, for work that has a thread or the process to itself."""

from dataclasses import dataclass, field

from remembot_memory.safekeeping.folder import Folder
from remembot_memory.storage.file import SqliteFile


@dataclass(frozen=True, slots=True)
class Store:
    file: SqliteFile
    """The database. With a `url` there is no such file, but it still gives the backups their folder and their key."""
    url: str | None = field(default=None, repr=False)

    @property
    def folder(self) -> Folder:
        return Folder(self.file)
