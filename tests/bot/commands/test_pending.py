"""What was just said is shown at once: as facts with no model, and as pending messages with one."""

import asyncio
import io
import zipfile

import pytest
from sqlalchemy import select, update

from remembot.channels import Room
from remembot_memory.storage.schema import imports, jobs, people, provider_spending, records
from tests.chat import Chat, mark_confirmed
from tests.standins.model import Fault
from tests.web import Api

STATEMENTS = ("I live in Porto", "I am allergic to peanuts", "I work at Feedzai")


@pytest.fixture
async def chat(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat):
    return await chat.person("telegram:ana")


def background(model):
    return [request for request in model.requests if request.background]


async def query(database, statement):
    async with database.read() as db:
        return (await db.execute(statement)).all()


@pytest.mark.parametrize("look", ["/memories", "/recall kind:fact Porto", "memories", "search", "hot"])
async def test_with_no_model_the_facts_are_in_the_answer(location, clock, look):
    async with Chat(location, clock, embedder="none") as chat:
        ana = await chat.person("telegram:ana")
        async with await Api.of(ana) as api:
            for text in STATEMENTS:
                await ana.say(text)
            if look.startswith("/"):
                answer = (await ana.say(look)).text
                assert "still reading" not in answer
            else:
                found = await api.read(f"/{look}", q="Porto", type="fact")
                assert not found.get("pending")
                answer = str(found["items"])
        assert "Porto" in answer


async def test_with_a_model_the_messages_are_listed_and_learning_is_due_but_not_waited_for(chat, model, ana):
    for number in range(6):
        await ana.say(f"Message {number}\n**bold** {'long ' * 50}")
    for command in ("/memories", "/recall zebra"):
        [sent] = await ana.say(command)
        assert "still reading 6 messages" in sent.text
        assert sent.reply.text.count(r"\*\*bold") == 5
        assert "Message 0" not in sent.text
        assert len(sent.text) < 700
    async with await Api.of(ana) as api:
        pending = await api.read("/pending")
        assert (pending["total"], pending["items"][0]["text"][:9]) == (6, "Message 5")
        assert (await api.read("/memories"))["pending"] == (await api.read("/search", q="x"))["pending"] == 6
    assert not background(model)
    await chat.jobs()
    assert "still reading" not in (await ana.say("/memories")).text


async def test_looking_again_writes_nothing_and_keeps_a_failed_jobs_delay(chat, model, ana, database):
    await ana.say(STATEMENTS[0])
    async with await Api.of(ana) as api:

        async def looking_changes_nothing():
            before = await query(database, select(jobs, people.c.version).join(people))
            assert (await api.read("/pending"))["total"]
            return await query(database, select(jobs, people.c.version).join(people)) == before

        assert not await looking_changes_nothing()
        assert await looking_changes_nothing()
        model.answer = lambda request: Fault.SERVER_ERROR if request.background else "Noted."
        await chat.jobs()
        assert chat.failed_jobs == {"distil": 1}
        await ana.say(STATEMENTS[1])
        assert await looking_changes_nothing()


async def test_only_what_may_be_heard_is_listed_or_started(chat, model, ana):
    await ana.say("/project Garden")
    await ana.say("We planted tomatoes")
    await ana.say("/project off")
    await ana.say("I keep bees")
    room = Room("telegram:-5", "a room")
    chat.channels["telegram"].whispers = False
    await (await chat.person("telegram:ben")).say("I keep goats", room)
    await ana.say("I keep hens", room)
    shown = (await ana.say("/memories", room)).text
    assert "still reading 1 message" in shown
    assert [word for word in ("tomatoes", "bees", "goats", "hens") if word in shown] == ["hens"]
    await chat.jobs()
    assert "bees" in (await ana.say("/memories")).text.partition("still reading 1 message")[2]


async def test_nothing_is_started_while_memory_is_off(ana, database):
    await ana.say(STATEMENTS[0])
    await ana.say("/memory off")
    before = await query(database, select(jobs))
    assert "reading" not in (await ana.say("/memories")).text
    assert await query(database, select(jobs)) == before


async def test_an_imports_backlog_is_counted_and_keeps_its_pace(ana, database):
    await ana.bring("list.md", "- I keep bees")
    for text in STATEMENTS:
        await ana.say(text)
    async with database.write() as db:
        await db.execute(update(records).values(imported=select(imports.c.id).scalar_subquery()))
    before = await query(database, select(jobs))
    shown = (await ana.say("/memories")).text
    assert "3 imported messages" in shown
    assert "Porto" not in shown
    assert await query(database, select(jobs)) == before


async def crowd(chat, size):
    for number in range(size):
        await (await chat.person(f"telegram:{number}")).say(STATEMENTS[0])


@pytest.mark.parametrize(("preset", "at_once"), [({}, 25), ({"preset": "ollama"}, 1)])
async def test_a_reply_does_not_wait_for_the_people_being_learned_from(location, clock, model, preset, at_once):
    provider = {"base_url": model.url, "api_key": model.key, "model": model.model} | preset
    release = asyncio.Event()

    async def answer(request):
        return await release.wait() and "{}" if request.background else "Noted."

    model.answer = answer
    async with Chat(location, clock, embedder="none", providers={"only": provider}) as chat, asyncio.timeout(20):
        await crowd(chat, at_once + 5)
        settling = asyncio.create_task(chat.settle())
        while model.open_requests < at_once:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert "Noted." in (await (await chat.person("telegram:ana")).say("hello")).text
        assert model.open_requests == at_once
        release.set()
        await settling
        assert "reading" not in (await chat.stranger("telegram:5").say("/memories")).text


async def test_learning_from_several_people_at_a_time_keeps_within_the_days_budget(location, clock, model, database):
    provider = {"base_url": model.url, "api_key": model.key, "model": model.model}
    charged, at_once = [], set()

    async def answer(request):
        await asyncio.sleep(0.3)
        at_once.add(model.open_requests)
        charged.extend(await query(database, select(provider_spending.c.tokens)))
        return "{}"

    async with Chat(location, clock, embedder="none", providers={"only": provider}) as chat:
        await crowd(chat, 1)
        model.answer = answer
        await chat.settle()
        one_call, model.answer = max(charged)[0], lambda _: "Noted."
        await crowd(chat, 8)
        clock.advance(days=0.9)
        await chat.restart(providers={"only": provider | {"daily_tokens": (limit := one_call * 3)}})
        charged.clear()
        model.answer = answer
        await chat.settle()
    assert max(at_once) > 1
    assert one_call < max(charged)[0] <= limit * 0.8


async def test_a_fact_in_the_bots_words_is_labelled_everywhere(chat, ana):
    number = await ana.remember("I am allergic to peanuts")
    await ana.remember("The lab uses zebrafish")
    await mark_confirmed(chat)
    for command in ("/memories", f"/memories {number}", "/recall peanuts"):
        assert "my words, which you confirmed" in (await ana.say(command)).text
    prompt = await ana.prompt_for("does the lab use zebrafish?")
    assert "which they confirmed) I am allergic" in prompt
    assert 'which they confirmed) "The lab' in prompt
    async with await Api.of(ana) as api:
        assert (await api.read(f"/memories/{number}"))["fact"]["basis"] == "confirmed"
    [content] = [content for name, content in (await ana.say("/export")).files.items() if name.endswith(".zip")]
    with zipfile.ZipFile(io.BytesIO(content)) as export:
        assert "the bot's words, confirmed" in export.read("USER.md").decode()
