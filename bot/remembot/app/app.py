"""Build the engine, the services and the pipeline, and schedule the background work."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from importlib.metadata import entry_points

from remembot.agent import tools
from remembot.app.backups import BackupScheduler, check_before_opening
from remembot.app.document_folder import DocumentFolders
from remembot.app.embedder import create_embedder
from remembot.app.reminders import ReminderSender
from remembot.app.scheduler import Work, running_at_intervals, trim_heap
from remembot.app.store import store_of
from remembot.channels import Channel, Origin, Reply
from remembot.commands.notices import announce_learning, ask_which_holds
from remembot.models.embedder import ApiEmbedder
from remembot.models.router import BackgroundModel, Router
from remembot.pipeline.admit import Pipeline
from remembot.pipeline.handle import EventHandler
from remembot.services import WEB, Services, WebChannel, Website
from remembot.settings.schema import Settings
from remembot.state.access import Access, Codes
from remembot.state.buttons import Buttons
from remembot.state.inbox import Inbox, Presence
from remembot.state.languages import Languages
from remembot.state.open_questions import Interviews, ReminderQuestions
from remembot.state.outbox import ChannelStates, Outbox
from remembot.state.rate_limit import RateLimit
from remembot.state.relay import Relay
from remembot.state.spending import Spending
from remembot.state.unsaved_turns import UnsavedTurns
from remembot.state.web_keys import WebKeys
from remembot.texts.language import _
from remembot.texts.wording import escape
from remembot_memory.admin import (
    LEARNING_AT_ONCE,
    Database,
    Engine,
    Job,
    LocalEmbedder,
    Maintenance,
    MessageChanges,
    Rooms,
    Scope,
    announcement_kind,
    follow_rules,
    health,
    open_database,
    question_kind,
)
from remembot_memory.records.audience import Visit
from remembot_memory.records.errors import EmbedderUnavailable, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.protocols import Clock, Embedder, system_clock
from remembot_memory.records.types import PersonId, RecordId, Room
from remembot_memory.view import ChatView, Documents, VisitScope, WebView

log = logging.getLogger(__name__)

CHANNELS = "remembot.channels"
JOBS_INTERVAL = timedelta(seconds=1)
FOLDER_INTERVAL = timedelta(seconds=5)
TRIM_INTERVAL = timedelta(seconds=30)
EXPIRY_INTERVAL = timedelta(minutes=10)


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
        spending = Spending(database, clock, settings.person_daily_tokens, settings.person_monthly_tokens)
        router = Router(settings, spending, clock, self.alert_operators)
        if isinstance(embedder, ApiEmbedder):
            embedder.meter = router.meter
        model = BackgroundModel(router) if router.configured else None
        self._engine = engine = Engine(database, clock, settings.policy, embedder, model)
        days = 0 if sample else settings.backup_days
        self.backup_scheduler = BackupScheduler(engine, store_of(settings), days, self.alert_operators)
        at_once = settings.learning_at_once or (1 if router.background_calls_queue else LEARNING_AT_ONCE)
        self.maintenance = Maintenance(engine, self.backup_scheduler.clean_backups, at_once)
        outbox, states, presence = Outbox(clock), ChannelStates(clock), Presence(database.locks())
        self.services = Services(
            settings=settings,
            clock=clock,
            view=self._view,
            visit=self._web_view,
            rooms=Rooms(engine),
            languages=Languages(database, Rooms(engine)),
            documents=Documents(engine),
            router=router,
            spending=spending,
            tools=tools.offered,
            outbox=outbox,
            relay=Relay(database, clock, outbox, states),
            channel_states=states,
            presence=presence,
            access=Access(database, settings.allow, partial(follow_rules, engine)),
            message_limit=RateLimit(database, clock, "messages", settings.messages_per_minute),
            write_limit=RateLimit(database, clock, "writes", settings.messages_per_minute),
            buttons=Buttons(database, clock),
            codes=Codes(database, clock),
            web_keys=WebKeys(database, clock),
            website=Website(self._serving_web),
            unsaved_turns=UnsavedTurns(database, clock, presence.id),
            interviews=Interviews(clock),
            reminder_questions=ReminderQuestions(clock),
            health=partial(health, database, engine.queue),
            learn_without_model=self.maintenance.learn_without_model,
            still_in_backups=self.backup_scheduler.still_in_backups,
            sample=sample,
        )
        self.document_folders = DocumentFolders(self.services.documents, settings.document_folders)
        self.reminder_sender = ReminderSender(self.services, engine)
        inbox = Inbox(database, clock, presence)
        self.pipeline = Pipeline(
            self.services,
            inbox,
            EventHandler(self.services, inbox, MessageChanges(engine), self._catch_up),
            tell_console,
        )
        self._only_for: Origin | None = None
        self._serves_rooms = True
        self._announcing = asyncio.Lock()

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
            database = await stack.enter_async_context(open_database(settings.database, settings.key))
            embedder = create_embedder(settings)
            if isinstance(embedder, ApiEmbedder):
                stack.push_async_callback(embedder.aclose)
            app = cls(settings, database, embedder, clock, tell_console, sample)
            stack.push_async_callback(app.services.presence.aclose)
            stack.push_async_callback(app.services.router.aclose)
            stack.push_async_callback(app.services.website.aclose)
            await stack.enter_async_context(app.backup_scheduler.watching())
            yield app

    def add(self, channel: Channel) -> None:
        self.services.outbox.channels[channel.name] = channel

    def work_only_for(self, account: str, *, in_a_room: bool = False) -> None:
        """Run only this account's jobs and, in a room, those of documents.

        Other people's are left to the process that serves them, which may have other settings.
        """
        self._only_for, self._serves_rooms = Origin(account=account), in_a_room

    async def update_documents(self) -> None:
        """Reread the operator's folders if they have changed."""
        if self._serves_rooms:
            await self.document_folders.refresh()

    async def embed_documents(self) -> None:
        if self._serves_rooms:
            await self.maintenance.documents.run_due()

    async def load_embedder(self) -> None:
        if isinstance(embedder := self._engine.embedder.inner, LocalEmbedder):
            try:
                await embedder.load()
            except EmbedderUnavailable as error:
                log.warning("%s Until then, recall is by keywords only.", error)

    def working(self) -> AbstractAsyncContextManager[None]:
        """Run background work for as long as the returned context is entered."""
        jobs = self.maintenance
        workers = (jobs.quick, jobs.learning, jobs.aging)
        often = [partial(self._run, worker.run_due) for worker in workers] + [
            self.embed_documents,
            self._announce_after_others,
            self.reminder_sender.deliver,
        ]
        often += [self.services.presence.renew, self.pipeline.pick_up, self.services.relay.deliver]
        often += [self.backup_scheduler.report_damage, self.backup_scheduler.look_for_erasures]
        often += [self.services.unsaved_turns.catch_up]
        seldom: list[Work] = [self._expire, self.backup_scheduler.back_up]
        intervals = dict.fromkeys(often, JOBS_INTERVAL) | dict.fromkeys(seldom, EXPIRY_INTERVAL)
        return running_at_intervals(intervals | {trim_heap: TRIM_INTERVAL, self.update_documents: FOLDER_INTERVAL})

    def embedding(self) -> AbstractAsyncContextManager[None]:
        """Load the embedder and give new records their vectors, in the background. Learning is left to the bot."""
        embed = partial(self._run, self.maintenance.quick.run_due)
        return running_at_intervals({self.load_embedder: EXPIRY_INTERVAL, embed: JOBS_INTERVAL})

    async def settle(self) -> None:
        """Finish all pending memory work, and tell people what was learned."""
        await self.pipeline.drain()
        await self.update_documents()
        await self.maintenance.settle(await self._owner())
        await self._announce_after_others()
        await self.reminder_sender.deliver()

    async def _announce_after_others(self) -> None:
        """Announce, after the background run has ended. It may have taken a notice that an exit would cut off."""
        async with self._announcing:
            await self.announce()

    async def announce(self) -> None:
        here = [name for name in self.services.outbox.channels if not self.services.channel_states.away(name)]
        handlers = {announcement_kind(name): partial(self._announce, announce_learning) for name in here}
        handlers |= {question_kind(name): partial(self._announce, ask_which_holds) for name in here}
        await self._run(self.maintenance.worker(handlers).run_due)

    async def _announce(
        self, tell: Callable[[Services, Origin, Sequence[RecordId]], Awaitable[None]], job: Job
    ) -> None:
        if news := await self.maintenance.announcement(job):
            origin = Origin(account=news.account, room=Room(news.room) if news.room else None)
            async with self.services.languages.of_person(origin):
                await tell(self.services, origin, news.facts)

    async def _expire(self) -> None:
        self.services.unsaved_turns.expire()
        self.services.reminder_questions.expire()
        await self.maintenance.tick()

    async def _catch_up(self) -> None:
        if self._engine.model is None:  # Rules take no time, and a reply must never wait for a model's distilling.
            await self._run(self.maintenance.learning.run_due)
        await self._run(self.maintenance.quick.run_due)
        await self.embed_documents()
        await self.announce()

    async def _run(self, run_due: Callable[[PersonId | None], Awaitable[object]]) -> None:
        await run_due(await self._owner())

    async def _owner(self) -> PersonId | None:
        return await self._view(self._only_for).person() if self._only_for else None

    def _view(self, origin: Origin, *, aside: bool = False) -> ChatView:
        room = origin.room.id if origin.room else None
        at = Scope(
            engine=self._engine, account=origin.account, room=room, name=origin.name, aside=aside, admin=origin.admin
        )
        return ChatView(at)

    def _web_view(self, visit: Visit) -> WebView:
        return WebView(VisitScope(engine=self._engine, account=visit.account, visit=visit))

    @asynccontextmanager
    async def _serving_web(self) -> AsyncIterator[str]:
        if not self.services.settings.web:
            raise Refused(Phrase("The dashboard and the API are turned off. My operator can set REMEMBOT_WEB=true."))
        [entry] = entry_points(group=CHANNELS, name=WEB)
        # On a thread, because importing the web server would hold up every reply.
        web: WebChannel = await asyncio.to_thread(entry.load(), self.services.settings, services=self.services)
        self.add(web)
        async with web.serving(self.pipeline) as address:
            yield address

    async def alert_operators(self, news: str) -> None:
        for operator in await self.services.access.operators():
            async with self.services.languages.of_person(Origin(account=operator)):
                await self.services.relay.whisper(operator, Reply(escape(_(news))), once_a_day=True)
