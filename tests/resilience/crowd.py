"""People who keep talking whatever becomes of the bot, and an audit of what it kept of their words."""

import asyncio
import random
import re
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

from sqlalchemy import select

from remembot.app.app import App
from remembot.settings.schema import Settings
from remembot_memory.storage.schema import evidence, inbox, records
from tests.world import invented

UNLIMITED = {"REMEMBOT_ALLOW": "*", "REMEMBOT_MESSAGES_PER_MINUTE": "0", "REMEMBOT_PERSON_DAILY_TOKENS": "0"}
UNLIMITED |= {"REMEMBOT_DAILY_TOKENS": "0"}
WORD = re.compile(r"Z(?:[a-z][aiou]){5}x")
ALLERGY = "I am allergic to {}"
FACT = "The {} has arrived"
PATIENCE = 60


def echo(request):
    """A model that says which words it is answering."""
    if request.background:
        return "{}"
    asked = request.messages[-1]["content"]
    return "Heard " + " ".join(re.findall(f"^{ALLERGY.format(f'({WORD.pattern})')}$", asked, re.MULTILINE))


def distinct_words():
    """Among thousands of invented words, a few are the same."""
    seen = set()
    for word in map(invented, count()):
        if word not in seen:
            seen.add(word)
            yield word


def _answered(seen):
    return WORD.findall(seen.text) if seen.text.startswith(("Heard", "Remembered", "I knew that")) else []


class Crowd:
    """Each message has a word of its own, which its reply repeats."""

    def __init__(self, platform, size, seed=0, words=None):
        self.people = [platform.user(f"{platform.name}{number}") for number in range(size)]
        self.said = defaultdict(list)
        self.saved = []
        self._platform = platform
        self._random = random.Random(seed)
        self._words = words or distinct_words()
        self._heard = set()
        self._read = 0

    @property
    def replies(self):
        """The words that have been answered."""
        # On Telegram, `shown` has the live drafts too. On Discord, a message may get its words by an edit.
        log = self._platform.shown if self._on_discord else self._platform.messages
        self._heard.update(word for seen in log[self._read :] for word in _answered(seen))
        self._read = len(log)
        return self._heard

    @property
    def repeats(self):
        """For each message that answers a word again: the earlier text, and its own."""
        first, found = {}, []
        for seen in self._in_the_chats:
            words = _answered(seen)
            found += [(first[word], seen.text) for word in words if word in first][:1]
            first |= dict.fromkeys(words, seen.text)
        return found

    @property
    def unfinished(self):
        return [seen for seen in self._in_the_chats if "Heard".startswith(seen.text[:5]) and not _answered(seen)]

    @property
    def _in_the_chats(self):
        return self._platform.replies if self._on_discord else self._platform.messages

    @property
    def _on_discord(self):
        return self._platform.name == "discord"

    async def agree(self):
        for person in self.people:
            await self._send(person, "/memory on")
        for _ in self.people:
            await self._platform.next_reply("Memory is on", PATIENCE)

    @asynccontextmanager
    async def talking(self):
        """On leaving, waits until every message has been answered."""
        enough = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            for person in self.people:
                group.create_task(self._talk(person, enough))
            yield
            enough.set()

    async def answered(self, more):
        target = len(self.replies) + more
        await self._platform.until(lambda: len(self.replies) >= target, f"{more} more answers", PATIENCE)

    async def audit(self, location, key=None, others=()):
        """With the bot stopped. Its unfinished jobs are run first, as they would be once their leases ran out."""
        settings = Settings(database_url=str(location), database_key=key, embedder="none")
        async with App.open(settings, clock=lambda: datetime.now(UTC) + timedelta(hours=1)) as app:
            assert not (await app.maintenance.run_due()).failed
            async with app._engine.database.read() as db:
                stored = (await db.execute(select(records).order_by(records.c.id))).all()
                proofs = Counter(await db.scalars(select(evidence.c.fact)))
                assert not (await db.execute(select(inbox).where(inbox.c.event.is_not(None)))).all()
                if db.dialect.name == "sqlite":
                    assert (await db.exec_driver_sql("PRAGMA integrity_check")).all() == [("ok",)]
                    assert not (await db.exec_driver_sql("PRAGMA foreign_key_check")).all()
        self._check(stored, proofs, [self, *others])

    @staticmethod
    def _check(stored, proofs, crowds):
        by_name = {name: words for crowd in crowds for name, words in crowd.said.items()}
        said = [word for words in by_name.values() for word in words]
        saved = [word for crowd in crowds for word in crowd.saved]
        turns = defaultdict(list)
        for turn in (row for row in stored if row.role == "person"):
            turns[turn.speaker] += WORD.findall(turn.text)
        assert {name: turns[name] for name in by_name} == by_name, "each message is logged once, in order"
        replies = Counter(word for row in stored if row.role == "bot" for word in WORD.findall(row.text))
        assert replies == Counter(said), "each reply is logged once"
        facts = [row for row in stored if row.type == "fact" and WORD.search(row.text)]
        assert Counter(WORD.search(row.text)[0] for row in facts) == Counter(said + saved), "each fact is kept once"
        assert {(row.state, proofs[row.id]) for row in facts} == {("active", 1)}

    async def _talk(self, person, enough):
        while not enough.is_set():
            words = {await self._say(person) for _ in range(self._random.choice((1, 1, 2, 3)))}
            await self._platform.until(lambda words=words: words <= self.replies, f"answers to {words}", PATIENCE)

    async def _say(self, person):
        word, choice = next(self._words), self._random.random()
        if choice < 0.3:
            self.saved.append(word)
            await self._send(person, f"/remember {FACT.format(word)}")
        else:
            self.said[person.name].append(word)
            await self._send(person, ALLERGY.format(word))
        if choice > 0.8:
            await self._send(person, "/new")  # Which sets the learning off.
        return word

    async def _send(self, person, text):
        # Discord drops a slash command that is sent while the bot is down, but a typed one is fetched later.
        await (person.post(text) if self._on_discord else person.say(text))
