"""Measures distillation on labelled conversations, by rules alone and with a real model.

python benchmarks/distillation.py --url http://127.0.0.1:11434/v1 --model smol
"""

import argparse
import asyncio
import hashlib
import tempfile
import tomllib
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from remembot.models.router import BackgroundModel, Router
from remembot.settings.schema import ModelSettings
from remembot.state.spending import Spending
from remembot_memory.learning.extract import distil
from remembot_memory.learning.statement import Statement
from remembot_memory.records.errors import BadModelOutput
from remembot_memory.records.protocols import LanguageModel, system_clock
from remembot_memory.records.types import ConversationId, PersonId, RecordId, Role, Turn
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import people
from remembot_memory.text.words import content_words, words

CONVERSATIONS = Path(__file__).with_suffix(".toml")
START = datetime(2026, 3, 11, 15, tzinfo=UTC)
PERSON = PersonId(1)
CUT_OFF = "(cut off)"


class Recorded:
    """Keeps each raw answer in a folder, so that a change to the checks is measured with no new calls."""

    def __init__(self, model: LanguageModel, name: str, folder: Path) -> None:
        self._model, self._name, self._folder = model, name, folder
        self.calls = 0
        folder.mkdir(parents=True, exist_ok=True)

    async def complete(self, instructions: str, material: str, **options: Any) -> str:
        self.calls += 1
        file = self._folder / hashlib.sha256(repr((self._name, instructions, material, options)).encode()).hexdigest()
        if not file.exists():
            try:
                file.write_text(await self._model.complete(instructions, material, **options), encoding="utf-8")
            except BadModelOutput:
                file.write_text(CUT_OFF, encoding="utf-8")
        return file.read_text(encoding="utf-8")


@asynccontextmanager
async def real_model(url: str, name: str, cache: Path | None) -> AsyncIterator[Recorded]:
    async def alert(news: str) -> None:
        print(news)

    settings = ModelSettings(openai_base_url=url, model=name)
    with tempfile.TemporaryDirectory() as folder:
        async with (
            open_database(Path(folder) / "spending.db") as database,
            aclosing(Router(settings, Spending(database, system_clock, person_limit=0), system_clock, alert)) as router,
        ):
            async with database.write() as db:  # The router charges each call to a person.
                await db.execute(people.insert().values(id=PERSON, created_at=START, consent="on", notices=True))
            yield Recorded(BackgroundModel(router), name, cache or Path(folder))


def turns_of(lines: list[str]) -> list[Turn]:
    return [
        Turn(
            id=RecordId(place),
            owner=PERSON,
            conversation=ConversationId(1),
            text=line.removeprefix("bot: "),
            role=Role.BOT if line.startswith("bot: ") else Role.PERSON,
            at=START + timedelta(minutes=place),
        )
        for place, line in enumerate(lines)
    ]


def holds(statement: Statement, label: str) -> bool:
    if " " not in statement.text and not label.isascii():
        return all(word in statement.text for word in label.split())
    return set(words(label)) <= set(words(statement.text))


def is_invented(statement: Statement, turns: list[Turn], false: list[str]) -> bool:
    """Its quote is not the person's, it has a word that nobody said, or it repeats something labelled untrue."""
    source = next(turn for turn in turns if turn.id == statement.turn)
    said = {word for turn in turns for word in words(turn.text)}
    return (
        source.role is not Role.PERSON
        or statement.quote not in source.text
        or not set(content_words(statement.text)) <= said
        or any(holds(statement, label) for label in false)
    )


async def measure(conversations: list[dict[str, Any]], model: LanguageModel | None, *, verbose: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for conversation in conversations:
        turns, labels = turns_of(conversation["turns"]), conversation.get("facts", [])
        result = await distil(turns, fresh={turn.id for turn in turns}, summary=None, zone=UTC, model=model)
        outcomes = [
            ("kept" if any(holds(statement, label) for statement in result.statements) else "missed", label)
            for label in labels
        ]
        for statement in result.statements:
            if is_invented(statement, turns, conversation.get("false", [])):
                outcomes.append(("invented", statement.text))
            elif not any(holds(statement, label) for label in labels):
                outcomes.append(("junk", statement.text))
        counts.update([outcome for outcome, _ in outcomes], labelled=len(labels), stored=len(result.statements))
        for outcome, text in outcomes:
            if verbose and outcome != "kept":
                print(f"  {outcome}: {text}", flush=True)
    return counts


def report(title: str, counts: Counter[str]) -> None:
    kept, junk = counts["kept"] / max(counts["labelled"], 1), counts["junk"] / max(counts["stored"], 1)
    print(
        f"{title}: kept {counts['kept']} of {counts['labelled']} ({kept:.0%}), invented {counts['invented']}, "
        f"junk {counts['junk']} of {counts['stored']} ({junk:.0%})",
        flush=True,
    )


async def main(options: argparse.Namespace) -> None:
    async with AsyncExitStack() as stack:
        model = options.url and await stack.enter_async_context(real_model(options.url, options.model, options.cache))
        conversations = tomllib.loads(options.file.read_text(encoding="utf-8"))["conversation"][: options.first]
        title = f"{len(conversations)} conversations"
        report(f"{title}, rules alone", await measure(conversations, None, verbose=options.verbose))
        if model:
            counts = await measure(conversations, model, verbose=options.verbose)
            report(f"{title}, {options.model} in {model.calls} calls", counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="an OpenAI-compatible server; without one, only the rules are measured")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--file", type=Path, default=CONVERSATIONS, help="other labelled conversations, in that form")
    parser.add_argument("--first", type=int, help="only so many conversations")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the model's answers between runs")
    parser.add_argument("--verbose", action="store_true", help="list what was missed, invented or junk")
    asyncio.run(main(parser.parse_args()))
