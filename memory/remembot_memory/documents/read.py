"""Turning a file's bytes into passages without secrets, within the limits."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from remembot_memory.documents.pdf import LARGEST_PDF_MB, Pdf, is_pdf, read_pdf
from remembot_memory.documents.split import split_markdown, split_pdf, split_text
from remembot_memory.records.documents import Part
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.decoding import decode
from remembot_memory.text.intake import storable
from remembot_memory.text.redaction import redact

LARGEST_DOCUMENT_BYTES = LARGEST_PDF_MB * 10**6
TOO_LARGE = Phrase("it is over {largest_pdf_mb} MB, so split it.", largest_pdf_mb=LARGEST_PDF_MB)
LONGEST_DOCUMENT = 2_000_000
"""In characters."""
MOST_LINES = 100_000
"""Parsing Markdown takes time and memory for each line, however short."""
LONGEST_NAME = 120
PDF_SECONDS = 120
_MARKDOWN = (".md", ".markdown", ".mdx")
_SUFFIXES = (*_MARKDOWN, ".txt", ".text", ".rst", ".pdf", "")
_OTHER_KIND = Phrase("I take Markdown, text and PDF files (.md, .txt, .rst, .pdf), so save it as one of those.")


@dataclass(frozen=True, slots=True)
class ReadDocument:
    name: str
    digest: str
    parts: list[Part]
    secrets: tuple[str, ...]
    """The kinds of secret that were removed."""
    blank_pages: int = 0


def is_document(name: str) -> bool:
    """Whether a file's name is that of a kind which can be a document."""
    return PurePath(name).suffix.lower() in _SUFFIXES


def document_name(name: str) -> str:
    """Return a file's name on one line, with no secret or invisible character. A long one keeps its end."""
    shown = "".join(each if each.isprintable() else " " for each in redact(storable(name)).text)
    return " ".join(shown.split())[-LONGEST_NAME:].lstrip() or "document"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


async def read_document(name: str, content: bytes) -> ReadDocument:
    """Raises Refused, with a reason that can follow a colon."""
    secrets: dict[str, None] = {}

    def clean(text: str) -> str:
        redacted = redact(storable(text))
        secrets.update(dict.fromkeys(redacted.kinds))
        return redacted.text

    suffix, blank_pages = PurePath(name).suffix.lower(), 0
    if is_pdf(content) or suffix == ".pdf":
        pdf = await read_pdf(content, longest=LONGEST_DOCUMENT, seconds=PDF_SECONDS)
        splitting, blank_pages = partial(_pdf_parts, pdf, clean), sum(not page.strip() for page in pdf.pages)
    elif is_document(name):
        splitting = partial(_text_parts, content, split_markdown if suffix in _MARKDOWN else split_text, clean)
    else:
        raise Refused(_OTHER_KIND)
    if not (parts := await asyncio.to_thread(splitting)):
        raise Refused(Phrase("it is empty."))
    digest = await asyncio.to_thread(digest_of, content)
    return ReadDocument(document_name(name), digest, list(dict.fromkeys(parts)), tuple(secrets), blank_pages)


def _pdf_parts(pdf: Pdf, clean: Callable[[str], str]) -> list[Part]:
    # As one text, because a secret can run over the end of a page. Pages that it joins count as one.
    pages = clean("\n\f".join(page.replace("\f", " ") for page in pdf.pages)).split("\f")
    pages += [""] * (len(pdf.pages) - len(pages))
    outline = [(level, clean(title), page) for level, title, page in pdf.outline]
    return split_pdf(replace(pdf, pages=pages, outline=outline))


def _text_parts(content: bytes, split: Callable[[str], list[Part]], clean: Callable[[str], str]) -> list[Part]:
    too_long = Refused(
        Phrase("it has over {longest_document:,} characters, so split it.", longest_document=LONGEST_DOCUMENT)
    )
    if len(content) > 4 * LONGEST_DOCUMENT + 4:
        raise too_long
    try:
        text = decode(content) if content else ""
    except Refused:
        raise Refused(Phrase("it is not text that I can read, so save it as UTF-8.")) from None
    if len(text) > LONGEST_DOCUMENT:
        raise too_long
    if text.count("\n") > MOST_LINES:
        raise Refused(Phrase("it has over {most_lines:,} lines, so split it.", most_lines=MOST_LINES))
    return split(clean(text))
