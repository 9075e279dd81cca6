import asyncio
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from remembot_memory.embedding.local import LocalEmbedder, load_encoder
from remembot_memory.records.queries import SearchFilter
from remembot_memory.records.types import Fact, Role, Turn
from remembot_memory.search.index import Index
from remembot_memory.search.question import read_question
from remembot_memory.search.table import Entry
from remembot_memory.search.vectors import calibrate, pack, passage

NOW = datetime(2026, 3, 18, 12, tzinfo=UTC)
EVERYTHING = SearchFilter(lambda shelf: True)


@cache
def vector_of(model, text):
    return load_encoder(model).encode(text)


@cache
def calibration_of(model):
    return asyncio.run(calibrate(LocalEmbedder(model)))


class Mind:
    """An index with a real embedder, or with none, and short ways to fill and ask it."""

    def __init__(self, model="minilm"):
        self.model = model
        self.index = Index(calibration_of(model) if model else None)
        self.count = 0

    def entry(self, record, *, embedded=True):
        return Entry.of(record, pack(vector_of(self.model, passage(record, None))) if self.model and embedded else None)

    def put(self, record, *, embedded=True):
        self.index.put([self.entry(record, embedded=embedded)])
        return record

    def add(self, type, text, *, days_ago=40, embedded=True, **fields):
        self.count += 1
        at = NOW - timedelta(days=days_ago) + timedelta(seconds=self.count)
        return self.put(type(**{"id": self.count, "owner": 1, "text": text, "at": at} | fields), embedded=embedded)

    def fact(self, text, **fields):
        return self.add(Fact, text, **fields)

    def talk(self, *lines, **fields):
        """A conversation. A line is the person's words, or "bot: words", or "Name: words" for a transcript."""
        conversation, turns = self.count, []
        for line in lines:
            speaker, _, text = line.rpartition(": ")
            role = Role.BOT if speaker == "bot" else Role.TRANSCRIPT if speaker else Role.PERSON
            voice = {"role": role, "speaker": speaker if role is Role.TRANSCRIPT else ""}
            turns.append(self.add(Turn, text, conversation=conversation, **voice, **fields))
        return turns

    def ask(self, text, k=10, scope=EVERYTHING, earlier=()):
        question = read_question(text, now=NOW, zone=UTC, earlier=earlier)
        vector = vector_of(self.model, question.text) if self.model else None
        return self.index.search(self.index.match_words(question, scope), vector, k)

    def best(self, text, **options):
        return self.ask(text, **options)[0].record

    def relevant(self, text, **options):
        return [hit.record for hit in self.ask(text, **options) if hit.relevant]

    def live_a_little(self):
        for text in LIFE:
            self.fact(text)
        for lines in CHATS:
            self.talk(*lines)
        return self


LIFE = """I moved to Leeds in the autumn
I work as a paediatric nurse
Priya loves pottery and jazz
The grant report is due on 14 May
I drive a 2015 Skoda Octavia
Taking Portuguese classes on Tuesdays
I can't stand horror movies
Dr Okafor supervises my thesis
My left knee hurts when I run
We adopted a kitten named Miso
The boiler was serviced in January
I sing tenor in a community choir
My nephew Theo turns six in August
The spare key is with the neighbour at number 12
I am saving for a deposit on a house
I keep my notes in plain Markdown files
My glasses prescription changed last year
I grow chillies on the windowsill
The bins go out on Sunday night
I get seasick on ferries""".splitlines()
CHATS = [
    ("The printer keeps jamming on the second tray", "bot: Try fanning the paper and cleaning the rollers.", "Fixed!"),
    ("Help me word a complaint to the gas company", "bot: Start with your account number and the date of the bill."),
    ("I slept badly, the neighbours had a party", "bot: That sounds rough. Earplugs might be worth a try."),
    ("How long do I boil an egg?", "bot: About seven minutes for a soft yolk.", "thanks"),
    ("My manager moved my shifts again", "bot: Could you ask for a fixed rota?", "I'll raise it on Monday"),
]


@pytest.fixture(scope="session")
def new_mind():
    return Mind


@pytest.fixture
def mind():
    return Mind()


@pytest.fixture(params=["minilm", None], ids=["with an embedder", "by keywords"])
def either(request):
    return Mind(request.param)
