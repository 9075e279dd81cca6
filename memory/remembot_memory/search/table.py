"""The records of a search index, one to a row, stored as NumPy columns."""

import math
import mmap
import sys
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import DTypeLike, NDArray

from remembot_memory.records.queries import RecordGroup
from remembot_memory.records.types import EntityId, Fact, Kind, Record, RecordId, Reminder, Role, Turn
from remembot_memory.search.features import Traits, features_of, is_current, terms_in, traits_in
from remembot_memory.search.postings import Mask, Positions, Postings, Texts
from remembot_memory.search.vectors import inverse_lengths, searched_text, unpack

Key = TypeVar("Key")
SPARE = 0.1
"""The share of rows that is added beyond need, so that growing is rare."""
MAPPED_FROM_BYTES = 2**17
SIGNATURE_WORDS = 4
Speaker = tuple[Role, str]
"""Who said a turn: the role, and the display name."""
EMPTY = 0
"""The group number of a row that holds nothing."""
KIND_NUMBERS = {kind: number for number, kind in enumerate(Kind, 1)}
BYTES_PER_LABEL = 350
BYTES_PER_RECORD = 350
BYTES_PER_TURN = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_GROUP_OF = attrgetter("__class__", *RecordGroup._fields[1:])


class Entry(NamedTuple):
    """A record as an index takes it, with its packed vector and its stored features if it has them."""

    id: RecordId
    group: RecordGroup
    at: datetime
    content: Record | str
    """For a turn it is only the text, because making a `Turn` of every row would slow the first search."""
    vector: bytes | None = None
    features: str | None = None
    conversation: int = 0
    speaker: Speaker | None = None

    @classmethod
    def of(cls, record: Record, vector: bytes | None = None) -> "Entry":
        shared = record.id, RecordGroup(*_GROUP_OF(record)), record.at
        if isinstance(record, Turn):
            return cls(*shared, record.text, vector, None, record.conversation, (record.role, record.speaker))
        return cls(*shared, record, vector)

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else searched_text(self.content)


class Columns:
    """Named arrays of one length, which grow together."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self.length = 0
        self._capacity = 0
        self._arrays: dict[str, NDArray[Any]] = {name: np.zeros(0, dtype) for name, dtype in types.items()}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self.length]

    def cell(self, name: str, row: int) -> Any:
        return self._arrays[name].item(row)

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
        if (number := self.numbers.get(key)) is None:
            self._keys.append(key)
            number = self.numbers[key] = len(self._keys)
        return number


def _zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array of zeros. A large one is memory-mapped, because the allocator would not return it to the system."""
    if (size := math.prod(shape) * dtype.itemsize) < MAPPED_FROM_BYTES:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


def _signatures(texts: Texts) -> NDArray[np.uint64]:
    """Each text's terms as a bitmap with a hashed bit for each, so that whole columns can be compared at once."""
    bit_of = np.array([crc32(term.encode()) for term in texts.terms], dtype=np.intp) % (64 * SIGNATURE_WORDS)
    bits = np.zeros((len(texts.lengths), 64 * SIGNATURE_WORDS), dtype=bool)
    bits[np.arange(len(bits)).repeat(texts.lengths), bit_of[texts.uses]] = True
    return np.packbits(bits, axis=1).view(np.uint64)


_COLUMNS: dict[str, DTypeLike] = {
    "id": np.int64,
    "group": np.int32,
    "at": np.int64,
    "happened": np.int64,
    "conversation": np.int64,
    "speaker": np.int32,
    "kind": np.int8,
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
        self._columns = Columns(_COLUMNS)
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
        cell = self._columns.cell
        group, (role, speaker) = self.groups[cell("group", row)], self.speakers[cell("speaker", row)]
        return Turn(
            id=cell("id", row),
            owner=group.owner,
            text=held.decode(),
            at=_EPOCH + cell("at", row) * _MICROSECOND,
            state=group.state,
            audience=group.audience,
            project=group.project,
            conversation=cell("conversation", row),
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
        vectors = self._unpack_vectors([entry.vector for entry in entries])
        ids = [entry.id for entry in entries]
        found = self.rows_of(ids)
        known: dict[RecordId, int] = dict(zip(self["id"][found].tolist(), found.tolist(), strict=True))
        spare = iter(self._spare_rows(len(ids) - len(known)))
        rows = [known[id_] if id_ in known else next(spare) for id_ in ids]
        texts = {
            row: entry.features if is_current(entry.features) else features_of(entry.text)
            for row, entry in zip(rows, entries, strict=True)
            if entry.id not in known or searched_text(self.record(row)) != entry.text
        }
        self.postings.remove([row for row in known.values() if row in texts])
        self._index_texts(texts)
        self._clear_records(found.tolist())
        self._store_columns(places := np.array(rows), entries)
        self._store_contents(rows, entries)
        self["id"][places], self["vector"][places], self["scale"][places] = ids, vectors, inverse_lengths(vectors)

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

    def _index_texts(self, features: dict[int, str]) -> None:
        if not features:
            return
        rows, texts = np.array(list(features)), terms_in(list(features.values()))
        self.postings.add(rows, texts)
        self["length"][rows] = texts.lengths
        self["traits"][rows] = traits_in(list(features.values()))
        self["signature"][rows] = _signatures(texts)

    def _store_columns(self, rows: Positions, entries: Sequence[Entry]) -> None:
        runs = [(group, len(list(run))) for group, run in groupby(entry.group for entry in entries)]
        self["group"][rows] = np.repeat([self.groups.number(group) for group, _ in runs], [size for _, size in runs])
        self["at"][rows] = self["happened"][rows] = [(entry.at - _EPOCH) // _MICROSECOND for entry in entries]
        self["conversation"][rows] = [entry.conversation for entry in entries]
        self["speaker"][rows] = [self.speakers.number(entry.speaker) if entry.speaker else 0 for entry in entries]
        self["kind"][rows] = 0

    def _store_contents(self, rows: list[int], entries: Sequence[Entry]) -> None:
        mentions = []
        for row, entry in zip(rows, entries, strict=True):
            self._held[row] = held = entry.content.encode() if isinstance(entry.content, str) else entry.content
            self._held_bytes += _size(held)
            if isinstance(held, Fact):
                self["kind"][row] = KIND_NUMBERS[held.kind]
                self["happened"][row] = ((held.valid_from or held.at) - _EPOCH) // _MICROSECOND
                mentions += [(entity, row) for entity in entities_of(held)]
            elif isinstance(held, Reminder):
                self["kind"][row] = KIND_NUMBERS[Kind.PLAN]
        if mentions:
            self._mentions = np.concatenate([self._mentions, mentions])

    def _clear_records(self, rows: list[int]) -> None:
        if mentioned := [row for row in rows if isinstance(held := self._held[row], Fact) and held.mentions]:
            self._mentions = self._mentions[~_among(self._mentions[:, 1], mentioned)]
        for row in rows:
            self._held_bytes -= _size(self._held[row])
            self._held[row] = b""


def entities_of(record: Record) -> set[EntityId]:
    mentions = record.mentions if isinstance(record, Fact) else ()
    return {mention.entity for mention in mentions if mention.entity is not None}


def _among(numbers: NDArray[np.int64], wanted: Collection[int]) -> Mask:
    """The same as `np.isin`, which is ten times slower when only a few numbers are wanted."""
    ordered = np.array(sorted(wanted) or [-1], dtype=np.int64)
    found: Mask = ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers
    return found


def _size(held: Record | bytes) -> int:
    """The RAM that a row's record takes. A fact counts as 0, because the `PersonIndex` holds it anyway."""
    if isinstance(held, bytes):
        return BYTES_PER_TURN + len(held)
    return 0 if isinstance(held, Fact) else BYTES_PER_RECORD + sys.getsizeof(held.whole_text)
