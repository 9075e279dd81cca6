"""The whole bot behind Telegram's stand-in, for someone whose app is in Russian."""

import re

from remembot.commands import COMMANDS

ARGUMENTS = "on|off|all|words|account|rooms|limits|copies|who|timezone|language en|retention|notices off"
TYPED = re.compile(rf"/(?:{'|'.join(COMMANDS)})\b(?: (?:{ARGUMENTS})\b)?")
NAMES = re.compile(r"Remembot|Europe/(?:Moscow|Berlin)|MSK|CET|UTC|telegram:|127\.0\.0\.1|stand-in")


async def test_the_first_five_minutes_are_in_russian(bot, platform, model):
    anya = platform.user("Аня")
    anya.raw["language_code"] = "ru"

    async def say(text, expected):
        await anya.say(text)
        return await platform.next_reply(expected)

    await say("/start", "Можно мне тебя запомнить?")
    await say("да", "Память включена")
    await anya.press(await platform.next_reply("четыре коротких вопроса"), "Не сейчас")
    await platform.next_reply("Чем могу помочь?")
    await say("/help", "Что я о тебе помню")
    await say("/remember У меня аллергия на арахис", "Запомнил")
    model.script("Тогда без арахиса.")
    await say("Что мне приготовить?", "Тогда без арахиса.")
    await say("/why", "Главное, поэтому в каждом ответе")
    await say("/recall арахис", "совпадает: «арахис»")
    await say("/memories", "1 факт")
    await say("/remind 17:00 позвонить маме", "В каком ты часовом поясе?")
    await say("Москва", "Напоминание создано")
    await anya.press(await say("/forget арахис", "Вот что я забуду"), "Забыть")
    await platform.until(lambda: any("Забыто: 1 факт" in seen.text for seen in platform.messages))
    await say("/undo", "Вернул")
    await say("/privacy", "Что я храню")
    await say("/settings", "перевод сделан языковой моделью")
    await say("/memoris", "Может быть, /memories?")

    await anya.press(await say("/start", "четыре коротких вопроса"), "Спрашивай")
    await platform.next_reply("Как тебя называть?")
    await say("Аня", "Меня зовут Аня")
    await say("Берлин", "Europe/Berlin")
    await say("пропустить", "4 из 4")
    await say("коротко", "Вот и всё")
    assert "Где я живу: Берлин" in (await say("/memories", "Меня зовут Аня")).text
    assert "«купить хлеб»" in (await say("напомни завтра в 9 купить хлеб", "в 09:00")).text
    await say("/remind полить цветы", "через 20 минут")
    await say("через час", "«полить цветы»")
    await say("запомни, что я не пью кофе", "Запомнил")
    await say("забудь это", "я не пью кофе")
    await say("да", "Забыто: 1 факт")

    transcript = "\n\n".join(
        "\n".join([seen.text, *(f"[{label}]" for label in seen.buttons)]) for seen in platform.messages
    )
    print(transcript)  # `pytest -s` shows it.
    assert re.findall("[A-Za-z]+", NAMES.sub("", TYPED.sub("", transcript))) == []


async def test_each_language_has_its_own_menu(bot, platform):
    described = {scope: menu[0]["description"] for scope, menu in platform.menus.items()}
    assert (described["default"], described["default/ru"]) == ("Keep a fact for good", "Запомнить факт насовсем")
    assert described["all_group_chats/es"] == "Pregúntame algo"
    assert [each["command"] for each in platform.menus["default/de"]] == [
        each["command"] for each in platform.menus["default"]
    ]
