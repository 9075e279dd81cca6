import sqlite3
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from remembot.channels import Room
from remembot.state.outbox import Condition
from tests.standins.model import Fault
from tests.web import Api

TOKEN = "for-the-monitor"
MESSAGES = ("remembot_handling_seconds_count", "telegram", "message")


def samples(response):
    families = text_string_to_metric_families(response.raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@pytest.mark.parametrize(
    ("condition", "status"), [("up", 200), ("standby", 200), ("starting", 503), ("down", 503), ("stopped", 503)]
)
async def test_the_health_follows_each_channel_and_gives_no_reason(bot, visitor, condition, status):
    bot.app.services.channel_states.set("discord", Condition(condition), "See /etc/remembot.")
    health = await visitor.get(f"{visitor.address}/healthz", headers={"Host": "remembot:8377"})
    assert health.status_code == status
    assert health.json() == {
        "ok": status == 200,
        "database": "up",
        "channels": {"discord": condition, "telegram": "up"},
    }
    assert samples(await visitor.get(f"{visitor.address}/metrics"))["remembot_channel_state", "discord", condition] == 1


@pytest.mark.sqlite
async def test_a_failing_database_is_reported_by_both_until_it_is_back(bot, visitor, clock, tmp_path):
    for change, up in [("people RENAME TO gone", False), ("gone RENAME TO people", True)]:
        with closing(sqlite3.connect(tmp_path / "memory.db")) as db:
            db.execute(f"ALTER TABLE {change}")
        clock.advance(seconds=1)
        assert (await visitor.get(f"{visitor.address}/healthz")).is_success is up
        measured = samples(await visitor.get(f"{visitor.address}/metrics"))
        assert (measured["remembot_database_up",], ("remembot_people",) in measured) == (up, up)


async def test_metrics_count_messages_and_model_calls_and_name_nobody(bot, model):
    await bot.restart(openai_base_url=model.url, openai_api_key=model.key, model=model.model)
    async with Api(await bot.app.services.website.address()) as visitor:
        before = samples(await visitor.get(f"{visitor.address}/metrics"))
        zelda = await bot.person("telegram:zelda", "Zelda")
        model.script("Noted.", Fault.BAD_REQUEST)
        await zelda.say("I keep zebrafish")
        await zelda.say("Zebrafish again", Room("telegram:zoo", "zoo"))
        answer = await visitor.get(f"{visitor.address}/metrics")
    grown = {key: value - before.get(key, 0) for key, value in samples(answer).items()}
    calls = {key: value for key, value in grown.items() if key[0] == "remembot_model_seconds_count" and value}
    assert (grown[MESSAGES], sorted(calls.values())) == (2, [1, 1])
    assert sum(value for key, value in grown.items() if key[0] == "remembot_model_tokens_total") == model.spent
    assert not [word for word in ("zelda", "zebrafish", "zoo") if word in answer.text.lower()]


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, {"X-Forwarded-For": "192.0.2.1"}, 403),
        ({}, {"Host": "stranger.example"}, 421),
        ({"web_url": "https://bot.example"}, {}, 403),
        ({"metrics_token": TOKEN}, {"Authorization": "Bearer guess"}, 401),
        ({"metrics_token": TOKEN}, {"Authorization": f"Bearer {TOKEN}", "Host": "remembot:8377"}, 200),
    ],
)
async def test_metrics_are_for_this_computer_or_the_tokens_holder(bot, headers, status, unused_tcp_port, settings):
    await bot.restart(web_port=unused_tcp_port)
    await bot.app.services.website.address()
    async with Api(f"http://127.0.0.1:{unused_tcp_port}") as visitor:
        assert (await visitor.get(f"{visitor.address}/metrics", headers=headers)).status_code == status
