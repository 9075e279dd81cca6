import json
from datetime import UTC, datetime

import pytest

from remembot_memory.learning.distil import by_model, by_rules
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.records.types import Fact, Role, Turn
from tests.standins.reader import Reader

WEDNESDAY = datetime(2026, 3, 11, 15, tzinfo=UTC)


class ScriptedModel:
    """Gives its answers in turn, and repeats the last. An exception is raised, and a dict is sent as JSON."""

    def __init__(self, *answers):
        self.answers = answers
        self.calls = []

    async def complete(self, instructions, material, **options):
        answer = self.answers[min(len(self.calls), len(self.answers) - 1)]
        self.calls.append({"instructions": instructions, "material": material, **options})
        if isinstance(answer, Exception):
            raise answer
        return answer if isinstance(answer, str) else json.dumps(answer)


@pytest.fixture
def scripted():
    return ScriptedModel


@pytest.fixture
def reader():
    return Reader()


@pytest.fixture
def learn():
    """Distils the lines as one conversation. Those that begin with "bot: " are the bot's."""

    second = SecondReader()

    async def run(*lines, model=None, fresh=None, summary=None, zone=UTC, at=WEDNESDAY, stored=()):
        turns = [
            Turn(
                id=place,
                owner=7,
                conversation=1,
                text=line.removeprefix("bot: "),
                role=Role.BOT if line.startswith("bot: ") else Role.PERSON,
                at=at,
            )
            for place, line in enumerate(lines)
        ]
        fresh = range(len(turns)) if fresh is None else fresh
        if model is None:
            return await by_rules(turns, fresh=fresh, summary=summary, zone=zone)
        stored = [Fact(id=100 + n, owner=7, text=f, at=at) if isinstance(f, str) else f for n, f in enumerate(stored)]
        return await by_model(turns, fresh=fresh, summary=summary, zone=zone, stored=stored, model=model, reader=second)

    return run
