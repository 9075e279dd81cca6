"""Standard output and error for a reader that may stop early, as `head` does."""

import io
import os
import stat
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    closed_by_reader = False

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            self.closed_by_reader = True
            return memoryview(data).nbytes


def ignore_closed_pipes() -> None:
    """What nobody reads any more is dropped, so that a restore or an import is not stopped halfway by printing."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True))


def reader_has_left() -> bool:
    """Known once a write to standard output has failed."""
    pipe = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return isinstance(pipe, _Pipe) and pipe.closed_by_reader
