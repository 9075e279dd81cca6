"""Telegram, through python-telegram-bot."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from remembot.channels import Channel
from remembot.settings.schema import Settings

UNUSED_EXTRAS = ("cryptography", "httpx._main")
"""The library imports these if it can, for Telegram Passport and httpx's command line. They take 10 MB of RAM."""


def create(settings: Settings) -> Channel | None:
    token = settings.telegram_token.get_secret_value().strip() if settings.telegram_token else ""
    if not token:
        return None
    # Imported here so that a bot without Telegram does not pay for the library at start-up.
    with _without_extras():
        from remembot_adapters.telegram.channel import TelegramChannel

    return TelegramChannel(token, api_url=settings.telegram_api_url, paced=settings.platform_pacing)


@contextmanager
def _without_extras() -> Iterator[None]:
    hidden = dict.fromkeys(name for name in UNUSED_EXTRAS if name not in sys.modules)
    sys.modules.update(hidden)  # type: ignore[arg-type]  # None there makes an import fail.
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
