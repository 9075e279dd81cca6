"""The dashboard and the HTTP API."""

from remembot.services import Services, WebChannel
from remembot.settings.schema import Settings


def create(settings: Settings, *, services: Services | None = None) -> WebChannel | None:
    """It runs beside the other channels and never in their place, so the bot asks for it by name."""
    if services is None:
        return None
    from remembot_adapters.web.channel import HttpChannel

    return HttpChannel(services)
