"""Measures the CPU time of `remembot --version` and `--help`, as a ratio to importing Typer.

python benchmarks/startup.py
"""

import resource
import subprocess
import sys
from statistics import median

ROUNDS = 9
TARGET = 3
BASELINE = "import typer"
COMMANDS = {
    BASELINE: ["-c", BASELINE],
    "remembot --version": ["-m", "remembot", "--version"],
    "remembot --help": ["-m", "remembot", "--help"],
}


def cpu_seconds(arguments: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    # The commands take turns, so that a busy spell on the machine slows them all alike.
    rounds = [{name: cpu_seconds(arguments) for name, arguments in COMMANDS.items()} for _ in range(ROUNDS)]
    seconds = {name: median(each[name] for each in rounds) for name in COMMANDS}
    for name, taken in seconds.items():
        print(f"{name:20}{1000 * taken:5.0f} ms{taken / seconds[BASELINE]:6.2f}x")
    if max(seconds.values()) > TARGET * seconds[BASELINE]:
        sys.exit(f"The target is at most {TARGET}x.")


if __name__ == "__main__":
    main()
