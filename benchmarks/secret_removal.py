"""Measures secret removal on labelled sets: how many secrets are caught, and how many look-alikes wrongly removed.

python benchmarks/secret_removal.py benchmarks/secrets-tuning.toml

A set has `[[secret]]` tables with `text`, `values`, `kind` and `language`, and `[[harmless]]` tables without `values`.
A secret is caught when all its values are gone. Harmless text must come back unchanged.
"""

import argparse
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from remembot_memory.text.redaction import redact

Case = dict[str, Any]


def is_caught(case: Case) -> bool:
    left = redact(case["text"]).text
    return not any(value in left for value in case["values"])


def is_changed(case: Case) -> bool:
    return redact(case["text"]).text != case["text"]


def report(title: str, cases: Sequence[Case], counted: Sequence[Case]) -> None:
    print(f"{title}: {len(counted)} of {len(cases)} ({len(counted) / max(len(cases), 1):.1%})")
    for field in ("kind", "language"):
        counts, totals = Counter(case[field] for case in counted), Counter(case[field] for case in cases)
        print(f"  by {field}:", ", ".join(f"{name} {counts[name]}/{total}" for name, total in sorted(totals.items())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, help="TOML files, which are scored together")
    parser.add_argument("--misses", action="store_true", help="print each mistake; the set is then no longer unseen")
    options = parser.parse_args()
    sets = [tomllib.loads(path.read_text(encoding="utf-8")) for path in options.sets]
    secrets, harmless = ([case for each in sets for case in each.get(part, [])] for part in ("secret", "harmless"))
    caught, changed = list(filter(is_caught, secrets)), list(filter(is_changed, harmless))
    report("Caught", secrets, caught)
    report("Wrongly removed", harmless, changed)
    if options.misses:
        for title, cases in (("missed", [case for case in secrets if case not in caught]), ("removed", changed)):
            for case in cases:
                print(f"{title}: {case['text']!r}\n  -> {redact(case['text']).text!r}")


if __name__ == "__main__":
    main()
