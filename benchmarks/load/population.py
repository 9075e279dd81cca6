"""Made-up people with long memories, and things for them to say."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from remembot_memory import Memory
from remembot_memory.storage.ownership import Id, personal_tables
from remembot_memory.storage.schema import metadata

FIRST_USER = 7_000_000_000
IDS_PER_PERSON = 10_000
TURNS_PER_CONVERSATION = 20

NAMES = "Ana Ben Chloe Dev Elif Femi Greta Hugo Ines Jonas Kaito Lena Mateo Nadia Omar Priya Quinn Rosa".split()  # noqa: SIM905
PLACES = "Lisbon Leeds Osaka Turin Accra Quito Bergen Krakow Austin Pune Ghent Perth Tartu Nantes Cusco".split()  # noqa: SIM905
THINGS = """bicycle telescope piano garden kayak camera thesis bakery invoice novel mural tent espresso budget podcast
    greenhouse marathon chessboard aquarium violin sourdough workshop newsletter van quilt orchard""".split()  # noqa: SIM905
DEEDS = "repaired borrowed sold painted planned photographed measured ordered insured moved".split()  # noqa: SIM905
STATEMENTS = (
    "I {deed} the {thing} with {name} when we were in {place}, and it took most of the afternoon.",
    "{name} {deed} my old {thing} last spring and now wants to take it to {place}.",
    "The {thing} from {place} turned out better than {name} and I had expected.",
)
QUESTIONS = (
    "What did I tell you about the {thing} and {name}?",
    "Any ideas for what to do with the {thing} before the trip to {place}?",
)
FACT = "{name} {deed} the {thing} in {place}"


def account(person: int) -> str:
    return f"telegram:{FIRST_USER + person}"


def phrase(chance: random.Random, shapes: tuple[str, ...] = STATEMENTS + QUESTIONS) -> str:
    pick = chance.choice
    return pick(shapes).format(name=pick(NAMES), place=pick(PLACES), thing=pick(THINGS), deed=pick(DEEDS))


async def first_person(path: Path, memories: int, facts: int) -> None:
    """One person, whose facts and turns go in through the real engine."""
    chance, began = random.Random(0), datetime.now(UTC) - timedelta(days=25)
    async with Memory.open(path) as memory:
        view, kept = memory.view(account(0)), set()
        while len(kept) < facts:
            kept.add((await view.remember(phrase(chance, (FACT,)))).id)
        for number in range(memories - facts):
            conversation, place = divmod(number, TURNS_PER_CONVERSATION)
            await view.log(phrase(chance), speaker="Ana", at=began + timedelta(hours=conversation, minutes=place))
        await memory.settle()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE people SET consent = 'on'")
        db.execute("UPDATE records SET waiting = 0")  # As after a night's sleep.
        db.execute("DELETE FROM jobs")


def add_copies(path: Path, people: range) -> None:
    """Copies the first person's rows, with every id moved. Through the engine, 2,000 people would take hours."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA cache_size = -500000")
        for table, declared in personal_tables(metadata):
            names = [f'"{column.name}"' for column in table.c]
            moved = [f'"{column.name}"' + " + :shift" * (column.type is Id) for column in table.c]
            if table.name == "accounts":
                moved[0] = ":account"
            if table.name == "records":  # Or every cache of parsed text would serve all of them.
                moved[moved.index('"text"')] = "text || ' ' || :word"
            db.execute(f"CREATE TEMP TABLE first AS SELECT * FROM {table.name} WHERE {declared.by} < {IDS_PER_PERSON}")
            db.executemany(
                f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {', '.join(moved)} FROM first",
                ({"shift": n * IDS_PER_PERSON, "account": account(n), "word": _word(n)} for n in people),
            )
            db.execute("DROP TABLE first")


def _word(number: int) -> str:
    return "".join(("ka", "lo", "mi", "nu", "pe", "ra", "si", "to", "vu", "ze")[int(digit)] for digit in str(number))
