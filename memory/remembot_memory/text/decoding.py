"""Decoding a file's bytes, whichever editor or spreadsheet saved them."""

import codecs
import re
import unicodedata

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

NOT_TEXT = Phrase("It is not text that I can read. Save it as plain text, CSV or Markdown, in UTF-8.")
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,20}m")
_NOT_PLAIN = re.compile(r"\x00|\A%PDF-|\A\{\\rtf")
_NOT_FOR_FILES = ("idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape")


def encoding_of(content: bytes) -> str:
    import chardet

    # Among the DOS and Mac encodings too, chardet takes a short Windows file for one of those.
    found = chardet.detect(
        _COLOUR.sub(b"", content),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(content) + 1,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise Refused(NOT_TEXT)
    return found["encoding"]


def is_a_guess(encoding: str) -> bool:
    """Whether a detected encoding may be wrong. Bytes show ASCII and Unicode reliably, but not older encodings."""
    return not encoding.startswith(("ascii", "utf"))


def encoding_named(name: str) -> str:
    """The standard name of an encoding that a person named. Raises Refused for an unknown one."""
    try:
        if (known := codecs.lookup(name).name) not in _NOT_FOR_FILES and "a".encode(known):
            return known
    except (LookupError, ValueError):
        pass
    raise Refused(
        Phrase("I don't know that encoding. Name one such as utf-8, utf-16, cp1250, cp1252, mac-roman or shift-jis.")
    )


def decode(content: bytes, encoding: str | None = None) -> str:
    """Decode a file, normalise its line breaks and spaces, and remove terminal colour codes."""
    encoding = encoding or encoding_of(content)
    try:
        text = _COLOUR.sub(b"", content).decode(encoding).rstrip("\0\x1a")
    except UnicodeError:
        raise Refused(
            Phrase("Its encoding is not {encoding}. Name the right one, or save it as UTF-8.", encoding=encoding)
        ) from None
    if _NOT_PLAIN.search(text):
        raise Refused(NOT_TEXT)
    text = unicodedata.normalize("NFC", text)  # A Mac may write an accent apart from its letter.
    text = re.sub(r"\r+\n?", lambda found: "\n" if found[0][-1] == "\n" else "\n" * len(found[0]), text)
    return text.replace("\ufeff", "").replace("\xa0", " ")
