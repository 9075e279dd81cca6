"""People who all talk to one bot at once, through the Telegram stand-in, and check what comes back."""

import asyncio
import random
import re
import time
from collections import deque
from dataclasses import dataclass, field
from statistics import quantiles

from benchmarks.load.population import FIRST_USER, phrase
from tests.standins.model import ChatRequest
from tests.standins.telegram import TelegramStandIn

PATIENCE = 120
ANSWER = "Noted "
NUMBER = re.compile(r"\((\d+)\)")


def instant_answer(request: ChatRequest) -> str:
    """Repeats the numbers of the messages that it was asked, so that a reply can be matched to them."""
    if request.background:
        return "{}"
    return ANSWER + "".join(f"({number})" for number in NUMBER.findall(request.messages[-1]["content"]))


@dataclass
class Round:
    seconds: float = 0
    waits: list[float] = field(default_factory=list)
    dropped: int = 0
    out_of_order: int = 0
    cpu_at_start: float = 0

    @property
    def rate(self) -> float:
        return len(self.waits) / self.seconds

    @property
    def p95(self) -> float:
        return quantiles(self.waits, n=20)[-1]


class Crowd(TelegramStandIn):
    def __init__(self, people: int) -> None:
        super().__init__()
        self._chance = random.Random(1)
        self._people = [self.user("Ana") for _ in range(people)]
        for number, person in enumerate(self._people):
            person.raw["id"] = person.chat["id"] = FIRST_USER + number
            self.chats[FIRST_USER + number] = person
        self._awaited = {person.raw["id"]: deque() for person in self._people}
        self._round = Round()

    async def talk(self, seconds: float, *, at_once: int = 1, pause: float = 0, people: int | None = None) -> Round:
        """Each sends `at_once` messages, waits until all are answered, thinks for about `pause`, and goes on."""
        self._round, began = Round(), time.perf_counter()
        talking = self._people[:people]
        await asyncio.gather(*(self._talk(person, began + seconds, at_once, pause) for person in talking))
        self._round.seconds = time.perf_counter() - began
        return self._round

    async def all_say(self, text: str) -> None:
        await asyncio.gather(*(self._talk(person, 0, 1, 0, text) for person in self._people))

    async def _talk(self, person, until: float, at_once: int, pause: float, text: str = "") -> None:
        awaited = self._awaited[person.raw["id"]]
        while True:
            await asyncio.sleep(self._chance.uniform(0, 2 * pause))
            for _ in range(at_once):
                number, answered = self.next_id(), asyncio.Event()
                awaited.append((number, time.perf_counter(), answered))
                await person.say(f"({number}) {text or phrase(self._chance)}")
            try:
                await asyncio.wait_for(answered.wait(), PATIENCE)
            except TimeoutError:
                self._round.dropped += len(awaited)
                awaited.clear()
            if time.perf_counter() + pause >= until:
                return

    async def _on_sendMessage(self, params):
        awaited = self._awaited[params["chat_id"]]
        is_answer = params["text"].startswith(ANSWER)  # A notice of what was learned may quote numbers too.
        for number in map(int, NUMBER.findall(params["text"]) if is_answer else ()):
            if awaited and awaited[0][0] == number:
                _, sent, answered = awaited.popleft()
                self._round.waits.append(time.perf_counter() - sent)
                answered.set()
            else:
                self._round.out_of_order += 1
        self.requests.clear()
        return self.message(self.chats[params["chat_id"]].chat, {"id": 1, "is_bot": True, "first_name": "Bot"})

    async def _on_sendMessageDraft(self, params):
        return True

    async def _on_deleteWebhook(self, params):
        return True
