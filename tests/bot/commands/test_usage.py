"""`/usage`, `/cap` and `/uncap`, as members and an operator use them."""

import asyncio
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from remembot.channels import Named, Quote, Room, RoomMoved
from remembot.settings.load import load_settings
from remembot.settings.providers import Work, routes
from remembot.settings.sources import BadSettings
from remembot.state.access import AccessLevel
from remembot.state.usage import Purpose, Tokens
from remembot_memory.records.errors import Refused
from remembot_memory.storage import schema
from tests.bot.commands.test_linking import link
from tests.bot.pipeline.test_limits import confirmed
from tests.chat import Chat
from tests.memory.backups.stores import Kept

HELP = Room("discord:help", "help", server="discord:guild", public=True)
POST = Room("discord:post", "Crash on start", parent=HELP.id, server="discord:guild", public=True)
GAMES = Room("discord:games", "games", server="discord:guild", public=True)
GUESTS, PATRONS = Named("discord:guests", "Guests", "role"), Named("discord:patrons", "Patrons", "role")
LONG = "word" * 1_500
"""After one such answer, a cap of 5,000 tokens has no room for another."""
TABLES = (schema.usage, schema.account_usage, schema.place_spending, schema.carried_spending)
TABLES += (schema.capped_roles, schema.reached_caps)


@pytest.fixture
async def chat(location, clock, model):
    clock.advance(seconds=(datetime(2031, 3, 10, 9, tzinfo=UTC) - clock()).total_seconds())
    model.answer = lambda request: LONG
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def boss(chat):
    await chat.app.services.access.grant("discord:boss", AccessLevel.OPERATOR)
    return await chat.person("discord:boss")


@pytest.fixture
async def ana(chat):
    return await chat.person("discord:ana", "Ana Quill")


def with_roles(person, *roles):
    return replace(person, who=replace(person.who, roles=tuple(role.id for role in roles)))


def month_of(label, text):
    return int(re.search(rf"{label}.*?([\d,]+) this month", text)[1].replace(",", ""))


def alerts(chat):
    return [sent.text for sent in chat.sent if sent.account == "discord:boss" and "to allow more" in sent.text]


async def stored(database):
    async with database.single_query() as db:
        return str([(await db.execute(select(table))).all() for table in TABLES])


async def test_a_member_sees_their_own_day_and_month_and_nobody_elses(chat, ana, boss):
    await ana.say("hello")
    first = chat.model.spent
    chat.clock.advance(days=1)
    await ana.say("hello")
    text = (await ana.say("/usage")).text
    assert f"today:** {chat.model.spent - first:,} of 500,000 tokens" in text
    assert f"this month:** {chat.model.spent:,} tokens, with no limit" in text
    assert "Everyone" not in text
    for command in ("/usage accounts", "/cap", "/cap discord:ana daily:9m", "/uncap discord:ana"):
        assert "Only the operator" in (await replace(ana, who=replace(ana.who, admin=True)).say(command, HELP)).text


async def test_the_operator_privately_sees_who_spent_what_where_and_on_what(chat, ana, boss):
    ben = await chat.person("telegram:ben")
    await ben.say("hello")
    bens = chat.model.spent
    await ana.say("/mode deep")
    await ana.say("I live in Porto", HELP)
    await ana.say("I keep bees", POST)
    answers = chat.model.spent
    await ben.say("/memory off")
    await chat.settle()
    [sent] = await boss.say("/usage", GAMES)
    assert sent.room is None
    assert month_of("Everyone", sent.text) == chat.model.spent
    assert sent.text.index("Ana Quill `discord:ana`") < sent.text.index("Ben `telegram:ben`")
    assert month_of("Ana Quill", sent.text) == month_of("help `discord:help`", sent.text) > answers - bens
    work = [month_of(kind, sent.text) for kind in ("Quick answers", "Deep answers", "Learning")]
    assert work == [bens, answers - bens, chat.model.spent - answers]
    assert "USD" not in sent.text


async def test_where_the_room_would_see_it_the_operator_gets_only_their_own(chat, ana, boss):
    await ana.say("hello")
    chat.channels["discord"].whispers = False
    for command in ("/usage", "/usage accounts", "/cap"):
        assert "discord:ana" not in (await boss.say(command, HELP)).text


async def test_money_follows_the_prices_and_a_model_without_one_is_never_free(chat, ana, boss):
    await chat.restart(cheap_model="small", prices={"small": {"input": 0, "output": 1_000}}, currency="EUR")
    await ana.say("hello")
    priced = chat.model.spent
    await ana.say("/mode deep")
    await ana.say("hello")
    text, unpriced = (await boss.say("/usage")).text, chat.model.spent - priced
    assert f"• small: {priced:,} today (1.50 EUR)" in text
    assert f"• {chat.model.model}: {unpriced:,} today (no price)" in text
    assert f"`discord:ana`: {chat.model.spent:,} today (1.50 EUR, plus {unpriced:,} with no price)" in text


@pytest.mark.parametrize(
    ("config", "fix"),
    [
        ("[prices]\ngpt-4.1 = { input = 2, output = 8 }", "with the name in quotes"),
        ("[prices]\nsmall = { input = -1 }", "greater than or equal to 0"),
        ('[prices]\ncurrency = "EUR"', "Move it above"),
    ],
)
def test_a_wrong_price_is_refused_with_the_fix(config, fix):
    with pytest.raises(BadSettings, match=fix):
        load_settings(config)


async def test_long_lists_are_paged_and_can_be_ranked_by_today(chat, ana, boss):
    for number in range(11):
        await (await chat.person(f"discord:{number}")).say("hello")
    chat.clock.advance(days=1)
    chat.model.answer = lambda request: "Hi."
    await ana.say("hello")
    assert "`/usage accounts` shows 9 more" in (await boss.say("/usage")).text
    assert "Ana" not in (await boss.say("/usage accounts")).text
    assert "Ana" in (await boss.say("/usage accounts page 2")).text
    assert re.findall("• (.*?) `", (await boss.say("/usage accounts today")).text) == ["Ana Quill"]
    assert "accounts, rooms, models or work" in (await boss.say("/usage sideways")).text


async def test_usage_holds_no_words_and_goes_when_the_next_month_is_over(chat, ana, boss, database):
    await ana.say("my zebra is ill", HELP)
    assert "zebra" not in await stored(database)
    await chat.jobs(hours=1)
    spent = chat.model.spent
    await chat.jobs(days=50)
    assert f"`discord:ana`: {spent:,} last month" in (await boss.say("/usage last month")).text
    await chat.jobs(days=2)
    assert "2031, 3," not in await stored(database)


async def test_after_an_erasure_no_row_names_the_person_and_the_totals_stay(chat, ana, boss, database):
    await boss.say("/cap @Guests daily:50k", HELP, mentions=(GUESTS,))
    await with_roles(ana, GUESTS).say("hello", HELP)
    await confirmed(ana, "/erase")
    assert not re.search("ana|Quill", await stored(database))
    text = (await boss.say("/usage")).text
    assert {month_of(label, text) for label in ("Everyone", "Erased accounts", "help")} == {chat.model.spent}


async def test_a_call_that_ends_after_an_erasure_leaves_no_name(chat, ana, database):
    spending, view = chat.app.services.spending, chat.app.services.view(ana.who)
    [provider] = routes(chat.app.services.settings)[Work.QUICK]
    reservation = await spending.reserve(await view.person(), provider, "m", Purpose.LEARNING, 900, 1)
    await confirmed(ana, "/erase")
    await spending.settle(reservation, Tokens(70, 7))
    assert "70, 7" in (rows := await stored(database))
    assert "discord:ana" not in rows


async def test_a_call_for_someone_who_has_just_been_erased_is_refused(chat, ana):
    person = await chat.app.services.view(ana.who).person()
    [provider] = routes(chat.app.services.settings)[Work.QUICK]
    await confirmed(ana, "/erase")
    with pytest.raises(Refused, match="erased"):
        await chat.app.services.spending.reserve(person, provider, "m", Purpose.LEARNING, 900, 1)


async def test_a_monthly_cap_outlasts_days_erasing_linking_and_unlinking(chat, ana, boss):
    assert "5,000 tokens a month" in (await boss.say("/cap discord:ana monthly:5k")).text
    await ana.say("hello")
    spent, twin = chat.model.spent, await chat.person("telegram:ana")

    async def is_capped(person):
        chat.clock.advance(days=1)
        return "Your budget for this month is used up. It renews on the 1st" in (await person.say("hello")).text

    assert await is_capped(ana)
    await confirmed(ana, "/erase")
    await chat.restart()
    assert await is_capped(ana)
    for _ in range(2):
        await link(ana, twin)
        assert await is_capped(twin)
        await confirmed(ana, "/unlink")
        assert await is_capped(ana)
        assert f"this month:** {spent:,} of 5,000" in (await ana.say("/usage")).text
    chat.clock.advance(days=21)
    assert not await is_capped(ana)


async def test_a_restore_resets_no_cap_even_of_someone_who_came_after_the_backup(location, clock, model):
    model.answer = lambda request: LONG
    async with Kept(location, clock, model, person_monthly_tokens=5_000) as bot:
        boss, ana = await bot.operator("discord:boss"), await bot.person("discord:ana")
        backup = bot.back_up()
        ben = await bot.person("discord:ben")
        for person in (ana, ben):
            await person.say("hello", HELP)
        await boss.say("/cap here daily:7k", HELP)
        await bot.restore(backup)
        for person in (ana, ben):
            assert "Your budget for this month is used up" in (await person.say("hello")).text
        assert f"today:** {model.spent:,} of 7,000" in (await boss.say("/usage", HELP)).text
        assert month_of("Everyone, in", (await boss.say("/usage")).text) == model.spent


async def test_an_own_cap_beats_the_highest_role_which_beats_the_default(chat, ana, boss):
    async def limits(*roles):
        return re.findall(r"of ([\d,]+) tokens", (await with_roles(ana, *roles).say("/usage", HELP)).text)

    await boss.say("/cap @Guests daily:10k monthly:90k", HELP, mentions=(GUESTS,))
    await boss.say("/cap @Patrons daily:1.5M", HELP, mentions=(PATRONS,))
    assert await limits() == ["500,000"]
    assert await limits(GUESTS) == ["10,000", "90,000"]
    assert await limits(GUESTS, PATRONS) == ["1,500,000", "90,000"]
    await boss.say("/cap daily:7,000 monthly:unlimited", HELP, quote=Quote("hi", "Ana", account=ana.account))
    assert await limits(GUESTS, PATRONS) == ["7,000"]
    await boss.say("/cap discord:ana daily:default")
    assert await limits(GUESTS) == ["10,000"]
    listed = (await boss.say("/cap")).text
    assert "Guests `discord:guests` (role): 10,000 tokens a day and 90,000 tokens a month for each member" in listed
    await boss.say("/uncap discord:ana")
    assert await limits(GUESTS) == ["10,000", "90,000"]


async def test_a_roles_cap_follows_its_member_into_private_until_they_lose_the_role(chat, ana, boss):
    await ana.say("hello")
    await boss.say("/cap @Guests daily:5k", HELP, mentions=(GUESTS,))
    await with_roles(ana, GUESTS).say("hello", HELP)
    await confirmed(ana, "/erase")
    assert "Your budget for today is used up" in (await ana.say("hello")).text
    assert "their role Guests (discord:guests)" in alerts(chat)[0]
    assert "wordword" in (await ana.say("hello", HELP)).text
    assert "wordword" in (await ana.say("hello")).text


@pytest.mark.parametrize(("target", "whose", "elsewhere"), [("here", "room", GAMES), ("server", "server", None)])
async def test_a_places_cap_is_shared_by_its_members_and_threads(chat, ana, boss, target, whose, elsewhere):
    await ana.say("hello", HELP)
    assert "everyone there together" in (await boss.say(f"/cap {target} daily:5k", HELP)).text
    await confirmed(ana, "/erase")
    ben = await chat.person("discord:ben")
    assert f"This {whose}'s budget for today is used up" in (await ben.say("hello", POST)).text
    assert f"Everyone in this {whose}, today:** {chat.model.spent:,} of 5,000" in (await ben.say("/usage", POST)).text
    assert "wordword" in (await ben.say("hello", elsewhere)).text
    [alert] = alerts(chat)
    await boss.say(re.search(r"/cap \S+ daily:\d+", alert)[0])
    assert "wordword" in (await ben.say("hello", POST)).text


async def test_learning_waits_for_the_cap_of_its_conversations_server(chat, ana, boss):
    await ana.say("I live in Porto", POST)
    await boss.say("/cap server daily:3k", HELP)
    spent = chat.model.spent
    await chat.jobs(hours=1)
    assert (chat.model.spent, dict(chat.failed_jobs)) == (spent, {"distil": 1})


async def test_a_burst_in_many_threads_keeps_within_the_rooms_cap(chat, boss):
    await boss.say("/cap here daily:12k", HELP)
    crowd = [await chat.person(f"discord:{number}") for number in range(10)]
    await asyncio.gather(*(each.say("hello", replace(POST, id=f"{each.account}-post")) for each in crowd))
    assert 5_000 < chat.model.spent <= 12_000


async def test_a_groups_spending_and_cap_follow_it_to_a_new_id(chat, boss):
    ben, old, new = await chat.person("telegram:ben"), Room("telegram:-5", "club"), Room("telegram:-1005", "club")
    await ben.say("hello", old)
    await boss.say("/cap telegram:-5 daily:5k")
    await chat.deliver(RoomMoved(old.id, new.id))
    assert "This room's budget" in (await ben.say("hello", new)).text


async def test_an_alert_names_the_account_and_the_fix_once_in_a_period(chat, ana, boss):
    await chat.restart(person_monthly_tokens=5_000)
    for _ in range(3):
        await ana.say("hello")
        await ana.say("hello")
        await chat.restart()
        chat.clock.advance(days=1)
    assert alerts(chat) == [
        "Ana Quill (discord:ana) has used up this month's budget of 5,000 tokens. It renews at midnight UTC on "
        "1 April; to allow more, send /cap discord:ana monthly:10000, or raise person_monthly_tokens for everyone."
    ]


async def test_a_cap_neither_lets_in_nor_shuts_out_and_a_rule_keeps_it(chat, ana, boss):
    await chat.restart(allow=HELP.server)
    for who in ("discord:ana", "here"):
        await boss.say(f"/cap {who} daily:90k", HELP)
    assert "wordword" in (await ana.say("hello", HELP)).text
    refusal = (await ana.say("hello")).text
    assert ("discord:ana" in refusal, "wordword" in refusal) == (True, False)
    await boss.say("/allow discord:ana")
    assert "of 90,000" in (await ana.say("/usage")).text
    await boss.say("/uncap discord:ana")
    assert "wordword" in (await ana.say("hello")).text


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        ("/cap discord:ana", "Say how many tokens"),
        ("/cap discord:ana daily:lots", "such as 50000"),
        ("/cap discord:ana daily:1,5k", "such as 50000"),
        ("/cap discord:ana daily:99999999999999999999", "such as 50000"),
        ("/cap discord:ana daily:0", "use /deny"),
        ("/cap daily:5k", "Say whose cap"),
        ("/cap Ana daily:5k", "a mention"),
        ("/cap * daily:5k", "person_daily_tokens"),
        ("/uncap discord:ana", "has no cap"),
    ],
)
async def test_a_cap_that_makes_no_sense_is_refused_with_the_fix(boss, typed, fix):
    assert fix in (await boss.say(typed, HELP)).text
    assert "•" not in (await boss.say("/cap")).text


async def test_remote_embeddings_count_and_search_goes_on_by_keywords_past_the_budget(chat, ana, boss):
    await chat.restart(embedder="openai")
    await ana.remember("I keep bees on the roof")
    await chat.jobs(seconds=1)
    await ana.say("/recall bees", HELP)
    text = (await boss.say("/usage")).text
    assert month_of("Embeddings", text) == month_of("Ana Quill", text) == chat.model.spent > month_of("help", text)
    await ana.say("/recall roof")
    await chat.restart(daily_tokens=(spent := chat.model.spent))
    assert "on the roof" in (await ana.say("/recall where are my bees")).text
    assert chat.model.spent == spent
    assert "raise daily_tokens" in alerts(chat)[0]
