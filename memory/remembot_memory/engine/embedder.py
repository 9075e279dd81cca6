"""The engine's embedder, which may be missing, slow or down."""

import asyncio
from collections.abc import Sequence

from cachetools import FIFOCache

from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.records.errors import EmbedderUnavailable
from remembot_memory.records.protocols import Embedder, Vectors
from remembot_memory.search.vectors import KNOWN_CALIBRATIONS, Calibration, calibrate, pack

VECTORS_REMEMBERED = 8_000


class OptionalEmbedder:
    def __init__(self, embedder: Embedder | None, timeout: float | None) -> None:
        self.inner = embedder
        self.calibration: Calibration | None = None
        """None until the embedder has answered once."""
        self._timeout = timeout
        self._waiting = 0
        self._recent: FIFOCache[int, bytes] = FIFOCache(VECTORS_REMEMBERED)
        """Packed vectors by the hash of their text. A message is embedded for a search, and stored a moment later."""

    @property
    def answers_at_once(self) -> bool:
        """Whether a text would take only milliseconds: the embedder is in this process, loaded and free."""
        return isinstance(self.inner, LocalEmbedder) and self.calibration is not None and not self._waiting

    async def of(self, texts: Sequence[str]) -> Vectors | None:
        """Return vectors for the texts, or None if the embedder is missing, down or too slow."""
        if self.inner is None:
            return None
        self._waiting += 1
        try:
            async with asyncio.timeout(self._timeout):
                vectors = await self.inner.embed(texts)
                if self.calibration is None:
                    calibration = KNOWN_CALIBRATIONS.get(self.inner.name) or await calibrate(self.inner)
                    self.calibration = self.calibration or calibration
        except (EmbedderUnavailable, TimeoutError):
            return None
        finally:
            self._waiting -= 1
        self._recent.update(zip(map(hash, texts), map(pack, vectors), strict=True))
        return vectors

    async def to_store(self, texts: Sequence[str]) -> list[bytes]:
        """Return packed vectors for the texts, with no time limit. Raises EmbedderUnavailable."""
        assert self.inner is not None
        packed = {text: vector for text in texts if (vector := self._recent.pop(hash(text), None))}
        if missing := list(dict.fromkeys(text for text in texts if text not in packed)):
            packed.update(zip(missing, map(pack, await self.inner.embed(missing)), strict=True))
        return [packed[text] for text in texts]
