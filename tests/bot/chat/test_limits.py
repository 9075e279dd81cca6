"""Daily caps, rate limits and cool-downs: nothing that a person does resets one, and a wrong clock prolongs none."""

import asyncio
from datetime import datetime, timedelta

import pytest
from apscheduler.schedulers import base as apscheduler

from remembot.running.scheduler import ticking
from tests.chat import Chat
from tests.standins.model import Fault


@pytest.fixture
async def chat(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat):
    return await chat.person("discord:ana")


async def test_a_cool_down_ends_when_the_clock_is_set_back(chat, ana, clock):
    for _ in range(3):
        chat.model.script(Fault.BAD_KEY)
        await ana.say("hello")
    chat.model.answer = lambda request: "Back again."
    assert "Back again." not in (await ana.say("hello")).text
    clock.advance(hours=-2)
    assert "Back again." in (await ana.say("hello")).text


async def test_ordinary_traffic_is_answered_after_the_clock_is_set_back(chat, ana, clock):
    await chat.restart(messages_per_minute=3)
    await ana.say("/status")
    clock.advance(hours=-2)
    for _ in range(8):
        clock.advance(seconds=30)
        assert "Your budget" in (await ana.say("/status")).text
    assert "more than 3 messages" in "".join([(await ana.say("/status")).text for _ in range(4)])


async def test_wrong_codes_lock_nobody_out_for_longer_when_the_clock_is_set_back(ana, clock):
    replies = [(await ana.say(f"/link GUESS{guess}")).text for guess in range(6)]
    assert "too many wrong codes" in replies[-1]
    clock.advance(hours=-2)
    assert "That code is wrong" in (await ana.say("/link GUESS")).text


async def test_background_work_goes_on_when_the_clock_is_set_back(monkeypatch):
    class TwoHoursBack(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(hours=2)

    runs = asyncio.Queue()
    async with ticking({lambda: runs.put(None): timedelta(milliseconds=10)}), asyncio.timeout(30):
        monkeypatch.setattr(apscheduler, "datetime", TwoHoursBack)
        for _ in range(5):
            await runs.get()
