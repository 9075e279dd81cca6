"""Telegram, through python-telegram-bot."""

from remembot.channels import Channel
from remembot.settings.schema import Settings


def create(settings: Settings) -> Channel | None:
    token = settings.telegram_token.get_secret_value().strip() if settings.telegram_token else ""
    if not token:
        return None
    # Imported here so that a bot without Telegram does not pay for the library at start-up.
    from remembot_adapters.telegram.channel import TelegramChannel

    return TelegramChannel(token, api_url=settings.telegram_api_url, paced=settings.platform_pacing)
