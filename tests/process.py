"""The real `remembot` command, as a process of its own."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

REMEMBOT = str(Path(sys.executable).with_name("remembot"))
PATIENCE = 60
SERVING = {"REMEMBOT_PLATFORM_PACING": "false", "REMEMBOT_BURST_SECONDS": "0", "REMEMBOT_WEB_PORT": "0"}


async def run(*arguments, lines=(), env=None, stdin=None, program=REMEMBOT):
    """Run it to the end, with these lines piped in."""
    process = await asyncio.create_subprocess_exec(
        program,
        *arguments,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | (env or {}),
    )
    out, err = await process.communicate(stdin or "".join(f"{line}\n" for line in lines).encode())
    return subprocess.CompletedProcess(arguments, process.returncode, out.decode(), err.decode())


class Served:
    """`async with Served(env) as bot:` serves the channels that `env` names.

    `tuned` shortens waits that no setting reaches, as in {"remembot.app.serve.CLAIM_SECONDS": 0.1}.
    """

    def __init__(self, env, *arguments, tuned=None):
        self.command = (sys.executable, "-c", _program(tuned), *arguments) if tuned else (REMEMBOT, *arguments)
        self.env = SERVING | env
        self.console = ""

    async def __aenter__(self):
        self.process = await asyncio.create_subprocess_exec(
            *self.command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | self.env,
        )
        self._reading = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_):
        await self.stop(signal.SIGKILL)
        print(self.console)

    async def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
        await self._reading
        return await self.process.wait()

    async def restart(self, how=signal.SIGTERM):
        code = await self.stop(how)
        await self.__aenter__()
        return code

    async def prints(self, text):
        await self.until(lambda: text in self.console)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                assert not self._reading.done(), self.console
                await asyncio.wait([self._reading], timeout=0.05)

    async def _read(self):
        async for line in self.process.stdout:
            self.console += line.decode()


def _program(tuned):
    steps = [f"import {name.rpartition('.')[0]}; assert {name}; {name} = {value!r}" for name, value in tuned.items()]
    return "; ".join([*steps, "import remembot.cli; remembot.cli.main()"])
