"""REMEMBOT_TEST_KILLS=300 pytest -m slow -n0 -s tests/resilience/test_kills.py"""

import asyncio
import os
import random
import signal
import time

import pytest

from tests.process import Served
from tests.resilience.crowd import UNLIMITED, Crowd, distinct_words, echo

KILLS = int(os.environ.get("REMEMBOT_TEST_KILLS", "2"))
SEED = int(os.environ.get("REMEMBOT_TEST_SEED", "0"))
PEOPLE = 8
ONE_IN_START_UP = 5
REPORT_EVERY = 10
TELEGRAM_REPEATS_PER_KILL = 0.1
ENOUGH_KILLS_FOR_A_RATE = 100
KEY = "5a" * 32


@pytest.mark.timeout(120 + 30 * KILLS)
@pytest.mark.slow
async def test_kills_under_load_lose_nothing_and_repeat_little(telegram, discord, model, tmp_path):
    dice, words = random.Random(SEED), distinct_words()
    crowds = on_telegram, on_discord = [Crowd(platform, PEOPLE // 2, SEED, words) for platform in (telegram, discord)]
    location = os.environ.get("REMEMBOT_DATABASE_URL", tmp_path / "killed.db")
    model.answer = echo
    storage = {"REMEMBOT_DATABASE_URL": str(location), "REMEMBOT_DATABASE_KEY": KEY, "REMEMBOT_WEB": "false"}
    began = time.monotonic()
    async with Served(telegram.env | discord.env | model.env | UNLIMITED | storage) as bot:
        await discord.ready(60)
        for crowd in crowds:
            await crowd.agree()
        start_up = time.monotonic() - began
        async with on_telegram.talking(), on_discord.talking():
            for kill in range(1, KILLS + 1):
                if kill % ONE_IN_START_UP == 0:
                    await asyncio.sleep(dice.uniform(0, start_up))
                else:
                    await asyncio.gather(*(crowd.answered(dice.randrange(1, 2 * PEOPLE)) for crowd in crowds))
                    await asyncio.sleep(dice.uniform(0, 0.3))
                assert await bot.restart(signal.SIGKILL) == -signal.SIGKILL
                if kill % REPORT_EVERY == 0:
                    print(f"{kill} kills; sent again: {[len(crowd.repeats) for crowd in crowds]}", flush=True)
            await on_telegram.answered(1)
        await telegram.until(lambda: not telegram.unconfirmed)
        assert await bot.stop() == 0
        console, bot.console = bot.console, ""
    for name, crowd in zip(("Telegram", "Discord"), crowds, strict=True):
        assert crowd.unfinished == []
        print(f"{name}: {KILLS} kills, {len(crowd.replies)} messages, {len(crowd.repeats)} replies sent again")
    assert "Traceback" not in console, console
    await on_telegram.audit(location, KEY, [on_discord])
    assert not list(tmp_path.glob("killed.db-lock-sign-*"))
    assert not list(tmp_path.glob("killed.db-sent-*"))
    assert on_discord.repeats == []
    assert [texts for texts in on_telegram.repeats if len(set(texts)) > 1] == []
    assert len(on_telegram.repeats) <= TELEGRAM_REPEATS_PER_KILL * max(KILLS, ENOUGH_KILLS_FOR_A_RATE)
