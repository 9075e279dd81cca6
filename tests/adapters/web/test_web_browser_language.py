"""Every page and dialog, in a language that has no Latin letter. Any that shows bypassed the catalogue."""

import re

import pytest
from playwright.async_api import expect

from remembot.channels import Room
from remembot.texts import language
from remembot_adapters.web.api import language as routes
from tests import browser
from tests.bot.texts.test_pseudo_language import NARROW, Pseudo, widened
from tests.web import link_in

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

ROOM = Room("telegram:-5", "Κουζίνα")
OF_LANGUAGES = "|".join(map(language.language_name, language.LANGUAGES))
NAMES = re.compile(rf"telegram:\d+|Telegram|Remembot|UTC|GMT|{OF_LANGUAGES}|cp1250|/\w+")
NOTE_ALL_THAT_SHOWS = """
    window.shown = new Set();
    new MutationObserver(() => {
      for (const node of document.querySelectorAll("title, body *:not(noscript)")) {
        for (const name of ["aria-label", "title", "placeholder", "alt"]) shown.add(node.getAttribute(name) ?? "");
        for (const child of node.childNodes) if (child instanceof Text) shown.add(child.data);
      }
    }).observe(document, { childList: true, subtree: true });
"""
# A step is a page, a button, "text>" to type, or "@selector" to press. "?selector" waits for an element.
TOUR = """
    Overview | ?.budget | τσάι> | ?.score-bar | Facts | Add a fact | Τρώω ελιές> | Save | ?.toast | @.line | Pin | Unpin
    Edit | Τρώω σύκα> | Save | ?.history | Forget | ?blockquote + .muted | Forget | Undo | Reminders | @.entry .plain
    Move | Cancel | Cancel reminder | Dismiss | Graph | ?.card .empty, .graph | Chats | @a.line | @[data-role=person]
    ?.given
    Close | Skills | Add a skill | Cancel | Write instructions | Σύντομα> | Save | ?.line | Rooms | @.entry .plain
    ?.drawer code | Close | Ledger | ?.entry | Your data | Change time zone | χχχ> | Save | ?.problem:not(:empty)
    Cancel | Change retention | 3> | Save | ?dialog .danger | Cancel | Change language | Cancel | Import a file | +file
    Preview | Import | Undo import | ?body:not(:has(dialog)) | Erase everything | ?dialog .danger | Erase everything
    ?.door
"""


@pytest.fixture
def pseudo(monkeypatch):
    """Speak the pseudo-language in place of Russian."""
    messages = {}
    for key, text in routes.messages_of_the_page("ru").items():
        wide = widened(key.rpartition("\x04")[2])
        messages[key] = wide if isinstance(text, str) else dict.fromkeys(text, wide)
    catalogue = Pseudo()
    monkeypatch.setattr(routes, "messages_of_the_page", lambda _code: messages)
    monkeypatch.setattr(language, "_catalogue", lambda _code: catalogue)


async def take(page, step):
    if step.startswith("?"):
        await page.locator(step[1:]).first.wait_for()
    elif step.startswith("@"):
        await page.locator(step[1:]).first.click()
    elif step.endswith(">"):
        await page.locator("input, textarea").last.fill(step[:-1])
    elif step == "+file":
        await page.locator("[type=file]").set_input_files(
            {"name": "α.md", "mimeType": "", "buffer": "- Έχω σκύλο".encode()}
        )
    elif await page.get_by_role("navigation").get_by_role("link", name=widened(step)).count():
        await browser.go(page, widened(step))
        await expect(page).to_have_title(re.compile(widened(step)))
    else:
        await browser.press(page, widened(step))


async def test_no_english_shows_on_any_page_or_in_any_dialog(bot, page, pseudo):
    async def member(account, room):
        return anna.origin(room)

    anna = await bot.person("telegram:2", "Άννα", language="ru")
    bot.channels["telegram"].member = bot.channels["telegram"].look_up = member
    await anna.remember("Διαλέξαμε μπλε", ROOM, "/note")
    await anna.say("/settings timezone UTC+2")
    for text in ("/remember Πίνω τσάι", "/remind every day at 9am ποτίζω", "/brief 08:00", "Πίνω τσάι?"):
        await anna.say(text)
    await page.add_init_script(NOTE_ALL_THAT_SHOWS)
    await page.goto(link_in((await anna.say("/dashboard")).text))
    await take(page, "?.whose")
    await expect(page.locator("html")).to_have_attribute("lang", "ru")
    for step in filter(None, map(str.strip, re.split(r"[|\n]", TOUR))):
        await take(page, step)
    shown = await page.evaluate("[...shown]")

    await page.route("**/session/language?*", lambda route: route.fulfill(json={"current": "ru"}))
    await page.reload()
    await take(page, "?.door code")
    shown += await page.evaluate("[...shown]")
    assert len(shown) > 200
    assert [text.translate(NARROW) for text in shown if re.search("[A-Za-z]{2}", NAMES.sub("", text))] == []


async def test_a_language_is_chosen_on_the_page_or_in_chat_and_a_score_may_have_negative_parts(page, ana):
    async def with_losses(route):
        found = await (await route.fetch()).json()
        found["items"][0] |= {"score": 2.5, "parts": {"words": 4.0, "link": -0.5, "recency": -1.0}}
        await route.fulfill(json=found)

    fact = await ana.remember("I keep {count} bees")
    await ana.say(f"/pin {fact}")
    await page.goto(link_in((await ana.say("/dashboard")).text))
    await browser.go(page, "Your data")
    await browser.press(page, "Change language")
    await page.get_by_role("combobox").select_option(label="русский")
    await browser.press(page, "Save")
    await expect(page.get_by_text("Твой язык — русский")).to_be_visible()
    await browser.go(page, "Обзор")
    await expect(page.locator(".budget")).to_contain_text("1 факт")

    await ana.say("/settings language de")
    await expect(page.get_by_role("heading", name="Dein Gedächtnis")).to_be_visible()
    await page.route("**/search?*", with_losses)
    await page.get_by_role("searchbox").fill("bees")
    await expect(page.locator(".legend span")).to_have_text(["Wörter 4,00", "Verbindung −0,50", "Aktualität −1,00"])
    await expect(page.locator(".recall .words")).to_have_text("I keep {count} bees")
    widths = await page.locator(".score-bar span").evaluate_all("all => all.map(e => e.getBoundingClientRect().width)")
    assert [5.5 * width / sum(widths) for width in widths] == pytest.approx([0.5, 1, 4], abs=0.05)
    await expect(page.locator(".score-bar .against")).to_have_count(2)


async def test_an_english_page_has_english_dates_in_a_browser_of_another_language(page, ana):
    await ana.remember("I keep bees")
    await ana.say("/settings language en")
    async with await page.context.browser.new_context(locale="ru-RU") as russian:
        page = await russian.new_page()
        await page.goto(link_in((await ana.say("/dashboard")).text))
        await browser.go(page, "Facts")
        await expect(page.locator(".line .cost")).to_have_text("Mar 2, 2026")
