"""The records of a search index, one to a row, stored as NumPy columns."""

import math
import mmap
import re
import sys
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import DTypeLike, NDArray

from remembot_memory.records.queries import RecordGroup
from remembot_memory.records.types import EntityId, Fact, Kind, Record, RecordId, Role, Turn
from remembot_memory.search.postings import Mask, Positions, Postings
from remembot_memory.search.vectors import inverse_lengths, searched_text, unpack
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.terms import terms

Key = TypeVar("Key", bound=Hashable)
SPARE = 0.1
"""The share of rows that is added beyond need, so that growing is rare."""
MAPPED_FROM_BYTES = 2**17
LONGEST_READ = 2000
SIGNATURE_WORDS = 4
MOST_NAMES = 255
"""Each trait is kept in a byte."""
_TIME_WORDS = frozenset(
    """
    yesterday today tonight tomorrow ago recently lately just since last next weekend week weeks month months year years
    """.split()  # noqa: SIM905
).union(WEEKDAYS, MONTHS) - {"may"}  # "May" is more often the verb.
_NUMBER_WORDS = frozenset("two three four five six seven eight nine ten twice dozen hundred thousand".split())  # noqa: SIM905
_SELF_WORDS = frozenset("i im ive my me we our".split())  # noqa: SIM905
_WORD = re.compile(r"[a-z]+")
_DIGIT = re.compile(r"\d")
# A capital inside a sentence, unless it only addresses someone: "Thanks, Ben!"
_NAME = re.compile(r' (?<=[a-z] )(?<![Hh]ey )(?<![Hh]i )(?<!hanks )[A-Z][a-zA-Z]| ["“]\w')
_QUESTION_MARK = re.compile("[?？؟]")
_ANOTHER_SENTENCE = re.compile(r"[.!?\n](?:[^\S\n]+|\n[^\S\n]*)\w|[。！？]\w")
_UNMARKED_QUESTION = re.compile(
    r"(?:what|where|when|who|why|how|which)(?:'?s| is| are| do| did| was)\b|(?:do|did|are|have) (?:you|u)\b"
)
Speaker = tuple[Role, str]
"""Who said a turn: the role, and the display name."""
Entry = tuple[Record, bytes | None]
"""A record, and its packed vector if it has one."""
EMPTY = 0
"""The group number of a row that holds nothing."""
KIND_NUMBERS = {kind: number for number, kind in enumerate(Kind, 1)}
BYTES_PER_LABEL = 350
BYTES_PER_RECORD = 350
BYTES_PER_TURN = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_RECORD_COLUMNS: dict[str, DTypeLike] = {
    "id": np.int64,
    "group": np.int32,
    "at": np.int64,
    "happened": np.int64,
    "conversation": np.int64,
    "speaker": np.int32,
    "kind": np.int8,
}


class Columns:
    """Named arrays of one length, which grow together."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self.length = 0
        self._capacity = 0
        self._arrays: dict[str, NDArray[Any]] = {name: np.zeros(0, dtype) for name, dtype in types.items()}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self.length]

    @property
    def nbytes(self) -> int:
        """The RAM in use. The unused end of a memory-mapped array takes none until it is written to."""
        return sum(
            (self[name] if array.nbytes >= MAPPED_FROM_BYTES else array).nbytes for name, array in self._arrays.items()
        )

    def widen(self, name: str, width: int) -> None:
        """Replaces a column with one of `width` zeros to a row."""
        self._arrays[name] = _zeros((self._capacity, width), self._arrays[name].dtype)

    def extend(self, rows: int) -> None:
        if self.length + rows > self._capacity:
            self._capacity = math.ceil((self.length + rows) * (1 + SPARE))
            for name, array in self._arrays.items():
                self._arrays[name] = _zeros((self._capacity, *array.shape[1:]), array.dtype)
                self._arrays[name][: self.length] = array[: self.length]
        self.length += rows


class Labels(Generic[Key]):
    """Gives each distinct value a number, starting at 1, so that a column can hold the number instead."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self._keys: list[Key] = []

    def __getitem__(self, number: int) -> Key:
        return self._keys[number - 1]

    def __len__(self) -> int:
        return len(self._keys)

    def number(self, key: Key) -> int:
        if (number := self.numbers.setdefault(key, len(self._keys) + 1)) > len(self._keys):
            self._keys.append(key)
        return number


def _zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array of zeros. A large one is memory-mapped, because the allocator would not return it to the system."""
    if (size := math.prod(shape) * dtype.itemsize) < MAPPED_FROM_BYTES:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


class Traits(NamedTuple):
    """Features of a text that ranking uses."""

    asks: bool
    only_asks: bool
    tells_time: bool
    has_number: bool
    about_self: bool
    names: int


def traits_of(text: str) -> Traits:
    text = text[:LONGEST_READ]
    lower = text.lower()
    words = set(_WORD.findall(lower))
    asks = bool(_QUESTION_MARK.search(text) or _UNMARKED_QUESTION.match(lower))
    return Traits(
        asks=asks,
        only_asks=asks and not _ANOTHER_SENTENCE.search(text),
        tells_time=not words.isdisjoint(_TIME_WORDS),
        has_number=bool(_DIGIT.search(text)) or not words.isdisjoint(_NUMBER_WORDS),
        about_self=not words.isdisjoint(_SELF_WORDS),
        names=min(len(_NAME.findall(text)), MOST_NAMES),
    )


def signature(terms: Iterable[str]) -> bytes:
    """A set of terms as a bitmap with one hashed bit for each term, so that whole columns can be compared at once."""
    bits = 0
    for term in terms:
        bits |= 1 << crc32(term.encode()) % (64 * SIGNATURE_WORDS)
    return bits.to_bytes(8 * SIGNATURE_WORDS, "little")


_TEXT_COLUMNS: dict[str, DTypeLike] = {
    "length": np.float32,
    "traits": (np.uint8, len(Traits._fields)),
    "signature": (np.uint64, SIGNATURE_WORDS),
    "vector": np.int8,
    "scale": np.float32,  # Brings the vector to unit length. It is zero for a row that has none.
}


class Table:
    """The rows of an index. They are changed in batches, as NumPy sets a hundred about as fast as one."""

    def __init__(self) -> None:
        self.groups = Labels[RecordGroup]()
        self.speakers = Labels[Speaker]()
        self.postings = Postings()
        self._columns = Columns(_RECORD_COLUMNS | _TEXT_COLUMNS)
        self._columns.widen("vector", 0)
        self._held: list[Record | bytes] = []
        """Each row's record. For a turn it is only the text, as the columns have the rest."""
        self._held_bytes = 0
        self._mentions: NDArray[np.int64] = np.zeros((0, 2), dtype=np.int64)
        """Pairs of an entity and a row."""
        self._free: list[int] = []

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column]

    def __len__(self) -> int:
        return len(self._held)

    @property
    def nbytes(self) -> int:
        labels = BYTES_PER_LABEL * (len(self.groups) + len(self.speakers))
        return self._columns.nbytes + self.postings.nbytes + self._held_bytes + self._mentions.nbytes + labels

    def record(self, row: int) -> Record:
        if isinstance(held := self._held[row], Record):
            return held
        group, (role, speaker) = self.groups[self["group"].item(row)], self.speakers[self["speaker"].item(row)]
        return Turn(
            id=self["id"].item(row),
            owner=group.owner,
            text=held.decode(),
            at=_EPOCH + self["at"].item(row) * _MICROSECOND,
            state=group.state,
            audience=group.audience,
            project=group.project,
            conversation=self["conversation"].item(row),
            role=role,
            speaker=speaker,
        )

    def seconds(self, column: str, rows: Positions | slice) -> NDArray[np.float64]:
        """A column of moments, as timestamps."""
        return np.asarray(self[column][rows] / 1e6)

    def rows_of(self, ids: Collection[RecordId]) -> Positions:
        rows = np.flatnonzero(_among(self["id"], ids))
        return np.compress(self["group"][rows] != EMPTY, rows)

    def mentioning(self, entity: EntityId) -> NDArray[np.int64]:
        return np.compress(self._mentions[:, 0] == entity, self._mentions[:, 1])

    def put(self, entries: Sequence[Entry]) -> None:
        """Insert or replace records. The entries must have different ids."""
        vectors = self._unpack_vectors([vector for _, vector in entries])
        records = [record for record, _ in entries]
        found = self.rows_of([record.id for record in records])
        known: dict[RecordId, int] = dict(zip(self["id"][found].tolist(), found.tolist(), strict=True))
        spare = iter(self._spare_rows(len(records) - len(known)))
        rows = [known[record.id] if record.id in known else next(spare) for record in records]
        texts = {
            row: searched_text(record)
            for row, record in zip(rows, records, strict=True)
            if record.id not in known or searched_text(self.record(row)) != searched_text(record)
        }
        self.postings.remove([row for row in known.values() if row in texts])
        self._index_texts(texts)
        self._clear_records(found.tolist())
        self._store_records(rows, records)
        self["vector"][rows], self["scale"][rows] = vectors, inverse_lengths(vectors)

    def drop(self, ids: Collection[RecordId]) -> None:
        rows = self.rows_of(ids).tolist()
        self.postings.remove(rows)
        self._clear_records(rows)
        self["group"][rows] = EMPTY
        self["vector"][rows] = self["scale"][rows] = 0
        self._free += rows

    def _unpack_vectors(self, packed: Sequence[bytes | None]) -> NDArray[np.int8]:
        """Unpack vectors for the vector column. The first vector ever stored sets the column's width."""
        width = self["vector"].shape[1]
        for given in {len(vector) for vector in packed if vector} - {width}:
            if width:
                raise ValueError(f"This index holds vectors of {width} dimensions, not {given}.")
            self._columns.widen("vector", width := given)
        return unpack([vector or bytes(width) for vector in packed])

    def _spare_rows(self, count: int) -> list[int]:
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        added = range(len(self), len(self) + count - len(reused))
        self._columns.extend(len(added))
        self._held += [b""] * len(added)
        return [*reused, *added]

    def _index_texts(self, texts: dict[int, str]) -> None:
        if not texts:
            return
        rows, found = np.array(list(texts)), {row: terms(text) for row, text in texts.items()}
        self.postings.add(found)
        self["length"][rows] = [len(held) for held in found.values()]
        self["traits"][rows] = [traits_of(text) for text in texts.values()]
        signatures = np.frombuffer(b"".join(map(signature, found.values())), dtype=np.uint64)
        self["signature"][rows] = signatures.reshape(len(rows), SIGNATURE_WORDS)

    def _store_records(self, rows: list[int], records: Sequence[Record]) -> None:
        for row, record in zip(rows, records, strict=True):
            self._held[row] = record.text.encode() if isinstance(record, Turn) else record
            self._held_bytes += _size(self._held[row])
        places, cells = np.array(rows), np.array([self._cells(record) for record in records], dtype=np.int64)
        for column, values in zip(_RECORD_COLUMNS, cells.T, strict=True):
            self[column][places] = values
        if pairs := [(e, row) for row, record in zip(rows, records, strict=True) for e in entities_of(record)]:
            self._mentions = np.concatenate([self._mentions, pairs])

    def _clear_records(self, rows: list[int]) -> None:
        if mentioned := [row for row in rows if isinstance(held := self._held[row], Fact) and held.mentions]:
            self._mentions = self._mentions[~_among(self._mentions[:, 1], mentioned)]
        for row in rows:
            self._held_bytes -= _size(self._held[row])
            self._held[row] = b""

    def _cells(self, record: Record) -> tuple[int, ...]:
        """A record's values, in the order of `_RECORD_COLUMNS`."""
        group, at = self.groups.number(RecordGroup.of(record)), _microseconds(record.at)
        if isinstance(record, Turn):
            return record.id, group, at, at, record.conversation, self.speakers.number((record.role, record.speaker)), 0
        if isinstance(record, Fact):
            happened = _microseconds(record.valid_from) if record.valid_from else at
            return record.id, group, at, happened, 0, 0, KIND_NUMBERS[record.kind]
        return record.id, group, at, at, 0, 0, 0


def entities_of(record: Record) -> set[EntityId]:
    mentions = record.mentions if isinstance(record, Fact) else ()
    return {mention.entity for mention in mentions if mention.entity is not None}


def _among(numbers: NDArray[np.int64], wanted: Collection[int]) -> Mask:
    """The same as `np.isin`, which is ten times slower when only a few numbers are wanted."""
    ordered = np.array(sorted(wanted) or [-1], dtype=np.int64)
    found: Mask = ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers
    return found


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def _size(held: Record | bytes) -> int:
    """The RAM that a row's record takes. A fact counts as 0, because the `PersonIndex` holds it anyway."""
    if isinstance(held, bytes):
        return BYTES_PER_TURN + len(held)
    return 0 if isinstance(held, Fact) else BYTES_PER_RECORD + sys.getsizeof(held.whole_text)
