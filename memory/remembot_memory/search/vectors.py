"""Which text of a record is embedded, how its vector is stored, and what ranking needs to know of an embedder.

One model puts unrelated text at a cosine of 0.05, another at 0.75, so no threshold is ever set on a raw cosine.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from remembot_memory.records.documents import Passage
from remembot_memory.records.protocols import Embedder, Vectors
from remembot_memory.records.types import Fact, Record, Role, Skill, Turn
from remembot_memory.text.terms import terms

_GREETING = re.compile(r"\b(Hey|Hi|Hello|Thanks|Bye),? [A-Z][a-z]+(?=[,.!?]|$)")
# Each question is answered by its statement, and has nothing to do with the others.
_PAIRS = (
    ("What car do I drive?", "I bought a used Toyota hatchback in the spring."),
    ("Which instrument am I learning?", "My cello lessons are going slowly but I enjoy them."),
    ("What did the dentist say?", "Two of my teeth need fillings, apparently."),
    ("Why did the deployment fail?", "The release broke because the server ran out of disk space."),
    ("What is growing in my garden?", "We planted tomatoes and basil along the fence."),
    ("How much is the rent?", "The landlord wants 900 a month for the flat."),
    ("Can you suggest a novel for me?", "I only read crime fiction, nothing romantic."),
    ("What does my brother do for a living?", "Tom works night shifts as a nurse."),
    ("Which sport do I play?", "Our volleyball team trains on Thursdays."),
    ("How do I take my coffee?", "A double espresso with no sugar is my usual order."),
    ("When is the exam?", "My chemistry final was moved to the ninth."),
    ("Where are we going on holiday?", "We booked two weeks on the coast of Portugal."),
)
# The first four statements again, in other scripts.
_TRANSLATIONS = (
    "我春天买了一辆二手丰田汽车。",
    "Уроки виолончели идут медленно, но мне нравится.",
    "يبدو أن اثنين من أسناني يحتاجان إلى حشو.",
    "ระบบล่มเพราะเซิร์ฟเวอร์พื้นที่ดิสก์เต็ม",
)
SMALLEST_GAP = 0.02
MOST_NOISE = 0.5
NUMBERS_PER_PRODUCT = 100_000
LARGEST_WHOLE = 511


def searched_text(record: Record) -> str:
    """The text by which a record is found. It includes a skill's name, and a preference's subject."""
    if isinstance(record, Passage):
        return record.whole_text
    if isinstance(record, Skill):
        return f"{record.name.replace('-', ' ').replace('_', ' ')}: {record.text}"
    if isinstance(record, Fact) and record.applies_to and not set(terms(record.applies_to)) <= set(terms(record.text)):
        return f"{record.text} ({record.applies_to})"
    return record.text


def passage(record: Record, previous: Turn | None) -> str:
    """The text to embed for a record. `previous` is the turn before it in its conversation.

    A turn's context is scored at search time from its neighbours' own vectors, so none of their words go in here.
    """
    if isinstance(record, Turn) and record.role is Role.TRANSCRIPT and record.speaker:
        return f"{record.speaker}: {_without_address(record.text, previous.speaker if previous else '')}"
    return searched_text(record)


def _without_address(text: str, listener: str) -> str:
    """Remove a name that only addresses someone, which would otherwise match every question about that person."""
    text = _GREETING.sub(r"\1", text)
    return re.sub(rf",? ?\b{re.escape(listener)}(?=[,.!?]|$)", "", text) if listener else text


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., np.newaxis]
    scaled: Vectors = vectors / np.maximum(lengths, 1e-12)
    return scaled


def pack(vector: Vectors) -> bytes:
    """Store a vector as one byte for each dimension. Only the direction matters, so the scale is not kept."""
    largest = max(float(np.abs(vector).max()), 1e-12)
    return np.asarray(np.rint(vector * (127 / largest)), dtype=np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> NDArray[np.int8]:
    """Packed vectors as rows of int8. An index keeps this form, which is a quarter of the size of floats."""
    return np.frombuffer(b"".join(packed), dtype=np.int8).reshape(len(packed), len(packed[0]))


def inverse_lengths(rows: NDArray[np.int8]) -> Vectors:
    """The factor that brings each row to unit length, or zero for a row of zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float32))
    inverses: Vectors = (lengths > 0) / np.maximum(lengths, 1)
    return inverses


def products(rows: NDArray[np.int8], vector: Vectors) -> Vectors:
    """Each row's dot product with `vector`.

    It takes a few rows at a time. With all at once, `@` would copy them as floats, and use threads that stall on a
    busy machine. `vector` is rounded to whole numbers, whose sums are exact, so equal rows get equal results.
    """
    unit_size = max(float(np.abs(vector).max()), 1e-12) / LARGEST_WHOLE
    whole = np.rint(vector / unit_size).astype(np.float32)
    found, step = np.empty(len(rows), dtype=np.float32), NUMBERS_PER_PRODUCT // len(vector)
    for start in range(0, len(rows), step):
        np.matmul(rows[start : start + step].astype(np.float32), whole, out=found[start : start + step])
    return found * np.float32(unit_size)


@dataclass(frozen=True, slots=True)
class Calibration:
    """The cosines that one embedder typically gives."""

    unrelated: float
    """The usual cosine of a question and a statement on another subject."""
    related: float
    """The usual cosine of a question and its answer."""
    spread: float
    """The standard deviation of unrelated cosines."""
    multilingual: bool
    """Whether the embedder understands scripts other than Latin."""

    @property
    def gap(self) -> float:
        return max(self.related - self.unrelated, SMALLEST_GAP)

    @property
    def noise(self) -> float:
        """How much closeness varies by chance."""
        return min(self.spread / self.gap, MOST_NOISE)

    def closeness(self, cosines: Vectors) -> Vectors:
        """Cosines on a scale that all embedders share: 0 is unrelated, and 1 is a typical answer."""
        return (cosines - self.unrelated) / self.gap


KNOWN_CALIBRATIONS = {"Xenova/all-MiniLM-L6-v2": Calibration(0.0406, 0.409, 0.0732, multilingual=False)}
"""What `calibrate` gives for the default embedder, which saves each new process 28 embeddings."""


async def calibrate(embedder: Embedder) -> Calibration:
    """Measure an embedder on a few fixed questions and answers. Raises EmbedderUnavailable."""
    asked, stated = zip(*_PAIRS, strict=True)
    vectors = await embedder.embed([*asked, *stated, *_TRANSLATIONS])
    questions, statements, translations = np.split(vectors, [len(_PAIRS), 2 * len(_PAIRS)])
    cosines = questions @ statements.T
    unrelated = cosines[~np.eye(len(_PAIRS), dtype=bool)]
    recognised = (translations @ statements.T).argmax(axis=1) == np.arange(len(_TRANSLATIONS))
    return Calibration(
        unrelated=float(unrelated.mean()),
        related=float(cosines.diagonal().mean()),
        spread=float(unrelated.std()),
        multilingual=bool(recognised.mean() > 0.5),
    )
