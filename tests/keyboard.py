"""The real `remembot` command on a pseudo-terminal, as a person at a keyboard has it."""

import asyncio
import os
import pty
import re
import termios
from urllib.parse import urlsplit

from tests.process import PATIENCE, REMEMBOT

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_A_PROMPT_OPENS = b"\x1b[?2004h"  # It turns bracketed paste on.
UP, TAB, CTRL_C, CTRL_D = "\x1b[A", "\t", "\x03", "\x04"


class AtTheKeyboard:
    def __init__(self, *arguments, env=None):
        self._arguments = arguments
        self._env = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "REMEMBOT_WEB": "false"}
        # Chat would otherwise begin by asking about the stand-in model.
        self._env["REMEMBOT_ACCEPTED_SERVERS"] = urlsplit((env or {}).get("OPENAI_BASE_URL", "")).netloc
        self._env |= env or {}
        self._read_up_to = self._prompts = 0
        self.raw = b""

    async def __aenter__(self):
        self._ours, self._theirs = pty.openpty()
        termios.tcsetwinsize(self._theirs, (40, 160))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | self._env
        # In a session of its own, or a hidden prompt would go to the terminal that runs the tests.
        self._process = await asyncio.create_subprocess_exec(
            REMEMBOT, *self._arguments, env=env, start_new_session=True, **streams
        )
        asyncio.get_running_loop().add_reader(self._ours, self._read)
        return self

    async def __aexit__(self, *_):
        if self._process.returncode is None:
            self._process.kill()
        await self._process.wait()
        asyncio.get_running_loop().remove_reader(self._ours)
        os.close(self._ours)
        os.close(self._theirs)
        print(self.screen)

    @property
    def screen(self):
        """All that was ever shown."""
        return _ESCAPES.sub("", self.raw.decode(errors="ignore"))

    def type(self, keys):
        os.write(self._ours, keys.encode())

    async def shows(self, text):
        """Waits for that, after whatever was last waited for."""
        await _until(lambda: text in self.screen[self._read_up_to :])
        self._read_up_to = self.screen.index(text, self._read_up_to) + len(text)

    async def enter(self, keys, expected):
        """Types at chat's next prompt."""
        self._prompts += 1
        await _until(lambda: self.raw.count(_A_PROMPT_OPENS) >= self._prompts)
        self._read_up_to = len(self.screen)
        self.type(keys)
        await self.shows(expected)

    async def ends(self):
        return await asyncio.wait_for(self._process.wait(), PATIENCE)

    def _read(self):
        self.raw += os.read(self._ours, 2**16)


async def _until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
