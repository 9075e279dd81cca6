"""The learners' models: a real server whose answers are recorded, a replay of recorded answers, and one that agrees."""

import asyncio
import hashlib
import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any

from remembot.models.router import BackgroundModel, Router
from remembot.settings.schema import ModelSettings
from remembot.state.spending import Spending
from remembot_memory.learning.second_reading import KNOWN_CASES
from remembot_memory.records.errors import BadModelOutput, ModelUnavailable
from remembot_memory.records.protocols import LanguageModel, system_clock
from remembot_memory.records.types import PersonId
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import people

PERSON = PersonId(1)
CUT_OFF = "(cut off)"
TIMEOUT_SECONDS = 1_800


class Recorded:
    """Answers from a file of recorded answers, one JSON line each, keyed by a hash of the request.

    A new request goes to `model` and is recorded. With no model, it is added to `unanswered`.
    """

    def __init__(self, file: Path, model: LanguageModel | None, at_once: int) -> None:
        self._file, self._model, self._slots = file, model, asyncio.Semaphore(at_once)
        lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
        self._answers = {entry["id"]: entry["answer"] for entry in map(json.loads, lines)}
        self.unanswered: dict[str, dict[str, Any]] = {}

    def key_of(self, material: str) -> str:
        return material

    async def complete(self, instructions: str, material: str, **options: Any) -> str:
        request = {"instructions": instructions, "material": material, "schema": options["schema"]}
        id_ = hashlib.sha256(json.dumps(request | {"material": self.key_of(material)}).encode()).hexdigest()[:16]
        if id_ not in self._answers:
            if self._model is None:
                self.unanswered[id_] = {"id": id_} | request
                raise ModelUnavailable("That request has no recorded answer.")
            try:
                async with self._slots:
                    answer = await self._model.complete(instructions, material, **options | {"person": PERSON})
                self._answers[id_] = answer.strip()
            except BadModelOutput:
                self._answers[id_] = CUT_OFF
            with self._file.open("a", encoding="utf-8") as out:
                print(json.dumps({"id": id_, "answer": self._answers[id_]}, ensure_ascii=False), file=out)
        return self._answers[id_]


class AgreesToAll:
    """A second reading that gets the known cases right, so that it is trusted, and says yes to all else."""

    async def complete(self, instructions: str, material: str, **options: Any) -> str:
        notes = [line[2:] for line in material.splitlines() if line.startswith("- ")]
        answers = KNOWN_CASES if notes == list(KNOWN_CASES) else dict.fromkeys(notes, True)
        return json.dumps(
            {"verdicts": [{"note": note, "from": "real life", "true": true} for note, true in answers.items()]}
        )


@asynccontextmanager
async def real_model(url: str, name: str) -> AsyncIterator[LanguageModel]:
    async def alert(news: str) -> None:
        print(news)

    settings = ModelSettings(openai_base_url=url, model=name, model_timeout=TIMEOUT_SECONDS, daily_tokens=0)
    with tempfile.TemporaryDirectory() as folder:
        async with (
            open_database(Path(folder) / "spending.db") as database,
            aclosing(Router(settings, Spending(database, system_clock, person_limit=0), system_clock, alert)) as router,
        ):
            async with database.write() as db:  # The router charges each call to a person.
                person = {"id": PERSON, "created_at": system_clock(), "consent": "on", "notices": True}
                await db.execute(people.insert().values(person))
            yield BackgroundModel(router)
