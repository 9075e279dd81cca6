"""The Screen protocol, and the screen for piped input and output."""

import asyncio
import codecs
import io
import re
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from typing import Protocol

from remembot.channels import Draft, MenuEntry, Origin, Reply
from remembot.console import reader_has_left

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(
    r"```.*?```|\\(?P<escaped>[\\*_`~|\[\]<>.])|`(?P<code>[^`\n]+)`"
    r"|(?<![\w*])\*\*(?P<bold>(?:\\.|[^*\n\\])+)\*\*|^_(?P<aside>[^\n_]+)_$",
    re.DOTALL | re.MULTILINE,
)
Earlier = Callable[[Origin], Awaitable[Sequence[str]]]
"""Returns the messages from before this run that memory still holds, oldest first."""


class Screen(Protocol):
    def lines(self, menu: Sequence[MenuEntry], origin: Origin) -> AsyncIterator[str]: ...

    def show(self, markdown: str, *, quiet: bool) -> None: ...

    def draft(self) -> AbstractContextManager[Draft]: ...


def without_control_characters(text: str) -> str:
    """Remove control characters, with which a model or a note could rewrite the screen."""
    return _CONTROL.sub("", text)


def plain(markdown: str) -> str:
    """Remove only the markup that the bot itself writes, so that no character of anyone's words is lost."""

    def bare(found: re.Match[str]) -> str:
        if found.lastgroup in ("bold", "aside"):
            return plain(found[found.lastgroup])
        return found[found.lastgroup or 0]

    return _MARKUP.sub(bare, markdown)


class Pipe:
    """A line is a message, and each reply is plain text."""

    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")

    async def lines(self, menu: Sequence[MenuEntry], origin: Origin) -> AsyncIterator[str]:
        loop = asyncio.get_running_loop()
        read: asyncio.Queue[str | None] = asyncio.Queue()
        wanted = threading.Semaphore()

        def pump() -> None:
            with suppress(RuntimeError):  # The chat has ended, and its loop is closed.
                for line in chain(_decoded_input(), [None]):
                    wanted.acquire()
                    loop.call_soon_threadsafe(read.put_nowait, line)

        # A daemon, because a read that never returns would otherwise keep the process from exiting.
        threading.Thread(target=pump, daemon=True).start()
        while not reader_has_left() and (line := await read.get()) is not None:
            wanted.release()
            yield line

    def show(self, markdown: str, *, quiet: bool) -> None:
        print(without_control_characters(plain(markdown)), flush=True)

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        yield _WholeAnswer(self)


class _WholeAnswer:
    """A draft that prints only the finished answer, since what is written to a pipe cannot be changed."""

    interval = 1.0

    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    async def show(self, text: str) -> None:
        pass

    async def finish(self, reply: Reply) -> None:
        self._pipe.show(reply.text, quiet=False)


def _decoded_input() -> Iterator[str]:
    """Read standard input as UTF-8, or as the UTF-16 that Windows tools write.

    This uses its own reader, because exiting would wait for the lock of `sys.stdin`.
    """
    source = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    utf16 = source.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return iter(io.TextIOWrapper(source, encoding="utf-16" if utf16 else "utf-8-sig", errors="replace"))
