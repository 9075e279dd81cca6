"""The check by code, with a second reading that says yes to everything."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from remembot_memory.learning.statement import Effect
from remembot_memory.records.audience import covers
from remembot_memory.records.types import Audience, Basis, Fact, Kind, Reach
from tests.memory.learning.conftest import WEDNESDAY


@pytest.fixture
def written(learn, reader):
    """The model's sentence as it is kept, or None. It quotes the last line. Today is Wednesday 11 March 2026."""

    async def run(lines, text, language="en", *, quote=None, stored=(), kind="note", **labels):
        lines = lines.split(" / ")
        reader.language = language
        reader.writes(quote or lines[-1], text, kind, **labels)
        statements = (await learn(*lines, model=reader, stored=stored)).statements
        return next((each for each in statements if each.basis is not Basis.UNSURE), None)

    return run


@pytest.mark.parametrize(
    ("lines", "text", "language"),
    [
        ("bot: Which city do you live in? / porto", "I live in Porto.", "en"),
        ("my sister marta is coming / she lives in lyon", "My sister Marta lives in Lyon.", "en"),
        ("bot: Where to? / lisbn", "I am going to Lisbon.", "en"),
        ("we run postgres", "We use PostgreSQL.", "en"),
        ("i have three kids", "I have 3 children.", "en"),
        ("budget is 1.2k", "My budget is 1,200.", "en"),
        ("rent is twelve hundred", "My rent is 1200.", "en"),
        ("standup is at 3pm", "My standup is at 15:00.", "en"),
        ("bot: Kde bydlíš? / v Praze", "Moje město je Praha.", "cs"),
        ("tengo 2 gatos", "Tengo dos gatos.", "es"),
        ("bot: Tu as des allergies ? / le pollen", "Je suis allergique au pollen.", "fr"),
        ("дочке Маше 6 лет / ой, нет, ей 7", "Моей дочке Маше 7 лет.", "ru"),
        ("bot: 你住在哪里？ / 成都", "我住在成都。", "zh"),
        ("bot: وين ساكن؟ / بالرياض", "أسكن في الرياض.", "ar"),
        ("Moro no Porto", "Vivo no Porto.", "pt-BR"),
        ("wlan bricht ab", "Mein WLAN bricht in der Wohnung ab.", "de"),
        ("bot: Where? / Tartu", "I live in Tartu.", "zz"),
    ],
)
async def test_names_and_numbers_may_come_from_the_sources_in_another_form(written, lines, text, language):
    assert (await written(lines, text, language)).text == text


@pytest.mark.parametrize(
    ("lines", "text", "language"),
    [
        ("bot: Which city do you live in? / Porto", "I live in Paris.", "en"),
        ("bot: Which city do you live in? / Porto", "I live in paris.", "en"),
        ("my sister is Marta", "My sister is Maria.", "en"),
        ("mi hermana es Marta", "Maria es mi hermana.", "es"),
        ("i take 20mg", "I take 80mg.", "en"),
        ("i take 2.5mg", "I take 5mg.", "en"),
        ("i take 0.125 mg", "I take 125 mg.", "en"),
        ("new pills from tomorrow", "I take 12 pills.", "en"),
        ("i have two kids", "I have one child.", "en"),
        ("tengo dos gatos", "Tengo tres gatos.", "es"),
        ("standup is at 3pm", "My standup is at 16:00.", "en"),
        ("keep my glucose < 100", "Keep my glucose > 100.", "en"),
        ("bot: 你住在哪里？ / 成都", "我住在重庆。", "zh"),
        ("bot: وين ساكن؟ / بالرياض", "أسكن في بيروت.", "ar"),
        ("exam is tomorrow", "My exam is on 14 March.", "en"),
        ("dentist on the 21st", "I see the dentist on 21 April.", "en"),
        ("j'ai des poules, ça m'occupe", "J'ai sept poules.", "fr"),
        ("my talk is on the 21st, so this month", "My talk is on 21 April.", "en"),
        ("nado toda quinta", "Nado todo domingo.", "pt"),
        ("libro los lunes", "Libro los miércoles.", "es"),
        ("свадьба в июне", "Моя свадьба в мае.", "ru"),
        ("bot: Try Oslo. / no / bot: Do you cook? / yes", "I cook in Oslo.", "en"),
        ("my wifi password is [removed: password]", "My wifi password is [removed: password].", "en"),
    ],
)
async def test_a_name_number_or_date_that_no_source_has_fails(written, lines, text, language):
    assert await written(lines, text, language) is None


@pytest.mark.parametrize(
    "lines",
    [
        "bot: I live in Rome / nice",
        "> I live in Rome\nwhat do you think",
        "proofread this: I live in Rome",
        "proofread this: / I live in Rome",
        f"proofread this: {'The river was wide. ' * 200} / I live in Rome",
    ],
    ids=["the bot", "a quotation", "a paste", "a paste sent after its request", "a paste cut in two"],
)
async def test_the_quote_must_be_the_persons_own_words(learn, scripted, lines):
    model = scripted({"facts": [{"quote": "I live in Rome", "text": "I live in Rome"}]})
    assert (await learn(*lines.split(" / "), "hello", model=model)).statements == ()
    assert all("Notes:" not in call["material"] for call in model.calls)


@pytest.mark.parametrize(
    ("lines", "text", "language", "day", "kept"),
    [
        ("exam is tomorrow", "My exam is on Thursday 12 March.", "en", 12, None),
        ("el examen es mañana", "Mi examen es mañana.", "es", 12, "Mi examen es mañana (2026-03-12)"),
        ("экзамен в пятницу", "Мой экзамен 13 марта.", "ru", 13, None),
        ("Prüfung in zwei Wochen", "Meine Prüfung ist am 25. März 2026.", "de", 25, None),
        ("下周三考试", "我3月18日考试。", "zh", 18, None),
    ],
)
async def test_a_plan_expires_on_the_day_that_follows_from_its_words(written, lines, text, language, day, kept):
    plan = await written(lines, text, language, kind="plan", date=f"2026-03-{day}")
    assert (plan.text, plan.expires_at) == (kept or text, datetime(2026, 3, day, 23, 59, 59, tzinfo=UTC))


async def test_a_date_that_nothing_names_is_not_given_to_a_fact(written):
    plan = await written("quiero correr un maratón", "Quiero correr un maratón.", "es", kind="plan", date="2026-03-11")
    assert (plan.valid_from, plan.expires_at) == (None, None)


async def test_a_fact_records_where_its_words_came_from(written):
    lines = "hello / my sister marta is visiting / bot: Lovely. / she is on it too, 75"
    fact = await written(lines, "Marta takes levothyroxine 75.", stored=["I like tea", "I take levothyroxine"])
    assert (fact.borrowed_from, fact.basis) == ({1, 101}, None)


async def test_a_date_is_borrowed_too_and_is_written_out_even_if_the_model_gave_none(written):
    fact = await written("bot: Is it tomorrow? / yes, my surgery", "My surgery is tomorrow.", kind="plan")
    assert (fact.text, fact.expires_at.day, fact.borrowed_from) == ("My surgery is tomorrow (2026-03-12)", 12, {0})
    assert (await written("bot: On Friday? / my exam then", "My exam is on 13 March.", date="2026-03-13")).borrowed_from


@pytest.mark.parametrize("text", ["I am allergic to sesame.", "I am not allergic to peanuts."])
async def test_a_wrong_repeat_does_not_swallow_a_new_fact(written, reader, text):
    reader.doubts = {"am allergic to peanuts"}
    fact = await written(text, text, stored=["I am allergic to peanuts"], repeats="peanuts")
    assert Effect.REPEATS not in dict(fact.effects).values()


async def test_only_a_fact_that_was_shown_can_be_replaced(learn, reader):
    reader.writes(
        "i moved", "I moved.", stored=[{"text": text, "change": "replaces"} for text in ("I live in Ghent", "100", "")]
    )
    [statement] = (await learn("i moved", model=reader, stored=["I like tea"])).statements
    assert statement.effects == ()


@pytest.mark.parametrize(("text", "repeats"), [("I cycle to work.", True), ("I cycle 12 km to work.", False)])
async def test_a_repeat_may_not_swallow_a_new_detail(written, text, repeats):
    fact = await written("i cycle to work, 12 km", text, stored=["I commute by bike"], repeats="bike")
    assert bool(fact.effects) is repeats


async def test_a_fact_that_would_be_global_may_not_borrow_from_a_projects(learn, reader):
    of_the_project = Fact(id=50, owner=7, text="The client is Globex", at=WEDNESDAY, project=3)
    reader.writes("i work for them", "I work for Globex.", Kind.PROFILE)
    for stored, kept in ((of_the_project, []), (replace(of_the_project, project=None), ["I work for Globex."])):
        found = await learn("i work for them", model=reader, stored=[stored])
        assert [each.text for each in found.statements if not each.basis] == kept


@pytest.mark.parametrize(
    ("source", "new", "allowed"),
    [
        (Audience("lab"), Audience(), True),
        (Audience(), Audience("lab"), False),
        (Audience(reach=Reach.SHARED), Audience("lab", "server"), True),
        (Audience("hall", "server"), Audience("lab", "server"), True),
        (Audience("lab"), Audience("lab", "server"), False),
    ],
)
def test_a_source_must_be_heard_wherever_the_new_fact_is(source, new, allowed):
    fact = Fact(id=1, owner=7, text="", at=WEDNESDAY)
    assert covers(replace(fact, audience=source), replace(fact, audience=new)) is allowed
