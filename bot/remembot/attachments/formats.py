"""What an attachment is, by its name and its first bytes."""

import re
from pathlib import PurePath

from remembot.channels import Attachment

# Not by media type, which takes TypeScript for video and SVG for a picture.
_EXTENSIONS = {
    "photo": ("jpg", "jpeg", "jfif", "png", "webp", "gif", "heic", "heif", "avif", "bmp", "tif", "tiff"),
    "audio": ("ogg", "oga", "opus", "mp3", "m4a", "wav", "flac", "aac", "amr", "wma", "aiff"),
    "video": ("mp4", "mov", "webm", "mkv", "avi", "wmv", "m4v", "3gp"),
    "file": ("svg",),
}
_PICTURES = {"jpeg": rb"\xff\xd8\xff", "png": rb"\x89PNG", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}
_SOUNDS = {
    "ogg": rb"OggS",
    "mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "m4a": rb"....ftypM4A",
    "mp4": rb"....ftyp",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC",
    "webm": rb"\x1a\x45\xdf\xa3",
}


def extension(attachment: Attachment) -> str:
    return PurePath(attachment.name).suffix.lower().removeprefix(".")


def kind_of(attachment: Attachment) -> str:
    """A picture, a sound or a film can also be sent as a file."""
    if attachment.kind not in ("file", "photo"):
        return attachment.kind
    return next((kind for kind, known in _EXTENSIONS.items() if extension(attachment) in known), attachment.kind)


def picture_format(content: bytes) -> str | None:
    return _sniff(content, _PICTURES)


def audio_format(attachment: Attachment, content: bytes) -> str | None:
    """None if it is not one that every provider takes. Both platforms record voice notes as Ogg."""
    return _sniff(content, _SOUNDS) or ("ogg" if attachment.kind == "voice" else None)


def _sniff(content: bytes, signatures: dict[str, bytes]) -> str | None:
    return next((name for name, start in signatures.items() if re.match(start, content, re.DOTALL)), None)
