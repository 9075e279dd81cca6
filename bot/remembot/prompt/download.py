"""Download an attachment into RAM, up to a size limit."""

from io import BytesIO
from typing import Any

from remembot.channels import Attachment, CannotDownload, Origin
from remembot.state.outbox import Outbox
from remembot_memory.records.phrase import Phrase


class Unreadable(Exception):
    """An attachment cannot be read. The message says why, in words that can follow a colon."""


class _Bounded(BytesIO):
    """A buffer that refuses to grow past a limit, since a platform may not say how large a file is."""

    def __init__(self, largest: int, too_large: str) -> None:
        super().__init__()
        self._largest = largest
        self._too_large = too_large

    def write(self, chunk: Any, /) -> int:
        if self.tell() + len(chunk) > self._largest:
            raise Unreadable(self._too_large)
        return super().write(chunk)


async def fetch(outbox: Outbox, origin: Origin, attachment: Attachment, largest: int, too_large: str) -> bytes:
    if attachment.size > largest:
        raise Unreadable(too_large)
    content = _Bounded(largest, too_large)
    try:
        await outbox.download(origin, attachment.handle, content)
    except CannotDownload as error:
        raise Unreadable(Phrase("the download failed, so please send it again.")) from error
    if not content.tell():
        raise Unreadable(Phrase("it is empty."))
    return content.getvalue()
