"""Which language the dashboard gets, and that a program always gets English."""

import pytest

from remembot.texts.language import LANGUAGES
from remembot_adapters.web.api.language import messages_of_the_page
from tests import catalogues
from tests.web import PAGE, link_in

IN_GERMAN = PAGE | {"X-Remembot-Language": "de", "Accept-Language": "de"}


async def test_the_language_is_the_chosen_one_or_else_the_apps_or_else_the_browsers(bot, ana, visitor):
    async def language(browser="xx-CH, xx;q=0.9, es-MX;q=0.8, en;q=0.7"):
        return (await visitor.get("/session/language", headers=PAGE | {"Accept-Language": browser})).json()["current"]

    async def choose(code):
        return (await visitor.put("/session/language", json={"language": code}, headers=PAGE)).status_code

    assert (await language(), await language("ja"), await choose("ru")) == ("es", "en", 401)
    await visitor.sign_in(link_in((await ana.say("/dashboard")).text))
    assert await language() == "es"
    ben = await bot.person("telegram:ben", language="de")
    await visitor.sign_in(link_in((await ben.say("/dashboard")).text))
    assert (await language(), await choose("ru"), await choose("xx"), await language()) == ("de", 204, 400, "ru")
    assert "русский" in (await ben.say("/settings")).text
    assert (await choose(None), await language()) == (204, "de")


async def test_the_page_gets_the_servers_sentences_in_its_language_and_a_token_in_english(ana, api, visitor):
    await ana.remember("I keep bees")
    await ana.say("/settings timezone UTC+2")
    await ana.say("/remind every day at 9am to feed the bees")

    async def sentences(client, headers=None):
        paths = ["/search?q=bees", "/reminders", "/me/fallout", "/memories/999", "/memories?limit=0"]
        found, due, erasing, *errors = [(await client.get(path, headers=headers)).json() for path in paths]
        return [found["items"][0]["why"], due["items"][0]["schedule"], erasing["text"], *(e["error"] for e in errors)]

    english = await sentences(api)
    await ana.say("/settings language de")
    await visitor.sign_in(link_in((await ana.say("/dashboard")).text))
    german = await sentences(visitor, IN_GERMAN)
    assert "passt zu „bees“" in german[0] and "jeden Tag" in german[1] and not set(german) & set(english)
    assert await sentences(api, IN_GERMAN) == english


async def test_before_any_script_runs_the_page_is_in_the_browsers_language(visitor):
    page = (await visitor.get(f"{visitor.address}/memory", headers={"Accept-Language": "de-AT"})).text
    assert '<html lang="de">' in page and "braucht JavaScript" in page


async def test_a_plural_comes_with_a_form_for_each_category_and_an_unknown_language_is_refused(visitor):
    forms = (await visitor.read("/session/messages/ru"))["{count:,} fact"]
    assert forms == {"one": "{count:,} факт", "few": "{count:,} факта", "many": "{count:,} фактов"}
    assert (await visitor.get("/session/messages/xx")).status_code == 404


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_the_page_is_sent_every_message_that_its_scripts_use(language):
    """They are picked by the catalogue's file names, which go stale when a script starts to use a message of chat's."""
    used = {
        "\x04".join(filter(None, [context, message if isinstance(message, str) else message[0]]))
        for path in catalogues.SCRIPTS.rglob("*.js")
        for message, context in catalogues.messages_in_script(path.read_text(encoding="utf-8"))
    }
    assert "Sign out" in used
    assert used - messages_of_the_page(language).keys() == set(), "Run `python -m tests.catalogues`."
