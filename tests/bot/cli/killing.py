"""`killing.py HOME FOLDER COMMAND...` runs the command on one copy of HOME after another, each kept in FOLDER.

The first run gets SIGKILL at its first step, the second at its second, until one ends by itself. A step is whatever
makes, renames, syncs, overwrites, deletes or connects to a file. The runs are forks, so Python starts only once.
"""

import os
import shutil
import signal
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

from remembot.cli import app
from remembot_memory.storage.sqlite_file import SqliteFile

STEPS = [(os, name) for name in ("replace", "link", "unlink", "fsync", "write", "mkdir", "rmdir")]
STEPS.append((SqliteFile, "connect"))


def die_at(last):
    steps = count(1)

    def counted(work):
        def step(*arguments, **options):
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
            return work(*arguments, **options)

        return step

    for owner, name in STEPS:
        setattr(owner, name, counted(getattr(owner, name)))


def main(home, folder, *command):
    for name in ("backups", "chat", "maintenance", "setup.wizard"):  # Otherwise each fork would import them.
        import_module(f"remembot.cli.{name}")
    for last in count(1):
        os.environ["REMEMBOT_HOME"] = str(shutil.copytree(home, Path(folder, str(last))))
        if not (child := os.fork()):
            die_at(last)
            app(command)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
