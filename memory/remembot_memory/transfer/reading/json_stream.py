"""Streaming JSON of any size one item at a time, and reading Remembot's own export."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import groupby
from typing import IO, Any

import ijson

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.transfer.format import FORMAT, SECTIONS, VERSION, Header, Item
from remembot_memory.transfer.reading.checks import (
    DEEPEST_NESTING,
    FEW_VALUES,
    FEWEST_BYTES_PER_VALUE,
    LARGEST_ITEM,
    MB,
    MOST_VALUES_IN_AN_ITEM,
    within,
)

CHUNK_BYTES = 2**18
SNIFFED_BYTES = 4_096
_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")
_NO_VALUE = (*_CLOSING, "map_key")
# Chat apps cut text in the middle of an emoji, and the parser cannot take the half that is left.
_ESCAPE = re.compile(r"(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..")
_LONGEST_ESCAPE = 12
_OPEN_ESCAPES = re.compile(r"[\\u0-9a-fA-F]*")
Members = Callable[[], Iterator[tuple[str, Any, bool]]]
"""A function that reads a file's members from the start."""
_HEADER_KEYS = ("format", "version", *Header.model_fields)


class JsonStream:
    def __init__(self, source: IO[bytes], encoding: str | None = None) -> None:
        self._source = _Utf8(source, encoding)
        self._values = 0
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(self._source, buf_size=CHUNK_BYTES)

    def members(self) -> Iterator[tuple[str, Any, bool]]:
        """Yield (key, value, is_element) for the outer object. A list yields each of its elements separately.

        An outer list has the key "".
        """
        with self._errors_as_refusals():
            event, _ = next(self._events)
            if event == "start_array":
                yield from self._elements("")
            for event, key in self._events:
                if event == "map_key":
                    self._count(self._values + 1)
                    first = next(self._events)
                    yield from self._elements(key) if first[0] == "start_array" else [(key, self._value(*first), False)]

    def _elements(self, key: str) -> Iterator[tuple[str, Any, bool]]:
        while (first := next(self._events))[0] != "end_array":
            yield key, self._value(*first), True

    def _value(self, event: str, value: Any) -> Any:
        self._source.in_this_item = 0
        builder, depth, most = ijson.ObjectBuilder(), 0, self._values + MOST_VALUES_IN_AN_ITEM
        while True:
            if event not in _NO_VALUE:
                self._count(most)
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            depth += (event in _OPENING) - (event in _CLOSING)
            if depth == 0:
                return builder.value
            if depth > DEEPEST_NESTING:
                raise Refused(
                    Phrase(
                        "Its JSON is nested more than {deepest_nesting} levels deep, which no export is.",
                        deepest_nesting=DEEPEST_NESTING,
                    )
                )
            event, value = next(self._events)

    def _count(self, most: int) -> None:
        self._values += 1
        if self._values > min(most, FEW_VALUES + self._source.in_all // FEWEST_BYTES_PER_VALUE):
            raise Refused(Phrase("Its JSON has far more values than an export of its size. Import the export itself."))

    @contextmanager
    def _errors_as_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refused:
            raise
        except UnicodeError:
            raise Refused(Phrase("Its encoding is not UTF-8. Export it again, or name its encoding.")) from None
        except (ijson.JSONError, ArithmeticError, ValueError) as error:
            # The parser's further lines quote the file, secrets and all.
            said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            cause = said.partition("\n")[0].rpartition("error: ")[2].rstrip(".")
            if "EOF" in cause:
                raise Refused(Phrase("Its JSON stops in the middle, so it was cut short. Download it again.")) from None
            raise Refused(
                Phrase("It is not valid JSON ({cause}). Export it again, and import it unedited.", cause=cause)
            ) from None


class _Utf8:
    """Wraps a file so that it reads as valid UTF-8, and limits the size of each item."""

    def __init__(self, source: IO[bytes], encoding: str | None) -> None:
        self._source = source
        start = source.read(SNIFFED_BYTES)
        self._unread = start
        self._decoder = codecs.getincrementaldecoder(encoding or json.detect_encoding(start))()
        self._held = ""
        self.in_this_item = self.in_all = 0

    def read(self, size: int) -> bytes:
        ready = ""
        while size and not ready:
            chunk, self._unread = self._unread or self._source.read(size), b""
            self.in_this_item += len(chunk)
            self.in_all += len(chunk)
            if self.in_this_item > LARGEST_ITEM:
                raise Refused(
                    Phrase(
                        "One entry in it is larger than my limit of {largest_item} MB. Take that one out.",
                        largest_item=LARGEST_ITEM // MB,
                    )
                )
            text = self._held + self._decoder.decode(chunk, final=not chunk)
            unfinished = _OPEN_ESCAPES.match(text[::-1]) if chunk and "\\" in text[-_LONGEST_ESCAPE:] else None
            cut = len(text) - (unfinished.end() if unfinished else 0)
            ready, self._held = text[:cut], text[cut:]
            if not chunk:
                break
        return (_ESCAPE.sub(lambda found: found[1] or "?", ready) if "\\u" in ready else ready).encode()


def outline(members: Members) -> tuple[Header, list[str]] | None:
    """An export's header, and its sections that hold anything. None if the file is not a Remembot export."""
    found: dict[str, Any] = {}
    for key, value, listed in members():
        if key == "":
            return None
        if key in SECTIONS and not listed and value is not None and found.get("format") == FORMAT:
            raise Refused(Phrase("“{key}” should be a list. Export it again, and import it unedited.", key=key))
        if key in _HEADER_KEYS or (key in SECTIONS and listed):
            found[key] = value
        if key == "version" and found.get("format") == FORMAT:
            _check_version(value)
    if found.get("format") != FORMAT:
        return None
    _check_version(found.get("version"))
    with within(Phrase("Its header")):
        return Header.model_validate(found), [section for section in SECTIONS if section in found]


def items(members: Members, sections: list[str]) -> Iterator[Item]:
    """An export's items, in the format's order. That takes one pass, unless another program has sorted the keys."""
    pending = list(sections)
    for _ in sections:
        for section, group in groupby(members() if pending else (), key=lambda member: member[0]):
            if pending[:1] == [section]:
                for number, (_, value, _) in enumerate(group, 1):
                    with within(Phrase("Entry {number} of “{section}”", number=number, section=section)):
                        item = SECTIONS[section].model_validate(value)
                    yield item
                del pending[0]


def _check_version(version: object) -> None:
    if not isinstance(version, int) or version < 1:
        raise Refused(Phrase("It has no valid “version”. Export it again, and import it unedited."))
    if version > VERSION:
        raise Refused(
            Phrase(
                "It is in version {version} of the format, and I read up to {newest}. Update Remembot.",
                version=version,
                newest=VERSION,
            )
        )
