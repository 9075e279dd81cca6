"""Remove the tags from an audio file. A phone's recorder stores the location there, as coordinates or as the title.

In containers that hold byte offsets, tags become padding of the same length. The sound is never decoded.
"""

import zlib
from collections.abc import Iterator

from remembot.prompt.download import Unreadable
from remembot_memory.records.phrase import Phrase

MOST_PARTS = 200_000
"""An hour of audio has fewer parts than this. A file of nothing but empty parts would take many seconds."""

_ID3_HEADER, _ID3_V1, _APE_FOOTER, _OGG_HEADER = 10, 128, 32, 27
_WAV_SOUND = (b"fmt ", b"fact", b"data")
_FLAC_SOUND = (0, 3)  # The stream's description and its seek table.
_MP4_PARENTS = (b"moov", b"trak", b"mdia")
_MP4_TAGS = (b"udta", b"meta", b"uuid", b"free", b"skip")
_MP4_DATED = (b"mvhd", b"tkhd", b"mdhd")
_WEBM_PARENTS = (0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, 0x1F43B675)  # Segment, Info, Tracks, TrackEntry, Cluster.
_WEBM_TAGS = (0x1254C367, 0x1941A469, 0x1043A770, 0x7BA9, 0x4461, 0x536E)  # Tags, files, chapters, title, date, name.
_OGG_TAGS = {b"OpusTags": b"", b"\x03vorbis": b"\x01"}
"""How a packet of tags begins, and what must follow the last tag."""
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def without_tags(content: bytes) -> bytes:
    file = _without_id3(content)
    if file.startswith(b"RIFF"):
        _blank_wav(file)
    elif file.startswith(b"fLaC"):
        _blank_flac(file)
    elif file.startswith(b"OggS"):
        _blank_ogg(file)
    elif file.startswith(b"\x1a\x45\xdf\xa3"):
        _blank_webm(file)
    elif file.startswith(b"ftyp", 4):
        _blank_mp4(file)
    return bytes(file)


def _without_id3(content: bytes) -> bytearray:
    """Remove ID3 and APE tags. They belong to MP3, but taggers add them to any file."""
    file = bytearray(content)
    for _ in _bounded():
        if not file.startswith(b"ID3") or len(file) < _ID3_HEADER:
            break
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(file[6:10])))
        del file[: size + _ID3_HEADER * (2 if file[5] & 0x10 else 1)]
    if file.startswith(b"TAG", -_ID3_V1):
        del file[-_ID3_V1:]
    if file.startswith(b"APETAGEX", -_APE_FOOTER):
        del file[-int.from_bytes(file[-20:-16], "little") or None :]
    return file


def _bounded() -> Iterator[int]:
    yield from range(MOST_PARTS)
    raise Unreadable(Phrase("it is damaged, and I send no sound that I can't take the tags out of."))


def _blank(file: bytearray, start: int, end: int) -> None:
    file[start:end] = bytes(len(file[start:end]))


def _blank_wav(file: bytearray) -> None:
    at = 12
    for _ in _bounded():
        kind, size = file[at : at + 4], int.from_bytes(file[at + 4 : at + 8], "little")
        if at + 8 > len(file) or (kind == b"data" and not size):  # A recorder that streams leaves the size empty.
            return
        if kind not in _WAV_SOUND:
            file[at : at + 4] = b"JUNK"
            _blank(file, at + 8, at + 8 + size)
        at += 8 + size + size % 2


def _blank_flac(file: bytearray) -> None:
    at, last = 4, 0
    for _ in _bounded():
        if last or at + 4 > len(file):
            return
        last, end = file[at] & 0x80, at + 4 + int.from_bytes(file[at + 1 : at + 4])
        if file[at] - last not in _FLAC_SOUND:
            file[at] = last | 1
            _blank(file, at + 4, end)
        at = end


def _blank_mp4(file: bytearray) -> None:
    at = 0
    for _ in _bounded():
        if at + 16 > len(file):
            return
        kind, size, body = file[at + 4 : at + 8], int.from_bytes(file[at : at + 4]), at + 8
        if size == 1:
            size, body = int.from_bytes(file[body : body + 8]), body + 8
        end = max(at + size, body) if size else len(file)
        if kind in _MP4_TAGS:
            file[at + 4 : at + 8] = b"free"
            _blank(file, body, end)
        elif kind in _MP4_DATED:
            _blank(file, body + 4, body + (20 if file.startswith(b"\1", body) else 12))
        at = body if kind in _MP4_PARENTS else end


def _blank_webm(file: bytearray) -> None:
    at = 0
    for _ in _bounded():
        if at >= len(file) or (sized := at + 9 - file[at].bit_length()) >= len(file):
            return
        body = sized + (width := 9 - file[sized].bit_length())
        kind, end = int.from_bytes(file[at:sized]), body + int.from_bytes(file[sized:body]) % 2 ** (7 * width)
        if kind in _WEBM_TAGS and end <= len(file):
            width = min(body - at - 1, 8)
            file[at:end] = (b"\xec" + (2 ** (7 * width) + end - at - 1 - width).to_bytes(width)).ljust(end - at, b"\0")
        at = body if kind in _WEBM_PARENTS else end


def _blank_ogg(file: bytearray) -> None:
    """Blank the packet of tags, which starts a page and may span several."""
    running_on = False
    for page, body, lengths in _ogg_pages(file):
        opening = next((start for start in _OGG_TAGS if file.startswith(start, body)), None)
        if file.startswith(b"\x7fFLAC", _OGG_HEADER + 1) and file.startswith(b"\1\0\0\0", page + 18):
            opening = bytes(file[body : body + 4])  # FLAC's are on its second page, behind their kind and length.
        if not (opening or running_on):
            continue
        last = next((number for number, length in enumerate(lengths) if length < 255), None)
        running_on, size = last is None, sum(lengths if last is None else lengths[: last + 1])
        no_tags = opening + bytes(8) + _OGG_TAGS.get(opening, b"") if opening else b""
        file[body : body + size] = no_tags.ljust(size, b"\0")[:size]
        _blank(file, page + 22, page + 26)
        # Ogg's checksum is zlib's with every bit order reversed.
        crc = zlib.crc32(file[page : body + sum(lengths)].translate(_BITS_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        file[page + 22 : page + 26] = crc.to_bytes(4).translate(_BITS_REVERSED)


def _ogg_pages(file: bytearray) -> Iterator[tuple[int, int, bytearray]]:
    """Yield each page's offset, its body's offset, and the lengths of its segments."""
    page = 0
    for _ in _bounded():
        if not file.startswith(b"OggS", page) or page + _OGG_HEADER > len(file):
            return
        body = page + _OGG_HEADER + file[page + _OGG_HEADER - 1]
        lengths = file[page + _OGG_HEADER : body]
        yield page, body, lengths
        page = body + sum(lengths)
