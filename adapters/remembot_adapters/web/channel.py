"""HTTP as one more channel: a request carries an event in, and its response carries the replies out."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO, TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from remembot.actions.health import HealthCheck
from remembot.channels import CannotDeliver, CannotDownload, Core, Draft, Origin, Reply
from remembot.services import WEB, Services
from remembot_adapters.web.exchanges import Exchanges
from remembot_adapters.web.server import listen, running
from remembot_adapters.web.site import Site

if TYPE_CHECKING:
    from fastapi import FastAPI


class HttpChannel:
    name = WEB
    local = False
    whispers = True
    private_link = None
    largest_file = None

    def __init__(self, services: Services) -> None:
        self._services = services
        self._exchanges = Exchanges()

    async def run(self, core: Core) -> None:
        async with self.serving(core):
            await core.connected(self.name, "")
            await asyncio.Event().wait()

    @asynccontextmanager
    async def serving(self, core: Core) -> AsyncIterator[str]:
        services = self._services
        listener, address = await asyncio.to_thread(listen, services.settings)
        health_check = HealthCheck(services.health, services.channel_states, services.clock)
        site = Site(services, core, self._exchanges, address, health_check)
        async with running(application := _BuiltOnDemand(site), listener):
            try:
                yield address
            finally:
                site.closing.set()
                self._exchanges.close()
                await application.aclose()

    async def say(self, origin: Origin, reply: Reply) -> None:
        if not self._exchanges.send(origin, reply):
            raise CannotDeliver("The request that it answers has ended.")

    async def whisper(self, origin: Origin, reply: Reply) -> None:
        await self.say(origin, reply)

    async def download(self, handle: str, into: IO[bytes]) -> None:
        if (body := self._exchanges.uploads.pop(handle, None)) is None:
            raise CannotDownload("I can't reach that file from here. Send it again where you sent it first.")
        async for chunk in body:
            await asyncio.to_thread(into.write, chunk)

    @asynccontextmanager
    async def draft(self, origin: Origin) -> AsyncIterator[Draft]:
        yield _Streamed(self._exchanges, origin)


class _BuiltOnDemand:
    """The application, built at the first request. It takes 12 MB of RAM, and many bots never get one."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._building = asyncio.Lock()
        self._built: FastAPI | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._building:
            # On a thread, because importing the web framework would hold up every reply.
            self._built = self._built or await asyncio.to_thread(self._build)
        await self._built(scope, receive, send)

    async def aclose(self) -> None:
        if self._built:
            await self._built.state.mcp.aclose()

    def _build(self) -> "FastAPI":
        from remembot_adapters.web.application import create_application

        application = create_application(self._site.services.settings)
        application.state.site = self._site
        return application


class _Streamed:
    """A draft that streams to the waiting request.

    Finishing never fails: a client that left can read the answer later.
    """

    interval = 0.05

    def __init__(self, exchanges: Exchanges, origin: Origin) -> None:
        self._exchanges = exchanges
        self._origin = origin

    async def show(self, text: str) -> None:
        self._exchanges.send(self._origin, text)

    async def finish(self, reply: Reply) -> None:
        self._exchanges.send(self._origin, reply)
