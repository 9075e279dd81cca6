"""Strip a picture's metadata before it is sent to a provider, and turn it the right way up."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO

from PIL import Image, ImageOps
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from remembot.models.messages import Picture
from remembot.prompt.download import Unreadable
from remembot_memory.records.phrase import Phrase

MOST_MEGAPIXELS = {"jpeg": 25, "png": 25, "gif": 25, "webp": 9}
"""A megapixel takes 4 MB of RAM, or 17 MB in a WebP, however small the file is."""
MOST_SCANS = 100
"""A progressive JPEG has about ten scans, and each is a pass over all its pixels."""
QUALITY = 85
DAMAGED = Phrase("it is damaged, and I send no picture that I can't take the metadata out of.")

# Not `Image.open`, which prints a warning of its own for a picture that is refused or halved here.
_READERS: dict[str, type[ImageFile]] = {
    "jpeg": JpegImageFile,
    "png": PngImageFile,
    "webp": WebPImageFile,
    "gif": GifImageFile,
}
_START_OF_SCAN = b"\xff\xda"
# Threads of their own bound the RAM in use, also when a /stop abandons a picture halfway.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="pictures")


async def clean_picture(content: bytes, format_: str) -> Picture:
    """Write the picture again from its pixels, which drops every kind of metadata.

    An animation keeps its first frame.
    """
    try:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, _rewrite, content, format_)
    except Unreadable:
        raise
    except Image.DecompressionBombError:
        raise _too_large(format_) from None
    except Exception:  # Pillow's readers raise errors of many kinds for a malformed file.
        raise Unreadable(DAMAGED) from None


def _rewrite(content: bytes, format_: str) -> Picture:
    with _READERS[format_](BytesIO(content)) as image:
        _load(image, content, format_)
        with suppress(Exception):  # Unreadable EXIF costs only the orientation.
            ImageOps.exif_transpose(image, in_place=True)
        # Saving copies comments, XMP and colour profiles from here.
        image.info = {name: value for name, value in image.info.items() if name == "transparency"}
        pixels = image.convert("RGB") if image.mode == "CMYK" else image
        # Ollama takes no GIF, and llama.cpp no WebP.
        is_photo = format_ == "jpeg" or (format_ == "webp" and image.mode == "RGB")
        written, written_as = BytesIO(), "jpeg" if is_photo else "png"
        pixels.save(written, written_as, quality=QUALITY)
    return Picture(written.getvalue(), written_as)


def _load(image: ImageFile, content: bytes, format_: str) -> None:
    most = MOST_MEGAPIXELS[format_] * 10**6
    if image.info.get("progressive"):
        if content.count(_START_OF_SCAN) > MOST_SCANS:
            raise Unreadable(DAMAGED)
    elif image.width * image.height > most:
        # A camera's JPEG can be read at half its size, without ever being whole in RAM. Other formats ignore this.
        image.draft(None, (image.width // 2, image.height // 2))
    if image.width * image.height > most:
        raise _too_large(format_)
    image.load()


def _too_large(format_: str) -> Unreadable:
    return Unreadable(
        Phrase(
            "it is over {most_megapixels} megapixels, so send a smaller copy.", most_megapixels=MOST_MEGAPIXELS[format_]
        )
    )
