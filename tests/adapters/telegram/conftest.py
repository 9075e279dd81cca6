import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from remembot.channels import MenuEntry
from remembot.settings.schema import Settings
from remembot_adapters.telegram import api, create, polling
from tests.standins.telegram import TelegramStandIn


class RecordingCore:
    def __init__(self):
        self.menu = [MenuEntry("remember", "Save a fact"), MenuEntry("forget", "Forget a fact")]
        self.greetings = []
        self.outages = []
        self.events = asyncio.Queue()

    def disconnected(self, channel, why):
        self.outages.append(why)

    async def connected(self, channel, greeting):
        self.greetings.append((channel, greeting))

    async def receive(self, event):
        await self.before_accepting(event)
        self.events.put_nowait(event)
        return asyncio.Future()  # Never handled: polling must not wait for that.

    async def before_accepting(self, event):
        pass

    async def next(self):
        return await asyncio.wait_for(self.events.get(), 20)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(polling, "PAUSES", (0.001,))
    monkeypatch.setattr(api, "RETRY_PAUSES", (0, 0))


@pytest.fixture
async def platform():
    async with TelegramStandIn() as platform:
        yield platform


@pytest.fixture
def core():
    return RecordingCore()


@pytest.fixture
def make_channel(platform):
    def make(**changes):
        settings = {"telegram_token": platform.token, "telegram_api_url": platform.url, "platform_pacing": False}
        return create(Settings(**settings | changes))

    return make


@pytest.fixture
def running(platform, core):
    @asynccontextmanager
    async def run(channel):
        task = asyncio.create_task(channel.run(core))
        try:
            await platform.ready()
            yield channel
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return run


@pytest.fixture
async def channel(make_channel, running):
    async with running(make_channel()) as channel:
        yield channel


@pytest.fixture
def ana(platform):
    return platform.user("Ana")


@pytest.fixture
def lab(platform):
    return platform.room("lab")


@pytest.fixture
async def bot(chat, platform, make_channel):
    """The whole bot, behind the stand-in."""
    chat.app.add(channel := make_channel())
    task = asyncio.create_task(channel.run(chat.app.pipeline))
    await platform.ready()
    yield chat
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
