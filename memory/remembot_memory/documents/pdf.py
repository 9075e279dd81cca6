"""Reading a PDF in a process of its own, because a small file can take any amount of time and memory."""

import asyncio
import json
import sys
import unicodedata
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.intake import storable

LARGEST_PDF_MB = 20
MOST_PAGES = 1_000
MOST_MEMORY = 512 * 2**20
AT_ONCE = 2
LONGEST_STAMP = 60
_PROGRAM = Path(__file__).with_name("pdf_process.py")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), 0xA0)}
_PROBLEMS = {
    "locked": Phrase("it is locked with a password, so send a copy without one."),
    "broken": Phrase("it is damaged or not a PDF, so export it again."),
    "heavy": Phrase("it takes too much time or memory to read, so send its text or a part of it."),
    "pages": Phrase("it has over {most:,} pages, so send it in parts."),
    "long": Phrase("it has over {longest:,} characters, so send it in parts."),
    "scan": Phrase("it has no text, only pictures, as in a scan. Run it through text recognition (OCR) first."),
}
_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Pdf:
    pages: list[str]
    outline: list[tuple[int, str, int]]
    """Each heading's level, title and index in `pages`."""


def is_pdf(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")


async def read_pdf(content: bytes, *, longest: int, seconds: int) -> Pdf:
    """Raises Refused, with a reason that can follow a colon."""
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(AT_ONCE)):
        output = await _run(content, longest, seconds)
    return await asyncio.to_thread(_parse, output, longest)


async def _run(content: bytes, longest: int, seconds: int) -> bytes | None:
    limits = map(str, (MOST_PAGES, longest, MOST_MEMORY, seconds))
    # -P keeps the program's folder off the import path.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", _PROGRAM, *limits, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(seconds):
            output, _ = await process.communicate(content)
    except TimeoutError:
        return None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    return None if process.returncode else output


def _parse(output: bytes | None, longest: int) -> Pdf:
    result: dict[str, Any] = json.loads(output) if output else {"problem": "heavy"}
    if problem := result.get("problem"):
        raise Refused(Phrase(_PROBLEMS[problem], most=MOST_PAGES, longest=longest))
    pages = [_clean(page) for page in result["pages"]]
    if _is_a_scan(pages):
        raise Refused(_PROBLEMS["scan"])
    return Pdf(pages, [(level, _clean(title), page) for level, title, page in result["outline"]])


def _is_a_scan(pages: list[str]) -> bool:
    """A scan may have a page number, or the same stamp on each page, as its only text."""
    words = {"".join(filter(str.isalpha, page)) for page in pages}
    return not any(words) or (len(pages) > len(words) == 1 and len(min(words)) <= LONGEST_STAMP)


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", storable(text).translate(_LIGATURES))
