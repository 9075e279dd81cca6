import re
import tomllib
from pathlib import Path

import pytest

from remembot.settings.load import load_settings
from remembot.settings.providers import transcribers
from remembot.settings.schema import Settings
from remembot.settings.sources import BadSettings

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture
def config(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home" / "config.toml"


def test_the_environment_beats_dotenv_which_beats_the_file(config, monkeypatch):
    config.write_text('retention_days = 5\nburst_seconds = 5\nallow = ["telegram:7"]\ndiscord_token = "file"')
    config.with_name(".env").write_text(
        "\ufeffREMEMBOT_RETENTION_DAYS=6\r\nDISCORD_TOKEN=dotenv\r\nEDITOR=vi\r\nMODEL=other"
    )
    monkeypatch.setenv("REMEMBOT_RETENTION_DAYS", "7")
    monkeypatch.setenv("TELEGRAM_TOKEN", "")
    settings = load_settings()
    assert (settings.retention_days, settings.burst_seconds, settings.allow) == (7, 5, ("telegram:7",))
    assert (settings.secrets, settings.telegram_token, settings.model) == (["dotenv"], None, None)
    assert settings.database == str(config.with_name("remembot.db"))


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ("retention_day = 5", "Did you mean retention_days?"),
        ("retention_days = 0", "retention_days: Input should be greater than or equal to 1"),
        ("model = smol", "Text needs quotes"),
        ('openai_api_key = "sk secret"', "copy it again"),
    ],
)
def test_a_mistake_names_itself_and_never_a_key(config, written, complaint):
    config.write_text(written)
    with pytest.raises(BadSettings, match=re.escape(complaint)) as failure:
        load_settings()
    assert "secret" not in str(failure.value)


def test_the_example_file_is_valid_with_every_line_uncommented(config):
    example = (CHECKOUT / "config" / "config.example.toml").read_text()
    config.write_text(uncommented := re.sub(r"^# (\w+ = )", r"\1", example, flags=re.MULTILINE))
    assert load_settings().model == tomllib.loads(uncommented)["model"]


def test_qwen_is_sent_audio_only_if_a_transcription_model_is_named():
    assert transcribers(Settings(dashscope_api_key="key")) == ()
    [named] = transcribers(Settings(dashscope_api_key="key", transcription_model="ears"))
    assert named.model == "ears"
