"""The objects that every web request uses."""

import asyncio
from dataclasses import dataclass, field

from remembot.actions.health import HealthCheck
from remembot.channels import Core
from remembot.services import Services
from remembot_adapters.web.exchanges import Exchanges


@dataclass(frozen=True, slots=True)
class Site:
    services: Services
    core: Core
    exchanges: Exchanges
    address: str
    health_check: HealthCheck
    closing: asyncio.Event = field(default_factory=asyncio.Event)
