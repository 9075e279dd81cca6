import subprocess
import sys

import pytest
from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from remembot.settings.providers import Work, embedding_server, routes
from remembot.settings.schema import ModelSettings

SINGAPORE = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"
BEIJING = "https://dashscope.aliyuncs.com/compatible-mode/v1"
OPENAI = "https://api.openai.com/v1"
OLLAMA = "http://127.0.0.1:11434/v1"
OTHER = "http://127.0.0.1:8080/v1"
KEYS = {"openai_api_key": "for-openai", "dashscope_api_key": "for-qwen", "openrouter_api_key": "for-openrouter"}


def destination(server):
    return server.base_url, server.key and server.key.get_secret_value()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"openai_api_key": " ", "openai_base_url": "", "model": "", "provider": ""}, []),
        ({"dashscope_api_key": "for-qwen"}, [(SINGAPORE, "for-qwen")]),
        (KEYS, [(OPENAI, "for-openai")]),
        ({**KEYS, "provider": "openrouter"}, [("https://openrouter.ai/api/v1", "for-openrouter")]),
        ({**KEYS, "openai_base_url": BEIJING}, [(BEIJING, "for-qwen")]),
        ({"openai_api_key": "paired", "openai_base_url": BEIJING}, [(BEIJING, "paired")]),
        ({**KEYS, "provider": "ollama", "model": "m"}, [(OLLAMA, None)]),
        ({"openai_base_url": "http://127.0.0.1:11434/", "model": "m"}, [(OLLAMA, None)]),
        ({"dashscope_api_key": "for-qwen", "openai_base_url": OTHER, "model": "m"}, [(OTHER, None)]),
        (
            {**KEYS, "providers": {"qwen": {}, "own": {"preset": "openai", "base_url": OTHER}, "openai": {}}},
            [(SINGAPORE, "for-qwen"), (OTHER, None), (OPENAI, "for-openai")],
        ),
    ],
)
def test_a_key_goes_only_to_the_provider_it_belongs_to(settings, expected):
    assert [destination(each.server) for each in routes(ModelSettings(**settings))[Work.QUICK]] == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({**KEYS, "embedder": "qwen"}, (SINGAPORE, "for-qwen")),
        ({**KEYS, "embedder": "qwen", "openai_base_url": BEIJING}, (BEIJING, "for-qwen")),
        ({**KEYS, "embedder": "openai", "provider": "qwen"}, (OPENAI, "for-openai")),
        ({"embedder": "openai", "openai_base_url": OTHER, "openai_api_key": "k", "model": "m"}, (OTHER, "k")),
    ],
)
def test_an_api_embedder_uses_its_own_providers_address_and_key(settings, expected):
    assert destination(embedding_server(ModelSettings(**settings))) == expected


def test_a_named_model_does_all_the_work_unless_a_cheap_one_is_named_too():
    [provider] = routes(ModelSettings(openai_api_key="k", model="mine"))[Work.QUICK]
    assert (provider.model, provider.cheap_model) == ("mine", "mine")


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"model": "m"}, "set OPENAI_API_KEY"),
        ({"provider": "ollama"}, "set REMEMBOT_MODEL"),
        ({"provider": "qwen", "openai_api_key": "for-openai"}, "set DASHSCOPE_API_KEY"),
        ({"provider": "claude"}, "'qwen', 'openai', 'openrouter' or 'ollama'"),
        ({**KEYS, "provider": "qwen", "openai_base_url": OPENAI}, "unset one"),
        ({"openai_base_url": "localhost:11434"}, "write a whole address"),
        ({"openai_api_key": "for-openai # mine"}, "copy it again"),
        ({"embedder": "qwen"}, "set DASHSCOPE_API_KEY"),
        ({"embedder": "ollama"}, "use minilm"),
        ({"providers": {"own": {"model": "m"}}}, r"\[providers.own\] needs a base_url"),
        ({"providers": {"ollama": {}}}, r"set model in \[providers.ollama\]"),
        ({"providers": {"qwen": {"apikey": "for-qwen"}}}, "apikey"),
        ({**KEYS, "providers": {"qwen": {}}, "model": "m"}, "unset provider, model"),
        ({**KEYS, "providers": {"qwen": {}}, "deep_providers": ["quen"]}, r"add a \[providers.quen\]"),
        ({**KEYS, "openai_base_url": OTHER, "providers": {"openai": {}}}, "needs a key"),
    ],
)
def test_a_wrong_combination_names_the_fix_and_no_key(settings, fix):
    with pytest.raises(ValidationError, match=fix) as raised:
        ModelSettings(**settings)
    assert not any(key in str(raised.value) for key in KEYS.values())


def test_lists_and_tables_can_come_from_the_environment(monkeypatch):
    class Settings(ModelSettings, BaseSettings):
        model_config = SettingsConfigDict(env_prefix="REMEMBOT_", env_nested_delimiter="__")

    monkeypatch.setenv("REMEMBOT_PROVIDERS__OLLAMA__MODEL", "m")
    monkeypatch.setenv("REMEMBOT_PROVIDERS__QWEN__API_KEY", "k")
    monkeypatch.setenv("REMEMBOT_DEEP_PROVIDERS", "qwen,ollama")
    assert [provider.name for provider in routes(Settings())[Work.DEEP]] == ["qwen", "ollama"]


def test_the_sdk_is_not_imported_until_a_model_is_called():
    script = "import sys, remembot.models.router, remembot.models.embedder; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
