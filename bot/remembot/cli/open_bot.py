"""Open the whole bot for a subcommand that needs it."""

import asyncio
from collections.abc import Awaitable, Callable

from remembot.app.app import App
from remembot.app.store import store_of
from remembot.cli.startup import load_and_log, plain_errors, say, tell, with_key
from remembot.settings.load import Loaded
from remembot.settings.schema import Settings
from remembot_memory.admin import refuse_if_lost


def with_app(work: Callable[[App], Awaitable[None]], first: Callable[[Loaded], Loaded] = lambda loaded: loaded) -> None:
    """Load the settings, open the bot and run `work`.

    `first` may change the settings, or refuse, before anything is opened.
    """

    async def opened(settings: Settings) -> None:
        async with App.open(settings, tell_console=say) as bot:
            await work(bot)

    with plain_errors():
        loaded = first(load_and_log())
        for notice in loaded.notices():
            tell(notice)
        refuse_if_lost(store_of(loaded.settings))
        asyncio.run(opened(with_key(loaded.settings)))
