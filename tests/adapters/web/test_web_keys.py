import asyncio
import re
import socket

import pytest

from remembot.channels import Room
from remembot.settings.load import load_settings
from remembot.settings.sources import BadSettings
from tests.web import KEY, PAGE, Api, link_in

LAB = Room("telegram:lab", "lab")


async def new_link(person):
    return link_in((await person.say("/dashboard")).text)


async def join(first, second):
    await second.say(re.search(r"/link \w+", (await first.say("/link")).text)[0])
    assert "Linked" in (await first.say("/confirm")).text


async def test_a_link_survives_previews_and_opens_one_session_even_when_used_twice_at_once(ana, visitor):
    link = await new_link(ana)
    for method in ("HEAD", "GET", "GET"):
        assert (await visitor.request(method, link)).status_code == 200
    tries = await asyncio.gather(*(visitor.sign_in(link) for _ in range(4)))
    assert sorted(each.status_code for each in tries) == [204, 401, 401, 401]
    [cookie] = [each.headers["set-cookie"] for each in tries if each.is_success]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert (await visitor.get("/me", headers=PAGE)).json()["account"] == ana.account


async def test_links_and_sessions_run_out_but_tokens_do_not(ana, api, visitor, clock):
    used, late = await new_link(ana), await new_link(ana)
    await visitor.sign_in(used)
    clock.advance(minutes=11)
    assert (await visitor.sign_in(late)).status_code == 401
    assert (await visitor.get("/me", headers=PAGE)).status_code == 200
    clock.advance(days=1)
    assert (await visitor.get("/me", headers=PAGE)).status_code == 401
    assert (await api.get("/me")).status_code == 200


async def test_dashboard_off_ends_sessions_and_unused_links(ana, visitor):
    await visitor.sign_in(await new_link(ana))
    unused = await new_link(ana)
    await ana.say("/dashboard off")
    assert (await visitor.get("/me", headers=PAGE)).status_code == 401
    assert (await visitor.sign_in(unused)).status_code == 401


async def test_a_key_works_only_as_its_own_kind_and_is_not_stored(ana, api, visitor, on_disk):
    link = KEY.search(await new_link(ana))[0]
    assert (await visitor.get("/me", headers={"Authorization": f"Bearer {link}"})).status_code == 401
    assert (await visitor.sign_in(api.token)).status_code == 401
    assert on_disk("telegram:ana")
    assert not on_disk(link) and not on_disk(api.token)


async def test_the_cookie_counts_only_from_the_dashboards_own_page(ana, visitor):
    fact, link = await ana.remember("I am allergic to peanuts"), await new_link(ana)
    assert (await visitor.post("/session", json={"key": KEY.search(link)[0]})).status_code == 403
    await visitor.sign_in(link)
    for headers in ({}, PAGE | {"Sec-Fetch-Site": "cross-site"}, PAGE | {"Sec-Fetch-Site": "same-site"}):
        assert (await visitor.delete(f"/memories/{fact}", headers=headers)).status_code == 403
    asking = await visitor.options(
        "/me", headers={"Origin": "http://other.test", "Access-Control-Request-Method": "GET"}
    )
    assert "access-control-allow-origin" not in asking.headers
    assert (await visitor.delete(f"/memories/{fact}", headers=PAGE)).status_code == 200


async def test_a_tab_neither_reads_writes_nor_signs_out_whoever_signed_in_later(bot, ana, visitor):
    ben = await bot.person("telegram:ben")
    anas = PAGE | {"X-Remembot-Account": (await visitor.sign_in(await new_link(ana))).headers["X-Remembot-Account"]}
    assert (await visitor.get("/me", headers=anas)).json()["account"] == ana.account
    await visitor.sign_in(await new_link(ben))
    for method, path in [("GET", "/memories"), ("GET", "/events"), ("POST", "/memories"), ("DELETE", "/session")]:
        assert (await visitor.request(method, path, headers=anas, json={"text": "I keep bees"})).status_code == 401
    assert (await visitor.get("/memories", headers=PAGE)).json()["total"] == 0


async def test_tokens_are_listed_without_their_secrets_and_revoked_only_by_their_owner(bot, ana, api):
    listed = (await ana.say("/token list")).text
    number = re.search(r"Token (\d+)", listed)[1]
    assert api.token not in listed
    assert "no such token" in (await (await bot.person("telegram:ben")).say(f"/token revoke {number}")).text
    assert "Send /token for" in (await ana.say("/token revoke")).text
    assert (await api.get("/me")).status_code == 200
    await ana.say(f"/token revoke {number}")
    assert (await api.get("/me")).status_code == 401


async def test_an_eleventh_token_is_refused_and_costs_none_of_the_others(ana, api):
    replies = [(await ana.say("/token")).text for _ in range(10)]
    assert "revoke one first" in replies[-1]
    assert (await api.get("/me")).status_code == 200
    assert "Revoked 10 tokens" in (await ana.say("/token revoke all")).text


async def test_a_key_follows_its_account_into_a_link_and_ends_with_unlinking_or_erasure(bot, ana, api):
    twin = await bot.person("discord:ana")
    await ana.remember("I am allergic to peanuts")
    async with await Api.of(twin) as twins:
        await join(ana, twin)
        assert await twins.texts() == ["I am allergic to peanuts"]
        await ana.say("/unlink")
        await ana.say("/confirm")
        assert (await twins.get("/me")).status_code == 401
        await join(ana, twin)
        assert (await twins.get("/me")).status_code == 401
    assert (await api.get("/me")).status_code == 200
    await ana.say("/erase")
    await ana.say("/confirm")
    await ana.say("/memory on")
    assert (await api.get("/me")).status_code == 401


@pytest.mark.parametrize("command", ["/dashboard", "/token"])
async def test_a_key_is_never_given_where_others_can_read(bot, ana, command):
    [whispered] = await ana.say(command, LAB)
    assert KEY.search(whispered.text) and whispered.room is None
    bot.channels["telegram"].closed_dms.add(ana.account)
    assert not KEY.search((await ana.say(command, LAB)).text)
    bot.channels["telegram"].closed_dms.clear()
    bot.channels["telegram"].whispers = False
    assert "private chat" in (await ana.say(command, LAB)).text


async def test_every_route_but_signing_in_needs_a_key(visitor):
    paths = (await visitor.read("/openapi.json"))["paths"]
    routes = [(method, path.format(id=1)) for path, methods in paths.items() for method in methods]
    assert len(routes) > 10
    for method, path in routes:
        assert (await visitor.request(method, visitor.address + path, json={})).status_code == 401, path


@pytest.mark.parametrize("settings", [{"web_url": "https://bot.example/mine/"}])
async def test_with_a_public_address_links_carry_it_and_other_names_are_refused(bot, ana, settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    await bot.restart(web_port=port)
    link = await new_link(ana)
    assert link.startswith("https://bot.example/mine/memory#key=")
    async with Api(f"http://127.0.0.1:{port}") as proxy:
        assert "Secure" in (await proxy.sign_in(link)).headers["set-cookie"]
        for host, status in {"bot.example": 200, "localhost:1": 200, "[::1]": 200, "other.test": 421, "[": 421}.items():
            assert (await proxy.get(f"{proxy.address}/memory", headers={"Host": host})).status_code == status


@pytest.mark.parametrize("settings", [{"web_url": "https://bot.example"}])
async def test_a_busy_port_is_a_warning_and_no_link_leads_to_whatever_holds_it(bot, ana, settings, caplog):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        await bot.restart(web_port=port)
        link = await new_link(ana)
    assert f"cannot use port {port}" in caplog.text and "REMEMBOT_WEB_PORT" in caplog.text
    assert link.startswith("http://127.0.0.1:") and f":{port}/" not in link
    async with Api(link.partition("/memory")[0]) as visitor:
        assert (await visitor.sign_in(link)).status_code == 204


@pytest.mark.parametrize("settings", [{"web": False}])
async def test_turned_off_it_says_so(ana, settings):
    assert "turned off" in (await ana.say("/dashboard")).text


def test_a_public_address_without_a_scheme_is_refused_with_an_example(monkeypatch):
    monkeypatch.setenv("REMEMBOT_WEB_URL", "bot.example")
    with pytest.raises(BadSettings, match=r"REMEMBOT_WEB_URL: .*such as https://"):
        load_settings()


async def test_pages_and_errors_alike_forbid_foreign_scripts_framing_caching_and_referrers(visitor):
    for path in ("/memory", "/api/docs", "/memory/assets/dashboard.js", "/api/v1/me", "/nowhere"):
        headers = (await visitor.get(visitor.address + path)).headers
        assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
