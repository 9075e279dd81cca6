import os
import re

import pytest

from tests.process import Served

pytestmark = pytest.mark.slow

FACT = "the lab uses zebrafish as the model organism"
QUESTION = "which animal is the experiment on now?"
OLLAMA = os.environ.get("REMEMBOT_TEST_OLLAMA")


async def command(platform, person, text, expected):
    await person.say(text)
    return await platform.next_reply(expected)


async def test_a_fact_outlives_a_restart_is_forgotten_comes_back_and_reaches_nobody_else(platform, model):
    async def prompt_for(person):
        model.script(f"Answer {len(model.requests)}.")
        await command(platform, person, QUESTION, f"Answer {len(model.requests)}.")
        return model.requests[-1].text

    ana, ben = platform.user("Ana"), platform.user("Ben")
    async with Served(platform.env | model.env | {"REMEMBOT_ALLOW": f"{ana.account},{ben.account}"}) as bot:
        await platform.ready()
        await command(platform, ana, "/memory on", "Memory is on")
        await command(platform, ana, f"/remember {FACT}", "Remembered")
        assert await bot.restart() == 0
        await platform.ready()

        assert re.search(f"<recalled>\n.*{FACT}", await prompt_for(ana))
        why = await command(platform, ana, "/why", FACT)
        assert "similar meaning" in why.text
        assert "matches" not in why.text

        await command(platform, ana, "/forget zebrafish", "would be forgotten")
        await command(platform, ana, "/confirm", "Forgotten")
        assert "zebrafish" not in await prompt_for(ana)
        ledger = await command(platform, ana, "/ledger", "forgotten by you")
        assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", ledger.text)
        assert "zebrafish" not in ledger.text

        await command(platform, ana, "/undo", "Restored")
        assert FACT in await prompt_for(ana)

        await command(platform, ben, "/memory on", "Memory is on")
        await command(platform, ben, "/recall zebrafish", "I know nothing")
        assert "zebrafish" not in await prompt_for(ben)
    assert "Traceback" not in bot.console


@pytest.mark.skipif(not OLLAMA, reason="set REMEMBOT_TEST_OLLAMA to the name of a model that a local Ollama serves")
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("mode", ["quick", "deep"])
async def test_a_real_model_answers_from_memory_and_not_once_it_is_forgotten(platform, mode):
    async def answer_to(person):
        await command(platform, person, "/new", "New conversation")  # Or a weak model repeats its last answer.
        await person.say(QUESTION)
        # Commands wait their turn, so this one's reply marks the end of the answer.
        await person.say("/mode")
        before = len(platform.shown)
        await platform.until(lambda: any("Mode:" in shown.text for shown in platform.shown[before:]), timeout=300)
        said = [shown.text for shown in platform.shown[before:] if "/confirm" not in shown.text][-2]
        assert "notebook" not in said
        print(said)
        return said.lower()

    async def is_told(person):
        """A small model is given the fact every time, and uses it about three times in four."""
        for _ in range(3):
            answer = await answer_to(person)
            await command(platform, person, "/why", FACT)
            if "zebrafish" in answer:
                return True
        return False

    ana, ben = platform.user("Ana"), platform.user("Ben")
    ollama = {"REMEMBOT_PROVIDER": "ollama", "OPENAI_BASE_URL": "http://127.0.0.1:11434/v1", "REMEMBOT_MODEL": OLLAMA}
    async with Served(platform.env | ollama | {"REMEMBOT_ALLOW": "*"}) as bot:
        await platform.ready()
        await command(platform, ana, "/memory on", "Memory is on")
        await command(platform, ana, f"/mode {mode}", "Mode:")
        await command(platform, ana, f"/remember {FACT}", "Remembered")
        await bot.restart()
        await platform.ready()
        assert await is_told(ana)
        await command(platform, ana, "/forget zebrafish", "would be forgotten")
        await command(platform, ana, "/confirm", "Forgotten")
        assert "zebrafish" not in await answer_to(ana)
        await command(platform, ana, "/ledger", "forgotten by you")
        await command(platform, ana, "/undo", "Restored")
        assert await is_told(ana)
        assert "zebrafish" not in await answer_to(ben)
