"""The engine on a fake clock, with people who talk to it and no bot in between."""

import hashlib
import io
import itertools
import json
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from sqlalchemy import func, select

from remembot_memory.admin import Maintenance
from remembot_memory.engine.engine import Engine
from remembot_memory.engine.scope import Scope
from remembot_memory.forgetting.selection import Selection
from remembot_memory.forgetting.withdraw import MessageChanges
from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.protocols import Policy
from remembot_memory.records.queries import Search
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.records.types import Role, State, Turn
from remembot_memory.storage import rows
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.schema import metadata, records
from remembot_memory.view import ChatView

ROOM = "discord:lounge"
_messages = itertools.count(1)


def invented(number):
    """A word that is in no dictionary, inside no other such word, and its own stem."""
    digest = hashlib.sha256(str(number).encode()).digest()
    return "Z" + "".join("bdfgkmnprt"[a % 10] + "aiou"[b % 4] for a, b in itertools.pairwise(digest[:6])) + "x"


def on_disk(path):
    """The lower-cased bytes of a SQLite database and its WAL."""
    return b"".join(file.read_bytes() for file in Path(path).parent.glob(f"{Path(path).name}*")).lower()


async def bring(view, text):
    await view.imports.import_file(io.BytesIO(text.encode()), "list.md")


CONTROLS = ["distinct", "contradicts", "distinct", "same", "distinct"]


class Model:
    """Leaves the learning to the rules. It gets the control pairs right, and gives all others the same verdict."""

    def __init__(self):
        self.calls = 0
        self.down = False
        self.verdict = "distinct"
        self.meanwhile = None
        """Awaited during each call."""

    async def complete(self, instructions, material, *, schema, max_tokens, person):
        self.calls += 1
        if self.down:
            raise ModelUnavailable("The model is down.")
        if self.meanwhile:
            await self.meanwhile()
        if "verdicts" in schema["properties"]:
            return json.dumps({"verdicts": [self.verdict] * (len(material.splitlines()) - len(CONTROLS)) + CONTROLS})
        return "{}"


class World:
    def __init__(self, location, clock, *, model=None, embedder=None, **policy):
        self.location, self.clock, self.model, self.embedder = location, clock, model, embedder
        self.policy = Policy(**policy)

    async def __aenter__(self):
        self._stack = AsyncExitStack()
        self.database = await self._stack.enter_async_context(open_database(self.location))
        self.engine = Engine(self.database, self.clock, self.policy, self.embedder, self.model)
        self.maintenance = Maintenance(self.engine)
        self.messages = MessageChanges(self.engine)
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    async def restart(self):
        await self.__aexit__()
        await self.__aenter__()

    def with_model(self):
        self.model = self.engine.model = Model()
        return self.model

    def person(self, account, room=None, **standing):
        return Talker(self, Scope(engine=self.engine, account=account, room=room, **standing))

    async def jobs(self, **later):
        self.clock.advance(**later)
        return await self.maintenance.run_due()

    async def query(self, statement):
        async with self.database.single_query() as db:
            return (await db.execute(statement)).all()

    async def stored(self, *where, of=rows.Record):
        async with self.database.read() as db:
            return await rows.load(db, of, *where)

    async def states(self):
        return dict(await self.query(select(records.c.id, records.c.state)))

    async def state(self, record):
        """None once it has no row."""
        return (await self.states()).get(record.id)

    async def sizes(self):
        tables = metadata.tables.items()
        return {name: (await self.query(select(func.count()).select_from(table)))[0][0] for name, table in tables}


class Talker(ChatView):
    def __init__(self, world, scope):
        super().__init__(scope)
        self.world = world

    async def say(self, text, message=None, **details):
        self.world.clock.advance(seconds=1)
        return await self.log.add(text, message=message or f"discord:{next(_messages)}", **details)

    async def tell(self, text, **details):
        """Say it and have it distilled. Returns the facts that quote it."""
        turn = await self.say(text, **details)
        await self.world.maintenance.settle()
        return [fact for fact in await self.facts.listed() if turn.id in fact.turns]

    async def remember(self, text, deliberate=True, **details):
        """Without `deliberate` the fact decays, as a learned one does."""
        self.world.clock.advance(seconds=1)
        fact = (await self.facts.remember(text, **details)).fact
        if deliberate:
            return fact
        async with self.world.engine.change() as change:
            return await change.save(replace(fact, deliberate=False))

    async def answer(self, question, reply, given=(), use=Use.HOT):
        """Log the bot's reply, written with these records in its prompt."""
        items = tuple(TraceItem(record.id, use, {"keywords": 1.0} if use is Use.RECALLED else {}) for record in given)
        await self.log.answered(question, reply, Trace(items=items, model="stand-in"))

    async def ask(self, question, reply, given=(), use=Use.HOT):
        """Returns the reply's turn."""
        turn = await self.say(question)
        await self.answer(turn, reply, given, use)
        [answer] = await self.world.stored(records.c.role == Role.BOT, records.c.id > turn.id, of=Turn)
        return answer

    async def forget(self, *what, erase_now=False):
        """Records, or some words."""
        by_words = isinstance(what[0], str)
        chosen = await self.forgetting.select(*what) if by_words else Selection(tuple(record.id for record in what))
        return await self.forgetting.forget(chosen, erase_now=erase_now)

    async def recall(self, query, k=10, past=False):
        return (await self.search(Search(text=query, k=k, past=past))).hits

    async def believes(self):
        facts = await self.facts.listed(in_force=True)
        return sorted(fact.text.rstrip(".") for fact in facts if fact.state is State.ACTIVE)

    async def reasons(self):
        """The ledger, oldest first."""
        entries, _ = await self.ledger(None, skip=0, limit=1_000)
        return [(entry.reason, entry.record) for entry in reversed(entries)]

    async def readable(self, query):
        """All the text that can be had here, in lower case."""
        viewer, window = await self._scope.viewer(), await self.log.window()
        found = [hit.record for hit in await self.recall(query, k=500, past=True)]
        found += [*await self.facts.listed(), *(await self.facts.hot()).facts, *window.turns, window.summary]
        exported = json.dumps(await self.export()) if viewer.alone else ""
        return "\n".join([exported, *(record.whole_text for record in found if record)]).lower()
