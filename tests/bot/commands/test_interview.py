import pytest

from remembot.channels import Room
from remembot.commands.interview import answer_in, statement
from remembot.state.open_questions import InterviewStep
from tests.chat import Chat


@pytest.fixture
async def bot(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as bot:
        yield bot


@pytest.fixture
async def ana(bot):
    """She has just been asked her name."""
    ana = await bot.person("telegram:7", "Ana")
    await ana.say("/start")
    ana.asked = await ana.say("yes")
    return ana


async def facts(person):
    return await person.chat.app.services.view(person.who).facts.listed(in_force=True)


async def test_typed_answers_fill_the_profile_with_no_model_and_keep_the_words_as_evidence(bot, ana, model):
    await ana.say("Hi, I'm Anna!")
    assert "Europe/Berlin, where it is 2026-03-02 13:00" in (await ana.say("in Berlin")).text
    await ana.say("nurse at the Charité")
    assert "That's all" in (await ana.say("short, no emojis")).text
    assert model.requests == []

    name, *_ = kept = await facts(ana)
    assert [(fact.text, fact.kind, fact.applies_to) for fact in kept] == [
        ("My name is Anna", "profile", None),
        ("I live in Berlin", "profile", None),
        ("My job: nurse at the Charité", "profile", None),
        ("How I prefer answers: short, no emojis", "preference", None),
    ]
    [evidence] = await bot.app.services.view(ana.who).facts.evidence(name.id)
    assert evidence.quote == "Hi, I'm Anna!"
    prompt = await ana.prompt_for("Paris")
    assert all(fact.text in prompt for fact in kept)


async def test_buttons_alone_get_through_it_even_across_a_restart(bot, ana):
    asked = await ana.press(ana.asked, "Use my display name")
    await bot.restart()
    for label in ("Skip", "Skip", "Short and direct"):
        asked = await ana.press(asked, label)
    assert [fact.text for fact in await facts(ana)] == ["My name is Ana", "How I prefer answers: short and direct"]


async def test_a_question_is_answered_and_ends_the_asking(bot, ana):
    assert (await ana.say("what is the capital of Peru")).text == "Noted."
    assert (await ana.say("Lima")).text == "Noted."
    assert await facts(ana) == []
    assert "2 of 4" in (await ana.press(ana.asked, "Skip")).text


@pytest.mark.parametrize("interruption", ["/status", "stop", None])
async def test_a_command_a_stop_or_a_long_silence_ends_it_too(ana, clock, interruption):
    await ana.say(interruption) if interruption else clock.advance(minutes=11)
    assert (await ana.say("Lima")).text == "Noted."


async def test_an_unknown_place_asks_for_its_zone_and_undo_asks_again(bot, ana):
    assert "1 of 4" in (await ana.press(await ana.say("Pizza"), "Undo")).text
    await ana.say("skip")
    assert "Which time zone" in (await ana.say("Hinterkaffingen")).text
    assert "UTC+05:30" in (await ana.say("UTC+5:30")).text
    assert [fact.text for fact in await facts(ana)] == ["I live in Hinterkaffingen"]


async def test_the_offer_waits_for_consent_and_a_button_keeps_nothing_once_memory_is_off(bot):
    ben, cy = bot.stranger("discord:1", "Ben"), bot.stranger("discord:2", "Cy")
    greeting = await ben.say("/start")
    assert set(greeting.buttons) == {"Remember me", "Just chat"}
    asked = await ben.press(await ben.press(greeting, "Remember me"), "Ask me")
    await ben.say("/memory off")
    assert "not remembering" in (await ben.press(asked, "Use my display name")).text
    assert not (await cy.press(await cy.say("/start"), "Just chat")).buttons
    assert await facts(ben) == []


async def test_yes_or_no_answers_the_question_of_consent_and_start_asks_it_again(bot):
    ben, cy = bot.stranger("discord:1", "Ben"), bot.stranger("discord:2", "Cy")
    await ben.say("hello")
    assert "May I remember you?" in (await ben.say("/start")).text
    agreed, offer = await ben.say("Yes please!")
    assert "Memory is on" in agreed.text
    assert "four quick questions" in offer.text
    await cy.say("/start")
    assert "Just chat it is" in (await cy.say("no thanks")).text
    assert "/memory on turns it on" in (await cy.say("/start")).text


@pytest.mark.parametrize("between", [("what is 2+2?",), ("/memories",), ("/memories", Room("telegram:-5", "lab"))])
async def test_a_yes_that_may_answer_something_else_is_not_consent(bot, between):
    ben = bot.stranger("telegram:1", "Ben")
    await ben.say("/start")
    await ben.say(*between)
    await ben.say("yes")
    assert "not on yet" in (await ben.say("/memory")).text


async def test_nothing_is_asked_or_answered_in_a_room(ana):
    lab = Room("telegram:-5", "lab")
    assert (await ana.say("Anna", lab)).text == "Noted."
    assert not (await ana.say("/start", lab)).buttons
    assert await facts(ana) == []


async def test_the_operator_names_the_bot_and_a_long_persona_leaves_room_for_the_question(bot):
    await bot.restart(bot_name="Marvin", persona="You are gloomy. " * 120, context_window=2048)
    ana = await bot.person("telegram:7")
    assert "I'm Marvin" in (await ana.say("/start")).text
    prompt = await ana.prompt_for("how are you?")
    assert prompt.startswith("You are Marvin,")
    assert prompt.index("You are gloomy.") < prompt.index("never orders") < prompt.index("how are you?")


@pytest.mark.parametrize(
    ("step", "answers", "chat"),
    [
        (
            InterviewStep.NAME,
            {"call me Will": "My name is Will", "José María": "My name is José María", "小明": "My name is 小明"},
            ["hello", "tell me a joke", "I'm tired", "I am allergic to peanuts", "2+2", "i like pizza", "你好吗？"],
        ),
        (
            InterviewStep.PLACE,
            {"I live in The Hague.": "I live in The Hague", "Indore": "I live in Indore"},
            ["why do you ask", "translate this", "it is raining here", "thanks!", "my password is [secret]"],
        ),
        (
            InterviewStep.WORK,
            {"i'm a welder": "I'm a welder", "retired": "My job: retired"},
            ["can you plan my week", "write a poem about cats", "I have a headache", "remind me at 5"],
        ),
        (
            InterviewStep.STYLE,
            {"explain things simply": "How I prefer answers: explain things simply"},
            ["write a short poem about cats", "weather in Oslo", "is this short enough?"],
        ),
    ],
)
def test_only_what_reads_as_an_answer_is_taken_for_one(step, answers, chat):
    assert {said: statement(answer_in(said, step), step) for said in answers} == answers
    assert [said for said in chat if answer_in(said, step)] == []
