"""Write a file that holds secrets: atomically, and readable only by its owner."""

import os
from contextlib import suppress
from pathlib import Path

from remembot_memory.admin import copying
from remembot_memory.records.errors import Refused


def write_private(path: Path, text: str, *, replace: bool) -> None:
    path = path.resolve()  # A link into a folder of dotfiles stays a link.
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with copying.replacing(path) as draft:
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())  # Before the link below, which makes the file visible.
            if not replace:
                _take_name(draft, path)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Check the permissions of its folder.") from None


def _take_name(draft: Path, path: Path) -> None:
    """Link the draft to `path` unless a file is there, so that only one of two racing processes succeeds."""
    copying.hand_over(draft, path.parent)
    with suppress(OSError):  # Not every file system has links.
        path.hardlink_to(draft)
    if path.exists() and not path.samefile(draft):
        raise Refused(f"{path} is there already, and is left as it is.")
