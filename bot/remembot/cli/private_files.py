"""Writing a file that holds secrets: whole or not at all, and for its owner's eyes only."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from remembot_memory.admin import copying
from remembot_memory.records.errors import Refused


def write_private(path: Path, text: str, *, replace: bool) -> None:
    path = path.resolve()  # A link into a folder of dotfiles stays a link.
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(handle)
            if not replace:
                _take_name(Path(name), path)
            copying.put_in_place(Path(name), path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Check the permissions of its folder.") from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """What is there stays until the block has ended well and the new file is on disk."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _take_name(draft: Path, path: Path) -> None:
    """Of two processes that make a file at once, only one may succeed."""
    copying.hand_over(draft, path.parent)
    with suppress(OSError):  # Not every file system has links.
        path.hardlink_to(draft)
    if path.exists() and not path.samefile(draft):
        raise Refused(f"{path} is there already, and is left as it is.")
