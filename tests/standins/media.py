"""Sounds and pictures that hold the words that the model's stand-in gets from them."""

import base64
from io import BytesIO

from PIL import Image


def speech(words):
    return b"OggS\0" + words.encode()


def picture(showing):
    """A PNG with the words in its pixels, since nothing else of a picture reaches a model."""
    pixels, file = showing.encode() + b"\0", BytesIO()
    Image.frombytes("L", (len(pixels), 1), pixels).save(file, "png")
    return file.getvalue()


def pictures_in(request):
    return [base64.b64decode(url.partition(",")[2]) for url in request.pictures]


def shown_in(request):
    """What each picture in a chat request shows."""
    return [Image.open(BytesIO(file)).tobytes().rstrip(b"\0").decode() for file in pictures_in(request)]


def seeing(request):
    """An answer for the stand-in that describes a picture when asked to."""
    if request.text.startswith("Describe this picture"):
        return shown_in(request)[0]
    return "{}" if request.background else "Noted."
