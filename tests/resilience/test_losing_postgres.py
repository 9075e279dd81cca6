import asyncio

import pytest
from sqlalchemy import func, select

from remembot.app import serve
from remembot.pipeline import outages
from remembot.pipeline.outages import HELD_UP, TURNED_AWAY, OutageAwareCore
from remembot.settings.schema import Settings
from remembot_adapters.telegram import create
from remembot_memory.records.errors import Interrupted, StorageError
from remembot_memory.storage.connect import open_database
from tests.chat import Chat, Replies

pytestmark = pytest.mark.parametrize("location", ["postgres"], indirect=True)


@pytest.fixture
async def chat(cable, clock, model, monkeypatch):
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr("remembot.state.retry.FIRST_PAUSES", ())
    monkeypatch.setattr("remembot.state.retry.LATER_PAUSE", 0.01)
    async with Chat(cable.url, clock, model, embedder="none") as chat:
        yield chat


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110 - nothing signals it.
            await asyncio.sleep(0.01)


async def test_an_outage_is_explained_at_every_point_and_leaves_no_dead_connection(cable):
    async with open_database(cable.url) as database:
        with pytest.raises(Interrupted, match="Check the URL, the server and the network"):
            async with database.write() as db:
                cable.unplug()
                await db.execute(select(1))
        with pytest.raises(Interrupted, match="Cannot connect"):
            await database.size()
        cable.plugged_in = True
        with pytest.raises(Interrupted, match=r"restarting|the network"):
            async with database.write() as db:
                await db.execute(select(func.pg_terminate_backend(func.pg_backend_pid())))
        async with database.single_query() as db:
            driver = (await db.get_raw_connection()).driver_connection
        cable.cut()
        await eventually(driver.is_closed)
        assert await database.size()


async def test_a_schema_that_does_not_exist_is_named_with_its_fix(location):
    with pytest.raises(StorageError, match="Create the schema that search_path names"):
        async with open_database(f"{location}_missing"):
            pass


async def test_an_answer_that_an_outage_interrupts_is_sent_once_and_logged_once(chat, cable, model, caplog):
    ana = await chat.person("telegram:ana")

    def unplugging(request):
        cable.unplug()
        return "Bees are lovely."

    model.script(unplugging)
    asking = asyncio.create_task(ana.say("I keep bees"))
    await eventually(lambda: "A message waits for the database" in caplog.text)
    cable.plugged_in = True
    assert (await asking).text == "Bees are lovely."
    assert (await ana.prompt_for("what did you say?")).count("Bees are lovely.") == 1


async def test_what_discord_sends_during_an_outage_waits_in_order_up_to_a_limit(chat, cable, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_BACKLOG", 3)
    ana, ben = await chat.person("discord:ana"), await chat.person("discord:ben")
    channel, states = chat.channels["discord"], chat.app.services.channel_states
    channel.redelivers = False
    line = OutageAwareCore(channel, chat.app.pipeline, chat.app.services, chat.app.alert_operators)
    chat.sent.clear()

    cable.unplug()
    said = [(ana, "/remember I keep bees"), (ben, "/remember I row"), (ana, "/memories"), (ben, "one too many")]
    handled = [await line.receive(person.event(text)) for person, text in said]
    await eventually(lambda: len(chat.sent) == 3)
    told = {(sent.account, sent.text) for sent in chat.sent}
    assert told == {(ana.account, HELD_UP), (ben.account, HELD_UP), (ben.account, TURNED_AWAY)}
    assert states.all()["discord"].failing

    cable.plugged_in = True
    await asyncio.gather(*handled)
    assert Replies(sent for sent in chat.sent if sent.account == ana.account).text.count("I keep bees") == 2
    assert "I row" in Replies(chat.sent).text
    assert "discord" in states.up()


async def test_a_process_that_stays_cut_off_stops_polling_until_it_is_back(chat, cable, telegram, monkeypatch):
    for name in ("CLAIM_SECONDS", "HEAD_START_SECONDS", "CUT_OFF_SECONDS"):
        monkeypatch.setattr(serve, name, 0.02)
    chat.app.add(channel := create(Settings(telegram_token=telegram.token, telegram_api_url=telegram.url)))
    states = chat.app.services.channel_states
    attending = asyncio.create_task(serve.serve_channel(chat.app, channel))
    await telegram.ready()

    cable.unplug()
    await eventually(lambda: "Telegram waits for the database" in states.all()["telegram"].why)
    await telegram.user("Ana").say("/remember I keep bees")
    cable.plugged_in = True
    assert "Remembered" in (await telegram.next_reply()).text
    attending.cancel()
    await asyncio.wait([attending])
