"""The real command, on a clock that is read from a file: `python clocked.py FILE [ARGUMENTS]`."""

import runpy
import sys
from datetime import datetime
from pathlib import Path

from remembot_memory.records import protocols

if __name__ == "__main__":
    file = Path(sys.argv.pop(1))
    protocols.system_clock = lambda: datetime.fromisoformat(file.read_text())
    runpy.run_module("remembot", run_name="__main__")
