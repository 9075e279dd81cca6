import asyncio
import gc

import pytest

from remembot.agent.delivery import Delivery
from remembot.channels import Button, CannotDeliver, File, Origin, Reply
from remembot_adapters.telegram import draft as drafts

LONG = "word " * 1000


@pytest.fixture
def asked(channel, ana, core):
    async def ask(room=None, **options):
        await ana.say("hello", room, **options)
        return (await core.next()).origin

    return ask


def texts(platform):
    return [seen.text for seen in platform.messages if not seen.deleted]


async def test_an_answer_in_a_topic_is_a_reply_that_survives_deletion(platform, channel, lab, asked):
    topic = lab.topic("fish")
    origin = await asked(topic)
    await channel.say(origin, Reply("**Yes**", quiet=True))
    assert (await platform.next_reply("Yes")).room == topic.id
    [call] = platform.calls("sendMessage")
    asked_in = int(origin.message.rpartition(":")[2])
    assert call["reply_parameters"] == {"message_id": asked_in, "allow_sending_without_reply": True}
    assert call["entities"] == [{"type": "bold", "offset": 0, "length": 3}]
    assert call["disable_notification"] and call["link_preview_options"] == {"is_disabled": True}


async def test_a_topic_of_a_private_chat_is_private_and_answered_in_place(platform, channel, asked):
    origin = await asked(is_topic_message=True, message_thread_id=7)
    await channel.say(origin, Reply("one"))
    await channel.whisper(origin, Reply("two"))
    assert origin.room is None
    assert [call["message_thread_id"] for call in platform.calls("sendMessage")] == [7, 7]


async def test_a_whisper_goes_to_the_private_chat_or_nowhere(platform, channel, ana, lab, asked):
    origin = await asked(lab.topic("fish"))
    await channel.whisper(origin, Reply("secret"))
    ana.dms_open = False
    for unreachable in (origin, Origin(account="telegram:1"), await asked(lab, anonymous=True)):
        with pytest.raises(CannotDeliver):
            await channel.whisper(unreachable, Reply("secret"))
    assert [(shown.room, shown.only_for) for shown in platform.shown] == [(None, ana.account)]


async def test_buttons_go_in_rows_under_the_last_message_and_a_file_follows(platform, channel, asked):
    buttons = (Button("Yes", "y", danger=True), Button("No", "n"), Button("Read the whole notice", url="https://a.org"))
    await channel.say(await asked(), Reply(LONG, buttons, File("mémoire 1.json", b"{}")))
    first, last, document = platform.messages
    rows = [[key["text"] for key in row] for row in last.raw["reply_markup"]["inline_keyboard"]]
    assert (first.buttons, rows, last.keys[0]["style"]) == ([], [["Yes", "No"], ["Read the whole notice"]], "danger")
    assert document.file == ("mémoire 1.json", b"{}")


@pytest.mark.parametrize("url", ["http://127.0.0.1:8080/?k=_a_", "http://localhost/", "http://[::1]:80/"])
async def test_a_loopback_button_is_written_out(platform, channel, asked, url):
    await channel.say(await asked(), Reply("Here", (Button("Open", url=url),)))
    seen = await platform.next_reply()
    assert (seen.text, seen.buttons) == (f"Here\n\nOpen: {url}", [])


async def test_links_are_written_out_when_telegram_refuses_one(platform, channel, asked):
    platform.fail("sendMessage", 400, "Bad Request: entity URL 'https://a.org' is invalid: Wrong HTTP URL")
    await channel.say(await asked(), Reply("See [this](https://a.org)"))
    assert texts(platform) == ["See [this](https://a.org)"]


@pytest.fixture
def pressed(platform, channel, ana, core, asked):
    async def press(room=None):
        await channel.say(await asked(room), Reply("Saved", (Button("Undo", "u"),)))
        seen = await platform.next_reply()
        await ana.press(seen, "Undo")
        return seen, (await core.next()).origin

    return press


async def test_a_replacement_edits_the_pressed_message_even_twice_and_after_a_restart(platform, make_channel, pressed):
    seen, origin = await pressed()
    for _ in range(2):
        await make_channel().whisper(origin, Reply("Undone", replaces=True))
    assert (platform.messages, seen.text, seen.buttons) == ([seen], "Undone", [])


async def test_a_whisper_never_replaces_a_message_in_a_room(platform, channel, ana, lab, pressed):
    seen, origin = await pressed(lab)
    await channel.whisper(origin, Reply("secret", replaces=True))
    assert (seen.text, (await platform.next_reply("secret")).only_for) == ("Saved", ana.account)


async def test_a_replacement_for_a_deleted_message_is_sent_anew(platform, channel, pressed):
    seen, origin = await pressed()
    platform.delete(seen)
    await channel.say(origin, Reply("Undone", replaces=True))
    assert texts(platform) == ["Undone"]


async def test_an_answer_follows_a_group_that_became_a_supergroup(platform, channel, asked):
    group = platform.room("lab", supergroup=False)
    origin = await asked(group)
    await group.upgrade()
    await channel.say(origin, Reply("Yes"))
    assert (await platform.next_reply()).room == group.id
    assert "reply_parameters" not in platform.calls("sendMessage")[-1]


async def test_a_failing_network_is_retried_but_not_for_ever(platform, channel, asked):
    origin = await asked()
    for _ in range(4):
        platform.fail("sendMessage", 502, "Bad Gateway")
    with pytest.raises(CannotDeliver, match="Bad Gateway"):
        await channel.say(origin, Reply("lost"))
    await channel.say(origin, Reply("arrives"))
    assert texts(platform) == ["arrives"]


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_a_flood_wait_holds_one_chat_and_skips_its_previews(platform, channel, lab, asked):
    flooded, other = await asked(lab), await asked()
    platform.fail("sendMessage", 429, "Too Many Requests", retry_after=1000)
    async with channel.draft(flooded) as draft:
        await draft.show("one")
        await draft.show("one two")
        waiting = asyncio.create_task(draft.finish(Reply("one two three")))
        await channel.say(other, Reply("elsewhere"))
        assert not waiting.done()
        waiting.cancel()
    assert [call["text"] for call in platform.calls("sendMessage")] == ["one", "elsewhere"]


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_an_answer_is_sent_once_the_flood_wait_is_over(platform, channel, asked):
    platform.fail("sendMessage", 429, "Too Many Requests", retry_after=0.01)
    await channel.say(await asked(), Reply("Yes"))
    assert texts(platform) == ["Yes"]


async def test_a_private_answer_streams_as_a_draft_and_ends_as_one_message(platform, channel, asked):
    async with channel.draft(await asked()) as draft:
        for text in ("", "Zeb", "Zeb", "Zebra"):
            await draft.show(text)
        await draft.finish(Reply("Zebrafish"))
    assert [call["text"] for call in platform.calls("sendMessageDraft")] == ["Zeb", "Zebra"]
    assert (texts(platform), draft.interval) == (["Zebrafish"], 0)


async def test_a_server_without_drafts_gets_edits_and_is_asked_only_once(platform, channel, asked):
    platform.fail("sendMessageDraft", 404, "Not Found: method not found")
    for _ in range(2):
        async with channel.draft(await asked()) as draft:
            await draft.show("Zeb")
            await draft.finish(Reply("Zebrafish"))
    assert [shown.text for shown in platform.shown] == ["Zeb", "Zebrafish"] * 2
    assert (texts(platform), len(platform.calls("sendMessageDraft"))) == (["Zebrafish"] * 2, 1)


async def test_a_group_answer_is_edited_only_when_it_changed(platform, channel, lab, asked):
    async with channel.draft(await asked(lab)) as draft:
        for text in ("Zeb", "Zeb", "Zebrafish"):
            await draft.show(text)
        await draft.finish(Reply("Zebrafish"))
    assert (texts(platform), len(platform.calls("editMessageText"))) == (["Zebrafish"], 1)


async def test_an_answer_that_starts_over_leaves_nothing_of_the_first(platform, channel, lab, asked):
    async with channel.draft(await asked(lab)) as draft:
        await draft.show(LONG)
        assert len(texts(platform)) == 2
        await draft.finish(Reply("Short", (Button("Why", "w"),)))
    assert (texts(platform), platform.messages[0].buttons) == (["Short"], ["Why"])


async def test_a_preview_that_was_cancelled_is_still_replaced(platform, channel, lab, asked):
    async with channel.draft(await asked(lab)) as draft:
        showing = asyncio.create_task(draft.show("Zeb"))
        await platform.until(lambda: platform.messages)
        showing.cancel()
        await draft.finish(Reply("Zebrafish"))
    assert texts(platform) == ["Zebrafish"]


async def test_previews_never_raise_but_finishing_does(channel, lab, asked):
    async with channel.draft(await asked(lab)) as draft:
        await lab.remove_bot()
        await draft.show("Zeb")
        with pytest.raises(CannotDeliver):
            await draft.finish(Reply("Zebrafish"))


async def test_typing_is_kept_alive_until_the_answer(platform, channel, asked, monkeypatch):
    monkeypatch.setattr(drafts, "TYPING_SECONDS", 0.001)
    async with channel.draft(await asked()) as draft:
        await platform.until(lambda: len(platform.calls("sendChatAction")) >= 3)
        await draft.finish(Reply("Yes"))
    assert [method for method, _ in platform.requests if method.startswith("send")][-1] == "sendMessage"


async def test_with_pacing_on_groups_are_previewed_less_often(make_channel, lab, asked):
    paced = make_channel(platform_pacing=True)
    assert 0 < paced.draft(await asked()).interval < paced.draft(await asked(lab)).interval


async def test_a_sent_answer_does_not_wait_in_ram_for_the_garbage_collector(bot, platform, model):
    ana = platform.user("Ana")
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for answer in ("One hive.", "Two hives."):
            model.script(answer)
            await ana.say("How many hives should I have?")
            await platform.next_reply(answer)
            await bot.app.pipeline.drain()
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, Delivery)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
