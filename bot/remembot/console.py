"""Keep running when the reader of standard output stops early, as `head` does."""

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
    """Drop output that nobody reads, so that printing cannot stop a restore or an import halfway."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True))


def reader_has_left() -> bool:
    """Whether a write to standard output has failed because the pipe was closed."""
    pipe = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return isinstance(pipe, _Pipe) and pipe.closed_by_reader
