"""The dashboard and the HTTP API."""

from remembot.services import Services, WebChannel
from remembot.settings.schema import Settings


def create(settings: Settings, *, services: Services | None = None) -> WebChannel | None:
    """Return the web channel if given `services`.

    The bot asks for it by name, since it only runs beside other channels.
    """
    if services is None:
        return None
    from remembot_adapters.web.channel import HttpChannel

    return HttpChannel(services)
