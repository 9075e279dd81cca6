"""Check that the embedder works, and that it knows the language of what is stored."""

import asyncio
from pathlib import Path

from remembot.app.embedder import create_embedder
from remembot.channels.findings import Finding, failed, fine, note
from remembot.models.embedder import ApiEmbedder
from remembot.models.errors import Failure
from remembot.settings.schema import ModelSettings, Settings
from remembot_memory.admin import PRESETS, cached, latest_texts, uses_onnxruntime
from remembot_memory.records.errors import EmbedderUnavailable, StorageError
from remembot_memory.text.words import is_english

IN_NUMPY = (
    "It runs in NumPy. Installing with the onnx extra, where that has a wheel, makes it about four times as fast."
)
FEWEST_FOREIGN_TEXTS = 5
FOREIGN_SHARE = 0.2
"""It is low, because `is_english` takes a text with no sign of another language for English."""


async def check_embedder(settings: Settings) -> list[Finding]:
    return [*await _try_embedding(settings), *await _check_language(settings)]


async def _try_embedding(settings: ModelSettings) -> list[Finding]:
    if (preset := PRESETS.get(settings.embedder)) and not await asyncio.to_thread(cached, preset):
        return [note(f"The next start downloads {preset.repository} ({preset.megabytes} MB) from Hugging Face.")]
    if (embedder := create_embedder(settings)) is None:
        return [note("Turned off, so recall is by keywords only. Unset REMEMBOT_EMBEDDER to recall by meaning too.")]
    try:
        vectors = await embedder.embed(["ready"])
    except EmbedderUnavailable as error:
        fix = error.__context__.kind.value if isinstance(error.__context__, Failure) else ""
        return [failed(f"{error} {fix}".strip())]
    finally:
        if isinstance(embedder, ApiEmbedder):
            await embedder.aclose()
    works = fine(f"{embedder.name} gives vectors of {vectors.shape[1]:,} numbers.")
    return [works, note(IN_NUMPY)] if preset and not uses_onnxruntime(Path(preset.weights)) else [works]


async def _check_language(settings: Settings) -> list[Finding]:
    if settings.embedder != "minilm":
        return []
    try:
        texts = await latest_texts(settings.database, settings.key)
    except StorageError:  # The database's own check says what is wrong.
        return []
    foreign = sum(not is_english(text) for text in texts)
    if foreign < max(FEWEST_FOREIGN_TEXTS, FOREIGN_SHARE * len(texts)):
        return []
    return [
        note(
            f"At least {foreign} of the latest {len(texts)} facts and messages are not in English, which is all that "
            "this embedder understands. Choose the multilingual one with `remembot init`, or set "
            f"REMEMBOT_EMBEDDER=multilingual ({PRESETS['multilingual'].megabytes} MB). "
            "Search keeps working while the memory is embedded again."
        )
    ]
