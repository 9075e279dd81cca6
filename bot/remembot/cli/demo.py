"""The dashboard on sample data, in a folder that is thrown away."""

import asyncio
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from pydantic import SecretStr

from remembot.app import App
from remembot.cli.running import say
from remembot.cli.talking import add_terminal, is_interactive, link_for
from remembot.configuring.loading import load_settings
from remembot.demo.staging import ACCOUNT, NAME, SetBackClock, stage
from remembot.monitoring.logs import start_logging
from remembot.running.stopping import stop_signal
from remembot.settings import Settings
from remembot_memory.errors import RemembotError
from remembot_memory.storage.file import new_key

BORROWED = {"embedder", "web_host", "web_port", "web_url"}


def demo(browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True) -> None:
    """See the dashboard on sample data. Your own memory, tokens and models are left alone."""
    try:
        start_logging([])
        with TemporaryDirectory(prefix="remembot-demo-") as folder:
            asyncio.run(_show(_settings(Path(folder)), browser))
    except RemembotError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(1) from None


def _settings(folder: Path) -> Settings:
    """Built without reading the environment, which may name the real database."""
    own = load_settings()
    borrowed = {name: getattr(own, name) for name in BORROWED & own.model_fields_set}
    settings = Settings.model_construct(None, **{"home": folder, "web_port": 0} | borrowed)
    return settings.with_key(SecretStr(new_key()))  # Never saved, so what a kill leaves of the chat cannot be read.


async def _show(settings: Settings, browser: bool) -> None:
    stop, clock = stop_signal(), SetBackClock()
    say(f"Making up five months of sample memories for {NAME}...")
    async with App.open(settings, clock=clock, tell_console=say, sample=True) as bot:
        terminal = add_terminal(bot, ACCOUNT)
        await bot.load_embedder()
        await stage(bot, clock)
        say(f"The dashboard, on sample data: {await link_for(bot, ACCOUNT)}")
        async with bot.working():
            if not is_interactive():
                say("Ctrl-C ends the demo, and deletes its data.")
                await stop.wait()
                return
            if browser:  # With a link of its own, so that the printed one still works.
                await asyncio.to_thread(webbrowser.open, await link_for(bot, ACCOUNT))
            say(f"Chat here as {NAME} and watch it change: try /remember I play chess. /quit deletes the sample data.")
            chatting = asyncio.create_task(terminal.run(bot.agent))
            chatting.add_done_callback(lambda _: stop.set())
            await stop.wait()
            chatting.cancel()
            await bot.agent.drain(0)
