"""An export and import, judged by the database's own rows."""

import json
import posixpath
import re
from urllib.parse import unquote

import pytest
from sqlalchemy import select

from remembot.actions import agents
from remembot.channels import Room
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.ownership import owned_by, personal_tables
from remembot_memory.storage.schema import metadata
from tests.agents import agent_of
from tests.chat import Chat
from tests.memory.transfer.samples import unzipped

LAB = Room("discord:lab", "lab", server="discord:uni", public=True)

REBUILT = {"version", "epoch", "embedder", "vectors", "imported", "owner", "learning", "last_private", "app_language"}
"""Of any table: made from the rest, by the import itself, or by the next message."""
ONLY_EXPORTED = {
    "people": {"created_at": "since", "consent": "consent"},
    "accounts": {"id": "accounts"},
    "seats": {
        "place": "room",
        "project": "project",
        "fresh_since": "fresh_since",
        "off_record_until": "off_record_until",
    },
    "person_spending": {"day": "day", "tokens": "tokens"},
    "conversations": {"account": "account"},
    "records": {"message": "platform_id", "account": "account"},
    "evidence": {"message": "platform_id"},
}
"""What an import must not take from a file, with its key there."""
STARTS_AFRESH = {
    "records": {"stored_at", "erase_at", "waiting", "held_until", "pinned_for_room", "notify"},
    "conversations": {"ended", "team"},
}
NUMBERED = {
    "records": {"id": "record", "successor": "record", "same_as": "record", "shadows": "record"}
    | {"project": "project", "conversation": "conversation"},
    "evidence": {"id": None, "fact": "record", "turn": "record", "moved_from": "record"},
    "mentions": {"id": None, "fact": "record", "entity": "entity"},
    "entities": {"id": "entity", "merged_into": "entity"},
    "sources": {"record": "record", "source": "record"},
    "traces": {"turn": "record"},
    "ledger": {"id": None, "change": "change", "actor": "person"}
    | dict.fromkeys(("record", "other", "along_with"), ""),
    "conversations": {"id": "conversation", "project": "project"},
    "projects": {"id": "project"},
    "people": {"id": "person"},
}
"""Columns that hold ids, and of what. They must agree in all but the numbers."""
EXPORTED = [(table, declared) for table, declared in personal_tables(metadata) if declared.exported]


async def live_a_full_life(chat):
    ana = await chat.person("discord:ana")
    say = ana.say
    for setting in ("timezone Berlin", "retention 90", "notices off"):
        await say(f"/settings {setting}")
    await say(f"/pin {await ana.remember('I am allergic to peanuts')}")
    await ana.remember("I am allergic to peanuts", LAB)
    await say(f"/share {await ana.remember('I prefer tabs in Python')}")
    await say(f"/edit {await ana.remember('I live in Berlin')} I live in Lisbon")
    await ana.remember("I am in Rome until Friday")
    await ana.remember("We launched on 3 February 2026")
    for fact in ("My brother Tom plays chess", "Tommy has a boat in Kiel"):
        await ana.remember(fact)
    await say("/graph merge Tommy into Tom")
    await say("/forget erase:now " + str(await ana.remember("I keep bees in Ouagadougou")))
    await say("/confirm")
    await say("/instructions Be brief")
    await say("/instructions Be very brief")
    await say("/skills edit deploy When the site has changed | Build, then upload")
    await say("I keep bees in Ouagadougou", LAB)
    await chat.settle()
    await say("/forget Ouagadougou erase:now", LAB)
    await say("/confirm", LAB)
    await ana.remember("We decided to use Postgres for the database")
    await say("/project garden")
    await ana.remember("We decided to use SQLite for the database")
    await say("When do tomatoes ripen?")
    agent = await agent_of(ana, "garden")
    await agents.remember(agent, "The seed list is in seeds.csv")
    await agents.remember_skill(agent, "sow", "In spring", "Dig, then sow")
    await say("/project none")
    await say("I work at Siemens. What should I cook?", LAB)
    for words in ("My sister Mia is a nurse", "Where do I live?"):
        chat.clock.advance(seconds=1)
        event = ana.event(words)
        await chat.deliver(type(event)(origin=with_link(event.origin), text=words, at=event.at))
    await chat.settle()
    cello = await ana.remember("I play the cello")
    await say(f"/edit {await ana.remember('I play golf')} I play the cello")
    await say(f"/pin {cello}")
    await chat.app.services.view(ana.who).sleep()
    await say("My sister Mia is a nurse")
    await chat.settle()
    chat.model.reader.writes("that one", "I chose the ferry to Gotland.", "decision")
    chat.model.script("Take the ferry to Gotland.")
    for words in ("Where shall I go?", "that one"):
        await say(words)
    await chat.settle()
    await say("/remind every other Friday at 4pm to water the tomatoes")
    await say("/remind in 1 second to stretch")
    chat.clock.advance(seconds=1)
    await chat.app.reminder_sender.deliver()
    await say("/mode deep")
    await say("/settings language en")
    await chat.app.services.rooms.configure(LAB.id, team=True)
    await say("hello team", LAB)
    await say("/project garden", LAB)
    await say("/offrecord", LAB)
    return ana


def with_link(origin):
    return type(origin)(account=origin.account, name=origin.name, message=origin.message, link="https://chat.example/1")


async def rows_of(chat, person):
    id_ = await chat.app.services.view(person.who).person()
    async with open_database(chat.settings["database_url"]) as database, database.read() as db:
        return {
            table.name: [
                row._asdict()
                for row in await db.execute(select(table).where(owned_by(table, by, id_)).order_by(*table.primary_key))
            ]
            for table, by in EXPORTED
        }


def without_numbers(tables):
    """Each id gives way to what it stands for."""
    names = {("record", row["id"]): (row["type"], row["text"], row["at"], row["room"]) for row in tables["records"]}
    names |= {("project", row["id"]): row["name"] for row in tables["projects"]}
    names |= {("conversation", row["id"]): (row["place"], row["last_at"]) for row in tables["conversations"]}
    names |= {("entity", row["entity"]): row["name"] for row in tables["mentions"]}
    names |= {("person", row["id"]): "the owner" for row in tables["people"]}
    for row in tables["ledger"]:
        names.setdefault(("change", row["change"]), len(names))
    for row in tables["traces"]:
        row["detail"]["items"] = [item | {"id": names.get(("record", item["id"]))} for item in row["detail"]["items"]]

    def plain(table, row):
        left_out = REBUILT | {*ONLY_EXPORTED.get(table, ()), *STARTS_AFRESH.get(table, ())}
        ids = {
            name: of or ("entity" if row.get("type") == "entity" else "record")
            for name, of in NUMBERED.get(table, {}).items()
        }
        left_out |= {name for name, of in NUMBERED.get(table, {}).items() if of is None}
        kept = {name: value for name, value in row.items() if name not in left_out}
        return repr({n: v and names.get((ids[n], v), "gone") if n in ids else v for n, v in kept.items()})

    tables["entities"] = [row for row in tables["entities"] if ("entity", row["id"]) in names]
    return {table: sorted({plain(table, row) for row in rows} - {"{}"}) for table, rows in tables.items()}


@pytest.fixture
async def home(tmp_path, clock, model):
    async with Chat(tmp_path / "home.db", clock, model, embedder="none") as chat:
        yield chat


@pytest.mark.parametrize(("location", "largest"), [("postgres", 10**7), ("sqlite", 1_500)], indirect=["location"])
async def test_every_exported_column_comes_back_in_another_database(home, location, clock, largest):
    ana = await live_a_full_life(home)
    home.channels["discord"].largest_file = largest
    files = (await ana.say("/export")).files
    before = await rows_of(home, ana)
    unexercised = {
        f"{table.name}.{column.name}"
        for table, _ in EXPORTED
        for column in table.c
        if column.name not in REBUILT | {"erase_at", "held_until", "notify"}
        and all(row[column.name] is None for row in before[table.name])
    }
    assert not unexercised, "Give these a value in live_a_full_life, and carry them in the format."

    async with Chat(location, clock, embedder="none") as away:
        await (await away.person("discord:ben")).remember("This takes the first numbers", LAB)
        eva = await away.person("telegram:eva")
        parts = [name for name in files if "-of-" in name and "export" in name] or ["remembot-export.zip"]
        assert (len(parts) > 1) == (largest < 10**7)
        for name in parts:
            assert "Imported" in (await eva.bring(name, files[name])).text
        after = await rows_of(away, eva)
        assert without_numbers(after) == without_numbers(before)
        for name in parts:
            await eva.bring(name, files[name])
        assert without_numbers(await rows_of(away, eva)) == without_numbers(await rows_of(home, ana))
        assert [len(rows) for rows in (await rows_of(away, eva)).values()] == [len(rows) for rows in after.values()]

        await eva.say("/undo")
        left = await rows_of(away, eva)
        assert not any(left[table] for table in ("records", "projects", "conversations", "mentions"))
        assert (left["people"][0]["zone"], {entry["reason"] for entry in left["ledger"]}) == (None, {"undone"})


async def test_what_is_never_imported_is_still_exported_and_what_is_forgotten_is_not(home):
    ana = await live_a_full_life(home)
    await ana.forget("Siemens")
    files = (await ana.say("/export")).files
    document = files["remembot-export.json"].decode()
    assert all(f'"{key}":' in document for columns in ONLY_EXPORTED.values() for key in columns.values())
    assert not re.search("Siemens|Ouagadougou", document + str(unzipped(files["remembot-export.zip"])))
    assert "nothing new" in (await ana.bring("x.json", document)).text


async def test_the_notes_link_to_each_other_and_can_be_imported_too(home):
    ana = await live_a_full_life(home)
    await ana.remember("I wrote ![a](https://x.example/b.png) <b>in</b> my_file")
    await ana.say("/project ../CON")
    notes = unzipped((await ana.say("/export")).files["remembot-export.zip"])
    assert json.loads(notes.pop("remembot-export.json"))["version"] == 1
    assert {"USER.md", "MEMORY.md", "projects/garden.md", "projects/_CON.md", "entities/Tom.md"} <= notes.keys()
    assert ("Lisbon" in notes["USER.md"], "Berlin" in notes["USER.md"], "Berlin" in notes["HISTORY.md"]) == (1, 0, 1)
    assert "boat" in notes["entities/Tom.md"]
    links = [(path, to) for path, text in notes.items() for to in re.findall(r"(?<!\\)\]\(([^)]+)\)", text)]
    assert all(posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(to))) in notes for path, to in links)

    ben = await home.person("telegram:ben")
    for path in ("USER.md", "MEMORY.md", "skills/deploy/SKILL.md"):
        assert "nothing new" in (await ana.attach(posixpath.basename(path), notes[path])).text
        await ben.bring(posixpath.basename(path), notes[path])
    facts = {fact.text: fact for fact in await home.app.services.view(ben.who).facts.listed()}
    assert facts["I am allergic to peanuts"].pinned
    assert "I wrote ![a](https://x.example/b.png) <b>in</b> my_file" in facts
    assert "Build, then upload" in (await ben.say("/skills deploy")).text
