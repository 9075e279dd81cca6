"""Files attached to messages and commands."""

import asyncio
from typing import IO

import aiohttp
from cachetools import FIFOCache

from remembot.channels import Attachment, CannotDownload
from remembot_adapters.discord.errors import NETWORK_ERRORS
from remembot_memory.records.phrase import Phrase

FILES_KEPT = 1024
CHUNK_BYTES = 2**18
TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=30)


class Files:
    """Keeps attachments' URLs in RAM, since anyone with a URL can read the file.

    Only URLs that Discord gave are fetched.
    """

    def __init__(self) -> None:
        self._urls: FIFOCache[str, str] = FIFOCache(FILES_KEPT)

    def attached(self, id_: int | str, name: str, url: str) -> Attachment:
        self._urls[str(id_)] = url
        return Attachment("file", name, str(id_))

    async def download(self, handle: str, into: IO[bytes]) -> None:
        if (url := self._urls.get(handle)) is None:
            raise CannotDownload(Phrase("I no longer have that file. Attach it again."))
        try:
            async with aiohttp.ClientSession(timeout=TIMEOUT) as session, session.get(url) as file:
                file.raise_for_status()
                async for chunk in file.content.iter_chunked(CHUNK_BYTES):
                    await asyncio.to_thread(into.write, chunk)
        except NETWORK_ERRORS:
            raise CannotDownload(Phrase("Discord did not give me that file. Attach it again.")) from None
