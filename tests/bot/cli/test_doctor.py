import shutil
import sqlite3
from contextlib import closing

import pytest

from remembot.settings.misspellings import misspellings
from remembot_memory import Memory
from remembot_memory.storage.connect import open_database
from tests.chat import Chat
from tests.standins.model import Fault, Refusal, calls
from tests.standins.strict_models import STRICT_SERVERS

KEY = "ab" * 32
MESSAGE_CONTENT_INTENT = 1 << 19


def failures(done):
    return [line for line in done.output.splitlines() if line.startswith("  FAIL")]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def test_a_sound_bot_passes_and_nothing_is_made_changed_or_taken(remembot, home, model, discord, telegram):
    env = model.env | discord.env | telegram.env | {"REMEMBOT_DATABASE_KEY": KEY}
    done = await remembot("doctor", env=env | {"REMEMBOT_EMBEDDER": "openai"})
    assert (done.exit_code, files(home)) == (0, {}), done.output
    assert "gives vectors" in done.output
    assert {method for method, _ in telegram.requests} == {"getMe", "getWebhookInfo"}
    assert {request.method for request in discord.api.requests} == {"GET"}

    async with open_database(home / "remembot.db", KEY):
        pass
    before = files(home)
    again = await remembot("doctor", env=env | {"REMEMBOT_EMBEDDER": "minilm"})
    assert (again.exit_code, "the key opens it" in again.output) == (0, True)
    assert files(home) == before


def capable(server, *, calling=None, result="Biscuit.", learning=None):
    """Make a stand-in pass every trial, except where another answer is given."""

    def answer(request):
        if request.background:
            return learning or server.reader.answer(request)
        if "Biscuit" in request.text:
            return result
        return (calling or calls(("search", {"query": "cat"}))) if request.tools else "ready"

    server.reader.writes("I live in Porto", "I live in Porto.", "profile")
    server.answer = answer
    return server.env | {"REMEMBOT_EMBEDDER": "none"}


@pytest.mark.parametrize("name", ["gemini", "ollama"])
async def test_it_tries_a_tool_call_and_learning_as_the_bot_would(remembot, name):
    async with STRICT_SERVERS[name]() as server:
        done = await remembot("doctor", env=capable(server))
    assert [said for said in ("answers.", "calls tools.", "learns facts") if said not in done.output] == []
    assert done.exit_code == 0


@pytest.mark.parametrize(
    ("answers", "exit_code", "said"),
    [
        ({"calling": Fault.NO_TOOLS}, 0, ["refused a request with tools", "can't set a reminder", "not support tools"]),
        ({"calling": "I have no idea."}, 0, ["called no tool", "with commands"]),
        ({"result": Refusal(400, "Bad turn")}, 0, ["refused a tool's result", "Bad turn"]),
        ({"result": Fault.NO_CREDIT}, 1, ["failed on a tool's result", "Add credit"]),
        ({"learning": "Sure!"}, 0, ["no readable answer", "only English"]),
        ({"learning": '{"facts": {}}'}, 0, ["found no fact"]),
        ({"learning": Refusal(400, "Never")}, 1, ["failed a learning call", "Never"]),
    ],
)
async def test_a_failed_trial_says_what_it_means_for_people(remembot, model, answers, exit_code, said):
    done = await remembot("doctor", env=capable(model, **answers))
    assert (done.exit_code, [words for words in said if words not in done.output]) == (exit_code, []), done.output


async def test_a_model_that_agrees_with_every_note_is_named(remembot, model):
    model.reader.can_judge = False
    assert "can't tell true notes from false" in (await remembot("doctor", env=capable(model))).output


async def test_it_leaves_a_running_bot_working(remembot, location, clock):
    async with Chat(location, clock, embedder="none") as bot:
        ana = await bot.person("telegram:7")
        done = await remembot("doctor", env={"REMEMBOT_DATABASE_URL": str(location)})
        assert done.exit_code == 0, done.output
        assert "first start" not in done.output
        assert await ana.remember("I keep bees")


@pytest.mark.parametrize(
    ("fact", "suggested"),
    [
        ("Ключ от двери {} лежит у соседки", True),
        ("Tengo la llave {} en mi bolso", True),
        ("I keep key {} in a box", False),
    ],
)
async def test_it_suggests_the_multilingual_embedder_when_much_is_not_english(remembot, location, fact, suggested):
    env = {"REMEMBOT_DATABASE_URL": str(location), "REMEMBOT_EMBEDDER": "minilm"}
    assert failures(await remembot("doctor", env=env | {"REMEMBOT_BACKUP_DAYS": "0"})) == []
    async with Memory.open(location, embedder=None) as memory:
        for number in range(6):
            await memory.view(f"telegram:{number}").remember(fact.format(number))
            await memory.view(f"telegram:{number}").remember("I keep bees")
    done = await remembot("doctor", env=env)
    assert ("REMEMBOT_EMBEDDER=multilingual" in done.output, fact[:8] in done.output) == (suggested, False)


async def test_one_run_names_every_fault_with_its_fix_and_no_secret(remembot, home, tmp_path, model, discord, telegram):
    (tmp_path / ".env").write_text(f"TELEGRAM_TOKEN={telegram.token}\nREMEMBOT_PERSONNA=dry\nREMEMBOT_ALLOW=@ana")
    (tmp_path / ".env").chmod(0o644)
    (home / "remembot.db").write_text("not a database")
    telegram.webhook, telegram.privacy_mode = "https://hooks.example/secret-path", True
    discord.api.portal = {"flags": MESSAGE_CONTENT_INTENT, "interactions_endpoint_url": "https://old.example"}
    model.script(Fault.NO_CREDIT)

    done = await remembot("doctor", "--env-file", ".env", env=model.env | discord.env | {"REMEMBOT_EMBEDDER": "minlm"})
    fixes = ["REMEMBOT_PERSONA?", "telegram:7", "estore", "Clear Interactions", "deleteWebhook", "credit", "minilm"]
    assert [fix for fix, line in zip(fixes, failures(done), strict=True) if fix not in line] == []
    assert [fix for fix in ("chmod 600", "/setprivacy", "turn off Message Content") if fix not in done.output] == []
    secrets = (telegram.token, discord.token, model.key, "secret-path")
    assert [secret for secret in secrets if secret in done.output] == []
    assert (done.exit_code, done.output.splitlines()[-1]) == (1, "7 problems to fix.")


async def test_refused_tokens_and_keys_fail(remembot, home, model):
    async with open_database(home / "remembot.db", KEY):
        pass
    wrong = dict.fromkeys(("DISCORD_TOKEN", "TELEGRAM_TOKEN", "OPENAI_API_KEY"), "1:mistyped")
    done = await remembot("doctor", env=model.env | wrong | {"REMEMBOT_DATABASE_KEY": "cd" * 32})
    fixes = ["wrong key", "Reset Token", "@BotFather", "Check the key"]
    assert [fix for fix, line in zip(fixes, failures(done), strict=True) if fix not in line] == []


async def test_a_damaged_or_newer_database_fails(remembot, home, sqlite_file):
    path = shutil.copy(sqlite_file, home / "remembot.db")
    with path.open("r+b") as file:
        file.seek(-4096, 2)
        file.write(b"\xff" * 4096)
    assert "estore" in failures(await remembot("doctor"))[0]

    with closing(sqlite3.connect(shutil.copy(sqlite_file, path))) as db, db:
        db.execute("UPDATE remembot_schema SET version_num = '9999'")
    assert "Upgrade Remembot" in failures(await remembot("doctor"))[0]


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        ("telegram_tokn = '1:abc'", "Did you mean telegram_token?"),
        ("[providers.mine]\nmodle = 'smol'", "mine.modle: This is not a provider's setting. Did you mean model?"),
        ("[providers.mine]\ntelegram_token = '1:abc'", "Move it above the first [table]."),
        ("database_key_file = '.'", "cannot be read"),
    ],
)
async def test_settings_that_do_not_load_are_the_failure(remembot, home, written, fix):
    (home / "config.toml").write_text(written)
    done = await remembot("doctor")
    assert (done.exit_code, fix in failures(done)[0]) == (1, True)


async def test_an_empty_database_passes_and_stays_empty(remembot, location):
    if "://" not in str(location):
        location.write_bytes(b"")
    for _ in range(2):
        done = await remembot("doctor", env={"REMEMBOT_DATABASE_URL": str(location)})
        assert (done.exit_code, "made at the first start" in done.output, "[secret]" in done.output) == (0, True, False)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("REMEMBOT_ALOW", "REMEMBOT_ALLOW"),
        ("REMEMBOT_DISCORD_TOKN", "DISCORD_TOKEN"),
        ("REMEMBOT_TELEGRAM_BOT_TOKEN", "TELEGRAM_TOKEN"),
    ],
)
def test_a_mistyped_variable_names_itself_its_place_and_the_right_one(written, meant, home, monkeypatch):
    monkeypatch.setenv(written, "x")
    (home / ".env").write_text(f"EDITOR=vi\nexport {written}=x\nGITHUB_TOKEN=x")
    assert misspellings() == [
        f"{written}{where} is not a setting. Did you mean {meant}?" for where in ("", f" in {home / '.env'}")
    ]
