"""Keys and memories go only where the operator sent them. Hosted addresses are checked on the settings alone."""

import json

import pytest

from remembot.settings.load import load
from remembot.settings.providers import servers
from remembot.settings.sources import BadSettings
from tests.keyboard import CTRL_D, AtTheKeyboard
from tests.process import run
from tests.standins.model import ModelStandIn

pytestmark = pytest.mark.sqlite

A, B = "http://a.example/v1", "http://b.example/v1"
OPENAI, ROUTER = "https://api.openai.com/v1", "https://openrouter.ai/api/v1"
AT_A = f'openai_base_url = "{A}"\nopenai_api_key = "saved"\nmodel = "m"\n'
TABLE = f'[providers.mine]\nbase_url = "{A}"\napi_key = "saved"\nmodel = "m"\n'
LIGHT = {"REMEMBOT_EMBEDDER": "none"}
UNASKED = LIGHT | {"REMEMBOT_ACCEPTED_SERVERS": ""}
QUESTION = "Send your messages and memories there?"


@pytest.fixture
def loaded(home, monkeypatch):
    def with_these(config="", **shell):
        (home / "config.toml").write_text(config)
        for name, value in shell.items():
            monkeypatch.setenv(name, value)
        return load()

    return with_these


@pytest.fixture
async def other():
    async with ModelStandIn(key=None) as other:
        yield other


def sent(loaded):
    return {(each.base_url, each.key and each.key.get_secret_value()) for each in servers(loaded.settings)}


def host(model):
    return model.url.split("/")[2]


@pytest.mark.slow
async def test_the_working_folders_dotenv_is_read_only_when_asked_and_never_gets_the_saved_key(
    remembot, model, other, tmp_path
):
    await remembot("init", lines=["another", model.url, model.key, ""])
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={other.url}\n")
    model.requests.clear()

    unasked = await run("chat", lines=["hello"], env=LIGHT)
    assert (unasked.stdout, unasked.stderr, other.requests) == ("Noted.\n", "", [])
    assert model.requests[0].headers["Authorization"] == f"Bearer {model.key}"

    asked = await run("chat", "--env-file", ".env", lines=["hello"], env=LIGHT)
    assert (asked.stdout, f"not sent to {host(other)}" in asked.stderr) == ("Noted.\n", True)
    assert {request.headers["Authorization"] for request in other.requests} == {"Bearer none"}


@pytest.mark.parametrize(
    ("written", "is_named"),
    [
        ("TELEGRAM_TOKEN=1:hidden", True),
        ("\ufeffexport discord_token='hidden'\r\n", True),
        ("REMEMBOT_HOME=hidden", True),
        ("OPENAI_API_KEY=hidden\nDISCORD_TOKEN=\n# TELEGRAM_TOKEN=1:hidden", False),
        ("REMEMBOT_EMBEDDER=none", False),
    ],
)
async def test_a_dotenv_that_is_the_bots_gets_one_line_without_its_values(remembot, tmp_path, written, is_named):
    (tmp_path / ".env").write_text(written)
    done = await remembot("restore")
    assert ["--env-file .env" in line for line in done.stderr.splitlines() if "KEY NOW" not in line] == [
        True
    ] * is_named
    assert "hidden" not in done.output


async def test_a_virtual_environment_named_dotenv_is_no_settings_file(remembot, tmp_path):
    (tmp_path / ".env").mkdir()
    assert (await remembot("doctor")).exit_code == 0


@pytest.mark.parametrize(
    "command", ["--env-file my.env jobs run", "jobs --env-file=my.env run", "jobs run --env-file my.env"]
)
async def test_an_env_file_goes_anywhere_on_the_line_and_can_name_the_home(remembot, tmp_path, command):
    (tmp_path / "my.env").write_text(f"\ufeffREMEMBOT_HOME={tmp_path / 'other'}\r\n")
    done = await remembot(*command.split(), env={"REMEMBOT_HOME": None, "REMEMBOT_DATABASE_URL": None})
    assert {"remembot.db", "database.key"} <= {path.name for path in (tmp_path / "other").iterdir()}, done.output


async def test_an_env_file_that_is_missing_or_not_text_stops_the_start(remembot, home, tmp_path):
    (tmp_path / "wide.env").write_text("REMEMBOT_WEB=false", encoding="utf-16")
    for name, why in [("gone.env", "no such file"), (".", "no such file"), ("wide.env", "wide.env is not UTF-8")]:
        done = await remembot("jobs", "run", "--env-file", name)
        assert (done.exit_code, why in done.stderr, list(home.iterdir())) == (1, True, [])
    assert (await remembot("jobs", "run", "--env-file")).exit_code == 2


@pytest.mark.parametrize(
    ("config", "shell", "expected"),
    [
        (AT_A, {"OPENAI_BASE_URL": B}, {(B, None)}),
        (AT_A, {"REMEMBOT_OPENAI_BASE_URL": A + "/tenant"}, {(A + "/tenant", None)}),
        (AT_A + 'embedder = "openai"', {"OPENAI_BASE_URL": B}, {(B, None)}),
        (AT_A, {"OPENAI_BASE_URL": B, "REMEMBOT_TRANSCRIPTION_BASE_URL": B}, {(B, None)}),
        ('openai_api_key = "saved"\nmodel = "m"', {"OPENAI_BASE_URL": B}, {(B, None)}),
        ('provider = "qwen"\ndashscope_api_key = "saved"', {"OPENAI_BASE_URL": B}, {(B, None)}),
        ('openrouter_api_key = "saved"', {"OPENAI_BASE_URL": B, "REMEMBOT_PROVIDER": "openrouter"}, {(B, None)}),
        (AT_A + 'dashscope_api_key = "too"\nprovider = "qwen"', {"OPENAI_BASE_URL": B}, {(B, None)}),
        (
            f'transcription_base_url = "{A}"\ntranscription_api_key = "saved"',
            {"REMEMBOT_TRANSCRIPTION_BASE_URL": B},
            {(B, None)},
        ),
        (TABLE, {"REMEMBOT_PROVIDERS": json.dumps({"mine": {"base_url": B}})}, {(B, None)}),
    ],
)
def test_a_saved_key_is_not_sent_to_an_address_from_elsewhere(loaded, config, shell, expected):
    assert sent(found := loaded(config, **shell)) == expected
    assert "was saved for another address" in found.notices()[0]


@pytest.mark.parametrize(
    ("config", "shell"),
    [
        (AT_A, {"OPENAI_BASE_URL": OPENAI}),
        ('dashscope_api_key = "saved"', {"OPENAI_BASE_URL": "https://anyones-bucket.oss.aliyuncs.com/v1"}),
        ('dashscope_api_key = "saved"', {"REMEMBOT_TRANSCRIPTION_BASE_URL": "https://anyones.oss.aliyuncs.com/v1"}),
    ],
)
def test_a_server_that_needs_a_key_and_is_not_the_saved_one_stops_the_start(loaded, config, shell):
    with pytest.raises(BadSettings, match=r"saved for another address(.|\n)*needs a key"):
        loaded(config, **shell)


@pytest.mark.parametrize(
    ("config", "shell", "expected"),
    [
        (AT_A, {"OPENAI_BASE_URL": A + "/"}, {(A, "saved")}),
        (AT_A, {"OPENAI_BASE_URL": B, "OPENAI_API_KEY": "its-own"}, {(B, "its-own")}),
        (AT_A, {"REMEMBOT_TRANSCRIPTION_BASE_URL": B}, {(A, "saved"), (B, None)}),
        (AT_A.replace('model = "m"', ""), {"REMEMBOT_MODEL": "m"}, {(A, "saved")}),
        ('openai_api_key = "one"\nopenrouter_api_key = "two"', {"REMEMBOT_PROVIDER": "openrouter"}, {(ROUTER, "two")}),
        (TABLE, {"REMEMBOT_PROVIDERS": json.dumps({"mine": {"model": "larger"}})}, {(A, "saved")}),
    ],
)
def test_a_key_still_goes_to_its_own_address(loaded, config, shell, expected):
    assert (sent(found := loaded(config, **shell)), found.withheld) == (expected, [])


def test_the_settings_folders_dotenv_may_hold_the_key_for_a_saved_address_but_not_move_a_saved_key(loaded, home):
    (home / ".env").write_text("OPENAI_API_KEY=apart")
    assert sent(loaded(AT_A)) == {(A, "apart")}
    assert sent(loaded(AT_A, OPENAI_BASE_URL=B)) == {(B, None)}
    (home / ".env").write_text(f"OPENAI_BASE_URL={B}")
    assert sent(loaded(AT_A, OPENAI_BASE_URL="")) == {(B, None)}


@pytest.mark.parametrize(
    "address", ["REMEMBOT_TELEGRAM_API_URL", "REMEMBOT_DISCORD_API_URL", "REMEMBOT_DISCORD_GATEWAY_URL"]
)
async def test_a_saved_token_is_not_sent_to_another_server(remembot, discord, telegram, other, address):
    await remembot("init", lines=["", discord.token, telegram.token])
    assert load().withheld == []
    served, checked = [await remembot(*command, env={address: other.url}) for command in ([], ["doctor"])]
    assert (served.exit_code, f"so it is not sent to {address}" in served.stderr) == (1, True)
    assert [address in line for line in checked.output.splitlines() if "FAIL" in line] == [True]


@pytest.mark.parametrize(
    ("config", "shell", "named"),
    [
        ("", {"OPENAI_API_KEY": "k"}, ["OpenAI (api.openai.com)"]),
        ("", {"DASHSCOPE_API_KEY": "k"}, ["Qwen (dashscope-intl.aliyuncs.com)"]),
        ("", {"OPENAI_BASE_URL": "http://me:pw@b.example:81/v1", "REMEMBOT_MODEL": "m"}, ["b.example:81"]),
        ('openrouter_api_key = "saved"', {"OPENAI_API_KEY": "k"}, ["OpenAI (api.openai.com)"]),
        (AT_A, {"REMEMBOT_EMBEDDER": "qwen", "DASHSCOPE_API_KEY": "k"}, ["Qwen (dashscope-intl.aliyuncs.com)"]),
        (AT_A, {"REMEMBOT_TRANSCRIPTION_BASE_URL": B}, ["b.example"]),
        (f'transcription_base_url = "{OPENAI}"', {"OPENAI_API_KEY": "k"}, ["OpenAI (api.openai.com)"]),
        ('provider = "openai"', {"OPENAI_API_KEY": "k"}, []),
        ('provider = "ollama"\nmodel = "m"', {"OPENAI_API_KEY": "k"}, []),
        ('accepted_servers = ["api.openai.com"]', {"OPENAI_API_KEY": "k"}, []),
        ('accepted_servers = ["api.openai.com"]', {"OPENROUTER_API_KEY": "k"}, ["OpenRouter (openrouter.ai)"]),
    ],
)
def test_a_recipient_that_only_the_shell_chose_is_named(loaded, config, shell, named):
    found = loaded(config, **shell)
    assert [server.title for server in found.unasked] == named
    assert [title in notice for title, notice in zip(named, found.notices(), strict=True)] == [True] * len(named)


def test_after_a_no_the_saved_provider_is_used_with_its_key_even_if_that_is_in_the_shell(loaded):
    no = 'declined_servers = ["b.example"]\n'
    shell = {"OPENAI_BASE_URL": B, "OPENAI_API_KEY": "for-b", "REMEMBOT_MODEL": "b", "REMEMBOT_DAILY_TOKENS": "5"}
    found = loaded(no + AT_A, **shell)
    assert (sent(found), found.settings.model, found.settings.daily_tokens) == ({(A, "saved")}, "m", 5)
    assert sent(loaded(no + 'provider = "openrouter"', OPENROUTER_API_KEY="k")) == {(ROUTER, "k")}


@pytest.mark.slow
async def test_piped_chat_names_the_shells_provider_apart_from_its_answers_and_asks_nothing(home, model):
    done = await run("chat", lines=["hello"], env=model.env | LIGHT)
    assert (done.stdout, f"memories go to {host(model)}" in done.stderr) == ("Noted.\n", True)
    assert not (home / "config.toml").exists()


@pytest.mark.parametrize("answer", [pytest.param("y", marks=pytest.mark.slow), ""])
@pytest.mark.slow
async def test_chat_at_a_keyboard_asks_once_before_any_call_and_the_answer_holds(home, model, answer):
    env = model.env | UNASKED
    async with AtTheKeyboard("chat", env=env) as terminal:
        await terminal.shows(host(model))
        for typed in ("hello", answer):
            await terminal.shows(QUESTION)
            assert model.requests == []
            terminal.type(f"{typed}\r")
        await terminal.enter("I keep bees\r", "Noted." if answer else "")
        await terminal.enter(CTRL_D, "")
        assert await terminal.ends() == 0
    async with AtTheKeyboard(env=env) as again:
        await again.enter("/quit\r", "")
        assert await again.ends() == 0
    assert (QUESTION in again.screen, bool(model.requests)) == (False, bool(answer))
    assert ("it is not used" in again.screen) == (not answer)


@pytest.mark.slow
async def test_leaving_at_the_question_saves_no_answer_and_makes_nothing(home, model):
    async with AtTheKeyboard("chat", env=model.env | UNASKED) as terminal:
        await terminal.shows(QUESTION)
        terminal.type(CTRL_D)
        assert await terminal.ends() == 1
    assert (list(home.iterdir()), model.requests, "Traceback" in terminal.screen) == ([], [], False)


async def test_choosing_no_model_in_init_outranks_the_shell_until_another_choice(remembot, home, model, monkeypatch):
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    assert f"memories go to {host(model)}" in (await remembot("init", lines=["none"])).output
    assert sent(load()) == set()
    await remembot("init", lines=["another"])
    assert sent(load()) == {(model.url, model.key)}
