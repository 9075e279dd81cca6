"""What a picture or a sound says about where, when and by whom it was made stays with the bot."""

import struct
import zlib
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from remembot.prompt import pictures
from tests.chat import Chat
from tests.standins.media import pictures_in

HOME = b"12 Quillon Street"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">%s</x:xmpmeta>' % HOME
SOUNDS = Path(__file__).parent / "sounds"
"""A tenth of a second of tone in each format, written by ffmpeg with HOME as its title, and a position and a date."""
RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
async def chat(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield chat


@pytest.fixture
async def ana(chat):
    return await chat.person("discord:ana")


def flag(mode="RGB"):
    """Red on the left, and blue on the right."""
    image = Image.new("RGB", (64, 32), BLUE)
    image.paste(RED, (0, 0, 32, 32))
    return image.convert(mode)


def saved(image, format_, **options):
    image.save(file := BytesIO(), format_, **options)
    return file.getvalue()


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (38.0, 42.0, 50.0), ExifTags.GPS.GPSMapDatum: HOME.decode()}
    return tags


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def tagged_files():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + HOME
    iptc = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I3BH", len(HOME) + 5, 28, 2, 92, len(HOME)) + HOME
    app13 = b"\xff\xed" + struct.pack(">H", len(iptc) + 2) + iptc
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Comment", HOME.decode())
    chunks.add_text("Location", HOME.decode(), zip=True)
    chunks.add_itxt("XML:com.adobe.xmp", XMP.decode())
    chunks.add(b"prVt", HOME, after_idat=True)
    tags = {"exif": exif(), "xmp": XMP, "icc_profile": profile}
    frames = {"save_all": True, "append_images": [flag().rotate(180)]}
    return {
        "phone.jpg": saved(flag(), "jpeg", comment=HOME, extra=app13, **tags),
        "progressive.jpg": saved(flag(), "jpeg", progressive=True, **tags),
        "print.jpg": saved(flag("CMYK"), "jpeg", **tags),
        "portrait.jpg": saved(flag(), "mpo", **frames, **tags),
        "screenshot.png": saved(flag("RGBA"), "png", pnginfo=chunks, **tags),
        "animated.png": saved(flag(), "png", pnginfo=chunks, **frames),
        "saved.webp": saved(flag(), "webp", **tags),
        "animated.webp": saved(flag(), "webp", **frames, **tags),
        "animated.gif": saved(flag(), "gif", comment=HOME, **frames),
        "really a png.jpg": saved(flag("P"), "png", **tags),
    }


def colours(file, *places):
    """To the nearest of none and full, which lossy formats keep."""
    image = Image.open(BytesIO(file)).convert("RGB")
    return [tuple(255 * (part > 127) for part in image.getpixel(place)) for place in places]


async def sent_for(person, name, content):
    await person.say("what is this?", attachments=(person.file(name, content),))
    [file] = pictures_in(person.chat.model.requests[-1])
    return file


async def test_a_picture_of_any_format_reaches_the_model_with_its_pixels_and_no_metadata(chat, ana):
    for name, content in tagged_files().items():
        assert HOME in content, name
        chat.model.requests.clear()
        await sent_for(ana, name, content + b"a video follows, made at " + HOME)
        await ana.say("/retry")

        described, answered, retried = (pictures_in(request)[0] for request in chat.model.requests)
        for file in (described, answered, retried):
            (image := Image.open(BytesIO(file))).load()
            assert HOME not in file, name
            assert not image.getexif(), name
            assert not image.info.keys() & {"icc_profile", "xmp", "comment", "photoshop", "Location"}, name
            assert colours(file, (8, 16), (56, 16)) == [RED, BLUE], name


async def test_a_picture_that_is_replied_to_loses_its_metadata_too(chat, ana):
    others = replace(ana.file("", tagged_files()["phone.jpg"]), kind="photo", quoted=True)
    await ana.say("where is this?", attachments=(others,))
    assert [HOME in file for request in chat.model.requests for file in pictures_in(request)] == [False, False]


@pytest.mark.parametrize("format_", ["jpeg", "png", "webp"])
async def test_a_picture_taken_sideways_arrives_upright(ana, format_):
    file = await sent_for(ana, f"a.{format_}", saved(flag(), format_, exif=exif(orientation=6)))
    assert Image.open(BytesIO(file)).size == (32, 64)
    assert colours(file, (16, 8), (16, 56)) == [RED, BLUE]


async def test_transparency_and_depth_stay_and_broken_exif_costs_nothing(ana):
    clear = flag("P")
    for format_ in ("png", "gif"):
        file = await sent_for(ana, f"a.{format_}", saved(clear, format_, transparency=clear.getpixel((0, 0))))
        assert Image.open(BytesIO(file)).convert("RGBA").getchannel("A").getextrema() == (0, 255)
    scan = await sent_for(ana, "scan.png", saved(Image.new("I;16", (4, 4), 40_000), "png"))
    assert Image.open(BytesIO(scan)).getpixel((0, 0)) == 40_000
    assert HOME not in await sent_for(ana, "a.png", saved(flag(), "png", exif=HOME))


async def test_a_cameras_large_jpeg_is_halved_and_not_refused(ana, monkeypatch):
    monkeypatch.setitem(pictures.MOST_MEGAPIXELS, "jpeg", 0.001)
    assert Image.open(BytesIO(await sent_for(ana, "a.jpg", saved(flag(), "jpeg")))).size == (32, 16)


async def test_a_picture_that_cannot_be_cleaned_is_not_sent_and_its_sender_is_told(chat, ana):
    jpeg, png, gif = (saved(flag(), format_) for format_ in ("jpeg", "png", "gif"))
    progressive = saved(flag(), "jpeg", progressive=True)
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    size = jpeg.index(b"\xff\xc0") + 5
    cases = [
        ("damaged", jpeg[:-40]),
        ("damaged", png[:60]),
        ("damaged", b"RIFF\0\0\0\0WEBP" + HOME),
        ("damaged", progressive[:-2] + last_scan * 200 + progressive[-2:]),
        ("25 megapixels", png[:8] + png_chunk(b"IHDR", struct.pack(">II", 6_000, 6_000) + png[24:29]) + png[33:]),
        ("25 megapixels", jpeg[:size] + struct.pack(">HH", 60_000, 60_000) + jpeg[size + 4 :]),
        ("25 megapixels", gif[:6] + struct.pack("<HH", 60_000, 60_000) + gif[10:]),
        ("not a JPEG", HOME),
    ]
    for why, content in cases:
        assert why in (await ana.say("", attachments=(replace(ana.file("", content), kind="photo"),))).text
    assert chat.model.requests == []


async def heard(person, name, content):
    person.chat.model.hear = lambda request: "A tone."
    await person.say("", attachments=(replace(person.file(name, content), kind="audio"),))
    return person.chat.model.audio_requests[-1].content


def ogg_checksum(page):
    crc = 0
    for byte in page[:22] + bytes(4) + page[26:]:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x104C11DB7 if crc >> 31 else 0)
    return crc.to_bytes(4, "little")


async def test_a_sound_of_any_format_reaches_the_provider_without_its_tags(ana):
    for extension in ("mp3", "m4a", "wav", "flac", "opus", "ogg", "webm"):
        content = (SOUNDS / f"memo.{extension}").read_bytes()
        sent = await heard(ana, f"memo.{extension}", content)

        assert (HOME in content, HOME in sent, b"38.71" in sent) == (True, False, False), extension
        sound = content.index(b"mdat") + 4 if extension == "m4a" else -170
        assert content[sound:][:40] in sent, extension
        assert len(sent) == len(content) or extension == "mp3"
        for page in (b"OggS" + rest for rest in sent.split(b"OggS")[1:]):
            assert page[22:26] == ogg_checksum(page)


async def test_a_sound_of_nothing_but_empty_parts_is_refused(chat, ana):
    file = ana.file("a.flac", b"fLaC" + bytes(10**6))
    assert "damaged" in (await ana.say("", attachments=(file,))).text
    assert chat.model.audio_requests == []
