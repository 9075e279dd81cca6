"""Checking whether this process's database and channels are working."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Gauge, Info, generate_latest

from remembot.monitoring.metrics import REGISTRY
from remembot.state.outbox import ChannelStates, Condition
from remembot_memory.records.errors import StorageError
from remembot_memory.records.jobs import Health, JobKind
from remembot_memory.records.protocols import Clock

PATIENCE_SECONDS = 5
# Anyone may ask for the health, so asking often must not keep the database busy.
FRESH_FOR = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class HealthReport:
    store: Health | None
    """None while the database does not answer."""
    channels: Mapping[str, Condition]

    @property
    def ok(self) -> bool:
        serving = (Condition.UP, Condition.STANDBY)
        return self.store is not None and all(condition in serving for condition in self.channels.values())


class HealthCheck:
    """Reports the health, and asks the database at most once in FRESH_FOR."""

    def __init__(self, health: Callable[[], Awaitable[Health]], states: ChannelStates, clock: Clock) -> None:
        self._health = health
        self._states = states
        self._clock = clock
        self._store: Health | None = None
        self._asked: datetime | None = None
        self._asking = asyncio.Lock()

    async def take(self) -> HealthReport:
        async with self._asking:
            if self._asked is None or abs(self._clock() - self._asked) >= FRESH_FOR:
                self._store = await self._ask_the_database()
                self._asked = self._clock()
        return HealthReport(self._store, {name: state.condition for name, state in self._states.all().items()})

    async def _ask_the_database(self) -> Health | None:
        with suppress(StorageError, OSError):  # TimeoutError is an OSError.
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._health()
        return None


def exposition(report: HealthReport) -> bytes:
    """The metrics in Prometheus's text format. Gauges are made anew, so one that cannot be measured is left out."""
    now = CollectorRegistry()
    Info("remembot", "The version that is running.", registry=now).info({"version": version("remembot")})
    Gauge("remembot_healthy", "Whether /healthz answers 200.", registry=now).set(report.ok)
    Gauge("remembot_database_up", "Whether the database answers.", registry=now).set(report.store is not None)
    states = Gauge("remembot_channel_state", "1 for the state it is in.", ["channel", "state"], registry=now)
    for channel, current in report.channels.items():
        for condition in Condition:
            states.labels(channel, condition).set(condition is current)
    if store := report.store:
        Gauge("remembot_database_bytes", "The database's size.", registry=now).set(store.bytes)
        Gauge("remembot_people", "People that the database knows.", registry=now).set(store.people)
        due = Gauge("remembot_jobs_due", "Background jobs that are due or running.", ["kind"], registry=now)
        for kind in {*JobKind, *store.backlog}:
            due.labels(kind).set(store.backlog.get(kind, 0))
    return generate_latest(REGISTRY) + generate_latest(now)
