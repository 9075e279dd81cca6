"""Putting the bot together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from importlib.metadata import entry_points

from remembot.channels import Channel, Origin, Reply
from remembot.core.agent import Agent
from remembot.core.handling import Handling
from remembot.interview.steps import Interviews
from remembot.models.background import BackgroundModel
from remembot.models.embedder import ApiEmbedder, create_embedder
from remembot.models.router import Router
from remembot.notices import announce_learning
from remembot.reminding.delivery import Courier
from remembot.reminding.questions import Questions
from remembot.running.garbage import give_back_memory
from remembot.running.safekeeper import Safekeeper, check_before_opening, store_of
from remembot.running.scheduler import Work, ticking
from remembot.scratch import Scratch
from remembot.sending.outbox import Outbox
from remembot.sending.relay import Relay
from remembot.services import Services
from remembot.settings import Settings
from remembot.state.access import Access
from remembot.state.buttons import Buttons
from remembot.state.channels import ChannelStates
from remembot.state.codes import Codes
from remembot.state.inbox import Inbox
from remembot.state.presence import Presence
from remembot.state.web_keys import Key, WebKeys
from remembot.website import WEB, WebChannel, Website
from remembot.wording import escape
from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.engine import Engine
from remembot_memory.errors import EmbedderUnavailable, Refused
from remembot_memory.jobs.health import health
from remembot_memory.jobs.queue import Job, announcement_kind
from remembot_memory.lifecycle.withdrawing import Messages
from remembot_memory.maintenance import Maintenance
from remembot_memory.people.rooms import Rooms
from remembot_memory.protocols import Clock, Embedder, system_clock
from remembot_memory.records import PersonId, Room
from remembot_memory.standpoint import Standpoint
from remembot_memory.storage import Database
from remembot_memory.view import ChatView
from remembot_memory.visiting import Visit, VisitView

log = logging.getLogger(__name__)

CHANNELS = "remembot.channels"
LOOK_FOR_JOBS = timedelta(seconds=1)
GIVE_BACK_MEMORY = timedelta(seconds=30)
LET_TIME_PASS = timedelta(minutes=10)


class App:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        embedder: Embedder | None,
        clock: Clock,
        tell_console: Callable[[str], None],
        sample: bool = False,
    ) -> None:
        router = Router(settings, database, clock, self.alert_operators)
        model = BackgroundModel(router) if router.configured else None
        self._engine = engine = Engine(database, clock, settings.policy, embedder, model)
        days = 0 if sample else settings.backup_days
        self.safekeeper = Safekeeper(engine, store_of(settings), days, self.alert_operators)
        self.maintenance = Maintenance(engine, self.safekeeper.clean_backups)
        outbox, states, presence = Outbox(), ChannelStates(clock), Presence(database.locks())
        self.services = Services(
            settings=settings,
            clock=clock,
            view=self._view,
            visit=self._visit,
            rooms=Rooms(engine),
            router=router,
            outbox=outbox,
            relay=Relay(database, clock, outbox, states),
            channel_states=states,
            presence=presence,
            access=Access(database, settings.allow),
            buttons=Buttons(database, clock),
            codes=Codes(database, clock),
            web_keys=WebKeys(database, clock),
            website=Website(self._serving_web),
            scratch=Scratch(clock),
            interviews=Interviews(clock),
            reminder_questions=Questions(clock),
            health=partial(health, database, engine.queue),
            still_in_backups=self.safekeeper.still_in_backups,
            sample=sample,
        )
        self.courier = Courier(self.services, engine)
        inbox = Inbox(database, clock, presence)
        self.agent = Agent(
            self.services, inbox, Handling(self.services, inbox, Messages(engine), self._catch_up), tell_console
        )
        self._only_for: Origin | None = None

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        settings: Settings,
        *,
        clock: Clock = system_clock,
        tell_console: Callable[[str], None] = print,
        sample: bool = False,
    ) -> AsyncIterator["App"]:
        await check_before_opening(settings, clock)
        async with AsyncExitStack() as stack:
            database = await stack.enter_async_context(Database.open(settings.database, settings.key))
            embedder = create_embedder(settings)
            if isinstance(embedder, ApiEmbedder):
                stack.push_async_callback(embedder.aclose)
            app = cls(settings, database, embedder, clock, tell_console, sample)
            stack.push_async_callback(app.services.presence.aclose)
            stack.push_async_callback(app.services.router.aclose)
            stack.push_async_callback(app.services.website.aclose)
            await stack.enter_async_context(app.safekeeper.watching())
            yield app

    def add(self, channel: Channel) -> None:
        self.services.outbox.channels[channel.name] = channel

    def work_only_for(self, account: str) -> None:
        """Leave other people's jobs to the process that serves them, which may have other settings."""
        self._only_for = Origin(account=account)

    async def load_embedder(self) -> None:
        if isinstance(embedder := self._engine.meaning.embedder, LocalEmbedder):
            try:
                await embedder.load()
            except EmbedderUnavailable as error:
                log.warning("%s Until then, recall is by keywords only.", error)

    def working(self) -> AbstractAsyncContextManager[None]:
        """Background work goes on for as long as this is entered."""
        jobs = self.maintenance
        workers = (jobs.quick, jobs.learning, jobs.aging)
        often = [partial(self._run, worker.run_due) for worker in workers] + [self.announce, self.courier.deliver]
        often += [self.services.presence.renew, self.agent.pick_up, self.services.relay.deliver]
        often += [self.safekeeper.report_damage, self.safekeeper.look_for_erasures]
        seldom: list[Work] = [self._let_time_pass, self.safekeeper.back_up]
        intervals = dict.fromkeys(often, LOOK_FOR_JOBS) | dict.fromkeys(seldom, LET_TIME_PASS)
        return ticking(intervals | {give_back_memory: GIVE_BACK_MEMORY})

    async def settle(self) -> None:
        """Finish all pending memory work, and tell people what was learned."""
        await self.agent.drain()
        await self.maintenance.settle(await self._owner())
        await self.announce()
        await self.courier.deliver()

    async def announce(self) -> None:
        here = [name for name in self.services.outbox.channels if not self.services.channel_states.away(name)]
        handlers = {announcement_kind(name): self._announce for name in here}
        await self._run(self.maintenance.worker(handlers).run_due)

    async def _announce(self, job: Job) -> None:
        if news := await self.maintenance.announcement(job):
            origin = Origin(account=news.account, room=Room(news.room) if news.room else None)
            await announce_learning(self.services, origin, news.facts)

    async def _let_time_pass(self) -> None:
        self.services.scratch.expire()
        self.services.reminder_questions.expire()
        await self.maintenance.tick()

    async def _catch_up(self) -> None:
        if self._engine.model is None:  # Rules take no time, and a reply must never wait for a model's distilling.
            await self._run(self.maintenance.learning.run_due)
        await self._run(self.maintenance.quick.run_due)
        await self.announce()

    async def _run(self, run_due: Callable[[PersonId | None], Awaitable[object]]) -> None:
        await run_due(await self._owner())

    async def _owner(self) -> PersonId | None:
        return await self._view(self._only_for).person() if self._only_for else None

    def _view(self, origin: Origin, *, aside: bool = False) -> ChatView:
        room = origin.room.id if origin.room else None
        at = Standpoint(
            engine=self._engine, account=origin.account, room=room, name=origin.name, aside=aside, admin=origin.admin
        )
        return ChatView(at)

    def _visit(self, key: Key, project: int | None) -> VisitView:
        return VisitView(Visit(engine=self._engine, account=key.account, person=key.owner, project=project))

    @asynccontextmanager
    async def _serving_web(self) -> AsyncIterator[str]:
        if not self.services.settings.web:
            raise Refused("The dashboard and the API are turned off. My operator can set REMEMBOT_WEB=true.")
        [entry] = entry_points(group=CHANNELS, name=WEB)
        # On a thread, because importing the web framework would hold up every reply.
        web: WebChannel = await asyncio.to_thread(entry.load(), self.services.settings, services=self.services)
        self.add(web)
        async with web.serving(self.agent) as address:
            yield address

    async def alert_operators(self, news: str) -> None:
        for operator in await self.services.access.operators():
            await self.services.relay.whisper(operator, Reply(escape(news)), once_a_day=True)
