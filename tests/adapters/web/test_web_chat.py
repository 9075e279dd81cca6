import asyncio
import base64

import pytest

from remembot.state.access import AccessLevel
from tests.chat import Chat
from tests.web import Api, events


@pytest.fixture
async def bot(location, clock, model, settings):
    async with Chat(location, clock, model, web_port=0, embedder="none", **settings) as bot:
        yield bot


async def test_an_answer_is_given_the_callers_memory_and_goes_to_no_other_channel(bot, ana, api, model):
    await ana.remember("I am allergic to peanuts")
    model.script("Try the green curry.")
    before = len(bot.sent)
    *_, (_, reply), last = await api.chat(f"What should I eat? My key is ghp_{'a1B2' * 9}")
    assert (reply["text"], last) == ("Try the green curry.", ("done", {}))
    assert "peanuts" in bot.prompt and "ghp_" not in bot.prompt
    assert len(bot.sent) == before
    assert "green curry" in await ana.prompt_for("And after that?")


async def test_an_answer_streams_and_is_kept_even_if_the_client_hangs_up(bot, api, model):
    model.chunk_delay = 0.02
    model.script(answer := "One word after another. " * 6)
    async with api.stream("POST", "/chat", json={"text": "Tell me a story"}) as response:
        name, draft = await anext(events(response))
    assert name == "draft" and answer.startswith(draft["text"])
    await bot.app.pipeline.drain()
    [held] = (await api.read("/conversations"))["items"]
    assert (await api.read(f"/conversations/{held['id']}"))["turns"][-1]["text"] == answer.strip()


async def test_requests_at_the_same_time_each_get_their_own_answer(bot, api):
    async with await Api.of(await bot.person("telegram:ben")) as bens:
        answers = await asyncio.gather(api.say("one"), api.say("two"), api.say("three"), bens.say("/memories"))
    assert answers[:3] == ["Noted."] * 3
    assert "no facts" in answers[3]


async def test_nothing_is_stored_until_the_consent_button_is_pressed(bot):
    async with await Api.of(bot.stranger("telegram:cy")) as api:
        *_, (_, question), _ = await api.chat("I live in Porto")
        assert (await api.read("/conversations"))["total"] == 0
        [agree] = [button["data"] for button in question["buttons"] if button["label"] == "Remember me"]
        assert "Memory is on" in await api.say(button=agree)
        assert (await api.read("/conversations"))["total"] == 1


async def test_an_export_arrives_as_a_file(api):
    await api.say("/remember I live in Porto")
    files = [data["file"] for name, data in await api.chat("/export") if name == "reply" and data["file"]]
    assert any(b"Porto" in base64.b64decode(file["base64"]) for file in files)


async def test_a_key_cannot_make_another_way_in(api):
    for command in ("/token", "/TOKEN new", " /dashboard", "/link", "/unlink", "/allow telegram:9"):
        assert (await api.post("/chat", json={"text": command})).status_code == 403


async def test_someone_shut_out_can_read_and_forget_but_not_chat_or_add(bot, ana, api, model):
    fact = await ana.remember("I live in Porto")
    await bot.app.services.access.grant(ana.account, AccessLevel.DENIED)
    assert (await api.post("/chat", json={"text": "hello"})).status_code == 403
    assert (await api.post("/memories", json={"text": "I like tea"})).status_code == 403
    assert (await api.patch(f"/memories/{fact}", json={"shared": True})).status_code == 403
    assert [name for name, _ in await api.chat("/remember I like tea")] == ["error"]
    assert await api.texts() == ["I live in Porto"]
    assert (await api.delete(f"/memories/{fact}")).status_code == 200
    assert "#key=" in (await ana.say("/dashboard")).text
    assert not model.requests


@pytest.mark.parametrize("settings", [{"messages_per_minute": 3}])
async def test_chat_shares_the_persons_rate_limit_and_changes_have_one_too(api, settings):
    await api.say("one")
    assert "more than 3 messages" in await api.say("two")
    statuses = [(await api.post("/memories", json={"text": f"I own {n} bikes"})).status_code for n in range(2, 6)]
    assert statuses == [201, 201, 201, 429]
