import stat
import tomllib

import pytest

from remembot.app.key_file import load_with_key
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.sqlite_file import file_kind
from tests.keyboard import AtTheKeyboard
from tests.standins.model import ModelStandIn


@pytest.fixture
def answers(model, discord, telegram):
    return ["another", model.url, model.key, "", f'DISCORD_TOKEN="{discord.token}"', f" {telegram.token}\r"]


def written(home):
    return tomllib.loads((home / "config.toml").read_text())


async def first_start():
    settings = load_with_key().settings
    async with open_database(settings.database, settings.key):
        return settings


async def test_piped_answers_are_checked_and_written_for_the_owner_only_with_a_key_beside_them(
    remembot, answers, home, model, discord, telegram
):
    done = await remembot("init", lines=answers)
    assert done.exit_code == 0, done.output
    assert "https://discord.com/oauth2/authorize?client_id=" in done.output
    assert (len(model.requests), len(telegram.calls("getMe"))) == (1, 1)

    settings = await first_start()
    assert settings.model == model.model
    assert set(settings.secrets) == {model.key, discord.token, telegram.token, settings.key}
    assert not [secret for secret in settings.secrets if secret in done.output]
    assert f"SAVE THIS KEY NOW: copy what is in {settings.database_key_file}" in done.output
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home / "config.toml", settings.database_key_file)} == {0o600}
    assert file_kind(home / "remembot.db") == "encrypted"
    assert [path.name for path in home.iterdir() if settings.key.encode() in path.read_bytes()] == ["database.key"]


async def test_run_again_it_keeps_comments_other_settings_and_the_key(remembot, answers, home, telegram):
    (home / "config.toml").write_text('# mine\nRETENTION_DAYS = 5\nTELEGRAM_TOKEN = "1:revoked"\n')
    await remembot("init", lines=answers)
    before, key = (home / "config.toml").read_text(), (await first_start()).key
    assert before.startswith(f'# mine\nRETENTION_DAYS = 5\nTELEGRAM_TOKEN = "{telegram.token}"\n')
    assert "1:revoked" in (home / "config.toml.old").read_text()

    again = await remembot("init", "--key-file", "elsewhere.key")
    assert (again.exit_code, (home / "config.toml").read_text(), load_with_key().settings.key) == (0, before, key)


async def test_a_piped_answer_that_fails_ends_it_so_that_no_token_goes_to_the_wrong_platform(
    remembot, answers, home, discord, telegram
):
    done = await remembot("init", lines=[*answers[:4], "mistyped-token", "", telegram.token])
    assert (done.exit_code, telegram.requests) == (1, [])
    assert "Reset Token" in done.output
    assert set(written(home)) == {"openai_base_url", "openai_api_key", "model"}


async def test_a_line_that_is_no_answer_changes_nothing_and_is_not_shown(remembot, home, tmp_path):
    done = await remembot("init", lines=["sk-in-the-wrong-place"])
    assert (done.exit_code, list(home.iterdir()), (tmp_path / "dot-config").exists()) == (1, [], False)
    assert "wrong-place" not in done.output


async def test_what_the_environment_sets_is_checked_and_neither_asked_for_nor_copied(remembot, home, model, telegram):
    done = await remembot("init", "--no-key", env=model.env | telegram.env)
    assert "TELEGRAM_TOKEN is set in the environment" in done.output
    assert (done.exit_code, len(model.requests), written(home)) == (0, 1, {"encrypt": False})
    assert [path.name for path in home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(("provider", "key"), [("openai", "openai_api_key"), ("openrouter", "openrouter_api_key")])
async def test_a_hosted_provider_is_asked_for_its_key(remembot, home, model, provider, key):
    done = await remembot("init", lines=[provider, model.key, model.model], env={"OPENAI_BASE_URL": model.url})
    assert done.exit_code == 0, done.output
    assert written(home).items() >= {"provider": provider, key: model.key, "model": model.model}.items()


async def test_one_servers_key_is_not_sent_to_the_next(remembot, answers, home):
    await remembot("init", lines=answers[:4])
    async with ModelStandIn(key=None, model="smol") as local:
        assert (await remembot("init", lines=["ollama", local.url])).exit_code == 0
    assert local.requests[0].headers["Authorization"] == "Bearer none"
    assert (written(home)["model"], "openai_api_key" in written(home)) == ("smol", False)


async def test_a_token_is_added_outside_the_providers_tables(remembot, home, model, discord):
    table = f'[providers.mine]\nbase_url = "{model.url}"\napi_key = "{model.key}"\nmodel = "{model.model}"\n'
    (home / "config.toml").write_text(table)
    assert (await remembot("init", lines=[discord.token])).exit_code == 0
    assert (written(home)["discord_token"], table in (home / "config.toml").read_text()) == (discord.token, True)


async def test_a_file_that_holds_something_else_is_not_made_a_key_file(remembot, home, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert (await remembot("init", "--key-file", "notes")).exit_code == 1
    assert ((tmp_path / "notes").read_text(), load_with_key().settings.key) == ("mine", None)


async def test_the_multilingual_embedder_is_offered_last_and_stays_until_another_is_chosen(remembot, home):
    env = {"REMEMBOT_EMBEDDER": None}
    for answer, embedder in [("multilingual", "multilingual"), ("", "multilingual"), ("english", "minilm")]:
        done = await remembot("init", "--no-key", lines=["", "", "", answer], env=env)
        assert (done.exit_code, written(home)["embedder"]) == (0, embedder)


async def test_an_embedder_of_ones_own_is_kept(remembot, home):
    (home / "config.toml").write_text('embedder = "none"\n')
    done = await remembot("init", "--no-key", env={"REMEMBOT_EMBEDDER": None})
    assert ("1. Keep none" in done.output, written(home)["embedder"]) == (True, "none")


@pytest.mark.parametrize(("locale", "suggested"), [("ru_RU.UTF-8", True), ("en_GB.UTF-8", False), ("C.UTF-8", False)])
async def test_another_locale_suggests_the_multilingual_embedder_but_does_not_choose_it(
    remembot, home, locale, suggested
):
    env = dict.fromkeys(["REMEMBOT_EMBEDDER", "LANGUAGE", "LC_ALL", "LC_MESSAGES"])
    done = await remembot("init", "--no-key", env=env | {"LANG": locale, "LC_CTYPE": "C.UTF-8"})
    assert ("you probably want the multilingual" in done.output, written(home)) == (suggested, {"encrypt": False})


@pytest.mark.slow
async def test_at_a_keyboard_a_token_is_hidden_and_a_refused_one_is_asked_for_again(home, discord, telegram):
    async with AtTheKeyboard("init") as terminal:
        for question, answer in [
            ("Which provider?", "99"),
            ("Which provider?", "none"),
            ("to skip", ""),
            ("to skip", "1:mistyped"),
            ("What now?", ""),
            ("to skip", telegram.token),
            ("Which embedder?", ""),
        ]:
            await terminal.shows(question)
            terminal.type(f"{answer}\r")
        assert await terminal.ends() == 0
    assert written(home)["telegram_token"] == telegram.token
    assert telegram.token not in terminal.screen
