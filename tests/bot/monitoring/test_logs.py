import asyncio
import logging
import threading
import warnings

import pytest
from sqlalchemy import insert

from remembot.agent.answerer import Answerer
from remembot.monitoring.logs import start_logging
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import records
from tests.standins.model import Refusal

WORD = "zebra" + "fish"  # In two parts, because a traceback shows source lines.
SAID = f"my {WORD} is unwell"
TOKEN = "open-" + "sesame"


@pytest.fixture
def logged(capsys):
    def start(**choices):
        start_logging([TOKEN], **choices)
        return lambda: capsys.readouterr().err

    return start


async def test_a_failed_statement_is_logged_with_its_place_and_without_its_parameters(
    logged, chat, monkeypatch, location
):
    async def store_badly(*_):
        async with open_database(location) as database, database.write() as db:
            db.sync_engine.hide_parameters = False
            await db.execute(insert(records).values(text=SAID))

    monkeypatch.setattr(Answerer, "answer", store_badly)
    ana, log = await chat.person("telegram:7"), logged()
    assert "went wrong" in (await ana.say(SAID)).text
    assert ("in store_badly" in (text := log()), "IntegrityError" in text, WORD in text) == (True, True, False)

    log = logged(details=True)
    await ana.say(SAID)
    assert WORD in log()


@pytest.mark.parametrize("echo", [f"Cannot take {SAID}, sorry", f"Cannot take {{'content': '{WORD} food'}}"])
async def test_a_provider_that_repeats_the_message_is_logged_without_it(logged, chat, model, echo):
    ana, log = await chat.person("telegram:7"), logged()
    model.script(Refusal(400, echo))
    await ana.say(SAID)
    assert ("HTTP 400: Cannot take" in (text := log()), WORD in text) == (True, False)


async def test_libraries_tasks_threads_and_warnings_log_no_words_and_no_token(logged):
    def fail():
        raise KeyError(SAID)

    log, library = logged(), logging.getLogger("a_library")
    library.setLevel(logging.DEBUG)
    library.debug("Request options: %s", SAID)
    library.error("Cannot parse %r", {"text": SAID})
    library.error(f"Cannot parse: {SAID}")
    library.error("Too few %s %d", SAID, SAID)
    asyncio.get_running_loop().call_exception_handler({"message": "Task failed", "exception": ValueError(SAID)})
    (thread := threading.Thread(target=fail)).start()
    thread.join()
    with warnings.catch_warnings(action="always"):
        logging.captureWarnings(False)
        logging.captureWarnings(True)
        warnings.warn(f"Unexpected value {SAID}", stacklevel=1)
    logging.getLogger("remembot.any").warning("GET %s failed", f"https://api.example/bot{TOKEN}/getMe")

    text = log()
    assert (WORD in text, TOKEN in text) == (False, False)
    kept = ("a_library: Cannot parse", "ValueError", "KeyError", "UserWarning", "bot[secret]/getMe")
    assert [part for part in kept if part not in text] == []


def test_even_with_details_a_token_is_masked_in_a_traceback(logged):
    log = logged(details=True)
    logging.getLogger("a_library").error("Failed for %s", TOKEN, exc_info=RuntimeError(f"GET /bot{TOKEN}/getMe"))
    assert log().count("[secret]") == 2
