"""Whose language is used where, and what stays English."""

import json
from dataclasses import replace
from gettext import NullTranslations

import pytest

from remembot.channels import Room
from remembot.texts import language
from remembot.texts.language import language_name, reason, speaking
from remembot.texts.typed import TRANSLATED
from remembot.texts.wording import amount
from remembot_memory.records.errors import not_found
from tests.standins.model import calls

ROOM = Room("discord:10", "Kitchen", server="discord:1", public=True)


def with_app_in(person, tag):
    person.who = replace(person.who, language=tag)
    return person


@pytest.mark.parametrize(
    ("tag", "reply"),
    [
        ("es-419", "No hay nada que cancelar."),
        ("de", "Es gibt nichts abzubrechen."),
        ("ru", "Отменять нечего."),
        ("xx-BR", "There is nothing to cancel."),
        ("", "There is nothing to cancel."),
    ],
)
async def test_the_bot_speaks_the_language_of_the_persons_app(notebook, tag, reply):
    assert (await notebook.stranger("telegram:1", language=tag).say("/cancel")).text == reply


async def test_a_chosen_language_beats_the_apps_until_it_is_taken_back(notebook):
    ana = notebook.stranger("telegram:1", language="ru")
    chosen = (await ana.say("/settings language Deutsch")).text
    assert "**Sprache:** Deutsch (von einem Sprachmodell übersetzt)" in chosen and "Dein Gedächtnis ist" in chosen
    choices = (await ana.say("/settings language Klingon")).text
    assert [each for each in ("de (Deutsch)", "es (español)", "ru (русский)", " oder ") if each not in choices] == []
    *first, last = (f"{code} ({language_name(code)})" for code in TRANSLATED)
    assert f"{', '.join(first)} oder {last}" in choices
    assert (await ana.say("/cancel")).text == "Es gibt nichts abzubrechen."
    assert "**Язык:** русский" in (await ana.say("/settings language auto")).text


async def test_an_event_with_no_language_gets_the_last_one_seen_until_an_erasure(notebook):
    ana = await notebook.person("discord:1", language="es-ES")
    await notebook.restart()
    assert "Anotado." in (await with_app_in(ana, "").say("Vivo en Lima")).text
    await with_app_in(ana, "en-US").say("/new")
    assert "Noted." in (await with_app_in(ana, "").say("Vivo en Quito")).text
    await with_app_in(ana, "de").say("/erase")
    await ana.say("/confirm")
    assert (await with_app_in(ana, "").say("/cancel")).text == "There is nothing to cancel."


async def test_a_room_sees_its_own_language_and_a_private_reply_is_in_the_persons(notebook):
    ana = await notebook.person("discord:1", "Ana", admin=True, language="ru")
    ben = await notebook.person("discord:2", "Ben", language="es")
    assert "сохраняет заметку" in (await ana.say("/note tea at four", ROOM)).text
    assert "Solo un moderador" in (await ben.say("/room language es", ROOM)).text
    assert "**language:** Deutsch" in (await ana.say("/room language de", ROOM)).text
    [note] = await ana.say("/note cake on Fridays", ROOM)
    assert note.room and "Ana hat eine Notiz gespeichert" in note.text
    assert "Notiert." in (await ben.say("I bake bread", ROOM)).text
    [private] = await ben.say("/remind in 5 minutes to stir", ROOM)
    assert not private.room and "Recordatorio creado" in private.text
    notebook.clock.advance(minutes=5)
    await notebook.app.reminder_sender.deliver()
    assert "Erinnerung für Ben" in notebook.sent[-1].text and "Erledigt" in notebook.sent[-1].buttons


async def test_what_is_sent_later_is_in_the_recipients_language(notebook):
    ana = await notebook.person("telegram:1", language="ru")
    await ana.say("/remind in 5 minutes to stir")
    await ana.say("I am allergic to peanuts")
    await notebook.restart()
    assert (await notebook.settle()).text.startswith("Узнал: ")
    notebook.clock.advance(minutes=5)
    await notebook.app.reminder_sender.deliver()
    assert notebook.sent[-1].text == "⏰ **Напоминание:** stir"


async def test_the_account_that_gave_a_link_code_is_asked_in_its_own_language(notebook):
    ana = await notebook.person("telegram:1", language="de")
    code = (await ana.say("/link")).text.split("`")[1]
    asked, told = await notebook.stranger("discord:1", language="es").say(code)
    assert "hat deinen Code verwendet" in asked.text and told.text.startswith("El código es correcto")


async def test_a_chosen_language_is_exported_and_imported(notebook):
    ana = await notebook.person("telegram:1")
    await ana.remember("I keep bees")
    await ana.say("/settings language es")
    [(name, content)] = [each for each in (await ana.say("/export")).files.items() if each[0].endswith(".json")]
    assert json.loads(content)["settings"]["language"] == "es"
    ben = await notebook.person("telegram:2")
    assert "your language to es" in (await ben.bring(name, content)).text
    assert (await ben.say("/cancel")).text == "No hay nada que cancelar."


async def test_a_model_is_shown_the_same_in_any_language(chat, model):
    shown = []
    for number, tag in enumerate(("en", "ru")):
        ana = await chat.person(f"telegram:{number}", "Ana", language=tag)
        await ana.say("/settings timezone Berlin")
        wanted = [("set_reminder", {"text": "tea", "when": when}) for when in ("every Monday 09:00", "yesterday 09:00")]
        model.script(calls(*wanted, ("move_reminder", {"id": 999, "when": "in 2 hours"})), "Ok")
        replies = await ana.say("tea weekly, please")
        results = [each["content"] for each in model.requests[-1].messages if each["role"] == "tool"]
        shown.append([result.partition(" is due ")[2] or result for result in results])
    assert "каждую неделю: понедельник, в 09:00" in replies.text
    assert shown[0] == shown[1] and len(shown[1]) == 3 and "every Monday at 09:00" in shown[1][0]


async def test_the_bots_own_word_in_a_summary_is_translated(notebook):
    ana = await notebook.person("telegram:1", language="ru")
    await ana.say("где мой велосипед?")
    await notebook.settle()
    assert "Вопрос: где мой велосипед?" in (await ana.say("/recall велосипед")).text


async def test_a_persons_braces_stay_text(notebook):
    ana = await notebook.person("telegram:1", language="ru")
    assert "{what} {0.__class__} {" in (await ana.say("/remember {what} {0.__class__} {")).text


def test_an_error_is_english_until_chat_translates_it():
    with speaking("de"):
        error = not_found(7)
        assert str(error).startswith("I have no memory #7 here.")
        assert reason(error).startswith("Ich habe hier kein #7 (Eintrag).")


def test_plurals_and_numbers_follow_the_language():
    with speaking("ru"):
        written = [amount(number, "fact") for number in (1, 2, 5, 11, 21, 1200)]
    assert written == ["1 факт", "2 факта", "5 фактов", "11 фактов", "21 факт", "1\xa0200 фактов"]


async def test_english_reads_no_catalogue(notebook, monkeypatch):
    read = []
    monkeypatch.setattr(language, "_catalogue", lambda code: read.append(code) or NullTranslations())
    await notebook.stranger("telegram:1", language="en").say("/help")
    assert read == []
    await notebook.stranger("telegram:2", language="de").say("/help")
    assert set(read) == {"de"}
