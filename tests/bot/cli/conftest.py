"""`init` and `doctor` dial whatever the settings name, so here every address is a stand-in's."""

import asyncio
import logging
import sys
import threading

import pytest
from typer.testing import CliRunner

from remembot.cli import app
from tests.standins.discord import DiscordStandIn
from tests.standins.telegram import TelegramStandIn


@pytest.fixture(autouse=True)
def the_usual_log_afterwards(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    yield
    logging.captureWarnings(False)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "dot-config"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
async def discord(monkeypatch):
    async with DiscordStandIn() as platform:
        for name in ("REMEMBOT_DISCORD_API_URL", "REMEMBOT_DISCORD_GATEWAY_URL"):
            monkeypatch.setenv(name, platform.env[name])
        yield platform


@pytest.fixture
async def telegram(monkeypatch):
    async with TelegramStandIn() as platform:
        monkeypatch.setenv("REMEMBOT_TELEGRAM_API_URL", platform.env["REMEMBOT_TELEGRAM_API_URL"])
        yield platform


@pytest.fixture
def remembot(home, discord, telegram, monkeypatch):
    """The command line, on a thread, while the stand-ins answer from this one."""
    monkeypatch.setenv("REMEMBOT_EMBEDDER", "none")

    async def run(*arguments, lines=(), env=None):
        typed = "".join(f"{line}\n" for line in lines)
        return await asyncio.to_thread(CliRunner().invoke, app, arguments, input=typed, env=env, catch_exceptions=False)

    return run
