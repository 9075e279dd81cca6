"""Requests in Spanish, German and Russian, with no model. It is Monday 2 March 2026, 13:00 in Berlin."""

import re
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from remembot.commands.reminder_questions import TIME_EXAMPLES
from remembot.prompt.notebook import WELCOME, WHAT_I_DO
from remembot.texts.language import _, speaking
from remembot.texts.typed import TRANSLATED
from remembot.texts.yes_or_no import yes_or_no
from remembot.times.glossary import read_period
from remembot.times.intents import request_in
from remembot.times.places import zone_of
from remembot.times.resolve import Unclear, resolve
from remembot.times.translated import read_request, read_time
from remembot_memory.records.queries import Search
from remembot_memory.records.types import State

NOW, BERLIN = datetime(2026, 3, 2, 12, tzinfo=UTC), ZoneInfo("Europe/Berlin")


def lines(table):
    return [line.strip() for line in table.strip().splitlines()]


def outcome(request):
    if request is None:
        return "none"
    try:
        readings = resolve(request.when, NOW, BERLIN.key)
    except Unclear:
        return "asks"
    if request.unread or not readings.sure:
        return "asks"
    first = readings.schedules[0]
    return f"{first.due_at.astimezone(BERLIN):%m-%d %H:%M}{' repeats' * bool(first.repeat)} | {request.text}"


def mistakes(table, read):
    rows = (line.split(" | ", 1) for line in lines(table))
    return [(said, found) for said, wanted in rows if (found := read(said)) != wanted]


def test_a_reminder_is_read_as_people_type_it():
    table = """
        напомни завтра в 9 позвонить маме | 03-03 09:00 | позвонить маме
        Напомни мне, пожалуйста, позвонить маме завтра в 18:30. | 03-03 18:30 | позвонить маме
        через двадцать пять минут напомни выключить духовку | 03-02 13:25 | выключить духовку
        напомни в пятницу в полседьмого вечера забрать заказ | 03-06 18:30 | забрать заказ
        напомни пятого марта поздравить Марту | 03-05 09:00 | поздравить Марту
        напомни 15.03 в 10 оплатить | 03-15 10:00 | оплатить
        напомни завтра в 9 купить билеты на пятницу | 03-03 09:00 | купить билеты на пятницу
        напомни завтра в 9 зайти в 10 кабинет | 03-03 09:00 | зайти в 10 кабинет
        напомни завтра в 9 не забыть зонт | 03-03 09:00 | не забыть зонт
        напомни в 9 пить таблетки каждый день | 03-03 09:00 repeats | пить таблетки
        напомни завтра в 2 ночи выключить печь | 03-03 02:00 | выключить печь
        напомни завтра часов в семь вечера позвонить | 03-03 19:00 | позвонить
        erinnere mich morgen um 9 daran, dass ich Milch brauche | 03-03 09:00 | dass ich Milch brauche
        erinnere mich morgen um 9 daran, Mama anzurufen | 03-03 09:00 | Mama anzurufen
        kannst du mich in 20 minuten an die wäsche erinnern? | 03-02 13:20 | die wäsche
        erinner mich freitagabend um halb 8 an kino | 03-06 19:30 | kino
        erinnere mich morgen 14.30 uhr an tee | 03-03 14:30 | tee
        erinnere mich am 5. März um 14 Uhr an den TÜV | 03-05 14:00 | den TÜV
        erinnere mich morgen um 9 eine mail zu schreiben | 03-03 09:00 | eine mail zu schreiben
        recuerdame llamar a julio el viernes | 03-06 09:00 | llamar a julio
        recuerdame que compre pan mañana | 03-03 09:00 | compre pan
        recuérdame mañana una pastilla | 03-03 09:00 | una pastilla
        avisame pasado mañana a las 8 y media de la mañana lo del taller | 03-04 08:30 | lo del taller
        recuérdame todos los lunes a las 8 sacar la basura | 03-09 08:00 repeats | sacar la basura
    """
    assert mistakes(table, lambda said: outcome(request_in(said))) == []


def test_doubt_about_a_time_is_a_question():
    doubtful = lines("""
        напомни купить хлеб
        напомни сегодня в 9 утра позвонить
        напомни завтра 9 позвонить
        напомни завтра в 25 позвонить
        напомни завтра зайти в 10 кабинет
        напомни 15.03 оплатить
        напомни 3/4 в 10 оплатить
        напомни каждый второй вторник в 9 полить
        напомни каждый день в 9 до пятницы пить
        напомни за час до встречи завтра в 10
        erinnere mich morgen nach der arbeit an milch
        erinnere mich morgen um 10 vor 9 an tee
        erinnere mich morgen um 6 an tee
        recuerdame a las 9 y 10 llamar
        recuerdame mañana a las nueve y diez llamar
        напомни завтра в девять пятнадцать позвонить
        напомни в 9 отправить отчёт за март
        recuerdame mañana a las 9 llamar el viernes
        напомни завтра в десять минут девятого позвонить
        напомни завтра в четверть десятого позвонить
        напомни через час с четвертью позвонить
        напомни 20-го в 15:00 позвонить
        напомни в первый понедельник апреля в 15:00 платить
        напомни завтра в 15 по киеву позвонить
        erinnere mich morgen um viertel 9 an tee
        erinnere mich am Fr um 15 uhr an tee
        erinnere mich am Monatsende um 15 uhr an die miete
        recuérdame el primer lunes de abril a las 15 pagar
    """)
    assert [said for said in doubtful if outcome(request_in(said)) != "asks"] == []


def test_what_only_looks_like_a_request_for_a_reminder_is_none():
    others = lines("""
        напомни что я говорил вчера
        напомни как зовут врача
        он сказал напомни завтра в 9 позвонить
        ich erinnere mich an gestern
        erinnere mich nicht mehr morgen um 9 an tee
        recuérdame qué dije ayer
        me recuerdas a mi abuela
        avísame si mañana llueve
        como se dice «recuérdame mañana a las 9»
    """)
    assert [said for said in others if request_in(said)] == []


@pytest.mark.parametrize("language", ["en", "de"])
def test_the_command_takes_any_language_whatever_is_being_spoken(language):
    table = """
        17:00 завтра хлеб | 03-03 17:00 | хлеб
        5 April um 14 Uhr Tee | 04-05 14:00 | Tee
        a las 17 pan | 03-02 17:00 | pan
        tomorrow купить хлеб до работы | 03-03 09:00 | купить хлеб до работы
        at 5pm ring the local 24/7 shop | 03-02 17:00 | ring the local 24/7 shop
        15.03 оплатить | asks
    """
    with speaking(language):
        assert mistakes(table, lambda said: outcome(read_request(said))) == []


@pytest.mark.parametrize("language", TRANSLATED)
def test_the_times_and_periods_that_hints_suggest_are_understood(language):
    with speaking(language):
        hints = (
            TIME_EXAMPLES,
            "That is more than one time. Give one, or make it repeat, as in “every day at 9am and 5pm”.",
            "For a repeat, give me the time itself, as in “every Monday at 8:45”.",
            "Give me each time, as in “at 8am and 8pm”.",
            "I couldn't read that period. Try: yesterday, last week, 3 days or since May.",
        )
        *times, periods = (re.findall("[«„“](.+?)[»“”]", _(hint)) for hint in hints)
        assert all(times) and periods
        assert [said for examples in times for said in examples if not read_time(said)] == []
        assert [said for said in periods if not read_period(said, now=NOW, zone=UTC)] == []


def test_yes_and_no_come_from_the_catalogues():
    answers = {"давай": True, "na klar": True, "si por favor": True, "de acuerdo": True, "не знаю": None}
    answers |= {"не надо": False, "jetzt nicht": False, "ahora no": False, "nicht sicher": None}
    assert {said: yes_or_no(said) for said in answers} == answers


def test_a_place_is_found_by_its_name_in_any_of_the_languages():
    table = """
        Берлин | Europe/Berlin
        я живу в Москве | Europe/Moscow
        Питер | Europe/Moscow
        Moskau | Europe/Moscow
        Deutschland | Europe/Berlin
        en Nueva York | America/New_York
    """
    assert mistakes(table, zone_of) == []


def test_english_loads_no_date_library():
    script = """
import sys
from remembot.times import glossary, translated
translated.read_request("stretch"), translated.request_in("hello"), glossary.with_english_dates("what did I say?")
assert "dateparser" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_questions_about_a_reminder_are_answered_in_the_same_language(notebook):
    ana = await notebook.person("telegram:1")
    assert "time zone" in (await ana.say("erinnere mich morgen an milch")).text
    assert "at 09:00 MSK" in (await ana.say("Moskau")).text
    assert "couldn't read “после работы”" in (await ana.say("напомни в пятницу после работы купить хлеб")).text
    assert re.search("Fri 6 Mar.* 18:00", (await ana.say("в 18")).text)
    await ana.say("recuérdame llamar a mamá")
    assert "dropped that" in (await ana.say("déjalo")).text


@pytest.mark.parametrize(
    ("remember", "idiom", "forget", "yes"),
    [
        ("запомни, что я пью Rooibos", "да забудь, проехали", "забудь это", "да"),
        ("merk dir bitte: ich mag Rooibos", "vergiss es", "vergiss das bitte", "ja"),
        ("merk dir, dass ich Rooibos mag", "vergiss es", "vergiss, dass ich Rooibos mag", "ja"),
        ("recuerda que bebo Rooibos", "olvídalo", "olvida lo del rooibos", "sí"),
    ],
)
async def test_a_fact_is_kept_and_forgotten_in_plain_words(notebook, remember, idiom, forget, yes):
    ana = await notebook.person("telegram:1")
    assert "would be forgotten" not in (await ana.say(idiom)).text
    assert re.match("Remembered.*Rooibos", (await ana.say(remember)).text)
    assert re.search("would be forgotten.*Rooibos", (await ana.say(forget)).text, re.DOTALL)
    await ana.say(yes)
    assert "Rooibos" not in (await ana.say("/memories")).text


async def test_a_german_clause_keeps_the_word_that_its_order_needs(notebook):
    ana = await notebook.person("telegram:1")
    assert "dass ich Tee mag" in (await ana.say("merk dir, dass ich Tee mag")).text


async def test_recall_reads_dates_in_a_question_and_in_its_period(notebook):
    ana = await notebook.person("telegram:1")
    await ana.say("The boiler is leaking")
    notebook.clock.advance(days=29)
    await ana.say("I planted tulips")
    notebook.clock.advance(days=1)
    for asked in ("/recall что я говорил вчера?", "was habe ich gestern gesagt?", "/recall when:ayer"):
        found = (await ana.say(asked)).text
        assert "tulips" in found and "boiler" not in found, asked
    assert "boiler" in (await ana.say("/recall ¿qué dije en marzo?")).text
    assert "boiler" not in (await ana.say('/recall boiler when:"letzte Woche"')).text


async def test_the_interview_stores_the_persons_language_and_labels_and_replaces_as_in_english(notebook):
    async def interviewed(person, *answers):
        for said in ("/start", "ok", *answers):
            await person.say(said)
        listed = await notebook.app.services.view(person.who).facts.listed()
        facts = [fact for fact in listed if fact.state is State.ACTIVE]
        return {fact.text: (fact.kind, fact.importance) for fact in sorted(facts, key=lambda fact: fact.id)}

    english = await interviewed(await notebook.person("telegram:1"), "Anna", "Berlin", "teacher", "short")
    anya = await notebook.person("telegram:2", language="ru")
    russian = await interviewed(anya, "меня зовут Аня", "Берлин", "учитель", "коротко")
    assert [*russian] == [
        "Меня зовут Аня",
        "Где я живу: Берлин",
        "Моя работа: учитель",
        "Как мне лучше отвечать: коротко",
    ]
    assert [*russian.values()] == [*english.values()]
    again = await interviewed(anya, "Оля", "Москва", "стоп")
    assert again.keys() - russian == {"Меня зовут Оля", "Где я живу: Москва"} and len(again) == 4


@pytest.mark.parametrize("until", ["пятница", "Freitag", '"4 días"'])
async def test_a_fact_can_end_on_a_day_named_in_any_of_the_languages(notebook, until):
    ana = await notebook.person("telegram:1")
    await ana.remember(f"The lift is broken until:{until}")
    [fact] = await notebook.app.services.view(ana.who).facts.listed()
    assert fact.expires_at == datetime(2026, 3, 6, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("language", "hello", "thanks", "about_me"),
    [
        ("ru", "Привет!", "спасибо большое", "что ты обо мне знаешь"),
        ("de", "Guten Morgen", "danke schön!", "Was weißt du über mich?"),
        ("es", "¡hola!", "muchas gracias", "¿Qué sabes de mí?"),
    ],
)
async def test_a_greeting_thanks_and_a_question_about_oneself_are_not_noted(
    notebook, language, hello, thanks, about_me
):
    ana = await notebook.person("telegram:1", language=language)
    await ana.remember("I am allergic to peanuts")
    with speaking(language):
        assert (await ana.say(hello)).text.endswith(_(WHAT_I_DO))
        assert (await ana.say(thanks)).text == _(WELCOME)
    assert "peanuts" in (await ana.say(about_me)).text


async def test_a_date_in_a_russian_question_does_not_make_the_english_embedder_trusted(notebook):
    anya = await notebook.person("telegram:1", language="ru")
    for fact in ("Мой велосипед стоит в гараже", "Сестра работает врачом", "По утрам я пью чай", "Кошку зовут Мурка"):
        await anya.remember(fact)
    await notebook.app.settle()
    search = Search(text="велосипед вчера", in_english="велосипед yesterday")
    found = await notebook.app.services.view(anya.who).search(search)
    assert [hit.text for hit in found.hits if hit.relevant] == ["Мой велосипед стоит в гараже"]
