"""Run the channels concurrently, restart those that fail, and stop on a signal."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.metadata import entry_points
from math import inf
from time import monotonic

from remembot.app.app import CHANNELS, App
from remembot.app.scheduler import share_heaps, tune_garbage_collector
from remembot.channels import Channel, ChannelError, Core
from remembot.channels.channel import redelivers, shard_of
from remembot.pipeline.outages import OutageAwareCore
from remembot.services import WEB
from remembot.settings.schema import Settings
from remembot.state.inbox import Presence
from remembot.state.outbox import ChannelStates, Condition
from remembot_memory.records.errors import RemembotError, StorageError

log = logging.getLogger(__name__)
DRAIN_SECONDS = 6
LAST_SECOND = 9
FIRST_RETRY_SECONDS = 2
# Discord resets a token that logs in more than 1,000 times a day.
LONGEST_RETRY_SECONDS = 300
CLAIM_SECONDS = 1
# After PostgreSQL drops its connection, the process that was serving a channel gets this long to take it back.
HEAD_START_SECONDS = 2
# A process that cannot reach the database would go on disturbing the polling of the one that has taken over.
CUT_OFF_SECONDS = 60


def stop_signal() -> asyncio.Event:
    """Return an event that SIGTERM or Ctrl-C sets.

    The process then exits within LAST_SECOND seconds, or at a second Ctrl-C.
    """
    stop = asyncio.Event()
    # A thread, because a statement waiting for a lock, or a model being downloaded, outlasts every cancellation.
    deadline = threading.Timer(LAST_SECOND, _exit_now)
    deadline.daemon = True

    def on_signal(number: int) -> None:
        if not deadline.is_alive():
            deadline.start()
        elif number == signal.SIGINT:
            _exit_now()
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels the task instead.
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    return stop


def _exit_now() -> None:
    log.warning("Stopping without waiting any longer. Accepted messages and unfinished jobs resume at the next start.")
    os._exit(0)


def configured_channels(settings: Settings) -> list[Channel]:
    return [channel for entry in entry_points(group=CHANNELS) if (channel := entry.load()(settings))]


async def serve(app: App, channels: Sequence[Channel]) -> bool:
    """Serve the channels. Returns True after a signal, or False once every channel has failed for good."""
    stop = stop_signal()
    share_heaps()
    for channel in channels:
        app.add(channel)
        app.services.channel_states.set(channel.name, Condition.STARTING)
    loading = asyncio.gather(app.load_embedder(), _announce_website(app))
    loading.add_done_callback(lambda _: tune_garbage_collector())
    running = asyncio.gather(*(serve_channel(app, channel) for channel in channels)) if channels else asyncio.Future()
    running.add_done_callback(lambda _: stop.set())
    try:
        async with app.working():
            await stop.wait()
            app.pipeline.closing = True
            if channels and not running.done():
                log.warning("Stopping. Answers not ready in %d seconds wait for the next start.", DRAIN_SECONDS)
            # Discord can send only while it is connected, so the channels stop last.
            await app.pipeline.drain(DRAIN_SECONDS)
        return not running.done()
    finally:
        running.cancel()
        loading.cancel()
        await asyncio.gather(running, loading, return_exceptions=True)
        await app.services.website.aclose()
        await app.pipeline.drain(0)


async def open_website(app: App) -> str | None:
    """Start the web server, and return its address. None if it is turned off or cannot start."""
    try:
        return await app.services.website.address() if app.services.settings.web else None
    except RemembotError as error:
        log.warning("%s", error)
        return None


async def _announce_website(app: App) -> None:
    if address := await open_website(app):
        await app.pipeline.connected(
            WEB, f"The dashboard is at {address}/memory. Send the bot /dashboard for your link."
        )


async def serve_channel(app: App, channel: Channel) -> None:
    """Run the channel whenever no other process does, until it fails for good."""
    presence, states = app.services.presence, app.services.channel_states
    core = OutageAwareCore(channel, app.pipeline, app.services, app.alert_operators)
    shard = shard_of(channel)
    duty = f"{channel.name}-{shard.replace('/', '-of-')}" if shard else channel.name
    title = f"{channel.name.title()} shard {shard}" if shard else channel.name.title()
    with closing(core):
        while True:
            await _wait_for_lock(presence, duty, states, channel.name, title)
            running = asyncio.create_task(keep_running(channel, core, states))
            losing = asyncio.create_task(
                _wait_until_lock_is_lost(presence, duty, CUT_OFF_SECONDS if redelivers(channel) else inf)
            )
            try:
                ended, _ = await asyncio.wait([running, losing], return_when=asyncio.FIRST_COMPLETED)
            finally:
                running.cancel()
                losing.cancel()
                await asyncio.wait([running, losing])
            if running in ended:
                return await presence.give_up(duty)


async def _wait_for_lock(presence: Presence, duty: str, states: ChannelStates, name: str, title: str) -> None:
    """Wait until this process holds the channel's lock."""
    why = (
        f"Another Remembot process is serving {title} from this database. This one waits, and takes over if that one "
        "stops. If you did not mean to start two, stop either."
    )
    told = ""
    while True:
        try:
            if not await presence.is_taken(duty):
                await asyncio.sleep(HEAD_START_SECONDS if told else 0)
                if await presence.claim(duty):
                    return states.set(name, Condition.STARTING)
            condition, news = Condition.STANDBY, why
        except StorageError as error:
            condition, news = Condition.DOWN, f"{title} waits for the database. {error}"
        states.set(name, condition, news)
        if news != told:
            log.warning("%s", news)
            told = news
        await asyncio.sleep(CLAIM_SECONDS)


async def _wait_until_lock_is_lost(presence: Presence, duty: str, patience: float) -> None:
    """Return once this process has lost the channel's lock, or could not confirm it for `patience` seconds."""
    sure_at = monotonic()
    while True:
        await asyncio.sleep(CLAIM_SECONDS)
        try:
            if not await presence.claim(duty):
                return
            sure_at = monotonic()
        except StorageError:
            # Until then the channel goes on, so that people can be told why they wait.
            if monotonic() - sure_at > patience:
                return


async def keep_running(channel: Channel, core: Core, states: ChannelStates) -> None:
    """Run the channel, and restart it with growing pauses until it fails for good."""
    wait = FIRST_RETRY_SECONDS
    while True:
        started = monotonic()
        try:
            return await channel.run(core)
        except ChannelError as error:
            why = str(error)
            if not error.retry:
                log.error("%s has stopped. %s", channel.name.title(), why)
                return states.set(channel.name, Condition.STOPPED, why)
        except Exception:
            log.exception("%s failed unexpectedly.", channel.name.title())
            why = "The log has the error."
        if monotonic() - started > LONGEST_RETRY_SECONDS:
            wait = FIRST_RETRY_SECONDS
        states.set(channel.name, Condition.DOWN, why)
        log.warning("%s is down, and will be tried again in %d seconds. %s", channel.name.title(), wait, why)
        await asyncio.sleep(wait)
        wait = min(wait * 2, LONGEST_RETRY_SECONDS)
