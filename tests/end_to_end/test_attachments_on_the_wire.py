import asyncio
import signal

import pytest

from tests.process import PATIENCE, Served
from tests.standins.discord_world import Post
from tests.standins.media import picture, seeing, shown_in, speech
from tests.standins.model import Fault

pytestmark = pytest.mark.slow

RECEIPT = "A receipt from Okonkwo Hardware, total 84.20 euros."
DISCORD_VOICE = {"content_type": "audio/ogg", "duration_secs": 2.5, "waveform": "AAAA"}
STORY = "Zebrafish swam past, and so began a very long story."


async def send_on_discord(discord, person, kind, content, caption=""):
    name, details = {
        "voice": ("voice-message.ogg", DISCORD_VOICE),
        "photo": ("IMG_1.jpg", {"content_type": "image/jpeg"}),
        "document": ("notes.txt", {"content_type": "text/plain; charset=utf-16"}),
    }[kind]
    post = discord.world.add_post(Post(person, discord.world.direct(person), caption))
    await discord.dispatch("MESSAGE_CREATE", post.wire() | {"attachments": [discord.upload(name, content) | details]})


async def send_on_telegram(telegram, person, kind, content, caption=""):
    telegram.uploads[id_ := f"file-{telegram.next_id()}"] = content
    file = {"file_id": id_, "file_unique_id": id_, "file_size": len(content)}
    thumbnail = {"file_id": "never-fetched", "file_unique_id": "t", "width": 90, "height": 60}
    media = {
        "voice": file | {"duration": 3},
        "photo": [thumbnail, file | {"width": 1280, "height": 853}],
        "document": file | {"file_name": "notes.txt"},
    }[kind]
    await person.post(None, **{kind: media}, **({"caption": caption} if caption else {}))


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():  # noqa: ASYNC110 - the model's stand-in has no event for this.
            await asyncio.sleep(0.01)


async def use_everything(platform, send, ana, model):
    await ana.say("/memory on")
    await platform.next_reply("Memory is on")
    await send(platform, ana, "voice", speech("Remember that my locker is number 41."))
    await platform.next_reply("my locker is number 41")

    model.script(seeing, "It is 84.20.")
    await send(platform, ana, "photo", picture(RECEIPT), "what is the total?")
    first = await platform.next_reply("It is 84.20.")
    assert shown_in(model.last_chat_request) == [RECEIPT]
    model.script("Eighty-four twenty.")
    await ana.say("/retry")
    await platform.next_reply("Eighty-four twenty.")
    assert shown_in(model.last_chat_request) == [RECEIPT]
    await platform.until(lambda: first.deleted)

    model.script("The stopcock is under the stairs.")
    await send(platform, ana, "document", "stopcock:\tunder the stairs\r\n".encode("utf-16"))
    await platform.next_reply("The stopcock is under the stairs.")
    assert model.last_chat_request.text.count("what is the total?") == 1
    assert "stopcock:\\tunder the stairs" in model.last_chat_request.text

    model.script(Fault.STALLS)
    await ana.say("tell me a story")
    await platform.until(lambda: any(shown.text.startswith("Zebrafish") for shown in platform.shown))
    await ana.say("/stop")
    assert (await platform.next_reply("Stopped.")).text.startswith("Zebrafish")
    await until(lambda: model.open_requests == 0)
    await ana.say("/recall receipt")
    await platform.next_reply("Okonkwo")


async def pass_on_in_discord(discord, ana, model):
    """Someone else's voice is never taken for hers, whether she replies to it or forwards it."""
    note = discord.upload("voice-message.ogg", speech("Remember that I hate jazz.")) | DISCORD_VOICE
    lab = discord.room("lab")
    bens = discord.world.add_post(Post(discord.user("Ben"), lab))
    reply = discord.world.add_post(Post(ana, lab, "what did he say?", reply_to=bens, mentions=(discord.world.bot,)))
    forward = discord.world.add_post(Post(ana, discord.world.direct(ana)))
    spoken = bens.wire() | {"attachments": [note]}
    for fence, message in (
        ("<quoted", reply.wire() | {"referenced_message": spoken}),
        ("<attached", forward.wire() | {"message_snapshots": [{"message": spoken}]}),
    ):
        model.script("He hates jazz.")
        await discord.dispatch("MESSAGE_CREATE", message)
        await discord.next_reply("He hates jazz.")
        assert model.last_chat_request.messages[-1]["content"].startswith(fence)
        assert "I hate jazz" in model.last_chat_request.text


async def test_voice_photos_files_stop_and_retry_work_on_both_platforms_and_a_crash_loses_no_voice_note(
    discord, telegram, model
):
    model.answer = lambda request: STORY if request.text.endswith("tell me a story") else seeing(request)
    model.scripts_background = False
    people = [(discord, send_on_discord, discord.user("Ana")), (telegram, send_on_telegram, telegram.user("Ana"))]
    env = discord.env | telegram.env | model.env | {"REMEMBOT_ALLOW": "*", "REMEMBOT_EMBEDDER": "none"}
    async with Served(env) as bot:
        for platform, send, ana in people:
            await platform.ready()
            await use_everything(platform, send, ana, model)
        await pass_on_in_discord(discord, people[0][2], model)

        hearing, model.hear = model.hear, Fault.TIMEOUT
        model.audio_requests.clear()
        for platform, send, ana in people:
            await send(platform, ana, "voice", speech("Remember that the gate code is blue heron."))
        await until(lambda: len(model.audio_requests) == len(people))
        await bot.stop(signal.SIGKILL)
        model.hear = hearing
        await bot.restart()
        await telegram.next_reply("the gate code is blue heron")
        await discord.next_reply("please send it again")
    told = "".join(str(request.body) for request in model.requests) + bot.console
    assert telegram.token not in told
    assert "/attachments/" not in told
    assert "Traceback" not in bot.console
