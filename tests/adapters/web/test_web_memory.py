import asyncio
import math
import re
from datetime import datetime

import pytest

from tests.chat import Chat
from tests.web import Api, events


async def test_a_fact_is_kept_edited_pinned_shared_forgotten_and_restored_on_either_database(location, clock):
    async with Chat(location, clock, web_port=0, embedder="none") as bot:
        ana = await bot.person("telegram:ana")
        await ana.say("Hello there")
        async with await Api.of(ana) as api:
            old = await api.add("My sister Ines lives in Porto")
            changes = {"text": "My sister Ines lives in Berlin", "pinned": True, "shared": True}
            new = (await api.patch(f"/memories/{old['id']}", json=changes)).json()
            assert (new["fact"]["pinned"], new["audience"]["reach"]) == (True, "shared")
            whole = await api.read(f"/memories/{new['id']}")
            assert [version["state"] for version in whole["history"]] == ["superseded", "active"]
            assert await api.texts(state="past") == [old["text"]]
            assert "Berlin" in (await ana.say("/memories")).text

            preview = await api.read(f"/memories/{new['id']}/fallout")
            assert preview["counts"] == {"fact": 2}
            assert (await api.delete(f"/memories/{new['id']}")).json() == preview
            for path in ("/memories?state=all", "/hot", "/graph", "/ledger", "/search?q=sister&past=true"):
                assert "Ines" not in (await api.get(path)).raise_for_status().text
            entry = (await api.read("/ledger"))["items"][0]
            assert (entry["reason"], entry["memory"], entry["restorable"]) == ("forgotten", new["id"], True)

            await api.post(f"/memories/{new['id']}/restore")
            assert await api.texts(state="all") == [new["text"], old["text"]]
            assert not (await api.read("/ledger", reason="forgotten"))["items"][0]["restorable"]
            assert (await api.read("/conversations"))["total"] == 1


async def test_what_is_erased_cannot_come_back_whether_or_not_it_was_forgotten_first(api):
    first, second = await api.add("The key is under the flowerpot"), await api.add("I play chess on Sundays")
    await api.delete(f"/memories/{first['id']}")
    for fact in (first, second):
        assert (await api.delete(f"/memories/{fact['id']}?erase=true")).status_code == 200
        assert "erased" in (await api.post(f"/memories/{fact['id']}/restore")).json()["error"]
    assert not any(entry["restorable"] for entry in (await api.read("/ledger"))["items"])


async def test_a_learned_fact_shows_its_words_and_fades_when_its_curve_says(bot, ana, api, clock):
    await ana.say("I finished the first draft of the report.")
    await bot.settle()
    [fact] = (await api.read("/memories"))["items"]
    [evidence] = (await api.read(f"/memories/{fact['id']}"))["evidence"]
    held = await api.read(f"/conversations/{evidence['conversation']}")
    assert evidence["quote"] in held["turns"][0]["text"]

    decay = fact["fact"]["decay"]
    life = datetime.fromisoformat(decay["fades_at"]) - datetime.fromisoformat(decay["idle_since"])
    days = life.total_seconds() / 86_400
    assert fact["fact"]["importance"] * math.exp(-decay["daily_rate"] * days) == pytest.approx(1)
    clock.advance(days=days - 0.1)
    assert await api.texts() == [fact["text"]]
    await ana.say("/new")
    await bot.jobs(days=1)
    assert await api.texts() == []
    assert (await api.read("/ledger", reason="decayed"))["items"][0]["restorable"]
    [noted] = (await api.read("/conversations"))["items"]
    assert noted["messages"] == 1 and "draft" in noted["summary"]["text"]


async def test_forgetting_is_refused_if_more_would_go_than_the_preview_showed(ana, api):
    fact = await api.add("I live in Lisbon")
    path = f"/memories/{fact['id']}"
    stale = (await api.read(f"{path}/fallout"))["preview"]
    await ana.say("I live in Lisbon")

    assert (await api.delete(f"{path}?preview={stale}")).status_code == 400
    assert await api.texts() == [fact["text"]]
    fresh = (await api.read(f"{path}/fallout"))["preview"]
    gone = await api.delete(f"{path}?preview={fresh}")
    assert gone.json()["counts"] == {"fact": 1, "turn": 1}


async def test_the_ledgers_undo_puts_a_replaced_fact_in_its_successors_place(api):
    lisbon, _ = await api.add("I live in Lisbon"), await api.add("I live in Berlin")
    await api.post(f"/memories/{lisbon['id']}/restore?instead=true")
    assert await api.texts() == ["I live in Lisbon"]


@pytest.mark.parametrize("kind", [{}, {"type": "instruction"}, {"type": "skill", "name": "tea", "body": "Boil"}])
async def test_restoring_what_was_edited_undoes_the_edit(api, kind):
    old = (await api.post("/memories", json={"text": "Tea comes first", **kind})).json()
    await api.patch(f"/memories/{old['id']}", json={"text": "Coffee is better"})
    await api.post(f"/memories/{old['id']}/restore")
    assert await api.texts(type=kind.get("type", "fact")) == ["Tea comes first"]


@pytest.mark.parametrize("settings", [{"embedder": "minilm", "hot_cache_tokens": 40}])
async def test_scores_and_the_hot_cache_are_chats_own_and_their_parts_add_up(ana, api, settings):
    for text in ("I live in Porto", "I am allergic to peanuts", "My dog Biscuit is a beagle", "My name is Ana"):
        await api.add(text)
    hits = (await api.read("/search", q="what pet do I have?"))["items"]
    assert "Biscuit" in hits[0]["memory"]["text"]
    assert all(sum(hit["parts"].values()) == pytest.approx(hit["score"]) for hit in hits)
    numbers = (await ana.press(await ana.say("/recall what pet do I have?"), "Show the numbers")).text
    assert f"meaning {hits[0]['parts']['meaning']:.2f}" in numbers

    hot = await api.read("/hot")
    assert "peanuts" in hot["items"][0]["memory"]["text"]
    assert sum(item["tokens"] for item in hot["items"]) == hot["tokens"] <= hot["budget"] == 40
    assert hot["overflow"] == 4 - len(hot["items"]) > 0


async def test_a_project_can_be_looked_into_without_moving_chat(ana, api):
    await ana.remember("I am allergic to peanuts")
    for name, fact in (("Garden", "We planted tomatoes"), ("Thesis", "We chose Postgres")):
        await ana.say(f"/project {name}")
        await ana.remember(fact)
        await ana.say(f"Hello {name}")
    garden, _ = projects = (await api.read("/me"))["projects"]
    await api.post(f"/memories?project={garden['id']}", json={"text": "We built a shed"})
    assert await api.texts() == ["I am allergic to peanuts"]
    assert await api.texts(project=garden["id"], contains="WE ") == ["We built a shed", "We planted tomatoes"]
    assert [held["opening"] for held in (await api.read("/conversations", project=garden["id"]))["items"]] == [
        "Hello Garden"
    ]
    assert (await api.read("/me"))["projects"] == projects
    assert "shed" not in (await ana.say("/memories")).text


async def test_the_graph_joins_things_that_share_a_fact_and_lists_the_facts_about_each(api):
    await api.add("My sister Ines lives in Berlin")
    await api.add("My dog Biscuit is a beagle")
    graph = await api.read("/graph")
    ids = {entity["name"]: entity["id"] for entity in graph["entities"]}
    assert [{edge["source"], edge["target"]} for edge in graph["edges"]] == [{ids["Ines"], ids["Berlin"]}]
    assert await api.texts(entity=ids["Biscuit"]) == ["My dog Biscuit is a beagle"]


async def test_skills_and_instructions_are_written_and_changed(ana, api):
    skill = await api.add("When deploying", type="skill", name="Deploy site", body="1. Build")
    await api.patch(f"/memories/{skill['id']}", json={"body": "1. Test"})
    [listed] = (await api.read("/memories", type="skill"))["items"]
    assert listed["skill"] == {"name": "deploy-site", "body": "1. Test"}
    rule = await api.add("Be brief", type="instruction")
    await api.patch(f"/memories/{rule['id']}", json={"text": "Use metric units"})
    assert await api.texts(type="instruction") == ["Use metric units"]
    assert "metric" in (await ana.say("/instructions")).text


async def test_a_reminder_is_changed_in_chat_and_the_refusal_says_so(ana, api):
    [number] = re.findall(r"#(\d+)", (await ana.say("/remind in 5 minutes to stretch")).text)
    assert "use /remind in chat" in (await api.patch(f"/memories/{number}", json={"shared": True})).text


async def test_saying_it_twice_keeps_it_once_and_secrets_are_removed(api):
    statuses = [(await api.post("/memories", json={"text": "I live in Porto"})).status_code for _ in range(2)]
    assert statuses == [201, 200]
    assert "ghp_" not in (await api.add(f"My GitHub token is ghp_{'a1B2' * 9}"))["text"]


async def test_bad_requests_name_the_cause_and_change_nothing(api):
    rule = (await api.add("Be brief", type="instruction"))["id"]
    before = await api.read("/me")
    for method, path, body, status, cause in [
        ("POST", "/memories", {"text": " "}, 400, "empty"),
        ("POST", "/memories", {"text": "a" * 2001}, 400, "Shorten"),
        ("POST", "/memories", {"text": "a" * 300_000}, 413, "larger than"),
        ("POST", "/memories", {"txt": "a"}, 422, "body.text: Field required"),
        ("POST", "/memories", {"text": "a", "body": "b"}, 400, "only a skill"),
        ("POST", "/memories", {"text": "a", "expires_at": "2020-01-01T00:00:00Z"}, 400, "still ahead"),
        ("POST", "/memories", {"text": "a", "expires_at": "9999-12-31T23:59:59-12:00"}, 400, "no later"),
        ("POST", "/memories", {"text": "a", "expires_at": "2030-01-01T00:00:00"}, 422, "timezone"),
        ("PATCH", f"/memories/{rule}", {"text": "Be long", "pinned": True}, 400, "Only a fact"),
        ("GET", f"/memories/{2**70}", None, 422, "path.id"),
        ("GET", f"/conversations/{2**63 - 1}", None, 404, "no such conversation"),
        ("GET", "/memories?kind=gossip", None, 422, "preference"),
        ("GET", "/memories?project=77", None, 404, "no such project"),
        ("POST", "/chat", {"text": " "}, 422, "either"),
    ]:
        refused = await api.request(method, path, json=body)
        assert (refused.status_code, cause in refused.json()["error"]) == (status, True), refused.text
    for garbled in (b"{", b"\xff\xfe", b'{"\\ud800": 1}', b"[" * 100_000):
        refused = await api.post("/memories", content=garbled, headers={"Content-Type": "application/json"})
        assert refused.is_client_error and refused.json()["error"]
    assert "Content-Type" in (await api.post("/memories", data={"text": "a"})).json()["error"]
    assert await api.read("/me") == before
    assert await api.texts(type="instruction") == ["Be brief"]


async def test_with_memory_off_nothing_is_recalled_but_all_is_still_listed(ana, api):
    await api.add("I live in Porto")
    await ana.say("/memory off")
    assert "memory is off" in (await api.get("/search?q=Porto")).json()["error"]
    assert await api.texts() == ["I live in Porto"]


async def test_a_watcher_hears_of_another_bots_change_and_is_cut_off_with_its_token(bot, ana, api, tmp_path, clock):
    async with api.stream("GET", "/events") as response, asyncio.timeout(60):
        changes = events(response)
        _, first = await anext(changes)
        async with Chat(bot.settings["database_url"], clock, embedder="none") as other:
            other.message_ids = bot.message_ids
            await other.stranger(ana.account).remember("I live in Porto")
        assert (await anext(changes))[1]["version"] > first["version"]
        assert "Porto" in (await api.get("/hot")).text
        await ana.say("/token revoke all")
        assert {name async for name, _ in changes} <= {"changed"}
